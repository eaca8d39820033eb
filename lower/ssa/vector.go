package ssa

import "github.com/cmmc/cmmc/cmm"

// VectorSize is the size in bytes of a vector register.
const VectorSize = 16

// VectorLoop describes a Vector value: a whole loop over arrays, whose vectors live in registers of
// its own, so that no other pass meets one.
//
// The value's operands are a negative offset for each of Sizes, then the ends of the arrays, then
// scalars. Each trip advances the offsets, and the last leaves them at 0.
type VectorLoop struct {
	Lane      cmm.Type
	Sizes     []int // of the elements
	Setup     []VectorStep
	Body      []VectorStep
	Repeats   int // of the body, in one trip
	Registers int
	Sum       uint8 // if the value has a type, it is the sum of the lanes of this register
}

// Lanes is the number of elements in a vector.
func (l *VectorLoop) Lanes() int { return VectorSize / l.Lane.Size() }

// VectorStep is Dst = A op B, in each lane. Dst is B only if A is.
type VectorStep struct {
	Op        VectorOp
	Dst, A, B uint8
	Operand   uint8    // of the Vector value
	Element   cmm.Type // in memory
	Aux       int64
}

// VectorOp is an operation on lanes.
type VectorOp uint8

// The operations on lanes. The first four apply to floats too.
const (
	VectorAdd VectorOp = iota + 1
	VectorSub
	VectorMul
	VectorDivide // floats only, as is the next
	VectorSqrt
	VectorAnd
	VectorOr
	VectorXor
	VectorEqual   // all ones if so
	VectorGreater // signed, as are the next two
	VectorMin
	VectorMax
	VectorShl // by Aux, which is not 0
	VectorShrL
	VectorShrA

	VectorConst  // Aux in every lane
	VectorSpread // Operand in every lane
	VectorLoad   // from Operand + Aux, with zero extension
	VectorStore  // the low bits of A
	VectorTotal  // not a step: adds the lanes into an integer register
)
