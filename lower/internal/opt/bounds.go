package opt

import (
	"math"
	"math/bits"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// bounds is what is known of all 64 bits of a value.
type bounds struct {
	may, must uint64 // the bits that can be set, and those that are
	low, high int64
}

var (
	anything = bounds{may: math.MaxUint64, low: math.MinInt64, high: math.MaxInt64}
	nothing  = bounds{must: math.MaxUint64, low: math.MaxInt64, high: math.MinInt64}
)

func exactly(k uint64) bounds { return bounds{k, k, int64(k), int64(k)} }

func between(low, high int64) bounds { return bounds{math.MaxUint64, 0, low, high}.tightened() }

const signBit = 1 << 63

func withBits(may, must uint64) bounds {
	return bounds{may, must, int64(must | may&signBit), int64(may&^signBit | must&signBit)}
}

// tightened lets the bits and the range inform each other.
func (b bounds) tightened() bounds {
	allowed := withBits(b.may, b.must)
	b.low, b.high = max(b.low, allowed.low), min(b.high, allowed.high)
	if b.low > b.high { // in code that cannot run
		return anything
	}
	varying := uint64(1)<<bits.Len64(uint64(b.low^b.high)) - 1
	b.may &= uint64(b.low) | varying
	b.must |= uint64(b.low) &^ varying
	return b
}

func (b bounds) union(c bounds) bounds {
	return bounds{b.may | c.may, b.must & c.must, min(b.low, c.low), max(b.high, c.high)}
}

func (b bounds) intersect(c bounds) bounds {
	return bounds{b.may & c.may, b.must | c.must, max(b.low, c.low), min(b.high, c.high)}.tightened()
}

func (b bounds) unsigned() (low, high uint64) {
	if b.low < 0 && b.high >= 0 {
		return b.must, b.may
	}
	return uint64(b.low), uint64(b.high)
}

// fits reports whether the value is the sign extension of its low bits.
func (b bounds) fits(t ir.Type) bool {
	return b.low == t.Signed(uint64(b.low)) && b.high == t.Signed(uint64(b.high))
}

func (b bounds) zeroExtended(t ir.Type) bounds {
	if t == ir.I64 || b.may&^t.Mask() == 0 {
		return b
	}
	may, must := b.may&t.Mask(), b.must&t.Mask()
	return bounds{may, must, int64(must), int64(may)}
}

func (b bounds) signExtended(t ir.Type) bounds {
	if t == ir.I64 || b.fits(t) {
		return b
	}
	half := int64(t.Mask() >> 1)
	return bounds{uint64(t.Signed(b.may)), uint64(t.Signed(b.must)), -half - 1, half}.tightened()
}

func (b bounds) complement() bounds { return bounds{^b.must, ^b.may, ^b.high, ^b.low} }

func (b bounds) plus(c bounds, carry uint64) bounds {
	most, least := b.may+c.may+carry, b.must+c.must+carry
	known := ^((b.may ^ b.must) | (c.may ^ c.must) | (most ^ b.may ^ c.may ^ least ^ b.must ^ c.must))
	sum := bounds{most | ^known, least & known, math.MinInt64, math.MaxInt64}
	low, high := b.low+c.low+int64(carry), b.high+c.high+int64(carry)
	if (b.low^low)&(c.low^low) >= 0 && (b.high^high)&(c.high^high) >= 0 {
		sum.low, sum.high = low, high
	}
	return sum.tightened()
}

func (b bounds) magnitudeBits() int {
	return bits.Len64(uint64(b.low^b.low>>63) | uint64(b.high^b.high>>63))
}

func (b bounds) times(c bounds) bounds {
	product := anything
	product.may <<= bits.TrailingZeros64(b.may) + bits.TrailingZeros64(c.may)
	if b.magnitudeBits()+c.magnitudeBits() < 63 {
		p, q, r, t := b.low*c.low, b.low*c.high, b.high*c.low, b.high*c.high
		product.low, product.high = min(p, q, r, t), max(p, q, r, t)
	}
	return product.tightened()
}

func atMost(high uint64) bounds {
	if high > math.MaxInt64 {
		return anything
	}
	return between(0, int64(high))
}

// symbolBounds says that what the module defines is not at 0, and that procedures are at even addresses.
func symbolBounds(kind ir.SymbolKind) bounds {
	switch kind {
	case ir.ProcSymbol:
		return bounds{math.MaxInt64 - 1, 0, 2, math.MaxInt64 - 1}
	case ir.DataSymbol:
		return between(1, math.MaxInt64)
	}
	return anything
}

// boundsOf derives the bounds of an operation from those of its operands.
func (s *simplifier) boundsOf(v *ssa.Value) bounds {
	switch {
	case v.Type.IsFloat():
		return anything
	case v.Op.IsCondition():
		return bounds{may: 1, high: 1}
	case (v.Op == ir.Add || v.Op == ir.Sub || v.Op == ir.Xor) &&
		(s.values[v.Args[0]].bounds == anything || s.values[v.Args[1]].bounds == anything):
		return anything.zeroExtended(v.Type)
	}
	return s.wideBounds(v).zeroExtended(v.Type)
}

// wideBounds may be wrong about the bits above v's type.
func (s *simplifier) wideBounds(v *ssa.Value) bounds {
	a, b, t := s.values[v.Args[0]].bounds, s.values[v.Args[1]].bounds, v.Type
	switch v.Op {
	case ir.Add:
		if t == ir.I32 && b.low == b.high {
			b = exactly(uint64(t.Signed(b.may)))
		}
		return a.plus(b, 0)
	case ir.Sub:
		return a.plus(b.complement(), 1)
	case ir.Neg:
		return exactly(0).plus(a.complement(), 1)
	case ir.Com:
		return a.complement()
	case ir.Mul:
		return a.times(b)
	case ir.And:
		return withBits(a.may&b.may, a.must&b.must)
	case ir.Or:
		return withBits(a.may|b.may, a.must|b.must)
	case ir.Xor:
		return withBits((a.may|b.may)&^(a.must&b.must), a.must&^b.may|b.must&^a.may)
	case ir.Shl, ir.ShrL, ir.ShrA:
		return shiftBounds(v.Op, t, a, b)
	case ir.DivU, ir.ModU, ir.Quot, ir.Rem:
		return divisionBounds(v.Op, t, a, b)
	case ir.Sx:
		return a.signExtended(v.From)
	case ir.Popcnt, ir.Clz, ir.Ctz:
		return between(0, int64(t.Bits()))
	case ir.Select:
		return b.union(s.values[v.Args[2]].bounds)
	}
	return anything
}

func shiftBounds(op ir.Op, t ir.Type, a, count bounds) bounds {
	n, known := count.may&uint64(t.Bits()-1), count.low == count.high
	switch {
	case op == ir.Shl && known:
		shifted := bounds{a.may << n, a.must << n, math.MinInt64, math.MaxInt64}
		if a.magnitudeBits()+int(n) < 64 {
			shifted.low, shifted.high = a.low<<n, a.high<<n
		}
		return shifted.tightened()
	case op == ir.Shl:
		return withBits(math.MaxUint64<<bits.TrailingZeros64(a.may), 0)
	case op == ir.ShrA:
		if a = a.signExtended(t); known {
			return bounds{uint64(int64(a.may) >> n), uint64(int64(a.must) >> n), a.low >> n, a.high >> n}
		}
		return between(min(a.low, 0), max(a.high, 0))
	}
	a = a.zeroExtended(t)
	low, high := a.unsigned()
	if known && n > 0 {
		return bounds{a.may >> n, a.must >> n, int64(low >> n), int64(high >> n)}
	}
	return atMost(high)
}

func divisionBounds(op ir.Op, t ir.Type, a, b bounds) bounds {
	if op == ir.DivU || op == ir.ModU {
		_, dividend := a.zeroExtended(t).unsigned()
		least, most := b.zeroExtended(t).unsigned()
		if op == ir.DivU {
			return atMost(dividend / max(least, 1))
		}
		return atMost(min(dividend, most-1))
	}
	switch a, b = a.signExtended(t), b.signExtended(t); {
	case b.low <= 0:
		return anything
	case op == ir.Quot:
		return between(min(a.low/b.low, 0), max(a.high/b.low, 0))
	}
	return between(max(min(a.low, 0), 1-b.high), min(max(a.high, 0), b.high-1))
}

// narrow adds to what is known of a value everywhere.
func (s *simplifier) narrow(id ssa.ID, known bounds) {
	s.values[id].bounds = s.values[id].intersect(known)
}
