package object

import (
	"cmp"
	"encoding/binary"

	"github.com/cmmc/cmmc/internal/ir"
)

// Call frame instructions, from section 7.23 of the DWARF 4 standard.
const (
	cfaNop                = 0x00
	cfaAdvanceLoc1        = 0x02
	cfaAdvanceLoc4        = 0x04
	cfaOffsetExtended     = 0x05
	cfaUndefined          = 0x07
	cfaSameValue          = 0x08
	cfaDefine             = 0x0c
	cfaDefineOffset       = 0x0e
	cfaDefineByExpression = 0x0f
	cfaExpression         = 0x10
	cfaOffsetSigned       = 0x11
	cfaValueOffSigned     = 0x15
	cfaValueExpression    = 0x16
	cfaAdvanceLoc         = 0x40 // plus a distance below 64
	cfaOffset             = 0x80 // plus a register
	cfaRestore            = 0xc0 // plus a register
)

// frameBias is added to the address of a procedure's return address to give its canonical frame
// address. gdb ends a backtrace at a caller whose frame lies below its callee's, as a Cmm stack may
// lie below the C stack; so biased, every Cmm frame lies above all addresses.
const frameBias = 1 << 48

// writeFrames writes the unwind table. The caller's Sp is the address of the return address, and
// its C stack pointer is the callee's.
func (d *debugSection) writeFrames(o *Object) {
	m := d.file.machine
	d.frameEntry(func() {
		const version, codeAlignment, dataAlignment = 3, 1, 1
		d.word(-1)
		d.bytes(version, 0, codeAlignment, dataAlignment, m.returnAddress, cfaDefine, m.sp)
		d.unsigned(frameBias)
		d.bytes(cfaSameValue, m.cStack, cfaOffsetSigned, m.returnAddress)
		d.signed(-frameBias)
		d.bytes(cfaValueOffSigned, m.sp)
		d.signed(-frameBias)
	})
	describe := func(start, size int64, body func()) {
		d.frameEntry(func() {
			d.startOf(d.index)
			d.address(start)
			d.data = append64(d.data, size)
			body()
		})
	}
	procs := make([]*Proc, len(o.Symbols))
	for i := range o.Procs {
		procs[o.Procs[i].Symbol] = &o.Procs[i]
	}
	startUp := &Proc{Rows: []Row{{Frame: UnknownFrame}}} // where a backtrace ends
	for i, s := range o.Symbols {
		if !s.Code || s.Section != Text || s.Size == 0 {
			continue
		}
		p := cmp.Or(procs[i], startUp)
		if p.Pushed != 0 {
			describe(s.Offset-1, 1, func() { d.writePushedFrame(p.Pushed) })
		}
		describe(s.Offset, s.Size, func() { d.writeFrameRows(p.Rows) })
	}
}

func (d *debugSection) frameEntry(body func()) {
	d.withLength(func() {
		for body(); d.here()%8 != 0; {
			d.bytes(cfaNop)
		}
	})
}

func (d *debugSection) writeFrameRows(rows []Row) {
	returnAddress := d.file.machine.returnAddress
	var offset int64
	var frame int32
	for i := range rows {
		r := &rows[i]
		if r.Frame == frame {
			continue
		}
		d.advance(int64(r.Offset) - offset)
		offset = int64(r.Offset)
		if frame == UnknownFrame || frame&Unsaved != 0 {
			d.bytes(cfaRestore|returnAddress, cfaRestore|d.file.machine.cStack)
		}
		frame = r.Frame
		if d.writeFrameSize(frame &^ Unsaved); frame&Unsaved != 0 {
			d.writeUnsaved()
		}
	}
}

func (d *debugSection) advance(distance int64) {
	switch {
	case distance < 64:
		d.bytes(cfaAdvanceLoc | byte(distance))
	case distance < 256:
		d.bytes(cfaAdvanceLoc1, byte(distance))
	default:
		d.bytes(cfaAdvanceLoc4)
		d.word(distance)
	}
}

func (d *debugSection) writeFrameSize(frame int32) {
	if frame == UnknownFrame {
		d.bytes(cfaUndefined, d.file.machine.returnAddress)
	} else {
		d.bytes(cfaDefineOffset)
		d.unsigned(frameBias + int64(frame))
	}
}

// writePushedFrame describes the byte before a procedure, which a debugger looks up when it finds the
// procedure's address on a stack.
func (d *debugSection) writePushedFrame(size int32) {
	if size != LinkFrame {
		d.writeFrameSize(size)
		return
	}
	next := binary.AppendUvarint([]byte{opRegisterBased + d.file.machine.sp, ir.WordSize, opLoad, opPlusUnsigned}, frameBias)
	d.bytes(cfaDefineByExpression, byte(len(next)))
	d.bytes(next...)
}

// namePushedFrames gives a symbol to each byte that writePushedFrame describes. A link may lead to a
// lower address, which gdb takes for a corrupt stack unless the frame has the name of GCC's links.
func (o *Object) namePushedFrames() {
	for _, p := range o.Procs {
		s := o.Symbols[p.Symbol]
		name := s.Name + ".frame"
		if p.Pushed == LinkFrame {
			name = "__morestack"
		}
		if p.Pushed != 0 {
			o.addSymbol(Symbol{Name: name, Section: Text, Local: true, Code: true, Offset: s.Offset - 1, Size: 1})
		}
	}
}

// writeUnsaved says that the return address is in the link register, or else on top of the C stack.
func (d *debugSection) writeUnsaved() {
	const length = 2
	if m := d.file.machine; m.cStackBias == 0 {
		d.bytes(cfaSameValue, m.returnAddress)
	} else {
		d.bytes(cfaExpression, m.returnAddress, length, opRegisterBased+m.cStack, 0)
		d.bytes(cfaValueExpression, m.cStack, length, opRegisterBased+m.cStack, byte(m.cStackBias))
	}
}
