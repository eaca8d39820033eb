package amd64

import (
	"math"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/mach"
	"github.com/cmmc/cmmc/lower/ssa"
)

// These have the operations that are one instruction, where it exists at the lane's size.
var (
	integerLanes = [ir.NumLaneOps]simd{
		ir.LaneAdd: padd, ir.LaneSub: psub, ir.LaneMul: pmull, ir.LaneAbs: pabs, ir.LaneAverage: pavg,
		ir.LaneAddSat: padds, ir.LaneAddSatU: paddus, ir.LaneSubSat: psubs, ir.LaneSubSatU: psubus,
		ir.LaneMulHigh: pmulhuw, ir.LaneMulHighS: pmulhw, ir.LaneMulShort: pmaddwd, ir.LaneMulLow: pmuludq, ir.LaneMulLowS: pmuldq,
		ir.LaneMin: pmins, ir.LaneMax: pmaxs, ir.LaneMinU: pminu, ir.LaneMaxU: pmaxu,
		ir.LaneEqual: pcmpeq, ir.LaneGreater: pcmpgt,
		ir.LaneAnd: pand, ir.LaneAndNot: pandn, ir.LaneOr: por, ir.LaneXor: pxor,
		ir.LaneShl: psll, ir.LaneShrL: psrl, ir.LaneShrA: psra,
		ir.LaneShlEach: psllv, ir.LaneShrLEach: psrlv, ir.LaneShrAEach: psrav,
		ir.LaneDot: pmaddwd, ir.LaneDotBytes: pmaddubsw, ir.LaneToFloat: cvtdq2ps, ir.LaneOrder: pshufd,
		ir.LaneEncrypt: aesenc, ir.LaneEncryptLast: aesenclast, ir.LaneDecrypt: aesdec, ir.LaneDecryptLast: aesdeclast,
	}
	floatLanes = [ir.NumLaneOps]simd{
		ir.LaneAdd: addp, ir.LaneSub: subp, ir.LaneMul: mulp, ir.LaneDiv: divp, ir.LaneSqrt: sqrtp, ir.LaneMin: minp, ir.LaneMax: maxp,
		ir.LaneAnd: andp, ir.LaneAndNot: andnp, ir.LaneOr: orp, ir.LaneXor: xorp,
	}
)

// oneInstruction is that which does an operation, or 0.
func (has features) oneInstruction(op ir.LaneOp, lane ir.Type, width int) simd {
	i := integerLanes[op]
	if lane.IsFloat() {
		i = floatLanes[op]
	}
	if !has.offers(i, mach.Size(lane), width) {
		return 0
	}
	return i
}

// laneSequences counts the instructions of the other operations, by the type of a lane, and names
// one of them that a processor may lack.
var laneSequences = [ir.NumLaneOps]struct {
	counts [ir.NumScalars]uint8
	needs  simd
}{
	ir.LaneMul:          {counts: byLane{ir.I32: 6}},
	ir.LaneMin:          {counts: byLane{ir.I32: 4}},
	ir.LaneMax:          {counts: byLane{ir.I32: 4}},
	ir.LaneMinU:         {counts: byLane{ir.I16: 6, 6}},
	ir.LaneMaxU:         {counts: byLane{ir.I16: 6, 6}},
	ir.LaneMulAdd:       {byLane{ir.F32: 1, 1}, fmadd231p},
	ir.LaneFloor:        {byLane{ir.F32: 1, 1}, roundp},
	ir.LaneCeil:         {byLane{ir.F32: 1, 1}, roundp},
	ir.LaneTrunc:        {byLane{ir.F32: 1, 1}, roundp},
	ir.LaneRound:        {byLane{ir.F32: 1, 1}, roundp},
	ir.LaneBlend:        {byLane{ir.I8: 2, 2, 2, 2, ir.F32: 2, 2}, pblendvb},
	ir.LaneShlBy:        {counts: byLane{ir.I16: 2, 2, 1}},
	ir.LaneShrLBy:       {counts: byLane{ir.I16: 2, 2, 1}},
	ir.LaneShrABy:       {counts: byLane{ir.I16: 2, 2}},
	ir.LaneEqual:        {counts: byLane{ir.I64: 3, ir.F32: 1, 1}},
	ir.LaneGreater:      {counts: byLane{ir.F32: 1, 1}},
	ir.LaneAtLeast:      {counts: byLane{ir.F32: 1, 1}},
	ir.LaneToInt:        {counts: byLane{ir.F32: 5}},
	ir.LaneFromWord:     {counts: byLane{ir.I8: 1, 1, 1, 1}},
	ir.LaneFirst:        {counts: byLane{ir.I8: 1, 1, 1, 1, ir.F32: 1, 1}},
	ir.LaneBits:         {counts: byLane{ir.I8: 1}},
	ir.LaneSigns:        {counts: byLane{ir.I8: 1, 0, 1, 1, ir.F32: 1, 1}},
	ir.LaneSplat:        {counts: byLane{ir.I8: 4, 3, 2, 2}},
	ir.LaneSpread:       {counts: byLane{ir.I32: 1, 1, ir.F32: 1, 1}},
	ir.LaneZip:          {counts: byLane{ir.I8: 1, 1, 1, 1, ir.F32: 1, 1}},
	ir.LanePick:         {counts: byLane{ir.I64: 1, ir.F64: 1}},
	ir.LaneReverse:      {counts: byLane{ir.I8: 6, 3, 1, 1, ir.F32: 1, 1}},
	ir.LaneDown:         {counts: byLane{ir.I8: 1}},
	ir.LaneSlideBlocks:  {counts: byLane{ir.I8: 3}},
	ir.LaneMiddle:       {byLane{ir.I8: 1}, perm2i128},
	ir.LaneHalf:         {byLane{ir.I8: 1, 1, 1, 1, ir.F32: 1, 1}, extracti128},
	ir.LaneJoin:         {byLane{ir.I8: 1, 1, 1, 1, ir.F32: 1, 1}, inserti128},
	ir.LaneLookup:       {byLane{ir.I8: 1}, pshufb},
	ir.LanePermute:      {byLane{ir.I32: 1}, permd},
	ir.LaneWiden:        {counts: byLane{ir.I8: 2, 2, 2, ir.F32: 1}},
	ir.LaneWidenU:       {counts: byLane{ir.I8: 1, 1, 1}},
	ir.LaneWideFloat:    {counts: byLane{ir.I32: 2}},
	ir.LaneNarrow:       {counts: byLane{ir.I16: 3, 4, 1, ir.F64: 3}},
	ir.LaneUpper:        {counts: byLane{ir.I64: 1}},
	ir.LaneSaturate:     {byLane{ir.I16: 1, 1}, packss},
	ir.LaneSaturateU:    {byLane{ir.I16: 1, 1}, packus},
	ir.LaneNarrowToInt:  {counts: byLane{ir.F64: 9}},
	ir.LaneSumBytes:     {counts: byLane{ir.I8: 1}},
	ir.LaneCarrylessMul: {byLane{ir.I64: 1}, pclmulqdq},
	ir.LaneCRC:          {byLane{ir.I8: 1, 1, 1, 1}, crc32},
}

type byLane = [ir.NumScalars]uint8

func (has features) laneCost(op ir.LaneOp, lane ir.Type, width int) int {
	sequence := &laneSequences[op]
	count := int(sequence.counts[lane])
	switch {
	case has.oneInstruction(op, lane, width) != 0:
		return 1
	case count == 0, sequence.needs != 0 && !has.offers(sequence.needs, mach.Size(lane), width):
		return 0
	case op == ir.LaneSplat && has.avx2:
		return 2
	case op == ir.LaneSlideBlocks && has.sse42:
		return 1
	case width == xmmSize:
		return count
	case op == ir.LaneDown:
		return 0
	case op == ir.LaneZip:
		return count + 2
	case op == ir.LaneReverse, op.Shape() == ir.Narrowing: // most instructions keep to the two blocks
		return count + 1
	}
	return count
}

// These are immediates of cmpp.
const (
	lanesEqual = iota
	lanesLess
	lanesAtMost
)

// laneSelector emits the instructions of one operation. Each method returns the register of its result.
type laneSelector struct {
	selector
	width    int
	byBlocks bool // the operation has ir.ByBlocks
}

func (s selector) SelectLanes(dst mach.VReg, v *ssa.Value) {
	c := s.F.LaneCall(v)
	on := laneSelector{s, c.Bytes, c.IsByBlocks()}
	if on.byBlocks {
		c.N -= ir.ByBlocks
	}
	on.lanes(c, v)
	s.RenameResult(dst)
}

// narrow emits for the low block only.
func (s laneSelector) narrow() laneSelector {
	return laneSelector{selector: s.selector, width: xmmSize}
}

func (s laneSelector) lanes(c ir.LaneCall, v *ssa.Value) mach.VReg {
	x, y, size, n := v.Args[0], v.Args[1], mach.Size(c.Lane), int64(c.N)
	switch i := s.oneInstruction(c.Op, c.Lane, s.width); {
	case i == psll || i == psrl || i == psra || i == pshufd:
		return s.withImm(i, size, n, s.Reg(x))
	case i != 0 && y == 0:
		return s.reading(i, size, x, s.width)
	case i != 0:
		if i.has(symmetric) && s.loadsVector(x, s.width) {
			x, y = y, x
		}
		return s.reading(i, size, y, s.width, s.Reg(x))
	case c.Op == ir.LaneMulAdd:
		if s.loadsVector(x, s.width) {
			x, y = y, x
		}
		return s.reading(fmadd231p, size, y, s.width, s.Reg(v.Args[2]), s.Reg(x))
	case c.Op == ir.LaneBlend:
		return s.blend(v)
	case c.Op == ir.LaneLookup:
		indexes := s.Reg(y)
		if !s.isFitIndex(y) {
			indexes = s.emit(paddus, 1, indexes, s.repeated(ir.I8, 0x70)) // which sets the top bit from 16 up
		}
		return s.emit(pshufb, 1, s.Reg(x), indexes)
	case c.Op == ir.LaneCRC:
		return s.reading(crc32, size, y, int(size), s.Reg(x))
	case c.Op == ir.LaneCarrylessMul:
		return s.withImm(pclmulqdq, size, n&1|n>>1<<4, s.Reg(x), s.Reg(y))
	case c.Op == ir.LaneSumBytes:
		return s.emit(psadbw, size, s.Reg(x), s.repeated(ir.I8, 0))
	case c.Op == ir.LaneToInt:
		return s.truncate(s.Reg(x), c.N)
	case c.Op.IsElementwise():
		args := s.Regs(v)
		return s.arithmetic(c.Op, c.Lane, args[0], args[1])
	case c.Op.Shape() == ir.Widening:
		return s.widen(c, x)
	case c.Op.Shape() == ir.Narrowing:
		return s.pack(c, s.Reg(x), s.Reg(y))
	}
	return s.move(c, v)
}

func (s laneSelector) repeated(lane ir.Type, k uint64) mach.VReg {
	return s.VectorReg(s.width, ir.Repeated(lane, k))
}

// begin starts an instruction with its result and the given sources.
func (s laneSelector) begin(i simd, size uint8, mayShare bool, sources ...mach.VReg) (mach.VReg, mach.Building) {
	var dst mach.VReg
	role := mach.Def
	switch simdInstructions[i].operands[0] {
	case 'x', 'h':
		dst = s.NewVector(xmmSize)
	case 'R', 'M':
		dst = s.NewReg(ir.IntClass)
	default:
		dst = s.NewVector(s.width)
	}
	if i.has(accumulates) || !s.avx2 && i.isTwoAddress() && !mayShare {
		role = mach.DefOver
	}
	in := s.Emit(formVector, mnemonic(i), size).Cond(uint8(s.width)).Operand(role, dst)
	for _, source := range sources {
		in.Use(source)
	}
	return dst, in
}

func (s laneSelector) emit(i simd, size uint8, sources ...mach.VReg) mach.VReg {
	return s.withImm(i, size, 0, sources...)
}

func (s laneSelector) withImm(i simd, size uint8, k int64, sources ...mach.VReg) mach.VReg {
	dst, in := s.begin(i, size, i.has(symmetric), sources...)
	in.Imm(k)
	return dst
}

// loadsVector is loads for an instruction that, without a VEX prefix, would need its memory aligned.
func (s laneSelector) loadsVector(id ssa.ID, bytes int) bool {
	return s.avx2 && s.loads(id, uint8(bytes))
}

// reading emits an instruction whose last source is so many bytes of a value, which may stay in memory.
func (s laneSelector) reading(i simd, size uint8, last ssa.ID, bytes int, sources ...mach.VReg) mach.VReg {
	dst, _ := s.readingWith(i, size, last, bytes, sources...)
	return dst
}

func (s laneSelector) readingWith(i simd, size uint8, last ssa.ID, bytes int, sources ...mach.VReg) (mach.VReg, mach.Building) {
	if s.loadsVector(last, bytes) || i == crc32 && s.loads(last, size) {
		from := s.MemoryOf(last)
		dst, in := s.begin(i, size, false, sources...)
		return dst, in.Memory(from)
	}
	source := s.Reg(last)
	dst, in := s.begin(i, size, i.has(symmetric), sources...)
	if s.avx2 && !s.IsConstant(last) && s.Value(last).Type.Size() >= bytes {
		return dst, in.Operand(mach.UseOrSlot, source)
	}
	return dst, in.Use(source)
}

// isFitIndex reports whether each byte of a vector is below 16 or has its top bit set, as pshufb wants.
func (s laneSelector) isFitIndex(id ssa.ID) bool {
	v := s.Value(id)
	isMasked := v.IsLanes(ir.LaneAnd)
	if isMasked {
		id = v.Args[1]
	}
	bits, ok := s.F.VectorBits(id)
	for i := range s.width {
		k := bits.Get(ir.I8, i)
		ok = ok && (k < ir.BlockSize || !isMasked && k > math.MaxInt8)
	}
	return ok
}

func (s laneSelector) blend(v *ssa.Value) mach.VReg {
	if mask, isConst := s.F.VectorBits(v.Args[0]); isConst && s.F.IsMask(v.Args[0], ir.I32) {
		var chosen int64
		for i := range s.width / 4 {
			chosen |= int64(mask.Get(ir.I32, i)&1) << i
		}
		return s.withImm(pblendd, 4, chosen, s.Reg(v.Args[2]), s.Reg(v.Args[1]))
	}
	args := s.Regs(v)
	if v.From.IsFloat() && s.F.IsMask(v.Args[0], ir.I32) {
		return s.emit(blendvp, 4, args[2], args[1], args[0])
	}
	if s.F.IsMask(v.Args[0], ir.I8) {
		return s.emit(pblendvb, 1, args[2], args[1], args[0])
	}
	return s.choose(args[0], args[1], args[2])
}

// truncate corrects the machine, which gives the least integer for NaN and for all that is out of range.
func (s laneSelector) truncate(x mach.VReg, spared int) mach.VReg {
	result := s.emit(cvttps2dq, 4, x)
	if spared&ir.NotTooLarge == 0 {
		result = s.emit(pxor, 8, result, s.withImm(cmpp, 4, lanesAtMost, s.repeated(ir.F32, ir.F32.FloatBits(1<<31)), x))
	}
	if spared&ir.NotNaN == 0 {
		result = s.emit(pand, 8, result, s.withImm(cmpp, 4, lanesEqual, x, x))
	}
	return result
}

func (s laneSelector) choose(mask, yes, no mach.VReg) mach.VReg {
	return s.emit(por, 8, s.emit(pand, 8, yes, mask), s.emit(pandn, 8, mask, no))
}

var (
	variableShifts = [ir.NumLaneOps]simd{ir.LaneShlBy: psllBy, ir.LaneShrLBy: psrlBy, ir.LaneShrABy: psraBy}
	roundings      = [ir.NumLaneOps]ir.Op{ir.LaneFloor: ir.FFloor, ir.LaneCeil: ir.FCeil, ir.LaneTrunc: ir.FTrunc, ir.LaneRound: ir.FRound}
)

func (s laneSelector) arithmetic(op ir.LaneOp, lane ir.Type, x, y mach.VReg) mach.VReg {
	switch size := mach.Size(lane); {
	case roundings[op] != ir.NoOp:
		return s.withImm(roundp, size, roundingModes[roundings[op]], x)
	case op == ir.LaneMul: // the even and the odd lanes apart
		odd := s.emit(pmuludq, 8, s.order(x, 1, 1, 3, 3), s.order(y, 1, 1, 3, 3))
		return s.order(s.withImm(shufp, 4, shuffle(0, 2, 0, 2), s.emit(pmuludq, 8, x, y), odd), 0, 2, 1, 3)
	case variableShifts[op] != 0:
		if size < 8 {
			y = s.narrow().withImm(psrl, 8, 64-8*int64(size), y)
		}
		return s.emit(variableShifts[op], size, x, y)
	case op == ir.LaneMin, op == ir.LaneMax, op == ir.LaneMinU, op == ir.LaneMaxU:
		a, b := x, y
		if op == ir.LaneMinU || op == ir.LaneMaxU {
			sign := s.repeated(lane, 1<<(lane.Bits()-1))
			a, b = s.emit(pxor, 8, x, sign), s.emit(pxor, 8, y, sign)
		}
		if op == ir.LaneMin || op == ir.LaneMinU {
			x, y = y, x
		}
		return s.choose(s.emit(pcmpgt, size, a, b), x, y)
	case !lane.IsFloat():
		halves := s.emit(pcmpeq, 4, x, y)
		return s.emit(pand, 8, halves, s.order(halves, 1, 0, 3, 2))
	case op == ir.LaneEqual:
		return s.withImm(cmpp, size, lanesEqual, x, y)
	case op == ir.LaneGreater:
		return s.withImm(cmpp, size, lanesLess, y, x)
	default:
		return s.withImm(cmpp, size, lanesAtMost, y, x)
	}
}
