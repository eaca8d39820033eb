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
	hugePage         = 2 << 20
	leastHugeHeap    = 2 * hugePage
)

// prepareHeap suits Go's heap to a process that compiles so many bytes of source once, and ends.
func prepareHeap(sourceSize int64) {
	// The collector stays off until the heap is large, which few compiles make it.
	percent := debug.SetGCPercent(-1)
	limit := debug.SetMemoryLimit(min(firstCollection, debug.SetMemoryLimit(-1)))
	// Small pages would cost a fifth of the compile in faults.
	if expected := heapPerInputByte * sourceSize; expected > leastHugeHeap {
		reserveHugePages(min(expected, firstCollection/2))
	} else {
		skipToHugePage()
	}
	runtime.AddCleanup(new([32]byte), func(struct{}) {
		debug.SetMemoryLimit(limit)
		debug.SetGCPercent(percent)
	}, struct{}{})
}

// reserveHugePages gives advice that outlasts its slice, whose place the compiler's own data takes.
func reserveHugePages(size int64) {
	heap := make([]byte, size)
	start := uintptr(unsafe.Pointer(&heap[0]))
	advise(start, uintptr(size), unix.MADV_HUGEPAGE)
	runtime.GC()
	// The parser leaves the other cores idle, so one of them takes the faults.
	go advise(start, uintptr(size), unix.MADV_POPULATE_WRITE)
}

// skipToHugePage moves the end of the heap, without touching it, into a fresh huge page.
func skipToHugePage() {
	const large = 40 << 10 // Go puts an object of this size at the end
	end := func(size uintptr) uintptr {
		skipped = make([]byte, size)
		return uintptr(unsafe.Pointer(&skipped[0])) + size
	}
	advise(end(-end(large)%hugePage+large)&^(hugePage-1), hugePage, unix.MADV_HUGEPAGE)
}

// skipped keeps the slices of skipToHugePage off the stack.
var skipped []byte

// advise gives the kernel a hint, which changes no contents and which it may refuse.
func advise(start, size, advice uintptr) {
	_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, size, advice)
}
