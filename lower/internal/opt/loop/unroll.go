package loop

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/loops"
	"github.com/cmmc/cmmc/lower/internal/analysis/scev"
	"github.com/cmmc/cmmc/lower/internal/opt"
	"github.com/cmmc/cmmc/lower/ssa"
)

// These sizes are in values.
const (
	maxSizeForFour   = 16
	maxSizeForTwo    = 24
	maxBranchingSize = 20
	sizePerMove      = 4
)

// maxCountedIterations bounds the search for the length of a loop between constants.
const maxCountedIterations = 1024

// Unroll lays out short counted loops in a straight line, and runs small ones several iterations at a time.
func Unroll(o *opt.Optimizer) ssa.Change {
	if straightenAll(o, MaxStraightIterations) {
		o.Invalidate(LICM(o))
	}
	for l := range o.Loops {
		unroll(o, l)
	}
	return ssa.ChangedAll.If(o.Cloner.NeedsRepair())
}

// unroll puts a loop of several iterations in front of l, which runs while only the last of them can end it.
func unroll(o *opt.Optimizer, l *loops.Loop) {
	f := o.Func
	c, ok := scev.CountedLoopOf(f, l)
	iterations := 0
	if ok {
		iterations = c.IterationCount(f, maxCountedIterations)
	}
	if !ok || !c.MakeStrict() {
		o.Missed(l, "unrolled", opt.NotCounted)
		return
	}
	factor, obstacle := unrollFactor(o, l, &c)
	if factor == 1 {
		o.Missed(l, "unrolled", obstacle)
		return
	}
	o.Did(l, "unrolled", "unrolled the loop to run %d iterations at a time", factor)
	f.Blocks[l.Header].Remainder = true
	bound := safeBound(f, l.Preheader, &c, int64(factor-1)*c.Stride)
	first, latch := cloneBody(o, l)
	for range factor - 1 {
		removePolls(f, []ssa.BlockID{latch})
		f.FoldBranch(latch, l.Header)
		latch = Peel(o, l, latch)
	}
	if iterations > 0 && iterations%factor == 0 { // nothing is left for l
		f.Redirect(l.Preheader, l.Header, first)
		f.Redirect(latch, l.Header, first)
		return
	}
	// Before the new loop, and at its end, l takes over if there is no room for another round.
	before, atEnd := guardEdge(f, l.Preheader), guardEdge(f, latch)
	for _, g := range [...]Guard{before, atEnd} {
		incoming := f.Incoming(l.Header, g.fallback)
		room := f.Emit(g.Block, c.Op, c.Width, incoming[slices.Index(f.Blocks[l.Header].Phis, c.Phi)], bound)
		g.enterIf(room, first, incoming)
	}
	c.KeepMeasured(&f.Blocks[atEnd.Block], factor)
}

func unrollFactor(o *opt.Optimizer, l *loops.Loop, c *scev.CountedLoop) (factor int, obstacle string) {
	f := o.Func
	size := CopyableSize(f, l)
	switch {
	case l.HasInner:
		return 1, opt.HasInnerLoop
	case size == 0:
		return 1, "the loop has a call, a switch or too many branches"
	case f.Blocks[l.Header].Remainder:
		return 1, "a faster loop in front leaves it few iterations"
	case isOneOfMany(f, l):
		return 1, "the code around the loop seldom enters it"
	case c.IterationCount(f, fewIterations) > 0 || o.RunsBriefly(c, fewIterations):
		return 1, opt.RunsBriefly
	}
	// A branch that may go either way costs more than the test that unrolling saves, unless it stays
	// within a very small loop.
	for _, id := range l.Blocks(f) {
		b := &f.Blocks[id]
		forks := id != l.Latch && b.Kind == ssa.If && !f.Blocks[b.Succs[0]].Cold && !f.Blocks[b.Succs[1]].Cold
		if forks && (size > maxBranchingSize || l.ExitOf(f, b) >= 0) {
			return 1, "the loop has a branch that may go either way"
		}
	}
	// A variable that takes over the value of another costs a move on each iteration that is not unrolled.
	for _, phi := range f.Blocks[l.Header].Phis {
		if scev.IsPassedOn(f, l, phi) {
			size -= min(size/4, sizePerMove)
		}
	}
	switch {
	case size <= maxSizeForFour:
		return 4, ""
	case size <= maxSizeForTwo:
		return 2, ""
	}
	return 1, opt.TooLarge
}

// isOneOfMany reports whether a loop lies on one of many paths through the loop or the procedure around it. Such
// loops add up to much code, of which little is likely to be hot.
func isOneOfMany(f *ssa.Func, l *loops.Loop) bool {
	const leastShare = 1.0 / 8
	around := &f.Blocks[f.Loops[l.Parent].Header]
	return f.Blocks[l.Preheader].Frequency < leastShare*around.Frequency && !f.Blocks[l.Latch].Measured
}

// safeBound is the limit less a margin or, if that wraps, a value that no counter is short of.
func safeBound(f *ssa.Func, b ssa.BlockID, c *scev.CountedLoop, margin int64) ssa.ID {
	never := map[ir.Op]uint64{ir.Lt: c.Width.Mask()/2 + 1, ir.Gt: c.Width.Mask() / 2, ir.GtU: c.Width.Mask()}[c.Op]
	bound := f.Emit(b, ir.Add, c.Width, c.Limit, f.Const(c.Width, uint64(-margin)))
	wraps := f.Emit(b, c.Op, c.Width, c.Limit, f.Const(c.Width, never+uint64(margin)))
	return f.EmitSelect(b, ir.I64, wraps, f.Int(never), bound)
}
