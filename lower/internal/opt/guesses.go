package opt

import (
	"slices"

	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/lower/ssa"
)

// guessDetours marks as unlikely each arm of one block that makes a call where the other makes none,
// as in `if (full) { call grow(); }`. Registers are then saved only when it is taken, and a wrong guess
// costs little beside the call. Outside loops only C calls count, since a recursion has that shape too.
func guessDetours(f *ssa.Func) {
	changed := false
	for _, id := range f.Order {
		b := &f.Blocks[id]
		if b.Kind != ssa.If || b.Likely != cmm.NoGuess || b.Cold {
			continue
		}
		first, second := summariseArm(f, b.Succs[0]), summariseArm(f, b.Succs[1])
		if first.join != second.join || first.calls == second.calls {
			continue
		}
		if b.Likely, changed = cmm.Likely, true; first.calls {
			b.Likely = cmm.Unlikely
		}
	}
	if changed {
		f.EstimateFrequencies()
	}
}

type armSummary struct {
	join  ssa.BlockID
	calls bool
}

func summariseArm(f *ssa.Func, id ssa.BlockID) armSummary {
	b := &f.Blocks[id]
	if len(b.Preds) != 1 || b.Kind != ssa.Goto {
		return armSummary{join: id}
	}
	return armSummary{b.Succs[0], slices.ContainsFunc(b.Code, func(value ssa.ID) bool {
		v := &f.Values[value]
		return v.Op == ssa.CCall || v.Op == ssa.Call && b.Loop != 0 && !f.IsPoll(v)
	})}
}

// steersDispatch reports whether a phi is the program counter of an interpreter. There a guess runs
// ahead, where a selection would hold up the next dispatch.
func steersDispatch(f *ssa.Func, phi ssa.ID, b *ssa.Block) bool {
	if join := &f.Blocks[f.Values[phi].Block]; join.Kind == ssa.Exit {
		if exit := &f.Values[join.Code[len(join.Code)-1]]; exit.Op == ssa.Jump {
			return isReadFrom(f, f.Args(exit)[0], phi, 5)
		}
	}
	header := &f.Blocks[f.Loops[b.Loop].Header]
	if b.Loop == 0 || header.Kind != ssa.Switch || len(header.Phis) > maxJoin || len(header.Preds) > 4*maxJoin {
		return false
	}
	return slices.ContainsFunc(header.Phis, func(counter ssa.ID) bool {
		return isReadFrom(f, header.Control, counter, 5) && (counter == phi || slices.Contains(f.Args(&f.Values[counter]), phi))
	})
}

// keepsBestPlace reports whether b chooses between two variables of its loop by what is stored at
// each, as in `if (a[j] < a[m]) m = j`. The choice soon settles, and a selection would make each trip
// wait for a load.
func keepsBestPlace(f *ssa.Func, b *ssa.Block, x, y ssa.ID) bool {
	test := &f.Values[b.Control]
	isPlace := func(id ssa.ID) bool {
		v := &f.Values[id]
		return v.Op == ssa.Phi && v.Block == f.Loops[b.Loop].Header && !slices.Contains(test.Args[:], id) && isReadFrom(f, b.Control, id, 6)
	}
	return b.Loop != 0 && isPlace(x) && isPlace(y)
}

// guessBestStays expects the arm that keeps the old place, rather than the one that takes the counter.
func guessBestStays(f *ssa.Func, yes, no ssa.ID) cmm.Likelihood {
	switch {
	case startOf(f, yes) != 0:
		return cmm.Unlikely
	case startOf(f, no) != 0:
		return cmm.Likely
	}
	return cmm.NoGuess
}

// isPredictable spots a counter that is tested for one value, as when it wraps round.
func isPredictable(f *ssa.Func, b *ssa.Block) bool {
	test := &f.Values[b.Control]
	if test.Op != cmm.Eq && test.Op != cmm.Ne {
		return false
	}
	v := &f.Values[test.Args[0]]
	return v.Op == cmm.Add && f.Values[v.Args[1]].Op == ssa.Const && f.Values[v.Args[0]].Op == ssa.Phi
}

// isErratic reports whether a condition orders the next element of an array, or tests its lowest bit.
func isErratic(f *ssa.Func, l *loop, cond ssa.ID) bool {
	test := &f.Values[cond]
	isLoaded := func(id ssa.ID) bool {
		v := &f.Values[id]
		if v.Op == cmm.Sx {
			v = &f.Values[v.Args[0]]
		}
		return v.Op == ssa.Load && l.isSequential(f, v)
	}
	if test.Op == cmm.Eq || test.Op == cmm.Ne {
		test = &f.Values[test.Args[0]]
	}
	if mask, _ := f.ConstBits(test.Args[1]); test.Op == cmm.And {
		return mask == 1 && isLoaded(test.Args[0])
	}
	return (cmm.Lt <= test.Op && test.Op <= cmm.GeU || cmm.FLt <= test.Op && test.Op <= cmm.FGe) &&
		(isLoaded(test.Args[0]) || isLoaded(test.Args[1]))
}

func (l *loop) isSequential(f *ssa.Func, access *ssa.Value) bool {
	address, _ := addressOf(f, access)
	return slices.ContainsFunc(address.multiples[:], func(m multiple) bool {
		if v := &f.Values[m.value]; v.Op == cmm.Sx {
			m.value = v.Args[0]
		}
		_, counts := l.counterOf(f, m.value)
		return counts
	})
}
