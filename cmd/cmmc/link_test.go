//go:build linux

package main

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/cmmc/cmmc/internal/testing/testenv"
)

// compileAlone compiles with no tool in reach and the given environment, and returns the output's path.
func compileAlone(t *testing.T, target string, env []string, args ...string) string {
	t.Helper()
	output := filepath.Join(t.TempDir(), "output")
	if slices.Contains(args, "-c") {
		output += ".o"
	}
	cmd := testenv.Command(t, runtime.GOARCH, self, append([]string{"compile", "--target", target, "-o", output}, args...)...)
	cmd.Env = append([]string{"PATH=", asCommand + "=1", "CMMC_CACHE=" + cache}, env...)
	wantSilence(t, cmd)
	return output
}

func wantSilence(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	if out := testenv.Output(t, cmd); out != "" {
		t.Errorf("%s printed:\n%s", cmd, out)
	}
}

func wantOutput(t *testing.T, cmd *exec.Cmd, want string) {
	t.Helper()
	if got := testenv.Output(t, cmd); got != want {
		t.Errorf("%s printed %q, want %q", cmd, got, want)
	}
}

func TestExecutables(t *testing.T) {
	testenv.EachTarget(t, func(t *testing.T, target string) {
		for name, want := range map[string]struct {
			output    string
			libraries []string
		}{
			"static":  {"no C here\n", nil},
			"dynamic": {"1024 from stdout\nat exit\n", []string{"libc.so.6", "libm.so.6"}},
		} {
			program := compileAlone(t, target, nil, "testdata/link/"+name+".cmm")
			wantOutput(t, testenv.Command(t, target, program), want.output)
			f, err := elf.Open(program)
			testenv.Check(t, err)
			defer f.Close()
			if libraries, _ := f.ImportedLibraries(); f.Type != elf.ET_DYN || !slices.Equal(libraries, want.libraries) {
				t.Errorf("%s is %v and needs %q", name, f.Type, libraries)
			}
		}
	})
}

func TestOutputIsReproducible(t *testing.T) {
	testenv.EachTarget(t, func(t *testing.T, target string) {
		for _, args := range [][]string{{"-g"}, {"-g", "-c"}} {
			args = append(args, "testdata/run/call-many-args.cmm")
			one, many := compileAlone(t, target, []string{"GOMAXPROCS=1"}, args...), compileAlone(t,
				target, []string{"GOMAXPROCS=8"}, args...)
			if testenv.ReadFile(t, one) != testenv.ReadFile(t, many) {
				t.Errorf("%s differs with the number of cores", args)
			}
		}
	})
}

// C and the Cmm code must share one copy of the data, though C's linker copies it out of a library.
func TestObjectsSuitSystemLinkers(t *testing.T) {
	testenv.EachTarget(t, func(t *testing.T, target string) {
		gcc, dir := testenv.CrossTool(t, target, "gcc"), t.TempDir()
		testenv.Check(t, os.Symlink(testenv.Tool(t, "ld.lld"), dir+"/ld.lld"))
		counter := compileAlone(t, target, nil, "-c", "-g", "testdata/link/counter.cmm")
		primes := compileAlone(t, target, nil, "-c", "-g", "examples/make/primes.cmm")
		wantSilence(t, exec.Command(gcc, "-c", "testdata/link/counter.c", "-o", dir+"/main.o"))
		for _, linker := range []string{"bfd", "gold", "lld"} {
			link := func(args ...string) { wantSilence(t, exec.Command(gcc, append(args, "-B"+dir, "-fuse-ld="+linker)...)) }
			link("-shared", counter, primes, "-o", dir+"/both.so")
			link("-shared", primes, "-o", dir+"/primes.so")
			for _, inputs := range [][]string{{counter, primes}, {dir + "/both.so"}, {counter, dir + "/primes.so"}} {
				link(append([]string{dir + "/main.o", "-o", dir + "/program"}, inputs...)...)
				wantOutput(t, testenv.Command(t, target, dir+"/program"), "1025 1025\n")
			}
		}
	})
}

func TestMakeExample(t *testing.T) {
	testenv.EachTarget(t, func(t *testing.T, target string) {
		dir := t.TempDir()
		testenv.Check(t, os.CopyFS(dir, os.DirFS("examples/make")))
		build := func(args ...string) string {
			cmd := exec.Command(testenv.Tool(t, "make"), append(args, "-C", dir, "CMMC="+self, "CMMFLAGS=--target "+target)...)
			cmd.Env = append(os.Environ(), asCommand+"=1")
			return testenv.Output(t, cmd)
		}
		build()
		wantOutput(t, testenv.Command(t, target, dir+"/primes"), "168 primes below 1000\n")
		if log := build("--what-if", "limit.h"); !strings.Contains(log, "main.cmm") || strings.Contains(log, "primes.cmm") {
			t.Errorf("a change to limit.h should compile only main.cmm:\n%s", log)
		}
	})
}

func TestMakeReadsOddNames(t *testing.T) {
	testenv.EachTarget(t, func(t *testing.T, target string) {
		const header, object = "a b#$:%é.h", "100% #1.o"
		dir := t.TempDir()
		for name, text := range map[string]string{
			header: "", "main.cmm": `#include "` + header + `"`, "Makefile": "%.o:\n\t@echo stale\n",
		} {
			testenv.WriteFile(t, dir, name, text)
		}
		inDir := func(program string, args ...string) *exec.Cmd {
			cmd := exec.Command(program, args...)
			cmd.Dir, cmd.Env = dir, append(os.Environ(), asCommand+"=1")
			return cmd
		}
		wantSilence(t, inDir(self, "compile", "--target", target, "-c", "-MD", "main.cmm", "-o", object))
		rules := []string{"-s", "-f", "Makefile", "-f", withoutExtension(object) + ".d", object}
		wantSilence(t, inDir(testenv.Tool(t, "make"), rules...))
		testenv.Check(t, os.Remove(filepath.Join(dir, header)))
		wantOutput(t, inDir(testenv.Tool(t, "make"), rules...), "stale\n")
	})
}

func TestLibrariesInTheWorkingDirectory(t *testing.T) {
	if testenv.Emulated() {
		t.Skip("the library is built for the host")
	}
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"zero.c":   "long zero(void) { return 0; }",
		"main.cmm": `main() { (bits64 status) = foreign "C" zero(); return (status); }`,
	} {
		if err := os.WriteFile(name, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	testenv.Output(t, exec.Command(testenv.Tool(t, "gcc"), "-shared", "-fPIC", "zero.c", "-o", "libzero.so"))
	succeed(t, "run", "-L.", "-lzero", "main.cmm")
	t.Setenv("LIBRARY_PATH", ".")
	succeed(t, "compile", "-lzero", "main.cmm")
}

// Only an instruction that can stop the program needs its line in the table for backtraces.
func TestLinesThatCannotFaultTakeNoRoom(t *testing.T) {
	testenv.EachTarget(t, func(t *testing.T, target string) {
		size := func(separator string) int {
			text := "main(bits64 x, bits64 y) {" + strings.Repeat("x = x ^ y; y = y * x;"+separator, 4000) + "return (y); }"
			source := testenv.WriteFile(t, t.TempDir(), "lines.cmm", text)
			return len(testenv.ReadFile(t, compileAlone(t, target, nil, source)))
		}
		if lines, line := size("\n"), size(" "); lines > line+64 {
			t.Errorf("%d bytes from many lines, and %d from one", lines, line)
		}
	})
}
