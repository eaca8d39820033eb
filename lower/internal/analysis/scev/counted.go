package scev

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/loops"
	"github.com/cmmc/cmmc/lower/internal/analysis/ranges"
	"github.com/cmmc/cmmc/lower/ssa"
)

// This file finds the iteration count of a loop. It recognises an exit that compares an induction variable with a
// limit, and gives the count as a constant, or as code that computes it in the preheader:
//
//	i = phi(0, next); next = i + 4; if next < n goto header      runs (n - 1) / 4 + 1 times, if n > 0
//
// Counters may wrap, so each function says what its count means if one does.

// CountedLoop goes on while `Subject Op Limit` holds. The subject is an induction variable plus an invariant.
type CountedLoop struct {
	InductionVariable
	Op             ir.Op
	Subject, Limit ssa.ID
	Stride         int64   // the step, or 0 if that is no constant
	Lead           int64   // the stride if the subject is the next value, and otherwise 0
	Measured       float32 // the mean number of iterations in a profile, or 0
}

// ExitTestOf reports whether a block leaves l by comparing an induction variable with anything.
func ExitTestOf(f *ssa.Func, l *loops.Loop, b *ssa.Block) (c CountedLoop, ok bool) {
	exit, test := l.ExitOf(f, b), &f.Values[f.Resolve(b.Control)]
	if exit < 0 || !test.Op.IsComparison() {
		return c, false
	}
	c.Op, c.Subject, c.Limit = test.Op, f.Resolve(test.Args[0]), f.Resolve(test.Args[1])
	if exit == 0 {
		c.Op = c.Op.Negated()
	}
	c.InductionVariable, ok = inductionUnder(f, l, c.Subject)
	if !ok {
		c.Op, c.Subject, c.Limit = c.Op.Swapped(), c.Limit, c.Subject
		c.InductionVariable, ok = inductionUnder(f, l, c.Subject)
	}
	if !ok || c.Width != test.From {
		return c, false
	}
	step, isConst := f.ConstBits(c.Step)
	if isConst {
		c.Stride = c.Width.Signed(step)
	}
	if c.Subject == c.Next {
		c.Lead = c.Stride
	}
	if b.Measured {
		c.Measured = 1 / f.Probability(b, exit)
	}
	return c, true
}

// KeepMeasured gives the latch of a faster loop, whose first successor repeats it, what a profile says of c. Each round
// of that loop does several iterations.
func (c *CountedLoop) KeepMeasured(latch *ssa.Block, iterations int) {
	if c.Measured != 0 {
		const leastRounds = 2
		latch.Bias = ssa.Bias{Measured: true, Probability: 1 - 1/max(c.Measured/float32(iterations), leastRounds)}
	}
}

// inductionUnder finds the induction variable that a value is, give or take an invariant.
func inductionUnder(f *ssa.Func, l *loops.Loop, id ssa.ID) (InductionVariable, bool) {
	v := &f.Values[id]
	if v.Op == ir.Add && !l.Varies(f, f.Resolve(v.Args[1])) {
		id = f.Resolve(v.Args[0])
	}
	return InductionOf(f, l, id)
}

// CountedLoopOf reports whether the latch of l tests an induction variable, or its next value, against an
// invariant limit, and the stride is a small constant.
func CountedLoopOf(f *ssa.Func, l *loops.Loop) (CountedLoop, bool) {
	c, ok := CountedUpTo(f, l)
	return c, ok && !l.Varies(f, c.Limit)
}

// CountedUpTo is CountedLoopOf, but for a limit that the loop may compute.
func CountedUpTo(f *ssa.Func, l *loops.Loop) (CountedLoop, bool) {
	const maxStride = 1 << 20
	if l.Latch == ssa.NoBlock {
		return CountedLoop{}, false
	}
	c, ok := ExitTestOf(f, l, &f.Blocks[l.Latch])
	return c, ok && (c.Subject == c.Next || c.Subject == c.Phi) && c.Stride != 0 && -maxStride < c.Stride && c.Stride < maxStride
}

// IterationCount counts the iterations of a loop between constants, or gives 0 if there are more than `most`.
func (c *CountedLoop) IterationCount(f *ssa.Func, most int) int {
	at, known := f.ConstBits(c.Start)
	limit, alsoKnown := f.ConstBits(c.Limit)
	for n := 1; known && alsoKnown && n <= most; n++ {
		again, _ := c.Op.Eval(ir.I64, c.Width, at+uint64(c.Lead), limit, 0)
		if again == 0 {
			return n
		}
		at += uint64(c.Stride)
	}
	return 0
}

// EmitLeastIterations is the number of iterations of a loop, less `spare`, unless its counter starts past the limit,
// which gives 0, or wraps, which makes more.
func EmitLeastIterations(w ssa.Words, c *CountedLoop, spare int64) ssa.ID {
	f, b := w.Func, w.Block
	from, to := c.Start, c.Limit
	if c.Stride < 0 {
		from, to = to, from
	}
	distance := f.Emit(b, ir.Sub, c.Width, to, from)
	if !c.IncludesLimit() {
		distance = f.Emit(b, ir.Add, c.Width, distance, f.Const(c.Width, ^uint64(0)))
	}
	if c.Lead == 0 {
		spare--
	}
	iterations := w.OpConst(ir.Add, w.OpConst(ir.DivU, distance, max(c.Stride, -c.Stride)), 1-spare)
	return f.EmitSelect(b, ir.I64, f.Emit(b, c.Op, c.Width, c.Start, c.Limit), iterations, f.Int(0))
}

// EmitRepeats counts how often a loop that approaches its limit goes round again. The count is exact if
// the condition holds, or if that is 0. Otherwise the counter steps over the limit, and there are more.
func EmitRepeats(w ssa.Words, c CountedLoop) (count, isExact ssa.ID) {
	f, b := w.Func, w.Block
	c.Start, c.Lead = f.Emit(b, ir.Add, c.Width, c.Start, f.Const(c.Width, uint64(c.Lead))), 0
	count = EmitLeastIterations(w, &c, 1)
	if c.CannotSkipLimit() {
		return count, 0
	}
	last := f.Emit(b, ir.Add, c.Width, c.Start, w.OpConst(ir.Mul, count, c.Stride))
	return count, f.Emit(b, c.Op.Negated(), c.Width, last, c.Limit)
}

// IncludesLimit reports whether the loop goes on when its counter equals the limit.
func (c *CountedLoop) IncludesLimit() bool { return ranges.OfComparison[c.Op]&ranges.Equal != 0 }

// CannotSkipLimit reports whether the counter steps by one to a limit at which the loop ends.
func (c *CountedLoop) CannotSkipLimit() bool {
	return (c.Stride == 1 || c.Stride == -1) && c.StopsAtLimit()
}

// MakeStrict sets op to a strict comparison that implies it, if the counter moves toward the limit.
func (c *CountedLoop) MakeStrict() bool {
	switch up := c.Stride > 0; {
	case up && (c.Op == ir.Lt || c.Op == ir.Le):
		c.Op = ir.Lt
	case up && (c.Op == ir.LtU || c.Op == ir.LeU || c.Op == ir.Ne):
		c.Op = ir.LtU
	case !up && (c.Op == ir.Gt || c.Op == ir.Ge):
		c.Op = ir.Gt
	case !up && (c.Op == ir.GtU || c.Op == ir.GeU || c.Op == ir.Ne):
		c.Op = ir.GtU
	default:
		return false
	}
	return true
}

// Approaches reports whether the counter moves toward the limit.
func (c CountedLoop) Approaches() bool { return c.MakeStrict() }

// StopsAtLimit reports whether the loop ends once its counter comes to a limit that lies in its path.
func (c *CountedLoop) StopsAtLimit() bool {
	switch c.Op {
	case ir.Lt, ir.LtU:
		return c.Stride > 0
	case ir.Gt, ir.GtU:
		return c.Stride < 0
	}
	return c.Op == ir.Ne && (c.Stride == 1 || c.Stride == -1)
}

// Bounds are those of a counter that is never negative, because the test of its next value stops it before it
// can wrap. The caller gives the bounds of the start and of the limit.
func (c *CountedLoop) Bounds(start, limit ranges.Bounds) ranges.Bounds {
	ends := limit.SignExtended(c.Width)
	switch {
	case c.Lead == 0 || c.Op == ir.Ne || !c.Approaches() || c.Op.IsUnsignedComparison() && ends.Low < 0 || start.Low < 0:
		return ranges.Anything
	case c.Stride > 0:
		return c.risingBounds(start, ends.High)
	}
	return c.fallingBounds(start, ends.Low)
}

func (c *CountedLoop) risingBounds(start ranges.Bounds, limit int64) ranges.Bounds {
	if limit <= 0 {
		return ranges.Anything
	}
	if !c.IncludesLimit() {
		limit--
	}
	high := max(start.High, limit)
	if high > int64(c.Width.Mask()>>1)-c.Stride {
		return ranges.Anything
	}
	return ranges.Between(start.Low, high)
}

func (c *CountedLoop) fallingBounds(start ranges.Bounds, limit int64) ranges.Bounds {
	if !c.IncludesLimit() && limit < start.High {
		limit++
	}
	low := min(start.Low, limit)
	passesZero := c.Op.IsUnsignedComparison() && low+c.Stride < 0 // which such a test would not notice
	if low < 0 || passesZero || start.High > int64(c.Width.Mask()>>1) {
		return ranges.Anything
	}
	return ranges.Between(low, start.High)
}

// CannotWrap reports whether a signed counter steps by one, and both its start and each test keep it off
// the end of its range.
func (c *CountedLoop) CannotWrap(f *ssa.Func, l *loops.Loop) bool {
	strict, loose, end := ir.Lt, ir.Le, c.Width.Mask()>>1
	if c.Stride == -1 {
		strict, loose, end = ir.Gt, ir.Ge, end+1
	} else if c.Stride != 1 {
		return false
	}
	staysOff := func(op ir.Op, limit ssa.ID) bool {
		k, known := f.ConstBits(limit)
		return op == strict || op == loose && known && k&c.Width.Mask() != end
	}
	if c.Lead == 0 || !staysOff(c.Op, c.Limit) {
		return false
	}
	if staysOff(loose, c.Start) {
		return true
	}
	// Rotation has left the same test in front of the loop.
	entry := &f.Blocks[l.Preheader]
	if len(entry.Preds) != 1 || f.Blocks[entry.Preds[0]].Kind != ssa.If {
		return false
	}
	guard := &f.Blocks[entry.Preds[0]]
	test := &f.Values[guard.Control]
	if !test.Op.IsComparison() || test.From != c.Width {
		return false
	}
	op := test.Op
	if slices.Index(guard.Succs, l.Preheader) == 1 {
		op = op.Negated()
	}
	return test.Args[0] == c.Start && staysOff(op, test.Args[1]) ||
		test.Args[1] == c.Start && staysOff(op.Swapped(), test.Args[0])
}
