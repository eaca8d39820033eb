package dwarf

import (
	"math"
	"slices"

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
	entries []ehEntry
}

// ehEntry says at what offset the FDE that starts with a procedure is.
type ehEntry struct {
	symbol object.SymbolID
	offset int64
}

// commonFrame is what the procedures that share a CIE have in common.
type commonFrame struct {
	personality object.SymbolID
	saved       object.SavedRegisters
	first       object.CStack
}

const ehDataAlignment = -8

// NewEHFrame describes each of the CFrames of o by an entry of its own, as other linkers expect.
func NewEHFrame(o *object.Object) *EHFrame {
	return newEHFrame(o, func([]object.CFrame) int { return 1 })
}

// NewLinkedEHFrame is for an object that is linked no further. Most procedures leave the C stack as they
// find it, and need no more than an entry's header, so neighbours share an entry.
func NewLinkedEHFrame(o *object.Object) *EHFrame {
	undescribed := undescribedCode(o)
	return newEHFrame(o, func(frames []object.CFrame) int {
		const mostRows = 128 // an unwinder reads an entry from its start
		first := &frames[0]
		limit := int64(math.MaxInt64)
		if i, _ := slices.BinarySearch(undescribed, o.Symbols[first.Symbol].Offset); i < len(undescribed) {
			limit = undescribed[i]
		}
		n, rows := 1, len(first.Rows)
		for ; n < len(frames) && first.Personality == 0; n++ {
			next := &frames[n]
			rows += len(next.Rows)
			if next.Personality != 0 || next.Saved != first.Saved || rows > mostRows || o.Symbols[next.Symbol].Offset >= limit {
				break
			}
		}
		return n
	})
}

// undescribedCode returns, in order, where the procedures that have no CFrame start. No entry may cover one.
func undescribedCode(o *object.Object) (starts []int64) {
	described := make([]bool, len(o.Symbols))
	for i := range o.CFrames {
		described[o.CFrames[i].Symbol] = true
	}
	for id, s := range o.Symbols {
		if s.Code && s.Section == object.Text && !described[id] {
			starts = append(starts, s.Offset)
		}
	}
	slices.Sort(starts)
	return starts
}

// newEHFrame asks sharing how many of the frames that are left go into the next entry.
func newEHFrame(o *object.Object, sharing func([]object.CFrame) int) *EHFrame {
	e := &EHFrame{Relocs: make([]object.Reloc, 0, len(o.CFrames))}
	e.arch = &o.Platform.Arch
	e.data = make([]byte, 0, 64*len(o.CFrames))
	commons := map[commonFrame]int64{}
	for frames := o.CFrames; len(frames) > 0; {
		n := sharing(frames)
		common := commonFrame{frames[0].Personality, frames[0].Saved, frames[0].Rows[0].CStack}
		start, ok := commons[common]
		if !ok {
			start = e.here()
			commons[common] = start
			e.frameEntry(func() { e.writeCommon(common) })
		}
		e.entries = append(e.entries, ehEntry{frames[0].Symbol, e.here()})
		e.frameEntry(func() { e.writeEntry(o, start, frames[:n]) })
		frames = frames[n:]
	}
	return e
}

// writeEntry writes the FDE of frames, whose CIE is at the offset common.
func (e *EHFrame) writeEntry(o *object.Object, common int64, frames []object.CFrame) {
	first, last := &frames[0], &o.Symbols[frames[len(frames)-1].Symbol]
	offset, state := o.Symbols[first.Symbol].Offset, first.Rows[0].CStack
	e.word(e.here() - common)
	e.pointer(first.Symbol)
	e.word(last.Offset + last.Size - offset)
	e.unsigned(0) // the length of the augmentation
	for i := range frames {
		for _, row := range frames[i].Rows {
			if row.CStack == state {
				continue
			}
			at := o.Symbols[frames[i].Symbol].Offset + int64(row.Offset)
			e.advance(at - offset)
			e.writeChange(first.Saved, state, row.CStack)
			offset, state = at, row.CStack
		}
	}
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
		e.bytes(cfaDefineFactoredOffset) // a byte shorter at the depth of the reserved C stack
		e.signed(int64(to.Depth) / ehDataAlignment)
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
	e, section := NewLinkedEHFrame(o), &o.Sections[object.ROData]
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
	for _, entry := range e.entries {
		b = wire.Append32(b, uint32(im.Offset(entry.symbol)-index), uint32(frames+entry.offset-index))
	}
	return b
}
