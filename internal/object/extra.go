package object

import (
	"debug/elf"
	"fmt"
	"slices"
	"strings"

	"github.com/cmmc/cmmc/internal/isa"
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
	kind   RelocKind
	symbol string
}

func (o *Object) extraSections() []extraSection {
	sections := []extraSection{{header: elfSection{name: ".note.GNU-stack", kind: elf.SHT_PROGBITS, align: 1}}}
	if o.Arch == AMD64 {
		sections = append(sections, o.x86Properties())
	}
	if o.Needs != 0 {
		sections = append(sections, o.constructorSections()...)
	}
	return sections
}

// x86Properties is the note of the x86-64 psABI's section "Program Property". It gives the level as
// one that is used and not as one that is needed, since the dynamic linker's own refusal would come
// before ours, and names no feature.
func (o *Object) x86Properties() extraSection {
	const (
		noteType    = 5 // NT_GNU_PROPERTY_TYPE_0
		featuresAnd = 0xc0000002
		levelsUsed  = 0xc0010002
		shadowStack = 2
		baseline    = 1
		v2          = 2
		v3          = 4
	)
	levels := uint32(baseline)
	if o.Needs&isa.X86V2 != 0 {
		levels |= v2
	}
	if o.Needs&^isa.X86V2 != 0 {
		levels |= v3
	}
	var properties []byte
	if o.ShadowStack {
		properties = append32(properties, featuresAnd, 4, shadowStack, 0)
	}
	properties = append32(properties, levelsUsed, 4, levels, 0)
	return extraSection{
		header: elfSection{name: ".note.gnu.property", kind: elf.SHT_NOTE, flags: elf.SHF_ALLOC, align: 8},
		data:   slices.Concat(append32(nil, 4, uint32(len(properties)), noteType), []byte("GNU\x00"), properties),
	}
}

// constructorSections check the processor before any other constructor, which might call the code.
func (o *Object) constructorSections() []extraSection {
	constructor := o.cpuConstructor()
	code := extraSection{header: sectionHeaders[Text], data: constructor.code}
	code.header.name, code.header.align = ".text.cmmc.check_cpu", 16
	for _, r := range constructor.relocs {
		code.relocs = append(code.relocs, extraReloc{r.Offset, r.Kind, "getauxval"})
	}
	return []extraSection{code, {
		header: elfSection{name: ".init_array.00000", kind: elf.SHT_INIT_ARRAY, flags: elf.SHF_ALLOC | elf.SHF_WRITE, align: 8},
		data:   make([]byte, 8),
		relocs: []extraReloc{{kind: Abs64}},
	}}
}

// ListExtraSections returns, as text for the GNU assembler, the notes and the check of the processor
// that [Object.Relocatable] adds to o.
func (o *Object) ListExtraSections() []byte {
	var text []byte
	previous := ""
	for _, s := range o.extraSections() {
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
			text = fmt.Appendf(text, "\t.reloc .+%d, %s, %s\n", r.offset, machines[o.Arch].relocName(r.kind), target)
		}
		for line := range slices.Chunk(s.data, 16) {
			text = fmt.Appendf(text, "\t.byte %s\n", strings.ReplaceAll(strings.Trim(fmt.Sprint(line), "[]"), " ", ", "))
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

func (m *machine) relocName(kind RelocKind) string {
	if m.elf == elf.EM_AARCH64 {
		return elf.R_AARCH64(m.relocs[kind]).String()
	}
	return elf.R_X86_64(m.relocs[kind]).String()
}
