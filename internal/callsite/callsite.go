// Package callsite finds the Go call that led to a function, in a few nanoseconds.
package callsite

import (
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
)

// Site is a place in Go source. Equal calls have the same *Site.
type Site struct {
	ID            int // small, and different for each site
	Package, File string
	Line          int
}

// A chain is the return addresses nearest to a call of Find, which frame pointers give cheaply.
// However the functions were inlined, they determine the site.
type chain [4]uintptr

// equals reads a word at a time. The wider loads of == would stall on what readChain has just stored.
func (c *chain) equals(other *chain) bool {
	return (c[0]^other[0])|(c[1]^other[1])|(c[2]^other[2])|(c[3]^other[3]) == 0
}

type entry struct {
	chain chain
	site  *Site
}

const recentBits = 10

var (
	recent [1 << recentBits]atomic.Pointer[entry]
	lastID atomic.Int64
	sites  sync.Map // by program counter
)

// Find returns where the caller of its caller was called.
//
//go:noinline
func Find() *Site {
	var c chain
	readChain(&c)
	slot := &recent[(c[1]+c[2]<<16+c[3]<<32)*0x9e3779b97f4a7c15>>(64-recentBits)]
	if e := slot.Load(); e != nil && e.chain.equals(&c) {
		return e.site
	}
	var pc [1]uintptr
	runtime.Callers(4, pc[:])
	known, ok := sites.Load(pc[0])
	if !ok {
		frame, _ := runtime.CallersFrames([]uintptr{pc[0]}).Next()
		known, _ = sites.LoadOrStore(pc[0], &Site{int(lastID.Add(1)), packageOf(frame.Function), frame.File, frame.Line})
	}
	slot.Store(&entry{c, known.(*Site)})
	return known.(*Site)
}

// packageOf takes the path from a name such as example.com/a/b.(*T).Method[...].
func packageOf(function string) string {
	last := strings.LastIndexByte(function, '/') + 1
	name, _, _ := strings.Cut(function[last:], ".")
	return function[:last+len(name)]
}
