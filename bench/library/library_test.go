package library

import (
	"context"
	"testing"
	"time"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"

	"github.com/cmmc/cmmc"
	"github.com/cmmc/cmmc/cmm"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func parse(text string) *cmm.Module { return must(cmmc.Parse(nil, cmmc.Source{Text: text})) }

func many(shape func(number, steps int) function, steps int) []function {
	functions := []function{mixer(0, 20)}
	for i := 1; i < 500; i++ {
		functions = append(functions, shape(i, steps))
	}
	return functions
}

func instantiate(t testing.TB, functions []function, cancellable bool) api.Module {
	runtime := wazero.NewRuntimeWithConfig(t.Context(), wazero.NewRuntimeConfigCompiler().WithCloseOnContextDone(cancellable))
	t.Cleanup(func() { _ = runtime.Close(context.Background()) })
	return must(runtime.Instantiate(t.Context(), wasmBinary(functions)))
}

func TestTheProgramsAreEquivalent(t *testing.T) {
	functions := []function{mixer(0, 1), add, mixer(499, 20), chooser(499, 10)}
	wasm := instantiate(t, functions, false)
	for _, program := range []*cmm.Module{parse(cmmText(functions)), must(cmmBuilt(functions))} {
		m := must(cmmc.Load(program, nil))
		for _, f := range functions {
			got := must(cmmc.Lookup[func(a, b uint64) uint64](m, f.name))(9, 1234)
			if want := must(wasm.ExportedFunction(f.name).Call(t.Context(), 9, 1234))[0]; got != want {
				t.Errorf("%s gives %d, and %d in wazero", f.name, got, want)
			}
			if f.name == "mix0" && cMix != nil && got != cMix(9, 1234) {
				t.Errorf("%s gives %d, and %d in C", f.name, got, cMix(9, 1234))
			}
		}
	}
}

// timeEach also reports the least time, which leaves out the collector and other processes.
func timeEach(b *testing.B, job func()) {
	least := time.Hour
	for b.Loop() {
		start := time.Now()
		job()
		least = min(least, time.Since(start))
	}
	b.ReportMetric(float64(least), "least-ns")
}

// Each compile starts from the compiler's input, ends with executable code, and then frees it.
func BenchmarkCompile(b *testing.B) {
	for _, size := range []struct {
		name      string
		functions []function
	}{{"tiny", []function{add}}, {"500-loops", many(mixer, 20)}, {"500-branches", many(chooser, 10)}} {
		text, wasm := cmmText(size.functions), wasmBinary(size.functions)
		b.Run(size.name+"/cmmc-text", func(b *testing.B) {
			timeEach(b, func() { _ = must(cmmc.Load(parse(text), nil)).Close() })
		})
		b.Run(size.name+"/cmmc-text-O0", func(b *testing.B) {
			timeEach(b, func() { _ = must(cmmc.Load(parse(text), &cmmc.Options{Unoptimized: true})).Close() })
		})
		b.Run(size.name+"/cmmc-builder", func(b *testing.B) {
			timeEach(b, func() { _ = must(cmmc.Load(must(cmmBuilt(size.functions)), nil)).Close() })
		})
		b.Run(size.name+"/wazero", func(b *testing.B) {
			ctx := b.Context()
			runtime := wazero.NewRuntimeWithConfig(ctx, wazero.NewRuntimeConfigCompiler())
			defer runtime.Close(ctx)
			timeEach(b, func() { _ = must(runtime.CompileModule(ctx, wasm)).Close(ctx) })
		})
	}
}

// "quick" is a procedure that provably ends soon. "loop" is one with a loop, which runs once.
// "calls-labs" calls a C function that is known only to compute, and "calls-c" one that might wait.
func BenchmarkCall(b *testing.B) {
	functions := []function{add, mixer(0, 1)}
	m := must(cmmc.Load(parse(cmmText(functions)+`
		calls_labs(bits64 a, bits64 b) { (a) = foreign "C" labs(a); return (a + b); }
		calls_c(bits64 a, bits64 b) { (a) = foreign "C" pthread_self(); return (a + b); }
		calls_go(bits64 a, bits64 b) { (a) = call sum(a, b); return (a + b); }`),
		&cmmc.Options{Funcs: map[string]any{"sum": func(a, b uint64) uint64 { return a + b }}}))
	defer m.Close()
	ctx, cancel := context.WithCancel(b.Context())
	defer cancel()
	threaded := must(cmmc.Load(parse("#include \"Threads.h\"\nadd(W_ a, W_ b) { return (a + b); }"), nil))
	defer threaded.Close()
	plain := func(name string, f func(a, b uint64) uint64) {
		b.Run(name, func(b *testing.B) {
			if f == nil {
				b.Skip("needs cgo")
			}
			b.ReportAllocs()
			for range b.N {
				f(1, 2)
			}
		})
	}
	wasm := func(ctx context.Context, name string, f api.Function) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			stack := make([]uint64, 2)
			for range b.N {
				stack[0], stack[1] = 1, 2
				if err := f.CallWithStack(ctx, stack); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
	plain("quick/cmmc", must(cmmc.Lookup[func(a, b uint64) uint64](m, "add")))
	wasm(context.Background(), "quick/wazero", instantiate(b, functions, false).ExportedFunction("add"))
	plain("loop/cmmc", must(cmmc.Lookup[func(a, b uint64) uint64](m, "mix0")))
	plain("loop/cgo", cMix)
	plain("calls-labs/cmmc", must(cmmc.Lookup[func(a, b uint64) uint64](m, "calls_labs")))
	plain("calls-c/cmmc", must(cmmc.Lookup[func(a, b uint64) uint64](m, "calls_c")))
	plain("calls-c/cgo", cCallsC)
	plain("calls-go/cmmc", must(cmmc.Lookup[func(a, b uint64) uint64](m, "calls_go")))
	plain("calls-go/cgo", cCallsGo)
	plain("threaded/cmmc", must(cmmc.Lookup[func(a, b uint64) uint64](threaded, "add")))
	b.Run("cancellable/cmmc", func(b *testing.B) {
		b.ReportAllocs()
		f := must(cmmc.Lookup[func(ctx context.Context, a, b uint64) (uint64, error)](m, "mix0"))
		for range b.N {
			must(f(ctx, 1, 2))
		}
	})
	wasm(ctx, "cancellable/wazero", instantiate(b, functions, true).ExportedFunction("mix0"))
}

// One step of a REPL: a procedure is parsed, compiled, added to a running threaded program and called.
func BenchmarkAddProcedure(b *testing.B) {
	const header = "#include \"Threads.h\"\n"
	first := must(cmmc.Load(parse(header+"twice(W_ n) { return (2 * n); }"), nil))
	defer first.Close()
	timeEach(b, func() {
		added := must(cmmc.Load(parse(header+"f(W_ n) { jump twice(n + 1); }"), &cmmc.Options{Imports: []*cmmc.Module{first}}))
		must(cmmc.Lookup[func(int) int](added, "f"))(1)
	})
}

func BenchmarkLoadAndCloseThreaded(b *testing.B) {
	program := parse("#include \"Threads.h\"\nf() { return (); }")
	timeEach(b, func() { _ = must(cmmc.Load(program, nil)).Close() })
}
