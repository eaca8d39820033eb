package ssa

import (
	"cmp"
	"slices"
)

// OtherPred is, of the two predecessors of b, the one that is not given.
func (b *Block) OtherPred(pred BlockID) BlockID { return otherOf(b.Preds, pred) }

// OtherSucc is, of the two successors of b, the one that is not given.
func (b *Block) OtherSucc(succ BlockID) BlockID { return otherOf(b.Succs, succ) }

func otherOf(pair []BlockID, one BlockID) BlockID {
	if pair[0] == one {
		return pair[1]
	}

	return pair[0]
}

// LastPred finds the latch of a loop's newest copy.
func (f *Func) LastPred(header BlockID) BlockID {
	preds := f.Blocks[header].Preds
	return preds[len(preds)-1]
}

// SameOperands reports whether the phis of b cannot tell two of its predecessors apart.
func (f *Func) SameOperands(b *Block, i, j int) bool {
	for _, id := range b.Phis {
		if v := &f.Values[id]; v.Op == Phi && f.Resolve(f.Args(v)[i]) != f.Resolve(f.Args(v)[j]) {
			return false
		}
	}
	return true
}

// SuccessorFor is where a block goes when its control is k, or NoBlock if it cannot be k.
func (b *Block) SuccessorFor(k uint64) BlockID {
	if b.Kind == If {
		if k != 0 {
			return b.Succs[0]
		}
		return b.Succs[1]
	}
	at, found := slices.BinarySearchFunc(b.Table.Cases, k, func(c Case, k uint64) int {
		return cmp.Compare(c.Value, k)
	})
	switch {
	case found:
		return b.Succs[b.Table.Cases[at].Succ]
	case b.Table.Default >= 0:
		return b.Succs[b.Table.Default]
	}
	return NoBlock
}

// OnlySuccessor is the one successor that a branch can take, or NoBlock.
func (f *Func) OnlySuccessor(b *Block) BlockID {
	if b.Kind != If && b.Kind != Switch {
		return NoBlock
	}
	if len(b.Succs) == 1 {
		return b.Succs[0]
	}
	if k, ok := f.ConstBits(f.Resolve(b.Control)); ok {
		return b.SuccessorFor(k)
	}
	return NoBlock
}

// EntersCycle reports whether a block is one of several entries to a cycle, which is then no loop.
func (f *Func) EntersCycle(id BlockID) bool {
	b := &f.Blocks[id]
	return slices.ContainsFunc(b.Preds, func(pred BlockID) bool {
		return f.Blocks[pred].Index > b.Index && !f.Dominates(id, pred)
	})
}

// CommonDominator gives up with `home`, which dominates both blocks, if the climb is long.
func (f *Func) CommonDominator(common, in, home BlockID) BlockID {
	const maxSteps = 16
	if in == home || home == NoBlock {
		return in
	}
	for steps := 0; !f.Dominates(common, in); steps++ {
		common = f.Blocks[common].Idom
		if steps == maxSteps {
			common = home
		}
	}
	return common
}

// Precedes reports whether a value comes before another in the order of the code.
func (f *Func) Precedes(a, b ID) bool {
	first, second := &f.Blocks[f.Values[a].Block], &f.Blocks[f.Values[b].Block]
	if first != second {
		return first.Index < second.Index
	}
	return slices.Index(first.Code, a) < slices.Index(first.Code, b)
}
