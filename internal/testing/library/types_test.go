package library_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"
	"unsafe"
	"weak"

	"github.com/cmmc/cmmc"
	"github.com/cmmc/cmmc/internal/testing/testenv"
)

type loadFunc = func(cmmc.Options, string) *cmmc.Module

func TestResultsThatPointToMemory(t *testing.T) {
	eachEngine(t, func(t *testing.T, load loadFunc) {
		m := load(cmmc.Options{}, `
			part(W_ p, W_ n, W_ offset, W_ length) { return (p + offset, length); }
			second(W_ p, W_ n) { return (p + 8); }
			greeting() { return ("hello", 5, 1.5 :: D_); }
			span(W_ p, W_ n) { return (p, n); }`)
		numbers := []int32{1, 2, 3, 4}
		slice := lookup[func([]int32, int, int) []int32](t, m, "part")
		part := slice(numbers, 4, 2)
		testenv.Equal(t, &part[0] == &numbers[1] && len(part) == 2 && cap(part) == 2, true)
		testenv.Equal(t, slice(numbers, 16, 0) == nil, true)
		testenv.Equal(t, lookup[func([]int32) *int32](t, m, "second")(numbers) == &numbers[2], true)

		text, buffer := "abcdef", []byte("abcdef")
		shared := lookup[func(string, int, int) string](t, m, "part")(text, 2, 4)
		testenv.Equal(t, shared == "cdef" && unsafe.StringData(shared) == unsafe.StringData(text[2:]), true)
		copied := lookup[func([]byte, int, int) string](t, m, "part")(buffer, 1, 2)
		clear(buffer)
		testenv.Equal(t, copied, "bc")

		span := lookup[func(address, length int) (string, error)](t, m, "span")
		readable := int(uintptr(unsafe.Pointer(unsafe.StringData(text))))
		for _, bad := range [][2]int{{0, 1}, {8, 1}, {readable, -1}, {readable, 1 << 50}} {
			_, err := span(bad[0], bad[1])
			testenv.Equal(t, errors.Is(err, cmmc.BadAddress), true)
			wantError(t, err, "returned a bad string")
		}

		greeting, x := lookup[func() (string, float64)](t, m, "greeting")()
		testenv.Check(t, m.Close())
		testenv.Equal(t, fmt.Sprint(greeting, x), "hello1.5")
	})
}

func TestStructsByValue(t *testing.T) {
	type point struct {
		x int8
		Y float32
	}
	type shape struct {
		name   string
		corner point
		open   bool
	}
	type wide struct { // Go passes two of these partly on its stack, on any processor
		a, b, c []byte
		small   point
		p       *int
	}
	eachEngine(t, func(t *testing.T, load loadFunc) {
		m := load(cmmc.Options{Funcs: map[string]any{
			"flip": func(s shape) shape { return shape{s.name[1:], point{-s.corner.x, -s.corner.Y}, !s.open} },
			"show": func(first, second wide, last uint8) string {
				return fmt.Sprintf("%v %v %v %v %v %v", first.b, first.small, second.c, second.small, *second.p, last)
			},
		}}, `
			#define WIDE(T, w) T w##a, T w##an, T w##b, T w##bn, T w##c, T w##cn
			#define NONE
			swap(I8 x, F_ y, I8 z) { return (z, %fadd(y, y), x); }
			through(W_ name, W_ n, I8 x, F_ y, W_ open) { jump flip(name, n, x, y, open); }
			wide(WIDE(W_, u), I8 ux, F_ uy, W_ up, WIDE(W_, v), I8 vx, F_ vy, W_ vp, I8 last) {
				jump show(WIDE(NONE, u), ux, uy, up, WIDE(NONE, v), vx, vy, vp, last);
			}`)
		swap := lookup[func(point, int8) (point, int8)](t, m, "swap")
		for range 2 { // the first call makes room for a quick one
			testenv.Equal(t, fmt.Sprint(swap(point{-1, 2}, -3)), "{-3 4} -1")
		}
		testenv.Equal(t, fmt.Sprint(lookup[func(shape) shape](t, m, "through")(shape{"square", point{4, 0.5}, true})), "{quare {-4 -0.5} false}")
		first, second := wide{a: []byte{9}, b: []byte{1}, small: point{2, 3}}, wide{c: []byte{4, 5}, small: point{-6, 7}, p: new(8)}
		testenv.Equal(t, lookup[func(wide, wide, uint8) string](t, m, "wide")(first, second, 9), "[1] {2 3} [4 5] {-6 7} 8 9")

		wantError(t, lookupError[func(struct{ id [2]byte })](m, "swap"), "cannot have type [2]uint8, as does the field id of")
		wantError(t, lookupError[func(struct{})](m, "swap"), "cannot have type struct {}")
		wantError(t, lookupError[func() (wide, wide)](m, "swap"), "the results may be at most")
	})
}

// Nothing but the call refers to the memory while the collector runs, and nothing at all does afterwards.
func TestMemoryFromGoLastsForTheCall(t *testing.T) {
	eachEngine(t, func(t *testing.T, load loadFunc) {
		checkMemoryFromGo(t, func(options cmmc.Options) *cmmc.Module { return load(options, takesMemory) })
	})
}

const takesMemory = `
	take(W_ n) {
		(W_ first, n) = call allocate(n);
		(W_ second, n) = call allocate(n);
		(W_ alive) = call collect();
		I8[first] = %lobits8(alive);
		return (first, n);
	}`

func checkMemoryFromGo(t *testing.T, load func(cmmc.Options) *cmmc.Module) {
	var given []weak.Pointer[byte]
	collect := func() (alive int) {
		runtime.GC()
		for _, p := range given {
			if p.Value() != nil {
				alive++
			}
		}
		return alive
	}
	m := load(cmmc.Options{Funcs: map[string]any{"collect": collect, "allocate": func(n int) []byte {
		memory := bytes.Repeat([]byte{7}, n)
		given = append(given, weak.Make(&memory[0]))
		return memory
	}}})
	memory := lookup[func(int) []byte](t, m, "take")(100)
	testenv.Equal(t, collect(), 1)
	testenv.Equal(t, string(memory), "\x02"+strings.Repeat("\x07", 99))
	testenv.Equal(t, collect(), 0)
}

func TestFailingWithAGoError(t *testing.T) {
	eachEngine(t, func(t *testing.T, load loadFunc) {
		failures := map[string]error{"at_end": io.EOF, "cut_short": io.ErrUnexpectedEOF}
		m := load(cmmc.Options{Errors: failures}, `
			second(W_ p, W_ n) {
				if (n == 0) { jump at_end(); }
				if (n == 1) { call cut_short() never returns; }
				return (I8[p + 1]);
			}`)
		second := lookup[func(string) (byte, error)](t, m, "second")
		for text, want := range map[string]error{"": io.EOF, "a": io.ErrUnexpectedEOF, "ab": nil} {
			_, err := second(text)
			testenv.Equal(t, errors.Is(err, want), true)
		}
	})
	_, err := cmmc.Load(parse(t, ""), &cmmc.Options{Errors: map[string]error{"none": nil}})
	wantError(t, err, "cannot bind none to a nil error")
	_, err = cmmc.Load(parse(t, ""), &cmmc.Options{Errors: map[string]error{"f": io.EOF}, Funcs: map[string]any{"f": func() {}}})
	wantError(t, err, "both an error and a Go function")
}

func TestFaultsTellTheirKind(t *testing.T) {
	eachEngine(t, func(t *testing.T, load loadFunc) {
		m := load(cmmc.Options{StackSize: 1 << 16}, `
			load(W_ n) { return (W_[n]); }
			leap(W_ n) { jump (n)(n); }
			divide(W_ n) { return (1 / n); }
			deep(W_ n) { (n) = call deep(n + 1); return (n * n); }
			assert(W_ n) { if (n == 0) { prim %trap(); } return (n); }
			choose(W_ n) { switch n { case 1: { return (n); } } }
			give_up(W_ n) { ccall abort(); return (n); }`)
		for name, kind := range map[string]cmmc.FaultKind{
			"load": cmmc.BadAddress, "leap": cmmc.BadAddress, "divide": cmmc.DivisionByZero, "deep": cmmc.StackOverflow,
			"assert": cmmc.Trapped, "choose": cmmc.Trapped, "give_up": cmmc.Trapped,
		} {
			_, err := lookup[func(int) (int, error)](t, m, name)(0)
			if testenv.ErrorAs[*cmmc.Fault](t, err).Kind != kind || !errors.Is(err, kind) || errors.Is(err, cmmc.OtherFault) {
				t.Errorf("%s gave %#v, want %v", name, err, kind)
			}
		}
	})
}

func TestEnginesRoundTheStackSizeAlike(t *testing.T) {
	eachEngine(t, func(t *testing.T, load loadFunc) {
		for _, size := range []int{1, 1<<16 + 3} {
			m := load(cmmc.Options{StackSize: size}, `
				sum(W_ n) { if (n == 0) { return (0); } (W_ rest) = call sum(n - 1); return (n + rest); }`)
			testenv.Equal(t, lookup[func(int) int](t, m, "sum")(100), 5050)
		}
	})
	for _, size := range []int{-1, 1 << 40} {
		_, err := cmmc.Load(parse(t, ""), &cmmc.Options{StackSize: size, Engine: cmmc.InterpreterEngine})
		wantError(t, err, "the most is 16 GiB")
	}
}

func TestGoFunctionsGetNoBadSlices(t *testing.T) {
	eachEngine(t, func(t *testing.T, load loadFunc) {
		m := load(cmmc.Options{Funcs: map[string]any{"measure": func(s []byte) int { return len(s) }}}, `
			pass(W_ p, W_ n) { jump measure(p, n); }`)
		pass := lookup[func(*byte, int) (int, error)](t, m, "pass")
		_, empty := pass(nil, 0)
		testenv.Check(t, empty)
		_, negative := pass(new(byte), -1)
		_, null := pass(nil, 1)
		for _, err := range []error{negative, null} {
			testenv.Equal(t, errors.Is(err, cmmc.BadAddress), true)
			wantError(t, err, "gave a Go function a bad slice")
		}
	})
}
