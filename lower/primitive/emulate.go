package primitive

import "github.com/cmmc/cmmc/cmm"

// emulate computes an op that the core lacks at its operands' width. None of these has a loop, which
// would be a preemption point that the program did not write.
func (b *builder) emulate(op cmm.Op, operands []value) value {
	args := b.holdAll(operands)
	x := args[0]
	t := b.typeOf(x).Plain()
	if t.Size() < cmm.I32.Size() {
		return b.widened(op, t, args)
	}
	switch op {
	case cmm.Popcnt:
		return b.popcnt(x)
	case cmm.Pdep:
		return b.resize(cmm.Zx, cmm.I64, b.deposit(x, args[1]))
	case cmm.Pext:
		return b.resize(cmm.Zx, cmm.I64, b.extract(x, args[1]))
	case cmm.Bitrev:
		return b.op(cmm.Bswap, b.reverseWithinBytes(x))
	case cmm.DivWide:
		return b.divideWide(x, args[1], args[2])
	case cmm.FMA:
		// The C library rounds once, and uses the instruction if the CPU that it runs on has it.
		return b.callMath("fma", t, args)
	case cmm.FMSub:
		return b.op(cmm.FMA, x, args[1], b.op(cmm.FNeg, args[2]))
	case cmm.FNMAdd:
		return b.op(cmm.FMA, b.op(cmm.FNeg, x), args[1], args[2])
	case cmm.FNMSub:
		return b.op(cmm.FMA, b.op(cmm.FNeg, x), args[1], b.op(cmm.FNeg, args[2]))
	case cmm.FMin:
		return b.op(cmm.Select, b.op(cmm.FLt, x, args[1]), x, args[1])
	case cmm.FMax:
		return b.op(cmm.Select, b.op(cmm.FGt, x, args[1]), x, args[1])
	}
	return b.round(op, x)
}

// widened computes an op on 8 or 16 bits in 32.
func (b *builder) widened(op cmm.Op, t cmm.Type, args []value) value {
	width := uint64(t.Bits())
	zx := func(i int) value { return b.resize(cmm.Zx, cmm.I32, args[i]) }
	sx := func(i int) value { return b.resize(cmm.Sx, cmm.I32, args[i]) }
	from := func(v value, bit uint64) value { return b.convert(cmm.Lobits, t, b.opConst(cmm.ShrL, v, bit)) }
	overflows := func(op cmm.Op) value {
		exact := b.hold(b.op(op, sx(0), sx(1)))
		return b.op(cmm.Ne, exact, b.convert(cmm.Sx, cmm.I32, b.convert(cmm.Lobits, t, exact)))
	}
	switch op {
	case cmm.MulHi:
		return from(b.op(cmm.Mul, sx(0), sx(1)), width)
	case cmm.MulHiU:
		return from(b.op(cmm.Mul, zx(0), zx(1)), width)
	case cmm.RotL, cmm.RotR:
		copies := b.opConst(cmm.Mul, zx(0), cmm.I32.Mask()/t.Mask())
		return b.convert(cmm.Lobits, t, b.op(op, copies, args[1]))
	case cmm.AddOverflows:
		return overflows(cmm.Add)
	case cmm.SubOverflows:
		return overflows(cmm.Sub)
	case cmm.MulOverflows:
		return overflows(cmm.Mul)
	case cmm.Popcnt:
		return b.op(op, zx(0))
	case cmm.Clz:
		return b.opConst(cmm.Sub, b.op(op, zx(0)), 32-width)
	case cmm.Ctz:
		return b.op(op, b.opConst(cmm.Or, zx(0), 1<<width))
	case cmm.Pdep, cmm.Pext:
		return b.op(op, zx(0), zx(1))
	}
	return from(b.op(op, zx(0)), 32-width) // Bswap and Bitrev
}

// lowHalves has ones in the lower half of each field of 2*n bits.
func lowHalves(n int) uint64 { return ^uint64(0) / (1<<n + 1) }

func (b *builder) popcnt(x value) value {
	lower := func(n int) value { return b.opConst(cmm.And, x, lowHalves(n)) }
	upper := func(n int) value { return b.opConst(cmm.And, b.opConst(cmm.ShrL, x, uint64(n)), lowHalves(n)) }
	x = b.hold(b.op(cmm.Sub, x, upper(1)))
	x = b.hold(b.op(cmm.Add, lower(2), upper(2)))
	x = b.op(cmm.Add, x, b.opConst(cmm.ShrL, x, 4))
	sumOfBytes := b.opConst(cmm.Mul, lower(4), 0x0101010101010101)
	return b.resize(cmm.Zx, cmm.I64, b.opConst(cmm.ShrL, sumOfBytes, uint64(b.typeOf(x).Bits()-8)))
}

func (b *builder) reverseWithinBytes(x value) value {
	for n := 1; n < 8; n *= 2 {
		up := b.opConst(cmm.Shl, b.opConst(cmm.And, x, lowHalves(n)), uint64(n))
		down := b.opConst(cmm.And, b.opConst(cmm.ShrL, x, uint64(n)), lowHalves(n))
		x = b.hold(b.op(cmm.Or, up, down))
	}
	return x
}

// moves plans how the set bits of mask pack to the right: step i moves the bits of its result i by
// 2^i places. A bit's distance is the number of zeros below it, and a prefix sum modulo 2 gives one
// binary digit of every distance at once. With a constant mask the whole plan folds.
func (b *builder) moves(mask value) (steps []value) {
	width := uint64(b.typeOf(mask).Bits())
	zeros := b.hold(b.opConst(cmm.Shl, b.op(cmm.Com, mask), 1))
	for distance := uint64(1); distance < width; distance *= 2 {
		odd := zeros
		for n := uint64(1); n < width; n *= 2 {
			odd = b.hold(b.op(cmm.Xor, odd, b.opConst(cmm.Shl, odd, n)))
		}
		moving := b.hold(b.op(cmm.And, odd, mask))
		steps = append(steps, moving)
		mask = b.moveDown(mask, moving, distance)
		zeros = b.hold(b.op(cmm.And, zeros, b.op(cmm.Com, odd)))
	}
	return steps
}

func (b *builder) moveDown(x, which value, distance uint64) value {
	moving := b.hold(b.op(cmm.And, x, which))
	return b.hold(b.op(cmm.Or, b.op(cmm.Xor, x, moving), b.opConst(cmm.ShrL, moving, distance)))
}

func (b *builder) extract(x, mask value) value {
	x = b.hold(b.op(cmm.And, x, mask))
	for i, which := range b.moves(mask) {
		x = b.moveDown(x, which, 1<<i)
	}
	return x
}

func (b *builder) deposit(x, mask value) value {
	steps := b.moves(mask)
	for i := len(steps) - 1; i >= 0; i-- {
		changes := b.op(cmm.Xor, x, b.opConst(cmm.Shl, x, 1<<i))
		x = b.hold(b.op(cmm.Xor, x, b.op(cmm.And, changes, steps[i])))
	}
	return b.op(cmm.And, x, mask)
}

// divideWide is long division in base 2^32. With the divisor's top bit set, the estimate of a digit
// from the divisor's upper half is at most 2 too large.
func (b *builder) divideWide(high, low, divisor value) value {
	upper := func(v value) value { return b.opConst(cmm.ShrL, v, 32) }
	lower := func(v value) value { return b.opConst(cmm.And, v, cmm.I32.Mask()) }
	join := func(h, l value) value { return b.hold(b.op(cmm.Or, b.opConst(cmm.Shl, h, 32), l)) }

	rest := b.hold(b.op(cmm.ModU, high, divisor))
	shift := b.hold(b.op(cmm.Clz, divisor))
	carried := b.op(cmm.ShrL, b.opConst(cmm.ShrL, low, 1), b.op(cmm.Com, shift))
	rest = b.hold(b.op(cmm.Or, b.op(cmm.Shl, rest, shift), carried))
	low, divisor = b.hold(b.op(cmm.Shl, low, shift)), b.hold(b.op(cmm.Shl, divisor, shift))
	digit := func(next value) value {
		estimate := b.hold(b.op(cmm.DivU, rest, upper(divisor)))
		have := join(b.op(cmm.Sub, rest, b.op(cmm.Mul, estimate, upper(divisor))), next)
		need := b.hold(b.op(cmm.Mul, estimate, lower(divisor)))
		excess := b.offset(b.op(cmm.GtU, b.op(cmm.Sub, need, have), divisor), 1)
		q := b.hold(b.op(cmm.Sub, estimate, b.op(cmm.Select, b.op(cmm.GtU, need, have), excess, b.word(0))))
		rest = b.hold(b.op(cmm.Sub, join(rest, next), b.op(cmm.Mul, q, divisor)))
		return q
	}
	first := digit(upper(low))
	return join(first, digit(lower(low)))
}

func integerOfSize(size int) cmm.Type {
	return [...]cmm.Type{1: cmm.I8, 2: cmm.I16, 4: cmm.I32, 8: cmm.I64}[size]
}

// round computes FFloor, FCeil, FTrunc or FRound. From `whole` up a float has no fraction, so adding
// that and taking it away gives a whole number on one side or the other, by the rounding mode. All the
// other steps are exact. Every result has the sign of x, zeros too.
func (b *builder) round(op cmm.Op, x value) value {
	t := b.typeOf(x)
	bits, whole := integerOfSize(t.Size()), float64(1<<52)
	if t == cmm.F32 {
		whole = 1 << 23
	}
	sign := b.hold(b.opConst(cmm.And, b.convert(cmm.Bitcast, bits, x), 1<<(t.Bits()-1)))
	signed := func(v value) value {
		return b.convert(cmm.Bitcast, t, b.op(cmm.Or, b.convert(cmm.Bitcast, bits, v), sign))
	}
	size := b.hold(b.op(cmm.FAbs, x))
	r := b.hold(b.opConst(cmm.FSub, b.opConst(cmm.FAdd, size, t.FloatBits(whole)), t.FloatBits(whole)))
	correct := func(step, beyond cmm.Op, bound value) value {
		return b.op(step, r, b.convert(cmm.I2F, t, b.op(beyond, r, bound)))
	}
	switch op {
	case cmm.FTrunc:
		r = correct(cmm.FSub, cmm.FGt, size)
	case cmm.FRound:
		r = b.hold(correct(cmm.FSub, cmm.FGt, size))
		fraction, half := b.hold(b.op(cmm.FSub, size, r)), t.FloatBits(0.5)
		odd := b.resize(cmm.Zx, cmm.I64, b.convert(cmm.Bitcast, bits, b.opConst(cmm.FAdd, r, t.FloatBits(whole))))
		up := b.op(cmm.Or, b.opConst(cmm.FGt, fraction, half), b.op(cmm.And, b.opConst(cmm.FEq, fraction, half), odd))
		r = b.op(cmm.FAdd, r, b.convert(cmm.I2F, t, up))
	case cmm.FFloor:
		r = b.hold(signed(r))
		r = correct(cmm.FSub, cmm.FGt, x)
	case cmm.FCeil:
		r = b.hold(signed(r))
		r = correct(cmm.FAdd, cmm.FLt, x)
	}
	return b.op(cmm.Select, b.opConst(cmm.FLt, size, t.FloatBits(whole)), signed(b.op(cmm.FAbs, r)), x)
}
