package ir

import (
	"math"
	"math/bits"
)

// Eval computes op on the bits of its operands, and is the definition of what each one means.
//
// The operand type is that of the first operand, or for Select that of the two choices. Bits above
// an operand's width are ignored, except that Select tests all of a. The value is zero above the
// width of result. Only division by zero is not ok.
func (op Op) Eval(result, operand Type, a, b, c uint64) (value uint64, ok bool) {
	mask := operand.Mask()
	switch {
	case op == Select:
		value = c
		if a != 0 {
			value = b
		}
	case op == DivWide && c == 0, op != DivWide && op.IsDivision() && b&mask == 0:
		return 0, false
	case op == Bitcast:
		value = a
	case operand.IsFloat():
		value = op.evalFloat(result, operand, a&mask, b, c)
	default:
		value = op.evalInt(result, operand, a&mask, b&mask, c)
	}
	return value & result.Mask(), true
}

func truth(holds bool) uint64 {
	if holds {
		return 1
	}
	return 0
}

func (op Op) evalInt(result, t Type, a, b, c uint64) uint64 {
	width := uint64(t.Bits())
	sa, sb, count := t.Signed(a), t.Signed(b), b&(width-1)
	switch op {
	case Add:
		return a + b
	case Sub:
		return a - b
	case Mul:
		return a * b
	case MulHi:
		return signedHigh(t, sa, sb)
	case MulHiU:
		high, low := bits.Mul64(a, b)
		return high | low>>width
	case Neg:
		return -a
	case And:
		return a & b
	case Or:
		return a | b
	case Xor:
		return a ^ b
	case Com:
		return ^a
	case Quot:
		return uint64(sa / sb)
	case Rem:
		return uint64(sa % sb)
	case DivU:
		return a / b
	case ModU:
		return a % b
	case DivWide:
		quotient, _ := bits.Div64(a%c, b, c)
		return quotient
	case Shl:
		return a << count
	case ShrL:
		return a >> count
	case ShrA:
		return uint64(sa >> count)
	case RotL:
		return a<<count | a>>(width-count)
	case RotR:
		return a>>count | a<<(width-count)
	case Eq:
		return truth(a == b)
	case Ne:
		return truth(a != b)
	case Lt:
		return truth(sa < sb)
	case Le:
		return truth(sa <= sb)
	case Gt:
		return truth(sa > sb)
	case Ge:
		return truth(sa >= sb)
	case LtU:
		return truth(a < b)
	case LeU:
		return truth(a <= b)
	case GtU:
		return truth(a > b)
	case GeU:
		return truth(a >= b)
	case AddOverflows:
		return truth(t.Signed(a+b) < sa != (sb < 0))
	case SubOverflows:
		return truth(t.Signed(a-b) < sa != (sb > 0))
	case MulOverflows:
		return truth(t.Signed(signedHigh(t, sa, sb)) != t.Signed(a*b)>>63)
	case Lobits, Zx:
		return a
	case Sx:
		return uint64(sa)
	case I2F:
		if result == F32 {
			return uint64(math.Float32bits(float32(sa))) // going by float64 would round twice
		}
		return math.Float64bits(float64(sa))
	case Popcnt:
		return uint64(bits.OnesCount64(a))
	case Clz:
		return width - uint64(bits.Len64(a))
	case Ctz:
		return min(width, uint64(bits.TrailingZeros64(a)))
	case Pdep, Pext:
		return op.moveBits(a, b)
	case Bswap:
		return bits.ReverseBytes64(a) >> (64 - width)
	case Bitrev:
		return bits.Reverse64(a) >> (64 - width)
	}
	panic("cmm: %" + op.String() + " does not apply to " + t.String())
}

// signedHigh is the upper half of the product of two integers of type t.
func signedHigh(t Type, a, b int64) uint64 {
	if t.Size() < WordSize {
		return uint64(a * b >> t.Bits())
	}
	high, _ := bits.Mul64(uint64(a), uint64(b))
	return high - uint64(a>>63&b) - uint64(b>>63&a)
}

// moveBits pairs the nth set bit of mask with bit n, and moves x's bits one way or the other.
func (op Op) moveBits(x, mask uint64) (moved uint64) {
	for packed := uint64(1); mask != 0; packed, mask = packed<<1, mask&(mask-1) {
		from, to := packed, mask&-mask
		if op == Pext {
			from, to = to, from
		}
		if x&from != 0 {
			moved |= to
		}
	}
	return moved
}

// Float reads bits as a float of type t.
func (t Type) Float(bits uint64) float64 {
	if t == F32 {
		return float64(math.Float32frombits(uint32(bits)))
	}
	return math.Float64frombits(bits)
}

// FloatBits is x rounded to the float type t.
func (t Type) FloatBits(x float64) uint64 {
	if t == F32 {
		return uint64(math.Float32bits(float32(x)))
	}
	return math.Float64bits(x)
}

// evalFloat works in float64, which has enough digits for one float32 operation to round rightly.
func (op Op) evalFloat(result, t Type, a, b, c uint64) uint64 {
	x, y, sign := t.Float(a), t.Float(b), uint64(1)<<(t.Bits()-1)
	switch op {
	case FEq:
		return truth(x == y)
	case FNe:
		return truth(x != y)
	case FLt:
		return truth(x < y)
	case FLe:
		return truth(x <= y)
	case FGt:
		return truth(x > y)
	case FGe:
		return truth(x >= y)
	case FAdd:
		return t.FloatBits(x + y)
	case FSub:
		return t.FloatBits(x - y)
	case FMul:
		return t.FloatBits(x * y)
	case FQuot:
		return t.FloatBits(x / y)
	case FNeg:
		return a ^ sign
	case FAbs:
		return a &^ sign
	case FSqrt:
		return t.FloatBits(math.Sqrt(x))
	case FMA:
		if t == F32 {
			return t.FloatBits(sumRoundedToOdd(float64(x*y), t.Float(c)))
		}
		return t.FloatBits(math.FMA(x, y, t.Float(c)))
	case FMSub:
		return FMA.evalFloat(result, t, a, b, c^sign)
	case FNMAdd:
		return FMA.evalFloat(result, t, a^sign, b, c)
	case FNMSub:
		return FMA.evalFloat(result, t, a^sign, b, c^sign)
	case FMin, FMax:
		if op == FMin && x < y || op == FMax && x > y {
			return a
		}
		return b
	case FFloor:
		return t.FloatBits(math.Floor(x))
	case FCeil:
		return t.FloatBits(math.Ceil(x))
	case FTrunc:
		return t.FloatBits(math.Trunc(x))
	case FRound:
		return t.FloatBits(math.RoundToEven(x))
	case F2F:
		return result.FloatBits(x)
	case F2I:
		return saturate(result, x)
	}
	panic("cmm: %" + op.String() + " does not apply to " + t.String())
}

// sumRoundedToOdd is x+y with the last bit set if it is inexact, which makes a second rounding,
// to float32, give what one rounding would.
func sumRoundedToOdd(x, y float64) float64 {
	sum := x + y
	fromY := sum - x
	lost := (x - (sum - fromY)) + (y - fromY)
	if lost == 0 || math.IsNaN(lost) || math.Float64bits(sum)&1 != 0 {
		return sum
	}
	return math.Nextafter(sum, math.Copysign(math.Inf(1), lost))
}

func saturate(t Type, x float64) uint64 {
	limit := uint64(1) << (t.Bits() - 1)
	switch {
	case math.IsNaN(x):
		return 0
	case x >= float64(limit):
		return limit - 1
	case x <= -float64(limit):
		return -limit
	}
	return uint64(int64(x))
}
