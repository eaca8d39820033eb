package interp

import (
	"os"
	"os/signal"
	"runtime"
	"slices"
	"sync"
	"syscall"
)

// forwardSignalName is a C function of the runtime's, (number, handler), whose work the interpreter does. From then
// on the signal calls the handler, or has its former effect if that is 0.
const forwardSignalName = "cmmc_forward_signal"

// forwarding holds a channel for each signal that a program has asked for.
type forwarding struct {
	function uint64
	mu       sync.Mutex
	channels map[uint64]chan os.Signal
}

func (p *program) entryAt(address uint64) *routine {
	isThere := func(e *cEntry) bool { return e.routine.addresses[e.routine.Symbol] == address }
	return p.entries[slices.IndexFunc(p.entries, isThere)].routine
}

func (p *program) forwardSignal(number, handler uint64) {
	f := &p.forwarding
	f.mu.Lock()
	defer f.mu.Unlock()
	switch arrivals := f.channels[number]; {
	case handler == 0 && arrivals != nil:
		f.stop(number)
	case handler != 0 && arrivals == nil && !p.stopped.Load():
		const mostWaiting = 64
		arrivals = make(chan os.Signal, mostWaiting)
		f.channels[number] = arrivals
		signal.Notify(arrivals, syscall.Signal(number))
		go p.callHandler(p.entryAt(handler), number, arrivals)
	}
}

func (p *program) callHandler(handler *routine, number uint64, arrivals chan os.Signal) {
	runtime.LockOSThread() // for good, since the runtime keeps data on it
	for range arrivals {
		if !p.activate(handler, &cFrame{ints: [8]uint64{number}}) {
			return
		}
	}
}

func (f *forwarding) stop(number uint64) {
	signal.Stop(f.channels[number])
	close(f.channels[number])
	delete(f.channels, number)
}

func (f *forwarding) stopAll() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for number := range f.channels {
		f.stop(number)
	}
}
