package mach

import (
	"fmt"
	"strings"

	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/ssa"
)

var opNames = [FirstTargetOp]string{
	OpEntry: "entry", OpConst: "const", OpCopy: "copy", OpAddress: "address", OpSetBase: "set",
	OpAdjustSp: "adjustsp", OpTable: "table",
	OpKeep: "keep", OpSavingPoll: "savingpoll", OpCall: "call", OpCCall: "ccall", OpSyscall: "syscall", OpJump: "jump",
	OpReturn: "return", OpReturnToC: "returntoc", OpTrap: "trap", OpGoto: "goto", OpPollDue: "polldue", OpSwitch: "switch",
}

// Print describes the instructions of f, and their registers and moves if it has them.
func (f *Func) Print(target *Target, line ssa.LineWriter) {
	moves := f.Moves
	for _, id := range f.SSA.Order {
		b := &f.SSA.Blocks[id]
		line(ssa.NoStmt, f.SSA.BlockHeading(id))
		for _, phi := range f.PhisOf(id) {
			text := "  " + f.name(phi.V) + " = phi"
			for _, arg := range f.PhiArgs[phi.Args:][:len(b.Preds)] {
				text += " " + f.name(arg)
			}
			line(ssa.NoStmt, text)
		}
		for i := f.Blocks[id].Start; i < f.Blocks[id].End; i++ {
			in := &f.Insts[i]
			for ; len(moves) > 0 && moves[0].At == i; moves = moves[1:] {
				line(in.Stmt, fmt.Sprintf("    %s <- %s (%s)", f.locName(moves[0].To), f.locName(moves[0].From), f.name(moves[0].V)))
			}
			text := "  " + f.describe(in, target)
			if i+1 == f.Blocks[id].End && len(b.Succs) > 0 {
				text += " to" + f.SSA.BlockList(b.Succs)
			}
			line(in.Stmt, text)
		}
	}
}

func (f *Func) name(v VReg) string {
	if constant := f.VRegs[v].Constant; constant != 0 {
		return fmt.Sprintf("v%d(%s)", v, f.SSA.Name(constant))
	}
	if f.VRegs[v].Pointer {
		return fmt.Sprintf("p%d", v)
	}
	return fmt.Sprintf("v%d", v)
}

var slotNames = [NumSlotKinds]string{
	FrameWord: "frame", CStackWord: "cstack", FrameVector: "framevector", CStackVector: "cstackvector",
}

func (f *Func) locName(l Loc) string {
	switch {
	case l == Nowhere:
		return "constant"
	case l.IsReg():
		return f.SSA.Registers.Names[l]
	}
	return fmt.Sprint(slotNames[l.SlotKind()], l.SlotNumber())
}

// describe is an instruction as a line of a dump.
func (f *Func) describe(in *Inst, target *Target) string {
	var results, words []string
	if in.Op.IsShared() {
		words = append(words, opNames[in.Op])
	} else {
		words = append(words, fmt.Sprintf("%s.%d", target.OpName(in.Op), in.Size))
	}
	for _, o := range f.OperandsOf(in) {
		text := f.name(o.V)
		if o.Reg == InSlot {
			text += ":" + f.locName(f.VRegs[o.V].Slot)
		} else if o.Reg != abi.NoReg {
			text += ":" + f.locName(Loc(o.Reg))
		}
		if o.Role.IsUse() {
			words = append(words, text)
		} else {
			results = append(results, text)
		}
	}
	if in.Symbol != 0 {
		words = append(words, f.SSA.Module.Symbols[in.Symbol].Name)
	}
	if in.HasMemory {
		words = append(words, fmt.Sprintf("[%s%+d scale %d]", in.Base, in.Disp, in.Scale))
	}
	if in.Cond != 0 {
		words = append(words, fmt.Sprint("cond ", in.Cond))
	}
	if in.Imm != 0 {
		words = append(words, fmt.Sprint("#", in.Imm))
	}
	if len(results) > 0 {
		results = append(results, "=")
	}
	return strings.Join(append(results, words...), " ")
}
