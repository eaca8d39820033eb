package main

import (
	"runtime"
	"runtime/debug"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	firstCollection  = 192 << 20
	heapPerInputByte = 14
	leastHugeHeap    = 4 << 20
)

// prepareHeap suits Go's heap to a process that compiles so many bytes of source once, and ends.
func prepareHeap(sourceSize int) {
	if expected := heapPerInputByte * sourceSize; expected > leastHugeHeap {
		// Small pages would cost a fifth of the compile in faults. The advice outlasts the slice, and
		// the compiler's own data takes its place.
		heap := make([]byte, min(expected, firstCollection))
		_ = unix.Madvise(heap, unix.MADV_HUGEPAGE) // only a hint, as is the next
		start, size := uintptr(unsafe.Pointer(&heap[0])), uintptr(len(heap))
		runtime.GC()
		// The parser leaves the other cores idle, so one of them takes the faults.
		go func() { _, _, _ = unix.Syscall(unix.SYS_MADVISE, start, size, unix.MADV_POPULATE_WRITE) }()
	}
	// The collector stays off until the heap is large, which few compiles make it.
	percent := debug.SetGCPercent(-1)
	limit := debug.SetMemoryLimit(min(firstCollection, debug.SetMemoryLimit(-1)))
	runtime.AddCleanup(new([32]byte), func(struct{}) {
		debug.SetMemoryLimit(limit)
		debug.SetGCPercent(percent)
	}, struct{}{})
}
