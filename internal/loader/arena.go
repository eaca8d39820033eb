//go:build linux && (amd64 || arm64)

package loader

import (
	"fmt"
	"math/bits"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/cmmc/cmmc/internal/object"
)

// Linux limits a process's mappings, and joins neighbouring pages that have the same access into
// one. So modules share chunks that have a zone for each kind of access, and a module's plot is the
// same run of pages in each zone. No two modules share a page: loading one writes to no code that
// may be running.

const (
	zoneBytes    = 16 << 20
	maxPlotBytes = zoneBytes / 4
	// Some small plots keep their memory when they are freed: to fault it in again takes longer than
	// to compile a small module.
	maxWarmPlots = 128
	maxWarmBytes = 16 << 10
)

// zones lists the first section of each zone, and its access.
var zones = [...]struct {
	first  object.SectionID
	access int
}{
	{object.Text, unix.PROT_READ | unix.PROT_EXEC},
	{object.ROData, unix.PROT_READ},
	{object.Data, unix.PROT_READ | unix.PROT_WRITE},
}

type plot struct {
	memory  []byte // from its start in the first zone to its end in the last
	bytes   int    // in each zone: a power of two
	isDirty bool
}

var arena struct {
	mu        sync.Mutex
	chunk     []byte
	used      int                    // of each of its zones
	free      [bits.UintSize][]*plot // by the logarithm of their size
	warmPlots int
}

func (p *plot) zone(n int) []byte { return p.memory[n*zoneBytes:][:p.bytes] }

// zoneSizes returns how much of each zone an image needs, or false if it does not fit in a plot.
func zoneSizes(im *object.Image) (sizes [len(zones)]int, fits bool) {
	end := im.Size
	for n := len(zones) - 1; n >= 0; n-- {
		start := im.Spans[zones[n].first].Offset
		sizes[n], end = int(end-start), start
	}
	return sizes, int(im.Align) == pageSize && max(sizes[0], sizes[1], sizes[2]) <= maxPlotBytes
}

// spread moves the sections of an image to their zones.
func spread(im *object.Image) {
	for n, zone := range zones {
		shift := int64(n*zoneBytes) - im.Spans[zone.first].Offset
		for id := zone.first; id < object.NumSections; id++ {
			im.Spans[id].Offset += shift
		}
	}
}

// takePlot returns a plot whose zones start with that many bytes, zeroed and writable.
func takePlot(sizes [len(zones)]int) (*plot, error) {
	p, err := findPlot(bits.Len(uint(max(sizes[0], sizes[1], sizes[2], pageSize) - 1)))
	if err != nil {
		return nil, err
	}
	for n, size := range sizes {
		pages := p.zone(n)[:size]
		if size > 0 && zones[n].access&unix.PROT_WRITE == 0 {
			if err := unix.Mprotect(pages, unix.PROT_READ|unix.PROT_WRITE); err != nil {
				p.release()
				return nil, fmt.Errorf("cannot make room for the code: %w", err)
			}
		}
		if p.isDirty {
			clear(pages)
		}
	}
	return p, nil
}

func findPlot(class int) (*plot, error) {
	a := &arena
	a.mu.Lock()
	defer a.mu.Unlock()
	if last := len(a.free[class]) - 1; last >= 0 {
		p := a.free[class][last]
		a.free[class] = a.free[class][:last]
		if p.isDirty {
			a.warmPlots--
		}
		return p, nil
	}
	bytes := 1 << class
	if a.chunk == nil || a.used+bytes > zoneBytes {
		chunk, err := mapChunk()
		if err != nil {
			return nil, err
		}
		a.chunk, a.used = chunk, 0
	}
	p := &plot{memory: a.chunk[a.used:][:(len(zones)-1)*zoneBytes+bytes], bytes: bytes}
	a.used += bytes
	return p, nil
}

func mapChunk() ([]byte, error) {
	if err := takeMappings(len(zones)); err != nil {
		return nil, err
	}
	chunk, err := mapMemory(len(zones)*zoneBytes, 0)
	if err != nil {
		returnMappings(len(zones))
		return nil, err
	}
	_ = unix.Madvise(chunk, unix.MADV_NOHUGEPAGE) // a kernel without huge pages refuses the advice
	chunk[0] = 0                                  // Linux rejoins only parts that were split after a first write
	for n, zone := range zones {
		if err := unix.Mprotect(chunk[n*zoneBytes:][:zoneBytes], zone.access); err != nil {
			_ = unix.Munmap(chunk)
			returnMappings(len(zones))
			return nil, fmt.Errorf("cannot make room for the code: %w", err)
		}
	}
	return chunk, nil
}

func (p *plot) release() {
	a := &arena
	a.mu.Lock()
	defer a.mu.Unlock()
	p.isDirty = p.bytes <= maxWarmBytes && a.warmPlots < maxWarmPlots
	for n := 0; n < len(zones) && !p.isDirty; n++ {
		p.isDirty = unix.Madvise(p.zone(n), unix.MADV_DONTNEED) != nil // locked memory refuses
	}
	if p.isDirty {
		a.warmPlots++
	}
	class := bits.TrailingZeros(uint(p.bytes))
	a.free[class] = append(a.free[class], p)
}
