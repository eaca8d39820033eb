package ranges

import (
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Evident gives the bounds that show in a value and its operands, to a depth. It needs no table, so it
// serves for a few questions about code that is being edited.
func Evident(f *ssa.Func, id ssa.ID, depth int) Bounds { return EvidentInto(f, id, 0, depth) }

// EvidentInto is Evident for a value that flows into a phi. It leaves out the paths on which the value is
// that phi itself, since they add nothing to the phi's bounds.
func EvidentInto(f *ssa.Func, id, phi ssa.ID, depth int) Bounds {
	const mostArms = 4
	v := &f.Values[f.Resolve(id)]
	switch {
	case v.Op == ssa.Phi && depth > 0 && len(f.Args(v)) <= mostArms:
		return evidentUnion(f, f.Args(v), phi, depth-1)
	case v.Op == ir.Select && depth > 0 && v.Type == ir.I64:
		return evidentUnion(f, v.Args[1:], phi, depth-1)
	}
	return ofOperands(f, v, depth, Evident)
}

// OfForm is Evident without looking through phis, whose operands may be missing while a pass builds them.
func OfForm(f *ssa.Func, id ssa.ID, depth int) Bounds {
	return ofOperands(f, &f.Values[f.Resolve(id)], depth, OfForm)
}

func ofOperands(f *ssa.Func, v *ssa.Value, depth int, ofOperand func(*ssa.Func, ssa.ID, int) Bounds) Bounds {
	if !v.Op.IsLanguageOp() {
		return OfLeaf(f, v)
	}
	operands := [3]Bounds{Anything, Anything, Anything}
	for i, arg := range f.Args(v) {
		if depth > 0 {
			operands[i] = ofOperand(f, arg, depth-1)
		} else {
			operands[i] = OfLeaf(f, &f.Values[arg])
		}
	}
	return OfOperation(v, &operands[0], &operands[1], &operands[2])
}

func evidentUnion(f *ssa.Func, ids []ssa.ID, phi ssa.ID, depth int) Bounds {
	known := Nothing
	for _, id := range ids {
		if id != phi {
			known = known.Union(EvidentInto(f, id, phi, depth))
		}
	}
	return known
}
