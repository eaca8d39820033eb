package scalar

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/branches"
	"github.com/cmmc/cmmc/lower/internal/analysis/loops"
	"github.com/cmmc/cmmc/lower/internal/opt"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Compact takes the branch out of a loop that keeps some elements, as a filter or a partition does:
// `if (a[j] < x) { b[i] = a[j]; i = i + 1; }`. Such a test is seldom predictable. The accesses
// of the arm always run, but go to unused memory when the test fails.
func Compact(o *opt.Optimizer) ssa.Change {
	f, changed := o.Func, false
	for l := range o.Loops {
		if l.HasInner || l.Latch == ssa.NoBlock {
			continue
		}
		for id := range l.OwnBlocks(f) {
			changed = f.Dominates(id, l.Latch) && compactAt(f, l, id) || changed
		}
	}
	return ssa.ChangedAll.If(changed)
}

func compactAt(f *ssa.Func, l *loops.Loop, id ssa.BlockID) bool {
	b := &f.Blocks[id]
	if b.Kind != ssa.If || b.Likely != ir.NoGuess {
		return false
	}
	yes, no := branches.ArmOf(f, id, b.Succs[0]), branches.ArmOf(f, id, b.Succs[1])
	keeps, skips := yes, no
	if len(yes.Code) == 0 {
		keeps, skips = no, yes
	}
	if yes.Join != no.Join || len(skips.Code) > 0 || !canCompact(f, l, b, keeps, skips) {
		return false
	}
	for _, value := range keeps.Code {
		if v := f.Values[value]; v.Op == ssa.Load || v.Op == ssa.Store {
			choices := [...]ssa.ID{v.Address(), spareAddress(f, id, &v)}
			if keeps.Last == no.Last {
				slices.Reverse(choices[:])
			}
			f.SetAddress(value, f.EmitSelect(id, ir.I64, b.Control, choices[0], choices[1]))
		}
		f.MoveCode([]ssa.ID{value}, id)
	}
	selectAtJoin(f, id, yes, no)
	return true
}

// spareAddress sends an access below the C stack and the return address that a private call may have
// left there. Loads have a word of their own, so that they wait for no store.
func spareAddress(f *ssa.Func, b ssa.BlockID, access *ssa.Value) ssa.ID {
	offset := -2*ir.WordSize - access.Aux
	if access.Op == ssa.Load {
		offset -= ir.WordSize
	}
	return f.Append(b, ssa.Value{Op: ssa.BaseAddress, Type: ir.I64, Base: ssa.BaseMachSp, Stmt: access.Stmt, Aux: offset})
}

func canCompact(f *ssa.Func, l *loops.Loop, b *ssa.Block, keeps, skips branches.Arm) bool {
	const maxCost, accessCost, maxOffset = 20, 3, 128
	join := &f.Blocks[keeps.Join]
	if len(keeps.Code) > maxCost || len(join.Preds) > ssa.MaxJoin || !branches.IsErratic(f, l, b.Control) {
		return false
	}
	cost, cursor := 0, ssa.ID(0)
	kept, skipped := slices.Index(join.Preds, keeps.Last), slices.Index(join.Preds, skips.Last)
	for _, phi := range join.Phis {
		if v := &f.Values[phi]; f.Args(v)[kept] != f.Args(v)[skipped] {
			stepped, old := &f.Values[f.Args(v)[kept]], f.Args(v)[skipped]
			if cost += 2; v.Type != ir.I64 {
				return false
			}
			if stepped.Op == ir.Add && stepped.Args[0] == old && f.Values[stepped.Args[1]].Op == ssa.Const {
				cursor = old
			}
		}
	}
	appends := false
	for i, id := range keeps.Code {
		v := &f.Values[id]
		if v.Op != ssa.Load && v.Op != ssa.Store {
			cost += speculationCost(f, keeps.Code[i:i+1], maxCost)
			continue
		}
		if v.Base != ssa.NoBase || f.Values[v.Address()].IsConstant() || v.From.Size() > ir.WordSize || max(v.Aux, -v.Aux) > maxOffset {
			return false
		}
		cost, appends = cost+accessCost, appends || v.Op == ssa.Store && f.IsReadFrom(v.Address(), cursor, 5)
	}
	return appends && cost <= maxCost && !f.IsReadFrom(b.Control, cursor, 6)
}
