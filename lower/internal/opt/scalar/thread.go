package scalar

import (
	"slices"

	"github.com/cmmc/cmmc/lower/internal/opt"
	"github.com/cmmc/cmmc/lower/ssa"
)

// ThreadJumps sends the edges into a small block that decide its branch to a copy without the branch,
// and the transitions of a state machine to the next state.
func ThreadJumps(o *opt.Optimizer) ssa.Change {
	threadJoins(o)
	return threadMachines(o)
}

func threadJoins(o *opt.Optimizer) {
	const maxRounds = 3
	f := o.Func
	for range maxRounds {
		threaded := false
		for _, id := range f.Order {
			threaded = canThread(f, id) && threadBlock(o, id) || threaded
		}
		if !threaded {
			return
		}
		o.Commit(ssa.ChangedAll)
	}
}

func canThread(f *ssa.Func, id ssa.BlockID) bool {
	const maxCode, maxPhis = 12, 32
	b := &f.Blocks[id]
	// A copy of a header would be a second entry to its loop.
	return b.Control != 0 && len(b.Preds) > 1 && len(b.Preds) <= ssa.MaxJoin && len(b.Code) <= maxCode &&
		len(b.Phis) <= maxPhis && !f.IsHeader(id)
}

func threadBlock(o *opt.Optimizer, id ssa.BlockID) bool {
	const maxCopies = 8
	f := o.Func
	var targets, twins [maxCopies]ssa.BlockID
	copies, threaded := 0, false
	for at := len(f.Blocks[id].Preds) - 1; at >= 0; at-- {
		b := &f.Blocks[id]
		k, ok := opt.ValueOnEdge(f, b.Control, id, at, 3)
		if !ok {
			if bringsTest(f, b, at) { // such a copy has no code, and so does not count
				threaded = true
				pred := b.Preds[at]
				f.Redirect(pred, id, o.Cloner.CloneRegion(f, []ssa.BlockID{id}, ssa.NoBlock))
			}
			continue
		}
		pred, to := b.Preds[at], b.SuccessorFor(k)
		if to == ssa.NoBlock || len(f.Blocks[to].Preds) > ssa.MaxJoin {
			continue
		}
		twin := slices.Index(targets[:copies], to)
		if twin < 0 {
			if copies == maxCopies {
				continue
			}
			twin, copies = copies, copies+1
			targets[twin], twins[twin] = to, o.Cloner.CloneRegion(f, []ssa.BlockID{id}, to)
		}
		f.Redirect(pred, id, twins[twin])
	}
	return threaded || copies > 0
}

// bringsTest reports whether a block only branches on a condition that one predecessor has just computed.
func bringsTest(f *ssa.Func, b *ssa.Block, at int) bool {
	control := &f.Values[b.Control]
	if b.Kind != ssa.If || len(b.Code) > 0 || len(b.Preds) < 2 || !slices.Contains(b.Phis, b.Control) ||
		max(len(f.Blocks[b.Succs[0]].Preds), len(f.Blocks[b.Succs[1]].Preds)) > ssa.MaxJoin {
		return false
	}
	test := &f.Values[f.Args(control)[at]]
	return test.Op.IsCondition() && test.Block == b.Preds[at] && f.Blocks[test.Block].Kind == ssa.Goto
}
