package library_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/cmmc/cmmc"
	"github.com/cmmc/cmmc/internal/testing/testenv"
)

// eachEngine runs a test with the interpreter, and with whatever this system would choose.
func eachEngine(t *testing.T, test func(t *testing.T, load func(options cmmc.Options, text string) *cmmc.Module)) {
	for name, engine := range map[string]cmmc.Engine{"any": cmmc.AnyEngine, "interpreter": cmmc.InterpreterEngine} {
		t.Run(name, func(t *testing.T) {
			test(t, func(options cmmc.Options, text string) *cmmc.Module {
				t.Helper()
				options.Engine = engine
				m := load(t, &options, text)
				testenv.Equal(t, m.Interpreted(), engine == cmmc.InterpreterEngine || !testenv.RunsNatively())
				return m
			})
		})
	}
}

func TestEnginesPassTheSameValues(t *testing.T) {
	eachEngine(t, func(t *testing.T, load func(cmmc.Options, string) *cmmc.Module) {
		type small int8
		m := load(cmmc.Options{Funcs: map[string]any{
			"describe": func(n small, text string, words []uint16, x float32, on bool, p *int) (int, float64, bool) {
				*p = len(fmt.Sprint(n, text, words, x, on))
				return int(n), float64(x), !on
			},
		}}, `
			pass(I8 n, W_ text, W_ length, W_ words, W_ count, F_ x, W_ on, W_ p, W_ spare) {
				(W_ a, D_ b, W_ c) = call describe(n, text, length, words, count, x, on, p);
				I16[words] = spare;
				return (a, b, c, %lobits8(spare));
			}`)
		pass := lookup[func(small, string, []uint16, float32, bool, *int, int) (int, float64, bool, int8)](t, m, "pass")
		var calls sync.WaitGroup
		for range 4 {
			calls.Go(func() {
				words, length := []uint16{1, 2}, 0
				testenv.Equal(t, fmt.Sprint(pass(-3, "abc", words, 1.5, true, &length, 0x1ff)), "-3 1.5 false -1")
				testenv.Equal(t, fmt.Sprint(words, length), "[511 2] 19")
			})
		}
		calls.Wait()
		wantError(t, lookupError[func()](m, "pass"), "the procedure takes")
		wantError(t, lookupError[func()](m, "past"), "did you mean 'pass'")
	})
}

func TestEnginesFailAlike(t *testing.T) {
	eachEngine(t, func(t *testing.T, load func(cmmc.Options, string) *cmmc.Module) {
		refused := errors.New("refused")
		m := load(cmmc.Options{StackSize: 1 << 20, Funcs: map[string]any{
			"refuse": func() error { return refused }, "panics": func() { panic(refused) },
		}}, `divide(W_ n) { return (1 / n); }
			deep(W_ n) { (n) = call deep(n + 1); return (n * n); }
			fail(W_ how) {
				switch how {
					case 0: { (how) = call divide(how); }
					case 1: { how = W_[how + 7]; }
					case 2: { (how) = call deep(0); }
					case 3: { ccall exit(3); }
					case 4: { call refuse(); }
					case 5: { again: goto again; }
					default: { call panics(); }
				}
				return (how);
			}`)
		fail := lookup[func(context.Context, int) (int, error)](t, m, "fail")
		for how, want := range []string{
			"test.cmm:1: division by zero in divide\n\tcalled from fail at test.cmm:5", "test.cmm:6: bad address 0x8 in fail",
			"stack overflow", "exit status 3", "refused", "deadline exceeded",
		} {
			ctx, cancel := context.WithTimeout(t.Context(), map[bool]time.Duration{true: time.Millisecond, false: time.Minute}[how == 5])
			_, err := fail(ctx, how)
			cancel()
			wantError(t, err, want)
		}
		func() {
			defer func() { testenv.Equal(t, fmt.Sprint(recover()), "refused") }()
			_, _ = fail(t.Context(), 6)
		}()
		testenv.Check(t, m.Close())
		if _, err := fail(t.Context(), 0); !errors.Is(err, cmmc.ErrClosed) {
			t.Errorf("got %v", err)
		}
	})
}

func TestEnginesImportReplaceAndCallC(t *testing.T) {
	eachEngine(t, func(t *testing.T, load func(cmmc.Options, string) *cmmc.Module) {
		first := load(cmmc.Options{}, tiers+`
			apply(W_ f, W_ n) { (n) = call (f)(n); return (n + 1); }
			copy_of(W_ from, W_ n) { (W_ to) = ccall malloc(n); prim %memcpy(to, from, n, 1); return (to); }`)
		second := load(cmmc.Options{Imports: []*cmmc.Module{first}}, `
			score(W_ n, D_ x) { (x) = ccall pow(2.0, 3.0); return (n + W_[base] + %f2i64(x)); }
			square(W_ n) { return (n * n); }
			run(W_ n) { (n) = call apply(square, n); (n) = call twice(n); return (n); }
			export "C" order(W_ p, W_ q) returns (CInt) { (W_ n) = call square(%zx64(I8[p] - I8[q] & 1)); return (CInt[p] - CInt[q]); }
			least(W_ p, W_ n) {
				(p) = call copy_of(p, 4 * n);
				ccall qsort(p, n, 4, order);
				n = %zx64(CInt[p]);
				ccall free(p);
				return (n);
			}`)
		run := lookup[func(int) int](t, second, "run")
		testenv.Equal(t, run(3), 20)
		testenv.Check(t, first.Replace("score", second, "score"))
		testenv.Equal(t, lookup[func(int) int](t, first, "twice")(1), 218)
		testenv.Equal(t, lookup[func([]int32) int](t, second, "least")([]int32{5, 3, 9}), 3)
	})
}

func TestWhatTheInterpreterRefuses(t *testing.T) {
	interpreted := cmmc.Options{Engine: cmmc.InterpreterEngine, Funcs: map[string]any{"one": func(int) {}}}
	for text, want := range map[string]string{
		"f() { ccall socket(); return (); }":         "test.cmm:1:13: error: undefined symbol 'socket'; here the interpreter has only",
		"f() { call one(); return (); }":             "test.cmm:1:7: error: 'one' takes (bits64)",
		"f() { call puts(); return (); }":            "is a C function",
		"#include \"Threads.h\"\nf() { return (); }": "neither threaded code",
	} {
		_, err := cmmc.Load(parse(t, text), &interpreted)
		wantError(t, err, want)
	}
	imports := []*cmmc.Module{load(t, &interpreted, "f() { return (); }")}
	testenv.Equal(t, load(t, &cmmc.Options{Imports: imports}, "g() { jump f(); }").Interpreted(), true)
	_, err := cmmc.Load(parse(t, "g() { jump f(); }"), &cmmc.Options{Imports: imports, Engine: cmmc.NativeEngine})
	wantError(t, err, "cannot import a module that is interpreted")
}
