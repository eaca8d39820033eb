//go:build linux

package library_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"unsafe"

	"github.com/cmmc/cmmc"
	"github.com/cmmc/cmmc/internal/testing/testenv"
)

var cmmTypes = map[reflect.Kind]string{
	reflect.Bool: "W_", reflect.Int8: "I8", reflect.Uint8: "I8", reflect.Int16: "I16", reflect.Uint16: "I16",
	reflect.Int32: "I32", reflect.Uint32: "I32", reflect.Int: "W_", reflect.Uint64: "W_",
	reflect.Float32: "F_", reflect.Float64: "D_",
}

func randomValue(random *rand.Rand, t reflect.Type) reflect.Value {
	v := reflect.New(t).Elem()
	switch {
	case v.CanInt():
		v.SetInt(int64(random.Uint64()))
	case v.CanUint():
		v.SetUint(random.Uint64())
	case v.CanFloat():
		v.SetFloat(random.NormFloat64())
	default:
		v.SetBool(random.IntN(2) == 0)
	}
	return v
}

// echo tests a signature whose results are its last parameters, reversed: on the quick path, on the
// other, and through a Go function of the same signature.
func echo[F any](t *testing.T) {
	typ := reflect.TypeFor[F]()
	var params, args, results, returned []string
	for i := range typ.NumIn() {
		params = append(params, fmt.Sprintf("%s a%d", cmmTypes[typ.In(i).Kind()], i))
		args = append(args, fmt.Sprint("a", i))
	}
	reverse := func(in []reflect.Value) (out []reflect.Value) {
		for i := range typ.NumOut() {
			if typ.Out(i).Kind() == reflect.Interface {
				return append(out, reflect.Zero(typ.Out(i)))
			}
			out = append(out, in[len(in)-1-i])
		}
		return out
	}
	for i := range typ.NumOut() {
		if name := cmmTypes[typ.Out(i).Kind()]; name != "" {
			results = append(results, fmt.Sprintf("%s r%d", name, i))
			returned = append(returned, args[len(args)-1-i])
		}
	}
	list := func(items []string) string { return strings.Join(items, ", ") }
	m := load(t, &cmmc.Options{Funcs: map[string]any{"reverse": reflect.MakeFunc(typ, reverse).Interface()}}, fmt.Sprintf(`
		quick(%[1]s) { return (%[2]s); }
		slow(%[1]s) { ccall getpid(); return (%[2]s); }
		calls(%[1]s) { (%[3]s) = call reverse(%[4]s); return (%[5]s); }
		jumps(%[1]s) { jump reverse(%[4]s); }`,
		list(params), list(returned), list(results), list(args), strings.NewReplacer("W_", "", "F_", "",
			"D_", "", "I8", "", "I16", "", "I32", "").Replace(list(results))))
	random := rand.New(rand.NewPCG(1, 2))
	for _, name := range []string{"quick", "slow", "calls", "jumps"} {
		f := reflect.ValueOf(lookup[F](t, m, name))
		for range 10 {
			var in []reflect.Value
			for i := range typ.NumIn() {
				in = append(in, randomValue(random, typ.In(i)))
			}
			want := reverse(in)
			for i, got := range f.Call(in) {
				if got.Interface() != want[i].Interface() {
					t.Fatalf("%s as %v: result %d is %v, want %v", name, typ, i, got, want[i])
				}
			}
		}
	}
}

func TestSignatures(t *testing.T) {
	type (
		d = float64
		f = float32
	)
	echo[func(int) int](t)
	echo[func(bool) (bool, error)](t)
	echo[func(bool, int8, bool) (bool, int8, bool)](t)
	echo[func(f, d) (d, f, error)](t)
	echo[func(int8, uint16, int32, uint64, uint8, int16) (int16, uint8, uint64, int32, uint16, int8, error)](t)
	echo[func(d, int, f, int, d, int, f, int, d, int, f, int) (int, f, int, d, int, f, int, d, int, f, int, d)](t)
	echo[func(int, int, int, int, int, int, int) (int, int, int, int, int, int, int, error)](t)
	echo[func(int, int, int, int, int, int, int, int, int, int, int, int, int, int, int, int, int8,
		int32, bool, uint16, int) (int, uint16, bool, int32, int8)](t)
	echo[func(d, d, d, d, d, d, d, d, d, d, d, d, d, d, d, d, f, d, f, int8, f) (f, int8, f, d, f, d, d, d, d, d)](t)
}

func TestSlicesAreNotCopied(t *testing.T) {
	m := load(t, nil, `
		spans(W_ a, W_ n, W_ b, W_ m, W_ p) { return (a, n, b, m, p); }
		last(W_ a, W_ n, W_ b, W_ m, W_ c, W_ k, W_ d, W_ j, W_ e, W_ i, W_ f, W_ h) { I32[f + 4] = 7; return (d, j, h); }`)
	numbers, text, pointer := make([]int32, 3, 9), "hello", new(int)
	address := func(p unsafe.Pointer) uintptr { return uintptr(p) }
	spans := lookup[func([]int32, string, *int) (uintptr, int, uintptr, int, uintptr)](t, m, "spans")
	for range 2 {
		a, n, b, k, p := spans(numbers, text, pointer)
		testenv.Equal(t, []uintptr{a, uintptr(n), b, uintptr(k), p},
			[]uintptr{address(unsafe.Pointer(&numbers[0])), 3, address(unsafe.Pointer(unsafe.StringData(text))),
				5, address(unsafe.Pointer(pointer))})
	}
	last := lookup[func(ctx context.Context, a, b, c, d, e, f []int32) (uintptr, int, int)](t, m, "last")
	d, j, h := last(t.Context(), nil, nil, nil, numbers[1:], nil, numbers)
	testenv.Equal(t, []int{int(d), j, h, int(numbers[1])}, []int{int(address(unsafe.Pointer(&numbers[1]))), 2, 3, 7})
}

// Nothing but the call refers to the slice while the collector runs.
func TestArgumentsStayAlive(t *testing.T) {
	var junk [][]byte
	m := load(t, &cmmc.Options{Funcs: map[string]any{"collect": func() {
		runtime.GC()
		for range 100 {
			junk = append(junk, bytes.Repeat([]byte{2}, 4096))
		}
	}}}, `first(W_ p, W_ n) { call collect(); return (I8[p]); }`)
	first := lookup[func([]byte) byte](t, m, "first")
	for range 5 {
		testenv.Equal(t, first(bytes.Repeat([]byte{1}, 4096)), 1)
	}
}

func TestCallsAllocateNothing(t *testing.T) {
	m := load(t, &cmmc.Options{Funcs: map[string]any{
		"length": func(_ context.Context, b []byte, x float64) (int, float64, error) { return len(b), x, nil },
	}}, `
		calls_go(W_ p, W_ n, D_ x) { jump length(p, n, x); }
		calls_c(W_ p, W_ n, D_ x) { ccall getpid(); return (n, x); }
		quick(W_ p, W_ n, D_ x) { return (n, x); }
		slow(W_ p, W_ n, D_ x) { again: if (n > 1) { n = n - 1; goto again; } return (n, x); }`)
	data := []byte{1, 2, 3}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	for _, name := range []string{"quick", "slow", "calls_go", "calls_c"} {
		plain := lookup[func([]byte, float64) (int, float64)](t, m, name)
		stoppable := lookup[func(context.Context, []byte, float64) (int, float64, error)](t, m, name)
		testenv.Equal(t, testing.AllocsPerRun(1000, func() {
			plain(data, math.Pi)
			if _, _, err := stoppable(ctx, data, math.Pi); err != nil {
				t.Fatal(err)
			}
		}), 0)
	}
}

func TestLookupChecks(t *testing.T) {
	m := load(t, nil, `
		section "data" { counter: W_ 5; }
		static hidden() { return (); }
		export "C" for_c() { return (); }
		scale(W_ a, D_ b) { return (b); }
		read(W_ p) { return (W_[p]); }
		double { R1 = R1 * 2; jump %ENTRY_CODE(Sp(0)) [R1]; }`)
	wantError(t, lookupError[func(int32, float64) float64](m, "scale"), "takes (bits64, float64), not (bits32, float64)")
	wantError(t, lookupError[func(int, float64) error](m, "scale"), "returns (float64), not ()")
	wantError(t, lookupError[func()](m, "scael"), "did you mean 'scale'?")
	wantError(t, lookupError[func()](m, "hidden"), "does not define")
	wantError(t, lookupError[func()](m, "counter"), "it is data")
	wantError(t, lookupError[func()](m, "for_c"), "only C can call")
	wantError(t, lookupError[int](m, "scale"), "not a function type")
	wantError(t, lookupError[func(map[int]int)](m, "scale"), "cannot have type map")
	wantError(t, lookupError[func() any](m, "scale"), "a result cannot have type interface")

	testenv.Equal(t, lookup[func(int) int](t, m, "double")(21), 42)
	testenv.Equal(t, lookup[func(uintptr) int](t, m, "read")(must(m.Address("counter"))), 5)
}

func TestLoadErrors(t *testing.T) {
	try := func(options *cmmc.Options, text string) error {
		_, err := cmmc.Load(parse(t, text), options)
		return err
	}
	funcs := func(f any) *cmmc.Options { return &cmmc.Options{Funcs: map[string]any{"notify": f}} }
	wantError(t, try(funcs(func() {}), "f() { jump notfiy(); }"),
		"test.cmm:1:12: error: undefined symbol 'notfiy'; did you mean 'notify'?")
	wantError(t, try(funcs(func() {}), "f() { ccall notify(); return (); }"), "is a Go function")
	wantError(t, try(funcs(42), "f() { jump notify(); }"), "not a function type")
	wantError(t, try(funcs((func())(nil)), "f() { jump notify(); }"), "nil function")
	wantError(t, try(&cmmc.Options{Libraries: []string{"nosuch"}}, "f() { return (); }"), "nosuch")
	wantError(t, try(&cmmc.Options{Target: "mips"}, "f() { return (); }"), "unknown target")
}

func TestObjectsCarryTheirSignatures(t *testing.T) {
	program := parse(t, `ratio(W_ a, W_ b) { return (a / b); }`)
	file := must(cmmc.Object(program, nil))
	m := must(cmmc.LoadObject(file, nil))
	defer m.Close()
	wantError(t, lookupError[func(int) int](m, "ratio"), "takes (bits64, bits64)")
	_, err := lookup[func(a, b int) (int, error)](t, m, "ratio")(1, 0)
	wantError(t, err, "test.cmm:1: division by zero in ratio")

	older := bytes.Clone(file)
	older[bytes.Index(file, []byte("cmmc obj"))+8] = 3 // the version
	_, err = cmmc.LoadObject(older, nil)
	wantError(t, err, "incompatible cmmc")
	other := map[string]string{"amd64": "arm64", "arm64": "amd64"}[runtime.GOARCH]
	_, err = cmmc.LoadObject(must(cmmc.Object(program, &cmmc.Options{Target: other})), nil)
	wantError(t, err, "cannot run "+other)
	if _, err = cmmc.LoadObject(file[:len(file)/2], nil); err == nil {
		t.Error("half an object was loaded")
	}
}

func TestCallbacks(t *testing.T) {
	type key struct{}
	var depth func(context.Context, int) (int, error)
	errDeep := errors.New("too deep")
	m := load(t, &cmmc.Options{Funcs: map[string]any{
		"deeper": func(ctx context.Context, n int) (int, error) {
			if n > ctx.Value(key{}).(int) {
				return 0, errDeep
			}
			runtime.Gosched()
			return depth(ctx, n)
		},
		"fill":    func(into []byte, from string) int { return copy(into, from) },
		"explode": func(p *int) { panic(*p) },
	}}, `
		depth(W_ n) { if (n == 100) { return (0); } (W_ d) = call deeper(n + 1); return (d + 1); }
		greet(W_ p, W_ n) { jump fill(p, n, "hello", 5); }
		blow(W_ p) { call explode(p); return (); }`)
	depth = lookup[func(context.Context, int) (int, error)](t, m, "depth")
	testenv.Equal(t, must(depth(context.WithValue(t.Context(), key{}, 100), 0)), 100)
	if _, err := depth(context.WithValue(t.Context(), key{}, 50), 0); !errors.Is(err, errDeep) {
		t.Errorf("got %v, want the callback's error", err)
	}

	buffer := make([]byte, 4)
	testenv.Equal(t, lookup[func([]byte) int](t, m, "greet")(buffer), 4)
	testenv.Equal(t, string(buffer), "hell")

	defer func() { testenv.Equal(t, recover(), 13) }()
	lookup[func(*int)](t, m, "blow")(new(13))
}

func TestCloseKeepsWhatIsInUse(t *testing.T) {
	var user *cmmc.Module
	base := load(t, nil, `section "data" { step: W_ 3; } next(W_ x) { return (x + W_[step]); }`)
	user = load(t, &cmmc.Options{Imports: []*cmmc.Module{base}, Funcs: map[string]any{"close": func() {
		user.Close()
		churn(t, 300)
	}}}, `f(W_ x) { call close(); jump next(x + W_[step]); }`)
	next, f := lookup[func(int) (int, error)](t, base, "next"), lookup[func(int) (int, error)](t, user, "f")
	testenv.Equal(t, must(next(1)), 4)
	base.Close()
	testenv.Equal(t, must(f(1)), 7)
	churn(t, 300)

	_, errNext := next(1)
	_, errF := f(1)
	_, errImport := cmmc.Load(parse(t, ""), &cmmc.Options{Imports: []*cmmc.Module{base}})
	for _, err := range []error{errNext, errF, errImport, lookupError[func()](base, "next"), lookupError[func()](user, "f")} {
		if !errors.Is(err, cmmc.ErrClosed) {
			t.Errorf("got %v, want ErrClosed", err)
		}
	}
}

// churn loads, calls and closes modules.
func churn(t *testing.T, count int) {
	program := parse(t, `section "bss" { calls: W_; } f(W_ x) { W_[calls] = W_[calls] + 1; jump add(x, W_[calls]); }`)
	options := &cmmc.Options{Funcs: map[string]any{"add": func(a, b int) int { return a + b }}}
	for i := range count {
		m := must(cmmc.Load(program, options))
		if got := must(cmmc.Lookup[func(int) int](m, "f"))(i); got != i+1 {
			t.Fatalf("module %d gave %d", i, got)
		}
		m.Close()
	}
}

func TestCallsOutAreChecked(t *testing.T) {
	options := &cmmc.Options{
		Imports: []*cmmc.Module{load(t, nil,
			`half(D_ x) { return (x); } export "C" for_c() { return (); } section "data" { n: W_; }`)},
		Funcs: map[string]any{
			"say":   func(string, int8) (int, bool) { return 0, false },
			"flag":  func(bool) {},
			"seven": func() (a, b, c, d, e, f, g int) { return },
		},
	}
	for body, want := range map[string]string{
		`call say("a", 1, 2); (W_ n) = call say(x, x, b); (n, b) = call say(x, x, b);`: "",
		`call half(1.5); ccall for_c(); call flag(x); call flag(1);`:                   "",

		`call say(x, b);`:             "'say' takes (bits64, bits64, bits8), not (bits64, bits8)",
		`(D_ y) = call say(x, x, b);`: "'say' returns (bits64, bool), not (float64)",
		`call flag(b);`:               "'flag' takes (bits64), not (bits8)",
		`call seven();`:               "'seven' returns",
		`ccall flag(1);`:              "'flag' is a Go function",
		`call half(1);`:               "'half' takes (float64), not (an integer)",
		`ccall half(1.5);`:            "'half' is a Cmm procedure",
		`call for_c();`:               "'for_c' is a C function",
		`call puts(x);`:               "'puts' is a C function",
		`call n();`:                   "'n' is data",
	} {
		program := parse(t, "f(W_ x, I8 b) { "+body+" return (); }")
		now, errNow := cmmc.Load(program, options)
		ahead, errAhead := cmmc.LoadObject(must(cmmc.Object(program, nil)), options)
		for _, err := range []error{errNow, errAhead} {
			if want == "" {
				testenv.Equal(t, err, nil)
			} else {
				wantError(t, err, want)
				wantError(t, err, "test.cmm:1:")
			}
		}
		now.Close()
		ahead.Close()
	}
}

func TestNilIsAnError(t *testing.T) {
	for _, m := range []*cmmc.Module{nil, {}} {
		_, errAddress := m.Address("f")
		_, errImport := cmmc.Load(parse(t, ""), &cmmc.Options{Imports: []*cmmc.Module{m}})
		for _, err := range []error{lookupError[func()](m, "f"), errAddress, errImport} {
			testenv.Equal(t, errors.Is(err, cmmc.ErrClosed), true)
		}
	}
	_, errListing := cmmc.Listing(nil, nil)
	_, errHeader := cmmc.CHeader(nil)
	wantError(t, errListing, "no module")
	wantError(t, errHeader, "no module")
}

func TestLoadObjectLinksObjects(t *testing.T) {
	path := testenv.WriteFile(t, t.TempDir(), "three.o",
		must(cmmc.Object(parse(t, "three() { ccall getpid(); return (3); }"), nil)))
	m := must(cmmc.LoadObject(must(cmmc.Object(parse(t, "f() { jump three(); }"), nil)), &cmmc.Options{Objects: []string{path}}))
	defer m.Close()
	testenv.Equal(t, lookup[func() int](t, m, "f")(), 3)
}
