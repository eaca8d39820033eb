package object

import (
	"debug/elf"
	"hash/crc32"
)

// Relocatable returns o as an ELF object file, for a system linker or for [Read].
func (o *Object) Relocatable() []byte {
	capacity := int64(5*o.rowCount() + 32*len(o.Procs) + len(o.Notes))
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
	debug := f.addDWARF(o)
	f.reserve(elfSection{name: ".note.GNU-stack", kind: elf.SHT_PROGBITS, align: 1})

	needed := make([]bool, len(o.Symbols))
	for id := Text; id < BSS; id++ {
		for i := range o.Sections[id].Relocs {
			if r := &o.Sections[id].Relocs[i]; !o.bindsLocally(r) {
				needed[r.Symbol] = true
			}
		}
	}
	symbols := f.addSymbolTable(o, func(id SymbolID) bool { return needed[id] })
	for id := Text; id < BSS; id++ {
		if section := &o.Sections[id]; len(section.Relocs) > 0 {
			f.addRelocations(f.index[id], symbols, func(b []byte) []byte { return f.appendRelocs(b, o, section, symbols) })
		}
	}
	for _, d := range debug {
		if len(d.relocations) > 0 {
			f.addRelocations(d.index, symbols, func(b []byte) []byte { return append(b, d.relocations...) })
		}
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

func (f *elfFile) addRelocations(section int, symbols symbolTable, appendContents func([]byte) []byte) {
	f.write(elfSection{
		name: ".rela" + f.sections[section].name, kind: elf.SHT_RELA, flags: elf.SHF_INFO_LINK,
		link: symbols.section, info: section, align: 8, entrySize: relaSize,
	}, appendContents)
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
