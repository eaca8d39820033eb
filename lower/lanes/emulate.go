package lanes

import (
	"math/bits"

	"github.com/cmmc/cmmc/internal/ir"
)

// No recipe here leads back to its own operation. Each returns 0 if it does not apply.

func (b *Builder[V]) emulate(op ir.LaneOp, lane ir.Type, n int, args [3]V) V {
	x, y := args[0], args[1]
	switch op {
	case ir.LaneBlend:
		return b.Op(ir.LaneOr, lane, b.Op(ir.LaneAnd, lane, x, y), b.Op(ir.LaneAndNot, lane, x, args[2]))
	case ir.LaneGreater, ir.LaneGreaterU:
		return b.greater(op, lane, x, y)
	case ir.LaneMin, ir.LaneMinU:
		return b.Blend(lane, b.Op(Greater(op == ir.LaneMin), lane, y, x), x, y)
	case ir.LaneMax, ir.LaneMaxU:
		return b.Blend(lane, b.Op(Greater(op == ir.LaneMax), lane, x, y), x, y)
	case ir.LaneNeg, ir.LaneAbs:
		return b.changeSign(op, lane, x)
	case ir.LaneShl, ir.LaneShrL, ir.LaneShrA:
		return b.shift(op, lane, n, x)
	case ir.LaneShlBy, ir.LaneShrLBy, ir.LaneShrABy, ir.LaneShlEach, ir.LaneShrLEach, ir.LaneShrAEach:
		return b.shiftByVector(op, lane, x, y)
	case ir.LaneMul, ir.LaneMulHigh, ir.LaneMulHighS, ir.LaneMulLow, ir.LaneMulLowS:
		return b.multiply(op, lane, x, y)
	case ir.LaneAddSat, ir.LaneSubSat:
		return b.saturating(op, lane, x, y)
	case ir.LaneAddSatU:
		return b.Op(ir.LaneAdd, lane, x, b.Op(ir.LaneMinU, lane, y, b.Complement(lane, x)))
	case ir.LaneSubSatU:
		return b.Op(ir.LaneSub, lane, x, b.Op(ir.LaneMinU, lane, x, y))
	case ir.LaneAverage:
		return b.Op(ir.LaneSub, lane, b.Op(ir.LaneOr, lane, x, y), b.Numbered(ir.LaneShrL, lane, 1, b.Op(ir.LaneXor, lane, x, y)))
	case ir.LanePopcnt:
		return b.popcnt(lane, x)
	case ir.LaneSaturate, ir.LaneSaturateU:
		return b.Op(ir.LaneNarrow, lane, b.clamp(op, lane, x), b.clamp(op, lane, y))
	case ir.LaneUpper:
		return b.Numbered(ir.LaneNarrow, lane, ir.FitsSigned, b.upperHalves(ir.LaneShrA, lane, x), b.upperHalves(ir.LaneShrA, lane, y))
	case ir.LaneDotBytes:
		even := b.Op(ir.LaneMul, ir.I16, b.lowHalves(ir.LaneShrL, ir.I16, x), b.lowHalves(ir.LaneShrA, ir.I16, y))
		odd := b.Op(ir.LaneMul, ir.I16, b.upperHalves(ir.LaneShrL, ir.I16, x), b.upperHalves(ir.LaneShrA, ir.I16, y))
		return b.Op(ir.LaneAddSat, ir.I16, even, odd)
	case ir.LaneSumPairs, ir.LaneSumPairsU:
		return b.sumPairs(op, lane, x)
	case ir.LaneDown:
		return b.slide(n, x, x)
	case ir.LaneSlide:
		return b.slide(n*lane.Size(), x, y)
	}
	if op.Shape() == ir.Blockwise && b.Bytes > ir.BlockSize && b.Has(op, lane, ir.BlockSize) {
		return b.byBlocks(op, lane, n, x, y)
	}
	return 0
}

func signBit(lane ir.Type) uint64 { return 1 << (lane.Bits() - 1) }

// slide goes by n bytes. Several slides of the same vectors share their middle.
func (b *Builder[V]) slide(n int, x, y V) V {
	if n == 0 {
		return x
	}
	if b.Bytes > ir.BlockSize {
		switch middle := b.Op(ir.LaneMiddle, ir.I8, x, y); {
		case n == ir.BlockSize:
			return middle
		case n < ir.BlockSize:
			y = middle
		default:
			x = middle
		}
	}
	return b.Numbered(ir.LaneSlideBlocks, ir.I8, n%ir.BlockSize, x, y)
}

// byBlocks does an operation of two operands on each of their blocks.
func (b *Builder[V]) byBlocks(op ir.LaneOp, lane ir.Type, n int, x, y V) V {
	block := func(i int) V {
		halves := [3]V{b.Numbered(ir.LaneHalf, lane, i, x), b.Numbered(ir.LaneHalf, lane, i, y)}
		return b.Emit(ir.LaneCall{Op: op, Lane: lane, Bytes: ir.BlockSize, N: n}, halves)
	}
	return b.Op(ir.LaneJoin, lane, block(0), block(1))
}

// upperHalves extends the upper half of each lane, as a shift to the right does.
func (b *Builder[V]) upperHalves(shift ir.LaneOp, lane ir.Type, x V) V {
	return b.Numbered(shift, lane, lane.Bits()/2, x)
}

// lowHalves likewise extends the lower half.
func (b *Builder[V]) lowHalves(shift ir.LaneOp, lane ir.Type, x V) V {
	if shift == ir.LaneShrL {
		return b.With(ir.LaneAnd, lane, x, lane.Halved().Mask())
	}
	return b.upperHalves(shift, lane, b.Numbered(ir.LaneShl, lane, lane.Bits()/2, x))
}

func (b *Builder[V]) sumPairs(op ir.LaneOp, lane ir.Type, x V) V {
	wide, extend := lane.Doubled(), ir.LaneShrL
	switch {
	case op == ir.LaneSumPairsU:
	case b.has(ir.LaneShrA, wide):
		extend = ir.LaneShrA
	case b.has(ir.LaneMulLowS, wide):
		extended := func(x V) V { return b.With(ir.LaneMulLowS, wide, x, 1) }
		return b.Op(ir.LaneAdd, wide, extended(x), extended(b.upperHalves(ir.LaneShrL, wide, x)))
	default: // as unsigned numbers, each too large by its sign bit
		return b.With(ir.LaneSub, wide, b.sumPairs(ir.LaneSumPairsU, lane, b.With(ir.LaneXor, lane, x, signBit(lane))), 2*signBit(lane))
	}
	return b.Op(ir.LaneAdd, wide, b.lowHalves(extend, wide, x), b.upperHalves(extend, wide, x))
}

// Negative is the mask of the lanes whose top bit is set.
func (b *Builder[V]) Negative(lane ir.Type, x V) V {
	if b.has(ir.LaneGreater, lane) {
		return b.Op(ir.LaneGreater, lane, b.Repeated(lane, 0), x)
	}
	const upperWords = 0b11_11_01_01
	return b.Numbered(ir.LaneOrder, ir.I32, upperWords, b.Numbered(ir.LaneShrA, ir.I32, 31, x))
}

func (b *Builder[V]) greater(op ir.LaneOp, lane ir.Type, x, y V) V {
	if op == ir.LaneGreaterU {
		return b.Op(ir.LaneGreater, lane, b.With(ir.LaneXor, lane, x, signBit(lane)), b.With(ir.LaneXor, lane, y, signBit(lane)))
	}
	// Where the signs differ that of y decides, and elsewhere that of the difference.
	return b.Negative(lane, b.Op(ir.LaneBlend, lane, b.Op(ir.LaneXor, lane, x, y), y, b.Op(ir.LaneSub, lane, y, x)))
}

func (b *Builder[V]) changeSign(op ir.LaneOp, lane ir.Type, x V) V {
	switch {
	case op == ir.LaneNeg && lane.IsFloat():
		return b.With(ir.LaneXor, lane, x, signBit(lane))
	case op == ir.LaneNeg:
		return b.Op(ir.LaneSub, lane, b.Repeated(lane, 0), x)
	case lane.IsFloat():
		return b.With(ir.LaneAnd, lane, x, signBit(lane)-1)
	}
	negative := b.Negative(lane, x)
	return b.Op(ir.LaneSub, lane, b.Op(ir.LaneXor, lane, x, negative), negative)
}

func (b *Builder[V]) shift(op ir.LaneOp, lane ir.Type, n int, x V) V {
	switch sign := signBit(lane) >> n; {
	case op == ir.LaneShrA:
		return b.With(ir.LaneSub, lane, b.With(ir.LaneXor, lane, b.Numbered(ir.LaneShrL, lane, n, x), sign), sign)
	case lane != ir.I8:
		return 0
	case op == ir.LaneShl:
		return b.With(ir.LaneAnd, lane, b.Numbered(op, ir.I16, n, x), lane.Mask()<<n)
	}
	return b.With(ir.LaneAnd, lane, b.Numbered(op, ir.I16, n, x), lane.Mask()>>n)
}

func (b *Builder[V]) shiftByVector(op ir.LaneOp, lane ir.Type, x, counts V) V {
	forms := ShiftsOf(op)
	logical := ir.LaneShrLEach
	if op == forms.By {
		logical = ir.LaneShrLBy
	}
	switch {
	case forms.Constant == ir.LaneShrA:
		negative := b.Negative(lane, x)
		return b.Op(ir.LaneXor, lane, b.Op(logical, lane, b.Op(ir.LaneXor, lane, x, negative), counts), negative)
	case op == forms.By && lane == ir.I8: // the even and the odd bytes apart
		counts = b.lowHalves(ir.LaneShrL, ir.I16, counts)
		only := func(mask uint64) V {
			return b.With(ir.LaneAnd, ir.I16, b.Op(op, ir.I16, b.With(ir.LaneAnd, ir.I16, x, mask), counts), mask)
		}
		return b.Op(ir.LaneOr, lane, only(0x00ff), only(0xff00))
	case lane == ir.I64 && b.Bytes == ir.BlockSize && b.has(forms.By, lane):
		const firstThenSecond = 2
		second := b.Op(forms.By, lane, x, b.Numbered(ir.LaneSpread, lane, 1, counts))
		return b.Numbered(ir.LanePick, lane, firstThenSecond, b.Op(forms.By, lane, x, b.Numbered(ir.LaneSpread, lane, 0, counts)), second)
	}
	for step := 1; step < lane.Bits(); step *= 2 { // a bit of the count at a time
		stays := b.With(ir.LaneEqual, lane, b.With(ir.LaneAnd, lane, counts, uint64(step)), 0)
		x = b.Op(ir.LaneBlend, lane, stays, x, b.Numbered(forms.Constant, lane, step, x))
	}
	return x
}

func (b *Builder[V]) multiply(op ir.LaneOp, lane ir.Type, x, y V) V {
	extend, widening := ir.LaneShrL, ir.LaneMulLow
	if op == ir.LaneMulHighS || op == ir.LaneMulLowS {
		extend, widening = ir.LaneShrA, ir.LaneMulLowS
	}
	switch wide := lane.Doubled(); {
	case op == ir.LaneMul && lane == ir.I8: // the even and the odd bytes apart
		low := b.Repeated(wide, lane.Mask())
		odd := b.Op(op, wide, b.upperHalves(ir.LaneShrL, wide, x), b.Op(ir.LaneAndNot, lane, low, y))
		return b.Op(ir.LaneOr, lane, b.Op(ir.LaneAnd, lane, b.Op(op, wide, x, y), low), odd)
	case op == ir.LaneMul && lane == ir.I64 && b.has(ir.LaneMulLow, lane):
		crossed := b.Op(ir.LaneAdd, lane, b.Op(widening, lane, b.upperHalves(extend, lane, x), y), b.Op(widening, lane, x, b.upperHalves(extend, lane, y)))
		return b.Op(ir.LaneAdd, lane, b.Op(widening, lane, x, y), b.Numbered(ir.LaneShl, lane, 32, crossed))
	case op == widening:
		return b.Op(ir.LaneMul, lane, b.lowHalves(extend, lane, x), b.lowHalves(extend, lane, y))
	case op == ir.LaneMul || wide == ir.Void:
		return 0
	default:
		odd := b.Op(widening, wide, b.upperHalves(ir.LaneShrL, wide, x), b.upperHalves(ir.LaneShrL, wide, y))
		even := b.upperHalves(ir.LaneShrL, wide, b.Op(widening, wide, x, y))
		if b.has(ir.LaneBlend, lane) {
			return b.Op(ir.LaneBlend, lane, b.Repeated(wide, lane.Mask()), even, odd)
		}
		return b.Op(ir.LaneOr, wide, even, b.With(ir.LaneAnd, wide, odd, ^lane.Mask()))
	}
}

func (b *Builder[V]) saturating(op ir.LaneOp, lane ir.Type, x, y V) V {
	wrapping, combine := ir.LaneAdd, ir.LaneAndNot // a sum overflows only if the signs agree
	if op == ir.LaneSubSat {
		wrapping, combine = ir.LaneSub, ir.LaneAnd
	}
	wrapped := b.Op(wrapping, lane, x, y)
	overflows := b.Negative(lane, b.Op(combine, lane, b.Op(ir.LaneXor, lane, x, y), b.Op(ir.LaneXor, lane, x, wrapped)))
	end := b.With(ir.LaneXor, lane, b.Negative(lane, x), signBit(lane)-1)
	return b.Op(ir.LaneBlend, lane, overflows, end, wrapped)
}

func (b *Builder[V]) clamp(op ir.LaneOp, lane ir.Type, x V) V {
	least, greatest := uint64(0), lane.Halved().Mask()
	if op == ir.LaneSaturate {
		least, greatest = ^(greatest >> 1), greatest>>1
	}
	return b.With(ir.LaneMin, lane, b.With(ir.LaneMax, lane, x, least), greatest)
}

func (b *Builder[V]) popcnt(lane ir.Type, x V) V {
	switch {
	case lane == ir.I64:
		return b.Op(ir.LaneSumBytes, ir.I8, b.Op(ir.LanePopcnt, ir.I8, x))
	case lane != ir.I8:
		x = b.Op(ir.LanePopcnt, lane.Halved(), x)
		return b.Op(ir.LaneAdd, lane, b.lowHalves(ir.LaneShrL, lane, x), b.upperHalves(ir.LaneShrL, lane, x))
	case b.has(ir.LaneLookup, lane):
		table := b.Constant(b.Bytes, ir.VectorFrom(lane, func(i int) uint64 { return uint64(bits.OnesCount(uint(i % ir.BlockSize))) }))
		low, high := b.With(ir.LaneAnd, lane, x, 15), b.Numbered(ir.LaneShrL, lane, 4, x)
		return b.Op(ir.LaneAdd, lane, b.Op(ir.LaneLookup, lane, table, low), b.Op(ir.LaneLookup, lane, table, high))
	}
	for i, mask := range [...]uint64{0x55, 0x33, 0x0f} {
		upper := b.With(ir.LaneAnd, lane, b.Numbered(ir.LaneShrL, ir.I16, 1<<i, x), mask)
		x = b.Op(ir.LaneAdd, lane, b.With(ir.LaneAnd, lane, x, mask), upper)
	}
	return x
}
