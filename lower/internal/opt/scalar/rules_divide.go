package scalar

import (
	"math/bits"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/ranges"
	"github.com/cmmc/cmmc/lower/internal/opt"
	"github.com/cmmc/cmmc/lower/ssa"
)

// LowerDivisions has the simplifier replace each division by a constant with a multiplication. Until this
// pass it keeps them, so that the loop passes and the vectoriser see one operation and can choose their own factor.
func LowerDivisions(o *opt.Optimizer) ssa.Change {
	f := o.Func
	for _, block := range f.Order {
		for _, id := range f.Blocks[block].Code {
			if opt.IsDivisionByConstant(f, &f.Values[id]) {
				return ssa.ChangedValues
			}
		}
	}
	return ssa.Unchanged
}

func (s *simplifier) divide(v ssa.Value) ssa.ID {
	t, a, b := v.Type, v.Args[0], v.Args[1]
	mayBeNegative := (s.values[a].May|s.values[b].May)>>(t.Bits()-1)&1 != 0
	switch {
	case v.Op == ir.Quot && !mayBeNegative:
		return s.op(ir.DivU, t, a, b)
	case v.Op == ir.Rem && !mayBeNegative:
		return s.op(ir.ModU, t, a, b)
	}
	d, isConst := s.f.ConstBits(b)
	d &= t.Mask()
	_, most := s.values[a].Unsigned()
	switch {
	case !isConst:
		return s.divideByVariable(v.Op, t, a, b)
	case d == 0:
		return 0
	case v.Op == ir.ModU && ranges.IsPowerOfTwo(d):
		return s.withConst(ir.And, t, a, d-1)
	case v.Op == ir.ModU && most < d:
		return a
	case v.Op == ir.Quot && ranges.IsPowerOfTwo(d) && t.Signed(d) > 0 && s.values[a].May&(d-1) == 0: // it is exact
		return s.withConst(ir.ShrA, t, a, uint64(bits.TrailingZeros64(d)))
	case s.phase.HasVectorised(), v.Op == ir.DivU && ranges.IsPowerOfTwo(d), d == 1:
		return opt.ExpandDivision(s.f, v, s.values[a].Bounds, s.build)
	}
	return 0
}

func (s *simplifier) divideByVariable(op ir.Op, t ir.Type, a, b ssa.ID) ssa.ID {
	if op == ir.Rem || op == ir.ModU { // within a block, selection gets both from one instruction
		division := ir.Quot
		if op == ir.ModU {
			division = ir.DivU
		}
		quotient, _ := s.find(&ssa.Value{Op: division, Type: t, Args: [3]ssa.ID{a, b}})
		if quotient != 0 && s.f.Values[quotient].Block != s.block {
			return s.op(ir.Sub, t, a, s.op(ir.Mul, t, quotient, b))
		}
	}
	if t == ir.I64 && (s.values[a].May|s.values[b].May)>>32 == 0 {
		return s.op(op, ir.I32, a, b)
	}
	return 0
}

// divisible compares a remainder by a constant with 0, by op, without computing it. Multiplying by the
// inverse of an odd divisor maps its multiples, and nothing else, to the least numbers.
func (s *simplifier) divisible(op ir.Op, remainder ssa.Value, divisor uint64) ssa.ID {
	t, dividend := remainder.Type, remainder.Args[0]
	if ranges.IsPowerOfTwo(divisor) {
		return s.compare(op, t, s.withConst(ir.And, t, dividend, divisor-1), s.int(0))
	}
	if remainder.Op == ir.Rem || divisor == 0 {
		return 0
	}
	zeros := uint64(bits.TrailingZeros64(divisor))
	odd := divisor >> zeros
	inverse := odd
	for range 5 {
		inverse *= 2 - odd*inverse
	}
	test := ir.LeU
	if op == ir.Ne {
		test = ir.GtU
	}
	rank := s.withConst(ir.RotR, t, s.withConst(ir.Mul, t, dividend, inverse), zeros)
	return s.compare(test, t, rank, s.int(t.Mask()/divisor))
}
