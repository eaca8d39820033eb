package vector

import (
	"math"
	"math/bits"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/ranges"
	"github.com/cmmc/cmmc/lower/internal/opt"
	"github.com/cmmc/cmmc/lower/ssa"
)

// product multiplies in the cheapest way that the ranges of the factors allow.
func (c *laneTranslator) product(x, y ssa.ID, lane ir.Type, part int) ssa.ID {
	if wide := c.wideProduct(x, y, lane, part); wide != 0 {
		return wide
	}
	op := ir.LaneMul
	if k, isConst := c.f.ConstBits(y); c.LaneCost(op, lane, c.built.Bytes) != 1 {
		switch a, b := c.rangeOf(x, lane.AtLeast(ir.I32)), c.rangeOf(y, lane.AtLeast(ir.I32)); {
		case lane == ir.I32 && a.Union(b).Fits(ir.I16) && max(a.Low, b.Low) >= 0:
			op = ir.LaneMulShort
		case isConst && isNearPower(k&lane.Mask()):
			return c.timesNearPower(c.vector(x, lane, part), k&lane.Mask(), lane)
		case a.May <= 1:
			return c.binary(ir.LaneAnd, lane, c.unary(ir.LaneNeg, lane, c.vector(x, lane, part), 0), c.vector(y, lane, part))
		case b.May <= 1:
			return c.product(y, x, lane, part)
		case lane == ir.I64 && fitsUnsigned(a.Union(b), ir.I32):
			op = ir.LaneMulLow
		case lane == ir.I64 && a.Union(b).Fits(ir.I32) && c.has(ir.LaneMulLowS, lane):
			op = ir.LaneMulLowS
		case lane == ir.I64 && fitsUnsigned(a, ir.I32):
			short, long := c.vector(x, lane, part), c.vector(y, lane, part)
			upper := c.binary(ir.LaneMulLow, lane, short, c.unary(ir.LaneShrL, lane, long, 32))
			return c.binary(ir.LaneAdd, lane, c.binary(ir.LaneMulLow, lane, short, long), c.unary(ir.LaneShl, lane, upper, 32))
		case lane == ir.I64 && fitsUnsigned(b, ir.I32):
			return c.product(y, x, lane, part)
		}
	}
	return c.binary(op, lane, c.vector(x, lane, part), c.vector(y, lane, part))
}

// wideProduct multiplies narrow factors as it widens them. It returns 0 unless they and the target allow that.
func (c *laneTranslator) wideProduct(x, y ssa.ID, lane ir.Type, part int) ssa.ID {
	half, t := lane.Halved(), lane.AtLeast(ir.I32)
	if lane == ir.I8 || !c.has(ir.LaneMulWide, half) || ir.Wider(c.natural(x), c.natural(y)).WiderThan(half) {
		return 0
	}
	op := ir.LaneMulWideU
	switch widening(c.rangeOf(x, t).Union(c.rangeOf(y, t)), half) {
	case 0:
		return 0
	case ir.LaneWiden:
		op = ir.LaneMulWide
	}
	return c.lanes(op, half, part%2, [3]ssa.ID{c.vector(x, half, part/2), c.vector(y, half, part/2)})
}

// isNearPower reports whether k is the sum or the difference of two powers of two, or one of them.
func isNearPower(k uint64) bool {
	return k > 1 && (bits.OnesCount64(k) <= 2 || ranges.IsPowerOfTwo(k+k&-k))
}

func (c *laneTranslator) timesNearPower(x ssa.ID, k uint64, lane ir.Type) ssa.ID {
	times := func(power uint64) ssa.ID {
		switch n := bits.TrailingZeros64(power); {
		case n >= lane.Bits():
			return c.repeated(lane, 0)
		case n > 0:
			return c.unary(ir.LaneShl, lane, x, n)
		}
		return x
	}
	switch low := k & -k; {
	case k == low:
		return times(k)
	case ranges.IsPowerOfTwo(k - low):
		return c.binary(ir.LaneAdd, lane, times(k-low), times(low))
	default:
		return c.binary(ir.LaneSub, lane, times(k+low), times(low))
	}
}

// highProduct is the upper half of the product of two numbers, shifted right some more.
type highProduct struct {
	x, y  ssa.ID
	shift int
}

const shortBits = 16

// highProductOf takes unsigned factors of 16 bits.
func (c *laneTranslator) highProductOf(v ssa.Value) (p highProduct, ok bool) {
	f, n := c.f, 0
	if k, isConst := f.ConstBits(v.Args[1]); isConst && (v.Op == ir.ShrL || v.Op == ir.ShrA) && f.Values[v.Args[0]].Type == v.Type {
		v, n = f.Values[v.Args[0]], int(k)&(v.Type.Bits()-1)
	}
	if v.Op != ir.Mul {
		return p, false
	}
	x, y := c.rangeOf(v.Args[0], v.Type), c.rangeOf(v.Args[1], v.Type)
	switch whole := x.Times(y); {
	case n == 0 || !fitsUnsigned(x, ir.I16) || y.Low < 0 || whole.Low < 0 || !whole.Fits(v.Type) || fitsUnsigned(whole, ir.I16):
		return p, false
	case fitsUnsigned(y, ir.I16) && shortBits <= n && n < 2*shortBits:
		return highProduct{v.Args[0], v.Args[1], n - shortBits}, true
	case y.Low != y.High:
		return p, false
	case n < shortBits && y.Low <= math.MaxUint16>>(shortBits-n):
		return highProduct{v.Args[0], f.Int(uint64(y.Low << (shortBits - n))), 0}, true
	}
	return p, false
}

// expandDivision sketches a division by a constant as a product, with the shortest factor that the range of
// the dividend allows. It returns 0 for any other value.
func (c *laneTranslator) expandDivision(v ssa.Value) ssa.ID {
	if !opt.IsDivisionByConstant(c.f, &v) {
		return 0
	}
	dividend := c.rangeOf(v.Args[0], ir.I64)
	if narrow := c.rangeOf(v.Args[0], v.Type); dividend.May&^v.Type.Mask() == 0 {
		dividend = narrow.ZeroExtended(v.Type)
	}
	return opt.ExpandDivision(c.f, v, dividend, func(step ssa.Value) ssa.ID { return c.sketchValue(c.f, step) })
}

func (c *laneTranslator) highProduct(p highProduct, part int) ssa.ID {
	high := c.binary(ir.LaneMulHigh, ir.I16, c.vector(p.x, ir.I16, part), c.vector(p.y, ir.I16, part))
	if p.shift == 0 {
		return high
	}
	return c.unary(ir.LaneShrL, ir.I16, high, p.shift)
}

func (c *laneTranslator) highProductRange(p highProduct) ranges.Bounds {
	largest := func(id ssa.ID) int64 { return min(c.rangeOf(id, ir.I32).High, math.MaxUint16) }
	return ranges.Between(0, largest(p.x)*largest(p.y)>>(shortBits+p.shift))
}

// longHighProductOf matches the upper half of the product of two numbers of 32 bits, shifted right some more, as a
// division by a constant has. It gives the way to widen that. A constant factor may be unsigned when the other is not.
func (c *laneTranslator) longHighProductOf(v ssa.Value) (p highProduct, widen ir.LaneOp) {
	const longBits = 32
	k, isConst := c.f.ConstBits(v.Args[1])
	product := c.f.Values[v.Args[0]]
	if v.Op != ir.ShrL && v.Op != ir.ShrA || v.Type != ir.I64 || !isConst || k < longBits || k >= 2*longBits ||
		product.Op != ir.Mul || product.Type != ir.I64 || !c.Varies(c.f, v.Args[0]) {
		return p, 0
	}
	p = highProduct{product.Args[0], product.Args[1], int(k) - longBits}
	switch x, y := c.rangeOf(p.x, ir.I64), c.rangeOf(p.y, ir.I64); {
	case c.natural(p.x) == ir.I64 || c.natural(p.y) == ir.I64:
	case v.Op == ir.ShrL && fitsUnsigned(x.Union(y), ir.I32):
		return p, ir.LaneWidenU
	case v.Op == ir.ShrA && x.Fits(ir.I32) && (y.Fits(ir.I32) || y.IsExact() && fitsUnsigned(y, ir.I32)):
		return p, ir.LaneWiden
	}
	return p, 0
}

func (c *laneTranslator) longHighProduct(p highProduct, widen ir.LaneOp, part int) ssa.ID {
	multiply, shift := ir.LaneMulHigh, ir.LaneShrL
	if widen == ir.LaneWiden {
		multiply, shift = ir.LaneMulHighS, ir.LaneShrA
	}
	x := c.vector(p.x, ir.I32, part)
	high := c.binary(multiply, ir.I32, x, c.vector(p.y, ir.I32, part))
	if widen == ir.LaneWiden && !c.rangeOf(p.y, ir.I64).Fits(ir.I32) { // the factor was taken as 2^32 less than it is
		high = c.binary(ir.LaneAdd, ir.I32, high, x)
	}
	if p.shift == 0 {
		return high
	}
	return c.unary(shift, ir.I32, high, p.shift)
}
