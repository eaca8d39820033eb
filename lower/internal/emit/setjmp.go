package emit

import (
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/mach"
)

// By the time that a call such as setjmp returns again, the slots of the values that live across it
// have been given to others. So each such call has words of its own, to which it copies those values
// first, and from which it takes them back after every return. In the frame, the collector updates
// the copies of pointers.

// savedValue is a word of a value that lives across the call with the given site.
type savedValue struct {
	site   int32
	v      mach.VReg
	offset int32 // within the value
}

// findSavedValues gives each its copy, in the order of frame.copies.
func (e *Emitter) findSavedValues() {
	fr := &e.frame
	for _, index := range fr.calls {
		if !e.ssa.Calls[index].ReturnsTwice {
			continue
		}
		for v := range e.f.RootsOf(index) {
			for offset := int32(0); offset < e.f.SlotSize(e.f.VRegs[v].Slot.SlotKind()); offset += word {
				fr.copies = append(fr.copies, savedValue{site: index, v: v, offset: offset})
			}
		}
	}
	// Without a frame that stays put, no copy is read after a Cmm call, so the C stack will do.
	if e.ssa.Frame.MovesSp || e.ssa.Proc.Style == ir.CEntry {
		fr.cCopyWords = int32(len(fr.copies))
	} else {
		fr.copyWords = int32(len(fr.copies))
	}
}

func (e *Emitter) copyOffset(i int) int32 { return e.frame.slots + int32(i)*word }

func (e *Emitter) copyAddress(i int) mach.Address {
	if e.frame.cCopyWords > 0 {
		return e.onCStack(e.frame.cCopies + int32(i)*word)
	}
	return e.belowSp(e.copyOffset(i))
}

// eachSavedPointer visits the offset from Sp of each copy that every frame table marks as a root.
func (e *Emitter) eachSavedPointer(visit func(offset int32)) {
	for i, saved := range e.frame.copies[:e.frame.copyWords] {
		if e.f.VRegs[saved.v].Pointer {
			visit(e.copyOffset(i))
		}
	}
}

// clearSavedPointers keeps a collection that comes before the copying from finding garbage.
func (e *Emitter) clearSavedPointers() {
	e.eachSavedPointer(func(offset int32) {
		e.Backend.Const(e.regs.Scratch, ir.I64, 0)
		e.Backend.Store(e.belowSp(offset), e.regs.Scratch)
	})
}

func (e *Emitter) callReturningTwice(in *mach.Inst) {
	each := func(visit func(slot, copied mach.Address)) {
		for i, saved := range e.frame.copies {
			if int64(saved.site) == in.Imm {
				slot := e.slotAddress(e.f.VRegs[saved.v].Slot)
				slot.Disp += saved.offset
				visit(slot, e.copyAddress(i))
			}
		}
	}
	e.setFrameState(frameState{pendingSp: e.pendingSpAfterCall(in)})
	each(func(slot, copied mach.Address) { e.copyWord(copied, slot) })
	e.callC(in)
	each(e.copyWord)
	e.followsAt = -1
}
