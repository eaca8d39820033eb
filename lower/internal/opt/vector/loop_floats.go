package vector

import (
	"math"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/ranges"
	"github.com/cmmc/cmmc/lower/ssa"
)

// A machine may need several instructions to make NaN and large floats the integers that the language asks for. This file
// saves those that cannot matter, as when the program holds the float or the integer between constants.

// truncation translates an F2I.
func (c *laneTranslator) truncation(id ssa.ID, lane ir.Type, part int) ssa.ID {
	v, spared := c.f.Values[id], 0
	known, fits := truncatedRange(c.f, v.Args[0])
	if fits {
		spared = ir.NotTooLarge
	}
	switch {
	case v.Type == ir.I64 && !fits && v.From == ir.F32:
		return c.fail()
	case v.Type == ir.I64 && (!fits || lane == ir.I64 && v.From == ir.F64 && c.has(ir.LaneToInt, v.From)):
		parts := func(part int) ssa.ID { return c.unary(ir.LaneToInt, v.From, c.vector(v.Args[0], v.From, part), 0) }
		return c.resized(parts, ir.I64, lane, part, 0, known)
	case lane.IsNarrow() && !fits: // the low bits of the least integer are those of 0
		spared = ir.NotNaN
	}
	return c.resized(c.truncated(c.source(v.Args[0], v.From), v.From, spared), ir.I32, lane, part, ir.LaneWiden, known)
}

// truncated converts floats to lanes of 32 bits.
func (c *laneTranslator) truncated(x source, from ir.Type, spared int) source {
	return func(part int) ssa.ID {
		if from == ir.F64 {
			return c.lanes(ir.LaneNarrowToInt, from, spared, c.pairOfParts(x, from, part))
		}
		return c.unary(ir.LaneToInt, from, x(part), spared)
	}
}

// toClamp gives a value in lanes of 32 bits, for a user that will hold it between limits of 16 bits.
func (c *laneTranslator) toClamp(id ssa.ID, low int64) source {
	v := c.f.Values[id]
	if v.Op != ir.F2I || v.Type != ir.I32 || !c.Varies(c.f, id) || c.LaneCost(ir.LaneToInt, ir.F32, c.bytes) == 1 {
		return c.source(id, ir.I32)
	}
	spared := ir.NotTooLarge
	if low >= 0 {
		spared |= ir.NotNaN
	}
	c.replaced[id] = true
	return c.truncated(func(part int) ssa.ID { // which leaves NaN as it is
		return c.binary(ir.LaneMin, v.From, c.repeated(v.From, v.From.FloatBits(math.MaxUint16)), c.vector(v.Args[0], v.From, part))
	}, v.From, spared)
}

// interval holds a float whenever that is not NaN.
type interval struct{ low, high float64 }

var anyFloat = interval{math.Inf(-1), math.Inf(1)}

func (a interval) intersect(b interval) interval {
	return interval{max(a.low, b.low), min(a.high, b.high)}
}

// floatConstant gives a constant, unless it is NaN.
func floatConstant(f *ssa.Func, id ssa.ID) (float64, bool) {
	bits, ok := f.ConstBits(id)
	k := math.Float64frombits(bits)
	if f.Values[id].Type == ir.F32 {
		k = float64(math.Float32frombits(uint32(bits)))
	}
	return k, ok && !math.IsNaN(k)
}

// limitTest is a choice by whether a float is below a constant. Either arm may be taken for that constant, or for NaN.
type limitTest struct {
	tested       ssa.ID
	limit        float64
	below, above ssa.ID
}

func limitTestOf(f *ssa.Func, v *ssa.Value) (t limitTest, ok bool) {
	test, arms := ssa.Value{Op: ir.FLt, Args: v.Args}, [2]ssa.ID(v.Args[:2])
	switch v.Op {
	case ir.FMin:
	case ir.FMax:
		test.Op = ir.FGt
	case ir.Select:
		test, arms = f.Values[v.Args[0]], [2]ssa.ID(v.Args[1:])
	default:
		return t, false
	}
	isLess := test.Op == ir.FLt || test.Op == ir.FLe
	if !isLess && test.Op != ir.FGt && test.Op != ir.FGe {
		return t, false
	}
	t.tested = test.Args[0]
	t.limit, ok = floatConstant(f, test.Args[1])
	if !ok {
		t.tested, isLess = test.Args[1], !isLess
		t.limit, ok = floatConstant(f, test.Args[0])
	}
	t.below, t.above = arms[0], arms[1]
	if !isLess {
		t.below, t.above = t.above, t.below
	}
	return t, ok
}

// intervalOf is given what the choices around a value have shown of the float that they test.
func intervalOf(f *ssa.Func, id, tested ssa.ID, shown interval, depth int) interval {
	v := &f.Values[id]
	if k, ok := floatConstant(f, id); ok {
		return interval{k, k}
	}
	switch t, isChoice := limitTestOf(f, v); {
	case id == tested:
		return shown.intersect(intervalOf(f, id, 0, anyFloat, depth))
	case depth == 0:
	case isChoice:
		if t.tested != tested {
			shown = anyFloat
		}
		below := intervalOf(f, t.below, t.tested, shown.intersect(interval{anyFloat.low, t.limit}), depth-1)
		above := intervalOf(f, t.above, t.tested, shown.intersect(interval{t.limit, anyFloat.high}), depth-1)
		return interval{min(below.low, above.low), max(below.high, above.high)}
	case v.Op == ir.FAdd || v.Op == ir.FMul:
		return intervalOf(f, v.Args[0], tested, shown, depth-1).apply(v.Op, intervalOf(f, v.Args[1], tested, shown, depth-1))
	}
	return anyFloat
}

// apply gives the interval of a sum or a product, with room for any rounding of either type.
func (a interval) apply(op ir.Op, b interval) interval {
	const relativeError, leastNormal, farFromOverflow = 0x1p-22, 0x1p-126, 0x1p60
	if max(math.Abs(a.low), math.Abs(a.high), math.Abs(b.low), math.Abs(b.high)) > farFromOverflow {
		return anyFloat
	}
	low, high := a.low+b.low, a.high+b.high
	if op == ir.FMul {
		low = min(a.low*b.low, a.low*b.high, a.high*b.low, a.high*b.high)
		high = max(a.low*b.low, a.low*b.high, a.high*b.low, a.high*b.high)
	}
	return interval{low - math.Abs(low)*relativeError - leastNormal, high + math.Abs(high)*relativeError + leastNormal}
}

// truncatedRange gives the bounds of a float as an integer, if it is known to fit 32 bits.
func truncatedRange(f *ssa.Func, id ssa.ID) (known ranges.Bounds, fits bool) {
	const depth = 4
	within := intervalOf(f, id, 0, anyFloat, depth)
	low, high := min(within.low, 0), max(within.high, 0) // NaN gives 0
	if low < math.MinInt32 || high > math.MaxInt32 {
		return ranges.Anything, false
	}
	return ranges.Between(int64(low), int64(high)), true
}

// floatClampOf matches x < low ? low : min(high, x), and its mirror image. The test may as well be of the minimum, so
// this is an extremum of that and a constant.
func floatClampOf(f *ssa.Func, v *ssa.Value) (op ir.LaneOp, ok bool) {
	outer, isOuter := limitTestOf(f, v)
	inner, isInner := limitTestOf(f, &f.Values[v.Args[2]])
	test, held := &f.Values[v.Args[0]], &f.Values[v.Args[2]]
	if !isOuter || !isInner || held.Op != ir.Select || test.Op != ir.FLt && test.Op != ir.FGt ||
		ssa.OtherOf(test.Args[0], test.Args[1], outer.tested) != v.Args[1] || held.Args[2] != outer.tested {
		return 0, false
	}
	switch other, isExtremum := floatExtremumOf(f, held); {
	case !isExtremum || inner.tested != outer.tested:
		return 0, false
	case other == ir.LaneMin:
		return ir.LaneMax, outer.below == v.Args[1] && outer.limit < inner.limit
	default:
		return ir.LaneMin, outer.above == v.Args[1] && outer.limit > inner.limit
	}
}
