package object

import (
	"bytes"
	"cmp"
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// LibraryPath says where a target's shared libraries are.
type LibraryPath struct {
	Dirs    []string // searched first
	Sysroot string   // the root of the target's files, if it is not this machine's own
}

func (p LibraryPath) dirs(m *machine) []string {
	dirs := slices.Clone(p.Dirs)
	standard := [...]string{"/usr/local/lib", "/lib/" + m.triple, "/usr/lib/" + m.triple,
		"/lib64", "/usr/lib64", "/lib", "/usr/lib"}
	for _, dir := range standard {
		dirs = append(dirs, filepath.Join(p.Sysroot, dir))
	}
	if p.Sysroot == "" {
		dirs = append(dirs, "/usr/"+m.triple+"/lib") // where cross toolchains keep theirs
	}
	return dirs
}

// Find returns the file of a shared library for arch. The name is what follows -l for a C compiler,
// or a file's whole name, such as libz.so.1, or a path.
func (p LibraryPath) Find(arch Arch, name string) (string, error) {
	lib, err := p.open(machines[arch], name)
	if err != nil {
		return "", err
	}
	return filepath.Abs(lib.path) // dlopen would search for a bare name
}

// Names returns what libc, libm and the given libraries for arch define. It passes over any that it cannot find.
func (p LibraryPath) Names(arch Arch, libraries []string) map[string]bool {
	names := map[string]bool{}
	for _, name := range append([]string{libc, libm}, libraries...) {
		lib, err := p.open(machines[arch], name)
		if err != nil {
			continue
		}
		for s := range lib.all {
			if s.defined {
				names[string(s.name)] = true
			}
		}
	}
	return names
}

func (p LibraryPath) open(m *machine, name string) (*library, error) {
	if strings.Contains(name, "/") {
		return readLibrary(m, name)
	}
	file := strings.TrimPrefix(name, ":")
	exact := strings.HasSuffix(file, ".so") || strings.Contains(file, ".so.")
	if !exact {
		file = "lib" + name + ".so"
	}
	for _, dir := range p.dirs(m) {
		if lib, err := readLibrary(m, filepath.Join(dir, file)); err == nil {
			return lib, nil
		}
		if exact {
			continue
		}
		// The plain name may be a linker script, or be missing with the development package.
		for _, numbered := range numberedFiles(dir, file) {
			if lib, err := readLibrary(m, filepath.Join(dir, numbered)); err == nil {
				return lib, nil
			}
		}
	}
	return nil, fmt.Errorf("cannot find the shared library %s for %s", file, m.triple)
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

// library holds the raw tables of a shared library. debug/elf would build a record and a string
// for each of libc's thousands of symbols, which takes longer than compiling a small program.
type library struct {
	path, soname                    string
	named                           bool // it states its soname
	symbols, names, versions, nodes []byte
}

func readLibrary(m *machine, path string) (*library, error) {
	f, err := elf.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the shared library %s: %w", path, err)
	}
	defer f.Close()
	if f.Type != elf.ET_DYN || f.Class != elf.ELFCLASS64 || f.Machine != m.elf {
		return nil, fmt.Errorf("%s is not a shared library for %s", path, m.triple)
	}
	read := func(s *elf.Section) (data []byte) {
		if s != nil && err == nil {
			data, err = s.Data()
		}
		return data
	}
	lib := &library{
		path: path, soname: filepath.Base(path),
		symbols: read(f.SectionByType(elf.SHT_DYNSYM)), names: read(f.Section(".dynstr")),
		versions: read(f.SectionByType(elf.SHT_GNU_VERSYM)), nodes: read(f.SectionByType(elf.SHT_GNU_VERDEF)),
	}
	for entry := range slices.Chunk(read(f.SectionByType(elf.SHT_DYNAMIC)), dynamicEntrySize) {
		if len(entry) == dynamicEntrySize && le.Uint64(entry) == uint64(elf.DT_SONAME) {
			lib.soname, lib.named = string(lib.name(le.Uint32(entry[8:]))), true
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the shared library %s: %w", path, err)
	}
	return lib, nil
}

func (l *library) name(offset uint32) []byte {
	name, _, _ := bytes.Cut(l.names[min(int(offset), len(l.names)):], []byte{0})
	return name
}

type librarySymbol struct {
	name    []byte
	defined bool
	kind    elf.SymType
	version uint16
}

// hiddenVersion marks an old version of a symbol, kept only for programs already linked.
const hiddenVersion = 0x8000

// all yields the symbols that a new program can use, and those that the library itself wants.
func (l *library) all(yield func(librarySymbol) bool) {
	for i := 1; i < len(l.symbols)/symbolSize; i++ {
		entry := l.symbols[i*symbolSize:]
		s := librarySymbol{name: l.name(le.Uint32(entry)), kind: elf.ST_TYPE(entry[4]), defined: le.Uint16(entry[6:]) != 0}
		if 2*i+2 <= len(l.versions) {
			s.version = le.Uint16(l.versions[2*i:])
		}
		if elf.ST_BIND(entry[4]) != elf.STB_LOCAL && s.version&hiddenVersion == 0 && !yield(s) {
			return
		}
	}
}

// version returns the name and hash of a version that the library defines; "" is none.
func (l *library) version(index uint16) (name string, hash uint32) {
	const nodeSize = 20 // Elf64_Verdef
	for node := l.nodes; index > globalVersion && len(node) >= nodeSize; {
		aux, next := int(le.Uint32(node[12:])), int(le.Uint32(node[16:]))
		if le.Uint16(node[4:]) == index && aux+4 <= len(node) {
			return string(l.name(le.Uint32(node[aux:]))), le.Uint32(node[8:])
		}
		if next == 0 || next > len(node) {
			break
		}
		node = node[next:]
	}
	return "", 0
}
