package arm64

import (
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/mach"
	"github.com/cmmc/cmmc/lower/ssa"
)

// These have the first instruction of each operation. Most need no other.
var (
	integerLanes = [ir.NumLaneOps]simd{
		ir.LaneAdd: vadd, ir.LaneSub: vsub, ir.LaneMul: vmul, ir.LaneNeg: vneg, ir.LaneAbs: vabs,
		ir.LaneMin: vsmin, ir.LaneMax: vsmax, ir.LaneMinU: vumin, ir.LaneMaxU: vumax,
		ir.LaneEqual: vcmeq, ir.LaneGreater: vcmgt, ir.LaneGreaterU: vcmhi,
		ir.LaneAnd: vand, ir.LaneAndNot: vbic, ir.LaneOr: vorr, ir.LaneXor: veor, ir.LaneBlend: vbsl,
		ir.LaneShl: vshl, ir.LaneShrL: vushr, ir.LaneShrA: vsshr,
		ir.LaneShlBy: vushl, ir.LaneShrLBy: vushl, ir.LaneShrABy: vsshl,
		ir.LaneMulShort: vmul, ir.LaneMulHigh: vumull, ir.LaneMulLow: vumull, ir.LaneSaturate: vsqxtn,
		ir.LaneFromWord: vdupWord, ir.LaneFirst: vmov, ir.LaneSplat: vdupWord, ir.LaneSpread: vdupLane,
		ir.LaneZip: vzip1, ir.LanePick: vzip1, ir.LaneReverse: vrev64, ir.LaneDown: vext,
		ir.LaneWiden: vsxtl, ir.LaneWidenU: vuxtl, ir.LaneNarrow: vuzp1, ir.LaneUpper: vuzp2,
		ir.LaneToFloat: vscvtf, ir.LaneWideFloat: vsxtl, ir.LaneSumBytes: vuaddlp, ir.LaneDot: vsmull,
		ir.LaneMulHighS: vsmull, ir.LaneMulLowS: vsmull, ir.LaneSaturateU: vsqxtun, ir.LaneAverage: vurhadd,
		ir.LaneAddSat: vsqadd, ir.LaneAddSatU: vuqadd, ir.LaneSubSat: vsqsub, ir.LaneSubSatU: vuqsub,
		ir.LaneShlEach: vushl, ir.LaneShrLEach: vushl, ir.LaneShrAEach: vsshl, ir.LanePopcnt: vcnt,
		ir.LaneBits: vshrn, ir.LaneSlideBlocks: vext, ir.LaneAddPairs: vaddp, ir.LaneLookup: vtbl, ir.LaneSum: vaddv,
		ir.LaneMulWide: vsmull, ir.LaneMulWideU: vumull, ir.LaneSumPairs: vsaddlp, ir.LaneSumPairsU: vuaddlp,
		ir.LaneCarrylessMul: vpmull, ir.LaneCRC: vcrc32c,
		ir.LaneEncrypt: vaese, ir.LaneEncryptLast: vaese, ir.LaneDecrypt: vaesd, ir.LaneDecryptLast: vaesd,
	}
	floatLanes = [ir.NumLaneOps]simd{
		ir.LaneAdd: vfadd, ir.LaneSub: vfsub, ir.LaneMul: vfmul, ir.LaneDiv: vfdiv,
		ir.LaneSqrt: vfsqrt, ir.LaneNeg: vfneg, ir.LaneAbs: vfabs,
		ir.LaneEqual: vfcmeq, ir.LaneGreater: vfcmgt, ir.LaneAtLeast: vfcmge,
		ir.LaneAnd: vand, ir.LaneAndNot: vbic, ir.LaneOr: vorr, ir.LaneXor: veor, ir.LaneBlend: vbsl,
		ir.LaneFirst: vmov, ir.LaneSpread: vdupLane, ir.LaneZip: vzip1, ir.LanePick: vzip1, ir.LaneReverse: vrev64,
		ir.LaneWiden: vfcvtl, ir.LaneNarrow: vfcvtn, ir.LaneToInt: vfcvtzs, ir.LaneNarrowToInt: vfcvtzs,
		ir.LaneMulAdd: vfmla, ir.LaneFloor: vfrintm, ir.LaneCeil: vfrintp, ir.LaneTrunc: vfrintz, ir.LaneRound: vfrintn,
	}
)

func simdOf(op ir.LaneOp, lane ir.Type) simd {
	if lane.IsFloat() {
		return floatLanes[op]
	}
	return integerLanes[op]
}

// onHalf is i, which works on the lower halves of some operands, or if n is 1 its form for the upper halves.
func (i simd) onHalf(n int64) simd {
	if n == 0 {
		return i
	}
	return upperForms[i]
}

var upperForms = [numSIMD]simd{
	vzip1: vzip2, vsxtl: vsxtl2, vuxtl: vuxtl2, vfcvtl: vfcvtl2, vsqxtn: vsqxtn2, vsqxtun: vsqxtun2, vfcvtn: vfcvtn2,
	vsmull: vsmull2, vumull: vumull2, vpmull: vpmull2, vsmlal: vsmlal2, vumlal: vumlal2, vsaddw: vsaddw2, vuaddw: vuaddw2,
}

func (has features) laneCost(op ir.LaneOp, lane ir.Type, _ int) int {
	switch i := simdOf(op, lane); {
	case i == 0, lane == ir.I64 && (i == vmul || i == vsmin || i == vsmax || i == vumin || i == vumax || i == vurhadd || i == vaddv):
		return 0
	case lane == ir.I64 && (op == ir.LaneMulHigh || op == ir.LaneMulHighS):
		return 0
	case i == vpmull && !has.pmull, i == vcrc32c && !has.crc, (i == vaese || i == vaesd) && !has.aes:
		return 0
	case i == vcnt:
		return 1 + int(mach.Log2(int64(lane.Size())))
	case op == ir.LaneMulWide, op == ir.LaneMulWideU:
		return 1
	case op == ir.LaneReverse, op == ir.LaneWideFloat, isRightShift(op), i == vaddv, i == vfcvtn, i == vsqxtn, i == vsqxtun:
		return 2
	case i == vumull, i == vsmull, op == ir.LaneSumBytes, i == vaese, i == vaesd:
		return 3
	case op == ir.LaneNarrowToInt:
		return 4
	}
	return 1
}

// isRightShift reports whether op is one by a vector, which the machine does by a negative count.
func isRightShift(op ir.LaneOp) bool {
	return op == ir.LaneShrLBy || op == ir.LaneShrABy || op == ir.LaneShrLEach || op == ir.LaneShrAEach
}

// vector emits an instruction, and returns the register of its result.
func (s selector) vector(i simd, size uint8, imm int64, sources ...mach.VReg) mach.VReg {
	dst, role := s.NewVector(ir.BlockSize), mach.Def
	if i.readsResult() {
		role = mach.DefOver
	}
	in := s.Emit(formVector, mnemonic(i), size).Operand(role, dst).Imm(imm)
	for _, source := range sources {
		if source != 0 {
			in.Use(source)
		}
	}
	return dst
}

func (s selector) SelectLanes(dst mach.VReg, v *ssa.Value) {
	if s.multiplyByLane(v) || s.accumulate(v) {
		s.RenameResult(dst)
		return
	}
	args := s.Regs(v)
	op, n := v.LaneOp()
	switch i, size, x, y := simdOf(op, v.From), mach.Size(v.From), args[0], args[1]; op {
	case ir.LaneFirst:
		s.plain(fmovToInt, v.Type, dst, x)
		return
	case ir.LaneBits:
		s.plain(fmovToInt, v.Type, dst, s.vector(vshrn, 1, 4, x))
		return
	case ir.LaneSum:
		s.plain(fmovToInt, v.Type, dst, s.vector(i, size, 0, x))
		return
	case ir.LaneMulAdd:
		s.vector(i, size, 0, args[2], x, y)
	case ir.LanePopcnt:
		s.addPairs(size, s.vector(i, 1, 0, x))
	case ir.LaneCarrylessMul:
		if n&1 != n>>1 {
			y = s.vector(vdupLane, size, n>>1, y)
		}
		s.vector(i.onHalf(n&1), size, 0, x, y)
	case ir.LaneEncrypt, ir.LaneEncryptLast, ir.LaneDecrypt, ir.LaneDecryptLast:
		s.cipherRound(op, x, y)
	case ir.LaneBlend:
		s.blend(v, args)
	case ir.LaneAndNot:
		s.vector(i, size, 0, y, x)
	case ir.LaneMulHigh, ir.LaneMulHighS:
		s.vector(vuzp2, size, 0, s.vector(i, size, 0, x, y), s.vector(i.onHalf(1), size, 0, x, y))
	case ir.LaneMulLow, ir.LaneMulLowS:
		s.vector(i, size/2, 0, s.vector(vxtn, size/2, 0, x), s.vector(vxtn, size/2, 0, y))
	case ir.LaneShrLBy, ir.LaneShrABy, ir.LaneShrLEach, ir.LaneShrAEach:
		s.vector(i, size, 0, x, s.vector(vneg, size, 0, y))
	case ir.LanePick:
		s.pick(x, y, n)
	case ir.LaneReverse:
		if size < 8 {
			x = s.vector(i, size, 0, x)
		}
		s.vector(vext, 1, 8, x, x)
	case ir.LaneDown:
		s.vector(i, size, n, x, x)
	case ir.LaneWiden, ir.LaneWidenU, ir.LaneZip, ir.LaneMulWide, ir.LaneMulWideU:
		s.vector(i.onHalf(n), size, 0, x, y)
	case ir.LaneWideFloat:
		s.vector(vscvtf, 8, 0, s.vector(i.onHalf(n), size, 0, x))
	case ir.LaneNarrow, ir.LaneUpper, ir.LaneSaturate, ir.LaneSaturateU:
		if i == vuzp1 || i == vuzp2 {
			s.vector(i, size/2, 0, x, y)
			break
		}
		s.vector(i.onHalf(1), size/2, 0, s.vector(i, size/2, 0, x), y)
	case ir.LaneNarrowToInt:
		s.vector(vsqxtn2, 4, 0, s.vector(vsqxtn, 4, 0, s.vector(i, size, 0, x)), s.vector(i, size, 0, y))
	case ir.LaneSumBytes:
		s.addPairs(8, x)
	case ir.LaneDot:
		s.vector(vaddp, 4, 0, s.vector(vsmull, size, 0, x, y), s.vector(vsmull2, size, 0, x, y))
	default:
		s.vector(i, size, n, args[:]...)
	}
	s.RenameResult(dst)
}

// blend overwrites an operand that nothing else needs, if it has one.
func (s selector) blend(v *ssa.Value, args [3]mach.VReg) {
	isSpent := func(i int) bool { return s.Value(v.Args[i]).Block == v.Block && s.Uses(v.Args[i]) == 1 }
	switch mask, yes, no := args[0], args[1], args[2]; {
	case isSpent(0) || !isSpent(1) && !isSpent(2):
		s.vector(vbsl, 1, 0, mask, yes, no)
	case isSpent(2):
		s.vector(vbit, 1, 0, no, yes, mask)
	default:
		s.vector(vbif, 1, 0, yes, no, mask)
	}
}

// accumulating has the instructions that add the result of an operation to another vector.
var accumulating = [ir.NumLaneOps]simd{
	ir.LaneMul: vmla, ir.LaneMulWide: vsmlal, ir.LaneMulWideU: vumlal,
	ir.LaneWiden: vsaddw, ir.LaneWidenU: vuaddw, ir.LaneSumPairs: vsadalp, ir.LaneSumPairsU: vuadalp,
}

// accumulate selects a sum of integers that computes one of its terms itself.
func (s selector) accumulate(v *ssa.Value) bool {
	if !v.IsLanes(ir.LaneAdd) || v.From.IsFloat() {
		return false
	}
	for _, side := range [...]int{1, 0} {
		term := s.Value(v.Args[side])
		if term.Op != ssa.Lanes || !s.Foldable(v.Args[side]) {
			continue
		}
		if c := s.F.LaneCall(term); accumulating[c.Op] != 0 && c.Result().Lane() == v.From {
			total, args := s.Reg(v.Args[1-side]), s.Regs(term)
			s.vector(accumulating[c.Op].onHalf(int64(c.N)), mach.Size(c.Lane), 0, total, args[0], args[1])
			return true
		}
	}
	return false
}

// addPairs sums the bytes of each lane of a size.
func (s selector) addPairs(size uint8, x mach.VReg) {
	for from := uint8(1); from < size; from *= 2 {
		x = s.vector(vuaddlp, from, 0, x)
	}
}

// cipherRound gives the machine no key, since it would add that first and not last.
func (s selector) cipherRound(op ir.LaneOp, x, key mach.VReg) {
	x = s.vector(integerLanes[op], 1, 0, x, s.VectorReg(ir.BlockSize, ir.VectorBits{}))
	switch op {
	case ir.LaneEncrypt:
		x = s.vector(vaesmc, 1, 0, x)
	case ir.LaneDecrypt:
		x = s.vector(vaesimc, 1, 0, x)
	}
	s.vector(veor, 1, 0, x, key)
}

// multiplyByLane selects a product of floats that spreads one of its factors itself.
func (s selector) multiplyByLane(v *ssa.Value) bool {
	if !v.IsLanes(ir.LaneMul) && !v.IsLanes(ir.LaneMulAdd) || !v.From.IsFloat() {
		return false
	}
	for side, factor := range v.Args[:2] {
		spread := s.Value(factor)
		op, lane := spread.LaneOp()
		if spread.Op != ssa.Lanes || op != ir.LaneSpread || spread.From != v.From || spread.Block != v.Block {
			continue
		}
		if x, y := s.Reg(v.Args[1-side]), s.Reg(spread.Args[0]); v.Args[2] == 0 {
			s.vector(vfmulLane, mach.Size(v.From), lane, x, y)
		} else {
			s.vector(vfmlaLane, mach.Size(v.From), lane, s.Reg(v.Args[2]), x, y)
		}
		return true
	}
	return false
}

func (s selector) pick(x, y mach.VReg, lanes int64) {
	switch lanes {
	case 0:
		s.vector(vzip1, 8, 0, x, y)
	case 1:
		s.vector(vext, 1, 8, x, y)
	case 2:
		s.vector(vzip1, 8, 0, x, s.vector(vdupLane, 8, 1, y))
	default:
		s.vector(vzip2, 8, 0, x, y)
	}
}
