package construct

import (
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// lanes translates an operation on vectors, which the target has.
func (b *Builder) lanes(e *ir.Expr) ssa.ID {
	if e.Op == ir.LaneMake.Op() {
		var bits ir.VectorBits
		for i, word := range b.p.Listed(nil, e.Args[0]) {
			bits[i] = b.p.Exprs[word].Bits()
		}
		return b.f.VectorConst(e.Type.Size(), bits)
	}
	call, operands := b.p.LaneCallOf(e)
	var args [3]ssa.ID
	for i, operand := range operands {
		args[i] = b.expr(operand)
	}
	return b.add(ssa.LanesValue(call, args))
}

// storeMasked takes an address, a mask and a vector. Lowering leaves it only for a target that has masks.
func (b *Builder) storeMasked(args []ir.ExprID) {
	mask := b.p.Exprs[args[1]].Type
	operands := [3]ssa.ID{b.expr(args[0]), b.expr(args[1]), b.expr(args[2])}
	b.add(ssa.Value{Op: ssa.MaskedStore, From: mask.Lane(), Args: operands, Aux: int64(mask.Size())})
}

// held is t as SSA has it, where a pointer is a word and a vector is bytes.
func held(t ir.Type) ir.Type {
	if t.IsVector() {
		return t.WithLanes(ir.I8)
	}
	return t.Plain()
}
