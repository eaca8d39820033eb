package opt

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// arm is one way from a branch to a join.
type arm struct {
	last ssa.BlockID // the join's predecessor
	join ssa.BlockID
	code []ssa.ID
}

func armOf(f *ssa.Func, from, to ssa.BlockID) arm {
	b := &f.Blocks[to]
	if b.Kind != ssa.Goto || len(b.Preds) != 1 || len(b.Phis) > 0 {
		return arm{last: from, join: to}
	}
	return arm{last: to, join: b.Succs[0], code: b.Code}
}

// split finds the first load or store of an arm, or 0.
func (a arm) split(f *ssa.Func) (before []ssa.ID, access ssa.ID, after []ssa.ID) {
	for i, id := range a.code[:min(len(a.code), maxSpeculation)] {
		if op := f.Values[id].Op; op == ssa.Load || op == ssa.Store {
			return a.code[:i], id, a.code[i+1:]
		}
	}
	return a.code, 0, nil
}

// shareWork moves what two short arms both compute to the block that branches.
func (o *Optimizer) shareWork(b ssa.BlockID, yes, no *arm) {
	f := o.f
	if len(no.code) == 0 || len(yes.code) == 0 || max(len(yes.code), len(no.code)) > 2*maxSpeculation {
		return
	}
	changesRounding := func(id ssa.ID) bool { return mayChangeRounding(f, &f.Values[id]) }
	roundsAlike := !slices.ContainsFunc(yes.code, changesRounding) && !slices.ContainsFunc(no.code, changesRounding)
	kept := yes.code[:0]
	for _, id := range yes.code {
		v := &f.Values[id]
		at := slices.IndexFunc(no.code, func(other ssa.ID) bool {
			w := &f.Values[other]
			return v.Op == w.Op && v.Type == w.Type && v.From == w.From && v.Args == w.Args && v.Aux == w.Aux
		})
		if at < 0 || !isPure(f, v) || v.Rounds() && !roundsAlike {
			kept = append(kept, id)
			continue
		}
		twin := no.code[at]
		no.code = slices.Delete(no.code, at, at+1)
		moveCode(f, []ssa.ID{id}, b)
		for _, users := range [...][]ssa.ID{no.code, f.Blocks[no.join].Phis} {
			for _, user := range users {
				args := f.Args(&f.Values[user])
				for i, arg := range args {
					if arg == twin {
						args[i] = id
					}
				}
			}
		}
		replace(f, twin, id) // for a copy that is in no block
		o.miscounted = true
	}
	yes.code, f.Blocks[yes.last].Code, f.Blocks[no.last].Code = kept, kept, no.code
}

// sharingCost is that of making one access to memory of the two in the arms, if they have any.
func sharingCost(f *ssa.Func, a, b ssa.ID) (cost int) {
	x, y := &f.Values[a], &f.Values[b]
	switch {
	case a == b:
		return 0
	case x.Op != y.Op || x.From != y.From || x.From.IsFloat() || x.Base != ssa.NoBase || y.Base != ssa.NoBase:
		return unaffordable
	case x.Op == ssa.Store && x.Args[0] != y.Args[0]:
		cost = 2
	}
	switch {
	case sameAddress(f, x, y):
		return cost
	case isHidden(f, x) || isHidden(f, y):
		return unaffordable
	}
	return cost + 4
}

func sameAddress(f *ssa.Func, x, y *ssa.Value) bool {
	return x.Aux == y.Aux && computeAlike(f, x.Address(), y.Address())
}

// shareAccess makes `yes` do the work of whichever access the block's condition chooses.
func (o *Optimizer) shareAccess(b ssa.BlockID, yes, no ssa.ID) {
	f := o.f
	x, y, cond := f.Values[yes], f.Values[no], f.Blocks[b].Control
	if args := f.Args(&x); !sameAddress(f, &x, &y) {
		other := o.emit(b, ir.Add, ir.I64, y.Address(), f.Int(uint64(y.Aux-x.Aux)))
		args[len(args)-1] = o.emitSelect(b, ir.I64, cond, x.Address(), other)
	}
	if x.Op == ssa.Store {
		x.Args[0] = o.emitSelect(b, ir.I64, cond, x.Args[0], y.Args[0])
	}
	f.Values[yes] = x
	replace(f, no, yes)
	moveCode(f, []ssa.ID{yes}, b)
}

// computeAlike is value numbering for two arms, neither of which dominates the other.
func computeAlike(f *ssa.Func, a, b ssa.ID) bool {
	x, y := &f.Values[a], &f.Values[b]
	return a == b || x.Op < ir.NumOps && x.Op == y.Op && x.Type == y.Type && x.From == y.From && x.Args[2] == y.Args[2] &&
		x.Block != y.Block && f.Blocks[x.Block].Idom == f.Blocks[y.Block].Idom && len(f.Blocks[x.Block].Code) <= maxSpeculation &&
		(x.Args[0] == y.Args[0] || x.Args[1] == y.Args[1]) && computeAlike(f, x.Args[0], y.Args[0]) &&
		computeAlike(f, x.Args[1], y.Args[1])
}
