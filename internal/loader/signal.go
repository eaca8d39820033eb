//go:build linux && (amd64 || arm64)

package loader

import (
	"cmp"
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/cmmc/cmmc/internal/hostc"
)

// sigaction is the kernel's structure of that name.
type sigaction struct{ handler, flags, restorer, mask uintptr }

// The handlers that are not functions.
const (
	defaultAction = 0
	ignoreAction  = 1
)

func swapAction(signal unix.Signal, action, old *sigaction) error {
	const maskBytes = 8
	_, _, errno := unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(signal), uintptr(unsafe.Pointer(action)),
		uintptr(unsafe.Pointer(old)), maskBytes, 0, 0)
	if errno != 0 {
		return fmt.Errorf("cannot handle the signal %q: %w", signal, errno)
	}
	return nil
}

// ChainHandler puts handler in front of Go's, with the same flags, mask and signal stack.
func ChainHandler(handler uintptr, previous *[32]uintptr) error {
	for _, signal := range [...]unix.Signal{unix.SIGSEGV, unix.SIGBUS, unix.SIGFPE, unix.SIGILL, unix.SIGTRAP, unix.SIGURG} {
		var action sigaction
		if err := swapAction(signal, nil, &action); err != nil {
			return err
		}
		if action.handler <= ignoreAction {
			continue // Go is itself a guest here, in a C program, and leaves this signal to its host
		}
		previous[signal], action.handler = action.handler, handler
		if err := swapAction(signal, &action, nil); err != nil {
			return err
		}
	}
	return nil
}

// handleTicks gives SIGPROF to handler, which ChainHandler has installed. Where Go is a guest in a C
// program, that signal has no handler whose flags would serve.
func handleTicks(handler uintptr, previous *[32]uintptr) error {
	var action, old sigaction
	if err := cmp.Or(swapAction(unix.SIGSEGV, nil, &action), swapAction(unix.SIGPROF, nil, &old)); err != nil {
		return err
	}
	previous[unix.SIGPROF], action.handler = old.handler, handler
	return swapAction(unix.SIGPROF, &action, nil)
}

// endTicks keeps the timers of earlier calls from signalling a program that takes over the process.
func endTicks() {
	process.mu.Lock()
	defer process.mu.Unlock()
	if process.stubs != nil {
		hostc.Call(process.stubs.deleteTimers)
	}
}
