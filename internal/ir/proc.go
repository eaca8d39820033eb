package ir

import (
	"reflect"
	"slices"
)

// Proc is a procedure.
//
// On entry the stack holds, from Sp upwards: the Params that found no register, the Fields, and
// the return address. Sp keeps that value unless the procedure assigns it. Calls build their
// frames below the current Sp, and a return or a jump with arguments expects the same three things
// at the current Sp, and pops the first two.
type Proc struct {
	Symbol SymbolID
	Pos    Pos
	End    Pos // the closing brace
	Style  Style
	Checks Checks
	Hints  Hints
	Params []LocalID
	Fields []LocalID  // the frame of a high-level INFO_TABLE_RET, info pointer first
	Info   *InfoTable // nil if there is none
	Layout *Layout    // the runtime that its file was written for
	Export *Export    // nil unless it is written `export "C"`
	// Go, unless it is empty, declares the function that a Go package makes of the procedure. Comments may come first.
	Go string
	// GoParams has the Go type for which each of the first Params was built, or nil.
	GoParams []reflect.Type
	// GoResults has the type of the elements at each result that starts a built slice, or nil.
	GoResults []reflect.Type

	Display string    // what traces, profiles and debuggers call it, if not by its symbol
	Scopes  []ScopeID // for debuggers: the scope around each

	// Check sets Results to the types of what the procedure returns, following its jumps. It is nil
	// if no return can be found.
	Results []Type
	// Check also says whether any expression is a global register.
	ReadsRegisters bool
	// FixedFrame forbids a runtime to move the frame, since longjmp may come back to it. Lowering alone sets it.
	FixedFrame bool

	Locals   []Local
	Labels   []Label
	Exprs    []Expr // Exprs[0] is unused, so that a zero ExprID means none
	Stmts    []Stmt
	Calls    []Call
	Switches []Switch

	// Addressed lists the labels whose addresses are taken. Their code must not be copied to another procedure.
	Addressed []AddressedLabel

	Measured *Measure // nil unless it is compiled with a profile

	// Lowering alone sets the rest.
	Inlined       []InlinedCall // Stmt.Inlined counts from 1
	ParamPlaces   []Place       // of a CEntry; empty means that all are InOrder
	IsSpecialised bool          // it is a copy of another, for calls that pass some constants
	CScratch      int           // bytes of C stack that ExprCScratch points into
	LinksFrames   bool          // it moves Sp, but only to a frame that links to its own
	Version       uint8         // 0, or for a copy of a multiversion procedure, one more than the index of its machine
	Personality   SymbolID      // the C function that unwinders call as they pass it, or 0
}

// Style says how a procedure is entered.
type Style uint8

// The styles of procedure.
const (
	HighLevel Style = iota // has a parameter list
	LowLevel               // has none, and reads R1 and Sp itself
	// CEntry is written `foreign "C" f(params) { ... }`. C calls it, and `return` goes back to C.
	// The global registers hold nothing on entry: it sets BaseReg and Sp before it calls or jumps.
	CEntry
)

// FixedFrameRoom is the stack that the check of a procedure with a FixedFrame asks for on behalf of its
// callees, so that they can longjmp from the same chunk.
const FixedFrameRoom = 4096

// Checks is the set of checks that the compiler inserts into a procedure.
type Checks uint8

// The checks.
const (
	StackCheck Checks = 1 << iota
	Preemption
)

// Hints is a set of things that a front end tells the optimiser about a procedure. None changes what its source means.
type Hints uint8

// The hints.
const (
	Inline       Hints = 1 << iota // inline it wherever that is possible
	NoInline                       // inline no part of it
	Cold                           // it is seldom called
	Replaceable                    // the Go library may replace it while it runs
	Multiversion                   // it is compiled for several processors

	allHints = Inline | NoInline | Cold | Replaceable | Multiversion
)

// HintNames is how text writes each hint.
var HintNames = [...]struct {
	Hint Hints
	Name string
}{{Inline, "inline"}, {NoInline, "noinline"}, {Cold, "cold"}, {Replaceable, "replaceable"}, {Multiversion, "multiversion"}}

// ReplacementSuffix ends the name of the word that holds the address of what replaces a procedure, or 0.
const ReplacementSuffix = ".replacement"

// HintNamed returns 0 if the word is no hint.
func HintNamed(word string) Hints {
	for _, h := range HintNames {
		if h.Name == word {
			return h.Hint
		}
	}
	return 0
}

// Has reports whether h holds any of the others.
func (h Hints) Has(others Hints) bool { return h&others != 0 }

// LocalID indexes [Proc.Locals].
type LocalID int32

// Local is a variable of a procedure.
type Local struct {
	Name string
	Type Type
	Pos  Pos

	Signature SignatureID // of the code that it points to, if declared
	Described *View       // or nil
}

// LabelID indexes [Proc.Labels].
type LabelID int32

// NoLabel stands for a missing label.
const NoLabel LabelID = -1

// Label is a target of branches. One StmtLabel places it.
type Label struct {
	Name string // empty if the compiler made it
	Pos  Pos
}

// AddressedLabel is a label, and the symbol for its address.
type AddressedLabel struct {
	Symbol SymbolID
	Label  LabelID
}

// LabelAddressText is how text writes the address of a label of a procedure.
func LabelAddressText(proc, label string) string { return "&&" + proc + "::" + label }

// GoesToAddress reports whether s is a `goto *`.
func (p *Proc) GoesToAddress(s *Stmt) bool {
	return s.Kind == StmtSwitch && p.Switches[s.Index].OnAddress
}

// InlinedCall records a call that was replaced by its callee's statements.
type InlinedCall struct {
	Callee SymbolID
	Pos    Pos
	Parent int32 // as Stmt.Inlined, for the call itself
	Stmt   int32 // of the call, in its own procedure
}

// HasChecks reports whether p gets the checks that it asks for. Other styles keep their own stacks.
func (p *Proc) HasChecks() bool { return p.Checks != 0 && p.Style == HighLevel && p.Layout != nil }

// EachTarget visits the labels to which s may branch. The start of a try stands for all that may throw in it.
func (p *Proc) EachTarget(s *Stmt, visit func(LabelID)) {
	switch s.Kind {
	case StmtGoto:
		visit(s.Label())
	case StmtIf:
		visit(s.Label())
		visit(s.Else)
	case StmtTry:
		visit(s.Else)
	case StmtSwitch:
		table := &p.Switches[s.Index]
		for _, k := range table.Cases {
			visit(k.Label)
		}
		if table.Default != NoLabel {
			visit(table.Default)
		}
		if table.OnAddress && len(table.Cases) == 0 {
			for _, a := range p.Addressed {
				visit(a.Label)
			}
		}
	}
}

// Passes reports whether control can go on from s to the next statement.
func (p *Proc) Passes(s *Stmt) bool {
	return !p.leaves(s) && (!s.HasCall() || !p.Calls[s.Index].NeverReturns)
}

// IsDynamicReserve reports whether s, which is checked, is a reserve whose size is known only at run time.
func (p *Proc) IsDynamicReserve(s *Stmt) bool {
	return s.Kind == StmtReserve && p.Exprs[s.X].Kind != ExprConst
}

// MovesSp reports whether p assigns Sp.
func (p *Proc) MovesSp() bool {
	return slices.ContainsFunc(p.Stmts, func(s Stmt) bool { return s.Kind == StmtSetReg && s.Reg() == Sp })
}

// Size counts the statements and expressions of p.
func (p *Proc) Size() int { return len(p.Stmts) + len(p.Exprs) }

// LabelPlaces gives, for each label, the index of the statement that places it.
func (p *Proc) LabelPlaces() []int {
	places := make([]int, len(p.Labels))
	for i := range p.Stmts {
		if s := &p.Stmts[i]; s.Kind == StmtLabel {
			places[s.Label()] = i
		}
	}
	return places
}

// AddressedLabels says, for each label, whether its address is taken.
func (p *Proc) AddressedLabels() []bool {
	isAddressed := make([]bool, len(p.Labels))
	for _, a := range p.Addressed {
		isAddressed[a.Label] = true
	}
	return isAddressed
}

// IsCFunction reports whether p is a raw entry or is exported to C.
func (p *Proc) IsCFunction() bool { return p.Style == CEntry || p.Export != nil }

func (p *Proc) localTypes(ids []LocalID) []Type {
	types := make([]Type, len(ids))
	for i, id := range ids {
		types[i] = p.Locals[id].Type
	}
	return types
}
