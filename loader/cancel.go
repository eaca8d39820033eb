package loader

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cmmc/cmmc/object"
)

// watcher stops calls whose contexts have ended. It polls, while there are any, because to register
// with a context costs more than a short call.
var watcher struct {
	mu    sync.Mutex
	calls []watched
	timer *time.Timer
	armed bool
}

type watched struct {
	record   *record
	module   *Module
	done     <-chan struct{}
	attempts int
}

const (
	watchInterval = time.Millisecond
	// After this many signals in a row that found a call in C, its code is made unexecutable.
	huntInterval = 8
)

// watchFor lets ctx stop the call that is about to start, or returns its error.
func (r *record) watchFor(ctx context.Context, m *Module) error {
	if ctx == nil {
		return nil
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	r.ctx = ctx
	if done := ctx.Done(); done != nil {
		r.startWatch(m, done)
		r.chores |= noteOSThread
	}
	return nil
}

func (r *record) startWatch(m *Module, done <-chan struct{}) {
	w := &watcher
	w.mu.Lock()
	defer w.mu.Unlock()
	w.calls = append(w.calls, watched{record: r, module: m, done: done})
	r.watch = len(w.calls)
	if w.timer == nil {
		w.timer = time.AfterFunc(watchInterval, stopEndedCalls)
	} else if !w.armed {
		w.timer.Reset(watchInterval)
	}
	w.armed = true
}

func (r *record) unwatch() {
	if r.watch == 0 {
		return
	}
	w := &watcher
	w.mu.Lock()
	defer w.mu.Unlock()
	last := len(w.calls) - 1
	call := w.calls[r.watch-1]
	w.calls[r.watch-1] = w.calls[last]
	w.calls[last].record.watch = r.watch
	w.calls[last] = watched{}
	w.calls = w.calls[:last]
	r.watch = 0
	if call.attempts > 0 {
		r.cancelled.Store(0)
		r.pthread = 0 // in case it ended, and another took its place
	}
	if call.attempts >= huntInterval {
		call.module.hunt(unix.PROT_READ | unix.PROT_EXEC)
	}
}

func stopEndedCalls() {
	w := &watcher
	w.mu.Lock()
	defer w.mu.Unlock()
	for i := range w.calls {
		call := &w.calls[i]
		select {
		case <-call.done:
			call.stop()
		default:
		}
	}
	if w.armed = len(w.calls) > 0; w.armed {
		w.timer.Reset(watchInterval)
	}
}

// stop sends the call's OS thread a signal, on which the handler ends the call if it is in generated
// code. SIGURG is the one that Go ignores when it was not expected.
func (call *watched) stop() {
	r := call.record
	r.cancelled.Add(1)
	if tid := r.tid.Load(); tid > 0 {
		// The OS thread may have gone on to other work, or ended; the next attempt will tell.
		_ = unix.Tgkill(unix.Getpid(), int(tid), unix.SIGURG)
	}
	if call.attempts++; call.attempts%huntInterval == 0 {
		call.module.hunt(unix.PROT_READ)
	}
}

// hunt sets the access to the code of a running module and its imports.
func (m *Module) hunt(access int) {
	seen := map[*Module]bool{m: true}
	for work := []*Module{m}; len(work) > 0; work = work[1:] {
		_ = unix.Mprotect(work[0].span(object.Text), access) // whole mappings, so nothing is split
		for _, imported := range work[0].imports {
			if !seen[imported] {
				seen[imported], work = true, append(work, imported)
			}
		}
	}
}
