package dwarf

import (
	"cmp"
	"encoding/binary"

	"github.com/cmmc/cmmc/internal/frame"
	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/internal/wire"
)

// Call frame instructions, from section 7.23 of the DWARF 4 standard.
const (
	cfaNop                  = 0x00
	cfaAdvanceLoc1          = 0x02
	cfaAdvanceLoc2          = 0x03
	cfaAdvanceLoc4          = 0x04
	cfaOffsetExtended       = 0x05
	cfaUndefined            = 0x07
	cfaSameValue            = 0x08
	cfaDefine               = 0x0c
	cfaDefineOffset         = 0x0e
	cfaDefineFactoredOffset = 0x13
	cfaDefineByExpression   = 0x0f
	cfaExpression           = 0x10
	cfaOffsetSigned         = 0x11
	cfaValueOffSigned       = 0x15
	cfaValueExpression      = 0x16
	cfaAdvanceLoc           = 0x40 // plus a distance below 64
	cfaOffset               = 0x80 // plus a register
	cfaRestore              = 0xc0 // plus a register
)

// frameBias is added to the address of a procedure's return address to give its canonical frame
// address. gdb ends a backtrace at a caller whose frame lies below its callee's, as a Cmm stack may
// lie below the C stack; so biased, every Cmm frame lies above all addresses.
const frameBias = 1 << 48

// writeFrames writes the unwind table. The caller's Sp is the address of the return address, and
// its C stack pointer is the callee's.
func (d *debugSection) writeFrames(o *object.Object) {
	arch := d.arch
	d.frameEntry(func() {
		const version, codeAlignment, dataAlignment = 3, 1, 1
		d.word(-1)
		d.bytes(version, 0, codeAlignment, dataAlignment, arch.DWARF.ReturnAddress, cfaDefine, arch.DWARF.Sp)
		d.unsigned(frameBias)
		d.bytes(cfaSameValue, arch.DWARF.CStack, cfaOffsetSigned, arch.DWARF.ReturnAddress)
		d.signed(-frameBias)
		d.bytes(cfaValueOffSigned, arch.DWARF.Sp)
		d.signed(-frameBias)
	})
	describe := func(start, size int64, body func()) {
		d.frameEntry(func() {
			d.startOf(frameSection)
			d.address(start)
			d.data = wire.Append64(d.data, size)
			body()
		})
	}
	procs := make([]*object.Proc, len(o.Symbols))
	for i := range o.Procs {
		procs[o.Procs[i].Symbol] = &o.Procs[i]
	}
	startUp := &object.Proc{Rows: []object.Row{{Frame: frame.Unknown}}} // where a backtrace ends
	for i, s := range o.Symbols {
		if !s.Code || s.Section != object.Text || s.Size == 0 {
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
		body()
		for d.here()%8 != 0 {
			d.bytes(cfaNop)
		}
	})
}

func (d *debugSection) writeFrameRows(rows []object.Row) {
	returnAddress := d.arch.DWARF.ReturnAddress
	var offset int64
	var size int32
	for i := range rows {
		r := &rows[i]
		if r.Frame == size {
			continue
		}
		d.advance(int64(r.Offset) - offset)
		offset = int64(r.Offset)
		if size == frame.Unknown || size&frame.Unsaved != 0 {
			d.bytes(cfaRestore|returnAddress, cfaRestore|d.arch.DWARF.CStack)
		}
		size = r.Frame
		d.writeFrameSize(size &^ frame.Unsaved)
		if size&frame.Unsaved != 0 {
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
	case distance < 1<<16:
		d.bytes(cfaAdvanceLoc2)
		d.data = wire.Append16(d.data, uint16(distance))
	default:
		d.bytes(cfaAdvanceLoc4)
		d.word(distance)
	}
}

func (d *debugSection) writeFrameSize(size int32) {
	if size == frame.Unknown {
		d.bytes(cfaUndefined, d.arch.DWARF.ReturnAddress)
	} else {
		d.bytes(cfaDefineOffset)
		d.unsigned(frameBias + int64(size))
	}
}

// writePushedFrame describes the byte before a procedure, which a debugger looks up when it finds the
// procedure's address on a stack.
func (d *debugSection) writePushedFrame(size int32) {
	if size != frame.Link {
		d.writeFrameSize(size)
		return
	}
	next := binary.AppendUvarint([]byte{opRegisterBased + d.arch.DWARF.Sp, frame.LinkOffset, opLoad, opPlusUnsigned}, frameBias)
	d.bytes(cfaDefineByExpression, byte(len(next)))
	d.bytes(next...)
}

// NamePushedFrames gives a symbol to each byte that writePushedFrame describes. A link may lead to a
// lower address, which gdb takes for a corrupt stack unless the frame has the name of GCC's links.
func NamePushedFrames(o *object.Object) {
	for _, p := range o.Procs {
		s := o.Symbols[p.Symbol]
		name := s.Name + ".frame"
		if p.Pushed == frame.Link {
			name = "__morestack"
		}
		if p.Pushed != 0 {
			o.AddSymbol(object.Symbol{Name: name, Section: object.Text, Local: true, Code: true, Offset: s.Offset - 1, Size: 1})
		}
	}
}

// writeUnsaved says that the return address is in the link register, or else on top of the C stack.
func (d *debugSection) writeUnsaved() {
	const length = 2
	if arch := d.arch; arch.CStackBias == 0 {
		d.bytes(cfaSameValue, arch.DWARF.ReturnAddress)
	} else {
		d.bytes(cfaExpression, arch.DWARF.ReturnAddress, length, opRegisterBased+arch.DWARF.CStack, 0)
		d.bytes(cfaValueExpression, arch.DWARF.CStack, length, opRegisterBased+arch.DWARF.CStack, byte(arch.CStackBias))
	}
}
