// Package dwarf describes an object's lines, variables and frames to debuggers and to C's unwinders.
// It knows no file format.
package dwarf

import (
	"encoding/binary"

	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/internal/wire"
)

// dwarfVersion is 4, which needs the fewest sections and which every debugger reads.
const dwarfVersion = 4

var le = binary.LittleEndian

// Section is the contents of a DWARF section.
type Section struct {
	Name   string
	Data   []byte
	Relocs []Reloc // for a file that is yet to be linked
}

// Reloc asks for a 32-bit offset into one of the sections, or for a 64-bit address in the code.
type Reloc struct {
	Offset, Addend int64
	Section        int // indexes the result of [Sections], or is Code
}

// Code stands for the object's text.
const Code = -1

// The indices of the sections.
const (
	abbreviationSection = iota
	lineSection
	infoSection
	frameSection
	locationSection
)

// Sections describes o, if it asks for that, with its code at the given address.
func Sections(o *object.Object, textAddress int64) []Section {
	if !o.Debug || len(o.Procs) == 0 {
		return nil
	}
	var locations []byte
	section := func(name string, write func(*debugSection, *object.Object)) Section {
		d := &debugSection{arch: &o.Platform.Arch, textAddress: textAddress, locations: &locations}
		write(d, o)
		return Section{name, d.data, d.relocations}
	}
	sections := []Section{
		abbreviationSection: section(".debug_abbrev", (*debugSection).writeAbbreviations),
		lineSection:         section(".debug_line", (*debugSection).writeLines),
		infoSection:         section(".debug_info", (*debugSection).writeInfo),
		frameSection:        section(".debug_frame", (*debugSection).writeFrames),
	}
	if len(locations) == 0 {
		return sections
	}
	return append(sections, Section{Name: ".debug_loc", Data: locations})
}

// debugSection is a section being written.
type debugSection struct {
	arch        *object.Arch
	textAddress int64
	data        []byte
	relocations []Reloc
	locations   *[]byte // the contents of .debug_loc, which grows with .debug_info
}

func (d *debugSection) bytes(b ...byte) { d.data = append(d.data, b...) }

func (d *debugSection) text(s string) { d.data = wire.AppendString(d.data, s) }

func (d *debugSection) signed(n int64) { d.data = wire.AppendSigned(d.data, n) }

func (d *debugSection) unsigned(n int64) { d.data = binary.AppendUvarint(d.data, uint64(n)) }

func (d *debugSection) word(n int64) { d.data = le.AppendUint32(d.data, uint32(n)) }

func (d *debugSection) here() int64 { return int64(len(d.data)) }

// address writes that of an offset in the code.
func (d *debugSection) address(offset int64) {
	d.relocations = append(d.relocations, Reloc{Offset: d.here(), Addend: offset, Section: Code})
	d.data = wire.Append64(d.data, d.textAddress+offset)
}

// startOf writes the offset of this object's part of a section.
func (d *debugSection) startOf(section int) { d.offsetIn(section, 0) }

func (d *debugSection) offsetIn(section int, offset int64) {
	d.relocations = append(d.relocations, Reloc{Offset: d.here(), Addend: offset, Section: section})
	d.word(offset)
}

// withLength writes the length of what body writes, and then that.
func (d *debugSection) withLength(body func()) {
	d.word(0)
	start := d.here()
	body()
	le.PutUint32(d.data[start-4:], uint32(d.here()-start))
}
