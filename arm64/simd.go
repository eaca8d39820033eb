package arm64

import (
	"encoding/binary"
	"math/bits"
	"strings"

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
	vmla
	vbit
	vbif
	vsmlal
	vsmlal2
	vumlal
	vumlal2
	vsaddw
	vsaddw2
	vuaddw
	vuaddw2
	vsaddlp
	vsadalp
	vuadalp
	vsqxtn2
	vsqxtun2
	vfcvtn2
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
	encoding       uint32 // by its class: see simd_classes.go
}{
	vadd:    {"add", "dnm", intSized, threeSame(0, 0b00, 0b10000)},
	vsub:    {"sub", "dnm", intSized, threeSame(1, 0b00, 0b10000)},
	vmul:    {"mul", "dnm", intSized, threeSame(0, 0b00, 0b10011)},
	vsmin:   {"smin", "dnm", intSized, threeSame(0, 0b00, 0b01101)},
	vsmax:   {"smax", "dnm", intSized, threeSame(0, 0b00, 0b01100)},
	vumin:   {"umin", "dnm", intSized, threeSame(1, 0b00, 0b01101)},
	vumax:   {"umax", "dnm", intSized, threeSame(1, 0b00, 0b01100)},
	vcmeq:   {"cmeq", "dnm", intSized, threeSame(1, 0b00, 0b10001)},
	vcmgt:   {"cmgt", "dnm", intSized, threeSame(0, 0b00, 0b00110)},
	vcmhi:   {"cmhi", "dnm", intSized, threeSame(1, 0b00, 0b00110)},
	vand:    {"and", "dnm", unsized, threeSame(0, 0b00, 0b00011)},
	vbic:    {"bic", "dnm", unsized, threeSame(0, 0b01, 0b00011)},
	vorr:    {"orr", "dnm", unsized, threeSame(0, 0b10, 0b00011)},
	veor:    {"eor", "dnm", unsized, threeSame(1, 0b00, 0b00011)},
	vbsl:    {"bsl", "dnm", unsized, threeSame(1, 0b01, 0b00011)},
	vmov:    {"mov", "dn", unsized, threeSame(0, 0b10, 0b00011)},
	vushl:   {"ushl", "dnm", intSized, threeSame(1, 0b00, 0b01000)},
	vsshl:   {"sshl", "dnm", intSized, threeSame(0, 0b00, 0b01000)},
	vsqadd:  {"sqadd", "dnm", intSized, threeSame(0, 0b00, 0b00001)},
	vuqadd:  {"uqadd", "dnm", intSized, threeSame(1, 0b00, 0b00001)},
	vsqsub:  {"sqsub", "dnm", intSized, threeSame(0, 0b00, 0b00101)},
	vuqsub:  {"uqsub", "dnm", intSized, threeSame(1, 0b00, 0b00101)},
	vurhadd: {"urhadd", "dnm", intSized, threeSame(1, 0b00, 0b00010)},
	vaddp:   {"addp", "dnm", intSized, threeSame(0, 0b00, 0b10111)},
	vmla:    {"mla", "dnm", intSized, threeSame(0, 0b00, 0b10010)},
	vbit:    {"bit", "dnm", unsized, threeSame(1, 0b10, 0b00011)},
	vbif:    {"bif", "dnm", unsized, threeSame(1, 0b11, 0b00011)},

	vfadd:  {"fadd", "dnm", floatSized, threeSame(0, 0b00, 0b11010)},
	vfsub:  {"fsub", "dnm", floatSized, threeSame(0, 0b10, 0b11010)},
	vfmul:  {"fmul", "dnm", floatSized, threeSame(1, 0b00, 0b11011)},
	vfdiv:  {"fdiv", "dnm", floatSized, threeSame(1, 0b00, 0b11111)},
	vfcmeq: {"fcmeq", "dnm", floatSized, threeSame(0, 0b00, 0b11100)},
	vfcmgt: {"fcmgt", "dnm", floatSized, threeSame(1, 0b10, 0b11100)},
	vfcmge: {"fcmge", "dnm", floatSized, threeSame(1, 0b00, 0b11100)},
	vfmla:  {"fmla", "dnm", floatSized, threeSame(0, 0b00, 0b11001)},

	vneg:     {"neg", "dn", intSized, twoRegisters(1, 0b00, 0b01011)},
	vabs:     {"abs", "dn", intSized, twoRegisters(0, 0b00, 0b01011)},
	vfsqrt:   {"fsqrt", "dn", floatSized, twoRegisters(1, 0b10, 0b11111)},
	vfneg:    {"fneg", "dn", floatSized, twoRegisters(1, 0b10, 0b01111)},
	vfabs:    {"fabs", "dn", floatSized, twoRegisters(0, 0b10, 0b01111)},
	vscvtf:   {"scvtf", "dn", floatSized, twoRegisters(0, 0b00, 0b11101)},
	vfcvtzs:  {"fcvtzs", "dn", floatSized, twoRegisters(0, 0b10, 0b11011)},
	vrev64:   {"rev64", "dn", intSized, twoRegisters(0, 0b00, 0b00000)},
	vfcvtl:   {"fcvtl", "Dy", floatSized, twoRegisters(0, 0b01, 0b10111)},
	vfcvtl2:  {"fcvtl2", "Dn", floatSized, twoRegisters(0, 0b01, 0b10111)},
	vxtn:     {"xtn", "xN", intSized, twoRegisters(0, 0b00, 0b10010)},
	vsqxtun:  {"sqxtun", "xN", intSized, twoRegisters(1, 0b00, 0b10010)},
	vfcvtn:   {"fcvtn", "xN", floatSized, twoRegisters(0, 0b01, 0b10110)},
	vsqxtn:   {"sqxtn", "xN", intSized, twoRegisters(0, 0b00, 0b10100)},
	vuaddlp:  {"uaddlp", "Dn", intSized, twoRegisters(1, 0b00, 0b00010)},
	vcnt:     {"cnt", "dn", unsized, twoRegisters(0, 0b00, 0b00101)},
	vfrintm:  {"frintm", "dn", floatSized, twoRegisters(0, 0b00, 0b11001)},
	vfrintp:  {"frintp", "dn", floatSized, twoRegisters(0, 0b10, 0b11000)},
	vfrintz:  {"frintz", "dn", floatSized, twoRegisters(0, 0b10, 0b11001)},
	vfrintn:  {"frintn", "dn", floatSized, twoRegisters(0, 0b00, 0b11000)},
	vsaddlp:  {"saddlp", "Dn", intSized, twoRegisters(0, 0b00, 0b00010)},
	vsadalp:  {"sadalp", "Dn", intSized, twoRegisters(0, 0b00, 0b00110)},
	vuadalp:  {"uadalp", "Dn", intSized, twoRegisters(1, 0b00, 0b00110)},
	vsqxtn2:  {"sqxtn2", "dN", intSized, twoRegisters(0, 0b00, 0b10100)},
	vsqxtun2: {"sqxtun2", "dN", intSized, twoRegisters(1, 0b00, 0b10010)},
	vfcvtn2:  {"fcvtn2", "dN", floatSized, twoRegisters(0, 0b01, 0b10110)},

	vsmull:  {"smull", "Dyz", intSized, threeDifferent(0, 0b1100)},
	vsmull2: {"smull2", "Dnm", intSized, threeDifferent(0, 0b1100)},
	vumull:  {"umull", "Dyz", intSized, threeDifferent(1, 0b1100)},
	vumull2: {"umull2", "Dnm", intSized, threeDifferent(1, 0b1100)},
	vpmull:  {"pmull", "Dyz", intSized, threeDifferent(0, 0b1110)},
	vpmull2: {"pmull2", "Dnm", intSized, threeDifferent(0, 0b1110)},
	vsmlal:  {"smlal", "Dyz", intSized, threeDifferent(0, 0b1000)},
	vsmlal2: {"smlal2", "Dnm", intSized, threeDifferent(0, 0b1000)},
	vumlal:  {"umlal", "Dyz", intSized, threeDifferent(1, 0b1000)},
	vumlal2: {"umlal2", "Dnm", intSized, threeDifferent(1, 0b1000)},
	vsaddw:  {"saddw", "DNz", intSized, threeDifferent(0, 0b0001)},
	vsaddw2: {"saddw2", "DNm", intSized, threeDifferent(0, 0b0001)},
	vuaddw:  {"uaddw", "DNz", intSized, threeDifferent(1, 0b0001)},
	vuaddw2: {"uaddw2", "DNm", intSized, threeDifferent(1, 0b0001)},

	vshl:   {"shl", "dni", leftShift, shiftByImmediate(0, 0b01010)},
	vushr:  {"ushr", "dni", rightShift, shiftByImmediate(1, 0b00000)},
	vsshr:  {"sshr", "dni", rightShift, shiftByImmediate(0, 0b00000)},
	vsxtl:  {"sxtl", "Dy", leftShift, shiftByImmediate(0, 0b10100)},
	vsxtl2: {"sxtl2", "Dn", leftShift, shiftByImmediate(0, 0b10100)},
	vuxtl:  {"uxtl", "Dy", leftShift, shiftByImmediate(1, 0b10100)},
	vuxtl2: {"uxtl2", "Dn", leftShift, shiftByImmediate(1, 0b10100)},
	vshrn:  {"shrn", "xNi", rightShift, shiftByImmediate(0, 0b10000)},

	vfmulLane:    {"fmul", "dnk", factorIndex, byElement(0, 0b10, 0b1001)},
	vdupWord:     {"dup", "dw", laneIndex, laneCopy(0b0001)},
	vdupLane:     {"dup", "dl", laneIndex, laneCopy(0b0000)},
	vzip1:        {"zip1", "dnm", intSized, permute(0b011)},
	vzip2:        {"zip2", "dnm", intSized, permute(0b111)},
	vuzp1:        {"uzp1", "dnm", intSized, permute(0b001)},
	vuzp2:        {"uzp2", "dnm", intSized, permute(0b101)},
	vext:         {"ext", "dnmi", byteIndex, vectorExtract},
	vmovi:        {"movi", "di", byteValue, modifiedImmediate(0, 0b1110)},
	vaddv:        {"addv", "sn", intSized, acrossLanes(0, 0b11011)},
	vtbl:         {"tbl", "dtm", unsized, tableLookup},
	vfmlaLane:    {"fmla", "dnk", factorIndex, byElement(0, 0b10, 0b0001)},
	vaese:        {"aese", "dn", unsized, cryptoAES(0b00100)},
	vaesd:        {"aesd", "dn", unsized, cryptoAES(0b00101)},
	vaesmc:       {"aesmc", "dn", unsized, cryptoAES(0b00110)},
	vaesimc:      {"aesimc", "dn", unsized, cryptoAES(0b00111)},
	vcrc32c:      {"crc32c", "c", crcSized, twoSources(0b010100)},
	readFeatures: {"mrs", "f", unsized, systemRegister(3, 0, 0, 6, 0)},
}

// readsResult reports whether i has one more source than its row says, which comes first and is overwritten.
func (i simd) readsResult() bool {
	switch i {
	case vbsl, vbit, vbif, vmla, vfmla, vfmlaLane, vsmlal, vsmlal2, vumlal, vumlal2, vsadalp, vuadalp,
		vsqxtn2, vsqxtun2, vfcvtn2, vaese, vaesd:
		return true
	}
	return false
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
	word := about.encoding | uint32(d&31) | uint32(n&31)<<5 | uint32(m&31)<<16
	if !strings.ContainsAny(about.operands, "xyzcf") {
		word |= wholeVectors
	}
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
