package ssa

import (
	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
)

// A value of type V128 or V256 is a VectorConst, a Load, a Phi, a Result of C or a Lanes. A Lanes says as which lanes it
// reads its operands, in From. A scalar float, or a V128, may stand for a wider vector of which only those bytes matter.

// The Aux of a Lanes has its operation in the low bits, and its number above them.
const numberShift = 8

// LanesValue is an operation on vectors, as a value.
func LanesValue(c ir.LaneCall, args [3]ID) Value {
	t := c.Result()
	if t.IsVector() {
		t = t.WithLanes(ir.I8)
	}
	return Value{Op: Lanes, Type: t.AtLeast(ir.I32), From: c.Lane, Args: args, Aux: int64(c.N)<<numberShift | int64(c.Op)}
}

// LaneOp is the operation of a Lanes value, and its number.
func (v *Value) LaneOp() (op ir.LaneOp, n int64) { return ir.LaneOp(v.Aux), v.Aux >> numberShift }

// IsLanes reports whether v is the given operation on vectors.
func (v *Value) IsLanes(op ir.LaneOp) bool { return v.Op == Lanes && ir.LaneOp(v.Aux) == op }

// LaneCall undoes LanesValue.
func (f *Func) LaneCall(v *Value) ir.LaneCall {
	op, n := v.LaneOp()
	bytes := v.Type.Size()
	if op == ir.LaneHalf || !v.Type.IsVector() {
		bytes = max(ir.BlockSize, f.Values[v.Args[0]].Type.Size())
	}
	return ir.LaneCall{Op: op, Lane: v.From, Bytes: bytes, N: int(n)}
}

type vectorKey struct {
	bytes int
	bits  ir.VectorBits
}

// VectorConst returns the constant that has so many of the given bytes.
func (f *Func) VectorConst(bytes int, bits ir.VectorBits) ID {
	key := vectorKey{bytes, bits.Part(0, bytes)}
	id, ok := f.vectorIDs[key]
	if !ok {
		if f.vectorIDs == nil {
			f.vectorIDs = map[vectorKey]ID{}
		}
		id = f.NewValue(Value{Op: VectorConst, Type: ir.VectorOf(ir.I8, bytes), Block: NoBlock, Stmt: NoStmt, Aux: int64(len(f.Vectors))})
		f.vectorIDs[key], *grow.Extend(&f.Vectors) = id, key.bits
	}
	return id
}

// VectorBits returns the bits of id if it is a VectorConst or a Const.
func (f *Func) VectorBits(id ID) (bits ir.VectorBits, ok bool) {
	v := &f.Values[id]
	if v.Op == VectorConst {
		return f.Vectors[v.Aux], true
	}
	return ir.VectorBits{uint64(v.Aux)}, v.Op == Const
}

// IsMask reports whether each lane of a vector is known to be all ones or all zeros.
func (f *Func) IsMask(id ID, lane ir.Type) bool {
	const depth = 6
	return f.isMask(id, lane, depth)
}

func (f *Func) isMask(id ID, lane ir.Type, depth int) bool {
	v := &f.Values[id]
	if v.Op != Lanes {
		bits, ok := f.VectorBits(id)
		return ok && bits == ir.VectorFrom(lane, func(i int) uint64 { return -(bits.Get(lane, i) & 1) })
	}
	switch op, _ := v.LaneOp(); op {
	case ir.LaneEqual, ir.LaneGreater, ir.LaneGreaterU, ir.LaneAtLeast:
		return !v.From.NarrowerThan(lane)
	case ir.LaneAnd, ir.LaneAndNot, ir.LaneOr, ir.LaneXor:
		return depth > 0 && f.isMask(v.Args[0], lane, depth-1) && f.isMask(v.Args[1], lane, depth-1)
	case ir.LaneWiden:
		return depth > 0 && !v.From.IsFloat() && lane.Size() <= 2*v.From.Size() && f.isMask(v.Args[0], v.From, depth-1)
	case ir.LaneNarrow:
		return depth > 0 && !v.From.IsFloat() && lane.Size() < v.From.Size() && f.isMask(v.Args[0], v.From, depth-1) && f.isMask(v.Args[1], v.From, depth-1)
	case ir.LanePermute:
		return depth > 0 && lane.Size() <= v.From.Size() && f.isMask(v.Args[0], lane, depth-1)
	}
	return false
}
