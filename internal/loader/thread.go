//go:build linux && (amd64 || arm64)

package loader

import (
	"cmp"
	"context"
	"fmt"
	"math/bits"
	"runtime"
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/primitive"
	"github.com/cmmc/cmmc/rts"
)

// recordOffset is the distance from BaseReg to the record, past the register table.
const recordOffset = 1024

// record is what Go and the stubs tell each other about a call. It lies in the thread's mapping.
type record struct {
	anchor
	registers [2 * ir.ArgRegs]uint64 // R1 to R6, then D1 to D6
	target    uintptr
	flags     callFlags
	spLim, hp uintptr
	thunk     int // which Go function the call has left to run

	enter           uintptr    // cmmc_enter
	osThread, outer uintptr    // see rts/host/thread.cmm
	runner          *runner    // kept alive by threads.all
	goState         [4]uintptr // while the call borrows Go's processor
	context, errno  uintptr    // while it is paused
	ticks           int        // since it entered by cgocall
	floatMode       uint64     // while Go runs, or 0 for the default: see cgocall_amd64.s

	// While C has called back: see reentry.go.
	innerSp uintptr // the MachSp of the innermost thread
	inner   *record // that thread, or nil; in its record, the one that was innermost before
	call    *record // in its record, the call, or nil if C started the OS thread
	mapping struct{ start, size uintptr }

	ctx       context.Context // nil, or kept alive by the caller
	slot      int             // one more than the running module's, or 0
	cancelled atomic.Uint64   // counts the attempts to stop it
	watch     int             // one more than its index in watcher.calls
	isLocked  bool            // it has locked its goroutine to the OS thread

	stackBytes uintptr
	cStack     uintptr       // in a static program, the start of its own, or 0
	pool       *pool         // kept alive by threads.pools
	age        atomic.Uint32 // see idle.go
}

// callFlags says what the stubs have to do as a call enters and leaves.
type callFlags uint64

const (
	startThread  callFlags = 1 << iota // fill the register table
	noteOSThread                       // keep runner.tid
	isWatched                          // take care of the signal that cancels the call
	keepOSThread                       // pause without leaving, since the C that it calls may depend on the thread
	resume                             // go on from a pause
)

// A pool holds the idle threads that have one size of stack.
type pool struct {
	// Each of Go's processors keeps one at hand. A sync.Pool is slower, and would leave what it
	// drops mapped until the next collection.
	local [maxProcessors]struct {
		idle *record
		_    [56]byte
	}
	stackBytes uintptr
	idle       []*record // guarded by threads.mu
}

// threads holds the threads that calls run on.
var threads struct {
	mu    sync.Mutex
	pools [bits.UintSize]*pool // by the logarithm of the stack's size
	all   map[*record]*runner
}

const (
	maxProcessors  = 256
	maxIdleThreads = 64

	defaultStackBytes = rts.ThreadSize - rts.StackStart

	// threadMappings is how many of the process's mappings a thread takes, at most.
	threadMappings = 3
)

// poolFor returns the pool whose stacks have at least that size, or the default for 0.
func poolFor(stackBytes int) (*pool, error) {
	stackBytes, err := RoundStackSize(cmp.Or(stackBytes, defaultStackBytes))
	if err != nil {
		return nil, err
	}
	class := bits.TrailingZeros(uint(stackBytes))
	threads.mu.Lock()
	defer threads.mu.Unlock()
	if threads.pools[class] == nil {
		threads.pools[class] = &pool{stackBytes: 1 << class}
	}
	return threads.pools[class], nil
}

// swapLocal exchanges r with the thread that a processor keeps, to which the goroutine is pinned.
//
//go:norace
func (p *pool) swapLocal(processor int, r *record) *record {
	if uint(processor) < maxProcessors {
		r, p.local[processor].idle = p.local[processor].idle, r
	}
	return r
}

// sharedThread takes an idle thread, or makes one.
func (p *pool) sharedThread() (*record, error) {
	t := &threads
	t.mu.Lock()
	defer t.mu.Unlock()
	if last := len(p.idle) - 1; last >= 0 {
		r := p.idle[last]
		p.idle = p.idle[:last]
		return r, nil
	}
	if err := takeMappings(threadMappings); err != nil {
		return nil, fmt.Errorf("cannot run more than %d calls at once: %w", len(t.all), err)
	}
	memory, err := mapThread(p.stackBytes)
	if err != nil {
		returnMappings(threadMappings)
		return nil, err
	}
	r := (*record)(unsafe.Pointer(&memory[recordOffset]))
	if t.all == nil {
		t.all = make(map[*record]*runner)
	}
	t.all[r] = new(runner)
	r.self, r.stop, r.runner = ^addressOf(memory), process.stubs.stop, t.all[r]
	r.enter, r.osThread = process.stubs.enter, process.stubs.noOSThread
	r.pool, r.stackBytes = p, p.stackBytes
	r.age.Store(trimmed)
	return r, nil
}

func mapThread(stackBytes uintptr) ([]byte, error) {
	thread, err := mapMemory(int(rts.StackStart+stackBytes), unix.MAP_STACK)
	if err != nil {
		return nil, err
	}
	// Huge pages would give each thread megabytes of memory. A kernel without them refuses the advice.
	_ = unix.Madvise(thread, unix.MADV_NOHUGEPAGE)
	if err := unix.Mprotect(thread[rts.GuardStart:rts.StackStart], unix.PROT_NONE); err != nil {
		_ = unix.Munmap(thread)
		return nil, fmt.Errorf("cannot guard a stack: %w", err)
	}
	return thread, nil
}

// tidy undoes what a context, Go functions, C's calls back and a lock on the OS thread have left in the record.
//
//go:norace
func (r *record) tidy() {
	if r.flags&isWatched != 0 {
		r.unwatch()
	}
	if r.cancelled.Load() != 0 {
		r.cancelled.Store(0)
	}
	if r.isLocked {
		runtime.UnlockOSThread()
		r.isLocked = false
	}
	r.dropInnerThreads()
	r.ctx, r.flags, r.floatMode, r.runner.kept = nil, 0, 0, nil
}

// end gives back the thread of a call that has failed.
func (r *record) end() {
	r.tidy()
	r.slot = 0
	r.share()
}

func (r *record) share() {
	threads.mu.Lock()
	defer threads.mu.Unlock()
	if p := r.pool; len(p.idle) < maxIdleThreads {
		p.idle = append(p.idle, r)
	} else {
		r.unmap()
	}
}

// unmap needs threads.mu.
func (r *record) unmap() {
	delete(threads.all, r)
	if r.cStack != 0 {
		_ = unix.Munmap(r.ownCStack())
		returnMappings(cStackMappings)
	}
	_ = unix.Munmap(r.memory()) // fails only for memory that is not mapped
	returnMappings(threadMappings)
}

func (r *record) memory() []byte { return unsafe.Slice((*byte)(r.base()), rts.StackStart+r.stackBytes) }

// base is the start of the thread's mapping, and its BaseReg.
func (r *record) base() unsafe.Pointer { return unsafe.Add(unsafe.Pointer(r), -recordOffset) }

// isInner reports whether C called the procedure that runs on the thread: see reentry.go.
func (r *record) isInner() bool { return r.self == uintptr(r.base()) }

func (r *record) stack() []byte {
	if r.isInner() {
		return unsafe.Slice(at[byte](r.mapping.start), r.mapping.size)[primitive.GuardBytes:]
	}
	return r.memory()[rts.StackStart:]
}

// isInGuard reports whether a fault at address is the thread's stack running into its guard.
func (r *record) isInGuard(address uintptr) bool {
	if r.isInner() {
		return address-r.mapping.start < primitive.GuardBytes
	}
	return overflows(uintptr(r.base()), address)
}

// runningSlots lists the modules in which calls run.
func runningSlots() []int {
	threads.mu.Lock()
	defer threads.mu.Unlock()
	var slots []int
	for r := range threads.all {
		if slot := r.slot; slot != 0 {
			slots = append(slots, slot-1)
		}
	}
	return slots
}
