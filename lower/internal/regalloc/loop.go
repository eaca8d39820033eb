package regalloc

import (
	"slices"

	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/mach"
	"github.com/cmmc/cmmc/lower/ssa"
)

type loop struct {
	start, end int32 // instructions
	pressure   [abi.NumClasses]int32
	contested  abi.RegSet // its own instructions, other than calls, insist on these
	homes      snapshot   // its header's entry, once that is known

	// These describe its warm calls, with those of inner loops.
	hasCalls bool
	losses   [abi.NumRegs]float32 // how often one destroys each register
}

// include adds what is known of an inner loop.
func (l *loop) include(inner *loop) {
	for class, pressure := range inner.pressure {
		l.pressure[class] = max(l.pressure[class], pressure)
	}
	if inner.hasCalls {
		l.hasCalls = true
		for r, loss := range &inner.losses {
			l.losses[r] += loss
		}
	}
}

// home is the register in which each trip of the present loop starts with v, if there is one.
func (a *Allocator) home(v mach.VReg) abi.Reg {
	for _, h := range a.heldIn(a.loops[a.block.Loop].homes.run) {
		if h.v == v && (!a.values[v].isPhi || a.values[v].defBlock != a.ssa.Loops[a.block.Loop].Header) {
			return h.reg
		}
	}
	return abi.NoReg
}

// flowsHome is the register of the loop's variable that a value soon becomes, if there is one.
func (a *Allocator) flowsHome(state *value) abi.Reg {
	const steps = 6
	for i := 0; i < steps && a.block.Loop != 0 && state.flowsTo != 0; i++ {
		if state = &a.values[state.flowsTo]; state.isPhi && a.ssa.Blocks[state.defBlock].Index <= a.block.Index {
			return state.seat
		}
	}
	return abi.NoReg
}

// chooseForLoop loads what the loop uses most, and leaves room for what it computes.
func (a *Allocator) chooseForLoop(id ssa.BlockID) {
	l := &a.loops[a.block.Loop]
	for i := range a.candidates {
		c := &a.candidates[i]
		c.weight = a.weightInLoop(c.v, c.isPhi, l)
	}
	var excess [abi.NumClasses]int32
	a.without(a.blocks[id].liveIn, nil, func(v mach.VReg) {
		if a.candidateFor(v) != nil {
			return
		}
		if weight := a.weightInLoop(v, false, l); weight == 0 {
			excess[a.values[v].class]-- // it stays in its slot
		} else {
			a.addCandidate(v, false).weight = weight
		}
	})
	slices.SortStableFunc(a.candidates, func(x, y candidate) int { return heaviestFirst(y, x) })
	for class := range abi.NumClasses {
		excess[class] += l.pressure[class] - int32((a.allocatable & a.ssa.Registers.Classes[class]).Len())
	}
	a.candidates = slices.DeleteFunc(a.candidates, func(c candidate) bool {
		state := &a.values[c.v]
		drop := excess[state.class] > 0 && (c.weight == 0 || !c.isPhi) || state.useStart == state.useEnd
		if drop {
			excess[state.class]--
		}
		return drop
	})
	for i, c := range a.candidates {
		if l.contested.Has(c.from) && a.values[c.v].wish != c.from {
			a.candidates[i].from = abi.NoReg
		}
	}
	if slices.Reverse(a.candidates); l.hasCalls {
		a.seatAcrossCalls(id, l)
	}
	a.seatCandidates()
}

// weightInLoop estimates what it saves to start each trip with a value in a register.
func (a *Allocator) weightInLoop(v mach.VReg, isPhi bool, l *loop) float32 {
	const mostUses = 256
	state, weight := &a.values[v], float32(0)
	a.comingUses(v) // to bring nextUse up to date
	for _, u := range a.uses[state.nextUse:min(state.useEnd, state.nextUse+mostUses)] {
		if u.at >= l.end {
			break
		}
		if b := &a.ssa.Blocks[u.block]; b.Cold == a.block.Cold && (isPhi || a.f.Insts[u.at].Op != mach.OpGoto) {
			weight += b.Frequency
		}
	}
	switch {
	case isPhi:
		return 2 * weight // it would be stored as well as loaded
	case state.isConstant:
		return weight / 2
	}
	return weight
}

// seatAcrossCalls gives the heaviest candidates the registers that a loop's calls destroy least. One
// that would be reloaded after calls as often as for its uses stays in its slot. It leaves in the list
// the phis that any register will suit.
func (a *Allocator) seatAcrossCalls(id ssa.BlockID, l *loop) {
	trips := a.block.Frequency
	a.candidates = slices.DeleteFunc(a.candidates, func(c candidate) bool {
		state, free := &a.values[c.v], a.classOf(c.v)&^a.occupied
		if free == 0 {
			return true
		}
		best, worst := l.rank(free, c.from)
		loss, gain := min(l.losses[best], trips), c.weight
		if state.isConstant {
			gain *= 2 // it is as cheap to make after a call as for a use
		}
		if c.isPhi {
			if sweep := a.sweepAhead(id, state.class); sweep < l.end && a.nextUse(c.v) > sweep {
				return true
			}
			diesFirst := a.uses[state.useEnd-1].at <= a.calls[state.class].sparing.after(a.at-1)
			if diesFirst || loss >= min(l.losses[worst], trips) {
				return false
			}
		} else if loss > 0 && min(gain, trips) <= loss {
			return true
		}
		a.occupy(best, c.v, c.clean)
		return true
	})
}

// rank finds the registers of a set that the loop destroys least and most often.
func (l *loop) rank(set abi.RegSet, favourite abi.Reg) (best, worst abi.Reg) {
	for best, worst = set.First(), set.First(); set != 0; set = set.Rest() {
		r := set.First()
		if l.losses[r] < l.losses[best] || r == favourite && l.losses[r] == l.losses[best] {
			best = r
		} else if l.losses[r] > l.losses[worst] {
			worst = r
		}
	}
	return best, worst
}
