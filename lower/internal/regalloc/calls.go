package regalloc

import (
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/mach"
	"github.com/cmmc/cmmc/lower/ssa"
)

// mostCalls bounds how many calls a question may look at.
const mostCalls = 6

// call is a call of either kind, or an instruction with fixed registers, as one class of registers
// sees it. Those that are cold are left out.
type call struct {
	at    int32
	block ssa.BlockID
	kept  abi.RegSet // the registers in which a value can cross it
	guest mach.VReg  // an operand that can cross it in its fixed register too, as the count of a shift does
}

// schedule lists calls that are yet to come, the last first.
type schedule []call

// after drops those up to `at`, which never goes back, and gives the place of the next.
func (s *schedule) after(at int32) int32 {
	for ; len(*s) > 0; *s = (*s)[:len(*s)-1] {
		if next := (*s)[len(*s)-1].at; next > at {
			return next
		}
	}
	return never
}

// callsOfClass are those that keep no register of a class, and those that keep some.
type callsOfClass struct{ clobberingAll, preservingSome schedule }

// isCallLike reports whether an instruction is worth planning for, as it destroys particular registers.
func (a *Allocator) isCallLike(in *mach.Inst) bool {
	if in.Op.IsShared() {
		return in.Op == mach.OpCall || in.Op == mach.OpCCall
	}
	return in.Constrained && a.Thorough
}

// noteCall takes the calls from the last to the first. It is given those that the same block's later
// calls destroy, and adds to them.
func (a *Allocator) noteCall(id ssa.BlockID, at int32, lost *abi.RegSet) {
	b, in := &a.ssa.Blocks[id], &a.f.Insts[at]
	kept := a.allocatable &^ a.f.Clobbers(in)
	borrowed, guest := abi.RegSet(0), mach.VReg(0)
	for _, o := range a.f.OperandsOf(in) {
		if o.Fixed && !in.Op.IsShared() {
			a.loops[b.Loop].contested |= o.Reg.Set()
		}
		if o.Fixed && (!o.Role.IsUse() || in.Op.IsShared()) {
			kept &^= o.Reg.Set()
		} else if o.Fixed {
			borrowed, guest = o.Reg.Set(), o.V
		}
	}
	if kept == a.allocatable {
		if borrowed != 0 {
			class := a.values[guest].class
			a.calls[class].preservingSome = append(a.calls[class].preservingSome, call{at, id, a.byClass[class] &^ borrowed, guest})
		}
		return
	}
	for class := range abi.NumClasses {
		all, c := &a.calls[class], call{at: at, block: id, kept: kept & a.byClass[class]}
		if c.kept == 0 {
			all.clobberingAll = append(all.clobberingAll, c)
			a.blocks[id].firstClobber[class] = at
		} else if c.kept != a.byClass[class] {
			all.preservingSome = append(all.preservingSome, c)
		}
	}
	if l := &a.loops[b.Loop]; b.Loop != 0 {
		l.hasCalls = true
		for set := a.allocatable &^ kept &^ *lost; set != 0; set = set.Rest() {
			l.losses[set.First()] += b.Frequency
		}
		*lost |= ^kept
	}
}

// clobberAhead is a call that destroys all the registers of a class, and that most runs of the present block soon come to.
func (a *Allocator) clobberAhead(id ssa.BlockID, class abi.Class) int32 {
	calls := &a.calls[class].clobberingAll
	calls.after(a.at - 1)
	for i := len(*calls) - 1; i >= max(0, len(*calls)-mostCalls); i-- {
		if c := (*calls)[i]; a.ssa.Dominates(id, c.block) && a.ssa.Blocks[c.block].Frequency > a.block.Frequency/2 {
			return c.at
		}
	}
	return never
}

// onlyWaitsForCall reports whether a call in this block will evict v before it is read again.
func (a *Allocator) onlyWaitsForCall(v mach.VReg) bool {
	call := a.calls[a.values[v].class].clobberingAll.after(a.at)
	if call >= a.end {
		return false
	}
	for _, u := range a.comingUses(v) {
		if u.at > a.at {
			return u.at > call
		}
	}
	return true
}

// surviving narrows a choice of registers to those that outlast the next few calls that v seems to cross.
func (a *Allocator) surviving(v mach.VReg, choice abi.RegSet) abi.RegSet {
	state := &a.values[v]
	calls := &a.calls[state.class].preservingSome
	if state.isConstant || state.isUnused() || calls.after(a.at) == never {
		return choice
	}
	end := a.uses[state.useEnd-1].at
	for i := len(*calls) - 1; i >= max(0, len(*calls)-mostCalls); i-- {
		c := (*calls)[i]
		if c.at >= end || choice&c.kept == 0 {
			break
		}
		if c.guest != v {
			choice &= c.kept
		}
	}
	return choice
}
