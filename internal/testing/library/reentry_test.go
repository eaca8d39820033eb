//go:build linux

package library_test

import (
	"context"
	"errors"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/cmmc/cmmc"
	"github.com/cmmc/cmmc/internal/testing/testenv"
)

// The first number to sort says what the comparator does.
const comparators = `static load(W_ p) { return (W_[p]); }
static deep(W_ n) { (W_ x) = call (W_[again])(n + 1); return (x ^ n); }
section "data" { again: W_ deep; }
export "C" compare(W_ p, W_ q) returns (CInt) {
  W_ x;
  switch (W_[p]) {
    case 1: { (x) = call load(16); return (%lobits32(x)); }
    case 2: { spin: goto spin; }
    case 3: { (x) = call deep(0); return (%lobits32(x)); }
    case 4: { ccall exit(4) never returns; }
    case 5: { (x) = ccall strlen(16); return (%lobits32(x)); }
    case 6: { W_[p] = W_[q]; ccall qsort(p, 2, 8, compare); return (0::CInt); }
    case 7: { doze: ccall usleep(3000); goto doze; }
    default: { (CInt sign) = call order(W_[p], W_[q]); return (sign); }
  }
}
foreign "C" raw(W_ p, W_ q) { return (CInt[16]); }
export "C" plain(W_ p, W_ q) returns (CInt) { return (CInt[p] - CInt[q]); }
export "C" started(W_ p) returns (W_) { (CInt sign) = call order(p, 0); return (%sx64(sign)); }
sort(W_ p, W_ n) { ccall qsort(p, n, 8, compare); return (); }
sort_raw(W_ p, W_ n) { ccall qsort(p, n, 8, raw); return (); }
sort_always(W_ p, W_ n) { next: ccall qsort(p, n, 8, plain); goto next; }
on_new_thread(W_ n) {
  W_ words;
  reserve 2 = words {
    ccall pthread_create(words, 0, started, n);
    ccall pthread_join(W_[words], words + 8);
    return (W_[words + 8]);
  }
}`

type sorter = func(context.Context, []int) error

func loadSorter(t *testing.T, options cmmc.Options, order func(ctx context.Context, a, b int) (int32, error)) (*cmmc.Module, sorter) {
	options.Funcs = map[string]any{"order": order}
	m := load(t, &options, comparators)
	return m, lookup[sorter](t, m, "sort")
}

func subtract(_ context.Context, a, b int) (int32, error) { return int32(a - b), nil }

func expectSorts(t *testing.T, sort sorter) {
	t.Helper()
	numbers := []int{30, 10, 50, 20, 40}
	testenv.Equal(t, sort(t.Context(), numbers), nil)
	testenv.Equal(t, numbers, []int{10, 20, 30, 40, 50})
}

func TestFaultsBeneathC(t *testing.T) {
	for _, unoptimized := range []bool{true, false} {
		m, sort := loadSorter(t, cmmc.Options{Unoptimized: unoptimized}, subtract)
		for _, c := range []struct {
			numbers []int
			want    string
		}{
			{[]int{1, 1}, "test.cmm:1: bad address 0x10 in load\n\tcalled from compare at test.cmm:7"},
			{[]int{3, 3}, "stack overflow in deep"},
			{[]int{4, 4}, "exit status 4"},
			{[]int{5, 5}, "in a C function called from compare"},
			{[]int{6, 1}, "bad address 0x10 in load"},
		} {
			wantError(t, sort(t.Context(), c.numbers), c.want)
			expectSorts(t, sort)
		}
		wantError(t, lookup[sorter](t, m, "sort_raw")(t.Context(), []int{1, 2}), "test.cmm:17: bad address 0x10 in raw")
	}
}

func TestCancellingBeneathC(t *testing.T) {
	m, sort := loadSorter(t, cmmc.Options{}, subtract)
	always := lookup[sorter](t, m, "sort_always")
	expectSorts(t, sort)
	var mappings int
	for round := range 30 {
		if round == 10 {
			_, mappings = footprint()
		}
		for _, c := range []struct {
			f       sorter
			numbers []int
		}{{sort, []int{2, 2}}, {sort, []int{6, 2}}, {sort, []int{7, 7}}, {always, make([]int, 100)}} {
			ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
			if err := c.f(ctx, c.numbers); !errors.Is(err, context.DeadlineExceeded) {
				t.Fatalf("%v ended with %v", c.numbers, err)
			}
			cancel()
		}
	}
	expectSorts(t, sort)
	if _, after := footprint(); after > mappings+20 && !testenv.Emulated() {
		t.Errorf("%d mappings became %d", mappings, after)
	}
}

func TestGoBeneathC(t *testing.T) {
	type key struct{}
	var sort sorter
	errOrder := errors.New("no order")
	m, sort := loadSorter(t, cmmc.Options{}, func(ctx context.Context, a, b int) (int32, error) {
		switch a {
		case 100:
			return 0, ctx.Value(key{}).(error)
		case 101:
			panic(errOrder)
		case 102:
			runtime.Goexit()
		case 103:
			debug.Stack()
			runtime.GC()
			expectSorts(t, sort)
			wantError(t, sort(ctx, []int{1, 1}), "bad address")
		}
		return subtract(ctx, a, b)
	})
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			if err := sort(context.WithValue(t.Context(), key{}, errOrder), []int{100, 100}); !errors.Is(err, errOrder) {
				t.Errorf("got %v, want the callback's error", err)
			}
			func() {
				defer func() { testenv.Equal(t, recover() == any(errOrder), true) }()
				t.Error(sort(t.Context(), []int{101, 101}))
			}()
			testenv.Equal(t, sort(t.Context(), slices.Repeat([]int{103}, 3)), nil)
			defer expectSorts(t, sort)
			t.Error(sort(t.Context(), []int{102, 102}))
		})
	}
	group.Wait()
	testenv.Equal(t, lookup[func(int) int](t, m, "on_new_thread")(-9), -9)
}
