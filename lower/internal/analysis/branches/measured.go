package branches

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// A profile calls an edge cold only if it was never taken. This file corrects that both ways.

// warmShortArm takes the mark off a measured branch in a loop whose arms soon meet, and make no call. Such an arm,
// as of a clamp that the data never needed, would otherwise keep the whole loop from being vectorised.
func warmShortArm(f *ssa.Func, id ssa.BlockID) (changed bool) {
	b := &f.Blocks[id]
	if b.Likely == ir.NoGuess || b.Loop == 0 {
		return false
	}
	first, second := ArmOf(f, id, b.Succs[0]), ArmOf(f, id, b.Succs[1])
	calls := func(id ssa.ID) bool { return f.Values[id].HasCallSite() }
	if first.Join != second.Join || slices.ContainsFunc(first.Code, calls) || slices.ContainsFunc(second.Code, calls) {
		return false
	}
	b.Likely = ir.NoGuess
	return true
}

// markRare marks as unlikely each measured edge that leads only to code which runs far less often than its branch.
// That code is then placed out of line, and pays for its own spills. An edge that enters a busy loop is not rare.
func markRare(f *ssa.Func) (changed bool) {
	const rare = 1.0 / 32
	if !slices.ContainsFunc(f.Order, func(id ssa.BlockID) bool { return f.Blocks[id].Measured }) {
		return false
	}
	peaks := make([]float32, len(f.Blocks)) // the greatest frequency in what each block dominates
	for _, id := range slices.Backward(f.Order[1:]) {
		b := &f.Blocks[id]
		peaks[id] = max(peaks[id], b.Frequency)
		peaks[b.Idom] = max(peaks[b.Idom], peaks[id])
	}
	for _, id := range f.Order {
		b := &f.Blocks[id]
		if b.Kind != ssa.If || !b.Measured || b.Likely != ir.NoGuess {
			continue
		}
		for i, succ := range b.Succs {
			to := &f.Blocks[succ]
			if len(to.Preds) == 1 && to.Loop == b.Loop && peaks[succ] < rare*b.Frequency {
				b.Likely, changed = [...]ir.Likelihood{ir.Unlikely, ir.Likely}[i], true
			}
		}
	}
	return changed
}
