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
	startsLoop  bool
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
	for _, id := range order {
		b := &e.blocks[id]
		if b.forward != id {
			continue
		}
		b.outOfLine = e.ssa.Blocks[id].Cold || e.skipsLoop(id)
		if !b.outOfLine {
			e.layout = append(e.layout, id)
		}
	}
	e.shapeLoops()
	for _, id := range order {
		if e.blocks[id].outOfLine {
			e.layout = append(e.layout, id)
		}
	}
	e.markBranchTargets()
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

// skipsLoop reports whether a block only makes the moves for not running the loop that has just
// been laid out. In line, it would cost the loop's own exit a jump.
func (e *Emitter) skipsLoop(id ssa.BlockID) bool {
	b, n := &e.ssa.Blocks[id], len(e.layout)
	if n < 2 || b.Kind != ssa.Goto || e.f.Blocks[id].End-e.f.Blocks[id].Start > 1 || len(b.Preds) > 1 {
		return false
	}
	from, last := &e.ssa.Blocks[b.Preds[0]], &e.ssa.Blocks[e.layout[n-1]]
	isDeeper := func(other *ssa.Block) bool { return e.ssa.Loops[other.Loop].Depth > e.ssa.Loops[from.Loop].Depth }
	return from != last && (isDeeper(last) || isDeeper(&e.ssa.Blocks[e.layout[n-2]])) &&
		slices.ContainsFunc(last.Succs, func(succ ssa.BlockID) bool {
			return e.blocks[succ].forward == e.blocks[b.Succs[0]].forward
		})
}

// shapeLoops marks the innermost loops, and small nests, for alignment. If an innermost loop ends with
// a test and then a block that only goes back, that block moves in front of the header, so that each
// iteration takes one branch, not two.
func (e *Emitter) shapeLoops() {
	const smallNest = 16 // blocks
	for top := 0; top < len(e.layout); top++ {
		id := e.layout[top]
		header := &e.ssa.Blocks[id]
		loop := &e.ssa.Loops[header.Loop]
		if !e.ssa.IsHeader(id) || loop.HasInner && loop.End-loop.Start > smallNest {
			continue
		}
		end := top + 1
		for end < len(e.layout) && loop.Contains(&e.ssa.Blocks[e.layout[end]]) {
			end++
		}
		latch := e.layout[end-1]
		if latch != id && e.belongsBeforeHeader(latch, e.layout[end-2], loop) {
			copy(e.layout[top+1:end], e.layout[top:end-1])
			e.layout[top] = latch
		}
		e.blocks[e.layout[end-1]].endsLoops++
		e.blocks[e.layout[top]].startsLoop = true
		if !loop.HasInner {
			top = end - 1
		} else if e.layout[top] == latch {
			top++
		}
	}
}

// belongsBeforeHeader reports whether a loop takes fewer branches if its last block comes first.
func (e *Emitter) belongsBeforeHeader(latch, before ssa.BlockID, loop *ssa.Loop) bool {
	onlyGoesBack := e.ssa.Blocks[latch].Kind == ssa.Goto
	if !loop.HasInner && onlyGoesBack && e.leavesLoop(before, loop) {
		return true
	}
	return e.isSkippedTo(latch, before, loop.Header)
}

// isSkippedTo reports whether a short latch is often reached by a taken branch, and not from the block before it.
func (e *Emitter) isSkippedTo(latch, before, header ssa.BlockID) bool {
	const leastShare = 0.3
	b, skips := &e.ssa.Blocks[latch], float32(0)
	if b.Kind != ssa.If || b.Loop != e.ssa.Blocks[header].Loop || !e.isShortLatch(latch) {
		return false
	}
	for _, pred := range b.Preds {
		if from := &e.ssa.Blocks[pred]; e.blocks[pred].forward == latch && len(from.Preds) == 1 && from.Preds[0] != before {
			skips += from.Frequency
		}
	}
	return skips > leastShare*e.ssa.Blocks[header].Frequency
}

func (e *Emitter) leavesLoop(id ssa.BlockID, loop *ssa.Loop) bool {
	b := &e.ssa.Blocks[id]
	return b.Kind == ssa.If && (!loop.Contains(&e.ssa.Blocks[b.Succs[0]]) || !loop.Contains(&e.ssa.Blocks[b.Succs[1]]))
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
