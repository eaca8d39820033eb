package vector

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/ranges"
	"github.com/cmmc/cmmc/lower/ssa"
)

// translateAccess leaves each load and store with the address of the original, for the caller to replace.
func (z *vectoriser) translateAccess(x *access) {
	c, v, lane := &z.lanes, x.Value, x.From
	bytes, backward := c.count*lane.Size(), x.Step*int64(z.direction) < 0
	c.stmt, c.replaced[x.ID] = v.Stmt, true
	switch {
	case backward && (bytes < ir.BlockSize || x.isSpaced()):
		c.fail()
	case x.isSpaced() && x.Op == ssa.Load:
		z.loadSpaced(x)
		return
	case x.isSpaced():
		z.storeSpaced(x)
		return
	}
	for part := range c.parts(lane) {
		v.From, v.Aux = transportOf(bytes), x.Aux+int64(part*ir.BlockSize)+min(0, x.Step)*int64(c.count-1)
		turn, own := func(id ssa.ID) ssa.ID { return id }, part
		if backward {
			turn, own = func(id ssa.ID) ssa.ID { return c.unary(ir.LaneReverse, lane, id, 0) }, c.parts(lane)-1-part
		}
		if v.Op == ssa.Store {
			v.Args[0] = turn(c.vector(x.Args[0], lane, own))
			c.store(v)
		} else {
			v.Type = v.From
			c.vectors[lanePart{x.ID, lane, own}] = turn(c.add(v, 1))
		}
	}
}

// loadSpaced loads whole records, unless that has been done for an earlier field, and drops the rest of each.
func (z *vectoriser) loadSpaced(x *access) {
	c, v, lane, record := &z.lanes, x.Value, x.From, laneFor(8*int(x.Step))
	first := &z.accesses[slices.IndexFunc(z.accesses, func(y access) bool {
		return y.Op == ssa.Load && y.Address() == x.Address() && y.From == x.From &&
			y.Aux <= x.Aux && x.Aux-y.Aux < x.Step && (x.Aux-y.Aux)%int64(lane.Size()) == 0 && (y.ID == x.ID || y.records[0] != 0)
	})]
	bytes, skip := c.count*int(x.Step), int(x.Aux-first.Aux)
	for part := 0; first == x && part < max(1, bytes/ir.BlockSize); part++ {
		v.From, v.Type, v.Aux = transportOf(bytes), transportOf(bytes), x.Aux+int64(part*ir.BlockSize)
		x.records[part] = c.add(v, 1)
	}
	if lane.Size() == ir.WordSize {
		c.vectors[lanePart{x.ID, lane, 0}] = c.lanes(ir.LaneZip, lane, skip/lane.Size(), [3]ssa.ID{first.records[0], first.records[1]})
		return
	}
	if lane.Size() == 4 && skip > 0 {
		records := func(part int) ssa.ID { return first.records[part] }
		c.vectors[lanePart{x.ID, lane, 0}] = c.lanes(ir.LaneUpper, record, 0, c.pairOfParts(records, record, 0))
		return
	}
	fields := func(part int) ssa.ID {
		if skip == 0 {
			return first.records[part]
		}
		return c.unary(ir.LaneShrL, record, first.records[part], 8*skip)
	}
	known := ranges.Anything.ZeroExtended(record)
	if skip > 0 {
		known = ranges.AtMost(record.Mask() >> (8 * skip))
	}
	c.vectors[lanePart{x.ID, lane, 0}] = c.resized(fields, record, integerLike(lane), 0, 0, known)
}

// storeSpaced stores both fields of each record, in the place of the later store.
func (z *vectoriser) storeSpaced(x *access) {
	c, lane := &z.lanes, x.From
	var fields []access
	for _, y := range z.accesses {
		if y.Op == ssa.Store && y.Address() == x.Address() {
			fields = append(fields, y)
		}
	}
	distance := fields[0].Aux - fields[len(fields)-1].Aux
	if len(fields) != 2 || fields[0].From != fields[1].From || max(distance, -distance) != int64(lane.Size()) {
		c.fail()
	}
	if c.built.Failed || fields[1].ID != x.ID {
		return
	}
	if distance > 0 {
		slices.Reverse(fields)
	}
	both, v := [3]ssa.ID{c.vector(fields[0].Args[0], lane, 0), c.vector(fields[1].Args[0], lane, 0)}, x.Value
	bytes := c.count * int(x.Step)
	for half := range max(1, bytes/ir.BlockSize) {
		v.From, v.Aux, v.Args[0] = transportOf(bytes), fields[0].Aux+int64(half*ir.BlockSize), c.lanes(ir.LaneZip, lane, half, both)
		c.store(v)
	}
}
