package elf

import (
	"debug/elf"
	"fmt"
	"slices"
	"strings"

	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/internal/wire"
)

// An extraSection is one that only a system linker needs. cmmc makes what it needs of them from the
// description.
type extraSection struct {
	header elfSection
	data   []byte
	relocs []extraReloc
}

// An extraReloc names a symbol of the C library, or else the start of the section before its own.
type extraReloc struct {
	offset int64
	kind   object.RelocKind
	symbol string
}

func extraSections(o *object.Object) []extraSection {
	sections := []extraSection{{header: elfSection{name: ".note.GNU-stack", kind: elf.SHT_PROGBITS, align: 1}}}
	if properties := o.Platform.ELF.Properties; properties != nil {
		sections = append(sections, propertyNote(properties(o)))
	}
	if o.Needs != 0 {
		sections = append(sections, constructorSections(o)...)
	}
	return sections
}

func propertyNote(properties []byte) extraSection {
	const noteType, owner = 5, "GNU\x00" // NT_GNU_PROPERTY_TYPE_0
	return extraSection{
		header: elfSection{name: ".note.gnu.property", kind: elf.SHT_NOTE, flags: elf.SHF_ALLOC, align: 8},
		data:   slices.Concat(wire.Append32(nil, uint32(len(owner)), uint32(len(properties)), noteType), []byte(owner), properties),
	}
}

// constructorSections check the processor before any other constructor, which might call the code.
func constructorSections(o *object.Object) []extraSection {
	constructor := cpuConstructor(o)
	code := extraSection{header: sectionHeaders[object.Text], data: constructor.Code}
	code.header.name, code.header.align = ".text.cmmc.check_cpu", 16
	for _, r := range constructor.Relocs {
		code.relocs = append(code.relocs, extraReloc{r.Offset, r.Kind, "getauxval"})
	}
	return []extraSection{code, {
		header: elfSection{name: ".init_array.00000", kind: elf.SHT_INIT_ARRAY, flags: elf.SHF_ALLOC | elf.SHF_WRITE, align: 8},
		data:   make([]byte, 8),
		relocs: []extraReloc{{kind: object.Abs64}},
	}}
}

// ListExtraSections returns, as text for the GNU assembler, the notes and the check of the processor
// that [Relocatable] adds to o.
func ListExtraSections(o *object.Object) []byte {
	var text []byte
	machine := &o.Platform.ELF
	previous := ""
	for _, s := range extraSections(o) {
		text = fmt.Appendf(text, "\n\t.section %s, %q, %%%s\n", s.header.name, assemblerFlags(s.header.flags),
			strings.ToLower(strings.TrimPrefix(s.header.kind.String(), "SHT_")))
		if s.header.align > 1 {
			text = fmt.Appendf(text, "\t.balign %d\n", s.header.align)
		}
		for _, r := range s.relocs {
			target := r.symbol
			if target == "" {
				target = previous
			}
			text = fmt.Appendf(text, "\t.reloc .+%d, %s, %s\n", r.offset, machine.TypeName(machine.Types[r.kind]), target)
		}
		for line := range slices.Chunk(s.data, 16) {
			text = fmt.Appendf(text, "\t.byte %s\n", strings.ReplaceAll(strings.Trim(fmt.Sprintf("%d", line), "[]"), " ", ", "))
		}
		previous = s.header.name
	}
	return text
}

func assemblerFlags(flags elf.SectionFlag) string {
	var letters string
	for i, flag := range []elf.SectionFlag{elf.SHF_ALLOC, elf.SHF_WRITE, elf.SHF_EXECINSTR} {
		if flags&flag != 0 {
			letters += "awx"[i : i+1]
		}
	}
	return letters
}
