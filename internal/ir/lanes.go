package ir

import (
	"fmt"
	"slices"
)

// LaneOp is an operation on vectors. Each has one row in lanes_table.go, which gives its types and its meaning.
type LaneOp uint8

// The operations that a target may have. Some take a number, n. A mask is all ones in each lane where it holds,
// and a block is 16 bytes.
const (
	LaneAdd LaneOp = iota + 1
	LaneSub
	LaneMul
	LaneMulHigh  // the upper half of the unsigned product
	LaneMulHighS // and of the signed one
	LaneMulShort // of I32, which fit I16, and of which one is not negative
	LaneMulLow   // the product of the unsigned low halves
	LaneMulLowS  // and of the signed ones
	LaneMulAdd   // a*b + c, rounded once
	LaneDiv
	LaneSqrt
	LaneFloor
	LaneCeil
	LaneTrunc
	LaneRound
	LaneNeg
	LaneAbs
	LaneMin // signed, as is the next; on floats, as FMin and FMax
	LaneMax
	LaneMinU
	LaneMaxU
	LaneAddSat
	LaneAddSatU
	LaneSubSat
	LaneSubSatU
	LaneAverage // unsigned, rounded up
	LanePopcnt
	LaneEqual   // a mask, as are the next three
	LaneGreater // signed
	LaneGreaterU
	LaneAtLeast // of floats
	LaneAnd
	LaneAndNot // ^a & b
	LaneOr
	LaneXor
	LaneBlend // the bits of b where those of a are set, and elsewhere those of c
	LaneShl   // by n, which is not 0; so are the next two
	LaneShrL
	LaneShrA
	LaneShlBy // by b, which has the same count, less than their width, in all its lanes; so are the next two
	LaneShrLBy
	LaneShrABy
	LaneShlEach // by the same lane of b, which is less than their width; so are the next two
	LaneShrLEach
	LaneShrAEach
	LaneToFloat // of the same width, as is the next
	LaneToInt   // n has NotTooLarge and NotNaN, as has that of LaneNarrowToInt

	LaneFromWord // lane 0 is an integer, and the rest are anything
	LaneFirst    // lane 0, as a scalar
	LaneBits     // a word with 2^n bits for each byte of a mask, where the target decides n
	LaneSigns    // a word with the top bit of each lane
	LaneSplat    // an integer in every lane
	LaneSpread   // lane n in every lane
	LaneZip      // half n of a and of b, interleaved
	LanePick     // in each block of two lanes: lane n&1 of a, then lane n>>1 of b
	LaneOrder    // in each block of four lanes: those that the four pairs of bits in n name
	LaneReverse
	LaneDown        // the bytes from n up, and then anything
	LaneSlide       // the lanes of a from n up, and then those of b
	LaneSlideBlocks // as LaneSlide of bytes, in each block
	LaneMiddle      // the second block of a, and the first of b
	LaneHalf        // block n of 32 bytes
	LaneJoin        // the blocks a and b, as 32 bytes
	LaneLookup      // the byte of a's block that each of b names, or 0 for one above 15
	LanePermute     // the lane of a that each of b names, modulo their number

	LaneWiden       // half n, in lanes twice as wide; an integer is sign-extended
	LaneWidenU      // zero-extended
	LaneMulWide     // the products of half n of a and of b, in lanes twice as wide
	LaneMulWideU    // of unsigned lanes
	LaneWideFloat   // half n of I32, as F64
	LaneNarrow      // a and then b, in lanes half as wide; n says how they are known to fit
	LaneUpper       // as LaneNarrow, but of the upper halves of the lanes
	LaneSaturate    // as LaneNarrow, but a signed number that does not fit gives the nearest that does
	LaneSaturateU   // the nearest unsigned one
	LaneNarrowToInt // a and then b of F64, as I32

	LaneAddPairs  // the sum of each two lanes of a, and then of b
	LaneSumPairs  // of each two signed lanes, in a lane twice as wide
	LaneSumPairsU // and of unsigned ones
	LaneSumBytes  // of each eight unsigned bytes, as an I64
	LaneDot       // the sum of each two signed products of I16, as an I32
	LaneDotBytes  // likewise of unsigned bytes and signed ones, saturated to an I16
	LaneSum       // of all lanes, as a scalar

	LaneCarrylessMul // in each block: lane n&1 of a times lane n>>1 of b
	LaneEncrypt      // a round of AES on each block of a, with the key b; so are the next three
	LaneEncryptLast
	LaneDecrypt
	LaneDecryptLast
	LaneCRC // of scalars: the CRC-32C a, after the bytes of b

	// The rest are only in programs. Lowering builds them from those above.

	LaneLeast
	LaneGreatest
	LaneLeastU
	LaneGreatestU
	LaneAny
	LaneCount
	LaneIndexes
	LaneExtract
	LaneInsert
	LaneKeep
	LaneCompress
	LaneShuffle
	LaneEven
	LaneOdd
	LaneThird0
	LaneThird1
	LaneThird2
	LaneWeave0
	LaneWeave1
	LaneWeave2
	LaneGather
	LaneLoadMasked
	LaneLoadFirst
	LaneMake // a vector of the expression's type, from a vector, a scalar or a LaneList
	LaneList // two scalars or lists

	NumLaneOps
)

// The ways in which a number may fit a narrower lane.
const (
	FitsNot = iota
	FitsSigned
	FitsUnsigned
)

// What a conversion of floats to integers need not provide for.
const (
	NotTooLarge = 1 << iota // no lane is above the range
	NotNaN                  // it does not matter if NaN gives the least integer, and not 0
)

// ByBlocks, added to the number of LaneZip or of an operation that narrows integers, makes it work on each block apart.
const ByBlocks = 4

// FirstLaneOp is what an expression adds to a LaneOp to hold it as its Op.
const FirstLaneOp Op = 128

// Op is op as an expression holds it.
func (op LaneOp) Op() Op { return FirstLaneOp + Op(op) }

// LaneOp undoes [LaneOp.Op]. It is 0 for any other operation.
func (op Op) LaneOp() LaneOp {
	if op <= FirstLaneOp || op >= NumLaneOps.Op() {
		return 0
	}
	return LaneOp(op - FirstLaneOp)
}

// LaneShape says which lanes of its operands a lane of a result depends on.
type LaneShape uint8

// The shapes.
const (
	Irregular   LaneShape = iota
	Elementwise           // the same lane
	Blockwise             // those of the same block
	Widening              // one of half n
	Narrowing             // one of a and b, taken as one list
	Permuting             // it is a copy of one, and constants say which
	Reducing              // all, and the result is a scalar
	Loading               // it comes from memory
)

func (op LaneOp) String() string { return laneOps[op].name }

// Shape is that of op.
func (op LaneOp) Shape() LaneShape { return laneOps[op].shape }

// IsElementwise reports whether each lane of op's result comes from the same lane of its operands.
func (op LaneOp) IsElementwise() bool { return op.Shape() == Elementwise }

// Takes reports whether op is defined on lanes of type t.
func (op LaneOp) Takes(t Type) bool { return slices.Contains(laneOps[op].lanes, t) }

// Operands has a letter for each operand of op: see laneRow.
func (op LaneOp) Operands() string { return laneOps[op].operands }

// TakesScalar reports whether operand i of op is an integer, and no vector.
func (op LaneOp) TakesScalar(i int) bool {
	letter := op.Operands()[i]
	return letter == 's' || letter == 'w' || letter == 'c'
}

// Rounds reports whether the result of op on such lanes can depend on the rounding mode.
func (op LaneOp) Rounds(lane Type) bool {
	switch op {
	case LaneAdd, LaneSub, LaneMul, LaneMulAdd, LaneDiv, LaneSqrt, LaneNarrow, LaneSum:
		return lane.IsFloat()
	}
	return op == LaneToFloat
}

// LaneCall is an operation with all that decides its meaning, but for its operands.
type LaneCall struct {
	Op    LaneOp
	Lane  Type // as which it reads its operands
	Bytes int  // of its widest vector
	N     int
}

// Count is the number of lanes in an operand.
func (c LaneCall) Count() int { return c.Bytes / c.Lane.Size() }

// IsByBlocks reports whether c has [ByBlocks].
func (c LaneCall) IsByBlocks() bool {
	return (c.Op == LaneZip || c.Op.Shape() == Narrowing) && c.N&ByBlocks != 0
}

// Result is the type of what c gives.
func (c LaneCall) Result() Type { return c.Op.resultFor(VectorOfSize(c.Lane, c.Bytes)) }

func (op LaneOp) resultFor(t Type) Type {
	switch lane := t.Lane(); laneOps[op].result {
	case 'm':
		return t.WithLanes(IntegerOfSize(lane.Size()))
	case 'f':
		return t.WithLanes(floatOfSize(lane.Size()))
	case 'W':
		return t.WithLanes(lane.Doubled())
	case 'F':
		return t.WithLanes(F64)
	case 'H':
		return t.WithLanes(lane.Halved())
	case 'I':
		return t.WithLanes(I32)
	case 'Q':
		return t.WithLanes(I64)
	case 'b':
		return VectorOfSize(lane, BlockSize)
	case 'B':
		return VectorOfSize(lane, MaxVectorSize)
	case 's':
		return lane
	case 'w':
		return I64
	case 'c':
		return I32
	}
	return t
}

func floatOfSize(bytes int) Type {
	if bytes == F32.Size() {
		return F32
	}
	return F64
}

// VectorBits is the words of a vector, the lowest first.
type VectorBits [MaxVectorSize / WordSize]uint64

// Repeated has the low bits of k in every lane.
func Repeated(lane Type, k uint64) VectorBits {
	k = k & lane.Mask() * (^uint64(0) / lane.Mask())
	return VectorBits{k, k, k, k}
}

// VectorFrom has the low bits of what a function gives for each lane.
func VectorFrom(lane Type, at func(index int) uint64) (b VectorBits) {
	for i := range MaxVectorSize / lane.Size() {
		b.Set(lane, i, at(i))
	}
	return b
}

// Set fills a lane that is zero with the low bits of k.
func (b *VectorBits) Set(lane Type, index int, k uint64) {
	at := index * lane.Bits()
	b[at/64] |= k & lane.Mask() << (at % 64)
}

// Get reads a lane.
func (b VectorBits) Get(lane Type, index int) uint64 {
	at := index * lane.Bits()
	return b[at/64] >> (at % 64) & lane.Mask()
}

// Part is so many bytes from an offset, and then zeros. Both numbers are multiples of a word.
func (b VectorBits) Part(offset, bytes int) (part VectorBits) {
	copy(part[:bytes/WordSize], b[offset/WordSize:])
	return part
}

// Text writes b as a constant of the type V128 or V256.
func (b VectorBits) Text(t Type) string {
	text := fmt.Sprintf("v%d(%#x", t.Bits(), b[0])
	for _, word := range b[1 : t.Size()/WordSize] {
		text += fmt.Sprintf(", %#x", word)
	}
	return text + ")"
}
