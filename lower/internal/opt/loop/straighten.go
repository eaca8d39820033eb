package loop

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/loops"
	"github.com/cmmc/cmmc/lower/internal/analysis/scev"
	"github.com/cmmc/cmmc/lower/internal/opt"
	"github.com/cmmc/cmmc/lower/internal/opt/scalar"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Sizes are in values.
const (
	fewIterations         = 12
	MaxStraightIterations = 16
	maxStraightSize       = 256
	maxUnpolledIterations = 256
)

// Straighten does away with the shortest loops and with those that only count, so that the passes on
// loops can work on those around them. It also peels a first iteration that differs from the rest.
func Straighten(o *opt.Optimizer) ssa.Change {
	straightenAll(o, fewIterations)
	change := ssa.Unchanged
	for l := range o.Loops {
		if skipToLastIteration(o.Func, l) {
			o.Did(l, "removed", "removed the loop, and computed its result directly")
			change |= ssa.ChangedValues | ssa.ChangedBranches
		} else if startsDifferently(o.Func, l) {
			o.Did(l, "peeled", "peeled the first iteration, which branches differently from the rest")
			Peel(o, l, l.Preheader)
			change = ssa.ChangedAll
		}
	}
	return change
}

// startsDifferently reports whether a small loop has a branch that only its first iteration takes.
func startsDifferently(f *ssa.Func, l *loops.Loop) bool {
	const maxPeeledSize = 96
	return !l.HasInner && l.Latch != ssa.NoBlock && slices.ContainsFunc(l.Blocks(f), func(id ssa.BlockID) bool {
		b := &f.Blocks[id]
		test := &f.Values[b.Control]
		if !test.Op.IsComparison() || l.ExitOf(f, b) >= 0 {
			return false
		}
		c, counts := scev.InductionOf(f, l, test.Args[0])
		if !counts || f.Values[c.Start].Op != ssa.Const || f.Values[c.Step].Op != ssa.Const || f.Values[test.Args[1]].Op != ssa.Const {
			return false
		}
		on := func(iteration int64) uint64 {
			at := f.Values[c.Start].Aux + iteration*f.Values[c.Step].Aux
			holds, _ := test.Op.Eval(ir.I64, test.From, uint64(at), uint64(f.Values[test.Args[1]].Aux), 0)
			return holds
		}
		size := CopyableSize(f, l)
		return on(0) != on(1) && on(1) == on(2) && size > 0 && size <= maxPeeledSize
	})
}

// straightenAll takes a second round for the loops whose inner loops have gone.
func straightenAll(o *opt.Optimizer, mostIterations int) (changed bool) {
	for range 2 {
		change, unrolled := ssa.Unchanged, false
		for l := range o.Loops {
			did, isGone := straighten(o, l, mostIterations)
			change |= did
			unrolled = unrolled || isGone
		}

		o.Commit(change)
		if !unrolled {
			break
		}

		// Indexes into a reserve may have become constants.
		o.Commit(scalar.PromoteSlots(o))

		changed = true
	}

	return changed
}

// straighten peels every iteration but the last, which leaves the simplifier to fold the tests.
func straighten(o *opt.Optimizer, l *loops.Loop, mostIterations int) (change ssa.Change, isGone bool) {
	f := o.Func
	c, ok := scev.CountedLoopOf(f, l)
	if !ok || l.HasInner {
		return ssa.Unchanged, false
	}
	iterations := c.IterationCount(f, maxUnpolledIterations)
	if iterations == 0 {
		return ssa.Unchanged, false
	}
	hadPolls := removePolls(f, l.Blocks(f))
	if size := CopyableSize(f, l); size == 0 || iterations > mostIterations || size*iterations > maxStraightSize {
		f.Frame.UnplannedPolls = f.Frame.UnplannedPolls || hadPolls && f.Frame.SavingPolls
		return (ssa.ChangedAll &^ ssa.ChangedGraph).If(hadPolls), false
	}
	o.Did(l, "unrolled", "unrolled the loop in full: it has %d iterations", iterations)
	pred := l.Preheader
	for range iterations - 1 {
		pred = Peel(o, l, pred)
	}
	latch := &f.Blocks[l.Latch]
	latch.Control = f.Int(uint64(1 - l.ExitOf(f, latch)))
	return ssa.ChangedAll, true
}

// removePolls turns the results of polls into copies, which stay in the code.
func removePolls(f *ssa.Func, blocks []ssa.BlockID) (removed bool) {
	for _, id := range blocks {
		code := f.Blocks[id].Code
		if at := slices.IndexFunc(code, func(value ssa.ID) bool { return f.IsOwnPoll(&f.Values[value]) }); at >= 0 {
			f.RemovePoll(code[at])
			removed = true
		}
	}
	return removed
}
