//go:build linux

package library_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cmmc/cmmc"
	"github.com/cmmc/cmmc/internal/testing/testenv"
)

var full = flag.Bool("full", false, "run the load tests at full size: 100,000 modules, and a minute of mixed calls")

const faulty = `load(W_ p) { return (W_[p]); }
quick(W_ p) { (W_ x) = call load(p); return (x + 1); }
slow(W_ p) { ccall getpid(); (W_ x) = call load(p); return (x + 1); }
wild(W_ p) { (W_ x) = call p(); return (x + 1); }
wild_c(W_ p) { W_ x; (x) = ccall (p)(); return (x + 1); }
length(W_ p) { W_ n; (n) = ccall strlen(p); return (n); }
trap(W_ p) { prim %trap(); }
abandon(W_ p) { ccall abort() never returns; }
lose(W_ p) { Sp = p; return (0); }
section "data" { again: W_ deep; }
deep(W_ p) { (W_ x) = call (W_[again])(p + 1); return (x ^ p); }
leave(W_ p) { ccall exit(p) never returns; }
INFO_TABLE_RET(plus, RET_SMALL, W_ info, W_ n) return (W_ x) { return (x + n); }
pushing(W_ p) { jump load(plus_info, 1)(p); }
past_push(W_ p) { (W_ x) = call pushing(p); return (x + 1); }`

func TestFaults(t *testing.T) {
	for _, unoptimized := range []bool{true, false} {
		m := load(t, &cmmc.Options{Unoptimized: unoptimized}, faulty)
		for name, want := range map[string]string{
			"quick":     "test.cmm:1: bad address 0x10 in load\n\tcalled from quick at test.cmm:2",
			"slow":      "test.cmm:1: bad address 0x10 in load\n\tcalled from slow at test.cmm:3",
			"wild":      "test.cmm:4: jump to bad address 0x10 in wild",
			"wild_c":    "test.cmm:5: jump to bad address 0x10 in wild_c",
			"length":    " in a C function called from length",
			"trap":      "test.cmm:7: assertion failed in trap",
			"abandon":   "test.cmm:8: aborted in abandon",
			"lose":      "test.cmm:9: bad address 0x10 in lose",
			"deep":      "test.cmm:11: stack overflow in deep\n\tcalled from deep at test.cmm:11",
			"past_push": "\n\tcalled from past_push at test.cmm:15",
			"leave":     "exit status 16",
		} {
			f := lookup[func(uintptr) (int, error)](t, m, name)
			for range 2 { // the first call of a quick procedure may only grow the stack
				_, err := f(16)
				wantError(t, err, want)
			}
		}
		testenv.Equal(t, lookup[func(*int) int](t, m, "quick")(new(41)), 42)
	}
}

func TestFaultPanicsWithNoErrorResult(t *testing.T) {
	quick := lookup[func(*int) int](t, load(t, nil, faulty), "quick")
	for range 2 {
		func() {
			defer func() { testenv.Equal(t, recover().(*cmmc.Fault).Reason, "bad address 0x0") }()
			quick(nil)
		}()
	}
}

func TestGoStillSeesItsOwnFaults(t *testing.T) {
	load(t, nil, faulty)
	defer func() { wantError(t, recover().(error), "nil pointer") }()
	var nowhere *atomic.Int64
	nowhere.Add(1)
}

const loops = `
	// The first word says that the loop has begun, and the second ends it.
	spin(W_ flags) {
		W_ done;
		prim %store_seqcst64(flags, 1);
	again:
		(done) = prim %load_seqcst64(flags + 8);
		if (done == 0) { goto again; }
		return (done);
	}
	doze(W_ flags) { again: ccall usleep(3000); W_[flags] = 1; goto again; }
	chat(W_ flags) { again: call nothing(); W_[flags] = 1; goto again; }`

type flags struct{ begun, end atomic.Int64 }

func loadLoops(t *testing.T) *cmmc.Module {
	return load(t, &cmmc.Options{Funcs: map[string]any{"nothing": func() {}}}, loops)
}

// begin starts a loop, and returns once it runs.
func begin(ctx context.Context, t *testing.T, m *cmmc.Module, name string) (*flags, <-chan error) {
	loop := lookup[func(context.Context, *flags) (int, error)](t, m, name)
	f, ended := new(flags), make(chan error, 1)
	go func() {
		_, err := loop(ctx, f)
		ended <- err
	}()
	for f.begun.Load() == 0 {
		time.Sleep(time.Millisecond)
	}
	return f, ended
}

func TestLoopDoesNotStallGo(t *testing.T) {
	m := loadLoops(t)
	spin := lookup[func(*flags) int](t, m, "spin")
	for _, processors := range []int{1, 4} {
		previous := runtime.GOMAXPROCS(processors)
		testenv.Equal(t, spin(endAfterCollection(7)), 7)
		runtime.GOMAXPROCS(previous)
	}
}

func TestContextStopsOneCall(t *testing.T) {
	m := loadLoops(t)
	other, otherEnded := begin(t.Context(), t, m, "spin")
	for _, name := range []string{"spin", "doze", "chat"} {
		ctx, cancel := context.WithCancel(t.Context())
		_, ended := begin(ctx, t, m, name)
		cancel()
		if err := <-ended; !errors.Is(err, context.Canceled) {
			t.Errorf("%s ended with %v", name, err)
		}
		var f flags
		if _, err := lookup[func(context.Context, *flags) (int, error)](t, m, name)(ctx, &f); err == nil || f.begun.Load() != 0 {
			t.Errorf("%s ran under a context that had ended", name)
		}
	}
	other.end.Store(1)
	testenv.Equal(t, <-otherEnded, nil)
}

func TestNoPageIsWritableAndExecutable(t *testing.T) {
	if testenv.Emulated() {
		t.Skip("the map is the emulator's")
	}
	loadLoops(t)
	if maps := string(must(os.ReadFile("/proc/self/maps"))); strings.Contains(maps, " rwx") {
		t.Error(maps)
	}
}

// endAfterCollection returns flags that end a call with result, once Go has collected beside it.
func endAfterCollection(result int64) *flags {
	f := new(flags)
	go func() {
		for f.begun.Load() == 0 {
			runtime.Gosched()
		}
		runtime.GC()
		f.end.Store(result)
	}()
	return f
}

// footprint returns the resident bytes and the number of mappings.
func footprint() (resident, mappings int) {
	debug.FreeOSMemory()
	var size int
	must(fmt.Sscan(string(must(os.ReadFile("/proc/self/statm"))), &size, &resident))
	return resident * os.Getpagesize(), strings.Count(string(must(os.ReadFile("/proc/self/maps"))), "\n")
}

func TestLoadingLeavesMemoryFlat(t *testing.T) {
	if testenv.Emulated() {
		t.Skip("the memory is the emulator's")
	}
	count := 5000
	if *full {
		count = 100_000
	}
	churn(t, 1000)
	resident, mappings := footprint()
	churn(t, count)
	residentAfter, mappingsAfter := footprint()
	t.Logf("after %d modules: %d KiB to %d KiB, %d mappings to %d", count,
		resident>>10, residentAfter>>10, mappings, mappingsAfter)
	if residentAfter > resident+8<<20 || mappingsAfter > mappings+400 {
		t.Error("memory grew")
	}
}

func TestClosingFreesTheStacksOfCallbacks(t *testing.T) {
	if testenv.Emulated() {
		t.Skip("the memory is the emulator's")
	}
	const count = 600
	_, mappings := footprint()
	for range count {
		m := load(t, nil, `
			export "C" twice(W_ n) returns (W_) { return (2 * n); }
			run(W_ n) { (n) = ccall twice(n); return (n); }`)
		testenv.Equal(t, lookup[func(int) int](t, m, "run")(21), 42)
		m.Close()
	}
	if _, after := footprint(); after > mappings+count/2 {
		t.Errorf("%d mappings became %d", mappings, after)
	}
}

func TestMixedLoad(t *testing.T) {
	duration := time.Second
	if *full {
		duration = time.Minute
	}
	m := load(t, &cmmc.Options{Funcs: map[string]any{
		"nothing": func() {},
		"digits":  func(n int) int { return len(fmt.Sprint(n)) },
	}}, faulty+loops+`
		sum(W_ p, W_ n) { W_ s; s = 0; next: if (n == 0) { return (s); } n = n - 1; s = s + W_[p + 8 * n]; goto next; }
		count(W_ n) { (W_ d) = call digits(n); return (d + n); }`)
	var (
		quick = lookup[func(*int) (int, error)](t, m, "quick")
		slow  = lookup[func(*int) (int, error)](t, m, "slow")
		sum   = lookup[func([]int) int](t, m, "sum")
		count = lookup[func(int) int](t, m, "count")
		spin  = lookup[func(context.Context, *flags) (int, error)](t, m, "spin")
	)
	_, sort := loadSorter(t, cmmc.Options{}, subtract)
	faults := func(f func(*int) (int, error), n int) bool {
		_, err := f(nil)
		fault, ok := errors.AsType[*cmmc.Fault](err)
		return ok && len(fault.Frames) == 2 && must(f(&n)) == n+1
	}
	jobs := []func(n int) bool{
		func(n int) bool { return faults(quick, n) },
		func(n int) bool { return faults(slow, n) },
		func(n int) bool { return count(n) == n+len(fmt.Sprint(n)) },
		func(n int) bool {
			numbers := make([]int, n)
			for i := range numbers {
				numbers[i] = i
			}
			return sum(numbers) == n*(n-1)/2
		},
		func(n int) bool {
			if n%16 != 0 {
				return true
			}
			ctx, cancel := context.WithTimeout(t.Context(), time.Duration(n)*10)
			defer cancel()
			_, err := spin(ctx, new(flags))
			return errors.Is(err, context.DeadlineExceeded)
		},
		func(n int) bool {
			numbers := []int{n + 30, 10, 20}
			return sort(t.Context(), numbers) == nil && slices.IsSorted(numbers) && sort(t.Context(), []int{1, 1}) != nil
		},
		func(n int) bool {
			if n%16 != 0 {
				return true
			}
			ctx, cancel := context.WithTimeout(t.Context(), time.Duration(n)*10)
			defer cancel()
			return errors.Is(sort(ctx, []int{6, 2}), context.DeadlineExceeded)
		},
		func(n int) bool { churn(t, 1); return true },
	}
	if pprof.StartCPUProfile(io.Discard) == nil { // unless the whole test is being profiled
		defer pprof.StopCPUProfile()
	}
	var (
		group sync.WaitGroup
		done  atomic.Int64
	)
	end := time.Now().Add(duration)
	for seed := range uint64(64) {
		group.Go(func() {
			for random := rand.New(rand.NewPCG(seed, 0)); time.Now().Before(end); done.Add(1) {
				if job, n := random.IntN(len(jobs)), random.IntN(20_000); !jobs[job](n) {
					t.Errorf("job %d went wrong for %d", job, n)
					return
				}
			}
		})
	}
	for time.Now().Before(end) {
		runtime.GC()
	}
	group.Wait()
	t.Logf("%d jobs", done.Load())
}

// The scheduler takes its processor back in the middle of a call, which must not notice.
func TestInterruptedCallKeepsItsRegisters(t *testing.T) {
	var text strings.Builder
	const values = 24
	each := func(format string) {
		for i := range values {
			fmt.Fprintf(&text, format, i, (i+1)%values)
		}
	}
	text.WriteString("after_c(W_ n) { ccall getpid(); jump stir(n); } stir(W_ n) {")
	each("W_ a%[1]d; D_ x%[1]d; a%[1]d = n + %[2]d; x%[1]d = %%i2f64(a%[1]d);\n")
	text.WriteString("next:")
	each("a%[1]d = a%[1]d * 3 + a%[2]d; x%[1]d = %%fmul(%%fadd(x%[1]d, x%[2]d), 0.5);\n")
	text.WriteString("n = n - 1; if (n != 0) { goto next; } return (a0, x0); }")
	m := load(t, nil, text.String())

	rounds := 1_000_000
	if testenv.Emulated() {
		rounds /= 20
	}
	var (
		ints   [values]int
		floats [values]float64
	)
	for i := range values {
		ints[i] = rounds + (i+1)%values
		floats[i] = float64(ints[i])
	}
	for range rounds {
		for i := range values {
			ints[i], floats[i] = ints[i]*3+ints[(i+1)%values], float64(floats[i]+floats[(i+1)%values])*0.5
		}
	}
	var calls atomic.Int64
	var group sync.WaitGroup
	for _, name := range slices.Repeat([]string{"stir", "after_c"}, 3) {
		stir := lookup[func(int) (int, float64)](t, m, name)
		group.Go(func() {
			for calls.Add(1) < 12 {
				if a, x := stir(rounds); a != ints[0] || x != floats[0] {
					t.Errorf("got %d and %g, want %d and %g", a, x, ints[0], floats[0])
				}
			}
		})
	}
	for calls.Load() < 12 {
		runtime.GC()
	}
	group.Wait()
}

// A quick call's frames and spills fit in what it asks of a new goroutine's small stack.
func TestQuickCallsFitTheirStack(t *testing.T) {
	var text strings.Builder
	const values = 30
	text.WriteString("id(W_ x) { return (x); } keep(W_ p, W_ n) {")
	for i := range values {
		fmt.Fprintf(&text, "W_ a%[1]d; a%[1]d = W_[p + %d];", i, 8*i)
	}
	text.WriteString("W_[p] = 0; (n) = call id(n); return (n")
	for i := range values {
		fmt.Fprintf(&text, " + a%d", i)
	}
	text.WriteString("); }")
	for _, unoptimized := range []bool{true, false} {
		keep := lookup[func([]int) int](t, load(t, &cmmc.Options{Unoptimized: unoptimized}, text.String()), "keep")
		var group sync.WaitGroup
		for g := range 500 {
			group.Go(func() {
				for range 3 {
					if got := keep(slices.Repeat([]int{g}, values)); got != values*(g+1) {
						t.Errorf("got %d, want %d", got, values*(g+1))
					}
					runtime.Gosched()
				}
			})
		}
		group.Wait()
	}
}

// Without the instruction, this small procedure calls C, which a goroutine's stack has no room for.
func TestCompilersOwnCallsAreNotQuick(t *testing.T) {
	m := load(t, &cmmc.Options{CPU: cmmc.BaselineCPU}, `f(D_ a, D_ b, D_ c) { return (%fmadd(a, b, c)); }`)
	f := lookup[func(a, b, c float64) float64](t, m, "f")
	var group sync.WaitGroup
	for range 200 {
		group.Go(func() { testenv.Equal(t, f(2, 3, f(1, 1, 1)), 8) })
	}
	group.Wait()
}

func TestLoopAroundCDoesNotStallGo(t *testing.T) {
	m := load(t, nil, `
		section "bss" { buffer: bits8[4000000]; }
		fill(W_ flags) {
			W_ done;
		again:
			ccall memset(buffer, 1, 4000000);
			prim %store_seqcst64(flags, 1);
			(done) = prim %load_seqcst64(flags + 8);
			if (done == 0) { goto again; }
			return (done);
		}`)
	testenv.Equal(t, lookup[func(*flags) int](t, m, "fill")(endAfterCollection(7)), 7)
}

func TestResultsOfGoOverflowTheStack(t *testing.T) {
	m := load(t, &cmmc.Options{Funcs: map[string]any{"many": func() (a, b, c, d, e, f, g, h, i int) { return }}}, `
		section "data" { again: W_ deep; }
		deep(W_ top, W_ n) {
			W_ a, b, c, d, e, f, g, h, i;
			(a, b, c, d, e, f, g, h, i) = call many();
			(a) = call (W_[again])(top, n);
			return (a + i);
		}
		start(W_ n) { Sp = SpLim + n; W_[Sp] = 0; jump deep(0, n); }`)
	for n := range 8 {
		_, err := lookup[func(int) (int, error)](t, m, "start")(8 * n)
		wantError(t, err, "stack overflow")
	}
}

func TestWildAddressIsNotCalledNull(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("only amd64 reports no address")
	}
	_, err := lookup[func(uintptr) (int, error)](t, load(t, nil, faulty), "slow")(0xdead << 48)
	wantError(t, err, "bad address, outside the address space in load")
}
