package opt

import (
	"slices"

	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/lower/ssa"
)

// guessDetours marks as unlikely each arm of one block that makes a call where the other makes none,
// as in `if (full) { call grow(); }`. Registers are then saved only when it is taken, and a wrong guess
// costs little beside the call. Outside loops only C calls count, since a recursion has that shape too.
func guessDetours(f *ssa.Func) {
	changed := false
	for _, id := range f.Order {
		b := &f.Blocks[id]
		if b.Kind != ssa.If || b.Likely != cmm.NoGuess || b.Cold {
			continue
		}
		first, second := summariseArm(f, b.Succs[0]), summariseArm(f, b.Succs[1])
		if first.join != second.join || first.calls == second.calls {
			continue
		}
		if b.Likely, changed = cmm.Likely, true; first.calls {
			b.Likely = cmm.Unlikely
		}
	}
	if changed {
		f.EstimateFrequencies()
	}
}

type armSummary struct {
	join  ssa.BlockID
	calls bool
}

func summariseArm(f *ssa.Func, id ssa.BlockID) armSummary {
	b := &f.Blocks[id]
	if len(b.Preds) != 1 || b.Kind != ssa.Goto {
		return armSummary{join: id}
	}
	return armSummary{b.Succs[0], slices.ContainsFunc(b.Code, func(value ssa.ID) bool {
		v := &f.Values[value]
		return v.Op == ssa.CCall || v.Op == ssa.Call && b.Loop != 0 && !f.IsPoll(v)
	})}
}
