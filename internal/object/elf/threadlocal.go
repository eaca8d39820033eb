package elf

import (
	"slices"

	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/internal/object/sharedlib"
)

// addThreadData returns the header of the new section, which is valid until the next is added.
func (f *writer) addThreadData(o *object.Object) *elfSection {
	header, data := sectionHeaders[object.ThreadData], &o.Sections[object.ThreadData]
	header.size, header.align = data.Len(), o.Alignment(object.ThreadData)
	index := f.reserve(header)
	copy(f.contents(index), data.Bytes)
	f.index[object.ThreadData] = index
	return &f.sections[index]
}

// ThreadLibrary returns a shared library that has the thread-local data of o, which ld.so will not see, and a TLS
// descriptor for each of the symbols. It also says where those lie in it.
func ThreadLibrary(o *object.Object, symbols []object.SymbolID, needed []string) (file []byte, descriptors []int64, err error) {
	library := &object.Object{Platform: o.Platform, Symbols: make([]object.Symbol, 1)}
	library.Sections[object.ThreadData] = o.Sections[object.ThreadData]
	for _, id := range symbols {
		library.AddSnippet(".Llocate", o.Platform.Arch.Locator.Snippet(), library.AddSymbol(o.Symbols[id]))
	}
	e := &executable{image: object.Survey(library)}
	imports := e.image.Imported()
	binding := &sharedlib.Binding{Symbols: imports, Imports: len(imports), Versions: slices.Repeat([]uint16{sharedlib.GlobalVersion}, len(imports))}
	for _, name := range needed {
		binding.Needed = append(binding.Needed, sharedlib.NeededLibrary{Soname: name})
	}
	file, err = e.write(binding)
	e.image.EachAddress(func(offset int64, _ object.SymbolID, _ int64) { descriptors = append(descriptors, offset) })
	return file, descriptors, err
}
