package mach

import (
	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Selector turns SSA into instructions, from the last value to the first. A value gets
// instructions only if it has an effect or something has asked for its register, so a target folds
// an operand into its user simply by not asking.
//
//	s.Emit(formBinary, add, 8).Def(VReg(id)).Use(s.Reg(v.Args[0])).Imm(1)
type Selector struct {
	F         *ssa.Func
	Chooser   Chooser
	Indirect  []bool // as code.Buffer.Indirect
	Aligned   []bool // by symbol: it is data of this object, at a multiple of the word size
	KeepLoads bool   // even an unused load runs, and may fault
	// Callee describes a procedure, or one reached through a pointer if the symbol is 0.
	Callee func(ir.SymbolID) Callee

	fixedFrame bool // see hasFixedFrame

	out      *Func
	target   *Target
	values   []valueState
	block    *ssa.Block
	blockID  ssa.BlockID
	stmt     int32
	effects  int32 // these two are as in valueState, for the value being selected
	position int32

	constants loopConstants
	checked   []ssa.ID // by block: what its branch defines: see checked.go
	casts     castMerger
	code      []ssa.ID
}

type valueState struct {
	uses      int32
	effects   int32       // how many effects precede the value in its block
	position  int32       // in its block
	step      ssa.ID      // the value plus a constant: see stepped
	twin      ssa.ID      // see Twin
	checkedIn ssa.BlockID // one more than the latest block whose test of overflow reads it
	byBranch  bool        // the result of its branch: see checked.go
	needed    bool
	feedsPhi  bool
	accessed  bool // some instruction has taken its memory operand
}

// Value returns an SSA value.
func (s *Selector) Value(id ssa.ID) *ssa.Value { return &s.F.Values[id] }

// IsConstant reports whether a value is rematerialised: made where it is used, and never spilled.
func (s *Selector) IsConstant(id ssa.ID) bool { return s.out.VRegs[id].Constant != 0 }

// Reg returns the register that holds a value.
func (s *Selector) Reg(id ssa.ID) VReg {
	s.values[id].needed = true
	if s.block.Loop != 0 && s.IsConstant(id) {
		return s.shareInLoop(VReg(id), id)
	}
	return VReg(id)
}

// ConstReg returns a register that holds a constant which the SSA form does not mention.
func (s *Selector) ConstReg(t ir.Type, bits uint64) VReg {
	return s.holdConstant(s.NewReg(t.Class()), s.F.Const(t, bits))
}

func (s *Selector) holdConstant(v VReg, constant ssa.ID) VReg {
	s.out.VRegs[v].Constant = constant
	if s.block.Loop != 0 {
		return s.shareInLoop(v, constant)
	}
	return v
}

// NewReg returns a register for an intermediate result.
func (s *Selector) NewReg(class abi.Class) VReg {
	s.out.VRegs = append(s.out.VRegs, VRegInfo{Class: class, Slot: Nowhere})
	return VReg(len(s.out.VRegs) - 1)
}

// Int returns the value of an integer constant as an operation of type t sees it, sign-extended.
func (s *Selector) Int(id ssa.ID, t ir.Type) (int64, bool) {
	v := &s.F.Values[id]
	return t.Signed(uint64(v.Aux)), v.Op == ssa.Const
}

// Uses counts the uses of a value.
func (s *Selector) Uses(id ssa.ID) int { return int(s.values[id].uses) }

// Foldable reports whether the present instruction can compute a value itself at no loss: it has
// no other use, is in this block and, if it is a Load, would read the same here.
func (s *Selector) Foldable(id ssa.ID) bool {
	v, state := &s.F.Values[id], &s.values[id]
	return state.uses == 1 && v.Block == s.blockID && (v.Op != ssa.Load || state.effects == s.effects)
}

// Building adds operands and attributes to the newest instruction.
type Building struct{ s *Selector }

func (s *Selector) emit(op Opcode, size uint8) Building {
	out := s.out
	in := grow.Extend(&out.Insts)
	in.Op, in.Size, in.Stmt, in.First = op, size, s.stmt, int32(len(out.Operands))
	return Building{s}
}

func (b Building) inst() *Inst { return &b.s.out.Insts[len(b.s.out.Insts)-1] }

// Operand adds an operand with the given role.
func (b Building) Operand(role Role, v VReg) Building {
	out := b.s.out
	out.Operands = append(out.Operands, Operand{Reg: abi.NoReg})
	operand := &out.Operands[len(out.Operands)-1]
	operand.V, operand.Role = v, role
	in := b.inst()
	if role.IsEarly() || !role.IsUse() && in.Count > 0 {
		in.Constrained = true
	}
	in.Count++
	return b
}

// Def adds a result.
func (b Building) Def(v VReg) Building { return b.Operand(Def, v) }

// Use adds an input.
func (b Building) Use(v VReg) Building { return b.Operand(Use, v) }

// Temp adds a scratch register.
func (b Building) Temp(class abi.Class) Building { return b.Operand(Temp, b.s.NewReg(class)) }

// In fixes the register of the newest operand.
func (b Building) In(r abi.Reg) Building {
	operand := &b.s.out.Operands[len(b.s.out.Operands)-1]
	operand.Reg, operand.Fixed, b.inst().Constrained = r, true, true
	return b
}

// Imm sets the immediate.
func (b Building) Imm(imm int64) Building {
	b.inst().Imm = imm
	return b
}

// ReadsFlags says that the instruction reads the flags that the one before it leaves.
func (b Building) ReadsFlags() Building {
	b.inst().ReadsFlags = true
	return b
}

// Cond sets the condition.
func (b Building) Cond(cond uint8) Building {
	b.inst().Cond = cond
	return b
}

// Memory sets the memory operand. No operand may be added after it, and none may be a UseOrSlot.
func (b Building) Memory(m Memory) Building {
	in := b.inst()
	in.Stmt = b.s.stmt // MemoryOf may have changed it
	in.HasMemory, in.Base, in.Symbol, in.Disp = true, m.Fixed, m.Symbol, m.Disp
	if m.Base != 0 {
		in.HasBase = true
		b.Use(m.Base)
	}
	if m.Index != 0 {
		in.Scale, in.Extension = m.Scale, m.Extension
		b.Use(m.Index)
	}
	return b
}
