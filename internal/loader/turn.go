//go:build linux && (amd64 || arm64)

package loader

import (
	"bytes"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Go takes a call that entered by cgocall for one that waits, and starts an OS thread for the next
// goroutine. If such calls compute, that would end with a thread for each. So they take turns: only
// GOMAXPROCS of them run at once, and the rest wait as goroutines. One that sleeps in C, or stays
// there for long, is no longer counted.

// New calls and resumed ones have separate turns, so that a short call never queues behind long ones.
var newCalls, longCalls = newTurns(), newTurns()

// runner is the part of a record that other goroutines may look at after its call has ended.
type runner struct {
	tid        atomic.Int64 // the OS thread while the call is in cgocall, starting, or 0
	signalling atomic.Int64 // not 0 while the watcher signals that thread
	turn       atomic.Pointer[turns]
	kept       []unsafe.Pointer // the memory that Go functions have returned to the call, which alone uses this
	_          [16]byte         // the rest of a cache line
}

const starting = -1

type turns struct {
	queue   sync.Mutex // held by the first goroutine that waits
	changed chan struct{}
	recheck alarm
	// extra turns are given while holders are seen to sleep rather than to compute, so that calls which
	// only wait hardly queue.
	extra atomic.Int64

	mu      sync.Mutex
	holders []holder
}

type holder struct {
	*runner
	// The OS thread's processor time at the first look, and at the latest.
	first, latest time.Duration
}

const (
	recheckInterval = time.Millisecond
	// quickRechecks are made at once, for the sake of holders that are about to sleep.
	quickRechecks = 4
	maxExtraTurns = 64
	longestTurn   = 3 * sliceTicks * tick
)

// newTurns runs at initialisation, so that its channel belongs to no synctest bubble.
func newTurns() *turns {
	t := &turns{changed: make(chan struct{}, 1)}
	t.recheck = alarm{delay: recheckInterval, ring: t.wake}
	return t
}

// latestRunners holds the call that last entered cgocall from each of Go's processors.
var latestRunners [maxProcessors]struct {
	atomic.Pointer[runner]
	_ [56]byte
}

func latestRunner(processor int) *atomic.Pointer[runner] {
	return &latestRunners[uint(processor)%maxProcessors].Pointer
}

// follow makes r a processor's latest call. It needs a turn only if Go has taken the processor from
// the previous one, which is still running.
func (r *runner) follow(latest *atomic.Pointer[runner]) {
	if previous := latest.Load(); previous != nil && previous.tid.Load() != 0 {
		newCalls.count(previous)
		newCalls.await(r)
	}
	latest.Store(r)
}

// awaitNextSlice lets the other long calls have their turns.
func awaitNextSlice(r *record) {
	r.runner.endTurn()
	newCalls.extra.Store(0)
	longCalls.await(r.runner)
}

// count gives r a turn, unless it has one.
func (t *turns) count(r *runner) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if r.turn.CompareAndSwap(nil, t) {
		t.holders = append(t.holders, holder{runner: r})
	}
}

// await returns once r has a turn.
func (t *turns) await(r *runner) {
	t.queue.Lock()
	defer t.queue.Unlock()
	for checks := 0; !t.hasRoom(); checks++ {
		if checks >= quickRechecks {
			t.recheck.set()
			<-t.changed
		}
	}
	r.endTurn() // it may have been counted just as it left
	r.tid.Store(starting)
	t.count(r)
}

func (t *turns) hasRoom() bool {
	limit := runtime.GOMAXPROCS(0) + int(t.extra.Load())
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.holders) < limit {
		return true
	}
	kept := t.holders[:0]
	for _, h := range t.holders {
		if h.isRunning() {
			kept = append(kept, h)
		} else {
			h.turn.Store(nil)
			if t == newCalls && h.tid.Load() > 0 && t.extra.Load() < maxExtraTurns {
				t.extra.Add(1)
			}
		}
	}
	t.holders = kept
	return len(kept) < limit
}

func (r *runner) endTurn() {
	if t := r.turn.Load(); t != nil {
		t.release(r)
	}
}

func (t *turns) release(r *runner) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if r.turn.CompareAndSwap(t, nil) {
		t.holders = slices.DeleteFunc(t.holders, func(h holder) bool { return h.runner == r })
		t.wake()
	}
}

func (t *turns) wake() {
	select {
	case t.changed <- struct{}{}:
	default:
	}
}

// isRunning reports whether the holder computes, and can be expected to give its turn back soon.
func (h *holder) isRunning() bool {
	tid := h.tid.Load()
	if tid <= 0 {
		return tid == starting
	}
	const threadClock = 6 // the kernel's CPUCLOCK_PERTHREAD_MASK | CPUCLOCK_SCHED
	used, before := readClock(int32(^tid<<3|threadClock)), h.latest
	h.latest = used
	if before == 0 {
		h.first = used
	} else if used != before {
		return used-h.first < longestTurn
	}
	return isRunnable(tid)
}

// readClock returns 0 for the clock of a thread that has ended. A synctest bubble does not fake it.
func readClock(clock int32) time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(clock, &now)
	return time.Duration(now.Nano())
}

func isRunnable(tid int64) bool {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/self/task/%d/stat", tid)) // if unknown, it holds up nobody
	afterName := status[bytes.LastIndexByte(status, ')')+1:]
	return bytes.HasPrefix(afterName, []byte(" R"))
}
