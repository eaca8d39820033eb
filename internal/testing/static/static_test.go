//go:build linux

package static_test

import (
	"bytes"
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/cmmc/cmmc"
	"github.com/cmmc/cmmc/internal/hostc"
	"github.com/cmmc/cmmc/internal/testing/testenv"
)

// With cgo the test binary has the C library, so this hides it.
func TestMain(m *testing.M) {
	hostc.Provide(hostc.Library{})
	m.Run()
}

func tryLoad(options *cmmc.Options, text string) (*cmmc.Module, error) {
	program, err := cmmc.Parse(nil, cmmc.Source{Name: "test.cmm", Text: "#include \"Cmm.h\"\n#line 1\n" + text})
	if err != nil {
		return nil, err
	}
	return cmmc.Load(program, options)
}

func load(t *testing.T, options *cmmc.Options, text string) *cmmc.Module {
	t.Helper()
	m, err := tryLoad(options, text)
	testenv.Check(t, err)
	t.Cleanup(func() { m.Close() })
	return m
}

func lookup[F any](t *testing.T, m *cmmc.Module, name string) F {
	t.Helper()
	f, err := cmmc.Lookup[F](m, name)
	testenv.Check(t, err)
	return f
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want %q", err, text)
	}
}

const calls = `quick(W_ p) { return (W_[p]); }
loop(W_ n) { again: if (n != 0) { n = n * 5 + 1; goto again; } return (n); }
allocate(W_ n) { Hp = Hp + 8; W_[Hp] = n; (n) = call (W_[table])(W_[Hp]); return (n); }
section "data" { table: W_ loop; }
copy(W_ to, W_ n) { prim %memcpy(to, to + n, n, 1); return (); }
doze() { again: prim %syscall(SLEEP, second, 0); goto again; }
section "rodata" { second: W_ 1; W_ 0; }
export "C" inner(W_ n) returns (W_) { (n) = call allocate(n); return (n + 1); }
outer(W_ n) { (n) = ccall inner(n); return (n); }
leave() { ccall exit(3); }`

func loadCalls(t *testing.T) *cmmc.Module {
	t.Helper()
	return load(t, nil, fmt.Sprintf("#define SLEEP %d\n#line 1\n", syscall.SYS_NANOSLEEP)+calls)
}

func TestFaults(t *testing.T) {
	m := loadCalls(t)
	_, err := lookup[func(uintptr) (int, error)](t, m, "quick")(8)
	wantError(t, err, "test.cmm:1: bad address 0x8 in quick")
	inC := "in a C function"
	if runtime.GOARCH == "amd64" { // on arm64 the fault does not find memcpy's caller
		inC += " called from copy"
	}
	wantError(t, lookup[func(uintptr, int) error](t, m, "copy")(8, 100), inC)
	wantError(t, lookup[func() error](t, m, "leave")(), "exit status 3")
	testenv.Equal(t, lookup[func(int) int](t, m, "outer")(0), 1)
}

// Signals of Go's and of the program's arrive while calls of each kind run, and OS threads come and go.
func TestLongCallsGiveWayAndStop(t *testing.T) {
	m := loadCalls(t)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGCONT, syscall.SIGUSR1)
	defer signal.Stop(signals)
	ctx, cancel := context.WithCancel(t.Context())
	var calls sync.WaitGroup
	start := func(call func() error) {
		calls.Go(func() {
			runtime.LockOSThread() // which ends with the goroutine
			if err := call(); !errors.Is(err, context.Canceled) {
				t.Errorf("a call gave %v", err)
			}
		})
	}
	for range 2 {
		for _, name := range []string{"loop", "allocate", "outer"} {
			f := lookup[func(context.Context, int) (int, error)](t, m, name)
			start(func() error { _, err := f(ctx, 1); return err })
		}
		doze := lookup[func(context.Context) error](t, m, "doze")
		start(func() error { return doze(ctx) })
	}
	for i := range 10 {
		testenv.Check(t, syscall.Kill(os.Getpid(), []syscall.Signal{syscall.SIGCONT, syscall.SIGUSR1}[i%2]))
		<-signals
		runtime.GC()
		time.Sleep(time.Millisecond)
	}
	cancel()
	calls.Wait()
}

func TestGoFunctions(t *testing.T) {
	m := load(t, &cmmc.Options{Funcs: map[string]any{"twice": func(n int) int { runtime.GC(); return 2 * n }}},
		`f(W_ n) { Hp = Hp + 8; W_[Hp] = n; (n) = call twice(n); return (n + W_[Hp]); }`)
	testenv.Equal(t, lookup[func(int) int](t, m, "f")(7), 21)
}

func TestBlockFunctions(t *testing.T) {
	m := load(t, &cmmc.Options{Libraries: []string{"m"}}, `
		move(W_ p, W_ length, W_ to, W_ from, W_ n) { prim %memmove(p + to, p + from, n, 1); return (); }
		copy(W_ to, W_ room, W_ from, W_ n) { prim %memcpy(to, from, n, 1); return (); }
		fill(W_ p, W_ n, W_ value) { prim %memset(p, value, n, 1); return (); }
		compare(W_ a, W_ n, W_ b, W_ same) { (CInt order) = ccall memcmp(a, b, n); return (order); }
		find(W_ p, W_ n) { (W_ at) = ccall memchr(p, 0, n); (n) = ccall strlen(p); return (at - p, n); }`)
	move, copyTo := lookup[func([]byte, int, int, int)](t, m, "move"), lookup[func(to, from []byte)](t, m, "copy")
	fill, compare := lookup[func([]byte, int)](t, m, "fill"), lookup[func(a, b []byte) int32](t, m, "compare")
	find := lookup[func([]byte) (int, int)](t, m, "find")
	pattern := make([]byte, 6000)
	for i := range pattern {
		pattern[i] = byte(i*7%251 + 1)
	}
	for _, n := range []int{0, 1, 2, 3, 4, 7, 8, 9, 15, 16, 17, 31, 33, 64, 100, 255, 2047, 2048, 2900} {
		same := func(what string, ours, theirs func(b []byte)) {
			got, want := bytes.Clone(pattern), bytes.Clone(pattern)
			ours(got)
			theirs(want)
			if !bytes.Equal(got, want) {
				t.Errorf("%s of %d bytes is wrong", what, n)
			}
		}
		for _, to := range []int{0, 33, 39, 40, 41, 47, 48, 57, 100, 3000} {
			same(fmt.Sprint("memmove to ", to), func(b []byte) { move(b, to, 40, n) }, func(b []byte) { copy(b[to:], b[40:40+n]) })
		}
		same("memcpy", func(b []byte) { copyTo(b[3001:], b[:n]) }, func(b []byte) { copy(b[3001:], b[:n]) })
		same("memset", func(b []byte) { fill(b[3:3+n], 0x1ab) }, func(b []byte) { copy(b[3:], bytes.Repeat([]byte{0xab}, n)) })
		changed := bytes.Clone(pattern)
		changed[n] = 0
		at, length := find(changed)
		if compare(pattern[:n], changed[:n]) != 0 || compare(pattern[:n+1], changed[:n+1]) <= 0 || at != n || length != n {
			t.Errorf("a comparison or a search of %d bytes is wrong", n)
		}
	}
}

func TestWhatNeedsCSaysSo(t *testing.T) {
	const advice = `import _ "github.com/cmmc/cmmc/libc"`
	_, err := tryLoad(nil, `f() { ccall puts("x"); ccall atexit(0); return (); }`)
	wantError(t, err, "test.cmm:1:13: error: undefined symbol 'puts'; this program has no C library: "+advice)
	_, err = tryLoad(&cmmc.Options{Libraries: []string{"z"}}, "f() { return (); }")
	wantError(t, err, advice)
	_, err = tryLoad(nil, "#include \"Threads.h\"\nf() { return (); }")
	wantError(t, err, advice)
	_, err = tryLoad(nil, "section \"tls\" { own: W_; } f() { return (W_[own]); }")
	wantError(t, err, advice)
	program, _ := cmmc.Parse(nil, cmmc.Source{Name: "main.cmm", Text: "main() { return (0); }"})
	wantError(t, cmmc.Exec(program, nil, nil), advice)

	object, err := cmmc.Object(program, nil)
	testenv.Check(t, err)
	if _, err = cmmc.LoadObject(object, nil); runtime.GOARCH == "arm64" {
		wantError(t, err, advice)
	} else {
		testenv.Check(t, err)
	}
}

func TestProgramWithoutCgoIsStatic(t *testing.T) {
	testenv.Rebuilds(t)
	for _, target := range testenv.Targets {
		program := t.TempDir() + "/program"
		build := exec.Command("go", "build", "-trimpath", "-o", program, "./testdata/program")
		build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOARCH="+target)
		testenv.Output(t, build)
		file, err := elf.Open(program)
		testenv.Check(t, err)
		if file.Section(".interp") != nil {
			t.Error("the program needs a dynamic linker")
		}
		file.Close()
		testenv.Equal(t, testenv.Output(t, testenv.Command(t, target, program)), "8 <nil>\ncontext canceled\n")
	}
}

// As on Alpine.
func TestLibraryWithCgoAndMusl(t *testing.T) {
	testenv.Rebuilds(t)
	test := exec.Command("go", "test", "-run", "Example", "../../..")
	test.Env = append(os.Environ(), "CGO_ENABLED=1", "CC="+testenv.Tool(t, "musl-gcc"))
	testenv.Output(t, test)
}
