package elf

import (
	"bytes"
	"debug/elf"
	"errors"
	"slices"

	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/internal/object/dwarf"
	"github.com/cmmc/cmmc/internal/object/stored"
)

// Relocatable returns o as an ELF object file, for a system linker or for [Read].
func Relocatable(o *object.Object) []byte {
	capacity := int64(5*o.RowCount() + 128*len(o.Procs) + len(o.Notes))
	for _, id := range object.FileSections {
		capacity += o.Sections[id].Len() + 2*relaSize*int64(len(o.Sections[id].Relocs))
	}
	f := newWriter(o, 0, capacity)
	f.write(elfSection{name: ".cmmc", kind: elf.SHT_PROGBITS, flags: excludedFromLinks, align: 1}, func(b []byte) []byte {
		return stored.Append(b, o)
	})
	for _, id := range object.AllSections {
		header := sectionHeaders[id]
		header.size, header.align = o.Sections[id].Len(), o.Alignment(id)
		f.index[id] = f.reserve(header)
		if id != object.BSS {
			copy(f.contents(f.index[id]), o.Sections[id].Bytes)
		}
	}
	if o.HasThreadData() {
		f.addThreadData(o)
	}
	frames := dwarf.NewEHFrame(o)
	framesIndex := f.add(ehFrameHeader, frames.Bytes())
	firstDebug := len(f.sections)
	debug := f.addDWARF(o)
	extras, firstExtra := extraSections(o), len(f.sections)
	for _, s := range extras {
		f.add(s.header, s.data)
	}
	o, imports := importing(o, extras)

	needed := make([]bool, len(o.Symbols))
	for _, frame := range o.CFrames {
		needed[frame.Personality] = true
	}
	for _, id := range imports {
		needed[id] = true
	}
	for _, id := range object.FileSections {
		for i := range o.Sections[id].Relocs {
			if r := &o.Sections[id].Relocs[i]; !bindsLocally(o, r) {
				needed[r.Symbol] = true
			}
		}
	}
	symbols := f.addSymbolTable(o, func(id object.SymbolID) bool { return needed[id] })
	for _, id := range object.FileSections {
		f.relocate(f.index[id], o, &o.Sections[id], symbols)
	}
	f.addRelocations(framesIndex, symbols, f.ehFrameRelocations(frames, o, symbols))
	for i, s := range debug {
		f.addRelocations(firstDebug+i, symbols, f.dwarfRelocations(s.Relocs, firstDebug))
	}
	for i, s := range extras {
		index := firstExtra + i
		var relocations []byte
		for _, r := range s.relocs {
			symbol := uint32(index - 1)
			if r.symbol != "" {
				symbol = symbols.numbers[imports[r.symbol]]
			}
			relocations = appendRela(relocations, r.offset, symbol, f.platform.ELF.Types[r.kind], 0)
		}
		f.addRelocations(index, symbols, relocations)
	}
	file := f.finish(elf.ET_REL, 0)
	stored.Seal(file, elfHeaderSize)
	return file
}

// Read returns the object from which [Relocatable] made file, for one of the platforms. It keeps parts of file.
func Read(file []byte, platforms ...*object.Platform) (*object.Object, error) {
	if !bytes.HasPrefix(file, []byte(elf.ELFMAG)) {
		return nil, errors.New("not an object file")
	}
	return stored.Read(file, elfHeaderSize, platforms)
}

const excludedFromLinks elf.SectionFlag = 0x80000000 // SHF_EXCLUDE

// bindsLocally reports whether r can name its symbol's section instead. Code must, since a shared
// library may not hold the distance to a symbol that another library could replace.
func bindsLocally(o *object.Object, r *object.Reloc) bool {
	s := &o.Symbols[r.Symbol]
	return s.Section != object.Undefined && !o.Platform.Arch.Relocations[r.Kind].UsesGOT && (s.Local || r.Kind != object.Abs64)
}

// importing returns a copy of o that has the symbols which the sections name, and their numbers.
func importing(o *object.Object, extras []extraSection) (*object.Object, map[string]object.SymbolID) {
	extended, imports := *o, map[string]object.SymbolID{}
	extended.Symbols = slices.Clip(o.Symbols)
	for _, s := range extras {
		for _, r := range s.relocs {
			if r.symbol == "" {
				continue
			}
			id := extended.Lookup(r.symbol)
			if id == 0 {
				id = extended.AddSymbol(object.Symbol{Name: r.symbol})
			}
			imports[r.symbol] = id
		}
	}
	return &extended, imports
}

// relocate writes the relocations of a section, which has that index in f.
func (f *writer) relocate(index int, o *object.Object, section *object.Section, symbols symbolTable) {
	if len(section.Relocs) > 0 {
		f.write(f.relocationsHeader(index, symbols), func(b []byte) []byte { return f.appendRelocs(b, o, section, symbols) })
	}
}

func (f *writer) addRelocations(section int, symbols symbolTable, relocations []byte) {
	if len(relocations) > 0 {
		f.add(f.relocationsHeader(section, symbols), relocations)
	}
}

func (f *writer) relocationsHeader(section int, symbols symbolTable) elfSection {
	return elfSection{
		name: ".rela" + f.sections[section].name, kind: elf.SHT_RELA, flags: elf.SHF_INFO_LINK,
		link: symbols.section, info: section, align: 8, entrySize: relaSize,
	}
}

func (f *writer) appendRelocs(b []byte, o *object.Object, section *object.Section, symbols symbolTable) []byte {
	for i := range section.Relocs {
		r := &section.Relocs[i]
		symbol, kind, addend := symbols.numbers[r.Symbol], f.platform.ELF.Types[r.Kind], r.Addend
		if bindsLocally(o, r) {
			s := &o.Symbols[r.Symbol]
			symbol, addend = uint32(f.index[s.Section]), addend+s.Offset
		} else if f.platform.ELF.Relaxable != 0 && f.platform.Arch.Relaxes(r, section.Bytes) {
			kind = f.platform.ELF.Relaxable
		}
		b = appendRela(b, r.Offset, symbol, kind, addend)
	}
	return b
}
