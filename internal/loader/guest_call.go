//go:build linux && (amd64 || arm64)

package loader

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"unsafe"

	"github.com/cmmc/cmmc/internal/ir"
)

// This file makes the calls between Go and threaded code. rts/guest/calls.cmm is the other side.

// callRecord is what Go and the runtime tell each other about a call in either direction.
type callRecord struct {
	registers        [registerPlaces]uint64
	target           uintptr // a procedure, or a *callback
	thread           uint64
	threw, exception uint64
	next             *guestCall // to be queued after it; for a Go function, the call whose thread calls it
	guest            *guest
	floatEnvironment [4]uint64
}

// guestCall is a call from Go.
type guestCall struct {
	callRecord
	trace    trace // of its exception
	entry    entry
	finished chan struct{}
	ctx      context.Context
	kept     []unsafe.Pointer // the memory that Go functions have returned to its thread
	// failure is the error of the last Go function that its thread called, or a *goPanic.
	failure error
	// failedLate says that the context had ended by then. An earlier failure may have been caught before the kill came.
	failedLate bool
}

func (c *guestCall) isCancelled() bool { return c.ctx != nil && c.ctx.Err() != nil }

var guestCalls = sync.Pool{New: func() any { return &guestCall{finished: make(chan struct{}, 1)} }}

// checkThreaded refuses what cannot pass between Go and threaded code.
func (s *signature) checkThreaded(p *Proc) error {
	if s.stackParams+s.stackResults != 0 {
		return fmt.Errorf("threaded code takes and returns at most %d integers (a slice counts as two) and %[1]d floats", ir.ArgRegs)
	}
	if slices.Contains(p.Params, ir.GCPtr) || slices.Contains(p.Results, ir.GCPtr) {
		return errors.New("Go cannot hold a gcptr, whose object may move: pass a stable pointer") //nolint:staticcheck // a name
	}
	return nil
}

//go:norace
func (g *guest) dispatch(f *function, frame *goFrame) keepAlive {
	if f.module.closed.Load() {
		return f.fail(frame, fmt.Errorf("cannot call %s: %w", f.name, g.whyClosed()))
	}
	var ctx context.Context
	if f.hasContext {
		ctx = *(*context.Context)(unsafe.Pointer(frame))
	}
	if ctx != nil && ctx.Err() != nil {
		return f.fail(frame, ctx.Err())
	}
	c := guestCalls.Get().(*guestCall)
	c.target, c.ctx = f.target, ctx
	for i := range f.params {
		m := &f.params[i]
		*wordAt(c, m.offset) = *wordAt(frame, m.goOffset) & m.mask
	}
	if !g.run(c) {
		var pointers [maxPointers]unsafe.Pointer
		for i, offset := range f.pointers[:f.pointerCount] {
			pointers[i] = *(*unsafe.Pointer)(unsafe.Pointer(wordAt(frame, offset)))
		}
		g.abandoned.Store(c, pointers)
		return f.fail(frame, g.failure())
	}
	err := c.outcome()
	var kept keepAlive
	if err == nil {
		kept, err = f.deliver(frame, unsafe.Pointer(c), c.kept)
	}
	c.recycle()
	if raised, ok := err.(*goPanic); ok { //nolint:errorlint // never wrapped
		panic(raised.value)
	}
	if err != nil {
		return f.fail(frame, err)
	}
	f.setError(frame, nil)
	return kept
}

func (g *guest) whyClosed() error {
	if g.hasEnded.Load() == 0 {
		return ErrClosed
	}
	<-g.ended
	return g.err
}

func (c *guestCall) recycle() {
	c.ctx, c.failure, c.next, c.entry.guest, c.kept = nil, nil, nil, nil, nil
	guestCalls.Put(c)
}

// outcome is the error of a call whose thread has ended.
func (c *guestCall) outcome() error {
	switch {
	case c.threw == 0:
		return nil
	case c.failure != nil && c.exception == 0 && (c.failedLate || !c.isCancelled()):
		return c.failure
	case c.isCancelled():
		return c.ctx.Err()
	}
	process.mu.Lock()
	defer process.mu.Unlock()
	f := &Fault{Kind: UncaughtException, Reason: uncaught(c.exception)}
	f.addTrace(&c.trace)
	return f
}

// uncaught is worded as the runtime's own report is.
func uncaught(exception uint64) string {
	if exception == 0 {
		return "uncaught exception 0"
	}
	return fmt.Sprintf("uncaught exception %#x", exception)
}

// run returns once the call's thread has ended, or reports that the guest has.
func (g *guest) run(c *guestCall) bool {
	// A short call holds its capability for less time than it takes to queue another.
	const attempts = 16
	reached := callNotStarted
	for i := 0; i < attempts && reached == callNotStarted; i++ {
		reached = g.enter(&c.entry, g.callFromGo, unsafe.Pointer(c))
	}
	if reached == callNotStarted {
		reached = g.queue(c)
	}
	return reached == callFinished || reached == callPending && g.await(c)
}

// inbox holds the calls that found no capability. One goroutine at a time waits for one, and so holds an
// OS thread, and it queues them all.
type inbox struct {
	mu     sync.Mutex
	newest *guestCall
	door   sync.Mutex
}

func (g *guest) queue(c *guestCall) progress {
	in := &g.inbox
	in.mu.Lock()
	c.next, in.newest = in.newest, c
	in.mu.Unlock()

	in.door.Lock()
	defer in.door.Unlock()
	var oldest *guestCall
	in.mu.Lock()
	for in.newest != nil {
		moved := in.newest
		in.newest = moved.next
		moved.next, oldest = oldest, moved
	}
	in.mu.Unlock()
	if oldest == nil {
		return callPending
	}
	return g.enter(&c.entry, g.queueCalls, unsafe.Pointer(oldest))
}

func (g *guest) await(c *guestCall) bool {
	var cancelled <-chan struct{}
	if c.ctx != nil {
		cancelled = c.ctx.Done()
	}
	for {
		select {
		case <-c.finished:
			return true
		case <-g.ended:
			return false
		case <-cancelled:
			cancelled = nil
			g.cancel(c)
		}
	}
}

func (g *guest) cancel(c *guestCall) {
	kill := guestCalls.Get().(*guestCall)
	kill.target, kill.registers[0] = g.cancelCall, c.thread
	if g.run(kill) {
		kill.recycle()
	} else {
		g.abandoned.Store(kill, nil)
	}
}

// finish is called by the OS thread on which a pending call has ended.
func (c *guestCall) finish() { c.finished <- struct{}{} }

// goPanic carries the panic of a Go function to the goroutine whose call it ends.
type goPanic struct{ value any }

func (p *goPanic) Error() string { return fmt.Sprint("panic: ", p.value) }

var errGoexit = errors.New("a Go function that threaded code called has ended its goroutine")

// runGoFunction is called by a thread's safe call. The record is on that thread's stack.
//
//go:norace
func runGoFunction(r *callRecord) {
	g, caller, returned := r.guest, r.next, false
	var err error
	defer func() {
		if !returned && caller != nil {
			value := recover()
			if value == nil {
				go g.stop(errGoexit) // the thread will never return from its safe call
				return
			}
			err = &goPanic{value}
		}
		r.threw = 0
		if err != nil {
			r.threw = 1
		}
		if caller != nil {
			caller.failure, caller.failedLate = err, err != nil && caller.isCancelled()
		} else if err != nil {
			stray := err
			g.strayError.Store(&stray)
		}
	}()
	var ctx context.Context
	var kept *[]unsafe.Pointer
	if caller != nil {
		ctx, kept = caller.ctx, &caller.kept
	}
	err = at[callback](r.target).runWith(ctx, &r.registers, kept)
	returned = true
}

func (c *callback) runWith(ctx context.Context, registers *[registerPlaces]uint64, kept *[]unsafe.Pointer) error {
	var frame frameWithStack
	for i := range c.params {
		frame.setParam(&c.params[i], registers[c.params[i].place])
	}
	if err := c.run(ctx, &frame.goFrame, kept); err != nil {
		return err
	}
	for _, w := range c.results {
		registers[w.place] = *wordAt(&frame.goFrame, w.goOffset) & w.mask
	}
	return nil
}
