package elf

import (
	"debug/elf"
	"slices"

	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/internal/object/dwarf"
)

// DebugFile returns an ELF file that tells a debugger about the image when it is loaded at base.
func DebugFile(im *object.Image, base uintptr) []byte {
	o := *im.Object
	o.Debug = true
	f := newWriter(&o, 0, 0)
	for _, id := range object.AllSections {
		header := sectionHeaders[id]
		header.kind = elf.SHT_NOBITS
		header.address, header.size = int64(base)+im.Spans[id].Offset, im.Spans[id].Size
		f.index[id] = f.reserve(header)
	}
	f.describe(im, o)
	return f.finish(elf.ET_EXEC, 0)
}

// describe adds what tools read about an image of o. Its stubs get names, without which gdb cannot
// step over a call on arm64.
func (f *writer) describe(im *object.Image, o object.Object) {
	f.addDWARF(&o)
	o.Symbols = slices.Clone(o.Symbols)
	if o.Debug {
		dwarf.NamePushedFrames(&o)
	}
	useDisplayNames(&o)
	o.Symbols = append(o.Symbols, im.StubSymbols()...)
	f.addSymbolTable(&o, func(object.SymbolID) bool { return false })
}

// useDisplayNames is for a file that is linked already. A symbol's own name stays, with no size, so that perf
// prefers the other.
func useDisplayNames(o *object.Object) {
	for i, s := range o.Symbols {
		if s.Display != "" && s.Section != object.Undefined {
			o.Symbols[i].Size = 0
			s.Name = s.Display
			o.AddSymbol(s)
		}
	}
}

// addDWARF describes o, if it asks for that, at the address that its code has in f.
func (f *writer) addDWARF(o *object.Object) []dwarf.Section {
	sections := dwarf.Sections(o, f.sections[f.index[object.Text]].address)
	for _, s := range sections {
		f.add(elfSection{name: s.Name, kind: elf.SHT_PROGBITS, align: 1}, s.Data)
	}
	return sections
}

// dwarfRelocations converts those of a DWARF section. The first of them has that index in f.
func (f *writer) dwarfRelocations(relocs []dwarf.Reloc, first int) (b []byte) {
	for _, r := range relocs {
		section, kind := first+r.Section, f.platform.ELF.Offset32
		if r.Section == dwarf.Code {
			section, kind = f.index[object.Text], f.platform.ELF.Types[object.Abs64]
		}
		b = appendRela(b, r.Offset, uint32(section), kind, r.Addend)
	}
	return b
}
