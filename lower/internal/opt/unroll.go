package opt

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// These sizes are in values.
const (
	maxSizeForFour   = 24
	maxSizeForTwo    = 32
	maxBranchingSize = 20
	sizePerMove      = 4
)

// Unroll lays out short counted loops in a straight line, and runs small ones several trips at a time.
func (o *Optimizer) Unroll() {
	if o.straightenAll(maxStraightTrips) {
		o.hoistAll()
	}
	for l := range o.loops {
		o.unroll(l)
	}
	o.finishCopying()
}

// unroll puts a loop of several trips in front of l, which runs while only the last of them can end it.
func (o *Optimizer) unroll(l *loop) {
	f := o.f
	c, ok := l.counted(f)
	if !ok || !c.makeStrict() {
		return
	}
	factor := o.unrollFactor(l, &c)
	if factor == 1 {
		return
	}
	o.markRemainder(l.Header)
	bound := o.safeBound(l.preheader, &c, int64(factor-1)*c.stride)
	first := o.copier.copyRegion(f, l.blocks(f), ssa.NoBlock)
	latch := lastPred(f, l.Header)
	for range factor - 1 {
		o.removePolls([]ssa.BlockID{latch})
		o.dropExit(latch, l.Header)
		twin := o.copier.copyRegion(f, l.blocks(f), ssa.NoBlock)
		next := lastPred(f, l.Header)
		redirect(f, latch, l.Header, twin)
		latch = next
	}
	// Each way has a block to go to when there is no room, which enters l.
	for _, way := range [...][2]ssa.BlockID{{l.preheader, splitEnd(f, l.preheader)}, {latch, splitEnd(f, latch)}} {
		at := slices.Index(f.Blocks[l.Header].Preds, way[1])
		for i, phi := range f.Blocks[l.Header].Phis {
			f.AppendArg(&f.Values[f.Blocks[first].Phis[i]], f.Args(&f.Values[phi])[at])
		}
		room := o.emit(way[0], c.op, c.width, f.Args(&f.Values[c.phi])[at], bound)
		branch(f, way[0], room, first, way[1])
		f.Blocks[first].Preds = append(f.Blocks[first].Preds, way[0])
	}
}

func (o *Optimizer) unrollFactor(l *loop, c *countedLoop) int {
	f := o.f
	size := l.copyableSize(f)
	if size == 0 || o.isRemainder(l.Header) ||
		c.trips(f, fewTrips) > 0 || o.runsBriefly(c, fewTrips) {
		return 1
	}
	// A branch that may go either way costs more than the test that unrolling saves, unless it stays
	// within a very small loop.
	for _, id := range l.blocks(f) {
		b := &f.Blocks[id]
		forks := id != l.latch && b.Kind == ssa.If && !f.Blocks[b.Succs[0]].Cold && !f.Blocks[b.Succs[1]].Cold
		if forks && (size > maxBranchingSize || l.isRagged(f, c) || l.exitOf(f, b) >= 0) {
			return 1
		}
	}
	// A variable that takes over the value of another costs a move on each trip that is not unrolled.
	for _, phi := range f.Blocks[l.Header].Phis {
		if isPassedOn(f, l, phi) {
			size -= min(size/8, sizePerMove)
		}
	}
	switch {
	case size <= maxSizeForFour:
		return 4
	case size <= maxSizeForTwo:
		return 2
	}
	return 1
}

// isRagged guesses that a loop is short because the one around it loads its limit, as for the edges of a node.
func (l *loop) isRagged(f *ssa.Func, c *countedLoop) bool {
	limit, outer := &f.Values[c.limit], &loop{Loop: f.Loops[l.Parent]}
	return l.Parent != 0 && limit.Op == ssa.Load && outer.varies(f, limit.Address())
}

// safeBound is the limit less a margin or, if that wraps, a value that no counter is short of.
func (o *Optimizer) safeBound(b ssa.BlockID, c *countedLoop, margin int64) ssa.ID {
	f := o.f
	never := map[ir.Op]uint64{ir.Lt: c.width.Mask()/2 + 1, ir.Gt: c.width.Mask() / 2, ir.GtU: c.width.Mask()}[c.op]
	bound := o.emit(b, ir.Add, c.width, c.limit, f.Const(c.width, uint64(-margin)))
	wraps := o.emit(b, c.op, c.width, c.limit, f.Const(c.width, never+uint64(margin)))
	return o.emitSelect(b, ir.I64, wraps, f.Int(never), bound)
}

// dropExit makes a latch always go round.
func (o *Optimizer) dropExit(latch, header ssa.BlockID) {
	b := &o.f.Blocks[latch]
	removePred(o.f, b.Succs[0]^b.Succs[1]^header, latch)
	makeGoto(b, header)
}
