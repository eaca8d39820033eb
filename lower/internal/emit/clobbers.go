package emit

import (
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/mach"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Clobbers is all that the procedure just emitted, with those that it calls, may have changed by the
// time that it returns.
func (e *Emitter) Clobbers() abi.RegSet {
	f, set := e.f, e.regs.Link.Set()
	if max(-e.frame.low, e.frame.cSize) >= probeSpacing || e.frame.copyWords > 0 {
		set |= e.regs.Scratch.Set()
	}
	e.findTrappingBlocks()
	moves := f.Moves
	for _, id := range e.ssa.Order {
		var changed abi.RegSet
		for ; len(moves) > 0 && moves[0].At < f.Blocks[id].End; moves = moves[1:] {
			changed |= moves[0].To.Set()
		}
		for i := f.Blocks[id].Start; i < f.Blocks[id].End; i++ {
			if in := &f.Insts[i]; in.Op != mach.OpEntry {
				_, written := f.RegistersOf(in)
				changed |= written | f.Clobbers(in)
			}
		}
		if !e.mustTrap[id] {
			set |= changed
		}
		if set&e.regs.Allocatable == e.regs.Allocatable {
			break
		}
	}
	return set
}

// findTrappingBlocks marks the blocks that can only go on to a trap, such as one after a call of exit.
func (e *Emitter) findTrappingBlocks() {
	e.mustTrap = grow.Cleared(e.mustTrap, len(e.f.Blocks))
	for _, id := range slices.Backward(e.ssa.Order) {
		if b := &e.ssa.Blocks[id]; b.Kind == ssa.Exit {
			e.mustTrap[id] = e.f.Insts[e.f.Blocks[id].End-1].Op == mach.OpTrap
		} else {
			e.mustTrap[id] = !slices.ContainsFunc(b.Succs, func(succ ssa.BlockID) bool { return !e.mustTrap[succ] })
		}
	}
}
