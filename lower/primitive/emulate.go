package primitive

import "github.com/cmmc/cmmc/internal/ir"

// emulate computes an op that the core lacks at its operands' width. None of these has a loop, which
// would be a preemption point that the program did not write.
func (b *builder) emulate(op ir.Op, operands []value) value {
	args := b.holdAll(operands)
	x := args[0]
	t := b.typeOf(x).Plain()
	if t.Size() < ir.I32.Size() {
		return b.widened(op, t, args)
	}
	switch op {
	case ir.Popcnt:
		return b.popcnt(x)
	case ir.Pdep:
		return b.resize(ir.Zx, ir.I64, b.deposit(x, args[1]))
	case ir.Pext:
		return b.resize(ir.Zx, ir.I64, b.extract(x, args[1]))
	case ir.Bitrev:
		return b.op(ir.Bswap, b.reverseWithinBytes(x))
	case ir.DivWide:
		return b.divideWide(x, args[1], args[2])
	case ir.FMA:
		// The C library rounds once, and uses the instruction if the CPU that it runs on has it.
		return b.callMath("fma", t, args)
	case ir.FMSub:
		return b.op(ir.FMA, x, args[1], b.op(ir.FNeg, args[2]))
	case ir.FNMAdd:
		return b.op(ir.FMA, b.op(ir.FNeg, x), args[1], args[2])
	case ir.FNMSub:
		return b.op(ir.FMA, b.op(ir.FNeg, x), args[1], b.op(ir.FNeg, args[2]))
	case ir.FMin:
		return b.op(ir.Select, b.op(ir.FLt, x, args[1]), x, args[1])
	case ir.FMax:
		return b.op(ir.Select, b.op(ir.FGt, x, args[1]), x, args[1])
	}
	return b.round(op, x, signedZero)
}

// widened computes an op on 8 or 16 bits in 32.
func (b *builder) widened(op ir.Op, t ir.Type, args []value) value {
	width := uint64(t.Bits())
	zx := func(i int) value { return b.resize(ir.Zx, ir.I32, args[i]) }
	sx := func(i int) value { return b.resize(ir.Sx, ir.I32, args[i]) }
	from := func(v value, bit uint64) value { return b.convert(ir.Lobits, t, b.opConst(ir.ShrL, v, bit)) }
	overflows := func(op ir.Op) value {
		exact := b.hold(b.op(op, sx(0), sx(1)))
		return b.op(ir.Ne, exact, b.convert(ir.Sx, ir.I32, b.convert(ir.Lobits, t, exact)))
	}
	switch op {
	case ir.MulHi:
		return from(b.op(ir.Mul, sx(0), sx(1)), width)
	case ir.MulHiU:
		return from(b.op(ir.Mul, zx(0), zx(1)), width)
	case ir.RotL, ir.RotR:
		copies := b.opConst(ir.Mul, zx(0), ir.I32.Mask()/t.Mask())
		return b.convert(ir.Lobits, t, b.op(op, copies, args[1]))
	case ir.AddOverflows:
		return overflows(ir.Add)
	case ir.SubOverflows:
		return overflows(ir.Sub)
	case ir.MulOverflows:
		return overflows(ir.Mul)
	case ir.Popcnt:
		return b.op(op, zx(0))
	case ir.Clz:
		return b.opConst(ir.Sub, b.op(op, zx(0)), 32-width)
	case ir.Ctz:
		return b.op(op, b.opConst(ir.Or, zx(0), 1<<width))
	case ir.Pdep, ir.Pext:
		return b.op(op, zx(0), zx(1))
	}
	return from(b.op(op, zx(0)), 32-width) // Bswap and Bitrev
}

func (b *builder) popcnt(x value) value {
	apply := func(op ir.Op, x, y value) value { return b.hold(b.op(op, x, y)) }
	return b.resize(ir.Zx, ir.I64, ir.CountBits(x, b.typeOf(x), apply, b.opConst))
}

func (b *builder) reverseWithinBytes(x value) value {
	for n := 1; n < 8; n *= 2 {
		up := b.opConst(ir.Shl, b.opConst(ir.And, x, ir.LowHalves(n)), uint64(n))
		down := b.opConst(ir.And, b.opConst(ir.ShrL, x, uint64(n)), ir.LowHalves(n))
		x = b.hold(b.op(ir.Or, up, down))
	}
	return x
}

// moves plans how the set bits of mask pack to the right: step i moves the bits of its result i by
// 2^i places. A bit's distance is the number of zeros below it, and a prefix sum modulo 2 gives one
// binary digit of every distance at once. With a constant mask the whole plan folds.
func (b *builder) moves(mask value) (steps []value) {
	width := uint64(b.typeOf(mask).Bits())
	zeros := b.hold(b.opConst(ir.Shl, b.op(ir.Com, mask), 1))
	for distance := uint64(1); distance < width; distance *= 2 {
		odd := zeros
		for n := uint64(1); n < width; n *= 2 {
			odd = b.hold(b.op(ir.Xor, odd, b.opConst(ir.Shl, odd, n)))
		}
		moving := b.hold(b.op(ir.And, odd, mask))
		steps = append(steps, moving)
		mask = b.moveDown(mask, moving, distance)
		zeros = b.hold(b.op(ir.And, zeros, b.op(ir.Com, odd)))
	}
	return steps
}

func (b *builder) moveDown(x, which value, distance uint64) value {
	moving := b.hold(b.op(ir.And, x, which))
	return b.hold(b.op(ir.Or, b.op(ir.Xor, x, moving), b.opConst(ir.ShrL, moving, distance)))
}

func (b *builder) extract(x, mask value) value {
	x = b.hold(b.op(ir.And, x, mask))
	for i, which := range b.moves(mask) {
		x = b.moveDown(x, which, 1<<i)
	}
	return x
}

func (b *builder) deposit(x, mask value) value {
	steps := b.moves(mask)
	for i := len(steps) - 1; i >= 0; i-- {
		changes := b.op(ir.Xor, x, b.opConst(ir.Shl, x, 1<<i))
		x = b.hold(b.op(ir.Xor, x, b.op(ir.And, changes, steps[i])))
	}
	return b.op(ir.And, x, mask)
}

// divideWide is long division in base 2^32. With the divisor's top bit set, the estimate of a digit
// from the divisor's upper half is at most 2 too large.
func (b *builder) divideWide(high, low, divisor value) value {
	upper := func(v value) value { return b.opConst(ir.ShrL, v, 32) }
	lower := func(v value) value { return b.opConst(ir.And, v, ir.I32.Mask()) }
	join := func(h, l value) value { return b.hold(b.op(ir.Or, b.opConst(ir.Shl, h, 32), l)) }

	rest := b.hold(b.op(ir.ModU, high, divisor))
	shift := b.hold(b.op(ir.Clz, divisor))
	carried := b.op(ir.ShrL, b.opConst(ir.ShrL, low, 1), b.op(ir.Com, shift))
	rest = b.hold(b.op(ir.Or, b.op(ir.Shl, rest, shift), carried))
	low, divisor = b.hold(b.op(ir.Shl, low, shift)), b.hold(b.op(ir.Shl, divisor, shift))
	digit := func(next value) value {
		estimate := b.hold(b.op(ir.DivU, rest, upper(divisor)))
		have := join(b.op(ir.Sub, rest, b.op(ir.Mul, estimate, upper(divisor))), next)
		need := b.hold(b.op(ir.Mul, estimate, lower(divisor)))
		excess := b.offset(b.op(ir.GtU, b.op(ir.Sub, need, have), divisor), 1)
		q := b.hold(b.op(ir.Sub, estimate, b.op(ir.Select, b.op(ir.GtU, need, have), excess, b.word(0))))
		rest = b.hold(b.op(ir.Sub, join(rest, next), b.op(ir.Mul, q, divisor)))
		return q
	}
	first := digit(upper(low))
	return join(first, digit(lower(low)))
}

// roundsByHand reports whether an expression is a floor or a ceiling that the target lacks.
func (b *builder) roundsByHand(id value) bool {
	e := &b.p.Exprs[id]
	return e.Kind == ir.ExprOp && (e.Op == ir.FFloor || e.Op == ir.FCeil) && !b.supports(e.Op, e.Type)
}

// zeroRule says whether the sign of a result of 0 matters. It does not for one that becomes an integer.
type zeroRule bool

const (
	signedZero zeroRule = true
	anyZero    zeroRule = false
)

// round computes FFloor, FCeil, FTrunc or FRound. From `whole` up a float has no fraction, so adding
// that and taking it away gives a whole number on one side or the other, by the rounding mode. A larger x,
// or a NaN, has 0 added instead. All the other steps are exact. Every result has the sign of x, zeros too.
func (b *builder) round(op ir.Op, x value, zero zeroRule) value {
	t := b.typeOf(x)
	bits, whole := ir.IntegerOfSize(t.Size()), float64(1<<52)
	if t == ir.F32 {
		whole = 1 << 23
	}
	sign := b.hold(b.opConst(ir.And, b.convert(ir.Bitcast, bits, x), 1<<(t.Bits()-1)))
	signed := func(v value) value {
		return b.convert(ir.Bitcast, t, b.op(ir.Or, b.convert(ir.Bitcast, bits, v), sign))
	}
	onlyIf := func(condition value, k float64) value {
		return b.op(ir.Select, condition, b.constant(t, t.FloatBits(k)), b.constant(t, 0))
	}
	size := b.hold(b.op(ir.FAbs, x))
	addend := b.hold(onlyIf(b.opConst(ir.FLt, size, t.FloatBits(whole)), whole))
	near := func(v, by value) value { return b.hold(b.op(ir.FSub, b.op(ir.FAdd, v, by), by)) }
	down := func(v, by value) value {
		r := near(v, by)
		return b.op(ir.FSub, r, onlyIf(b.op(ir.FGt, r, v), 1))
	}
	var r value
	switch op {
	case ir.FFloor:
		r = down(x, b.hold(signed(addend)))
	case ir.FCeil:
		r = near(x, b.hold(signed(addend)))
		r = b.op(ir.FAdd, r, onlyIf(b.op(ir.FLt, r, x), 1))
	case ir.FTrunc:
		r = down(size, addend)
	case ir.FRound:
		r = b.hold(down(size, addend))
		fraction, half := b.hold(b.op(ir.FSub, size, r)), t.FloatBits(0.5)
		odd := b.resize(ir.Zx, ir.I64, b.convert(ir.Bitcast, bits, b.op(ir.FAdd, r, addend)))
		up := b.op(ir.Or, b.opConst(ir.FGt, fraction, half), b.op(ir.And, b.opConst(ir.FEq, fraction, half), odd))
		r = b.op(ir.FAdd, r, b.convert(ir.I2F, t, up))
	}
	if zero == anyZero && (op == ir.FFloor || op == ir.FCeil) {
		return r
	}
	return signed(b.op(ir.FAbs, r))
}
