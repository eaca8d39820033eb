package object

import (
	"debug/elf"
	"hash/crc32"
	"slices"
)

// Relocatable returns o as an ELF object file, for a system linker or for [Read].
func (o *Object) Relocatable() []byte {
	capacity := int64(5*o.rowCount() + 128*len(o.Procs) + len(o.Notes))
	for id := Text; id < BSS; id++ {
		capacity += o.Sections[id].size() + 2*relaSize*int64(len(o.Sections[id].Relocs))
	}
	f := newELF(o, 0, capacity)
	f.write(elfSection{name: ".cmmc", kind: elf.SHT_PROGBITS, flags: excludedFromLinks, align: 1}, o.appendDescription)
	for id := Text; id < NumSections; id++ {
		header := sectionHeaders[id]
		header.size, header.align = o.Sections[id].size(), o.alignment(id)
		f.index[id] = f.reserve(header)
		if id != BSS {
			copy(f.contents(f.index[id]), o.Sections[id].Bytes)
		}
	}
	frames := o.ehFrame()
	framesIndex := f.add(ehFrameHeader, frames.data)
	debug := f.addDWARF(o)
	extras, firstExtra := o.extraSections(), len(f.sections)
	for _, s := range extras {
		f.add(s.header, s.data)
	}
	o, imports := o.importing(extras)

	needed := make([]bool, len(o.Symbols))
	for _, frame := range o.CFrames {
		needed[frame.Personality] = true
	}
	for _, id := range imports {
		needed[id] = true
	}
	for id := Text; id < BSS; id++ {
		for i := range o.Sections[id].Relocs {
			if r := &o.Sections[id].Relocs[i]; !o.bindsLocally(r) {
				needed[r.Symbol] = true
			}
		}
	}
	symbols := f.addSymbolTable(o, func(id SymbolID) bool { return needed[id] })
	for id := Text; id < BSS; id++ {
		f.relocate(f.index[id], o, &o.Sections[id], symbols)
	}
	f.addRelocations(framesIndex, symbols, frames.relocations(f, o, symbols))
	for _, d := range debug {
		f.addRelocations(d.index, symbols, d.relocations)
	}
	for i, s := range extras {
		index := firstExtra + i
		var relocations []byte
		for _, r := range s.relocs {
			symbol := uint32(index - 1)
			if r.symbol != "" {
				symbol = symbols.numbers[imports[r.symbol]]
			}
			relocations = appendRela(relocations, r.offset, symbol, f.machine.relocs[r.kind], 0)
		}
		f.addRelocations(index, symbols, relocations)
	}
	file := f.finish(elf.ET_REL, 0)
	le.PutUint32(file[checksumOffset:], checksum(file))
	return file
}

const excludedFromLinks elf.SectionFlag = 0x80000000 // SHF_EXCLUDE

// bindsLocally reports whether r can name its symbol's section instead. Code must, since a shared
// library may not hold the distance to a symbol that another library could replace.
func (o *Object) bindsLocally(r *Reloc) bool {
	s := &o.Symbols[r.Symbol]
	return s.Section != Undefined && !r.Kind.usesGOT() && (s.Local || r.Kind != Abs64)
}

// importing returns a copy of o that has the symbols which the sections name, and their numbers.
func (o *Object) importing(extras []extraSection) (*Object, map[string]SymbolID) {
	extended, imports := *o, map[string]SymbolID{}
	extended.Symbols = slices.Clip(o.Symbols)
	for _, s := range extras {
		for _, r := range s.relocs {
			if r.symbol == "" {
				continue
			}
			id := extended.Lookup(r.symbol)
			if id == 0 {
				id = extended.addSymbol(Symbol{Name: r.symbol})
			}
			imports[r.symbol] = id
		}
	}
	return &extended, imports
}

// relocate writes the relocations of a section, which has that index in f.
func (f *elfFile) relocate(index int, o *Object, section *Section, symbols symbolTable) {
	if len(section.Relocs) > 0 {
		f.write(f.relocationsHeader(index, symbols), func(b []byte) []byte { return f.appendRelocs(b, o, section, symbols) })
	}
}

func (f *elfFile) addRelocations(section int, symbols symbolTable, relocations []byte) {
	if len(relocations) > 0 {
		f.add(f.relocationsHeader(section, symbols), relocations)
	}
}

func (f *elfFile) relocationsHeader(section int, symbols symbolTable) elfSection {
	return elfSection{
		name: ".rela" + f.sections[section].name, kind: elf.SHT_RELA, flags: elf.SHF_INFO_LINK,
		link: symbols.section, info: section, align: 8, entrySize: relaSize,
	}
}

func (f *elfFile) appendRelocs(b []byte, o *Object, section *Section, symbols symbolTable) []byte {
	for i := range section.Relocs {
		r := &section.Relocs[i]
		symbol, kind, addend := symbols.numbers[r.Symbol], f.machine.relocs[r.Kind], r.Addend
		if o.bindsLocally(r) {
			s := &o.Symbols[r.Symbol]
			symbol, addend = uint32(f.index[s.Section]), addend+s.Offset
		} else if r.Kind == GOT32 && r.loadsAddress(section.Bytes) {
			kind = uint32(elf.R_X86_64_REX_GOTPCRELX)
		}
		b = appendRela(b, r.Offset, symbol, kind, addend)
	}
	return b
}

// checksum covers all of an object file but the checksum itself.
func checksum(file []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE(file[:checksumOffset]), crc32.IEEETable, file[descriptionOffset:])
}
