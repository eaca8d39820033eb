package vector

import (
	"math"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/ranges"
	"github.com/cmmc/cmmc/lower/lanes"
	"github.com/cmmc/cmmc/lower/ssa"
)

// mask is all ones in the lanes where a value is not 0 or, if negated, where it is.
func (c *laneTranslator) mask(id ssa.ID, lane ir.Type, part int) (mask ssa.ID, negated bool) {
	f, v := c.f, c.f.Values[id]
	switch {
	case !c.Varies(f, id):
	case v.Op.IsCondition():
		c.replaced[id] = true
		return c.compare(v, lane, part)
	case v.Op == ir.Xor && v.Args[1] == f.Int(1) && c.isTruth(v.Args[0]):
		mask, negated = c.mask(v.Args[0], lane, part)
		return mask, !negated
	case v.Op == ir.Select && isTest(f, id, testDepth):
		arm := ssa.OtherOf(v.Args[1], v.Args[2], f.Int(0))
		chosen := c.truth(f, v.Args[0], arm == v.Args[1])
		if arm != f.Int(1) {
			chosen = c.sketch(f, ir.And, chosen, arm, 0)
		}
		c.replaced[id] = true
		return c.mask(chosen, lane, part)
	case (v.Op == ir.And || v.Op == ir.Or) && c.isTruth(v.Args[0]) && c.isTruth(v.Args[1]):
		c.replaced[id] = true
		own := ir.Narrower(c.leastLane(id), integerLike(lane))
		parts := func(part int) ssa.ID {
			mask, negated = c.joinMasks(v, own, part)
			return mask
		}
		mask = c.resized(parts, own, integerLike(lane), part, ir.LaneWiden, ranges.Between(-1, 0))
		return mask, negated
	}
	return c.compare(ssa.Value{Op: ir.Ne, From: ir.I64, Args: [3]ssa.ID{id, f.Int(0)}}, lane, part)
}

func (c *laneTranslator) isTruth(id ssa.ID) bool { return c.rangeOf(id, ir.I64).May <= 1 }

// joinMasks makes an Or the negated And of the negations.
func (c *laneTranslator) joinMasks(v ssa.Value, lane ir.Type, part int) (mask ssa.ID, negated bool) {
	const mostCode = 1 << 10 // masks are not remembered, so shared tests could multiply the work
	c.cost++
	if c.built.Failed || c.cost > mostCode {
		return c.fail(), false
	}
	x, notX := c.mask(v.Args[0], lane, part)
	y, notY := c.mask(v.Args[1], lane, part)
	negated = v.Op == ir.Or
	switch {
	case notX == negated && notY == negated:
		return c.binary(ir.LaneAnd, lane, x, y), negated
	case notX == negated:
		return c.binary(ir.LaneAndNot, lane, y, x), negated
	case notY == negated:
		return c.binary(ir.LaneAndNot, lane, x, y), negated
	}
	return c.binary(ir.LaneOr, lane, x, y), !negated
}

var floatComparisons = [...]ir.LaneOp{
	ir.FEq: ir.LaneEqual, ir.FNe: ir.LaneEqual, ir.FGt: ir.LaneGreater, ir.FGe: ir.LaneAtLeast,
}

func (c *laneTranslator) compare(test ssa.Value, lane ir.Type, part int) (mask ssa.ID, negated bool) {
	op, x, y, at := test.Op, test.Args[0], test.Args[1], test.From
	var by ir.LaneOp
	switch {
	case op.IsOverflow():
		return c.fail(), false
	case at.IsFloatOrVector():
		if op == ir.FLt || op == ir.FLe {
			op, x, y = op.Swapped(), y, x
		}
		by, negated = floatComparisons[op], op == ir.FNe
	case op == ir.Eq || op == ir.Ne:
		at, _ = c.laneToCompare(op, at, x, y)
		by, negated = ir.LaneEqual, op == ir.Ne
	default:
		var signed bool
		at, signed = c.laneToCompare(op, at, x, y)
		by, negated = lanes.Greater(signed), ranges.OfComparison[op]&ranges.Equal != 0
		if negated {
			op = op.Negated()
		}
		if op == ir.Lt || op == ir.LtU {
			x, y = y, x
		}
	}
	parts := func(part int) ssa.ID {
		if by == ir.LaneGreaterU && !c.has(by, at) {
			return c.binary(ir.LaneGreater, at, c.signFlipped(x, at, part), c.signFlipped(y, at, part))
		}
		return c.binary(by, at, c.vector(x, at, part), c.vector(y, at, part))
	}
	return c.resized(parts, integerLike(at), integerLike(lane), part, ir.LaneWiden, ranges.Between(-1, 0)), negated
}

// signFlipped gives unsigned lanes the same order as signed ones. In a test for a range, the fixed term takes the flip.
func (c *laneTranslator) signFlipped(id ssa.ID, lane ir.Type, part int) ssa.ID {
	v, sign := c.f.Values[id], uint64(1)<<(lane.Bits()-1)
	if v.Op != ir.Add && v.Op != ir.Sub || v.Type.NarrowerThan(lane) || !c.Varies(c.f, id) || c.Varies(c.f, v.Args[1]) {
		return c.built.With(ir.LaneXor, lane, c.vector(id, lane, part), sign)
	}
	c.replaced[id] = true
	return c.binary(lanes.Like[v.Op], lane, c.vector(v.Args[0], lane, part), c.signFlipped(v.Args[1], lane, part))
}

// laneToCompare is laneToOrder for a test. Against a constant, a few negative numbers may also pass
// for large ones, as they do in a test for a range.
func (c *laneTranslator) laneToCompare(op ir.Op, t ir.Type, x, y ssa.ID) (lane ir.Type, signed bool) {
	lane, signed = c.laneToOrder(op.IsSignedComparison(), t, x, y)
	known, limit, narrow := c.rangeOf(x, t), c.rangeOf(y, t), lane.Halved()
	if !op.IsSignedComparison() && !narrow.NarrowerThan(ir.Wider(c.leastLane(x), c.leastLane(y))) && fitsUnsigned(limit, narrow) &&
		known.High <= int64(narrow.Mask()) && known.Low >= limit.High-int64(narrow.Mask()) {
		return narrow, false
	}
	return lane, signed
}

// laneToOrder finds the narrowest lane in which values have the order that they have at type t, and
// says whether they have it there as signed numbers.
func (c *laneTranslator) laneToOrder(signed bool, t ir.Type, values ...ssa.ID) (ir.Type, bool) {
	lane, known := c.fullLane(), ranges.Nothing
	for _, id := range values {
		lane, known = ir.Wider(lane, c.natural(id)), known.Union(c.rangeOf(id, t))
	}
	lane = ir.Narrower(lane, t)
	for lane.NarrowerThan(t) && widening(known, lane) == 0 {
		lane = lane.Doubled()
	}
	if lane == ir.I64 && known.Fits(ir.I32) && !c.has(ir.LaneGreater, lane) {
		lane = ir.I32
	}
	return lane, known.Fits(lane) && (signed || known.Low >= 0)
}

// extremum is the lesser or the greater of two integers, as they compare at a type.
type extremum struct {
	x, y            ssa.ID
	t               ir.Type
	isMax, isSigned bool
}

func (e extremum) laneOp(signed bool) ir.LaneOp {
	switch {
	case e.isMax && signed:
		return ir.LaneMax
	case e.isMax:
		return ir.LaneMaxU
	case signed:
		return ir.LaneMin
	}
	return ir.LaneMinU
}

func extremumOf(f *ssa.Func, v ssa.Value) (e extremum, ok bool) {
	c, ok := f.AsOrderedChoice(&v)
	if !ok {
		return e, false
	}
	op, y, no := c.Op, c.Y, c.Other
	e = extremum{c.X, no, c.Width, op == ir.Gt || op == ir.Ge || op == ir.GtU || op == ir.GeU, op.IsSignedComparison()}
	if y == no {
		return e, true
	}
	// x < k+1 is as good as x <= k, and so as x < k.
	limit, isConst := f.ConstBits(y)
	k, alsoConst := f.ConstBits(no)
	step := int64(1)
	if e.isMax == (ranges.OfComparison[op]&ranges.Equal == 0) {
		step = -1
	}
	a, b := e.t.Signed(limit), e.t.Signed(k)
	return e, isConst && alsoConst && a == b+step && (a^b >= 0 || e.isSigned && min(a, b) == -1)
}

// magnitudeOf matches the absolute value of an integer of some type.
func magnitudeOf(f *ssa.Func, v ssa.Value) (x ssa.ID, t ir.Type, ok bool) {
	test, negative, positive := f.Values[v.Args[0]], v.Args[1], v.Args[2]
	if !test.Op.IsSignedComparison() {
		return 0, 0, false
	}
	k, isConst := f.ConstBits(test.Args[1])
	if test.Op == ir.Gt || test.Op == ir.Ge {
		negative, positive = positive, negative
	}
	x, t = test.Args[0], test.From
	negation, difference := &f.Values[negative], &f.Values[x]
	negates := negation.Op == ir.Neg && negation.Args[0] == x || negation.Op == ir.Sub && difference.Op == ir.Sub &&
		!difference.Type.NarrowerThan(t) && negation.Args == [3]ssa.ID{difference.Args[1], difference.Args[0]}
	return x, t, isConst && (k == 0 || t.Signed(k) == -1 && (test.Op == ir.Gt || test.Op == ir.Le)) &&
		positive == x && negates && !negation.Type.NarrowerThan(t)
}

func (c *laneTranslator) choiceRange(id ssa.ID, t ir.Type) ranges.Bounds {
	if _, low, high := c.clampOf(id, 2); t == ir.I32 && low > math.MinInt32 && high < math.MaxInt32 {
		return ranges.Between(low, high)
	}
	v := c.f.Values[id]
	if _, _, known, ok := c.distanceOf(v); ok {
		return ranges.Between(0, known.High)
	}
	x, y := c.rangeOf(v.Args[1], t), c.rangeOf(v.Args[2], t)
	if t == ir.I64 && fitsUnsigned(x, ir.I32) && c.showsPositive(v.Args[0], v.Args[1], testDepth) {
		x = ranges.Between(0, min(x.High, math.MaxInt32))
	}
	if e, ok := extremumOf(c.f, v); ok && e.t == t && (e.isSigned || min(x.Low, y.Low) >= 0) {
		if e.isMax {
			return ranges.Between(max(x.Low, y.Low), max(x.High, y.High))
		}
		return ranges.Between(min(x.Low, y.Low), min(x.High, y.High))
	}
	if number, at, ok := magnitudeOf(c.f, v); ok && at == t && c.rangeOf(number, t).Fits(ir.I16) {
		return ranges.Between(0, max(-c.rangeOf(number, t).Low, c.rangeOf(number, t).High))
	}
	return x.Union(y)
}

// showsPositive reports whether a test holds only if the low 32 bits of x are not negative. The simplifier then drops the
// extension of their sign, so nothing else shows that x fits a signed lane.
func (c *laneTranslator) showsPositive(test, x ssa.ID, depth int) bool {
	v := c.f.Values[test]
	if v.Op == ir.And && depth > 0 {
		return c.showsPositive(v.Args[0], x, depth-1) || c.showsPositive(v.Args[1], x, depth-1)
	}
	if v.Op == ir.Xor && isTest(c.f, test, 1) && c.f.Values[v.Args[0]].Op.IsSignedComparison() {
		v = c.f.Values[v.Args[0]]
		v.Op = v.Op.Negated()
	}
	return v.From == ir.I32 && v.Args[0] == x &&
		(v.Op == ir.Gt && c.rangeOf(v.Args[1], ir.I32).Low >= -1 || v.Op == ir.Ge && c.rangeOf(v.Args[1], ir.I32).Low >= 0)
}

func (c *laneTranslator) choice(id ssa.ID, lane ir.Type, part int) ssa.ID {
	v := c.f.Values[id]
	x, low, high := c.clampOf(id, 2)
	known := c.rangeOf(x, ir.I32)
	if op := c.saturatingOp(x, max(low, known.Low), min(high, known.High), lane); op != 0 && x != id {
		sum := c.f.Values[x]
		c.replaced[v.Args[0]], c.replaced[x] = true, true
		return c.binary(op, lane, c.vector(sum.Args[0], lane, part), c.vector(sum.Args[1], lane, part))
	}
	if a, b, both, ok := c.distanceOf(v); ok && fitsUnsigned(both, lane) && !lane.WiderThan(c.f.Values[v.Args[0]].From) {
		c.replaced[v.Args[0]], c.replaced[v.Args[1]], c.replaced[v.Args[2]] = true, true, true
		return c.distance(a, b, lane, part)
	}
	low, high = max(low, min(known.Low, 0)), min(high, max(known.High, 0))
	if x != id && low <= high && ranges.Between(low, high).Fits(ir.I16) &&
		c.fullLane().IsNarrow() && lane.IsSubword() && (c.natural(x) != ir.I8 || widening(known, ir.I8) == 0) {
		c.replaced[v.Args[0]] = true
		return c.clamp(x, low, high, lane, part)
	}
	if x != id && lane == ir.I16 && low == 0 && high == math.MaxUint16 && c.has(ir.LaneSaturateU, ir.I32) {
		c.replaced[v.Args[0]] = true
		return c.lanes(ir.LaneSaturateU, ir.I32, 0, c.pairOfParts(c.toClamp(x, low), ir.I32, part))
	}
	if e, ok := extremumOf(c.f, v); ok && !lane.WiderThan(e.t) {
		at, signed := c.laneToOrder(e.isSigned, e.t, e.x, e.y)
		if at.WiderThan(lane) && !at.WiderThan(v.Type) {
			return c.viaWider(id, at, lane, part)
		}
		if !at.WiderThan(lane) {
			c.replaced[v.Args[0]] = true
			return c.binary(e.laneOp(signed || at.NarrowerThan(lane) && e.isSigned), lane, c.vector(e.x, lane, part), c.vector(e.y, lane, part))
		}
	}
	if x, t, ok := magnitudeOf(c.f, v); ok && !lane.WiderThan(t) {
		if magnitude := c.magnitude(x, t, lane, part); magnitude != 0 {
			c.replaced[v.Args[0]], c.replaced[v.Args[1]], c.replaced[v.Args[2]] = true, true, true
			return magnitude
		}
	}
	arms := ir.Wider(c.natural(v.Args[1]), c.natural(v.Args[2]))
	if wide := ir.Narrower(ir.Narrower(arms, c.natural(v.Args[0])), v.Type); wide.WiderThan(lane) {
		return c.viaWider(id, wide, lane, part)
	}
	return c.blendBy(v, lane, part)
}

// clampOf describes the low 32 bits of a value as those of x, held between two signed numbers.
func (c *laneTranslator) clampOf(id ssa.ID, depth int) (x ssa.ID, low, high int64) {
	f, v := c.f, c.f.Values[id]
	if depth > 0 && v.Op == ir.Select && c.Varies(f, id) {
		arm := 1
		if f.Values[v.Args[1]].Op == ssa.Const {
			arm = 2
		}
		x, low, high = c.clampOf(v.Args[arm], depth-1)
		if f.Values[v.Args[0]].Args[0] == x { // it makes no difference whether the other limit has been applied
			v.Args[arm] = x
		}
		e, ok := extremumOf(f, v)
		k, isConst := f.ConstBits(e.y)
		limit := e.t.Signed(k)
		switch {
		case !ok || !isConst || limit < low || limit > high:
		case !c.rangeOf(e.x, e.t).Fits(ir.I32) || !e.isSigned && min(c.rangeOf(e.x, e.t).Low, limit) < 0:
		case e.isMax:
			return x, limit, high
		default:
			return x, low, limit
		}
	}
	return id, math.MinInt32, math.MaxInt32
}

// clamp takes limits of 16 bits.
func (c *laneTranslator) clamp(x ssa.ID, low, high int64, lane ir.Type, part int) ssa.ID {
	short := func(part int) ssa.ID {
		if c.rangeOf(x, ir.I32).Fits(ir.I16) {
			return c.vector(x, ir.I16, part)
		}
		return c.lanes(ir.LaneSaturate, ir.I32, 0, c.pairOfParts(c.toClamp(x, low), ir.I32, part))
	}
	if lane == ir.I8 && low == 0 && high == math.MaxUint8 {
		return c.lanes(ir.LaneSaturateU, ir.I16, 0, c.pairOfParts(short, ir.I16, part))
	}
	if lane == ir.I8 && low == math.MinInt8 && high == math.MaxInt8 {
		return c.lanes(ir.LaneSaturate, ir.I16, 0, c.pairOfParts(short, ir.I16, part))
	}
	return c.resized(func(part int) ssa.ID {
		held := short(part)
		if low > math.MinInt16 {
			held = c.binary(ir.LaneMax, ir.I16, held, c.repeated(ir.I16, uint64(low)))
		}
		if high < math.MaxInt16 {
			held = c.binary(ir.LaneMin, ir.I16, held, c.repeated(ir.I16, uint64(high)))
		}
		return held
	}, ir.I16, lane, part, ir.LaneWiden, ranges.Between(low, high))
}

// magnitude is 0 if the lane is too narrow to find the absolute value in.
func (c *laneTranslator) magnitude(id ssa.ID, t, lane ir.Type, part int) ssa.ID {
	v := c.f.Values[id]
	switch {
	case c.rangeOf(id, t).Fits(lane):
		return c.unary(ir.LaneAbs, lane, c.vector(id, lane, part), 0)
	case v.Op == ir.Sub && !v.Type.NarrowerThan(t) && fitsUnsigned(c.rangeOf(v.Args[0], t).Union(c.rangeOf(v.Args[1], t)), lane):
		return c.distance(v.Args[0], v.Args[1], lane, part)
	}
	return 0
}

// distanceOf matches a > b ? a - b : b - a, for numbers that are not negative. It gives the bounds of both.
func (c *laneTranslator) distanceOf(v ssa.Value) (a, b ssa.ID, both ranges.Bounds, ok bool) {
	test, yes, no := c.f.Values[v.Args[0]], c.f.Values[v.Args[1]], c.f.Values[v.Args[2]]
	a, b = test.Args[0], test.Args[1]
	if !test.Op.IsIntegerOrdering() || yes.Op != ir.Sub || no.Op != ir.Sub {
		return a, b, both, false
	}
	if op := test.Op; op == ir.Lt || op == ir.Le || op == ir.LtU || op == ir.LeU {
		a, b = b, a
	}
	if yes.Args != [3]ssa.ID{a, b} || no.Args != [3]ssa.ID{b, a} {
		return a, b, both, false
	}
	t := ir.Wider(test.From, ir.Wider(yes.Type, no.Type))
	both = c.rangeOf(a, t).Union(c.rangeOf(b, t))
	return a, b, both, fitsUnsigned(both, ir.I16)
}

// distance is that between two unsigned numbers that fit a lane.
func (c *laneTranslator) distance(a, b ssa.ID, lane ir.Type, part int) ssa.ID {
	x, y := c.vector(a, lane, part), c.vector(b, lane, part)
	return c.binary(ir.LaneSub, lane, c.binary(ir.LaneMaxU, lane, x, y), c.binary(ir.LaneMinU, lane, x, y))
}

// saturatingOp is the operation that gives a sum or a difference, held between two of the numbers that it can be, or 0.
func (c *laneTranslator) saturatingOp(id ssa.ID, low, high int64, lane ir.Type) ir.LaneOp {
	v := c.f.Values[id]
	if !lane.IsNarrow() || v.Op != ir.Add && v.Op != ir.Sub {
		return 0
	}
	known, operands := c.rangeOf(id, ir.I32), c.rangeOf(v.Args[0], ir.I32).Union(c.rangeOf(v.Args[1], ir.I32))
	endsAt := func(least, greatest int64) bool {
		return low == max(least, known.Low) && high == min(greatest, known.High)
	}
	signed, unsigned := ir.LaneAddSat, ir.LaneAddSatU
	if v.Op == ir.Sub {
		signed, unsigned = ir.LaneSubSat, ir.LaneSubSatU
	}
	switch mask := int64(lane.Mask()); {
	case fitsUnsigned(operands, lane) && endsAt(0, mask):
		return unsigned
	case operands.Fits(lane) && endsAt(^(mask>>1), mask>>1):
		return signed
	}
	return 0
}

func (c *laneTranslator) floatChoice(v ssa.Value, part int) ssa.ID {
	op, ok := floatExtremumOf(c.f, &v)
	if !ok {
		op, ok = floatClampOf(c.f, &v)
	}
	if !ok {
		return c.blendBy(v, v.Type, part)
	}
	return c.binary(op, v.Type, c.vector(v.Args[1], v.Type, part), c.vector(v.Args[2], v.Type, part))
}

// floatExtremumOf matches a Select that is LaneMin or LaneMax of its arms.
func floatExtremumOf(f *ssa.Func, v *ssa.Value) (ir.LaneOp, bool) {
	test := &f.Values[v.Args[0]]
	op, arms := test.Op, [3]ssa.ID{v.Args[1], v.Args[2]}
	if test.Args != arms {
		op, arms = op.Swapped(), [3]ssa.ID{v.Args[2], v.Args[1]}
	}
	if op == ir.FGt {
		return ir.LaneMax, test.Args == arms && test.From == v.Type
	}
	return ir.LaneMin, op == ir.FLt && test.Args == arms && test.From == v.Type
}

// chooseEarlier sketches a choice between a value and 0 in a form that needs fewer wide masks, or returns 0. Two
// such choices become one, and that of a product becomes that of a narrow factor.
func (c *laneTranslator) chooseEarlier(v ssa.Value, lane ir.Type) ssa.ID {
	f, zero := c.f, c.f.Int(0)
	arm := ssa.OtherOf(v.Args[1], v.Args[2], zero)
	if arm == 0 || !c.Varies(f, arm) || v.Type != ir.I64 {
		return 0
	}
	inner, chosen := f.Values[arm], c.truth(f, v.Args[0], arm == v.Args[1])
	switch own := c.leastLane(chosen); {
	case inner.Op == ir.Select && inner.Type == ir.I64 && ssa.OtherOf(inner.Args[1], inner.Args[2], zero) != 0:
		kept := ssa.OtherOf(inner.Args[1], inner.Args[2], zero)
		both := c.sketch(f, ir.And, chosen, c.truth(f, inner.Args[0], kept == inner.Args[1]), 0)
		return c.sketch(f, ir.Select, both, kept, zero)
	case inner.Op == ir.Mul && own.NarrowerThan(lane) && widening(c.rangeOf(inner.Args[0], ir.I64), own) != 0:
		c.replaced[arm], inner.Args[0] = true, c.sketch(f, ir.Select, chosen, inner.Args[0], zero)
		return c.sketchValue(f, inner)
	}
	return 0
}

func (c *laneTranslator) blendBy(v ssa.Value, lane ir.Type, part int) ssa.ID {
	if simpler := c.chooseEarlier(v, lane); simpler != 0 {
		return c.vector(simpler, lane, part)
	}
	mask, negated := c.mask(v.Args[0], lane, part)
	yes, no := v.Args[1], v.Args[2]
	if negated {
		yes, no = no, yes
	}
	// Where one arm only adds to the other, it is cheaper to choose what is added.
	masks := [...]ir.LaneOp{ir.LaneAnd, ir.LaneAndNot}
	for side, arm := range [...]ssa.ID{yes, no} {
		sum, other := c.f.Values[arm], ssa.OtherOf(yes, no, arm)
		ignoresZero := sum.Op == ir.Add || sum.Op == ir.Sub || sum.Op == ir.Xor || sum.Op == ir.Or
		if ignoresZero && sum.Args[0] == other && !sum.Type.NarrowerThan(lane) {
			c.replaced[arm] = true
			term := c.binary(masks[side], lane, mask, c.vector(sum.Args[1], lane, part))
			return c.binary(lanes.Like[sum.Op], lane, c.vector(other, lane, part), term)
		}
	}
	return c.built.Blend(lane, mask, c.vector(yes, lane, part), c.vector(no, lane, part))
}
