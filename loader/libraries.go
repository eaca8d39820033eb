package loader

import (
	"fmt"
	"sync"

	"github.com/ebitengine/purego"
)

// libraries are the shared libraries of a module.
type libraries struct {
	handles []uintptr
	used    bool
}

// The C library is opened when a program first needs it, and never closed.
var (
	libc = sync.OnceValues(func() (uintptr, error) { return purego.Dlopen("libc.so.6", purego.RTLD_LAZY) })
	libm = sync.OnceValues(func() (uintptr, error) { return purego.Dlopen("libm.so.6", purego.RTLD_LAZY) })
	// Before glibc 2.34, this has some functions of its own.
	libpthread = sync.OnceValues(func() (uintptr, error) { return purego.Dlopen("libpthread.so.0", purego.RTLD_LAZY) })
)

func (l *libraries) open(names []string) error {
	for _, name := range names {
		handle, err := purego.Dlopen(name, purego.RTLD_NOW)
		if err != nil {
			return fmt.Errorf("cannot load a library: %w", err)
		}
		l.handles = append(l.handles, handle)
	}
	return nil
}

func (l *libraries) lookup(name string) (uintptr, bool) {
	l.used = true
	for _, handle := range l.handles {
		if address, err := purego.Dlsym(handle, name); err == nil {
			return address, true
		}
	}
	for _, open := range [...]func() (uintptr, error){libc, libm, libpthread} {
		if handle, err := open(); err == nil {
			if address, err := purego.Dlsym(handle, name); err == nil {
				return address, true
			}
		}
	}
	return 0, false
}

// flush writes what C's stdout holds, which Go's exit would lose.
func (l *libraries) flush() {
	if l.used {
		flushStdout()()
	}
}

var flushStdout = sync.OnceValue(func() func() {
	var c libraries
	fflush, _ := c.lookup("fflush")
	stdout, _ := c.lookup("stdout")
	return func() { purego.SyscallN(fflush, *at[uintptr](stdout)) }
})

func (l *libraries) close() {
	for _, handle := range l.handles {
		_ = purego.Dlclose(handle) // fails only for a handle that is not open
	}
}
