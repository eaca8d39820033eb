package regalloc

import (
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/mach"
)

// take returns a free register among those allowed, evicting a value if it must. It prefers one
// that the instruction has just freed, since on a two-address machine any other costs a move.
func (a *Allocator) take(v mach.VReg, allowed, freed abi.RegSet) abi.Reg {
	state, l := &a.values[v], &a.loops[a.block.Loop]
	if wish := a.argumentWish(state); (allowed & a.occupied).Has(wish) && a.onlyWaitsForCall(a.holder[wish]) {
		a.spill(wish)
		a.release(wish)
	}
	free := allowed &^ a.occupied
	if free == 0 {
		return a.evict(allowed)
	}

	// A variable that misses its own register avoids another's, which would make a cycle of moves.
	home := a.flowsHome(state)
	if home == abi.NoReg && free&l.homes.occupied != 0 && state.outlivesBlock != 0 {
		home = a.home(v)
	}
	if free.Has(home) {
		return home
	} else if home != abi.NoReg {
		free = avoiding(free, l.homes.occupied)
	}
	if phi := &a.values[state.flowsTo]; phi.isPhi && free.Has(phi.wish) {
		return phi.wish
	} else if phi.isPhi {
		free = avoiding(free, a.blocks[phi.defBlock].wished)
	}

	if len(a.calls[state.class].sparing) > 0 {
		free = a.surviving(v, free)
	}
	if free.Has(state.wish) && (!state.crossesCall || free&freed == 0) {
		return state.wish
	}
	if free&freed != 0 {
		return (free & freed).First()
	}
	for range lookahead {
		if state.flowsTo == 0 {
			break
		}
		if state = &a.values[state.flowsTo]; free.Has(state.wish) {
			return state.wish
		}
	}
	return avoiding(avoiding(avoiding(free, l.homes.occupied), l.contested), a.ssa.Registers.C.Preserved).First()
}

// avoiding takes the registers that others want out of a choice, unless that leaves none.
func avoiding(choice, wanted abi.RegSet) abi.RegSet {
	if rest := choice &^ wanted; rest != 0 {
		return rest
	}
	return choice
}

// argumentWish is the register in which a call will want a value, or what is made from it.
func (a *Allocator) argumentWish(state *value) abi.Reg {
	if state.wish == abi.NoReg {
		state = &a.values[state.flowsTo]
	}
	if state.isPhi {
		return abi.NoReg
	}
	return state.wish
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
