//go:build linux

package library_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cmmc/cmmc"
	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/internal/testing/testenv"
)

const threadsHeader = "#include \"Threads.h\"\n#line 1\n"

const service = threadsHeader + `INFO_TABLE(cons, 1, 1, CONSTR, "Cons", "List")() { prim %trap(); }
section "bss" { queue: W_; spins: W_; }

open(W_ capabilities) {
  call runtime_set_capabilities(capabilities);
  (P_ channel) = call channel_new_word(0);
  W_[queue] = channel;
  call gc_add_roots(queue, 1);
  return ();
}
put(W_ value) { call channel_put(P_[queue], value); return (); }
take() { (W_ value, W_ status) = call channel_take(P_[queue]); return (value); }

mix(I8 a, D_ x, W_ bytes, W_ count, F_ y) { return (%fadd(x, %f2f64(y)), I8[bytes + count - 1] + a); }

count_down(W_ n, P_ list) {
  P_ cell;
  if (n == 0) { return (list); }
  GC_NEW(cell, cons_info, WDS(3));
  P_[cell + 8] = list;
  W_[cell + 16] = n;
  jump count_down(n - 1, cell);
}
total(P_ list, W_ sum) {
  if (list == NULL) { return (sum); }
  jump total(P_[list + 8], sum + W_[list + 16]);
}
sum_here(W_ n) { (P_ list) = call count_down(n, NULL); jump total(list, 0); }
reply_with_sum(W_ n, P_ reply) { (W_ sum) = call sum_here(n); jump mvar_put(reply, sum); }
sum_elsewhere(W_ n) {
  (P_ reply) = call mvar_new_word();
  call thread_fork(reply_with_sum, n, reply);
  (W_ sum) = call mvar_take(reply);
  return (sum);
}

spin() { again: W_[spins] = W_[spins] + 1; goto again; }
churn() { call sum_here(100000); jump churn(); }
doze() { ccall usleep(1000) "safe"; call thread_sleep(1000000); jump doze(); }
listen() { call io_wait_readable(0); call thread_sleep(1000000); jump listen(); }
keep_busy() {
  call thread_fork(spin);
  call thread_fork(churn);
  call thread_fork(doze);
  call thread_fork(listen);
  return ();
}
`

func loadService(t *testing.T, capabilities int) *cmmc.Module {
	t.Helper()
	m := load(t, nil, service)
	lookup[func(int)](t, m, "open")(capabilities)
	return m
}

func TestThreadedCallsAtOnce(t *testing.T) {
	for _, capabilities := range []int{1, 4} {
		m := loadService(t, capabilities)
		x, last := lookup[func(int8, float64, string, float32) (float64, int8)](t, m, "mix")(-1, 1.5, "abc", 2)
		testenv.Equal(t, fmt.Sprint(x, last), "3.5 98")

		sums := []func(int) int{lookup[func(int) int](t, m, "sum_here"), lookup[func(int) int](t, m, "sum_elsewhere")}
		var callers sync.WaitGroup
		for caller := range 16 {
			callers.Go(func() {
				for i := range 40 {
					n := 1 << ((caller + i) % 17)
					testenv.Equal(t, sums[i%2](n), n*(n+1)/2)
				}
			})
		}
		callers.Wait()
	}
}

func countEntries(t *testing.T, dir string) int { t.Helper(); return len(must(os.ReadDir(dir))) }

func TestWaitingThreadedCallsHoldNoOSThreads(t *testing.T) {
	const calls = 5000
	m := loadService(t, 2)
	put, take := lookup[func(int)](t, m, "put"), lookup[func() int](t, m, "take")
	before, taken := countEntries(t, "/proc/self/task"), make(chan int)
	for range calls {
		go func() { taken <- take() }()
	}
	sum := 0
	for i := range calls {
		put(i)
		sum += <-taken
	}
	testenv.Equal(t, sum, calls*(calls-1)/2)
	if more := countEntries(t, "/proc/self/task") - before; more > 20+2*runtime.GOMAXPROCS(0) {
		t.Errorf("the calls took %d OS threads", more)
	}
}

func TestContextStopsThreadedCall(t *testing.T) {
	m := loadService(t, 1)
	for _, name := range []string{"spin", "churn", "doze"} {
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
		err := lookup[func(context.Context) error](t, m, name)(ctx)
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("%s gave %v", name, err)
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	_, err := lookup[func(context.Context) (int, error)](t, m, "take")(ctx)
	wantError(t, err, "deadline exceeded")
	go lookup[func(int)](t, m, "put")(7) // the stopped call takes nothing
	testenv.Equal(t, lookup[func() int](t, m, "take")(), 7)
}

func TestCloseFreesThreadedModule(t *testing.T) {
	inChild(t, func() {
		useAndClose := func() {
			m := loadService(t, 3)
			lookup[func()](t, m, "keep_busy")()
			take, waited := lookup[func() (int, error)](t, m, "take"), make(chan error)
			go func() { _, err := take(); waited <- err }()
			testenv.Equal(t, lookup[func(int) int](t, m, "sum_elsewhere")(300000), 300000*300001/2)
			testenv.Check(t, m.Close())
			wantError(t, <-waited, "closed")
			_, err := take()
			wantError(t, err, "closed")
		}
		for range 3 {
			useAndClose()
		}
		threads, descriptors := countEntries(t, "/proc/self/task"), countEntries(t, "/proc/self/fd")
		resident, mappings := footprint()
		for range 20 {
			useAndClose()
		}
		eventually(t, "the threads, descriptors and memory to be freed", func() bool {
			residentNow, mappingsNow := footprint()
			return countEntries(t, "/proc/self/task") <= threads+6 && countEntries(t, "/proc/self/fd") <= descriptors &&
				(testenv.Emulated() || residentNow < resident+40<<20 && mappingsNow < mappings+40)
		})
	})
}

func TestFailureEndsOnlyItsThreadedModule(t *testing.T) {
	const failing = service + `#line 100
divide(W_ by) { return (1 / by); }
deep(W_ n) { (n) = call deep(n + 1); return (n * n); }
hoard(P_ list) { (list) = call count_down(1000, list); jump hoard(list); }
fail(W_ how) {
  switch how {
    case 0: { (how) = call divide(how); }
    case 1: { how = W_[how + 7]; }
    case 2: { call runtime_set_stack_limit(1000000); (how) = call deep(0); }
    case 3: { call runtime_set_heap_limit(30000000); call hoard(NULL); }
    case 4: { ccall exit(3); }
    case 5: { (how) = ccall strlen(how); }
    case 6: { (how) = call (how)(); }
    default: { call exception_throw(NULL); }
  }
  W_[spins] = how;
  return ();
}
fail_elsewhere(W_ how) { call thread_fork(fail, how); call take(); return (); }`
	bystander := lookup[func(int) int](t, loadService(t, 1), "sum_elsewhere")
	for how, want := range []string{
		"test.cmm:100: division by zero in divide\n\tcalled from fail at test.cmm:105", "test.cmm:106: bad address 0x8 in fail",
		"stack overflow", "out of memory: the heap needs more", "exit status 3", " in a C function called from fail",
		"jump to bad address 0x6", "uncaught exception 0",
	} {
		for _, name := range []string{"fail", "fail_elsewhere"} {
			m := load(t, nil, failing)
			lookup[func(int)](t, m, "open")(2)
			lookup[func()](t, m, "keep_busy")()
			sum := lookup[func(int) (int, error)](t, m, "sum_here")
			err := lookup[func(int) error](t, m, name)(how)
			wantError(t, err, want)
			if strings.Contains(fmt.Sprint(err), "<cmmc>/guest") {
				t.Errorf("the backtrace shows the way in from Go: %v", err)
			}
			if _, err := sum(1); name == "fail" && strings.Contains(want, "uncaught") {
				testenv.Check(t, err)
			} else {
				wantError(t, err, want)
				wantError(t, lookupError[func(int) int](m, "sum_here"), want)
			}
			testenv.Check(t, m.Close())
			testenv.Equal(t, bystander(100), 5050)
		}
	}
}

func TestThreadedCodeCallsGo(t *testing.T) {
	type key struct{}
	refused := errors.New("refused")
	var descend func(context.Context, int) (int, error)
	m := load(t, &cmmc.Options{Funcs: map[string]any{
		"in_go": func(ctx context.Context, n int) (int, error) {
			switch n {
			case -1:
				return 0, refused
			case -2:
				panic(refused)
			case 0:
				return ctx.Value(key{}).(int), nil
			}
			return descend(ctx, n-1)
		},
		"length": func(s string, by float64) float64 { return float64(len(s)) * by },
	}}, threadsHeader+`
descend(W_ n) {
  if (n & 2) { call thread_sleep(1000); }
  (n) = call in_go(n);
  return (n + 1);
}
caught(W_ n) { (W_ value, W_ threw) = call exception_try(descend, n); return (threw); }
measure(P_ reply) { (D_ x) = call length("four", 4, 1.5); jump mvar_put(reply, %f2i64(x)); }
measure_elsewhere() { (P_ reply) = call mvar_new_word(); call thread_fork(measure, reply); (W_ n) = call mvar_take(reply); return (n); }
fail_elsewhere() { call thread_fork(descend, -1); call thread_sleep(60000000000); return (); }`)
	descend = lookup[func(context.Context, int) (int, error)](t, m, "descend")
	ctx := context.WithValue(t.Context(), key{}, 100)
	testenv.Equal(t, must(descend(ctx, 9)), 110)
	testenv.Equal(t, lookup[func() int](t, m, "measure_elsewhere")(), 6)
	if _, err := descend(ctx, -1); !errors.Is(err, refused) {
		t.Errorf("got %v", err)
	}
	testenv.Equal(t, lookup[func(int) bool](t, m, "caught")(-1), true)
	func() {
		defer func() { testenv.Equal(t, fmt.Sprint(recover()), "refused") }()
		_, _ = descend(ctx, -2)
	}()
	if err := lookup[func() error](t, m, "fail_elsewhere")(); !errors.Is(err, refused) {
		t.Errorf("got %v", err)
	}
}

func TestContextOutranksAFailureThatThreadedCodeCaught(t *testing.T) {
	m := load(t, &cmmc.Options{Funcs: map[string]any{"refuse": func() error { return errors.New("refused") }}},
		threadsHeader+"carry_on() { try { call refuse(); } catch (W_ e) {} jump thread_sleep(60000000000); }")
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if err := lookup[func(context.Context) error](t, m, "carry_on")(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestCodeIsAddedToRunningProgram(t *testing.T) {
	first := loadService(t, 2)
	lookup[func()](t, first, "keep_busy")()
	imports := []*cmmc.Module{first}
	second := load(t, &cmmc.Options{Imports: imports}, threadsHeader+`
section "bss" { kept: W_; }
serve() { (W_ sum) = call total(P_[kept], 0); call put(sum); jump serve(); }
start(W_ n) {
  (P_ list) = call count_down(n, NULL);
  W_[kept] = list;
  call gc_add_roots(kept, 1);
  call thread_fork(serve);
  return ();
}`)
	start := lookup[func(int) error](t, second, "start")
	testenv.Check(t, start(1000))
	testenv.Check(t, second.Close())
	wantError(t, start(1), "closed")

	object := must(cmmc.Object(parse(t, threadsHeader+`twice() { (W_ a) = call take(); (W_ b) = call take(); return (a + b); }`), nil))
	twice := lookup[func() (int, error)](t, must(cmmc.LoadObject(object, &cmmc.Options{Imports: imports})), "twice")
	for range 5 {
		testenv.Equal(t, must(twice()), 1001000)
	}
	testenv.Check(t, first.Close())
	_, err := twice()
	wantError(t, err, "closed")
}

func TestThreadedLoadingMistakes(t *testing.T) {
	threaded, plain := loadService(t, 1), load(t, nil, "f() { return (); }")
	loadError := func(text string, imports ...*cmmc.Module) error {
		_, err := cmmc.Load(parse(t, text), &cmmc.Options{Imports: imports})
		return err
	}
	const some = threadsHeader + "g() { return (); }"
	wantError(t, loadError("g() { return (); }", threaded), "has no stack checks")
	wantError(t, loadError(some, plain), "imports a module that does not")
	wantError(t, loadError(some, threaded, loadService(t, 1)), "different threaded programs")
	wantError(t, loadError(threadsHeader+"g() { call mvar_put(1); return (); }"), "test.cmm:1:7: error: 'mvar_put' takes")
	wantError(t, loadError(threadsHeader+"g() { ccall atexit(0); return (); }"), "cannot use atexit")
	wantError(t, loadError(threadsHeader+"g() { ccall fesetround(0); return (); }", threaded), "floating-point environment")
	wantError(t, loadError(threadsHeader+"g() { jump thread_fork(puts, 0); }"), "the runtime needs a Cmm procedure")
	wantError(t, loadError(threadsHeader+`section "bss" { kept: W_; }
		g() { W_ place; place = kept + 0; (P_ m) = call mvar_new(); P_[place] = m; jump mvar_take(P_[place]); }`),
		"the collector does not see this pointer in 'kept'")
	wantError(t, lookupError[func(int, uintptr) uintptr](threaded, "count_down"), "gcptr")
	wide := load(t, nil, threadsHeader+"g(W_ a, W_ b, W_ c, W_ d, W_ e, W_ f, W_ h) { return (); }")
	wantError(t, lookupError[func(a, b, c string, d int)](wide, "g"), "at most 6 integers")
}

func TestThreadedRuntimeThatCannotStart(t *testing.T) {
	inChild(t, func() {
		_, err := cmmc.Load(parse(t, threadsHeader+"f() { return (); }"), nil)
		wantError(t, err, "CMMC_CAPABILITIES must be a number")
	}, "CMMC_CAPABILITIES=many")
}

func TestBuiltThreadedModuleLoads(t *testing.T) {
	b := cmm.Extend(parse(t, `#include "Threads.h"`))
	f := b.Proc("answer")
	f.Call(b.Symbol("thread_yield"))
	f.Return(cmm.Int(42))
	m := must(cmmc.Load(must(b.Finish()), nil))
	defer m.Close()
	testenv.Equal(t, lookup[func() int](t, m, "answer")(), 42)
}

func TestAddressInVariableOfAddedCode(t *testing.T) {
	added := load(t, &cmmc.Options{Imports: []*cmmc.Module{loadService(t, 1)}},
		testenv.ReadFile(t, "../../../testdata/run/threads/global-cursor.cmm")+
			"interpret() { call runtime_set_stress(1); call thread_fork(collect); call load(0); jump run(STEPS, 0); }")
	testenv.Equal(t, lookup[func() int](t, added, "interpret")(), 21)
}

func TestThreadedCodeTakesMemoryFromGo(t *testing.T) {
	checkMemoryFromGo(t, func(options cmmc.Options) *cmmc.Module { return load(t, &options, threadsHeader+takesMemory) })
}
