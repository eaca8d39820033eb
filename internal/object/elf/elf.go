// Package elf writes objects as ELF files: relocatable ones, executables, and the small ones that
// the loader shows to debuggers and to the dynamic linker.
package elf

import (
	"debug/elf"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/internal/round"
	"github.com/cmmc/cmmc/internal/wire"
)

var le = binary.LittleEndian

// The sizes of ELF64's records.
const (
	elfHeaderSize     = 64
	segmentHeaderSize = 56
	sectionHeaderSize = 64
	symbolSize        = 24
	relaSize          = 24
	dynamicEntrySize  = 16
)

// sectionHeaders gives the ELF form of each section.
var sectionHeaders = [object.NumSections]elfSection{
	object.Text:      {name: ".text", kind: elf.SHT_PROGBITS, flags: elf.SHF_ALLOC | elf.SHF_EXECINSTR},
	object.ROData:    {name: ".rodata", kind: elf.SHT_PROGBITS, flags: elf.SHF_ALLOC},
	object.RelROData: {name: ".data.rel.ro", kind: elf.SHT_PROGBITS, flags: elf.SHF_ALLOC | elf.SHF_WRITE},
	object.Data:      {name: ".data", kind: elf.SHT_PROGBITS, flags: elf.SHF_ALLOC | elf.SHF_WRITE},
	object.BSS:       {name: ".bss", kind: elf.SHT_NOBITS, flags: elf.SHF_ALLOC | elf.SHF_WRITE},

	object.ThreadData: {name: ".tdata", kind: elf.SHT_PROGBITS, flags: elf.SHF_ALLOC | elf.SHF_WRITE | elf.SHF_TLS},
}

// writer is an ELF file being written front to back.
type writer struct {
	out      []byte
	platform *object.Platform
	sections []elfSection // sections[0] is the null section
	segments []elfSegment
	index    [object.NumSections]int // of the object's own sections
}

type elfSection struct {
	name                  string
	kind                  elf.SectionType
	flags                 elf.SectionFlag
	address, offset, size int64
	link, info            int
	align, entrySize      int64
}

type elfSegment struct {
	kind                                         elf.ProgType
	flags                                        elf.ProgFlag
	offset, address, fileSize, memorySize, align int64
}

// newWriter starts a file for o, with room after the header for that many segment headers.
func newWriter(o *object.Object, segments int, capacity int64) *writer {
	head := int64(elfHeaderSize + segments*segmentHeaderSize)
	capacity += head + 4096 + 3*symbolSize*int64(len(o.Symbols))
	return &writer{out: make([]byte, head, capacity), platform: o.Platform, sections: make([]elfSection, 1, 32)}
}

func (f *writer) end() int64 { return int64(len(f.out)) }

func (f *writer) padTo(offset int64) { f.out = append(f.out, make([]byte, offset-f.end())...) }

// reserve adds a section of s.size zero bytes, and returns its index.
func (f *writer) reserve(s elfSection) int {
	s.offset = round.Up(f.end(), min(s.align, 16))
	if s.kind != elf.SHT_NOBITS {
		f.padTo(s.offset + s.size)
	}
	f.sections = append(f.sections, s)
	return len(f.sections) - 1
}

// write adds a section whose contents the function appends.
func (f *writer) write(s elfSection, appendContents func([]byte) []byte) int {
	index := f.reserve(s)
	f.out = appendContents(f.out)
	f.sections[index].size = f.end() - f.sections[index].offset
	return index
}

func (f *writer) add(s elfSection, contents []byte) int {
	return f.write(s, func(b []byte) []byte { return append(b, contents...) })
}

// contents is valid until the next section is added.
func (f *writer) contents(index int) []byte {
	s := &f.sections[index]
	return f.out[s.offset : s.offset+s.size : s.offset+s.size]
}

// finish writes the headers and returns the file.
func (f *writer) finish(kind elf.Type, entry int64) []byte {
	names := stringTable{0}
	offsets := make([]uint32, len(f.sections), len(f.sections)+1)
	for i, s := range f.sections[1:] {
		offsets[i+1] = names.add(s.name)
	}
	offsets = append(offsets, names.add(".shstrtab"))
	namesIndex := f.add(elfSection{kind: elf.SHT_STRTAB, align: 1}, names)

	f.padTo(round.Up(f.end(), 8))
	sectionTable := f.end()
	for i, s := range f.sections {
		f.out = wire.Append32(f.out, offsets[i], uint32(s.kind))
		f.out = wire.Append64(f.out, int64(s.flags), s.address, s.offset, s.size)
		f.out = wire.Append32(f.out, uint32(s.link), uint32(s.info))
		f.out = wire.Append64(f.out, s.align, s.entrySize)
	}

	var segmentTable int64
	if len(f.segments) > 0 {
		segmentTable = elfHeaderSize
	}
	b := append(f.out[:0], elf.ELFMAG...)
	b = append(b, byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), byte(elf.EV_CURRENT), byte(elf.ELFOSABI_NONE))
	b = wire.Append16(b[:elf.EI_NIDENT], uint16(kind), uint16(f.platform.ELF.Machine))
	b = wire.Append32(b, uint32(elf.EV_CURRENT))
	b = wire.Append32(wire.Append64(b, entry, segmentTable, sectionTable), 0)
	b = wire.Append16(b, elfHeaderSize, segmentHeaderSize, uint16(len(f.segments)),
		sectionHeaderSize, uint16(len(f.sections)), uint16(namesIndex))
	for _, s := range f.segments {
		b = wire.Append32(b, uint32(s.kind), uint32(s.flags))
		b = wire.Append64(b, s.offset, s.address, s.address, s.fileSize, s.memorySize, s.align)
	}
	return f.out
}

// symbolTable is a written symbol table.
type symbolTable struct {
	section int
	// numbers holds the place of each of the object's symbols, or 0 if it was left out. The symbol
	// of an ELF section has that section's index.
	numbers []uint32
}

// addSymbolTable lists the symbols that are needed, and all defined ones but the compiler's own
// labels, after one for each section so far.
func (f *writer) addSymbolTable(o *object.Object, needed func(object.SymbolID) bool) symbolTable {
	table := symbolTable{numbers: make([]uint32, len(o.Symbols))}
	names := make(stringTable, 1, 16*len(o.Symbols)+1)
	sections := slices.Clone(f.sections)
	count, locals, isLocal := len(sections), 0, localInELF(o)
	header := elfSection{name: ".symtab", kind: elf.SHT_SYMTAB, align: 8, entrySize: symbolSize}
	table.section = f.write(header, func(b []byte) []byte {
		b = appendSymbol(b, 0, 0, 0, 0, 0)
		for i := 1; i < len(sections); i++ {
			b = appendSymbol(b, 0, elf.ST_INFO(elf.STB_LOCAL, elf.STT_SECTION), i, sections[i].address, 0)
		}
		for _, local := range [...]bool{true, false} {
			locals = count
			for i := 1; i < len(o.Symbols); i++ {
				s := o.Symbols[i]
				s.Local = isLocal(&s)
				if s.Local == local && (needed(object.SymbolID(i)) || s.Section != object.Undefined && !strings.HasPrefix(s.Name, ".L")) {
					b = f.appendObjectSymbol(b, names.add(s.Name), &s)
					table.numbers[i] = uint32(count)
					count++
				}
			}
		}
		return b
	})
	stringsIndex := f.add(elfSection{name: ".strtab", kind: elf.SHT_STRTAB, align: 1}, names)
	f.sections[table.section].link, f.sections[table.section].info = stringsIndex, locals
	return table
}

// localInELF returns a test for the symbols that other linkers must not see. ELF has one global symbol
// for each name, so where a library's and a definition share one, the definition gives way.
func localInELF(o *object.Object) func(*object.Symbol) bool {
	inLibrary := map[string]bool{}
	for i := range o.Symbols {
		if s := &o.Symbols[i]; s.InLibrary() {
			inLibrary[s.Name] = true
		}
	}
	return func(s *object.Symbol) bool { return s.Section != object.Undefined && (s.Local || inLibrary[s.Name]) }
}

func (f *writer) appendObjectSymbol(b []byte, name uint32, s *object.Symbol) []byte {
	binding, kind := elf.STB_GLOBAL, elf.STT_OBJECT
	switch {
	case s.Section == object.Undefined && s.ThreadLocal:
		return appendSymbol(b, name, elf.ST_INFO(elf.STB_GLOBAL, elf.STT_TLS), 0, 0, 0)
	case s.Section == object.Undefined && s.Weak:
		return appendSymbol(b, name, elf.ST_INFO(elf.STB_WEAK, elf.STT_NOTYPE), 0, 0, 0)
	case s.Section == object.Undefined:
		return appendSymbol(b, name, elf.ST_INFO(elf.STB_GLOBAL, elf.STT_NOTYPE), 0, 0, 0)
	case s.Local:
		binding = elf.STB_LOCAL
	}
	if s.Code {
		kind = elf.STT_FUNC
	}
	section := f.index[s.Section]
	value := f.sections[section].address + s.Offset
	if s.ThreadLocal {
		kind, value = elf.STT_TLS, s.Offset
	}
	b = appendSymbol(b, name, elf.ST_INFO(binding, kind), section, value, s.Size)
	if s.Hidden {
		const otherOffset = 5 // of st_other
		b[len(b)-symbolSize+otherOffset] = byte(elf.STV_HIDDEN)
	}
	return b
}

func appendSymbol(b []byte, name uint32, info byte, section int, value, size int64) []byte {
	b = append(le.AppendUint32(b, name), info, 0)
	return wire.Append64(le.AppendUint16(b, uint16(section)), value, size)
}

func appendRela(b []byte, offset int64, symbol, kind uint32, addend int64) []byte {
	return wire.Append64(b, offset, int64(elf.R_INFO(symbol, kind)), addend)
}

type stringTable []byte

func (t *stringTable) add(s string) uint32 {
	offset := len(*t)
	*t = wire.AppendString(*t, s)
	return uint32(offset)
}
