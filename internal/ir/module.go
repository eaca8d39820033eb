package ir

import "reflect"

// Module is a whole program, or the part of one that is compiled together.
type Module struct {
	Symbols []Symbol // Symbols[0] is unused, so that a zero SymbolID means none
	Procs   []*Proc
	Data    []*Data
	Sources *Sources

	Signatures  []Signature // a SignatureID counts from 1
	SourceTypes []SourceType

	// Layout and Checks are those in force at the end of the first source file. A [Builder] gives
	// them to the procedures that it adds.
	Layout *Layout
	Checks Checks

	// GoErrors are what built code fails with, by the undefined names that it calls to do so.
	GoErrors map[string]error
	GoCalls  []GoCall
}

// GoCall is a built call that passes or gets slices, to be checked if its target is bound to a Go function.
type GoCall struct {
	Target SymbolID
	// These have the type of the elements at each word that starts a slice, or nil.
	Args, Results []reflect.Type
	Pos           Pos
}

// SymbolID indexes [Module.Symbols].
type SymbolID int32

// SymbolKind says what defines a symbol.
type SymbolKind uint8

// The kinds of symbol.
const (
	External SymbolKind = iota // not defined in this module
	ProcSymbol
	DataSymbol
	LabelSymbol // one of some [Proc.Addressed]; it is static, and has no name and no Index
)

// Symbol is a name for an address.
type Symbol struct {
	Name string // unique among symbols that are not static; empty for a string literal
	Kind SymbolKind
	// Static hides a definition from other files. The compiler also sets it on an external symbol that
	// only a shared library may define.
	Static bool
	// Replaced is set on an external symbol that another part of the program is known to define.
	Replaced bool
	// ThreadLocal is set on a label of such data, here or elsewhere. It stands for an address in the running OS thread's copy.
	ThreadLocal bool
	// Locates is set on an external symbol for a C function that returns the address of a ThreadLocal symbol. Lowering alone
	// sets it, and an object defines the function.
	Locates SymbolID
	Weak    bool  // an external symbol whose address may be 0; lowering alone sets it
	Index   int32 // into Module.Procs or Module.Data
	Pos     Pos   // the definition, or the first use of an external symbol
}

// LibraryName returns the name of s if the compiler may take it for the C library's, and otherwise "".
func (s *Symbol) LibraryName() string {
	if s.Kind != External || s.Replaced {
		return ""
	}
	return s.Name
}

// Proc returns the procedure that id names, or nil.
func (m *Module) Proc(id SymbolID) *Proc {
	if s := &m.Symbols[id]; s.Kind == ProcSymbol {
		return m.Procs[s.Index]
	}
	return nil
}

// SignatureID is 0, or one more than an index into [Module.Signatures].
type SignatureID int32

// Signature is a declared type of code pointers. Such a pointer is an I64 to all but the checker.
type Signature struct {
	Name            string
	Params, Results []Type
	Pos             Pos
}

// Section says where data lives.
type Section uint8

// The kinds of section.
const (
	DataSection Section = iota
	ROData
	RelROData
	BSS
	Text
	Roots       // writable words that the collector traces
	ThreadLocal // each OS thread has a copy

	NumSections
)

// IsWritable reports whether a program may change the data in s.
func (s Section) IsWritable() bool { return s != ROData && s != RelROData && s != Text }

// Data is one `section` block: items packed without padding, starting 8-aligned.
type Data struct {
	Section Section
	Items   []Item
	Pos     Pos
}

// ItemKind says what an [Item] adds to its section.
type ItemKind uint8

// The kinds of item.
const (
	ItemLabel   ItemKind = iota // defines Symbol here
	ItemNumber                  // Value, at the width of Type
	ItemAddress                 // a word: the address of Symbol plus Value
	ItemBytes                   // Bytes as they are, a string's final NUL included
	ItemZeros                   // Value zero bytes
	ItemAlign                   // zeros up to a multiple of Value, a power of two
)

// Item is one piece of a [Data] block.
type Item struct {
	Kind   ItemKind
	Type   Type
	Symbol SymbolID
	Pos    Pos
	Value  uint64
	Bytes  string

	Signature SignatureID // that an ItemAddress was declared with
}

// MaxSize is the size of an item in bytes, or the most that an alignment can take.
func (item *Item) MaxSize() uint64 {
	switch item.Kind {
	case ItemNumber:
		return uint64(item.Type.Size())
	case ItemAddress:
		return WordSize
	case ItemZeros:
		return item.Value
	case ItemAlign:
		return min(item.Value, MaxAlignment)
	}
	return uint64(len(item.Bytes))
}
