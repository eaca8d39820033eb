package opt

import (
	"slices"

	"github.com/cmmc/cmmc/lower/ssa"
)

// ValueOnEdge evaluates a value as a block would that was entered from its predecessor number `at`.
func ValueOnEdge(f *ssa.Func, id ssa.ID, block ssa.BlockID, at, depth int) (uint64, bool) {
	v := &f.Values[id]
	switch {
	case v.Block != block:
		return valueBefore(f, id, f.Blocks[block].Preds[at], block)
	case v.Op == ssa.Phi:
		return valueBefore(f, f.Args(v)[at], f.Blocks[block].Preds[at], block)
	case !v.Op.IsLanguageOp() || depth == 0:
		return 0, false
	}
	var operands [3]uint64
	for i, arg := range f.Args(v) {
		var ok bool
		operands[i], ok = ValueOnEdge(f, arg, block, at, depth-1)
		if !ok {
			return 0, false
		}
	}
	return f.Fold(v.Op, v.Type, v.OperandType(), operands[0], operands[1], operands[2])
}

// valueBefore knows constants, and the condition that has just led to an edge.
func valueBefore(f *ssa.Func, id ssa.ID, from, to ssa.BlockID) (uint64, bool) {
	v := &f.Values[id]
	if !v.Op.IsCondition() {
		return f.ConstBits(id)
	}
	const reach = 3
	for range reach {
		b := &f.Blocks[from]
		if b.Kind == ssa.If && b.Control == id {
			return uint64(1 - slices.Index(b.Succs, to)), true
		}
		if len(b.Preds) != 1 || from == v.Block || b.Frequency == 0 { // a fresh copy has no frequency
			break
		}
		from, to = b.Preds[0], from
	}
	return 0, false
}
