package vector

import (
	"cmp"
	"math"
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/ranges"
	"github.com/cmmc/cmmc/lower/internal/analysis/scev"
	"github.com/cmmc/cmmc/lower/internal/opt"
	"github.com/cmmc/cmmc/lower/lanes"
	"github.com/cmmc/cmmc/lower/ssa"
)

// laneTranslator translates the values of a loop, for several iterations at once. A lane holds the low bits of
// a value, as many as its user needs. The lanes of a wide value fill several vectors, its parts, and
// those of a narrow one may fill only the low end of one.
type laneTranslator struct {
	vectorBuilder
	*arrayLoop

	shape
	resumes     bool // another vector loop has run before this one
	obstacle    string
	vectors     map[lanePart]ssa.ID
	ranges      map[lanePart]ranges.Bounds
	naturals    map[ssa.ID]ir.Type
	replaced    map[ssa.ID]bool // the scalars that the vectors stand for
	variables   []vectorVariable
	assumed     ranges.Bounds // for each unknown word that does not vary
	assumptions []assumption
	totals      []reduction // the loop's reductions, with their lanes

	places       map[ssa.ID]place // of each new access
	loads        map[loadKey]ssa.ID
	stores       []ssa.ID
	storesBefore map[ssa.ID]int // how many of those come before each access of the original
}

// shape is the size of a loop's vectors, and the iterations that it runs at a time.
type shape struct{ bytes, count int }

type lanePart struct {
	id   ssa.ID
	lane ir.Type
	part int
}

// assumption is what the code takes a counter or a fixed value to stay within. A test must make sure of it.
type assumption struct {
	id ssa.ID
	ranges.Bounds
}

// vectorVariable is a phi of the vector loop.
type vectorVariable struct{ phi, start, next ssa.ID }

func (c *laneTranslator) begin(o *opt.Optimizer, l *arrayLoop, s shape, assumed ranges.Bounds) {
	c.vectorBuilder.begin(o, l.Header, l.Preheader)
	if c.vectors == nil {
		c.vectors, c.ranges = map[lanePart]ssa.ID{}, map[lanePart]ranges.Bounds{}
		c.naturals, c.replaced = map[ssa.ID]ir.Type{}, map[ssa.ID]bool{}
		c.places, c.loads, c.storesBefore = map[ssa.ID]place{}, map[loadKey]ssa.ID{}, map[ssa.ID]int{}
	}
	clear(c.vectors)
	clear(c.ranges)
	clear(c.naturals)
	clear(c.replaced)
	clear(c.places)
	clear(c.loads)
	clear(c.storesBefore)
	c.arrayLoop, c.shape, c.built.Bytes, c.assumed = l, s, s.bytes, assumed
	c.variables, c.assumptions, c.stores, c.totals = c.variables[:0], c.assumptions[:0], c.stores[:0], append(c.totals[:0], l.reductions...)
	c.obstacle = "one of its operations has no vector form on this target"
}

// failFor is fail, with a reason for the remarks.
func (c *laneTranslator) failFor(obstacle string) ssa.ID {
	c.obstacle = obstacle
	return c.fail()
}

func (c *laneTranslator) parts(lane ir.Type) int { return max(1, c.count*lane.Size()/c.bytes) }

// fullLane is the narrowest lane that fills a vector, and is no narrower than every element.
func (c *laneTranslator) fullLane() ir.Type { return ir.IntegerOfSize(max(c.bytes/c.count, c.unit)) }

// laneFor is the narrowest integer type with so many bits.
func laneFor(width int) ir.Type { return ir.IntegerOfSize((width + 7) / 8) }

func (c *laneTranslator) newVariable(start ssa.ID) *vectorVariable {
	t := ir.I64
	if c.f.Values[start].Type.IsVector() {
		t = transportOf(c.bytes)
	}
	phi := c.f.NewValue(ssa.Value{Op: ssa.Phi, Type: t, Block: c.home, Stmt: ssa.NoStmt})
	c.variables = append(c.variables, vectorVariable{phi: phi, start: start})
	return &c.variables[len(c.variables)-1]
}

// vector is a part of a value in lanes of a type.
func (c *laneTranslator) vector(id ssa.ID, lane ir.Type, part int) ssa.ID {
	key := lanePart{id, lane, part}
	if !c.Varies(c.f, id) {
		return c.splat(lane, id)
	}
	if c.vectors[key] == 0 {
		c.replaced[id] = true
		c.vectors[key] = c.translate(id, lane, part)
	}
	return c.vectors[key]
}

// translate works in narrower lanes, and extends the result, if that is known to give the same.
func (c *laneTranslator) translate(id ssa.ID, lane ir.Type, part int) ssa.ID {
	v := c.f.Values[id]
	own := v.Type
	if v.Op == ssa.Load {
		own = v.From
	}
	switch {
	case c.built.Failed || lane.IsFloat() != own.IsFloat() || lane.IsFloat() && lane != own:
		return c.fail()
	case v.Op == ssa.Load:
		return c.loaded(c.accessOf(id), lane, part)
	case lane.IsFloat():
		return c.floatOperation(v, part)
	case v.Op == ssa.Phi && c.countsIn(id, lane):
		return c.counterLanes(id, lane, part)
	}
	if product := c.expandDivision(v); product != 0 {
		return c.vector(product, lane, part)
	}
	known := c.rangeOf(id, lane.AtLeast(ir.I32))
	if known.Low == known.High {
		return c.repeated(lane, uint64(known.Low))
	}
	for narrow := c.leastLane(id); narrow.NarrowerThan(lane) && !c.isOneStepFromLoad(v); narrow = narrow.Doubled() {
		if widen := widening(known, narrow); widen != 0 {
			return c.extended(id, narrow, lane, part, widen)
		}
	}
	if own.NarrowerThan(lane) {
		return c.resized(c.source(id, own), own, lane, part, ir.LaneWidenU, ranges.Anything)
	}
	return c.integerOperation(id, lane, part)
}

// isOneStepFromLoad reports whether a value is a cheap operation on an element and a fixed value. With wide vectors it
// is better to widen the element as it is loaded than to move the result between blocks.
func (c *laneTranslator) isOneStepFromLoad(v ssa.Value) bool {
	return (v.Op == ir.Add || v.Op == ir.Sub || v.Op.IsBitwise()) && c.widensAsItLoads(c.accessOf(v.Args[0])) && !c.Varies(c.f, v.Args[1])
}

// widening is the operation that makes a value of its low bits, or 0 if it does not fit a lane.
func widening(known ranges.Bounds, lane ir.Type) ir.LaneOp {
	switch {
	case fitsUnsigned(known, lane):
		return ir.LaneWidenU
	case known.Fits(lane):
		return ir.LaneWiden
	}
	return 0
}

func fitsUnsigned(known ranges.Bounds, lane ir.Type) bool {
	return known.Low >= 0 && uint64(known.High) <= lane.Mask()
}

// source gives the parts of a value.
type source func(part int) ssa.ID

func (c *laneTranslator) source(id ssa.ID, lane ir.Type) source {
	return func(part int) ssa.ID { return c.vector(id, lane, part) }
}

// resized is a part of a number in lanes of another width. What is known of it makes narrowing cheaper.
func (c *laneTranslator) resized(x source, from, to ir.Type, part int, widen ir.LaneOp, known ranges.Bounds) ssa.ID {
	switch {
	case from == to:
		return x(part)
	case from.NarrowerThan(to):
		return c.unary(widen, to.Halved(), c.resized(x, from, to.Halved(), part/2, widen, known), part%2)
	}
	fit, wide := ir.FitsNot, func(part int) ssa.ID { return c.resized(x, from, to.Doubled(), part, widen, known) }
	switch {
	case to.IsFloatOrVector():
	case known.Fits(to):
		fit = ir.FitsSigned
	case fitsUnsigned(known, to):
		fit = ir.FitsUnsigned
	}
	return c.lanes(ir.LaneNarrow, to.Doubled(), fit, c.pairOfParts(wide, to.Doubled(), part))
}

// pairOfParts is those in wide lanes that make one part in lanes half as wide.
func (c *laneTranslator) pairOfParts(x source, wide ir.Type, part int) [3]ssa.ID {
	return [3]ssa.ID{x(2 * part), x(min(2*part+1, c.parts(wide)-1))}
}

// viaWider computes a value in wider lanes than are wanted.
func (c *laneTranslator) viaWider(id ssa.ID, wide, lane ir.Type, part int) ssa.ID {
	parts := func(part int) ssa.ID { return c.integerOperation(id, wide, part) }
	return c.resized(parts, wide, lane, part, 0, c.rangeOf(id, wide.AtLeast(ir.I32)))
}

// integerOperation takes a lane that is no wider than the value.
func (c *laneTranslator) integerOperation(id ssa.ID, lane ir.Type, part int) ssa.ID {
	v := c.f.Values[id]
	x, y := v.Args[0], v.Args[1]
	if v.Op == ssa.Phi {
		return c.counterLanes(id, lane, part)
	}
	if p, ok := c.highProductOf(v); ok {
		parts := func(part int) ssa.ID { return c.highProduct(p, part) }
		return c.resized(parts, ir.I16, lane, part, ir.LaneWidenU, c.highProductRange(p))
	}
	if p, widen := c.longHighProductOf(v); widen != 0 {
		parts := func(part int) ssa.ID { return c.longHighProduct(p, widen, part) }
		return c.resized(parts, ir.I32, lane, part, widen, c.rangeOf(id, ir.I64))
	}
	k, isConst := c.f.ConstBits(y)
	switch {
	case !v.Op.IsLanguageOp():
	case v.Op == ir.Select:
		return c.choice(id, lane, part)
	case v.Op.IsCondition():
		mask, negated := c.mask(id, lane, part)
		if negated {
			return c.binary(ir.LaneAndNot, lane, mask, c.repeated(lane, 1))
		}
		return c.binary(ir.LaneAnd, lane, mask, c.repeated(lane, 1))
	case v.Op == ir.Sx:
		return c.signExtension(x, v.From, lane, part)
	case v.Op == ir.F2I:
		return c.truncation(id, lane, part)
	case v.Op == ir.Bitcast && lane.NarrowerThan(v.Type):
		return c.viaWider(id, v.Type, lane, part)
	case v.Op == ir.Bitcast:
		return c.vector(x, v.From, part)
	case v.Op == ir.Popcnt && fitsUnsigned(c.rangeOf(x, v.Type), lane), v.Op == ir.Popcnt && lane == v.Type:
		return c.unary(ir.LanePopcnt, lane, c.vector(x, lane, part), 0)
	case (v.Op == ir.Popcnt || v.Op == ir.Bswap) && lane.NarrowerThan(v.Type):
		return c.viaWider(id, v.Type, lane, part)
	case v.Op == ir.Bswap:
		return c.shuffled(c.vector(x, lane, part), ir.I8, func(i int) int { return i ^ (lane.Size() - 1) })
	case v.Op == ir.Com:
		return c.built.Complement(lane, c.vector(x, lane, part))
	case v.Op == ir.Neg:
		return c.unary(ir.LaneNeg, lane, c.vector(x, lane, part), 0)
	case v.Op.IsShiftOrRotation():
		if n := int(k) & (v.Type.Bits() - 1); isConst && n != 0 {
			return c.shift(id, n, lane, part)
		}
		return c.shiftBy(id, lane, part)
	case v.Op == ir.And && isConst && k&lane.Mask() == lane.Mask():
		return c.vector(x, lane, part)
	case v.Op == ir.Mul:
		return c.product(x, y, lane, part)
	case lanes.Like[v.Op] != 0 && lane.NarrowerThan(ir.Narrower(v.Type, ir.Narrower(c.natural(x), c.natural(y)))):
		return c.viaWider(id, lane.Doubled(), lane, part) // which narrows once, and not twice
	case lanes.Like[v.Op] != 0:
		return c.binary(lanes.Like[v.Op], lane, c.vector(x, lane, part), c.vector(y, lane, part))
	}
	return c.fail()
}

func (c *laneTranslator) signExtension(x ssa.ID, from, lane ir.Type, part int) ssa.ID {
	excess := lane.Bits() - from.Bits()
	switch {
	case excess <= 0:
		return c.vector(x, lane, part)
	case !c.natural(x).NarrowerThan(lane):
		return c.unary(ir.LaneShrA, lane, c.unary(ir.LaneShl, lane, c.vector(x, lane, part), excess), excess)
	}
	return c.extended(x, from, lane, part, ir.LaneWiden)
}

// floatLanes has the operations on floats that lanes.Like lacks.
var floatLanes = [ir.NumOps]ir.LaneOp{
	ir.FMA: ir.LaneMulAdd, ir.FMin: ir.LaneMin, ir.FMax: ir.LaneMax,
	ir.FFloor: ir.LaneFloor, ir.FCeil: ir.LaneCeil, ir.FTrunc: ir.LaneTrunc, ir.FRound: ir.LaneRound,
}

func (c *laneTranslator) floatOperation(v ssa.Value, part int) ssa.ID {
	if !v.Op.IsLanguageOp() {
		return c.fail()
	}
	x, lane := v.Args[0], v.Type
	switch op := cmp.Or(lanes.Like[v.Op], floatLanes[v.Op]); {
	case v.Op == ir.Select:
		return c.floatChoice(v, part)
	case v.Op == ir.Bitcast:
		return c.vector(x, v.From, part)
	case v.Op == ir.F2F:
		return c.extended(x, v.From, lane, part, ir.LaneWiden)
	case v.Op == ir.I2F && c.rangeOf(x, v.From).Fits(ir.I32):
		if lane == ir.F64 {
			return c.unary(ir.LaneWideFloat, ir.I32, c.vector(x, ir.I32, part/2), part%2)
		}
		return c.unary(ir.LaneToFloat, ir.I32, c.vector(x, ir.I32, part), 0)
	case v.Op == ir.I2F && lane == ir.F64:
		return c.unary(ir.LaneToFloat, ir.I64, c.vector(x, ir.I64, part), 0)
	case op != 0:
		var operands [3]ssa.ID
		for i := range v.Op.Arity() {
			operands[i] = c.vector(v.Args[i], lane, part)
		}
		return c.lanes(op, lane, 0, operands)
	}
	return c.fail()
}

// countsIn reports whether a phi is a counter that can step in lanes of a type.
func (c *laneTranslator) countsIn(id ssa.ID, lane ir.Type) bool {
	counter, step := scev.ConstantInductionOf(c.f, c.Loop, id)
	return step != 0 && !lane.WiderThan(counter.Width)
}

// startOf is a counter as the vector loop finds it. If that resumes, it is a Copy of the phi, for addLoop to correct.
func (c *laneTranslator) startOf(counter scev.InductionVariable) ssa.ID {
	if !c.resumes {
		return counter.Start
	}
	id := c.f.NewValue(ssa.Value{Op: ssa.Copy, Type: ir.I64, Block: c.before, Stmt: c.stmt, Args: [3]ssa.ID{counter.Phi}})
	c.setup = append(c.setup, id)
	return id
}

// counterLanes gives a counter a vector variable for its first part, and adds to that for the rest.
func (c *laneTranslator) counterLanes(id ssa.ID, lane ir.Type, part int) ssa.ID {
	if !c.countsIn(id, lane) {
		return c.failFor("each iteration needs the total so far")
	}
	counter, step := scev.ConstantInductionOf(c.f, c.Loop, id)
	each, direction := c.bytes/lane.Size(), int64(c.direction)
	if part > 0 {
		return c.binary(ir.LaneAdd, lane, c.vector(id, lane, 0), c.repeated(lane, uint64(step*direction*int64(part*each))))
	}
	var offsets ir.VectorBits
	first := c.startOf(counter)
	from, isConst := c.f.ConstBits(first)
	if !isConst {
		from = 0
	}
	for i := range each {
		offsets.Set(lane, i, from+uint64(step*(direction*int64(i)+max(0, -direction)*int64(c.count-1))))
	}
	start := c.f.VectorConst(c.bytes, offsets)
	if !isConst {
		start = c.binary(ir.LaneAdd, lane, c.splat(lane, first), start)
	}
	c.cost++ // the step comes last, when the old value has had its uses
	variable, stride := c.newVariable(start), c.repeated(lane, uint64(step*int64(c.count)))
	variable.next = c.f.NewValue(ssa.LanesValue(c.call(ir.LaneAdd, lane, 0), [3]ssa.ID{variable.phi, stride}))
	return variable.phi
}

// natural is the narrowest lane in which a value can be computed with no narrowing on the way.
func (c *laneTranslator) natural(id ssa.ID) ir.Type {
	v, lane := c.f.Values[id], c.naturals[id]
	switch {
	case lane != ir.Void:
		return lane
	case !c.Varies(c.f, id) || v.Op == ssa.Phi:
		return ir.I8
	case v.Op == ssa.Load:
		return integerLike(v.From)
	case !v.Op.IsLanguageOp():
		return ir.I64
	case v.Type.IsFloatOrVector():
		return integerLike(v.Type)
	}
	if product := c.expandDivision(v); product != 0 {
		return c.natural(product)
	}
	p, isHigh := c.highProductOf(v)
	if isHigh {
		v.Args, lane = [3]ssa.ID{p.x, p.y}, ir.I16
	} else if p, widen := c.longHighProductOf(v); widen != 0 {
		v.Args, lane, isHigh = [3]ssa.ID{p.x, p.y}, ir.I32, true
	}
	for _, arg := range c.f.Args(&v) {
		lane = ir.Wider(lane, c.natural(arg))
	}
	if !isHigh && (v.Op == ir.ShrL || v.Op == ir.ShrA) {
		for known := c.rangeOf(v.Args[0], v.Type); widening(known, lane) == 0; {
			lane = lane.Doubled()
		}
	}
	c.naturals[id] = lane
	return lane
}

// leastLane is the natural lane of a value, unless that is too narrow to fill a vector.
func (c *laneTranslator) leastLane(id ssa.ID) ir.Type { return ir.Wider(c.natural(id), c.fullLane()) }

// rangeOf gives the bounds of an integer, read as a signed number of type t.
func (c *laneTranslator) rangeOf(id ssa.ID, t ir.Type) ranges.Bounds {
	if !c.Varies(c.f, id) {
		known := ranges.Evident(c.f, id, 1).SignExtended(t)
		if t == ir.I64 && c.assumed != ranges.Anything && widening(known, ir.I32) == 0 && !c.f.Values[id].IsConstant() {
			return c.assume(id, c.assumed)
		}
		return known
	}
	key := lanePart{id: id, lane: t}
	known, ok := c.ranges[key]
	if !ok {
		known = c.findRange(id, t).SignExtended(t)
		c.ranges[key] = known
	}
	return known
}

func (c *laneTranslator) findRange(id ssa.ID, t ir.Type) ranges.Bounds {
	v := c.f.Values[id]
	if p, ok := c.highProductOf(v); ok {
		return c.highProductRange(p)
	}
	switch {
	case v.Op == ssa.Phi:
		return c.counterRange(id)
	case v.Type.NarrowerThan(t):
		return c.rangeOf(id, v.Type).ZeroExtended(v.Type)
	case isShift(v.Op):
		return ranges.ShiftBounds(v.Op, v.Type, c.rangeOf(v.Args[0], v.Type), c.rangeOf(v.Args[1], ir.I64))
	case opt.IsDivisionByConstant(c.f, &v):
		return ranges.DivisionBounds(v.Op, v.Type, c.rangeOf(v.Args[0], v.Type), c.rangeOf(v.Args[1], v.Type))
	}
	switch v.Op {
	case ir.Add, ir.Sub, ir.Neg, ir.Mul, ir.And, ir.Or, ir.Xor: // their low bits depend only on those of the operands
		a, b := c.rangeOf(v.Args[0], t), ranges.Anything
		if v.Args[1] != 0 {
			b = c.rangeOf(v.Args[1], t)
		}
		return ranges.OfLowBits(&v, &a, &b, &ranges.Anything)
	case ir.Sx:
		return c.rangeOf(v.Args[0], v.From.AtLeast(ir.I32)).SignExtended(v.From)
	case ir.Select:
		return c.choiceRange(id, t)
	case ir.F2I:
		known, _ := truncatedRange(c.f, v.Args[0])
		return known
	}
	return ranges.Evident(c.f, id, 0)
}

// counterRange assumes that a wide counter which may be an index is a small number.
func (c *laneTranslator) counterRange(id ssa.ID) ranges.Bounds {
	if id == c.Induction.Phi {
		const depth = 2
		known := c.Induction.Bounds(ranges.Evident(c.f, c.Induction.Start, depth), ranges.Evident(c.f, c.Induction.Limit, depth))
		if known.Fits(ir.I32) {
			return known
		}
	}
	counter, step := scev.ConstantInductionOf(c.f, c.Loop, id)
	start, isConst := c.f.ConstBits(counter.Start)
	if counter.Width != ir.I64 || step != 1 && step != -1 || isConst && start > math.MaxInt32 || c.isAddress(id) {
		return ranges.Anything
	}
	return c.assume(id, ranges.Between(0, math.MaxInt32))
}

func (c *laneTranslator) assume(id ssa.ID, within ranges.Bounds) ranges.Bounds {
	if !slices.Contains(c.assumptions, assumption{id, within}) {
		c.assumptions = append(c.assumptions, assumption{id, within})
	}
	return within
}
