package opt

import (
	"math"
	"math/bits"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/ranges"
	"github.com/cmmc/cmmc/lower/ssa"
)

// ExpandDivision computes a division or remainder by a constant other than 0 with a multiplication by the
// reciprocal, after Granlund and Montgomery: for a byte x, x / 10 becomes x * 205 >> 11. What is known of
// the dividend allows a shorter factor. `build` makes each new value, as a scalar or for the vectoriser.
func ExpandDivision(f *ssa.Func, v ssa.Value, dividend ranges.Bounds, build func(ssa.Value) ssa.ID) ssa.ID {
	x := expansion{f, build}
	t, a := v.Type, v.Args[0]
	divisor, _ := f.ConstBits(v.Args[1])
	divisor &= t.Mask()
	isSigned := v.Op == ir.Quot || v.Op == ir.Rem
	var quotient ssa.ID
	if isSigned && (dividend.SignExtended(t).Low < 0 || t.Signed(divisor) < 0) {
		quotient = x.signedQuotient(t, a, t.Signed(divisor))
	} else {
		unsigned := a
		if dividend.May&^t.Mask() != 0 {
			unsigned = x.withConst(ir.And, ir.I64, a, t.Mask())
		}
		_, most := dividend.ZeroExtended(t).Unsigned()
		quotient = x.unsignedQuotient(unsigned, most, divisor)
	}
	if v.Op == ir.Rem || v.Op == ir.ModU {
		return x.op(ir.Sub, t, a, x.op(ir.Mul, t, quotient, v.Args[1]))
	}
	return quotient
}

// IsDivisionByConstant reports whether ExpandDivision takes v.
func IsDivisionByConstant(f *ssa.Func, v *ssa.Value) bool {
	return v.Op.IsDivision() && v.Op != ir.DivWide && !f.MayTrap(v)
}

type expansion struct {
	f     *ssa.Func
	build func(ssa.Value) ssa.ID
}

func (x expansion) op(op ir.Op, t ir.Type, a, b ssa.ID) ssa.ID {
	if op.IsCondition() {
		return x.build(ssa.Value{Op: op, Type: ir.I64, From: t, Args: [3]ssa.ID{a, b}})
	}
	return x.build(ssa.Value{Op: op, Type: t, Args: [3]ssa.ID{a, b}})
}

func (x expansion) withConst(op ir.Op, t ir.Type, a ssa.ID, k uint64) ssa.ID {
	if k == 0 && op.IsShiftOrRotation() && t == ir.I64 {
		return a
	}
	return x.op(op, t, a, x.f.Const(t, k))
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

func (x expansion) unsignedQuotient(a ssa.ID, most, d uint64) ssa.ID {
	const t = ir.I64
	if ranges.IsPowerOfTwo(d) {
		return x.withConst(ir.ShrL, t, a, uint64(bits.TrailingZeros64(d)))
	}
	if most/2 < d {
		return x.withConst(ir.GeU, t, a, d)
	}
	size, length := bits.Len64(most), bits.Len64(d)
	for shift := length; size <= 32 && shift <= min(size+length, 63); shift++ {
		if m, ok := reciprocal(d, most, shift); ok && bits.Len64(m)+size <= 64 {
			return x.withConst(ir.ShrL, t, x.withConst(ir.Mul, t, a, m), uint64(shift))
		}
	}
	for _, shift := range [...]int{64, 63 + length} {
		if m, ok := reciprocal(d, most, shift); ok {
			return x.withConst(ir.ShrL, t, x.withConst(ir.MulHiU, t, a, m), uint64(shift-64))
		}
	}
	if zeros := uint64(bits.TrailingZeros64(d)); zeros > 0 {
		return x.unsignedQuotient(x.withConst(ir.ShrL, t, a, zeros), most>>zeros, d>>zeros)
	}
	// The reciprocal has 65 bits: its top one adds a, by way of an average that cannot overflow.
	m, _ := bits.Div64(1<<length-d, 0, d)
	part := x.withConst(ir.MulHiU, t, a, m+1)
	average := x.op(ir.Add, t, x.withConst(ir.ShrL, t, x.op(ir.Sub, t, a, part), 1), part)
	return x.withConst(ir.ShrL, t, average, uint64(length-1))
}

func (x expansion) signedQuotient(t ir.Type, a ssa.ID, divisor int64) ssa.ID {
	width := uint64(t.Bits())
	d := uint64(divisor)
	switch {
	case divisor == t.Signed(1<<(width-1)):
		return x.withConst(ir.Eq, t, a, d)
	case divisor < 0:
		return x.op(ir.Neg, t, x.signedQuotient(t, a, -divisor), 0)
	case d == 1:
		return x.withConst(ir.And, ir.I64, a, t.Mask())
	case d == 2:
		return x.withConst(ir.ShrA, t, x.op(ir.Add, t, a, x.withConst(ir.ShrL, t, a, width-1)), 1)
	}
	sign, length := x.withConst(ir.ShrA, t, a, width-1), bits.Len64(d)
	if ranges.IsPowerOfTwo(d) {
		n := uint64(length - 1)
		return x.withConst(ir.ShrA, t, x.op(ir.Add, t, a, x.withConst(ir.ShrL, t, sign, width-n)), n)
	}
	shift := int(width) - 2 + length
	m, ok := reciprocal(d, 1<<(width-1), shift)
	if !ok {
		shift++
		m, _ = reciprocal(d, 1<<(width-1), shift)
	}
	var floor ssa.ID
	if t == ir.I32 {
		product := x.withConst(ir.Mul, ir.I64, x.build(ssa.Value{Op: ir.Sx, Type: ir.I64, From: t, Args: [3]ssa.ID{a}}), m)
		floor = x.withConst(ir.ShrA, ir.I64, product, uint64(shift))
	} else {
		floor = x.withConst(ir.MulHi, t, a, m)
		if int64(m) < 0 {
			floor = x.op(ir.Add, t, floor, a)
		}
		floor = x.withConst(ir.ShrA, t, floor, uint64(shift-64))
	}
	return x.op(ir.Sub, t, floor, sign)
}
