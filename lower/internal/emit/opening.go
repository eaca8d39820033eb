package emit

import (
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/lower/mach"
	"github.com/cmmc/cmmc/lower/ssa"
)

// opening says where a block stands to the opening of the frame, which warm calls need. That happens
// once on a path, outside loops, and not on a path that goes round all the calls.
type opening struct {
	calls      bool // it has a warm call, or its loop has
	callsLater bool // it or a later block does
	leavesOpen bool
	needsOpen  bool // from its start
}

// surveyCalls lists the Cmm calls, and marks the blocks with warm calls that need the frame.
func (e *Emitter) surveyCalls() {
	f, fr := e.f, &e.frame
	e.openings, e.loopCalls = grow.Cleared(e.openings, len(f.Blocks)), grow.Cleared(e.loopCalls, len(e.ssa.Loops))
	for _, id := range e.ssa.Order {
		b, calls := &e.ssa.Blocks[id], false
		for i := f.Blocks[id].Start; i < f.Blocks[id].End; i++ {
			switch in := &f.Insts[i]; in.Op {
			case mach.OpCall:
				if calls, fr.callsOut, fr.calls = true, true, append(fr.calls, int32(in.Imm)); !b.Cold {
					fr.warmCalls++
				}
			case mach.OpCCall, mach.OpSyscall:
				calls, fr.callsOut = calls || e.Entry.Private, true
			case mach.OpSavingPoll:
				fr.hasSavingPolls = true
			case mach.OpJump:
				fr.hasJumps = true
			}
		}
		if calls && !b.Cold {
			e.openings[id].calls, e.loopCalls[b.Loop] = true, true
		}
	}
	for loop := len(e.loopCalls) - 1; loop > 0; loop-- {
		if e.loopCalls[loop] {
			e.loopCalls[e.ssa.Loops[loop].Parent] = true
		}
	}
}

func (e *Emitter) findOpenings() {
	if !e.loopCalls[0] || !e.frame.uniform && !e.Entry.Private {
		return
	}
	blocks, all := e.ssa.Blocks, e.openings
	for _, id := range slices.Backward(e.ssa.Order) {
		b, o := &blocks[id], &all[id]
		o.calls = o.calls || b.Loop != 0 && e.loopCalls[b.Loop] && !b.Cold
		o.callsLater = o.calls || slices.ContainsFunc(b.Succs, func(succ ssa.BlockID) bool { return all[succ].callsLater })
	}
	for _, id := range e.ssa.Order {
		o, open, closed := &all[id], false, id == 0
		for _, pred := range blocks[id].Preds {
			if from := &blocks[pred]; from.Index < blocks[id].Index && !from.Cold {
				open, closed = open || all[pred].leavesOpen, closed || !all[pred].leavesOpen
			}
		}
		o.needsOpen = !blocks[id].Cold && (o.calls || open && o.callsLater)
		o.leavesOpen = o.needsOpen || open && !closed
	}
	// Where every way on opens it, doing so first keeps that code off the edges.
	for _, id := range slices.Backward(e.ssa.Order) {
		b, o, open, closed := &blocks[id], &all[id], false, false
		for _, succ := range b.Succs {
			if !blocks[succ].Cold {
				open, closed = open || all[succ].needsOpen, closed || !all[succ].needsOpen
			}
		}
		if open && !closed && !b.Cold && (b.Loop == 0 || e.loopCalls[b.Loop]) {
			o.needsOpen, o.leavesOpen = true, true
		}
	}
}
