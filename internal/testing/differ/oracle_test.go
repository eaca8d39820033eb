package differ_test

import (
	"math"
	"math/big"

	"github.com/cmmc/cmmc/cmm"
)

// The meaning of each operation, worked out on exact numbers and with none of cmm.Op.Eval.

func number(n int) *big.Int      { return big.NewInt(int64(n)) }
func power(n int) *big.Int       { return new(big.Int).Lsh(number(1), uint(n)) }
func unsigned(x uint64) *big.Int { return new(big.Int).SetUint64(x) }

func signed(t cmm.Type, x uint64) *big.Int {
	n := unsigned(x)
	if n.Bit(t.Bits()-1) == 1 {
		n.Sub(n, power(t.Bits()))
	}
	return n
}

func wrap(t cmm.Type, n *big.Int) uint64 { return new(big.Int).Mod(n, power(t.Bits())).Uint64() }
func high(t cmm.Type, n *big.Int) uint64 { return wrap(t, new(big.Int).Rsh(n, uint(t.Bits()))) }

func truth(holds bool) uint64 {
	if holds {
		return 1
	}
	return 0
}

func overflows(t cmm.Type, n *big.Int) uint64 { return truth(signed(t, wrap(t, n)).Cmp(n) != 0) }
func carries(t cmm.Type, n *big.Int) uint64   { return truth(unsigned(wrap(t, n)).Cmp(n) != 0) }

// gather builds a value from the bit that source gives for each place.
func gather(t cmm.Type, source func(place int) uint) uint64 {
	n := new(big.Int)
	for i := range t.Bits() {
		n.SetBit(n, i, source(i))
	}
	return n.Uint64()
}

func setPlaces(x *big.Int) (places []int) {
	for i := range x.BitLen() {
		if x.Bit(i) == 1 {
			places = append(places, i)
		}
	}
	return places
}

// meaning is op's result on operands, the first of which has type t. A divisor is not 0.
func meaning(op cmm.Op, result, t cmm.Type, x [3]uint64) uint64 {
	switch {
	case op == cmm.Select && x[0] != 0:
		return x[1]
	case op == cmm.Select:
		return x[2]
	case op == cmm.Bitcast:
		return x[0]
	case t.IsFloat():
		return floatMeaning(op, result, t, x)
	case op == cmm.I2F:
		return nearest(result, new(big.Rat).SetInt(signed(t, x[0])))
	case op.IsCondition():
		return conditionMeaning(op, t, x[0], x[1])
	case op >= cmm.Popcnt:
		return bitMeaning(op, t, unsigned(x[0]), unsigned(x[1]))
	}
	return wrap(result, integerMeaning(op, t, x))
}

func integerMeaning(op cmm.Op, t cmm.Type, x [3]uint64) *big.Int {
	a, b, z := unsigned(x[0]), unsigned(x[1]), new(big.Int)
	width, count := uint(t.Bits()), uint(x[1]%uint64(t.Bits()))
	switch op {
	case cmm.Add:
		return z.Add(a, b)
	case cmm.Sub:
		return z.Sub(a, b)
	case cmm.Mul:
		return z.Mul(a, b)
	case cmm.MulHi:
		return z.Rsh(z.Mul(signed(t, x[0]), signed(t, x[1])), width)
	case cmm.MulHiU:
		return z.Rsh(z.Mul(a, b), width)
	case cmm.Neg:
		return z.Neg(a)
	case cmm.And:
		return z.And(a, b)
	case cmm.Or:
		return z.Or(a, b)
	case cmm.Xor:
		return z.Xor(a, b)
	case cmm.Com:
		return z.Not(a)
	case cmm.Quot:
		return z.Quo(signed(t, x[0]), signed(t, x[1]))
	case cmm.Rem:
		return z.Rem(signed(t, x[0]), signed(t, x[1]))
	case cmm.DivU:
		return z.Quo(a, b)
	case cmm.ModU:
		return z.Rem(a, b)
	case cmm.DivWide:
		return z.Quo(z.Add(z.Lsh(a, width), b), unsigned(x[2]))
	case cmm.Shl:
		return z.Lsh(a, count)
	case cmm.ShrL:
		return z.Rsh(a, count)
	case cmm.ShrA:
		return z.Rsh(signed(t, x[0]), count)
	case cmm.RotL:
		return z.Rsh(z.Add(z.Lsh(a, width), a), width-count)
	case cmm.RotR:
		return z.Rsh(z.Add(z.Lsh(a, width), a), count)
	case cmm.Lobits, cmm.Zx:
		return a
	case cmm.Sx:
		return signed(t, x[0])
	}
	panic("no meaning for %" + op.String())
}

func conditionMeaning(op cmm.Op, t cmm.Type, x, y uint64) uint64 {
	a, b, z := signed(t, x), signed(t, y), new(big.Int)
	switch op {
	case cmm.AddOverflows:
		return overflows(t, z.Add(a, b))
	case cmm.SubOverflows:
		return overflows(t, z.Sub(a, b))
	case cmm.MulOverflows:
		return overflows(t, z.Mul(a, b))
	case cmm.LtU, cmm.LeU, cmm.GtU, cmm.GeU:
		a, b = unsigned(x), unsigned(y)
	}
	return ordered(op, a.Cmp(b))
}

func ordered(op cmm.Op, order int) uint64 {
	switch op {
	case cmm.Eq, cmm.FEq:
		return truth(order == 0)
	case cmm.Ne, cmm.FNe:
		return truth(order != 0)
	case cmm.Lt, cmm.LtU, cmm.FLt:
		return truth(order < 0)
	case cmm.Le, cmm.LeU, cmm.FLe:
		return truth(order <= 0)
	case cmm.Gt, cmm.GtU, cmm.FGt:
		return truth(order > 0)
	}
	return truth(order >= 0)
}

func bitMeaning(op cmm.Op, t cmm.Type, a, mask *big.Int) uint64 {
	z, last := new(big.Int), t.Bits()-1
	switch op {
	case cmm.Popcnt:
		return uint64(len(setPlaces(a)))
	case cmm.Clz:
		return uint64(t.Bits() - a.BitLen())
	case cmm.Ctz:
		return uint64(append(setPlaces(a), t.Bits())[0])
	case cmm.Bswap:
		return gather(t, func(i int) uint { return a.Bit((last-i)/8*8 + i%8) })
	case cmm.Bitrev:
		return gather(t, func(i int) uint { return a.Bit(last - i) })
	}
	for packed, place := range setPlaces(mask) {
		if op == cmm.Pdep {
			z.SetBit(z, place, a.Bit(packed))
		} else {
			z.SetBit(z, packed, a.Bit(place))
		}
	}
	return z.Uint64()
}

func nearest(t cmm.Type, exact *big.Rat) uint64 {
	if t == cmm.F32 {
		f, _ := exact.Float32()
		return uint64(math.Float32bits(f))
	}
	f, _ := exact.Float64()
	return math.Float64bits(f)
}

// floatMeaning leaves infinities, NaNs and the signs of zeros, which involve no rounding, to Go.
func floatMeaning(op cmm.Op, result, t cmm.Type, x [3]uint64) uint64 {
	a, b, c := t.Float(x[0]), t.Float(x[1]), t.Float(x[2])
	negated := func(i int) uint64 { return t.FloatBits(-t.Float(x[i])) }
	switch {
	case op == cmm.FMSub:
		return floatMeaning(cmm.FMA, result, t, [3]uint64{x[0], x[1], negated(2)})
	case op == cmm.FNMAdd:
		return floatMeaning(cmm.FMA, result, t, [3]uint64{x[0], negated(1), x[2]})
	case op == cmm.FNMSub:
		return floatMeaning(cmm.FMA, result, t, [3]uint64{x[0], negated(1), negated(2)})
	case op == cmm.FMin:
		return x[1-floatMeaning(cmm.FLt, cmm.I64, t, x)]
	case op == cmm.FMax:
		return x[1-floatMeaning(cmm.FGt, cmm.I64, t, x)]
	case op.IsCondition() && (math.IsNaN(a) || math.IsNaN(b)):
		return truth(op == cmm.FNe)
	case op.IsCondition():
		return ordered(op, big.NewFloat(a).Cmp(big.NewFloat(b)))
	case op == cmm.F2I:
		return saturated(result, a)
	}
	if exact := exactFloat(op, new(big.Rat).SetFloat64(a), new(big.Rat).SetFloat64(b),
		new(big.Rat).SetFloat64(c)); exact != nil && exact.Sign() != 0 {
		return nearest(result, exact)
	}
	return result.FloatBits(map[cmm.Op]float64{
		cmm.FAdd: a + b, cmm.FSub: a - b, cmm.FMul: a * b, cmm.FQuot: a / b, cmm.FNeg: -a, cmm.FAbs: math.Abs(a),
		cmm.FSqrt: math.Sqrt(a), cmm.FMA: math.FMA(a, b, c), cmm.F2F: a,
		cmm.FFloor: math.Floor(a), cmm.FCeil: math.Ceil(a), cmm.FTrunc: math.Trunc(a), cmm.FRound: math.RoundToEven(a),
	}[op])
}

func saturated(t cmm.Type, x float64) uint64 {
	if math.IsNaN(x) {
		return 0
	}
	limit := power(t.Bits() - 1)
	n, _ := big.NewFloat(max(-1e30, min(x, 1e30))).Int(nil)
	switch {
	case n.Cmp(limit) >= 0:
		n.Sub(limit, number(1))
	case n.CmpAbs(limit) > 0:
		n.Neg(limit)
	}
	return wrap(t, n)
}

// exactFloat is nil if an operand is, or if the result is no finite number.
func exactFloat(op cmm.Op, a, b, c *big.Rat) *big.Rat {
	if a == nil || b == nil || c == nil || op == cmm.FQuot && b.Sign() == 0 || op == cmm.FSqrt && a.Sign() <= 0 {
		return nil
	}
	z := new(big.Rat)
	floor := func(x *big.Rat) *big.Int { return new(big.Int).Div(x.Num(), x.Denom()) }
	switch op {
	case cmm.FAdd:
		z.Add(a, b)
	case cmm.FSub:
		z.Sub(a, b)
	case cmm.FMul:
		z.Mul(a, b)
	case cmm.FQuot:
		z.Quo(a, b)
	case cmm.FNeg:
		z.Neg(a)
	case cmm.FAbs:
		z.Abs(a)
	case cmm.FMA:
		z.Add(z.Mul(a, b), c)
	case cmm.FSqrt:
		root := new(big.Float).SetPrec(300).SetRat(a)
		root.Sqrt(root).Rat(z)
	case cmm.FFloor:
		z.SetInt(floor(a))
	case cmm.FCeil:
		z.Neg(z.SetInt(floor(z.Neg(a))))
	case cmm.FTrunc:
		z.SetInt(new(big.Int).Quo(a.Num(), a.Denom()))
	case cmm.FRound:
		n := floor(z.Add(a, big.NewRat(1, 2)))
		if z.IsInt() && n.Bit(0) == 1 {
			n.Sub(n, number(1))
		}
		z.SetInt(n)
	default:
		z.Set(a)
	}
	return z
}

// primitiveOps are the primitives that do what an operation does.
var primitiveOps = map[cmm.Prim]cmm.Op{
	cmm.PrimPopcnt: cmm.Popcnt, cmm.PrimClz: cmm.Clz, cmm.PrimCtz: cmm.Ctz, cmm.PrimPdep: cmm.Pdep, cmm.PrimPext: cmm.Pext,
	cmm.PrimBswap: cmm.Bswap, cmm.PrimBitrev: cmm.Bitrev, cmm.PrimRotL: cmm.RotL, cmm.PrimRotR: cmm.RotR,
	cmm.PrimSelect: cmm.Select, cmm.PrimFSelect: cmm.Select, cmm.PrimSqrt: cmm.FSqrt, cmm.PrimFAbs: cmm.FAbs, cmm.PrimFMA: cmm.FMA,
	cmm.PrimFloor: cmm.FFloor, cmm.PrimCeil: cmm.FCeil, cmm.PrimTrunc: cmm.FTrunc, cmm.PrimRound: cmm.FRound,
	cmm.PrimFloatToBits: cmm.Bitcast, cmm.PrimBitsToFloat: cmm.Bitcast,
}

func primitiveMeaning(p cmm.Primitive, x [3]uint64) [3]uint64 {
	t, z := p.Type, new(big.Int)
	if op, ok := primitiveOps[p.Prim]; ok {
		return [3]uint64{meaning(op, t, t, x)}
	}
	a, b, carry := unsigned(x[0]), unsigned(x[1]), unsigned(truth(x[2] != 0))
	both := func(first, second cmm.Op) [3]uint64 {
		return [3]uint64{meaning(first, t, t, x), meaning(second, t, t, x)}
	}
	switch p.Prim {
	case cmm.PrimMul2:
		z.Mul(signed(t, x[0]), signed(t, x[1]))
		return [3]uint64{overflows(t, z), high(t, z), wrap(t, z)}
	case cmm.PrimMulU2:
		return both(cmm.MulHiU, cmm.Mul)
	case cmm.PrimQuotRem:
		return both(cmm.Quot, cmm.Rem)
	case cmm.PrimQuotRemU:
		return both(cmm.DivU, cmm.ModU)
	case cmm.PrimQuotRemU2:
		z.QuoRem(z.Add(z.Lsh(a, uint(t.Bits())), b), unsigned(x[2]), a)
		return [3]uint64{wrap(t, z), wrap(t, a)}
	case cmm.PrimAdd2:
		return [3]uint64{high(t, z.Add(a, b)), wrap(t, z)}
	case cmm.PrimAddO:
		return both(cmm.Add, cmm.AddOverflows)
	case cmm.PrimSubO:
		return both(cmm.Sub, cmm.SubOverflows)
	case cmm.PrimMulO:
		return both(cmm.Mul, cmm.MulOverflows)
	case cmm.PrimAddC, cmm.PrimAdc:
		z.Add(z.Add(a, b), carry)
	case cmm.PrimSubC, cmm.PrimSbb:
		z.Sub(z.Sub(a, b), carry)
	case cmm.PrimMulOU:
		z.Mul(a, b)
	default:
		panic("no meaning for %" + p.String())
	}
	return [3]uint64{wrap(t, z), carries(t, z)}
}
