package object

import (
	"fmt"
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/round"
)

// Image is an object with its sections placed in one run of memory. Branches to undefined symbols
// go through stubs that follow the code, and the table of addresses (the GOT) follows RelROData.
type Image struct {
	Object *Object
	// Spans says where each section lies, stubs and GOT included. Each starts on a page of its
	// own, except that BSS follows Data.
	Spans [NumSections]Span
	Size  int64 // a whole number of pages
	// Align is what the image's address must be a multiple of: a page, unless data asks for more.
	Align int64

	machine *machine
	needs   []symbolNeeds // by symbol
	slots   []SymbolID    // the GOT
	stubs   []SymbolID
	imports []SymbolID // the undefined symbols that the object uses
}

// Span is a part of an [Image].
type Span struct{ Offset, Size int64 }

// symbolNeeds holds indices into Image.slots and Image.stubs, which count from 1.
type symbolNeeds struct {
	slot, stub int32
	imported   bool
}

// NewImage lays o out for pages of the given size.
func NewImage(o *Object, pageSize int) *Image {
	im := survey(o)
	page := int64(pageSize)
	var end int64
	im.Align = page
	for id := Text; id < NumSections; id++ {
		if id != BSS {
			end = round.Up(end, page)
		}
		im.Align = max(im.Align, o.alignment(id))
		im.Spans[id].Offset = round.Up(end, o.alignment(id))
		end = im.Spans[id].Offset + im.Spans[id].Size
	}
	im.Size = round.Up(end, page)
	return im
}

// survey finds the imports, slots and stubs that o needs, and the size of each span.
func survey(o *Object) *Image {
	im := &Image{Object: o, machine: machines[o.Arch], needs: make([]symbolNeeds, len(o.Symbols))}
	for id := Text; id < NumSections; id++ {
		section := &o.Sections[id]
		im.Spans[id].Size = section.size()
		for i := range section.Relocs {
			im.surveyReloc(section, &section.Relocs[i])
		}
	}
	slices.Sort(im.imports)
	im.Spans[Text].Size = im.stubOffset(int32(len(im.stubs) + 1))
	im.Spans[RelROData].Size = im.slotOffset(int32(len(im.slots) + 1))
	return im
}

func (im *Image) surveyReloc(section *Section, r *Reloc) {
	needs := &im.needs[r.Symbol]
	undefined := im.Object.Symbols[r.Symbol].Section == Undefined
	if undefined && !needs.imported {
		needs.imported = true
		im.imports = append(im.imports, r.Symbol)
	}
	wantsStub := undefined && r.Kind.isBranch()
	if wantsStub && needs.stub == 0 {
		im.stubs = append(im.stubs, r.Symbol)
		needs.stub = int32(len(im.stubs))
	}
	if needs.slot == 0 && (wantsStub || r.Kind.usesGOT() && (undefined || !r.loadsAddress(section.Bytes))) {
		im.slots = append(im.slots, r.Symbol)
		needs.slot = int32(len(im.slots))
	}
}

func (o *Object) alignment(id SectionID) int64 { return max(o.Sections[id].Align, 16) }

func (im *Image) stubOffset(stub int32) int64 {
	first := round.Up(im.Object.Sections[Text].size(), 16)
	return im.Spans[Text].Offset + first + int64(stub-1)*int64(len(im.machine.stub.code))
}

func (im *Image) slotOffset(slot int32) int64 {
	first := round.Up(im.Object.Sections[RelROData].size(), ir.WordSize)
	return im.Spans[RelROData].Offset + first + int64(slot-1)*ir.WordSize
}

// Offset returns where a defined symbol lies in the image.
func (im *Image) Offset(id SymbolID) int64 {
	s := &im.Object.Symbols[id]
	return im.Spans[s.Section].Offset + s.Offset
}

// Load fills memory, which is Size zero bytes that will run at address base, with the relocated
// image. It asks resolve for the address of each import; those that it lacks, and that are not
// weak, are 0, and are reported in an [UndefinedError].
func (im *Image) Load(memory []byte, base uintptr, resolve func(*Symbol) (uintptr, bool)) error {
	addresses := make([]uintptr, len(im.Object.Symbols))
	var missing []string
	for _, id := range im.imports {
		s := &im.Object.Symbols[id]
		if address, ok := resolve(s); ok {
			addresses[id] = address
		} else if !s.Weak {
			missing = append(missing, s.Name)
		}
	}
	for id := Text; id < BSS; id++ {
		if err := im.fill(id, memory[im.Spans[id].Offset:]); err != nil {
			return err
		}
	}
	im.eachAddress(func(offset int64, symbol SymbolID, addend int64) {
		address := addresses[symbol]
		if !im.needs[symbol].imported {
			address = base + uintptr(im.Offset(symbol))
		}
		le.PutUint64(memory[offset:], uint64(address)+uint64(addend))
	})
	if missing != nil {
		return &UndefinedError{Names: missing}
	}
	return nil
}

// Imports reports whether the image uses a name that it does not define.
func (im *Image) Imports(name string) bool {
	return slices.ContainsFunc(im.imports, func(id SymbolID) bool { return im.Object.Symbols[id].Name == name })
}

// fill writes a section to out, and applies the relocations that are the same at any address.
func (im *Image) fill(id SectionID, out []byte) error {
	section, start := &im.Object.Sections[id], im.Spans[id].Offset
	copy(out, section.Bytes)
	for i := range section.Relocs {
		r := &section.Relocs[i]
		kind, needs, target := r.Kind, im.needs[r.Symbol], im.Offset(r.Symbol)
		switch {
		case kind == Abs64:
			continue
		case kind.usesGOT() && !needs.imported && r.loadsAddress(section.Bytes):
			kind = r.relax(out)
		case kind.usesGOT():
			target = im.slotOffset(needs.slot)
		case kind.isBranch() && needs.imported:
			target = im.stubOffset(needs.stub)
		case needs.imported:
			return fmt.Errorf("%s must be defined in the program, which uses its distance", im.Object.Symbols[r.Symbol].Name)
		}
		if !kind.patch(out[r.Offset:], start+r.Offset, target+r.Addend) {
			return kind.outOfReach(im.Object.Symbols[r.Symbol].Name)
		}
	}
	if id == Text {
		return im.fillStubs(out)
	}
	return nil
}

func (im *Image) fillStubs(text []byte) error {
	for _, symbol := range im.stubs {
		needs := im.needs[symbol]
		offset := im.stubOffset(needs.stub)
		stub := text[offset-im.Spans[Text].Offset:]
		copy(stub, im.machine.stub.code)
		for _, r := range im.machine.stub.relocs {
			if !r.Kind.patch(stub[r.Offset:], offset+r.Offset, im.slotOffset(needs.slot)+r.Addend) {
				return r.Kind.outOfReach(im.Object.Symbols[symbol].Name)
			}
		}
	}
	return nil
}

// eachAddress visits the words that hold an absolute address, known only once the image is loaded.
func (im *Image) eachAddress(visit func(offset int64, symbol SymbolID, addend int64)) {
	for id := Text; id < BSS; id++ {
		for _, r := range im.Object.Sections[id].Relocs {
			if r.Kind == Abs64 {
				visit(im.Spans[id].Offset+r.Offset, r.Symbol, r.Addend)
			}
		}
	}
	for i, symbol := range im.slots {
		visit(im.slotOffset(int32(i+1)), symbol, 0)
	}
}
