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
	Permanent bool
}

// SharedLibrary writes a linked object, which it changes, as a shared library. Its own uses of its
// definitions are bound at once, so nothing can replace them.
func SharedLibrary(o *object.Object, options LibraryOptions) ([]byte, error) {
	e := new(executable)
	if options.Permanent {
		e.flags = elf.DF_1_NODELETE
	}
	if o.Needs != 0 {
		e.checkArray = addCheckArray(o)
	}
	e.image = object.Survey(o)
	options.Libraries = sharedlib.WithoutStandard(options.Libraries)
	binding, err := options.Path.Bind(e.image, options.Needs)
	if err != nil {
		return nil, err
	}
	return e.write(binding)
}
