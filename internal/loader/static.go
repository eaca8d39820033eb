//go:build linux && (amd64 || arm64)

package loader

import (
	"fmt"
	"runtime"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/cmmc/cmmc/internal/isa"
	"github.com/cmmc/cmmc/internal/object"
)

// This file has what a static program uses in place of the C library: its own few functions, a C stack,
// and a name for the OS thread.

// freestanding holds sources of package rts, each of which is compiled when a name is first sought in it.
var freestanding = [...]struct {
	source string
	once   sync.Once
	loaded mapping
}{{source: "freestanding/blocks.cmm"}, {source: "os/linux/freestanding.cmm"}, {source: "freestanding/maths.cmm"}}

// compileFreestanding is Config.CompileStubs. It is set under process.mu, before any name is sought.
var compileFreestanding func(text string) (*object.Object, error)

func findFreestanding(name string) (uintptr, bool) {
	for i := range freestanding {
		part := &freestanding[i]
		part.once.Do(func() {
			text := fmt.Sprintf("#include %q\n", part.source)
			if runtime.GOARCH != "amd64" || isa.Host().Has(isa.FMA) {
				text = "#define HAS_FMA\n" + text
			}
			if o, err := compileFreestanding(text); err == nil {
				part.loaded, _ = mapObject(o, func(string) (uintptr, bool) { return 0, false }) // or else its names are missing
			}
		})
		if part.loaded.image == nil {
			continue
		}
		if id := part.loaded.image.Object.Lookup(name); id != 0 {
			return part.loaded.address(id), true
		}
	}
	return 0, false
}

// ownCStackBytes is the size of a call's C stack. Go's own for the OS thread is too small without cgo.
const ownCStackBytes = 8 << 20

// mapCStack gives the thread a C stack above a guard, unless it has one.
func (r *record) mapCStack() error {
	const guardBytes = 64 << 10
	if r.cStack != 0 {
		return nil
	}
	if err := takeMappings(cStackMappings); err != nil {
		return err
	}
	stack, err := mapMemory(ownCStackBytes, unix.MAP_STACK)
	if err != nil {
		returnMappings(cStackMappings)
		return err
	}
	r.cStack = addressOf(stack)
	_ = unix.Madvise(stack, unix.MADV_NOHUGEPAGE) // a kernel without huge pages refuses the advice
	return unix.Mprotect(stack[:guardBytes], unix.PROT_NONE)
}

const cStackMappings = 2

func (r *record) ownCStack() []byte { return unsafe.Slice(at[byte](r.cStack), ownCStackBytes) }

// enterWithoutCgo does what cgocall would, on the thread's own C stack.
//
//go:nosplit
//go:norace
func enterWithoutCgo(r *record) int32 {
	top := r.cStack + ownCStackBytes - (uintptr(unsafe.Pointer(r)) - recordOffset)
	entersyscall()
	left := switchToNative(r, r.enter, top)
	exitsyscall()
	return left
}

// threadIDOffset is where Go's record of an OS thread has its id, or 0 if the C library's thread pointer
// names it instead. borrow_*.s reads it.
var threadIDOffset uintptr

// findThreadID sets threadIDOffset, and reports whether Go's record has such a word.
func findThreadID() bool {
	const wordsSought = 32
	found := make(chan uintptr)
	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		var g goroutineHead
		readGoroutine(&g)
		offset := uintptr(0)
		for i, word := range at[[wordsSought]uintptr](g.osThread) {
			if word == uintptr(unix.Gettid()) && offset == 0 {
				offset = uintptr(i) * unsafe.Sizeof(word)
			}
		}
		found <- offset
	}()
	threadIDOffset = <-found
	return threadIDOffset != 0
}
