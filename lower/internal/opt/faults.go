package opt

import (
	"slices"

	"github.com/cmmc/cmmc/lower/ssa"
)

// A fault handler, or a Go caller, sees memory as a fault leaves it. So an access that may fault must
// find the stores before it done: no pass deletes or delays a store across one, or moves one ahead
// of a store.

// cannotFault reports whether a load lies within the module's data.
func cannotFault(f *ssa.Func, load *ssa.Value) bool {
	label := labelOf(f, load)
	return label != 0 && !f.Labels[label].Protectable
}

// mayFault reports whether v is a division that may trap, or an access that may fault.
func mayFault(f *ssa.Func, v *ssa.Value) bool {
	switch {
	case v.Op != ssa.Load && v.Op != ssa.Store:
		return f.MayTrap(v)
	case v.Base != ssa.NoBase: // a procedure that names Sp may point it anywhere
		return v.Base == ssa.BaseSp && f.Frame.Explicit
	}
	return !cannotFault(f, v) || v.Op == ssa.Store && isReadOnly(f, v)
}

// keepsLoadsBehind reports whether a later load that may fault must not run ahead of v.
func keepsLoadsBehind(f *ssa.Func, v *ssa.Value) bool {
	return v.Op == ssa.Store || isBarrier(v) || f.MayTrap(v)
}

// firstObstacle is the index of the first block of l with a value that keeps loads behind, or l.End.
func (l *loop) firstObstacle(f *ssa.Func) int32 {
	for _, id := range l.blocks(f) {
		for _, value := range f.Blocks[id].Code {
			if keepsLoadsBehind(f, &f.Values[value]) {
				return f.Blocks[id].Index
			}
		}
	}
	return l.End
}

// isSafeBefore reports whether a load can run in the preheader of l and not fault: it lies in the
// module's data, or the code that leads there has just reached the same place.
func (l *loop) isSafeBefore(f *ssa.Func, load *ssa.Value) bool {
	if cannotFault(f, load) {
		return true
	}
	budget := 96 // of blocks and values
	for b := &f.Blocks[l.preheader]; budget > 0; b = &f.Blocks[b.Preds[0]] {
		for _, id := range slices.Backward(b.Code) {
			v := &f.Values[id]
			if budget--; budget < 0 || isBarrier(v) {
				return false
			}
			if (v.Op == ssa.Load || v.Op == ssa.Store) && samePlace(v, load) {
				return true
			}
		}
		if budget--; len(b.Preds) != 1 {
			break
		}
	}
	return false
}

// canPass reports whether a store may wait until after an access, so as to be joined with another.
func canPass(f *ssa.Func, store, access *ssa.Value) bool {
	return !mayAlias(f, store, access) && (store.IsNeighbour(access) || !mayFault(f, access))
}
