package driver

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/object"
)

// unit is what is linked together: a compiled module, object files and perhaps the runtime.
type unit struct {
	module   *ir.Module // empty if there are only object files
	manifest manifest
	// cFunctions names the C functions of the program proper, once it is ready to run.
	cFunctions []string
	objects    []*object.Object
	names      []string // of the objects, for messages; "" is the module
}

var errNoModule = errors.New("there is no module to compile")

// survey reads the object files, and describes them and m without compiling.
func (o *Options) survey(m *ir.Module) (*unit, error) {
	if m == nil && len(o.Objects) == 0 {
		return nil, errNoModule
	}
	if m == nil {
		m = emptyModule()
	}
	if err := checkAllocator(m); err != nil {
		return nil, err
	}
	u := &unit{module: m, manifest: describe(m)}
	for _, path := range o.Objects {
		file, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		if err := u.addFile(path, file); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	return u, nil
}

func emptyModule() *ir.Module { return &ir.Module{Symbols: make([]ir.Symbol, 1)} }

func (o *Options) gather(m *ir.Module) (*unit, error) {
	u, err := o.survey(m)
	if err != nil {
		return nil, err
	}
	if err := u.compile(o); err != nil {
		return nil, err
	}
	u.manifest.chooseEntries(u.module, u.objects[0])
	u.manifest.Uses = u.uses()
	return u, nil
}

func (u *unit) compile(o *Options) error {
	m, err := o.withProfile(u.withReplaced(o, u.module))
	if err != nil {
		return err
	}
	var compiled *object.Object
	if o.ProfileGenerate != "" && len(m.Procs) > 0 {
		m, compiled, err = o.compileCounting(m)
	} else if extended := o.withCopies(m, u.manifest.Excerpts); extended != m {
		compiled, err = o.compile(u.withReplaced(o, extended))
	} else {
		compiled, err = o.compile(m)
	}
	if err != nil {
		return err
	}
	u.module = m
	u.prepend("", compiled)
	return nil
}

func (u *unit) prepend(name string, o *object.Object) {
	u.objects, u.names = slices.Insert(u.objects, 0, o), slices.Insert(u.names, 0, name)
}

func (u *unit) addFile(name string, file []byte) error {
	o, err := readObject(file)
	if err != nil {
		return err
	}
	u.objects, u.names = append(u.objects, o), append(u.names, name)
	return u.manifest.merge(o.Notes)
}

func (u *unit) link() (*object.Object, error) {
	if len(u.objects) == 1 {
		return u.objects[0], nil
	}
	linked, err := object.Link(u.objects...)
	return linked, u.locate(err)
}

// linkWithRows is link for a unit to which nothing more will be added.
func (u *unit) linkWithRows() (*object.Object, error) {
	linked, err := u.link()
	if err != nil {
		return nil, err
	}
	linked.DefineRowTable()
	linked.DefineRootTable()
	return linked, nil
}

// symbol returns the module's symbol of that name that other files see, or 0.
func (u *unit) symbol(name string) ir.SymbolID {
	return ir.SymbolID(max(0, slices.IndexFunc(u.module.Symbols, func(s ir.Symbol) bool {
		return s.Name == name && !s.Static
	})))
}
