package amd64

import (
	"math/bits"
	"strings"
)

// simd is an instruction of SSE or AVX, at any of its sizes of lane. One row gives both its encodings.
type simd uint8

const (
	movups simd = iota + 1
	movupsStore
	movaps
	movapsBackwards
	movToVector
	movFromVector
	pmaskmov
	pmaskmovStore
	padd
	psub
	padds
	paddus
	psubs
	psubus
	pavg
	pabs
	pmull
	pmulhw
	pmulhuw
	pmuldq
	pmuludq
	pmaddwd
	pmaddubsw
	psadbw
	pand
	pandn
	por
	pxor
	pblendvb
	pblendd
	blendvp
	pcmpeq
	pcmpgt
	pmins
	pmaxs
	pminu
	pmaxu
	psll
	psrl
	psra
	psllBy
	psrlBy
	psraBy
	psllv
	psrlv
	psrav
	pslldq
	psrldq
	palignr
	punpckl
	punpckh
	packss
	packus
	pmovsx
	pmovzx
	pmovsxTwice
	pmovzxTwice
	pshufb
	pshufd
	pshuflw
	pshufhw
	pbroadcast
	permd
	permq
	perm2i128
	inserti128
	extracti128
	movmsk
	pmovmskb
	addp
	subp
	mulp
	divp
	minp
	maxp
	sqrtp
	roundp
	fmadd231p
	andp
	andnp
	orp
	xorp
	cmpp
	shufp
	unpcklp
	unpckhp
	cvtdq2ps
	cvtdq2pd
	cvtps2pd
	cvtpd2ps
	cvttps2dq
	cvttpd2dq
	pclmulqdq
	aesenc
	aesenclast
	aesdec
	aesdeclast
	crc32
	numSIMD
)

// An opcode is written as in Intel's manual: a prefix if it has one, 0f, 38 or 3a if it has one, and a last byte.
type opcode uint64

// These are added to an opcode.
const (
	wide64    opcode = 1 << 32 // sets the W bit
	extension opcode = 1 << 40 // times the digit that stands in place of a register
)

// simdTrait is a property of a simd.
type simdTrait uint8

const (
	symmetric   simdTrait = 1 << iota // its two sources may be exchanged
	accumulates                       // it reads its result
	onlyVEX
	neverVEX
	onlyWide  // it has no form for 16 bytes
	onlyBlock // and for 32
)

// simdInstruction gives operands as letters, in Intel's order. Lower case is a vector, and upper case an integer.
//
//	r, R  the register field         x  the same, but always of 16 bytes
//	m, M  a register or memory       h  the same, but always of 16 bytes or fewer
//	v     the register of the VEX prefix; without one, the result and the first source are one register
//	b     a register in the last byte, and i is an immediate there
type simdInstruction struct {
	name     string
	suffixes string // by the logarithm of the size, with spaces between; or none
	operands string
	opcodes  [4]opcode // by the logarithm of the size
	traits   simdTrait
}

const (
	bwdq      = "b w d q"
	packed    = "  s d"
	unpacking = "bw wd dq qdq"
	packing   = " wb dw"
)

func anySize(o opcode) [4]opcode { return [4]opcode{o, o, o, o} }

func floats(o opcode) [4]opcode { return [4]opcode{2: 0x0f00 | o, 3: 0x660f00 | o} }

func shiftsBy(digit opcode) [4]opcode {
	return [4]opcode{1: 0x660f71 + digit*extension, 2: 0x660f72 + digit*extension, 3: 0x660f73 + digit*extension}
}

var simdInstructions = [numSIMD]simdInstruction{
	movups:          {"movups", "", "rm", anySize(0x0f10), 0},
	movupsStore:     {"movups", "", "mr", anySize(0x0f11), 0},
	movaps:          {"movaps", "", "rm", anySize(0x0f28), 0},
	movapsBackwards: {"movaps", "", "mr", anySize(0x0f29), 0},
	movToVector:     {"mov", bwdq, "xM", [4]opcode{2: 0x660f6e, 3: 0x660f6e | wide64}, onlyBlock},
	movFromVector:   {"mov", bwdq, "Mx", [4]opcode{2: 0x660f7e, 3: 0x660f7e | wide64}, onlyBlock},
	pmaskmov:        {"pmaskmov", bwdq, "rvm", [4]opcode{2: 0x660f388c, 3: 0x660f388c | wide64}, onlyVEX},
	pmaskmovStore:   {"pmaskmov", bwdq, "mvr", [4]opcode{2: 0x660f388e, 3: 0x660f388e | wide64}, onlyVEX},

	padd:      {"padd", bwdq, "rvm", [4]opcode{0x660ffc, 0x660ffd, 0x660ffe, 0x660fd4}, symmetric},
	psub:      {"psub", bwdq, "rvm", [4]opcode{0x660ff8, 0x660ff9, 0x660ffa, 0x660ffb}, 0},
	padds:     {"padds", bwdq, "rvm", [4]opcode{0x660fec, 0x660fed}, symmetric},
	paddus:    {"paddus", bwdq, "rvm", [4]opcode{0x660fdc, 0x660fdd}, symmetric},
	psubs:     {"psubs", bwdq, "rvm", [4]opcode{0x660fe8, 0x660fe9}, 0},
	psubus:    {"psubus", bwdq, "rvm", [4]opcode{0x660fd8, 0x660fd9}, 0},
	pavg:      {"pavg", bwdq, "rvm", [4]opcode{0x660fe0, 0x660fe3}, symmetric},
	pabs:      {"pabs", bwdq, "rm", [4]opcode{0x660f381c, 0x660f381d, 0x660f381e}, 0},
	pmull:     {"pmull", bwdq, "rvm", [4]opcode{1: 0x660fd5, 2: 0x660f3840}, symmetric},
	pmulhw:    {"pmulhw", "", "rvm", [4]opcode{1: 0x660fe5}, symmetric},
	pmulhuw:   {"pmulhuw", "", "rvm", [4]opcode{1: 0x660fe4}, symmetric},
	pmuldq:    {"pmuldq", "", "rvm", [4]opcode{3: 0x660f3828}, symmetric},
	pmuludq:   {"pmuludq", "", "rvm", [4]opcode{3: 0x660ff4}, symmetric},
	pmaddwd:   {"pmaddwd", "", "rvm", [4]opcode{1: 0x660ff5, 2: 0x660ff5}, symmetric},
	pmaddubsw: {"pmaddubsw", "", "rvm", [4]opcode{0x660f3804}, 0},
	psadbw:    {"psadbw", "", "rvm", [4]opcode{0x660ff6}, symmetric},
	pand:      {"pand", "", "rvm", anySize(0x660fdb), symmetric},
	pandn:     {"pandn", "", "rvm", anySize(0x660fdf), 0},
	por:       {"por", "", "rvm", anySize(0x660feb), symmetric},
	pxor:      {"pxor", "", "rvm", anySize(0x660fef), symmetric},
	pblendvb:  {"pblendvb", "", "rvmb", anySize(0x660f3a4c), onlyVEX},
	pblendd:   {"pblendd", "", "rvmi", anySize(0x660f3a02), onlyVEX},
	blendvp:   {"blendvp", packed, "rvmb", [4]opcode{2: 0x660f3a4a, 3: 0x660f3a4b}, onlyVEX},
	pcmpeq:    {"pcmpeq", bwdq, "rvm", [4]opcode{0x660f74, 0x660f75, 0x660f76, 0x660f3829}, symmetric},
	pcmpgt:    {"pcmpgt", bwdq, "rvm", [4]opcode{0x660f64, 0x660f65, 0x660f66, 0x660f3837}, 0},
	pmins:     {"pmins", bwdq, "rvm", [4]opcode{0x660f3838, 0x660fea, 0x660f3839}, symmetric},
	pmaxs:     {"pmaxs", bwdq, "rvm", [4]opcode{0x660f383c, 0x660fee, 0x660f383d}, symmetric},
	pminu:     {"pminu", bwdq, "rvm", [4]opcode{0x660fda, 0x660f383a, 0x660f383b}, symmetric},
	pmaxu:     {"pmaxu", bwdq, "rvm", [4]opcode{0x660fde, 0x660f383e, 0x660f383f}, symmetric},

	psll:   {"psll", bwdq, "vmi", shiftsBy(6), 0},
	psrl:   {"psrl", bwdq, "vmi", shiftsBy(2), 0},
	psra:   {"psra", bwdq, "vmi", [4]opcode{1: 0x660f71 + 4*extension, 2: 0x660f72 + 4*extension}, 0},
	psllBy: {"psll", bwdq, "rvh", [4]opcode{1: 0x660ff1, 0x660ff2, 0x660ff3}, 0},
	psrlBy: {"psrl", bwdq, "rvh", [4]opcode{1: 0x660fd1, 0x660fd2, 0x660fd3}, 0},
	psraBy: {"psra", bwdq, "rvh", [4]opcode{1: 0x660fe1, 0x660fe2}, 0},
	psllv:  {"psllv", bwdq, "rvm", [4]opcode{2: 0x660f3847, 3: 0x660f3847 | wide64}, onlyVEX},
	psrlv:  {"psrlv", bwdq, "rvm", [4]opcode{2: 0x660f3845, 3: 0x660f3845 | wide64}, onlyVEX},
	psrav:  {"psrav", bwdq, "rvm", [4]opcode{2: 0x660f3846}, onlyVEX},
	pslldq: {"pslldq", "", "vmi", anySize(0x660f73 + 7*extension), 0},
	psrldq: {"psrldq", "", "vmi", anySize(0x660f73 + 3*extension), 0},

	palignr:     {"palignr", "", "rvmi", anySize(0x660f3a0f), 0},
	punpckl:     {"punpckl", unpacking, "rvm", [4]opcode{0x660f60, 0x660f61, 0x660f62, 0x660f6c}, 0},
	punpckh:     {"punpckh", unpacking, "rvm", [4]opcode{0x660f68, 0x660f69, 0x660f6a, 0x660f6d}, 0},
	packss:      {"packss", packing, "rvm", [4]opcode{1: 0x660f63, 0x660f6b}, 0},
	packus:      {"packus", packing, "rvm", [4]opcode{1: 0x660f67, 0x660f382b}, 0},
	pmovsx:      {"pmovsx", unpacking, "rh", [4]opcode{0x660f3820, 0x660f3823, 0x660f3825}, 0},
	pmovzx:      {"pmovzx", unpacking, "rh", [4]opcode{0x660f3830, 0x660f3833, 0x660f3835}, 0},
	pmovsxTwice: {"pmovsx", "bd wq", "rh", [4]opcode{0x660f3821, 0x660f3824}, 0},
	pmovzxTwice: {"pmovzx", "bd wq", "rh", [4]opcode{0x660f3831, 0x660f3834}, 0},
	pshufb:      {"pshufb", "", "rvm", [4]opcode{0x660f3800}, 0},
	pshufd:      {"pshufd", "", "rmi", anySize(0x660f70), 0},
	pshuflw:     {"pshuflw", "", "rmi", anySize(0xf20f70), 0},
	pshufhw:     {"pshufhw", "", "rmi", anySize(0xf30f70), 0},
	pbroadcast:  {"pbroadcast", bwdq, "rh", [4]opcode{0x660f3878, 0x660f3879, 0x660f3858, 0x660f3859}, onlyVEX},
	permd:       {"permd", "", "rvm", anySize(0x660f3836), onlyVEX | onlyWide},
	permq:       {"permq", "", "rmi", anySize(0x660f3a00 | wide64), onlyVEX | onlyWide},
	perm2i128:   {"perm2i128", "", "rvmi", anySize(0x660f3a46), onlyVEX | onlyWide},
	inserti128:  {"inserti128", "", "rvhi", anySize(0x660f3a38), onlyVEX | onlyWide},
	extracti128: {"extracti128", "", "hri", anySize(0x660f3a39), onlyVEX | onlyWide},
	movmsk:      {"movmskp", packed, "Rm", floats(0x50), 0},
	pmovmskb:    {"pmovmskb", "", "Rm", anySize(0x660fd7), 0},

	addp:      {"addp", packed, "rvm", floats(0x58), symmetric},
	subp:      {"subp", packed, "rvm", floats(0x5c), 0},
	mulp:      {"mulp", packed, "rvm", floats(0x59), symmetric},
	divp:      {"divp", packed, "rvm", floats(0x5e), 0},
	minp:      {"minp", packed, "rvm", floats(0x5d), 0},
	maxp:      {"maxp", packed, "rvm", floats(0x5f), 0},
	sqrtp:     {"sqrtp", packed, "rm", floats(0x51), 0},
	roundp:    {"roundp", packed, "rmi", [4]opcode{2: 0x660f3a08, 3: 0x660f3a09}, 0},
	fmadd231p: {"fmadd231p", packed, "rvm", [4]opcode{2: 0x660f38b8, 3: 0x660f38b8 | wide64}, onlyVEX | accumulates},
	andp:      {"andps", "", "rvm", anySize(0x0f54), symmetric},
	andnp:     {"andnps", "", "rvm", anySize(0x0f55), 0},
	orp:       {"orps", "", "rvm", anySize(0x0f56), symmetric},
	xorp:      {"xorps", "", "rvm", anySize(0x0f57), symmetric},
	cmpp:      {"cmpp", packed, "rvmi", floats(0xc2), 0},
	shufp:     {"shufp", packed, "rvmi", floats(0xc6), 0},
	unpcklp:   {"unpcklp", packed, "rvm", floats(0x14), 0},
	unpckhp:   {"unpckhp", packed, "rvm", floats(0x15), 0},
	cvtdq2ps:  {"cvtdq2ps", "", "rm", [4]opcode{2: 0x0f5b}, 0},
	cvtdq2pd:  {"cvtdq2pd", "", "rh", anySize(0xf30fe6), 0},
	cvtps2pd:  {"cvtps2pd", "", "rh", anySize(0x0f5a), 0},
	cvtpd2ps:  {"cvtpd2ps", "", "xm", anySize(0x660f5a), 0},
	cvttps2dq: {"cvttps2dq", "", "rm", anySize(0xf30f5b), 0},
	cvttpd2dq: {"cvttpd2dq", "", "xm", anySize(0x660fe6), 0},

	pclmulqdq:  {"pclmulqdq", "", "rvmi", anySize(0x660f3a44), onlyBlock},
	aesenc:     {"aesenc", "", "rvm", anySize(0x660f38dc), onlyBlock},
	aesenclast: {"aesenclast", "", "rvm", anySize(0x660f38dd), onlyBlock},
	aesdec:     {"aesdec", "", "rvm", anySize(0x660f38de), onlyBlock},
	aesdeclast: {"aesdeclast", "", "rvm", anySize(0x660f38df), onlyBlock},
	crc32:      {"crc32", "b w l q", "RM", [4]opcode{0xf20f38f0, 0xf20f38f1, 0xf20f38f1, 0xf20f38f1 | wide64}, neverVEX | onlyBlock | accumulates},
}

func (i simd) has(t simdTrait) bool { return simdInstructions[i].traits&t != 0 }

func (i simd) opcode(size uint8) opcode {
	return simdInstructions[i].opcodes[bits.TrailingZeros8(size)]
}

// isTwoAddress reports whether i overwrites its first source, unless it has a VEX prefix.
func (i simd) isTwoAddress() bool { return strings.Contains(simdInstructions[i].operands, "v") }

// isHarmless is as for a mnemonic. Float arithmetic is not.
func (i simd) isHarmless() bool { return i < addp }

// The maps of opcodes, as a VEX prefix numbers them.
const (
	map0f = iota + 1
	map0f38
	map0f3a
)

// split takes an opcode apart. The prefix is 0 if there is none.
func (o opcode) split() (prefix, opcodeMap, last byte) {
	switch byte(o >> 8) {
	case 0x38:
		return byte(o >> 24), map0f38, byte(o)
	case 0x3a:
		return byte(o >> 24), map0f3a, byte(o)
	}
	return byte(o >> 16), map0f, byte(o)
}

// offers reports whether the processor has an instruction for lanes of a size, in vectors of a width.
func (has features) offers(i simd, size uint8, width int) bool {
	o := i.opcode(size)
	switch _, opcodeMap, _ := o.split(); {
	case o == 0, i.has(onlyWide) && width != ymmSize, i.has(onlyBlock) && width == ymmSize:
		return false
	case i == fmadd231p:
		return has.avx2 && has.fma
	case i == pclmulqdq:
		return has.clmul
	case i == aesenc, i == aesenclast, i == aesdec, i == aesdeclast:
		return has.aes
	case i.has(onlyVEX):
		return has.avx2
	default:
		return opcodeMap == map0f || has.sse42
	}
}
