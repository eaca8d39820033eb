package scalar

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/branches"
	"github.com/cmmc/cmmc/lower/internal/analysis/ranges"
	"github.com/cmmc/cmmc/lower/internal/opt"
	"github.com/cmmc/cmmc/lower/ssa"
)

// link is a test that leaves a chain of them, on one side, for a place that they share.
type link struct {
	block ssa.BlockID
	side  int
}

// nextLink finds the test after k that goes where k does, with the same values and little work.
func nextLink(o *opt.Optimizer, k link) (link, bool) {
	f := o.Func
	const maxWork = 2
	b := &f.Blocks[k.block]
	id, shared := b.Succs[1-k.side], b.Succs[k.side]
	second, join := &f.Blocks[id], &f.Blocks[shared]
	if second.Kind != ssa.If || len(second.Preds) != 1 || len(second.Phis) > 0 || len(join.Preds) > ssa.MaxJoin ||
		speculationCost(o, second.Code) > maxWork {
		return k, false
	}
	next := link{id, slices.Index(second.Succs, shared)}
	return next, next.side >= 0 && f.SameOperands(join, slices.Index(join.Preds, k.block), slices.Index(join.Preds, id))
}

// absorb makes one block of two links, which still needs its condition for going to the shared place.
func absorb(f *ssa.Func, k, next link) link {
	b, second := &f.Blocks[k.block], &f.Blocks[next.block]
	shared, onward := second.Succs[next.side], second.Succs[1-next.side]
	b.Bias = eitherBias(k.bias(f), next.bias(f))
	f.MoveCode(second.Code, k.block)
	f.SetBranch(k.block, b.Control, shared, onward)
	f.RenamePred(onward, next.block, k.block)
	f.RemovePred(shared, next.block)
	second.Abandon()
	return link{k.block, 0}
}

// bias is that of a link towards the shared place.
func (k link) bias(f *ssa.Func) ssa.Bias {
	if k.side == 0 {
		return f.Blocks[k.block].Bias
	}
	return f.Blocks[k.block].Negated()
}

// eitherBias is that of a branch that is taken if either of two in a row would be. Guesses are not added
// up, since two tests of one value are far from independent.
func eitherBias(first, second ssa.Bias) ssa.Bias {
	if !first.Measured || !second.Measured {
		return ssa.Bias{}
	}
	const nearlyAlways = 1 - 1.0/(1<<20)
	neither := float32((1 - first.Probability) * (1 - second.Probability))
	return ssa.Bias{Measured: true, Probability: min(1-neither, nearlyAlways), Disorder: max(first.Disorder, second.Disorder)}
}

// interval is that in which a link goes to the shared place.
func (k link) interval(f *ssa.Func) (ranges.Interval, bool) {
	return ranges.IntervalOf(f, f.Blocks[k.block].Control, k.side == 0)
}

// joinTests makes one branch of several in a row that test a value for a range or a small set.
func joinTests(o *opt.Optimizer, id ssa.BlockID) bool {
	f := o.Func
	for side := 0; side < 2 && f.Blocks[id].Kind == ssa.If; side++ {
		k := link{id, side}
		next, ok := nextLink(o, k)
		if !ok {
			continue
		}
		if joinRange(o, k, next) || joinSet(o, k) {
			return true
		}
	}
	return false
}

// joinRange has a link make the test of a later one as well, if they bound one value.
func joinRange(o *opt.Optimizer, k, next link) bool {
	f := o.Func
	const reach = 3
	later, more := next, true
	for i := 0; i < reach && more; i++ {
		b, other := &f.Blocks[k.block], &f.Blocks[later.block]
		both, ok := ranges.BothHold(f, b.Control, k.side == 1, other.Control, later.side == 1)
		if !ok {
			later, more = nextLink(o, later)
			continue
		}
		if later == next {
			k = absorb(f, k, next)
		} else {
			other.Control = f.Int(uint64(later.side))
		}
		op, offset, span := both.Test()
		if k.side == 0 {
			op = op.Negated()
		}
		b.Control = f.Emit(k.block, op, both.Width, f.Emit(k.block, ir.Add, both.Width, both.Subject, f.Int(offset)), f.Int(span))
		return true
	}
	return false
}

// joinSet makes one branch of three links or more that test for the members of a small set. LowerBitTests
// later makes one test of its condition.
func joinSet(o *opt.Optimizer, k link) bool {
	f := o.Func
	const fewestLinks, mostLinks = 3, 32
	set, links := smallSet{}, 0
	first, _ := k.interval(f)
	for at, more := k, true; more && links < mostLinks; links++ {
		r, ok := at.interval(f)
		if !ok || r.Subject != first.Subject || r.Width != first.Width {
			break
		}
		set, ok = set.with(r)
		if !ok {
			break
		}
		at, more = nextLink(o, at)
	}
	if links < fewestLinks {
		return false
	}
	for range links - 1 {
		next, _ := nextLink(o, k)
		k = absorb(f, k, next)
	}
	var member ssa.ID
	for low, span := range set.runs {
		index := f.Emit(k.block, ir.Add, first.Width, first.Subject, f.Const(first.Width, -low))
		test := f.Emit(k.block, ir.LeU, first.Width, index, f.Int(span))
		if member != 0 {
			test = f.Emit(k.block, ir.Or, ir.I64, member, test)
		}
		member = test
	}
	f.Blocks[k.block].Control = member
	return true
}

// joinForSelection makes one condition of two if the branch on it can then go, as in
// `if (a < b && c < d) { n = n + 1; }`.
func joinForSelection(o *opt.Optimizer, id ssa.BlockID) bool {
	f := o.Func
	const maxCode, maxSelections = 2, 2
	b := &f.Blocks[id]
	for side := 0; side < 2 && b.Kind == ssa.If && b.Likely == ir.NoGuess && !b.Cold && b.Loop != 0; side++ {
		k := link{id, side}
		next, ok := nextLink(o, k)
		if !ok || f.Blocks[next.block].Likely != ir.NoGuess {
			continue
		}
		second := &f.Blocks[next.block]
		shared, onward := branches.Arm{Last: id, Join: b.Succs[side]}, branches.ArmOf(f, next.block, second.Succs[1-next.side])
		if s := &f.Blocks[shared.Join]; s.Kind == ssa.Goto && len(s.Preds) == 2 && len(s.Phis) == 0 && shared.Join != onward.Join {
			shared = branches.Arm{Last: shared.Join, Join: s.Succs[0], Code: s.Code}
		}
		if shared.Join != onward.Join || len(f.Blocks[shared.Join].Preds) > ssa.MaxJoin ||
			speculationCost(o, shared.Code)+speculationCost(o, onward.Code) > maxCode ||
			!selectsFewWords(f, shared, onward, maxSelections) {
			continue
		}
		leaves := func(k link) ssa.ID {
			return f.Emit(id, [...]ir.Op{ir.Ne, ir.Eq}[k.side], ir.I64, f.Blocks[k.block].Control, f.Int(0))
		}
		f.MoveCode(second.Code, id)
		second.Code = second.Code[:0]
		b.Control = f.Emit(id, ir.Or, ir.I64, leaves(k), leaves(next))
		absorb(f, k, next)
		return true
	}
	return false
}

func selectsFewWords(f *ssa.Func, a, b branches.Arm, most int) bool {
	for phi := range choices(f, a, b) {
		most--
		if most < 0 || f.Values[phi].Type != ir.I64 {
			return false
		}
	}
	return true
}
