package ssa

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
)

const (
	tripsPerLoop      = 8
	unlikelyShare     = 1.0 / 256
	leastShare        = 1.0 / (1 << 20) // of the loop's header, so that long chains do not reach 0
	greatestFrequency = 1e30
)

// EstimateFrequencies is the last step of Analyze, which also depends on the blocks that trap.
func (f *Func) EstimateFrequencies() {
	for _, id := range slices.Backward(f.Order) {
		b := &f.Blocks[id]
		b.Frequency = 0
		switch b.Kind {
		case Exit:
			b.Cold = len(b.Code) > 0 && f.Values[b.Code[len(b.Code)-1]].Op == Trap
		case Goto:
			succ := &f.Blocks[b.Succs[0]]
			b.Cold = succ.Index > b.Index && succ.Cold
		default:
			if b.Cold = false; b.Kind == If && b.Likely == ir.NoGuess {
				b.Likely = f.guessOverflow(&f.Values[b.Control])
			}
		}
	}
	entry := &f.Blocks[0]
	entry.Frequency, entry.Cold = 1, false
	for _, id := range f.Order[1:] {
		b := &f.Blocks[id]
		sum, warm := float32(0), false
		for _, pred := range b.Preds {
			if from := &f.Blocks[pred]; from.Index < b.Index {
				sum += f.edgeFrequency(from, id)
				warm = warm || !from.Cold && from.guess(id) != ir.Unlikely
			}
		}
		b.Cold = b.Cold || !warm
		loop, trips := &f.Loops[b.Loop], float32(1)
		if f.IsHeader(id) {
			loop, trips = &f.Loops[loop.Parent], tripsPerLoop
		}
		limit := f.Blocks[loop.Header].Frequency
		b.Frequency = clamp(clamp(sum, limit*leastShare, limit)*trips, 0, greatestFrequency)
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

// guessOverflow expects that arithmetic does not overflow.
func (f *Func) guessOverflow(test *Value) ir.Likelihood {
	guess := ir.Unlikely
	if test.Op == ir.Eq || test.Op == ir.Ne {
		if k, ok := f.ConstBits(test.Args[1]); !ok || k != 0 {
			return ir.NoGuess
		}
		if test.Op == ir.Eq {
			guess = ir.Likely
		}
		test = &f.Values[test.Args[0]]
	}
	if !test.Op.IsOverflow() {
		return ir.NoGuess
	}
	return guess
}

// guess says how likely the program thinks the edge from b to succ.
func (b *Block) guess(succ BlockID) ir.Likelihood {
	switch {
	case b.Kind != If:
		return ir.NoGuess
	case b.Succs[0] == succ:
		return b.Likely
	}
	return -b.Likely
}

func (f *Func) edgeFrequency(from *Block, to BlockID) float32 {
	if from.Kind == Goto {
		return from.Frequency
	}
	target, loop := &f.Blocks[to], &f.Loops[from.Loop]
	switch {
	case from.guess(to) == ir.Unlikely || target.Cold:
		return from.Frequency * unlikelyShare
	case !loop.Contains(target):
		return f.Blocks[loop.Header].Frequency / tripsPerLoop
	case from.Kind == Switch:
		return from.Frequency / float32(len(from.Succs))
	}
	other := &f.Blocks[from.Succs[0]^from.Succs[1]^to]
	if from.guess(to) == ir.Likely || other.Cold || !loop.Contains(other) {
		return from.Frequency
	}
	return from.Frequency / 2
}
