package emit

import "github.com/cmmc/cmmc/lower/mach"

// In the frame the slots run down from frame.slots, words first. On the C stack they run up from
// frame.cSlots, vectors first, so that the spare slots are always the lowest.

func (e *Emitter) frameSlotOffset(slot mach.Loc) int32 {
	top := e.frame.slots
	if slot.SlotKind() == mach.FrameVector {
		top -= e.f.SlotBytes(mach.FrameWord)
	}
	return top - (slot.SlotNumber()+1)*e.f.SlotSize(slot.SlotKind())
}

func (e *Emitter) slotAddress(slot mach.Loc) mach.Address {
	if slot.InFrame() {
		return e.belowSp(e.frameSlotOffset(slot))
	}
	return e.onCStack(e.cSlotOffset(slot))
}

func (e *Emitter) cSlotOffset(slot mach.Loc) int32 {
	bottom := e.frame.cSlots
	if slot.SlotKind() == mach.CStackWord {
		bottom += e.f.SlotBytes(mach.CStackVector)
	}
	return bottom + slot.SlotNumber()*e.f.SlotSize(slot.SlotKind())
}

// SlotPlace says where a slot of the procedure just emitted lies, as [Emitter.LocalsPlace] does.
func (e *Emitter) SlotPlace(slot mach.Loc) (offset int32, onCStack bool) {
	if slot.InFrame() {
		return e.frameSlotOffset(slot) - e.ssa.Frame.ReturnAddress, false
	}
	return e.cSlotOffset(slot), true
}

func (e *Emitter) cSlotBytes() int32 {
	return e.f.SlotBytes(mach.CStackWord) + e.f.SlotBytes(mach.CStackVector)
}

func (e *Emitter) spareSlotBytes() int32 { return mach.SpareSlots * e.f.SlotSize(e.f.SpareKind()) }

// eachRoot visits the values that cross a call, with the offset from Sp at which each does so. That is
// its slot, unless the frame is Explicit: then the call copies them there, one under another.
func (e *Emitter) eachRoot(site int32, visit func(v *mach.VRegInfo, offset int32)) {
	offset := e.frame.slots
	for root := range e.f.RootsOf(site) {
		v := &e.f.VRegs[root]
		if e.ssa.Frame.Explicit {
			offset -= e.f.SlotSize(v.Slot.SlotKind())
		} else {
			offset = e.frameSlotOffset(v.Slot)
		}
		visit(v, offset)
	}
}

// lowestRoot is the offset from Sp down to which a call needs the frame's slots.
func (e *Emitter) lowestRoot(site int32) int32 {
	lowest := e.frame.slots
	if e.ssa.Frame.Explicit {
		e.eachRoot(site, func(_ *mach.VRegInfo, offset int32) { lowest = offset })
		return lowest
	}
	for _, run := range e.f.RunsOfRoots(site) {
		last := e.f.Roots[run.End-1]
		lowest = min(lowest, e.frameSlotOffset(e.f.VRegs[last].Slot))
	}
	return lowest
}

// copyValue copies as much memory as v's slot has.
func (e *Emitter) copyValue(v *mach.VRegInfo, to, from mach.Address) {
	for range e.f.SlotSize(v.Slot.SlotKind()) / word {
		e.copyWord(to, from)
		to.Disp += word
		from.Disp += word
	}
}
