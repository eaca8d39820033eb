package arm64

import (
	"encoding/binary"
	"math/bits"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/mach"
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
	vsqadd
	vuqadd
	vsqsub
	vuqsub
	vurhadd
	vaddp
	vaddv
	vcnt
	vtbl
	vfmla
	vfmlaLane
	vfrintm
	vfrintp
	vfrintz
	vfrintn
	vpmull
	vpmull2
	vaese
	vaesd
	vaesmc
	vaesimc
	vcrc32c
	readFeatures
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
	crcSized                  // that of its last operand
	byteIndex                 // written with lanes of bytes, as is the next
	byteValue                 //
)

// simdInstructions gives operands as letters. d, n and m are vectors; D has lanes twice as wide, and
// N too; x, y and z are the low halves of d, n and m; w is n as an integer register, l and k are lane imm of
// n and m, and i is imm. s is d as a scalar, t is n as a table, and c is the three integers of a checksum.
// f is d as an integer, and the register that describes the processor.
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

	vsqadd: {"sqadd", "dnm", intSized, 0x4e200c00}, vuqadd: {"uqadd", "dnm", intSized, 0x6e200c00},
	vsqsub: {"sqsub", "dnm", intSized, 0x4e202c00}, vuqsub: {"uqsub", "dnm", intSized, 0x6e202c00},
	vurhadd: {"urhadd", "dnm", intSized, 0x6e201400}, vcnt: {"cnt", "dn", unsized, 0x4e205800},
	vaddp: {"addp", "dnm", intSized, 0x4e20bc00}, vaddv: {"addv", "sn", intSized, 0x4e31b800},
	vtbl: {"tbl", "dtm", unsized, 0x4e000000}, vfmla: {"fmla", "dnm", floatSized, 0x4e20cc00},
	vfmlaLane: {"fmla", "dnk", factorIndex, 0x4f801000},
	vfrintm:   {"frintm", "dn", floatSized, 0x4e219800}, vfrintp: {"frintp", "dn", floatSized, 0x4ea18800},
	vfrintz: {"frintz", "dn", floatSized, 0x4ea19800}, vfrintn: {"frintn", "dn", floatSized, 0x4e218800},

	vpmull: {"pmull", "Dyz", intSized, 0x0e20e000}, vpmull2: {"pmull2", "Dnm", intSized, 0x4e20e000},
	vaese: {"aese", "dn", unsized, 0x4e284800}, vaesd: {"aesd", "dn", unsized, 0x4e285800},
	vaesmc: {"aesmc", "dn", unsized, 0x4e286800}, vaesimc: {"aesimc", "dn", unsized, 0x4e287800},
	vcrc32c: {"crc32c", "c", crcSized, 0x1ac05000}, readFeatures: {"mrs", "f", unsized, 0xd5380600},
}

// readsResult reports whether i has one more source than its row says, which comes first and is overwritten.
func (i simd) readsResult() bool {
	return i == vbsl || i == vfmla || i == vfmlaLane || i == vaese || i == vaesd
}

func (b *backend) emitVector(i inst) {
	if simd(i.op).readsResult() {
		b.MoveVector(i.d, i.n, ir.BlockSize)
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
	case crcSized:
		word |= uint32(size/8)<<31 | uint32(bits.TrailingZeros8(size))<<10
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

func (b *backend) MoveVector(dst, src abi.Reg, _ int) {
	if dst != src {
		b.putVector(vmov, 1, 0, dst, src, src)
	}
}

func (b *backend) LoadVector(dst abi.Reg, from mach.Address, _ int) {
	b.access(qldr, ir.BlockSize, dst, from)
}

func (b *backend) StoreVector(to mach.Address, src abi.Reg, _ int) {
	b.access(qstr, ir.BlockSize, src, to)
}

func (b *backend) ConstVector(dst abi.Reg, bits ir.VectorBits, bytes int) {
	if bits == ir.Repeated(ir.I8, bits[0]).Part(0, bytes) {
		b.putVector(vmovi, 1, int64(uint8(bits[0])), dst, 0, 0)
		return
	}
	b.LabelAddress(addressTemp, b.buf.Constant(bits[0], bits[1]))
	b.LoadVector(dst, mach.At(addressTemp, 0), bytes)
}

func (*backend) BeginProcedure(int) {}

func (*backend) EndWideVectors() {}
