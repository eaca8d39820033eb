package scalar

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/ranges"
	"github.com/cmmc/cmmc/lower/internal/analysis/scev"
	"github.com/cmmc/cmmc/lower/internal/opt"
	"github.com/cmmc/cmmc/lower/ssa"
)

// maxDetours bounds the blocks that a pass adds to a procedure for its divisions.
const maxDetours = 128

// ShortenRemainders takes a remainder by one subtraction where the sum is likely to be less than twice
// the divisor, as in `(i + 1) % n` or `(a[i] + a[j]) % m`. Other sums still divide.
func ShortenRemainders(o *opt.Optimizer) ssa.Change {
	f, blocks := o.Func, len(o.Func.Blocks)
	suits := func(id ssa.ID) bool {
		v := &f.Values[id]
		return (v.Op == ir.ModU || v.Op == ir.Rem) && len(f.Blocks) < blocks+maxDetours && isModularSum(f, v)
	}
	for _, id := range f.Order {
		if b := &f.Blocks[id]; !b.Cold && slices.ContainsFunc(b.Code, suits) {
			o.ExpandIn(id, suits, subtractOnce)
		}
	}
	if len(f.Blocks) == blocks {
		return ssa.Unchanged
	}
	o.Invalidate(ssa.ChangedGraph) // the new blocks need no tidying
	return ssa.ChangedUses
}

func subtractOnce(f *ssa.Func, at ssa.BlockID, v ssa.Value) (ssa.BlockID, ssa.ID) {
	t, sum, divisor := v.Type, v.Args[0], v.Args[1]
	rest := f.EmitSelect(at, t, f.Emit(at, ir.GeU, t, sum, divisor), f.Emit(at, ir.Sub, t, sum, divisor), sum)
	limit := divisor
	if v.Op == ir.Rem { // no negative number may pass for a large one
		limit = f.EmitSelect(at, t, f.Emit(at, ir.LtU, t, divisor, f.Int(t.Mask()>>2)), divisor, f.Int(0))
	}
	return f.Detour(at, f.Emit(at, ir.GeU, t, rest, limit), v, rest)
}

// isModularSum guesses whether a remainder is that of two residues. A constant divisor is cheap, so it
// must be large, which marks modular arithmetic.
func isModularSum(f *ssa.Func, v *ssa.Value) bool {
	const leastModulus = 1 << 15
	sum, divisor := &f.Values[v.Args[0]], v.Args[1]
	k, isConst := f.ConstBits(divisor)
	if sum.Op != ir.Add || isConst && (k < leastModulus || ranges.IsPowerOfTwo(k)) {
		return false
	}
	a, b := termKindOf(f, sum.Args[0]), termKindOf(f, sum.Args[1])
	switch {
	case sum.Args[0] == divisor || sum.Args[1] == divisor:
		return true
	case max(a, b) == computedTerm:
		return false
	case min(a, b) == tinyTerm:
		return !isConst || a != counterTerm && b != counterTerm
	}
	return a == b && a != counterTerm
}

type termKind uint8

const (
	tinyTerm termKind = iota
	counterTerm
	loadedTerm
	variableTerm
	computedTerm
)

func termKindOf(f *ssa.Func, id ssa.ID) termKind {
	switch v := &f.Values[id]; {
	case v.Op == ssa.Const && v.Aux == 1, v.Op == ssa.Load && v.From == ir.I8:
		return tinyTerm
	case v.Op == ssa.Load:
		return loadedTerm
	case v.Op == ssa.Phi && scev.StartOf(f, id) != 0:
		return counterTerm
	case v.Op == ssa.Phi, v.Op == ssa.Result, v.Op == ir.ModU, v.Op == ir.Rem, v.Op == ssa.Copy:
		return variableTerm
	case v.Op == ir.Sx, v.Op == ir.And && f.Values[v.Args[0]].Op == ssa.Load:
		return termKindOf(f, v.Args[0])
	}
	return computedTerm
}
