package vector

import (
	"math"
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/ranges"
	"github.com/cmmc/cmmc/lower/internal/analysis/scev"
	"github.com/cmmc/cmmc/lower/internal/analysis/uses"
	"github.com/cmmc/cmmc/lower/internal/opt"
	"github.com/cmmc/cmmc/lower/internal/opt/loop"
	"github.com/cmmc/cmmc/lower/lanes"
	"github.com/cmmc/cmmc/lower/ssa"
)

// reduction is an integer variable that each iteration combines with some terms, in an order that does
// not matter. If the loop reads it in any other way, translating that use fails.
type reduction struct {
	loop.Variable
	seen  ssa.ID   // the phi, or an extension of it that stands for it
	op    ir.Op    // Add, And, Or or Xor; or Select for an extremum
	order extremum // without operands
	flag  ssa.ID   // if not 0, the variable becomes this when any term, a truth value, holds
	index ssa.ID   // if not 0, it becomes this counter instead. The term is the counter then, and otherwise -1
	width ir.Type  // the terms give only so many of its bits
	terms []ssa.ID

	extension ir.LaneOp // that gives the rest of the bits, or 0 if nothing reads them
	lane      ir.Type
	widen     ir.LaneOp // from a lane to the width
	combine   ir.LaneOp
	bias      uint64 // flips the sign of each lane, so that unsigned numbers can be ordered as signed ones
	total     ssa.ID // after an iteration: a vector, or a word for a bitmap
}

// findReduction reports whether a variable is a reduction, and lists it if so.
func (a *arrayLoop) findReduction(o *opt.Optimizer, variable loop.Variable) bool {
	f, phi, next := o.Func, variable.Phi, variable.Next
	r := reduction{Variable: variable, width: laneFor(int(o.Analyses.Uses().Demand[phi]))}
	if t := f.Values[phi].Type; t != ir.I64 && t != ir.I32 {
		return false
	}
	r.seen, next = a.throughExtensions(o, phi, next)
	if r.seen != phi {
		r.width = ir.I64
	}
	budget := 256
	terms, ok := a.termsOf(f, &r, next, &budget)
	r.terms = terms
	if !ok {
		r = a.assignmentTo(f, variable)
	}
	a.reductions = append(a.reductions, r)
	return len(r.terms) > 0
}

// assignmentTo describes a variable that some iterations set to a fixed value, or to a counter. Any other gets no terms.
func (a *arrayLoop) assignmentTo(f *ssa.Func, variable loop.Variable) reduction {
	r, value, when := reduction{Variable: variable, seen: variable.Phi}, variable.Next, ssa.ID(0)
	for v := f.Values[value]; v.Op == ir.Select && v.Type == ir.I64 && slices.Contains(v.Args[1:], r.Phi); v = f.Values[value] {
		chosen := a.truth(f, v.Args[0], v.Args[2] == r.Phi)
		if when != 0 {
			chosen = a.sketch(f, ir.And, when, chosen, 0)
		}
		value, when = ssa.OtherOf(v.Args[1], v.Args[2], r.Phi), chosen
	}
	counter := value
	if _, _, isSum := f.ConstOperand(value, ir.Add, ir.I64); isSum {
		counter = f.Values[value].Args[0]
	}
	switch _, step := scev.ConstantInductionOf(f, a.Loop, counter); {
	case when == 0:
	case !a.Varies(f, value):
		r.op, r.flag, r.width, r.terms = ir.Or, value, ir.I64, []ssa.ID{when}
	case step != 0 && ranges.FitsInt32(step): // the latest is the greatest or the least, and -1 loses to both
		r.op, r.index, r.width, r.order = ir.Select, value, ir.I32, extremum{t: ir.I32, isMax: step > 0, isSigned: step > 0}
		r.terms = []ssa.ID{a.sketch(f, ir.Select, when, value, f.Int(math.MaxUint64))}
	}
	return r
}

// throughExtensions matches a choice between two narrow numbers by a test of their sign extensions. It
// gives that of the variable, and the same choice between the extensions; or else what it was given.
func (a *arrayLoop) throughExtensions(o *opt.Optimizer, phi, next ssa.ID) (ssa.ID, ssa.ID) {
	f, v := o.Func, o.Func.Values[next]
	if v.Op != ir.Select || !f.Values[v.Args[0]].Op.IsComparison() {
		return phi, next
	}
	arms := [2]ssa.ID(f.Values[v.Args[0]].Args[:2])
	if f.Values[arms[0]].Args[0] != v.Args[1] {
		arms[0], arms[1] = arms[1], arms[0]
	}
	x, y, own := f.Values[arms[0]], f.Values[arms[1]], slices.Index(v.Args[1:], phi)
	if own < 0 || x.Op != ir.Sx || y.Op != ir.Sx || x.From != y.From || x.Type != y.Type || x.Args[0] != v.Args[1] ||
		y.Args[0] != v.Args[2] || int(max(o.Analyses.Uses().Demand[phi], o.Analyses.Uses().Demand[next])) > x.From.Bits() {
		return phi, next
	}
	return arms[own], a.sketch(f, ir.Select, v.Args[0], arms[0], arms[1])
}

// termsOf lists what has been combined with the variable to make a value.
func (a *arrayLoop) termsOf(f *ssa.Func, r *reduction, id ssa.ID, budget *int) ([]ssa.ID, bool) {
	v := f.Values[id]
	*budget--
	if id == r.seen || *budget < 0 || !a.Varies(f, id) || !v.Op.IsLanguageOp() {
		return nil, id == r.seen
	}
	op, x, y, width := v.Op, v.Args[0], v.Args[1], v.Type
	e, isExtremum := extremumOf(f, v)
	switch kept := int(uses.KeepsLowBits(f, &v)); {
	case kept >= ir.I8.Bits() && ranges.IsPowerOfTwo(uint64(kept)) && (op == ir.Sx || f.Values[y].Aux == int64(laneFor(kept).Mask())):
		r.width = ir.Narrower(r.width, ir.Narrower(laneFor(kept), v.Type))
		return a.termsOf(f, r, x, budget)
	case isExtremum:
		x, y, width, e.x, e.y = e.x, e.y, ir.Narrower(width, e.t), 0, 0
	case op == ir.Select:
		r.width = ir.Narrower(r.width, width)
		before := *r
		terms, ok := a.chosenTerms(f, r, v, budget)
		for _, same := range a.nestings(f, v) {
			if !ok {
				*r = before
				terms, ok = a.termsOf(f, r, a.sketchValue(f, same), budget)
			}
		}
		return terms, ok
	case op == ir.Sub:
		op, y = ir.Add, a.sketch(f, ir.Neg, y, 0, 0)
	case op != ir.Add && op != ir.And && op != ir.Or && op != ir.Xor:
		return nil, false
	}
	for range 2 {
		before := *r
		if terms, ok := a.termsOf(f, r, x, budget); ok {
			if !isExtremum {
				e = extremum{}
			}
			ok = r.op == ir.NoOp || r.op == op && r.order == e
			r.op, r.order, r.width = op, e, ir.Narrower(r.width, width)
			return append(terms, y), ok
		}
		*r, x, y = before, y, x
	}
	return nil, false
}

// nestings lists other ways to write a choice by several tests, in which one test has a choice to itself. That one may
// be an extremum.
func (a *arrayLoop) nestings(f *ssa.Func, v ssa.Value) (ways []ssa.Value) {
	test, yes, no := f.Values[v.Args[0]], v.Args[1], v.Args[2]
	choice := func(args ...ssa.ID) ssa.Value { return ssa.Value{Op: ir.Select, Type: v.Type, Args: [3]ssa.ID(args)} }
	for side := 0; side < 2 && isTest(f, v.Args[0], testDepth); side++ {
		switch outer, inner := test.Args[side], test.Args[1-side]; test.Op {
		case ir.Xor:
			return []ssa.Value{choice(outer, no, yes)}
		case ir.And:
			ways = append(ways, choice(outer, a.sketchValue(f, choice(inner, yes, no)), no))
		case ir.Or:
			ways = append(ways, choice(outer, yes, a.sketchValue(f, choice(inner, yes, no))))
		}
	}
	return ways
}

// chosenTerms makes a choice between two sums a sum of choices.
func (a *arrayLoop) chosenTerms(f *ssa.Func, r *reduction, v ssa.Value, budget *int) ([]ssa.ID, bool) {
	yes, ok := a.termsOf(f, r, v.Args[1], budget)
	no, alsoOK := a.termsOf(f, r, v.Args[2], budget)
	if !ok || !alsoOK || r.op == ir.Select && r.seen != r.Phi {
		return nil, false
	}
	terms, neutral := make([]ssa.ID, max(len(yes), len(no))), f.Int(0)
	switch r.op {
	case ir.And:
		neutral = f.Int(math.MaxUint64)
	case ir.Select: // an extremum loses nothing by meeting its first value again
		neutral = r.Start
	}
	for i := range terms {
		x, y := neutral, neutral
		if i < len(yes) {
			x = yes[i]
		}
		if i < len(no) {
			y = no[i]
		}
		terms[i] = x
		if x != y {
			terms[i] = a.sketch(f, ir.Select, v.Args[0], x, y)
		}
	}
	return terms, true
}

// accumulate gives a reduction a vector of partial results.
func (c *laneTranslator) accumulate(o *opt.Optimizer, r *reduction) {
	r.extension = 0
	if r.index != 0 {
		if known := c.rangeOf(r.index, ir.I64); known.Low < 0 || !known.Fits(ir.I32) {
			c.failFor("it keeps an index that may be negative or huge")
		}
	} else if int(max(o.Analyses.Uses().Demand[r.Phi], o.Analyses.Uses().Demand[r.Next])) > r.width.Bits() {
		r.extension = c.extensionOf(r, r.Next, 8)
		if r.extension == 0 {
			c.fail()
		}
	}
	c.replaced[r.Next] = true
	if v := &c.f.Values[r.Next]; v.Op == ir.Select {
		c.replaced[v.Args[0]] = true
	}
	if c.packBits(r) {
		return
	}
	neutral := c.chooseLane(r)
	var parts []ssa.ID
	for _, term := range r.terms {
		parts = append(parts, c.partsToCombine(r, term)...)
	}
	all := c.combined(r.combine, r.lane, parts)
	variable := c.newVariable(c.repeated(r.lane, neutral))
	r.total = c.binary(r.combine, r.lane, variable.phi, all)
	variable.next = r.total
}

// extensionOf is the way in which a value of the variable follows from its low bits, or 0.
func (c *laneTranslator) extensionOf(r *reduction, id ssa.ID, depth int) ir.LaneOp {
	v := c.f.Values[id]
	switch {
	case id == r.Phi:
		id = r.Start
	case v.Op == ir.Select && v.Type.WiderThan(r.width) && depth > 0:
		if how := c.extensionOf(r, v.Args[1], depth-1); how == c.extensionOf(r, v.Args[2], depth-1) {
			return how
		}
		return 0
	}
	return widening(c.rangeOf(id, ir.I64), r.width)
}

// chooseLane settles how the lanes are combined, and returns the number that changes nothing.
func (c *laneTranslator) chooseLane(r *reduction) (neutral uint64) {
	if r.op == ir.Add {
		r.lane, r.combine = r.width, ir.LaneAdd
		return 0
	}
	t := r.width.AtLeast(ir.I32)
	lane, signed := c.laneToOrder(r.order.isSigned, t, r.terms...)
	r.lane, r.combine, r.widen = ir.Narrower(lane, r.width), lanes.Like[r.op], ir.LaneWidenU
	if slices.ContainsFunc(r.terms, func(term ssa.ID) bool { return c.rangeOf(term, t).Low < 0 }) {
		r.widen = ir.LaneWiden
	}
	switch {
	case r.op == ir.And:
		return math.MaxUint64
	case r.op != ir.Select:
		return 0
	case r.width != r.order.t:
		c.fail()
	}
	if !signed && !c.has(r.order.laneOp(false), r.lane) && !c.has(ir.LaneGreaterU, r.lane) {
		r.bias, signed = 1<<(r.lane.Bits()-1), true
	}
	r.combine = r.order.laneOp(signed)
	if !r.order.isMax {
		neutral = math.MaxUint64
	}
	if signed {
		neutral ^= 1 << (r.lane.Bits() - 1)
	}
	return neutral
}

// partsToCombine lists vectors whose lanes, all together, come to the same as those of a term.
func (c *laneTranslator) partsToCombine(r *reduction, term ssa.ID) []ssa.ID {
	if r.op == ir.Add {
		if parts := c.partsToAdd(term, r.lane); parts != nil {
			return parts
		}
	}
	return c.eachPart(r.lane, func(part int) ssa.ID { return c.biased(r, c.vector(term, r.lane, part)) })
}

// biased changes lanes to those that a reduction orders, or back.
func (c *laneTranslator) biased(r *reduction, x ssa.ID) ssa.ID {
	if r.bias == 0 {
		return x
	}
	return c.built.With(ir.LaneXor, r.lane, x, r.bias)
}

// combineLanes computes in block b what all the lanes of a reduction's vector come to.
func (c *laneTranslator) combineLanes(b ssa.BlockID, r *reduction) ssa.ID {
	all, bytes := r.total, min(c.count*r.lane.Size(), c.bytes)
	c.home, c.before, c.code, c.built.Bytes = b, b, c.code[:0], c.bytes
	low, high := c.low(ir.V128, all), ssa.ID(0)
	if bytes > ir.BlockSize {
		high = c.unary(ir.LaneHalf, ir.I8, all, 1)
	}
	all, c.built.Bytes = low, ir.BlockSize
	if high != 0 {
		all = c.binary(r.combine, r.lane, low, high)
	}
	for bytes = min(bytes, ir.BlockSize) / 2; bytes >= r.lane.Size(); bytes /= 2 {
		all = c.binary(r.combine, r.lane, all, c.unary(ir.LaneDown, ir.I8, all, bytes))
	}
	all = c.first(r.lane, c.biased(r, all))
	c.f.MoveCode(c.code, b)
	return emitWidening(c.f, b, r.widen, r.lane, all)
}

// finish computes in block b, which follows the vector loop, what that has made of the variable.
func (c *laneTranslator) finish(o *opt.Optimizer, b ssa.BlockID, r *reduction, start ssa.ID) ssa.ID {
	f, all := c.f, r.total
	if f.Values[all].Type.IsVector() {
		all = c.combineLanes(b, r)
	}
	if extension := f.Values[r.seen]; r.seen != r.Phi {
		extension.Args[0] = start
		start = f.Append(b, extension)
	}
	switch {
	case r.flag != 0:
		return o.Func.EmitSelect(b, ir.I64, all, r.flag, start)
	case r.index != 0:
		return f.EmitSelect(b, ir.I64, f.Emit(b, ir.Lt, ir.I32, all, f.Int(0)), start, all)
	case r.op == ir.Select:
		less, wins, loses := ir.LtU, all, start
		if r.order.isSigned {
			less = ir.Lt
		}
		if r.order.isMax {
			wins, loses = loses, wins
		}
		all = o.Func.EmitSelect(b, ir.I64, o.Func.Emit(b, less, r.width, all, start), wins, loses)
	default:
		all = o.Func.Emit(b, r.op, ir.I64, start, all)
	}
	return emitWidening(o.Func, b, r.extension, r.width, all)
}

func emitWidening(f *ssa.Func, b ssa.BlockID, how ir.LaneOp, from ir.Type, id ssa.ID) ssa.ID {
	switch {
	case how == 0 || from == ir.I64:
		return id
	case how == ir.LaneWidenU:
		return f.Emit(b, ir.And, ir.I64, id, f.Int(from.Mask()))
	}
	id = f.Emit(b, ir.Sx, ir.I64, id, 0)
	f.Values[id].From = from
	return id
}
