package regalloc

import (
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/mach"
)

// take returns a free register among those allowed, evicting a value if it must. It prefers one
// that the instruction has just freed, since on a two-address machine any other costs a move.
func (a *Allocator) take(v mach.VReg, allowed, freed abi.RegSet) abi.Reg {
	state, l := &a.values[v], &a.loops[a.block.Loop]
	if hint := a.argumentHint(state); (allowed & a.occupied).Has(hint) && a.onlyWaitsForCall(a.holder[hint]) {
		a.spill(hint)
		a.release(hint)
	}
	free := allowed &^ a.occupied
	if free == 0 {
		return a.evict(allowed)
	}

	// A loop's variable that misses its own register avoids another's, which would make a cycle of moves.
	own := a.loopPhiReg(state)
	if own == abi.NoReg && free&l.header.occupied != 0 && state.outlivesBlock {
		own = a.headerReg(v)
	}
	if free.Has(own) {
		return own
	}
	if own != abi.NoReg {
		free = avoiding(free, l.header.occupied)
	}
	if phi := &a.values[state.flowsTo]; phi.isPhi {
		if free.Has(phi.hint) {
			return phi.hint
		}
		free = avoiding(free, a.blocks[phi.defBlock].phiHints)
	}

	if len(a.calls[state.class].preservingSome) > 0 {
		free = a.surviving(v, free)
	}
	if free.Has(state.hint) && (!state.crossesCall || free&freed == 0) {
		return state.hint
	}
	if free&freed != 0 {
		return (free & freed).First()
	}
	if hint := a.laterHint(state, free); hint != abi.NoReg {
		return hint
	}
	free = avoiding(free, l.header.occupied)
	free = avoiding(free, l.contested)
	return avoiding(free, a.ssa.Registers.C.Preserved).First()
}

// avoiding takes the registers that others want out of a choice, unless that leaves none.
func avoiding(choice, wanted abi.RegSet) abi.RegSet {
	if rest := choice &^ wanted; rest != 0 {
		return rest
	}
	return choice
}

// evict frees the allowed register whose value is needed last, or is cheapest to get back.
func (a *Allocator) evict(allowed abi.RegSet) abi.Reg {
	if allowed == 0 {
		panic("regalloc: an instruction needs more registers than there are")
	}
	best, farthest := abi.NoReg, int64(-1)
	for ; allowed != 0; allowed = allowed.Rest() {
		r := allowed.First()
		v := a.holder[r]
		distance := a.distance(v)
		if a.values[v].isConstant {
			distance *= 4
		} else if a.clean.Has(r) {
			distance *= 2
		}
		if distance > farthest {
			best, farthest = r, distance
		}
	}
	a.spill(best)
	a.release(best)
	return best
}

// lookahead bounds how many uses a question about a value may read.
const lookahead = 16

// comingUses returns the first few uses of v from the present instruction on.
func (a *Allocator) comingUses(v mach.VReg) []use {
	state := &a.values[v]
	for state.nextUse < state.useEnd && a.uses[state.nextUse].at < a.at {
		state.nextUse++
	}
	return a.uses[state.nextUse:min(state.useEnd, state.nextUse+lookahead)]
}

// nextUse is the next instruction, in order, that reads v and is not cold.
func (a *Allocator) nextUse(v mach.VReg) int32 {
	for _, u := range a.comingUses(v) {
		if a.block.Cold || !a.ssa.Blocks[u.block].Cold {
			return u.at
		}
	}
	return never
}

// distance estimates how long it is until v is read again. The operands of the present instruction
// are the nearest.
func (a *Allocator) distance(v mach.VReg) int64 {
	const beyondLoop = 1 << 24
	next, l := a.nextUse(v), &a.loops[a.block.Loop]
	if next < l.end && a.f.Insts[next].Op == mach.OpGoto && a.values[a.values[v].flowsTo].bornInSlot {
		return beyondLoop // the back edge would only store it
	}
	if next < l.end {
		return int64(next - a.at)
	}
	if state := &a.values[v]; a.block.Loop != 0 && state.nextUse > state.useStart {
		if previous := a.uses[state.nextUse-1]; previous.at >= l.start && !a.ssa.Blocks[previous.block].Cold {
			return int64(l.end - a.at + previous.at - l.start)
		}
	}
	return int64(next-a.at) + beyondLoop
}
