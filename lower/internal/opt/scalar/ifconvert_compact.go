package scalar

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/branches"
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
			changed = f.Dominates(id, l.Latch) && compactAt(o, id) || changed
		}
	}
	return ssa.ChangedAll.If(changed)
}

func compactAt(o *opt.Optimizer, id ssa.BlockID) bool {
	f := o.Func
	b := &f.Blocks[id]
	if b.Kind != ssa.If || b.Likely != ir.NoGuess {
		return false
	}
	yes, no := branches.ArmOf(f, id, b.Succs[0]), branches.ArmOf(f, id, b.Succs[1])
	keeps, skips := yes, no
	if len(yes.Code) == 0 {
		keeps, skips = no, yes
	}
	if yes.Join != no.Join || len(skips.Code) > 0 || len(f.Blocks[yes.Join].Preds) > ssa.MaxJoin {
		return false
	}
	if !selectionPays(o, id, yes, no, speculatedAccessCost(o, yes), speculatedAccessCost(o, no), redirectionCost(o, b, keeps, skips)) {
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

// speculatedAccessCost is speculationCost for an arm whose loads and stores can be sent elsewhere.
func speculatedAccessCost(o *opt.Optimizer, a branches.Arm) (total int) {
	const maxOffset = 128
	f := o.Func
	if len(a.Code) > maxArm {
		return unaffordable
	}
	for i, id := range a.Code {
		switch v := &f.Values[id]; {
		case v.Op != ssa.Load && v.Op != ssa.Store:
			total += speculationCost(o, a.Code[i:i+1])
		case v.Base != ssa.NoBase || f.Values[v.Address()].IsConstant() || v.From.Size() > ir.WordSize || max(v.Aux, -v.Aux) > maxOffset:
			return unaffordable
		default:
			total += o.Costs.Of(f, v).Slots
		}
	}
	return total
}

// redirectionCost is that of selecting the addresses and the results of an arm. It is unaffordable unless
// the arm stores at a place that it then steps, and the condition does not depend on that place: any other
// store may be one that later iterations wait for.
func redirectionCost(o *opt.Optimizer, b *ssa.Block, keeps, skips branches.Arm) (total int) {
	f, cursor := o.Func, ssa.ID(0)
	for phi, operands := range choices(f, keeps, skips) {
		if f.Values[phi].Type != ir.I64 {
			return unaffordable
		}
		total += o.Costs.Select
		from, _, isStepped := f.ConstOperand(operands[0], ir.Add, f.Values[operands[0]].Type)
		if isStepped && from == operands[1] {
			cursor = from
		}
	}
	appends := false
	for _, id := range keeps.Code[:min(len(keeps.Code), maxArm)] {
		if v := &f.Values[id]; v.Op == ssa.Load || v.Op == ssa.Store {
			total += o.Costs.Select
			appends = appends || v.Op == ssa.Store && cursor != 0 && f.IsReadFrom(v.Address(), cursor, pathDepth)
		}
	}
	if !appends || f.IsReadFrom(b.Control, cursor, pathDepth) {
		return unaffordable
	}
	return total
}
