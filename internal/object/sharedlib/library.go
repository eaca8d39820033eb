package sharedlib

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cmmc/cmmc/internal/object"
)

var le = binary.LittleEndian

const dynamicEntrySize = 16 // of Elf64_Dyn

// library holds the raw tables of a shared library. debug/elf would build a record and a string
// for each of libc's thousands of symbols, which takes longer than compiling a small program.
type library struct {
	path, soname                    string
	named                           bool     // it states its soname
	asNeeded                        bool     // a program needs it only if it uses one of its symbols
	dependencies                    []string // by soname
	runPath                         []string // where they are sought
	symbols, names, versions, nodes []byte
}

func readLibrary(platform *object.Platform, path string) (*library, error) {
	f, err := elf.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the shared library %s: %w", path, err)
	}
	defer f.Close()
	if f.Type != elf.ET_DYN || f.Class != elf.ELFCLASS64 || f.Machine != platform.ELF.Machine {
		return nil, fmt.Errorf("%s is not a shared library for %s", path, platform.OS.Triple)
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
		if len(entry) == dynamicEntrySize {
			lib.addEntry(elf.DynTag(le.Uint64(entry)), le.Uint32(entry[8:]))
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the shared library %s: %w", path, err)
	}
	return lib, nil
}

func (l *library) addEntry(tag elf.DynTag, name uint32) {
	switch tag {
	case elf.DT_SONAME:
		l.soname, l.named = string(l.name(name)), true
	case elf.DT_NEEDED:
		l.dependencies = append(l.dependencies, string(l.name(name)))
	case elf.DT_RUNPATH, elf.DT_RPATH:
		origin := filepath.Dir(l.path)
		dirs := strings.NewReplacer("$ORIGIN", origin, "${ORIGIN}", origin).Replace(string(l.name(name)))
		l.runPath = append(l.runPath, strings.Split(dirs, ":")...)
	}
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
	for i := 1; i < len(l.symbols)/elf.Sym64Size; i++ {
		entry := l.symbols[i*elf.Sym64Size:]
		s := librarySymbol{name: l.name(le.Uint32(entry)), kind: elf.ST_TYPE(entry[4]), defined: le.Uint16(entry[6:]) != 0}
		if 2*i+2 <= len(l.versions) {
			s.version = le.Uint16(l.versions[2*i:])
		}
		if elf.ST_BIND(entry[4]) != elf.STB_LOCAL && s.version&hiddenVersion == 0 && !yield(s) {
			return
		}
	}
}

// addDefinitions adds the names that the library defines to a set.
func (l *library) addDefinitions(names map[string]bool) {
	for s := range l.all {
		if s.defined {
			names[string(s.name)] = true
		}
	}
}

// version returns the name of a version that the library defines; "" is none.
func (l *library) version(index uint16) string {
	const nodeSize = 20 // Elf64_Verdef
	for node := l.nodes; index > GlobalVersion && len(node) >= nodeSize; {
		aux, next := int(le.Uint32(node[12:])), int(le.Uint32(node[16:]))
		if le.Uint16(node[4:]) == index && aux+4 <= len(node) {
			return string(l.name(le.Uint32(node[aux:])))
		}
		if next == 0 || next > len(node) {
			break
		}
		node = node[next:]
	}
	return ""
}
