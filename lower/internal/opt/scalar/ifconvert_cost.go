package scalar

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/branches"
	"github.com/cmmc/cmmc/lower/internal/analysis/loops"
	"github.com/cmmc/cmmc/lower/internal/analysis/scev"
	"github.com/cmmc/cmmc/lower/internal/opt"
	"github.com/cmmc/cmmc/lower/ssa"
)

// A branch costs its mispredictions. A selection costs the work of the arm that was not needed, and makes
// its users wait for the condition, where a predicted branch would let them run ahead. All is in issue slots.

const (
	unaffordable = 1 << 16
	// maxArm bounds the code that is examined. No misprediction pays for more.
	maxArm    = 32
	pathDepth = 6
)

// selectionPays compares a branch with straight code. The arms' costs are of the code that would now run
// in vain, and `extra` is that of the selections.
func selectionPays(o *opt.Optimizer, id ssa.BlockID, yes, no branches.Arm, yesCost, noCost, extra int) bool {
	f, costs := o.Func, o.Costs
	b := &f.Blocks[id]
	if yesCost+noCost+extra >= unaffordable || feedsIndirectJump(f, b, yes, no) {
		return false
	}
	p, rate := f.Probability(b, 0), branches.MispredictionRate(f, b)
	wait := carriedWait(o, b, yes, no)
	// The conversions keep Go from fusing, so that every host computes the same.
	straight := float32((1-p)*float32(yesCost)) + float32(p*float32(noCost)) + float32(extra+costs.Waiting(wait)+lateness(o, b, yes, no))
	branching := float32(costs.Branch) + float32(rate*float32(costs.Waiting(costs.Misprediction+wait)))
	return straight <= branching
}

// speculationCost is that of running code that may not be needed. It is unaffordable if that is unsafe.
func speculationCost(o *opt.Optimizer, code []ssa.ID) (total int) {
	f := o.Func
	if len(code) > maxArm {
		return unaffordable
	}
	for _, id := range code {
		v := &f.Values[id]
		if v.Op != ssa.Copy && !f.IsPure(v) {
			return unaffordable
		}
		cost := o.Costs.Of(f, v)
		total += cost.Slots
		if cost.Latency > o.Costs.Load.Latency { // the selection waits for it, and little else would
			total += o.Costs.Waiting(cost.Latency)
		}
	}
	return total
}

// selectionCost is that of choosing between two values.
func selectionCost(o *opt.Optimizer, t ir.Type, cond, a, b ssa.ID) int {
	test := &o.Func.Values[cond]
	isExtreme := (test.Op == ir.FLt || test.Op == ir.FGt) && test.From == t &&
		(test.Args[0] == a && test.Args[1] == b || test.Args[0] == b && test.Args[1] == a)
	switch {
	case t == ir.I64 || isExtreme:
		return o.Costs.Select
	case !t.IsFloat():
		return unaffordable
	case test.Op.IsOrdering() && test.From.IsFloat():
		return o.Costs.FloatSelect
	}
	return o.Costs.MixedSelect
}

// choices yields the phis of a join that tell two arms apart, each with its operands for them.
func choices(f *ssa.Func, yes, no branches.Arm) func(yield func(ssa.ID, [2]ssa.ID) bool) {
	return func(yield func(ssa.ID, [2]ssa.ID) bool) {
		join := &f.Blocks[yes.Join]
		first, second := slices.Index(join.Preds, yes.Last), slices.Index(join.Preds, no.Last)
		for _, phi := range join.Phis {
			args := f.Args(&f.Values[phi])
			if args[first] != args[second] && !yield(phi, [2]ssa.ID{args[first], args[second]}) {
				return
			}
		}
	}
}

// lateness is the cycles for which selections would hold up their users, where a predicted branch would not:
// those by which the condition trails the values to choose from. A wait no longer than a load's is mostly hidden.
// Other work goes on during the rest, so each cycle costs just one slot.
func lateness(o *opt.Optimizer, b *ssa.Block, yes, no branches.Arm) int {
	f := o.Func
	var ready func(id ssa.ID, depth int) int
	ready = func(id ssa.ID, depth int) (cycles int) {
		v := &f.Values[id]
		if depth == 0 || v.Block == ssa.NoBlock || !v.Op.IsLanguageOp() {
			return 0
		}
		for _, arg := range f.Args(v) {
			cycles = max(cycles, ready(arg, depth-1))
		}
		return cycles + o.Costs.Of(f, v).Latency
	}
	hidden, late := o.Costs.Load.Latency+1, ready(b.Control, pathDepth)
	if late <= hidden {
		return 0
	}
	for _, operands := range choices(f, yes, no) {
		hidden = max(hidden, o.Costs.Load.Latency+ready(operands[0], pathDepth), o.Costs.Load.Latency+ready(operands[1], pathDepth))
	}
	return max(0, late-hidden)
}

// carriedWait is the cycles that selections would add to each iteration of a loop. That happens if they
// choose a variable, and the next condition is loaded by way of it. A path of arithmetic alone is
// short enough to overlap with the rest of the iteration.
func carriedWait(o *opt.Optimizer, b *ssa.Block, yes, no branches.Arm) (cycles int) {
	f := o.Func
	l := loops.Around(f, b)
	if l.ID == 0 {
		return 0
	}
	var visit func(id ssa.ID, latency, depth int, loads bool)
	visit = func(id ssa.ID, latency, depth int, loads bool) {
		v := &f.Values[id]
		switch {
		case v.Op == ssa.Phi && v.Block == l.Header:
			if loads && latency > cycles && isChosen(f, &l, id, yes, no) {
				cycles = latency
			}
		case depth > 0 && l.Varies(f, id) && (v.Op.IsLanguageOp() || v.Op == ssa.Load):
			for _, arg := range f.Args(v) {
				visit(arg, latency+o.Costs.Of(f, v).Latency, depth-1, loads || v.Op == ssa.Load)
			}
		}
	}
	visit(b.Control, 0, pathDepth, false)
	return cycles
}

// isChosen reports whether the next value of a loop's variable depends on the arm that runs.
func isChosen(f *ssa.Func, l *loops.Loop, variable ssa.ID, yes, no branches.Arm) bool {
	if scev.StepOf(f, l, variable) != 0 {
		return false
	}
	for phi, operands := range choices(f, yes, no) {
		if flowsInto(f, phi, variable) || slices.Contains(operands[:], variable) {
			return true
		}
	}
	return false
}

// flowsInto reports whether a value is a phi, or gives one of its operands.
func flowsInto(f *ssa.Func, id, phi ssa.ID) bool {
	const mostOperands = 4 * ssa.MaxJoin
	args := f.Args(&f.Values[phi])
	return id == phi || len(args) <= mostOperands && slices.ContainsFunc(args, func(arg ssa.ID) bool { return f.IsReadFrom(arg, id, 1) })
}

// feedsIndirectJump reports whether the target of the next jump through a table or a pointer depends on
// the arm that runs. A selection then only hands the misprediction on to that jump, which finds it later.
func feedsIndirectJump(f *ssa.Func, b *ssa.Block, yes, no branches.Arm) bool {
	join, header := &f.Blocks[yes.Join], &f.Blocks[f.Loops[b.Loop].Header]
	for phi := range choices(f, yes, no) {
		if f.IsReadFrom(indirectTarget(f, join), phi, pathDepth) {
			return true
		}
		if next := addressGivenBy(f, yes.Join); next != 0 && f.IsReadFrom(next, phi, pathDepth) {
			return true
		}
		if b.Loop == 0 || len(header.Phis) > ssa.MaxJoin {
			continue
		}
		for _, variable := range header.Phis {
			if f.IsReadFrom(indirectTarget(f, header), variable, pathDepth) && flowsInto(f, phi, variable) {
				return true
			}
		}
	}
	return false
}

// addressGivenBy is the address that a block hands to the shared `goto *` that follows it, or 0.
func addressGivenBy(f *ssa.Func, id ssa.BlockID) ssa.ID {
	b := &f.Blocks[id]
	if b.Kind != ssa.Goto {
		return 0
	}
	dispatch := &f.Blocks[b.Succs[0]]
	address := &f.Values[indirectTarget(f, dispatch)]
	if f.Values[dispatch.Control].Op != ssa.LabelNumber || address.Op != ssa.Phi || address.Block != b.Succs[0] {
		return 0
	}
	return f.Args(address)[slices.Index(dispatch.Preds, id)]
}

// indirectTarget is the value that decides where a block jumps to, or 0.
func indirectTarget(f *ssa.Func, b *ssa.Block) ssa.ID {
	if number := &f.Values[b.Control]; b.Kind == ssa.Switch && number.Op == ssa.LabelNumber {
		return number.Args[0]
	}
	if b.Kind == ssa.Switch {
		return b.Control
	}
	if b.Kind != ssa.Exit || len(b.Code) == 0 {
		return 0
	}
	exit := &f.Values[b.Code[len(b.Code)-1]]
	if exit.Op != ssa.Jump {
		return 0
	}
	return f.Args(exit)[0]
}
