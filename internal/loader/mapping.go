//go:build linux && (amd64 || arm64)

package loader

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/cmmc/cmmc/internal/loader/internal/announce"
	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/internal/round"
	"github.com/cmmc/cmmc/rts"
)

var pageSize = os.Getpagesize()

// mapping is an object in memory. No page of it is ever writable and executable at once.
type mapping struct {
	image    *object.Image
	memory   []byte
	plot     *plot   // where memory lies, if it is shared
	whole    []byte  // or else memory, and what was mapped around it for alignment
	withdraw func()  // from debuggers, if the code was announced to them
	frames   uintptr // its unwind table, if that is registered

	threadData threadData
}

// ownMappings is how many of the process's mappings an object that has no plot takes, at most.
const ownMappings = len(zones) + 1

func mapObject(o *object.Object, lookup func(name string) (uintptr, bool)) (mapping, error) {
	m, err := newMapping(o)
	if err != nil {
		return mapping{}, err
	}
	if err := m.fill(func(s *object.Symbol) (uintptr, bool) { return lookup(s.Name) }); err != nil {
		m.unmap()
		return mapping{}, err
	}
	return m, nil
}

// newMapping gives o its addresses, and leaves the memory empty.
func newMapping(o *object.Object) (mapping, error) {
	m := mapping{image: object.NewImage(o, pageSize)}
	if err := m.allocate(); err != nil {
		return mapping{}, err
	}
	return m, nil
}

// fill makes the code fit to run even if symbols are missing, since a library's constructor may call it.
func (m *mapping) fill(resolve func(*object.Symbol) (uintptr, bool)) error {
	o := m.image.Object
	err := m.image.Load(m.memory, addressOf(m.memory), resolve)
	if err == nil && o.UsesThreadData() {
		err = m.bindThreadData()
	}
	flushCode(addressOf(m.span(object.Text)), uintptr(m.image.Spans[object.Text].Size))
	if err := cmp.Or(err, m.protect()); err != nil {
		return err
	}
	if o.Debug {
		m.withdraw = announce.Code(m.image, addressOf(m.memory))
	}
	o.Sections = [object.NumSections]object.Section{} // only the symbols and rows are of further use
	return nil
}

func (m *mapping) allocate() (err error) {
	if sizes, fits := zoneSizes(m.image); fits {
		if m.plot, err = takePlot(sizes); err != nil {
			return err
		}
		m.memory = m.plot.memory
		spread(m.image)
		return nil
	}
	if err := takeMappings(ownMappings); err != nil {
		return err
	}
	size, align := max(int(m.image.Size), pageSize), int(m.image.Align)
	if m.whole, err = mapMemory(size+align-pageSize, 0); err != nil {
		returnMappings(ownMappings)
		return err
	}
	m.memory = m.whole[-int(addressOf(m.whole))&(align-1):][:size]
	return nil
}

// protect takes the right to write from all but the last zone.
func (m *mapping) protect() error {
	for n, zone := range zones[:len(zones)-1] {
		start, last := m.image.Spans[zone.first].Offset, m.image.Spans[zones[n+1].first-1]
		pages := m.memory[start:round.Up(last.Offset+last.Size, int64(pageSize))]
		if len(pages) == 0 {
			continue
		}
		err := unix.Mprotect(pages, zone.access)
		if errors.Is(err, fs.ErrPermission) {
			return ErrNoExecution
		}
		if err != nil {
			return fmt.Errorf("cannot protect the loaded code: %w", err)
		}
	}
	return nil
}

// span returns the whole pages of a section that starts on one.
func (m *mapping) span(id object.SectionID) []byte {
	s := m.image.Spans[id]
	return m.memory[s.Offset:][:round.Up(int(s.Size), pageSize)]
}

func (m *mapping) address(id object.SymbolID) uintptr {
	return addressOf(m.memory) + uintptr(m.image.Offset(id))
}

// pointer returns the place of a symbol that the object is known to define.
func (m *mapping) pointer(name string) unsafe.Pointer {
	return unsafe.Pointer(&m.memory[m.image.Offset(m.image.Object.Lookup(name))])
}

func addressOf(b []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(b))) }

func mapMemory(size, flags int) ([]byte, error) {
	memory, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE,
		unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE|flags)
	if err != nil {
		return nil, fmt.Errorf("cannot map %d bytes: %w", size, err)
	}
	return memory, nil
}

// unmapCounts lets go of the profiles that the code has mapped to count in.
func (m *mapping) unmapCounts() {
	for id := range m.image.Object.Symbols {
		if s := &m.image.Object.Symbols[id]; s.Name == rts.Counts && s.Local && s.Section == object.Data {
			words := (*[2]uintptr)(unsafe.Pointer(&m.memory[m.image.Offset(object.SymbolID(id))]))
			_, _, _ = unix.Syscall(unix.SYS_MUNMAP, words[0], words[1], 0) // it fails if no procedure has run
		}
	}
}

func (m *mapping) unmap() {
	if m.memory == nil {
		return
	}
	if m.withdraw != nil {
		m.withdraw()
	}
	m.deregisterFrames()
	m.unmapIdleStacks()
	m.unmapCounts()
	m.threadData.close()
	if m.plot != nil {
		m.plot.release()
		return
	}
	_ = unix.Munmap(m.whole) // fails only for memory that is not mapped
	returnMappings(ownMappings)
}
