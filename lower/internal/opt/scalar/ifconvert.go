package scalar

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/branches"
	"github.com/cmmc/cmmc/lower/internal/opt"
	"github.com/cmmc/cmmc/lower/ssa"
)

// These are what the two arms of a branch and their selections may cost, in simple operations.
const (
	maxSpeculation = 9
	maxForCoinToss = 24
	unaffordable   = maxForCoinToss + 1
)

// ifConverter is the state of IfConvert.
type ifConverter struct {
	f      *ssa.Func
	change ssa.Change // also of a conversion that was begun and given up
}

// IfConvert joins two tests of one value, and computes both arms of a short branch instead of guessing.
func IfConvert(o *opt.Optimizer) ssa.Change {
	f := o.Func
	c := ifConverter{f: f}
	if o.Tidier.BypassEmptyBlocks(f) {
		o.Invalidate(ssa.ChangedGraph | ssa.ChangedUses)
	}

	changed := false
	for _, id := range f.Order {
		for joinTests(o.Func, id) {
			changed = true
		}

	}

	if changed { // the tests that have gone would count as work
		o.Invalidate(ssa.ChangedGraph)
		o.Commit(ssa.ChangedUses)
	}

	for _, id := range slices.Backward(f.Order) {
		changed = joinForSelection(o.Func, id) || changed
		changed = c.convertIf(id) || tabulate(o.Func, id) || changed
	}

	if changed {
		return ssa.ChangedAll
	}

	if !o.Analyses.HasUses() {
		return ssa.ChangedUses
	}

	return c.change
}

// speculationCost is that of running code that may not be needed. It is over the limit if that is unsafe.
func speculationCost(f *ssa.Func, code []ssa.ID, limit int) (cost int) {
	for _, id := range code {
		switch v := &f.Values[id]; {
		case v.Op == ssa.Copy:
		case opt.IsDivisionByConstant(f, v):
			cost += 4
		case !f.IsPure(v) || v.Op.IsDivision() || v.Op == ir.FQuot || v.Op == ir.FSqrt || cost > limit:
			return limit + 1
		case v.Op == ir.F2I || v.Op == ir.I2F:
			cost += 5
		case v.Op == ir.Mul || v.Op == ir.MulHi || v.Op == ir.MulHiU || v.Type.IsFloatOrVector():
			cost += 2
		default:
			cost++
		}
	}
	return cost
}

func (c *ifConverter) convertIf(id ssa.BlockID) bool {
	f := c.f
	b := &f.Blocks[id]
	if b.Kind != ssa.If || b.Likely != ir.NoGuess || b.Cold {
		return false
	}
	yes, no := branches.ArmOf(f, id, b.Succs[0]), branches.ArmOf(f, id, b.Succs[1])
	join := &f.Blocks[yes.Join]
	if yes.Join != no.Join || len(join.Preds) > ssa.MaxJoin || branches.IsPredictable(f, b) {
		return false
	}
	cond, first, second := b.Control, slices.Index(join.Preds, yes.Last), slices.Index(join.Preds, no.Last)
	limit := maxSpeculation
	if branches.IsCoinToss(f, cond) {
		limit = maxForCoinToss
	}
	c.shareWork(id, &yes, &no)
	yesBefore, yesAccess, yesAfter := splitAtAccess(f, yes)
	noBefore, noAccess, noAfter := splitAtAccess(f, no)
	cost := sharingCost(f, yesAccess, noAccess)
	for _, code := range [...][]ssa.ID{yesBefore, yesAfter, noBefore, noAfter} {
		cost += speculationCost(f, code, limit)
	}
	for _, phi := range join.Phis {
		if v := &f.Values[phi]; f.Args(v)[first] != f.Args(v)[second] {
			if f.Args(v)[first] != yesAccess || f.Args(v)[second] != noAccess {
				cost += selectionCost(f, v.Type, cond, f.Args(v)[first], f.Args(v)[second])
			}
			if branches.KeepsBestPlace(f, b, f.Args(v)[first], f.Args(v)[second]) {
				b.Likely = branches.GuessBestStays(f, f.Args(v)[first], f.Args(v)[second])
				return b.Likely != ir.NoGuess
			}
			if cost > limit || branches.SteersDispatch(f, phi, b) || branches.StepsOnMatch(f, b, f.Args(v)[first], f.Args(v)[second]) {
				return false
			}
		}
	}
	if cost > limit {
		return false
	}

	f.MoveCode(yesBefore, id)
	f.MoveCode(noBefore, id)
	if yesAccess != 0 {
		shareAccess(f, id, yesAccess, noAccess)
	}
	f.MoveCode(yesAfter, id)
	f.MoveCode(noAfter, id)
	selectAtJoin(f, id, yes, no)
	// A short rest joins at once, so that an enclosing branch sees one block.
	if len(join.Preds) == 1 && join.Kind == ssa.Goto && len(join.Code) < maxSpeculation &&
		len(f.Blocks[join.Succs[0]].Preds) <= ssa.MaxJoin {
		f.RenamePred(join.Succs[0], yes.Join, id)
		f.Absorb(id, join)
	}
	return true
}

// selectAtJoin removes a branch whose arms have lost their code to it.
func selectAtJoin(f *ssa.Func, id ssa.BlockID, yes, no branches.Arm) {
	b, join := &f.Blocks[id], &f.Blocks[yes.Join]
	cond, first, second := b.Control, slices.Index(join.Preds, yes.Last), slices.Index(join.Preds, no.Last)
	for _, phi := range join.Phis {
		if args := f.Args(&f.Values[phi]); args[first] != f.Resolve(args[second]) {
			args[first] = f.EmitSelect(id, f.Values[phi].Type, cond, args[first], args[second])
		}
	}
	f.RemovePred(yes.Join, no.Last)
	f.RenamePred(yes.Join, yes.Last, id)
	for _, last := range [...]ssa.BlockID{yes.Last, no.Last} {
		if last != id {
			f.Blocks[last].Abandon()
		}
	}
	b.MakeGoto(yes.Join)
}

// selectionCost is over any limit for a gcptr, and for floats that a counter is likely to choose between.
func selectionCost(f *ssa.Func, t ir.Type, cond, a, b ssa.ID) int {
	test := &f.Values[cond]
	isExtreme := (test.Op == ir.FLt || test.Op == ir.FGt) && test.From == t &&
		(test.Args[0] == a && test.Args[1] == b || test.Args[0] == b && test.Args[1] == a)
	isRecord := func(id ssa.ID) bool {
		return f.Values[id].Op == ssa.Phi && f.IsHeader(f.Values[id].Block) && f.IsReadFrom(cond, id, 3)
	}
	switch {
	case t == ir.I64 || isExtreme:
		return 2
	case isRecord(a) || isRecord(b): // it is seldom beaten
	case t.IsFloatOrVector() && (test.Op >= ir.FLt && test.Op <= ir.FGe || branches.IsCoinToss(f, cond)):
		return 4
	}
	return unaffordable
}
