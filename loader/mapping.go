package loader

import (
	"fmt"
	"os"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/cmmc/cmmc/internal/round"
	"github.com/cmmc/cmmc/loader/internal/announce"
	"github.com/cmmc/cmmc/object"
)

var pageSize = os.Getpagesize()

// mapping is an object in memory. No page of it is ever writable and executable at once.
type mapping struct {
	image    *object.Image
	memory   []byte
	whole    []byte // memory, and what was mapped around it for alignment
	withdraw func() // from debuggers, if the code was announced to them
}

// spare keeps a few small mappings, zeroed and writable: unmapping one and faulting in another
// takes longer than compiling a small module.
var spare struct {
	mu     sync.Mutex
	byPage [5][][]byte
}

const maxSpare = sweepBytes / 4096

func mapObject(o *object.Object, resolve func(name string) (uintptr, bool)) (mapping, error) {
	m := mapping{image: object.NewImage(o, pageSize)}
	size, align := max(int(m.image.Size), pageSize), int(m.image.Align)
	var err error
	if m.whole, err = allocate(size + align - pageSize); err != nil {
		return mapping{}, err
	}
	m.memory = m.whole[-int(addressOf(m.whole))&(align-1):][:size]
	if err := m.fill(resolve); err != nil {
		m.unmap()
		return mapping{}, err
	}
	o.Sections = [object.NumSections]object.Section{} // only the symbols and rows are of further use
	return m, nil
}

func (m *mapping) fill(resolve func(name string) (uintptr, bool)) error {
	if err := m.image.Load(m.memory, addressOf(m.memory), resolve); err != nil {
		return err
	}
	flushCode(addressOf(m.span(object.Text)), uintptr(m.image.Spans[object.Text].Size))
	for id, access := range [...]int{
		object.Text: unix.PROT_READ | unix.PROT_EXEC, object.ROData: unix.PROT_READ, object.RelROData: unix.PROT_READ,
	} {
		if pages := m.span(object.SectionID(id)); len(pages) > 0 {
			if err := unix.Mprotect(pages, access); err != nil {
				return fmt.Errorf("cannot protect the loaded code: %w", err)
			}
		}
	}
	if m.image.Object.Debug {
		m.withdraw = announce.Code(m.image, addressOf(m.memory))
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

func allocate(size int) ([]byte, error) {
	spare.mu.Lock()
	defer spare.mu.Unlock()
	if pages := size / pageSize; pages < len(spare.byPage) && len(spare.byPage[pages]) > 0 {
		list := spare.byPage[pages]
		spare.byPage[pages] = list[:len(list)-1]
		return list[len(list)-1], nil
	}
	return mapMemory(size, 0)
}

func mapMemory(size, flags int) ([]byte, error) {
	memory, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE,
		unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE|flags)
	if err != nil {
		return nil, fmt.Errorf("cannot map %d bytes: %w", size, err)
	}
	return memory, nil
}

func (m *mapping) unmap() {
	if m.whole == nil {
		return
	}
	if m.withdraw != nil {
		m.withdraw()
	}
	m.unmapIdleStacks()
	spare.mu.Lock()
	defer spare.mu.Unlock()
	pages := len(m.whole) / pageSize
	if pages < len(spare.byPage) && len(spare.byPage[pages])*pages < maxSpare &&
		unix.Mprotect(m.whole, unix.PROT_READ|unix.PROT_WRITE) == nil {
		clear(m.whole)
		spare.byPage[pages] = append(spare.byPage[pages], m.whole)
		return
	}
	_ = unix.Munmap(m.whole) // fails only for memory that is not mapped
}
