// Package ranges finds the known bits and the range of integers, and the outcomes of comparisons.
//
// [Bounds] is the lattice and [OfOperation] its one transfer function. There are three ways to apply it:
// [Evident] looks a few operands deep, [Info] solves a whole procedure with its loops, and the simplifier
// applies it as it walks, adding what each branch has shown.
package ranges

import (
	"math"
	"math/bits"

	"github.com/cmmc/cmmc/internal/ir"
)

// Bounds is what is known of all 64 bits of a value.
type Bounds struct {
	May, Must uint64 // the bits that can be set, and those that are
	Low, High int64
}

// These are the bounds of an unknown value, of none, and of a truth.
var (
	Anything = Bounds{May: math.MaxUint64, Low: math.MinInt64, High: math.MaxInt64}
	Nothing  = Bounds{Must: math.MaxUint64, Low: math.MaxInt64, High: math.MinInt64}
	Boolean  = Bounds{May: 1, High: 1}
)

// Exactly is the bounds of a constant.
func Exactly(k uint64) Bounds { return Bounds{k, k, int64(k), int64(k)} }

// IsExact reports whether the value is a constant, which is then both May and Must.
func (b Bounds) IsExact() bool { return b.May == b.Must }

// Between is the bounds of a signed number from low to high.
func Between(low, high int64) Bounds { return Bounds{math.MaxUint64, 0, low, high}.Tightened() }

const signBit = 1 << 63

// WithBits is the bounds of a number that has all the bits of `must`, and none outside `may`.
func WithBits(may, must uint64) Bounds {
	return Bounds{may, must, int64(must | may&signBit), int64(may&^signBit | must&signBit)}
}

// Tightened lets the bits and the range inform each other.
func (b Bounds) Tightened() Bounds {
	allowed := WithBits(b.May, b.Must)
	b.Low, b.High = max(b.Low, allowed.Low), min(b.High, allowed.High)
	if b.Low > b.High { // in code that cannot run
		return Anything
	}
	varying := uint64(1)<<bits.Len64(uint64(b.Low^b.High)) - 1
	b.May &= uint64(b.Low) | varying
	b.Must |= uint64(b.Low) &^ varying
	return b
}

// Union holds for a value that is within either.
func (b Bounds) Union(c Bounds) Bounds {
	return Bounds{b.May | c.May, b.Must & c.Must, min(b.Low, c.Low), max(b.High, c.High)}
}

// Intersect holds for a value that is within both.
func (b Bounds) Intersect(c Bounds) Bounds {
	return Bounds{b.May & c.May, b.Must | c.Must, max(b.Low, c.Low), min(b.High, c.High)}.Tightened()
}

// Unsigned gives the range of the value as an unsigned number.
func (b Bounds) Unsigned() (low, high uint64) {
	if b.Low < 0 && b.High >= 0 {
		return b.Must, b.May
	}
	return uint64(b.Low), uint64(b.High)
}

// Fits reports whether the value is the sign extension of its low bits.
func (b Bounds) Fits(t ir.Type) bool {
	return b.Low == t.Signed(uint64(b.Low)) && b.High == t.Signed(uint64(b.High))
}

// ZeroExtended is the bounds after the bits above t are cleared.
func (b Bounds) ZeroExtended(t ir.Type) Bounds {
	if t == ir.I64 || b.May&^t.Mask() == 0 {
		return b
	}
	may, must := b.May&t.Mask(), b.Must&t.Mask()
	return Bounds{may, must, int64(must), int64(may)}
}

// SignExtended is the bounds after the bits above t are filled with its sign.
func (b Bounds) SignExtended(t ir.Type) Bounds {
	if t == ir.I64 || b.Fits(t) {
		return b
	}
	half := int64(t.Mask() >> 1)
	return Bounds{uint64(t.Signed(b.May)), uint64(t.Signed(b.Must)), -half - 1, half}.Tightened()
}

// Complement is the bounds after every bit is flipped.
func (b Bounds) Complement() Bounds { return Bounds{^b.Must, ^b.May, ^b.High, ^b.Low} }

// Plus is the bounds of a sum, with a carry of 0 or 1.
func (b Bounds) Plus(c Bounds, carry uint64) Bounds {
	most, least := b.May+c.May+carry, b.Must+c.Must+carry
	known := ^((b.May ^ b.Must) | (c.May ^ c.Must) | (most ^ b.May ^ c.May ^ least ^ b.Must ^ c.Must))
	sum := Bounds{most | ^known, least & known, math.MinInt64, math.MaxInt64}
	low, high := b.Low+c.Low+int64(carry), b.High+c.High+int64(carry)
	if (b.Low^low)&(c.Low^low) >= 0 && (b.High^high)&(c.High^high) >= 0 {
		sum.Low, sum.High = low, high
	}
	return sum.Tightened()
}

// MagnitudeBits is how many bits the value needs besides its sign.
func (b Bounds) MagnitudeBits() int {
	return bits.Len64(uint64(b.Low^b.Low>>63) | uint64(b.High^b.High>>63))
}

// Times is the bounds of a product.
func (b Bounds) Times(c Bounds) Bounds {
	product := Anything
	product.May <<= bits.TrailingZeros64(b.May) + bits.TrailingZeros64(c.May)
	if b.MagnitudeBits()+c.MagnitudeBits() < 63 {
		p, q, r, t := b.Low*c.Low, b.Low*c.High, b.High*c.Low, b.High*c.High
		product.Low, product.High = min(p, q, r, t), max(p, q, r, t)
	}
	return product.Tightened()
}

// AtMost is the bounds of an unsigned number up to high.
func AtMost(high uint64) Bounds {
	if high > math.MaxInt64 {
		return Anything
	}
	return Between(0, int64(high))
}

// ofSymbol says that what the module defines is not at 0, and that procedures are at even addresses.
func ofSymbol(kind ir.SymbolKind) Bounds {
	switch kind {
	case ir.ProcSymbol:
		return Bounds{math.MaxInt64 - 1, 0, 2, math.MaxInt64 - 1}
	case ir.DataSymbol, ir.LabelSymbol:
		return Between(1, math.MaxInt64)
	}
	return Anything
}

// ShiftBounds is the bounds of a shift at type t. It may be wrong about the bits above t.
func ShiftBounds(op ir.Op, t ir.Type, a, count Bounds) Bounds {
	n, known := count.May&uint64(t.Bits()-1), count.IsExact()
	switch {
	case op == ir.Shl && known:
		shifted := Bounds{a.May << n, a.Must << n, math.MinInt64, math.MaxInt64}
		if a.MagnitudeBits()+int(n) < 64 {
			shifted.Low, shifted.High = a.Low<<n, a.High<<n
		}
		return shifted.Tightened()
	case op == ir.Shl:
		return WithBits(math.MaxUint64<<bits.TrailingZeros64(a.May), 0)
	case op == ir.ShrA:
		a = a.SignExtended(t)
		if known {
			return Bounds{uint64(int64(a.May) >> n), uint64(int64(a.Must) >> n), a.Low >> n, a.High >> n}
		}
		return Between(min(a.Low, 0), max(a.High, 0))
	}
	a = a.ZeroExtended(t)
	low, high := a.Unsigned()
	if known && n > 0 {
		return Bounds{a.May >> n, a.Must >> n, int64(low >> n), int64(high >> n)}
	}
	return AtMost(high)
}

// DivisionBounds is the bounds of a quotient or a remainder at type t. It may be wrong about the bits above t.
func DivisionBounds(op ir.Op, t ir.Type, a, b Bounds) Bounds {
	if op == ir.DivU || op == ir.ModU {
		_, dividend := a.ZeroExtended(t).Unsigned()
		least, most := b.ZeroExtended(t).Unsigned()
		if op == ir.DivU {
			return AtMost(dividend / max(least, 1))
		}
		return AtMost(min(dividend, most-1))
	}
	a, b = a.SignExtended(t), b.SignExtended(t)
	switch {
	case b.Low <= 0:
		return Anything
	case op == ir.Quot:
		return Between(min(a.Low/b.Low, 0), max(a.High/b.Low, 0))
	}
	return Between(max(min(a.Low, 0), 1-b.High), min(max(a.High, 0), b.High-1))
}

// FitsInt32 reports whether x is the sign extension of its low half.
func FitsInt32(x int64) bool { return x == int64(int32(x)) }

// IsPowerOfTwo reports whether x has exactly one bit set.
func IsPowerOfTwo(x uint64) bool { return x != 0 && x&(x-1) == 0 }
