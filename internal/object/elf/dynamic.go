package elf

import (
	"cmp"
	"debug/elf"

	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/internal/object/sharedlib"
	"github.com/cmmc/cmmc/internal/wire"
)

// dynamicTables are the sections that the dynamic linker, or the static start-up code, reads.
type dynamicTables struct {
	*sharedlib.Binding
	symbolNames          []uint32
	symbolsIndex, relocs int // sections
	entries              []int64
}

// addDynamicTables adds the tables, which lie at their file offsets. Those that hold addresses are
// left for fill.
func (f *writer) addDynamicTables(im *object.Image, b *sharedlib.Binding, relocations int64, flags elf.DynFlag1) *dynamicTables {
	t, names := &dynamicTables{Binding: b}, stringTable{0}
	for _, id := range b.Symbols {
		t.symbolNames = append(t.symbolNames, names.add(im.Object.Symbols[id].Name))
	}
	needs, libraries := t.versionNeeds(&names)
	locate := func(tag elf.DynTag, index int) int {
		s := &f.sections[index]
		s.flags, s.address = elf.SHF_ALLOC, s.offset
		t.addEntry(tag, s.address)
		return index
	}
	count := int64(len(b.Symbols) + 1)
	namesIndex := locate(elf.DT_STRTAB, f.add(elfSection{name: ".dynstr", kind: elf.SHT_STRTAB, align: 1}, names))
	t.symbolsIndex = locate(elf.DT_SYMTAB, f.reserve(elfSection{
		name: ".dynsym", kind: elf.SHT_DYNSYM, size: count * symbolSize, link: namesIndex, info: 1, align: 8, entrySize: symbolSize,
	}))
	locate(elf.DT_HASH, f.write(elfSection{
		name: ".hash", kind: elf.SHT_HASH, link: t.symbolsIndex, align: 8, entrySize: 4,
	}, func(b []byte) []byte { return appendHashTable(b, t.Imports+1, t.exportNames(im.Object)) }))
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
	if flags&elf.DF_1_PIE != 0 {
		t.addEntry(elf.DT_DEBUG, 0)
	}
	t.addEntry(elf.DT_FLAGS, int64(elf.DF_BIND_NOW))
	t.addEntry(elf.DT_FLAGS_1, int64(elf.DF_1_NOW|flags))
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
	for _, lib := range t.Needed {
		soname := names.add(cmp.Or(lib.Path, lib.Soname))
		if !lib.Indirect {
			t.addEntry(elf.DT_NEEDED, int64(soname))
		}
		if len(lib.Versions) == 0 {
			continue
		}
		libraries, last = libraries+1, len(table)
		table = wire.Append16(table, 1, uint16(len(lib.Versions)))
		table = wire.Append32(table, soname, recordSize, uint32(recordSize*(1+len(lib.Versions))))
		for _, v := range lib.Versions {
			table = wire.Append32(wire.Append16(wire.Append32(table, elfHash(v.Name)), 0, v.Index), names.add(v.Name), recordSize)
		}
		clear(table[len(table)-4:])
	}
	if libraries > 0 {
		clear(table[last+recordSize-4:][:4])
	}
	return table, libraries
}

func (t *dynamicTables) appendVersions(b []byte) []byte {
	b = wire.Append16(wire.Append16(b, 0), t.Versions...)
	for range t.Symbols[t.Imports:] {
		b = wire.Append16(b, sharedlib.GlobalVersion)
	}
	return b
}

func (t *dynamicTables) exportNames(o *object.Object) (names []string) {
	for _, id := range t.Symbols[t.Imports:] {
		names = append(names, o.Symbols[id].Name)
	}
	return names
}

// appendHashTable appends a DT_HASH table for names, which are numbered from first.
func appendHashTable(b []byte, first int, names []string) []byte {
	buckets, chains := make([]uint32, 2*len(names)+1), make([]uint32, first+len(names))
	for i, name := range names {
		bucket := &buckets[elfHash(name)%uint32(len(buckets))]
		chains[first+i], *bucket = *bucket, uint32(first+i)
	}
	b = wire.Append32(b, uint32(len(buckets)), uint32(len(chains)))
	return wire.Append32(wire.Append32(b, buckets...), chains...)
}

// elfHash is the System V ABI's hash of a name.
func elfHash(name string) (hash uint32) {
	for _, c := range []byte(name) {
		hash = hash<<4 + uint32(c)
		hash = (hash ^ hash&0xf0000000>>24) & 0x0fffffff
	}
	return hash
}

// fill writes the symbols and relocations, once the image has its addresses.
func (t *dynamicTables) fill(f *writer, im *object.Image) {
	numbers := make([]uint32, len(im.Object.Symbols))
	b := f.contents(t.symbolsIndex)[:symbolSize]
	for i, id := range t.Symbols {
		numbers[id] = uint32(i + 1)
		b = f.appendObjectSymbol(b, t.symbolNames[i], &im.Object.Symbols[id])
	}
	b = f.contents(t.relocs)[:0]
	im.EachAddress(func(offset int64, symbol object.SymbolID, addend int64) {
		switch isThreadLocal := im.Object.Symbols[symbol].ThreadLocal; {
		case isThreadLocal && im.IsImported(symbol):
			b = appendRela(b, offset, numbers[symbol], f.platform.ELF.ThreadDescriptor, 0)
		case isThreadLocal:
			b = appendRela(b, offset, 0, f.platform.ELF.ThreadDescriptor, im.Offset(symbol))
		case !im.IsImported(symbol):
			b = appendRela(b, offset, 0, f.platform.ELF.Relative, im.Offset(symbol)+addend)
		case numbers[symbol] == 0: // a weak symbol in a static program
		case addend == 0:
			b = appendRela(b, offset, numbers[symbol], f.platform.ELF.GlobalData, 0)
		default:
			b = appendRela(b, offset, numbers[symbol], f.platform.ELF.Types[object.Abs64], addend)
		}
	})
}
