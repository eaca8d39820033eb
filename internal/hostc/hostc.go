// Package hostc is the way to this process's C library, if it has one. A program has one if it uses cgo or
// imports package libc, either of which links package link. Otherwise it is *static*, and nothing here may be called.
package hostc

import "errors"

// ErrStatic is the error for what needs the C library, in a program that has none.
var ErrStatic = errors.New(`this program has no C library: import _ "github.com/cmmc/cmmc/libc", or build it with cgo`)

// Library is what package link supplies.
type Library struct {
	Open        func(path string, mode int) (uintptr, error)
	Close       func(handle uintptr) error
	Symbol      func(handle uintptr, name string) (uintptr, error)
	Call        func(function uintptr, args ...uintptr) (r1, r2, errno uintptr)
	NewCallback func(function any) uintptr
	// CrossCall is the C function void(function, argument, 0, 0) by which cgo calls Go.
	CrossCall uintptr
}

var linked Library

// Provide sets the library, before anything is loaded.
func Provide(l Library) { linked = l }

// Static reports whether the program has no C library.
func Static() bool { return linked.Open == nil }

// The modes of Open, and the handle that stands for all that is loaded. glibc and musl agree on them.
const (
	Lazy    = 1
	Now     = 2
	NoLoad  = 4
	Global  = 0x100
	Default = 0
)

// Open is dlopen.
func Open(path string, mode int) (uintptr, error) { return linked.Open(path, mode) }

// Close is dlclose, for a handle that is open.
func Close(handle uintptr) { _ = linked.Close(handle) }

// Symbol is dlsym.
func Symbol(handle uintptr, name string) (address uintptr, found bool) {
	address, err := linked.Symbol(handle, name)
	return address, err == nil
}

// Call calls a C function.
//
//go:uintptrescapes
func Call(function uintptr, args ...uintptr) uintptr {
	result, _, _ := linked.Call(function, args...)
	return result
}

// NewCallback returns a C function that calls a Go one. A process can make only a few, and none is freed.
func NewCallback(function any) uintptr { return linked.NewCallback(function) }

// CrossCall is [Library.CrossCall].
func CrossCall() uintptr { return linked.CrossCall }
