// Package lanes builds the operations on vectors that a target lacks from those that it has. It serves the
// vectors of programs and those of the vectorisers alike.
package lanes

import "github.com/cmmc/cmmc/internal/ir"

// PageSize divides the size of a page on every target. A vector that lies within one can be read if any of it can.
const PageSize = 4096

// Unit describes what a target can do with vectors.
type Unit struct {
	VectorBytes int // of its widest register, or 0 if it has none
	// LaneCost counts the instructions of an operation on vectors of so many bytes. It is 0 if the target lacks it.
	LaneCost   func(op ir.LaneOp, lane ir.Type, bytes int) int
	MaskShift  int  // the number that LaneBits must have
	MovesWords bool // it has FillWords and CopyWords
	Masks      bool // it has MaskedLoad and MaskedStore, for lanes of 32 and 64 bits
}

// Has reports whether an operation needs no others.
func (u *Unit) Has(op ir.LaneOp, lane ir.Type, bytes int) bool {
	return bytes <= u.VectorBytes && u.LaneCost(op, lane, bytes) > 0
}

// Emitter takes the operations that a target has. A V names a value, which may be used many times.
type Emitter[V ~int32] interface {
	Emit(c ir.LaneCall, operands [3]V) V
	Constant(bytes int, bits ir.VectorBits) V
}

// Builder makes code for vectors of one size.
type Builder[V ~int32] struct {
	*Unit
	Emitter[V]
	Bytes  int
	Failed bool // an operation could not be built, so the code means nothing
}

// Op is Numbered for an operation that takes no number.
func (b *Builder[V]) Op(op ir.LaneOp, lane ir.Type, operands ...V) V {
	return b.Numbered(op, lane, 0, operands...)
}

// Numbered builds an operation.
func (b *Builder[V]) Numbered(op ir.LaneOp, lane ir.Type, n int, operands ...V) V {
	var args [3]V
	copy(args[:], operands)
	if b.has(op, lane) {
		return b.Emit(ir.LaneCall{Op: op, Lane: lane, Bytes: b.Bytes, N: n}, args)
	}
	result := b.emulate(op, lane, n, args)
	if result == 0 {
		b.Failed = true
		return b.Repeated(lane, 0)
	}
	return result
}

func (b *Builder[V]) has(op ir.LaneOp, lane ir.Type) bool { return b.Has(op, lane, b.Bytes) }

// Repeated is the constant with k in every lane.
func (b *Builder[V]) Repeated(lane ir.Type, k uint64) V {
	return b.Constant(b.Bytes, ir.Repeated(lane, k))
}

// With is Op with k in every lane of the second operand.
func (b *Builder[V]) With(op ir.LaneOp, lane ir.Type, x V, k uint64) V {
	return b.Op(op, lane, x, b.Repeated(lane, k))
}

// Complement flips every bit.
func (b *Builder[V]) Complement(lane ir.Type, x V) V { return b.With(ir.LaneXor, lane, x, lane.Mask()) }

// Blend is LaneBlend, in fewer instructions if a choice is zero.
func (b *Builder[V]) Blend(lane ir.Type, mask, yes, no V) V {
	switch zero := b.Repeated(lane, 0); {
	case no == zero:
		return b.Op(ir.LaneAnd, lane, mask, yes)
	case yes == zero:
		return b.Op(ir.LaneAndNot, lane, mask, no)
	}
	return b.Op(ir.LaneBlend, lane, mask, yes, no)
}

// Greater is the comparison of integers with or without a sign.
func Greater(signed bool) ir.LaneOp {
	if signed {
		return ir.LaneGreater
	}
	return ir.LaneGreaterU
}

// Like has the plainest of the operations that do to each lane what another does to a scalar.
var Like = [ir.NumOps]ir.LaneOp{
	ir.Add: ir.LaneAdd, ir.Sub: ir.LaneSub, ir.Mul: ir.LaneMul, ir.Neg: ir.LaneNeg,
	ir.And: ir.LaneAnd, ir.Or: ir.LaneOr, ir.Xor: ir.LaneXor,
	ir.Shl: ir.LaneShl, ir.ShrL: ir.LaneShrL, ir.ShrA: ir.LaneShrA,
	ir.FAdd: ir.LaneAdd, ir.FSub: ir.LaneSub, ir.FMul: ir.LaneMul, ir.FQuot: ir.LaneDiv,
	ir.FSqrt: ir.LaneSqrt, ir.FNeg: ir.LaneNeg, ir.FAbs: ir.LaneAbs,
}

// Shifts has the forms of one shift.
type Shifts struct{ Constant, By, Each ir.LaneOp }

// ShiftsOf gives the forms of the shift that op is one of.
func ShiftsOf(op ir.LaneOp) Shifts {
	switch op {
	case ir.LaneShl, ir.LaneShlBy, ir.LaneShlEach:
		return Shifts{ir.LaneShl, ir.LaneShlBy, ir.LaneShlEach}
	case ir.LaneShrL, ir.LaneShrLBy, ir.LaneShrLEach:
		return Shifts{ir.LaneShrL, ir.LaneShrLBy, ir.LaneShrLEach}
	}
	return Shifts{ir.LaneShrA, ir.LaneShrABy, ir.LaneShrAEach}
}
