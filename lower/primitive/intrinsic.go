package primitive

import "github.com/cmmc/cmmc/cmm"

func isCorePrim(c *cmm.Call) bool {
	return c.Prim < cmm.FirstExpandedPrim && (c.Prim != cmm.PrimTrap || len(c.Args) == 1)
}

// opOf gives the op of each primitive that is nothing more.
var opOf = [cmm.NumPrims]cmm.Op{
	cmm.PrimPopcnt: cmm.Popcnt, cmm.PrimClz: cmm.Clz, cmm.PrimCtz: cmm.Ctz,
	cmm.PrimPdep: cmm.Pdep, cmm.PrimPext: cmm.Pext, cmm.PrimBswap: cmm.Bswap, cmm.PrimBitrev: cmm.Bitrev,
	cmm.PrimRotL: cmm.RotL, cmm.PrimRotR: cmm.RotR, cmm.PrimSelect: cmm.Select, cmm.PrimFSelect: cmm.Select,
	cmm.PrimSqrt: cmm.FSqrt, cmm.PrimFAbs: cmm.FAbs, cmm.PrimFMA: cmm.FMA,
	cmm.PrimFloor: cmm.FFloor, cmm.PrimCeil: cmm.FCeil, cmm.PrimTrunc: cmm.FTrunc, cmm.PrimRound: cmm.FRound,
}

// intrinsic expands a primitive of width t that is no macro.
func (b *builder) intrinsic(t cmm.Type, c cmm.Call) {
	args := c.Args
	if op := opOf[c.Prim]; op != cmm.NoOp {
		b.deliver(c.Results, b.op(op, args...))
		return
	}
	if name := c.Prim.CFunction(); name != "" {
		b.deliver(c.Results, b.callMath(name, t, args))
		return
	}
	switch c.Prim {
	case cmm.PrimPushCostCentre:
		b.deliver(c.Results, b.pushCostCentre(args[0]))
	case cmm.PrimPopCostCentre:
		b.popCostCentre(args[0])
	case cmm.PrimTrap:
		b.trap(cmm.TrapAssertion)
	case cmm.PrimPrefetch0, cmm.PrimPrefetch1, cmm.PrimPrefetch2, cmm.PrimPrefetch3:
		b.prim(cmm.PrimPrefetch, args[0], b.word(int(c.Prim-cmm.PrimPrefetch0)))
	case cmm.PrimFetchSub:
		b.deliver(c.Results, b.atomic(cmm.PrimFetchAdd, t, c.Order, args[0], b.op(cmm.Neg, args[1])))
	case cmm.PrimFetchNand:
		b.deliver(c.Results, b.fetchNand(t, c.Order, b.hold(args[0]), b.hold(args[1])))
	case cmm.PrimMemcpy:
		b.copyMemory("memcpy", args[0], args[1], args[2])
	case cmm.PrimMemmove:
		b.copyMemory("memmove", args[0], args[1], args[2])
	case cmm.PrimMemset:
		b.fillMemory(args[0], args[1], args[2])
	case cmm.PrimMemcmp:
		b.deliver(c.Results, b.compareMemory(args[0], args[1], args[2]))
	case cmm.PrimFloatToBits:
		b.deliver(c.Results, b.convert(cmm.Bitcast, integerOfSize(t.Size()), args[0]))
	case cmm.PrimBitsToFloat:
		b.deliver(c.Results, b.convert(cmm.Bitcast, t, args[0]))
	default:
		b.deliver(c.Results, b.arithmetic(c.Prim, t, b.holdAll(args))...)
	}
}

// callMath calls the C library's function of that name, or its twin for float32.
func (b *builder) callMath(name string, t cmm.Type, args []value) value {
	if t == cmm.F32 {
		name += "f"
	}
	return b.callC(t, b.cFunction(name), args...)
}

func (b *builder) fetchNand(t cmm.Type, order cmm.Ordering, address, operand value) (old value) {
	b.repeat(func() value {
		old = b.atomic(cmm.PrimAtomicLoad, t, cmm.Relaxed, address)
		found := b.atomic(cmm.PrimCmpXchg, t, order, address, old, b.op(cmm.Com, b.op(cmm.And, old, operand)))
		return b.op(cmm.Ne, found, old)
	})
	return old
}

// arithmetic computes the results of a primitive that has several.
func (b *builder) arithmetic(prim cmm.Prim, t cmm.Type, args []value) []value {
	x, y := args[0], args[1]
	both := func(first, second cmm.Op) []value { return []value{b.op(first, x, y), b.op(second, x, y)} }
	switch prim {
	case cmm.PrimMul2:
		return append(both(cmm.MulOverflows, cmm.MulHi), b.op(cmm.Mul, x, y))
	case cmm.PrimMulU2:
		return both(cmm.MulHiU, cmm.Mul)
	case cmm.PrimQuotRem:
		return both(cmm.Quot, cmm.Rem)
	case cmm.PrimQuotRemU:
		return both(cmm.DivU, cmm.ModU)
	case cmm.PrimQuotRemU2:
		quotient := b.hold(b.divideDouble(t, x, y, args[2]))
		return []value{quotient, b.op(cmm.Sub, y, b.op(cmm.Mul, quotient, args[2]))}
	case cmm.PrimAdd2:
		sum := b.op(cmm.Add, x, y)
		return []value{b.resize(cmm.Zx, t, b.op(cmm.LtU, sum, x)), sum}
	case cmm.PrimAddC:
		sum := b.op(cmm.Add, x, y)
		return []value{sum, b.op(cmm.LtU, sum, x)}
	case cmm.PrimSubC:
		return both(cmm.Sub, cmm.LtU)
	case cmm.PrimAdc:
		return b.chain(cmm.PrimAddC, t, args)
	case cmm.PrimSbb:
		return b.chain(cmm.PrimSubC, t, args)
	case cmm.PrimAddO:
		return both(cmm.Add, cmm.AddOverflows)
	case cmm.PrimSubO:
		return both(cmm.Sub, cmm.SubOverflows)
	case cmm.PrimMulO:
		return both(cmm.Mul, cmm.MulOverflows)
	}
	return []value{b.op(cmm.Mul, x, y), b.opConst(cmm.Ne, b.op(cmm.MulHiU, x, y), 0)} // PrimMulOU
}

// chain applies PrimAddC or PrimSubC to two operands, and then to that and a carry, which is 1 if
// it is not 0.
func (b *builder) chain(step cmm.Prim, t cmm.Type, args []value) []value {
	first := b.holdAll(b.arithmetic(step, t, args))
	carry := b.resize(cmm.Zx, t, b.opConst(cmm.Ne, args[2], 0))
	second := b.arithmetic(step, t, []value{first[0], carry})
	return []value{second[0], b.op(cmm.Or, first[1], second[1])}
}

func (b *builder) divideDouble(t cmm.Type, high, low, divisor value) value {
	if t == cmm.I64 {
		return b.op(cmm.DivWide, high, low, divisor)
	}
	wide := func(v value) value { return b.convert(cmm.Zx, cmm.I64, v) }
	dividend := b.op(cmm.Or, b.opConst(cmm.Shl, wide(high), uint64(t.Bits())), wide(low))
	return b.convert(cmm.Lobits, t, b.op(cmm.DivU, dividend, wide(divisor)))
}
