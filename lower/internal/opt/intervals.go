package opt

import (
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// interval says that a condition holds just when (subject - low) is at most span, unsigned.
type interval struct {
	subject   ssa.ID
	width     ir.Type
	low, span uint64
}

// intervalOf describes a comparison with a constant, or its negation, unless it holds always or never.
func intervalOf(f *ssa.Func, cond ssa.ID, holds bool) (interval, bool) {
	v := &f.Values[cond]
	if !isComparison(v.Op) {
		return interval{}, false
	}
	k, ok := f.ConstBits(v.Args[1])
	op, mask := v.Op, v.From.Mask()
	if !holds {
		op = op.Negated()
	}
	least := uint64(0)
	if ir.Lt <= op && op <= ir.Ge {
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
	r := interval{v.Args[0], v.From, low & mask, (end - low - 1) & mask}
	if x, offset, shifted := constOperand(f, r.subject, ir.Add, v.From); shifted {
		r.subject, r.low = x, (r.low-offset)&mask
	}
	return r, ok && r.span != mask
}

// overlap is the interval in which both hold, if that is one interval and starts where b does.
func (a interval) overlap(b interval) (interval, bool) {
	mask := a.width.Mask()
	start := (b.low - a.low) & mask
	if a.subject != b.subject || a.width != b.width || start > a.span || b.span > mask-start {
		return interval{}, false
	}
	b.span = min(b.span, a.span-start)
	return b, true
}

// bothHold is the interval in which two conditions have the given truths, if there is one.
func bothHold(f *ssa.Func, a ssa.ID, aHolds bool, b ssa.ID, bHolds bool) (interval, bool) {
	first, ok := intervalOf(f, a, aHolds)
	second, alsoOK := intervalOf(f, b, bHolds)
	if !ok || !alsoOK {
		return interval{}, false
	}
	if both, ok := first.overlap(second); ok {
		return both, true
	}
	return second.overlap(first)
}

// test gives the comparison of (subject + offset) with span that holds within the interval.
func (a interval) test() (op ir.Op, offset, span uint64) {
	mask := a.width.Mask()
	if a.span > mask/2 { // test for the gap, whose constants are smaller
		return ir.GtU, -(a.low + a.span + 1) & mask, mask - a.span - 1
	}
	return ir.LeU, -a.low & mask, a.span
}
