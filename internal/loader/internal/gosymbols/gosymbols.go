//go:build linux && (amd64 || arm64)

// Package gosymbols names loaded code to Go's profiler.
//
// Go keeps a list of modules, each with a table of its functions. This package adds one for an object, at addresses that
// hold nothing and are never used again: its shadow. The signal handler shows Go's profiler the shadow of the address that
// was running. Nothing else in Go meets such an address, and a profile that ends after the object is freed still has its names.
package gosymbols

import (
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/cmmc/cmmc/internal/object"
)

// module is the runtime's moduledata.
type module struct {
	tables
	lowest, highest uintptr
	text            [2]uintptr // each of these is a start and an end
	_               [2]uintptr
	data, bss       [2]uintptr
	_               [64]uintptr // holds a moduleEnd, at a place that depends on the release
}

// moduleEnd is the last fields of a module.
type moduleEnd struct {
	_, isIgnored      bool
	dataMask, bssMask struct {
		words int32
		_     uintptr
	}
	_    uintptr
	next atomic.Uintptr
}

// endAt is the offset of a moduleEnd, or 0 in a release that is not known.
var endAt = func() uintptr {
	switch version := runtime.Version(); {
	case strings.HasPrefix(version, "go1.26"):
		return 536
	case strings.HasPrefix(version, "go1.27"):
		return 512
	}
	return 0
}()

//go:nocheckptr
func (m *module) end() *moduleEnd { return (*moduleEnd)(unsafe.Add(unsafe.Pointer(m), endAt)) }

func (m *module) address() uintptr { return uintptr(unsafe.Pointer(m)) }

// lastOfGo is the program, or its latest plugin. The runtime promises to keep this name.
//
//go:linkname lastOfGo runtime.lastmoduledatap
var lastOfGo *module

func isLayoutKnown() bool {
	words := func(span [2]uintptr) int32 { return int32((span[1] - span[0]) / 8) }
	m := lastOfGo
	return endAt != 0 && m.end().dataMask.words == words(m.data) && m.end().bssMask.words == words(m.bss)
}

// Our modules follow Go's last, from the newest to the oldest. Opening a plugin takes them off the list, until one more is added.
var (
	mutex      sync.Mutex
	listed     []*module // from the oldest
	withdrawn  []*module // the latest, from the oldest
	nextShadow = uintptr(1 << 56)
)

// So many withdrawn modules stay on the list. As many again stay in memory, in case Go was reading one as it left.
const mostWithdrawn = 256

// Add returns the shadow of an object's code, or 0 if Go cannot be told of it. Call withdraw once, when the code is gone.
func Add(o *object.Object, codeBytes int) (shadow uintptr, withdraw func()) {
	mutex.Lock()
	defer mutex.Unlock()
	functions := functionsOf(o)
	if len(functions) == 0 || !isLayoutKnown() {
		return 0, func() {}
	}
	shadow = nextShadow
	nextShadow += uintptr(codeBytes)
	m := &module{tables: newTables(functions, uint32(codeBytes)), lowest: shadow, highest: nextShadow, text: [2]uintptr{shadow, nextShadow}}
	m.end().isIgnored = true // by the collector, and by the loading of plugins
	var newest uintptr
	if len(listed) > 0 {
		newest = listed[len(listed)-1].address()
	}
	m.end().next.Store(newest)
	listed = append(listed, m)
	if link := &lastOfGo.end().next; !link.CompareAndSwap(newest, m.address()) {
		link.CompareAndSwap(0, m.address()) // it fails only while a plugin is being opened
	}
	return shadow, m.withdraw
}

func (m *module) withdraw() {
	mutex.Lock()
	defer mutex.Unlock()
	withdrawn = append(withdrawn, m)
	if len(withdrawn) > 2*mostWithdrawn {
		withdrawn = slices.Delete(withdrawn, 0, 1)
	}
	if len(withdrawn) > mostWithdrawn {
		withdrawn[len(withdrawn)-1-mostWithdrawn].unlink()
	}
}

func (m *module) unlink() {
	at := slices.Index(listed, m)
	before := lastOfGo
	if at+1 < len(listed) {
		before = listed[at+1]
	}
	before.end().next.CompareAndSwap(m.address(), m.end().next.Load())
	listed = slices.Delete(listed, at, at+1)
}
