package cmm

import "github.com/cmmc/cmmc/internal/ir"

// The vectors of 128 bits, of 256 bits, and of the best width that the CPU has.
const (
	I8x16, I8x32, I8xN   = I8 | ir.Lanes16, I8 | ir.Lanes32, I8 | ir.BestWidth
	I16x8, I16x16, I16xN = I16 | ir.Lanes8, I16 | ir.Lanes16, I16 | ir.BestWidth
	I32x4, I32x8, I32xN  = I32 | ir.Lanes4, I32 | ir.Lanes8, I32 | ir.BestWidth
	I64x2, I64x4, I64xN  = I64 | ir.Lanes2, I64 | ir.Lanes4, I64 | ir.BestWidth
	F32x4, F32x8, F32xN  = F32 | ir.Lanes4, F32 | ir.Lanes8, F32 | ir.BestWidth
	F64x2, F64x4, F64xN  = F64 | ir.Lanes2, F64 | ir.Lanes4, F64 | ir.BestWidth
)

// The operations that only vectors have, for [ProcBuilder.Op]. docs/vectors.md defines each, under its name in lower case.
// Those on scalars apply to each lane of a vector too.
const (
	Abs         = ir.FirstLaneOp + Op(ir.LaneAbs)
	Min         = ir.FirstLaneOp + Op(ir.LaneMin)
	Max         = ir.FirstLaneOp + Op(ir.LaneMax)
	MinU        = ir.FirstLaneOp + Op(ir.LaneMinU)
	MaxU        = ir.FirstLaneOp + Op(ir.LaneMaxU)
	AddSat      = ir.FirstLaneOp + Op(ir.LaneAddSat)
	AddSatU     = ir.FirstLaneOp + Op(ir.LaneAddSatU)
	SubSat      = ir.FirstLaneOp + Op(ir.LaneSubSat)
	SubSatU     = ir.FirstLaneOp + Op(ir.LaneSubSatU)
	AverageU    = ir.FirstLaneOp + Op(ir.LaneAverage)
	MulLow      = ir.FirstLaneOp + Op(ir.LaneMulLowS)
	MulLowU     = ir.FirstLaneOp + Op(ir.LaneMulLow)
	Dot         = ir.FirstLaneOp + Op(ir.LaneDot)
	DotBytes    = ir.FirstLaneOp + Op(ir.LaneDotBytes)
	SumBytes    = ir.FirstLaneOp + Op(ir.LaneSumBytes)
	Blend       = ir.FirstLaneOp + Op(ir.LaneBlend)
	Signs       = ir.FirstLaneOp + Op(ir.LaneSigns)
	Any         = ir.FirstLaneOp + Op(ir.LaneAny)
	Keep        = ir.FirstLaneOp + Op(ir.LaneKeep)
	Compress    = ir.FirstLaneOp + Op(ir.LaneCompress)
	Sum         = ir.FirstLaneOp + Op(ir.LaneSum)
	Least       = ir.FirstLaneOp + Op(ir.LaneLeast)
	Greatest    = ir.FirstLaneOp + Op(ir.LaneGreatest)
	LeastU      = ir.FirstLaneOp + Op(ir.LaneLeastU)
	GreatestU   = ir.FirstLaneOp + Op(ir.LaneGreatestU)
	Widen       = ir.FirstLaneOp + Op(ir.LaneWiden)
	WidenU      = ir.FirstLaneOp + Op(ir.LaneWidenU)
	WideFloat   = ir.FirstLaneOp + Op(ir.LaneWideFloat)
	Narrow      = ir.FirstLaneOp + Op(ir.LaneNarrow)
	Saturate    = ir.FirstLaneOp + Op(ir.LaneSaturate)
	SaturateU   = ir.FirstLaneOp + Op(ir.LaneSaturateU)
	NarrowToInt = ir.FirstLaneOp + Op(ir.LaneNarrowToInt)
	Lanes       = ir.FirstLaneOp + Op(ir.LaneCount)
	Indexes     = ir.FirstLaneOp + Op(ir.LaneIndexes)
	Extract     = ir.FirstLaneOp + Op(ir.LaneExtract)
	Insert      = ir.FirstLaneOp + Op(ir.LaneInsert)
	Spread      = ir.FirstLaneOp + Op(ir.LaneSpread)
	Half        = ir.FirstLaneOp + Op(ir.LaneHalf)
	Join        = ir.FirstLaneOp + Op(ir.LaneJoin)
	Reverse     = ir.FirstLaneOp + Op(ir.LaneReverse)
	Slide       = ir.FirstLaneOp + Op(ir.LaneSlide)
	Zip         = ir.FirstLaneOp + Op(ir.LaneZip)
	Even        = ir.FirstLaneOp + Op(ir.LaneEven)
	Odd         = ir.FirstLaneOp + Op(ir.LaneOdd)
	Third0      = ir.FirstLaneOp + Op(ir.LaneThird0)
	Third1      = ir.FirstLaneOp + Op(ir.LaneThird1)
	Third2      = ir.FirstLaneOp + Op(ir.LaneThird2)
	Weave0      = ir.FirstLaneOp + Op(ir.LaneWeave0)
	Weave1      = ir.FirstLaneOp + Op(ir.LaneWeave1)
	Weave2      = ir.FirstLaneOp + Op(ir.LaneWeave2)
	Shuffle     = ir.FirstLaneOp + Op(ir.LaneShuffle)
	Lookup      = ir.FirstLaneOp + Op(ir.LaneLookup)
	Gather      = ir.FirstLaneOp + Op(ir.LaneGather)
	LoadMasked  = ir.FirstLaneOp + Op(ir.LaneLoadMasked)
	LoadFirst   = ir.FirstLaneOp + Op(ir.LaneLoadFirst)
	CRC32C      = ir.FirstLaneOp + Op(ir.LaneCRC)
	CLMul       = ir.FirstLaneOp + Op(ir.LaneCarrylessMul)
	AESEnc      = ir.FirstLaneOp + Op(ir.LaneEncrypt)
	AESEncLast  = ir.FirstLaneOp + Op(ir.LaneEncryptLast)
	AESDec      = ir.FirstLaneOp + Op(ir.LaneDecrypt)
	AESDecLast  = ir.FirstLaneOp + Op(ir.LaneDecryptLast)
)

// Vector makes one of type t. It repeats a list of scalars to fill the lanes, or else takes the bits of one vector,
// which it repeats or cuts to the size of t.
func (f *ProcBuilder) Vector(t Type, from ...Value) Value {
	f = f.enter()
	b := f.b
	if !b.requireType(t) || !b.require(t.IsVector(), "Vector needs the type of a vector") || !b.require(len(from) > 0, ir.ListMistake(t, 0)) {
		return Value{}
	}
	operands := f.operands(from)
	if b.err != nil {
		return Value{}
	}
	return f.compute(f.node(ir.ExprOp, ir.LaneMake.Op(), t, f.p.AddList(operands, b.pos), 0, 0))
}
