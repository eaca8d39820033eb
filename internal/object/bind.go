package object

import (
	"debug/elf"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// globalVersion is the version index of a symbol that has none.
const globalVersion = 1

// ThreadLocalError reports the use of a library's thread-local variable.
type ThreadLocalError struct{ Name string }

func (e *ThreadLocalError) Error() string {
	if e.Name == "errno" {
		return "errno is a thread-local variable; C's __errno_location() returns its address"
	}
	return e.Name + " is a thread-local variable, which only a C function can reach"
}

// binding is what an executable asks of shared libraries, and offers them.
type binding struct {
	needed   []neededLibrary
	symbols  []SymbolID // the imports, then the exports; ELF counts them from 1
	imports  int
	versions []uint16 // for each import
	// lastVersion is the highest index given to a version.
	lastVersion uint16
}

type neededLibrary struct {
	soname   string
	path     string // by which it is loaded, if not by its soname
	indirect bool   // another library loads it
	versions []neededVersion
}

type neededVersion struct {
	name  string
	index uint16
}

// binder looks for an image's imports in one library after another, in the order of ld.so.
type binder struct {
	binding
	object  *Object
	pending map[string][]int // the imports not yet found, as indices into symbols
	opened  []*library
}

func bind(im *Image, options *ExecutableOptions) (*binding, error) {
	b := &binder{object: im.Object, pending: make(map[string][]int, len(im.imports))}
	b.symbols, b.imports, b.lastVersion = slices.Clone(im.imports), len(im.imports), globalVersion
	for i, id := range im.imports {
		name := im.Object.Symbols[id].Name
		b.pending[name] = append(b.pending[name], i)
		b.versions = append(b.versions, globalVersion)
	}
	s := options.Path.newSearch(im.machine)
	libraries, err := s.all(options.Libraries)
	if err != nil {
		return nil, err
	}
	for _, lib := range libraries {
		if !lib.asNeeded {
			b.need(lib.soname)
		}
		if err := b.search(lib); err != nil {
			return nil, err
		}
		if i := b.neededIndex(lib.soname); i >= 0 && options.ByPath {
			b.needed[i].path = lib.path
		}
	}
	hasLibc, err := b.searchStandard(s)
	if err != nil {
		return nil, err
	}
	dependencies := s.dependencies(libraries)
	if !hasLibc {
		b.assumeStandard(im.Object.Arch)
	} else if err := b.searchDependencies(dependencies); err != nil {
		return nil, err
	}
	wanted := s.wanted(append(libraries, dependencies...))
	b.symbols = append(b.symbols, im.Object.offered(options.CFunctions, wanted)...)
	return &b.binding, nil
}

// searchStandard searches libc, and as much more of the C library as the imports need.
func (b *binder) searchStandard(s *search) (hasLibc bool, _ error) {
	b.need(libc)
	for _, name := range StandardLibraries {
		if name != libc && len(b.missing()) == 0 {
			break
		}
		found, err := s.find(name)
		if err != nil && name == libc && s.sysroot != "" {
			return false, fmt.Errorf("%w under %s", err, s.sysroot)
		}
		if err != nil && name == libc {
			return false, nil
		}
		for _, lib := range found {
			if err := b.search(lib); err != nil {
				return false, err
			}
		}
	}
	return true, nil
}

// searchDependencies is the last search, after which what is missing is an error.
func (b *binder) searchDependencies(dependencies []*library) error {
	direct := len(b.needed)
	for _, lib := range dependencies {
		if err := b.search(lib); err != nil {
			return err
		}
	}
	for i := direct; i < len(b.needed); i++ {
		b.needed[i].indirect = true
	}
	missing := b.missing()
	if missing == nil {
		return nil
	}
	known := map[string]bool{}
	for _, lib := range b.opened {
		lib.addDefinitions(known)
	}
	return &UndefinedError{Names: missing, Known: slices.Sorted(maps.Keys(known))}
}

// revisedInAMD64 gives the versions of the functions whose oldest one, which ld.so takes when none is
// named, has another interface. Every glibc for arm64 is newer than these changes.
var revisedInAMD64 = [...]struct{ version, names string }{
	{"GLIBC_2.3", "realpath"},
	{"GLIBC_2.3.2", `pthread_cond_init pthread_cond_destroy pthread_cond_signal pthread_cond_broadcast
		pthread_cond_wait pthread_cond_timedwait`},
	{"GLIBC_2.3.3", "nftw nftw64 timer_create timer_delete timer_gettime timer_settime timer_getoverrun"},
	{"GLIBC_2.3.4", `regexec sched_getaffinity sched_setaffinity pthread_getaffinity_np pthread_setaffinity_np
		pthread_attr_getaffinity_np pthread_attr_setaffinity_np`},
	{"GLIBC_2.14", "memcpy"},
	{"GLIBC_2.15", "posix_spawn posix_spawnp"},
}

// assumeStandard leaves the target's dynamic linker to find the imports, which cannot be checked.
func (b *binder) assumeStandard(arch Arch) {
	for _, name := range StandardLibraries {
		b.need(name)
	}
	if arch != AMD64 {
		return
	}
	for _, revision := range revisedInAMD64 {
		for name := range strings.FieldsSeq(revision.names) {
			for _, i := range b.pending[name] {
				b.versions[i] = b.needVersion(libc, revision.version)
			}
		}
	}
}

func (b *binder) search(lib *library) error {
	b.opened = append(b.opened, lib)
	for s := range lib.all {
		imports, wanted := b.pending[string(s.name)]
		if !wanted || !s.defined {
			continue
		}
		if s.kind == elf.STT_TLS {
			return &ThreadLocalError{string(s.name)}
		}
		version := b.needVersion(lib.soname, lib.version(s.version))
		for _, i := range imports {
			b.versions[i] = version
		}
		delete(b.pending, string(s.name))
	}
	return nil
}

func (b *binder) neededIndex(soname string) int {
	return slices.IndexFunc(b.needed, func(n neededLibrary) bool { return n.soname == soname })
}

func (b *binder) need(soname string) *neededLibrary {
	i := b.neededIndex(soname)
	if i < 0 {
		i, b.needed = len(b.needed), append(b.needed, neededLibrary{soname: soname})
	}
	return &b.needed[i]
}

// needVersion returns the executable's index for one of a library's versions.
func (b *binder) needVersion(soname, version string) uint16 {
	needed := b.need(soname)
	if version == "" {
		return globalVersion
	}
	for _, v := range needed.versions {
		if v.name == version {
			return v.index
		}
	}
	b.lastVersion++
	needed.versions = append(needed.versions, neededVersion{version, b.lastVersion})
	return b.lastVersion
}

func (b *binder) missing() []string {
	var names []string
	for _, id := range b.symbols[:b.imports] {
		if s := &b.object.Symbols[id]; !s.Weak && b.pending[s.Name] != nil {
			names = append(names, s.Name)
		}
	}
	return names
}
