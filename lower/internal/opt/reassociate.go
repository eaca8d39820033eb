package opt

import (
	"cmp"
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// These estimate, in cycles from the start of a trip, when a value is ready.
const (
	readyFixed   = -1
	readyCarried = 64 // what the trip before had to compute
)

// Reassociate orders the terms of integer sums, and of Xor, Or and And, in innermost loops. What does
// not vary is combined in the preheader, and what the last trip computed comes last.
func (o *Optimizer) Reassociate() {
	f := o.f
	if o.postponed {
		o.removeDead()
		o.simplifyNow()
	}
	if len(f.Loops) == 1 {
		return
	}
	o.ready = grow.Cleared(o.ready, len(f.Values))
	changed := false
	for l := range o.loops {
		if l.HasInner || l.latch == ssa.NoBlock || l.callsOften(f) {
			continue
		}
		for _, id := range l.blocks(f) {
			changed = o.reassociateBlock(l, id) || changed
		}
	}
	if changed {
		o.removeDead()
	}
}

func (o *Optimizer) reassociateBlock(l *loop, id ssa.BlockID) (changed bool) {
	f := o.f
	b := &f.Blocks[id]
	o.ready, o.uses = grow.Padded(o.ready, len(f.Values)), grow.Padded(o.uses, len(f.Values))
	for _, phi := range b.Phis {
		if id != l.Header {
			o.time(l, phi)
		} else if _, counts := l.counterOf(f, phi); !counts && !isPassedOn(f, l, phi) {
			o.ready[phi] = readyCarried
		}
	}
	for _, value := range o.takeCode(id) {
		changed = o.distribute(l, value) || changed
		changed = o.reorder(l, value) || o.regroupExtremes(l, value) || o.regroupLanes(l, value) || changed
		o.time(l, value)
		b.Code = append(b.Code, value)
	}
	return changed
}

// isPassedOn reports whether a variable only takes over the value that another had a trip earlier.
func isPassedOn(f *ssa.Func, l *loop, phi ssa.ID) bool {
	return slices.ContainsFunc(f.Args(&f.Values[phi]), func(arg ssa.ID) bool {
		return f.Values[arg].Op == ssa.Phi && f.Values[arg].Block == l.Header
	})
}

func (o *Optimizer) readyAt(l *loop, id ssa.ID) int32 {
	if !l.varies(o.f, id) {
		return readyFixed
	}
	return o.ready[id]
}

func (o *Optimizer) time(l *loop, id ssa.ID) {
	v, latest, latency := &o.f.Values[id], int32(0), int32(1)
	for _, arg := range o.f.Args(v) {
		latest = max(latest, o.readyAt(l, arg))
	}
	if v.Op == ssa.Load || v.Op == ir.Mul || v.Op == ir.MulHi || v.Op == ir.MulHiU || v.Type.IsFloat() {
		latency = 4
	}
	o.ready[id] = latest + latency
}

// emitTimed adds an operation that will have one use, in the preheader if it can go there.
func (o *Optimizer) emitTimed(l *loop, at *ssa.Value, op ir.Op, x, y ssa.ID) ssa.ID {
	f, b := o.f, at.Block
	if !l.varies(f, x) && !l.varies(f, y) {
		b = l.preheader
	}
	id := o.emit(b, op, at.Type, x, y)
	f.Values[id].Stmt = at.Stmt
	return o.note(l, id, 1)
}

// note records the time and the uses of a new value.
func (o *Optimizer) note(l *loop, id ssa.ID, uses int32) ssa.ID {
	o.ready, o.uses = grow.Padded(o.ready, len(o.f.Values)), grow.Padded(o.uses, len(o.f.Values))
	o.uses[id], o.miscounted = uses, true
	o.time(l, id)
	return id
}

// isPart reports whether id is an operation that only `whole` uses, and that can be taken apart.
func (o *Optimizer) isPart(id ssa.ID, op ir.Op, whole *ssa.Value) bool {
	v := &o.f.Values[id]
	return (v.Op == op || op == ir.Add && v.Op == ir.Sub) && v.Type == whole.Type && v.Block == whole.Block && o.uses[id] == 1
}

// distribute turns (h*a + x) * b, where h is carried and x is not, into h*(a*b) + x*b. So an
// unrolled hash waits for one multiplication instead of one for each trip.
func (o *Optimizer) distribute(l *loop, id ssa.ID) bool {
	f := o.f
	v := f.Values[id]
	sum, outer, ok := constOperand(f, id, ir.Mul, v.Type)
	if !ok || !o.isPart(sum, ir.Add, &v) || f.Values[sum].Op != ir.Add {
		return false
	}
	late, early := f.Values[sum].Args[0], f.Values[sum].Args[1]
	if o.readyAt(l, late) < o.readyAt(l, early) {
		late, early = early, late
	}
	h, inner, ok := constOperand(f, late, ir.Mul, v.Type)
	if !ok || !o.isPart(late, ir.Mul, &v) || o.readyAt(l, h) < readyCarried || o.readyAt(l, early) >= readyCarried {
		return false
	}
	first := o.emitTimed(l, &v, ir.Mul, early, v.Args[1])
	second := o.emitTimed(l, &v, ir.Mul, h, f.Const(v.Type, inner*outer))
	f.Values[id].Op, f.Values[id].Args = ir.Add, [3]ssa.ID{first, second}
	return true
}

// reorder turns (a op b) op c into (a op c) op b if b is the last to be ready. Sums are met from
// the inside out, so the latest term of a long one rises to the top.
func (o *Optimizer) reorder(l *loop, id ssa.ID) bool {
	f := o.f
	v := f.Values[id]
	family := v.Op
	if family == ir.Sub {
		family = ir.Add
	}
	if family != ir.Add && family != ir.Xor && family != ir.Or && family != ir.And {
		return false
	}
	for side, part := range v.Args[:2] {
		if !o.isPart(part, family, &v) {
			continue
		}
		inner, signs := &f.Values[part], signsOf(v.Op)
		terms := [...]term{
			{value: inner.Args[0], scale: signs[side]},
			{value: inner.Args[1], scale: signs[side] * signsOf(inner.Op)[1]},
			{value: v.Args[1-side], scale: signs[1-side]},
		}
		outer := terms[2].value
		slices.SortStableFunc(terms[:], func(a, b term) int { return cmp.Compare(o.readyAt(l, a.value), o.readyAt(l, b.value)) })
		late, middle := o.readyAt(l, terms[2].value), o.readyAt(l, terms[1].value)
		if terms[2].value == outer || middle != readyFixed && (late < readyCarried || late == middle) {
			continue
		}
		op, x, y, sign := combination(family, terms[0], terms[1])
		op, x, y, _ = combination(family, terms[2], term{value: o.emitTimed(l, &v, op, x, y), scale: sign})
		f.Values[id].Op, f.Values[id].Args = op, [3]ssa.ID{x, y}
		return true
	}
	return false
}

func signsOf(op ir.Op) [2]int64 {
	if op == ir.Sub {
		return [2]int64{1, -1}
	}
	return [2]int64{1, 1}
}

// combination gives the operation whose result, times sign, joins two terms with scales of 1 or -1.
func combination(family ir.Op, a, b term) (op ir.Op, x, y ssa.ID, sign int64) {
	switch {
	case a.scale == b.scale:
		return family, b.value, a.value, a.scale
	case a.scale > 0:
		return ir.Sub, a.value, b.value, 1
	}
	return ir.Sub, b.value, a.value, 1
}

// extreme is a minimum or a maximum: `fresh` if `fresh op kept`, else `kept`, which is ready later.
type extreme struct {
	op          ir.Op
	width       ir.Type
	fresh, kept ssa.ID
}

func (o *Optimizer) extremeOf(l *loop, v *ssa.Value) (e extreme, ok bool) {
	if v.Op != ir.Select || v.Type.IsFloat() {
		return e, false
	}
	test := &o.f.Values[v.Args[0]]
	if e = (extreme{test.Op, test.From, v.Args[1], v.Args[2]}); e.op < ir.Lt || e.op > ir.GeU || o.uses[v.Args[0]] != 1 {
		return e, false
	}
	if o.readyAt(l, e.fresh) > o.readyAt(l, e.kept) {
		e.op, e.fresh, e.kept = e.op.Negated(), e.kept, e.fresh
	}
	if test.Args[0] == e.kept && test.Args[1] == e.fresh {
		e.op = e.op.Swapped()
		return e, true
	}
	return e, test.Args[0] == e.fresh && test.Args[1] == e.kept
}

// regroupExtremes turns max(max(m, a), b), where m is carried, into max(m, max(a, b)).
func (o *Optimizer) regroupExtremes(l *loop, id ssa.ID) bool {
	f := o.f
	v := f.Values[id]
	outer, ok := o.extremeOf(l, &v)
	if !ok || o.uses[outer.kept] != 2 || f.Values[outer.kept].Type != v.Type || f.Values[outer.kept].Block != v.Block {
		return false
	}
	inner, ok := o.extremeOf(l, &f.Values[outer.kept])
	if !ok || inner.op != outer.op || inner.width != outer.width || o.readyAt(l, inner.kept) < readyCarried ||
		max(o.readyAt(l, inner.fresh), o.readyAt(l, outer.fresh)) >= readyCarried {
		return false
	}
	test := o.note(l, o.emit(v.Block, outer.op, outer.width, outer.fresh, inner.fresh), 1)
	best := o.note(l, o.emitSelect(v.Block, v.Type, test, outer.fresh, inner.fresh), 2)
	test = o.note(l, o.emit(v.Block, outer.op, outer.width, best, inner.kept), 1)
	f.Values[id].Args = [3]ssa.ID{test, best, inner.kept}
	return true
}
