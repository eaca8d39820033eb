package interp

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/loader"
	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/internal/spelling"
	"github.com/cmmc/cmmc/lower/mach"
)

// Module stands in for a module of native code. It is a standalone program whose procedures Go calls.
type Module struct {
	*program
	closed  atomic.Bool
	symbols map[string]uint64
	procs   map[string]*loader.Proc
	// imports also has the modules that replace its procedures.
	imports    atomic.Pointer[[]*Module]
	start      *routine // see rts/host/interpreted.cmm
	stackBytes uint64
	threads    sync.Pool // of *[]uint64
}

// ModuleConfig says how to load a module.
type ModuleConfig struct {
	Target     *mach.Target
	Procs      []loader.Proc
	Funcs      map[string]any
	Imports    []*Module
	StackBytes int // or 0
}

// A stack is smaller than native code's, since Go's collector counts all of it as in use, and Go ends a
// program that cannot allocate it.
const (
	defaultStackBytes = 32 << 20
	maxStackBytes     = 1 << 30
)

// The procedures of rts/host/interpreted.cmm.
const (
	startName  = "cmmc_start_call"
	returnName = "cmmc_return_info"
)

// Load readies a module, and that of the stubs. Both have been checked and had their primitives expanded.
func Load(c ModuleConfig, loaded, stubs *ir.Module) (*Module, error) {
	stackBytes, err := loader.RoundStackSize(cmp.Or(c.StackBytes, defaultStackBytes))
	if err != nil {
		return nil, err
	}
	m := &Module{
		program: newProgram(c.Target, true), symbols: map[string]uint64{}, procs: map[string]*loader.Proc{},
		stackBytes: uint64(min(stackBytes, maxStackBytes)),
	}
	m.imports.Store(&c.Imports)
	im := newImage(m.program, c.Target.Platform, []*ir.Module{loaded, stubs})
	if err := im.addGoFunctions(c.Funcs); err != nil {
		return nil, err
	}
	err = im.loadStandalone(func(name string) (uint64, bool) {
		i := slices.IndexFunc(c.Imports, func(imported *Module) bool { return imported.symbols[name] != 0 })
		if i < 0 {
			return 0, false
		}
		return c.Imports[i].symbols[name], true
	})
	if err != nil {
		return nil, err
	}
	im.bind()
	for name, id := range im.visible {
		if _, isGo := c.Funcs[name]; im.Symbols[id].Section != object.Undefined && (!isGo || slices.ContainsFunc(c.Procs, named(name))) {
			m.symbols[name] = uint64(m.memory.Address(id))
		}
	}
	for i := range c.Procs {
		m.procs[c.Procs[i].Name] = &c.Procs[i]
	}
	m.start = m.ownPlaceAt(m.symbols[startName]).routine
	return m, nil
}

func named(name string) func(loader.Proc) bool {
	return func(p loader.Proc) bool { return p.Name == name }
}

// addGoFunctions gives a place to each that the image uses and does not define.
func (im *image) addGoFunctions(funcs map[string]any) error {
	for _, name := range slices.Sorted(maps.Keys(funcs)) {
		id, isUsed := im.visible[name]
		if !isUsed || im.Symbols[id].Section != object.Undefined {
			continue
		}
		function := reflect.ValueOf(funcs[name])
		shape, err := loader.ShapeOf(reflect.TypeOf(funcs[name]), nil)
		if err != nil {
			return fmt.Errorf("cannot bind %s to a Go function: %w", name, err)
		}
		if function.IsNil() {
			return fmt.Errorf("cannot bind %s to a nil function", name)
		}
		offset := im.addPlace(place{goFunction: &goFunction{shape, function}})
		im.Symbols[id].Section, im.Symbols[id].Offset = object.Text, int64(offset)
	}
	return nil
}

// placeAt looks in the module, and in all that it reaches.
func (m *Module) placeAt(address uint64) place {
	reached := []*Module{m}
	for i := 0; i < len(reached); i++ {
		if found := reached[i].ownPlaceAt(address); found != (place{}) {
			return found
		}
		for _, imported := range *reached[i].imports.Load() {
			if !slices.Contains(reached, imported) {
				reached = append(reached, imported)
			}
		}
	}
	return place{}
}

// IsClosed reports whether Close has been called.
func (m *Module) IsClosed() bool { return m.closed.Load() }

// Close makes later calls fail. Go's collector frees the memory.
func (m *Module) Close() error {
	m.closed.Store(true)
	m.alone.flush()
	return nil
}

// Definition reports whether the module defines a name, and describes it if it is a procedure.
func (m *Module) Definition(name string) (*loader.Proc, bool) {
	return m.procs[name], m.symbols[name] != 0
}

// Address returns that of a procedure or a data label.
func (m *Module) Address(name string) (uintptr, error) {
	switch {
	case m.closed.Load():
		return 0, loader.ErrClosed
	case m.symbols[name] == 0:
		return 0, fmt.Errorf("the module does not define '%s'%s", name, spelling.DidYouMean(name, maps.Keys(m.symbols)))
	}
	return uintptr(m.symbols[name]), nil
}

// Replace is cmmc.Module.Replace.
func (m *Module) Replace(name string, by *Module, replacement string) error {
	original, errOld := m.Address(name)
	target, errNew := by.Address(replacement)
	err, slot := cmp.Or(errOld, errNew), m.symbols[name+ir.ReplacementSuffix]
	if err == nil && slot == 0 {
		err = errors.New("it is not marked replaceable")
	}
	if err == nil {
		err = m.procs[name].ReplaceBy(by.procs[replacement])
	}
	if err != nil {
		return fmt.Errorf("cannot replace %s by %s: %w", name, replacement, err)
	}
	if target == original {
		target = 0
	}
	m.alone.mu.Lock()
	defer m.alone.mu.Unlock()
	imports := append(slices.Clip(*m.imports.Load()), by)
	m.imports.Store(&imports)
	atomic.StoreUint64(pointer[uint64](slot), uint64(target))
	return nil
}
