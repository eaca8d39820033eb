package loader

import (
	"strings"
	"unsafe"

	"github.com/cmmc/cmmc/object"
)

// Exec hands the process over to a whole program, as execve would: it ends all of Go's threads,
// calls the C function entry(argc, argv) on the main thread, and passes its result to C's exit. It
// returns only if the program cannot be loaded.
func Exec(o *object.Object, entry string, libraryNames, args []string) error {
	if err := checkArch(o); err != nil {
		return err
	}
	g := surveyGo()
	var l libraries
	if err := l.open(libraryNames); err != nil {
		return err
	}
	frames := addUnwindTable(o, libraryNames, false)
	m, err := mapObject(o, l.lookup)
	if err != nil {
		return err
	}
	m.registerFrames(frames)
	argv, err := cStrings(args)
	if err != nil {
		return err
	}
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
