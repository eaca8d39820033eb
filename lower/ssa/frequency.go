package ssa

import (
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
)

// Block frequencies follow from the probabilities of branches, after Wu and Larus. One unit of flow starts
// at the header of each loop. If a share s of it leaves the loop, that runs 1/s iterations for each entry.

const (
	mostIterations    = 1 << 12         // unless they were measured
	leastShare        = 1.0 / (1 << 20) // of the loop's header, so that long chains do not reach 0
	greatestFrequency = 1e30
	mostLevels        = 8 // an edge that leaves more loops at once is not scaled by the rest
)

// loopFlow is what the estimate knows of a loop.
type loopFlow struct {
	exits     int32   // its own blocks that may well leave it
	firstExit int32   // in analysis.exits
	scale     float32 // runs of its header for each run of the enclosing loop's
}

// exitFlow is flow along an edge that leaves a loop. It waits until the loop's iterations are known.
type exitFlow struct {
	to     BlockID
	levels int32
	flow   float32
}

// EstimateFrequencies is the last step of Analyze. It sets the Frequency and the Cold of each block.
func (f *Func) EstimateFrequencies() {
	a := &f.analysis
	a.flows, a.exits = grow.Cleared(a.flows, len(f.Loops)), a.exits[:0]
	f.surveyBranches()

	// At first each frequency is relative to the header of the block's own loop.
	f.Blocks[0].Frequency = 1
	for _, id := range f.Order {
		b := &f.Blocks[id]
		b.Cold = id != 0 && (b.leadsToTrap || b.shunned || !f.hasWarmPred(id))
		b.Frequency = clamp(b.Frequency, leastShare, 1)
		if f.IsHeader(id) {
			a.flows[b.Loop].scale, a.flows[b.Loop].firstExit = b.Frequency, int32(len(a.exits))
			b.Frequency = 1
		}
		f.spreadFlow(b)
		for loop := b.Loop; loop != 0 && f.Loops[loop].End == b.Index+1; loop = f.Loops[loop].Parent {
			f.finishLoop(loop)
		}
	}

	for _, id := range f.Order {
		b := &f.Blocks[id]
		if b.Loop == 0 {
			continue
		}
		loop := &f.Loops[b.Loop]
		if loop.Header == id {
			b.Frequency = a.flows[b.Loop].scale
			loop = &f.Loops[loop.Parent]
		}
		b.Frequency = clamp(b.Frequency*f.Blocks[loop.Header].Frequency, 0, greatestFrequency)
	}
}

// IsMeasured reports whether a profile has seen the procedure run.
func (f *Func) IsMeasured() bool { return f.Proc.Measured != nil && f.Proc.Measured.Heat > 0 }

// surveyBranches finds the blocks that must lead to a trap, and counts the exits of each loop.
func (f *Func) surveyBranches() {
	for _, id := range slices.Backward(f.Order) {
		b := &f.Blocks[id]
		b.Frequency, b.leadsToTrap, b.shunned = 0, false, false
		switch b.Kind {
		case Exit:
			b.leadsToTrap = len(b.Code) > 0 && f.Values[b.Code[len(b.Code)-1]].Op == Trap
		case Goto:
			b.leadsToTrap = f.Blocks[b.Succs[0]].Index > b.Index && f.leadsToTrap(b.Succs[0])
		default:
			if b.Kind == If && b.Likely == ir.NoGuess && !b.Measured {
				b.Likely = f.guessOverflow(&f.Values[b.Control])
			}
			if b.Kind == Switch {
				f.shunUntakenCases(b)
			}
			if f.mayWellLeaveLoop(b) {
				f.analysis.flows[b.Loop].exits++
			}
		}
	}
}

func (f *Func) shunUntakenCases(b *Block) {
	for i, share := range b.Table.Shares {
		to := &f.Blocks[b.Succs[i]]
		to.shunned = to.shunned || share == 0 && len(to.Preds) == 1
	}
}

func (f *Func) leadsToTrap(id BlockID) bool { return f.Blocks[id].leadsToTrap }

func (f *Func) mayWellLeaveLoop(b *Block) bool {
	for i, succ := range b.Succs {
		if f.leavesLoop(b, i) && !b.Avoids(succ) && !f.leadsToTrap(succ) {
			return true
		}
	}
	return false
}

func (f *Func) hasWarmPred(id BlockID) bool {
	b := &f.Blocks[id]
	for _, pred := range b.Preds {
		from := &f.Blocks[pred]
		if from.Index < b.Index && !from.Cold && !from.Avoids(id) {
			return true
		}
	}
	return false
}

// spreadFlow shares the frequency of a block among its successors.
func (f *Func) spreadFlow(b *Block) {
	if b.Kind == Goto {
		f.addFlow(b.Index, b.Succs[0], b.Frequency)
		return
	}
	total := f.totalWeight(b)
	for i, succ := range b.Succs {
		flow := b.Frequency * f.edgeWeight(b, i) / total
		if f.leavesLoop(b, i) {
			f.analysis.exits = append(f.analysis.exits, exitFlow{to: succ, flow: flow})
		} else {
			f.addFlow(b.Index, succ, flow)
		}
	}
}

// addFlow drops flow that goes back from a place in the order.
func (f *Func) addFlow(from int32, to BlockID, flow float32) {
	b := &f.Blocks[to]
	if b.Index > from {
		b.Frequency += flow
	}
}

// finishLoop finds the iterations of a loop, and passes what leaves it to the loop around it.
func (f *Func) finishLoop(id LoopID) {
	a, loop := &f.analysis, &f.Loops[id]
	exits, leaving := a.exits[a.flows[id].firstExit:], float32(0)
	for _, exit := range exits {
		leaving += exit.flow
	}
	least := float32(1.0 / mostIterations)
	if f.IsMeasured() {
		least = leastShare
	}
	a.flows[id].scale /= clamp(leaving, least, 1)

	a.exits = a.exits[:a.flows[id].firstExit]
	for _, exit := range exits {
		exit.flow = float32(exit.flow * a.flows[id].scale) // not fused, so that every host computes the same
		exit.levels++
		if f.Loops[loop.Parent].Contains(&f.Blocks[exit.to]) || exit.levels == mostLevels {
			f.addFlow(loop.End-1, exit.to, exit.flow)
		} else {
			a.exits = append(a.exits, exit)
		}
	}
}

// clamp is quicker than min and max, which allow for NaN and for negative zero.
func clamp(x, least, most float32) float32 {
	switch {
	case x < least:
		return least
	case x > most:
		return most
	}
	return x
}
