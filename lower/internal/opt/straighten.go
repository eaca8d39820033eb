package opt

import (
	"slices"

	"github.com/cmmc/cmmc/lower/ssa"
)

// Sizes are in values.
const (
	fewTrips         = 12
	maxStraightTrips = 16
	maxStraightSize  = 256
	maxUnpolledTrips = 256
)

// Straighten lays out the shortest loops early, so that the passes on loops can work on those around them.
func (o *Optimizer) Straighten() {
	o.straightenAll(fewTrips)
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
	o.removePolls(l.blocks(f))
	if size := l.copyableSize(f); size == 0 || trips > mostTrips || size*trips > maxStraightSize {
		return false
	}
	way := l.preheader
	for range trips - 1 {
		redirect(f, way, l.Header, o.copier.copyRegion(f, l.blocks(f), ssa.NoBlock))
		way = lastPred(f, l.Header)
	}
	latch := &f.Blocks[l.latch]
	latch.Control, o.stale = f.Int(uint64(1-l.exitOf(f, latch))), true
	return true
}

// removePolls turns the results of polls into copies, which stay in the code.
func (o *Optimizer) removePolls(blocks []ssa.BlockID) {
	f := o.f
	for _, id := range blocks {
		code := f.Blocks[id].Code
		if at := slices.IndexFunc(code, func(value ssa.ID) bool { return f.IsPoll(&f.Values[value]) }); at >= 0 {
			f.RemovePoll(code[at])
			o.stale = true
		}
	}
}
