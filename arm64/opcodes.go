package arm64

import "github.com/cmmc/cmmc/lower/mach"

// form says how the operands of a mach.Inst become machine instructions. An opcode is a form and a
// mnemonic. Imm and Cond are the imm and the mod of an inst.
type form uint8

const (
	formPlain  form = iota + 1 // d, n, m, a, or as many as the mnemonic has
	formFromM                  // d, m
	formAccess                 // a register, or else zero; memory
	formVector                 // as formPlain; the mnemonic is a simd
	formDivide                 // as formPlain, after a test of the divisor

	formPrefetch // address; Imm is the kind
	formCAS      // result, address, expected, new: one instruction
	formLoop     // result, address, value: with exclusives around the mnemonic
	formCASLoop  // as formCAS, with exclusives

	formOnFlags    // no operands; Cond is the condition
	formBranchZero // x
	formBranchBit  // x; Imm is the bit

	// The mnemonic of these sets the flags from the last operands. Cond has the condition in its low
	// half, and the mod in its high half.
	formBranch
	formSet // result

	// formChoice has a result, x and y. It gives x if the condition holds, and else what one of the
	// choiceMnemonics makes of y. The low bits of the form say which, and hold the flags below.
	formChoice form = 1 << 5
)

// choiceMnemonics is indexed by the choiceKind of a form.
var choiceMnemonics = []mnemonic{csel, csinc, csinv, csneg}

const (
	choiceKind  form = 3
	choiceWide  form = 1 << 2 // at 64 bits
	choiceZeroX form = 1 << 3 // x is 0, and has no operand
	choiceZeroY form = 1 << 4
)

var formNames = [...]string{
	formLoop: ".exclusive", formCASLoop: ".exclusive", formBranchZero: ".zero", formBranchBit: ".bit",
	formBranch: ".branch", formSet: ".set", formChoice: ".select", formOnFlags: ".flags",
}

func conditionIn(in *mach.Placed) condition { return condition(in.Cond & 15) }

func opName(op mach.Opcode) string {
	if form(op.Form()) == formVector {
		return simdInstructions[mnemonic(op.Mnemonic())].name + ".vector"
	}
	return instructions[mnemonic(op.Mnemonic())].name + formNames[min(form(op.Form()), formChoice)]
}
