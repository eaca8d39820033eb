package arm64

import (
	"encoding/binary"
	"math/bits"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/mach"
	"github.com/cmmc/cmmc/lower/ssa"
)

// simd is an Advanced SIMD instruction. golang-asm lacks most of them.
type simd uint8

const (
	vadd simd = iota + 1
	vsub
	vmul
	vneg
	vabs
	vsmin
	vsmax
	vumin
	vumax
	vcmeq
	vcmgt
	vcmhi
	vand
	vbic
	vorr
	veor
	vbsl
	vmov
	vshl
	vushr
	vsshr
	vushl
	vsshl
	vfadd
	vfsub
	vfmul
	vfmulLane
	vfdiv
	vfsqrt
	vfneg
	vfabs
	vfcmeq
	vfcmgt
	vfcmge
	vscvtf
	vfcvtzs
	vdupWord
	vdupLane
	vzip1
	vzip2
	vuzp1
	vuzp2
	vrev64
	vext
	vsxtl
	vsxtl2
	vuxtl
	vuxtl2
	vfcvtl
	vfcvtl2
	vsmull
	vsmull2
	vumull
	vumull2
	vfcvtn
	vshrn
	vxtn
	vsqxtn
	vsqxtun
	vuaddlp
	vmovi
	numSIMD
)

// sizing says how an instruction holds the size of a lane, and its immediate.
type sizing uint8

const (
	unsized     sizing = iota // written with lanes of bytes
	intSized                  //
	floatSized                //
	leftShift                 //
	rightShift                //
	laneIndex                 //
	factorIndex               // of floats
	byteIndex                 // written with lanes of bytes, as is the next
	byteValue                 //
)

// simdInstructions gives operands as letters. d, n and m are vectors; D has lanes twice as wide, and
// N too; x, y and z are the low halves of d, n and m; w is n as an integer register, l and k are lane imm of
// n and m, and i is imm.
var simdInstructions = [numSIMD]struct {
	name, operands string
	sizing         sizing
	opcode         uint32
}{
	vadd: {"add", "dnm", intSized, 0x4e208400}, vsub: {"sub", "dnm", intSized, 0x6e208400},
	vmul: {"mul", "dnm", intSized, 0x4e209c00},
	vneg: {"neg", "dn", intSized, 0x6e20b800}, vabs: {"abs", "dn", intSized, 0x4e20b800},
	vsmin: {"smin", "dnm", intSized, 0x4e206c00}, vsmax: {"smax", "dnm", intSized, 0x4e206400},
	vumin: {"umin", "dnm", intSized, 0x6e206c00}, vumax: {"umax", "dnm", intSized, 0x6e206400},
	vcmeq: {"cmeq", "dnm", intSized, 0x6e208c00}, vcmgt: {"cmgt", "dnm", intSized, 0x4e203400},
	vcmhi: {"cmhi", "dnm", intSized, 0x6e203400},
	vand:  {"and", "dnm", unsized, 0x4e201c00}, vbic: {"bic", "dnm", unsized, 0x4e601c00},
	vorr: {"orr", "dnm", unsized, 0x4ea01c00}, veor: {"eor", "dnm", unsized, 0x6e201c00},
	vbsl: {"bsl", "dnm", unsized, 0x6e601c00}, vmov: {"mov", "dn", unsized, 0x4ea01c00},
	vshl: {"shl", "dni", leftShift, 0x4f005400}, vushr: {"ushr", "dni", rightShift, 0x6f000400},
	vsshr: {"sshr", "dni", rightShift, 0x4f000400},
	vushl: {"ushl", "dnm", intSized, 0x6e204400}, vsshl: {"sshl", "dnm", intSized, 0x4e204400},

	vfadd: {"fadd", "dnm", floatSized, 0x4e20d400}, vfsub: {"fsub", "dnm", floatSized, 0x4ea0d400},
	vfmul: {"fmul", "dnm", floatSized, 0x6e20dc00}, vfdiv: {"fdiv", "dnm", floatSized, 0x6e20fc00},
	vfmulLane: {"fmul", "dnk", factorIndex, 0x4f809000},
	vfsqrt:    {"fsqrt", "dn", floatSized, 0x6ea1f800},
	vfneg:     {"fneg", "dn", floatSized, 0x6ea0f800}, vfabs: {"fabs", "dn", floatSized, 0x4ea0f800},
	vfcmeq: {"fcmeq", "dnm", floatSized, 0x4e20e400}, vfcmgt: {"fcmgt", "dnm", floatSized, 0x6ea0e400},
	vfcmge: {"fcmge", "dnm", floatSized, 0x6e20e400},
	vscvtf: {"scvtf", "dn", floatSized, 0x4e21d800}, vfcvtzs: {"fcvtzs", "dn", floatSized, 0x4ea1b800},

	vdupWord: {"dup", "dw", laneIndex, 0x4e000c00}, vdupLane: {"dup", "dl", laneIndex, 0x4e000400},
	vzip1: {"zip1", "dnm", intSized, 0x4e003800}, vzip2: {"zip2", "dnm", intSized, 0x4e007800},
	vuzp1: {"uzp1", "dnm", intSized, 0x4e001800}, vrev64: {"rev64", "dn", intSized, 0x4e200800},
	vuzp2: {"uzp2", "dnm", intSized, 0x4e005800}, vext: {"ext", "dnmi", byteIndex, 0x6e000000},
	vsxtl: {"sxtl", "Dy", leftShift, 0x0f00a400}, vsxtl2: {"sxtl2", "Dn", leftShift, 0x4f00a400},
	vuxtl: {"uxtl", "Dy", leftShift, 0x2f00a400}, vuxtl2: {"uxtl2", "Dn", leftShift, 0x6f00a400},
	vfcvtl: {"fcvtl", "Dy", floatSized, 0x0e617800}, vfcvtl2: {"fcvtl2", "Dn", floatSized, 0x4e617800},
	vsmull: {"smull", "Dyz", intSized, 0x0e20c000}, vsmull2: {"smull2", "Dnm", intSized, 0x4e20c000},
	vumull: {"umull", "Dyz", intSized, 0x2e20c000}, vumull2: {"umull2", "Dnm", intSized, 0x6e20c000},
	vshrn: {"shrn", "xNi", rightShift, 0x0f008400},
	vxtn:  {"xtn", "xN", intSized, 0x0e212800}, vsqxtun: {"sqxtun", "xN", intSized, 0x2e212800},
	vfcvtn: {"fcvtn", "xN", floatSized, 0x0e616800}, vsqxtn: {"sqxtn", "xN", intSized, 0x0e214800},
	vuaddlp: {"uaddlp", "Dn", intSized, 0x6e202800}, vmovi: {"movi", "di", byteValue, 0x4f00e400},
}

// These have the first instruction of each operation. Most need no other.
var (
	integerLanes = [ssa.NumLaneOps]simd{
		ssa.LaneAdd: vadd, ssa.LaneSub: vsub, ssa.LaneMul: vmul, ssa.LaneNeg: vneg, ssa.LaneAbs: vabs,
		ssa.LaneMin: vsmin, ssa.LaneMax: vsmax, ssa.LaneMinU: vumin, ssa.LaneMaxU: vumax,
		ssa.LaneEqual: vcmeq, ssa.LaneGreater: vcmgt, ssa.LaneGreaterU: vcmhi,
		ssa.LaneAnd: vand, ssa.LaneAndNot: vbic, ssa.LaneOr: vorr, ssa.LaneXor: veor, ssa.LaneBlend: vbsl,
		ssa.LaneShl: vshl, ssa.LaneShrL: vushr, ssa.LaneShrA: vsshr,
		ssa.LaneShlBy: vushl, ssa.LaneShrLBy: vushl, ssa.LaneShrABy: vsshl,
		ssa.LaneMulShort: vmul, ssa.LaneMulHigh: vumull, ssa.LaneMulLow: vumull, ssa.LaneSaturate: vsqxtn,
		ssa.LaneFromWord: vdupWord, ssa.LaneFirst: vmov, ssa.LaneSplat: vdupWord, ssa.LaneSpread: vdupLane,
		ssa.LaneZip: vzip1, ssa.LanePick: vzip1, ssa.LaneReverse: vrev64, ssa.LaneDown: vext,
		ssa.LaneWiden: vsxtl, ssa.LaneWidenU: vuxtl, ssa.LaneNarrow: vuzp1, ssa.LaneUpper: vuzp2,
		ssa.LaneToFloat: vscvtf, ssa.LaneWideFloat: vsxtl, ssa.LaneSumBytes: vuaddlp, ssa.LaneDot: vsmull,
	}
	floatLanes = [ssa.NumLaneOps]simd{
		ssa.LaneAdd: vfadd, ssa.LaneSub: vfsub, ssa.LaneMul: vfmul, ssa.LaneDiv: vfdiv,
		ssa.LaneSqrt: vfsqrt, ssa.LaneNeg: vfneg, ssa.LaneAbs: vfabs,
		ssa.LaneEqual: vfcmeq, ssa.LaneGreater: vfcmgt, ssa.LaneAtLeast: vfcmge,
		ssa.LaneAnd: vand, ssa.LaneAndNot: vbic, ssa.LaneOr: vorr, ssa.LaneXor: veor, ssa.LaneBlend: vbsl,
		ssa.LaneFirst: vmov, ssa.LaneSpread: vdupLane, ssa.LaneZip: vzip1, ssa.LanePick: vzip1, ssa.LaneReverse: vrev64,
		ssa.LaneWiden: vfcvtl, ssa.LaneNarrow: vfcvtn, ssa.LaneToInt: vfcvtzs, ssa.LaneNarrowToInt: vfcvtzs,
	}
)

func simdOf(op ssa.LaneOp, lane ir.Type) simd {
	if lane.IsFloat() {
		return floatLanes[op]
	}
	return integerLanes[op]
}

// onHalf is i, which reads the lower halves of its operands, or if n is 1 its form for the upper halves.
func (i simd) onHalf(n int64) simd {
	if n == 0 {
		return i
	}
	return [...]simd{vzip1: vzip2, vsxtl: vsxtl2, vuxtl: vuxtl2, vfcvtl: vfcvtl2}[i]
}

func laneCost(op ssa.LaneOp, lane ir.Type) int {
	switch i := simdOf(op, lane); {
	case i == 0, lane == ir.I64 && (i == vmul || i == vsmin || i == vsmax || i == vumin || i == vumax):
		return 0
	case op == ssa.LaneReverse, op == ssa.LaneWideFloat, op == ssa.LaneShrLBy, op == ssa.LaneShrABy:
		return 2
	case i == vfcvtn, i == vsqxtn, i == vumull, op == ssa.LaneSumBytes, op == ssa.LaneDot:
		return 3
	case op == ssa.LaneNarrowToInt:
		return 5
	}
	return 1
}

// vector emits an instruction, and returns the register of its result.
func (s selector) vector(i simd, size uint8, imm int64, sources ...mach.VReg) mach.VReg {
	dst, role := s.NewVector(), mach.Def
	if i == vbsl {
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
	if s.multiplyByLane(v) {
		s.RenameResult(dst)
		return
	}
	args := s.Regs(v)
	op, n := v.LaneOp()
	switch i, size, x, y := simdOf(op, v.From), mach.Size(v.From), args[0], args[1]; op {
	case ssa.LaneFirst:
		s.plain(fmovToInt, v.Type, dst, x)
		return
	case ssa.LaneBits:
		s.plain(fmovToInt, v.Type, dst, s.vector(vshrn, 1, 4, x))
		return
	case ssa.LaneAndNot:
		s.vector(i, size, 0, y, x)
	case ssa.LaneMulHigh:
		s.vector(vuzp2, size, 0, s.vector(i, size, 0, x, y), s.vector(vumull2, size, 0, x, y))
	case ssa.LaneMulLow:
		s.vector(i, size/2, 0, s.vector(vxtn, size/2, 0, x), s.vector(vxtn, size/2, 0, y))
	case ssa.LaneShrLBy, ssa.LaneShrABy:
		s.vector(i, size, 0, x, s.vector(vneg, size, 0, y))
	case ssa.LanePick:
		s.pick(x, y, n)
	case ssa.LaneReverse:
		if size < 8 {
			x = s.vector(i, size, 0, x)
		}
		s.vector(vext, 1, 8, x, x)
	case ssa.LaneDown:
		s.vector(i, size, n, x, x)
	case ssa.LaneWiden, ssa.LaneWidenU, ssa.LaneZip:
		s.vector(i.onHalf(n), size, 0, x, y)
	case ssa.LaneWideFloat:
		s.vector(vscvtf, 8, 0, s.vector(i.onHalf(n), size, 0, x))
	case ssa.LaneNarrow, ssa.LaneUpper, ssa.LaneSaturate:
		if i == vuzp1 || i == vuzp2 {
			s.vector(i, size/2, 0, x, y)
			break
		}
		if n == ssa.FitsUnsigned {
			i = vsqxtun
		}
		s.vector(vzip1, 8, 0, s.vector(i, size/2, 0, x), s.vector(i, size/2, 0, y))
	case ssa.LaneNarrowToInt:
		s.vector(vzip1, 8, 0, s.vector(vsqxtn, 4, 0, s.vector(i, size, 0, x)), s.vector(vsqxtn, 4, 0, s.vector(i, size, 0, y)))
	case ssa.LaneSumBytes:
		for ; size < 8; size *= 2 {
			x = s.vector(i, size, 0, x)
		}
	case ssa.LaneDot:
		s.vector(vadd, 4, 0, s.vector(vsmull, size, 0, x, y), s.vector(vsmull2, size, 0, x, y))
	default:
		s.vector(i, size, n, args[:]...)
	}
	s.RenameResult(dst)
}

// multiplyByLane selects a product of floats that spreads one of its factors itself.
func (s selector) multiplyByLane(v *ssa.Value) bool {
	if op, _ := v.LaneOp(); op != ssa.LaneMul || !v.From.IsFloatOrVector() {
		return false
	}
	for side, factor := range v.Args[:2] {
		spread := s.Value(factor)
		op, lane := spread.LaneOp()
		if spread.Op == ssa.Lanes && op == ssa.LaneSpread && spread.From == v.From && spread.Block == v.Block {
			s.vector(vfmulLane, mach.Size(v.From), lane, s.Reg(v.Args[1-side]), s.Reg(spread.Args[0]))
			return true
		}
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

func (b *backend) emitVector(i inst) {
	if simd(i.op) == vbsl {
		b.MoveVector(i.d, i.n)
		i.n, i.m = i.m, i.a
	}
	b.putVector(simd(i.op), i.size, i.imm, i.d, i.n, i.m)
}

// vectorInst is an instruction on lanes of a size, as it is recorded for a listing.
type vectorInst struct {
	op      simd
	size    uint8
	d, n, m abi.Reg
	imm     int64
}

func (e *encoder) putVector(i simd, size uint8, imm int64, d, n, m abi.Reg) {
	about := &simdInstructions[i]
	word := about.opcode | uint32(d&31) | uint32(n&31)<<5 | uint32(m&31)<<16
	switch k, width := uint32(imm), 8*uint32(size); about.sizing {
	case unsized:
		size = 1
	case intSized:
		word |= uint32(bits.TrailingZeros8(size)) << 22
	case floatSized:
		word |= uint32(size/8) << 22
	case leftShift:
		word |= (width + k) << 16
	case rightShift:
		word |= (2*width - k) << 16
	case laneIndex:
		word |= (2*k + 1) * uint32(size) << 16
	case factorIndex:
		k *= uint32(size / 4)
		word |= uint32(size/8)<<22 | k>>1<<11 | k&1<<21
	case byteIndex:
		word |= k << 11
	case byteValue:
		word |= k>>5<<16 | k&31<<5
	}
	if e.buf.Recording {
		e.buf.Record(&vectorInst{i, size, d, n, m, imm})
	}
	e.buf.Bytes = binary.LittleEndian.AppendUint32(e.buf.Bytes, word)
}

func (b *backend) MoveVector(dst, src abi.Reg) {
	if dst != src {
		b.putVector(vmov, 1, 0, dst, src, src)
	}
}

func (b *backend) LoadVector(dst abi.Reg, from mach.Address) {
	b.access(qldr, ssa.VectorSize, dst, from)
}

func (b *backend) StoreVector(to mach.Address, src abi.Reg) { b.access(qstr, ssa.VectorSize, src, to) }

func (b *backend) ConstVector(dst abi.Reg, bits ssa.VectorBits) {
	if bits == ssa.Repeated(ir.I8, bits[0]) {
		b.putVector(vmovi, 1, int64(uint8(bits[0])), dst, 0, 0)
		return
	}
	b.LabelAddress(addressTemp, b.buf.Constant(bits[0], bits[1]))
	b.LoadVector(dst, mach.At(addressTemp, 0))
}
