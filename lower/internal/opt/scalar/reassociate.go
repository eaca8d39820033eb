package scalar

import (
	"cmp"
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/loops"
	"github.com/cmmc/cmmc/lower/internal/analysis/scev"
	"github.com/cmmc/cmmc/lower/internal/opt"
	"github.com/cmmc/cmmc/lower/ssa"
)

// These estimate, in cycles from the start of an iteration, when a value is ready.
const (
	readyFixed   = -1
	readyCarried = 64 // what the iteration before had to compute
)

// reassociator is the scratch space of Reassociate.
type reassociator struct {
	*opt.Optimizer
	ready []int32 // by value
}

// Reassociate orders the terms of integer sums, and of Xor, Or and And, in innermost loops. What does
// not vary is combined in the preheader, and what the last iteration computed comes last.
func Reassociate(o *opt.Optimizer) ssa.Change {
	f, r := o.Func, opt.Scratch[reassociator](o)
	r.Optimizer = o
	r.ready = grow.Cleared(r.ready, len(f.Values))
	changed := false
	for l := range o.Loops {
		if l.HasInner || l.Latch == ssa.NoBlock || l.CallsOften(f) {
			continue
		}
		for _, id := range l.Blocks(f) {
			changed = r.reassociateBlock(l, id) || changed
		}
	}
	return ssa.ChangedUses.If(changed) // the simplifier might undo the order
}

func (r *reassociator) reassociateBlock(l *loops.Loop, id ssa.BlockID) (changed bool) {
	f := r.Func
	b := &f.Blocks[id]
	r.makeRoom()
	for _, phi := range b.Phis {
		if id != l.Header {
			r.time(l, phi)
		} else if _, counts := scev.InductionOf(f, l, phi); !counts && !scev.IsPassedOn(f, l, phi) {
			r.ready[phi] = readyCarried
		}
	}
	for _, value := range r.TakeCode(id) {
		changed = r.distribute(l, value) || changed
		changed = r.reorder(l, value) || r.regroupExtremes(l, value) || r.regroupLanes(l, value) || changed
		r.time(l, value)
		b.Code = append(b.Code, value)
	}
	return changed
}

func (r *reassociator) readyAt(l *loops.Loop, id ssa.ID) int32 {
	if !l.Varies(r.Func, id) {
		return readyFixed
	}
	return r.ready[id]
}

func (r *reassociator) time(l *loops.Loop, id ssa.ID) {
	v, latest := &r.Func.Values[id], int32(0)
	for _, arg := range r.Func.Args(v) {
		latest = max(latest, r.readyAt(l, arg))
	}
	r.ready[id] = latest + int32(r.Costs.Of(r.Func, v).Latency)
}

// emitTimed adds an operation that will have one use, in the preheader if it can go there.
func (r *reassociator) emitTimed(l *loops.Loop, at *ssa.Value, op ir.Op, x, y ssa.ID) ssa.ID {
	f, b := r.Func, at.Block
	if !l.Varies(f, x) && !l.Varies(f, y) {
		b = l.Preheader
	}
	id := f.Emit(b, op, at.Type, x, y)
	f.Values[id].Stmt = at.Stmt
	return r.note(l, id, 1)
}

// note records the time and the uses of a new value.
func (r *reassociator) note(l *loops.Loop, id ssa.ID, count int32) ssa.ID {
	r.makeRoom()
	r.Analyses.Uses().Count[id] = count
	r.time(l, id)
	return id
}

// isPart reports whether id is an operation that only `whole` uses, and that can be taken apart.
func (r *reassociator) isPart(id ssa.ID, op ir.Op, whole *ssa.Value) bool {
	v := &r.Func.Values[id]
	return (v.Op == op || op == ir.Add && v.Op == ir.Sub) && v.Type == whole.Type && v.Block == whole.Block && r.Analyses.Uses().Count[id] == 1
}

// distribute turns (h*a + x) * b, where h is carried and x is not, into h*(a*b) + x*b. So an
// unrolled hash waits for one multiplication instead of one for each iteration.
func (r *reassociator) distribute(l *loops.Loop, id ssa.ID) bool {
	f := r.Func
	v := f.Values[id]
	sum, outer, ok := f.ConstOperand(id, ir.Mul, v.Type)
	if !ok || !r.isPart(sum, ir.Add, &v) || f.Values[sum].Op != ir.Add {
		return false
	}
	late, early := f.Values[sum].Args[0], f.Values[sum].Args[1]
	if r.readyAt(l, late) < r.readyAt(l, early) {
		late, early = early, late
	}
	h, inner, ok := f.ConstOperand(late, ir.Mul, v.Type)
	if !ok || !r.isPart(late, ir.Mul, &v) || r.readyAt(l, h) < readyCarried || r.readyAt(l, early) >= readyCarried {
		return false
	}
	first := r.emitTimed(l, &v, ir.Mul, early, v.Args[1])
	second := r.emitTimed(l, &v, ir.Mul, h, f.Const(v.Type, inner*outer))
	f.Values[id].Op, f.Values[id].Args = ir.Add, [3]ssa.ID{first, second}
	return true
}

// reorder turns (a op b) op c into (a op c) op b if b is the last to be ready. Sums are met from
// the inside out, so the latest term of a long one rises to the top.
func (r *reassociator) reorder(l *loops.Loop, id ssa.ID) bool {
	f := r.Func
	v := f.Values[id]
	family := v.Op
	if family == ir.Sub {
		family = ir.Add
	}
	if family != ir.Add && family != ir.Xor && family != ir.Or && family != ir.And {
		return false
	}
	for side, part := range v.Args[:2] {
		if !r.isPart(part, family, &v) {
			continue
		}
		inner, signs := &f.Values[part], signsOf(v.Op)
		terms := [...]scev.Term{
			{Value: inner.Args[0], Scale: signs[side]},
			{Value: inner.Args[1], Scale: signs[side] * signsOf(inner.Op)[1]},
			{Value: v.Args[1-side], Scale: signs[1-side]},
		}
		outer := terms[2].Value
		slices.SortStableFunc(terms[:], func(a, b scev.Term) int { return cmp.Compare(r.readyAt(l, a.Value), r.readyAt(l, b.Value)) })
		late, middle := r.readyAt(l, terms[2].Value), r.readyAt(l, terms[1].Value)
		if terms[2].Value == outer || middle != readyFixed && (late < readyCarried || late == middle) {
			continue
		}
		op, x, y, sign := combination(family, terms[0], terms[1])
		op, x, y, _ = combination(family, terms[2], scev.Term{Value: r.emitTimed(l, &v, op, x, y), Scale: sign})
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
func combination(family ir.Op, a, b scev.Term) (op ir.Op, x, y ssa.ID, sign int64) {
	switch {
	case a.Scale == b.Scale:
		return family, b.Value, a.Value, a.Scale
	case a.Scale > 0:
		return ir.Sub, a.Value, b.Value, 1
	}
	return ir.Sub, b.Value, a.Value, 1
}

// extreme is a minimum or a maximum: `fresh` if `fresh op kept`, else `kept`, which is ready later.
type extreme struct {
	op          ir.Op
	width       ir.Type
	fresh, kept ssa.ID
}

func (r *reassociator) extremeOf(l *loops.Loop, v *ssa.Value) (e extreme, ok bool) {
	c, ok := r.Func.AsOrderedChoice(v)
	if !ok || c.Y != c.Other || v.Type.IsFloatOrVector() || r.Analyses.Uses().Count[v.Args[0]] != 1 {
		return e, false
	}
	fresh, kept := v.Args[1], v.Args[2]
	if r.readyAt(l, fresh) > r.readyAt(l, kept) {
		fresh, kept = kept, fresh
	}
	if fresh != c.X {
		c.Op = c.Op.Negated().Swapped()
	}
	return extreme{c.Op, c.Width, fresh, kept}, true
}

// regroupExtremes turns max(max(m, a), b), where m is carried, into max(m, max(a, b)).
func (r *reassociator) regroupExtremes(l *loops.Loop, id ssa.ID) bool {
	f := r.Func
	v := f.Values[id]
	outer, ok := r.extremeOf(l, &v)
	if !ok || r.Analyses.Uses().Count[outer.kept] != 2 || f.Values[outer.kept].Type != v.Type || f.Values[outer.kept].Block != v.Block {
		return false
	}
	inner, ok := r.extremeOf(l, &f.Values[outer.kept])
	if !ok || inner.op != outer.op || inner.width != outer.width || r.readyAt(l, inner.kept) < readyCarried ||
		max(r.readyAt(l, inner.fresh), r.readyAt(l, outer.fresh)) >= readyCarried {
		return false
	}
	test := r.note(l, f.Emit(v.Block, outer.op, outer.width, outer.fresh, inner.fresh), 1)
	best := r.note(l, f.EmitSelect(v.Block, v.Type, test, outer.fresh, inner.fresh), 2)
	test = r.note(l, f.Emit(v.Block, outer.op, outer.width, best, inner.kept), 1)
	f.Values[id].Args = [3]ssa.ID{test, best, inner.kept}
	return true
}

// makeRoom extends the tables by value to the newest ones.
func (r *reassociator) makeRoom() {
	r.ready = grow.Padded(r.ready, len(r.Func.Values))
	r.Analyses.Uses().Count = grow.Padded(r.Analyses.Uses().Count, len(r.Func.Values))
}

// regroupLanes turns (t op a) op b, where t is carried round an unrolled loop, into t op (a op b).
func (r *reassociator) regroupLanes(l *loops.Loop, id ssa.ID) bool {
	f := r.Func
	v := f.Values[id]
	if v.Op != ssa.Lanes || v.From.IsFloatOrVector() {
		return false
	}
	op, _ := v.LaneOp()
	switch op {
	case ir.LaneAdd, ir.LaneAnd, ir.LaneOr, ir.LaneXor, ir.LaneMin, ir.LaneMax, ir.LaneMinU, ir.LaneMaxU:
	default:
		return false
	}
	inner := f.Values[v.Args[0]]
	if inner.Op != v.Op || inner.Aux != v.Aux || inner.From != v.From || inner.Block != v.Block ||
		r.readyAt(l, inner.Args[0]) < readyCarried || r.readyAt(l, v.Args[1]) >= readyCarried {
		return false
	}
	if x, y := &f.Values[inner.Args[1]], &f.Values[v.Args[1]]; op == ir.LaneAdd && x.Op == ssa.VectorConst && y.Op == x.Op {
		sum := f.VectorConst(v.Type.Size(), f.LaneCall(&v).Eval(f.Vectors[x.Aux], f.Vectors[y.Aux]))
		f.Values[id].Args = [3]ssa.ID{inner.Args[0], sum}
		return true
	}
	if r.Analyses.Uses().Count[v.Args[0]] != 1 {
		return false
	}
	v.Args[0] = inner.Args[1]
	rest := r.note(l, f.Append(v.Block, v), 1)
	f.Values[id].Args = [3]ssa.ID{inner.Args[0], rest}
	return true
}
