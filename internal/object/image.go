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

	arch    *Arch
	stub    Snippet
	needs   []symbolNeeds // by symbol
	slots   []SymbolID    // the GOT, with 0 for the second word of a TLS descriptor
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
	im := Survey(o)
	page := int64(pageSize)
	var end int64
	im.Align = page
	for _, id := range AllSections {
		if id != BSS {
			end = round.Up(end, page)
		}
		im.Align = max(im.Align, o.Alignment(id))
		im.Spans[id].Offset = round.Up(end, o.Alignment(id))
		end = im.Spans[id].Offset + im.Spans[id].Size
	}
	im.Size = round.Up(end, page)
	return im
}

// Survey finds the imports, slots and stubs that o needs, and the size of each span. Its caller places them.
func Survey(o *Object) *Image {
	im := &Image{Object: o, arch: &o.Platform.Arch, stub: o.Platform.Arch.Stub(), needs: make([]symbolNeeds, len(o.Symbols))}
	for _, id := range AllSections {
		section := &o.Sections[id]
		im.Spans[id].Size = section.Len()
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
	relocation := &im.arch.Relocations[r.Kind]
	wantsStub := undefined && relocation.IsBranch
	if wantsStub && needs.stub == 0 {
		im.stubs = append(im.stubs, r.Symbol)
		needs.stub = int32(len(im.stubs))
	}
	wantsSlot := wantsStub || relocation.UsesGOT && (undefined || !im.arch.Relaxes(r, section.Bytes))
	if wantsSlot && needs.slot == 0 {
		im.slots = append(im.slots, r.Symbol)
		needs.slot = int32(len(im.slots))
		if relocation.ThreadLocal {
			im.slots = append(im.slots, 0)
		}
	}
}

// Alignment is what the address of a section must be a multiple of.
func (o *Object) Alignment(id SectionID) int64 { return max(o.Sections[id].Align, 16) }

func (im *Image) stubOffset(stub int32) int64 {
	first := round.Up(im.Object.Sections[Text].Len(), 16)
	return im.Spans[Text].Offset + first + int64(stub-1)*int64(len(im.stub.Code))
}

func (im *Image) slotOffset(slot int32) int64 {
	first := round.Up(im.Object.Sections[RelROData].Len(), ir.WordSize)
	return im.Spans[RelROData].Offset + first + int64(slot-1)*ir.WordSize
}

// Offset returns where a defined symbol lies in the image.
func (im *Image) Offset(id SymbolID) int64 {
	s := &im.Object.Symbols[id]
	return im.Spans[s.Section].Offset + s.Offset
}

// Load fills memory, which is Size zero bytes that will run at address base, with the relocated
// image. It asks resolve for the address of each import; those that it lacks, and that are not
// weak, are 0, and are reported in an [UndefinedError]. TLS descriptors are left for the caller to fill.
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
	for _, id := range FileSections {
		if err := im.Fill(id, memory[im.Spans[id].Offset:]); err != nil {
			return err
		}
	}
	im.EachAddress(func(offset int64, symbol SymbolID, addend int64) {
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

// Imported returns the undefined symbols that the image uses, in order.
func (im *Image) Imported() []SymbolID { return im.imports }

// IsImported reports whether id is one of those.
func (im *Image) IsImported(id SymbolID) bool { return im.needs[id].imported }

// StubSymbols returns a symbol for each stub, named as other linkers name theirs.
func (im *Image) StubSymbols() (symbols []Symbol) {
	for _, id := range im.stubs {
		symbols = append(symbols, Symbol{
			Name: im.Object.Symbols[id].Name + "@plt", Section: Text, Local: true, Code: true,
			Offset: im.stubOffset(im.needs[id].stub) - im.Spans[Text].Offset, Size: int64(len(im.stub.Code)),
		})
	}
	return symbols
}

// Imports reports whether the image uses a name that it does not define, and that is not weak.
func (im *Image) Imports(name string) bool {
	return slices.ContainsFunc(im.imports, func(id SymbolID) bool {
		s := &im.Object.Symbols[id]
		return s.Name == name && !s.Weak
	})
}

// Fill writes a section to out, and applies the relocations that are the same at any address.
func (im *Image) Fill(id SectionID, out []byte) error {
	section, start := &im.Object.Sections[id], im.Spans[id].Offset
	copy(out, section.Bytes)
	for i := range section.Relocs {
		r := &section.Relocs[i]
		relocation := &im.arch.Relocations[r.Kind]
		needs, target := im.needs[r.Symbol], im.Offset(r.Symbol)
		switch {
		case r.Kind == Abs64:
			continue
		case !needs.imported && im.arch.Relaxes(r, section.Bytes):
			relocation = &im.arch.Relocations[im.arch.Relax(r, out)]
		case relocation.UsesGOT:
			target = im.slotOffset(needs.slot)
		case relocation.IsBranch && needs.imported:
			target = im.stubOffset(needs.stub)
		case needs.imported:
			return fmt.Errorf("%s must be defined in the program, which uses its distance", im.Object.Symbols[r.Symbol].Name)
		}
		if err := relocation.Apply(out[r.Offset:], start+r.Offset, target+r.Addend, im.Object.Symbols[r.Symbol].Name); err != nil {
			return err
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
		copy(stub, im.stub.Code)
		for _, r := range im.stub.Relocs {
			target, name := im.slotOffset(needs.slot)+r.Addend, im.Object.Symbols[symbol].Name
			if err := im.arch.Relocations[r.Kind].Apply(stub[r.Offset:], offset+r.Offset, target, name); err != nil {
				return err
			}
		}
	}
	return nil
}

// EachAddress visits the words that hold an absolute address, known only once the image is loaded.
// For a thread-local symbol, that is the first word of its descriptor.
func (im *Image) EachAddress(visit func(offset int64, symbol SymbolID, addend int64)) {
	for _, id := range FileSections {
		for _, r := range im.Object.Sections[id].Relocs {
			if r.Kind == Abs64 {
				visit(im.Spans[id].Offset+r.Offset, r.Symbol, r.Addend)
			}
		}
	}
	for i, symbol := range im.slots {
		if symbol != 0 {
			visit(im.slotOffset(int32(i+1)), symbol, 0)
		}
	}
}
