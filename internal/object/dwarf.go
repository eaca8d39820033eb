package object

import (
	"debug/elf"
	"encoding/binary"
	"slices"
)

// dwarfVersion is 4, which needs the fewest sections and which every debugger reads.
const dwarfVersion = 4

// debugSection is a DWARF section being written.
type debugSection struct {
	file        *elfFile
	data        []byte
	index       int
	relocations []byte // in ELF's form, for a relocatable file
}

// addDWARF describes o, if it asks for that, at the address that its code has in f.
func (f *elfFile) addDWARF(o *Object) []*debugSection {
	if !o.Debug || len(o.Procs) == 0 {
		return nil
	}
	var sections []*debugSection
	add := func(name string, write func(*debugSection)) int {
		d := &debugSection{file: f, index: len(f.sections)}
		write(d)
		f.add(elfSection{name: name, kind: elf.SHT_PROGBITS, align: 1}, d.data)
		sections = append(sections, d)
		return d.index
	}
	abbreviations := add(".debug_abbrev", (*debugSection).writeAbbreviations)
	lines := add(".debug_line", func(d *debugSection) { d.writeLines(o) })
	add(".debug_info", func(d *debugSection) { d.writeInfo(o, abbreviations, lines) })
	add(".debug_frame", func(d *debugSection) { d.writeFrames(o) })
	return sections
}

// DebugFile returns an ELF file that tells a debugger about the image when it is loaded at base.
func (im *Image) DebugFile(base uintptr) []byte {
	o := *im.Object
	o.Debug = true
	f := newELF(&o, 0, 0)
	for id := Text; id < NumSections; id++ {
		header := sectionHeaders[id]
		header.kind, header.address, header.size = elf.SHT_NOBITS, int64(base)+im.Spans[id].Offset, im.Spans[id].Size
		f.index[id] = f.reserve(header)
	}
	f.describe(im, o)
	return f.finish(elf.ET_EXEC, 0)
}

// describe adds what tools read about an image of o. Its stubs get names, without which gdb cannot
// step over a call on arm64.
func (f *elfFile) describe(im *Image, o Object) {
	f.addDWARF(&o)
	o.Symbols = slices.Clip(o.Symbols)
	if o.Debug {
		o.namePushedFrames()
	}
	for _, id := range im.stubs {
		o.addSymbol(Symbol{
			Name: o.Symbols[id].Name + "@plt", Section: Text, Local: true, Code: true,
			Offset: im.stubOffset(im.needs[id].stub) - im.Spans[Text].Offset, Size: int64(len(im.machine.stub.code)),
		})
	}
	f.addSymbolTable(&o, func(SymbolID) bool { return false })
}

func (d *debugSection) bytes(b ...byte) { d.data = append(d.data, b...) }

func (d *debugSection) text(s string) { d.data = appendString(d.data, s) }

func (d *debugSection) signed(n int64) { d.data = appendSigned(d.data, n) }

func (d *debugSection) unsigned(n int64) { d.data = binary.AppendUvarint(d.data, uint64(n)) }

func (d *debugSection) word(n int64) { d.data = le.AppendUint32(d.data, uint32(n)) }

func (d *debugSection) here() int64 { return int64(len(d.data)) }

// address writes that of an offset in the code.
func (d *debugSection) address(offset int64) {
	text := d.file.index[Text]
	d.relocations = appendRela(d.relocations, d.here(), uint32(text), d.file.machine.relocs[Abs64], offset)
	d.data = append64(d.data, d.file.sections[text].address+offset)
}

// startOf writes the offset of this file's part of a DWARF section.
func (d *debugSection) startOf(section int) {
	d.relocations = appendRela(d.relocations, d.here(), uint32(section), d.file.machine.offset32, 0)
	d.word(0)
}

// withLength writes the length of what body writes, and then that.
func (d *debugSection) withLength(body func()) {
	d.word(0)
	start := d.here()
	body()
	le.PutUint32(d.data[start-4:], uint32(d.here()-start))
}
