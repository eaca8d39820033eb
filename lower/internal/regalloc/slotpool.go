package regalloc

import (
	"math/bits"
	"slices"

	"github.com/cmmc/cmmc/lower/mach"
)

// slotState tracks which value owns each slot at a point.
type slotState struct {
	pools [mach.NumSlotKinds]slotPool
	undo  []ownership // the owners that the changes since the checkpoint replaced
}

type ownership struct {
	slot  mach.Loc
	owner mach.VReg
}

const (
	noOwner    mach.VReg = 0
	spareOwner mach.VReg = -1
)

// slotPool is the slots of one kind.
type slotPool struct {
	owner  []mach.VReg
	groups []slotGroup
	least  int32 // no group before this one has a slot that is free and not reserved
}

const groupSlots = 64

// slotGroup is a run of slots. Calls between which none of them changes hands share one list of their
// owners, so that many calls with many roots take little memory.
type slotGroup struct {
	used     uint64
	reserved uint64   // for a web, whether or not a member is live
	listed   mach.Run // in mach.Func.Roots, unless it is empty
}

func (s *slotState) reset(spares mach.SlotKind) {
	for i, p := range s.pools {
		s.pools[i] = slotPool{owner: p.owner[:0], groups: p.groups[:0]}
	}
	for n := range int32(mach.SpareSlots) {
		s.setOwner(mach.Slot(spares, n), spareOwner)
	}
	s.checkpoint()
}

func (s *slotState) checkpoint() { s.undo = s.undo[:0] }

// rollBack gives each slot the owner that it had at the checkpoint.
func (s *slotState) rollBack() {
	for _, old := range slices.Backward(s.undo) {
		s.pools[old.slot.SlotKind()].setOwner(old.slot.SlotNumber(), old.owner)
	}
	s.checkpoint()
}

func (s *slotState) setOwner(slot mach.Loc, v mach.VReg) {
	old := s.pools[slot.SlotKind()].setOwner(slot.SlotNumber(), v)
	s.undo = append(s.undo, ownership{slot, old})
}

// grow makes sure that there is a slot number n.
func (p *slotPool) grow(n int32) {
	for int(n) >= len(p.owner) {
		if len(p.owner)%groupSlots == 0 {
			p.groups = append(p.groups, slotGroup{})
		}
		p.owner = append(p.owner, noOwner)
	}
}

func (p *slotPool) setOwner(n int32, v mach.VReg) (old mach.VReg) {
	p.grow(n)
	old, p.owner[n] = p.owner[n], v
	group, bit := &p.groups[n/groupSlots], uint64(1)<<(n%groupSlots)
	group.listed = mach.Run{}
	if v == noOwner {
		group.used &^= bit
		p.least = min(p.least, n/groupSlots)
	} else {
		group.used |= bit
	}
	return old
}

func (s *slotState) isFree(slot mach.Loc) bool {
	return s.pools[slot.SlotKind()].owner[slot.SlotNumber()] == noOwner
}

// reserve keeps a slot from lowestFree, or lets it go again.
func (s *slotState) reserve(slot mach.Loc, isReserved bool) {
	p, n := &s.pools[slot.SlotKind()], slot.SlotNumber()
	p.grow(n)
	group, bit := &p.groups[n/groupSlots], uint64(1)<<(n%groupSlots)
	if isReserved {
		group.reserved |= bit
	} else {
		group.reserved &^= bit
		p.least = min(p.least, n/groupSlots)
	}
}

func (s *slotState) lowestFree(kind mach.SlotKind) mach.Loc {
	p := &s.pools[kind]
	for ; int(p.least) < len(p.groups); p.least++ {
		if free := ^(p.groups[p.least].used | p.groups[p.least].reserved); free != 0 {
			return mach.Slot(kind, groupSlots*p.least+int32(bits.TrailingZeros64(free)))
		}
	}
	return mach.Slot(kind, groupSlots*p.least)
}

// listRoots returns a safepoint with the values that own slots now.
func (s *slotState) listRoots(f *mach.Func) mach.Run {
	start := int32(len(f.RootRuns))
	for kind := range s.pools {
		p := &s.pools[kind]
		for i := range p.groups {
			group := &p.groups[i]
			if group.listed.IsEmpty() {
				group.listed = listOwners(f, p.owner[i*groupSlots:], group.used)
			}
			if !group.listed.IsEmpty() {
				f.RootRuns = append(f.RootRuns, group.listed)
			}
		}
	}
	return mach.Run{Start: start, End: int32(len(f.RootRuns))}
}

func listOwners(f *mach.Func, owners []mach.VReg, used uint64) mach.Run {
	start := int32(len(f.Roots))
	for ; used != 0; used &= used - 1 {
		if v := owners[bits.TrailingZeros64(used)]; v != spareOwner {
			f.Roots = append(f.Roots, v)
		}
	}
	return mach.Run{Start: start, End: int32(len(f.Roots))}
}
