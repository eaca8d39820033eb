package emit

import (
	"slices"

	"github.com/cmmc/cmmc/lower/mach"
	"github.com/cmmc/cmmc/lower/ssa"
)

type block struct {
	firstMove         int32
	entryLag, exitLag int32
	forward           ssa.BlockID // the block itself or, if it has no code, where it leads
	targeted, aligned bool
	padding           int
}

// layOutBlocks orders the blocks that have code, with the cold ones last.
func (e *Emitter) layOutBlocks() {
	f, order := e.f, e.ssa.Order
	e.blocks = ssa.Cleared(e.blocks, len(f.Blocks))
	move := 0
	for _, id := range order {
		for move < len(f.Moves) && f.Moves[move].At < f.Blocks[id].Start {
			move++
		}
		e.blocks[id].firstMove, e.blocks[id].forward = int32(move), id
		e.findLags(id)
	}
	// An empty block on a back edge leads to a header, which is never skipped.
	for _, id := range slices.Backward(order[1:]) {
		if b := &e.ssa.Blocks[id]; e.isEmpty(id) && !e.isCycleEntry(b) {
			e.blocks[id].forward = e.blocks[b.Succs[0]].forward
		}
	}
	e.layout = e.layout[:0]
	for _, cold := range [...]bool{false, true} {
		for _, id := range order {
			if e.ssa.Blocks[id].Cold == cold && e.blocks[id].forward == id {
				e.layout = append(e.layout, id)
			}
		}
	}
	for i, id := range e.layout {
		b := &e.ssa.Blocks[id]
		for _, succ := range b.Succs {
			to := e.blocks[succ].forward
			if b.Kind == ssa.Switch || e.ssa.Values[b.Control].Op == ssa.PollDue && succ == b.Succs[0] || i+1 == len(e.layout) || e.layout[i+1] != to ||
				b.Kind == ssa.If && e.blocks[b.Succs[0]].forward == e.blocks[b.Succs[1]].forward {
				e.blocks[to].targeted = true
			}
		}
		if e.ssa.IsHeader(id) && !b.Cold && !e.ssa.Loops[b.Loop].HasInner {
			e.blocks[id].aligned, e.blocks[id].padding = true, e.Target.LoopAlign
		}
	}
}

func (e *Emitter) isCycleEntry(b *ssa.Block) bool {
	return slices.ContainsFunc(b.Preds, func(pred ssa.BlockID) bool { return e.ssa.Blocks[pred].Index >= b.Index })
}

func (e *Emitter) isEmpty(id ssa.BlockID) bool {
	f, b := e.f, &e.blocks[id]
	at := f.Blocks[id]
	if e.ssa.Blocks[id].Kind != ssa.Goto || int(b.firstMove) < len(f.Moves) && f.Moves[b.firstMove].At < at.End ||
		id == e.frame.opens || b.entryLag != e.blocks[e.ssa.Blocks[id].Succs[0]].entryLag {
		return false
	}
	return !slices.ContainsFunc(f.Insts[at.Start:at.End-1], func(in mach.Inst) bool { return in.Op != mach.OpConst })
}

// findLags lets a block start with the lag that its hottest predecessor ends with.
func (e *Emitter) findLags(id ssa.BlockID) {
	b, lag, best := &e.ssa.Blocks[id], int32(0), float32(-1)
	for _, pred := range b.Preds {
		if from := &e.ssa.Blocks[pred]; from.Index < b.Index && from.Frequency > best {
			lag, best = e.blocks[pred].exitLag, from.Frequency
		}
	}
	if e.blocks[id].entryLag = lag; id == e.frame.opens {
		lag = -e.frame.callArea
	}
	if e.frame.hasCalls || e.ssa.Frame.MovesSp {
		for i := e.f.Blocks[id].Start; i < e.f.Blocks[id].End; i++ {
			switch in := &e.f.Insts[i]; {
			case in.Op == mach.OpCall:
				lag = e.lagAfterCall(in)
			case in.Op == mach.OpAdjustSp:
				lag = lagAfterAdjusting(lag, in.Imm)
			case in.Op == mach.OpSetBase && in.Base == ssa.BaseSp:
				lag = 0
			}
		}
	}
	e.blocks[id].exitLag = lag
}
