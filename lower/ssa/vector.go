package ssa

import (
	"fmt"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
)

// VectorSize is the size in bytes of a value of type V128.
//
// Such a value is a VectorConst, a Load, a Phi or a Lanes. A scalar float
// may stand for a vector of which only the low bytes matter.
const VectorSize = 16

// VectorUnit describes what a target can do with vectors.
type VectorUnit struct {
	LaneCost   func(LaneOp, ir.Type) int // in instructions, or 0 if it lacks the operation on such lanes
	MaskBits   int                       // that LaneBits gives for each byte
	MovesWords bool                      // it has FillWords and CopyWords
}

// LaneOp is what a Lanes value does to its operands, whose lanes are of type From.
type LaneOp uint8

// The operations on lanes. Some take a number, n.
const (
	LaneAdd LaneOp = iota + 1
	LaneSub
	LaneMul
	LaneMulHigh  // the upper half of the unsigned product
	LaneMulShort // of I32, which fit I16, and of which one is not negative
	LaneMulLow   // the product of the unsigned low halves
	LaneDiv
	LaneSqrt
	LaneNeg
	LaneAbs
	LaneMin // signed, as is the next; on floats, as ir.FMin and ir.FMax
	LaneMax
	LaneMinU
	LaneMaxU
	LaneEqual   // a mask, which is all ones where it holds; so are the next three
	LaneGreater // signed
	LaneGreaterU
	LaneAtLeast // of floats
	LaneAnd
	LaneAndNot // ^a & b
	LaneOr
	LaneXor
	LaneBlend // b where the mask a is set, and elsewhere c
	LaneShl   // by n, which is not 0; so are the next two
	LaneShrL
	LaneShrA
	LaneShlBy // by b, which has the same count, less than their width, in all its lanes; so are the next two
	LaneShrLBy
	LaneShrABy

	LaneFromWord // lane 0 is an integer, and the rest are anything
	LaneFirst    // the low bytes, as a scalar of the value's Type
	LaneBits     // a word with VectorUnit.MaskBits bits for each byte of a mask
	LaneSplat    // an integer in every lane
	LaneSpread   // lane n in every lane, for lanes of 32 bits or more
	LaneZip      // half n of a and of b, interleaved
	LanePick     // of two lanes: lane n&1 of a, then lane n>>1 of b
	LaneReverse
	LaneDown // the bytes from n up, and then anything

	LaneWiden    // half n, in lanes twice as wide; an integer is sign-extended
	LaneWidenU   // zero-extended
	LaneNarrow   // a and then b, in lanes half as wide; n says how they are known to fit
	LaneUpper    // as LaneNarrow, but of the upper halves of lanes of I64
	LaneSaturate // as LaneNarrow, but a signed number that does not fit as n says gives the nearest that does;
	// FitsUnsigned is for lanes of I16 only

	LaneToFloat     // of the same width, as is the next
	LaneToInt       //
	LaneWideFloat   // half n of I32, as F64
	LaneNarrowToInt // a and then b of F64, as I32

	// The total of these lanes is that of the operand's, or of the operands' signed products.
	LaneSumBytes // unsigned, in lanes of I64
	LaneDot      // of I16, in lanes of I32

	NumLaneOps
)

// IsElementwise reports whether each lane of op's result comes from the same lane of its operands.
func (op LaneOp) IsElementwise() bool { return op < LaneFromWord }

// MovesLanes reports whether op only moves lanes: within vectors, or between a vector and a scalar.
func (op LaneOp) MovesLanes() bool { return LaneFromWord <= op && op <= LaneDown }

// The ways in which a number may fit a narrower lane.
const (
	FitsNot = iota
	FitsSigned
	FitsUnsigned
)

var laneOpNames = [NumLaneOps]string{
	"", "add", "sub", "mul", "mulhigh", "mulshort", "mullow", "div", "sqrt", "neg", "abs", "min", "max", "minu", "maxu", "eq", "gt", "gtu", "ge",
	"and", "andnot", "or", "xor", "blend", "shl", "shrl", "shra", "shlby", "shrlby", "shraby",
	"fromword", "first", "bits", "splat", "spread", "zip", "pick", "reverse", "down", "widen", "widenu", "narrow", "upper", "saturate",
	"tofloat", "toint", "widefloat", "narrowtoint", "sumbytes", "dot",
}

func (op LaneOp) String() string { return laneOpNames[op] }

// LanesValue is an operation that gives a vector.
func LanesValue(op LaneOp, lane ir.Type, n int, args [3]ID) Value {
	return Value{Op: Lanes, Type: ir.V128, From: lane, Args: args, Aux: int64(n)<<8 | int64(op)}
}

// LaneOp is the operation of a Lanes value, and its number.
func (v *Value) LaneOp() (op LaneOp, n int64) { return LaneOp(v.Aux), v.Aux >> 8 }

// VectorBits is the low and the high word of a vector.
type VectorBits [2]uint64

// Repeated has the low bits of k in every lane.
func Repeated(lane ir.Type, k uint64) VectorBits {
	k = k & lane.Mask() * (^uint64(0) / lane.Mask())
	return VectorBits{k, k}
}

// Set fills a lane that is zero with the low bits of k.
func (b *VectorBits) Set(lane ir.Type, index int, k uint64) {
	at := index * lane.Bits()
	b[at/64] |= k & lane.Mask() << (at % 64)
}

// Plus adds lane by lane.
func (b VectorBits) Plus(lane ir.Type, c VectorBits) (sum VectorBits) {
	for at := 0; at < 8*VectorSize; at += lane.Bits() {
		sum.Set(lane, at/lane.Bits(), b[at/64]>>(at%64)+c[at/64]>>(at%64))
	}
	return sum
}

func (b VectorBits) String() string { return fmt.Sprintf("v128(%#x, %#x)", b[0], b[1]) }

// VectorConst returns the constant with the given bits.
func (f *Func) VectorConst(bits VectorBits) ID {
	id, ok := f.vectorIDs[bits]
	if !ok {
		if f.vectorIDs == nil {
			f.vectorIDs = map[VectorBits]ID{}
		}
		id = f.NewValue(Value{Op: VectorConst, Type: ir.V128, Block: NoBlock, Stmt: NoStmt, Aux: int64(len(f.Vectors))})
		f.vectorIDs[bits], *grow.Extend(&f.Vectors) = id, bits
	}
	return id
}
