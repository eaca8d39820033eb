package vector

import (
	"math"
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/ranges"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Stores are translated in their order. A load is translated when a value needs it, in the pieces that suit
// that value, and goes in front of the stores that followed it.

// place is where a new access lies: at an offset from the address operand of an old one.
type place struct {
	*access
	offset int64
}

type loadKey struct {
	address      ssa.ID
	offset       int64
	t            ir.Type
	storesBefore int
}

// translateAccess leaves each load and store with the address of the original, for the caller to replace.
func (c *laneTranslator) translateAccess(x *access) {
	c.stmt, c.replaced[x.ID], c.storesBefore[x.ID] = x.Stmt, true, len(c.stores)
	switch bytes := c.count * x.From.Size(); {
	case x.period != 0:
		c.assume(x.counter, ranges.Between(0, math.MaxInt32))
		if c.count > x.period {
			c.fail()
		}
	case bytes < leastMoved, x.fields() == 3 && bytes < ir.BlockSize:
		c.fail()
	case c.isBackward(x) && (bytes < c.bytes || x.isSpaced()):
		c.failFor("it walks arrays of different sizes in opposite directions")
	case x.guard != 0:
		c.translateMasked(x)
	case x.Op == ssa.Load:
	case x.isSpaced():
		c.storeRecords(x)
	default:
		parts := make([]ssa.ID, c.parts(x.From))
		for part := range parts {
			parts[c.inMemory(x, part)] = c.turned(x, c.vector(x.Args[0], x.From, part))
		}
		for part, value := range parts {
			c.storeAt(x, c.lowest(x)+int64(part*c.bytes), bytes, value)
		}
	}
}

// isBackward reports whether the elements of an access lie in the opposite order to the lanes.
func (c *laneTranslator) isBackward(x *access) bool { return x.Step*int64(c.direction) < 0 }

// turned changes a vector from the order of the elements to that of the lanes, or back.
func (c *laneTranslator) turned(x *access, id ssa.ID) ssa.ID {
	if c.isBackward(x) {
		return c.unary(ir.LaneReverse, x.From, id, 0)
	}
	return id
}

// inMemory is the number of a part in the order of addresses.
func (c *laneTranslator) inMemory(x *access, part int) int {
	if c.isBackward(x) {
		return c.parts(x.From) - 1 - part
	}
	return part
}

// lowest is the offset of the lowest element that a round of the vector loop accesses.
func (c *laneTranslator) lowest(x *access) int64 { return x.Aux + min(0, x.Step)*int64(c.count-1) }

// storeAt stores so many bytes of a vector, or all of it.
func (c *laneTranslator) storeAt(x *access, offset int64, bytes int, value ssa.ID) {
	v := x.Value
	v.From, v.Aux, v.Args[0] = transportOf(min(bytes, c.bytes)), offset, value
	id := c.store(v)
	c.stores, c.places[id] = append(c.stores, id), place{x, offset}
}

// loadAt loads so many bytes, or a whole vector.
func (c *laneTranslator) loadAt(x *access, offset int64, bytes int) ssa.ID {
	t := transportOf(min(bytes, c.bytes))
	return c.addLoad(x, ssa.Value{Op: ssa.Load, Type: t, From: t, Args: x.Args, Aux: offset})
}

func (c *laneTranslator) addLoad(x *access, v ssa.Value) ssa.ID {
	key := loadKey{x.Address(), v.Aux, v.From, c.storesBefore[x.ID]}
	if c.loads[key] != 0 {
		return c.loads[key]
	}
	id := c.add(v, 1)
	c.loads[key], c.places[id], c.f.Values[id].Stmt = id, place{x, v.Aux}, x.Stmt
	if key.storesBefore < len(c.stores) {
		c.code = slices.Insert(c.code[:len(c.code)-1], slices.Index(c.code, c.stores[key.storesBefore]), id)
	}
	return id
}

// loaded is a part of what a load gives.
func (c *laneTranslator) loaded(x *access, lane ir.Type, part int) ssa.ID {
	switch {
	case x.period != 0:
		return c.splat(lane, c.addLoad(x, x.Value))
	case lane != x.From:
		return c.extended(x.ID, x.From, lane, part, ir.LaneWidenU)
	case x.isSpaced():
		return c.loadField(x, part)
	}
	return c.turned(x, c.loadAt(x, c.lowest(x)+int64(c.inMemory(x, part)*c.bytes), c.count*lane.Size()))
}

// widensAsItLoads reports whether extended does so for an access, which may be nil.
func (c *laneTranslator) widensAsItLoads(x *access) bool {
	return x != nil && c.bytes > ir.BlockSize && x.guard == 0 && x.period == 0 && !x.isSpaced() && !c.isBackward(x)
}

// extended is resized for a value. It widens elements as it loads them, where that saves moving lanes.
func (c *laneTranslator) extended(id ssa.ID, from, to ir.Type, part int, widen ir.LaneOp) ssa.ID {
	if v := &c.f.Values[id]; v.Op == ir.Sx && v.From == from && c.Varies(c.f, id) {
		c.replaced[id], id = true, v.Args[0]
	}
	parts := c.source(id, from)
	switch x := c.accessOf(id); {
	case x == nil || x.From != from || !from.NarrowerThan(to) || x.guard != 0 || x.period != 0 || c.isBackward(x):
	case x.isSpaced():
		if x.fields() != 3 && x.Step <= ir.WordSize && !from.IsFloat() {
			return c.extendedField(x, to, widen, part)
		}
	case c.bytes > ir.BlockSize && 4*from.Size() <= to.Size(): // a target does the two steps as one
		bytes := min(c.count*from.Size(), ir.WordSize)
		from, parts = from.Doubled().Doubled(), func(part int) ssa.ID {
			elements := c.loadAt(x, c.lowest(x)+int64(part*ir.WordSize), bytes)
			return c.unary(widen, x.From.Doubled(), c.unary(widen, x.From, elements, 0), 0)
		}
	case c.bytes > ir.BlockSize:
		bytes := min(c.count*from.Size(), ir.BlockSize)
		from, parts = from.Doubled(), func(part int) ssa.ID {
			return c.unary(widen, x.From, c.loadAt(x, c.lowest(x)+int64(part*ir.BlockSize), bytes), 0)
		}
	}
	return c.resized(parts, from, to, part, widen, ranges.Anything)
}

// translateMasked makes accesses that touch only the elements of the iterations that would.
func (c *laneTranslator) translateMasked(x *access) {
	const loadCost, storeCost = 2, 6
	lane, bytes := integerLike(x.From), min(c.count*x.From.Size(), c.bytes)
	if x.isSpaced() || c.isBackward(x) || bytes < ir.BlockSize {
		c.failFor(skipsAccess)
		return
	}
	t := transportOf(bytes)
	accesses := make([]ssa.Value, c.parts(lane))
	for part := range accesses {
		mask, negated := c.mask(x.guard, lane, part)
		if negated {
			mask = c.built.Complement(lane, mask)
		}
		v := ssa.Value{Op: ssa.MaskedLoad, Type: t, From: lane, Aux: int64(bytes), Args: [3]ssa.ID{x.Address(), c.low(t, mask)}}
		if x.Op == ssa.Store {
			v.Op, v.Type, v.Args[2] = ssa.MaskedStore, ir.Void, c.low(t, c.vector(x.Args[0], x.From, part))
		}
		accesses[part] = v
	}
	for part, v := range accesses {
		var id ssa.ID
		if x.Op == ssa.Store {
			id = c.add(v, storeCost)
			c.stores = append(c.stores, id)
		} else {
			id = c.add(v, loadCost)
			c.vectors[lanePart{x.ID, x.From, part}] = id
		}
		c.places[id] = place{x, c.lowest(x) + int64(part*c.bytes)}
	}
}
