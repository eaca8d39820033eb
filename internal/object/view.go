package object

import "github.com/cmmc/cmmc/internal/ir"

// View is what only a debugger needs of a procedure.
type View struct {
	Blocks    []Block    // counted from 1; block 0 is the whole procedure
	BlockRuns []BlockRun // by increasing offset; the code before the first is in block 0
	Locals    []Local
	HasCopies bool // its prologue copies the parameters to places of their own
	// PrologueEnd, if not 0, is where a breakpoint on the procedure belongs. A failed check runs what precedes it again.
	PrologueEnd uint32
}

// Block is a scope, or the code of an inlined call.
type Block struct {
	Parent  int32 // an earlier block
	Inlined int32 // as Row.Inlined, or 0 for a scope
}

// BlockRun gives the innermost block of the code from its offset to that of the next.
type BlockRun struct {
	Offset uint32
	Block  int32
}

// Local is a variable of the source.
type Local struct {
	Name       string
	Type       ir.Type
	SourceType string // or ""
	Param      bool
	Block      int32
	Places     []Place // by increasing offset
}

// Place says where a local is, for the code from Start up to End.
type Place struct {
	Start, End uint32
	Kind       PlaceKind
	Where      int64
}

// PlaceKind says what [Place.Where] is. Object files keep these values.
type PlaceKind uint8

// The kinds of place.
const (
	InFrame    PlaceKind = iota // an offset from the procedure's return address, which is at Sp+Frame
	OnCStack                    // an offset from the C stack pointer
	InRegister                  // a register, as [DWARFRegisters.Number] takes it
	IsConstant                  // the value itself
)
