package main

import (
	"runtime"
	"runtime/debug"
	"unsafe"
)

const (
	firstCollection  = 192 << 20
	largeHeapPercent = 40  // little of such a heap holds pointers, so collecting it is cheap
	heapPerInputByte = 128 // for one huge procedure; what is never touched costs nothing
	hugePage         = 2 << 20
	smallSource      = 64 << 10
)

// prepareHeap suits Go's heap to a process that compiles so many bytes of source once, and ends.
func prepareHeap(sourceSize int64) {
	// The collector stays off until the heap is large, which few compiles make it.
	percent := debug.SetGCPercent(-1)
	limit := debug.SetMemoryLimit(min(firstCollection, debug.SetMemoryLimit(-1)))
	restoreLater := func() {
		runtime.AddCleanup(new([32]byte), func(struct{}) {
			debug.SetMemoryLimit(limit)
			debug.SetGCPercent(min(percent, largeHeapPercent))
		}, struct{}{})
	}
	// Small pages would cost a fifth of the compile in faults.
	if sourceSize <= smallSource {
		skipToHugePage()
		restoreLater()
		return
	}
	// The advice outlasts the slice, and the compiler's own data takes its place.
	size := uintptr(min(heapPerInputByte*sourceSize, firstCollection-8*hugePage))
	start := skip(size) - size
	askForHugePages(start, size+2*hugePage)
	runtime.GC()
	restoreLater()
}

// skipToHugePage moves the end of the heap, without touching it, into a fresh huge page.
func skipToHugePage() {
	const large = 40 << 10 // Go puts an object of this size at the end
	askForHugePages(skip(-skip(large)%hugePage+large)&^(hugePage-1), hugePage)
}

// skip allocates garbage, and returns where it ends.
func skip(size uintptr) uintptr {
	garbage = make([]byte, size)
	end := uintptr(unsafe.Pointer(&garbage[0])) + size
	garbage = nil
	return end
}

var garbage []byte // a local would be on the stack
