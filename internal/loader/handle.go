//go:build linux && (amd64 || arm64)

package loader

import "runtime"

// Handle is a reference to a [Module]. Functions from Lookup and the handles of importers refer to
// it, and the process's own tables do not. When Go's collector finds it unreachable, the module is
// closed.
type Handle struct {
	*Module
	imported []*Handle
	// callbacks are kept here, since the Go functions in them often refer to the handle.
	callbacks []*callback
}

// Closed returns a module that holds nothing.
func Closed() *Handle {
	m := new(Module)
	m.closed.Store(true)
	return &Handle{Module: m}
}

// closeWhenDropped needs process.mu.
func (h *Handle) closeWhenDropped() {
	if !h.plainC || h.guest != nil {
		h.pin() // C may keep a pointer into it, or its threads go on
	}
	h.cleanup = runtime.AddCleanup(h, (*Module).drop, h.Module)
}

// pin keeps the module until it is closed. It needs process.mu.
func (h *Handle) pin() { h.pinned = h }

// drop closes a module in which no call can be running.
func (m *Module) drop() {
	process.mu.Lock()
	m.callable = false
	process.mu.Unlock()
	_ = m.Close() // it never fails
}

// Address returns the address of a procedure or a data label that is not static. The collector cannot
// see who has that, so the module then stays until it is closed.
func (h *Handle) Address(name string) (uintptr, error) {
	process.mu.Lock()
	defer process.mu.Unlock()
	address, err := h.find(name)
	if err == nil {
		h.pin()
	}
	return address, err
}

// PlainC reports whether that is true of each [Proc] of the module and its imports.
func (m *Module) PlainC() bool { return m.plainC }
