package regalloc

import (
	"cmp"
	"slices"

	"github.com/cmmc/cmmc/lower/mach"
	"github.com/cmmc/cmmc/lower/ssa"
)

// A spilled phi whose operand has another slot costs a load and a store on that edge. So slots are coalesced: a phi
// and its operands form a web, most frequent edges first, unless two members would be live at once. A web keeps its
// slot until its last member is defined, or its loop ends, so that no short-lived value takes it in between:
//
//	loop:  x = phi x0 x2        x0, x and x2 have one slot
//	       x1 = add x, 1        x is dead here, but t gets another
//	       t = ...
//	       x2 = xor x1, t

// web is a set of spilled values that should share a slot.
type web struct {
	first       mach.VReg // the members are linked by nextInWeb
	size        int32
	claims      int32 // the members that have no slot yet, and the loops whose back edges are yet to store to it
	slot        mach.Loc
	crossesCall bool
}

// affinity is the wish of a phi for the slot of an operand.
type affinity struct {
	phi, operand mach.VReg
	frequency    float32
}

func (a *Allocator) joinWebs() {
	a.webs, a.affinities = append(a.webs[:0], web{}), a.affinities[:0]
	for _, id := range a.ssa.Order {
		a.edgeArgs(id, func(phi, arg mach.VReg) {
			if phi != arg && a.values[phi].needsSlot && a.values[arg].needsSlot {
				a.affinities = append(a.affinities, affinity{phi, arg, a.ssa.Blocks[id].Frequency})
			}
		})
	}
	slices.SortStableFunc(a.affinities, func(x, y affinity) int { return cmp.Compare(y.frequency, x.frequency) })
	for _, wish := range a.affinities {
		x, y := a.webOf(wish.phi), a.webOf(wish.operand)
		if x != y && !a.interfere(wish.phi, wish.operand) && !a.websInterfere(x, y) {
			a.mergeWebs(x, y)
		}
	}
}

// webOf makes a web for a value that has none.
func (a *Allocator) webOf(v mach.VReg) int32 {
	state := &a.values[v]
	if state.web == 0 {
		state.web = int32(len(a.webs))
		a.webs = append(a.webs, web{first: v, size: 1, claims: 1, slot: mach.Nowhere, crossesCall: state.crossesCall})
	}
	return state.web
}

func (a *Allocator) mergeWebs(large, small int32) {
	if a.webs[large].size < a.webs[small].size {
		large, small = small, large
	}
	into, from := &a.webs[large], &a.webs[small]
	for from.first != 0 {
		v := from.first
		state := &a.values[v]
		from.first = state.nextInWeb
		state.web, state.nextInWeb, into.first = large, into.first, v
	}
	into.size += from.size
	into.claims = into.size
	into.crossesCall = into.crossesCall || from.crossesCall
}

// websInterfere tries a bounded number of pairs. One that it misses only gets two slots.
func (a *Allocator) websInterfere(x, y int32) bool {
	left := 64
	for v := a.webs[x].first; v != 0 && left > 0; v = a.values[v].nextInWeb {
		for w := a.webs[y].first; w != 0 && left > 0; w = a.values[w].nextInWeb {
			if a.interfere(v, w) {
				return true
			}
			left--
		}
	}
	return false
}

// interfere reports whether two values are ever live together. In SSA form, the earlier is then live where the later is defined.
func (a *Allocator) interfere(earlier, later mach.VReg) bool {
	if a.values[earlier].defAt > a.values[later].defAt {
		earlier, later = later, earlier
	}
	state, home, at := &a.values[earlier], a.values[later].defBlock, a.values[later].defAt
	isLiveInto := func(id ssa.BlockID) bool { return a.live.has(&a.blocks[id].liveIn, earlier) }
	switch {
	case state.defBlock != home && !isLiveInto(home):
		return false
	case a.values[later].isPhi:
		return true
	}
	uses := a.uses[state.useStart:state.useEnd]
	next, _ := slices.BinarySearchFunc(uses, at+1, func(u use, at int32) int { return cmp.Compare(u.at, at) })
	return next < len(uses) && uses[next].block == home || slices.ContainsFunc(a.ssa.Blocks[home].Succs, isLiveInto)
}

// slotFor chooses a free slot for a value that is being defined.
func (a *Allocator) slotFor(v mach.VReg) mach.Loc {
	state, info := &a.values[v], &a.f.VRegs[v]
	hasFrame := !a.ssa.Frame.Explicit
	if state.bornInSlot && a.ssa.IsHeader(state.defBlock) {
		number := a.webOf(v)
		a.webs[number].claims++
	}
	if state.web == 0 {
		return a.slots.lowestFree(info.SlotKind(state.crossesCall && hasFrame))
	}
	w := &a.webs[state.web]
	kind := info.SlotKind(w.crossesCall && hasFrame)
	if w.slot == mach.Nowhere {
		w.slot = a.slots.lowestFree(kind)
	}
	a.dropClaim(w)
	if w.slot.SlotKind() != kind || !a.slots.isFree(w.slot) {
		return a.slots.lowestFree(kind)
	}
	return w.slot
}

func (a *Allocator) dropClaim(w *web) {
	w.claims--
	a.slots.reserve(w.slot, w.claims > 0)
}

// endLoopsAt drops the claims of the loops that end with a block.
func (a *Allocator) endLoopsAt(b *ssa.Block) {
	for loop := b.Loop; loop != 0 && a.ssa.Loops[loop].End == b.Index+1; loop = a.ssa.Loops[loop].Parent {
		for _, phi := range a.f.PhisOf(a.ssa.Loops[loop].Header) {
			if state := &a.values[phi.V]; state.bornInSlot {
				a.dropClaim(&a.webs[state.web])
			}
		}
	}
}
