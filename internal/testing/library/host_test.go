//go:build linux

package library_test

// These tests show that the library leaves its Go host working, whatever that does to the process.

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"runtime/pprof"
	"runtime/trace"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cmmc/cmmc"
	"github.com/cmmc/cmmc/internal/testing/testenv"
)

// inChild runs the test's body in a new process, with more variables in its environment.
func inChild(t *testing.T, body func(), environment ...string) {
	t.Helper()
	const variable = "CMMC_TEST_CHILD"
	if os.Getenv(variable) != "" {
		body()
		return
	}
	t.Parallel()
	pattern := "^" + strings.ReplaceAll(t.Name(), "/", "$/^") + "$"
	child := testenv.Command(t, runtime.GOARCH, must(os.Executable()), "-test.run", pattern, "-test.v", "-test.timeout=2m")
	child.Env = slices.Concat(child.Environ(), environment, []string{variable + "=1"})
	frozen := time.AfterFunc(3*time.Minute, func() { _ = child.Process.Kill() }) // a frozen child cannot time out
	defer frozen.Stop()
	if output := testenv.Output(t, child); !strings.Contains(output, "--- PASS: "+t.Name()) {
		t.Error(output)
	}
}

// Each of these counts itself in its first word, and computes until the second is set.
const spinners = `
	#define SPIN(work)                                                       \
		W_ done; D_ x;                                                       \
		x = 1.5;                                                             \
		(done) = prim %fetch_add64(flags, 1);                                \
	again:                                                                   \
		work;                                                                \
		(done) = prim %load_seqcst64(flags + 8);                             \
		if (done == 0) { goto again; }                                       \
		return (done)
	section "bss" { buffer: bits8[100000]; }
	section "data" { next: W_ plain; }
	plain(W_ flags) { SPIN(); }
	brief_c(W_ flags) { SPIN(ccall memset(buffer, 1, 100000)); }
	after_c(W_ flags) { ccall getpid(); SPIN(); }
	after_go(W_ flags) { call gather(); ccall getpid(); SPIN(); }
	indirect(W_ flags) { jump (W_[next])(flags); }`

var spinnerNames = []string{"plain", "brief_c", "after_c", "after_go", "indirect"}

type spinner = func(context.Context, *flags) (int, error)

func loadSpinners(t *testing.T, gather func()) *cmmc.Module {
	return load(t, &cmmc.Options{Funcs: map[string]any{"gather": gather}}, spinners)
}

// expectSpinnersGiveWay checks that Go can collect beside each kind of long call, and cancel it.
func expectSpinnersGiveWay(t *testing.T, m *cmmc.Module) {
	for _, name := range spinnerNames {
		ctx, cancel := context.WithCancel(t.Context())
		var f flags
		go func() {
			for f.begun.Load() == 0 {
				runtime.Gosched()
			}
			runtime.GC()
			cancel()
		}()
		if _, err := lookup[spinner](t, m, name)(ctx, &f); !errors.Is(err, context.Canceled) {
			t.Errorf("%s ended with %v", name, err)
		}
	}
}

func TestCallsNeedNoPreemptionSignal(t *testing.T) {
	for name, c := range map[string]struct {
		setting       string
		before, after func()
	}{
		"off":          {setting: "GODEBUG=asyncpreemptoff=1"},
		"checkmark":    {setting: "GODEBUG=gccheckmark=1"},
		"ignoredFirst": {setting: "GOMAXPROCS=1", before: func() { signal.Ignore() }},
		"ignored":      {setting: "GOMAXPROCS=2", after: func() { signal.Ignore() }},
		"notified": {setting: "GOMAXPROCS=2", after: func() {
			signal.Ignore()
			signal.Notify(make(chan os.Signal, 1))
			signal.Reset()
		}},
		"blocked": {setting: "GOMAXPROCS=2", after: func() {
			runtime.LockOSThread()
			mask := unix.Sigset_t{Val: [16]uint64{1<<(unix.SIGURG-1) | 1<<(unix.SIGPROF-1)}}
			if err := unix.PthreadSigmask(unix.SIG_BLOCK, &mask, nil); err != nil {
				panic(err)
			}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			inChild(t, func() {
				if c.before != nil {
					c.before()
				}
				m := loadSpinners(t, func() {})
				if c.after != nil {
					c.after()
				}
				expectSpinnersGiveWay(t, m)
			}, c.setting)
		})
	}
}

func TestLongCallsHoldNoOSThread(t *testing.T) {
	const calls = 30
	for _, name := range spinnerNames {
		t.Run(name, func(t *testing.T) {
			inChild(t, func() {
				var gathered, group sync.WaitGroup
				gathered.Add(calls)
				spin := lookup[spinner](t, loadSpinners(t, func() { gathered.Done(); gathered.Wait() }), name)
				var f flags
				for range calls {
					group.Go(func() { testenv.Equal(t, must(spin(context.Background(), &f)), 7) })
				}
				for f.begun.Load() < calls {
					time.Sleep(time.Millisecond)
				}
				f.end.Store(7)
				group.Wait()
				if threads := pprof.Lookup("threadcreate").Count(); threads > calls/2 {
					t.Errorf("%d calls took %d threads", calls, threads)
				}
			}, "GOMAXPROCS=2")
		})
	}
}

// Calls that sleep in C, or spin there, must not keep the turns of those that they wait for.
func TestCallsInCLetOthersStart(t *testing.T) {
	calls := 2*runtime.GOMAXPROCS(0) + 2
	m := load(t, nil, `
		section "bss" { barrier: W_[8]; arrived: W_; }
		prepare(W_ n) { ccall pthread_barrier_init(barrier, 0, n); return (); }
		sleeping(W_ n) { ccall pthread_barrier_wait(barrier); return (); }
		export "C" await(W_ n) {
			W_ count;
			(count) = prim %fetch_add64(arrived, 1);
		again:
			(count) = prim %load_seqcst64(arrived);
			if (count < n) { goto again; }
			return ();
		}
		spinning(W_ n) { ccall await(n); return (); }`)
	lookup[func(int)](t, m, "prepare")(calls)
	for _, name := range []string{"sleeping", "spinning"} {
		meet := lookup[func(int) error](t, m, name)
		var group sync.WaitGroup
		for range calls {
			group.Go(func() { testenv.Equal(t, meet(calls), nil) })
		}
		group.Wait()
	}
}

// A paused call keeps its OS thread if it may hold the address of errno, or a lock of C's.
func TestPausedCallKeepsItsThreadLocals(t *testing.T) {
	m := load(t, &cmmc.Options{Funcs: map[string]any{"nap": func() { time.Sleep(time.Millisecond) }}}, `
		same_errno(W_ flags) {
			W_ before, after, done;
			(before) = ccall __errno_location();
			CInt[before] = 1234::CInt;
			(done) = prim %fetch_add64(flags, 1);
		again:
			(done) = prim %load_seqcst64(flags + 8);
			if (done == 0) { goto again; }
			done = %zx64(CInt[before]);
			call nap();
			(after) = ccall __errno_location();
			return (before == after, done);
		}`)
	sameErrno := lookup[func(*flags) (bool, int)](t, m, "same_errno")
	var (
		f     flags
		group sync.WaitGroup
	)
	const calls = 8
	for range calls {
		group.Go(func() {
			same, errno := sameErrno(&f)
			testenv.Equal(t, same, true)
			testenv.Equal(t, errno, 1234)
		})
	}
	for f.begun.Load() < calls {
		time.Sleep(time.Millisecond)
	}
	time.Sleep(100 * time.Millisecond)
	f.end.Store(1)
	group.Wait()
}

func TestSetuidBesideCalls(t *testing.T) {
	inChild(t, func() {
		sum := lookup[func([]int) int](t, load(t, nil, `sum(W_ p, W_ n) {
			W_ s; s = 0; next: if (n != 0) { n = n - 1; s = s + W_[p + 8 * n]; goto next; } return (s); }`), "sum")
		column := slices.Repeat([]int{1}, 100_000)
		var group sync.WaitGroup
		end := time.Now().Add(500 * time.Millisecond)
		for _, job := range []func(){
			func() { testenv.Equal(t, sum(column), len(column)) },
			func() { testenv.Equal(t, sum(column), len(column)) },
			func() { testenv.Equal(t, syscall.Setuid(os.Getuid()), nil) },
			runtime.GC,
		} {
			group.Go(func() {
				for time.Now().Before(end) {
					job()
				}
			})
		}
		group.Wait()
	}, "GOMAXPROCS=4")
}

func TestProfilerTracerAndChildrenBesideCalls(t *testing.T) {
	inChild(t, func() {
		m := loadSpinners(t, func() {})
		testenv.Check(t, errors.Join(pprof.StartCPUProfile(io.Discard), trace.Start(io.Discard)))
		f, ended := begin(t.Context(), t, m, "plain")
		expectSpinnersGiveWay(t, m)
		testenv.Check(t, exec.Command("true").Run())
		trace.Stop()
		pprof.StopCPUProfile()
		f.end.Store(1)
		testenv.Equal(t, <-ended, nil)
	})
}

func TestEndedOSThreadsLeaveNoTimer(t *testing.T) {
	timers := func() int {
		list, err := os.ReadFile("/proc/self/timers")
		if err != nil {
			t.Skip(err)
		}
		return strings.Count(string(list), "ID:")
	}
	pid := lookup[func()](t, load(t, nil, `pid() { ccall getpid(); return (); }`), "pid")
	const threads = 20
	before := timers()
	for range threads {
		var group sync.WaitGroup
		group.Go(func() {
			runtime.LockOSThread() // so that the thread ends with the goroutine
			pid()
		})
		group.Wait()
	}
	eventually(t, "the timers are deleted", func() bool { return timers() < before+threads/2 })
}

const waits = `
	returns(W_ flags) { W_[flags] = 1; ccall sleep(500); return (1); }
	exits(W_ flags) { W_[flags] = 1; ccall sleep(500); ccall exit(0) never returns; }
	reports(W_ flags) { W_[flags] = 1; ccall sleep(500); call finished(); return (1); }
	export "C" inner() { ccall sleep(500); call finished(); return (); }
	beneath_c(W_ flags) { W_[flags] = 1; ccall inner(); return (1); }
	naps(W_ n) {
		W_ i; CInt failed;
	nap:
		(failed) = ccall usleep(100);
		if (failed != 0::CInt) { return (n); }
		i = 0;
	work:
		(i) = prim %fetch_add64(counter, 1);
		if (i % 10000 != 0) { goto work; }
		n = n - 1;
		if (n != 0) { goto nap; }
		return (0);
	}
	section "bss" { counter: W_; }`

func loadWaits(t *testing.T) *cmmc.Module {
	return load(t, &cmmc.Options{Funcs: map[string]any{"finished": func() { t.Error("a wait was taken as finished") }}}, waits)
}

// Go's own signal for preemption may arrive late, and cut a wait short, as it may in any call by cgo.
const onlyOurSignals = "GODEBUG=asyncpreemptoff=1"

func TestShortenedWaitIsNoSuccess(t *testing.T) {
	inChild(t, func() {
		m := loadWaits(t)
		for _, name := range []string{"returns", "exits", "reports", "beneath_c"} {
			ctx, cancel := context.WithCancel(t.Context())
			_, ended := begin(ctx, t, m, name)
			cancel()
			if err := <-ended; !errors.Is(err, context.Canceled) {
				t.Errorf("%s ended with %v", name, err)
			}
		}
	}, onlyOurSignals)
}

func TestOtherCallsAreNotWoken(t *testing.T) {
	inChild(t, func() {
		naps := lookup[func(context.Context, int) (int, error)](t, loadWaits(t), "naps")
		var group sync.WaitGroup
		for range 4 {
			group.Go(func() {
				for range 10 {
					ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
					left, err := naps(ctx, -1)
					cancel()
					if !errors.Is(err, context.DeadlineExceeded) {
						t.Errorf("an endless call ended with %d and %v", left, err)
					}
					testenv.Equal(t, must(naps(t.Context(), 20)), 0)
				}
			})
		}
		group.Wait()
	}, onlyOurSignals)
}

func TestSynctestBubbles(t *testing.T) {
	inChild(t, func() {
		inBubble := func(t *testing.T) {
			m := loadWaits(t)
			testenv.Equal(t, must(lookup[func(context.Context, int) (int, error)](t, m, "naps")(t.Context(), 20)), 0)
			expectSpinnersGiveWay(t, loadSpinners(t, func() {}))
			ctx, cancel := context.WithCancel(t.Context())
			var f flags
			go func() {
				for f.begun.Load() == 0 {
					runtime.Gosched()
				}
				cancel()
			}()
			_, err := lookup[spinner](t, m, "returns")(ctx, &f)
			testenv.Equal(t, errors.Is(err, context.Canceled), true)
		}
		synctest.Test(t, inBubble)
		inBubble(t)
		synctest.Test(t, inBubble)
	}, onlyOurSignals)
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for end := time.Now().Add(time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(end) {
			t.Fatal("it never came true that", what)
		}
	}
}

func TestModulesShareMappings(t *testing.T) {
	program := parse(t, `section "data" { d: W_ 1; } f(W_ a) { W_[d] = W_[d] + a; return (W_[d], I8["x"]); }`)
	_, before := footprint()
	var modules []*cmmc.Module
	for i := range 600 {
		modules = append(modules, must(cmmc.Load(program, nil)))
		if i%2 == 1 {
			modules[i-1].Close()
		}
	}
	if _, after := footprint(); after > before+100 {
		t.Errorf("%d mappings became %d", before, after)
	}
	for i := 1; i < len(modules); i += 2 {
		sum, letter := lookup[func(int) (int, byte)](t, modules[i], "f")(i)
		testenv.Equal(t, []int{sum, int(letter)}, []int{i + 1, 'x'})
		modules[i].Close()
	}
}

func TestDroppedModulesAreFreed(t *testing.T) {
	var freed atomic.Int32
	// The module's Go function refers to the module, and to a witness of its being freed.
	loadCounter := func(text string, imports ...*cmmc.Module) (m *cmmc.Module) {
		witness := new([64]byte)
		runtime.AddCleanup(witness, func(int) { freed.Add(1) }, 0)
		collect := func() {
			runtime.GC()
			runtime.GC()
			runtime.KeepAlive(m)
			runtime.KeepAlive(witness)
		}
		return must(cmmc.Load(parse(t, text), &cmmc.Options{Imports: imports, Funcs: map[string]any{"collect": collect}}))
	}
	const counter = `section "data" { n: W_ 40; } next() { call collect(); W_[n] = W_[n] + 1; return (W_[n]); }`
	address := must(loadCounter(counter).Address("next"))
	byAddress := lookup[func(uintptr) int](t, load(t, nil, `f(W_ p) { jump (p)(); }`), "f")
	twice := lookup[func() int](t, loadCounter(`twice() { call collect(); call next(); jump next(); }`, loadCounter(counter)), "twice")
	testenv.Equal(t, twice(), 42)
	eventually(t, "both modules are freed", func() bool {
		runtime.GC()
		return freed.Load() >= 2
	})
	churn(t, 300)
	testenv.Equal(t, byAddress(address), 41)
	testenv.Equal(t, freed.Load(), 2)
}

func TestIdleMemoryIsGivenBack(t *testing.T) {
	if testenv.Emulated() {
		t.Skip("the memory is the emulator's")
	}
	inChild(t, func() {
		const bytes = 16 << 20
		m := load(t, nil, `
			section "data" { again: W_ deep; }
			deep(W_ n) { if (n == 0) { return (1); } (W_ r) = call (W_[again])(n - 1); return (r * 3 ^ n); }
			export "C" for_c(W_ n) { call deep(n); return (); }
			beneath_c(W_ n) { ccall for_c(n); return (0); }
			nursery(W_ n) { ccall memset(Hp + 8, 1, HpLim - Hp - 8); return (0); }`)
		lookup[func(int) int](t, m, "deep")(1)
		before, _ := footprint()
		for _, name := range []string{"deep", "beneath_c", "nursery"} {
			lookup[func(int) int](t, m, name)(bytes / 16)
		}
		for range 4 {
			dropped := must(cmmc.Load(parse(t, `section "bss" { table: bits8[4000000]; }
				fill() { ccall memset(table, 1, 4000000); return (); }`), nil))
			lookup[func()](t, dropped, "fill")()
		}
		eventually(t, "the memory is given back", func() bool {
			after, _ := footprint()
			return after < before+3<<20
		})
	})
}

func TestStackSize(t *testing.T) {
	const text = `
		section "data" { again: W_ deep; }
		deep(W_ n) { if (n == 0) { return (0); } (W_ r) = call (W_[again])(n - 1); return (r + 1); }
		room() { return (Sp - SpLim); }
		last(W_ a, W_ b, W_ c, W_ d, W_ e, W_ f, W_ g) { return (g); }`
	for _, size := range []int{100_000, 1 << 30} {
		m := load(t, &cmmc.Options{StackSize: size}, text)
		if room := lookup[func() int](t, m, "room")(); room < size-4096 || room > 2*size {
			t.Errorf("a stack of %d bytes has room for %d", size, room)
		}
		testenv.Equal(t, lookup[func(a, b, c, d, e, f, g int) int](t, m, "last")(1, 2, 3, 4, 5, 6, 7), 7)
	}
	deep := lookup[func(int) (int, error)](t, load(t, &cmmc.Options{StackSize: 1}, text), "deep")
	testenv.Equal(t, must(deep(1000)), 1000)
	_, err := deep(100_000)
	wantError(t, err, "stack overflow")
	_, err = cmmc.Load(parse(t, text), &cmmc.Options{StackSize: -1})
	wantError(t, err, "a stack cannot have -1 bytes")
}

func TestTooManyCallsIsAnError(t *testing.T) {
	var limit int
	must(fmt.Sscan(string(must(os.ReadFile("/proc/sys/vm/max_map_count"))), &limit))
	if limit > 100_000 || testenv.Emulated() {
		t.Skip("the limit of mappings is too slow to reach")
	}
	inChild(t, func() {
		// Most of the mappings are the host's own.
		page := os.Getpagesize()
		taken := limit - limit/8 - 1000
		pages := must(unix.Mmap(-1, 0, taken*page, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON))
		for i := 0; i < taken; i += 2 {
			testenv.Check(t, unix.Mprotect(pages[i*page:][:page], unix.PROT_READ))
		}
		var nest func() error
		nest = lookup[func() error](t, load(t, &cmmc.Options{Funcs: map[string]any{"deeper": func() error { return nest() }}},
			`nest() { jump deeper(); }`), "nest")
		wantError(t, nest(), "vm.max_map_count")
		testenv.Check(t, unix.Munmap(must(unix.Mmap(-1, 0, page, unix.PROT_READ, unix.MAP_SHARED|unix.MAP_ANON))))
	})
}

func TestDebugNeedsNoPerfMap(t *testing.T) {
	inChild(t, func() {
		path := fmt.Sprintf("/tmp/perf-%d.map", os.Getpid())
		os.Remove(path)
		testenv.Check(t, os.Mkdir(path, 0o700))
		defer os.Remove(path)
		testenv.Equal(t, lookup[func() int](t, load(t, &cmmc.Options{Debug: true}, `f() { return (3); }`), "f")(), 3)
	})
}
