package ranges

import (
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// OfOperation is the transfer function: it derives the bounds of an operation from those of its operands.
func OfOperation(v *ssa.Value, a, b, c *Bounds) Bounds {
	switch v.Op {
	case ir.Add, ir.Sub, ir.Xor:
		if *a == Anything || *b == Anything { // the commonest case
			return Anything.ZeroExtended(v.Type)
		}
	}
	if v.Type.IsFloat() {
		return Anything
	}
	return OfLowBits(v, a, b, c).ZeroExtended(v.Type)
}

// OfLowBits is OfOperation for a caller that does not care about the bits above v's type.
func OfLowBits(v *ssa.Value, a, b, c *Bounds) Bounds {
	t := v.Type
	switch v.Op {
	case ir.Add:
		if t == ir.I32 && b.IsExact() { // so that adding -1 does not look like a carry into the upper half
			return a.Plus(Exactly(uint64(t.Signed(b.May))), 0)
		}
		return a.Plus(*b, 0)
	case ir.Sub:
		return a.Plus(b.Complement(), 1)
	case ir.Neg:
		return Exactly(0).Plus(a.Complement(), 1)
	case ir.Com:
		return a.Complement()
	case ir.Mul:
		return a.Times(*b)
	case ir.And:
		return WithBits(a.May&b.May, a.Must&b.Must)
	case ir.Or:
		return WithBits(a.May|b.May, a.Must|b.Must)
	case ir.Xor:
		return WithBits((a.May|b.May)&^(a.Must&b.Must), a.Must&^b.May|b.Must&^a.May)
	case ir.Shl, ir.ShrL, ir.ShrA:
		return ShiftBounds(v.Op, t, *a, *b)
	case ir.DivU, ir.ModU, ir.Quot, ir.Rem:
		return DivisionBounds(v.Op, t, *a, *b)
	case ir.Sx:
		return a.SignExtended(v.From)
	case ir.Popcnt, ir.Clz, ir.Ctz:
		return Between(0, int64(t.Bits()))
	case ir.Select:
		return b.Union(*c)
	}
	if v.Op.IsCondition() {
		return Boolean
	}
	return Anything
}

// OfLeaf gives the bounds of a value that is neither an operation nor a phi.
func OfLeaf(f *ssa.Func, v *ssa.Value) Bounds {
	switch {
	case v.Op == ssa.Const:
		return Exactly(uint64(v.Aux))
	case v.Op == ssa.Symbol && v.Aux == 0:
		return ofSymbol(f.Module.Symbols[v.Symbol()].Kind)
	case v.Op == ssa.Load && !v.Type.IsFloat() && v.From.Size() < ir.WordSize:
		return Anything.ZeroExtended(v.From)
	}
	return Anything
}
