package vector

import (
	"math"
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/ranges"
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
	width ir.Type  // the terms give only so many of its bits
	terms []ssa.ID

	extension ir.LaneOp // that gives the rest of the bits, or 0 if nothing reads them
	lane      ir.Type
	widen     ir.LaneOp // from a lane to the width
	combine   ir.LaneOp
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
		v := f.Values[r.Next]
		flag := ssa.OtherOf(v.Args[1], v.Args[2], phi)
		if v.Op != ir.Select || flag == 0 || a.Varies(f, flag) || v.Type != ir.I64 {
			return false
		}
		r.seen, r.op, r.flag, r.width = phi, ir.Or, flag, ir.I64
		r.terms = []ssa.ID{a.truth(f, v.Args[0], v.Args[2] == phi)}
	}
	a.reductions = append(a.reductions, r)
	return len(r.terms) > 0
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
		return a.chosenTerms(f, r, v, budget)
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

// chosenTerms makes a choice between two sums a sum of choices.
func (a *arrayLoop) chosenTerms(f *ssa.Func, r *reduction, v ssa.Value, budget *int) ([]ssa.ID, bool) {
	yes, ok := a.termsOf(f, r, v.Args[1], budget)
	no, alsoOK := a.termsOf(f, r, v.Args[2], budget)
	if !ok || !alsoOK || r.op == ir.Select {
		return nil, false
	}
	terms, neutral := make([]ssa.ID, max(len(yes), len(no))), f.Int(0)
	if r.op == ir.And {
		neutral = f.Int(math.MaxUint64)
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
	if int(max(o.Analyses.Uses().Demand[r.Phi], o.Analyses.Uses().Demand[r.Next])) > r.width.Bits() {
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
	var all ssa.ID
	for _, term := range r.terms {
		for _, x := range c.partsToCombine(r, term) {
			if all == 0 {
				all = x
			} else {
				all = c.binary(r.combine, r.lane, all, x)
			}
		}
	}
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
func (c *laneTranslator) partsToCombine(r *reduction, term ssa.ID) (parts []ssa.ID) {
	v, t := c.f.Values[term], r.lane.AtLeast(ir.I32)
	known, narrow := c.rangeOf(term, t), c.leastLane(term)
	x, y, product := term, c.f.Int(1), term
	if v.Op == ir.Sx && v.From == ir.I32 && v.Type == ir.I64 {
		product = v.Args[0]
	}
	if m := c.f.Values[product]; m.Op == ir.Mul && c.Varies(c.f, product) {
		x, y = m.Args[0], m.Args[1]
	}
	factors := c.rangeOf(x, ir.I32).Union(c.rangeOf(y, ir.I32))
	switch {
	case r.op == ir.Add && narrow.NarrowerThan(r.lane) && fitsUnsigned(known, ir.I8):
		for part := range c.parts(narrow) {
			parts = append(parts, c.unary(ir.LaneSumBytes, ir.I8, c.vector(term, narrow, part), 0))
		}
	case r.op == ir.Add && narrow.IsNarrow() && factors.Fits(ir.I16) && !r.lane.IsNarrow() && known.Fits(ir.I32):
		c.replaced[product] = true
		for part := range c.parts(ir.I16) {
			sums := c.binary(ir.LaneDot, ir.I16, c.vector(x, ir.I16, part), c.vector(y, ir.I16, part))
			if r.lane == ir.I64 { // 2^31 is the one sum of two products that does not fit, but its negation does
				negated := c.unary(ir.LaneNeg, ir.I32, sums, 0)
				sums = c.binary(ir.LaneAdd, r.lane, c.unary(ir.LaneWiden, ir.I32, negated, 0), c.unary(ir.LaneWiden, ir.I32, negated, 1))
				sums = c.unary(ir.LaneNeg, r.lane, sums, 0)
			}
			parts = append(parts, sums)
		}
	default:
		for part := range c.parts(r.lane) {
			parts = append(parts, c.vector(term, r.lane, part))
		}
	}
	return parts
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
	all = c.first(r.lane, all)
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
