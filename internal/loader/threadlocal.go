//go:build linux && (amd64 || arm64)

package loader

import (
	"fmt"
	"os"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/cmmc/cmmc/internal/hostc"
	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/internal/object/elf"
	"github.com/cmmc/cmmc/internal/object/sharedlib"
)

// threadData is the thread-local data that a mapping defines and imports. Only ld.so can give each OS thread a copy.
// So a small library holds the data, ld.so fills that library's TLS descriptors, and the mapping gets copies of them.
type threadData struct {
	needed      []string // the libraries whose data it may import
	descriptors map[symbolKey]descriptor
	handle      uintptr
	file        *os.File
}

// symbolKey tells apart static symbols, which may share a name, by their offsets.
type symbolKey struct {
	name   string
	offset int64
}

func keyOf(s *object.Symbol) symbolKey { return symbolKey{s.Name, s.Offset} }

type descriptor [2]uintptr

func (t *threadData) add(s *object.Symbol, d descriptor) {
	if t.descriptors == nil {
		t.descriptors = map[symbolKey]descriptor{}
	}
	t.descriptors[keyOf(s)] = d
}

// importThreadLocal binds s to another module's definition, if either is thread-local.
func (m *Module) importThreadLocal(s *object.Symbol, from *Module, id object.SymbolID) {
	definition := &from.image.Object.Symbols[id]
	if s.ThreadLocal != definition.ThreadLocal {
		m.library.refusal = &object.ThreadLocalError{Name: s.Name, IsThreadLocal: definition.ThreadLocal}
	} else if s.ThreadLocal {
		m.threadData.add(s, from.threadData.descriptors[keyOf(definition)])
	}
}

func (m *mapping) bindThreadData() error {
	o, t := m.image.Object, &m.threadData
	var unbound []object.SymbolID
	for id := range object.SymbolID(len(o.Symbols)) {
		s := &o.Symbols[id]
		_, isBound := t.descriptors[keyOf(s)]
		if s.Section == object.ThreadData || s.ThreadLocal && m.image.IsImported(id) && !isBound {
			unbound = append(unbound, id)
		}
	}
	if len(unbound) > 0 {
		if err := t.open(o, unbound); err != nil {
			return err
		}
	}
	m.image.EachAddress(func(offset int64, id object.SymbolID, _ int64) {
		if s := &o.Symbols[id]; s.ThreadLocal {
			*(*descriptor)(unsafe.Pointer(&m.memory[offset])) = t.descriptors[keyOf(s)]
		}
	})
	return nil
}

var threadLibraries atomic.Uint64

func (t *threadData) open(o *object.Object, symbols []object.SymbolID) error {
	isImport := func(id object.SymbolID) bool { return o.Symbols[id].Section == object.Undefined }
	needed := sharedlib.Standard[:1]
	// ld.so runs the constructors of what is needed, if it has yet to, and the mapping's code cannot run so soon.
	if slices.ContainsFunc(symbols, isImport) {
		needed = slices.Concat(t.needed, needed)
	}
	library, offsets, err := elf.ThreadLibrary(o, symbols, needed)
	if err != nil {
		return err
	}
	if t.file, err = memoryFile(library); err != nil {
		return err
	}
	if t.handle, err = hostc.Open(uniquePath(t.file, threadLibraries.Add(1)), hostc.Now); err != nil {
		return fmt.Errorf("cannot load thread-local data: %w", err)
	}
	for i, id := range symbols {
		t.add(&o.Symbols[id], *at[descriptor](at[linkMap](t.handle).base + uintptr(offsets[i])))
		if isImport(id) {
			// In a library whose constructors had not run, glibc has just declared this OS thread's copy out of date.
			// A descriptor would go on using it until C's next access dropped it, so this access does that now.
			hostc.Symbol(t.handle, o.Symbols[id].Name)
		}
	}
	return nil
}

func (t *threadData) close() {
	if t.handle != 0 {
		hostc.Close(t.handle)
	}
	if t.file != nil {
		_ = t.file.Close() // it is only memory
	}
	*t = threadData{}
}
