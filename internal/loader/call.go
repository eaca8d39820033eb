//go:build linux && (amd64 || arm64)

package loader

import (
	"context"
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"unsafe"
)

// The entry code calls these, which a linter cannot see.
var _, _, _ = dispatchPointers, dispatchFault, frameBytes

// keepAlive leads to all that the results in a frame point to, besides the arguments. The collector cannot see the
// frame, so this is returned to the entry code, which Go does not preempt.
type keepAlive unsafe.Pointer

// dispatchPointers gets the pointers among the arguments, which the collector cannot see in the frame.
func dispatchPointers(f *function, frame *goFrame, pointers [maxPointers]unsafe.Pointer) keepAlive {
	kept := dispatch(f, frame)
	runtime.KeepAlive(&pointers)
	return kept
}

// dispatch makes a call that is not quick. Each level of Go calls here would add a twentieth to its time.
//
//go:norace
func dispatch(f *function, frame *goFrame) keepAlive {
	if f.guest != nil {
		return f.guest.dispatch(f, frame)
	}
	processor := procPin()
	r := f.pool.swapLocal(processor, nil)
	procUnpin()
	if r == nil {
		var err error
		if r, err = f.pool.sharedThread(); err != nil {
			return f.fail(frame, err)
		}
	}
	r.slot = f.module.slot + 1
	if r.age.Load() != inUse {
		r.renew()
	}
	if f.module.closed.Load() {
		r.end()
		return f.fail(frame, fmt.Errorf("cannot call %s: %w", f.name, ErrClosed))
	}
	if f.needsCStack {
		if err := r.mapCStack(); err != nil {
			r.end()
			return f.fail(frame, err)
		}
	}
	if f.room != 0 {
		growStack(int(f.room))
	}
	for i := range f.params {
		m := &f.params[i]
		*wordAt(r, m.offset) = *wordAt(frame, m.goOffset) & m.mask
	}
	*wordAt(r, f.returnAt) = uint64(process.stubs.bottomFrame)
	r.sp, r.target, r.flags = uintptr(unsafe.Pointer(r))+f.sp, f.target, f.flags
	if f.hasContext {
		if err := r.watchFor(*(*context.Context)(unsafe.Pointer(frame)), f); err != nil {
			r.end()
			return f.fail(frame, err)
		}
	}
	if f.locksThread {
		runtime.LockOSThread()
		r.isLocked = true
	}
	for {
		var left int32
		if f.borrows {
			left = switchToNative(r, process.stubs.enter, borrowedStack)
		} else {
			if latest := latestRunner(processor); latest.Load() != r.runner {
				r.runner.follow(latest)
			}
			left = r.enterAside()
			r.runner.endTurn()
		}
		if left == leftPaused {
			left = r.finishSlices(f.borrows)
		}
		if left == leftReturning && r.cancelled.Load() == 0 {
			break
		}
		if err := r.serve(left); err != nil {
			r.end()
			return f.fail(frame, err)
		}
		if !f.borrows {
			processor = procPin()
			procUnpin()
		}
	}
	var kept keepAlive
	if f.spans != nil || r.runner.kept != nil {
		var err error
		if kept, err = f.deliver(frame, unsafe.Pointer(r), r.runner.kept); err != nil {
			r.end()
			return f.fail(frame, err)
		}
		r.runner.kept = nil
	} else {
		for i := range f.results {
			f.results[i].toGo(frame, *wordAt(r, f.results[i].offset))
		}
	}
	if r.inner != nil || f.hasContext || f.locksThread || r.floatMode != 0 {
		r.tidy()
	}
	r.slot = 0
	r = f.pool.swapLocal(procPin(), r)
	procUnpin()
	if r != nil {
		r.share()
	}
	runtime.KeepAlive(f)
	f.setError(frame, nil)
	return kept
}

// deliver moves the results of a call from its record to the frame, which still has the arguments. Kept is the memory that
// Go functions gave to the call.
func (f *function) deliver(frame *goFrame, record unsafe.Pointer, kept []unsafe.Pointer) (_ keepAlive, err error) {
	var results [goIntRegisters + goFloatRegisters]uint64
	for i := range f.results {
		results[i] = *(*uint64)(unsafe.Add(record, f.results[i].offset))
	}
	if f.spans != nil {
		arg := func(i int) uint64 { return *wordAt(frame, f.params[i].goOffset) }
		if kept, err = f.spans.adoptResults(arg, results[:], kept); err != nil {
			return nil, err
		}
	}
	for i := range f.results {
		m := &f.results[i]
		m.toGo(frame, results[i])
		if f.spans != nil && f.spans.results[i].lengthOf == reflect.Slice {
			*wordAt(frame, m.goOffset+8) = results[i] // the capacity
		}
	}
	return keepAlive(unsafe.SliceData(kept)), nil
}

func (m *move) toGo(frame *goFrame, result uint64) {
	result &= m.mask
	if m.isBool {
		result = min(result, 1)
	}
	*wordAt(frame, m.goOffset) = result
}

// wordAt is unaligned for narrow arguments that Go passed on its stack.
//
//go:nocheckptr
func wordAt[T record | goFrame | guestCall](base *T, offset uintptr) *uint64 {
	return (*uint64)(unsafe.Add(unsafe.Pointer(base), offset))
}

// growStack leaves the goroutine with room for the next quick call.
//
//go:noinline
func growStack(bytes int) {
	var frame [512]byte
	if bytes > 0 {
		growStack(bytes - len(frame))
	}
	runtime.KeepAlive(&frame)
}

// dispatchFault ends a quick call that faulted. Only the top of its stack has survived.
func dispatchFault(f *function, frame *goFrame) keepAlive {
	// Go's stack may have moved, and the frame with it.
	was := ^frame.anchor.self + recordOffset - unsafe.Offsetof(frame.anchor)
	stack := unsafe.Slice((*byte)(unsafe.Pointer(frame)), unsafe.Offsetof(frame.anchor))
	copied := slices.Clone(stack) // the reader is in the heap, which must not point into a stack
	return f.fail(frame, frame.anchor.fault(wordsOf(copied, was)))
}

// fail makes the call return zeros and err, or panic if its signature has no error.
func (f *function) fail(frame *goFrame, err error) keepAlive {
	if !f.hasError {
		panic(err)
	}
	*frame = goFrame{}
	return f.setError(frame, err)
}

// setError puts err among the results.
func (f *function) setError(frame *goFrame, err error) keepAlive {
	if f.hasError {
		*(*[2]uintptr)(unsafe.Pointer(wordAt(frame, f.errorAt))) = *(*[2]uintptr)(unsafe.Pointer(&err))
	}
	return (*[2]keepAlive)(unsafe.Pointer(&err))[1]
}

// serve does what a call has left its code for. It returns nil if the call is to go on.
func (r *record) serve(left int32) error {
	switch {
	case left == leftStopped:
		return r.stopped()
	case r.cancelled.Load() != 0:
		return r.ctx.Err() // the signal may have cut a wait short, so its results are not to be trusted
	}
	r.flags &^= startThread
	return r.callGoFor(r)
}
