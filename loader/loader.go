// Package loader maps an object into this process and calls it. Package cmmc is its front door.
//
// A call runs on a thread of its own (a Cmm stack and a record, outside Go's heap), entered through
// the stubs of rts/host.cmm, which all modules share. The same file has the signal handler that
// turns a fault or a cancellation into a return.
package loader

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/object"
)

// ErrClosed is the error for using a module that has been closed.
var ErrClosed = errors.New("the module is closed")

// Proc describes a procedure to its callers.
type Proc struct {
	Name string
	// Params and Results are nil if they are unknown, as those of a low-level procedure are.
	Params, Results []cmm.Type
	CEntry          bool `json:",omitempty"`
	Reach           Reach
	// QuickStack is not 0 if it has no reach, and ends soon. It then bounds the bytes of stack that it needs.
	QuickStack int `json:",omitempty"`
}

// Reach is what a procedure, with all that it calls, may do besides computing.
type Reach uint8

// The kinds of reach.
const (
	CallsOut   Reach = 1 << iota // it calls Go functions
	MayWait                      // it calls C that may block or call back, or makes system calls
	UsesThread                   // it names a global register
	Anything   = CallsOut | MayWait | UsesThread
)

// Config says how to load an object. A symbol that it lacks is sought in Funcs, Imports, Libraries
// and the C library, in that order.
type Config struct {
	Procs     []Proc
	Uses      []Use
	CalledByC bool // some procedure is a C function
	Funcs     map[string]any
	Imports   []*Module
	Libraries []string // paths, or names for dlopen
	// CompileStubs compiles text that includes files of package rts, for this machine.
	CompileStubs func(text string) (*object.Object, error)
}

// Module is loaded code and data.
type Module struct {
	closed atomic.Bool // entry_*.s reads it

	mapping
	procs   []Proc
	imports []*Module
	thunks  []int
	library *libraries

	// These are guarded by process.mu.
	slot      int  // in process.modules
	importers int  // unfreed modules that import this one
	callable  bool // a function value has been made for it

	index   sync.Once
	symbols map[string]object.SymbolID
	byName  map[string]*Proc
}

// process is what all modules share, as they do the signal handlers.
var process struct {
	mu        sync.Mutex
	stubs     *stubs
	modules   []*Module // each has the range of code at the same index in stubs.ranges
	freeSlots []int
	// publishing holds the chore publish, once code that C can call has been loaded.
	publishing atomic.Uint64
	retired    []*Module // closed, and not yet freed
	// retiredBytes counts the modules retired since the last sweep.
	retiredBytes int
	sweepIsDue   bool
}

// Closed modules are worth a pause to free once they hold this much, or have waited this long.
const (
	sweepBytes = 512 << 10
	sweepDelay = time.Second
)

// Closed returns a module that holds nothing.
func Closed() *Module {
	m := new(Module)
	m.closed.Store(true)
	return m
}

// Load maps o, which it takes over.
func Load(o *object.Object, c Config) (*Module, error) {
	if err := checkArch(o); err != nil {
		return nil, err
	}
	m := &Module{procs: c.Procs, slot: -1, library: &libraries{}}
	process.mu.Lock()
	defer process.mu.Unlock()
	if err := m.load(o, c); err != nil {
		m.free()
		return nil, err
	}
	return m, nil
}

func checkArch(o *object.Object) error {
	if string(o.Arch) != runtime.GOARCH {
		return fmt.Errorf("cannot run %s code on %s", o.Arch, runtime.GOARCH)
	}
	return nil
}

func (m *Module) load(o *object.Object, c Config) (err error) {
	if process.stubs == nil {
		if process.stubs, err = newStubs(c.CompileStubs); err != nil {
			return err
		}
	}
	for _, imported := range c.Imports {
		if imported.closed.Load() {
			return fmt.Errorf("cannot import: %w", ErrClosed)
		}
		imported.importers++
		m.imports = append(m.imports, imported)
	}
	if err = m.library.open(c.Libraries); err != nil {
		return err
	}
	var thunkErr error
	m.mapping, err = mapObject(o, func(name string) (uintptr, bool) {
		f, ok := c.Funcs[name]
		if !ok {
			return m.resolve(name)
		}
		address, err := m.addThunk(name, f, c.CompileStubs)
		thunkErr = errors.Join(thunkErr, err)
		return address, true
	})
	if undefined := (*object.UndefinedError)(nil); errors.As(err, &undefined) {
		undefined.Known = knownNames(c)
	}
	if err = errors.Join(thunkErr, err); err != nil {
		return err
	}
	if err := m.checkUses(c); err != nil {
		return err
	}
	if c.CalledByC {
		if err := m.prepareForC(); err != nil {
			return err
		}
	}
	return m.register()
}

func (m *Module) resolve(name string) (uintptr, bool) {
	for _, imported := range m.imports {
		if id := imported.symbol(name); id != 0 {
			return imported.address(id), true
		}
	}
	switch name {
	case "exit", "_exit", "_Exit", "quick_exit":
		return process.stubs.exit, true
	case "abort":
		return process.stubs.abort, true
	}
	return m.library.lookup(name)
}

func knownNames(c Config) []string {
	var names []string
	for name := range c.Funcs {
		names = append(names, name)
	}
	for _, imported := range c.Imports {
		for name := range imported.symbols {
			names = append(names, name)
		}
	}
	return names
}

// register tells the signal handler where the module's code lies.
func (m *Module) register() error {
	p := &process
	switch last := len(p.freeSlots) - 1; {
	case last >= 0:
		m.slot, p.freeSlots = p.freeSlots[last], p.freeSlots[:last]
	case len(p.modules) == maxRanges:
		return fmt.Errorf("more than %d modules are loaded", maxRanges)
	default:
		m.slot, p.modules = len(p.modules), append(p.modules, nil)
	}
	p.modules[m.slot] = m
	code, r := m.span(object.Text), &p.stubs.ranges[m.slot]
	r.start.Store(addressOf(code))
	r.size.Store(uintptr(len(code)))
	p.stubs.rangeCount.Store(int64(len(p.modules)))
	return nil
}

// symbol returns the visible definition of that name, or 0.
func (m *Module) symbol(name string) object.SymbolID {
	m.index.Do(func() {
		m.symbols = make(map[string]object.SymbolID)
		for id, s := range m.image.Object.Symbols {
			if s.Section != object.Undefined && !s.Local {
				m.symbols[s.Name] = object.SymbolID(id)
			}
		}
		m.byName = make(map[string]*Proc, len(m.procs))
		for i := range m.procs {
			m.byName[m.procs[i].Name] = &m.procs[i]
		}
	})
	return m.symbols[name]
}

// Address returns the address of a procedure or a data label that is not static.
func (m *Module) Address(name string) (uintptr, error) {
	process.mu.Lock()
	defer process.mu.Unlock()
	return m.find(name)
}

func (m *Module) find(name string) (uintptr, error) {
	if m.closed.Load() {
		return 0, ErrClosed
	}
	id := m.symbol(name)
	if id == 0 {
		names := func(yield func(string) bool) {
			for name := range m.symbols {
				if !yield(name) {
					return
				}
			}
		}
		return 0, fmt.Errorf("the module does not define '%s'%s", name, cmm.DidYouMean(name, names))
	}
	return m.address(id), nil
}

// Close makes later calls fail with [ErrClosed], and frees the module once no call runs in it and
// no open module imports it.
func (m *Module) Close() error {
	p := &process
	p.mu.Lock()
	defer p.mu.Unlock()
	if m.closed.Swap(true) {
		return nil
	}
	m.library.flush()
	if m.importers == 0 {
		m.retire()
	}
	if p.retiredBytes >= sweepBytes {
		sweep()
	}
	return nil
}

func (m *Module) retire() {
	if !m.callable {
		m.free()
		return
	}
	process.retired = append(process.retired, m)
	process.retiredBytes += max(len(m.memory), pageSize)
	if !process.sweepIsDue {
		process.sweepIsDue = true
		time.AfterFunc(sweepDelay, func() {
			process.mu.Lock()
			defer process.mu.Unlock()
			process.sweepIsDue = false
			sweep()
		})
	}
}

// sweep frees the retired modules in which no call runs.
//
// Calls take no lock and count nothing: each notes its module in its record, and then tests closed.
// After a pause of all goroutines, every call has therefore either made its note visible or will
// see closed. A quick call makes no note, but cannot be paused, so it has ended.
func sweep() {
	runtime.ReadMemStats(new(runtime.MemStats)) // the shortest pause that the runtime offers
	running := runningSlots()
	retired := process.retired
	process.retired, process.retiredBytes = nil, 0
	for _, m := range retired {
		if slices.Contains(running, m.slot) {
			m.retire()
		} else {
			m.free()
		}
	}
}

func (m *Module) free() {
	p := &process
	if m.slot >= 0 {
		p.stubs.ranges[m.slot].size.Store(0)
		p.modules[m.slot] = nil
		p.freeSlots = append(p.freeSlots, m.slot)
	}
	m.unmap()
	m.library.close()
	releaseThunks(m.thunks)
	for _, imported := range m.imports {
		if imported.importers--; imported.importers == 0 && imported.closed.Load() {
			imported.retire()
		}
	}
	// Function values keep the Module itself alive.
	m.mapping, m.procs, m.imports, m.symbols, m.byName = mapping{}, nil, nil, nil, nil
}
