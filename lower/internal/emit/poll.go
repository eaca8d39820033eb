package emit

import (
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/mach"
	"github.com/cmmc/cmmc/lower/ssa"
)

// savingPoll goes to the code that saveAndPoll emits, with the place to come back to in the scratch register.
func (e *Emitter) savingPoll() {
	pendingSp, back := e.pendingSp, e.Buffer.NewLabel()
	e.setPendingSp(0)
	e.Backend.LabelAddress(e.regs.Scratch, back)
	e.Backend.Goto(e.savingPollStub)
	e.Buffer.Bind(back)
	e.setPendingSp(pendingSp)
	e.followsAt = -1
}

// saveAndPoll calls the runtime as ir.Layout describes, and leaves every register and slot as it was.
// To the runtime the whole frame is plain words.
func (e *Emitter) saveAndPoll() {
	fr, scratch, back := &e.frame, e.regs.Scratch, e.Buffer.NewLabel()
	eachCSlot := func(visit func(original, saved mach.Address)) {
		for i := range e.cSlotWords() {
			visit(e.onCStack(fr.cSlots+e.spareSlotBytes()+i*word), e.belowSp(fr.pollReturn+(i+1)*word))
		}
	}
	e.frameState = frameState{}
	e.stmt = ssa.NoStmt
	e.markOrigin()
	e.Buffer.Bind(e.savingPollStub)
	bytes := e.moveSavedRegisters(e.Backend.Store, e.Backend.StoreVector)
	if e.f.VectorBytes > ir.BlockSize {
		e.Backend.EndWideVectors()
	}
	eachCSlot(func(original, saved mach.Address) { e.copyWord(saved, original) })
	e.Backend.Const(e.regs.Cmm.Regs[abi.Int][0], ir.I64, uint64(bytes))
	e.Backend.LabelAddress(scratch, back)
	e.Backend.Store(e.belowSp(fr.pollReturn), scratch)
	e.setPendingSp(-fr.pollReturn)
	e.moveMachSp(fr.cExtra)
	e.Backend.Jump(mach.Destination{Address: mach.SymbolAt(e.SavingPollHandler, 0)})

	source := &e.ssa.Frame
	source.HoldsRoom = source.HoldsRoom || source.NamesHp && source.UnplannedPolls
	e.frameTable(&ssa.CallSite{FrameEnd: source.ReturnAddress, Poll: true, Pinned: true}, fr.pollReturn, noRoots)
	e.Buffer.Bind(back)
	e.growCStack(fr.cExtra)
	eachCSlot(e.copyWord)
	e.setPendingSp(0)
	e.moveSavedRegisters(
		func(from mach.Address, r abi.Reg) { e.Backend.Load(r, from) },
		func(from mach.Address, r abi.Reg, bytes int) { e.Backend.LoadVector(r, from, bytes) })
	e.Backend.Jump(mach.Destination{Address: mach.At(scratch, 0)})
}

// cSlotWords is the size of the C stack slots that can hold a value between instructions.
func (e *Emitter) cSlotWords() int32 {
	return (e.cSlotBytes() - e.spareSlotBytes()) / word
}

// moveSavedRegisters visits each register that the procedure uses, with its place in the register table,
// and returns the size of them all.
func (e *Emitter) moveSavedRegisters(moveWord func(mach.Address, abi.Reg), moveVector func(mach.Address, abi.Reg, int)) (bytes int32) {
	for set := e.usedRegisters(); set != 0; set = set.Rest() {
		r, place := set.First(), mach.At(e.regs.BaseReg, e.ssa.Proc.Layout.SavedRegisters+bytes)
		if e.regs.ClassOf(r) == abi.Float && e.f.VectorBytes != 0 {
			moveVector(place, r, int(e.f.VectorBytes))
			bytes += e.f.VectorBytes
		} else {
			moveWord(place, r)
			bytes += word
		}
	}
	return bytes
}

func (e *Emitter) usedRegisters() abi.RegSet {
	set := e.regs.Scratch.Set()
	for i := range e.f.Insts {
		if in := &e.f.Insts[i]; in.Op != mach.OpConst && in.Op != mach.OpKeep {
			_, written := e.f.RegistersOf(in)
			set |= written
		}
	}
	for _, m := range e.f.Moves {
		set |= m.To.Set()
	}
	return set & e.ssa.Allocatable
}
