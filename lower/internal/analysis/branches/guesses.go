// Package branches guesses how branches go, and how well a processor predicts them.
package branches

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/loops"
	"github.com/cmmc/cmmc/lower/internal/analysis/scev"
	"github.com/cmmc/cmmc/lower/ssa"
)

// GuessDetours marks as unlikely each arm of one block that makes a call where the other makes none,
// as in `if (full) { call grow(); }`. Registers are then saved only when it is taken, and a wrong guess
// costs little beside the call. Outside loops only C calls count, since a recursion has that shape too.
func GuessDetours(f *ssa.Func) {
	changed := false
	for _, id := range f.Order {
		b := &f.Blocks[id]
		if b.Kind != ssa.If || b.Likely != ir.NoGuess || b.Cold {
			continue
		}
		first, second := ArmOf(f, id, b.Succs[0]), ArmOf(f, id, b.Succs[1])
		if first.Join != second.Join || first.calls(f) == second.calls(f) {
			continue
		}
		if b.Likely, changed = ir.Likely, true; first.calls(f) {
			b.Likely = ir.Unlikely
		}
	}
	if changed {
		f.EstimateFrequencies()
	}
}

// calls reports whether an arm makes a call that GuessDetours counts.
func (a Arm) calls(f *ssa.Func) bool {
	return slices.ContainsFunc(a.Code, func(value ssa.ID) bool {
		v := &f.Values[value]
		return v.Op == ssa.CCall || v.Op == ssa.Call && f.Blocks[a.Last].Loop != 0 && !f.IsPoll(v)
	})
}

// SteersDispatch reports whether a phi is the program counter of an interpreter. There a guess runs
// ahead, where a selection would hold up the next dispatch.
func SteersDispatch(f *ssa.Func, phi ssa.ID, b *ssa.Block) bool {
	if join := &f.Blocks[f.Values[phi].Block]; join.Kind == ssa.Exit {
		if exit := &f.Values[join.Code[len(join.Code)-1]]; exit.Op == ssa.Jump {
			return f.IsReadFrom(f.Args(exit)[0], phi, 5)
		}
	}
	header := &f.Blocks[f.Loops[b.Loop].Header]
	if b.Loop == 0 || header.Kind != ssa.Switch || len(header.Phis) > ssa.MaxJoin || len(header.Preds) > 4*ssa.MaxJoin {
		return false
	}
	return slices.ContainsFunc(header.Phis, func(counter ssa.ID) bool {
		return f.IsReadFrom(header.Control, counter, 5) && (counter == phi || slices.Contains(f.Args(&f.Values[counter]), phi))
	})
}

// KeepsBestPlace reports whether b chooses between two variables of its loop by what is stored at
// each, as in `if (a[j] < a[m]) m = j`. The choice soon settles, and a selection would make each iteration
// wait for a load.
func KeepsBestPlace(f *ssa.Func, b *ssa.Block, x, y ssa.ID) bool {
	test := &f.Values[b.Control]
	isPlace := func(id ssa.ID) bool {
		v := &f.Values[id]
		return v.Op == ssa.Phi && v.Block == f.Loops[b.Loop].Header && !slices.Contains(test.Args[:], id) && f.IsReadFrom(b.Control, id, 6)
	}
	return b.Loop != 0 && isPlace(x) && isPlace(y)
}

// StepsOnMatch reports whether b moves a place on only if what is stored there equals something, as in
// `if (text[i] == word[k]) k++`. Such a test mostly goes one way, and a selection would make each iteration
// wait for a load.
func StepsOnMatch(f *ssa.Func, b *ssa.Block, x, y ssa.ID) bool {
	test := &f.Values[b.Control]
	steps := func(place, next ssa.ID) bool {
		from, _, ok := f.ConstOperand(next, ir.Add, f.Values[next].Type)
		return ok && from == place && !slices.Contains(test.Args[:], place) && f.IsReadFrom(b.Control, place, 6)
	}
	_, isBit := testedBit(f, b.Control)
	return b.Loop != 0 && (test.Op == ir.Eq || test.Op == ir.Ne) && !isBit && (steps(x, y) || steps(y, x))
}

// GuessBestStays expects the arm that keeps the old place, rather than the one that takes the counter.
func GuessBestStays(f *ssa.Func, yes, no ssa.ID) ir.Likelihood {
	switch {
	case scev.StartOf(f, yes) != 0:
		return ir.Unlikely
	case scev.StartOf(f, no) != 0:
		return ir.Likely
	}
	return ir.NoGuess
}

// IsPredictable spots a counter that is tested for one value, as when it wraps round.
func IsPredictable(f *ssa.Func, b *ssa.Block) bool {
	test := &f.Values[b.Control]
	if test.Op != ir.Eq && test.Op != ir.Ne {
		return false
	}
	v := &f.Values[test.Args[0]]
	return v.Op == ir.Add && f.Values[v.Args[1]].Op == ssa.Const && f.Values[v.Args[0]].Op == ssa.Phi
}

func isSequential(f *ssa.Func, l *loops.Loop, access *ssa.Value) bool {
	address, _ := scev.AddressOf(f, access)
	return slices.ContainsFunc(address.Multiples[:], func(m scev.Multiple) bool {
		if v := &f.Values[m.Value]; v.Op == ir.Sx {
			m.Value = v.Args[0]
		}
		_, counts := scev.InductionOf(f, l, m.Value)
		return counts
	})
}

// IsErratic reports whether a condition orders the next element of an array, or tests its low bits.
func IsErratic(f *ssa.Func, l *loops.Loop, cond ssa.ID) bool {
	isElement := func(v *ssa.Value) bool { return v.Op == ssa.Load && isSequential(f, l, v) }
	test := &f.Values[cond]
	if _, isBit := testedBit(f, cond); !isBit && (test.Op < ir.Lt || test.Op > ir.GeU) && (test.Op < ir.FLt || test.Op > ir.FGe) {
		return false
	}
	return comesFrom(f, test.Args[0], 3, isElement) || comesFrom(f, test.Args[1], 3, isElement)
}

// IsCoinToss reports whether a condition tests a random number, or a bit that it picks out of what was loaded.
func IsCoinToss(f *ssa.Func, cond ssa.ID) bool {
	test := &f.Values[cond]
	if x, isBit := testedBit(f, cond); isBit && (f.Values[x].Op == ir.ShrL || f.Values[x].Op == ir.ShrA) {
		return comesFrom(f, f.Values[x].Args[0], 1, func(v *ssa.Value) bool { return v.Op == ssa.Load })
	}
	isRandom := func(v *ssa.Value) bool { // a step of a congruential generator, or of one that shifts
		_, factor, isProduct := f.ConstOperand(v.Args[0], ir.Mul, v.Type)
		shifted := &f.Values[v.Args[1]]
		return v.Op == ir.Add && isProduct && factor >= 1<<20 && shifted.Op == ssa.Const ||
			v.Op == ir.Xor && (shifted.Op == ir.Shl || shifted.Op == ir.ShrL) && shifted.Args[0] == v.Args[0]
	}
	return test.Op.IsCondition() && (comesFrom(f, test.Args[0], 6, isRandom) || comesFrom(f, test.Args[1], 6, isRandom))
}

// testedBit matches a comparison of `x & 1` for equality.
func testedBit(f *ssa.Func, cond ssa.ID) (x ssa.ID, ok bool) {
	test := &f.Values[cond]
	if test.Op == ir.Eq || test.Op == ir.Ne {
		cond = test.Args[0]
	}
	x, mask, ok := f.ConstOperand(cond, ir.And, f.Values[cond].Type)
	return x, ok && mask == 1
}

// comesFrom follows the first operands of a few operations, in search of a source.
func comesFrom(f *ssa.Func, id ssa.ID, depth int, isSource func(*ssa.Value) bool) bool {
	for v := &f.Values[id]; v.Op < ir.NumOps || v.Op == ssa.Load; v, depth = &f.Values[v.Args[0]], depth-1 {
		if isSource(v) {
			return true
		}
		if depth == 0 || v.Op == ssa.Load || v.Args[0] == 0 {
			break
		}
	}
	return false
}
