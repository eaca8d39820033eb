package scalar

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/branches"
	"github.com/cmmc/cmmc/lower/internal/analysis/memory"
	"github.com/cmmc/cmmc/lower/internal/opt"
	"github.com/cmmc/cmmc/lower/ssa"
)

// splitAtAccess finds the first load or store of an arm, or 0.
func splitAtAccess(f *ssa.Func, a branches.Arm) (before []ssa.ID, access ssa.ID, after []ssa.ID) {
	for i, id := range a.Code[:min(len(a.Code), shortArm)] {
		if op := f.Values[id].Op; op == ssa.Load || op == ssa.Store {
			return a.Code[:i], id, a.Code[i+1:]
		}
	}
	return a.Code, 0, nil
}

// shareWork moves what two short arms both compute to the block that branches.
func (c *ifConverter) shareWork(b ssa.BlockID, yes, no *branches.Arm) {
	f := c.Func
	if len(no.Code) == 0 || len(yes.Code) == 0 || max(len(yes.Code), len(no.Code)) > 2*shortArm {
		return
	}
	changesRounding := func(id ssa.ID) bool { return memory.MayChangeRounding(f, &f.Values[id]) }
	roundsAlike := !slices.ContainsFunc(yes.Code, changesRounding) && !slices.ContainsFunc(no.Code, changesRounding)
	kept := yes.Code[:0]
	for _, id := range yes.Code {
		v := &f.Values[id]
		at := slices.IndexFunc(no.Code, func(other ssa.ID) bool {
			w := &f.Values[other]
			return v.Op == w.Op && v.Type == w.Type && v.From == w.From && v.Args == w.Args && v.Aux == w.Aux
		})
		if at < 0 || !f.IsPure(v) || v.Rounds() && !roundsAlike {
			kept = append(kept, id)
			continue
		}
		twin := no.Code[at]
		no.Code = slices.Delete(no.Code, at, at+1)
		f.MoveCode([]ssa.ID{id}, b)
		for _, users := range [...][]ssa.ID{no.Code, f.Blocks[no.Join].Phis} {
			for _, user := range users {
				args := f.Args(&f.Values[user])
				for i, arg := range args {
					if arg == twin {
						args[i] = id
					}
				}
			}
		}
		f.Replace(twin, id) // for a copy that is in no block
		c.change |= ssa.ChangedUses
	}
	yes.Code, f.Blocks[yes.Last].Code, f.Blocks[no.Last].Code = kept, kept, no.Code
}

// sharingCost is that of making one access to memory of the two in the arms, if they have any.
func sharingCost(o *opt.Optimizer, a, b ssa.ID) (cost int) {
	f := o.Func
	x, y := &f.Values[a], &f.Values[b]
	switch {
	case a == b:
		return 0
	case x.Op != y.Op || x.From != y.From || x.From.IsFloatOrVector() || x.Base != ssa.NoBase || y.Base != ssa.NoBase:
		return unaffordable
	case x.Op == ssa.Store && x.Args[0] != y.Args[0]:
		cost = o.Costs.Select
	}
	switch {
	case sameAddress(f, x, y):
		return cost
	case memory.IsHidden(f, x) || memory.IsHidden(f, y):
		return unaffordable
	}
	return cost + 2*o.Costs.Select // one address may need an addition
}

func sameAddress(f *ssa.Func, x, y *ssa.Value) bool {
	return x.Aux == y.Aux && computeAlike(f, x.Address(), y.Address())
}

// shareAccess makes `yes` do the work of whichever access the block's condition chooses.
func shareAccess(f *ssa.Func, b ssa.BlockID, yes, no ssa.ID) {
	x, y, cond := f.Values[yes], f.Values[no], f.Blocks[b].Control
	if args := f.Args(&x); !sameAddress(f, &x, &y) {
		other := f.Emit(b, ir.Add, ir.I64, y.Address(), f.Int(uint64(y.Aux-x.Aux)))
		args[len(args)-1] = f.EmitSelect(b, ir.I64, cond, x.Address(), other)
	}
	if x.Op == ssa.Store {
		x.Args[0] = f.EmitSelect(b, ir.I64, cond, x.Args[0], y.Args[0])
	}
	f.Values[yes] = x
	f.Replace(no, yes)
	f.MoveCode([]ssa.ID{yes}, b)
}

// computeAlike is value numbering for two arms, neither of which dominates the other.
func computeAlike(f *ssa.Func, a, b ssa.ID) bool {
	x, y := &f.Values[a], &f.Values[b]
	return a == b || x.IsSameOperation(y) &&
		x.Block != y.Block && f.Blocks[x.Block].Idom == f.Blocks[y.Block].Idom && len(f.Blocks[x.Block].Code) <= shortArm &&
		(x.Args[0] == y.Args[0] || x.Args[1] == y.Args[1]) && computeAlike(f, x.Args[0], y.Args[0]) &&
		computeAlike(f, x.Args[1], y.Args[1])
}
