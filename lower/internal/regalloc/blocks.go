package regalloc

import (
	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/ssa"
)

func (a *Allocator) heldIn(r span) []held { return a.saved[r.start:r.end] }

func (a *Allocator) heldAt(s *snapshot, r abi.Reg) held {
	return a.saved[int(s.start)+(s.occupied&(r.Set()-1)).Len()]
}

// save takes a snapshot, and returns the registers whose values are marked as live.
func (a *Allocator) save(s *snapshot) (live abi.RegSet) {
	s.start = int32(len(a.saved))
	s.occupied, s.dirty = a.occupied, a.occupied&^a.clean
	for set := a.occupied; set != 0; set = set.Rest() {
		r := set.First()
		v := a.holder[r]
		*grow.Extend(&a.saved) = held{v, r, a.clean.Has(r)}
		if a.values[v].live {
			live |= r.Set()
		}
	}
	s.end = int32(len(a.saved))
	return live
}

func (a *Allocator) leaveBlock(id ssa.BlockID) {
	if succ, ok := a.joinAfter(id); ok {
		a.markLiveIn(succ)
		if !a.block.Cold && a.ssa.Blocks[succ].Index > a.block.Index {
			a.hintPhis(id, succ)
		}
	}
	exit := &a.blocks[id].exit
	live := a.save(exit)
	exit.dirty &= live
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
		for _, h := range a.heldIn(a.blocks[a.block.Preds[0]].exit.span) {
			if a.values[h.v].live {
				a.occupy(h.reg, h.v, h.clean)
			}
		}
		return
	}
	a.gatherCandidates(id)
	if a.ssa.IsHeader(id) {
		a.chooseForLoop(id)
	} else {
		a.chooseForJoin(id)
	}
	for _, phi := range a.f.PhisOf(id) {
		state := &a.values[phi.V]
		state.hint, state.phiReg = state.reg, state.reg
		if state.reg == abi.NoReg && state.useStart < state.useEnd+state.keeps {
			state.needsSlot, state.bornInSlot, a.spills = true, true, true
		}
	}
	a.save(&a.blocks[id].entry)
	if a.ssa.IsHeader(id) {
		a.loops[a.block.Loop].header = a.blocks[id].entry
	}
}

// withHeld runs visit while the values are in the registers of a snapshot. None may be in any other.
func (a *Allocator) withHeld(s *snapshot, visit func()) {
	all := a.heldIn(s.span)
	for _, h := range all {
		a.values[h.v].reg = h.reg
	}
	visit()
	for _, h := range all {
		a.values[h.v].reg = abi.NoReg
	}
}
