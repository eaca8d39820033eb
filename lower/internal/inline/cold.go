package inline

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// markColdCalls makes unlikely each branch that must lead to a call of a procedure that is marked cold.
func (in *Inliner) markColdCalls() {
	f := in.f
	if !in.plan.hasCold {
		return
	}
	isColdCall := func(id ssa.ID) bool {
		v := &f.Values[id]
		if !isSite(f, v) {
			return false
		}
		callee := f.Module.Proc(f.Callee(v))
		return callee != nil && callee.Hints.Has(ir.Cold)
	}
	leadsToCold := make([]bool, len(f.Blocks))
	avoidsCold := func(id ssa.BlockID) bool { return !leadsToCold[id] }
	for _, id := range slices.Backward(f.Order) {
		b := &f.Blocks[id]
		leadsToCold[id] = slices.ContainsFunc(b.Code, isColdCall) || len(b.Succs) > 0 && !slices.ContainsFunc(b.Succs, avoidsCold)
		switch {
		case b.Kind != ssa.If || b.Likely != ir.NoGuess || b.Measured:
		case leadsToCold[b.Succs[0]] && avoidsCold(b.Succs[1]):
			b.Likely = ir.Unlikely
		case leadsToCold[b.Succs[1]] && avoidsCold(b.Succs[0]):
			b.Likely = ir.Likely
		}
	}
	f.EstimateFrequencies()
}
