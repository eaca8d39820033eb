package mach

import (
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/ssa"
)

// VectorBackend is the part of a Backend that deals in vectors.
type VectorBackend interface {
	// BeginProcedure is told the size of the widest vector in the code that follows, or 0.
	BeginProcedure(vectorBytes int)
	// EndWideVectors says that no register holds more than a block, and that code follows which may not expect any to.
	EndWideVectors()

	MoveVector(dst, src abi.Reg, bytes int)
	LoadVector(dst abi.Reg, from Address, bytes int)
	StoreVector(to Address, src abi.Reg, bytes int)
	ConstVector(dst abi.Reg, bits ir.VectorBits, bytes int)
}

func (s *Selector) selectLanes(id ssa.ID) {
	v := s.F.Values[id]
	if op, n := v.LaneOp(); op == ir.LaneFirst && v.Type.IsFloat() || op == ir.LaneHalf && n == 0 {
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
func (s *Selector) NewVector(bytes int) VReg {
	v := s.NewReg(abi.Float)
	s.out.VRegs[v].VectorBytes = uint8(bytes)
	return v
}

// VectorReg is ConstReg for a vector.
func (s *Selector) VectorReg(bytes int, bits ir.VectorBits) VReg {
	return s.holdConstant(s.NewVector(bytes), s.F.VectorConst(bytes, bits))
}

// findVectorBytes looks at what has been selected, since a constant or a phi may be all that a vector is.
func (f *Func) findVectorBytes() {
	for i := range f.Operands {
		f.VectorBytes = max(f.VectorBytes, int32(f.VRegs[f.Operands[i].V].VectorBytes))
	}
	for _, phi := range f.Phis {
		f.VectorBytes = max(f.VectorBytes, int32(f.VRegs[phi.V].VectorBytes))
	}
}

// MovedVector is the size of the vector that a move copies, or 0 if it copies a word. A slot for
// vectors that holds anything else gets the whole register.
func (f *Func) MovedVector(m *Move) int {
	if f.VectorBytes == 0 {
		return 0
	}
	register, slot, bytes := m.To, m.From, int(f.VRegs[m.V].VectorBytes)
	if !m.To.IsReg() {
		register, slot = m.From, m.To
	}
	switch {
	case slot.IsReg() || slot == Nowhere:
		return bytes
	case !slot.SlotKind().IsForVectors() || f.SSA.Registers.ClassOf(abi.Reg(register)) != abi.Float:
		return 0
	case bytes == 0:
		return int(f.VectorBytes)
	}
	return bytes
}
