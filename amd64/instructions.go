package amd64

import (
	"math/bits"

	"github.com/twitchyliquid64/golang-asm/obj"
	"github.com/twitchyliquid64/golang-asm/obj/x86"
)

// mnemonic is a machine instruction, at any of its sizes.
type mnemonic uint8

const (
	mov mnemonic = iota + 1
	movabs
	movzb
	movzw
	movsb
	movsw
	movsl
	lea
	add
	sub
	and
	or
	xor
	cmp
	test
	adc
	sbb
	neg
	not
	imul
	imul3
	imulWide
	mulWide
	idiv
	div
	cltd
	cqto
	shl
	shr
	sar
	rol
	ror
	shlx
	shrx
	sarx
	bzhi
	rorx
	bt
	bts
	btr
	btc
	bsr
	tzcnt
	lzcnt
	popcnt
	andn
	blsr
	blsi
	blsmsk
	pdep
	pext
	mulx
	bswap
	xchg
	xadd
	cmpxchg
	lock
	prefetchnta
	prefetcht2
	prefetcht1
	prefetcht0
	jmp
	call
	ret
	push
	pop
	syscall
	ud2
	hlt
	cpuid
	vzeroupper
	xgetbv
	rep
	stosq
	movsq

	fmov
	movd
	movq
	fadd
	fsub
	fmul
	fdiv
	fmin
	fmax
	andps
	xorps
	andnps
	orps
	vfadd
	vfsub
	vfmul
	vfdiv
	vfmin
	vfmax
	vandps
	vxorps
	vfmadd231
	fsqrt
	fround
	ucomi
	cvtss2sd
	cvtsd2ss
	cvtsi2ss
	cvtsi2sd
	cvttss2si
	cvttsd2si

	setcc        // plus a condition
	cmovcc       = setcc + mnemonic(numConditions)
	numMnemonics = cmovcc + mnemonic(numConditions)
)

// trait is a property of a mnemonic.
type trait uint16

const (
	intSuffix   trait = 1 << iota // the name ends in b, w, l or q
	floatSuffix                   // the name ends in ss or sd
	commutes
	shortImm       // has a form with an 8-bit immediate
	byteImm        // has no other
	shifts         // takes its count in cl, or as an immediate, with a form of its own for 1
	intelOrder     // golang-asm takes the first operand as the source
	merges         // waits for the old value of its result, on some processors or all
	arithmetic     // sets the zero and sign flags by its result
	conditional    // setcc or cmovcc
	logical        // sets the flags as a test of its result would
	resultInPrefix // names its result in the VEX prefix, and not in the ModRM byte
)

// instruction describes a mnemonic to the encoder and to the listing.
type instruction struct {
	name       string
	as         bySize
	traits     trait
	sourceSize uint8 // of the second operand, if it differs from the first's
}

// bySize has golang-asm's opcodes for 1, 2, 4 and 8 bytes.
type bySize [4]obj.As

func (b bySize) at(size uint8) obj.As { return b[bits.TrailingZeros8(size)] }

func wide(l, q obj.As) bySize { return bySize{2: l, 3: q} }
func always(as obj.As) bySize { return bySize{as, as, as, as} }

const (
	alu   = intSuffix | shortImm
	shift = intSuffix | byteImm | shifts
)

var instructions = withConditionals([numMnemonics]instruction{
	mov:      {"mov", bySize{x86.AMOVB, x86.AMOVW, x86.AMOVL, x86.AMOVQ}, intSuffix, 0},
	movabs:   {"movabs", wide(0, x86.AMOVQ), intSuffix, 0},
	movzb:    {"movzb", wide(x86.AMOVBLZX, 0), intSuffix, 1},
	movzw:    {"movzw", wide(x86.AMOVWLZX, 0), intSuffix, 2},
	movsb:    {"movsb", wide(x86.AMOVBLSX, x86.AMOVBQSX), intSuffix, 1},
	movsw:    {"movsw", wide(x86.AMOVWLSX, x86.AMOVWQSX), intSuffix, 2},
	movsl:    {"movsl", wide(0, x86.AMOVLQSX), intSuffix, 4},
	lea:      {"lea", wide(x86.ALEAL, x86.ALEAQ), intSuffix, 0},
	add:      {"add", bySize{x86.AADDB, x86.AADDW, x86.AADDL, x86.AADDQ}, alu | commutes | arithmetic, 0},
	sub:      {"sub", bySize{x86.ASUBB, x86.ASUBW, x86.ASUBL, x86.ASUBQ}, alu | arithmetic, 0},
	and:      {"and", bySize{x86.AANDB, x86.AANDW, x86.AANDL, x86.AANDQ}, alu | commutes | logical, 0},
	or:       {"or", bySize{x86.AORB, x86.AORW, x86.AORL, x86.AORQ}, alu | commutes | logical, 0},
	xor:      {"xor", bySize{x86.AXORB, x86.AXORW, x86.AXORL, x86.AXORQ}, alu | commutes | logical, 0},
	cmp:      {"cmp", bySize{x86.ACMPB, x86.ACMPW, x86.ACMPL, x86.ACMPQ}, alu | intelOrder, 0},
	test:     {"test", bySize{x86.ATESTB, x86.ATESTW, x86.ATESTL, x86.ATESTQ}, intSuffix, 0},
	adc:      {"adc", wide(x86.AADCL, x86.AADCQ), alu, 0},
	sbb:      {"sbb", wide(x86.ASBBL, x86.ASBBQ), alu, 0},
	neg:      {"neg", wide(x86.ANEGL, x86.ANEGQ), intSuffix | arithmetic, 0},
	not:      {"not", wide(x86.ANOTL, x86.ANOTQ), intSuffix, 0},
	imul:     {"imul", wide(x86.AIMULL, x86.AIMULQ), intSuffix | commutes, 0},
	imul3:    {"imul", wide(x86.AIMUL3L, x86.AIMUL3Q), alu, 0},
	imulWide: {"imul", wide(x86.AIMULL, x86.AIMULQ), intSuffix | intelOrder, 0},
	mulWide:  {"mul", wide(x86.AMULL, x86.AMULQ), intSuffix | intelOrder, 0},
	idiv:     {"idiv", wide(x86.AIDIVL, x86.AIDIVQ), intSuffix | intelOrder, 0},
	div:      {"div", wide(x86.ADIVL, x86.ADIVQ), intSuffix | intelOrder, 0},
	cltd:     {"cltd", always(x86.ACDQ), 0, 0},
	cqto:     {"cqto", always(x86.ACQO), 0, 0},
	shl:      {"shl", wide(x86.ASHLL, x86.ASHLQ), shift, 1},
	shr:      {"shr", wide(x86.ASHRL, x86.ASHRQ), shift, 1},
	sar:      {"sar", wide(x86.ASARL, x86.ASARQ), shift, 1},
	rol:      {"rol", wide(x86.AROLL, x86.AROLQ), shift, 1},
	ror:      {"ror", wide(x86.ARORL, x86.ARORQ), shift, 1},
	shlx:     {"shlx", wide(x86.ASHLXL, x86.ASHLXQ), intSuffix, 0},
	shrx:     {"shrx", wide(x86.ASHRXL, x86.ASHRXQ), intSuffix, 0},
	sarx:     {"sarx", wide(x86.ASARXL, x86.ASARXQ), intSuffix, 0},
	bzhi:     {"bzhi", wide(x86.ABZHIL, x86.ABZHIQ), intSuffix | arithmetic, 0},
	rorx:     {"rorx", wide(x86.ARORXL, x86.ARORXQ), intSuffix | byteImm, 0},
	bt:       {"bt", wide(x86.ABTL, x86.ABTQ), intSuffix | byteImm, 0},
	bts:      {"bts", wide(x86.ABTSL, x86.ABTSQ), intSuffix | byteImm, 0},
	btr:      {"btr", wide(x86.ABTRL, x86.ABTRQ), intSuffix | byteImm, 0},
	btc:      {"btc", wide(x86.ABTCL, x86.ABTCQ), intSuffix | byteImm, 0},
	bsr:      {"bsr", wide(x86.ABSRL, x86.ABSRQ), intSuffix | merges, 0},
	tzcnt:    {"tzcnt", wide(x86.ATZCNTL, x86.ATZCNTQ), intSuffix | merges, 0},
	lzcnt:    {"lzcnt", wide(x86.ALZCNTL, x86.ALZCNTQ), intSuffix | merges, 0},
	popcnt:   {"popcnt", wide(x86.APOPCNTL, x86.APOPCNTQ), intSuffix | merges, 0},
	andn:     {"andn", wide(x86.AANDNL, x86.AANDNQ), intSuffix | logical, 0},
	blsr:     {"blsr", wide(x86.ABLSRL, x86.ABLSRQ), intSuffix | arithmetic | resultInPrefix, 0},
	blsi:     {"blsi", wide(x86.ABLSIL, x86.ABLSIQ), intSuffix | arithmetic | resultInPrefix, 0},
	blsmsk:   {"blsmsk", wide(x86.ABLSMSKL, x86.ABLSMSKQ), intSuffix | resultInPrefix, 0},
	pdep:     {"pdep", wide(x86.APDEPL, x86.APDEPQ), intSuffix, 0},
	pext:     {"pext", wide(x86.APEXTL, x86.APEXTQ), intSuffix, 0},
	mulx:     {"mulx", wide(x86.AMULXL, x86.AMULXQ), intSuffix, 0},
	bswap:    {"bswap", wide(x86.ABSWAPL, x86.ABSWAPQ), intSuffix, 0},
	xchg:     {"xchg", bySize{x86.AXCHGB, x86.AXCHGW, x86.AXCHGL, x86.AXCHGQ}, intSuffix, 0},
	xadd:     {"xadd", bySize{x86.AXADDB, x86.AXADDW, x86.AXADDL, x86.AXADDQ}, intSuffix, 0},
	cmpxchg:  {"cmpxchg", bySize{x86.ACMPXCHGB, x86.ACMPXCHGW, x86.ACMPXCHGL, x86.ACMPXCHGQ}, intSuffix, 0},
	lock:     {"lock", always(x86.ALOCK), 0, 0},

	prefetchnta: {"prefetchnta", always(x86.APREFETCHNTA), intelOrder, 0},
	prefetcht2:  {"prefetcht2", always(x86.APREFETCHT2), intelOrder, 0},
	prefetcht1:  {"prefetcht1", always(x86.APREFETCHT1), intelOrder, 0},
	prefetcht0:  {"prefetcht0", always(x86.APREFETCHT0), intelOrder, 0},

	jmp:        {"jmp", wide(0, obj.AJMP), 0, 0},
	call:       {"call", wide(0, obj.ACALL), 0, 0},
	push:       {"push", wide(0, x86.APUSHQ), intSuffix | intelOrder, 0},
	pop:        {"pop", wide(0, x86.APOPQ), intSuffix, 0},
	ret:        {"ret", always(obj.ARET), 0, 0},
	syscall:    {"syscall", always(x86.ASYSCALL), 0, 0},
	rep:        {"rep", always(x86.AREP), 0, 0},
	stosq:      {"stosq", always(x86.ASTOSQ), 0, 0},
	movsq:      {"movsq", always(x86.AMOVSQ), 0, 0},
	hlt:        {"hlt", always(x86.AHLT), 0, 0},
	cpuid:      {"cpuid", always(x86.ACPUID), 0, 0},
	vzeroupper: {"vzeroupper", always(x86.AVZEROUPPER), 0, 0},
	xgetbv:     {"xgetbv", always(x86.AXGETBV), 0, 0},
	ud2:        {"ud2", always(x86.AUD2), 0, 0},

	fmov:      {"mov", wide(x86.AMOVSS, x86.AMOVSD), floatSuffix, 0},
	movd:      {"movd", wide(x86.AMOVL, 0), 0, 0},
	movq:      {"movq", wide(0, x86.AMOVQ), 0, 0},
	fadd:      {"add", wide(x86.AADDSS, x86.AADDSD), floatSuffix | commutes, 0},
	fsub:      {"sub", wide(x86.ASUBSS, x86.ASUBSD), floatSuffix, 0},
	fmul:      {"mul", wide(x86.AMULSS, x86.AMULSD), floatSuffix | commutes, 0},
	fdiv:      {"div", wide(x86.ADIVSS, x86.ADIVSD), floatSuffix, 0},
	fmin:      {"min", wide(x86.AMINSS, x86.AMINSD), floatSuffix, 0},
	fmax:      {"max", wide(x86.AMAXSS, x86.AMAXSD), floatSuffix, 0},
	andps:     {"andps", always(x86.AANDPS), commutes, 0},
	xorps:     {"xorps", always(x86.AXORPS), commutes, 0},
	andnps:    {"andnps", always(x86.AANDNPS), 0, 0},
	orps:      {"orps", always(x86.AORPS), commutes, 0},
	vfadd:     {"vadd", wide(x86.AVADDSS, x86.AVADDSD), floatSuffix, 0},
	vfsub:     {"vsub", wide(x86.AVSUBSS, x86.AVSUBSD), floatSuffix, 0},
	vfmul:     {"vmul", wide(x86.AVMULSS, x86.AVMULSD), floatSuffix, 0},
	vfdiv:     {"vdiv", wide(x86.AVDIVSS, x86.AVDIVSD), floatSuffix, 0},
	vfmin:     {"vmin", wide(x86.AVMINSS, x86.AVMINSD), floatSuffix, 0},
	vfmax:     {"vmax", wide(x86.AVMAXSS, x86.AVMAXSD), floatSuffix, 0},
	vandps:    {"vandps", always(x86.AVANDPS), 0, 0},
	vxorps:    {"vxorps", always(x86.AVXORPS), 0, 0},
	vfmadd231: {"vfmadd231", wide(x86.AVFMADD231SS, x86.AVFMADD231SD), floatSuffix, 0},
	fsqrt:     {"sqrt", wide(x86.ASQRTSS, x86.ASQRTSD), floatSuffix | merges, 0},
	fround:    {"round", wide(x86.AROUNDSS, x86.AROUNDSD), floatSuffix | byteImm | merges, 0},
	ucomi:     {"ucomi", wide(x86.AUCOMISS, x86.AUCOMISD), floatSuffix, 0},
	cvtss2sd:  {"cvtss2sd", always(x86.ACVTSS2SD), merges, 0},
	cvtsd2ss:  {"cvtsd2ss", always(x86.ACVTSD2SS), merges, 0},
	cvtsi2ss:  {"cvtsi2ss", wide(x86.ACVTSL2SS, x86.ACVTSQ2SS), intSuffix | merges, 0},
	cvtsi2sd:  {"cvtsi2sd", wide(x86.ACVTSL2SD, x86.ACVTSQ2SD), intSuffix | merges, 0},
	cvttss2si: {"cvttss2si", wide(x86.ACVTTSS2SL, x86.ACVTTSS2SQ), 0, 0},
	cvttsd2si: {"cvttsd2si", wide(x86.ACVTTSD2SL, x86.ACVTTSD2SQ), 0, 0},
})

func (m mnemonic) has(t trait) bool { return instructions[m].traits&t != 0 }

// isHarmless reports whether m is sure neither to fault nor to branch, when it has no memory operand.
// Float arithmetic faults in a program that unmasks its exceptions.
func (m mnemonic) isHarmless() bool {
	switch m {
	case div, idiv, push, pop, cvtsi2ss, cvtsi2sd:
		return false
	case movd, movq, xorps:
		return true
	}
	return m.has(intSuffix | conditional)
}

// condition is a state of the flags, by its number in an encoding. Bit 0 negates it.
type condition uint8

const (
	overflow condition = iota
	noOverflow
	below
	aboveOrEqual
	equal
	notEqual
	belowOrEqual
	above
	sign
	noSign
	parity
	noParity
	less
	greaterOrEqual
	lessOrEqual
	greater
	numConditions

	// These two take the parity flag as well, which ucomi sets for NaN.
	floatEqual    = numConditions
	floatNotEqual = numConditions + 1
)

var conditions = [numConditions]struct {
	name                string
	set, cmov32, cmov64 obj.As
}{
	{"o", x86.ASETOS, x86.ACMOVLOS, x86.ACMOVQOS}, {"no", x86.ASETOC, x86.ACMOVLOC, x86.ACMOVQOC},
	{"b", x86.ASETCS, x86.ACMOVLCS, x86.ACMOVQCS}, {"ae", x86.ASETCC, x86.ACMOVLCC, x86.ACMOVQCC},
	{"e", x86.ASETEQ, x86.ACMOVLEQ, x86.ACMOVQEQ}, {"ne", x86.ASETNE, x86.ACMOVLNE, x86.ACMOVQNE},
	{"be", x86.ASETLS, x86.ACMOVLLS, x86.ACMOVQLS}, {"a", x86.ASETHI, x86.ACMOVLHI, x86.ACMOVQHI},
	{"s", x86.ASETMI, x86.ACMOVLMI, x86.ACMOVQMI}, {"ns", x86.ASETPL, x86.ACMOVLPL, x86.ACMOVQPL},
	{"p", x86.ASETPS, x86.ACMOVLPS, x86.ACMOVQPS}, {"np", x86.ASETPC, x86.ACMOVLPC, x86.ACMOVQPC},
	{"l", x86.ASETLT, x86.ACMOVLLT, x86.ACMOVQLT}, {"ge", x86.ASETGE, x86.ACMOVLGE, x86.ACMOVQGE},
	{"le", x86.ASETLE, x86.ACMOVLLE, x86.ACMOVQLE}, {"g", x86.ASETGT, x86.ACMOVLGT, x86.ACMOVQGT},
}

func (c condition) negated() condition { return c ^ 1 }
func (c condition) set() mnemonic      { return setcc + mnemonic(c) }
func (c condition) cmov() mnemonic     { return cmovcc + mnemonic(c) }

// readsParity reports whether c is one of the two conditions on floats that take two flags.
func (c condition) readsParity() bool { return c >= floatEqual }

// isOverflowOrCarry reports whether c reads only one of those two flags.
func (c condition) isOverflowOrCarry() bool { return c <= aboveOrEqual }

// unsigned is the condition that orders numbers as c does, but without their signs.
func (c condition) unsigned() condition {
	switch c {
	case less:
		return below
	case lessOrEqual:
		return belowOrEqual
	case greater:
		return above
	case greaterOrEqual:
		return aboveOrEqual
	}
	return c
}

func withConditionals(table [numMnemonics]instruction) *[numMnemonics]instruction {
	for c, info := range conditions {
		table[condition(c).set()] = instruction{name: "set" + info.name, as: bySize{info.set}, traits: conditional}
		table[condition(c).cmov()] = instruction{name: "cmov" + info.name, as: wide(info.cmov32, info.cmov64), traits: conditional}
	}
	return &table
}
