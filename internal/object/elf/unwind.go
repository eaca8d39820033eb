package elf

import (
	"debug/elf"

	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/internal/object/dwarf"
	"github.com/cmmc/cmmc/internal/wire"
)

var ehFrameHeader = elfSection{name: ".eh_frame", kind: elf.SHT_PROGBITS, flags: elf.SHF_ALLOC, align: 8}

// ehFrameRelocations gives those of a relocatable file. Linkers merge CIEs by the personality's symbol alone,
// so that cannot be the section's.
func (f *writer) ehFrameRelocations(e *dwarf.EHFrame, o *object.Object, symbols symbolTable) []byte {
	b := make([]byte, 0, relaSize*len(e.Relocs))
	for _, r := range e.Relocs {
		s := &o.Symbols[r.Symbol]
		symbol, addend := uint32(f.index[object.Text]), s.Offset
		if number := symbols.numbers[r.Symbol]; s.Local && number != 0 {
			symbol, addend = number, 0
		}
		b = appendRela(b, r.Offset, symbol, f.platform.ELF.Types[object.PC32], addend)
	}
	return b
}

// unwindTables are an executable's .eh_frame and .eh_frame_hdr.
type unwindTables struct {
	*dwarf.EHFrame
	frames, index int // sections
}

// addUnwindTables adds the tables, which lie at their file offsets. Their addresses are left for fill.
func (f *writer) addUnwindTables(o *object.Object) unwindTables {
	t := unwindTables{EHFrame: dwarf.NewLinkedEHFrame(o)}
	t.index = f.reserve(elfSection{name: ".eh_frame_hdr", kind: elf.SHT_PROGBITS, flags: elf.SHF_ALLOC, align: 4, size: t.IndexSize()})
	t.frames = f.add(ehFrameHeader, wire.Append32(t.Bytes(), 0))
	for _, i := range [...]int{t.index, t.frames} {
		f.sections[i].address = f.sections[i].offset
	}
	return t
}

func (t unwindTables) fill(f *writer, im *object.Image) error {
	frames := f.sections[t.frames].address
	for _, r := range t.Relocs {
		field, name := f.contents(t.frames)[r.Offset:], im.Object.Symbols[r.Symbol].Name
		if err := f.platform.Arch.Relocations[r.Kind].Apply(field, frames+r.Offset, im.Offset(r.Symbol), name); err != nil {
			return err
		}
	}
	t.AppendIndex(f.contents(t.index)[:0], im, f.sections[t.index].address, frames)
	return nil
}
