//go:build linux && (amd64 || arm64)

package loader

import (
	"errors"
	"os"
	"runtime"
	"runtime/metrics"
	"sync/atomic"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A program that shared its process with Go would share signals, descriptors and its end with Go's
// threads. So a signal ends each of them, and the main one starts the program as if from _start.
// execve would do all this, but it fails for a program that an emulator runs.

const (
	lastSignal = 64
	// handoverSignal is one that no thread of Go's blocks, and that debuggers pass on in silence.
	handoverSignal = unix.SIGURG
	// Go opens its own descriptors early, so they are among the first.
	lastGoDescriptor = 63
)

// launch is shared with handover_*.s.
type launch struct {
	arrived  atomic.Uint32 // a futex: Go's threads that have taken the signal
	released atomic.Uint32 // a futex: the process is ready for the program
	pid      uintptr
	mask     uint64
	stack    uintptr
	// The program starts with startMain(main, argc, argv, ...).
	startMain, main, argc, argv uintptr
}

var theLaunch launch

// onHandoverSignal is a C function that calls leaveGo on Go's threads. On others it waits for the
// release, so that the signal goes to another thread the next time.
var onHandoverSignal uintptr

// leaveGo ends the calling thread. The main one instead waits for the release, and starts the program.
func leaveGo()

//go:linkname pinProcessor runtime.procPin
func pinProcessor() int

// goState is what Go has set up in the process, as opposed to the libraries that are opened later.
type goState struct {
	actions     [lastSignal + 1]sigaction
	descriptors []int
}

func surveyGo() *goState {
	g := new(goState)
	for signal := range unix.Signal(lastSignal + 1) {
		_ = swapAction(signal, nil, &g.actions[signal]) // some numbers are not signals
	}
	for fd := 3; fd <= lastGoDescriptor; fd++ {
		flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
		if err == nil && flags&unix.FD_CLOEXEC != 0 && !isSocket(fd) {
			g.descriptors = append(g.descriptors, fd)
		}
	}
	return g
}

// isSocket spares an emulator's connection to its debugger. Go's runtime has no sockets.
func isSocket(fd int) bool {
	var status unix.Stat_t
	return unix.Fstat(fd, &status) == nil && status.Mode&unix.S_IFMT == unix.S_IFSOCK
}

// handOver calls the C function main(argc, argv) in a process that Go has left. It returns only an error.
func (g *goState) handOver(main uintptr, argc int, argv uintptr) error {
	startMain, stackEnd := cSymbol("__libc_start_main"), cSymbol("__libc_stack_end")
	if startMain == 0 || stackEnd == 0 {
		return errors.New("a program can be run only with the GNU C library")
	}
	theLaunch = launch{
		pid: uintptr(os.Getpid()), stack: *at[uintptr](stackEnd),
		startMain: startMain, main: main, argc: uintptr(argc), argv: argv,
	}
	libcThreads := cSymbol("__nptl_nthreads")
	_ = syscall.Exec("", nil, nil) // fails, but first undoes Go's raising of the limit on open files

	ended := g.endOtherThreads()
	if libcThreads != 0 {
		// By this count, pthread_exit knows the last thread, which flushes and ends the process.
		at[atomic.Int32](libcThreads).Add(-int32(ended))
	}
	for _, fd := range g.descriptors {
		_, _, _ = unix.RawSyscall(unix.SYS_CLOSE, uintptr(fd), 0, 0)
	}
	g.restoreSignals()
	theLaunch.released.Store(1)
	futex(&theLaunch.released, futexWake, 1<<30, nil)
	leaveGo()
	return nil
}

// endOtherThreads returns how many there were. After it, nothing may allocate or use Go's scheduler.
func (g *goState) endOtherThreads() uint32 {
	threads := []metrics.Sample{{Name: "/sched/threads/total:threads"}}
	metrics.Read(threads) // the first reading allocates
	// While this goroutine keeps the only processor, no other runs, and Go starts no thread.
	runtime.GOMAXPROCS(1)
	pinProcessor()
	metrics.Read(threads)
	others := uint32(threads[0].Value.Uint64()) - 1

	all := ^uint64(0)
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGPROCMASK, unix.SIG_SETMASK, uintptr(unsafe.Pointer(&all)),
		uintptr(unsafe.Pointer(&theLaunch.mask)), 8, 0, 0)
	var current sigaction
	ending := g.actions[unix.SIGSEGV] // for its flags, its mask and its way to return
	ending.handler = onHandoverSignal
	_ = swapAction(handoverSignal, &ending, &current)
	patience := unix.Timespec{Nsec: 1e6}
	for arrived := uint32(0); arrived < others; arrived = theLaunch.arrived.Load() {
		_, _, _ = unix.RawSyscall(unix.SYS_KILL, theLaunch.pid, uintptr(handoverSignal), 0)
		futex(&theLaunch.arrived, futexWait, arrived, &patience)
	}
	_ = swapAction(handoverSignal, &sigaction{handler: ignoreAction}, nil) // drops any that is pending
	_ = swapAction(handoverSignal, &current, nil)
	return others
}

// restoreSignals removes Go's handlers, and leaves those that libraries have set since the survey.
func (g *goState) restoreSignals() {
	const firstOfLibc, lastOfLibc = 32, 33
	for signal := range unix.Signal(lastSignal + 1) {
		handler := g.actions[signal].handler
		if handler <= ignoreAction || signal == firstOfLibc || signal == lastOfLibc {
			continue
		}
		var current sigaction
		if swapAction(signal, nil, &current) == nil && current.handler == handler {
			_ = swapAction(signal, &sigaction{handler: defaultAction}, nil) // it has just been read
		}
	}
}

const futexWait, futexWake = 128, 129

func futex(word *atomic.Uint32, operation uintptr, value uint32, timeout *unix.Timespec) {
	_, _, _ = unix.RawSyscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), operation, uintptr(value),
		uintptr(unsafe.Pointer(timeout)), 0, 0)
}
