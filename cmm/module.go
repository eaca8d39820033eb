package cmm

import "github.com/cmmc/cmmc/internal/ir"

// Module is a checked program, or the part of one that is compiled together. Its String method prints it
// as Cmm that parses back. Its fields are the compiler's, and may change in any release.
type Module = ir.Module

// Section says where data lives, for [Builder.Data].
type Section = ir.Section

// The sections.
const (
	DataSection = ir.DataSection
	ROData      = ir.ROData
	RelROData   = ir.RelROData // read-only, and may hold addresses
	BSS         = ir.BSS       // zeros
	Text        = ir.Text
	Roots       = ir.Roots       // writable words, each of which the collector treats as a GCPtr
	ThreadLocal = ir.ThreadLocal // each OS thread has a copy
)

// Style says how a procedure is entered.
type Style = ir.Style

// The styles of procedure.
const (
	HighLevel = ir.HighLevel // has a parameter list
	LowLevel  = ir.LowLevel  // has none, and reads R1 and Sp itself
	CEntry    = ir.CEntry    // a raw entry: C calls it, and it sets BaseReg and Sp itself
)

// Checks is the set of checks that the compiler inserts into a procedure.
type Checks = ir.Checks

// The checks.
const (
	StackCheck = ir.StackCheck
	Preemption = ir.Preemption
)

// Hints is a set of things that a front end tells the optimiser about a procedure. None changes what its source means.
type Hints = ir.Hints

// The hints. A procedure cannot have both of the first two.
const (
	Inline       = ir.Inline       // inline it wherever that is possible
	Multiversion = ir.Multiversion // compile it for several CPUs, and run the best version
	NoInline     = ir.NoInline     // inline no part of it
	Cold         = ir.Cold         // it is seldom called

	Replaceable = ir.Replaceable // cmmc.Module.Replace may replace it
)

// InfoTable is the table that lies in front of a procedure's code. Its fields are:
//
//	Kind                  InfoKind
//	Ptrs, NPtrs           uint32
//	ClosureType           uint32
//	Tag                   uint32 // for InfoConstr
//	FunType, Arity        uint32 // for InfoFun
//	Offset                uint64 // for InfoSelector
//	Frame                 []Type // for InfoRet: the fields after the info pointer
//	Description, TypeName string
type InfoTable = ir.InfoTable

// InfoKind says which form of INFO_TABLE a procedure has.
type InfoKind = ir.InfoKind

// The forms of info table.
const (
	InfoPlain    = ir.InfoPlain
	InfoConstr   = ir.InfoConstr
	InfoFun      = ir.InfoFun
	InfoSelector = ir.InfoSelector
	InfoRet      = ir.InfoRet
)

// Closure types, for [InfoTable]. Cmm.h has the rest.
const (
	Constr         = ir.Constr         // a heap object with Ptrs pointers and then NPtrs other words
	RetSmall       = ir.RetSmall       // a stack frame
	RetBig         = ir.RetBig         // a stack frame with a bitmap of its own
	RetFun         = ir.RetFun         // a stack frame whose size is not in its table
	UnderflowFrame = ir.UnderflowFrame // a stack frame whose first field is the address at which the stack goes on
	StopFrame      = ir.StopFrame      // the last frame of a stack
)

// Layout describes a runtime to the compiler: where its tables keep things, and what inserted code calls.
// It is read from the constants that a source file's headers define, which docs/own-runtime.md lists.
type Layout = ir.Layout
