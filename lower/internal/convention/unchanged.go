package convention

import (
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/lower/ssa"
)

// A jump often passes a parameter on in the word of the stack that it came in. That needs no store, as
// long as nothing has used the stack since.

// findOverwrites marks the blocks by whose end the parameters on the stack may have been overwritten.
func (l *Lowerer) findOverwrites() {
	f := l.f
	l.overwritten = grow.Cleared(l.overwritten, len(f.Blocks))
	usesStack := func(id ssa.ID) bool {
		v := &f.Values[id]
		return v.Op == ssa.Call || v.Op == ssa.SavingPoll || v.Base == ssa.BaseSp && v.Op != ssa.Load
	}
	work := l.work[:0]
	for _, id := range f.Order {
		if slices.ContainsFunc(f.Blocks[id].Code, usesStack) {
			l.overwritten[id] = true
			work = append(work, id)
		}
	}
	for i := 0; i < len(work); i++ {
		for _, succ := range f.Blocks[work[i]].Succs {
			if !l.overwritten[succ] {
				l.overwritten[succ] = true
				work = append(work, succ)
			}
		}
	}
	l.work = work
}

// isRedundant reports whether a store of an argument would put a parameter back where it still is.
func (l *Lowerer) isRedundant(store *ssa.Value) bool {
	if len(l.overwritten) == 0 || l.overwritten[store.Block] || store.Base != ssa.BaseSp {
		return false
	}
	v := &l.f.Values[store.Args[0]]
	return v.Op == ssa.Load && v.Base == ssa.BaseSp && v.Aux == store.Aux && v.From == store.From
}
