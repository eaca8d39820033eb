package emit

import (
	"github.com/cmmc/cmmc/lower/mach"
	"github.com/cmmc/cmmc/lower/ssa"
)

// stance is how far the machine's state is from the one that the program means. It changes only
// when something would see the difference, so a path that calls nothing builds no frame.
type stance struct {
	lag    int32 // the distance from the Sp register up to the program's Sp
	linked bool  // the return address is still where the machine's own call left it, and not at Sp
}

// adopt brings the machine into a stance.
func (e *Emitter) adopt(to stance) {
	if e.linked != to.linked {
		if home := e.belowSp(e.ssa.Frame.ReturnAddress); to.linked {
			e.Backend.RestoreReturn(home)
		} else {
			e.Backend.SaveReturn(home)
		}
		e.linked = to.linked
		e.markOrigin()
	}
	if e.lag != to.lag {
		e.Backend.LoadAddress(e.regs.Sp, mach.At(e.regs.Sp, e.lag-to.lag))
		e.lag = to.lag
		e.markOrigin()
	}
}

// setLag moves the Sp register to `lag` bytes below the program's Sp.
func (e *Emitter) setLag(lag int32) { e.adopt(stance{lag, e.linked}) }

// unlink saves the return address, so that the machine can call.
func (e *Emitter) unlink() { e.adopt(stance{lag: e.lag}) }

// opened is the stance in which the frame is open.
func (e *Emitter) opened(before stance) stance {
	if e.frame.uniform && e.frame.warmCalls > 0 {
		return stance{lag: -e.frame.callArea}
	}
	return stance{lag: before.lag}
}

// findStances lets a block start as its hottest predecessor ends, of those that agree with it on
// whether the frame is open.
func (e *Emitter) findStances(id ssa.BlockID) {
	b, fr := &e.ssa.Blocks[id], &e.frame
	now, best := stance{linked: e.Entry.Private && fr.cExtra == 0}, float32(-2)
	for _, pred := range b.Preds {
		from := &e.ssa.Blocks[pred]
		weight := from.Frequency
		if len(b.Preds) > 1 && e.openings[pred].leavesOpen != e.openings[id].leavesOpen {
			weight = -1
		}
		if from.Index < b.Index && weight > best {
			now, best = e.blocks[pred].exit, weight
		}
	}
	if e.blocks[id].entry = now; e.openings[id].needsOpen {
		now = e.opened(now)
	}
	if fr.callsOut || e.ssa.Frame.MovesSp {
		for i := e.f.Blocks[id].Start; i < e.f.Blocks[id].End; i++ {
			switch in := &e.f.Insts[i]; {
			case in.Op == mach.OpCall:
				now = stance{lag: e.lagAfterCall(in)}
			case in.Op == mach.OpCCall || in.Op == mach.OpSyscall:
				now.linked = false
			case in.Op == mach.OpAdjustSp:
				now.lag = lagAfterAdjusting(now.lag, in.Imm)
			case in.Op == mach.OpSetBase && in.Base == ssa.BaseSp:
				now.lag = 0
			}
		}
	}
	e.blocks[id].exit = now
}

// setLagAfter follows the program as it moves Sp, and moves the register only if it falls far behind.
func (e *Emitter) setLagAfter(in *mach.Inst) {
	lag := lagAfterAdjusting(e.lag, in.Imm)
	e.lag += int32(in.Imm)
	e.setLag(lag)
}

func lagAfterAdjusting(lag int32, by int64) int32 {
	const greatestLag = 1 << 20
	if sum := int64(lag) + by; -greatestLag < sum && sum < greatestLag {
		return int32(sum)
	}
	return 0
}
