package vector

import (
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/ranges"
	"github.com/cmmc/cmmc/lower/lanes"
	"github.com/cmmc/cmmc/lower/ssa"
)

// shift takes a constant count.
func (c *laneTranslator) shift(id ssa.ID, n int, lane ir.Type, part int) ssa.ID {
	switch v := c.f.Values[id]; {
	case v.Op == ir.ShrL || v.Op == ir.ShrA:
		return c.shiftRight(id, n, lane, part)
	case v.Op == ir.Shl && n >= lane.Bits():
		return c.repeated(lane, 0)
	case v.Op == ir.Shl:
		return c.unary(ir.LaneShl, lane, c.vector(v.Args[0], lane, part), n)
	case lane.NarrowerThan(v.Type):
		return c.viaWider(id, v.Type, lane, part)
	default:
		if v.Op == ir.RotR {
			n = lane.Bits() - n
		}
		x := c.vector(v.Args[0], lane, part)
		return c.binary(ir.LaneOr, lane, c.unary(ir.LaneShl, lane, x, n), c.unary(ir.LaneShrL, lane, x, lane.Bits()-n))
	}
}

// shiftRight works in the narrowest lanes that hold all of the operand, or all the bits that are wanted.
func (c *laneTranslator) shiftRight(id ssa.ID, n int, lane ir.Type, part int) ssa.ID {
	v := c.f.Values[id]
	op, known, result := lanes.Like[v.Op], c.rangeOf(v.Args[0], v.Type), c.rangeOf(id, v.Type)
	wide := lane
	for ; wide.NarrowerThan(v.Type); wide = wide.Doubled() {
		if n < wide.Bits() && fitsUnsigned(known, wide) {
			op = ir.LaneShrL
			break
		}
		if n < wide.Bits() && known.Fits(wide) && v.Op == ir.ShrA {
			break
		}
		if n+lane.Bits() <= wide.Bits() {
			op, result = ir.LaneShrL, ranges.Between(0, int64(wide.Mask()>>n))
			break
		}
	}
	parts := func(part int) ssa.ID { return c.unary(op, wide, c.vector(v.Args[0], wide, part), n) }
	return c.resized(parts, wide, lane, part, 0, result)
}

// shiftBy takes a count that is no constant.
func (c *laneTranslator) shiftBy(id ssa.ID, lane ir.Type, part int) ssa.ID {
	v := c.f.Values[id]
	switch {
	case !isShift(v.Op):
		return c.fail()
	case c.Varies(c.f, v.Args[1]):
		return c.shiftEach(id, lane, part)
	case lane.NarrowerThan(v.Type):
		return c.viaWider(id, v.Type, lane, part)
	}
	count := c.built.With(ir.LaneAnd, lane, c.splat(lane, v.Args[1]), uint64(lane.Bits()-1))
	return c.binary(lanes.ShiftsOf(lanes.Like[v.Op]).By, lane, c.vector(v.Args[0], lane, part), count)
}

// shiftEach takes a count for each lane. Small counts let it work in lanes narrower than the value.
func (c *laneTranslator) shiftEach(id ssa.ID, lane ir.Type, part int) ssa.ID {
	v := c.f.Values[id]
	op, counts, operand := lanes.ShiftsOf(lanes.Like[v.Op]).Each, c.rangeOf(v.Args[1], ir.I64), c.rangeOf(v.Args[0], v.Type)
	if v.Op == ir.ShrA && operand.Low >= 0 {
		op = ir.LaneShrLEach
	}
	staysWithin := func(t ir.Type) bool { return counts.Low >= 0 && counts.High < int64(t.Bits()) }
	serves := func(t ir.Type) bool {
		return staysWithin(t) && c.has(op, t) && (v.Op == ir.Shl || fitsUnsigned(operand, t))
	}
	wide := lane
	for wide.NarrowerThan(v.Type) && !serves(wide) {
		wide = wide.Doubled()
	}
	if wide != lane {
		return c.viaWider(id, wide, lane, part)
	}
	count := c.vector(v.Args[1], lane, part)
	if !staysWithin(lane) {
		count = c.built.With(ir.LaneAnd, lane, count, uint64(lane.Bits()-1))
	}
	return c.binary(op, lane, c.vector(v.Args[0], lane, part), count)
}
