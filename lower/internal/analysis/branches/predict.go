// Package branches estimates how branches go: how often each is taken, and how often the processor
// predicts it wrongly.
package branches

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/loops"
	"github.com/cmmc/cmmc/lower/internal/analysis/scev"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Without a profile, a branch's probability comes from the heuristics of Ball and Larus. Each looks at the
// condition or at one successor, and those that apply are combined as independent evidence, as Wu and Larus
// do. The exits of loops need none: package ssa weighs them by the shape of the graph.

// How often a condition of each kind holds.
const (
	even           = 0.5
	integersEqual  = 0.35
	floatsEqual    = 0.15
	isNegative     = 0.25 // it often stands for an error
	counterReaches = 0.125
	recordIsBeaten = 0.1 // the nth of a random series beats all before it once in n times
)

// How often a branch goes to a successor of each kind, if its other successor is not alike.
const (
	toCall           = 0.35
	toLoop           = 0.75
	toConstantResult = 0.3
)

// Predict gives a probability to each If that has no bias, and reports whether there was any.
func Predict(f *ssa.Func) (changed bool) {
	for _, id := range f.Order {
		b := &f.Blocks[id]
		if b.Kind == ssa.If && b.Measured && warmShortArm(f, id) {
			changed = true
		}
		if b.Kind != ssa.If || b.Bias != (ssa.Bias{}) || b.Cold {
			continue
		}
		l := loops.Around(f, b)
		if l.ExitOf(f, b) >= 0 {
			continue
		}
		p := combine(byCondition(f, &l, b.Control), byRecord(f, &l, id))
		p = combine(p, combine(bySuccessor(f, id, b.Succs[0]), 1-bySuccessor(f, id, b.Succs[1])))
		if p != even {
			b.Probability, changed = p, true
		}
	}
	if changed {
		f.EstimateFrequencies()
	}
	return changed
}

// combine is the rule of Dempster and Shafer.
func combine(p, q float32) float32 {
	// The conversions keep Go from fusing, so that every host computes the same.
	yes, no := float32(p*q), float32((1-p)*(1-q))
	return yes / (yes + no)
}

func byCondition(f *ssa.Func, l *loops.Loop, cond ssa.ID) float32 {
	test := &f.Values[cond]
	k, isConst := f.ConstBits(test.Args[1])
	nearZero := isConst && test.Op.IsSignedComparison() && -1 <= test.From.Signed(k) && test.From.Signed(k) <= 1
	switch {
	case test.Op == ir.Eq:
		return equality(f, l, test.Args[0], test.Args[1])
	case test.Op == ir.Ne:
		return 1 - equality(f, l, test.Args[0], test.Args[1])
	case test.Op == ir.FEq:
		return floatsEqual
	case test.Op == ir.FNe:
		return 1 - floatsEqual
	case nearZero && (test.Op == ir.Lt || test.Op == ir.Le):
		return isNegative
	case nearZero:
		return 1 - isNegative
	case test.Op.IsCondition():
		return even
	}
	return 1 - equality(f, l, cond, f.Int(0))
}

// equality is how often two integers are equal.
func equality(f *ssa.Func, l *loops.Loop, x, y ssa.ID) float32 {
	op := f.Values[x].Op
	if op.IsBitwise() || op.IsCondition() { // a flag is as often set as clear
		return even
	}
	if l.ID != 0 && !l.Varies(f, y) && scev.StepOf(f, l, x) != 0 {
		return counterReaches
	}
	return integersEqual
}

// byRecord expects that a running minimum or maximum mostly stays as it is. The variable may also hold the
// place of the extreme, and is then compared by what is stored there.
func byRecord(f *ssa.Func, l *loops.Loop, id ssa.BlockID) float32 {
	b := &f.Blocks[id]
	test := &f.Values[b.Control]
	yes, no := ArmOf(f, id, b.Succs[0]), ArmOf(f, id, b.Succs[1])
	join := &f.Blocks[yes.Join]
	if l.ID == 0 || !test.Op.IsOrdering() || yes.Join != no.Join || len(join.Preds) > ssa.MaxJoin {
		return even
	}
	isRecord := func(old, candidate ssa.ID) bool {
		return isCarried(f, l, old) && l.Varies(f, candidate) && !isCarried(f, l, candidate) &&
			f.IsReadFrom(b.Control, old, conditionDepth) && f.IsReadFrom(b.Control, candidate, conditionDepth) &&
			!f.IsReadFrom(candidate, old, conditionDepth)
	}
	first, second := slices.Index(join.Preds, yes.Last), slices.Index(join.Preds, no.Last)
	for _, phi := range join.Phis {
		switch args := f.Args(&f.Values[phi]); {
		case isRecord(args[second], args[first]):
			return recordIsBeaten
		case isRecord(args[first], args[second]):
			return 1 - recordIsBeaten
		}
	}
	return even
}

// isCarried reports whether a value is a variable of l that does not simply count.
func isCarried(f *ssa.Func, l *loops.Loop, id ssa.ID) bool {
	v := &f.Values[id]
	return v.Op == ssa.Phi && v.Block == l.Header && scev.StepOf(f, l, id) == 0
}

// conditionDepth is how many operations deep a condition is examined.
const conditionDepth = 6

func bySuccessor(f *ssa.Func, from, to ssa.BlockID) float32 {
	arm, b := ArmOf(f, from, to), &f.Blocks[to]
	switch {
	case f.IsHeader(arm.Join) && !f.Dominates(arm.Join, from):
		return toLoop
	case len(b.Preds) == 1 && slices.ContainsFunc(b.Code, func(id ssa.ID) bool { return isCall(f, &f.Values[id]) }):
		return toCall
	case returnsConstant(f, arm):
		return toConstantResult
	}
	return even
}

func isCall(f *ssa.Func, v *ssa.Value) bool {
	return (v.Op == ssa.CCall || v.Op == ssa.Call) && !f.IsSeldomTaken(v)
}

// returnsConstant reports whether an arm leads straight to a return of a constant, such as an error code.
func returnsConstant(f *ssa.Func, arm Arm) bool {
	join := &f.Blocks[arm.Join]
	if join.Kind != ssa.Exit || len(join.Preds) > ssa.MaxJoin {
		return false
	}
	exit := &f.Values[join.Code[len(join.Code)-1]]
	return exit.Op == ssa.Return && slices.ContainsFunc(f.Args(exit), func(id ssa.ID) bool {
		v := &f.Values[id]
		if v.Op == ssa.Phi && v.Block == arm.Join {
			return f.Values[f.Args(v)[slices.Index(join.Preds, arm.Last)]].Op == ssa.Const
		}
		return v.Op == ssa.Const && len(join.Preds) == 1
	})
}

// MarkDetours marks as unlikely each arm of one block that makes a call where the other makes none,
// as in `if (full) { call grow(); }`. Registers are then saved only when it is taken, and a wrong guess
// costs little beside the call. Outside loops only C calls count, since a recursion has that shape too.
// Where there is a profile, that decides instead.
func MarkDetours(f *ssa.Func) {
	calls := func(a Arm) bool {
		return slices.ContainsFunc(a.Code, func(id ssa.ID) bool {
			v := &f.Values[id]
			return isCall(f, v) && (v.Op == ssa.CCall || f.Blocks[a.Last].Loop != 0)
		})
	}
	changed := markRare(f)
	for _, id := range f.Order {
		b := &f.Blocks[id]
		if b.Kind != ssa.If || b.Likely != ir.NoGuess || b.Measured || b.Cold {
			continue
		}
		first, second := ArmOf(f, id, b.Succs[0]), ArmOf(f, id, b.Succs[1])
		if first.Join != second.Join || calls(first) == calls(second) {
			continue
		}
		b.Likely, changed = ir.Likely, true
		if calls(first) {
			b.Likely = ir.Unlikely
		}
	}
	if changed {
		f.EstimateFrequencies()
	}
}
