package opt

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// These are what the two arms of a branch and their selections may cost, in simple operations.
const (
	maxSpeculation = 9
	maxForCoinToss = 24
	unaffordable   = maxForCoinToss + 1
)

// Choose joins two tests of one value, and computes both arms of a short branch instead of guessing.
func (o *Optimizer) Choose() {
	f, changed := o.f, false
	if o.tidier.bypassEmptyBlocks(f) {
		o.miscounted = true
		f.Analyze()
	}
	for _, id := range f.Order {
		for o.joinTests(id) {
			changed = true
		}
	}
	if changed { // the tests that have gone would count as work
		f.Analyze()
		o.removeDead()
	}
	for _, id := range slices.Backward(f.Order) {
		changed = o.joinForSelection(id) || changed
		changed = o.convertIf(id) || o.tabulate(id) || changed
	}
	if changed {
		f.Analyze()
		o.cleanUp()
	} else {
		o.refreshCounts()
	}
}

// speculationCost is that of running code that may not be needed. It is over the limit if that is unsafe.
func speculationCost(f *ssa.Func, code []ssa.ID, limit int) (cost int) {
	for _, id := range code {
		switch v := &f.Values[id]; {
		case v.Op == ssa.Copy:
		case !isPure(f, v) || v.Op.IsDivision() || v.Op == ir.FQuot || v.Op == ir.FSqrt || cost > limit:
			return limit + 1
		case v.Op == ir.F2I || v.Op == ir.I2F:
			cost += 5
		case v.Op == ir.Mul || v.Op == ir.MulHi || v.Op == ir.MulHiU || v.Type.IsFloat():
			cost += 2
		default:
			cost++
		}
	}
	return cost
}

func (o *Optimizer) convertIf(id ssa.BlockID) bool {
	f := o.f
	b := &f.Blocks[id]
	if b.Kind != ssa.If || b.Likely != ir.NoGuess || b.Cold {
		return false
	}
	yes, no := armOf(f, id, b.Succs[0]), armOf(f, id, b.Succs[1])
	join := &f.Blocks[yes.join]
	if yes.join != no.join || len(join.Preds) > maxJoin || isPredictable(f, b) {
		return false
	}
	cond, first, second := b.Control, slices.Index(join.Preds, yes.last), slices.Index(join.Preds, no.last)
	limit := maxSpeculation
	if isCoinToss(f, cond) {
		limit = maxForCoinToss
	}
	o.shareWork(id, &yes, &no)
	yesBefore, yesAccess, yesAfter := yes.split(f)
	noBefore, noAccess, noAfter := no.split(f)
	cost := sharingCost(f, yesAccess, noAccess)
	for _, code := range [...][]ssa.ID{yesBefore, yesAfter, noBefore, noAfter} {
		cost += speculationCost(f, code, limit)
	}
	for _, phi := range join.Phis {
		if v := &f.Values[phi]; f.Args(v)[first] != f.Args(v)[second] {
			if f.Args(v)[first] != yesAccess || f.Args(v)[second] != noAccess {
				cost += selectionCost(f, v.Type, cond, f.Args(v)[first], f.Args(v)[second])
			}
			if keepsBestPlace(f, b, f.Args(v)[first], f.Args(v)[second]) {
				b.Likely = guessBestStays(f, f.Args(v)[first], f.Args(v)[second])
				return b.Likely != ir.NoGuess
			}
			if cost > limit || steersDispatch(f, phi, b) || stepsOnMatch(f, b, f.Args(v)[first], f.Args(v)[second]) {
				return false
			}
		}
	}
	if cost > limit {
		return false
	}

	moveCode(f, yesBefore, id)
	moveCode(f, noBefore, id)
	if yesAccess != 0 {
		o.shareAccess(id, yesAccess, noAccess)
	}
	moveCode(f, yesAfter, id)
	moveCode(f, noAfter, id)
	o.selectAtJoin(id, yes, no)
	// A short rest joins at once, so that an enclosing branch sees one block.
	if len(join.Preds) == 1 && join.Kind == ssa.Goto && len(join.Code) < maxSpeculation &&
		len(f.Blocks[join.Succs[0]].Preds) <= maxJoin {
		renamePred(f, join.Succs[0], yes.join, id)
		swallow(f, id, join)
	}
	return true
}

// selectAtJoin removes a branch whose arms have lost their code to it.
func (o *Optimizer) selectAtJoin(id ssa.BlockID, yes, no arm) {
	f := o.f
	b, join := &f.Blocks[id], &f.Blocks[yes.join]
	cond, first, second := b.Control, slices.Index(join.Preds, yes.last), slices.Index(join.Preds, no.last)
	for _, phi := range join.Phis {
		if args := f.Args(&f.Values[phi]); args[first] != resolve(f, args[second]) {
			args[first] = o.emitSelect(id, f.Values[phi].Type, cond, args[first], args[second])
		}
	}
	removePred(f, yes.join, no.last)
	renamePred(f, yes.join, yes.last, id)
	for _, last := range [...]ssa.BlockID{yes.last, no.last} {
		if last != id {
			abandon(&f.Blocks[last])
		}
	}
	makeGoto(b, yes.join)
}

// selectionCost is over any limit for a gcptr, and for floats that a counter is likely to choose between.
func selectionCost(f *ssa.Func, t ir.Type, cond, a, b ssa.ID) int {
	test := &f.Values[cond]
	isExtreme := (test.Op == ir.FLt || test.Op == ir.FGt) && test.From == t &&
		(test.Args[0] == a && test.Args[1] == b || test.Args[0] == b && test.Args[1] == a)
	isRecord := func(id ssa.ID) bool {
		return f.Values[id].Op == ssa.Phi && f.IsHeader(f.Values[id].Block) && isReadFrom(f, cond, id, 3)
	}
	switch {
	case t == ir.I64 || isExtreme:
		return 2
	case isRecord(a) || isRecord(b): // it is seldom beaten
	case t.IsFloat() && (test.Op >= ir.FLt && test.Op <= ir.FGe || isCoinToss(f, cond)):
		return 4
	}
	return unaffordable
}
