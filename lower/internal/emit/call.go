package emit

import (
	"slices"

	"github.com/cmmc/cmmc/lower/mach"
)

func (e *Emitter) destination(in *mach.Inst) mach.Destination {
	switch p := e.place(in); {
	case in.HasMemory:
		return mach.Destination{Address: p.Memory, Indirect: true}
	case in.Symbol != 0:
		return mach.Destination{Address: mach.SymbolAt(in.Symbol, 0)}
	default:
		return mach.Destination{Address: mach.At(p.Reg(0), 0)}
	}
}

func (e *Emitter) pendingSpAfterCall(in *mach.Inst) int32 {
	return e.ssa.Calls[in.Imm].StackResults*word - e.frame.returnAddress[in.Imm]
}

func (e *Emitter) call(in *mach.Inst) {
	if e.ssa.Calls[in.Imm].ReturnsTwice {
		e.callReturningTwice(in)
		return
	}
	if e.mayThrowToCaller(in) {
		e.throwToCaller()
	}
	site := int32(in.Imm)
	if e.ssa.Frame.Explicit {
		e.eachRoot(site, func(v *mach.VRegInfo, offset int32) { e.copyValue(v, e.belowSp(offset), e.slotAddress(v.Slot)) })
	}
	e.saveReturnAddress()
	if e.f.Callees[in.Imm].Private {
		e.privateCall(in)
	} else {
		e.standardCall(in)
	}
	e.pendingSp = e.pendingSpAfterCall(in)
	e.followsAt = -1
	e.markOrigin()
	if e.f.Callees[in.Imm].Private {
		e.moveMachSp(-e.frame.cExtra)
	} else { // it may have come back on another C stack, and keeps no register
		e.growCStack(e.frame.cExtra)
	}
	if e.ssa.Frame.Explicit {
		e.eachRoot(site, func(v *mach.VRegInfo, offset int32) { e.copyValue(v, e.slotAddress(v.Slot), e.belowSp(offset)) })
	}
}

// privateDestination is the private entry of a callee.
func (e *Emitter) privateDestination(in *mach.Inst) mach.Destination {
	to := e.destination(in)
	to.Disp += e.f.Callees[in.Imm].Offset
	return to
}

func (e *Emitter) privateCall(in *mach.Inst) {
	returnAddress, stackArgs := e.frame.returnAddress[in.Imm], e.ssa.Calls[in.Imm].StackArgs
	e.setPendingSp(stackArgs*word - returnAddress)
	e.moveMachSp(e.frame.cExtra)
	e.Backend.Call(e.privateDestination(in))
	if stackArgs > 0 { // as in standardCall
		e.pendingSp = -returnAddress
		e.Buffer.SetOriginOfLastByte(e.origin())
	}
}

// HidesCall reports whether control may leave the procedure just emitted without a return for the
// machine's call that reached it. A shadow stack forbids that, and unwinders do not see private calls.
func (e *Emitter) HidesCall() bool {
	return e.Entry.Private && slices.ContainsFunc(e.f.Insts, func(in mach.Inst) bool {
		return in.Op == mach.OpCCall || in.Op == mach.OpReturnToC
	})
}

// standardEntry calls the private entry, which follows it.
func (e *Emitter) standardEntry() {
	start := len(e.Buffer.Bytes)
	e.setPendingSp(word)
	e.Backend.Call(mach.Destination{Address: mach.SymbolAt(e.ssa.Proc.Symbol, e.Entry.Offset)})
	e.setPendingSp(0)
	e.Backend.Jump(mach.Destination{Address: e.belowSp(0), Indirect: true})
	if len(e.Buffer.Bytes)-start != int(e.Target.PrivateEntry) {
		panic("emit: the target's private entry is not where it says")
	}
}

func (e *Emitter) standardCall(in *mach.Inst) {
	site, returnAddress := &e.ssa.Calls[in.Imm], e.frame.returnAddress[in.Imm]
	back := e.Buffer.NewLabel()
	e.Backend.LabelAddress(e.regs.Scratch, back)
	e.Backend.Store(e.belowSp(returnAddress), e.regs.Scratch)
	e.setPendingSp(site.StackArgs*word - returnAddress)
	e.moveMachSp(e.frame.cExtra)
	e.Backend.Jump(e.destination(in))

	// Whoever walks the stack looks up the byte before a return address.
	e.pendingSp = -returnAddress
	e.markOrigin()
	e.frameTable(site, returnAddress, int32(in.Imm))
	e.Buffer.Bind(back)
}

func (e *Emitter) copyWord(to, from mach.Address) {
	e.Backend.Load(e.regs.Scratch, from)
	e.Backend.Store(to, e.regs.Scratch)
}

func (e *Emitter) callC(in *mach.Inst) {
	e.moveMachSp(e.regs.CStackBias())
	e.Backend.Call(e.destination(in))
	e.moveMachSp(-e.regs.CStackBias())
}

func (e *Emitter) leave(in *mach.Inst) {
	site := &e.ssa.Calls[in.Imm]
	defer e.setCStack(e.cStack) // for the code that follows
	e.moveMachSp(e.frame.cExtra)
	e.setFrameState(frameState{pendingSp: -site.NewSp, returnUnsaved: e.Entry.Private})
	switch {
	case in.Op == mach.OpJump && e.Entry.Private:
		e.Backend.Jump(e.privateDestination(in))
	case in.Op == mach.OpJump:
		e.Backend.Jump(e.destination(in))
	case e.Entry.Private:
		e.Backend.Return()
	default:
		e.Backend.Jump(mach.Destination{Address: mach.At(e.regs.Sp, site.StackResults*word), Indirect: true})
	}
}
