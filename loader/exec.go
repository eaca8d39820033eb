package loader

import (
	"runtime"
	"strings"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"

	"github.com/cmmc/cmmc/object"
)

// Exec hands the process over to a whole program, as execve would: it resets Go's signal handlers,
// calls the C function entry(argc, argv), and passes its result to C's exit. It returns only if the
// program cannot be loaded.
func Exec(o *object.Object, entry string, libraryNames, args []string) error {
	if err := checkArch(o); err != nil {
		return err
	}
	var l libraries
	if err := l.open(libraryNames); err != nil {
		return err
	}
	m, err := mapObject(o, l.lookup)
	if err != nil {
		return err
	}
	argv, err := cStrings(args)
	if err != nil {
		return err
	}
	exit, _ := l.lookup("exit")
	runtime.LockOSThread()
	for signal := unix.SIGHUP; signal <= unix.SIGSYS; signal++ {
		var action sigaction
		if swapAction(signal, nil, &action) == nil && action.handler != ignoreAction && signal != unix.SIGPROF {
			_ = swapAction(signal, &sigaction{handler: defaultAction}, nil) // SIGKILL and SIGSTOP refuse
		}
	}
	status, _, _ := purego.SyscallN(uintptr(m.pointer(entry)), uintptr(len(args)), addressOf(argv))
	purego.SyscallN(exit, status)
	panic("exit returned")
}

// cStrings returns a null-terminated array of C strings, outside Go's heap.
func cStrings(list []string) ([]byte, error) {
	text, table := strings.Join(list, "\x00"), 8*(len(list)+1)
	memory, err := mapMemory(table+len(text)+1, 0)
	if err != nil {
		return nil, err
	}
	copy(memory[table:], text)
	pointers, next := unsafe.Slice((*uintptr)(unsafe.Pointer(&memory[0])), len(list)), addressOf(memory[table:])
	for i, s := range list {
		pointers[i] = next
		next += uintptr(len(s) + 1)
	}
	return memory, nil
}
