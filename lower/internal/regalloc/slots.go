package regalloc

import (
	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/lower/mach"
	"github.com/cmmc/cmmc/lower/ssa"
)

// assignSlots colours the spilled values in the order of their definitions, which for SSA form
// needs no more slots than are ever live at once. It also lists the roots of each call, and the
// stores that follow definitions.
func (a *Allocator) assignSlots() {
	f := a.f
	f.Safepoints = grow.Cleared(f.Safepoints, len(a.ssa.Calls))
	f.RootRuns, f.Roots = f.RootRuns[:0], f.Roots[:0]
	a.defSpills = a.defSpills[:0]
	a.slots.reset(f.SpareKind())
	if a.spills {
		a.joinWebs()
		previous := &noValues
		for _, id := range a.ssa.Order {
			live := &a.blocks[id].liveIn
			a.changeLiveSlots(previous, live)
			a.slots.checkpoint()
			a.assignSlotsIn(id)
			a.slots.rollBack()
			a.endLoopsAt(&a.ssa.Blocks[id])
			previous = live
		}
	}
	for kind := range a.slots.pools {
		f.Slots[kind] = int32(len(a.slots.pools[kind].owner))
	}
}

// changeLiveSlots goes from the slots in use at the start of one block to those at the start of another.
func (a *Allocator) changeLiveSlots(from, to *valueSet) {
	a.live.without(from, to, func(v mach.VReg) {
		if slot := a.f.VRegs[v].Slot; slot != mach.Nowhere {
			a.slots.setOwner(slot, noOwner)
		}
	})
	a.live.without(to, from, func(v mach.VReg) {
		if slot := a.f.VRegs[v].Slot; slot != mach.Nowhere {
			a.slots.setOwner(slot, v)
		}
	})
}

func (a *Allocator) assignSlotsIn(id ssa.BlockID) {
	f, b := a.f, &a.f.Blocks[id]
	for _, phi := range f.PhisOf(id) {
		if state := &a.values[phi.V]; state.needsSlot {
			a.assignSlot(phi.V, b.Start, mach.Loc(state.phiReg))
		}
	}
	for i := b.Start; i < b.End; i++ {
		in := &f.Insts[i]
		operands, definesSpilled := f.OperandsOf(in), false
		for _, o := range operands {
			if !a.values[o.V].needsSlot {
				continue
			}
			if !o.Role.IsUse() {
				definesSpilled = true
			} else if o.Last {
				a.slots.setOwner(f.VRegs[o.V].Slot, noOwner)
			}
		}
		if in.Op == mach.OpCall {
			f.Safepoints[in.Imm] = a.slots.listRoots(f)
		}
		if !definesSpilled {
			continue
		}
		for _, o := range operands {
			if !o.Role.IsUse() && a.values[o.V].needsSlot {
				a.assignSlot(o.V, i+1, mach.Loc(o.Reg))
			}
		}
	}
}

// assignSlot finds a slot for v, which is defined in register `from` just before instruction `at`.
func (a *Allocator) assignSlot(v mach.VReg, at int32, from mach.Loc) {
	state, slot := &a.values[v], a.slotFor(v)
	a.slots.setOwner(slot, v)
	a.f.VRegs[v].Slot = slot
	state.storedAtDef = state.bornInSlot || state.spillCost >= a.ssa.Blocks[state.defBlock].Frequency
	if state.storedAtDef && !state.bornInSlot {
		a.defSpills = append(a.defSpills, mach.Move{At: at, V: v, To: slot, From: from})
	}
}
