package arm64

import "github.com/cmmc/cmmc/lower/mach"

// form says how the operands of a mach.Inst become machine instructions. An opcode is a form and a
// mnemonic. Imm and Cond are the imm and the mod of an inst.
type form uint8

const (
	formPlain  form = iota + 1 // d, n, m, a, or as many as the mnemonic has
	formFromM                  // d, m
	formAccess                 // a register, or else zero; memory
	formDivide                 // as formPlain, after a test of the divisor

	formPrefetch // address; Imm is the kind
	formCAS      // result, address, expected, new: one instruction
	formLoop     // result, address, value: with exclusives around the mnemonic
	formCASLoop  // as formCAS, with exclusives

	formBranchZero // x
	formBranchBit  // x; Imm is the bit

	// The mnemonic of these sets the flags from the last operands. Cond has the condition in its low
	// half, and the mod in its high half.
	formBranch
	formSet    // result
	formMove32 // result, x if the condition holds, y if not
	formMove64
	formKeep32 // result, x if the condition holds; else 0
	formKeep64
)

var formNames = [...]string{
	formLoop: ".exclusive", formCASLoop: ".exclusive", formBranchZero: ".zero", formBranchBit: ".bit",
	formBranch: ".branch", formSet: ".set", formMove32: ".select32", formMove64: ".select64",
	formKeep32: ".keep32", formKeep64: ".keep64",
}

func opcode(f form, m mnemonic) mach.Opcode { return mach.Opcode(f)<<8 | mach.Opcode(m) }
func formOf(op mach.Opcode) form            { return form(op >> 8) }
func mnemonicOf(op mach.Opcode) mnemonic    { return mnemonic(op) }

func conditionIn(in *mach.Placed) condition { return condition(in.Cond & 15) }

func opName(op mach.Opcode) string { return instructions[mnemonicOf(op)].name + formNames[formOf(op)] }
