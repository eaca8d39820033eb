package interp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"sync/atomic"

	"github.com/cmmc/cmmc/internal/frame"
	"github.com/cmmc/cmmc/internal/hostc"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/libc"
	"github.com/cmmc/cmmc/internal/loader"
	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/mach"
)

// program is what the machines of one run share.
type program struct {
	memory memory
	alone  *standalone // or nil if the process's C library serves it
	code   uint64      // the address of the text
	places []place     // for each word of the text
	hidden []hiddenData

	cConvention *abi.CConvention

	maxLocals, maxScratch int
	entries               []*cEntry
	exit, abort           uint64   // C functions that end the run instead of the process
	setjmps, longjmps     []uint64 // C functions whose work the interpreter does
	contextSwitches       []uint64 // C functions that would save or replace the interpreter's registers, or fork without Go's threads
	flush                 uint64
	forwarding            forwarding
	startsThreads         bool

	fence    atomic.Uint32
	machines atomic.Int32
	stopped  atomic.Bool
	outcome  chan outcome
}

func newProgram(target *mach.Target, isStandalone bool) *program {
	p := &program{cConvention: &target.Registers.C, outcome: make(chan outcome, 1)}
	if isStandalone {
		p.alone = new(standalone)
	}
	return p
}

// memory is where a program's image lies, and what C knows of it. [loader.Mapped] describes the methods.
type memory interface {
	Address(object.SymbolID) uintptr
	Overflows(address uintptr) bool
	RunHandlers()
	CloseLibraries()
	IsKnownToC() bool
	Close()
}

type outcome struct {
	result uint64
	err    error
}

// Run links modules, which have been checked and had their primitives expanded, and returns the
// result of the entry procedure, or the status that the program gave to C's exit. A program that
// goes wrong gives a [*loader.Fault].
func Run(ctx context.Context, c Config, modules ...*ir.Module) (uint64, error) {
	p := newProgram(c.Target, c.Standalone)
	im := newImage(p, c.Target.Platform, modules)
	entry := slices.IndexFunc(p.entries, func(e *cEntry) bool { return e.routine.Symbols[e.routine.Symbol].Name == c.Entry })
	if entry < 0 {
		return 0, fmt.Errorf("the program has no foreign \"C\" procedure '%s'", c.Entry)
	}
	p.startsThreads = slices.ContainsFunc(im.Symbols, func(s object.Symbol) bool { return libc.Is(s.Name, libc.StartsThread) })
	enter := im.mapInProcess
	if c.Standalone {
		enter = im.mapStandalone
	}
	argv, thread, err := enter(c)
	if err != nil {
		return 0, err
	}

	first := &cFrame{ints: [8]uint64{uint64(len(c.Args)), argv, thread}}
	go func() {
		runtime.LockOSThread() // for errno, and C's other thread-local data
		defer runtime.UnlockOSThread()
		if p.activate(p.entries[entry].routine, first) {
			p.runExitHandlers(0)
			p.finish(outcome{result: first.ints[0]})
		}
	}()
	defer context.AfterFunc(ctx, func() { p.finish(outcome{err: ctx.Err()}) })()
	end := <-p.outcome
	p.forwarding.stopAll()
	if p.machines.Load() == 0 && !p.startsThreads && !p.memory.IsKnownToC() { // otherwise C may still use the memory
		p.memory.Close()
		p.forgetEntries()
	}
	return end.result, end.err
}

func (p *program) forgetEntries() {
	for _, e := range p.entries {
		cEntries.Delete(addressOf(e))
	}
}

// runExitHandlers does what C's exit would, when called by the given number of machines. A
// library's destructors run only as it is unloaded, so they do not while anything else may be in it.
func (p *program) runExitHandlers(callers int32) {
	if p.startsThreads || p.machines.Load() > callers {
		p.memory.RunHandlers()
	} else {
		p.memory.CloseLibraries()
	}
}

// finish ends the run, unless it has ended.
func (p *program) finish(end outcome) {
	if !p.stopped.Swap(true) {
		if p.alone != nil {
			p.alone.flush()
		} else {
			hostc.Call(uintptr(p.flush), 0) // on this thread, which may hold a stream's lock
		}
		p.outcome <- end
	}
}

// A machine stops by panicking with one of these, or with Go's error for a bad address.
type (
	fault struct {
		kind   loader.FaultKind
		reason string
	}
	exit int32
	halt struct{} // the run has ended elsewhere
)

var stackOverflow = fault{loader.StackOverflow, loader.StackOverflow.Error()}

func trapped(trap ir.Trap) fault     { return fault{loader.KindOf(trap), trap.String()} }
func otherFault(reason string) fault { return fault{loader.OtherFault, reason} }

func badAddress(address uint64) fault {
	return fault{loader.BadAddress, fmt.Sprintf("bad address %#x", address)}
}

func (m *machine) poll() {
	if m.stop.Load() {
		panic(halt{})
	}
}

// activate runs a procedure that C has called, and reports whether it returned.
func (p *program) activate(r *routine, caller *cFrame) (returned bool) {
	m := &machine{program: p, locals: make([]variable, p.maxLocals), caller: caller, stop: &p.stopped}
	p.machines.Add(1)
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		cause := recover()
		var end outcome
		if cause != nil {
			end = m.explain(cause)
		}
		p.machines.Add(-1)
		if cause != nil {
			p.finish(end)
		}
	}()
	m.poll()
	m.enterFromC(r)
	m.run()
	return true
}

func (m *machine) explain(cause any) outcome {
	switch cause := cause.(type) {
	case halt:
		return outcome{}
	case exit:
		return outcome{result: uint64(cause)}
	case fault:
		return outcome{err: m.fault(cause)}
	case runtime.Error:
		// Go gives no address for a fault in the first page, so the machine keeps its own.
		var withAddress interface{ Addr() uintptr }
		if errors.As(cause, &withAddress) && m.memory.Overflows(withAddress.Addr()) {
			return outcome{err: m.fault(stackOverflow)}
		} else if withAddress != nil || cause.Error() == nilDereference {
			return outcome{err: m.fault(badAddress(m.touched))}
		}
	}
	return outcome{err: fmt.Errorf("internal error in the interpreter: %v", cause)}
}

const (
	nilDereference = "runtime error: invalid memory address or nil pointer dereference"
	maxFrames      = 16
)

// fault adds the statement that is running, and the calls that led to it.
func (m *machine) fault(cause fault) (f *loader.Fault) {
	f = &loader.Fault{Kind: cause.kind, Reason: cause.reason}
	defer func() { _ = recover() }() // the walk ends where the stack cannot be read
	if m.routine != nil {
		trace := &backtrace{machine: m, found: f}
		frame.Walk(trace, m.regs[ir.Sp], trace.add(place{routine: m.routine, call: m.at}, 0), 0)
	}
	return f
}

// backtrace is the stack of a machine, as [frame.Walk] sees it.
type backtrace struct {
	*machine
	found *loader.Fault
}

func (b *backtrace) Word(address uint64) (uint64, bool) { return b.load(ir.I64, address), true }

func (b *backtrace) Visit(returnAddress uint64) int32 {
	at := b.placeAt(returnAddress)
	switch {
	case at.routine == nil || len(b.found.Frames) == maxFrames:
		return frame.Unknown
	case at.call == entryPoint:
		return cmp.Or(frame.PushedSize(at.routine.Proc), frame.Unknown)
	case at.routine.Style == ir.CEntry && b.caller.stack == 0: // the start-up code
		return frame.Unknown
	}
	return b.add(at, at.routine.sites[at.call].returnSlot())
}

// add lists a statement, and gives the size of a frame of its procedure that starts at the given word.
func (b *backtrace) add(at place, start int) int32 {
	r := at.routine
	position := r.Sources.Position(r.Stmts[at.call].Pos)
	b.found.Frames = append(b.found.Frames, loader.Frame{Proc: r.name(), File: position.File, Line: position.Line})
	if r.Style == ir.CEntry {
		return frame.Unknown
	}
	return int32(r.incoming-start) * ir.WordSize
}
