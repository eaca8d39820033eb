package branches

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/loops"
	"github.com/cmmc/cmmc/lower/ssa"
)

// A processor learns a branch's bias, and also its patterns. So how often it errs depends on how new the
// data is that the branch tests. These are the rates for a branch that goes both ways equally often,
// unless a profile has measured its disorder.
const (
	byInvariants  = 0.01 // it goes the same way throughout a run of the loop
	byAnything    = 0.08
	byThreshold   = 0.25 // each iteration compares new data with a constant
	byOrderOrBits = 0.45 // each iteration orders new data, as searches and sorts do, or tests its lowest bit
)

// MispredictionRate estimates the share of its runs on which the processor predicts an If wrongly.
func MispredictionRate(f *ssa.Func, b *ssa.Block) float32 {
	p := f.Probability(b, 0)
	return 2 * min(p, 1-p) * evenRate(f, b)
}

func evenRate(f *ssa.Func, b *ssa.Block) float32 {
	l := loops.Around(f, b)
	test := &f.Values[b.Control]
	switch {
	case b.Disorder != 0:
		return b.Disorder * byOrderOrBits
	case l.ID == 0:
		return byAnything
	case !l.Varies(f, b.Control):
		return byInvariants
	case test.Op.IsOrdering() && isCarried(f, &l, test.Args[0]) && isCarried(f, &l, test.Args[1]):
		return byOrderOrBits
	case !test.Op.IsOrdering() && !testsLowestBit(f, b.Control) || !readsNewData(f, &l, b.Control, conditionDepth):
		return byAnything
	case test.Op.IsOrdering() && f.Values[test.Args[1]].IsConstant():
		return byThreshold
	}
	return byOrderOrBits
}

func testsLowestBit(f *ssa.Func, cond ssa.ID) bool {
	test := &f.Values[cond]
	if test.Op == ir.Eq || test.Op == ir.Ne {
		cond = test.Args[0]
	}
	_, mask, isMasked := f.ConstOperand(cond, ir.And, f.Values[cond].Type)
	return isMasked && mask == 1
}

// readsNewData reports whether a value comes from a load whose address varies in a loop.
func readsNewData(f *ssa.Func, l *loops.Loop, id ssa.ID, depth int) bool {
	v := &f.Values[id]
	if v.Op == ssa.Load {
		return l.Varies(f, v.Address())
	}
	return depth > 0 && v.Op.IsLanguageOp() && l.Varies(f, id) &&
		slices.ContainsFunc(f.Args(v), func(arg ssa.ID) bool { return readsNewData(f, l, arg, depth-1) })
}
