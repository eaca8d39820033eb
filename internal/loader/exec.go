//go:build linux && (amd64 || arm64)

package loader

import (
	"strings"
	"unsafe"

	"github.com/cmmc/cmmc/internal/hostc"
	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/rts"
)

// Exec hands the process over to a whole program, as execve would: it ends all of Go's threads,
// calls the C function entry(argc, argv) on the main thread, and passes its result to C's exit. It
// returns only if the program cannot be loaded.
func Exec(o *object.Object, entry string, linkage Linkage, args []string) error {
	if err := checkArch(o); err != nil {
		return err
	}
	g := surveyGo()
	frames := addUnwindTable(o, linkage.Libraries, false)
	m, err := newMapping(o)
	if err != nil {
		return err
	}
	var l libraries
	if err := l.bind(&m, linkage, true, func() error { return m.fill(l.resolve) }); err != nil {
		return err
	}
	m.registerFrames(frames)
	argv, err := cStrings(args)
	if err != nil {
		return err
	}
	if id := o.Lookup(rts.RunDestructors); id != 0 {
		hostc.Call(cSymbol("__cxa_atexit"), m.address(id), 0, 0)
	}
	endTicks()
	return g.handOver(uintptr(m.pointer(entry)), len(args), addressOf(argv))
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
