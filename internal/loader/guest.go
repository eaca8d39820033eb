//go:build linux && (amd64 || arm64)

package loader

import (
	"cmp"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/rts"
)

// guest is a threaded runtime in this process, with the modules that share it. rts/host/guests.cmm
// says how one ends.
type guest struct {
	guestRecord

	runtime *Handle
	// The runtime's C functions, and the procedure that cancels a call.
	callFromGo, queueCalls, cancelCall uintptr

	// These are guarded by process.mu. The first member is the runtime, and the second the module that started it.
	members      []*Handle
	thunks       []mapping
	variableRows [][]variableRow // keeps the parts of the table alive

	inbox inbox
	// strayError is the last error of a Go function that a thread called outside any call from Go.
	strayError atomic.Pointer[error]

	end   sync.Once
	err   error         // why it has ended
	ended chan struct{} // closed once none of its code can run
	// abandoned holds the arguments of calls that its end cut short, which C functions may still be using.
	abandoned sync.Map
}

// guestRecord is the part of a guest that the stubs use.
type guestRecord struct {
	anchor          // of the fault that ended it; for a failure with a message, only sp
	hasEnded        atomic.Uintptr
	message         [200]byte
	lock            [8]uint64
	entries, blocks uintptr
	variables       atomic.Pointer[variableRow] // the table of rts/gc/variables.cmm
	cThreads        uintptr
	schedulerMutex  uintptr
	signalInfo      [16]uint64

	trace                      trace // of the exception that ended it
	caughtFaults, faultLanding uintptr
}

// guestStubPrefix starts the names of the stubs that a guest's runtime calls.
const guestStubPrefix = "cmmc_guest_"

// GuestHeader gives Cmm the layout of the records that a threaded runtime shares with Go.
func GuestHeader() string {
	var (
		g guestRecord
		c guestCall
	)
	return defines(map[string]uintptr{
		"GUEST_ANCHOR": unsafe.Offsetof(g.anchor), "GUEST_SP": unsafe.Offsetof(g.sp),
		"GUEST_HAS_ENDED": unsafe.Offsetof(g.hasEnded), "GUEST_LOCK": unsafe.Offsetof(g.lock),
		"GUEST_MESSAGE": unsafe.Offsetof(g.message), "GUEST_MESSAGE_BYTES": unsafe.Sizeof(g.message),
		"GUEST_ENTRIES": unsafe.Offsetof(g.entries), "GUEST_BLOCKS": unsafe.Offsetof(g.blocks),
		"GUEST_SCHEDULER_MUTEX": unsafe.Offsetof(g.schedulerMutex), "GUEST_SIGNAL_INFO": unsafe.Offsetof(g.signalInfo),
		"GUEST_VARIABLES": unsafe.Offsetof(g.variables), "GUEST_C_THREADS": unsafe.Offsetof(g.cThreads), "GUEST_ENDED": uintptr(guestEnded),

		"GUEST_CAUGHT_FAULTS": unsafe.Offsetof(g.caughtFaults), "GUEST_FAULT_LANDING": unsafe.Offsetof(g.faultLanding),
		"GUEST_TRACE": unsafe.Offsetof(g.trace), "CALL_TRACE": unsafe.Offsetof(c.trace), "GO_TRACE_DEPTH": maxFrames,

		"CALL_REGISTERS": unsafe.Offsetof(c.registers), "CALL_TARGET": unsafe.Offsetof(c.target),
		"CALL_THREAD": unsafe.Offsetof(c.thread), "CALL_NEXT": unsafe.Offsetof(c.next), "CALL_GUEST": unsafe.Offsetof(c.guest),
		"CALL_THREW": unsafe.Offsetof(c.threw), "CALL_EXCEPTION": unsafe.Offsetof(c.exception),
		"CALL_FLOAT_ENVIRONMENT": unsafe.Offsetof(c.floatEnvironment), "CALL_BYTES": unsafe.Sizeof(c.callRecord),
		"CALL_FINISHED": uintptr(callFinished), "CALL_PENDING": uintptr(callPending), "CALL_NOT_STARTED": uintptr(callNotStarted),

		"GO_RUN_FUNCTION": goRunFunction, "GO_CALL_FINISHED": goCallFinished, "GO_GUEST_FAILED": goGuestFailed,
	})
}

// Runtime returns the threaded runtime that the module runs on, or nil.
func (m *Module) Runtime() *Handle {
	if m.guest == nil {
		return nil
	}
	return m.guest.runtime
}

// DeclareRoots tells the module's runtime of its static roots.
func (m *Module) DeclareRoots() error {
	runs := m.image.Object.Roots()
	if len(runs) == 0 {
		return nil
	}
	add, err := Lookup[func(address uintptr, words int64) error](m.guest.runtime, "gc_add_roots")
	for i := 0; i < len(runs) && err == nil; i++ {
		err = add(m.address(runs[i].Start), runs[i].Words)
	}
	return err
}

// entry is what the stubs keep of an OS thread that is in a guest.
type entry struct {
	next, link         uintptr
	guest              *guest
	threadID, machSp   uintptr
	function, argument uintptr
}

// progress is what a C function of the runtime returns.
type progress int32

const (
	callFinished progress = iota
	callPending
	callNotStarted
	guestEnded
)

// enter calls one of the runtime's C functions. The entry must not be on a goroutine's stack, which may move.
func (g *guest) enter(e *entry, function uintptr, argument unsafe.Pointer) progress {
	e.guest, e.function, e.argument = g, function, uintptr(argument)
	return progress(cgocall(process.stubs.enterGuest, unsafe.Pointer(e)))
}

func (g *guest) function(name string) uintptr { return uintptr(g.runtime.pointer(name)) }

func (g *guest) start() error {
	g.callFromGo, g.queueCalls, g.cancelCall = g.function("cmmc_call_from_go"), g.function("cmmc_queue_calls"), g.function("cmmc_cancel_call")
	if g.enter(new(entry), g.function("cmmc_start_guest"), unsafe.Pointer(g)) == guestEnded {
		return g.failure()
	}
	return nil
}

// variableRow is an address and a size, or else 0 and the address of the next row.
type variableRow struct{ address, rest uintptr }

// add makes a module a member, and shows its variables to the collector. It needs process.mu.
func (g *guest) add(h *Handle) {
	g.members = append(g.members, h)
	table := h.symbol(rts.VariableTable)
	if table == 0 {
		return
	}
	var rows []variableRow
	for next := h.address(table); next != 0; {
		row := *at[variableRow](next)
		if row.address == 0 {
			next = row.rest
		} else {
			rows, next = append(rows, row), next+unsafe.Sizeof(row)
		}
	}
	if rows != nil {
		rows = append(rows, variableRow{rest: uintptr(unsafe.Pointer(g.variables.Load()))})
		g.variableRows = append(g.variableRows, rows)
		g.variables.Store(&rows[0])
	}
}

// closeMember ends the guest if m started it. The code of any other member stays, since threads and
// objects may refer to it.
func (g *guest) closeMember(m *Module) {
	process.mu.Lock()
	startedIt := slices.IndexFunc(g.members, func(h *Handle) bool { return h.Module == m }) <= 1
	wasClosed := m.closed.Swap(true)
	process.mu.Unlock()
	if startedIt && !wasClosed {
		g.stop(ErrClosed)
	}
}

// closedError is ErrClosed, with the failure of the module's program if that closed it. It does not wait.
func (m *Module) closedError() error {
	if m.guest == nil {
		return ErrClosed
	}
	select {
	case <-m.guest.ended:
		if !errors.Is(m.guest.err, ErrClosed) {
			return fmt.Errorf("%w, since its program has ended: %w", ErrClosed, m.guest.err)
		}
	default:
	}
	return ErrClosed
}

// noticeFailure is called by an OS thread of the runtime's that has been sent out of its code.
func (g *guest) noticeFailure() { go g.stop(nil) }

// failure returns the reason why the guest has ended.
func (g *guest) failure() error {
	g.stop(nil)
	return g.err
}

// stop ends the guest for a reason, unless it has already ended by itself, and frees it.
func (g *guest) stop(reason error) {
	g.end.Do(func() {
		if g.hasEnded.Swap(1) != 0 {
			reason = nil
		}
		g.setAccess(unix.PROT_READ)
		g.err = reason
		if reason == nil {
			g.err = g.describeFailure()
		}
		close(g.ended)
		if g.awaitOSThreads(closingPatience) {
			g.free()
			return
		}
		go func() {
			for !g.awaitOSThreads(time.Hour) {
			}
			g.free()
		}()
	})
}

// closingPatience is how long the end of a guest waits for OS threads that are in C or Go functions. After
// that it is freed in the background.
const closingPatience = 100 * time.Millisecond

// setAccess marks the members as ended, and sets the access to their code.
func (g *guest) setAccess(access int) {
	process.mu.Lock()
	defer process.mu.Unlock()
	for _, m := range g.members {
		m.closed.Store(true)
		process.stubs.ranges[m.slot].hasEnded.Store(1)
		_ = unix.Mprotect(m.span(object.Text), access) // whole mappings are not split, and so this cannot fail
	}
}

// awaitOSThreads reports whether all have left within a time.
func (g *guest) awaitOSThreads(limit time.Duration) bool {
	const firstDelay, longestDelay = 50 * time.Microsecond, time.Second
	if g.schedulerMutex == 0 {
		return true // it failed before it had any
	}
	start := time.Now()
	for cgocall(process.stubs.hurryGuest, unsafe.Pointer(g)) != 0 {
		waited := time.Since(start)
		if waited > limit {
			return false
		}
		time.Sleep(min(max(waited/4, firstDelay), longestDelay))
	}
	return true
}

func (g *guest) free() {
	g.setAccess(unix.PROT_READ | unix.PROT_EXEC)
	cgocall(g.function("cmmc_release_guest"), nil)
	cgocall(process.stubs.freeGuest, unsafe.Pointer(g))
	g.abandoned.Clear()

	process.mu.Lock()
	defer process.mu.Unlock()
	for i := range g.thunks {
		g.thunks[i].unmap()
	}
	for _, m := range g.members {
		m.importers, m.imports, m.callable = 0, nil, false
	}
	for _, m := range slices.Backward(g.members) {
		m.release()
	}
	g.members, g.thunks, g.variableRows = nil, nil, nil
}

func (g *guest) describeFailure() error {
	switch {
	case g.pc == process.stubs.exit:
		return ExitError(int32(g.cArgument))
	case g.pc != 0 || g.signal != 0:
		return g.fault(readWord)
	}
	process.mu.Lock()
	defer process.mu.Unlock()
	f := &Fault{Reason: cmp.Or(unix.ByteSliceToString(g.message[:]), "the runtime failed")}
	for _, kind := range []FaultKind{StackOverflow, UncaughtException} { // the runtime gives only its message
		if strings.HasPrefix(f.Reason, kind.Error()) {
			f.Kind = kind
		}
	}
	f.addTrace(&g.trace)
	if g.sp != 0 {
		f.addCallers(readWord, g.sp, 0, 0)
	}
	if stray := g.strayError.Load(); stray != nil && f.Reason == uncaught(0) {
		return fmt.Errorf("%w: %w", *stray, f)
	}
	return f
}

// readWord reads a stack whose chunks may be anywhere, and whose links may be damaged.
func readWord(address uint64) (word uint64, ok bool) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() { ok = recover() == nil }()
	return *at[uint64](uintptr(address)), true
}

// addThunk makes the procedure that stands for a Go function in threaded code. It needs process.mu.
func (g *guest) addThunk(name string, c *callback, compile func(string) (*object.Object, error)) (uintptr, error) {
	if err := c.checkThreaded(new(Proc)); err != nil {
		return 0, fmt.Errorf("cannot bind %s to a Go function: %w", name, err)
	}
	o, err := compile(fmt.Sprintf("#define FUNCTION %d\n#include \"guest/thunk.cmm\"\n", uintptr(unsafe.Pointer(c))))
	if err != nil {
		return 0, err
	}
	m, err := mapObject(o, func(name string) (uintptr, bool) { return g.function(name), true })
	if err != nil {
		return 0, err
	}
	g.thunks = append(g.thunks, m)
	return uintptr(m.pointer("thunk")), nil
}
