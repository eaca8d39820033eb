package vector

import (
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/ranges"
	"github.com/cmmc/cmmc/lower/internal/analysis/scev"
	"github.com/cmmc/cmmc/lower/ssa"
)

// packBits translates a reduction to which iteration i gives bit i, as in m |= (a[i] < k) << i, and reports whether it
// has. The total is a word, which takes the top bit of each lane of a mask.
func (c *laneTranslator) packBits(r *reduction) bool {
	f := c.f
	if len(r.terms) != 1 || r.flag != 0 || r.op == ir.And || r.op == ir.Select || c.direction < 0 {
		return false
	}
	truth, shift := c.bitOf(r.terms[0])
	if truth == 0 {
		return false
	}
	counter, step := scev.ConstantInductionOf(f, c.Loop, c.unextended(f, shift.Args[1]))
	lane := c.leastLane(truth)
	if !c.has(ir.LaneSigns, lane) {
		lane = ir.I8
	}
	if step != 1 || !c.has(ir.LaneSigns, lane) || !c.countsBits(counter, shift.Type) {
		return false
	}
	word := func(op ir.Op, x, y ssa.ID) ssa.ID {
		return c.add(ssa.Value{Op: op, Type: ir.I64, Args: [3]ssa.ID{x, y}}, 1)
	}
	bits, negated, each := f.Int(0), false, c.bytes/lane.Size()
	for part := range c.parts(lane) {
		var mask ssa.ID
		mask, negated = c.mask(truth, lane, part)
		bits = word(ir.Or, bits, word(ir.Shl, c.unary(ir.LaneSigns, lane, mask, 0), f.Int(uint64(part*each))))
	}
	all := f.Int(1<<c.count - 1)
	if negated {
		bits = word(ir.Xor, bits, all)
	}
	if c.count < each {
		bits = word(ir.And, bits, all)
	}
	place := c.newVariable(c.startOf(counter))
	place.next = f.NewValue(ssa.Value{Op: ir.Add, Type: ir.I64, Args: [3]ssa.ID{place.phi, f.Int(uint64(c.count))}})
	bits = word(ir.Shl, bits, place.phi)
	total := c.newVariable(f.Int(0))
	r.total = word(ir.Or, total.phi, bits)
	total.next, c.replaced[r.terms[0]] = r.total, true
	return true
}

// bitOf writes a term as a truth value, shifted left. The first result is 0 if it is no such thing.
func (c *laneTranslator) bitOf(term ssa.ID) (truth ssa.ID, shift ssa.Value) {
	f, v := c.f, c.f.Values[term]
	switch {
	case !c.Varies(f, term):
	case v.Op == ir.Shl && c.rangeOf(v.Args[0], ir.I64).May <= 1:
		return v.Args[0], v
	case v.Op == ir.Select && v.Type == ir.I64:
		if arm := ssa.OtherOf(v.Args[1], v.Args[2], f.Int(0)); arm != 0 {
			truth, shift = c.bitOf(arm)
			if truth != 0 {
				chosen := c.truth(f, v.Args[0], arm == v.Args[1])
				if truth == f.Int(1) {
					return chosen, shift
				}
				return c.sketch(f, ir.And, chosen, truth, 0), shift
			}
		}
	}
	return 0, v
}

// countsBits reports whether a counter stays below the bits of a type, or may be assumed to.
func (c *laneTranslator) countsBits(counter scev.InductionVariable, t ir.Type) bool {
	known, bits := c.rangeOf(counter.Phi, ir.I64), ranges.Between(0, int64(t.Bits()-1))
	if known.Low >= bits.Low && known.High <= bits.High {
		return true
	}
	if counter.Width == ir.I64 {
		c.assume(counter.Phi, bits)
	}
	return counter.Width == ir.I64
}
