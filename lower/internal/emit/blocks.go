package emit

import (
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/lower/code"
	"github.com/cmmc/cmmc/lower/mach"
	"github.com/cmmc/cmmc/lower/ssa"
)

// block is what the emitter knows of a block of the SSA form.
type block struct {
	firstMove   int32 // in mach.Func.Moves
	entry, exit frameState
	forward     ssa.BlockID // the block itself or, if it has no code, where it leads
	outOfLine   bool        // it comes after all the others
	targeted    bool        // a branch goes to it
	placed      bool        // it needs no place in line any more
	startsLoops uint8       // that may be aligned
	endsLoops   uint8
	isLatch     bool       // see isShortLatch
	table       code.Label // of a Switch that is one jump table, once some copy of it has been emitted
}

// layOutBlocks orders the blocks that have code, with the cold ones last.
func (e *Emitter) layOutBlocks() {
	f, order := e.f, e.ssa.Order
	e.blocks = grow.Cleared(e.blocks, len(f.Blocks))
	move := 0
	for _, id := range order {
		for move < len(f.Moves) && f.Moves[move].At < f.Blocks[id].Start {
			move++
		}
		e.blocks[id].firstMove = int32(move)
		e.blocks[id].forward = id
		e.findFrameStates(id)
	}
	// An empty block on a back edge leads to a header, which is never skipped.
	for _, id := range slices.Backward(order[1:]) {
		if b := &e.ssa.Blocks[id]; e.isEmpty(id) && !e.isCycleEntry(b) {
			e.blocks[id].forward = e.blocks[b.Succs[0]].forward
		}
	}
	e.layout = e.layout[:0]
	if e.Optimize {
		e.placeByFrequency()
	} else {
		e.placeInOrder()
	}
	for _, last := range [...]bool{false, true} {
		for _, id := range order {
			if b := &e.blocks[id]; b.outOfLine && b.forward == id && e.isDetourInColdCode(id) == last {
				e.layout = append(e.layout, id)
			}
		}
	}
	e.markBranchTargets()
}

// isDetourInColdCode reports whether even the cold code around a block seldom enters it. The code that
// makes an exception is cold, but should not have to jump over the call of the collector.
func (e *Emitter) isDetourInColdCode(id ssa.BlockID) bool {
	preds := e.ssa.Blocks[id].Preds
	if len(preds) != 1 {
		return false
	}
	from := &e.ssa.Blocks[preds[0]]
	return from.Avoids(id) && e.ssa.Blocks[from.OtherSucc(id)].Cold
}

// markBranchTargets finds the blocks that need a label, since not all their predecessors fall into them.
func (e *Emitter) markBranchTargets() {
	for i, id := range e.layout {
		b := &e.ssa.Blocks[id]
		// Only the successor of a Goto, or one successor of an If, can be fallen into.
		fallsTo := ssa.NoBlock
		e.blocks[id].isLatch = e.isShortLatch(id)
		if i+1 < len(e.layout) && b.Kind != ssa.Switch && !e.blocks[id].isLatch {
			fallsTo = e.layout[i+1]
		}
		for n, succ := range slices.Backward(b.Succs) {
			to := e.blocks[succ].forward
			takesPoll := n == 0 && e.ssa.Values[b.Control].Op == ssa.PollDue
			if to != fallsTo || takesPoll {
				e.blocks[to].targeted = true
			} else {
				fallsTo = ssa.NoBlock
			}
		}
	}
}

func (e *Emitter) isCycleEntry(b *ssa.Block) bool {
	return slices.ContainsFunc(b.Preds, func(pred ssa.BlockID) bool { return e.ssa.Blocks[pred].Index >= b.Index })
}

func (e *Emitter) isEmpty(id ssa.BlockID) bool {
	f, b := e.f, &e.blocks[id]
	at := f.Blocks[id]
	hasMoves := int(b.firstMove) < len(f.Moves) && f.Moves[b.firstMove].At < at.End
	if e.ssa.Blocks[id].Kind != ssa.Goto || hasMoves {
		return false
	}
	if b.entry != b.exit || b.entry != e.blocks[e.ssa.Blocks[id].Succs[0]].entry {
		return false
	}
	return !slices.ContainsFunc(f.Insts[at.Start:at.End-1], func(in mach.Inst) bool { return in.Op != mach.OpConst })
}
