package scalar

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/branches"
	"github.com/cmmc/cmmc/lower/internal/opt"
	"github.com/cmmc/cmmc/lower/ssa"
)

// shortArm is the length of code that is searched for what two arms have in common.
const shortArm = 9

// ifConverter is the state of IfConvert.
type ifConverter struct {
	*opt.Optimizer
	change ssa.Change // also of a conversion that was begun and given up
}

// IfConvert joins two tests of one value, and computes both arms of a short branch instead of guessing.
func IfConvert(o *opt.Optimizer) ssa.Change {
	f := o.Func
	c := ifConverter{Optimizer: o}
	if o.Tidier.BypassEmptyBlocks(f) {
		o.Invalidate(ssa.ChangedGraph | ssa.ChangedUses)
	}

	changed := false
	for _, id := range f.Order {
		for joinTests(o, id) {
			changed = true
		}
	}

	if changed { // the tests that have gone would count as work
		o.Invalidate(ssa.ChangedGraph)
		o.Commit(ssa.ChangedUses)
	}

	for _, id := range slices.Backward(f.Order) {
		changed = joinForSelection(o, id) || changed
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

func (c *ifConverter) convertIf(id ssa.BlockID) bool {
	f := c.Func
	b := &f.Blocks[id]
	if b.Kind != ssa.If || b.Likely != ir.NoGuess || b.Cold {
		return false
	}
	yes, no := branches.ArmOf(f, id, b.Succs[0]), branches.ArmOf(f, id, b.Succs[1])
	join := &f.Blocks[yes.Join]
	if yes.Join != no.Join || len(join.Preds) > ssa.MaxJoin {
		return false
	}
	c.shareWork(id, &yes, &no)
	yesBefore, yesAccess, yesAfter := splitAtAccess(f, yes)
	noBefore, noAccess, noAfter := splitAtAccess(f, no)
	extra := sharingCost(c.Optimizer, yesAccess, noAccess)
	for phi, operands := range choices(f, yes, no) {
		if operands != [2]ssa.ID{yesAccess, noAccess} {
			extra += selectionCost(c.Optimizer, f.Values[phi].Type, b.Control, operands[0], operands[1])
		}
	}
	yesCost := speculationCost(c.Optimizer, yesBefore) + speculationCost(c.Optimizer, yesAfter)
	noCost := speculationCost(c.Optimizer, noBefore) + speculationCost(c.Optimizer, noAfter)
	if !selectionPays(c.Optimizer, id, yes, no, yesCost, noCost, extra) {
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
	if len(join.Preds) == 1 && join.Kind == ssa.Goto && len(join.Code) <= shortArm &&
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
