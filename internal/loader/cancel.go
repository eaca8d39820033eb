//go:build linux && (amd64 || arm64)

package loader

import (
	"context"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/cmmc/cmmc/internal/object"
)

// watcher stops calls that entered by cgocall, and whose contexts have ended. It polls, while there
// are any, because to register with a context costs more than a short call. A borrowing call needs
// no watcher: it looks at its context whenever it pauses.
var watcher struct {
	mu    sync.Mutex
	calls []watched
	alarm alarm
}

func init() { watcher.alarm = alarm{delay: time.Millisecond, ring: stopEndedCalls} }

type watched struct {
	record   *record
	module   *Module
	done     <-chan struct{}
	attempts int
}

// After this many signals in a row that found a call in C, its code is made unexecutable.
const huntInterval = 8

// watchFor lets ctx stop the call of f that is about to start, or returns its error.
func (r *record) watchFor(ctx context.Context, f *function) error {
	if ctx == nil {
		return nil
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	r.ctx = ctx
	if f.borrows {
		return nil
	}
	if done := ctx.Done(); done != nil {
		r.startWatch(f.module, done)
		r.flags |= isWatched
	}
	return nil
}

func (r *record) startWatch(m *Module, done <-chan struct{}) {
	w := &watcher
	w.mu.Lock()
	w.calls = append(w.calls, watched{record: r, module: m, done: done})
	r.watch = len(w.calls)
	w.mu.Unlock()
	w.alarm.set()
}

func (r *record) unwatch() {
	w := &watcher
	w.mu.Lock()
	defer w.mu.Unlock()
	last := len(w.calls) - 1
	call := w.calls[r.watch-1]
	w.calls[r.watch-1] = w.calls[last]
	w.calls[last].record.watch = r.watch
	w.calls[last] = watched{}
	w.calls = w.calls[:last]
	if call.attempts >= huntInterval {
		call.module.hunt(unix.PROT_READ | unix.PROT_EXEC)
	}
}

func stopEndedCalls() {
	w := &watcher
	w.mu.Lock()
	defer w.mu.Unlock()
	for i := range w.calls {
		if call := &w.calls[i]; isClosed(call.done) {
			call.stop()
		}
	}
	if len(w.calls) > 0 {
		w.alarm.set()
	}
}

// stop sends the call's OS thread a signal, which cuts a wait short, and on which the handler ends
// the call if it is in generated code. See also leave_watched in rts/host/thread.cmm.
func (call *watched) stop() {
	r := call.record
	r.runner.signalling.Store(1)
	r.cancelled.Add(1)
	tid := r.runner.tid.Load()
	if tid > 0 {
		signalThread(tid)
	}
	r.runner.signalling.Store(0)
	if tid <= 0 {
		return // it is in Go, which looks at the context before it goes on
	}
	call.attempts++
	if call.attempts%huntInterval == 0 {
		call.module.hunt(unix.PROT_READ)
	}
}

// signalThread does not give up Go's processor, since the call spins until it has returned.
func signalThread(tid int64) {
	const queued = -1 // SI_QUEUE
	info := struct {
		signal, errno, code int32
		sender, value       uint64
		_                   [96]byte
	}{signal: int32(unix.SIGPROF), code: queued, value: ourSignal}
	// If this fails, the next attempt will tell.
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_TGSIGQUEUEINFO, uintptr(unix.Getpid()), uintptr(tid),
		uintptr(unix.SIGPROF), uintptr(unsafe.Pointer(&info)), 0, 0)
}

// hunt sets the access to the code of a running module and its imports.
func (m *Module) hunt(access int) {
	for reached := range withImports(m) {
		_ = unix.Mprotect(reached.span(object.Text), access) // if this fails, so does only the attempt
	}
}
