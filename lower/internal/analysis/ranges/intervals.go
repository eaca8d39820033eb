package ranges

import (
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Interval says that a condition holds just when (subject - low) is at most span, unsigned.
type Interval struct {
	Subject   ssa.ID
	Width     ir.Type
	Low, Span uint64
}

// IntervalOf describes a comparison with a constant, or its negation, unless it holds always or never.
func IntervalOf(f *ssa.Func, cond ssa.ID, holds bool) (Interval, bool) {
	v := &f.Values[cond]
	if !v.Op.IsComparison() {
		return Interval{}, false
	}
	k, ok := f.ConstBits(v.Args[1])
	op, mask := v.Op, v.From.Mask()
	if !holds {
		op = op.Negated()
	}
	least := uint64(0)
	if op.IsSignedComparison() {
		least = mask>>1 + 1
	}
	var low, end uint64
	switch op {
	case ir.Eq:
		low, end = k, k+1
	case ir.Ne:
		low, end = k+1, k
	case ir.Lt, ir.LtU:
		low, end = least, k
	case ir.Le, ir.LeU:
		low, end = least, k+1
	case ir.Gt, ir.GtU:
		low, end = k+1, least
	default:
		low, end = k, least
	}
	r := Interval{v.Args[0], v.From, low & mask, (end - low - 1) & mask}
	if x, offset, shifted := f.ConstOperand(r.Subject, ir.Add, v.From); shifted {
		r.Subject, r.Low = x, (r.Low-offset)&mask
	}
	return r, ok && r.Span != mask
}

// overlap is the interval in which both hold, if that is one interval and starts where b does.
func (a Interval) overlap(b Interval) (Interval, bool) {
	mask := a.Width.Mask()
	start := (b.Low - a.Low) & mask
	if a.Subject != b.Subject || a.Width != b.Width || start > a.Span || b.Span > mask-start {
		return Interval{}, false
	}
	b.Span = min(b.Span, a.Span-start)
	return b, true
}

// BothHold is the interval in which two conditions have the given truths, if there is one.
func BothHold(f *ssa.Func, a ssa.ID, aHolds bool, b ssa.ID, bHolds bool) (Interval, bool) {
	first, ok := IntervalOf(f, a, aHolds)
	second, alsoOK := IntervalOf(f, b, bHolds)
	if !ok || !alsoOK {
		return Interval{}, false
	}
	if both, ok := first.overlap(second); ok {
		return both, true
	}
	return second.overlap(first)
}

// Test gives the comparison of (subject + offset) with span that holds within the interval.
func (a Interval) Test() (op ir.Op, offset, span uint64) {
	mask := a.Width.Mask()
	if a.Span > mask/2 { // test for the gap, whose constants are smaller
		return ir.GtU, -(a.Low + a.Span + 1) & mask, mask - a.Span - 1
	}
	return ir.LeU, -a.Low & mask, a.Span
}
