package object

import (
	"debug/elf"
	"math/bits"
)

// CFrame tells C's unwinders how to get from a procedure to the C code that called it, or that called
// the innermost raw entry: Cmm calls leave nothing on the C stack, so there are no steps between.
type CFrame struct {
	Symbol SymbolID
	// Personality, if set, is a local C function that the unwinder calls as it passes the procedure.
	Personality SymbolID
	Saved       SavedRegisters
	Rows        []CStackRow // by increasing offset; the first is at 0
}

// SavedRegisters has a bit for each of C's registers that a raw entry keeps, by its number in an
// encoding, plus 32 for a float. They lie in that order, from a multiple of 16, at the top of the frame.
type SavedRegisters uint64

// CStack is the state of the C stack at an instruction.
type CStack struct {
	Depth int32 // from the stack pointer up to where it stood before C's call
	Saved bool  // C's registers are in the frame
}

// CStackRow holds from its offset in a procedure to that of the next row.
type CStackRow struct {
	Offset uint32
	CStack
}

// EachSaved gives the DWARF number of each register, and its offset from the canonical frame address.
func (a Arch) EachSaved(saved SavedRegisters, visit func(register byte, offset int64)) {
	m := machines[a]
	offset := -m.cStackBias - int64(bits.OnesCount64(uint64(saved))+1)/2*16
	for ; saved != 0; saved &= saved - 1 {
		visit(m.dwarfNumber(bits.TrailingZeros64(uint64(saved))), offset)
		offset += 8
	}
}

func (m *machine) dwarfNumber(register int) byte {
	const firstFloat, firstARM64Float = 32, 64
	switch {
	case register >= firstFloat: // C preserves none on amd64
		return byte(register - firstFloat + firstARM64Float)
	case m.elf == elf.EM_X86_64 && register < 8:
		return [...]byte{0, 2, 1, 3, 7, 6, 4, 5}[register]
	}
	return byte(register)
}

// The encodings of pointers, from the Linux Standard Base's chapter "Exception Frames".
const (
	pointerUnsigned32   = 0x03
	pointerFromHere32   = 0x1b
	pointerFromHeader32 = 0x3b
)

// ehFrame is a .eh_frame section without its terminator. Every relocation is a PC32.
type ehFrame struct {
	debugSection
	arch    Arch
	relocs  []Reloc
	entries []int64 // the offset of the entry of each CFrame
}

// commonFrame is what the procedures that share a CIE have in common.
type commonFrame struct {
	personality SymbolID
	saved       SavedRegisters
	first       CStack
}

const ehDataAlignment = -8

func (o *Object) ehFrame() *ehFrame {
	n := len(o.CFrames)
	e := &ehFrame{arch: o.Arch, relocs: make([]Reloc, 0, n), entries: make([]int64, n)}
	e.data = make([]byte, 0, 64*n)
	commons := map[commonFrame]int64{}
	for i := range o.CFrames {
		frame := &o.CFrames[i]
		common := commonFrame{frame.Personality, frame.Saved, frame.Rows[0].CStack}
		start, ok := commons[common]
		if !ok {
			start, commons[common] = e.here(), e.here()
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

func (e *ehFrame) pointer(symbol SymbolID) {
	e.relocs = append(e.relocs, Reloc{Offset: e.here(), Symbol: symbol, Kind: PC32})
	e.word(0)
}

func (e *ehFrame) writeCommon(common commonFrame) {
	const version, codeAlignment = 1, 1
	m, augmentation := machines[e.arch], "zR"
	if common.personality != 0 {
		augmentation = "zPR"
	}
	e.word(0)
	e.bytes(version)
	e.text(augmentation)
	e.bytes(codeAlignment)
	e.signed(ehDataAlignment)
	e.bytes(m.returnAddress)
	if common.personality != 0 {
		e.bytes(6, pointerFromHere32) // the length of the augmentation, first
		e.pointer(common.personality)
	} else {
		e.bytes(1)
	}
	e.bytes(pointerFromHere32, cfaDefine, m.cStack)
	e.unsigned(int64(common.first.Depth))
	if m.cStackBias != 0 {
		e.writeSaved(m.returnAddress, -m.cStackBias)
	}
	e.writeChange(common.saved, CStack{Depth: common.first.Depth}, common.first)
}

func (e *ehFrame) writeChange(saved SavedRegisters, from, to CStack) {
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

func (e *ehFrame) writeSaved(register byte, offset int64) {
	if register < 64 {
		e.bytes(cfaOffset | register)
	} else {
		e.bytes(cfaOffsetExtended, register)
	}
	e.unsigned(offset / ehDataAlignment)
}

var ehFrameHeader = elfSection{name: ".eh_frame", kind: elf.SHT_PROGBITS, flags: elf.SHF_ALLOC, align: 8}

// relocations gives those of a relocatable file. Linkers merge CIEs by the personality's symbol alone,
// so that cannot be the section's.
func (e *ehFrame) relocations(f *elfFile, o *Object, symbols symbolTable) []byte {
	b := make([]byte, 0, relaSize*len(e.relocs))
	for _, r := range e.relocs {
		s := &o.Symbols[r.Symbol]
		symbol, addend := uint32(f.index[Text]), s.Offset
		if number := symbols.numbers[r.Symbol]; s.Local && number != 0 {
			symbol, addend = number, 0
		}
		b = appendRela(b, r.Offset, symbol, f.machine.relocs[PC32], addend)
	}
	return b
}

// AddEHFrame appends the unwind table to the read-only data of a linked object, in the form that
// __register_frame takes, and returns its symbol.
func (o *Object) AddEHFrame() SymbolID {
	e, section := o.ehFrame(), &o.Sections[ROData]
	start := section.Append(append32(e.data, 0), 8)
	for _, r := range e.relocs {
		r.Offset += start
		section.Relocs = append(section.Relocs, r)
	}
	return o.addSymbol(Symbol{Name: ".Leh_frame", Section: ROData, Local: true, Offset: start})
}

// unwindTables are an executable's .eh_frame and .eh_frame_hdr.
type unwindTables struct {
	*ehFrame
	frames, index int // sections
}

// addUnwindTables adds the tables, which lie at their file offsets. Their addresses are left for fill.
func (f *elfFile) addUnwindTables(o *Object) unwindTables {
	t := unwindTables{ehFrame: o.ehFrame()}
	t.index = f.reserve(elfSection{
		name: ".eh_frame_hdr", kind: elf.SHT_PROGBITS, flags: elf.SHF_ALLOC, align: 4, size: 12 + 8*int64(len(t.entries)),
	})
	t.frames = f.add(ehFrameHeader, append32(t.data, 0))
	for _, i := range [...]int{t.index, t.frames} {
		f.sections[i].address = f.sections[i].offset
	}
	return t
}

func (t unwindTables) fill(f *elfFile, im *Image) error {
	const version = 1
	frames, index := f.sections[t.frames].address, f.sections[t.index].address
	for _, r := range t.relocs {
		if !PC32.patch(f.contents(t.frames)[r.Offset:], frames+r.Offset, im.Offset(r.Symbol)) {
			return PC32.outOfReach(im.Object.Symbols[r.Symbol].Name)
		}
	}
	b := append(f.contents(t.index)[:0], version, pointerFromHere32, pointerUnsigned32, pointerFromHeader32)
	b = append32(b, uint32(frames-(index+4)), uint32(len(t.entries)))
	for i, entry := range t.entries {
		b = append32(b, uint32(im.Offset(im.Object.CFrames[i].Symbol)-index), uint32(frames+entry-index))
	}
	return nil
}
