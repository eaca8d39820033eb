package object

import (
	"debug/elf"
	"slices"

	"github.com/cmmc/cmmc/internal/isa"
)

// Platform is what code is made for. A target's package supplies each of the three parts.
type Platform struct {
	Arch Arch
	OS   OS
	ELF  ELF
}

// Macros lists the preprocessor's names for the platform.
func (p *Platform) Macros() []string {
	return slices.Concat(p.Arch.Macros, p.OS.Macros, []string{"__ELF__"})
}

// Arch is what the linker and the debugging formats need to know of an instruction set.
type Arch struct {
	Name   string   // as GOARCH spells it
	Macros []string // that C compilers and GHC define for it

	// Relocations is indexed by RelocKind.
	Relocations []Relocation
	// IsCall reports whether r belongs to the machine's call instruction.
	IsCall func(r *Reloc, code []byte) bool
	// CanRelax reports whether r, which uses the GOT, belongs to a plain load. That can compute the
	// address instead, when the symbol is in the same image.
	CanRelax func(r *Reloc, code []byte) bool
	// Relax rewrites such a load, and returns the kind of relocation that the new instruction needs.
	Relax func(r *Reloc, code []byte) RelocKind

	// Stub is an entry of the PLT: it jumps to the address in its symbol's slot of the GOT.
	Stub func() Snippet
	// Forwarder is a C function that calls the one whose address is in the word that follows it.
	// It has at most MaxForwarder bytes, a multiple of 8.
	Forwarder func() Snippet
	// Thunk jumps to the address in the word that follows it, with that word's own address in a register
	// in which C passes nothing. It has 16 bytes.
	Thunk func() Snippet

	Locator Locator

	DWARF DWARFRegisters
	// CStackBias is how far Cmm code keeps the C stack pointer below a multiple of 16: the size of the
	// return address, if a call pushes that. Code adds it for the length of a C call.
	CStackBias int64
}

// MaxForwarder bounds the size of [Arch.Forwarder].
const MaxForwarder = 24

// DWARFRegisters gives the numbers by which DWARF knows an architecture's registers.
type DWARFRegisters struct {
	Sp, CStack, ReturnAddress byte
	// Number converts the index of a bit of [SavedRegisters].
	Number func(register int) byte
}

// OS is what a program needs to know of an operating system, on one architecture.
type OS struct {
	Macros      []string // that C compilers and GHC define for it
	Triple      string   // which names the directories of libraries
	Interpreter string   // the dynamic linker
	PageSize    int64    // the largest that a kernel may use
	// Revised lists the C library's functions whose oldest version has another interface. The dynamic
	// linker takes the oldest when a program names none.
	Revised []Revision

	// DynamicStart has the C library call the entry point. Its symbols are that and __libc_start_main.
	DynamicStart func() Snippet
	// StaticStart relocates the image, protects RelROData, calls the entry point and exits. Its symbols
	// are the entry point and the plan.
	StaticStart func() Snippet
	CPUCheck    CPUCheck
}

// Revision is a version of the C library, and the functions that it changed, with spaces between them.
type Revision struct{ Version, Names string }

// The plan that [OS.StaticStart] follows has these words. All but the last are offsets in the image.
const (
	PlanSelf = 8 * iota
	PlanRelocations
	PlanRelocationsEnd
	PlanProtected
	PlanProtectedSize
	PlanSize
)

// CPUCheck is baseline code that ends the process, with a message, on a machine that lacks a feature.
type CPUCheck struct {
	// Bits says where Check keeps each feature in a word.
	Bits map[isa.Features]int
	// Check gathers the machine's features in a word, and returns if that has those of the first entry
	// of the table that follows it. Otherwise it prints each entry that has a missing one, and exits.
	// An entry is a mask, a length and that much text. A mask of 0 ends the table.
	Check func() Snippet
	// Prologue, put in front of Check, makes it a C function. Its symbol is getauxval.
	Prologue func() Snippet
	// Start is a static program's first instructions. Its symbols are Check, and the usual start.
	Start func() Snippet
}

// ELF is what an architecture's supplement to the System V ABI says about files.
type ELF struct {
	Machine elf.Machine
	// Types gives the type of each RelocKind.
	Types []uint32
	// Relaxable, unless it is 0, is the type for a relocation that [Arch.CanRelax] accepts.
	Relaxable uint32
	// The types of dynamic relocation: the image's address, and a symbol's in the GOT.
	Relative, GlobalData uint32
	ThreadDescriptor     uint32 // the dynamic type that fills a TLS descriptor
	Offset32             uint32 // the type for an offset into a DWARF section
	TypeName             func(uint32) string
	// Properties, if it is set, gives the program properties for an object's GNU note.
	Properties func(*Object) []byte
}

// Snippet is a few instructions that the linker supplies. The Symbol of each relocation counts, from 1,
// among the symbols that its user gives.
type Snippet struct {
	Code   []byte
	Relocs []Reloc
}

// AddSnippet appends s to the code, and returns a new local symbol for it.
func (o *Object) AddSnippet(name string, s Snippet, symbols ...SymbolID) SymbolID {
	text := &o.Sections[Text]
	start := text.Append(s.Code, 16)
	for _, r := range s.Relocs {
		r.Offset += start
		r.Symbol = symbols[r.Symbol-1]
		text.Relocs = append(text.Relocs, r)
	}
	return o.AddSymbol(Symbol{Name: name, Section: Text, Local: true, Code: true, Offset: start, Size: int64(len(s.Code))})
}
