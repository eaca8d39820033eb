package cmmc

import (
	"fmt"
	"reflect"

	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/internal/driver"
	"github.com/cmmc/cmmc/internal/loader"
)

// Module is code and data loaded into this process. It is safe for concurrent use. A nil or zero
// Module is closed.
//
// It is closed by Go's collector once nothing refers to it: no function from [Lookup], no module that
// imports it and no running call. But one whose [Module.Address] was taken, or that calls C which may
// keep a pointer, stays until [Module.Close].
type Module struct{ loaded driver.Loaded }

// Interpreted reports whether the interpreter runs m, which is many times slower than native code.
func (m *Module) Interpreted() bool { return m != nil && m.loaded.Interpreted != nil }

func (m *Module) native() *loader.Handle {
	if m == nil || m.loaded.Native == nil {
		return loader.Closed()
	}
	return m.loaded.Native
}

// Fault is the error of a call that ended in a bad address, a division by zero, a stack overflow
// or a trap. The module stays usable. Its fields are:
//
//	Kind   FaultKind
//	Reason string  // such as "division by zero", "stack overflow" or "bad address 0x8"
//	Frames []Frame // the backtrace: the innermost first, up to 64
//	InC    bool    // the fault was in a C function that the first frame called
type Fault = loader.Fault

// FaultKind is the kind of a [Fault]. It is also an error, so errors.Is(err, cmmc.DivisionByZero) tests for one.
type FaultKind = loader.FaultKind

// The kinds of fault.
const (
	OtherFault         = loader.OtherFault // what only the interpreter or the threaded runtime finds, such as a limit
	BadAddress         = loader.BadAddress // of a load, a store, a jump, or a string or slice that Go is given
	DivisionByZero     = loader.DivisionByZero
	IndexOutOfRange    = loader.IndexOutOfRange // of a [cmm.Slice]
	StackOverflow      = loader.StackOverflow
	Trapped            = loader.Trapped // a failed assertion, a switch with no such case, unreachable code or C's abort
	IllegalInstruction = loader.IllegalInstruction
	UncaughtException  = loader.UncaughtException // in threaded code
)

// Frame is a place in the backtrace of a [Fault]. Its fields are:
//
//	Proc string
//	File string
//	Line int
type Frame = loader.Frame

// ExitError is the error of a call that ended by calling C's exit. Its value is the status.
type ExitError = loader.ExitError

// ErrClosed is the error for using a [Module] that has been closed.
var ErrClosed = loader.ErrClosed

// Load compiles m into this process, or readies it for the interpreter where native code cannot run. A symbol that m does not define is sought in
// [Options.Objects], [Options.Funcs], [Options.Errors], [Options.Imports], [Options.Libraries], libc and libm, in
// that order. Each call of such a symbol is checked against what is found.
//
// A module that includes Threads.h starts a threaded runtime, which lasts until the module is closed. If
// it imports a threaded module, it is added to that one's running program instead, and shares its heap.
func Load(m *cmm.Module, options *Options) (*Module, error) {
	var built map[string]error
	if m != nil {
		built = m.GoErrors
	}
	loading, err := options.forLoading(built)
	if err != nil {
		return nil, err
	}
	return asModule(driver.Load(m, loading))
}

// LoadObject loads a file that [Object], or `cmmc compile -c`, made for this architecture.
func LoadObject(file []byte, options *Options) (*Module, error) {
	loading, err := options.forLoading(nil)
	if err != nil {
		return nil, err
	}
	loaded, err := driver.LoadObject(file, loading)
	return asModule(driver.Loaded{Native: loaded}, err)
}

func asModule(loaded driver.Loaded, err error) (*Module, error) {
	if err != nil {
		return nil, err
	}
	return &Module{loaded}, nil
}

// Lookup returns a procedure of m as a Go function of type F, which it checks against the
// procedure's own signature. Any number of goroutines may call the function at once, and a call
// of native code allocates nothing but the strings that it returns.
//
//	Go                               Cmm
//	int8 ... int64, uint8 ... uint64 bits8 ... bits64
//	int, uint, uintptr               bits64
//	float32, float64                 float32, float64
//	bool                             any integer
//	*T, unsafe.Pointer               bits64
//	[]T, string                      two bits64, the address and the length
//	a struct of these                each of its fields in turn
//
// Native code must not keep a Go pointer after the call, nor store one in Go's memory. A pointer or slice that
// it returns is not copied, so it must lead into an argument, into what one of [Options.Funcs] returned, or
// to memory that outlives its use. A string is copied, unless it is part of one that was passed.
//
// F may take a [context.Context] first, whose end stops the call with its error. F may return an
// error last: a [*Fault], an [ExitError], [ErrClosed], one of [Options.Errors], or that of the context or of one of
// [Options.Funcs]. If it does not, the function panics with that error.
func Lookup[F any](m *Module, name string) (F, error) {
	if !m.Interpreted() {
		return loader.Lookup[F](m.native(), name)
	}
	function, err := m.loaded.Interpreted.Lookup(name, reflect.TypeFor[F]())
	if err != nil {
		var none F
		return none, fmt.Errorf("cannot look up %s as %T: %w", name, none, err)
	}
	return function.Interface().(F), nil
}

// Address returns the address of a procedure or a data label, to pass to native code. The module then
// stays loaded until it is closed.
func (m *Module) Address(name string) (uintptr, error) {
	if m.Interpreted() {
		return m.loaded.Interpreted.Address(name)
	}
	return m.native().Address(name)
}

// Replace makes every later call of the procedure name, which must be marked replaceable, go to the
// procedure replacement of the module by. That includes the calls of code that is running, on any thread.
// The two must have the same parameters and results. Replacing a procedure by itself restores it.
//
// The code of by then stays for as long as m does, even if by is closed.
func (m *Module) Replace(name string, by *Module, replacement string) error {
	switch {
	case m.Interpreted() && by.Interpreted():
		return m.loaded.Interpreted.Replace(name, by.loaded.Interpreted, replacement)
	case m.Interpreted() || by.Interpreted():
		return fmt.Errorf("cannot replace %s by %s: only one of the modules is interpreted, or one is closed", name, replacement)
	}
	return m.native().Replace(name, by.native(), replacement)
}

// Close makes later calls fail with [ErrClosed]. Calls that are running finish, and modules that
// import m keep working; then its memory is freed.
//
// Closing the module that started a threaded runtime ends the whole program: its threads, its calls and
// the modules that were added to it.
func (m *Module) Close() error {
	if m.Interpreted() {
		return m.loaded.Interpreted.Close()
	}
	return m.native().Close()
}
