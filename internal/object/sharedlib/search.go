// Package sharedlib finds ELF shared libraries as a C toolchain and the dynamic linker would, and binds
// a program's imports to them.
package sharedlib

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cmmc/cmmc/internal/object"
)

const libc = "libc.so.6"

// Standard make up the C library, and need no -l. Since glibc 2.34, all but the first two are empty.
var Standard = []string{libc, "libm.so.6", "libpthread.so.0", "libdl.so.2", "librt.so.1", "libutil.so.1"}

// WithoutStandard returns the names that do not stand for the C library.
func WithoutStandard(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == "c" || name == "m" || name == libc || name == "libm.so.6" })
}

// Path says where a target's shared libraries are.
type Path struct {
	Dirs    []string // searched first
	Sysroot string   // the root of the target's files, if it is not this machine's own
}

// Find returns the absolute paths of the shared libraries for a platform that names stand for, in order.
// A name is what follows -l for a C compiler, or a file's whole name, such as libz.so.1, or a path.
// It may lead to a linker script.
func (p Path) Find(platform *object.Platform, names []string) (files []string, err error) {
	names = WithoutStandard(names)
	if len(names) == 0 {
		return nil, nil
	}
	libraries, err := p.newSearch(platform).all(names)
	for _, lib := range libraries {
		files = append(files, lib.path)
	}
	return files, err
}

// Names returns what the C library and the given ones for a platform define. It passes over any that it cannot find.
func (p Path) Names(platform *object.Platform, libraries []string) map[string]bool {
	s, names := p.newSearch(platform), map[string]bool{}
	for _, name := range slices.Concat(Standard, libraries) {
		found, _ := s.find(name)
		for _, lib := range found {
			lib.addDefinitions(names)
		}
	}
	return names
}

// search finds libraries for one target.
type search struct {
	platform *object.Platform
	dirs     []string
	sysroot  string // absolute, or empty
	// scripts holds the linker scripts that the current name has led to. Each is read once, which
	// also ends a cycle.
	scripts []fs.FileInfo
}

func (p Path) newSearch(platform *object.Platform) *search {
	s := &search{platform: platform, dirs: slices.Clone(p.Dirs)}
	if p.Sysroot != "" {
		s.sysroot = absolute(p.Sysroot)
	}
	triple := platform.OS.Triple
	for _, dir := range [...]string{"/usr/local/lib/" + triple, "/usr/local/lib64", "/usr/local/lib",
		"/lib/" + triple, "/usr/lib/" + triple, "/lib64", "/usr/lib64", "/lib", "/usr/lib"} {
		s.dirs = append(s.dirs, filepath.Join(s.sysroot, dir))
	}
	if p.Sysroot == "" {
		s.dirs = append(s.dirs, "/usr/"+triple+"/lib") // where cross toolchains keep theirs
	}
	return s
}

func absolute(path string) string {
	whole, _ := filepath.Abs(path) // fails only without a working directory, where path names nothing
	return whole
}

// all finds the libraries for a list of names, each once.
func (s *search) all(names []string) (libraries []*library, err error) {
	for _, name := range names {
		found, err := s.find(name)
		if err != nil {
			return nil, err
		}
		for _, lib := range found {
			i := slices.IndexFunc(libraries, func(l *library) bool { return l.path == lib.path })
			if i < 0 {
				libraries = append(libraries, lib)
			} else if !lib.asNeeded {
				libraries[i].asNeeded = false
			}
		}
	}
	return libraries, nil
}

// find returns at least one library, or an error.
func (s *search) find(name string) (found []*library, err error) {
	s.scripts = nil
	if strings.Contains(name, "/") {
		found, err = s.openPath(name)
	} else {
		found, err = s.byName(name)
	}
	if err == nil && len(found) == 0 {
		err = fmt.Errorf("the linker script for %s leads to no shared library", name)
	}
	return found, err
}

// openPath is open for a path that a user gave. As ld does, it names a library that has no soname by that path.
func (s *search) openPath(path string) ([]*library, error) {
	found, err := s.open(path)
	if len(found) == 1 && !found[0].named && found[0].path == s.resolve(path) {
		found[0].soname = path
	}
	return found, err
}

func (s *search) byName(name string) ([]*library, error) {
	file, exact := strings.CutPrefix(name, ":")
	exact = exact || strings.HasSuffix(file, ".so") || strings.Contains(file, ".so.")
	if !exact {
		file = "lib" + name + ".so"
	}
	var scriptErr error
	for _, dir := range s.dirs {
		found, err := s.open(filepath.Join(dir, file))
		if err == nil {
			return found, nil
		}
		if _, isScript := errors.AsType[*scriptError](err); isScript {
			scriptErr = cmp.Or(scriptErr, err)
		}
		if exact {
			continue
		}
		// The plain name is missing without the development package.
		for _, numbered := range numberedFiles(s.resolve(dir), file) {
			if found, err := s.open(filepath.Join(dir, numbered)); err == nil {
				return found, nil
			}
		}
	}
	return nil, cmp.Or(scriptErr, fmt.Errorf("cannot find the shared library %s for %s", file, s.platform.OS.Triple))
}

// open returns the shared library at path, or those that a linker script there names.
func (s *search) open(path string) ([]*library, error) {
	file := s.resolve(path)
	lib, err := readLibrary(s.platform, file)
	if err == nil {
		if !lib.named {
			lib.soname = filepath.Base(path)
		}
		return []*library{lib}, nil
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return s.openScript(file, err)
}

// dependencies returns those that can be found of all that libraries need, and that are not among
// them or standard, in the order in which ld.so loads them.
func (s *search) dependencies(libraries []*library) []*library {
	all, seen := slices.Clone(libraries), map[string]bool{}
	for _, name := range Standard {
		seen[name] = true
	}
	for _, lib := range libraries {
		seen[lib.soname] = true
	}
	for i := 0; i < len(all); i++ {
		inner := search{platform: s.platform, sysroot: s.sysroot, dirs: slices.Concat(all[i].runPath, s.dirs)}
		for _, name := range all[i].dependencies {
			if !seen[name] {
				found, _ := inner.find(name) // the system that runs the program may have it
				seen[name] = true
				all = append(all, found...)
			}
		}
	}
	return all[len(libraries):]
}

// inSysroot returns the part of an absolute path that follows the sysroot.
func (s *search) inSysroot(path string) (rest string, inside bool) {
	if s.sysroot == "" {
		return "", false
	}
	return strings.CutPrefix(path, s.sysroot+string(filepath.Separator))
}

// resolve makes path absolute. Under the sysroot it follows symbolic links as if that were the root.
func (s *search) resolve(path string) string {
	const maxLinks = 40
	path = absolute(path)
	rest, inside := s.inSysroot(path)
	if !inside {
		return path
	}
	done, pending := "/", strings.Split(filepath.ToSlash(rest), "/")
	for links := 0; len(pending) > 0; {
		next := filepath.Join(done, pending[0])
		pending = pending[1:]
		target, err := os.Readlink(filepath.Join(s.sysroot, next))
		if err != nil {
			done = next
			continue
		}
		links++
		if links > maxLinks {
			return ""
		}
		if strings.HasPrefix(target, "/") {
			done, target = "/", strings.TrimPrefix(target, s.sysroot+"/")
		}
		pending = append(strings.Split(target, "/"), pending...)
	}
	return filepath.Join(s.sysroot, done)
}

// numberedFiles returns the names in dir that add a version to name, the newest first.
func numberedFiles(dir, name string) []string {
	entries, _ := os.ReadDir(dir) // most of the directories searched do not exist
	var files []string
	for _, e := range entries {
		if version, ok := strings.CutPrefix(e.Name(), name+"."); ok && strings.Trim(version, ".0123456789") == "" {
			files = append(files, e.Name())
		}
	}
	major := func(file string) string {
		number, _, _ := strings.Cut(file[len(name)+1:], ".")
		return fmt.Sprintf("%20s", number)
	}
	slices.SortStableFunc(files, func(a, b string) int { return cmp.Compare(major(b), major(a)) })
	return files
}
