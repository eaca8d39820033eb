package amd64

import "github.com/cmmc/cmmc/lower/mach"

// form says how the operands of a mach.Inst become machine instructions. An opcode is a form and a
// mnemonic. A source is the next register operand if there is one, else the memory operand if there
// is one, else Imm.
type form uint8

const (
	formUnary    form = iota + 1 // result, source
	formUnaryImm                 // result, source; and Imm
	formInPlace                  // result, x
	formBinary                   // result, x, source: a two-address instruction
	formChecked                  // as formBinary, for the formOnFlags that follows
	formTernary                  // result, x, source: a three-address instruction
	formFMA                      // result, addend, x, source
	formStore                    // a register or else Imm, into memory
	formTouch                    // memory alone
	formMulHigh                  // high half in rdx, low half in rax, x in rax, source
	formMulx                     // result, x in rdx, source
	formMulxBoth                 // high half, low half, x in rdx, source
	formDivide                   // rax, rdx, x in rax, divisor; Cond is set if it may be -1
	formDivWide                  // rax, rdx, low in rax, divisor, high in rdx, temporary
	formBitScan                  // result, x
	formRepeat                   // fixed registers
	formFeatures                 // fixed registers
	formToInt                    // result, x
	formVector                   // the mnemonic is a simd, and Cond its width: see emitVector

	formLocked   // as formStore
	formExchange // result, x, memory
	formCmpXchg  // rax, expected in rax, new, memory
	formCASLoop  // rax, temporary, x, memory
	formFence
	formOnFlags // a branch on Cond, with no operands

	// The mnemonic of these sets the flags for Cond. Its operands come last: x and a source, or else
	// memory and Imm. A mnemonic with a result has a temporary for it before them.
	formBranch
	formSet    // result; a temporary for floatEqual and floatNotEqual
	formMove32 // result, x if Cond holds, y if not; with no more operands, it reads the flags as they are
	formMove64
	formAdd32 // result, x: adds 1 if Cond, which is below or aboveOrEqual, holds
	formAdd64
	formSub32
	formSub64
)

// isOneOperation reports whether a form ends with its mnemonic applied to the result.
func (f form) isOneOperation() bool { return f <= formTernary }

// isConditional reports whether a form computes a result from a comparison.
func (f form) isConditional() bool { return f >= formSet }

var formNames = [...]string{
	formStore: ".store", formCASLoop: ".cas", formLocked: ".lock", formFence: ".fence", formOnFlags: ".flags",
	formBranch: ".branch", formSet: ".set", formMove32: ".select32", formMove64: ".select64",
	formAdd32: ".add32", formAdd64: ".add64", formSub32: ".sub32", formSub64: ".sub64",
}

func opName(op mach.Opcode) string {
	if form(op.Form()) == formVector {
		return simdInstructions[op.Mnemonic()].name
	}
	return instructions[mnemonic(op.Mnemonic())].name + formNames[form(op.Form())]
}
