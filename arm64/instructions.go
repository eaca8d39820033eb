package arm64

import (
	"github.com/twitchyliquid64/golang-asm/obj"
	a64 "github.com/twitchyliquid64/golang-asm/obj/arm64"

	"github.com/cmmc/cmmc/internal/ir"
)

// mnemonic is a machine instruction with one layout of operands, at any of its sizes.
type mnemonic uint8

const (
	mov mnemonic = iota + 1
	movz
	movn
	movk
	add
	addImm
	addExt
	sub
	subImm
	subExt
	cmp
	cmpImm
	cmpExt
	cmn
	cmnImm
	adds
	addsImm
	subs
	subsImm
	and
	andImm
	bic
	orr
	orrImm
	orn
	eor
	eorImm
	eon
	tst
	tstImm
	neg
	mvn
	mul
	madd
	msub
	smull
	umull
	smulh
	umulh
	sdiv
	udiv
	lsl
	lslImm
	lsr
	lsrImm
	asr
	asrImm
	ror
	rorImm
	ubfx
	sbfx
	ubfiz
	sbfiz
	sxtb
	sxth
	sxtw
	clz
	rbit
	rev
	csel
	csinc
	csinv
	csneg
	cset

	fmov
	fmovImm
	fmovToFloat
	fmovToInt
	fzero
	fadd
	fsub
	fmul
	fdiv
	fneg
	fabs
	fsqrt
	fmadd
	fmsub
	frintm
	frintp
	frintz
	frintn
	fcmp
	fcmpZero
	fcsel
	fcvtFrom32
	fcvtFrom64
	fcvtzsFrom32
	fcvtzsFrom64
	scvtfFrom32
	scvtfFrom64
	cnt
	addv

	ldar
	stlr
	ldxr
	ldaxr
	stxr
	stlxr
	swp
	ldadd
	ldclr
	ldset
	ldeor
	cas
	dmb
	dmbLoads
	prfm
	ldpAfter
	stpBefore

	adrp
	addLow
	ldrLow
	jump
	call
	br
	blr
	ret
	svc
	udf

	// Each of these is in scaledMode, and leaves room for its other modes: see mnemonic.in.
	ldr
	str          = ldr + numModes
	fldr         = str + numModes
	fstr         = fldr + numModes
	qldr         = fstr + numModes
	qstr         = qldr + numModes
	ldrs32       = qstr + numModes
	ldrs64       = ldrs32 + numModes
	numMnemonics = ldrs64 + numModes
)

// These give the other forms of an instruction on registers, for those that have them.
var (
	withImm = [numMnemonics]mnemonic{
		add: addImm, sub: subImm, cmp: cmpImm, cmn: cmnImm, adds: addsImm, subs: subsImm,
		and: andImm, orr: orrImm, eor: eorImm, lsl: lslImm, lsr: lsrImm, asr: asrImm, ror: rorImm,
	}
	withExtension  = [numMnemonics]mnemonic{add: addExt, sub: subExt, cmp: cmpExt}
	withComplement = [numMnemonics]mnemonic{and: bic, orr: orn, eor: eon}
	withNegation   = [numMnemonics]mnemonic{add: sub, sub: add, adds: subs, subs: adds, cmp: cmn, cmn: cmp}
)

// mode is the addressing mode of a load or a store.
type mode uint8

const (
	scaledMode mode = iota
	unscaledMode
	indexedMode
	pairMode
	preIndexMode
	postIndexMode
	numModes = iota
)

// layout says which fields an instruction has besides registers, and what golang-asm calls them.
type layout uint8

const (
	plain      layout = iota
	shifted           // m is shifted by imm; mod is the kind
	extended          // m is extended as mod says, then shifted left by imm
	addend            // imm has 12 bits, perhaps shifted left by 12
	bitmask           //
	halfword          // imm is shifted left by mod
	extract           // mod bits from bit imm
	insert            // mod bits to bit imm
	rotation          // by imm
	choice            // mod is a condition
	truth             // mod is a condition
	floatImm          // imm has the bits of a float64
	scaled            // at n+imm
	unscaled          // at n+imm
	indexed           // at n+m, with m scaled if mod is 1, and extended as the mach.Extension imm says
	paired            // d and a, at n+imm
	ordered           // mod has the bits acquire and release
	orderedCAS        //
	symbolic          // the linker fills the field
)

// instruction describes a mnemonic to the encoder and to the listing.
type instruction struct {
	name string
	// operands is their text, in which a letter stands for a field: see appendOperand.
	operands string
	layout   layout
	as       bySize
	// flip has the bits in which the instruction differs from the one that golang-asm makes of `as`.
	// For an instruction that golang-asm has nothing like, it is the whole encoding.
	flip uint32
}

// bySize has golang-asm's opcodes for 1, 2, 4 and 8 bytes.
type bySize [4]obj.As

func wide(w, x obj.As) bySize { return bySize{2: w, 3: x} }

// The fields that tell some instructions from their neighbours.
const (
	signExtendsTo32 = 1 << 22
	stepsAfter      = 1 << 10
	stepsBefore     = 3 << 10
	pairStepsAfter  = 3 << 23
	pairStepsBefore = 1 << 23
	loadsVector     = 1 << 22
	pairOfDoubles   = 0xc4000000
)

var instructions = withAccesses([numMnemonics]instruction{
	mov:     {"mov", "d, m", plain, wide(a64.AMVNW, a64.AMVN), 1 << 21},
	movz:    {"movz", "d, #iK", halfword, wide(a64.AMOVZW, a64.AMOVZ), 0},
	movn:    {"movn", "d, #iK", halfword, wide(a64.AMOVNW, a64.AMOVN), 0},
	movk:    {"movk", "d, #iK", halfword, wide(a64.AMOVKW, a64.AMOVK), 0},
	add:     {"add", "d, n, mS", shifted, wide(a64.AADDW, a64.AADD), 0},
	addImm:  {"add", "d, n, #i", addend, wide(a64.AADDW, a64.AADD), 0},
	addExt:  {"add", "d, n, E", extended, wide(a64.AADDW, a64.AADD), 0},
	sub:     {"sub", "d, n, mS", shifted, wide(a64.ASUBW, a64.ASUB), 0},
	subImm:  {"sub", "d, n, #i", addend, wide(a64.ASUBW, a64.ASUB), 0},
	subExt:  {"sub", "d, n, E", extended, wide(a64.ASUBW, a64.ASUB), 0},
	cmp:     {"cmp", "n, mS", shifted, wide(a64.ACMPW, a64.ACMP), 0},
	cmpImm:  {"cmp", "n, #i", addend, wide(a64.ACMPW, a64.ACMP), 0},
	cmpExt:  {"cmp", "n, E", extended, wide(a64.ACMPW, a64.ACMP), 0},
	cmn:     {"cmn", "n, mS", shifted, wide(a64.ACMNW, a64.ACMN), 0},
	cmnImm:  {"cmn", "n, #i", addend, wide(a64.ACMNW, a64.ACMN), 0},
	adds:    {"adds", "d, n, mS", shifted, wide(a64.AADDSW, a64.AADDS), 0},
	addsImm: {"adds", "d, n, #i", addend, wide(a64.AADDSW, a64.AADDS), 0},
	subs:    {"subs", "d, n, mS", shifted, wide(a64.ASUBSW, a64.ASUBS), 0},
	subsImm: {"subs", "d, n, #i", addend, wide(a64.ASUBSW, a64.ASUBS), 0},
	and:     {"and", "d, n, mS", shifted, wide(a64.AANDW, a64.AAND), 0},
	andImm:  {"and", "d, n, #i", bitmask, wide(a64.AANDW, a64.AAND), 0},
	bic:     {"bic", "d, n, mS", shifted, wide(a64.ABICW, a64.ABIC), 0},
	orr:     {"orr", "d, n, mS", shifted, wide(a64.AORRW, a64.AORR), 0},
	orrImm:  {"orr", "d, n, #i", bitmask, wide(a64.AORRW, a64.AORR), 0},
	orn:     {"orn", "d, n, mS", shifted, wide(a64.AORNW, a64.AORN), 0},
	eor:     {"eor", "d, n, mS", shifted, wide(a64.AEORW, a64.AEOR), 0},
	eorImm:  {"eor", "d, n, #i", bitmask, wide(a64.AEORW, a64.AEOR), 0},
	eon:     {"eon", "d, n, mS", shifted, wide(a64.AEONW, a64.AEON), 0},
	tst:     {"tst", "n, mS", shifted, wide(a64.ATSTW, a64.ATST), 0},
	tstImm:  {"tst", "n, #i", bitmask, wide(a64.ATSTW, a64.ATST), 0},
	neg:     {"neg", "d, m", plain, wide(a64.ANEGW, a64.ANEG), 0},
	mvn:     {"mvn", "d, m", plain, wide(a64.AMVNW, a64.AMVN), 0},
	mul:     {"mul", "d, n, m", plain, wide(a64.AMULW, a64.AMUL), 0},
	madd:    {"madd", "d, n, m, a", plain, wide(a64.AMADDW, a64.AMADD), 0},
	msub:    {"msub", "d, n, m, a", plain, wide(a64.AMSUBW, a64.AMSUB), 0},
	smull:   {"smull", "D, n, m", plain, wide(a64.ASMULL, 0), 0},
	umull:   {"umull", "D, n, m", plain, wide(a64.AUMULL, 0), 0},
	smulh:   {"smulh", "d, n, m", plain, wide(0, a64.ASMULH), 0},
	umulh:   {"umulh", "d, n, m", plain, wide(0, a64.AUMULH), 0},
	sdiv:    {"sdiv", "d, n, m", plain, wide(a64.ASDIVW, a64.ASDIV), 0},
	udiv:    {"udiv", "d, n, m", plain, wide(a64.AUDIVW, a64.AUDIV), 0},
	lsl:     {"lsl", "d, n, m", plain, wide(a64.ALSLW, a64.ALSL), 0},
	lslImm:  {"lsl", "d, n, #i", insert, wide(a64.AUBFIZW, a64.AUBFIZ), 0},
	lsr:     {"lsr", "d, n, m", plain, wide(a64.ALSRW, a64.ALSR), 0},
	lsrImm:  {"lsr", "d, n, #i", extract, wide(a64.AUBFXW, a64.AUBFX), 0},
	asr:     {"asr", "d, n, m", plain, wide(a64.AASRW, a64.AASR), 0},
	asrImm:  {"asr", "d, n, #i", extract, wide(a64.ASBFXW, a64.ASBFX), 0},
	ror:     {"ror", "d, n, m", plain, wide(a64.ARORW, a64.AROR), 0},
	rorImm:  {"ror", "d, n, #i", rotation, wide(a64.ARORW, a64.AROR), 0},
	ubfx:    {"ubfx", "d, n, #i, #j", extract, wide(a64.AUBFXW, a64.AUBFX), 0},
	sbfx:    {"sbfx", "d, n, #i, #j", extract, wide(a64.ASBFXW, a64.ASBFX), 0},
	ubfiz:   {"ubfiz", "d, n, #i, #j", insert, wide(a64.AUBFIZW, a64.AUBFIZ), 0},
	sbfiz:   {"sbfiz", "d, n, #i, #j", insert, wide(a64.ASBFIZW, a64.ASBFIZ), 0},
	sxtb:    {"sxtb", "d, W", extract, wide(a64.ASBFXW, a64.ASBFX), 0},
	sxth:    {"sxth", "d, W", extract, wide(a64.ASBFXW, a64.ASBFX), 0},
	sxtw:    {"sxtw", "d, W", extract, wide(0, a64.ASBFX), 0},
	clz:     {"clz", "d, n", plain, wide(a64.ACLZW, a64.ACLZ), 0},
	rbit:    {"rbit", "d, n", plain, wide(a64.ARBITW, a64.ARBIT), 0},
	rev:     {"rev", "d, n", plain, wide(a64.AREVW, a64.AREV), 0},
	csel:    {"csel", "d, n, m, C", choice, wide(a64.ACSELW, a64.ACSEL), 0},
	csinc:   {"csinc", "d, n, m, C", choice, wide(a64.ACSINCW, a64.ACSINC), 0},
	csinv:   {"csinv", "d, n, m, C", choice, wide(a64.ACSINVW, a64.ACSINV), 0},
	csneg:   {"csneg", "d, n, m, C", choice, wide(a64.ACSNEGW, a64.ACSNEG), 0},
	cset:    {"cset", "d, C", truth, wide(a64.ACSETW, a64.ACSET), 0},

	fmov:         {"fmov", "d, n", plain, wide(a64.AFMOVS, a64.AFMOVD), 0},
	fmovImm:      {"fmov", "d, #F", floatImm, wide(a64.AFMOVS, a64.AFMOVD), 0},
	fmovToFloat:  {"fmov", "d, n", plain, wide(a64.AFMOVS, a64.AFMOVD), 0},
	fmovToInt:    {"fmov", "d, n", plain, wide(a64.AFMOVS, a64.AFMOVD), 0},
	fzero:        {"movi", "D, #0", plain, bySize{}, 0x2f00e400},
	fadd:         {"fadd", "d, n, m", plain, wide(a64.AFADDS, a64.AFADDD), 0},
	fsub:         {"fsub", "d, n, m", plain, wide(a64.AFSUBS, a64.AFSUBD), 0},
	fmul:         {"fmul", "d, n, m", plain, wide(a64.AFMULS, a64.AFMULD), 0},
	fdiv:         {"fdiv", "d, n, m", plain, wide(a64.AFDIVS, a64.AFDIVD), 0},
	fneg:         {"fneg", "d, n", plain, wide(a64.AFNEGS, a64.AFNEGD), 0},
	fabs:         {"fabs", "d, n", plain, wide(a64.AFABSS, a64.AFABSD), 0},
	fsqrt:        {"fsqrt", "d, n", plain, wide(a64.AFSQRTS, a64.AFSQRTD), 0},
	fmadd:        {"fmadd", "d, n, m, a", plain, wide(a64.AFMADDS, a64.AFMADDD), 0},
	fmsub:        {"fmsub", "d, n, m, a", plain, wide(a64.AFMSUBS, a64.AFMSUBD), 0},
	frintm:       {"frintm", "d, n", plain, wide(a64.AFRINTMS, a64.AFRINTMD), 0},
	frintp:       {"frintp", "d, n", plain, wide(a64.AFRINTPS, a64.AFRINTPD), 0},
	frintz:       {"frintz", "d, n", plain, wide(a64.AFRINTZS, a64.AFRINTZD), 0},
	frintn:       {"frintn", "d, n", plain, wide(a64.AFRINTNS, a64.AFRINTND), 0},
	fcmp:         {"fcmp", "n, m", plain, wide(a64.AFCMPS, a64.AFCMPD), 0},
	fcmpZero:     {"fcmp", "n, #0.0", plain, wide(a64.AFCMPS, a64.AFCMPD), 1 << 3},
	fcsel:        {"fcsel", "d, n, m, C", choice, wide(a64.AFCSELS, a64.AFCSELD), 0},
	fcvtFrom32:   {"fcvt", "d, W", plain, wide(0, a64.AFCVTSD), 0},
	fcvtFrom64:   {"fcvt", "d, N", plain, wide(a64.AFCVTDS, 0), 0},
	fcvtzsFrom32: {"fcvtzs", "d, W", plain, wide(a64.AFCVTZSSW, a64.AFCVTZSS), 0},
	fcvtzsFrom64: {"fcvtzs", "d, N", plain, wide(a64.AFCVTZSDW, a64.AFCVTZSD), 0},
	scvtfFrom32:  {"scvtf", "d, W", plain, wide(a64.ASCVTFWS, a64.ASCVTFWD), 0},
	scvtfFrom64:  {"scvtf", "d, N", plain, wide(a64.ASCVTFS, a64.ASCVTFD), 0},
	cnt:          {"cnt", "vT.8b, vU.8b", plain, bySize{}, 0x0e205800},
	addv:         {"addv", "bT, vU.8b", plain, bySize{}, 0x0e31b800},

	// golang-asm lacks some of the atomics and reads the operands of others in its own way.
	ldar:     {"ldar", "d, [N]", ordered, bySize{}, 0x08dffc00},
	stlr:     {"stlr", "d, [N]", ordered, bySize{}, 0x089ffc00},
	ldxr:     {"ldxr", "d, [N]", ordered, bySize{}, 0x085f7c00},
	ldaxr:    {"ldaxr", "d, [N]", ordered, bySize{}, 0x085ffc00},
	stxr:     {"stxr", "V, d, [N]", ordered, bySize{}, 0x08007c00},
	stlxr:    {"stlxr", "V, d, [N]", ordered, bySize{}, 0x0800fc00},
	swp:      {"swp", "m, d, [N]", ordered, bySize{}, 0x38208000},
	ldadd:    {"ldadd", "m, d, [N]", ordered, bySize{}, 0x38200000},
	ldclr:    {"ldclr", "m, d, [N]", ordered, bySize{}, 0x38201000},
	ldset:    {"ldset", "m, d, [N]", ordered, bySize{}, 0x38203000},
	ldeor:    {"ldeor", "m, d, [N]", ordered, bySize{}, 0x38202000},
	cas:      {"cas", "m, d, [N]", orderedCAS, bySize{}, 0x08a07c00},
	dmb:      {"dmb ish", "", plain, bySize{}, 0xd5033bbf},
	dmbLoads: {"dmb ishld", "", plain, bySize{}, 0xd50339bf},
	prfm:     {"prfm", "#T, [N]", plain, bySize{}, 0xf9800000},

	ldpAfter:  {"ldp", "d, a, [N], #i", paired, wide(0, a64.ALDP), pairStepsAfter},
	stpBefore: {"stp", "d, a, [N, #i]!", paired, wide(0, a64.ASTP), pairStepsBefore},

	adrp:   {"adrp", "d, Y", symbolic, bySize{}, 0x90000000},
	addLow: {"add", "d, n, Y", symbolic, bySize{}, 0x91000000},
	ldrLow: {"ldr", "d, [n, Y]", symbolic, bySize{}, 0xf9400000},
	jump:   {"b", "Y", symbolic, bySize{}, jumpOpcode},
	call:   {"bl", "Y", symbolic, bySize{}, 0x94000000},
	br:     {"br", "n", plain, bySize{}, 0xd61f0000},
	blr:    {"blr", "n", plain, bySize{}, 0xd63f0000},
	ret:    {"ret", "", plain, bySize{}, 0xd65f03c0},
	svc:    {"svc #0", "", plain, bySize{}, 0xd4000001},
	udf:    {"udf #0", "", plain, bySize{}, 0},
})

func withAccesses(table [numMnemonics]instruction) *[numMnemonics]instruction {
	integers, floats := bySize{a64.AMOVBU, a64.AMOVHU, a64.AMOVWU, a64.AMOVD}, wide(a64.AFMOVS, a64.AFMOVD)
	modes := func(m mnemonic, name, value string, as bySize, flip uint32) {
		table[m] = instruction{name, value + ", [NO]", scaled, as, flip}
		table[m.in(unscaledMode)] = instruction{name[:2] + "u" + name[2:], value + ", [NO]", unscaled, as, flip}
		table[m.in(indexedMode)] = instruction{name, value + ", [N, X]", indexed, as, flip}
		table[m.in(preIndexMode)] = instruction{name, value + ", [N, #i]!", unscaled, as, flip | stepsBefore}
		table[m.in(postIndexMode)] = instruction{name, value + ", [N], #i", unscaled, as, flip | stepsAfter}
	}
	modes(ldr, "ldr", "d", integers, 0)
	modes(str, "str", "d", bySize{a64.AMOVB, a64.AMOVH, a64.AMOVW, a64.AMOVD}, 0)
	modes(fldr, "ldr", "d", floats, 0)
	modes(fstr, "str", "d", floats, 0)
	modes(ldrs32, "ldrs", "d", bySize{a64.AMOVB, a64.AMOVH}, signExtendsTo32)
	modes(ldrs64, "ldrs", "D", bySize{a64.AMOVB, a64.AMOVH, a64.AMOVW}, 0)
	table[ldr.in(pairMode)] = instruction{"ldp", "d, a, [NO]", paired, wide(a64.ALDPW, a64.ALDP), 0}
	table[str.in(pairMode)] = instruction{"stp", "d, a, [NO]", paired, wide(a64.ASTPW, a64.ASTP), 0}
	table[fldr.in(pairMode)] = instruction{"ldp", "d, a, [NO]", paired, wide(0, a64.ALDP), pairOfDoubles}
	table[fstr.in(pairMode)] = instruction{"stp", "d, a, [NO]", paired, wide(0, a64.ASTP), pairOfDoubles}
	// golang-asm cannot move whole vectors, so these are whole encodings.
	for m, scalar := range map[mnemonic]mnemonic{qldr: fldr, qstr: fstr} {
		for i, opcode := range vectorStores {
			if m == qldr {
				opcode |= loadsVector
			}
			like := table[scalar.in(mode(i))]
			table[m.in(mode(i))] = instruction{like.name, like.operands, like.layout, bySize{}, opcode}
		}
	}
	return &table
}

// mode is that of m, a load or a store.
func (m mnemonic) mode() mode { return mode(m-ldr) % numModes }

// in is the same load or store as m, in another mode.
func (m mnemonic) in(other mode) mnemonic { return m - mnemonic(m.mode()) + mnemonic(other) }

// addsOffset reports whether the address is a register plus a constant, and only one register moves.
func (m mode) addsOffset() bool { return m == scaledMode || m == unscaledMode }

// setsSeveral reports whether a load in this mode changes more than one register.
func (m mode) setsSeveral() bool { return !m.addsOffset() && m != indexedMode }

// isBarrier reports whether nothing may be merged across m: an atomic, a transfer or a part of an address.
func (m mnemonic) isBarrier() bool { return ldar <= m && m < ldr }

// isHarmless reports whether m is sure neither to fault nor to branch.
func (m mnemonic) isHarmless() bool {
	switch instructions[m].layout {
	case shifted, extended, bitmask, halfword, extract, insert, rotation, choice, truth:
		return true
	}
	switch m { // but not addImm or subImm, which a later access may take the place of
	case mov, cmpImm, cmnImm, mul, madd, msub, lsl, lsr, asr, ror, adrp, addLow:
		return true
	}
	return false
}

// isAccess reports whether m is a plain load or store, in any mode.
func (m mnemonic) isAccess() bool { return m >= ldr }

// extendsTo64 reports whether m loads a narrow signed value into a whole register, in any mode.
func (m mnemonic) extendsTo64() bool { return m >= ldrs64 }

// stores reports whether m, a load or a store in any mode, is a store.
func (m mnemonic) stores() bool { return instructions[m].name[0] == 's' }

// The kinds of shift.
const (
	shiftLeft uint8 = iota
	shiftRight
	shiftArithmetic
	shiftRotate
)

var shiftKinds = [...]uint8{ir.ShrL: shiftRight, ir.ShrA: shiftArithmetic, ir.RotL: shiftRotate, ir.RotR: shiftRotate}

// The kinds of extension: add the logarithm of the source's size.
const (
	unsignedExtension uint8 = 0
	signedExtension   uint8 = 4
)

// The orderings of an atomic instruction.
const (
	acquire uint8 = 1 << iota
	release
)

// condition is a state of the flags, by its number in an encoding. Bit 0 negates it.
type condition uint8

const (
	equal condition = iota
	notEqual
	higherOrSame
	lower
	minus
	_
	overflow
	_
	higher
	lowerOrSame
	greaterOrEqual
	less
	greater
	lessOrEqual
)

var conditionNames = [...]string{"eq", "ne", "hs", "lo", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le"}

func (c condition) negated() condition { return c ^ 1 }
