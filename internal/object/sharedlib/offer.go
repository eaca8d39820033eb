package sharedlib

import (
	"slices"

	"github.com/cmmc/cmmc/internal/object"
)

// Offered returns the symbols of o that it shows to ld.so, if it uses the given libraries. These are
// its C functions, and any other definition that a library uses and no library has. So a Cmm procedure
// or data that happens to be named malloc or stdout never takes the place of C's.
func (p Path) Offered(o *object.Object, cFunctions, libraries []string) ([]object.SymbolID, error) {
	var wanted map[string]bool
	if len(libraries) > 0 {
		s := p.newSearch(o.Platform)
		found, err := s.all(WithoutStandard(libraries))
		if err != nil {
			return nil, err
		}
		wanted = s.wanted(append(found, s.dependencies(found)...))
	}
	return offered(o, cFunctions, wanted), nil
}

// wanted returns the names that libraries use, and that neither they nor the C library define.
func (s *search) wanted(libraries []*library) map[string]bool {
	if len(libraries) == 0 {
		return nil
	}
	defined, wanted := map[string]bool{}, map[string]bool{}
	for _, lib := range append(s.standard(), libraries...) {
		lib.addDefinitions(defined)
	}
	for _, lib := range libraries {
		for symbol := range lib.all {
			if !symbol.defined && symbol.version <= GlobalVersion && !defined[string(symbol.name)] {
				wanted[string(symbol.name)] = true
			}
		}
	}
	return wanted
}

func offered(o *object.Object, cFunctions []string, wanted map[string]bool) (ids []object.SymbolID) {
	if len(cFunctions)+len(wanted) == 0 {
		return nil
	}
	isC := make(map[string]bool, len(cFunctions))
	for _, name := range cFunctions {
		isC[name] = true
	}
	for _, s := range o.Symbols {
		if s.InLibrary() {
			delete(isC, s.Name) // or ld.so would bind the import to it
		}
	}
	for i, s := range o.Symbols {
		if s.Section != object.Undefined && !s.Local && !s.ThreadLocal && (isC[s.Name] || wanted[s.Name]) {
			ids = append(ids, object.SymbolID(i))
		}
	}
	return ids
}

// Interposes reports whether one of cFunctions, or a symbol of the given libraries, takes the place
// of one of the C library's.
func (p Path) Interposes(platform *object.Platform, cFunctions, libraries []string) bool {
	s, names := p.newSearch(platform), map[string]bool{}
	for _, name := range cFunctions {
		names[name] = true
	}
	found, _ := s.all(WithoutStandard(libraries)) // linking reports what is missing
	for _, lib := range found {
		if !lib.asNeeded && !slices.Contains(Standard, lib.soname) {
			lib.addDefinitions(names)
		}
	}
	if len(names) == 0 {
		return false
	}
	for _, lib := range s.standard() {
		for symbol := range lib.all {
			if symbol.defined && names[string(symbol.name)] {
				return true
			}
		}
	}
	return false
}

// standard returns the parts of the C library that can be found.
func (s *search) standard() (libraries []*library) {
	for _, name := range Standard {
		found, _ := s.find(name)
		libraries = append(libraries, found...)
	}
	return libraries
}
