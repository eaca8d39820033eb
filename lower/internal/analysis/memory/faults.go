package memory

import (
	"slices"

	"github.com/cmmc/cmmc/lower/internal/analysis/loops"
	"github.com/cmmc/cmmc/lower/ssa"
)

// A fault handler, or a Go caller, sees memory as a fault leaves it. So an access that may fault must
// find the stores before it done: no pass deletes or delays a store across one, or moves one ahead
// of a store.

// CannotFault reports whether a load lies within the module's data, or the procedure's frame.
func CannotFault(f *ssa.Func, load *ssa.Value) bool {
	if load.Base == ssa.BaseSp {
		return !f.Frame.Explicit
	}
	label := labelOf(f, load)
	return label != 0 && !f.Labels[label].Protectable
}

// MayFault reports whether v is a division that may trap, or an access that may fault.
func MayFault(f *ssa.Func, v *ssa.Value) bool {
	switch {
	case v.Op != ssa.Load && v.Op != ssa.Store:
		return f.MayTrap(v)
	case v.Base != ssa.NoBase: // a procedure that names Sp may point it anywhere
		return v.Base == ssa.BaseSp && f.Frame.Explicit
	}
	return !CannotFault(f, v) || v.Op == ssa.Store && IsReadOnly(f, v)
}

// KeepsLoadsBehind reports whether a later load that may fault must not run ahead of v.
func KeepsLoadsBehind(f *ssa.Func, v *ssa.Value) bool {
	return v.Op == ssa.Store || v.IsBarrier() || f.MayTrap(v)
}

// FirstObstacle is the index of the first block of l with a value that keeps loads behind, or l.End.
func FirstObstacle(f *ssa.Func, l *loops.Loop) int32 {
	for _, id := range l.Blocks(f) {
		for _, value := range f.Blocks[id].Code {
			if KeepsLoadsBehind(f, &f.Values[value]) {
				return f.Blocks[id].Index
			}
		}
	}
	return l.End
}

// IsSafeBefore reports whether a load can run in the preheader of l and not fault: it lies in the
// module's data, or the code that leads there has just reached the same place.
func IsSafeBefore(f *ssa.Func, l *loops.Loop, load *ssa.Value) bool {
	if CannotFault(f, load) {
		return true
	}
	budget := 96 // of blocks and values
	for b := &f.Blocks[l.Preheader]; budget > 0; b = &f.Blocks[b.Preds[0]] {
		for _, id := range slices.Backward(b.Code) {
			v := &f.Values[id]
			budget--
			if budget < 0 || v.IsBarrier() {
				return false
			}
			if (v.Op == ssa.Load || v.Op == ssa.Store) && v.SamePlace(load) {
				return true
			}
		}
		budget--
		if len(b.Preds) != 1 {
			break
		}
	}
	return false
}

// CanPass reports whether a store may wait until after an access, so as to be joined with another.
func CanPass(f *ssa.Func, store, access *ssa.Value) bool {
	return !MayAlias(f, store, access) && (store.IsNeighbour(access) || !MayFault(f, access))
}

// CanPass is the function of that name, with the escape analysis. Nothing can see a private store at a fault.
func (r *Reserves) CanPass(store, access *ssa.Value) bool {
	written, other := r.Locate(store), r.Locate(access)
	return !written.MayAlias(r.f, &other) && (written.IsPrivate() || store.IsNeighbour(access) || !MayFault(r.f, access))
}
