package mach

import (
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/ssa"
)

// VectorBackend is the part of a Backend that deals in vectors.
type VectorBackend interface {
	MoveVector(dst, src abi.Reg)
	LoadVector(dst abi.Reg, from Address)
	StoreVector(to Address, src abi.Reg)
	ConstVector(dst abi.Reg, bits ssa.VectorBits)
}

func (s *Selector) selectLanes(id ssa.ID) {
	v := s.F.Values[id]
	if op, _ := v.LaneOp(); op == ssa.LaneFirst && v.Type.IsFloatOrVector() {
		s.emit(OpCopy, 0).Def(VReg(id)).Use(s.Reg(v.Args[0]))
	} else {
		s.Chooser.SelectLanes(VReg(id), &v)
	}
}

// Regs is Reg for each operand of a value.
func (s *Selector) Regs(v *ssa.Value) (regs [3]VReg) {
	for i, arg := range s.F.Args(v) {
		regs[i] = s.Reg(arg)
	}
	return regs
}

// RenameResult makes dst the result of the latest instruction, in place of a register that nothing reads.
func (s *Selector) RenameResult(dst VReg) { s.out.Operands[Building{s}.inst().First].V = dst }

// NewVector is NewReg for a vector.
func (s *Selector) NewVector() VReg {
	v := s.NewReg(abi.Float)
	s.out.VRegs[v].Vector = true
	return v
}

// RepeatedReg is ConstReg for a vector with the same bits in every lane.
func (s *Selector) RepeatedReg(lane ir.Type, bits uint64) VReg {
	return s.holdConstant(s.NewVector(), s.F.VectorConst(ssa.Repeated(lane, bits)))
}

// MovesVector reports whether a move copies 16 bytes. A load or a store copies as many as its slot has.
func (f *Func) MovesVector(m *Move) bool {
	if !f.HasVectors {
		return false
	}
	register, slot := m.To, m.From
	if !m.To.IsReg() {
		register, slot = m.From, m.To
	}
	if slot.IsReg() || slot == Nowhere {
		return f.VRegs[m.V].Vector
	}
	return slot.SlotKind().Size() == ssa.VectorSize && f.SSA.Registers.ClassOf(abi.Reg(register)) == abi.Float
}
