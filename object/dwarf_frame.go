package object

import "slices"

// Call frame instructions, from section 7.23 of the DWARF 4 standard.
const (
	cfaNop            = 0x00
	cfaAdvanceLoc4    = 0x04
	cfaUndefined      = 0x07
	cfaSameValue      = 0x08
	cfaDefine         = 0x0c
	cfaDefineOffset   = 0x0e
	cfaOffsetSigned   = 0x11
	cfaValueOffSigned = 0x15
	cfaAdvanceLoc     = 0x40 // plus a distance below 64
	cfaRestore        = 0xc0 // plus a register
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
	rows := make([][]Row, len(o.Symbols))
	for _, p := range o.Procs {
		rows[p.Symbol] = p.Rows
	}
	ends := map[int64]bool{}
	for _, s := range o.Symbols {
		if s.Code && s.Size != 0 {
			ends[s.Offset+s.Size] = true
		}
	}
	hasFrame := func(r Row) bool { return r.Frame != UnknownFrame }
	for i, s := range o.Symbols {
		if !s.Code || s.Section != Text || s.Size == 0 {
			continue
		}
		if rows[i] == nil { // start-up code, where a backtrace ends
			rows[i] = []Row{{Frame: UnknownFrame}}
		}
		// A debugger looks up the byte before a return address. If that address starts a procedure, as
		// at the base of a thread's stack, the byte is its info table's, and must end a backtrace too.
		if s.Offset > 0 && !ends[s.Offset] && len(rows[i]) > 0 && !slices.ContainsFunc(rows[i], hasFrame) {
			s.Offset, s.Size = s.Offset-1, s.Size+1
		}
		d.frameEntry(func() {
			d.startOf(d.index)
			d.address(s.Offset)
			d.data = append64(d.data, s.Size)
			d.writeFrameRows(rows[i])
		})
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
		distance := int64(r.Offset) - offset
		if offset += distance; distance < 64 {
			d.bytes(cfaAdvanceLoc | byte(distance))
		} else {
			d.bytes(cfaAdvanceLoc4)
			d.word(distance)
		}
		if frame == UnknownFrame {
			d.bytes(cfaRestore | returnAddress)
		}
		if frame = r.Frame; frame == UnknownFrame {
			d.bytes(cfaUndefined, returnAddress)
		} else {
			d.bytes(cfaDefineOffset)
			d.unsigned(frameBias + int64(frame))
		}
	}
}
