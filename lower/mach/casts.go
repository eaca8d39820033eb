package mach

import (
	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/lower/ssa"
)

// castMerger removes the copies between pointers and words that nothing can observe. A word that
// lives across no safepoint may share its register with a pointer; any other must keep its value
// when the collector changes the pointer.
//
// An epoch is the stretch of code after one safepoint, or after a join of different epochs. A value
// crosses no safepoint if all its uses are in the epoch of its definition.
type castMerger struct {
	entryEpoch, exitEpoch []int32 // by block
	defEpoch              []int32 // by VReg
	crosses               []bool
	rename                []VReg
}

func (c *castMerger) merge(f *Func) {
	c.findEpochs(f)
	c.findCrossings(f)
	c.rename = grow.Cleared(c.rename, len(f.VRegs))
	for i := range f.Insts {
		in := &f.Insts[i]
		operands := f.OperandsOf(in)
		if in.Op == OpCopy && c.share(f, operands[0].V, operands[1].V) {
			in.Op, in.Count = OpConst, 0
			continue
		}
		for j := range operands {
			operands[j].V = c.renamed(operands[j].V)
		}
	}
	for i, v := range f.PhiArgs {
		f.PhiArgs[i] = c.renamed(v)
	}
}

func (c *castMerger) renamed(v VReg) VReg {
	if to := c.rename[v]; to != 0 {
		return to
	}
	return v
}

// share gives dst the register of src if it safely can.
func (c *castMerger) share(f *Func, dst, src VReg) bool {
	word := dst
	if f.VRegs[dst].Pointer {
		word = src
	}
	if c.crosses[word] || f.VRegs[src].Constant != 0 || f.VRegs[src].VectorBytes != 0 {
		return false
	}
	root := c.renamed(src)
	if f.VRegs[dst].Pointer {
		f.VRegs[root].Pointer = true
	}
	c.rename[dst] = root
	return true
}

// findEpochs names an epoch by the number of the call that starts it, or by the negated number of
// the join. It assumes optimistically that joins agree, and iterates to a fixed point.
func (c *castMerger) findEpochs(f *Func) {
	blocks := f.SSA.Blocks
	c.entryEpoch, c.exitEpoch = grow.Cleared(c.entryEpoch, len(blocks)), grow.Cleared(c.exitEpoch, len(blocks))
	const mostOptimisticRounds = 8
	for round, changed := 0, true; changed; round++ {
		changed = false
		for _, id := range f.SSA.Order {
			own := -int32(id) - 1
			epoch := c.joinEpochs(blocks[id].Preds, own)
			if c.entryEpoch[id] == own || round > mostOptimisticRounds && len(blocks[id].Preds) > 1 {
				epoch = own
			}
			if epoch == c.entryEpoch[id] {
				continue
			}
			c.entryEpoch[id], changed = epoch, true
			for i := f.Blocks[id].Start; i < f.Blocks[id].End; i++ {
				if f.Insts[i].Op == OpCall {
					epoch = i + 1
				}
			}
			c.exitEpoch[id] = epoch
		}
	}
}

func (c *castMerger) joinEpochs(preds []ssa.BlockID, own int32) int32 {
	common := int32(0)
	for _, pred := range preds {
		if epoch := c.exitEpoch[pred]; common == 0 {
			common = epoch
		} else if epoch != 0 && epoch != common {
			return own
		}
	}
	if common == 0 {
		return own
	}
	return common
}

func (c *castMerger) findCrossings(f *Func) {
	c.defEpoch, c.crosses = grow.Cleared(c.defEpoch, len(f.VRegs)), grow.Cleared(c.crosses, len(f.VRegs))
	for _, id := range f.SSA.Order {
		epoch, b := c.entryEpoch[id], &f.Blocks[id]
		for _, phi := range f.PhisOf(id) {
			c.defEpoch[phi.V] = epoch
		}
		for i := b.Start; i < b.End; i++ {
			before := epoch
			if f.Insts[i].Op == OpCall {
				epoch = i + 1
			}
			for _, operand := range f.OperandsOf(&f.Insts[i]) {
				if !operand.Role.IsUse() {
					c.defEpoch[operand.V] = epoch
				} else if c.defEpoch[operand.V] != before {
					c.crosses[operand.V] = true
				}
			}
		}
		if block := &f.SSA.Blocks[id]; block.Kind == ssa.Goto {
			for _, phi := range f.PhisOf(block.Succs[0]) {
				if arg := f.PhiArgs[phi.Args+b.PredIndex]; c.defEpoch[arg] != epoch {
					c.crosses[arg] = true
				}
			}
		}
	}
}
