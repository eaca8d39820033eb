package emit

import (
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Block placement orders the blocks so that few branches are taken. It grows a trace from each block
// to its most frequent successor, keeps each loop in one piece, and then rotates the loop so that
// it is left from its last block. Blocks that seldom run go out of line, after all the others.
//
//	A: if rare goto B else C          A: if rare goto B
//	B: ...; goto C              =>    C: ...
//	C: ...                            B: ...; goto C

// placement is the state of that walk.
type placement struct {
	waiting []float32  // by block: how often it is entered from earlier blocks that have no place yet
	open    []openLoop // the loops around the end of the layout, the whole procedure first
}

type openLoop struct {
	id      ssa.LoopID
	start   int     // in the layout
	next    int32   // in ssa.Func.Order: every block of the loop before this one has its place
	entered float32 // how often the block before it falls into its header
}

// jumpCost is that of a jump, where a conditional branch that is taken costs 1 more than one that is not.
const jumpCost = 1.25

// smallLoop is the most blocks of a loop that is worth aligning, or clearing of its rare blocks.
const smallLoop = 16

// edge returns the block with code to which an edge leads, and how often the edge is taken.
func (e *Emitter) edge(from, succ ssa.BlockID) (ssa.BlockID, float32) {
	// No edge is critical, so it runs as often as one of its ends.
	if b := &e.ssa.Blocks[from]; b.Kind == ssa.Goto {
		return e.blocks[succ].forward, b.Frequency
	}
	return e.blocks[succ].forward, e.ssa.Blocks[succ].Frequency
}

// fallThrough is how often one block falls into another, if that is placed next.
func (e *Emitter) fallThrough(from, next ssa.BlockID) float32 {
	if b := &e.ssa.Blocks[from]; b.Kind != ssa.Switch {
		for _, succ := range b.Succs {
			if to, frequency := e.edge(from, succ); to == next {
				return frequency
			}
		}
	}
	return 0
}

// placeInOrder is placement without optimising: the order of the source.
func (e *Emitter) placeInOrder() {
	for _, id := range e.ssa.Order {
		b := &e.blocks[id]
		b.outOfLine = e.ssa.Blocks[id].Cold
		if b.forward == id && !b.outOfLine {
			e.layout = append(e.layout, id)
		}
	}
}

// placeByFrequency fills the layout with all the blocks that have code and are not out of line.
func (e *Emitter) placeByFrequency() {
	p := &e.placement
	p.waiting = grow.Cleared(p.waiting, len(e.blocks))
	for _, id := range e.ssa.Order {
		b := &e.blocks[id]
		b.outOfLine = e.isRare(id)
		b.placed = b.outOfLine || b.forward != id
		if !b.placed {
			e.addWaiting(id, 1)
		}
	}
	p.open = append(p.open[:0], openLoop{})
	for id := ssa.BlockID(0); id != ssa.NoBlock; id = e.nextToPlace() {
		if e.ssa.IsHeader(id) {
			loop := e.ssa.Blocks[id].Loop
			entered := e.fallThrough(e.layout[len(e.layout)-1], id)
			p.open = append(p.open, openLoop{loop, len(e.layout), e.ssa.Loops[loop].Start, entered})
		}
		e.layout = append(e.layout, id)
		e.blocks[id].placed = true
		e.addWaiting(id, -1)
	}
}

// isRare reports whether a block is cold, or would be jumped over on leaving its loop more often than it runs.
func (e *Emitter) isRare(id ssa.BlockID) bool {
	b := &e.ssa.Blocks[id]
	loop := &e.ssa.Loops[b.Loop]
	switch {
	case b.Cold || b.Loop == 0:
		return b.Cold
	case id == loop.Header:
		return e.blocks[e.ssa.Loops[loop.Parent].Header].outOfLine
	case e.blocks[loop.Header].outOfLine:
		return true
	}
	return !loop.HasInner && loop.End-loop.Start <= smallLoop && b.Frequency < e.placement.waiting[loop.Header]/2
}

// addWaiting counts a block's edges to later blocks, if the sign is 1, or takes them off the count.
func (e *Emitter) addWaiting(id ssa.BlockID, sign float32) {
	b := &e.ssa.Blocks[id]
	for _, succ := range b.Succs {
		if to, frequency := e.edge(id, succ); e.ssa.Blocks[to].Index > b.Index {
			e.placement.waiting[to] += sign * frequency
		}
	}
}

// nextToPlace continues the trace, or else starts one at the earliest block that is left.
func (e *Emitter) nextToPlace() ssa.BlockID {
	p := &e.placement
	for {
		loop := &p.open[len(p.open)-1]
		if succ, _ := e.bestSuccessor(e.layout[len(e.layout)-1], loop.id); succ != ssa.NoBlock {
			return succ
		}
		if id := e.earliestUnplaced(loop); id != ssa.NoBlock || loop.id == 0 {
			return id
		}
		e.finishLoop(loop)
		p.open = p.open[:len(p.open)-1]
	}
}

// bestSuccessor chooses the block that should follow another in a loop, and says how often it would be fallen into.
func (e *Emitter) bestSuccessor(id ssa.BlockID, loop ssa.LoopID) (best ssa.BlockID, most float32) {
	b := &e.ssa.Blocks[id]
	best = ssa.NoBlock
	if b.Kind == ssa.Switch {
		return best, 0
	}
	// A join that is placed ahead of its other predecessors costs each of those a jump. If the block has
	// another successor, it costs that one a taken branch as well.
	margin := float32(1.5)
	if b.Kind == ssa.If && b.Loop == loop {
		margin = 2.1
	}
	for _, succ := range b.Succs {
		to, frequency := e.edge(id, succ)
		if e.blocks[to].placed || e.loopAround(to) != loop || frequency < margin*e.placement.waiting[to] {
			continue
		}
		if best == ssa.NoBlock || frequency > most || frequency == most && e.ssa.Blocks[to].Index < e.ssa.Blocks[best].Index {
			best, most = to, frequency
		}
	}
	return best, most
}

// loopAround is the loop among whose blocks a block is placed. For a header, that is the loop outside its own.
func (e *Emitter) loopAround(id ssa.BlockID) ssa.LoopID {
	loop := e.ssa.Blocks[id].Loop
	if e.ssa.IsHeader(id) {
		return e.ssa.Loops[loop].Parent
	}
	return loop
}

func (e *Emitter) earliestUnplaced(loop *openLoop) ssa.BlockID {
	for loop.next < e.ssa.Loops[loop.id].End {
		id := e.ssa.Order[loop.next]
		switch inner := e.ssa.Blocks[id].Loop; {
		case !e.blocks[id].placed:
			return id
		case inner != loop.id:
			loop.next = e.ssa.Loops[inner].End
		default:
			loop.next++
		}
	}
	return ssa.NoBlock
}

// finishLoop rotates a loop whose blocks have all been placed, and marks a small one for alignment.
func (e *Emitter) finishLoop(open *openLoop) {
	const largestRotated = 4 * smallLoop // keeps the work on deep nests linear
	const leastAligned = 0.25            // iterations for each call of the procedure
	blocks, loop := e.layout[open.start:], &e.ssa.Loops[open.id]
	if len(blocks) <= largestRotated {
		last := e.bestLastBlock(blocks, open)
		slices.Reverse(blocks[:last+1])
		slices.Reverse(blocks[last+1:])
		slices.Reverse(blocks)
	}
	header, isSmall := &e.ssa.Blocks[loop.Header], !loop.HasInner || loop.End-loop.Start <= smallLoop
	if core := e.measuredCore(blocks, open.id); core != nil {
		blocks, isSmall = core, true
	}
	if isSmall && header.Frequency >= leastAligned && !header.Remainder && !e.isCold() {
		e.blocks[blocks[0]].startsLoops++
		e.blocks[blocks[len(blocks)-1]].endsLoops++
	}
}

// measuredCore gives the few blocks at the start of a loop to which a profile says that it mostly keeps, or nil.
func (e *Emitter) measuredCore(blocks []ssa.BlockID, loop ssa.LoopID) []ssa.BlockID {
	const leastShare = 0.5
	header := &e.ssa.Blocks[e.ssa.Loops[loop].Header]
	if !e.ssa.IsMeasured() {
		return nil
	}
	for i, id := range blocks[:min(len(blocks), smallLoop)] {
		if e.ssa.Blocks[id].Loop == loop && e.fallThrough(id, blocks[0]) >= leastShare*header.Frequency {
			return blocks[:i+1]
		}
	}
	return nil
}

// bestLastBlock finds where to cut the cycle of a loop's blocks so that the most edges fall through.
func (e *Emitter) bestLastBlock(blocks []ssa.BlockID, open *openLoop) int {
	gain := func(i int) float32 {
		_, exit := e.bestSuccessor(blocks[i], e.ssa.Loops[open.id].Parent)
		lost := e.fallThrough(blocks[i], blocks[(i+1)%len(blocks)])
		if exit == 0 { // the block would end with a jump
			lost *= jumpCost
		}
		return exit - lost
	}
	best := len(blocks) - 1
	most := gain(best) + open.entered*jumpCost
	for i, id := range blocks[:len(blocks)-1] {
		cutsInnerLoop := e.ssa.Blocks[id].Loop != open.id && e.ssa.Blocks[blocks[i+1]].Loop != open.id
		if g := gain(i); !cutsInnerLoop && g > most {
			best, most = i, g
		}
	}
	return best
}
