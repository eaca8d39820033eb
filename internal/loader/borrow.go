//go:build linux && (amd64 || arm64)

package loader

import (
	"time"

	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/rts"
)

// Telling Go's scheduler of a call costs more than the rest of a short one. So a call that cannot
// wait borrows its goroutine's processor, as Go code does, and any other enters by cgocall.
//
// Either kind is paused if it runs for long: the signal handler saves the machine's state in the
// call's mapping and returns to Go, which later resumes it. A borrowing call pauses at Go's signal
// to preempt and at each tick of its OS thread's timer, so it does not depend on that signal.

const (
	tick = 4 * time.Millisecond
	// sliceTicks is how long a call that entered by cgocall computes before it lets another.
	sliceTicks = 3
	// ourSignal is the value that tells our SIGPROF from a profiler's.
	ourSignal = 0x636d6d63_7469636b
)

// Places in a call's mapping. A borrowing call has no use for its nursery, and puts its C stacks there.
const (
	savedContext      = 4<<10 + 256
	savedContextBytes = 32 << 10
	savedSpills       = 40 << 10
	resumeStack       = rts.NurseryStart + 64<<10
	borrowedStack     = rts.GuardStart

	// Generated code moves MachSp by a word or two around a call.
	spillsBelow = 16
	spillBytes  = spillsBelow + abi.ReservedCStack
)

// sigreturnPoint is cmmc_sigreturn: see rts/host/context.cmm.
var sigreturnPoint uintptr

// cgocallPoint is a C function of BaseReg that goes on to cmmc_enter, with the thread pointer.
var cgocallPoint uintptr

// switchToNative calls the C function stub(BaseReg, name of the OS thread), on a stack whose top is that far
// from BaseReg.
//
//go:noescape
func switchToNative(r *record, stub, stack uintptr) (left int32)

// enterAside lets Go's scheduler and collector go on without the call.
func (r *record) enterAside() int32 {
	if r.cStack != 0 {
		return enterWithoutCgo(r)
	}
	return cgocall(cgocallPoint, r.base())
}

// finishSlices resumes a paused call until it leaves for another reason, which it returns.
func (r *record) finishSlices(borrows bool) int32 {
	left := int32(leftPaused)
	for left == leftPaused {
		if r.giveWay() {
			r.pc = 0
			r.cancelled.Add(1)
			return leftStopped
		}
		if borrows {
			left = switchToNative(r, process.stubs.resume, resumeStack)
			continue
		}
		awaitNextSlice(r)
		r.flags |= resume
		left = r.enterAside()
		r.flags &^= resume
		r.runner.endTurn()
	}
	return left
}

// giveWay lets Go preempt the goroutine, as the start of any function does that calls another. It
// reports whether the call's context has ended.
//
//go:noinline
func (r *record) giveWay() bool { return r.ctx != nil && r.ctx.Err() != nil }
