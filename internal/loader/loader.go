//go:build linux && (amd64 || arm64)

package loader

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/cmmc/cmmc/internal/libc"
	"github.com/cmmc/cmmc/internal/loader/internal/gosymbols"
	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/internal/spelling"
)

// Module is loaded code and data.
type Module struct {
	closed atomic.Bool // entry_*.s reads it

	mapping
	procs   []Proc
	imports []*Module
	held    int // how many of the last imports are there only for procedures that replace its own
	thunks  []int
	library *libraries
	pool    *pool
	plainC  bool
	guest   *guest          // the runtime of a threaded module, or nil
	rows    object.SymbolID // the table from which its guest names its frames, or 0
	// usesThreadLocals is set if it names thread-local data, errno's address or one of the pthread functions.
	usesThreadLocals bool
	withdrawSymbols  func() // from Go's profiler, or nil

	// These are guarded by process.mu.
	slot      int     // in process.modules
	importers int     // unfreed modules that import this one
	callable  bool    // a function value has been made for it
	pinned    *Handle // keeps its handle reachable
	cleanup   runtime.Cleanup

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
	holding   map[*Module]bool // the modules that have replacements among their imports
	exporting map[*Module]bool // the modules that have pools of stacks for C
	retired   []*Module        // closed, and not yet freed
	bound     []*Module        // closed, but an open library has their addresses
	// retiredBytes counts the modules retired since the last sweep.
	retiredBytes int
	sweeper      alarm
}

func init() {
	process.holding = make(map[*Module]bool)
	process.exporting = make(map[*Module]bool)
	process.sweeper = alarm{delay: sweepDelay, ring: sweepLate}
}

// Load maps o, which it takes over.
func Load(o *object.Object, c Config) (*Handle, error) {
	if err := checkArch(o); err != nil {
		return nil, err
	}
	h := &Handle{Module: &Module{procs: c.Procs, plainC: c.PlainC, slot: -1, library: &libraries{}}, imported: slices.Clone(c.Imports)}
	if err := h.loadOrFree(o, c); err != nil {
		return nil, err
	}
	if c.IsRuntime {
		return h, h.guest.start()
	}
	return h, nil
}

func (h *Handle) loadOrFree(o *object.Object, c Config) error {
	process.mu.Lock()
	defer process.mu.Unlock()
	if err := h.load(o, c); err != nil {
		h.free()
		return err
	}
	h.closeWhenDropped()
	if h.guest != nil {
		h.guest.add(h)
	}
	return nil
}

// CheckHost returns an error if this system cannot run Cmm.
func CheckHost() error { return nil }

func checkArch(o *object.Object) error {
	if o.Platform.Arch.Name != runtime.GOARCH {
		return fmt.Errorf("cannot run %s code on %s", o.Platform.Arch.Name, runtime.GOARCH)
	}
	return o.Needs.CheckHost()
}

func (h *Handle) load(o *object.Object, c Config) (err error) {
	m := h.Module
	if process.stubs == nil {
		if process.stubs, err = newStubs(c.CompileStubs); err != nil {
			return err
		}
	}
	if m.pool, err = poolFor(c.StackBytes); err != nil {
		return err
	}
	for _, imported := range c.Imports {
		if imported.closed.Load() {
			return fmt.Errorf("cannot import: %w", imported.closedError())
		}
		imported.importers++
		m.guest = cmp.Or(m.guest, imported.guest)
		m.usesThreadLocals = m.usesThreadLocals || imported.usesThreadLocals
		m.imports = append(m.imports, imported.Module)
	}
	if c.IsRuntime {
		m.guest = &guest{runtime: h, ended: make(chan struct{})}
	}
	m.usesThreadLocals = m.usesThreadLocals || o.UsesThreadData()
	if m.guest != nil && !c.IsRuntime {
		m.rows = o.AddRowTable()
	}
	frames := addUnwindTable(o, c.Libraries, c.CalledByC)
	if m.mapping, err = newMapping(o); err != nil {
		return err
	}
	return m.library.bind(&m.mapping, c.Linkage, false, func() error { return h.link(c, frames) })
}

func (h *Handle) link(c Config, frames object.SymbolID) error {
	m := h.Module
	var thunkErr error
	err := m.fill(func(s *object.Symbol) (uintptr, bool) {
		name := s.Name
		f, ok := c.Funcs[name]
		if !ok || s.InLibrary() {
			return m.resolve(s)
		}
		address, err := h.addThunk(name, f, c.CompileStubs)
		thunkErr = errors.Join(thunkErr, err)
		return address, true
	})
	if undefined := (*object.UndefinedError)(nil); errors.As(err, &undefined) {
		undefined.Known = knownNames(c)
	}
	if err = errors.Join(thunkErr, err); err != nil {
		return err
	}
	m.registerFrames(frames)
	if err := firstProblem(c.Uses, func(use Use) string { return m.problem(use, c) }); err != nil {
		return err
	}
	if c.CalledByC {
		m.prepareForC()
	}
	return m.register()
}

func (m *Module) resolve(s *object.Symbol) (uintptr, bool) {
	name := s.Name
	for _, imported := range m.imports {
		if id := imported.symbol(name); id != 0 && !s.InLibrary() {
			m.importThreadLocal(s, imported, id)
			return imported.address(id), true
		}
	}
	if libc.Is(name, libc.GivesErrno) || strings.HasPrefix(name, "pthread_") {
		m.usesThreadLocals = true
	}
	switch {
	case strings.HasPrefix(name, guestStubPrefix) && m.guest != nil:
		return uintptr(process.stubs.mapping.pointer(name)), true
	case libc.Is(name, libc.Exits):
		return process.stubs.exit, true
	case name == "abort":
		return process.stubs.abort, true
	}
	return m.library.resolve(s)
}

func knownNames(c Config) []string {
	names := slices.Collect(maps.Keys(c.Funcs))
	for _, imported := range c.Imports {
		names = slices.AppendSeq(names, maps.Keys(imported.symbols))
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
	var shadow uintptr
	if m.image.Object.Debug && m.guest == nil {
		shadow, m.withdrawSymbols = gosymbols.Add(m.image.Object, len(code))
	}
	r.shadow.Store(shadow)
	r.start.Store(addressOf(code))
	r.size.Store(uintptr(len(code)))
	r.hasEnded.Store(0)
	r.rows.Store(0)
	if m.rows != 0 {
		r.rows.Store(m.address(m.rows))
	}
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
		m.byName = procsByName(m.procs)
	})
	return m.symbols[name]
}

// Definition reports whether the module defines a name, and describes it if it is a procedure.
func (m *Module) Definition(name string) (*Proc, bool) {
	process.mu.Lock()
	defer process.mu.Unlock()
	if m.closed.Load() || m.symbol(name) == 0 {
		return nil, false
	}
	return m.byName[name], true
}

func (m *Module) find(name string) (uintptr, error) {
	if m.closed.Load() {
		return 0, m.closedError()
	}
	id := m.symbol(name)
	if id == 0 {
		return 0, fmt.Errorf("the module does not define '%s'%s", name, spelling.DidYouMean(name, maps.Keys(m.symbols)))
	}
	if m.image.Object.Symbols[id].ThreadLocal {
		return 0, fmt.Errorf("'%s' is thread-local, and so has no one address", name)
	}
	return m.address(id), nil
}

func (m *Module) problem(use Use, c Config) string {
	if m.symbol(use.Name) != 0 {
		return use.problemWith(m.byName[use.Name])
	}
	if f, ok := c.Funcs[use.Name]; ok {
		if use.AsC {
			return "is a Go function, not a C one: use 'call'"
		}
		shape, _ := ShapeOf(reflect.TypeOf(f), nil) // it has been bound already
		described := shape.AsProc(use.Name)
		return use.problemWith(&described)
	}
	for _, imported := range m.imports {
		if imported.symbol(use.Name) != 0 {
			return use.problemWith(imported.byName[use.Name])
		}
	}
	if len(c.Libraries) == 0 { // which may hold Cmm
		return use.problemWith(&Proc{CEntry: true})
	}
	return ""
}
