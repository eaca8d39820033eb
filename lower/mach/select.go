package mach

import (
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Select fills out with the instructions of f, which is analysed and has no critical edges.
func (s *Selector) Select(f *ssa.Func, target *Target, out *Func) {
	s.F, s.out, s.target = f, out, target
	out.SSA, out.Moves, out.VectorBytes = f, out.Moves[:0], 0
	out.Phis, out.PhiArgs = out.Phis[:0], out.PhiArgs[:0]
	out.Blocks = grow.Cleared(out.Blocks, len(f.Blocks))
	out.Callees = out.Callees[:0]
	s.fixedFrame = !s.KeepLoads && hasFixedFrame(f)
	if !s.KeepLoads {
		s.prepare()
	}
	s.constants.reset(len(f.Loops))
	hasCasts, hasVectors, size := s.survey()
	out.Insts, out.Operands = grow.Emptied(out.Insts, size), grow.Emptied(out.Operands, 2*size)

	for _, id := range slices.Backward(f.Order) {
		s.block, s.blockID = &f.Blocks[id], id
		out.Blocks[id].End = int32(len(out.Insts))
		s.selectBlock()
		out.Blocks[id].Start = int32(len(out.Insts))
	}
	slices.Reverse(out.Insts)
	total := int32(len(out.Insts))
	for _, id := range f.Order {
		b := &out.Blocks[id]
		b.Start, b.End = total-b.Start, total-b.End
	}
	if hasVectors {
		out.findVectorBytes()
	}
	if hasCasts {
		s.casts.merge(out)
	}
}

// survey counts uses and effects, describes the registers, and copies the phis.
func (s *Selector) survey() (hasCasts, hasVectors bool, size int) {
	f, out := s.F, s.out
	s.values = grow.Cleared(s.values, len(f.Values))
	s.checked = grow.Cleared(s.checked, len(f.Blocks))
	out.VRegs = grow.Emptied(out.VRegs, len(f.Values))[:len(f.Values)]
	for id := range f.Values {
		v, info := &f.Values[id], &out.VRegs[id]
		info.Constant = 0
		if v.IsConstant() || s.isFrameAddress(v) {
			info.Constant = ssa.ID(id)
		}
		info.Class, info.Slot = v.Type.Class(), Nowhere
		info.Pointer = v.Type == ir.GCPtr
		info.VectorBytes = 0
		if v.Type.IsVector() {
			info.VectorBytes, hasVectors = Size(v.Type), true
		}
		hasCasts = hasCasts || info.Pointer
	}
	for _, id := range f.Order {
		b := &f.Blocks[id]
		s.surveyPhis(id)
		effects := int32(0)
		size += len(b.Code) + 1
		for position, value := range b.Code {
			v := &f.Values[value]
			s.countUses(v)
			s.values[value].effects, s.values[value].position = effects, int32(position)
			if v.HasEffect() || f.MayTrap(v) {
				s.values[value].needed = true
				effects++
			} else if v.Op == ir.Add || v.Op == ir.Sub || v.Op == ir.Mul {
				s.surveyResult(value, v)
			} else if v.Op == ir.Select && position > 0 && sharesCondition(s.Value(b.Code[position-1]), v) {
				s.values[v.Args[0]].uses-- // one comparison serves both
			}
		}
		if b.Kind == ssa.If {
			s.surveyCheck(id)
		}
		s.values[b.Control].uses++
		out.Blocks[id].Start = effects // until selectBlock has read it
	}
	return hasCasts, hasVectors, size
}

func (s *Selector) countUses(v *ssa.Value) {
	if !v.HasList() { // a missing operand is value 0, which is cheaper to count than to test for
		s.values[v.Args[0]].uses++
		s.values[v.Args[1]].uses++
		s.values[v.Args[2]].uses++
		return
	}
	for _, arg := range s.F.Args(v) {
		s.values[arg].uses++
		if v.Op == ssa.Jump {
			s.noteStep(arg)
		}
	}
}

func (s *Selector) surveyPhis(id ssa.BlockID) {
	f, out := s.F, s.out
	b := &f.Blocks[id]
	out.Blocks[id].PhiStart = int32(len(out.Phis))
	for _, phi := range b.Phis {
		out.Phis = append(out.Phis, Phi{VReg(phi), int32(len(out.PhiArgs))})
		for _, arg := range f.Args(&f.Values[phi]) {
			state := &s.values[arg]
			state.uses++
			state.needed, state.feedsPhi = true, true
			s.noteStep(arg)
			out.PhiArgs = append(out.PhiArgs, VReg(arg))
		}
	}
	out.Blocks[id].PhiEnd = int32(len(out.Phis))
	for i, pred := range b.Preds {
		out.Blocks[pred].PredIndex = int32(i)
	}
}

// selectBlock appends the block's instructions in reverse.
func (s *Selector) selectBlock() {
	b, out := s.block, s.out
	s.stmt, s.effects, s.position = b.Stmt, out.Blocks[s.blockID].Start, int32(len(b.Code))
	start := len(out.Insts)
	switch b.Kind {
	case ssa.Goto:
		s.emit(OpGoto, 0)
		s.defineLoopConstants(b.Succs[0])
		start = len(out.Insts) // these are in reverse already
	case ssa.If:
		if s.F.Values[b.Control].Op == ssa.PollDue {
			s.emit(OpPollDue, 0)
		} else {
			s.Chooser.SelectBranch(s.branched(b.Control), s.checkedResult())
		}
	case ssa.Switch:
		if b.Table.ByAddress {
			s.emit(OpSwitch, 0).Use(s.Reg(b.Control))
		} else {
			s.emit(OpSwitch, 0).Use(s.Reg(b.Control)).Temp(abi.Int).Temp(abi.Int)
		}
	case ssa.Exit:
	}
	slices.Reverse(out.Insts[start:])

	for i, id := range slices.Backward(b.Code) {
		v := &s.F.Values[id]
		if !s.needsInstructions(id, v) {
			continue
		}
		s.stmt, s.effects, s.position = v.Stmt, s.values[id].effects, int32(i)
		start = len(out.Insts)
		if v.Op.IsLanguageOp() {
			s.selectOperation(id, v)
		} else {
			s.selectShared(id, b.Code[i+1:])
		}
		if len(out.Insts) > start+1 {
			slices.Reverse(out.Insts[start:])
		}
	}
}

func (s *Selector) needsInstructions(id ssa.ID, v *ssa.Value) bool {
	state := &s.values[id]
	if state.needed {
		return !state.byBranch
	}
	return s.KeepLoads && v.Op == ssa.Load && !state.accessed
}

func (s *Selector) selectShared(id ssa.ID, following []ssa.ID) {
	switch v := s.F.Values[id]; v.Op {
	case ssa.Result:
	case ssa.Copy, ssa.ToPtr, ssa.ToWord:
		s.emit(OpCopy, 0).Def(VReg(id)).Use(s.Passed(v.Args[0]))
	case ssa.BaseAddress:
		if !s.IsConstant(id) {
			s.emit(OpAddress, 0).Def(VReg(id)).Memory(Memory{Fixed: v.Base, Disp: int32(v.Aux)})
		}
	case ssa.SetBase:
		s.emit(OpSetBase, 0).Use(s.Reg(v.Args[0])).inst().Base = v.Base
	case ssa.AdjustSp:
		s.emit(OpAdjustSp, 0).Imm(v.Aux)
	case ssa.TableAddress:
		s.emit(OpTable, 0).Def(VReg(id)).Imm(v.Aux)
	case ssa.Lanes:
		s.selectLanes(id)
	case ssa.Keep:
		if !s.IsConstant(v.Args[0]) {
			s.emit(OpKeep, 0).Use(s.Passed(v.Args[0]))
		}
	case ssa.SavingPoll:
		s.emit(OpSavingPoll, 0).Temp(abi.Int).In(s.F.Registers.Scratch)
	case ssa.Trap:
		s.emit(OpTrap, 0).Imm(v.Aux)
	case ssa.Entry:
		s.defineResults(s.emit(OpEntry, 0), s.F.ParameterConvention(), following)
	case ssa.Call, ssa.CCall, ssa.Syscall, ssa.Jump, ssa.Return, ssa.ReturnToC:
		s.selectCall(&v, following)
	default:
		s.Chooser.SelectMemory(id, s.Value(id))
	}
}

// Passed is Reg for a value that is moved anyway, so that a constant is best made on the spot.
func (s *Selector) Passed(id ssa.ID) VReg {
	s.values[id].needed = true
	return VReg(id)
}

func (s *Selector) defineResults(in Building, convention *abi.Convention, following []ssa.ID) {
	for _, id := range following {
		v := &s.F.Values[id]
		if v.Op != ssa.Result {
			break
		}
		if s.values[id].needed {
			in.Def(VReg(id)).In(s.F.Registers.Locate(convention, abi.Port(v.Aux)))
		}
	}
}

func (s *Selector) selectCall(v *ssa.Value, following []ssa.ID) {
	args, ports, returnsTwice := s.F.Args(v), s.F.Calls[v.Aux].Ports, s.F.Calls[v.Aux].ReturnsTwice
	passed, received := s.F.ConventionsOf(v)
	var kept []ssa.ID
	if first := slices.Index(ports, abi.KeepPort); first >= 0 {
		args, ports, kept = args[:first], ports[:first], args[first:]
	}
	in := s.emit(callOpcodes[v.Op], 0).Imm(v.Aux)
	var load ssa.ID
	if len(ports) > 0 && ports[0] == abi.TargetPort {
		switch target := &s.F.Values[args[0]]; {
		case target.Op == ssa.Symbol && target.Aux == 0:
			in.inst().Symbol = target.Symbol()
		case !returnsTwice && s.jumpsThrough(args[0], v.Op):
			load = args[0]
		default:
			in.Use(s.Passed(args[0]))
		}
		args, ports = args[1:], ports[1:]
	}
	for i, arg := range args {
		in.Use(s.Passed(arg)).In(s.F.Registers.Locate(passed, ports[i]))
	}
	if v.Op == ssa.Call || v.Op == ssa.Jump {
		callee := Callee{Clobbers: abi.AllRegs}
		if !returnsTwice {
			callee = s.Callee(in.inst().Symbol)
		}
		if callee.Private { // no collector can run
			kept = nil
		}
		s.out.Callees = grow.Padded(s.out.Callees, len(s.F.Calls))
		s.out.Callees[in.inst().Imm] = callee
		if v.Op == ssa.Call && (!callee.Private || s.F.Frame.Explicit) {
			in.Temp(abi.Int).In(s.F.Registers.Scratch)
		}
	}
	s.defineResults(in, received, following)
	if load != 0 {
		in.Memory(s.MemoryOf(load))
	}
	for _, pointer := range kept {
		if !s.IsConstant(pointer) {
			s.emit(OpKeep, 0).Use(s.Passed(pointer))
		}
	}
}

// jumpsThrough reports whether a transfer of control can read its destination from memory itself.
// An instruction has one line, which for a call must be its own, as backtraces show it.
func (s *Selector) jumpsThrough(id ssa.ID, transfer ir.Op) bool {
	v := &s.F.Values[id]
	return v.Op == ssa.Load && v.From == ir.I64 && s.Foldable(id) && s.target.JumpsThroughMemory &&
		(transfer == ssa.Jump || v.Base == ssa.NoBase && v.Stmt == s.stmt)
}
