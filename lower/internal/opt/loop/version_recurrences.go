package loop

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/dependence"
	"github.com/cmmc/cmmc/lower/internal/analysis/memory"
	"github.com/cmmc/cmmc/lower/internal/analysis/scev"
	"github.com/cmmc/cmmc/lower/ssa"
)

// recurrenceOf finds the recurrence of a value that is read at type t, given that the guards hold.
func (z *versioner) recurrenceOf(id ssa.ID, t ir.Type) (r scev.AddRec, ok bool) {
	ok = z.attempt(func() bool {
		r, ok = z.expander.AddRecOf(id, t)
		return ok
	})
	return r, ok
}

// extend makes an index of an extension. It requires that its first value fits; passLast does the rest.
func (z *versioner) extend(e scev.Extension) (scev.AddRec, bool) {
	at := slices.IndexFunc(z.indexes, func(x index) bool { return x.Value == e.Value })
	if at >= 0 {
		return z.indexes[at].AddRec, true
	}
	r, ok := z.recurrenceOf(e.Operand, ir.I32)
	if !ok || r.Step == 0 {
		return r, false
	}
	counter, isPhi := scev.InductionOf(z.Func, z.l, e.Value)
	if isPhi { // its start may have high bits
		z.require(ir.Eq, ir.I64, counter.Start, r.Start)
	}
	z.require(ir.Eq, ir.I64, z.expander.Extended(r.Start, ir.I32, e.Signed), r.Start)
	z.indexes = append(z.indexes, index{e, r})
	return r, true
}

// hoist computes in the preheader a value that the guards can keep from changing, or gives 0.
func (z *versioner) hoist(id ssa.ID) (hoisted ssa.ID) {
	f := z.Func
	if !z.l.Varies(f, id) {
		return id
	}
	if !scev.IsSteady(f, z.l, id) || slices.Contains(z.unhoistable, id) {
		return 0
	}
	ok := z.attempt(func() bool {
		hoisted = z.hoistSteady(id)
		return hoisted != 0
	})
	if !ok {
		z.unhoistable = append(z.unhoistable, id)
		return 0
	}
	return hoisted
}

func (z *versioner) hoistSteady(id ssa.ID) ssa.ID {
	f := z.Func
	v := f.Values[id]
	if v.Op == ssa.Load {
		return z.hoistLoad(id)
	}
	if !z.memory.Loop(z.l.ID).IsPureIn(f, &v) {
		return 0
	}
	for i, arg := range f.Args(&v) {
		v.Args[i] = z.hoist(arg)
		if v.Args[i] == 0 {
			return 0
		}
	}
	return f.Append(z.l.Preheader, v)
}

// hoistLoad makes a cell of a load that the first iteration is certain to run, from a place that does not move.
func (z *versioner) hoistLoad(id ssa.ID) ssa.ID {
	f, l := z.Func, z.l
	if at := slices.IndexFunc(z.cells, func(c cell) bool { return c.load == id }); at >= 0 {
		return z.cells[at].twin
	}
	const maxStores = 16 // each may need a guard
	load, writes := f.Values[id], z.memory.Loop(l.ID)
	at := z.memory.Locate(&load)
	if load.Base != ssa.NoBase || writes.HasBarrier || len(writes.Writers) > maxStores || !z.testsCells && z.memory.LoopMayWrite(l.ID, &at) ||
		f.Blocks[load.Block].Index > z.certain || !f.Dominates(load.Block, l.Latch) || z.Waits.On(f, id).Loop == l.ID {
		return 0
	}
	load.Args[0] = z.hoist(load.Args[0])
	if load.Args[0] == 0 {
		return 0
	}
	followsStore := slices.ContainsFunc(writes.Writers, func(store ssa.ID) bool { return f.Precedes(store, id) })
	if followsStore && !memory.IsSafeBefore(f, l, &load) {
		return 0
	}
	c := cell{id, f.Append(l.Preheader, load)}
	z.cells = append(z.cells, c)
	// Later loads may rest on this one, so it must be what the first iteration reads.
	if !z.protect(c, 0) {
		return 0
	}
	return c.twin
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
		address, ok := z.recurrenceOf(store.Address(), ir.I64)
		if !ok {
			return false
		}
		low, high := address.Start, address.Start
		if address.Step != 0 && iterations != 0 {
			high = z.advance(address, iterations)
			if z.falls(address) {
				low, high = high, low
			}
		}
		z.requireThat(dependence.EmitMisses(f.WordsAt(z.l.Preheader), store, f.Values[c.twin], low, z.fold(ir.Sub, high, low)), true)
	}
	return true
}

// falls reports whether a recurrence goes down. A step that is not constant must go up.
func (z *versioner) falls(c scev.AddRec) bool {
	step, ok := z.Func.ConstBits(c.Step)
	return ok && int64(step) < 0
}

// advance is where a recurrence stands after so many iterations.
func (z *versioner) advance(c scev.AddRec, iterations ssa.ID) ssa.ID {
	size := c.Step
	if z.falls(c) {
		size = z.fold(ir.Sub, z.Func.Int(0), size)
	}
	if k, ok := z.Func.ConstBits(size); !ok || k >= recurrenceLimit {
		z.require(ir.LtU, ir.I64, size, z.Func.Int(recurrenceLimit))
	}
	return z.fold(ir.Add, c.Start, z.fold(ir.Mul, iterations, c.Step))
}

// lastOf is advance for a value that must not wrap on the way, as a signed or an unsigned t.
func (z *versioner) lastOf(c scev.AddRec, iterations ssa.ID, t ir.Type, signed bool) ssa.ID {
	c.Start = z.expander.Extended(c.Start, t, signed)
	last, order := z.advance(c, iterations), ir.LeU
	if signed {
		order = ir.Le
	}
	switch {
	case t == ir.I32:
		z.require(ir.Eq, ir.I64, z.expander.Extended(last, t, signed), last)
	case z.falls(c):
		z.require(order, t, last, c.Start)
	default:
		z.require(order, t, c.Start, last)
	}
	return last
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
