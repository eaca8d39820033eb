package vector

import (
	"math"
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// It does not matter to which lane of a sum a term is added. So a narrow term need not be widened in order: its
// neighbours can be added together on the way.

// partsToAdd lists vectors whose lanes add up to the same as those of a term, or returns nil if it knows no
// better way than to compute the term in the lanes of the sum.
func (c *laneTranslator) partsToAdd(term ssa.ID, lane ir.Type) []ssa.ID {
	if c.Varies(c.f, term) && isTest(c.f, term, testDepth) {
		return []ssa.ID{c.countOf(term, lane)}
	}
	for c.f.Values[term].Op == ir.Select && c.Varies(c.f, term) {
		simpler := c.chooseEarlier(c.f.Values[term], lane)
		if simpler == 0 {
			break
		}
		c.replaced[term], term = true, simpler
	}
	for _, way := range [...]func(ssa.ID, ir.Type) []ssa.ID{c.bitCounts, c.smallTerms, c.shortProducts, c.longProducts, c.pairedTerms} {
		if parts := way(term, lane); parts != nil {
			c.replaced[term] = true
			return parts
		}
	}
	return nil
}

// eachPart lists what a source gives in lanes of a type.
func (c *laneTranslator) eachPart(lane ir.Type, x source) (parts []ssa.ID) {
	for part := range c.parts(lane) {
		parts = append(parts, x(part))
	}
	return parts
}

// combined folds some vectors into one.
func (c *laneTranslator) combined(op ir.LaneOp, lane ir.Type, parts []ssa.ID) ssa.ID {
	if len(parts) == 1 {
		return parts[0]
	}
	return c.binary(op, lane, c.combined(op, lane, parts[:len(parts)/2]), c.combined(op, lane, parts[len(parts)/2:]))
}

// countOf adds up the masks of a test, each lane of which is -1 or 0.
func (c *laneTranslator) countOf(test ssa.ID, lane ir.Type) ssa.ID {
	own, negated := ir.Narrower(c.leastLane(test), lane), false
	masks := c.eachPart(own, func(part int) (mask ssa.ID) {
		mask, negated = c.mask(test, own, part)
		return mask
	})
	count := c.combined(ir.LaneAdd, own, masks)
	if negated {
		count = c.built.With(ir.LaneAdd, own, count, uint64(len(masks)))
	} else {
		count = c.unary(ir.LaneNeg, own, count, 0)
	}
	if own != lane {
		return c.unary(ir.LaneSumBytes, ir.I8, count, 0)
	}
	return count
}

// sumsOfBytes takes vectors none of whose bytes is above a bound. It adds as many as cannot overflow before it widens them.
func (c *laneTranslator) sumsOfBytes(parts []ssa.ID, most int64) (sums []ssa.ID) {
	for some := range slices.Chunk(parts, int(math.MaxUint8/max(1, most))) {
		sums = append(sums, c.unary(ir.LaneSumBytes, ir.I8, c.combined(ir.LaneAdd, ir.I8, some), 0))
	}
	return sums
}

// bitCounts counts the bits of each byte.
func (c *laneTranslator) bitCounts(term ssa.ID, lane ir.Type) []ssa.ID {
	v, own := c.f.Values[term], c.leastLane(term)
	if v.Op != ir.Popcnt || !c.Varies(c.f, term) || lane == ir.I8 || lane.NarrowerThan(c.fullLane()) ||
		own.WiderThan(v.Type) || own != v.Type && !fitsUnsigned(c.rangeOf(v.Args[0], v.Type), own) {
		return nil
	}
	counts := c.eachPart(own, func(part int) ssa.ID { return c.unary(ir.LanePopcnt, ir.I8, c.vector(v.Args[0], own, part), 0) })
	return c.sumsOfBytes(counts, int64(ir.I8.Bits()))
}

func (c *laneTranslator) smallTerms(term ssa.ID, lane ir.Type) []ssa.ID {
	known, own := c.rangeOf(term, lane.AtLeast(ir.I32)), c.leastLane(term)
	if !own.NarrowerThan(lane) || !fitsUnsigned(known, ir.I8) {
		return nil
	}
	return c.sumsOfBytes(c.eachPart(own, c.source(term, own)), known.High)
}

// shortProducts takes factors of 16 bits. A term that is no product has the factor 1.
func (c *laneTranslator) shortProducts(term ssa.ID, lane ir.Type) []ssa.ID {
	x, y, product := term, c.f.Int(1), term
	if v := c.f.Values[term]; v.Op == ir.Sx && v.From == ir.I32 && v.Type == ir.I64 {
		product = v.Args[0]
	}
	if m := c.f.Values[product]; m.Op == ir.Mul && c.Varies(c.f, product) {
		x, y = m.Args[0], m.Args[1]
	}
	if lane.IsNarrow() || !c.leastLane(term).IsNarrow() || !c.rangeOf(x, ir.I32).Union(c.rangeOf(y, ir.I32)).Fits(ir.I16) ||
		!c.rangeOf(term, lane).Fits(ir.I32) || x == term && c.has(ir.LaneSumPairs, ir.I16) {
		return nil
	}
	c.replaced[product] = true
	return c.eachPart(ir.I16, func(part int) ssa.ID {
		sums := c.binary(ir.LaneDot, ir.I16, c.vector(x, ir.I16, part), c.vector(y, ir.I16, part))
		if lane == ir.I32 {
			return sums
		}
		// 2^31 is the one sum of two products that does not fit, but its negation does.
		return c.unary(ir.LaneNeg, lane, c.unary(ir.LaneSumPairs, ir.I32, c.unary(ir.LaneNeg, ir.I32, sums, 0), 0), 0)
	})
}

// longProducts multiplies the even and the odd lanes of factors of 32 bits apart.
func (c *laneTranslator) longProducts(term ssa.ID, lane ir.Type) (parts []ssa.ID) {
	v := c.f.Values[term]
	if v.Op != ir.Mul || v.Type != ir.I64 || lane != ir.I64 || !c.Varies(c.f, term) || c.leastLane(term) == ir.I64 {
		return nil
	}
	op := ir.LaneMulLow
	switch widening(c.rangeOf(v.Args[0], lane).Union(c.rangeOf(v.Args[1], lane)), ir.I32) {
	case 0:
		return nil
	case ir.LaneWiden:
		op = ir.LaneMulLowS
	}
	if c.LaneCost(op, lane, c.bytes) != 1 {
		return nil
	}
	for part := range c.parts(ir.I32) {
		x, y := c.vector(v.Args[0], ir.I32, part), c.vector(v.Args[1], ir.I32, part)
		parts = append(parts, c.binary(op, lane, x, y), c.binary(op, lane, c.unary(ir.LaneShrL, lane, x, 32), c.unary(ir.LaneShrL, lane, y, 32)))
	}
	return parts
}

// pairedTerms widens by adding neighbours.
func (c *laneTranslator) pairedTerms(term ssa.ID, lane ir.Type) []ssa.ID {
	known, own := c.rangeOf(term, lane.AtLeast(ir.I32)), c.leastLane(term)
	for own.NarrowerThan(lane) && widening(known, own) == 0 {
		own = own.Doubled()
	}
	op, element := ir.LaneSumPairsU, term
	if !fitsUnsigned(known, own) {
		op, element = ir.LaneSumPairs, c.f.Values[term].Args[0]
	}
	if !own.NarrowerThan(lane) || c.widensAsItLoads(c.accessOf(element)) {
		return nil
	}
	return c.eachPart(own, func(part int) ssa.ID {
		x := c.vector(term, own, part)
		for t := own; t != lane; t = t.Doubled() {
			x = c.unary(op, t, x, 0)
		}
		return x
	})
}
