package loader

import (
	"fmt"
	"reflect"
	"runtime/debug"
	"strings"
	"unsafe"
)

// at points to memory outside Go's heap, or that something else keeps alive.
func at[T any](address uintptr) *T { return *(**T)(unsafe.Pointer(&address)) }

// AdoptResults makes the strings and slices among a call's results fit for Go, given the words of its arguments. It
// returns the strings that it had to copy, to which only those results refer.
func (s Shape) AdoptResults(args, results []uint64) ([]unsafe.Pointer, error) {
	return s.signature.adoptResults(func(i int) uint64 { return args[i] }, results, nil)
}

// adoptResults appends the copies to kept.
func (s *signature) adoptResults(arg func(int) uint64, results []uint64, kept []unsafe.Pointer) ([]unsafe.Pointer, error) {
	for i := range s.results {
		kind := s.results[i].lengthOf
		if kind == reflect.Invalid {
			continue
		}
		switch address, length := results[i-1], results[i]; {
		case length == 0:
			results[i-1] = 0 // it may point past the end of an object, which Go's collector forbids
		case isBadSpan(address, length):
			return nil, badSpan("returned", kind, address, length)
		case kind == reflect.String && !s.isInStringArgument(arg, address, length):
			copied := copyString(uintptr(address), int(length))
			if copied == nil {
				return nil, badSpan("returned", kind, address, length)
			}
			kept, results[i-1] = append(kept, copied), uint64(uintptr(copied))
		}
	}
	return kept, nil
}

// CheckArguments refuses a string or a slice that a Go function must not be given.
func (s Shape) CheckArguments(args []uint64) error {
	return s.signature.checkArguments(func(i int) uint64 { return args[i] })
}

func (s *signature) checkArguments(arg func(int) uint64) error {
	for i := range s.params {
		if w := &s.params[i]; w.isLength() && isBadSpan(arg(i-1), arg(i)) {
			return badSpan("gave a Go function", w.lengthOf, arg(i-1), arg(i))
		}
	}
	return nil
}

func isBadSpan(address, length uint64) bool { return int64(length) < 0 || address == 0 && length != 0 }

func badSpan(deed string, kind reflect.Kind, address, length uint64) *Fault {
	return &Fault{Kind: BadAddress, Reason: fmt.Sprintf("%s a bad %v, of length %d at %#x", deed, kind, int64(length), address)}
}

// isInStringArgument reports whether some bytes are sure never to change or go away.
func (s *signature) isInStringArgument(arg func(int) uint64, address, length uint64) bool {
	for i := range s.params {
		if s.params[i].lengthOf == reflect.String && length <= arg(i) && address-arg(i-1) <= arg(i)-length {
			return true
		}
	}
	return false
}

// copyString returns nil if the bytes cannot be read.
//
//go:nocheckptr
func copyString(address uintptr, length int) unsafe.Pointer {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() { _ = recover() }()
	text := unsafe.String(at[byte](address), length)
	// A wild length must fault before it is allocated, since Go cannot recover from a lack of memory.
	const smallestPage = 4096
	for i := 0; i < length; i += smallestPage {
		touch(text[i])
	}
	return unsafe.Pointer(unsafe.StringData(strings.Clone(text)))
}

//go:noinline
func touch(byte) {}
