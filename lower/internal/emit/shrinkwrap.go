package emit

import (
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/lower/mach"
	"github.com/cmmc/cmmc/lower/ssa"
)

// A call needs the frame to be set up: the return address saved, and Sp moved. Doing that on entry
// would tax the paths that call nothing. Shrink-wrapping does it once on each path to a call that is
// not cold, outside loops. A cold call sets up what it needs by itself.
//
//	set up the frame                if n < 2 { return n }
//	if n < 2 { return n }     =>    set up the frame
//	call f; call g                  call f; call g

// frameNeed says whether a block has the frame set up.
type frameNeed struct {
	calls      bool // it has a call that is not cold, or its loop has
	callsLater bool // it or a later block does
	atStart    bool // it sets the frame up first, unless a predecessor has
	atEnd      bool
}

// surveyCalls lists the Cmm calls, and marks the blocks and loops whose calls need the frame.
func (e *Emitter) surveyCalls() {
	e.frameNeeds = grow.Cleared(e.frameNeeds, len(e.f.Blocks))
	e.loopCalls = grow.Cleared(e.loopCalls, len(e.ssa.Loops))
	for _, id := range e.ssa.Order {
		b := &e.ssa.Blocks[id]
		needsFrame := e.surveyBlock(id)
		if needsFrame && !b.Cold {
			e.frameNeeds[id].calls = true
			e.loopCalls[b.Loop] = true
		}
	}
	for loop := len(e.loopCalls) - 1; loop > 0; loop-- {
		if e.loopCalls[loop] {
			e.loopCalls[e.ssa.Loops[loop].Parent] = true
		}
	}
}

func (e *Emitter) surveyBlock(id ssa.BlockID) (needsFrame bool) {
	f, fr := e.f, &e.frame
	for i := f.Blocks[id].Start; i < f.Blocks[id].End; i++ {
		switch in := &f.Insts[i]; in.Op {
		case mach.OpCall:
			needsFrame = true
			fr.callsOut = true
			fr.calls = append(fr.calls, int32(in.Imm))
			if !e.ssa.Blocks[id].Cold {
				fr.hotCalls++
			}
		case mach.OpCCall, mach.OpSyscall:
			needsFrame = needsFrame || e.Entry.Private
			fr.callsOut = true
		case mach.OpSavingPoll:
			fr.hasSavingPolls = true
		case mach.OpJump:
			fr.hasJumps = true
		}
	}
	return needsFrame
}

// shrinkWrap chooses the blocks that set up the frame.
func (e *Emitter) shrinkWrap() {
	hasSetUp := e.frame.uniform || e.Entry.Private
	if !hasSetUp || !e.loopCalls[0] {
		return
	}
	e.findLaterCalls()
	e.placeSetUps()
	e.hoistSetUps()
}

func (e *Emitter) findLaterCalls() {
	callsLater := func(id ssa.BlockID) bool { return e.frameNeeds[id].callsLater }
	for _, id := range slices.Backward(e.ssa.Order) {
		b, need := &e.ssa.Blocks[id], &e.frameNeeds[id]
		if b.Loop != 0 && e.loopCalls[b.Loop] && !b.Cold {
			need.calls = true
		}
		need.callsLater = need.calls || slices.ContainsFunc(b.Succs, callsLater)
	}
}

// placeSetUps gives the frame to each block that calls, and keeps it from there to any later call.
func (e *Emitter) placeSetUps() {
	for _, id := range e.ssa.Order {
		b, need := &e.ssa.Blocks[id], &e.frameNeeds[id]
		some, all := false, true // of its forward predecessors end with the frame
		for _, pred := range b.Preds {
			if from := &e.ssa.Blocks[pred]; from.Index < b.Index && !from.Cold {
				some = some || e.frameNeeds[pred].atEnd
				all = all && e.frameNeeds[pred].atEnd
			}
		}
		need.atStart = !b.Cold && (need.calls || some && need.callsLater)
		need.atEnd = need.atStart || some && all
	}
}

// hoistSetUps lets a block set up the frame if all its successors would, which keeps that code off the edges.
func (e *Emitter) hoistSetUps() {
	for _, id := range slices.Backward(e.ssa.Order) {
		b, need := &e.ssa.Blocks[id], &e.frameNeeds[id]
		some, all := false, true // of its successors start with the frame
		for _, succ := range b.Succs {
			if !e.ssa.Blocks[succ].Cold {
				some = some || e.frameNeeds[succ].atStart
				all = all && e.frameNeeds[succ].atStart
			}
		}
		inLoopWithoutCalls := b.Loop != 0 && !e.loopCalls[b.Loop]
		if some && all && !b.Cold && !inLoopWithoutCalls {
			need.atStart = true
			need.atEnd = true
		}
	}
}
