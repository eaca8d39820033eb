package driver

import (
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/cmmc/cmmc/internal/loader"
	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/internal/object/sharedlib"
)

func (o *Options) libraryPath() sharedlib.Path {
	path := sharedlib.Path{Dirs: o.LibraryDirs, Sysroot: o.Sysroot}
	if o.Sysroot == "" {
		path.Dirs = slices.Concat(path.Dirs,
			filepath.SplitList(os.Getenv("LIBRARY_PATH")), filepath.SplitList(os.Getenv("LD_LIBRARY_PATH")))
	}
	return path
}

// inLibrary returns a test for the names that C libraries define, which reads them when it is first
// used. Without the target's libc, any name may be one.
func (o *Options) inLibrary() func(name string) bool {
	names := sync.OnceValue(o.libraryNames)
	return func(name string) bool { return names()[name] || len(names()) == 0 }
}

func (o *Options) libraryNames() map[string]bool {
	return o.libraryPath().Names(o.platform(), o.Libraries)
}

func (o *Options) libraryFiles() ([]string, error) {
	return o.libraryPath().Find(o.platform(), o.Libraries)
}

func (o *Options) offered(u *unit, linked *object.Object) ([]object.SymbolID, error) {
	return o.libraryPath().Offered(linked, u.cFunctions, o.Libraries)
}

// linkage says how a unit that runs in this process joins its libraries.
func (o *Options) linkage(u *unit, linked *object.Object) (loader.Linkage, error) {
	files, err := o.libraryFiles()
	if err != nil {
		return loader.Linkage{}, err
	}
	offered, err := o.offered(u, linked)
	return loader.Linkage{Libraries: files, Offered: offered}, err
}
