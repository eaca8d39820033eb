package ssa

import "github.com/cmmc/cmmc/internal/ir"

// Bias is what is known of how often an If goes to its first successor.
type Bias struct {
	// Likely is what the program or a pass has stated. The other successor is cold.
	Likely ir.Likelihood
	// Measured says that Probability comes from a profile, and not from a guess.
	Measured bool
	// Probability lies strictly between 0 and 1, or is 0 if nothing is known.
	Probability float32
	// Disorder is near 0 if a profile found a pattern in the outcomes, 1 if it found none, and 0 if it is unknown.
	Disorder float32
}

// Negated is the bias of the opposite test.
func (b Bias) Negated() Bias {
	b.Likely = -b.Likely
	if b.Probability != 0 {
		b.Probability = 1 - b.Probability
	}
	return b
}

// BiasTowards is that of an If that goes to one successor of a switch, or else to any other.
func (t *Table) BiasTowards(succ int32) Bias {
	if t.Shares == nil {
		return Bias{}
	}
	total := float32(leastShare)
	for _, share := range t.Shares {
		total += share
	}
	return Bias{Measured: true, Probability: clamp(t.Shares[succ]/total, leastShare, 1-leastShare)}
}

const (
	usualIterations     = 8
	remainderIterations = 2
	coldWeight          = 1.0 / 256
)

// Probability is how often a block goes to its successor number i. It takes a step for each successor,
// and needs the procedure analysed.
func (f *Func) Probability(b *Block, i int) float32 { return f.edgeWeight(b, i) / f.totalWeight(b) }

func (f *Func) totalWeight(b *Block) (total float32) {
	for i := range b.Succs {
		total += f.edgeWeight(b, i)
	}
	return total
}

// edgeWeight is in proportion to the probability of an edge. It believes a profile first, then what is
// stated, then the shape of the graph, and last a guess.
func (f *Func) edgeWeight(b *Block, i int) float32 {
	switch {
	case b.Kind == If && b.Measured && !f.endsRemainder(b):
		return b.probabilityOf(i)
	case b.Kind == Switch && b.Table.Shares != nil:
		return max(b.Table.Shares[i], leastShare)
	case b.Avoids(b.Succs[i]) || f.leadsToTrap(b.Succs[i]):
		return coldWeight
	case b.Likely != ir.NoGuess:
		return 1
	case f.leavesLoop(b, i):
		return f.exitWeight(b.Loop)
	case b.Kind == If && b.Probability != 0 && !f.leavesLoop(b, 1-i):
		return b.probabilityOf(i)
	}
	return 1
}

func (b *Block) probabilityOf(i int) float32 {
	if i == 0 {
		return b.Probability
	}
	return 1 - b.Probability
}

// exitWeight shares among the exits of a loop the chance that an iteration is the last.
func (f *Func) exitWeight(loop LoopID) float32 {
	iterations := int32(usualIterations)
	if f.Blocks[f.Loops[loop].Header].Remainder {
		iterations = remainderIterations
	}
	return 1 / float32(iterations*max(1, f.analysis.flows[loop].exits)-1)
}

// endsRemainder reports whether an If may leave a loop that now makes fewer iterations than were measured.
func (f *Func) endsRemainder(b *Block) bool {
	return f.Blocks[f.Loops[b.Loop].Header].Remainder && (f.leavesLoop(b, 0) || f.leavesLoop(b, 1))
}

func (f *Func) leavesLoop(b *Block, i int) bool {
	return b.Loop != 0 && !f.Loops[b.Loop].Contains(&f.Blocks[b.Succs[i]])
}

// Avoids reports whether the edge from b to succ is stated to be unlikely.
func (b *Block) Avoids(succ BlockID) bool {
	if b.Kind != If {
		return false
	}
	if b.Succs[0] == succ {
		return b.Likely == ir.Unlikely
	}
	return b.Likely == ir.Likely
}

// guessOverflow expects that arithmetic does not overflow.
func (f *Func) guessOverflow(test *Value) ir.Likelihood {
	guess := ir.Unlikely
	if test.Op == ir.Eq || test.Op == ir.Ne {
		k, isConst := f.ConstBits(test.Args[1])
		if !isConst || k != 0 {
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
