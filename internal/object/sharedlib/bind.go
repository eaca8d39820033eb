package sharedlib

import (
	"debug/elf"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cmmc/cmmc/internal/object"
)

// GlobalVersion is the version index of a symbol that has none.
const GlobalVersion = 1

// Binding is what an executable asks of shared libraries, and offers them.
type Binding struct {
	Needed   []NeededLibrary
	Symbols  []object.SymbolID // the imports, then the exports; ELF counts them from 1
	Imports  int
	Versions []uint16 // for each import
	// lastVersion is the highest index given to a version.
	lastVersion uint16
}

// NeededLibrary is one that the dynamic linker must load.
type NeededLibrary struct {
	Soname   string
	Path     string // by which it is loaded, if not by its soname
	Indirect bool   // another library loads it
	Versions []NeededVersion
}

// NeededVersion is a version of a library's symbols, and the executable's index for it.
type NeededVersion struct {
	Name  string
	Index uint16
}

// binder looks for an image's imports in one library after another, in the order of ld.so.
type binder struct {
	Binding
	object   *object.Object
	pending  map[string][]int // the imports not yet found, as indices into symbols
	opened   []*library
	fromHost func(name string) bool
}

// Needs says how an executable or a library is to join the libraries that it uses.
type Needs struct {
	Libraries  []string // besides the C library, named as for [Path.Find]
	ByPath     bool     // it needs those by their absolute paths, and not by their sonames
	CFunctions []string // the definitions that it offers to all
	// FromHost, if set, accepts the imports that may be left to the process which loads a library.
	FromHost func(name string) bool
}

// Bind finds the imports of an image in its libraries and in the C library.
func (p Path) Bind(im *object.Image, needs Needs) (*Binding, error) {
	b := &binder{object: im.Object, fromHost: needs.FromHost, pending: make(map[string][]int, len(im.Imported()))}
	b.Symbols, b.Imports, b.lastVersion = slices.Clone(im.Imported()), len(im.Imported()), GlobalVersion
	for i, id := range im.Imported() {
		name := im.Object.Symbols[id].Name
		b.pending[name] = append(b.pending[name], i)
		b.Versions = append(b.Versions, GlobalVersion)
	}
	s := p.newSearch(im.Object.Platform)
	libraries, err := s.all(needs.Libraries)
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
		if i := b.neededIndex(lib.soname); i >= 0 && needs.ByPath {
			b.Needed[i].Path = lib.path
		}
	}
	hasLibc, err := b.searchStandard(s)
	if err != nil {
		return nil, err
	}
	dependencies := s.dependencies(libraries)
	if !hasLibc {
		b.assumeStandard()
	} else if err := b.searchDependencies(dependencies); err != nil {
		return nil, err
	}
	wanted := s.wanted(append(libraries, dependencies...))
	b.Symbols = append(b.Symbols, offered(im.Object, needs.CFunctions, wanted)...)
	return &b.Binding, nil
}

// searchStandard searches libc, and as much more of the C library as the imports need.
func (b *binder) searchStandard(s *search) (hasLibc bool, _ error) {
	b.need(libc)
	for _, name := range Standard {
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
	direct := len(b.Needed)
	for _, lib := range dependencies {
		if err := b.search(lib); err != nil {
			return err
		}
	}
	for i := direct; i < len(b.Needed); i++ {
		b.Needed[i].Indirect = true
	}
	missing := b.missing()
	if b.fromHost != nil {
		missing = slices.DeleteFunc(missing, b.fromHost)
	}
	if len(missing) == 0 {
		return nil
	}
	known := map[string]bool{}
	for _, lib := range b.opened {
		lib.addDefinitions(known)
	}
	return &object.UndefinedError{Names: missing, Known: slices.Sorted(maps.Keys(known))}
}

// assumeStandard leaves the target's dynamic linker to find the imports, which cannot be checked.
func (b *binder) assumeStandard() {
	for _, name := range Standard {
		b.need(name)
	}
	for _, revision := range b.object.Platform.OS.Revised {
		for name := range strings.FieldsSeq(revision.Names) {
			for _, i := range b.pending[name] {
				b.Versions[i] = b.needVersion(libc, revision.Version)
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
		isThreadLocal := s.kind == elf.STT_TLS
		if isThreadLocal != b.object.Symbols[b.Symbols[imports[0]]].ThreadLocal {
			return &object.ThreadLocalError{Name: string(s.name), IsThreadLocal: isThreadLocal}
		}
		version := b.needVersion(lib.soname, lib.version(s.version))
		for _, i := range imports {
			b.Versions[i] = version
		}
		delete(b.pending, string(s.name))
	}
	return nil
}

func (b *binder) neededIndex(soname string) int {
	return slices.IndexFunc(b.Needed, func(n NeededLibrary) bool { return n.Soname == soname })
}

func (b *binder) need(soname string) *NeededLibrary {
	i := b.neededIndex(soname)
	if i < 0 {
		i = len(b.Needed)
		b.Needed = append(b.Needed, NeededLibrary{Soname: soname})
	}
	return &b.Needed[i]
}

// needVersion returns the executable's index for one of a library's versions.
func (b *binder) needVersion(soname, version string) uint16 {
	needed := b.need(soname)
	if version == "" {
		return GlobalVersion
	}
	for _, v := range needed.Versions {
		if v.Name == version {
			return v.Index
		}
	}
	b.lastVersion++
	needed.Versions = append(needed.Versions, NeededVersion{version, b.lastVersion})
	return b.lastVersion
}

func (b *binder) missing() []string {
	var names []string
	for _, id := range b.Symbols[:b.Imports] {
		if s := &b.object.Symbols[id]; !s.Weak && b.pending[s.Name] != nil {
			names = append(names, s.Name)
		}
	}
	return names
}
