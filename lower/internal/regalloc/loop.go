package regalloc

import (
	"slices"

	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/mach"
	"github.com/cmmc/cmmc/lower/ssa"
)

// A loop's header is allocated before its back edges, so a vote of its predecessors would say little. It starts
// instead with the values that the loop uses most, even if they must be loaded in front of it. The lightest stay in
// their slots, so that the registers also suffice where the pressure in the loop is highest.

type loop struct {
	start, end int32                 // instructions
	pressure   [abi.NumClasses]int32 // the most values that are live at once
	contested  abi.RegSet            // its own instructions, other than calls, insist on these
	header     snapshot              // what the registers hold on entry to its header, once that is known

	// These describe its warm calls, with those of inner loops.
	hasCalls bool
	losses   [abi.NumRegs]float32 // how often one destroys each register
}

func (l *loop) addPressure(pressure [abi.NumClasses]int32) {
	for class, n := range pressure {
		l.pressure[class] = max(l.pressure[class], n)
	}
}

// include adds what is known of an inner loop.
func (l *loop) include(inner *loop) {
	l.addPressure(inner.pressure)
	if inner.hasCalls {
		l.hasCalls = true
		for r, loss := range &inner.losses {
			l.losses[r] += loss
		}
	}
}

// headerReg is the register in which each iteration of the present loop starts with v, if there is one.
func (a *Allocator) headerReg(v mach.VReg) abi.Reg {
	for _, h := range a.heldIn(a.loops[a.block.Loop].header.span) {
		if h.v == v && (!a.values[v].isPhi || a.values[v].defBlock != a.ssa.Loops[a.block.Loop].Header) {
			return h.reg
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
	a.addLoadedCandidates(id, l)

	// The pressure counts every value that is live in the loop, but those that are no candidates stay in their slots.
	var excess [abi.NumClasses]int32
	for class := range abi.NumClasses {
		excess[class] = l.pressure[class] - a.live.count[class] - int32(a.byClass[class].Len())
	}
	for _, c := range a.candidates {
		if !c.isPhi {
			excess[a.values[c.v].class]++
		}
	}
	slices.SortStableFunc(a.candidates, func(x, y candidate) int { return heaviestFirst(y, x) })
	a.candidates = slices.DeleteFunc(a.candidates, func(c candidate) bool {
		state := &a.values[c.v]
		drop := excess[state.class] > 0 && (c.weight == 0 || !c.isPhi) || state.isUnused()
		if drop {
			excess[state.class]--
		}
		return drop
	})
	for i, c := range a.candidates {
		if l.contested.Has(c.from) && (a.values[c.v].hint != c.from || c.weight == 0) {
			a.candidates[i].from = abi.NoReg
		}
	}
	slices.Reverse(a.candidates)
	if l.hasCalls {
		a.assignAcrossCalls(id, l)
	}
	a.assignCandidates()
}

// addLoadedCandidates adds the values that a loop uses and that arrive in no register. It searches the live
// values or the loop, whichever is smaller.
func (a *Allocator) addLoadedCandidates(id ssa.BlockID, l *loop) {
	consider := func(v mach.VReg) {
		if a.values[v].live && a.candidateFor(v) == nil {
			if weight := a.weightInLoop(v, false, l); weight > 0 {
				a.addCandidate(v, false).weight = weight
			}
		}
	}
	if a.live.count[abi.Int]+a.live.count[abi.Float] <= l.end-l.start {
		a.live.without(&a.blocks[id].liveIn, &noValues, consider)
		return
	}
	for i := l.start; i < l.end; i++ {
		for _, o := range a.f.OperandsOf(&a.f.Insts[i]) {
			consider(o.V)
		}
	}
}

// weightInLoop estimates what it saves to start each iteration with a value in a register.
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

// usesInLoop estimates how often a loop reads or changes its variable. It looks for the changes behind the phis
// of a few joins, which mostly pass the old value on.
func (a *Allocator) usesInLoop(variable mach.VReg, l *loop) float32 {
	const mostJoins = 8
	f, often := a.ssa, a.weightInLoop(variable, false, l)
	phis := append(make([]ssa.ID, 0, mostJoins), ssa.ID(variable))
	for i := 0; i < len(phis); i++ {
		phi := &f.Values[phis[i]]
		for n, arg := range f.Args(phi) {
			switch from, v := &f.Blocks[f.Blocks[phi.Block].Preds[n]], &f.Values[arg]; {
			case from.Index < a.block.Index || slices.Contains(phis, arg):
			case v.Op == ssa.Phi && f.Blocks[v.Block].Index > a.block.Index && len(phis) < mostJoins:
				phis = append(phis, arg)
				often += a.weightInLoop(mach.VReg(arg), false, l)
			default:
				often += from.Frequency
			}
		}
	}
	return often
}

// assignAcrossCalls gives the heaviest candidates the registers that a loop's calls destroy least. One
// that would be reloaded after calls as often as for its uses stays in its slot. It leaves in the list
// the phis that any register will suit.
func (a *Allocator) assignAcrossCalls(id ssa.BlockID, l *loop) {
	iterations := a.block.Frequency
	a.candidates = slices.DeleteFunc(a.candidates, func(c candidate) bool {
		state, free := &a.values[c.v], a.classOf(c.v)&^a.occupied
		if free == 0 {
			return true
		}
		best, worst := l.rank(free, c.from)
		loss, gain := min(l.losses[best], iterations), c.weight
		if state.isConstant {
			gain *= 2 // it is as cheap to make after a call as for a use
		}
		if c.isPhi {
			if call := a.clobberAhead(id, state.class); call < l.end && a.nextUse(c.v) > call {
				return true
			}
			if loss > 0 && a.usesInLoop(c.v, l) < loss/2 { // it would mostly be stored and reloaded unread
				return true
			}
			diesFirst := a.uses[state.useEnd-1].at <= a.calls[state.class].preservingSome.after(a.at-1)
			if diesFirst || loss >= min(l.losses[worst], iterations) {
				return false
			}
		} else if loss > 0 && min(gain, iterations) <= loss {
			return true
		}
		a.occupy(best, c.v, c.clean)
		return true
	})
}

// rank finds the registers of a set that the loop destroys least and most often.
func (l *loop) rank(set abi.RegSet, favourite abi.Reg) (best, worst abi.Reg) {
	best, worst = set.First(), set.First()
	for ; set != 0; set = set.Rest() {
		r := set.First()
		if l.losses[r] < l.losses[best] || r == favourite && l.losses[r] == l.losses[best] {
			best = r
		} else if l.losses[r] > l.losses[worst] {
			worst = r
		}
	}
	return best, worst
}
