//go:build linux

package differ_test

import (
	"math"
	"math/big"

	"github.com/cmmc/cmmc/internal/ir"
)

// The meaning of each operation, worked out on exact numbers and with none of cmm.Op.Eval.

func number(n int) *big.Int      { return big.NewInt(int64(n)) }
func power(n int) *big.Int       { return new(big.Int).Lsh(number(1), uint(n)) }
func unsigned(x uint64) *big.Int { return new(big.Int).SetUint64(x) }

func signed(t ir.Type, x uint64) *big.Int {
	n := unsigned(x)
	if n.Bit(t.Bits()-1) == 1 {
		n.Sub(n, power(t.Bits()))
	}
	return n
}

func wrap(t ir.Type, n *big.Int) uint64 { return new(big.Int).Mod(n, power(t.Bits())).Uint64() }
func high(t ir.Type, n *big.Int) uint64 { return wrap(t, new(big.Int).Rsh(n, uint(t.Bits()))) }

func truth(holds bool) uint64 {
	if holds {
		return 1
	}
	return 0
}

func overflows(t ir.Type, n *big.Int) uint64 { return truth(signed(t, wrap(t, n)).Cmp(n) != 0) }
func carries(t ir.Type, n *big.Int) uint64   { return truth(unsigned(wrap(t, n)).Cmp(n) != 0) }

// gather builds a value from the bit that source gives for each place.
func gather(t ir.Type, source func(place int) uint) uint64 {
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
func meaning(op ir.Op, result, t ir.Type, x [3]uint64) uint64 {
	switch {
	case op == ir.Select && x[0] != 0:
		return x[1]
	case op == ir.Select:
		return x[2]
	case op == ir.Bitcast:
		return x[0]
	case t.IsFloat():
		return floatMeaning(op, result, t, x)
	case op == ir.I2F:
		return nearest(result, new(big.Rat).SetInt(signed(t, x[0])))
	case op.IsCondition():
		return conditionMeaning(op, t, x[0], x[1])
	case op >= ir.Popcnt:
		return bitMeaning(op, t, unsigned(x[0]), unsigned(x[1]))
	}
	return wrap(result, integerMeaning(op, t, x))
}

func integerMeaning(op ir.Op, t ir.Type, x [3]uint64) *big.Int {
	a, b, z := unsigned(x[0]), unsigned(x[1]), new(big.Int)
	width, count := uint(t.Bits()), uint(x[1]%uint64(t.Bits()))
	switch op {
	case ir.Add:
		return z.Add(a, b)
	case ir.Sub:
		return z.Sub(a, b)
	case ir.Mul:
		return z.Mul(a, b)
	case ir.MulHi:
		return z.Rsh(z.Mul(signed(t, x[0]), signed(t, x[1])), width)
	case ir.MulHiU:
		return z.Rsh(z.Mul(a, b), width)
	case ir.Neg:
		return z.Neg(a)
	case ir.And:
		return z.And(a, b)
	case ir.Or:
		return z.Or(a, b)
	case ir.Xor:
		return z.Xor(a, b)
	case ir.Com:
		return z.Not(a)
	case ir.Quot:
		return z.Quo(signed(t, x[0]), signed(t, x[1]))
	case ir.Rem:
		return z.Rem(signed(t, x[0]), signed(t, x[1]))
	case ir.DivU:
		return z.Quo(a, b)
	case ir.ModU:
		return z.Rem(a, b)
	case ir.DivWide:
		return z.Quo(z.Add(z.Lsh(a, width), b), unsigned(x[2]))
	case ir.Shl:
		return z.Lsh(a, count)
	case ir.ShrL:
		return z.Rsh(a, count)
	case ir.ShrA:
		return z.Rsh(signed(t, x[0]), count)
	case ir.RotL:
		return z.Rsh(z.Add(z.Lsh(a, width), a), width-count)
	case ir.RotR:
		return z.Rsh(z.Add(z.Lsh(a, width), a), count)
	case ir.Lobits, ir.Zx:
		return a
	case ir.Sx:
		return signed(t, x[0])
	}
	panic("no meaning for %" + op.String())
}

func conditionMeaning(op ir.Op, t ir.Type, x, y uint64) uint64 {
	a, b, z := signed(t, x), signed(t, y), new(big.Int)
	switch op {
	case ir.AddOverflows:
		return overflows(t, z.Add(a, b))
	case ir.SubOverflows:
		return overflows(t, z.Sub(a, b))
	case ir.MulOverflows:
		return overflows(t, z.Mul(a, b))
	case ir.LtU, ir.LeU, ir.GtU, ir.GeU:
		a, b = unsigned(x), unsigned(y)
	}
	return ordered(op, a.Cmp(b))
}

func ordered(op ir.Op, order int) uint64 {
	switch op {
	case ir.Eq, ir.FEq:
		return truth(order == 0)
	case ir.Ne, ir.FNe:
		return truth(order != 0)
	case ir.Lt, ir.LtU, ir.FLt:
		return truth(order < 0)
	case ir.Le, ir.LeU, ir.FLe:
		return truth(order <= 0)
	case ir.Gt, ir.GtU, ir.FGt:
		return truth(order > 0)
	}
	return truth(order >= 0)
}

func bitMeaning(op ir.Op, t ir.Type, a, mask *big.Int) uint64 {
	z, last := new(big.Int), t.Bits()-1
	switch op {
	case ir.Popcnt:
		return uint64(len(setPlaces(a)))
	case ir.Clz:
		return uint64(t.Bits() - a.BitLen())
	case ir.Ctz:
		return uint64(append(setPlaces(a), t.Bits())[0])
	case ir.Bswap:
		return gather(t, func(i int) uint { return a.Bit((last-i)/8*8 + i%8) })
	case ir.Bitrev:
		return gather(t, func(i int) uint { return a.Bit(last - i) })
	}
	for packed, place := range setPlaces(mask) {
		if op == ir.Pdep {
			z.SetBit(z, place, a.Bit(packed))
		} else {
			z.SetBit(z, packed, a.Bit(place))
		}
	}
	return z.Uint64()
}

func nearest(t ir.Type, exact *big.Rat) uint64 {
	if t == ir.F32 {
		f, _ := exact.Float32()
		return uint64(math.Float32bits(f))
	}
	f, _ := exact.Float64()
	return math.Float64bits(f)
}

// floatMeaning leaves infinities, NaNs and the signs of zeros, which involve no rounding, to Go.
func floatMeaning(op ir.Op, result, t ir.Type, x [3]uint64) uint64 {
	a, b, c := t.Float(x[0]), t.Float(x[1]), t.Float(x[2])
	negated := func(i int) uint64 { return t.FloatBits(-t.Float(x[i])) }
	switch {
	case op == ir.FMSub:
		return floatMeaning(ir.FMA, result, t, [3]uint64{x[0], x[1], negated(2)})
	case op == ir.FNMAdd:
		return floatMeaning(ir.FMA, result, t, [3]uint64{x[0], negated(1), x[2]})
	case op == ir.FNMSub:
		return floatMeaning(ir.FMA, result, t, [3]uint64{x[0], negated(1), negated(2)})
	case op == ir.FMin:
		return x[1-floatMeaning(ir.FLt, ir.I64, t, x)]
	case op == ir.FMax:
		return x[1-floatMeaning(ir.FGt, ir.I64, t, x)]
	case op.IsCondition() && (math.IsNaN(a) || math.IsNaN(b)):
		return truth(op == ir.FNe)
	case op.IsCondition():
		return ordered(op, big.NewFloat(a).Cmp(big.NewFloat(b)))
	case op == ir.F2I:
		return saturated(result, a)
	}
	if exact := exactFloat(op, new(big.Rat).SetFloat64(a), new(big.Rat).SetFloat64(b),
		new(big.Rat).SetFloat64(c)); exact != nil && exact.Sign() != 0 {
		return nearest(result, exact)
	}
	return result.FloatBits(map[ir.Op]float64{
		ir.FAdd: a + b, ir.FSub: a - b, ir.FMul: a * b, ir.FQuot: a / b, ir.FNeg: -a, ir.FAbs: math.Abs(a),
		ir.FSqrt: math.Sqrt(a), ir.FMA: math.FMA(a, b, c), ir.F2F: a,
		ir.FFloor: math.Floor(a), ir.FCeil: math.Ceil(a), ir.FTrunc: math.Trunc(a), ir.FRound: math.RoundToEven(a),
	}[op])
}

func saturated(t ir.Type, x float64) uint64 {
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
func exactFloat(op ir.Op, a, b, c *big.Rat) *big.Rat {
	if a == nil || b == nil || c == nil || op == ir.FQuot && b.Sign() == 0 || op == ir.FSqrt && a.Sign() <= 0 {
		return nil
	}
	z := new(big.Rat)
	floor := func(x *big.Rat) *big.Int { return new(big.Int).Div(x.Num(), x.Denom()) }
	switch op {
	case ir.FAdd:
		z.Add(a, b)
	case ir.FSub:
		z.Sub(a, b)
	case ir.FMul:
		z.Mul(a, b)
	case ir.FQuot:
		z.Quo(a, b)
	case ir.FNeg:
		z.Neg(a)
	case ir.FAbs:
		z.Abs(a)
	case ir.FMA:
		z.Add(z.Mul(a, b), c)
	case ir.FSqrt:
		root := new(big.Float).SetPrec(300).SetRat(a)
		root.Sqrt(root).Rat(z)
	case ir.FFloor:
		z.SetInt(floor(a))
	case ir.FCeil:
		z.Neg(z.SetInt(floor(z.Neg(a))))
	case ir.FTrunc:
		z.SetInt(new(big.Int).Quo(a.Num(), a.Denom()))
	case ir.FRound:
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
var primitiveOps = map[ir.Prim]ir.Op{
	ir.PrimPopcnt: ir.Popcnt, ir.PrimClz: ir.Clz, ir.PrimCtz: ir.Ctz, ir.PrimPdep: ir.Pdep, ir.PrimPext: ir.Pext,
	ir.PrimBswap: ir.Bswap, ir.PrimBitrev: ir.Bitrev, ir.PrimRotL: ir.RotL, ir.PrimRotR: ir.RotR,
	ir.PrimSelect: ir.Select, ir.PrimFSelect: ir.Select, ir.PrimSqrt: ir.FSqrt, ir.PrimFAbs: ir.FAbs, ir.PrimFMA: ir.FMA,
	ir.PrimFloor: ir.FFloor, ir.PrimCeil: ir.FCeil, ir.PrimTrunc: ir.FTrunc, ir.PrimRound: ir.FRound,
	ir.PrimFloatToBits: ir.Bitcast, ir.PrimBitsToFloat: ir.Bitcast,
}

func primitiveMeaning(p ir.Primitive, x [3]uint64) [3]uint64 {
	t, z := p.Type, new(big.Int)
	if op, ok := primitiveOps[p.Prim]; ok {
		return [3]uint64{meaning(op, t, t, x)}
	}
	a, b, carry := unsigned(x[0]), unsigned(x[1]), unsigned(truth(x[2] != 0))
	both := func(first, second ir.Op) [3]uint64 {
		return [3]uint64{meaning(first, t, t, x), meaning(second, t, t, x)}
	}
	switch p.Prim {
	case ir.PrimMul2:
		z.Mul(signed(t, x[0]), signed(t, x[1]))
		return [3]uint64{overflows(t, z), high(t, z), wrap(t, z)}
	case ir.PrimMulU2:
		return both(ir.MulHiU, ir.Mul)
	case ir.PrimQuotRem:
		return both(ir.Quot, ir.Rem)
	case ir.PrimQuotRemU:
		return both(ir.DivU, ir.ModU)
	case ir.PrimQuotRemU2:
		z.QuoRem(z.Add(z.Lsh(a, uint(t.Bits())), b), unsigned(x[2]), a)
		return [3]uint64{wrap(t, z), wrap(t, a)}
	case ir.PrimAdd2:
		return [3]uint64{high(t, z.Add(a, b)), wrap(t, z)}
	case ir.PrimAddO:
		return both(ir.Add, ir.AddOverflows)
	case ir.PrimSubO:
		return both(ir.Sub, ir.SubOverflows)
	case ir.PrimMulO:
		return both(ir.Mul, ir.MulOverflows)
	case ir.PrimAddC, ir.PrimAdc:
		z.Add(z.Add(a, b), carry)
	case ir.PrimSubC, ir.PrimSbb:
		z.Sub(z.Sub(a, b), carry)
	case ir.PrimMulOU:
		z.Mul(a, b)
	default:
		panic("no meaning for %" + p.String())
	}
	return [3]uint64{wrap(t, z), carries(t, z)}
}
