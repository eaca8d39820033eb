// Package loader maps an object into this process and calls it. Package cmmc is its front door.
//
// A call runs on a thread of its own (a Cmm stack and a record, outside Go's heap), entered through
// the stubs of rts/host/host.cmm, which all modules share. The same file has the signal handler that
// turns a fault or a cancellation into a return.
//
// All that needs Linux. Elsewhere the package has only its types, and the errors of unsupported.go.
package loader

import (
	"errors"
	"fmt"
	"math/bits"
	"reflect"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/object"
)

// ErrClosed is the error for using a module that has been closed.
var ErrClosed = errors.New("the module is closed")

// ErrNoExecution is in the error of a load for which the system refused executable memory.
var ErrNoExecution = fmt.Errorf("%w: the system refuses executable memory", errors.ErrUnsupported)

// Proc describes a procedure to its callers.
type Proc struct {
	Name string
	// Params and Results are nil if they are unknown, as those of a low-level procedure are.
	Params, Results     []ir.Type
	GoParams, GoResults []reflect.Type `json:"-"` // as in [ir.Proc]
	Optional            int            `json:"-"` // how many of the last Params a call may leave out
	CEntry              bool           `json:",omitempty"`
	Reach               Reach
	// PlainC says that any C that it calls is known to depend on no OS thread, and to keep no pointer.
	PlainC bool `json:",omitempty"`
	// QuickStack is not 0 if it has no reach, and ends soon. It then bounds the bytes of stack that it needs.
	QuickStack int `json:",omitempty"`

	replacement *Proc // guarded by replacements
}

// Reach is what a procedure, with all that it calls, may do besides computing.
type Reach uint8

// The kinds of reach.
const (
	CallsOut   Reach = 1 << iota // it calls Go functions
	MayWait                      // it calls C that may block or call back, or makes system calls
	UsesThread                   // it names a global register
	Anything   = CallsOut | MayWait | UsesThread
)

// Config says how to load an object. A symbol that it lacks is sought in Funcs, Imports, Libraries
// and the C library, in that order.
type Config struct {
	Procs     []Proc
	Uses      []Use
	CalledByC bool // some procedure is a C function
	PlainC    bool // that is true of all procedures, in its imports too
	// IsRuntime marks the threaded runtime, compiled with [GuestHeader]. A threaded module imports one, last.
	IsRuntime bool
	Funcs     map[string]any
	Imports   []*Handle
	Linkage
	StackBytes int // of each call, at least; 0 for the default
	// CompileStubs compiles text that includes files of package rts, for this machine.
	CompileStubs func(text string) (*object.Object, error)
}

// RoundStackSize returns the size of the stack that a call gets when it asks for some bytes.
func RoundStackSize(bytes int) (int, error) {
	const (
		least = 64 << 10
		most  = 16 << 30 // a stack object counts its words in 32 bits
	)
	if bytes < 0 || bytes > most {
		return 0, fmt.Errorf("a stack cannot have %d bytes: the most is %d GiB", bytes, most>>30)
	}
	return 1 << bits.Len(uint(max(bytes, least)-1)), nil
}

// Linkage says how an object joins the shared libraries of the process.
type Linkage struct {
	Libraries []string          // paths, or names for dlopen
	Offered   []object.SymbolID // the definitions that libraries may use
}
