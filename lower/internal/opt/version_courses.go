package opt

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// course is a value that starts at `first` and grows by `step` on each trip of a loop. Both are computed
// in the preheader. The step is 0 for a value that does not move.
type course struct {
	first, step ssa.ID
	narrow      bool // this holds only for the low 32 bits
}

const tracePatience = 7

// trace finds the course of a value, given that the guards hold.
func (z *versioner) trace(id ssa.ID, patience int) (course, bool) {
	f := z.f
	v := f.Values[id]
	_, mask, _ := constOperand(f, id, ir.And, ir.I64)
	switch {
	case !z.l.varies(f, id):
		return course{first: id}, true
	case patience == 0:
		return course{}, false
	case v.Op == ssa.Phi:
		c, ok := z.l.counterOf(f, id)
		if !ok {
			return course{}, false
		}
		first := z.start
		if id != z.c.phi {
			first = z.extended(c.start, c.width, true)
		}
		return course{first, z.extended(c.step, c.width, true), c.width == ir.I32}, true
	case v.Op == ssa.Load:
		return z.traceLoad(id, patience)
	case isExtensionOf(&v, v.Args[0]) || mask == ir.I32.Mask() && f.Values[v.Args[1]].Op == ssa.Const:
		c, ok := z.trace(v.Args[0], patience-1)
		if !ok || c.step == 0 {
			return course{first: z.extended(c.first, ir.I32, v.Op == ir.Sx)}, ok
		}
		return z.extend(id, c, v.Op == ir.Sx), true
	case !z.writes[z.l.id].isPureIn(f, &v):
		return course{}, false
	}
	var operands [3]course
	moves := false
	for i, arg := range f.Args(&v) {
		c, ok := z.traceAt(v.Type, arg, patience-1)
		if !ok || c.step != 0 && v.Op != ir.Add && v.Op != ir.Sub && v.Op != ir.Mul && v.Op != ir.Shl {
			return c, false
		}
		operands[i], v.Args[i], moves = c, c.first, moves || c.step != 0
	}
	if !moves {
		return course{first: f.Append(z.l.preheader, v)}, true
	}
	return z.combine(v.Op, v.Type, operands[0], operands[1])
}

// traceAt is trace for a value that is read at type t.
func (z *versioner) traceAt(t ir.Type, id ssa.ID, patience int) (c course, ok bool) {
	if !z.attempt(func() bool { c, ok = z.trace(id, patience); return ok }) {
		return c, false
	}
	if !c.narrow || t != ir.I64 {
		return c, true
	}
	if counter, isPhi := z.l.counterOf(z.f, id); isPhi { // its start may have high bits
		z.require(ir.Eq, ir.I64, counter.start, c.first)
	}
	return z.extend(id, c, false), true
}

func (z *versioner) extend(id ssa.ID, c course, signed bool) course {
	if at := slices.IndexFunc(z.indexes, func(x index) bool { return x.value == id }); at >= 0 {
		return z.indexes[at].course
	}
	c.narrow = false
	z.require(ir.Eq, ir.I64, z.extended(c.first, ir.I32, signed), c.first)
	z.indexes = append(z.indexes, index{id, c, signed})
	return c
}

func (z *versioner) combine(op ir.Op, t ir.Type, a, b course) (course, bool) {
	f := z.f
	if op == ir.Shl {
		count, ok := f.ConstBits(b.first)
		if !ok || b.step != 0 {
			return a, false
		}
		op, b.first = ir.Mul, f.Int(1<<(count%uint64(t.Bits())))
	}
	if op == ir.Mul && a.step != 0 && b.step != 0 {
		return a, false
	}
	for _, c := range [...]*course{&a, &b} {
		if c.step == 0 {
			c.first, c.step = z.extended(c.first, t, true), f.Int(0)
		}
	}
	result := course{first: z.fold(op, a.first, b.first), narrow: t == ir.I32}
	if op == ir.Mul {
		op, a.step, b.step = ir.Add, z.fold(op, a.step, b.first), z.fold(op, b.step, a.first)
	}
	result.step = z.fold(op, a.step, b.step)
	return result, true
}

// traceLoad makes a cell of a load that the first trip is certain to run, from a place that does not move.
func (z *versioner) traceLoad(id ssa.ID, patience int) (course, bool) {
	f, l := z.f, z.l
	if at := slices.IndexFunc(z.cells, func(c cell) bool { return c.load == id }); at >= 0 {
		return course{first: z.cells[at].twin}, true
	}
	load, writes := f.Values[id], &z.writes[l.id]
	if load.Base != ssa.NoBase || !writes.isListed() || !z.testsCells && writes.mayChange(f, &load) ||
		f.Blocks[load.Block].Index > z.certain || !f.Dominates(load.Block, l.latch) || z.waits.on(f, id).loop == l.id {
		return course{}, false
	}
	address, ok := z.traceAt(ir.I64, load.Args[0], patience-1)
	if !ok || address.step != 0 {
		return course{}, false
	}
	load.Args[0] = address.first
	followsStore := slices.ContainsFunc(writes.stores[:writes.count], func(store ssa.ID) bool { return precedes(f, store, id) })
	if followsStore && !l.isSafeBefore(f, &load) {
		return course{}, false
	}
	c := cell{id, f.Append(l.preheader, load)}
	z.cells = append(z.cells, c)
	// Later loads may rest on this one, so it must be what the first trip reads.
	return course{first: c.twin}, z.protect(c, 0)
}

// protect requires that no store reaches a cell in the trips after the first, or if that is 0, before
// the first trip has read it. It reports whether it could.
func (z *versioner) protect(c cell, trips ssa.ID) bool {
	f, writes := z.f, &z.writes[z.l.id]
	for _, id := range writes.stores[:writes.count] {
		store := f.Values[id]
		if !mayAlias(f, &f.Values[c.load], &store) || trips == 0 && !precedes(f, id, c.load) {
			continue
		}
		if store.Base != ssa.NoBase {
			return false
		}
		address, ok := z.traceAt(ir.I64, store.Address(), tracePatience)
		if !ok {
			return false
		}
		low, high := address.first, address.first
		if address.step != 0 && trips != 0 {
			if high = z.advance(address, trips); z.falls(address) {
				low, high = high, low
			}
		}
		length, twin := z.fold(ir.Add, z.fold(ir.Sub, high, low), f.Int(uint64(store.From.Size()))), f.Values[c.twin]
		z.requireThat(z.overlaps(z.l.preheader, &twin, &store, low, length), false)
	}
	return true
}

// falls reports whether a course goes down. A step that is not constant must go up.
func (z *versioner) falls(c course) bool {
	step, ok := z.f.ConstBits(c.step)
	return ok && int64(step) < 0
}

// advance is where a course stands after so many trips.
func (z *versioner) advance(c course, trips ssa.ID) ssa.ID {
	size := c.step
	if z.falls(c) {
		size = z.fold(ir.Sub, z.f.Int(0), size)
	}
	if k, ok := z.f.ConstBits(size); !ok || k >= courseLimit {
		z.require(ir.LtU, ir.I64, size, z.f.Int(courseLimit))
	}
	return z.fold(ir.Add, c.first, z.fold(ir.Mul, trips, c.step))
}

// lastOf is advance for a value that must not wrap on the way, as a signed or an unsigned t.
func (z *versioner) lastOf(c course, trips ssa.ID, t ir.Type, signed bool) ssa.ID {
	c.first = z.extended(c.first, t, signed)
	last, order := z.advance(c, trips), ir.LeU
	if signed {
		order = ir.Le
	}
	switch {
	case t == ir.I32:
		z.require(ir.Eq, ir.I64, z.extended(last, t, signed), last)
	case z.falls(c):
		z.require(order, t, last, c.first)
	default:
		z.require(order, t, c.first, last)
	}
	return last
}

// extended is the word that holds the same number as the low bits of a value.
func (z *versioner) extended(id ssa.ID, from ir.Type, signed bool) ssa.ID {
	f := z.f
	switch k, isConst := f.ConstBits(id); {
	case from == ir.I64 || id == 0:
		return id
	case !signed:
		return z.fold(ir.And, id, f.Int(from.Mask()))
	case isConst:
		return f.Int(uint64(from.Signed(k)))
	}
	return z.emitExtension(z.l.preheader, id)
}

// fold adds an operation on words to the preheader, unless its result is plain.
func (z *versioner) fold(op ir.Op, a, b ssa.ID) ssa.ID {
	x, aKnown := z.f.ConstBits(a)
	y, bKnown := z.f.ConstBits(b)
	if aKnown && bKnown || op == ir.Mul && (aKnown && x == 0 || bKnown && y == 0) {
		k, _ := op.Eval(ir.I64, ir.I64, x, y, 0)
		return z.f.Int(k)
	}
	return z.emit(z.l.preheader, op, ir.I64, a, b)
}
