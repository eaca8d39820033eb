package memory

import (
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/lower/ssa"
)

// MaxStoresTracked is how many stores are listed for a loop, or replayed at a join.
const MaxStoresTracked = 16

// LoopWrites lists the stores of a loop, inner loops included, as far as there is room.
type LoopWrites struct {
	Stores          [MaxStoresTracked]ssa.ID
	Count           int
	HasBarrier      bool
	changesRounding bool
	Height          int // the levels of loops within it
}

func (w *LoopWrites) add(store ssa.ID) {
	if w.Count < len(w.Stores) {
		w.Stores[w.Count] = store
	}
	w.Count++
}

// IsListed reports whether Stores holds all that the loop may write.
func (w *LoopWrites) IsListed() bool { return !w.HasBarrier && w.Count <= len(w.Stores) }

// IsPureIn reports whether v gives the same anywhere in the loop, or before it, that its operands are.
func (w *LoopWrites) IsPureIn(f *ssa.Func, v *ssa.Value) bool {
	return f.IsPure(v) && (!w.changesRounding || !v.Rounds()) || v.Op == ssa.ToWord && !w.HasBarrier
}

// MayChange reports whether a listed store can touch what a load reads.
func (w *LoopWrites) MayChange(f *ssa.Func, load *ssa.Value) bool {
	return slices.ContainsFunc(w.Stores[:w.Count], func(store ssa.ID) bool { return MayAlias(f, load, &f.Values[store]) })
}

// FindLoopWrites describes each loop of f, by its number, in the storage given.
func FindLoopWrites(f *ssa.Func, loops []LoopWrites) []LoopWrites {
	loops = grow.Cleared(loops, len(f.Loops))
	for _, id := range f.Order {
		b := &f.Blocks[id]
		if b.Loop == 0 {
			continue
		}
		for _, value := range b.Code {
			if v := &f.Values[value]; v.Op == ssa.Store {
				loops[b.Loop].add(value)
			} else if v.IsBarrier() {
				writes := &loops[b.Loop]
				writes.HasBarrier, writes.changesRounding = true, writes.changesRounding || MayChangeRounding(f, v)
			}
		}
	}
	for loop := len(loops) - 1; loop > 0; loop-- {
		inner, outer := &loops[loop], &loops[f.Loops[loop].Parent]
		listed := min(inner.Count, len(inner.Stores))
		for _, store := range inner.Stores[:listed] {
			outer.add(store)
		}
		outer.Count += inner.Count - listed
		outer.HasBarrier = outer.HasBarrier || inner.HasBarrier
		outer.changesRounding = outer.changesRounding || inner.changesRounding
		outer.Height = max(outer.Height, inner.Height+1)
	}
	return loops
}
