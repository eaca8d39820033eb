package dwarf

import (
	"cmp"

	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/internal/wire"
)

// Line number instructions, from section 7.21 of the DWARF 4 standard.
const (
	lineExtended    = 0
	lineAdvancePC   = 2
	lineAdvanceLine = 3
	lineSetFile     = 4
	lineEndPrologue = 10

	lineEndSequence = 1 // after lineExtended and a length
	lineSetAddress  = 2
)

// A special opcode advances both the address and the line, within these bounds.
const (
	lineBase    = -3
	lineRange   = 12
	firstOpcode = 13
)

// lineWriter holds the registers of the line number machine.
type lineWriter struct {
	*debugSection
	offset     int64
	file, line int32
}

func (d *debugSection) writeLines(o *object.Object) {
	d.withLength(func() {
		d.data = wire.Append16(d.data, dwarfVersion)
		d.withLength(func() { d.writeLineHeader(o) })
		w := lineWriter{debugSection: d}
		w.beginSequence(0)
		var end int64
		for i := range o.Procs {
			s := &o.Symbols[o.Procs[i].Symbol]
			if i > 0 && s.Offset > end { // what lies between procedures has no line
				w.endSequence(end)
				w.beginSequence(end)
			}
			w.proc(&o.Procs[i], s.Offset)
			end = s.Offset + s.Size
		}
		w.endSequence(end)
	})
}

func (w *lineWriter) beginSequence(offset int64) {
	w.offset, w.file, w.line = offset, 0, 1
	w.bytes(lineExtended, 9, lineSetAddress)
	w.address(offset)
}

func (w *lineWriter) endSequence(offset int64) {
	w.bytes(lineAdvancePC)
	w.unsigned(offset - w.offset)
	w.bytes(lineExtended, 1, lineEndSequence)
}

func (d *debugSection) writeLineHeader(o *object.Object) {
	const minInstruction, operations, isStatement = 1, 1, 1
	d.bytes(minInstruction, operations, isStatement, lineBase&0xff, lineRange, firstOpcode)
	d.bytes(0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1) // the operands of each standard opcode
	d.bytes(0)                                  // no directories
	for i := range max(len(o.Files), 1) {
		d.text(cmp.Or(o.FileName(int32(i)), "<unknown>"))
		d.bytes(0, 0, 0) // directory, time and length
	}
	d.bytes(0)
}

func (w *lineWriter) proc(p *object.Proc, start int64) {
	for i := range p.Rows {
		r := &p.Rows[i]
		holdsPrologueEnd := p.PrologueEnd != 0 && r.Offset <= p.PrologueEnd && (i+1 == len(p.Rows) || p.PrologueEnd < p.Rows[i+1].Offset)
		switch {
		case holdsPrologueEnd && r.Offset == p.PrologueEnd: // it gets its row below
		case i == 0 && p.HasCopies:
			// The prologue checks the stack and puts parameters in their places. gdb skips one that it
			// does not recognise only if the entry lies in the middle of a line, so that starts a byte early.
			w.row(start-1, r)
		case i == 0 && p.Pushed != 0:
			w.row(start-1, r) // the byte that stands for its frames
		case i == 0 || r.File != w.file || r.Line != w.line:
			w.row(start+int64(r.Offset), r)
		}
		if holdsPrologueEnd {
			w.bytes(lineEndPrologue)
			w.row(start+int64(p.PrologueEnd), r)
		}
	}
}

func (w *lineWriter) row(offset int64, r *object.Row) {
	if r.File != w.file {
		w.bytes(lineSetFile)
		w.unsigned(int64(r.File) + 1)
	}
	distance, lines := offset-w.offset, int64(r.Line)-int64(w.line)
	w.offset, w.file, w.line = offset, r.File, r.Line
	if lines < lineBase || lines >= lineBase+lineRange {
		w.bytes(lineAdvanceLine)
		w.signed(lines)
		lines = 0
	}
	if firstOpcode+lines-lineBase+lineRange*distance > 0xff {
		w.bytes(lineAdvancePC)
		w.unsigned(distance)
		distance = 0
	}
	w.bytes(byte(firstOpcode + lines - lineBase + lineRange*distance))
}
