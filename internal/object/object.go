// Package object holds compiled code as sections, symbols and relocations, and links it. It knows
// no instruction set and no file format: a [Platform] describes those, and the packages beneath this
// one read and write files.
package object

import (
	"cmp"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/isa"
)

// Object is position-independent code and data whose addresses are not yet fixed.
type Object struct {
	Platform *Platform
	Sections [NumSections]Section
	Symbols  []Symbol // Symbols[0] is unused
	Procs    []Proc   // in address order
	CFrames  []CFrame // in address order
	Files    []string // the source files that rows name
	Debug    bool     // files made from it describe it in DWARF
	Notes    []byte   // its maker's own; object files keep them, and [Link] joins them in order

	SourceTypes []ir.SourceType // for debuggers; of several with one name, the first counts

	Needs isa.Features // that the code may use
	// ShadowStack is set if each of the machine's calls has its return, or is one that unwinders know of.
	ShadowStack bool
}

// SectionID indexes [Object.Sections].
type SectionID uint8

// The sections.
const (
	Undefined SectionID = iota // has no contents: the section of a symbol that is defined elsewhere
	Text
	ROData
	RelROData // read-only once relocated; the only read-only place for an Abs64
	Data
	BSS
	ThreadData // what each OS thread's copy starts as; it has no relocations, and no address in an image
	NumSections
)

// AllSections lists the sections of an image in the order of their addresses. FileSections are those whose bytes a file holds.
var (
	AllSections  = [...]SectionID{Text, ROData, RelROData, Data, BSS}
	FileSections = [...]SectionID{Text, ROData, RelROData, Data}
)

// Section is a run of bytes. Those past len(Bytes), up to Size, are zero.
type Section struct {
	Bytes  []byte
	Size   int64
	Align  int64
	Relocs []Reloc
}

// SymbolID indexes [Object.Symbols]. A compiled module keeps the numbers of its own symbols.
type SymbolID = ir.SymbolID

// Symbol is a name for a place in a section.
type Symbol struct {
	Name         string // not empty; unique in its object unless Local
	Display      string // what people call it, if not Name
	Section      SectionID
	Local        bool
	Code         bool
	Weak         bool // if nothing defines it, its address is 0; alone it does not make a program need C
	ThreadLocal  bool // it is in ThreadData, here or elsewhere
	Hidden       bool // a C linker keeps it from shared libraries; Read does not restore this
	Offset, Size int64
}

// Shown is the name of s for traces, profiles and debuggers.
func (s *Symbol) Shown() string { return cmp.Or(s.Display, s.Name) }

// InLibrary reports whether only a shared library can define s, even if the program has its name too.
// Such a symbol is undefined and local.
func (s *Symbol) InLibrary() bool { return s.Section == Undefined && s.Local && !s.Dropped() }

// Drop leaves s nothing but its name, which a backtrace through inlined code may still show.
func (s *Symbol) Drop() { *s = Symbol{Name: s.Name, Display: s.Display, Local: true, Code: true} }

// Dropped reports whether s is the name of a definition that was left out. Nothing refers to it.
func (s *Symbol) Dropped() bool { return s.Section == Undefined && s.Local && s.Code }

// Proc describes a procedure's instructions to fault reports, debuggers and profilers.
type Proc struct {
	Symbol  SymbolID // gives the address and size of the code
	Rows    []Row    // by increasing offset; the first is at 0
	Inlined []InlinedCall
	View
	// Pushed is not 0 if frames are pushed that return to the procedure's start. It is their size, as
	// package frame gives it.
	Pushed int32
	// Stack bounds the bytes that the procedure itself uses below Sp, and on either side of the C
	// stack pointer. Only the compiler knows it: files do not keep it.
	Stack int32
}

// Row holds from its offset in a procedure to that of the next row. The row of the byte before
// a return address has the line of the call, and the Frame that holds when Sp points at that address.
type Row struct {
	Offset  uint32
	File    int32 // indexes Object.Files
	Line    int32
	Frame   int32 // the procedure's return address is at Sp+Frame, unless that is frame.Unknown or frame.Unsaved
	Inlined int32 // 0, or one more than an index into Proc.Inlined
	Trap    ir.Trap
	// Catchable says that a fault here can become a throw: the procedure is a thread's, and has no handler for it.
	Catchable bool
}

// InlinedCall says whose code a row is, and where that procedure was called.
type InlinedCall struct {
	Callee     SymbolID
	File, Line int32
	Parent     int32 // as Row.Inlined, for the call itself, which comes earlier in Proc.Inlined
}

// AddSymbol adds s to o, and returns its number.
func (o *Object) AddSymbol(s Symbol) SymbolID {
	o.Symbols = append(o.Symbols, s)
	return SymbolID(len(o.Symbols) - 1)
}

// FileName returns one of o.Files, or "" for code that was built with no source at all.
func (o *Object) FileName(file int32) string {
	if len(o.Files) == 0 {
		return ""
	}
	return o.Files[file]
}

// RowCount is the number of rows in all procedures.
func (o *Object) RowCount() int {
	n := 0
	for i := range o.Procs {
		n += len(o.Procs[i].Rows)
	}
	return n
}
