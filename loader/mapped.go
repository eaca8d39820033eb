package loader

import (
	"golang.org/x/sys/unix"

	"github.com/cmmc/cmmc/object"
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

// Map loads o, which it takes over, with the program's arguments and its first thread.
func Map(o *object.Object, libraryNames, args []string) (_ *Mapped, err error) {
	m := &Mapped{}
	defer func() {
		if err != nil {
			m.Close()
		}
	}()
	if err = m.library.open(libraryNames); err != nil {
		return nil, err
	}
	if m.mapping, err = mapObject(o, m.library.lookup); err != nil {
		return nil, err
	}
	if m.args, err = cStrings(args); err != nil {
		return nil, err
	}
	m.thread, err = mapThread(defaultStackBytes)
	m.Argv, m.Thread = addressOf(m.args), addressOf(m.thread)
	return m, err
}

// Address returns where a symbol that the object defines lies.
func (m *Mapped) Address(id object.SymbolID) uintptr { return m.address(id) }

// Overflows reports whether a fault at address is the thread's stack running into its guard.
func (m *Mapped) Overflows(address uintptr) bool { return overflows(m.Thread, address) }

// Close frees the memory.
func (m *Mapped) Close() {
	m.unmap()
	m.library.close()
	_, _ = unix.Munmap(m.thread), unix.Munmap(m.args) // these fail only for what was never mapped
}

func overflows(thread, address uintptr) bool {
	return address-thread-rts.StackGuard < rts.StackStart-rts.StackGuard
}
