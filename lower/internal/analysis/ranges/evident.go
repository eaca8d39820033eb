package ranges

import (
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// EvidentBounds are those that show in the form of a value that is yet to be visited, and that flows
// into the given phi.
func EvidentBounds(f *ssa.Func, id, phi ssa.ID, depth int) Bounds {
	id = f.Resolve(id)
	v := &f.Values[id]
	if v.Op == ssa.Phi {
		if args := f.Args(v); depth > 0 && len(args) <= 4 {
			return evidentUnion(f, args, phi, depth-1)
		}
		return Anything
	}
	switch mask, masked := f.ConstBits(v.Args[1]); {
	case v.Op == ssa.Const:
		return Exactly(uint64(v.Aux))
	case v.Op == ssa.Load:
		return Anything.ZeroExtended(v.From)
	case v.Op == ir.And && masked:
		return WithBits(mask&v.Type.Mask(), 0)
	case v.Op == ir.Sx:
		return Anything.SignExtended(v.From).ZeroExtended(v.Type)
	case v.Op.IsCondition():
		return WithBits(1, 0)
	case v.Op == ir.Select && depth > 0 && v.Type == ir.I64:
		return evidentUnion(f, v.Args[1:], phi, depth-1)
	case v.Op < ir.NumOps:
		return Anything.ZeroExtended(v.Type)
	}
	return Anything
}

func evidentUnion(f *ssa.Func, ids []ssa.ID, phi ssa.ID, depth int) Bounds {
	known := Nothing
	for _, id := range ids {
		if id != phi {
			known = known.Union(EvidentBounds(f, id, phi, depth))
		}
	}
	return known
}
