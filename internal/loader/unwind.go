//go:build linux && (amd64 || arm64)

package loader

import (
	"slices"
	"sync"

	"github.com/cmmc/cmmc/internal/hostc"
	"github.com/cmmc/cmmc/internal/libc"

	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/internal/object/dwarf"
)

// unwinderLibrary serves C++ exceptions. glibc opens it too, for pthread_exit, pthread_cancel and backtrace.
const unwinderLibrary = "libgcc_s.so.1"

type unwinder struct{ register, deregister uintptr }

// openUnwinder returns nil if there is none, and then nothing can unwind.
var openUnwinder = sync.OnceValue(func() *unwinder {
	handle, err := hostc.Open(unwinderLibrary, hostc.Lazy)
	if err != nil {
		return nil
	}
	register, _ := hostc.Symbol(handle, "__register_frame") // every version has both
	deregister, _ := hostc.Symbol(handle, "__deregister_frame")
	return &unwinder{register, deregister}
})

// addUnwindTable gives o a table for registerFrames, or returns 0 if nothing would read it: opening
// the unwinder takes about as long as compiling a small program.
func addUnwindTable(o *object.Object, libraries []string, calledByHost bool) object.SymbolID {
	if hostc.Static() {
		return 0
	}
	mayUnwind := len(libraries) > 0 || slices.ContainsFunc(o.Symbols, func(s object.Symbol) bool {
		return s.Section == object.Undefined && !s.Weak && libc.Is(s.Name, libc.Unwinds)
	}) || calledByHost && isOpen(unwinderLibrary)
	if !mayUnwind || len(o.CFrames) == 0 || openUnwinder() == nil {
		return 0
	}
	return dwarf.AddEHFrame(o)
}

func (m *mapping) registerFrames(table object.SymbolID) {
	if table != 0 {
		m.frames = m.address(table)
		hostc.Call(openUnwinder().register, m.frames)
	}
}

func (m *mapping) deregisterFrames() {
	if m.frames != 0 {
		hostc.Call(openUnwinder().deregister, m.frames)
	}
}
