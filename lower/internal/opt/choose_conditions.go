package opt

import (
	"math/bits"
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// link is a test that leaves a chain of them, on one side, for a place that they share.
type link struct {
	block ssa.BlockID
	side  int
}

// nextLink finds the test after k that goes where k does, with the same values and little work.
func nextLink(f *ssa.Func, k link) (link, bool) {
	const maxWork = 2
	b := &f.Blocks[k.block]
	id, shared := b.Succs[1-k.side], b.Succs[k.side]
	second, join := &f.Blocks[id], &f.Blocks[shared]
	if second.Kind != ssa.If || len(second.Preds) != 1 || len(second.Phis) > 0 || len(join.Preds) > maxJoin ||
		speculationCost(f, second.Code, maxWork) > maxWork {
		return k, false
	}
	next := link{id, slices.Index(second.Succs, shared)}
	return next, next.side >= 0 && sameOperands(f, join, slices.Index(join.Preds, k.block), slices.Index(join.Preds, id))
}

// absorb makes one block of two links, which still needs its condition for going to the shared place.
func absorb(f *ssa.Func, k, next link) link {
	b, second := &f.Blocks[k.block], &f.Blocks[next.block]
	shared, onward := second.Succs[next.side], second.Succs[1-next.side]
	moveCode(f, second.Code, k.block)
	b.Succs[0], b.Succs[1], b.Likely = shared, onward, ir.NoGuess
	renamePred(f, onward, next.block, k.block)
	removePred(f, shared, next.block)
	abandon(second)
	return link{k.block, 0}
}

// interval is that in which a link goes to the shared place.
func (k link) interval(f *ssa.Func) (interval, bool) {
	return intervalOf(f, f.Blocks[k.block].Control, k.side == 0)
}

// joinTests makes one branch of several in a row that test a value for a range or a small set.
func (o *Optimizer) joinTests(id ssa.BlockID) bool {
	f := o.f
	for side := 0; side < 2 && f.Blocks[id].Kind == ssa.If; side++ {
		k := link{id, side}
		next, ok := nextLink(f, k)
		if !ok {
			continue
		}
		if o.joinRange(k, next) || o.joinSet(k) {
			return true
		}
	}
	return false
}

// joinRange has a link make the test of a later one as well, if they bound one value.
func (o *Optimizer) joinRange(k, next link) bool {
	const reach = 3
	f, later, more := o.f, next, true
	for i := 0; i < reach && more; i++ {
		b, other := &f.Blocks[k.block], &f.Blocks[later.block]
		both, ok := bothHold(f, b.Control, k.side == 1, other.Control, later.side == 1)
		if !ok {
			later, more = nextLink(f, later)
			continue
		}
		if later == next {
			k = absorb(f, k, next)
		} else {
			other.Control = f.Int(uint64(later.side))
		}
		op, offset, span := both.test()
		if k.side == 0 {
			op = op.Negated()
		}
		b.Control = o.emit(k.block, op, both.width, o.emit(k.block, ir.Add, both.width, both.subject, f.Int(offset)), f.Int(span))
		return true
	}
	return false
}

// smallSet has the members from `low` up that its bits say. The top bit stands for all other values.
type smallSet struct{ low, members uint64 }

func (s smallSet) with(r interval) (smallSet, bool) {
	const most, greatest = 62, 1 << 30
	if s.members == 0 {
		s.low = r.low
	}
	low := min(s.low, r.low)
	if r.low > greatest || r.span > most || r.low+r.span-low > most || s.low+uint64(bits.Len64(s.members))-low > most+1 {
		return s, false
	}
	return smallSet{low, s.members<<(s.low-low) | (2<<r.span-1)<<(r.low-low)}, true
}

// joinSet tests a bit in place of three links or more.
func (o *Optimizer) joinSet(k link) bool {
	const fewestLinks, mostLinks = 3, 32
	f, set, links := o.f, smallSet{}, 0
	first, _ := k.interval(f)
	for at, more := k, true; more && links < mostLinks; links++ {
		r, ok := at.interval(f)
		if !ok || r.subject != first.subject || r.width != first.width {
			break
		}
		if set, ok = set.with(r); !ok {
			break
		}
		at, more = nextLink(f, at)
	}
	if links < fewestLinks {
		return false
	}
	for range links - 1 {
		next, _ := nextLink(f, k)
		k = absorb(f, k, next)
	}
	id, t, top := k.block, first.width, f.Int(63)
	index := o.emit(id, ir.Add, t, first.subject, f.Const(t, -set.low))
	index = o.emitSelect(id, ir.I64, o.emit(id, ir.LtU, t, index, top), index, top)
	bit := o.emit(id, ir.And, ir.I64, o.emit(id, ir.ShrL, ir.I64, f.Int(set.members), index), f.Int(1))
	f.Blocks[id].Control = o.emit(id, ir.Ne, ir.I64, bit, f.Int(0))
	return true
}

// joinForSelection makes one condition of two if the branch on it can then go, as in
// `if (a < b && c < d) { n = n + 1; }`.
func (o *Optimizer) joinForSelection(id ssa.BlockID) bool {
	const maxCode, maxSelections = 2, 2
	f := o.f
	b := &f.Blocks[id]
	for side := 0; side < 2 && b.Kind == ssa.If && b.Likely == ir.NoGuess && !b.Cold && b.Loop != 0; side++ {
		k := link{id, side}
		next, ok := nextLink(f, k)
		if !ok || f.Blocks[next.block].Likely != ir.NoGuess {
			continue
		}
		second := &f.Blocks[next.block]
		shared, onward := arm{last: id, join: b.Succs[side]}, armOf(f, next.block, second.Succs[1-next.side])
		if s := &f.Blocks[shared.join]; s.Kind == ssa.Goto && len(s.Preds) == 2 && len(s.Phis) == 0 && shared.join != onward.join {
			shared = arm{last: shared.join, join: s.Succs[0], code: s.Code}
		}
		if shared.join != onward.join || len(f.Blocks[shared.join].Preds) > maxJoin ||
			speculationCost(f, shared.code, maxCode)+speculationCost(f, onward.code, maxCode) > maxCode ||
			!selectsFewWords(f, shared, onward, maxSelections) {
			continue
		}
		leaves := func(k link) ssa.ID {
			return o.emit(id, [...]ir.Op{ir.Ne, ir.Eq}[k.side], ir.I64, f.Blocks[k.block].Control, f.Int(0))
		}
		moveCode(f, second.Code, id)
		second.Code = second.Code[:0]
		b.Control = o.emit(id, ir.Or, ir.I64, leaves(k), leaves(next))
		absorb(f, k, next)
		return true
	}
	return false
}

func selectsFewWords(f *ssa.Func, a, b arm, most int) bool {
	join := &f.Blocks[a.join]
	first, second := slices.Index(join.Preds, a.last), slices.Index(join.Preds, b.last)
	for _, phi := range join.Phis {
		if v := &f.Values[phi]; f.Args(v)[first] != f.Args(v)[second] {
			if most--; most < 0 || v.Type != ir.I64 {
				return false
			}
		}
	}
	return true
}
