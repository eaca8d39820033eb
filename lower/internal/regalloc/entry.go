package regalloc

import (
	"cmp"
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/mach"
	"github.com/cmmc/cmmc/lower/ssa"
)

// candidate is a value that a block may start with in a register.
type candidate struct {
	v      mach.VReg
	from   abi.Reg // where the hottest predecessor has it, or has the phi's operand
	clean  bool
	isPhi  bool // of this block
	weight float32
}

func (a *Allocator) heldIn(r run) []held { return a.saved[r.start:r.end] }

func (a *Allocator) heldAt(s *snapshot, r abi.Reg) held {
	return a.saved[int(s.start)+(s.occupied&(r.Set()-1)).Len()]
}

// save also returns the registers whose values are marked as live.
func (a *Allocator) save(s *snapshot) (live abi.RegSet) {
	s.start, s.occupied, s.dirty = int32(len(a.saved)), a.occupied, a.occupied&^a.clean
	for set := a.occupied; set != 0; set = set.Rest() {
		r := set.First()
		v := a.holder[r]
		*grow.Extend(&a.saved) = held{v, r, a.clean.Has(r)}
		if with := live | r.Set(); a.values[v].live {
			live = with
		}
	}
	s.end = int32(len(a.saved))
	return live
}

func (a *Allocator) leaveBlock(id ssa.BlockID) {
	if succ, ok := a.joinAfter(id); ok {
		a.markLiveIn(succ)
		if !a.block.Cold && a.ssa.Blocks[succ].Index > a.block.Index {
			a.edgeArgs(id, func(phi, arg mach.VReg) {
				if r := a.values[arg].reg; r != abi.NoReg && (!a.values[arg].live || a.values[phi].wish == abi.NoReg) {
					a.values[phi].wish = r
				}
			})
		}
	}
	live := a.save(&a.facts.exit)
	a.facts.exit.dirty &= live
	a.releaseAll(a.occupied)
}

// isJoin reports whether the edges into a block may need moves.
func (a *Allocator) isJoin(id ssa.BlockID) bool {
	return len(a.ssa.Blocks[id].Preds) > 1 || len(a.f.PhisOf(id)) > 0
}

func (a *Allocator) enterBlock(id ssa.BlockID) {
	if id == 0 {
		return
	}
	a.markLiveIn(id)
	if !a.isJoin(id) {
		for _, h := range a.heldIn(a.blocks[a.block.Preds[0]].exit.run) {
			if a.values[h.v].live {
				a.occupy(h.reg, h.v, h.clean)
			}
		}
		return
	}
	a.gatherCandidates()
	if a.ssa.IsHeader(id) {
		a.chooseForLoop(id)
		a.loops[a.block.Loop].homes = a.occupied
	} else {
		a.chooseForJoin()
	}
	for _, phi := range a.f.PhisOf(id) {
		state := &a.values[phi.V]
		if state.wish = state.reg; state.reg == abi.NoReg && state.useStart < state.useEnd {
			state.needsSlot, state.bornInSlot, a.spills = true, true, true
		}
	}
	a.save(&a.facts.entry)
}

// withExit runs visit while the values are in the registers that they have at the end of pred.
func (a *Allocator) withExit(pred ssa.BlockID, visit func()) {
	exit := a.heldIn(a.blocks[pred].exit.run)
	for _, h := range exit {
		a.values[h.v].reg = h.reg
	}
	visit()
	for _, h := range exit {
		a.values[h.v].reg = abi.NoReg
	}
}

// gatherCandidates lists the values that the hottest predecessor has in registers, and the phis.
// The weight of each is the share of arrivals that bring it in a register.
func (a *Allocator) gatherCandidates() {
	hottest, total := ssa.NoBlock, float32(0)
	for _, pred := range a.block.Preds {
		if b := &a.ssa.Blocks[pred]; b.Index < a.block.Index {
			if total += b.Frequency; hottest == ssa.NoBlock || b.Frequency >= a.ssa.Blocks[hottest].Frequency {
				hottest = pred
			}
		}
	}
	a.candidates = a.candidates[:0]
	for _, h := range a.heldIn(a.blocks[hottest].exit.run) {
		if a.values[h.v].live {
			a.candidates = append(a.candidates, candidate{v: h.v, from: h.reg, clean: true})
		}
	}
	firstPhi := len(a.candidates)
	a.withExit(hottest, func() {
		a.edgeArgs(hottest, func(phi, arg mach.VReg) {
			a.candidates = append(a.candidates, candidate{v: phi, from: a.values[arg].reg, isPhi: true})
		})
	})
	for _, pred := range a.block.Preds {
		if a.ssa.Blocks[pred].Index >= a.block.Index {
			continue
		}
		share, next := a.ssa.Blocks[pred].Frequency/total, firstPhi
		dirty := a.blocks[pred].exit.dirty
		a.withExit(pred, func() {
			for i := range a.candidates[:firstPhi] {
				if c := &a.candidates[i]; a.values[c.v].reg != abi.NoReg {
					c.weight += share
					c.clean = c.clean && !dirty.Has(a.values[c.v].reg)
				}
			}
			a.edgeArgs(pred, func(_, arg mach.VReg) {
				if a.place(arg) != ownSlot {
					a.candidates[next].weight += share
				}
				next++
			})
		})
	}
}

// chooseForJoin keeps a value in a register if that needs few reloads, or none in vain.
func (a *Allocator) chooseForJoin() {
	const nearlyAll, half = 0.95, 0.49
	a.candidates = slices.DeleteFunc(a.candidates, func(c candidate) bool {
		state := &a.values[c.v]
		return state.useStart == state.useEnd || c.weight < half ||
			c.weight < nearlyAll && a.nextUse(c.v) > a.nextSweep(c.v, a.at-1)
	})
	var taken abi.RegSet
	for i := range a.candidates {
		c := &a.candidates[i]
		if c.isPhi {
			if home := a.loopHome(&a.values[c.v]); (a.classOf(c.v) &^ taken).Has(home) {
				c.from = home
			}
		}
		taken |= c.from.Set()
	}
	a.seatCandidates()
}

// seatCandidates gives the candidates registers while there are any: those they have, if they can.
func (a *Allocator) seatCandidates() {
	for _, phis := range [...]bool{false, true} {
		for _, c := range a.candidates {
			if c.isPhi == phis && (a.classOf(c.v) &^ a.occupied).Has(c.from) && a.values[c.v].reg == abi.NoReg {
				a.occupy(c.from, c.v, c.clean)
			}
		}
	}
	for _, c := range a.candidates {
		if free := a.classOf(c.v) &^ a.occupied; free != 0 && a.values[c.v].reg == abi.NoReg {
			a.occupy(a.take(c.v, free, 0), c.v, c.clean)
		}
	}
}

// chooseForLoop loads what the loop uses most, and leaves room for what it computes.
func (a *Allocator) chooseForLoop(id ssa.BlockID) {
	l := &a.loops[a.block.Loop]
	listed := a.newSet()
	for i, c := range a.candidates {
		a.values[c.v].mark, a.candidates[i].weight = listed, a.weightInLoop(&c, l)
	}
	var excess, count [abi.NumClasses]int32
	a.without(a.blocks[id].liveIn, nil, func(v mach.VReg) {
		if c := (candidate{v: v, from: abi.NoReg, clean: true}); a.values[v].mark != listed {
			if c.weight = a.weightInLoop(&c, l); c.weight == 0 {
				excess[a.values[v].class]-- // it stays in its slot
			} else {
				a.candidates = append(a.candidates, c)
			}
		}
	})
	slices.SortStableFunc(a.candidates, func(x, y candidate) int { return cmp.Compare(x.weight, y.weight) })

	for class := range abi.NumClasses {
		size := int32((a.allocatable & class.Set()).Len())
		excess[class], count[class] = excess[class]+l.pressure[class]-size, -size
	}
	for _, c := range a.candidates {
		count[a.values[c.v].class]++
	}
	a.candidates = slices.DeleteFunc(a.candidates, func(c candidate) bool {
		class, state := a.values[c.v].class, &a.values[c.v]
		idle := c.weight == 0
		drop := count[class] > 0 || excess[class] > 0 && (idle || !c.isPhi) || state.useStart == state.useEnd ||
			idle && l.calls[class].firstSweeping != 0
		if drop {
			excess[class]--
			count[class]--
		}
		return drop
	})
	slices.Reverse(a.candidates)
	a.seatAcrossCalls(l)
	a.seatCandidates()
}

// weightInLoop estimates what it saves to start each trip with a value in a register.
func (a *Allocator) weightInLoop(c *candidate, l *loop) float32 {
	end, weight := l.end, float32(0)
	if call := l.calls[a.values[c.v].class].firstSweeping; call != 0 {
		end = call + 1
	}
	for _, u := range a.comingUses(c.v) {
		if b := &a.ssa.Blocks[u.block]; u.at < end && b.Cold == a.block.Cold && a.f.Insts[u.at].Op != mach.OpGoto {
			weight += b.Frequency
		}
	}
	switch {
	case c.isPhi:
		return 2 * weight // it would be stored as well as loaded
	case a.values[c.v].isConstant:
		return weight / 2
	}
	return weight
}

// seatAcrossCalls gives the registers that a loop's calls keep to the candidates that must outlast
// them. The others of those stay in their slots, to which the calls would send them anyway.
func (a *Allocator) seatAcrossCalls(l *loop) {
	a.candidates = slices.DeleteFunc(a.candidates, func(c candidate) bool {
		state := &a.values[c.v]
		calls := &l.calls[state.class]
		if calls.lastSparing == 0 || calls.firstSweeping != 0 || c.isPhi && a.uses[state.useEnd-1].at <= calls.lastSparing {
			return false
		}
		if free := a.classOf(c.v) &^ (calls.lost | a.occupied); free.Has(c.from) {
			a.occupy(c.from, c.v, c.clean)
		} else if free != 0 && (!state.isConstant || free.Len() > 2) {
			a.occupy(free.First(), c.v, c.clean)
		} else if c.isPhi {
			return a.nextUse(c.v) > calls.lastSparing
		}
		return true
	})
}
