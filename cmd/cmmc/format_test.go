//go:build linux

package main

import (
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/cmmc/cmmc/internal/testing/testenv"
)

const format4 = "testdata/format4/"

// An oldProgram links a released library with a released main, or with main's source.
type oldProgram struct {
	library, main string
	profiled      bool
	fault         string
}

const (
	plainFault    = "library.cmm:29: error: division by zero in divide\n\tcalled from quotient at library.cmm:32\n"
	threadedFault = "threads.cmm:178: error: division by zero in quotient\n"
)

var oldPrograms = []oldProgram{
	{library: "library-debug.o", main: "main.o", fault: plainFault},
	{library: "library-optimised.o", main: "main.cmm", fault: plainFault},
	{library: "library-native.o", main: "main.o"},
	{library: "library-profiled.o", main: "main.cmm", profiled: true},
	{library: "threads-debug.o", main: "threads-main.cmm"},
	{library: "threads-optimised.o", main: "threads-main.o", fault: threadedFault},
	{library: "threads-profiled.o", main: "threads-main.o", profiled: true},
}

func (p oldProgram) inputs(t *testing.T, target string) []string {
	inputs := []string{format4 + target + "/" + p.library, format4 + p.main}
	if filepath.Ext(p.main) == ".o" {
		inputs[1] = format4 + target + "/" + p.main
	}
	if p.profiled {
		inputs = append(inputs, "--profile", t.TempDir()+"/profile")
	}
	return inputs
}

func (p oldProgram) check(t *testing.T, run func(args ...string) outcome) {
	want := outcome{stdout: testenv.ReadFile(t, format4+withoutExtension(p.main)+".out")}
	if got := run(); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if p.fault == "" {
		return
	}
	if got := run("fault"); got.status != 1 || !strings.HasPrefix(got.stderr, p.fault) {
		t.Errorf("got %+v, want the fault %q", got, p.fault)
	}
}

func TestFormat4ObjectsRun(t *testing.T) {
	t.Parallel()
	for _, p := range oldPrograms {
		t.Run(p.library, func(t *testing.T) {
			t.Parallel()
			p.check(t, func(args ...string) outcome {
				return execute(t, self, slices.Concat([]string{"run"}, p.inputs(t, runtime.GOARCH), []string{"--"}, args)...)
			})
		})
	}
}

func TestFormat4ObjectsLink(t *testing.T) {
	testenv.EachTarget(t, func(t *testing.T, target string) {
		for _, p := range oldPrograms {
			t.Run(p.library, func(t *testing.T) {
				program := compileAlone(t, target, nil, append(p.inputs(t, target), "-g")...)
				p.check(t, func(args ...string) outcome { return executeOn(t, target, program, args...) })
			})
		}
	})
}

func TestFormat4ObjectsSuitSystemLinker(t *testing.T) {
	testenv.EachTarget(t, func(t *testing.T, target string) {
		old := format4 + target + "/library-debug.o"
		relinked := compileAlone(t, target, nil, "-c", format4+target+"/library-optimised.o", "examples/make/primes.cmm")
		for _, object := range []string{old, relinked} {
			program := t.TempDir() + "/program"
			wantSilence(t, exec.Command(testenv.CrossTool(t, target, "gcc"), format4+"main.c", object, "-o", program))
			wantOutput(t, testenv.Command(t, target, program), "5 1.5 3.0 30 100\n")
		}
	})
}
