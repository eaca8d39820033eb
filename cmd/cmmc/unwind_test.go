//go:build linux

package main

import (
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/cmmc/cmmc/internal/testing/testenv"
)

const unwind = "testdata/unwind/"

func TestUnwindingPassesThroughObjects(t *testing.T) {
	testenv.EachTarget(t, func(t *testing.T, target string) {
		cxx, dir := testenv.CrossTool(t, target, "g++"), t.TempDir()
		testenv.Check(t, os.Symlink(testenv.Tool(t, "ld.lld"), dir+"/ld.lld"))
		wantSilence(t, exec.Command(cxx, "-O2", "-c", unwind+"main.cc", "-o", dir+"/main.o"))
		object := compileAlone(t, target, nil, "-c", unwind+"through.cmm")
		listing := compileAlone(t, target, nil, "-S", unwind+"through.cmm")
		wantSilence(t, exec.Command(cxx, "-shared", "-fuse-ld=gold", object, "-o", dir+"/through.so"))
		for _, inputs := range [][]string{
			{dir + "/through.so"},
			{compileAlone(t, target, nil, "-c", "-O0", "-g", unwind+"through.cmm"), "-fuse-ld=lld"},
			{"-xassembler", listing},
		} {
			wantSilence(t, exec.Command(cxx, append([]string{"-B" + dir, "-o", dir + "/program", dir + "/main.o"}, inputs...)...))
			wantOutput(t, testenv.Command(t, target, dir+"/program"), "0 backtraces ended early, 2 stacks\n0 from signals\n")
		}
		wantSilence(t, exec.Command(testenv.CrossTool(t, target, "gcc"), unwind+"exits.c", object, "-o", dir+"/program"))
		wantOutput(t, testenv.Command(t, target, dir+"/program"), "1 stack\n")
	})
}

func TestACallWhoseStackWasTakenOverDoesNotReturn(t *testing.T) {
	testenv.EachTarget(t, func(t *testing.T, target string) {
		withCount := func(count string) *exec.Cmd {
			program := t.TempDir() + "/program"
			object := compileAlone(t, target, nil, "-c", "-DCMM_EXPORT_STACK_COUNT="+count, unwind+"through.cmm")
			wantSilence(t, exec.Command(testenv.CrossTool(t, target, "gcc"), unwind+"copied.c", object, "-o", program))
			cmd := testenv.Command(t, target, program)
			cmd.Dir = t.TempDir() // for a core dump
			return cmd
		}
		wantOutput(t, withCount("2"), "0 finished\n1 finished\n")
		output, err := withCount("0").CombinedOutput()
		if err == nil || !strings.HasPrefix(string(output), "the stack of a suspended call") {
			t.Errorf("got %v, want an abort:\n%s", err, output)
		}
	})
}

func TestExceptionsPassThroughPrograms(t *testing.T) {
	testenv.EachTarget(t, func(t *testing.T, target string) {
		library := t.TempDir() + "/library.so"
		wantSilence(t, exec.Command(testenv.CrossTool(t, target, "g++"), "-shared", "-fPIC", unwind+"library.cc", "-o", library))
		each := func(flag string, check func(outcome)) {
			args := []string{flag, unwind + "program.cmm", "-l", library}
			check(executeOn(t, target, compileAlone(t, target, nil, args...)))
			if target == runtime.GOARCH {
				check(execute(t, self, append([]string{"run"}, args...)...))
			}
		}
		for _, level := range []string{"-O0", "-O2"} {
			each(level, func(got outcome) { wantResult(t, got, "7 7\n") })
		}
		each("-DTHREADS", func(got outcome) {
			if got.status != 1 || !strings.Contains(got.stderr, "error: a C++ exception") {
				t.Errorf("with threads: got %+v, want an error", got)
			}
		})
	})
}
