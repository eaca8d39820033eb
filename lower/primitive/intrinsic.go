package primitive

import "github.com/cmmc/cmmc/internal/ir"

// isCorePrim also holds for those that are left to the legaliser.
func isCorePrim(c *ir.Call) bool {
	return c.Prim.StoresLanes() || !c.Prim.IsExpanded() && (c.Prim != ir.PrimTrap || len(c.Args) == 1)
}

// opOf gives the op of each primitive that is nothing more.
var opOf = [ir.NumPrims]ir.Op{
	ir.PrimPopcnt: ir.Popcnt, ir.PrimClz: ir.Clz, ir.PrimCtz: ir.Ctz,
	ir.PrimPdep: ir.Pdep, ir.PrimPext: ir.Pext, ir.PrimBswap: ir.Bswap, ir.PrimBitrev: ir.Bitrev,
	ir.PrimRotL: ir.RotL, ir.PrimRotR: ir.RotR, ir.PrimSelect: ir.Select, ir.PrimFSelect: ir.Select,
	ir.PrimSqrt: ir.FSqrt, ir.PrimFAbs: ir.FAbs, ir.PrimFMA: ir.FMA,
	ir.PrimFloor: ir.FFloor, ir.PrimCeil: ir.FCeil, ir.PrimTrunc: ir.FTrunc, ir.PrimRound: ir.FRound,
}

// intrinsic expands a primitive of width t that is no macro.
func (b *builder) intrinsic(t ir.Type, c ir.Call) {
	args := c.Args
	if op := opOf[c.Prim]; op != ir.NoOp {
		b.deliver(c.Results, b.op(op, args...))
		return
	}
	if name := c.Prim.CFunction(); name != "" {
		b.deliver(c.Results, b.callMath(name, t, args))
		return
	}
	switch c.Prim {
	case ir.PrimPushCostCentre:
		b.deliver(c.Results, b.pushCostCentre(args[0]))
	case ir.PrimPopCostCentre:
		b.popCostCentre(args[0])
	case ir.PrimTrap:
		b.trap(ir.TrapAssertion)
	case ir.PrimPrefetch0, ir.PrimPrefetch1, ir.PrimPrefetch2, ir.PrimPrefetch3:
		locality := [...]int{ir.PrimPrefetch0: 0, ir.PrimPrefetch1: 1, ir.PrimPrefetch2: 2, ir.PrimPrefetch3: 3}[c.Prim]
		b.prim(ir.PrimPrefetch, args[0], b.word(locality))
	case ir.PrimFetchSub:
		b.deliver(c.Results, b.atomic(ir.PrimFetchAdd, t, c.Order, args[0], b.op(ir.Neg, args[1])))
	case ir.PrimFetchNand:
		b.deliver(c.Results, b.fetchNand(t, c.Order, b.hold(args[0]), b.hold(args[1])))
	case ir.PrimMemcpy:
		b.copyMemory("memcpy", args[0], args[1], args[2])
	case ir.PrimMemmove:
		b.copyMemory("memmove", args[0], args[1], args[2])
	case ir.PrimMemset:
		b.fillMemory(args[0], args[1], args[2])
	case ir.PrimMemcmp:
		b.deliver(c.Results, b.compareMemory(args[0], args[1], args[2]))
	case ir.PrimFloatToBits:
		b.deliver(c.Results, b.convert(ir.Bitcast, ir.IntegerOfSize(t.Size()), args[0]))
	case ir.PrimBitsToFloat:
		b.deliver(c.Results, b.convert(ir.Bitcast, t, args[0]))
	default:
		b.deliver(c.Results, b.arithmetic(c.Prim, t, b.holdAll(args))...)
	}
}

// callMath calls the C library's function of that name, or its twin for float32.
func (b *builder) callMath(name string, t ir.Type, args []value) value {
	if t == ir.F32 {
		name += "f"
	}
	return b.callC(t, b.cFunction(name), args...)
}

func (b *builder) fetchNand(t ir.Type, order ir.Ordering, address, operand value) (old value) {
	b.repeat(func() value {
		old = b.atomic(ir.PrimAtomicLoad, t, ir.Relaxed, address)
		found := b.atomic(ir.PrimCmpXchg, t, order, address, old, b.op(ir.Com, b.op(ir.And, old, operand)))
		return b.op(ir.Ne, found, old)
	})
	return old
}

// arithmetic computes the results of a primitive that has several.
func (b *builder) arithmetic(prim ir.Prim, t ir.Type, args []value) []value {
	x, y := args[0], args[1]
	both := func(first, second ir.Op) []value { return []value{b.op(first, x, y), b.op(second, x, y)} }
	switch prim {
	case ir.PrimMul2:
		return append(both(ir.MulOverflows, ir.MulHi), b.op(ir.Mul, x, y))
	case ir.PrimMulU2:
		return both(ir.MulHiU, ir.Mul)
	case ir.PrimQuotRem:
		return both(ir.Quot, ir.Rem)
	case ir.PrimQuotRemU:
		return both(ir.DivU, ir.ModU)
	case ir.PrimQuotRemU2:
		quotient := b.hold(b.divideDouble(t, x, y, args[2]))
		return []value{quotient, b.op(ir.Sub, y, b.op(ir.Mul, quotient, args[2]))}
	case ir.PrimAdd2:
		sum := b.op(ir.Add, x, y)
		return []value{b.resize(ir.Zx, t, b.op(ir.LtU, sum, x)), sum}
	case ir.PrimAddC:
		sum := b.op(ir.Add, x, y)
		return []value{sum, b.op(ir.LtU, sum, x)}
	case ir.PrimSubC:
		return both(ir.Sub, ir.LtU)
	case ir.PrimAdc:
		return b.chain(ir.PrimAddC, t, args)
	case ir.PrimSbb:
		return b.chain(ir.PrimSubC, t, args)
	case ir.PrimAddO:
		return both(ir.Add, ir.AddOverflows)
	case ir.PrimSubO:
		return both(ir.Sub, ir.SubOverflows)
	case ir.PrimMulO:
		return both(ir.Mul, ir.MulOverflows)
	}
	return []value{b.op(ir.Mul, x, y), b.opConst(ir.Ne, b.op(ir.MulHiU, x, y), 0)} // PrimMulOU
}

// chain applies PrimAddC or PrimSubC to two operands, and then to that and a carry, which is 1 if
// it is not 0.
func (b *builder) chain(step ir.Prim, t ir.Type, args []value) []value {
	first := b.holdAll(b.arithmetic(step, t, args))
	carry := b.resize(ir.Zx, t, b.opConst(ir.Ne, args[2], 0))
	second := b.arithmetic(step, t, []value{first[0], carry})
	return []value{second[0], b.op(ir.Or, first[1], second[1])}
}

func (b *builder) divideDouble(t ir.Type, high, low, divisor value) value {
	if t == ir.I64 {
		return b.op(ir.DivWide, high, low, divisor)
	}
	wide := func(v value) value { return b.convert(ir.Zx, ir.I64, v) }
	dividend := b.op(ir.Or, b.opConst(ir.Shl, wide(high), uint64(t.Bits())), wide(low))
	return b.convert(ir.Lobits, t, b.op(ir.DivU, dividend, wide(divisor)))
}
