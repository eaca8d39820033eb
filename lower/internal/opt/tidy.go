package opt

import (
	"cmp"
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/lower/ssa"
)

type tidier struct {
	link  []ssa.BlockID // by block; each step gives it a meaning of its own
	index []int32
	// littered is set when a step leaves a copy, or takes away a use.
	littered bool
}

// tidy folds constant branches, bypasses empty blocks and merges straight lines. It may leave copies.
func (o *Optimizer) tidy() {
	f, t := o.f, &o.tidier
	if o.untidy, t.littered = false, false; len(f.Order) == 1 {
		return
	}
	if t.littered = t.foldBranches(f); t.littered {
		f.Analyze()
	}
	bypassed := t.bypassEmptyBlocks(f)
	if t.mergeBlocks(f) || bypassed {
		f.Analyze()
	}
	o.miscounted = true
}

// successorFor is where a block goes when its control is k, or NoBlock if it cannot be k.
func successorFor(b *ssa.Block, k uint64) ssa.BlockID {
	if b.Kind == ssa.If {
		if k != 0 {
			return b.Succs[0]
		}
		return b.Succs[1]
	}
	at, found := slices.BinarySearchFunc(b.Table.Cases, k, func(c ssa.Case, k uint64) int {
		return cmp.Compare(c.Value, k)
	})
	switch {
	case found:
		return b.Succs[b.Table.Cases[at].Succ]
	case b.Table.Default >= 0:
		return b.Succs[b.Table.Default]
	}
	return ssa.NoBlock
}

// onlySuccessor is the one way out that a branch can take, or NoBlock.
func onlySuccessor(f *ssa.Func, b *ssa.Block) ssa.BlockID {
	if b.Kind != ssa.If && b.Kind != ssa.Switch {
		return ssa.NoBlock
	}
	if len(b.Succs) == 1 {
		return b.Succs[0]
	}
	if k, ok := f.ConstBits(resolve(f, b.Control)); ok {
		return successorFor(b, k)
	}
	return ssa.NoBlock
}

func (t *tidier) foldBranches(f *ssa.Func) (changed bool) {
	for _, id := range f.Order {
		b := &f.Blocks[id]
		if to := onlySuccessor(f, b); to != ssa.NoBlock {
			makeGoto(b, to)
			changed = true
		}
	}
	if changed {
		dropStalePreds(f)
	}
	return changed
}

// dropStalePreds removes the predecessors that have become a Goto to somewhere else, or an Exit.
func dropStalePreds(f *ssa.Func) {
	for _, id := range f.Order {
		stale := func(pred ssa.BlockID) bool {
			b := &f.Blocks[pred]
			return b.Kind == ssa.Exit || b.Kind == ssa.Goto && b.Succs[0] != id
		}
		if slices.ContainsFunc(f.Blocks[id].Preds, stale) {
			f.RemovePreds(id, stale)
		}
	}
}

func isEmpty(b *ssa.Block) bool { return b.Kind == ssa.Goto && len(b.Code) == 0 && len(b.Phis) == 0 }

func (t *tidier) bypassEmptyBlocks(f *ssa.Func) (changed bool) {
	for _, id := range slices.Backward(f.Order) {
		b := &f.Blocks[id]
		if b.Kind == ssa.Switch {
			changed = t.mergeCases(f, id) || changed
		}
		if b.Kind != ssa.Goto || len(b.Code) > 0 || len(b.Preds) > maxJoin || b.Succs[0] == id {
			continue
		}
		if len(b.Phis) == 0 && !f.IsHeader(id) && len(f.Blocks[b.Succs[0]].Preds) <= maxJoin {
			changed = t.bypass(f, id) || changed
		}
	}
	return changed
}

// bypass sends the predecessors of an empty block straight to its successor, where they can go.
func (t *tidier) bypass(f *ssa.Func, id ssa.BlockID) (changed bool) {
	b := &f.Blocks[id]
	to := b.Succs[0]
	target := &f.Blocks[to]
	at := slices.Index(target.Preds, id)
	kept := b.Preds[:0]
	for _, pred := range b.Preds {
		from := &f.Blocks[pred]
		switch twin := slices.Index(target.Preds, pred); {
		case from.Kind == ssa.Switch, twin >= 0 && !sameOperands(f, target, at, twin):
			kept = append(kept, pred)
			continue
		case twin >= 0:
			makeGoto(from, to)
			t.littered = true
		default:
			from.Succs[slices.Index(from.Succs, id)] = to
			addPredLike(f, to, pred, id)
		}
		changed = true
	}
	if b.Preds = kept; len(kept) == 0 && id != 0 {
		removePred(f, to, id)
		abandon(b)
	}
	return changed
}

// mergeCases gives one successor to the cases of a switch that do nothing but go to one place.
func (t *tidier) mergeCases(f *ssa.Func, id ssa.BlockID) (changed bool) {
	b := &f.Blocks[id]
	if len(t.link) < len(f.Blocks) {
		t.link = make([]ssa.BlockID, 2*len(f.Blocks))
	}
	t.index = grow.Cleared(t.index, len(b.Succs))
	kept := b.Succs[:0]
	for i, succ := range b.Succs {
		t.index[i] = int32(len(kept))
		if arm := &f.Blocks[succ]; isEmpty(arm) && len(arm.Preds) == 1 {
			to := arm.Succs[0]
			first := int(t.link[to]) // a guess, left by any earlier use
			if first >= 0 && first < len(kept) && sameArm(f, kept[first], succ) {
				t.index[i], changed = int32(first), true
				arm.Preds = arm.Preds[:0]
				continue
			}
			t.link[to] = ssa.BlockID(len(kept))
		}
		kept = append(kept, succ)
	}
	if !changed {
		return false
	}
	table := *b.Table // copies of the block may share it
	table.Cases = slices.Clone(table.Cases)
	for i := range table.Cases {
		table.Cases[i].Succ = t.index[table.Cases[i].Succ]
	}
	if table.Default >= 0 {
		table.Default = t.index[table.Default]
	}
	b.Succs, b.Table, t.littered = kept, &table, true
	return true
}

func sameArm(f *ssa.Func, first, second ssa.BlockID) bool {
	a, to := &f.Blocks[first], f.Blocks[second].Succs[0]
	if !isEmpty(a) || a.Succs[0] != to {
		return false
	}
	join := &f.Blocks[to]
	return len(join.Phis) == 0 || len(join.Preds) <= maxJoin &&
		sameOperands(f, join, slices.Index(join.Preds, first), slices.Index(join.Preds, second))
}

// mergeBlocks joins each block to a successor that has no other way in.
func (t *tidier) mergeBlocks(f *ssa.Func) (changed bool) {
	t.link = grow.Filled(t.link, len(f.Blocks), ssa.NoBlock) // the block that swallowed it
	for _, id := range f.Order {
		for b := &f.Blocks[id]; b.Kind == ssa.Goto && b.Succs[0] != id && len(f.Blocks[b.Succs[0]].Preds) == 1; {
			t.link[b.Succs[0]], changed = id, true
			t.littered = t.littered || len(f.Blocks[b.Succs[0]].Phis) > 0
			swallow(f, id, &f.Blocks[b.Succs[0]])
		}
	}
	if !changed {
		return false
	}
	for _, id := range f.Order {
		preds := f.Blocks[id].Preds
		for i := range preds {
			for t.link[preds[i]] != ssa.NoBlock {
				preds[i] = t.link[preds[i]]
			}
		}
	}
	return true
}

// swallow appends next to its only predecessor. The successors still have to hear of it.
func swallow(f *ssa.Func, id ssa.BlockID, next *ssa.Block) {
	b := &f.Blocks[id]
	for _, phi := range next.Phis {
		if v := &f.Values[phi]; v.Op == ssa.Phi {
			replace(f, phi, f.Args(v)[0])
		}
	}
	for _, v := range next.Code {
		f.Values[v].Block = id
	}
	b.Code, b.Succs = append(b.Code, next.Code...), append(b.Succs[:0], next.Succs...)
	b.Kind, b.Likely, b.Control, b.Stmt, b.Table = next.Kind, next.Likely, next.Control, next.Stmt, next.Table
	abandon(next)
}
