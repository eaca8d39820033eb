package regalloc

import (
	"slices"

	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/mach"
	"github.com/cmmc/cmmc/lower/ssa"
)

// This is the resolution step of linear scan. Where a value is in one place at the end of a block and in another at
// the start of its successor, the edge gets a move. The operands of phis are moved likewise, which takes the
// procedure out of SSA form. All the moves of an edge happen at once, and resolver.go puts them in order.

// joinAfter returns the successor of a block if the edge to it may need moves.
func (a *Allocator) joinAfter(id ssa.BlockID) (ssa.BlockID, bool) {
	if b := &a.ssa.Blocks[id]; b.Kind == ssa.Goto {
		return b.Succs[0], a.isJoin(b.Succs[0])
	}
	return 0, false
}

// findEdgeSpills lists the values that a join expects in their slots, where a predecessor has not put them.
func (a *Allocator) findEdgeSpills() {
	for _, id := range a.ssa.Order {
		join, ok := a.joinAfter(id)
		if !ok || a.blocks[id].exit.dirty == 0 {
			continue
		}
		entry, exit, start := &a.blocks[join].entry, &a.blocks[id].exit, int32(len(a.saved))
		a.withHeld(entry, func() {
			for set := exit.dirty; set != 0; set = set.Rest() {
				if h := a.heldAt(exit, set.First()); !entry.dirty.Has(a.values[h.v].reg) {
					a.chargeSpill(h.v, &a.ssa.Blocks[id])
					a.saved = append(a.saved, h)
				}
			}
		})
		a.blocks[id].spills = span{start, int32(len(a.saved))}
	}
}

// writeMoves merges the stores after definitions, the moves within blocks and those on edges.
func (a *Allocator) writeMoves() {
	f, spills, edits := a.f, a.defSpills, a.edits
	for _, id := range a.ssa.Order {
		end := f.Blocks[id].End
		for ; len(edits) > 0 && edits[0].At < end; edits = edits[1:] {
			for ; len(spills) > 0 && spills[0].At <= edits[0].At; spills = spills[1:] {
				f.Moves = append(f.Moves, spills[0])
			}
			m := edits[0]
			if m.To == ownSlot && a.values[m.V].storedAtDef {
				continue
			}
			m.To, m.From = a.settle(m.V, m.To), a.settle(m.V, m.From)
			f.Moves = append(f.Moves, m)
		}
		for ; len(spills) > 0 && spills[0].At < end; spills = spills[1:] {
			f.Moves = append(f.Moves, spills[0])
		}
		if join, ok := a.joinAfter(id); ok && !a.blocks[id].edgeWritten {
			a.withHeld(&a.blocks[id].exit, func() { a.writeEdge(id, join) })
		} else if a.ssa.Blocks[id].Kind == ssa.If {
			a.hoistEitherEdge(id)
		}
	}
}

func (a *Allocator) hoistEitherEdge(id ssa.BlockID) {
	succs := a.ssa.Blocks[id].Succs
	hoisted := a.hoistEdge(id, succs[0], succs[1])
	if !hoisted {
		a.hoistEdge(id, succs[1], succs[0])
	}
}

// hoistEdge makes the few moves of an empty side of a branch before the branch, if the other side
// does not mind. That saves a jump to them or over them.
func (a *Allocator) hoistEdge(id, side, other ssa.BlockID) bool {
	const mostMoves, leastShare = 2, 0.3
	f, branch := a.f, a.f.Blocks[id].End-1
	join, ok := a.joinAfter(side)
	if !ok || f.Blocks[side].End-f.Blocks[side].Start > 1 || f.Insts[branch].Count == 0 ||
		a.ssa.Blocks[side].Frequency < leastShare*a.ssa.Blocks[id].Frequency {
		return false
	}
	start := len(f.Moves)
	a.withHeld(&a.blocks[side].exit, func() { a.writeEdge(side, join) })
	moves := f.Moves[start:]
	if len(moves) > mostMoves || len(moves) > 0 && !a.mayPrecedeBranch(moves, id, other) {
		f.Moves = f.Moves[:start]
		return false
	}
	for i := range moves {
		moves[i].At = branch
	}
	a.blocks[side].edgeWritten = true
	return len(moves) > 0
}

func (a *Allocator) mayPrecedeBranch(moves []mach.Move, id, other ssa.BlockID) bool {
	f := a.f
	a.markLiveIn(other)
	var needed abi.RegSet
	for _, o := range f.OperandsOf(&f.Insts[f.Blocks[id].End-1]) {
		needed |= o.Reg.Set()
	}
	for _, h := range a.heldIn(a.blocks[id].exit.span) {
		if a.values[h.v].live {
			needed |= h.reg.Set()
		}
	}
	return !slices.ContainsFunc(moves, func(m mach.Move) bool {
		k, isNumber := a.ssa.ConstBits(f.VRegs[m.V].Constant)
		cheap := m.From.IsReg() || m.From == mach.Nowhere && isNumber && int64(k) == int64(int16(k))
		return !cheap || !m.To.IsReg() || needed.Has(abi.Reg(m.To))
	})
}

func (a *Allocator) settle(v mach.VReg, l mach.Loc) mach.Loc {
	if l == ownSlot {
		return a.f.VRegs[v].Slot
	}
	return l
}

func (a *Allocator) writeEdge(pred, join ssa.BlockID) {
	r, entry := &a.resolver, a.heldIn(a.blocks[join].entry.span)
	r.begin(a.f.Blocks[pred].End-1, a.allocatable, a.blocks[join].entry.occupied)
	source := func(v mach.VReg) mach.Loc { return a.settle(v, a.place(v)) }
	for _, h := range a.heldIn(a.blocks[pred].spills) {
		if !a.values[h.v].storedAtDef {
			r.add(h.v, a.f.VRegs[h.v].Slot, mach.Loc(h.reg))
		}
	}
	for _, h := range entry {
		if state := &a.values[h.v]; !state.isPhi || state.defBlock != join {
			r.add(h.v, mach.Loc(h.reg), source(h.v))
			a.reloadsOnEdges = a.reloadsOnEdges || state.reg == abi.NoReg && !a.ssa.Blocks[pred].Cold && a.ssa.Blocks[join].Loop != 0
		}
	}
	a.edgeArgs(pred, func(phi, arg mach.VReg) {
		switch state := &a.values[phi]; {
		case state.phiReg != abi.NoReg:
			r.add(arg, mach.Loc(state.phiReg), source(arg))
		case state.bornInSlot && (!a.values[arg].storedAtDef || a.f.VRegs[arg].Slot != a.f.VRegs[phi].Slot):
			r.add(arg, a.f.VRegs[phi].Slot, source(arg))
		}
	})
	a.f.Moves = r.resolve(a.f.Moves, a.f)
}
