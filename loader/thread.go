package loader

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/lower/primitive"
	"github.com/cmmc/cmmc/rts"
)

// recordOffset is the distance from BaseReg to the record, past the register table.
const recordOffset = 1024

// anchor is the part of a record that the signal handler uses. A quick call has no more than this.
type anchor struct {
	self   uintptr // the complement of BaseReg, by which the handler knows a call; BaseReg for an inner thread
	machSp uintptr
	stop   uintptr // where the handler sends the call
	sp     uintptr

	signal, pc, address uintptr
	link                uintptr // the machine's own return address, if the call stopped in Cmm or on entry to C
	cArgument           uintptr
}

// record is what Go and the stubs tell each other about a call. It lies in the thread's mapping.
type record struct {
	anchor
	registers [2 * cmm.ArgRegs]uint64 // R1 to R6, then D1 to D6
	target    uintptr
	chores    chores
	spLim, hp uintptr
	thunk     int // which Go function the call has left to run

	// While a call borrows Go's processor: see borrow.go.
	handOver, handlerSp uintptr
	goState             [4]uintptr

	// While C has called back: see reentry.go.
	innerSp uintptr // the MachSp of the innermost thread
	inner   *record // that thread, or nil; in its record, the one that was innermost before
	call    *record // in its record, the call, or nil if C started the OS thread
	mapping struct{ start, size uintptr }

	ctx       context.Context // nil, or kept alive by the caller
	slot      int             // one more than the running module's, or 0
	pthread   uintptr         // the OS thread of the latest watched call, as C knows it
	tid       atomic.Int64    // and as the kernel does
	cancelled atomic.Uint64   // counts the attempts to stop it
	watch     int             // one more than its index in watcher.calls, or 0
}

// chores is what the stub that enters a call has to do first.
type chores uint64

const (
	startThread  chores = 1 << iota // fill the register table
	noteOSThread                    // say where to send the signal that cancels the call
	publish                         // let code that C calls back find the call
)

// threadAlign lets the signal handler find a call from the C stack that it has borrowed.
const threadAlign = 8 << 20

// threads holds the threads that calls run on.
var threads struct {
	// Each of Go's processors keeps one at hand. A sync.Pool is slower, and would leave what it
	// drops mapped until the next collection.
	local [256]struct {
		idle *record
		_    [56]byte
	}

	mu   sync.Mutex
	idle []*record
	all  map[*record][]byte
}

const maxIdleThreads = 64

//go:linkname procPin runtime.procPin
func procPin() int

//go:linkname procUnpin runtime.procUnpin
func procUnpin()

// swapLocal exchanges r with the thread that a processor keeps, to which the goroutine is pinned.
//
//go:norace
func swapLocal(processor int, r *record) *record {
	if uint(processor) < uint(len(threads.local)) {
		r, threads.local[processor].idle = threads.local[processor].idle, r
	}
	return r
}

// sharedThread takes an idle thread, or makes one.
func sharedThread() (*record, error) {
	t := &threads
	t.mu.Lock()
	defer t.mu.Unlock()
	if last := len(t.idle) - 1; last >= 0 {
		r := t.idle[last]
		t.idle = t.idle[:last]
		return r, nil
	}
	whole, memory, err := mapThread()
	if err != nil {
		return nil, err
	}
	r := (*record)(unsafe.Pointer(&memory[recordOffset]))
	r.self, r.stop = ^addressOf(memory), process.stubs.stop
	if t.all == nil {
		t.all = make(map[*record][]byte)
	}
	t.all[r] = whole
	return r, nil
}

// mapThread returns a new mapping, and the thread within it.
func mapThread() (whole, thread []byte, err error) {
	if whole, err = mapMemory(rts.ThreadSize+threadAlign, unix.MAP_STACK); err != nil {
		return nil, nil, err
	}
	thread = whole[-int(addressOf(whole))&(threadAlign-1):][:rts.ThreadSize]
	if err := unix.Mprotect(thread[rts.GuardStart:rts.StackStart], unix.PROT_NONE); err != nil {
		_ = unix.Munmap(whole)
		return nil, nil, fmt.Errorf("cannot guard a stack: %w", err)
	}
	// Huge pages would give each thread megabytes of memory. A kernel without them refuses the advice.
	_ = unix.Madvise(whole, unix.MADV_NOHUGEPAGE)
	return whole, thread, nil
}

// tidy undoes what a context, and C's calls back, have left in the record.
func (r *record) tidy() {
	r.unwatch()
	r.dropInnerThreads()
	r.ctx = nil
}

// end gives back the thread of a call that has failed.
func (r *record) end() {
	r.tidy()
	r.slot = 0
	r.share()
}

func (r *record) share() {
	t := &threads
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.idle) < maxIdleThreads {
		t.idle = append(t.idle, r)
		return
	}
	_ = unix.Munmap(t.all[r]) // fails only for memory that is not mapped
	delete(t.all, r)
}

// base is the start of the thread's mapping, and its BaseReg.
func (r *record) base() unsafe.Pointer { return unsafe.Add(unsafe.Pointer(r), -recordOffset) }

// isInner reports whether C called the procedure that runs on the thread: see reentry.go.
func (r *record) isInner() bool { return r.self == uintptr(r.base()) }

func (r *record) stack() []byte {
	if r.isInner() {
		return unsafe.Slice(at[byte](r.mapping.start), r.mapping.size)[primitive.GuardBytes:]
	}
	return unsafe.Slice((*byte)(r.base()), rts.ThreadSize)[rts.StackStart:]
}

// isInGuard reports whether a fault at address is the thread's stack running into its guard.
func (r *record) isInGuard(address uintptr) bool {
	if r.isInner() {
		return address-r.mapping.start < primitive.GuardBytes
	}
	return overflows(uintptr(r.base()), address)
}

// keptStack is how much of its stack a thread keeps after a call that was stopped deep in it.
const keptStack = 1 << 20

func (r *record) trimStack() {
	stack := r.stack()
	_ = unix.Madvise(stack[:len(stack)-keptStack], unix.MADV_DONTNEED) // only advice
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
