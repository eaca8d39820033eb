package cmmc

import (
	"errors"
	"runtime"

	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/loader"
	"github.com/cmmc/cmmc/object"
)

// Module is code and data loaded into this process. It is safe for concurrent use.
type Module struct{ loaded *loader.Module }

// Fault is the error of a call that ended in a bad address, a division by zero, a stack overflow
// or a trap. Reason says which, and Frames is the backtrace. The module stays usable.
type Fault = loader.Fault

// Frame is a procedure and a source line in the backtrace of a [Fault].
type Frame = loader.Frame

// ExitError is the error of a call that ended by calling C's exit. Its value is the status.
type ExitError = loader.ExitError

// ErrClosed is the error for using a [Module] that has been closed.
var ErrClosed = loader.ErrClosed

// Load compiles m into this process. A symbol that m does not define is sought in
// [Options.Objects], [Options.Funcs], [Options.Imports], [Options.Libraries], libc and libm, in
// that order.
func Load(m *cmm.Module, options *Options) (*Module, error) {
	return guarded(options, NativeCPU, func(o *Options) (*Module, error) {
		u, err := o.gather(m)
		if err != nil {
			return nil, err
		}
		if err := o.checkGoCalls(u.module); err != nil {
			return nil, err
		}
		return o.load(u)
	})
}

// LoadObject loads a file that [Object], or `cmmc compile -c`, made for this architecture.
func LoadObject(file []byte, options *Options) (*Module, error) {
	return guarded(options, NativeCPU, func(o *Options) (*Module, error) {
		u := &unit{module: emptyModule()}
		if err := u.addFile("the object", file); err != nil {
			return nil, err
		}
		return o.load(u)
	})
}

func (o *Options) load(u *unit) (*Module, error) {
	if u.manifest.Threaded != "" || o.GHC {
		return nil, errors.New("code for the threaded runtime, or for GHC's, runs only as a whole program")
	}
	if o.isObserved() {
		return nil, errors.New("only a whole program has a profile, a timeline or statistics: for loaded code, set Debug and use perf")
	}
	linked, err := u.link()
	if err != nil {
		return nil, err
	}
	linked.DefineRowTable()
	for i := range u.manifest.Procs {
		// With no other Cmm to link to, all that a procedure calls out to are Go functions.
		if p := &u.manifest.Procs[i]; p.Reach&loader.CallsOut != 0 && len(u.objects)+len(o.Imports) > 1 {
			p.Reach = loader.Anything
		}
	}
	config := loader.Config{Procs: u.manifest.Procs, CalledByC: u.manifest.CalledByC, Funcs: o.Funcs, CompileStubs: compileStubs}
	if config.Libraries, err = o.libraryFiles(); err != nil {
		return nil, err
	}
	for _, imported := range o.Imports {
		config.Imports = append(config.Imports, imported.loaded)
	}
	loaded, err := loader.Load(linked, config)
	if err != nil {
		return nil, u.explain(err)
	}
	return &Module{loaded}, nil
}

func compileStubs(text string) (*object.Object, error) {
	return (&Options{Target: runtime.GOARCH}).compileRuntime(text)
}

// checkGoCalls refuses to call a Go function by C's convention.
func (o *Options) checkGoCalls(m *cmm.Module) error {
	if len(o.Funcs) == 0 {
		return nil
	}
	r := cmm.Reporter{Sources: m.Sources}
	for _, p := range m.Procs {
		for _, s := range p.Stmts {
			if s.Kind != cmm.StmtCCall {
				continue
			}
			if target := &p.Exprs[p.Calls[s.Index].Target]; target.Kind == cmm.ExprSymbol {
				if callee := &m.Symbols[target.Symbol()]; callee.Kind == cmm.External && o.Funcs[callee.Name] != nil {
					r.Errorf(s.Pos, "'%s' is a Go function, not a C one: use 'call'", callee.Name)
				}
			}
		}
	}
	return r.Err()
}

// Lookup returns a procedure of m as a Go function of type F, which it checks against the
// procedure's own signature. Any number of goroutines may call the function at once, and a call
// allocates nothing.
//
//	Go                               Cmm
//	int8 ... int64, uint8 ... uint64 bits8 ... bits64
//	int, uint, uintptr               bits64
//	float32, float64                 float32, float64
//	bool                             any integer
//	*T, unsafe.Pointer               bits64, as a parameter only
//	[]T, string                      two bits64, the address and the length, as a parameter only
//
// Native code must not keep a Go pointer after the call, nor store one in Go's memory.
//
// F may take a [context.Context] first, whose end stops the call with its error. F may return an
// error last: a [*Fault], an [ExitError], [ErrClosed], or that of the context or of one of
// [Options.Funcs]. If it does not, the function panics with that error.
func Lookup[F any](m *Module, name string) (F, error) { return loader.Lookup[F](m.loaded, name) }

// Address returns the address of a procedure or a data label, to pass to native code.
func (m *Module) Address(name string) (uintptr, error) { return m.loaded.Address(name) }

// Close makes later calls fail with [ErrClosed]. Calls that are running finish, and modules that
// import m keep working; then its memory is freed.
func (m *Module) Close() error { return m.loaded.Close() }
