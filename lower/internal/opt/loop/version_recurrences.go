package loop

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/memory"
	"github.com/cmmc/cmmc/lower/internal/analysis/scev"
	"github.com/cmmc/cmmc/lower/ssa"
)

// recurrence is a value that starts at `first` and grows by `step` on each iteration of a loop. Both are computed
// in the preheader. The step is 0 for a value that does not move.
type recurrence struct {
	first, step ssa.ID
	narrow      bool // this holds only for the low 32 bits
}

const maxTraceDepth = 7

// trace finds the recurrence of a value, given that the guards hold.
func (z *versioner) trace(id ssa.ID, depth int) (recurrence, bool) {
	f := z.Func
	v := f.Values[id]
	_, mask, _ := f.ConstOperand(id, ir.And, ir.I64)
	switch {
	case !z.l.Varies(f, id):
		return recurrence{first: id}, true
	case depth == 0:
		return recurrence{}, false
	case v.Op == ssa.Phi:
		c, ok := scev.InductionOf(f, z.l, id)
		if !ok {
			return recurrence{}, false
		}
		first := z.start
		if id != z.c.Phi {
			first = z.extended(c.Start, c.Width, true)
		}
		return recurrence{first, z.extended(c.Step, c.Width, true), c.Width == ir.I32}, true
	case v.Op == ssa.Load:
		return z.traceLoad(id, depth)
	case scev.IsExtensionOf(&v, v.Args[0]) || mask == ir.I32.Mask() && f.Values[v.Args[1]].Op == ssa.Const:
		c, ok := z.trace(v.Args[0], depth-1)
		if !ok || c.step == 0 {
			return recurrence{first: z.extended(c.first, ir.I32, v.Op == ir.Sx)}, ok
		}
		return z.extend(id, c, v.Op == ir.Sx), true
	case !z.memory.Loop(z.l.ID).IsPureIn(f, &v):
		return recurrence{}, false
	}
	var operands [3]recurrence
	moves := false
	for i, arg := range f.Args(&v) {
		c, ok := z.traceAt(v.Type, arg, depth-1)
		if !ok || c.step != 0 && v.Op != ir.Add && v.Op != ir.Sub && v.Op != ir.Mul && v.Op != ir.Shl {
			return c, false
		}
		operands[i], v.Args[i], moves = c, c.first, moves || c.step != 0
	}
	if !moves {
		return recurrence{first: f.Append(z.l.Preheader, v)}, true
	}
	return z.combine(v.Op, v.Type, operands[0], operands[1])
}

// traceAt is trace for a value that is read at type t.
func (z *versioner) traceAt(t ir.Type, id ssa.ID, depth int) (c recurrence, ok bool) {
	if !z.attempt(func() bool { c, ok = z.trace(id, depth); return ok }) {
		return c, false
	}
	if !c.narrow || t != ir.I64 {
		return c, true
	}
	if counter, isPhi := scev.InductionOf(z.Func, z.l, id); isPhi { // its start may have high bits
		z.require(ir.Eq, ir.I64, counter.Start, c.first)
	}
	return z.extend(id, c, false), true
}

func (z *versioner) extend(id ssa.ID, c recurrence, signed bool) recurrence {
	if at := slices.IndexFunc(z.indexes, func(x index) bool { return x.value == id }); at >= 0 {
		return z.indexes[at].recurrence
	}
	c.narrow = false
	z.require(ir.Eq, ir.I64, z.extended(c.first, ir.I32, signed), c.first)
	z.indexes = append(z.indexes, index{id, c, signed})
	return c
}

func (z *versioner) combine(op ir.Op, t ir.Type, a, b recurrence) (recurrence, bool) {
	f := z.Func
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
	for _, c := range [...]*recurrence{&a, &b} {
		if c.step == 0 {
			c.first, c.step = z.extended(c.first, t, true), f.Int(0)
		}
	}
	result := recurrence{first: z.fold(op, a.first, b.first), narrow: t == ir.I32}
	if op == ir.Mul {
		op, a.step, b.step = ir.Add, z.fold(op, a.step, b.first), z.fold(op, b.step, a.first)
	}
	result.step = z.fold(op, a.step, b.step)
	return result, true
}

// traceLoad makes a cell of a load that the first iteration is certain to run, from a place that does not move.
func (z *versioner) traceLoad(id ssa.ID, depth int) (recurrence, bool) {
	f, l := z.Func, z.l
	if at := slices.IndexFunc(z.cells, func(c cell) bool { return c.load == id }); at >= 0 {
		return recurrence{first: z.cells[at].twin}, true
	}
	const maxStores = 16 // each may need a guard
	load, writes := f.Values[id], z.memory.Loop(l.ID)
	at := z.memory.Locate(&load)
	if load.Base != ssa.NoBase || writes.HasBarrier || len(writes.Writers) > maxStores || !z.testsCells && z.memory.LoopMayWrite(l.ID, &at) ||
		f.Blocks[load.Block].Index > z.certain || !f.Dominates(load.Block, l.Latch) || z.Waits.On(f, id).Loop == l.ID {
		return recurrence{}, false
	}
	address, ok := z.traceAt(ir.I64, load.Args[0], depth-1)
	if !ok || address.step != 0 {
		return recurrence{}, false
	}
	load.Args[0] = address.first
	followsStore := slices.ContainsFunc(writes.Writers, func(store ssa.ID) bool { return f.Precedes(store, id) })
	if followsStore && !memory.IsSafeBefore(f, l, &load) {
		return recurrence{}, false
	}
	c := cell{id, f.Append(l.Preheader, load)}
	z.cells = append(z.cells, c)
	// Later loads may rest on this one, so it must be what the first iteration reads.
	return recurrence{first: c.twin}, z.protect(c, 0)
}

// protect requires that no store reaches a cell in the iterations after the first, or if that is 0, before
// the first iteration has read it. It reports whether it could.
func (z *versioner) protect(c cell, iterations ssa.ID) bool {
	f, at := z.Func, z.memory.Locate(&z.Func.Values[c.load])
	for _, id := range z.memory.Loop(z.l.ID).Writers {
		store := f.Values[id]
		if !z.memory.MayWrite(&store, &at) || iterations == 0 && !f.Precedes(id, c.load) {
			continue
		}
		if store.Base != ssa.NoBase {
			return false
		}
		address, ok := z.traceAt(ir.I64, store.Address(), maxTraceDepth)
		if !ok {
			return false
		}
		low, high := address.first, address.first
		if address.step != 0 && iterations != 0 {
			if high = z.advance(address, iterations); z.falls(address) {
				low, high = high, low
			}
		}
		length, twin := z.fold(ir.Add, z.fold(ir.Sub, high, low), f.Int(uint64(store.From.Size()))), f.Values[c.twin]
		z.requireThat(emitOverlap(f, z.l.Preheader, &twin, &store, low, length), false)
	}
	return true
}

// falls reports whether a recurrence goes down. A step that is not constant must go up.
func (z *versioner) falls(c recurrence) bool {
	step, ok := z.Func.ConstBits(c.step)
	return ok && int64(step) < 0
}

// advance is where a recurrence stands after so many iterations.
func (z *versioner) advance(c recurrence, iterations ssa.ID) ssa.ID {
	size := c.step
	if z.falls(c) {
		size = z.fold(ir.Sub, z.Func.Int(0), size)
	}
	if k, ok := z.Func.ConstBits(size); !ok || k >= recurrenceLimit {
		z.require(ir.LtU, ir.I64, size, z.Func.Int(recurrenceLimit))
	}
	return z.fold(ir.Add, c.first, z.fold(ir.Mul, iterations, c.step))
}

// lastOf is advance for a value that must not wrap on the way, as a signed or an unsigned t.
func (z *versioner) lastOf(c recurrence, iterations ssa.ID, t ir.Type, signed bool) ssa.ID {
	c.first = z.extended(c.first, t, signed)
	last, order := z.advance(c, iterations), ir.LeU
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
	f := z.Func
	switch k, isConst := f.ConstBits(id); {
	case from == ir.I64 || id == 0:
		return id
	case !signed:
		return z.fold(ir.And, id, f.Int(from.Mask()))
	case isConst:
		return f.Int(uint64(from.Signed(k)))
	}
	return f.EmitExtension(z.l.Preheader, id)
}

// fold adds an operation on words to the preheader, unless its result is plain.
func (z *versioner) fold(op ir.Op, a, b ssa.ID) ssa.ID {
	x, aKnown := z.Func.ConstBits(a)
	y, bKnown := z.Func.ConstBits(b)
	if aKnown && bKnown || op == ir.Mul && (aKnown && x == 0 || bKnown && y == 0) {
		k, _ := op.Eval(ir.I64, ir.I64, x, y, 0)
		return z.Func.Int(k)
	}
	return z.Func.Emit(z.l.Preheader, op, ir.I64, a, b)
}
