package loop

import (
	"cmp"
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/loops"
	"github.com/cmmc/cmmc/lower/internal/analysis/memory"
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
	maxSearchSize         = 64  // of one that may end early, so that its later copies run less
	maxRevealingSize      = 640 // of one with accesses that may vanish
	maxUnpolledIterations = 256
)

// indexDepth is how many operations may lead from a counter to an index.
const indexDepth = 5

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
	if iterations == 0 || mostIterations == fewIterations && FillsVectors(f, l, iterations) {
		return ssa.Unchanged, false
	}
	hadPolls := removePolls(f, l.Blocks(f))
	if size := CopyableSize(f, l); size == 0 || iterations > mostIterations || size*iterations > straightBudget(f, l) {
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

// FillsVectors reports whether a loop of so many iterations works in place on rows that are each a whole number of
// vectors. If those lie far apart, only the loop vectoriser may run their accesses together, so the loop is best left to it.
func FillsVectors(f *ssa.Func, l *loops.Loop, iterations int) bool {
	var first *ssa.Value
	stores, areApart := false, false
	for _, id := range f.Blocks[l.Header].Code {
		v := &f.Values[id]
		if v.Op != ssa.Load && v.Op != ssa.Store {
			continue
		}
		first = cmp.Or(first, v)
		if v.Address() != first.Address() || v.From != first.From || v.Base != ssa.NoBase {
			return false
		}
		stores, areApart = stores || v.Op == ssa.Store, areApart || !v.IsNeighbour(first)
	}
	return stores && areApart && l.Latch == l.Header && iterations > 0 && iterations*first.From.Size()%ir.BlockSize == 0 &&
		scev.StepOf(f, l, first.Address()) == int64(first.From.Size()) && !becomesFixed(f, l, first)
}

// straightBudget is the size to which a loop may grow by being laid out in full.
func straightBudget(f *ssa.Func, l *loops.Loop) int {
	budget := maxStraightSize
	for _, id := range l.Blocks(f) {
		b := &f.Blocks[id]
		if exit := l.ExitOf(f, b); exit >= 0 && id != l.Latch && !f.Blocks[b.Succs[exit]].Cold && !scev.CanExpand(f, l, b.Control, indexDepth) {
			return maxSearchSize
		}
		for _, value := range b.Code {
			if v := &f.Values[value]; (v.Op == ssa.Load || v.Op == ssa.Store) && becomesFixed(f, l, v) {
				budget = maxRevealingSize
			}
		}
	}
	return budget
}

// becomesFixed reports whether an access indexes a reserve or a table of constants by the counter alone. In
// straight code it may then turn into a variable or a constant.
func becomesFixed(f *ssa.Func, l *loops.Loop, access *ssa.Value) bool {
	sum := &f.Values[access.Address()]
	if sum.Op != ir.Add {
		return false
	}
	base, index := &f.Values[sum.Args[0]], sum.Args[1]
	if l.Varies(f, sum.Args[0]) && base.Op != ssa.BaseAddress {
		base, index = &f.Values[index], sum.Args[0]
	}
	isFixed := base.Op == ssa.BaseAddress || base.Op == ssa.Symbol && f.Module.Symbols[base.Symbol()].Kind == ir.DataSymbol && memory.IsConstantData(f, base.Symbol())
	return isFixed && l.Varies(f, index) && followsCounter(f, l, index, indexDepth)
}

// followsCounter reports whether a value is computed from nothing but constants and counters that start at one.
func followsCounter(f *ssa.Func, l *loops.Loop, id ssa.ID, depth int) bool {
	if c, step := scev.ConstantInductionOf(f, l, id); step != 0 {
		id = c.Start
	}
	v := &f.Values[id]
	return v.Op == ssa.Const || depth > 0 && f.IsPure(v) &&
		!slices.ContainsFunc(f.Args(v), func(arg ssa.ID) bool { return !followsCounter(f, l, arg, depth-1) })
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
