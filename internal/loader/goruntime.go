//go:build linux && (amd64 || arm64)

package loader

import (
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"sync/atomic"
	"unsafe"

	"github.com/cmmc/cmmc/internal/hostc"
)

// This file has what the loader assumes of Go's runtime, and the check that it still holds.

// cgocall runs a C function on the OS thread's own stack, and lets Go's scheduler and collector go
// on without it. The runtime promises to keep this name, and the next four. It needs the C library.
//
//go:linkname cgocall runtime.cgocall
//go:noescape
func cgocall(function uintptr, argument unsafe.Pointer) int32

//go:linkname entersyscall runtime.entersyscall
func entersyscall()

//go:linkname exitsyscall runtime.exitsyscall
func exitsyscall()

//go:linkname procPin runtime.procPin
func procPin() int

//go:linkname procUnpin runtime.procUnpin
func procUnpin()

// goroutineHead is the start of the runtime's g.
type goroutineHead struct {
	stackLow, stackHigh, stackGuard uintptr
	_                               [3]uintptr
	osThread                        uintptr
}

// readGoroutine copies the head of the current goroutine, and returns the stack pointer.
//
//go:noescape
func readGoroutine(head *goroutineHead) (sp uintptr)

// channelHead is the start of the runtime's hchan.
type channelHead struct {
	_      [3]uintptr // the count, the capacity and the buffer
	_      uint16     // the size of an element
	closed atomic.Uint32
}

// isClosed looks inside a channel, since to receive from one of a synctest bubble is fatal outside it.
func isClosed(c <-chan struct{}) bool {
	return (*(**channelHead)(unsafe.Pointer(&c))).closed.Load() != 0
}

func checkGoRuntime() error {
	for _, check := range []struct {
		what  string
		holds func() bool
	}{
		{"the layout of a goroutine", goroutineIsAsKnown},
		{"the layout of an OS thread", func() bool { return !hostc.Static() || findThreadID() }},
		{"the layout of a channel", channelIsAsKnown},
		{"the calling convention", conventionIsAsKnown},
	} {
		if !check.holds() {
			return fmt.Errorf("cannot load code under %s, in which %s has changed: a later cmmc is needed",
				runtime.Version(), check.what)
		}
	}
	return nil
}

func goroutineIsAsKnown() bool {
	const longestGuard = 16 << 10
	var g goroutineHead
	sp := readGoroutine(&g)
	isPreempting := g.stackGuard > ^uintptr(longestGuard)
	return g.stackLow < sp && sp < g.stackHigh && (isPreempting || g.stackGuard-g.stackLow < longestGuard)
}

func channelIsAsKnown() bool {
	c := make(chan struct{})
	wasClosed := isClosed(c)
	close(c)
	return !wasClosed && isClosed(c)
}

// conventionIsAsKnown calls a closure with more integers and floats than the registers hold.
func conventionIsAsKnown() bool {
	type (
		i = uint64
		f = float64
	)
	var gotInts, gotFloats [17]uint64
	errProbe := errors.New("probe")
	probe := func(i0, i1, i2, i3, i4, i5, i6, i7, i8, i9, i10, i11, i12, i13, i14, i15, i16 i,
		f0, f1, f2, f3, f4, f5, f6, f7, f8, f9, f10, f11, f12, f13, f14, f15, f16 f,
	) (i, f, error) {
		gotInts = [...]i{i0, i1, i2, i3, i4, i5, i6, i7, i8, i9, i10, i11, i12, i13, i14, i15, i16}
		floats := [...]f{f0, f1, f2, f3, f4, f5, f6, f7, f8, f9, f10, f11, f12, f13, f14, f15, f16}
		gotFloats = *(*[17]uint64)(unsafe.Pointer(&floats))
		return i16, f16, errProbe
	}
	s, err := newSignature(reflect.TypeOf(probe))
	if err != nil {
		return false
	}
	var frame frameWithStack
	for n, w := range s.params {
		*wordAt(&frame.goFrame, w.goOffset) = uint64(n)
	}
	err = callClosure(closureOf(probe), &frame.goFrame, s.goStack, int(s.errorAt), 0, nil)
	for n := range uint64(len(gotInts)) {
		if gotInts[n] != n || gotFloats[n] != n+17 {
			return false
		}
	}
	return *wordAt(&frame.goFrame, s.results[0].goOffset) == gotInts[16] &&
		*wordAt(&frame.goFrame, s.results[1].goOffset) == gotFloats[16] && errors.Is(err, errProbe)
}

// closureOf returns the closure of a function value.
func closureOf(f any) unsafe.Pointer { return (*[2]unsafe.Pointer)(unsafe.Pointer(&f))[1] }
