package cmm

import (
	"slices"
	"strings"

	"github.com/cmmc/cmmc/internal/ir"
)

// Runtime builds calls of the threaded runtime in a procedure. It has a method for each procedure of
// Threads.h, which docs/runtime.md describes:
//
//	rt := f.Runtime()
//	reply := rt.MVarNewWord()
//	rt.ThreadFork(worker.Address(), reply)
//	answer := rt.MVarTake(cmm.I64, reply)
type Runtime struct{ f *ProcBuilder }

// The statuses of a wait.
const (
	WaitDone     = 1
	WaitTimedOut = 0
	WaitClosed   = -1
)

// The levels of [Runtime.ThreadShield].
const (
	Unshielded           = 0
	Shielded             = 1
	ShieldedBetweenWaits = 2
)

// Runtime needs a builder that extends a text which includes Threads.h.
func (f *ProcBuilder) Runtime() Runtime {
	f = f.enter()
	f.b.require(f.p.Layout.IsThreads(), `the runtime's calls need a builder that extends the text #include "Threads.h"`)
	return Runtime{f}
}

// callRuntime takes a letter for each argument: w for a plain word, and p for one that may be a GCPtr.
func (f *ProcBuilder) callRuntime(name, kinds string, args ...Value) CallSite {
	b := f.b
	for i, arg := range args {
		switch t := arg.Type(); {
		case !b.usable(&arg, f):
		case t.Plain() != I64:
			b.failf("argument %d of %s must be a word, and this is a %s", i+1, name, t)
		case t == GCPtr && kinds[i] == 'w':
			b.failf("argument %d of %s must be a plain word, and this is a gcptr", i+1, name)
		}
	}
	return f.Call(b.Symbol(name), args...)
}

// runCode calls a procedure of the runtime that passes arguments on to some code.
func (f *ProcBuilder) runCode(name string, code Value, args []Value) CallSite {
	if most := ir.ArgRegs - 1; len(args) > most {
		f.b.failf("%s passes on at most %d arguments, but is given %d", name, most, len(args))
	}
	return f.callRuntime(name, "w"+strings.Repeat("p", len(args)), slices.Concat([]Value{code}, args)...)
}

func (s CallSite) requireWord(t Type) {
	s.f.b.require(t == I64 || t == GCPtr, "the runtime passes on only an I64 or a GCPtr")
}

func (s CallSite) word(t Type) Value {
	s.requireWord(t)
	return s.Result(t)
}

func (s CallSite) wordAndFlag(t Type) (value, flag Value) {
	s.requireWord(t)
	results := s.Results(t, I64)
	return results[0], results[1]
}
