//go:build linux && (amd64 || arm64)

package loader

import (
	"golang.org/x/sys/unix"

	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/rts"
)

// Mapped is the memory of a whole program that something other than the processor runs.
type Mapped struct {
	Argv   uintptr // a null-terminated array of C strings
	Thread uintptr // rts.ThreadSize bytes, with their guard

	mapping
	library      libraries
	thread, args []byte
}

// Map loads o, which it takes over, with the program's arguments and its first thread. It calls ready
// once the memory is filled, and before a library can call into it.
func Map(o *object.Object, linkage Linkage, args []string, ready func(*Mapped)) (_ *Mapped, err error) {
	m := &Mapped{}
	defer func() {
		if err != nil {
			m.Close()
		}
	}()
	if m.mapping, err = newMapping(o); err != nil {
		return nil, err
	}
	if m.args, err = cStrings(args); err != nil {
		return nil, err
	}
	if m.thread, err = mapThread(defaultStackBytes); err != nil {
		return nil, err
	}
	m.Argv, m.Thread = addressOf(m.args), addressOf(m.thread)
	return m, m.library.bind(&m.mapping, linkage, true, func() error {
		defer ready(m)
		return m.fill(m.library.resolve)
	})
}

// Address returns where a symbol that the object defines lies.
func (m *Mapped) Address(id object.SymbolID) uintptr { return m.address(id) }

// Overflows reports whether a fault at address is the thread's stack running into its guard.
func (m *Mapped) Overflows(address uintptr) bool { return overflows(m.Thread, address) }

// RunHandlers runs the program's atexit handlers.
func (m *Mapped) RunHandlers() { m.library.runHandlers() }

// CloseLibraries runs the handlers, and then the libraries' destructors.
func (m *Mapped) CloseLibraries() { m.library.close() }

// IsKnownToC reports whether C has addresses in the memory, as it has after a run that did not finish.
func (m *Mapped) IsKnownToC() bool { return m.library.knowsModule() }

// Close frees the memory, unless a library that stays open has addresses in it.
func (m *Mapped) Close() {
	if !m.library.close() {
		return
	}
	m.unmap()
	_, _ = unix.Munmap(m.thread), unix.Munmap(m.args) // these fail only for what was never mapped
}

func overflows(thread, address uintptr) bool {
	return address-thread-rts.StackGuard < rts.StackStart-rts.StackGuard
}
