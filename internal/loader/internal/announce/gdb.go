//go:build linux && (amd64 || arm64)

package announce

import "unsafe"

// These types and the two symbols are those of "JIT Compilation Interface" in gdb's manual.

type codeEntry struct {
	next, previous *codeEntry
	file           *byte
	size           uint64
}

type action uint32

const (
	registered action = iota + 1
	unregistered
)

//go:linkname descriptor __jit_debug_descriptor
var descriptor = struct {
	version         uint32
	action          action
	relevant, first *codeEntry
}{version: 1}

// notifyDebugger holds the breakpoint at which a debugger reads the descriptor.
//
//go:linkname notifyDebugger __jit_debug_register_code
//go:noinline
func notifyDebugger() {}

func notify(a action, e *codeEntry) {
	descriptor.action, descriptor.relevant = a, e
	notifyDebugger()
	descriptor.action, descriptor.relevant = 0, nil
}

func register(file []byte) *codeEntry {
	e := &codeEntry{next: descriptor.first, file: unsafe.SliceData(file), size: uint64(len(file))}
	if e.next != nil {
		e.next.previous = e
	}
	descriptor.first = e
	notify(registered, e)
	return e
}

func (e *codeEntry) unregister() {
	if e.previous != nil {
		e.previous.next = e.next
	} else {
		descriptor.first = e.next
	}
	if e.next != nil {
		e.next.previous = e.previous
	}
	notify(unregistered, e)
}
