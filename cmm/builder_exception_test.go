package cmm_test

import (
	"testing"

	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/internal/testing/testenv"
	"github.com/cmmc/cmmc/internal/testing/testprogram"
)

func TestBuiltExceptions(t *testing.T) {
	b := extendThreads(t)
	printf := func(f *cmm.ProcBuilder, format string, args ...cmm.Value) {
		f.CCall(b.Symbol("printf"), append([]cmm.Value{b.CString(format)}, args...)...)
	}
	printTrace := func(f *cmm.ProcBuilder, trace cmm.Value) {
		f.EachTraceFrame(trace, func(frame cmm.TraceFrame) { printf(f, " %s@%s:%ld", frame.Name, frame.File, frame.Line) })
	}

	b.At(cmm.Position{File: "a.ml", Line: 1})
	f := b.Proc("invert")
	x := f.Param(cmm.I64, "x")
	f.If(f.Op(cmm.Eq, x, cmm.Int(1)), func() { f.Runtime().ExceptionThrow(cmm.Int(11)) })
	f.Return(f.Op(cmm.Quot, cmm.Int(100), x))

	b.At(cmm.Position{File: "a.ml", Line: 2})
	f = b.ProcWith("relay", cmm.ProcOptions{Display: "λ relay"})
	x = f.Param(cmm.I64, "x")
	f.Try(cmm.I64, func() { f.Return(f.Call(b.Symbol("invert"), x).Result(cmm.I64)) }, func(e cmm.Value) {
		f.If(x, func() { f.Runtime().ExceptionRethrow(e) })
		f.Runtime().ExceptionThrowWithTrace(f.Op(cmm.Add, e, cmm.Int(1)), f.Runtime().ExceptionTrace())
	})

	b.At(cmm.Position{File: "a.ml", Line: 3})
	f = b.Proc("main")
	f.Runtime().SetTraceDepth(cmm.Int(2))
	f.Runtime().CatchFault(cmm.FaultDivision, cmm.Int(20))
	i := f.Var(cmm.I64, "i")
	f.Set(i, cmm.Int(-1))
	f.While(nil, func() {
		f.Try(cmm.I64, func() {
			f.Set(i, f.Op(cmm.Add, i, cmm.Int(1)))
			printf(f, "%ld", f.Call(b.Symbol("relay"), i).Result(cmm.I64))
			f.Break()
		}, func(e cmm.Value) {
			printf(f, "%ld threw %ld", i, e)
			printTrace(f, f.Runtime().ExceptionTrace())
			printf(f, "\n")
		})
	})
	printTrace(f, f.Runtime().TraceCapture(cmm.Int(5)))
	call := f.CCall(b.Symbol("close"), cmm.Int(-1)).Safety(cmm.Safe)
	printf(f, "\n%d %d", call.Result(cmm.I32), call.Errno())
	f.Return(cmm.Int(0))

	m, err := b.Finish()
	testenv.Check(t, err)
	testenv.Equal(t, testprogram.Output(t, m),
		"0 threw 21 invert@a.ml:1 λ relay@a.ml:2\n1 threw 11 invert@a.ml:1 λ relay@a.ml:2\n50 main@a.ml:3\n-1 9")
}

func TestMisusedExceptions(t *testing.T) {
	type proc = *cmm.ProcBuilder
	ignore, one := func(cmm.Value) {}, cmm.Int(1)
	for name, misuse := range map[string]struct {
		build   func(f proc)
		message string
	}{
		"no handler":       {func(f proc) { f.Try(cmm.I64, nil, nil) }, "Try needs a handler"},
		"float exception":  {func(f proc) { f.Try(cmm.F64, nil, ignore) }, "an exception is a gcptr or a word"},
		"jump in the body": {func(f proc) { f.Try(cmm.I64, func() { f.Jump(f.Address()) }, ignore) }, "would leave the handler"},
		"goto into the body": {func(f proc) {
			inside := f.NewLabel("inside")
			f.Goto(inside)
			f.Try(cmm.I64, func() { f.Place(inside) }, ignore)
		}, "enters a try"},
		"result of the body in the handler": {func(f proc) {
			var result cmm.Value
			f.Try(cmm.I64, func() { result = f.Runtime().TraceCapture(one) }, func(cmm.Value) { f.Runtime().ExceptionThrow(result) })
		}, notBuilt},
		"exception after the handler": {func(f proc) {
			var exception cmm.Value
			f.Try(cmm.I64, nil, func(e cmm.Value) { exception = e })
			f.Runtime().ExceptionThrow(exception)
		}, notBuilt},
		"throw a float":    {func(f proc) { f.Runtime().ExceptionThrow(f.Param(cmm.F64, "x")) }, "must be a word"},
		"rethrow nothing":  {func(f proc) { f.Runtime().ExceptionRethrow(cmm.Value{}) }, "Value"},
		"float trace":      {func(f proc) { f.Runtime().ExceptionThrowWithTrace(one, f.Param(cmm.F64, "x")) }, "must be a word"},
		"narrow depth":     {func(f proc) { f.Runtime().TraceCapture(f.Param(cmm.I32, "x")) }, "must be a word"},
		"frames of a word": {func(f proc) { f.EachTraceFrame(one, func(cmm.TraceFrame) {}) }, "a trace must be a GCPtr"},
		"frames, no body":  {func(f proc) { f.EachTraceFrame(f.Runtime().ExceptionTrace(), nil) }, "needs a body"},
		"unknown fault":    {func(f proc) { f.Runtime().CatchFault(9, one) }, "no such Fault"},
		"errno of Cmm":     {func(f proc) { f.Call(f.Address()).Errno() }, "Errno needs a CCall"},
		"result after errno": {func(f proc) {
			call := f.CCall(f.Param(cmm.I64, "function"))
			call.Errno()
			call.Result(cmm.I32)
		}, "has its results already"},
	} {
		t.Run(name, func(t *testing.T) {
			b := extendThreads(t)
			f := b.Proc("f")
			misuse.build(f)
			f.Return()
			expectFinish(t, b, misuse.message)
		})
	}
	for _, build := range []func(f proc){func(f proc) { f.Try(cmm.I64, nil, ignore) }, func(f proc) { f.Runtime().ExceptionThrow(one) }} {
		b := cmm.NewBuilder()
		f := b.Proc("f")
		build(f)
		f.Return()
		expectFinish(t, b, "Threads.h")
	}
}
