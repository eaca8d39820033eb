package opt

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Sizes are in values.
const (
	fewTrips         = 12
	maxStraightTrips = 16
	maxStraightSize  = 256
	maxUnpolledTrips = 256
)

// Straighten does away with the shortest loops and with those that only count, so that the passes on
// loops can work on those around them. It also peels a first trip that differs from the rest.
func (o *Optimizer) Straighten() {
	o.straightenAll(fewTrips)
	for l := range o.loops {
		if !o.skipToLastTrip(l) && l.startsDifferently(o.f) {
			o.peel(l, l.preheader)
		}
	}
	o.finishCopying()
}

// startsDifferently reports whether a small loop has a branch that only its first trip takes.
func (l *loop) startsDifferently(f *ssa.Func) bool {
	const maxPeeledSize = 96
	return !l.HasInner && l.latch != ssa.NoBlock && slices.ContainsFunc(l.blocks(f), func(id ssa.BlockID) bool {
		b := &f.Blocks[id]
		test := &f.Values[b.Control]
		if !isComparison(test.Op) || l.exitOf(f, b) >= 0 {
			return false
		}
		c, counts := l.counterOf(f, test.Args[0])
		if !counts || f.Values[c.start].Op != ssa.Const || f.Values[c.step].Op != ssa.Const || f.Values[test.Args[1]].Op != ssa.Const {
			return false
		}
		on := func(trip int64) uint64 {
			at := f.Values[c.start].Aux + trip*f.Values[c.step].Aux
			holds, _ := test.Op.Eval(ir.I64, test.From, uint64(at), uint64(f.Values[test.Args[1]].Aux), 0)
			return holds
		}
		size := l.copyableSize(f)
		return on(0) != on(1) && on(1) == on(2) && size > 0 && size <= maxPeeledSize
	})
}

// peel puts a copy of one trip on the way into l, and returns the block that now leads there.
func (o *Optimizer) peel(l *loop, way ssa.BlockID) ssa.BlockID {
	redirect(o.f, way, l.Header, o.copier.copyRegion(o.f, l.blocks(o.f), ssa.NoBlock))
	return lastPred(o.f, l.Header)
}

// straightenAll takes a second round for the loops whose inner loops have gone.
func (o *Optimizer) straightenAll(mostTrips int) (changed bool) {
	for round, again := 0, true; again && round < 2; round++ {
		again = false
		for l := range o.loops {
			again = o.straighten(l, mostTrips) || again
		}
		if o.finishCopying(); again {
			o.promoteSlots()
			changed = true
		}
	}
	return changed
}

// straighten peels every trip but the last, which leaves the simplifier to fold the tests.
func (o *Optimizer) straighten(l *loop, mostTrips int) bool {
	f := o.f
	c, ok := l.counted(f)
	if !ok || l.HasInner {
		return false
	}
	trips := c.trips(f, maxUnpolledTrips)
	if trips == 0 {
		return false
	}
	hadPolls := o.removePolls(l.blocks(f))
	if size := l.copyableSize(f); size == 0 || trips > mostTrips || size*trips > maxStraightSize {
		f.Frame.UnplannedPolls = f.Frame.UnplannedPolls || hadPolls && f.Frame.SavingPolls
		return false
	}
	way := l.preheader
	for range trips - 1 {
		way = o.peel(l, way)
	}
	latch := &f.Blocks[l.latch]
	latch.Control, o.stale = f.Int(uint64(1-l.exitOf(f, latch))), true
	return true
}

// removePolls turns the results of polls into copies, which stay in the code.
func (o *Optimizer) removePolls(blocks []ssa.BlockID) (removed bool) {
	f := o.f
	for _, id := range blocks {
		code := f.Blocks[id].Code
		if at := slices.IndexFunc(code, func(value ssa.ID) bool { return f.IsOwnPoll(&f.Values[value]) }); at >= 0 {
			f.RemovePoll(code[at])
			o.stale, removed = true, true
		}
	}
	return removed
}
