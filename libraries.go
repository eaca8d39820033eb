package cmmc

import (
	"sync"

	"github.com/cmmc/cmmc/object"
)

func (o *Options) libraryPath() object.LibraryPath {
	return object.LibraryPath{Dirs: o.LibraryDirs, Sysroot: o.Sysroot}
}

// inLibrary returns a test for the names that C libraries define, which reads them when it is first
// used. Without the target's libc, any name may be one.
func (o *Options) inLibrary() func(name string) bool {
	names := sync.OnceValue(func() map[string]bool { return o.libraryPath().Names(object.Arch(o.Target), o.Libraries) })
	return func(name string) bool { return names()[name] || len(names()) == 0 }
}

func (o *Options) libraryFiles() ([]string, error) {
	var files []string
	for _, name := range o.Libraries {
		file, err := o.libraryPath().Find(object.Arch(o.Target), name)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}
