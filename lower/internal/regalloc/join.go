package regalloc

import (
	"cmp"
	"slices"

	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/mach"
	"github.com/cmmc/cmmc/lower/ssa"
)

// The predecessors of a join may have a value in different places, and the join must start with it in one. It takes
// a vote among those that are already allocated, weighted by their frequencies. A value that nearly all bring in a
// register keeps one, and a value that few do starts in its slot. In between, forecast.go decides. Later, edges.go
// adds the moves on the edges that disagree.

// candidate is a value that a block may start with in a register.
type candidate struct {
	v      mach.VReg
	from   abi.Reg // where it is, or the phi's operand is, on many arrivals
	clean  bool
	isPhi  bool    // of this block
	votes  float32 // the share of those
	weight float32
}

// candidateFor returns the entry of v, or nil if it has none. It is good until the list is reordered.
func (a *Allocator) candidateFor(v mach.VReg) *candidate {
	if i := int(a.values[v].listed); i < len(a.candidates) && a.candidates[i].v == v {
		return &a.candidates[i]
	}
	return nil
}

func (a *Allocator) addCandidate(v mach.VReg, isPhi bool) *candidate {
	a.values[v].listed = int32(len(a.candidates))
	a.candidates = append(a.candidates, candidate{v: v, from: abi.NoReg, clean: !isPhi, isPhi: isPhi})
	return &a.candidates[len(a.candidates)-1]
}

func (c *candidate) arrive(r abi.Reg, share float32) {
	c.weight += share
	switch {
	case r == c.from:
		c.votes += share
	case r != abi.NoReg && (share >= c.votes || c.from == abi.NoReg):
		c.from, c.votes = r, share
	}
}

// gatherCandidates lists the phis, and the values that an earlier predecessor has in registers.
// The weight of each is the share of arrivals that bring it in a register.
func (a *Allocator) gatherCandidates(id ssa.BlockID) {
	a.candidates = a.candidates[:0]
	for _, phi := range a.f.PhisOf(id) {
		a.addCandidate(phi.V, true)
	}
	total := float32(0)
	for _, pred := range a.block.Preds {
		if b := &a.ssa.Blocks[pred]; b.Index < a.block.Index {
			total += b.Frequency
		}
	}
	for _, pred := range a.block.Preds {
		if a.ssa.Blocks[pred].Index >= a.block.Index {
			continue
		}
		share, exit := a.ssa.Blocks[pred].Frequency/total, &a.blocks[pred].exit
		for _, h := range a.heldIn(exit.span) {
			if a.values[h.v].live {
				c := a.candidateFor(h.v)
				if c == nil {
					c = a.addCandidate(h.v, false)
				}
				c.arrive(h.reg, share)
				c.clean = c.clean && h.clean
			}
		}
		if len(a.f.PhisOf(id)) > 0 {
			a.withHeld(exit, func() {
				a.edgeArgs(pred, func(phi, arg mach.VReg) {
					if a.place(arg) != ownSlot {
						a.candidateFor(phi).arrive(a.values[arg].reg, share)
					}
				})
			})
		}
	}
}

// Shares of the arrivals at a join.
const (
	nearlyAll = 0.95
	few       = 0.1
)

// chooseForJoin chooses the values that a join starts with in registers.
func (a *Allocator) chooseForJoin(id ssa.BlockID) {
	for class := range abi.NumClasses {
		a.candidates = slices.DeleteFunc(a.candidates, func(c candidate) bool {
			return a.values[c.v].class == class && !a.isWorthRegister(id, &c)
		})
	}
	slices.SortStableFunc(a.candidates, heaviestFirst)
	a.preferHeaderRegs()
	a.assignCandidates()
}

// isWorthRegister weighs the reloads on the edges that lack a value against the later reload that they
// save, and the stores on the other edges.
func (a *Allocator) isWorthRegister(join ssa.BlockID, c *candidate) bool {
	state := &a.values[c.v]
	switch {
	case state.isUnused() || c.weight < few:
		return false
	case c.weight >= nearlyAll:
		return true
	case !a.Thorough || a.block.Cold:
		return a.nextUse(c.v) < min(a.end, a.blocks[join].firstClobber[state.class])
	}
	a.forecastFrom(join, state.class)
	saving := a.chanceOfRead(c.v)
	if !c.clean {
		saving += float32(c.weight * (1 - min(1, a.forecast.clobbered))) // not fused, so that every host agrees
	}
	const margin = 0.01 // a tie goes to the register, which serves every later read too
	return saving+margin >= 1-c.weight
}

// preferHeaderRegs steers values that arrive in several registers to those in which the next iteration wants them.
func (a *Allocator) preferHeaderRegs() {
	var taken abi.RegSet
	for i := range a.candidates {
		if c := &a.candidates[i]; !c.isPhi {
			if c.votes < nearlyAll {
				if reg := a.headerReg(c.v); reg != abi.NoReg {
					c.from = reg
				}
			}
			taken |= c.from.Set()
		}
	}
	for i := range a.candidates {
		if c := &a.candidates[i]; c.isPhi {
			if reg := a.loopPhiReg(&a.values[c.v]); (a.classOf(c.v) &^ taken).Has(reg) {
				c.from = reg
			}
			taken |= c.from.Set()
		}
	}
}

func heaviestFirst(x, y candidate) int { return cmp.Compare(y.weight, x.weight) }

// assignCandidates gives the candidates registers while there are any: those they have, if they can.
func (a *Allocator) assignCandidates() {
	var room [abi.NumClasses]int
	for class := range abi.NumClasses {
		room[class] = (a.byClass[class] &^ a.occupied).Len()
	}
	a.candidates = slices.DeleteFunc(a.candidates, func(c candidate) bool {
		room[a.values[c.v].class]--
		return room[a.values[c.v].class] < 0
	})
	for _, phis := range [...]bool{false, true} {
		for _, c := range a.candidates {
			if c.isPhi == phis && (a.classOf(c.v) &^ a.occupied).Has(c.from) {
				a.occupy(c.from, c.v, c.clean)
			}
		}
	}
	for _, c := range a.candidates {
		if a.values[c.v].reg == abi.NoReg {
			a.occupy(a.take(c.v, a.classOf(c.v)&^a.occupied, 0), c.v, c.clean)
		}
	}
}
