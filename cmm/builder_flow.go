package cmm

import (
	"math"

	"github.com/cmmc/cmmc/internal/ir"
)

// LabelRef is a place in a procedure that branches can go to.
type LabelRef struct {
	proc *ProcBuilder
	id   ir.LabelID
}

// NewLabel makes a label, which [ProcBuilder.Place] must place once. The name may be anything.
func (f *ProcBuilder) NewLabel(name string) LabelRef {
	f = f.enter()
	return LabelRef{f, f.newLabel(name)}
}

func (f *ProcBuilder) newLabel(name string) ir.LabelID {
	if f.b.err == nil {
		f.p.Labels = append(f.p.Labels, ir.Label{Name: name, Pos: f.b.pos})
	}
	return ir.LabelID(len(f.p.Labels) - 1)
}

func (f *ProcBuilder) own(label LabelRef) ir.LabelID {
	f.b.require(label.proc == f, "the label is not one of this procedure")
	return label.id
}

// Place puts a label here.
func (f *ProcBuilder) Place(label LabelRef) {
	f = f.enter()
	f.place(f.own(label))
}

func (f *ProcBuilder) place(label ir.LabelID) { f.emit(ir.StmtLabel, int32(label), 0) }

// Goto goes to a label.
func (f *ProcBuilder) Goto(label LabelRef) {
	f = f.enter()
	f.goTo(f.own(label))
}

func (f *ProcBuilder) goTo(label ir.LabelID) { f.emit(ir.StmtGoto, int32(label), 0) }

// LabelAddress is the address of a label: a word, for code or data, that only [ProcBuilder.GotoAddress] can follow.
func (f *ProcBuilder) LabelAddress(label LabelRef) Value {
	f = f.enter()
	id := f.own(label)
	if f.b.err == nil && f.addressed[id] == 0 {
		if f.addressed == nil {
			f.addressed = map[ir.LabelID]ir.SymbolID{}
		}
		f.addressed[id] = f.b.addSymbol(ir.Symbol{Kind: ir.LabelSymbol, Static: true})
		f.p.Addressed = append(f.p.Addressed, ir.AddressedLabel{Symbol: f.addressed[id], Label: id})
	}
	return f.b.address(f.addressed[id])
}

// GotoAddress goes to the label of this procedure whose [ProcBuilder.LabelAddress] a word holds.
func (f *ProcBuilder) GotoAddress(address Value) {
	f = f.enter()
	f.emitSwitch(address, ir.Switch{Default: ir.NoLabel, OnAddress: true})
}

// Branch goes to then if the integer condition is not 0, and to otherwise if it is.
func (f *ProcBuilder) Branch(condition Value, then, otherwise LabelRef) {
	f = f.enter()
	f.branch(condition, f.own(then), f.own(otherwise))
}

func (f *ProcBuilder) branch(condition Value, then, otherwise ir.LabelID) {
	s := f.emit(ir.StmtIf, int32(then), f.operand(&condition))
	s.Likely, s.Else = condition.marked().guess, otherwise
}

// run builds a body, which may be nil, and returns to the position of the call that holds it.
func (f *ProcBuilder) run(body func()) {
	if pos := f.b.pos; body != nil {
		body()
		f.b.pos = pos
	}
}

// If runs what then builds if the integer condition is not 0.
func (f *ProcBuilder) If(condition Value, then func()) {
	f = f.enter()
	yes, done := f.newLabel(""), f.newLabel("")
	f.branch(condition, yes, done)
	f.place(yes)
	f.run(then)
	f.place(done)
}

// IfElse runs what then builds if the integer condition is not 0, and what otherwise builds if it is.
func (f *ProcBuilder) IfElse(condition Value, then, otherwise func()) {
	f = f.enter()
	yes, no, done := f.newLabel(""), f.newLabel(""), f.newLabel("")
	f.branch(condition, yes, no)
	f.place(yes)
	f.run(then)
	f.goTo(done)
	f.place(no)
	f.run(otherwise)
	f.place(done)
}

type loop struct{ next, done ir.LabelID }

// While repeats what body builds for as long as what condition builds is not 0. A nil condition
// always holds.
func (f *ProcBuilder) While(condition func() Value, body func()) {
	f = f.enter()
	l := loop{f.newLabel(""), f.newLabel("")}
	f.loops = append(f.loops, l)
	f.place(l.next)
	if condition != nil {
		var holds Value
		f.run(func() { holds = condition() })
		start := f.newLabel("")
		f.branch(holds, start, l.done)
		f.place(start)
	}
	f.run(body)
	f.loops = f.loops[:len(f.loops)-1]
	f.goTo(l.next)
	f.place(l.done)
}

// For runs what body builds for each signed integer i from from up to, but without, to. Both are read once, before the loop.
func (f *ProcBuilder) For(from, to Value, body func(i Value)) {
	f = f.enter()
	f.count(from, to, 1, body)
}

// ForStep is [ProcBuilder.For] with a step. If that is negative, the loop goes on while i is greater than to.
// It also ends if the next i would not fit its type.
func (f *ProcBuilder) ForStep(from, to Value, step int64, body func(i Value)) {
	f = f.enter()
	f.count(from, to, step, body)
}

func (f *ProcBuilder) count(from, to Value, step int64, body func(i Value)) {
	b, t := f.b, from.Type()
	if from.isUntyped() {
		t = to.Type()
	}
	b.usable(&from, f)
	b.usable(&to, f)
	b.require(isInteger(from.Type()) && isInteger(to.Type()), "the bounds of a For must be integers")
	b.require(to.Type() == t || to.isUntyped(), "the bounds of a For must have one type")
	b.require(step != 0, "the step of a For cannot be 0")
	if !b.require(body != nil, "For needs a body") {
		return
	}
	for _, n := range []Value{from, to, Int(step)} {
		if low, high := signedRange(t); n.isUntyped() && (int64(n.payload) < low || int64(n.payload) > high) {
			b.failf("%d does not fit the counter of a For, which is a signed %s", int64(n.payload), t)
		}
	}
	goesOn := Lt
	if step < 0 {
		goesOn = Gt
	} else if to.marked().isLength && from.form.kind == ir.ExprConst && int64(from.payload) >= 0 {
		goesOn = LtU // the same here, and it proves that i is an index
	}
	counter, limit := f.variable(t, ""), f.Copy(to)
	f.Set(counter, from)
	test, start, l := f.newLabel(""), f.newLabel(""), loop{f.newLabel(""), f.newLabel("")}
	f.place(test)
	f.branch(f.Op(goesOn, counter, limit), start, l.done)
	f.place(start)
	i := f.Copy(counter)
	f.loops = append(f.loops, l)
	f.run(func() { body(i) })
	f.loops = f.loops[:len(f.loops)-1]
	f.place(l.next)
	if last, canPass := lastBeforeWrapping(t, to, step); canPass {
		advance := f.newLabel("")
		f.branch(f.Op(goesOn, Int(last), counter).Guess(Unlikely), l.done, advance)
		f.place(advance)
	}
	f.Update(counter, Add, Int(step))
	f.goTo(test)
	f.place(l.done)
}

func signedRange(t Type) (low, high int64) {
	high = math.MaxInt64 >> (64 - 8*t.Size())
	return -high - 1, high
}

// lastBeforeWrapping returns the last counter to which a step can be added, and whether a loop may get beyond that.
func lastBeforeWrapping(t Type, to Value, step int64) (last int64, canPass bool) {
	low, high := signedRange(t)
	if to.form.kind == ir.ExprConst {
		unused := 64 - 8*t.Size()
		bound := int64(to.payload) << unused >> unused
		canPass = step > 0 && bound > high-step+1 || step < 0 && bound < low-step-1
	} else {
		isFarFromEnds := to.marked().isLength && step <= math.MaxInt32
		canPass = step != 1 && step != -1 && !isFarFromEnds
	}
	if step < 0 {
		return low - step, canPass
	}
	return high - step, canPass
}

// Break leaves the innermost [ProcBuilder.While] or [ProcBuilder.For].
func (f *ProcBuilder) Break() {
	f = f.enter()
	if f.b.require(len(f.loops) > 0, "Break is outside a While or For") {
		f.goTo(f.loops[len(f.loops)-1].done)
	}
}

// Continue starts the next iteration of the innermost [ProcBuilder.While] or [ProcBuilder.For].
func (f *ProcBuilder) Continue() {
	f = f.enter()
	if f.b.require(len(f.loops) > 0, "Continue is outside a While or For") {
		f.goTo(f.loops[len(f.loops)-1].next)
	}
}

// Arm is one choice of a switch. With no Values it is the default.
type Arm struct {
	Values []uint64
	Body   func()
}

// Switch runs the arm that has the unsigned value of x, and then goes on. With no such arm and no
// default, it traps.
func (f *ProcBuilder) Switch(x Value, arms ...Arm) {
	f = f.enter()
	f.switchOn(x, ir.Switch{}, arms)
}

// SwitchWithin is Switch with the unchecked promise that x is from low to high.
func (f *ProcBuilder) SwitchWithin(low, high uint64, x Value, arms ...Arm) {
	f = f.enter()
	f.switchOn(x, ir.Switch{HasRange: true, Low: low, High: high}, arms)
}

func (f *ProcBuilder) switchOn(x Value, table ir.Switch, arms []Arm) {
	table.Default = ir.NoLabel
	done := f.newLabel("")
	for _, arm := range arms {
		label := f.newLabel("")
		for _, value := range arm.Values {
			table.Cases = append(table.Cases, ir.Case{Value: value, Label: label, Pos: f.b.pos})
		}
		if len(arm.Values) == 0 {
			f.b.require(table.Default == ir.NoLabel, "a switch has at most one default arm")
			table.Default = label
		}
	}
	f.emitSwitch(x, table)
	for i, arm := range arms {
		f.place(done + 1 + ir.LabelID(i))
		f.run(arm.Body)
		f.goTo(done)
	}
	f.place(done)
}

func (f *ProcBuilder) emitSwitch(x Value, table ir.Switch) {
	f.emit(ir.StmtSwitch, int32(len(f.p.Switches)), f.operand(&x))
	if f.b.err == nil {
		f.p.Switches = append(f.p.Switches, table)
	}
}

// Reserve gives body the address of some words of stack, which last while body runs.
func (f *ProcBuilder) Reserve(words int, body func(address Value)) {
	f = f.enter()
	f.b.require(words >= 0, "cannot reserve a negative number of words")
	f.reserve(Int(int64(words)), 0, body)
}

// ReserveAligned is [ProcBuilder.Reserve] for a number of words that may be known only at run time, at a multiple of
// align bytes. That is a power of two, up to 4096.
func (f *ProcBuilder) ReserveAligned(words Value, align int, body func(address Value)) {
	f = f.enter()
	f.reserve(words, f.operand(new(Const(I64, uint64(align)))), body)
}

func (f *ProcBuilder) reserve(words Value, align ir.ExprID, body func(address Value)) {
	size := f.operand(&words)
	address := f.resultOf(len(f.p.Stmts), I64)
	f.emit(ir.StmtReserve, int32(address.local()), size).Y = align
	f.reserves = append(f.reserves, address.local())
	if body != nil {
		f.run(func() { body(address) })
	}
	f.reserves = f.reserves[:len(f.reserves)-1]
	f.emit(ir.StmtEnd, 0, 0)
}

// Push keeps a frame on the stack while body runs: the address of an InfoRet procedure, and then its
// fields. A return or jump in body ends up in that procedure.
func (f *ProcBuilder) Push(frame []Value, body func()) {
	f = f.enter()
	f.emitCall(ir.StmtPush, Void, &ir.Call{Frame: f.operands(frame)})
	f.run(body)
	f.emit(ir.StmtEnd, 0, 0)
}
