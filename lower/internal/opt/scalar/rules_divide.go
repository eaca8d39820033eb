package scalar

import (
	"math"
	"math/bits"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/ranges"
	"github.com/cmmc/cmmc/lower/ssa"
)

// remainder is the latest unsigned one by a constant, for a comparison with 0 to find.
type remainder struct {
	result, dividend ssa.ID
	divisor          uint64
	width            ir.Type
}

func (s *simplifier) divide(op ir.Op, t ir.Type, a, b ssa.ID) ssa.ID {
	signed, isRemainder := op == ir.Quot || op == ir.Rem, op == ir.Rem || op == ir.ModU
	either := s.values[a].May | s.values[b].May
	if signed && either>>(t.Bits()-1)&1 == 0 {
		return s.op(op+ir.DivU-ir.Quot, t, a, b)
	}
	d, ok := s.f.ConstBits(b)
	switch d &= t.Mask(); {
	case !ok:
		return s.divideByVariable(op, t, a, b)
	case d == 0:
		return 0
	case op == ir.ModU && ranges.IsPowerOfTwo(d):
		return s.withConst(ir.And, t, a, d-1)
	case isRemainder:
		if _, most := s.values[a].Unsigned(); !signed && most < d {
			return a
		}
		oldest := ssa.ID(len(s.f.Values))
		result := s.op(ir.Sub, t, a, s.op(ir.Mul, t, s.op(op-1, t, a, b), b))
		if result >= oldest && (!signed || ranges.IsPowerOfTwo(d)) {
			s.remainder = remainder{result, a, d, t}
		}
		return result
	case signed:
		return s.signedQuotient(t, a, t.Signed(d))
	}
	return s.unsignedQuotient(s.truncate(t, a), d)
}

func (s *simplifier) divideByVariable(op ir.Op, t ir.Type, a, b ssa.ID) ssa.ID {
	if op == ir.Rem || op == ir.ModU { // within a block, selection gets both from one instruction
		quotient, _ := s.find(&ssa.Value{Op: op - 1, Type: t, Args: [3]ssa.ID{a, b}})
		if quotient != 0 && s.f.Values[quotient].Block != s.block {
			return s.op(ir.Sub, t, a, s.op(ir.Mul, t, quotient, b))
		}
	}
	if t == ir.I64 && (s.values[a].May|s.values[b].May)>>32 == 0 {
		return s.op(op, ir.I32, a, b)
	}
	return 0
}

// reciprocal is 2^shift / d rounded up. It is ok if it fits a word, and if multiplying by it and
// shifting divides every number up to `most` exactly.
func reciprocal(d, most uint64, shift int) (m uint64, ok bool) {
	high, low := uint64(0), uint64(1)<<shift
	if shift >= 64 {
		high = 1 << (shift - 64)
	}
	if high >= d {
		return 0, false
	}
	quotient, rest := bits.Div64(high, low, d)
	errorHigh, errorLow := bits.Mul64(d-rest, most)
	return quotient + 1, quotient != math.MaxUint64 && (errorHigh < high || errorHigh == high && errorLow < low)
}

func (s *simplifier) unsignedQuotient(a ssa.ID, d uint64) ssa.ID {
	const t = ir.I64
	if ranges.IsPowerOfTwo(d) {
		return s.withConst(ir.ShrL, t, a, uint64(bits.TrailingZeros64(d)))
	}
	_, most := s.values[a].Unsigned()
	if most/2 < d {
		return s.compare(ir.GeU, t, a, s.int(d))
	}
	size, length := bits.Len64(most), bits.Len64(d)
	for shift := size + length - 1; size <= 32 && shift <= min(size+length, 63); shift++ {
		if m, ok := reciprocal(d, most, shift); ok && bits.Len64(m)+size <= 64 {
			return s.withConst(ir.ShrL, t, s.withConst(ir.Mul, t, a, m), uint64(shift))
		}
	}
	for _, shift := range [...]int{64, 63 + length} {
		if m, ok := reciprocal(d, most, shift); ok {
			return s.withConst(ir.ShrL, t, s.withConst(ir.MulHiU, t, a, m), uint64(shift-64))
		}
	}
	if zeros := uint64(bits.TrailingZeros64(d)); zeros > 0 {
		return s.withConst(ir.DivU, t, s.withConst(ir.ShrL, t, a, zeros), d>>zeros)
	}
	// The reciprocal has 65 bits: its top one adds a, by way of an average that cannot overflow.
	m, _ := bits.Div64(1<<length-d, 0, d)
	part := s.withConst(ir.MulHiU, t, a, m+1)
	average := s.op(ir.Add, t, s.withConst(ir.ShrL, t, s.op(ir.Sub, t, a, part), 1), part)
	return s.withConst(ir.ShrL, t, average, uint64(length-1))
}

func (s *simplifier) signedQuotient(t ir.Type, a ssa.ID, divisor int64) ssa.ID {
	width := uint64(t.Bits())
	d := uint64(divisor)
	switch {
	case divisor == t.Signed(1<<(width-1)):
		return s.compare(ir.Eq, t, a, s.int(d))
	case divisor < 0:
		return s.op(ir.Neg, t, s.withConst(ir.Quot, t, a, -d), 0)
	case d == 1:
		return s.truncate(t, a)
	case d == 2:
		return s.withConst(ir.ShrA, t, s.op(ir.Add, t, a, s.withConst(ir.ShrL, t, a, width-1)), 1)
	}
	sign, length := s.withConst(ir.ShrA, t, a, width-1), bits.Len64(d)
	if ranges.IsPowerOfTwo(d) {
		n := uint64(length - 1)
		return s.withConst(ir.ShrA, t, s.op(ir.Add, t, a, s.withConst(ir.ShrL, t, sign, width-n)), n)
	}
	shift := int(width) - 2 + length
	m, ok := reciprocal(d, 1<<(width-1), shift)
	if !ok {
		shift++
		m, _ = reciprocal(d, 1<<(width-1), shift)
	}
	var floor ssa.ID
	if t == ir.I32 {
		product := s.withConst(ir.Mul, ir.I64, s.signExtend(ir.I64, t, a), m)
		floor = s.withConst(ir.ShrA, ir.I64, product, uint64(shift))
	} else {
		floor = s.withConst(ir.MulHi, t, a, m)
		if int64(m) < 0 {
			floor = s.op(ir.Add, t, floor, a)
		}
		floor = s.withConst(ir.ShrA, t, floor, uint64(shift-64))
	}
	return s.op(ir.Sub, t, floor, sign)
}

// divisible compares the latest remainder with 0 by op, without computing it. Multiplying by the
// inverse of an odd divisor maps its multiples, and nothing else, to the least numbers.
func (s *simplifier) divisible(op ir.Op) ssa.ID {
	r := s.remainder
	if ranges.IsPowerOfTwo(r.divisor) {
		return s.compare(op, r.width, s.withConst(ir.And, r.width, r.dividend, r.divisor-1), s.int(0))
	}
	zeros := uint64(bits.TrailingZeros64(r.divisor))
	odd := r.divisor >> zeros
	inverse := odd
	for range 5 {
		inverse *= 2 - odd*inverse
	}
	test := ir.LeU
	if op == ir.Ne {
		test = ir.GtU
	}
	rank := s.withConst(ir.RotR, r.width, s.withConst(ir.Mul, r.width, r.dividend, inverse), zeros)
	return s.compare(test, r.width, rank, s.int(r.width.Mask()/r.divisor))
}
