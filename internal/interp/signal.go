//go:build linux && (amd64 || arm64)

package interp

import (
	"sync"
	"unsafe"

	"github.com/cmmc/cmmc/internal/loader"
)

// Go turns the interpreter's own bad addresses into panics, but dies of one in C. The assembly
// function onSignal takes a fault whose stack pointer is just below that of lastCall, and sends its
// thread to the callback, with that frame, the address as its first word, and a key of 0. It passes
// other signals on.
var (
	onSignalAddress, callbackAddress uintptr //nolint:unused // assembly reads callbackAddress
	nextHandlers                     [32]uintptr
)

// cStackReach is how much stack a C function may have used for its fault to be caught.
const cStackReach = 1 << 20 //nolint:unused // assembly reads it

var catchFaultsInC = sync.OnceValue(func() error {
	callbackAddress = callback()
	lastCall.Store(new(cFrame))
	return loader.ChainHandler(onSignalAddress, &nextHandlers)
})

func faultInC(call *cFrame) {
	m := (*machine)(unsafe.Pointer(call))
	call.machSp = 0
	f := m.fault(badAddress(call.ints[0]))
	f.InC = true
	m.finish(outcome{err: f})
	select {}
}
