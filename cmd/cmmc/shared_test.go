//go:build linux

package main

import (
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/cmmc/cmmc/internal/testing/testenv"
)

const (
	sharedDir  = "testdata/interop/shared/"
	hostOutput = "0 wrong, C's time works\nthe clock runs between calls\n"
)

// linkHost builds host.c with a library or an object made from tally.cmm.
func linkHost(t *testing.T, target, compiler string, cmmcFlags []string, linkFlags ...string) string {
	t.Helper()
	dir := t.TempDir()
	library := compileAlone(t, target, nil, append(cmmcFlags, "--header", dir+"/tally.h", sharedDir+"tally.cmm")...)
	if target != runtime.GOARCH || testenv.Emulated() {
		linkFlags = append(linkFlags, "-DEMULATED")
	}
	wantSilence(t, exec.Command(compiler, append(linkFlags, "-pthread", "-I", dir, sharedDir+"host.c", library, "-o", dir+"/host")...))
	return dir + "/host"
}

func TestSharedLibrary(t *testing.T) {
	testenv.EachTarget(t, func(t *testing.T, target string) {
		gcc := testenv.CrossTool(t, target, "gcc")
		wantOutput(t, testenv.Command(t, target, linkHost(t, target, gcc, []string{"--shared"})), hostOutput)

		opener := t.TempDir() + "/opener"
		wantSilence(t, exec.Command(gcc, "-rdynamic", sharedDir+"opener.c", "-o", opener))
		plain := compileAlone(t, target, nil, "--shared", "-g", sharedDir+"plugin.cmm")
		threaded := compileAlone(t, target, nil, "--shared", "-O0", sharedDir+"tally.cmm")
		wantOutput(t, testenv.Command(t, target, opener, plain, threaded), strings.Repeat("42 5050 private\n", 2))
	})
}

func TestPythonCallsSharedLibrary(t *testing.T) {
	t.Parallel()
	if testenv.Emulated() {
		t.Skip("Python is the host's")
	}
	library := compileAlone(t, runtime.GOARCH, nil, "--shared", "--cpu", "native", sharedDir+"tally.cmm")
	const script = `
import concurrent.futures, ctypes, sys
sum_to = ctypes.CDLL(sys.argv[1]).sum_to
sum_to.argtypes, sum_to.restype = [ctypes.c_uint64], ctypes.c_uint64
print(*concurrent.futures.ThreadPoolExecutor(4).map(sum_to, [10, 1000, 1000000]))`
	wantOutput(t, exec.Command(testenv.Tool(t, "python3"), "-c", script, library), "55 500500 500000500000\n")
}

func TestObjectWithRuntime(t *testing.T) {
	flags := []string{"-c", "--with-runtime"}
	testenv.EachTarget(t, func(t *testing.T, target string) {
		gcc := testenv.CrossTool(t, target, "gcc")
		wantOutput(t, testenv.Command(t, target, linkHost(t, target, gcc, flags, "-static")), hostOutput)
	})
	if testenv.Emulated() {
		return
	}
	for name, line := range map[string][]string{
		"lld":  {"gcc", "-fuse-ld=lld"},
		"gold": {"gcc", "-fuse-ld=gold"},
		"musl": {"musl-gcc", "-static"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testenv.Tool(t, "ld.lld")
			wantOutput(t, exec.Command(linkHost(t, runtime.GOARCH, testenv.Tool(t, line[0]), flags, line[1])), hostOutput)
		})
	}
	for _, source := range []string{"examples/threads", "testdata/run/threads/safe-calls"} {
		t.Run("a whole program against musl", func(t *testing.T) {
			t.Parallel()
			program, object := t.TempDir()+"/program", compileAlone(t, runtime.GOARCH, nil, append(flags, source+".cmm")...)
			wantSilence(t, exec.Command(testenv.Tool(t, "musl-gcc"), "-static", object, "-o", program))
			wantOutput(t, exec.Command(program), testenv.ReadFile(t, source+".out"))
		})
	}
}

func TestSharedLibraryCatchesFaultsWhenAsked(t *testing.T) {
	testenv.EachTarget(t, func(t *testing.T, target string) {
		library, host := compileAlone(t, target, nil, "--shared", sharedDir+"catcher.cmm"), t.TempDir()+"/host"
		wantSilence(t, exec.Command(testenv.CrossTool(t, target, "gcc"), sharedDir+"catcher.c", library, "-o", host))
		wantOutput(t, testenv.Command(t, target, host), "42\nkept\n-1\nthe host's fault\n")
	})
}
