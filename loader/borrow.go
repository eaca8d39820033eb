package loader

import (
	"os"
	"strings"
	_ "unsafe" // for go:linkname

	"github.com/cmmc/cmmc/rts"
)

// Telling Go's scheduler of a call costs more than the rest of a short one. So a call that cannot
// wait borrows its goroutine's processor, as Go code does, and tells the scheduler only when
// that asks for the processor back. It asks with SIGURG, unless that has been switched off.
var canBorrow = !strings.Contains(os.Getenv("GODEBUG"), "asyncpreemptoff=1")

// borrowedStack is the top of such a call's C stack, from BaseReg: the nursery, which it does not use.
const borrowedStack = rts.GuardStart //nolint:unused // borrow_*.s uses it

// leftInterrupted is the result of switchToNative when the signal handler has come back to Go.
const leftInterrupted = -1

// handOverPoint is the C function void(record *) by which the signal handler comes back to Go.
var handOverPoint uintptr

// switchToNative calls the C function enter(BaseReg) on the borrowed stack. If enter is 0 it returns
// to the signal handler instead, and so to the call.
//
//go:noescape
func switchToNative(r *record, enter uintptr) int32

// The runtime promises to keep these names.
//
//go:linkname entersyscall runtime.entersyscall
func entersyscall()

//go:linkname exitsyscall runtime.exitsyscall
func exitsyscall()

// borrow makes a call that cannot wait, or goes on with one.
//
// After an interruption it runs inside the signal handler, on the goroutine's own stack. That is safe
// because the handler interrupted no Go code, and because nothing here can be preempted.
//
//go:nosplit
//go:norace
func (r *record) borrow() int32 {
	r.handOver = handOverPoint
	left := switchToNative(r, process.stubs.enter)
	if left == leftInterrupted {
		entersyscall()
		left = switchToNative(r, 0)
		exitsyscall()
	}
	r.handOver = 0
	return left
}
