package mach

import (
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Chooser is a target's instruction selection. Each method emits instructions for one value, and
// they define dst if it has a result.
type Chooser interface {
	SelectInteger(dst VReg, v *ssa.Value)
	SelectFloat(dst VReg, v *ssa.Value)
	SelectConversion(dst VReg, v *ssa.Value)
	SelectChoice(dst VReg, v *ssa.Value)
	SelectLanes(dst VReg, v *ssa.Value)
	SelectCondition(dst VReg, c Comparison)
	// SelectMemory takes a Load, a Store, an atomic, a Fence, a Prefetch, a Features or a move of words.
	SelectMemory(id ssa.ID, v *ssa.Value)
	// SelectBranch emits instructions of which the last is for Backend.Branch. If result is not 0, the
	// condition is an overflow, and they also define the result of its arithmetic.
	SelectBranch(c Comparison, result VReg)
}

func (s *Selector) selectOperation(id ssa.ID, v *ssa.Value) {
	switch dst := VReg(id); {
	case v.Op.IsCondition():
		s.Chooser.SelectCondition(dst, s.Compared(id))
	case v.Op == ir.Select:
		s.Chooser.SelectChoice(dst, v)
	case v.Op.IsFloatArithmetic():
		s.Chooser.SelectFloat(dst, v)
	case v.Op == ir.F2F && v.From == v.Type:
		s.emit(OpCopy, 0).Def(dst).Use(s.Reg(v.Args[0]))
	case v.Op.IsConversion():
		s.Chooser.SelectConversion(dst, v)
	default:
		s.Chooser.SelectInteger(dst, v)
	}
}

// Size is that of a type, as Inst.Size holds it.
func Size(t ir.Type) uint8 { return uint8(t.Size()) }

// TargetOp makes one of a target's opcodes: a mnemonic, and a form, counted from 1, that says how
// the operands become machine instructions.
func TargetOp[Form, Mnemonic ~uint8](f Form, m Mnemonic) Opcode { return Opcode(f)<<8 | Opcode(m) }

// Form is that of a TargetOp.
func (op Opcode) Form() uint8 { return uint8(op >> 8) }

// Mnemonic is that of a TargetOp.
func (op Opcode) Mnemonic() uint8 { return uint8(op) }

// TargetSelector is a Selector for a target with the given types of form and mnemonic.
type TargetSelector[Form, Mnemonic ~uint8] struct{ *Selector }

// Emit starts an instruction. Finish it before starting another.
func (s TargetSelector[Form, Mnemonic]) Emit(f Form, m Mnemonic, size uint8) Building {
	return s.emit(TargetOp(f, m), size)
}
