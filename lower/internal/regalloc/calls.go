package regalloc

import (
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/mach"
	"github.com/cmmc/cmmc/lower/ssa"
)

// call is a call of either kind that is not cold, as one class of registers sees it.
type call struct {
	at   int32
	kept abi.RegSet // the registers in which a value can cross it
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
type callsOfClass struct{ sweeping, sparing schedule }

// loopCalls describes, for one class, the calls that run on most trips of a loop. 0 means none.
type loopCalls struct {
	firstSweeping, lastSparing int32
	lost                       abi.RegSet // to the sparing ones
}

// noteCall takes the calls from the last to the first.
func (a *Allocator) noteCall(b *ssa.Block, at int32) {
	in := &a.f.Insts[at]
	kept := a.allocatable &^ a.f.Clobbers(in)
	for _, o := range a.f.OperandsOf(in) {
		kept &^= o.Reg.Set()
	}
	onMostTrips := b.Frequency > a.ssa.Blocks[a.ssa.Loops[b.Loop].Header].Frequency/2
	for class := range abi.NumClasses {
		all, inLoop, c := &a.calls[class], &a.loops[b.Loop].calls[class], call{at, kept & class.Set()}
		if c.kept == 0 {
			if all.sweeping = append(all.sweeping, c); onMostTrips {
				inLoop.firstSweeping = at
			}
		} else if all.sparing = append(all.sparing, c); onMostTrips {
			inLoop.lastSparing, inLoop.lost = max(inLoop.lastSparing, at), inLoop.lost|^c.kept
		}
	}
}

// nextSweep is the first call after `at` that sends v to its slot, wherever it is.
func (a *Allocator) nextSweep(v mach.VReg, at int32) int32 {
	return a.calls[a.values[v].class].sweeping.after(at)
}

// onlyWaitsForCall reports whether a call in this block will evict v before it is read again.
func (a *Allocator) onlyWaitsForCall(v mach.VReg) bool {
	call := a.nextSweep(v, a.at)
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
	const mostCalls = 6
	state := &a.values[v]
	calls := &a.calls[state.class].sparing
	if state.isConstant || state.useStart == state.useEnd || calls.after(a.at) == never {
		return choice
	}
	end := a.uses[state.useEnd-1].at
	for i := len(*calls) - 1; i >= max(0, len(*calls)-mostCalls); i-- {
		c := (*calls)[i]
		if c.at >= end || choice&c.kept == 0 {
			break
		}
		choice &= c.kept
	}
	return choice
}
