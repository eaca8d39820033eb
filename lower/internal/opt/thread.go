package opt

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Thread sends the ways into a small block that decide its branch to a copy without the branch,
// and the transitions of a state machine to the next state.
func (o *Optimizer) Thread() {
	o.threadJoins()
	o.threadMachines()
}

func (o *Optimizer) threadJoins() {
	const maxRounds = 3
	f := o.f
	for range maxRounds {
		threaded := false
		for _, id := range f.Order {
			threaded = canThread(f, id) && o.threadBlock(id) || threaded
		}
		if !threaded {
			return
		}
		o.copier.repair(f)
		o.cleanUp()
	}
}

func canThread(f *ssa.Func, id ssa.BlockID) bool {
	const maxCode, maxPhis = 12, 32
	b := &f.Blocks[id]
	// A copy of a header would be a second way into its loop.
	return b.Control != 0 && len(b.Preds) > 1 && len(b.Preds) <= maxJoin && len(b.Code) <= maxCode &&
		len(b.Phis) <= maxPhis && !f.IsHeader(id)
}

func (o *Optimizer) threadBlock(id ssa.BlockID) bool {
	const maxCopies = 8
	f := o.f
	var targets, twins [maxCopies]ssa.BlockID
	copies := 0
	for at := len(f.Blocks[id].Preds) - 1; at >= 0; at-- {
		b := &f.Blocks[id]
		k, ok := valueOnEdge(f, b.Control, id, at, 3)
		if !ok {
			if copies < maxCopies && bringsTest(f, b, at) {
				targets[copies], copies = ssa.NoBlock, copies+1
				pred := b.Preds[at]
				redirect(f, pred, id, o.copier.copyRegion(f, []ssa.BlockID{id}, ssa.NoBlock))
			}
			continue
		}
		pred, to := b.Preds[at], successorFor(b, k)
		if to == ssa.NoBlock || len(f.Blocks[to].Preds) > maxJoin {
			continue
		}
		twin := slices.Index(targets[:copies], to)
		if twin < 0 {
			if copies == maxCopies {
				continue
			}
			twin, copies = copies, copies+1
			targets[twin], twins[twin] = to, o.copier.copyRegion(f, []ssa.BlockID{id}, to)
		}
		redirect(f, pred, id, twins[twin])
	}
	return copies > 0
}

// bringsTest reports whether a block only branches on a condition that one predecessor has just computed.
func bringsTest(f *ssa.Func, b *ssa.Block, at int) bool {
	control := &f.Values[b.Control]
	if b.Kind != ssa.If || len(b.Code) > 0 || len(b.Preds) < 2 || !slices.Contains(b.Phis, b.Control) ||
		max(len(f.Blocks[b.Succs[0]].Preds), len(f.Blocks[b.Succs[1]].Preds)) > maxJoin {
		return false
	}
	test := &f.Values[f.Args(control)[at]]
	return test.Op.IsCondition() && test.Block == b.Preds[at] && f.Blocks[test.Block].Kind == ssa.Goto
}

// valueOnEdge evaluates a value as a block would that was entered from its predecessor number `at`.
func valueOnEdge(f *ssa.Func, id ssa.ID, block ssa.BlockID, at, depth int) (uint64, bool) {
	v := &f.Values[id]
	switch {
	case v.Block != block:
		return valueBefore(f, id, f.Blocks[block].Preds[at], block)
	case v.Op == ssa.Phi:
		return valueBefore(f, f.Args(v)[at], f.Blocks[block].Preds[at], block)
	case v.Op >= ir.NumOps || depth == 0:
		return 0, false
	}
	var operands [3]uint64
	for i, arg := range f.Args(v) {
		var ok bool
		if operands[i], ok = valueOnEdge(f, arg, block, at, depth-1); !ok {
			return 0, false
		}
	}
	return f.Fold(v.Op, v.Type, operandType(v), operands[0], operands[1], operands[2])
}

// valueBefore knows constants, and the condition that has just led to an edge.
func valueBefore(f *ssa.Func, id ssa.ID, from, to ssa.BlockID) (uint64, bool) {
	v := &f.Values[id]
	if !v.Op.IsCondition() {
		return f.ConstBits(id)
	}
	const reach = 3
	for range reach {
		b := &f.Blocks[from]
		if b.Kind == ssa.If && b.Control == id {
			return uint64(1 - slices.Index(b.Succs, to)), true
		}
		if len(b.Preds) != 1 || from == v.Block || b.Frequency == 0 { // a fresh copy has no frequency
			break
		}
		from, to = b.Preds[0], from
	}
	return 0, false
}
