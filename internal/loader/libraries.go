//go:build linux && (amd64 || arm64)

package loader

import (
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/cmmc/cmmc/internal/hostc"
	"github.com/cmmc/cmmc/internal/libc"

	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/internal/object/elf"
	"github.com/cmmc/cmmc/rts"
)

// libraries are the shared libraries of a module.
type libraries struct {
	// handle is that of the only library or, if that is not all there is to say to ld.so, of a proxy.
	handle    uintptr
	proxy     string   // its path
	file      *os.File // which stays open, so that a debugger finds nothing else at that path
	dsoHandle uintptr  // under which the module's handlers are registered with C
	used      bool
	refusal   error // why a name that exists was not bound
}

// bind opens the libraries of a mapping, and calls fill to relocate it. If the libraries can see the
// mapping, that happens before their constructors run. Libraries that a whole program opens can see it too.
func (l *libraries) bind(m *mapping, linkage Linkage, isProgram bool, fill func() error) (err error) {
	o := m.image.Object
	m.threadData.needed = linkage.Libraries
	if id := o.Lookup(rts.DSOHandle); id != 0 {
		l.dsoHandle = m.address(id)
	}
	count, offers := len(linkage.Libraries), len(linkage.Offered) > 0
	global := isProgram && (count > 0 || offers) && m.image.Imports("dlopen")
	switch {
	case hostc.Static():
		err = fill()
	case global, count > 1, count == 1 && offers, slices.ContainsFunc(askWhoCalls[:], m.image.Imports):
		err = l.openProxy(m, linkage, global, fill)
	case count == 1:
		if l.handle, err = hostc.Open(linkage.Libraries[0], hostc.Now); err != nil {
			return fmt.Errorf("cannot load a library: %w", err)
		}
		err = fill()
	default:
		err = fill()
	}
	if l.refusal != nil {
		return l.refusal
	}
	return err
}

// lookup finds a name as ld.so would for an executable: in preloaded libraries and the host, whose
// copy of a variable is the one in use, then in the module's libraries, then in the C library.
func (l *libraries) lookup(name string) (uintptr, bool) { return l.resolve(&object.Symbol{Name: name}) }

// resolve is lookup, but opens no more of the C library for a weak symbol, as an executable would not.
func (l *libraries) resolve(s *object.Symbol) (uintptr, bool) {
	if hostc.Static() {
		if s.Weak {
			return 0, false
		}
		return findFreestanding(s.Name)
	}
	l.used = true
	if i := slices.Index(askWhoCalls[:], s.Name); i >= 0 && l.proxy != "" {
		return at[linkMap](l.handle).base + elf.ForwarderOffset(i), true
	}
	address, found := hostc.Symbol(hostc.Default, s.Name)
	// Blocks of malloc pass between the process and the module, so a later library must not replace it.
	if l.handle != 0 && (!found || isInCLibrary(address) && !libc.Is(s.Name, libc.Allocator)) {
		if own, ok := hostc.Symbol(l.handle, s.Name); ok {
			address, found = own, true
		}
	}
	for i := 0; !found && !s.Weak && i < len(cLibraries); i++ {
		if handle, err := cLibraries[i](); err == nil {
			address, found = hostc.Symbol(handle, s.Name)
		}
	}
	if found && isThreadLocal(address) != s.ThreadLocal {
		l.refusal = &object.ThreadLocalError{Name: s.Name, IsThreadLocal: !s.ThreadLocal}
		return 0, false
	}
	return address, found
}

// flush writes what C's stdout holds, which Go's exit would lose.
func (l *libraries) flush() {
	if l.used {
		flushStdout()()
	}
}

var flushStdout = sync.OnceValue(func() func() {
	fflush, stdout := cSymbol("fflush"), cSymbol("stdout")
	return func() { hostc.Call(fflush, *at[uintptr](stdout)) }
})

// knowsModule reports whether C holds addresses in the module, until close.
func (l *libraries) knowsModule() bool { return l.dsoHandle != 0 || l.proxy != "" }

// runHandlers runs the module's atexit handlers, and drops those for quick_exit and fork.
func (l *libraries) runHandlers() {
	if l.dsoHandle != 0 {
		hostc.Call(cSymbol("__cxa_finalize"), l.dsoHandle)
	}
}

// close runs the module's handlers and the libraries' destructors. It reports whether the module can
// be unmapped, which it cannot while a library that is bound to it stays open for another user.
func (l *libraries) close() (released bool) {
	if l.dsoHandle != 0 || l.handle != 0 {
		defer l.flush()
	}
	l.runHandlers()
	if l.handle != 0 {
		hostc.Close(l.handle)
	}
	l.handle, l.dsoHandle = 0, 0
	if l.proxy != "" && !isOpen(l.proxy) {
		l.proxy = ""
	}
	if l.proxy == "" && l.file != nil {
		_ = l.file.Close() // it is only memory
		l.file = nil
	}
	return l.proxy == ""
}
