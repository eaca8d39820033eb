package emit

import (
	"github.com/cmmc/cmmc/lower/mach"
	"github.com/cmmc/cmmc/lower/ssa"
)

// frameState is the work on the frame that has been put off. It is done only when something would see
// the difference, so a path that calls nothing builds no frame.
type frameState struct {
	pendingSp     int32 // the distance from the Sp register up to the program's Sp
	returnUnsaved bool  // the return address is still where the machine's own call left it, and not at Sp
}

// setFrameState emits the code that leads from the present state to another.
func (e *Emitter) setFrameState(to frameState) {
	if e.returnUnsaved != to.returnUnsaved {
		home := e.belowSp(e.ssa.Frame.ReturnAddress)
		if to.returnUnsaved {
			e.Backend.RestoreReturn(home)
		} else {
			e.Backend.SaveReturn(home)
		}
		e.returnUnsaved = to.returnUnsaved
		e.markOrigin()
	}
	if e.pendingSp != to.pendingSp {
		e.Backend.LoadAddress(e.regs.Sp, mach.At(e.regs.Sp, e.pendingSp-to.pendingSp))
		e.pendingSp = to.pendingSp
		e.markOrigin()
	}
}

// setPendingSp moves the Sp register to so many bytes below the program's Sp.
func (e *Emitter) setPendingSp(bytes int32) {
	e.setFrameState(frameState{pendingSp: bytes, returnUnsaved: e.returnUnsaved})
}

// saveReturnAddress puts the return address in the frame, so that the machine can call.
func (e *Emitter) saveReturnAddress() { e.setFrameState(frameState{pendingSp: e.pendingSp}) }

// withFrame is the state after the frame has been set up for calls.
func (e *Emitter) withFrame(before frameState) frameState {
	if e.frame.uniform && e.frame.hotCalls > 0 {
		return frameState{pendingSp: -e.frame.callArea}
	}
	return frameState{pendingSp: before.pendingSp}
}

// findFrameStates sets the states in which a block starts and ends. Its forward predecessors have theirs.
func (e *Emitter) findFrameStates(id ssa.BlockID) {
	state := e.inheritedState(id)
	e.blocks[id].entry = state
	if e.frameNeeds[id].atStart {
		state = e.withFrame(state)
	}
	if e.frame.callsOut || e.ssa.Frame.MovesSp {
		for i := e.f.Blocks[id].Start; i < e.f.Blocks[id].End; i++ {
			state = e.stateAfter(&e.f.Insts[i], state)
		}
	}
	e.blocks[id].exit = state
}

// inheritedState lets a block start as its hottest predecessor ends. It prefers those that agree with
// it on whether the frame is set up.
func (e *Emitter) inheritedState(id ssa.BlockID) frameState {
	const disagrees, none = -1, -2 // weights below any frequency
	b := &e.ssa.Blocks[id]
	state := frameState{returnUnsaved: e.Entry.Private && e.frame.cExtra == 0}
	best := float32(none)
	for _, pred := range b.Preds {
		from := &e.ssa.Blocks[pred]
		weight := from.Frequency
		if len(b.Preds) > 1 && e.frameNeeds[pred].atEnd != e.frameNeeds[id].atEnd {
			weight = disagrees
		}
		if from.Index < b.Index && weight > best {
			state, best = e.blocks[pred].exit, weight
		}
	}
	return state
}

// stateAfter is the state in which the code for an instruction leaves the frame.
func (e *Emitter) stateAfter(in *mach.Inst, state frameState) frameState {
	switch in.Op {
	case mach.OpCall:
		return frameState{pendingSp: e.pendingSpAfterCall(in)}
	case mach.OpCCall, mach.OpSyscall:
		state.returnUnsaved = false
	case mach.OpAdjustSp:
		state.pendingSp = pendingSpAfterAdjusting(state.pendingSp, in.Imm)
	case mach.OpSetBase:
		if in.Base == ssa.BaseSp {
			state.pendingSp = 0
		}
	}
	return state
}

// adjustSp follows the program as it moves Sp, and moves the register only if it falls far behind.
func (e *Emitter) adjustSp(in *mach.Inst) {
	pending := pendingSpAfterAdjusting(e.pendingSp, in.Imm)
	e.pendingSp += int32(in.Imm)
	e.setPendingSp(pending)
}

func pendingSpAfterAdjusting(pending int32, by int64) int32 {
	const limit = 1 << 20
	sum := int64(pending) + by
	if -limit < sum && sum < limit {
		return int32(sum)
	}
	return 0
}
