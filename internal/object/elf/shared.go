package elf

import (
	"debug/elf"

	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/internal/object/sharedlib"
)

// LibraryOptions says how to link a shared library.
type LibraryOptions struct {
	sharedlib.Needs
	Path sharedlib.Path
	// Permanent keeps dlclose from unmapping the library, for one whose code may run afterwards.
	Permanent  bool
	Destructor object.SymbolID // a C function, or 0
}

// SharedLibrary writes a linked object, which it changes, as a shared library. Its own uses of its
// definitions are bound at once, so nothing can replace them.
func SharedLibrary(o *object.Object, options LibraryOptions) ([]byte, error) {
	e := new(executable)
	if options.Permanent {
		e.flags = elf.DF_1_NODELETE
	}
	if o.Needs != 0 {
		e.hooks = append(e.hooks, hook{elf.DT_INIT_ARRAY, elf.DT_INIT_ARRAYSZ, addArrayOf(o, addCPUConstructor(o))})
	}
	if options.Destructor != 0 {
		e.hooks = append(e.hooks, hook{elf.DT_FINI_ARRAY, elf.DT_FINI_ARRAYSZ, addArrayOf(o, options.Destructor)})
	}
	e.image = object.Survey(o)
	options.Libraries = sharedlib.WithoutStandard(options.Libraries)
	binding, err := options.Path.Bind(e.image, options.Needs)
	if err != nil {
		return nil, err
	}
	return e.write(binding)
}
