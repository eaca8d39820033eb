//go:build linux && (amd64 || arm64)

// Package announce tells debuggers and perf about code that is loaded into this process.
package announce

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"

	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/internal/object/elf"
)

var (
	mutex      sync.Mutex // guards the debugger's list and the perf map
	mapStarted bool
)

// Code announces an image that is loaded at base. Call withdraw once, before unmapping it.
func Code(image *object.Image, base uintptr) (withdraw func()) {
	file := elf.DebugFile(image, base)
	mutex.Lock()
	defer mutex.Unlock()
	_ = extendPerfMap(image, base) // without it perf shows addresses, and the code runs all the same
	entry := register(file)
	return func() {
		mutex.Lock()
		defer mutex.Unlock()
		entry.unregister()
	}
}

// extendPerfMap adds to the file in which perf looks for the names of code that no file holds. It
// outlives the process, since perf report reads it.
func extendPerfMap(image *object.Image, base uintptr) error {
	var lines []byte
	for _, p := range image.Object.Procs {
		s := &image.Object.Symbols[p.Symbol]
		lines = fmt.Appendf(lines, "%x %x %s\n", base+uintptr(image.Offset(p.Symbol)), s.Size, s.Shown())
	}
	flags := os.O_WRONLY | os.O_CREATE | os.O_APPEND | syscall.O_NOFOLLOW | syscall.O_NONBLOCK
	if !mapStarted {
		flags |= os.O_TRUNC // an earlier process may have had this one's number
	}
	f, err := os.OpenFile(fmt.Sprintf("/tmp/perf-%d.map", os.Getpid()), flags, 0o600)
	if err != nil {
		return err
	}
	mapStarted = true
	_, err = f.Write(lines)
	return errors.Join(err, f.Close())
}
