package regalloc

import (
	"math/bits"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/lower/mach"
	"github.com/cmmc/cmmc/lower/ssa"
)

// slotPools tracks the slots in use at a point.
type slotPools [mach.NumSlotKinds]slotPool

type slotPool struct {
	used  []uint64
	owner []mach.VReg
	least int32 // no word of used before this one has a free slot
}

func (p *slotPools) reset(spares mach.SlotKind) {
	for i := range p {
		p[i] = slotPool{used: p[i].used[:0], owner: p[i].owner[:0]}
	}
	for n := range int32(mach.SpareSlots) {
		p[spares].claim(n, 0)
	}
}

func (p *slotPools) of(slot mach.Loc) *slotPool { return &p[slot.SlotKind()] }

func (p *slotPool) isFree(n int32) bool { return int(n) >= len(p.owner) || p.used[n/64]>>(n%64)&1 == 0 }

func (p *slotPool) claim(n int32, v mach.VReg) {
	for int(n) >= len(p.owner) {
		if p.owner = append(p.owner, 0); len(p.owner) > 64*len(p.used) {
			p.used = append(p.used, 0)
		}
	}
	p.used[n/64] |= 1 << (n % 64)
	p.owner[n] = v
}

func (p *slotPool) free(n int32) {
	p.used[n/64] &^= 1 << (n % 64)
	p.least = min(p.least, n/64)
}

func (p *slotPool) lowestFree() int32 {
	for ; int(p.least) < len(p.used); p.least++ {
		if word := p.used[p.least]; word != ^uint64(0) {
			return 64*p.least + int32(bits.TrailingZeros64(^word))
		}
	}
	return 64 * p.least
}

func (p *slotPool) appendOwners(roots []mach.VReg) []mach.VReg {
	for i, word := range p.used {
		for ; word != 0; word &= word - 1 {
			if v := p.owner[64*i+bits.TrailingZeros64(word)]; v != 0 {
				roots = append(roots, v)
			}
		}
	}
	return roots
}

// assignSlots colours the spilled values in the order of their definitions, which for SSA form
// needs no more slots than are ever live at once. It also lists the roots of each call, and the
// stores that follow definitions.
func (a *Allocator) assignSlots() {
	f := a.f
	f.Safepoints, f.Roots, a.defSpills = grow.Cleared(f.Safepoints, len(a.ssa.Calls)), f.Roots[:0], a.defSpills[:0]
	a.slots.reset(f.SpareKind())
	if a.spills {
		a.entrySlots.reset(f.SpareKind())
		a.slotted = nil
		a.joinWebs()
		for _, id := range a.ssa.Order {
			a.assignSlotsIn(id)
		}
	}
	for kind := range a.slots {
		f.Slots[kind] = int32(len(a.slots[kind].owner))
	}
}

// joinWebs links each phi with its operands, so that they try for one slot and need no moves.
func (a *Allocator) joinWebs() {
	for _, id := range a.ssa.Order {
		a.edgeArgs(id, func(phi, arg mach.VReg) {
			if !a.values[phi].needsSlot || !a.values[arg].needsSlot {
				return
			}
			if x, y := a.webOf(phi), a.webOf(arg); x != y {
				a.values[y].web = x
				a.values[x].crossesCall = a.values[x].crossesCall || a.values[y].crossesCall
			}
		})
	}
}

func (a *Allocator) webOf(v mach.VReg) mach.VReg {
	for a.values[v].web != 0 {
		parent := a.values[v].web
		if grandparent := a.values[parent].web; grandparent != 0 {
			a.values[v].web = grandparent
		}
		v = parent
	}
	return v
}

func (a *Allocator) assignSlotsIn(id ssa.BlockID) {
	f := a.f
	entry, live := &a.entrySlots, a.blocks[id].liveIn
	a.without(a.slotted, live, func(v mach.VReg) {
		if slot := f.VRegs[v].Slot; slot != mach.Nowhere {
			entry.of(slot).free(slot.SlotNumber())
		}
	})
	a.without(live, a.slotted, func(v mach.VReg) {
		if slot := f.VRegs[v].Slot; slot != mach.Nowhere {
			entry.of(slot).claim(slot.SlotNumber(), v)
		}
	})
	a.slotted = live
	for i := range a.slots {
		pool := &a.slots[i]
		clear(pool.used[copy(pool.used, entry[i].used):])
		copy(pool.owner, entry[i].owner)
		pool.least = 0
	}
	b := &f.Blocks[id]
	for _, phi := range f.PhisOf(id) {
		if state := &a.values[phi.V]; state.needsSlot {
			a.assignSlot(phi.V, b.Start, mach.Loc(state.seat))
		}
	}
	for i := b.Start; i < b.End; i++ {
		in := &f.Insts[i]
		operands := f.OperandsOf(in)
		var frees, defines uint8
		for j := range operands {
			o := &operands[j]
			spilled := one(a.values[o.V].needsSlot)
			frees, defines = frees|spilled&one(o.Last), defines|spilled&one(!o.Role.IsUse())
		}
		for j := 0; frees != 0 && j < len(operands); j++ {
			if o := &operands[j]; one(o.Last)&one(a.values[o.V].needsSlot) != 0 {
				slot := f.VRegs[o.V].Slot
				a.slots.of(slot).free(slot.SlotNumber())
			}
		}
		if in.Op == mach.OpCall {
			start := len(f.Roots)
			for kind := range a.slots {
				f.Roots = a.slots[kind].appendOwners(f.Roots)
			}
			f.Safepoints[in.Imm] = mach.Safepoint{Start: int32(start), End: int32(len(f.Roots))}
		}
		for j := 0; defines != 0 && j < len(operands); j++ {
			if o := &operands[j]; !o.Role.IsUse() && a.values[o.V].needsSlot {
				a.assignSlot(o.V, i+1, mach.Loc(o.Reg))
			}
		}
	}
}

// assignSlot finds a slot for v, which is defined in register `from` just before instruction `at`.
func (a *Allocator) assignSlot(v mach.VReg, at int32, from mach.Loc) {
	state, web := &a.values[v], &a.values[a.webOf(v)]
	slot := web.webSlot
	kind := a.f.VRegs[v].SlotKind(web.crossesCall && !a.ssa.Frame.Explicit)
	if slot == 0 || slot.SlotKind() != kind || !a.slots[kind].isFree(slot.SlotNumber()) {
		slot = mach.Slot(kind, a.slots[kind].lowestFree())
	}
	a.slots.of(slot).claim(slot.SlotNumber(), v)
	a.f.VRegs[v].Slot, web.webSlot = slot, slot
	state.storedAtDef = state.bornInSlot || state.spillCost >= a.ssa.Blocks[state.defBlock].Frequency
	if state.storedAtDef && !state.bornInSlot {
		a.defSpills = append(a.defSpills, mach.Move{At: at, V: v, To: slot, From: from})
	}
}
