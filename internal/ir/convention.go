package ir

// Class is a register file.
type Class uint8

// The register files.
const (
	IntClass   Class = iota
	FloatClass       // floats and vectors
	NumClasses
)

// Class gives the register file that holds values of type t.
func (t Type) Class() Class {
	if t.IsFloatOrVector() {
		return FloatClass
	}
	return IntClass
}

// Placement is the rule by which a calling convention places a list of arguments or results. Each
// value takes the next register of its class. If none is left it takes the next word of the stack, and
// those words lie in order from the lowest address up. A target says which registers are meant.
type Placement struct {
	Registers [NumClasses]int

	// SharedPositions is set if a value uses up a register of every class, as on Win64. The third
	// value then takes the third register of its class, whatever the first two were.
	SharedPositions bool
	// ShadowWords lie under the first value on the stack, and belong to the callee. Win64 has four.
	ShadowWords int
}

// CmmPlacement is Cmm's own rule, which is GHC's: R1 to R6, D1 to D6, and then the words from Sp up.
// The return address lies above those.
var CmmPlacement = Placement{Registers: [NumClasses]int{IntClass: ArgRegs, FloatClass: ArgRegs}}

// Location is a register of a convention, or a word of the stack. Both count from 0.
type Location struct {
	OnStack bool
	Class   Class // of a register
	Index   int
}

// Reg names a register of [CmmPlacement].
func (l Location) Reg() Reg { return ArgReg(l.Class, l.Index) }

// Assigner applies a Placement to one list of values.
type Assigner struct {
	rule      *Placement
	seen      [NumClasses]int
	positions int
	stacked   int
}

// Assign starts a list.
func (p *Placement) Assign() Assigner { return Assigner{rule: p} }

// Next places the next value.
func (a *Assigner) Next(t Type) Location {
	class := t.Class()
	return a.Nth(class, a.seen[class])
}

// pass is Next for a value that may be a vector of a program, which travels as floats.
func (a *Assigner) pass(t Type) {
	if t.HasBestWidth() {
		t = V256
	}
	for range max(1, t.Size()/WordSize) {
		a.Next(t)
	}
}

// Nth places the next value, which has n others of its class before it, whether or not they are given.
func (a *Assigner) Nth(class Class, n int) Location {
	a.seen[class] = n + 1
	if a.rule.SharedPositions {
		n = a.positions
	}
	if n >= a.rule.Registers[class] {
		return a.NextOnStack()
	}
	a.positions++
	return Location{Class: class, Index: n}
}

// NextOnStack gives the next value a word of the stack, even if registers are left.
func (a *Assigner) NextOnStack() Location {
	index := a.StackWords()
	a.stacked++
	return Location{OnStack: true, Index: index}
}

// NextAt is Next for a value of a C call, with the index that it has in places, which may be empty. It
// reports false for the address of a result, which has a register of its own.
func (a *Assigner) NextAt(t Type, places []Place, index int) (Location, bool) {
	switch PlaceAt(places, index) {
	case OnStack:
		return a.NextOnStack(), true
	case ResultAddress:
		return Location{}, false
	default:
		return a.Next(t), true
	}
}

// StackWords is how much of the stack the values so far need.
func (a *Assigner) StackWords() int { return a.rule.ShadowWords + a.stacked }

// RegistersUsed counts the values of a class that have found a register.
func (a *Assigner) RegistersUsed(class Class) int { return min(a.seen[class], a.rule.Registers[class]) }

// StackWordsOfTypes counts the words of the stack that a list of values needs.
func (p *Placement) StackWordsOfTypes(types []Type) int {
	list := p.Assign()
	for _, t := range types {
		list.pass(t)
	}
	return list.StackWords()
}

// StackWordsOfLocals does so for the parameters of a procedure, or the results of one of its calls.
func (p *Placement) StackWordsOfLocals(proc *Proc, locals []LocalID) int {
	list := p.Assign()
	for _, id := range locals {
		list.pass(proc.Locals[id].Type)
	}
	return list.StackWords()
}

// StackWordsOfExprs does so for the arguments of a call, a jump or a return.
func (p *Placement) StackWordsOfExprs(proc *Proc, args []ExprID) int {
	list := p.Assign()
	for _, id := range args {
		list.pass(proc.Exprs[id].Type)
	}
	return list.StackWords()
}
