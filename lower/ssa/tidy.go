package ssa

import (
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
)

// Tidier simplifies the control-flow graph. It holds only scratch space.
type Tidier struct {
	link  []BlockID // by block; each step gives it a meaning of its own
	index []int32
	// littered is set when a step leaves a copy, or takes away a use.
	littered bool
}

// Tidy folds constant branches, bypasses empty blocks and merges straight lines. It leaves f analysed,
// and reports whether it has left a Copy or taken away a use.
func (t *Tidier) Tidy(f *Func) (littered bool) {
	t.littered = t.foldBranches(f)
	if t.littered {
		f.Analyze()
	}
	bypassed := t.BypassEmptyBlocks(f)
	if t.mergeBlocks(f) || bypassed {
		f.Analyze()
	}
	return t.littered
}

func (t *Tidier) foldBranches(f *Func) (changed bool) {
	for _, id := range f.Order {
		b := &f.Blocks[id]
		if to := f.OnlySuccessor(b); to != NoBlock {
			b.MakeGoto(to)
			changed = true
		}
	}
	if changed {
		dropStalePreds(f)
	}
	return changed
}

// dropStalePreds removes the predecessors that have become a Goto to somewhere else, or an Exit.
func dropStalePreds(f *Func) {
	for _, id := range f.Order {
		stale := func(pred BlockID) bool {
			b := &f.Blocks[pred]
			return b.Kind == Exit || b.Kind == Goto && b.Succs[0] != id
		}
		if slices.ContainsFunc(f.Blocks[id].Preds, stale) {
			f.RemovePreds(id, stale)
		}
	}
}

func isEmpty(b *Block) bool { return b.Kind == Goto && len(b.Code) == 0 && len(b.Phis) == 0 }

// BypassEmptyBlocks is one step of Tidy, after which f must be analysed if it reports a change.
func (t *Tidier) BypassEmptyBlocks(f *Func) (changed bool) {
	for _, id := range slices.Backward(f.Order) {
		b := &f.Blocks[id]
		if b.Kind == Switch {
			changed = t.mergeCases(f, id) || changed
		}
		if b.Kind != Goto || len(b.Code) > 0 || len(b.Preds) > MaxJoin || b.Succs[0] == id {
			continue
		}
		if len(b.Phis) == 0 && !f.IsHeader(id) && len(f.Blocks[b.Succs[0]].Preds) <= MaxJoin {
			changed = t.bypass(f, id) || changed
		}
	}
	return changed
}

// bypass sends the predecessors of an empty block straight to its successor, where they can go.
func (t *Tidier) bypass(f *Func, id BlockID) (changed bool) {
	b := &f.Blocks[id]
	to := b.Succs[0]
	target := &f.Blocks[to]
	at := slices.Index(target.Preds, id)
	kept := b.Preds[:0]
	for _, pred := range b.Preds {
		from := &f.Blocks[pred]
		switch twin := slices.Index(target.Preds, pred); {
		case from.Kind == Switch, twin >= 0 && !f.SameOperands(target, at, twin):
			kept = append(kept, pred)
			continue
		case twin >= 0:
			from.MakeGoto(to)
			t.littered = true
		default:
			from.Succs[slices.Index(from.Succs, id)] = to
			f.AddPredLike(to, pred, id)
		}
		changed = true
	}
	b.Preds = kept
	if len(kept) == 0 && id != 0 {
		f.RemovePred(to, id)
		b.Abandon()
	}
	return changed
}

// mergeCases gives one successor to the cases of a switch that do nothing but go to one place.
func (t *Tidier) mergeCases(f *Func, id BlockID) (changed bool) {
	b := &f.Blocks[id]
	if len(t.link) < len(f.Blocks) {
		t.link = make([]BlockID, 2*len(f.Blocks))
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
			t.link[to] = BlockID(len(kept))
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
	if table.Shares != nil {
		table.Shares = make([]float32, len(kept))
		for i, share := range b.Table.Shares {
			table.Shares[t.index[i]] += share
		}
	}
	b.Succs, b.Table, t.littered = kept, &table, true
	return true
}

func sameArm(f *Func, first, second BlockID) bool {
	a, to := &f.Blocks[first], f.Blocks[second].Succs[0]
	if !isEmpty(a) || a.Succs[0] != to {
		return false
	}
	join := &f.Blocks[to]
	return len(join.Phis) == 0 || len(join.Preds) <= MaxJoin &&
		f.SameOperands(join, slices.Index(join.Preds, first), slices.Index(join.Preds, second))
}

// mergeBlocks joins each block to a successor that has no other predecessor.
func (t *Tidier) mergeBlocks(f *Func) (changed bool) {
	t.link = grow.Filled(t.link, len(f.Blocks), NoBlock) // the block that swallowed it
	for _, id := range f.Order {
		for b := &f.Blocks[id]; b.Kind == Goto && b.Succs[0] != id && len(f.Blocks[b.Succs[0]].Preds) == 1; {
			t.link[b.Succs[0]], changed = id, true
			t.littered = t.littered || len(f.Blocks[b.Succs[0]].Phis) > 0
			f.Absorb(id, &f.Blocks[b.Succs[0]])
		}
	}
	if !changed {
		return false
	}
	for _, id := range f.Order {
		preds := f.Blocks[id].Preds
		for i := range preds {
			for t.link[preds[i]] != NoBlock {
				preds[i] = t.link[preds[i]]
			}
		}
	}
	return true
}
