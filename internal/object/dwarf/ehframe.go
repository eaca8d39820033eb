package dwarf

import (
	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/internal/wire"
)

// The encodings of pointers, from the Linux Standard Base's chapter "Exception Frames".
const (
	pointerUnsigned32   = 0x03
	pointerFromHere32   = 0x1b
	pointerFromHeader32 = 0x3b
)

// EHFrame is a .eh_frame section without its terminator. Every relocation is a PC32.
type EHFrame struct {
	debugSection
	Relocs  []object.Reloc
	entries []int64 // the offset of the entry of each CFrame
}

// commonFrame is what the procedures that share a CIE have in common.
type commonFrame struct {
	personality object.SymbolID
	saved       object.SavedRegisters
	first       object.CStack
}

const ehDataAlignment = -8

// NewEHFrame describes the CFrames of o.
func NewEHFrame(o *object.Object) *EHFrame {
	n := len(o.CFrames)
	e := &EHFrame{Relocs: make([]object.Reloc, 0, n), entries: make([]int64, n)}
	e.arch = &o.Platform.Arch
	e.data = make([]byte, 0, 64*n)
	commons := map[commonFrame]int64{}
	for i := range o.CFrames {
		frame := &o.CFrames[i]
		common := commonFrame{frame.Personality, frame.Saved, frame.Rows[0].CStack}
		start, ok := commons[common]
		if !ok {
			start = e.here()
			commons[common] = start
			e.frameEntry(func() { e.writeCommon(common) })
		}
		e.entries[i] = e.here()
		e.frameEntry(func() {
			e.word(e.here() - start)
			e.pointer(frame.Symbol)
			e.word(o.Symbols[frame.Symbol].Size)
			e.unsigned(0) // the length of the augmentation
			for k := 1; k < len(frame.Rows); k++ {
				before, row := frame.Rows[k-1], frame.Rows[k]
				e.advance(int64(row.Offset - before.Offset))
				e.writeChange(frame.Saved, before.CStack, row.CStack)
			}
		})
	}
	return e
}

func (e *EHFrame) pointer(symbol object.SymbolID) {
	e.Relocs = append(e.Relocs, object.Reloc{Offset: e.here(), Symbol: symbol, Kind: object.PC32})
	e.word(0)
}

func (e *EHFrame) writeCommon(common commonFrame) {
	const version, codeAlignment = 1, 1
	arch, augmentation := e.arch, "zR"
	if common.personality != 0 {
		augmentation = "zPR"
	}
	e.word(0)
	e.bytes(version)
	e.text(augmentation)
	e.bytes(codeAlignment)
	e.signed(ehDataAlignment)
	e.bytes(arch.DWARF.ReturnAddress)
	if common.personality != 0 {
		e.bytes(6, pointerFromHere32) // the length of the augmentation, first
		e.pointer(common.personality)
	} else {
		e.bytes(1)
	}
	e.bytes(pointerFromHere32, cfaDefine, arch.DWARF.CStack)
	e.unsigned(int64(common.first.Depth))
	if arch.CStackBias != 0 {
		e.writeSaved(arch.DWARF.ReturnAddress, -arch.CStackBias)
	}
	e.writeChange(common.saved, object.CStack{Depth: common.first.Depth}, common.first)
}

func (e *EHFrame) writeChange(saved object.SavedRegisters, from, to object.CStack) {
	if from.Depth != to.Depth {
		e.bytes(cfaDefineOffset)
		e.unsigned(int64(to.Depth))
	}
	switch {
	case to.Saved && !from.Saved:
		e.arch.EachSaved(saved, e.writeSaved)
	case from.Saved && !to.Saved:
		e.arch.EachSaved(saved, func(register byte, _ int64) { e.bytes(cfaSameValue, register) })
	}
}

func (e *EHFrame) writeSaved(register byte, offset int64) {
	if register < 64 {
		e.bytes(cfaOffset | register)
	} else {
		e.bytes(cfaOffsetExtended, register)
	}
	e.unsigned(offset / ehDataAlignment)
}

// AddEHFrame appends the unwind table to the read-only data of a linked object, in the form that
// __register_frame takes, and returns its symbol.
func AddEHFrame(o *object.Object) object.SymbolID {
	e, section := NewEHFrame(o), &o.Sections[object.ROData]
	start := section.Append(wire.Append32(e.data, 0), 8)
	for _, r := range e.Relocs {
		r.Offset += start
		section.Relocs = append(section.Relocs, r)
	}
	return o.AddSymbol(object.Symbol{Name: ".Leh_frame", Section: object.ROData, Local: true, Offset: start})
}

// Bytes returns the contents of the section.
func (e *EHFrame) Bytes() []byte { return e.data }

// IndexSize is the size of the .eh_frame_hdr section, by which an unwinder finds an entry.
func (e *EHFrame) IndexSize() int64 { return 12 + 8*int64(len(e.entries)) }

// AppendIndex appends that section, given its offset in the image and that of the entries.
func (e *EHFrame) AppendIndex(b []byte, im *object.Image, index, frames int64) []byte {
	const version = 1
	b = append(b, version, pointerFromHere32, pointerUnsigned32, pointerFromHeader32)
	b = wire.Append32(b, uint32(frames-(index+4)), uint32(len(e.entries)))
	for i, entry := range e.entries {
		b = wire.Append32(b, uint32(im.Offset(im.Object.CFrames[i].Symbol)-index), uint32(frames+entry-index))
	}
	return b
}
