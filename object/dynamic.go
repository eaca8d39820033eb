package object

import (
	"debug/elf"
	"fmt"
	"slices"
	"strings"
)

// globalVersion is the version index of a symbol that has none.
const globalVersion = 1

const (
	libc = "libc.so.6"
	libm = "libm.so.6"
)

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
	versions []neededVersion
}

type neededVersion struct {
	name  string
	hash  uint32
	index uint16
}

// binder looks for an image's imports in one library after another.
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
	for _, name := range options.Libraries {
		lib, err := options.Path.open(im.machine, name)
		if err != nil {
			return nil, err
		}
		if strings.Contains(name, "/") && !lib.named {
			lib.soname = name
		}
		if err := b.search(lib, true); err != nil {
			return nil, err
		}
	}
	b.exportWanted()
	for _, name := range [...]string{libc, libm} {
		if len(b.missing()) == 0 && name == libm {
			break
		}
		lib, err := options.Path.open(im.machine, name)
		if err != nil && options.Path.Sysroot != "" {
			return nil, fmt.Errorf("%w under %s", err, options.Path.Sysroot)
		}
		if err != nil {
			// Nothing can be checked, so the target's dynamic linker is left to find the rest.
			b.need(libc)
			b.need(libm)
			return &b.binding, nil
		}
		if err := b.search(lib, name == libc); err != nil {
			return nil, err
		}
	}
	if missing := b.missing(); missing != nil {
		return nil, &UndefinedError{Names: missing, Known: b.known()}
	}
	return &b.binding, nil
}

func (b *binder) search(lib *library, alwaysNeeded bool) error {
	b.opened = append(b.opened, lib)
	if alwaysNeeded {
		b.need(lib.soname)
	}
	for s := range lib.all {
		imports, wanted := b.pending[string(s.name)]
		if !wanted || !s.defined {
			continue
		}
		if s.kind == elf.STT_TLS {
			return fmt.Errorf("%s is a thread-local variable of %s, which only a C function can reach", s.name, lib.soname)
		}
		version := b.needVersion(lib, s.version)
		for _, i := range imports {
			b.versions[i] = version
		}
		delete(b.pending, string(s.name))
	}
	return nil
}

func (b *binder) need(soname string) *neededLibrary {
	i := slices.IndexFunc(b.needed, func(n neededLibrary) bool { return n.soname == soname })
	if i < 0 {
		i, b.needed = len(b.needed), append(b.needed, neededLibrary{soname: soname})
	}
	return &b.needed[i]
}

// needVersion returns the executable's index for one of the library's versions.
func (b *binder) needVersion(lib *library, version uint16) uint16 {
	needed := b.need(lib.soname)
	name, hash := lib.version(version)
	if name == "" {
		return globalVersion
	}
	for _, v := range needed.versions {
		if v.name == name {
			return v.index
		}
	}
	b.lastVersion++
	needed.versions = append(needed.versions, neededVersion{name, hash, b.lastVersion})
	return b.lastVersion
}

// exportWanted offers the libraries opened so far the symbols that they use and the program defines.
func (b *binder) exportWanted() {
	wanted := map[string]bool{}
	for _, lib := range b.opened {
		for s := range lib.all {
			if !s.defined {
				wanted[string(s.name)] = true
			}
		}
	}
	for i, s := range b.object.Symbols {
		if s.Section != Undefined && !s.Local && wanted[s.Name] {
			b.symbols = append(b.symbols, SymbolID(i))
		}
	}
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

func (b *binder) known() []string {
	var names []string
	for _, lib := range b.opened {
		for s := range lib.all {
			if s.defined {
				names = append(names, string(s.name))
			}
		}
	}
	return names
}

// dynamicTables are the sections that the dynamic linker, or the static start-up code, reads.
type dynamicTables struct {
	*binding
	symbolNames          []uint32
	symbolsIndex, relocs int // sections
	entries              []int64
}

// addDynamicTables adds the tables, which lie at their file offsets. Those that hold addresses are
// left for fill.
func (f *elfFile) addDynamicTables(im *Image, b *binding, relocations int64) *dynamicTables {
	t, names := &dynamicTables{binding: b}, stringTable{0}
	for _, id := range b.symbols {
		t.symbolNames = append(t.symbolNames, names.add(im.Object.Symbols[id].Name))
	}
	needs, libraries := t.versionNeeds(&names)
	locate := func(tag elf.DynTag, index int) int {
		s := &f.sections[index]
		s.flags, s.address = elf.SHF_ALLOC, s.offset
		t.addEntry(tag, s.address)
		return index
	}
	count := int64(len(b.symbols) + 1)
	namesIndex := locate(elf.DT_STRTAB, f.add(elfSection{name: ".dynstr", kind: elf.SHT_STRTAB, align: 1}, names))
	t.symbolsIndex = locate(elf.DT_SYMTAB, f.reserve(elfSection{
		name: ".dynsym", kind: elf.SHT_DYNSYM, size: count * symbolSize, link: namesIndex, info: 1, align: 8, entrySize: symbolSize,
	}))
	locate(elf.DT_HASH, f.write(elfSection{
		name: ".hash", kind: elf.SHT_HASH, link: t.symbolsIndex, align: 8, entrySize: 4,
	}, t.appendHash))
	if libraries > 0 {
		locate(elf.DT_VERSYM, f.write(elfSection{
			name: ".gnu.version", kind: elf.SHT_GNU_VERSYM, link: t.symbolsIndex, align: 2, entrySize: 2,
		}, t.appendVersions))
		locate(elf.DT_VERNEED, f.add(elfSection{
			name: ".gnu.version_r", kind: elf.SHT_GNU_VERNEED, link: namesIndex, info: libraries, align: 8,
		}, needs))
		t.addEntry(elf.DT_VERNEEDNUM, int64(libraries))
	}
	t.relocs = locate(elf.DT_RELA, f.reserve(elfSection{
		name: ".rela.dyn", kind: elf.SHT_RELA, size: relocations * relaSize, link: t.symbolsIndex, align: 8, entrySize: relaSize,
	}))
	t.addEntry(elf.DT_RELASZ, relocations*relaSize)
	t.addEntry(elf.DT_RELAENT, relaSize)
	t.addEntry(elf.DT_STRSZ, int64(len(names)))
	t.addEntry(elf.DT_SYMENT, symbolSize)
	t.addEntry(elf.DT_DEBUG, 0)
	t.addEntry(elf.DT_FLAGS, int64(elf.DF_BIND_NOW))
	t.addEntry(elf.DT_FLAGS_1, int64(elf.DF_1_NOW|elf.DF_1_PIE))
	t.addEntry(elf.DT_NULL, 0)
	return t
}

func (t *dynamicTables) addEntry(tag elf.DynTag, value int64) {
	t.entries = append(t.entries, int64(tag), value)
}

// versionNeeds names the needed libraries, and returns the table of those that have versions.
func (t *dynamicTables) versionNeeds(names *stringTable) (table []byte, libraries int) {
	const recordSize = 16 // of Elf64_Verneed and of Elf64_Vernaux; each ends with the distance to the next
	last := 0
	for _, lib := range t.needed {
		soname := names.add(lib.soname)
		t.addEntry(elf.DT_NEEDED, int64(soname))
		if len(lib.versions) == 0 {
			continue
		}
		libraries, last = libraries+1, len(table)
		table = append16(table, 1, uint16(len(lib.versions)))
		table = append32(table, soname, recordSize, uint32(recordSize*(1+len(lib.versions))))
		for _, v := range lib.versions {
			table = append32(append16(append32(table, v.hash), 0, v.index), names.add(v.name), recordSize)
		}
		clear(table[len(table)-4:])
	}
	if libraries > 0 {
		clear(table[last+recordSize-4:][:4])
	}
	return table, libraries
}

func (t *dynamicTables) appendVersions(b []byte) []byte {
	b = append16(append16(b, 0), t.versions...)
	for range t.symbols[t.imports:] {
		b = append16(b, globalVersion)
	}
	return b
}

// appendHash chains the exports, which are few, from a single bucket.
func (t *dynamicTables) appendHash(b []byte) []byte {
	previousExport := func(number int) uint32 {
		if number-1 > t.imports {
			return uint32(number - 1)
		}
		return 0
	}
	count := len(t.symbols) + 1
	b = append32(b, 1, uint32(count), previousExport(count))
	for number := range count {
		b = append32(b, previousExport(number))
	}
	return b
}

// fill writes the symbols and relocations, once the image has its addresses.
func (t *dynamicTables) fill(f *elfFile, im *Image) {
	numbers := make([]uint32, len(im.Object.Symbols))
	b := f.contents(t.symbolsIndex)[:symbolSize]
	for i, id := range t.symbols {
		numbers[id] = uint32(i + 1)
		b = f.appendObjectSymbol(b, t.symbolNames[i], &im.Object.Symbols[id])
	}
	b = f.contents(t.relocs)[:0]
	im.eachAddress(func(offset int64, symbol SymbolID, addend int64) {
		switch {
		case !im.needs[symbol].imported:
			b = appendRela(b, offset, 0, f.machine.relative, im.Offset(symbol)+addend)
		case numbers[symbol] == 0: // a weak symbol in a static program
		case addend == 0:
			b = appendRela(b, offset, numbers[symbol], f.machine.globalData, 0)
		default:
			b = appendRela(b, offset, numbers[symbol], f.machine.relocs[Abs64], addend)
		}
	})
}
