package opt

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Compact takes the branch out of a loop that keeps some elements, as a filter or a partition does:
// `if (a[j] < x) { b[i] = a[j]; i = i + 1; }`. Such a test is seldom predictable. The accesses
// of the arm always run, but go to unused memory when the test fails.
func (o *Optimizer) Compact() {
	f, changed := o.f, false
	for l := range o.loops {
		if l.HasInner || l.latch == ssa.NoBlock {
			continue
		}
		for id := range l.ownBlocks(f) {
			changed = f.Dominates(id, l.latch) && o.compactAt(l, id) || changed
		}
	}
	if changed {
		f.Analyze()
		o.cleanUp()
	}
}

func (o *Optimizer) compactAt(l *loop, id ssa.BlockID) bool {
	f := o.f
	b := &f.Blocks[id]
	if b.Kind != ssa.If || b.Likely != ir.NoGuess {
		return false
	}
	yes, no := armOf(f, id, b.Succs[0]), armOf(f, id, b.Succs[1])
	keeps, skips := yes, no
	if len(yes.code) == 0 {
		keeps, skips = no, yes
	}
	if yes.join != no.join || len(skips.code) > 0 || !canCompact(f, l, b, keeps, skips) {
		return false
	}
	for _, value := range keeps.code {
		if v := f.Values[value]; v.Op == ssa.Load || v.Op == ssa.Store {
			choices := [...]ssa.ID{v.Address(), o.spareAddress(id, &v)}
			if keeps.last == no.last {
				slices.Reverse(choices[:])
			}
			setAddress(f, value, o.emitSelect(id, ir.I64, b.Control, choices[0], choices[1]))
		}
		moveCode(f, []ssa.ID{value}, id)
	}
	o.selectAtJoin(id, yes, no)
	return true
}

// spareAddress sends an access below the C stack and the return address that a private call may have
// left there. Loads have a word of their own, so that they wait for no store.
func (o *Optimizer) spareAddress(b ssa.BlockID, access *ssa.Value) ssa.ID {
	offset := -2*ir.WordSize - access.Aux
	if access.Op == ssa.Load {
		offset -= ir.WordSize
	}
	return o.f.Append(b, ssa.Value{Op: ssa.BaseAddress, Type: ir.I64, Base: ssa.BaseMachSp, Stmt: access.Stmt, Aux: offset})
}

func canCompact(f *ssa.Func, l *loop, b *ssa.Block, keeps, skips arm) bool {
	const maxCost, accessCost, maxOffset = 20, 3, 128
	join := &f.Blocks[keeps.join]
	if len(keeps.code) > maxCost || len(join.Preds) > maxJoin || !isErratic(f, l, b.Control) {
		return false
	}
	cost, cursor := 0, ssa.ID(0)
	kept, skipped := slices.Index(join.Preds, keeps.last), slices.Index(join.Preds, skips.last)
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
	for i, id := range keeps.code {
		v := &f.Values[id]
		if v.Op != ssa.Load && v.Op != ssa.Store {
			cost += speculationCost(f, keeps.code[i:i+1], maxCost)
			continue
		}
		if v.Base != ssa.NoBase || f.Values[v.Address()].IsConstant() || v.From.Size() > ir.WordSize || max(v.Aux, -v.Aux) > maxOffset {
			return false
		}
		cost, appends = cost+accessCost, appends || v.Op == ssa.Store && isReadFrom(f, v.Address(), cursor, 5)
	}
	return appends && cost <= maxCost && !isReadFrom(f, b.Control, cursor, 6)
}
