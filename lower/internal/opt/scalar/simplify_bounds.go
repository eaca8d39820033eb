package scalar

import (
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/ranges"
	"github.com/cmmc/cmmc/lower/ssa"
)

// boundsOf derives the bounds of an operation from those of its operands.
func (s *simplifier) boundsOf(v *ssa.Value) ranges.Bounds {
	switch {
	case v.Type.IsFloatOrVector():
		return ranges.Anything
	case v.Op.IsCondition():
		return ranges.Bounds{May: 1, High: 1}
	case (v.Op == ir.Add || v.Op == ir.Sub || v.Op == ir.Xor) &&
		(s.values[v.Args[0]].Bounds == ranges.Anything || s.values[v.Args[1]].Bounds == ranges.Anything):
		return ranges.Anything.ZeroExtended(v.Type)
	}
	return s.wideBounds(v).ZeroExtended(v.Type)
}

// wideBounds may be wrong about the bits above v's type.
func (s *simplifier) wideBounds(v *ssa.Value) ranges.Bounds {
	a, b, t := s.values[v.Args[0]].Bounds, s.values[v.Args[1]].Bounds, v.Type
	switch v.Op {
	case ir.Add:
		if t == ir.I32 && b.Low == b.High {
			b = ranges.Exactly(uint64(t.Signed(b.May)))
		}
		return a.Plus(b, 0)
	case ir.Sub:
		return a.Plus(b.Complement(), 1)
	case ir.Neg:
		return ranges.Exactly(0).Plus(a.Complement(), 1)
	case ir.Com:
		return a.Complement()
	case ir.Mul:
		return a.Times(b)
	case ir.And:
		return ranges.WithBits(a.May&b.May, a.Must&b.Must)
	case ir.Or:
		return ranges.WithBits(a.May|b.May, a.Must|b.Must)
	case ir.Xor:
		return ranges.WithBits((a.May|b.May)&^(a.Must&b.Must), a.Must&^b.May|b.Must&^a.May)
	case ir.Shl, ir.ShrL, ir.ShrA:
		return ranges.ShiftBounds(v.Op, t, a, b)
	case ir.DivU, ir.ModU, ir.Quot, ir.Rem:
		return ranges.DivisionBounds(v.Op, t, a, b)
	case ir.Sx:
		return a.SignExtended(v.From)
	case ir.Popcnt, ir.Clz, ir.Ctz:
		return ranges.Between(0, int64(t.Bits()))
	case ir.Select:
		return b.Union(s.values[v.Args[2]].Bounds)
	}
	return ranges.Anything
}

// narrow adds to what is known of a value everywhere.
func (s *simplifier) narrow(id ssa.ID, known ranges.Bounds) {
	s.values[id].Bounds = s.values[id].Intersect(known)
}
