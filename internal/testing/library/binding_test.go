//go:build linux

package library_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/cmmc/cmmc"
	"github.com/cmmc/cmmc/internal/testing/testenv"
)

func buildLibrary(t *testing.T, target, path, text string, flags ...string) string {
	t.Helper()
	source := testenv.WriteFile(t, filepath.Dir(path), filepath.Base(path)+".c", text)
	testenv.Output(t, exec.Command(testenv.CrossTool(t, target, "gcc"), append(flags, "-shared", "-fPIC", source, "-o", path)...))
	return path
}

func TestPrimitivesIgnoreGoFunctionsAndImports(t *testing.T) {
	names := load(t, nil, `section "data" { exp: D_ 0.0; }`)
	m := load(t, &cmmc.Options{Imports: []*cmmc.Module{names}, Funcs: map[string]any{"log": func(x float64) float64 { return x + 5 }}},
		`f() { (D_ x) = prim %exp64f(D_[exp]); (x) = prim %log64f(x); (x) = call log(x); return (x); }`)
	if got := lookup[func() float64](t, m, "f")(); got != 5 {
		t.Errorf("got %v, want 5", got)
	}
}

func TestCloseRunsHandlersAndDropsTheRest(t *testing.T) {
	var ended []int
	note := func(n int) {
		ended = append(ended, n)
		load(t, nil, `f() { return (); }`) // a handler may use the package
	}
	m := load(t, &cmmc.Options{Funcs: map[string]any{"note": note}}, `
		export "C" at_end() { call note(1); return (); }
		export "C" at_fork() { call note(2); return (); }
		start() { ccall atexit(at_end); ccall at_quick_exit(at_fork); ccall pthread_atfork(at_fork, 0, 0); return (); }`)
	lookup[func()](t, m, "start")()
	testenv.Check(t, m.Close())
	forker := load(t, nil, `f() {
		(CInt child) = ccall fork();
		if (child == 0) { prim %syscall(`+map[string]string{"amd64": "231", "arm64": "94"}[runtime.GOARCH]+`, 0); }
		ccall waitpid(child, 0, 0);
		return ();
	}`)
	lookup[func()](t, forker, "f")()
	if len(ended) != 1 || ended[0] != 1 {
		t.Errorf("the handlers that ran are %v, want only 1", ended)
	}
}

func TestLibraryUsesALoadedModule(t *testing.T) {
	library := buildLibrary(t, runtime.GOARCH, t.TempDir()+"/libhook.so", `
		long hook(void); static long first;
		__attribute__((constructor)) static void start(void) { first = hook(); }
		long twice(void) { return first + hook(); }`)
	options := &cmmc.Options{Libraries: []string{library}}
	withHook := func(result string) (*cmmc.Module, func() int) {
		m := load(t, options, `export "C" hook() returns (W_) { return (`+result+`); }
			f() { (W_ n) = ccall twice(); (W_ own) = ccall dlsym(0, "hook"); return (n + (own == hook)); }`)
		return m, lookup[func() int](t, m, "f")
	}
	one, f := withHook("10")
	two, g := withHook("20")
	if got := f(); got != 21 {
		t.Errorf("got %d, want 21", got)
	}
	testenv.Check(t, one.Close())
	if got := g(); got != 21 { // the library stays bound to the first module
		t.Errorf("with the first module closed: got %d, want 21", got)
	}
	testenv.Check(t, two.Close())
	if _, h := withHook("30"); h() != 61 {
		t.Errorf("with both closed: got %d, want 61", h())
	}
	_, err := cmmc.Load(parse(t, `export "C" hook() returns (W_) { return (1); } f() { ccall absent(); return (); }`),
		&cmmc.Options{Libraries: []string{buildLibrary(t, runtime.GOARCH, t.TempDir()+"/libother.so",
			`long hook(void); __attribute__((constructor)) static void start(void) { hook(); }`)}})
	if err == nil || !strings.Contains(err.Error(), "undefined symbol 'absent'") {
		t.Errorf("with a symbol missing: %v", err)
	}
}

func TestLoadRefusesThreadLocals(t *testing.T) {
	_, err := cmmc.Load(parse(t, `f() { return (CInt[errno]); }`), nil)
	if err == nil || !strings.Contains(err.Error(), "test.cmm:1:20: error: errno is a thread-local variable") {
		t.Errorf("got %v", err)
	}
}

// The stub libc has only what glibc 2.28 has, and its functions report the versions that they get.
func TestOldGlibcStat(t *testing.T) {
	testenv.EachTarget(t, func(t *testing.T, target string) {
		root := t.TempDir()
		buildLibrary(t, target, root+"/lib/libc.so.6", `void __libc_start_main() {} void __xstat() {} void __fxstatat() {}
			void __xmknod() {} void malloc() {} void free() {}`, "-nostdlib", "-fno-builtin", "-Wl,-soname,libc.so.6")
		old := buildLibrary(t, target, root+"/libold.so", `
			int __xstat(int version, long a, long b) { return version + a + b; }
			int __fxstatat(int version, int a, long b, long c, int d) { return version + a + b + c + d; }
			int __xmknod(int version, long a, int b, long *c) { return version + a + b + *c; }`)
		file, err := cmmc.Executable(parse(t, `main() {
			(CInt a) = ccall stat(2, 4); (CInt b) = ccall fstatat(1, 2, 3, 4); (CInt c) = ccall mknod(10, 20, 30);
			return (a + b + c);
		}`), &cmmc.Options{Target: target, Sysroot: root, Libraries: []string{old}})
		testenv.Check(t, err)
		cmd := testenv.Command(t, target, testenv.WriteFile(t, root, "program", file))
		want := map[string]int{"amd64": 78, "arm64": 76}[target]
		if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != want {
			t.Errorf("%v, want status %d\n%s", cmd.ProcessState, want, out)
		}
	})
}

// A C program that names libc's variables has copies of them, which are the ones in use.
func TestLoadSeesTheHostsCopies(t *testing.T) {
	testenv.Rebuilds(t)
	dir := t.TempDir()
	build := exec.Command(testenv.Tool(t, "go"), "build", "-buildmode=c-archive", "-o", dir+"/peek.a", "../../../testdata/link/peek")
	build.Env = append(os.Environ(), "CGO_ENABLED=1")
	testenv.Output(t, build)
	main := testenv.WriteFile(t, dir, "main.c", `#include <unistd.h>
		extern char **environ; void peek(void *);
		int main(void) { long seen[2]; optind = 7; peek(seen); return seen[0] != (long)environ || seen[1] != 7; }`)
	testenv.Output(t, exec.Command(testenv.Tool(t, "gcc"), main, dir+"/peek.a", "-o", dir+"/host"))
	testenv.Output(t, exec.Command(dir+"/host"))
}
