package opt

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// maxDetours bounds the blocks that a pass adds to a procedure for its divisions.
const maxDetours = 128

// shortenRemainders takes a remainder by one subtraction where the sum is likely to be less than twice
// the divisor, as in `(i + 1) % n` or `(a[i] + a[j]) % m`. Other sums go the long way.
func (o *Optimizer) shortenRemainders() {
	f, blocks := o.f, len(o.f.Blocks)
	suits := func(id ssa.ID) bool {
		v := &f.Values[id]
		return (v.Op == ir.ModU || v.Op == ir.Rem) && len(f.Blocks) < blocks+maxDetours && isModularSum(f, v)
	}
	for _, id := range f.Order {
		if b := &f.Blocks[id]; !b.Cold && slices.ContainsFunc(b.Code, suits) {
			o.expandIn(id, suits, o.subtractOnce)
		}
	}
	if len(f.Blocks) > blocks {
		f.Analyze()
		o.removeDead()
	}
}

func (o *Optimizer) subtractOnce(at ssa.BlockID, v ssa.Value) (ssa.BlockID, ssa.ID) {
	t, sum, divisor := v.Type, v.Args[0], v.Args[1]
	rest := o.emitSelect(at, t, o.emit(at, ir.GeU, t, sum, divisor), o.emit(at, ir.Sub, t, sum, divisor), sum)
	limit := divisor
	if v.Op == ir.Rem { // no negative number may pass for a large one
		limit = o.emitSelect(at, t, o.emit(at, ir.LtU, t, divisor, o.f.Int(t.Mask()>>2)), divisor, o.f.Int(0))
	}
	return detour(o.f, at, o.emit(at, ir.GeU, t, rest, limit), v, rest)
}

// isModularSum guesses whether a remainder is that of two residues. A constant divisor is cheap, so it
// must be large, which marks modular arithmetic.
func isModularSum(f *ssa.Func, v *ssa.Value) bool {
	const leastModulus = 1 << 15
	sum, divisor := &f.Values[v.Args[0]], v.Args[1]
	k, isConst := f.ConstBits(divisor)
	if sum.Op != ir.Add || isConst && (k < leastModulus || isPowerOfTwo(k)) {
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
	case v.Op == ssa.Phi && startOf(f, id) != 0:
		return counterTerm
	case v.Op == ssa.Phi, v.Op == ssa.Result, v.Op == ir.ModU, v.Op == ir.Rem, v.Op == ssa.Copy:
		return variableTerm
	case v.Op == ir.Sx, v.Op == ir.And && f.Values[v.Args[0]].Op == ssa.Load:
		return termKindOf(f, v.Args[0])
	}
	return computedTerm
}
