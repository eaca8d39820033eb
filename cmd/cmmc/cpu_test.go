//go:build linux

package main

import (
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/cmmc/cmmc/internal/isa"
	"github.com/cmmc/cmmc/internal/testing/asmtest"
	"github.com/cmmc/cmmc/internal/testing/testenv"
)

// onCPU runs a program under qemu's model of a processor.
func onCPU(t *testing.T, target, model, program string, args ...string) outcome {
	t.Helper()
	qemu := testenv.Tool(t, "qemu-"+testenv.Machine(target))
	cmd := exec.CommandContext(t.Context(), qemu, "-L", testenv.Sysroot(t, target), "-cpu", model, program)
	var stdout, stderr strings.Builder
	cmd.Args, cmd.Env, cmd.Stdout, cmd.Stderr = append(cmd.Args, args...), append(os.Environ(), asCommand+"=1"), &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return outcome{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

func wantRefusal(t *testing.T, got outcome, missing string) {
	t.Helper()
	if want := "error: " + isa.Refusal + " " + missing + "\n"; got.status != 1 || got.stdout != "" || !strings.HasSuffix(got.stderr, want) {
		t.Errorf("got %+v, want %q", got, want)
	}
}

func wantResult(t *testing.T, got outcome, stdout string) {
	t.Helper()
	if got != (outcome{stdout: stdout}) {
		t.Errorf("got %+v, want the output %q", got, stdout)
	}
}

func TestExecutableNamesEachMissingFeature(t *testing.T) {
	testenv.AnyHost(t)
	v2 := compileAlone(t, "amd64", nil, "--cpu", "x86-64-v2", "testdata/link/static.cmm")
	wantResult(t, onCPU(t, "amd64", "Nehalem", v2), "no C here\n")
	wantRefusal(t, onCPU(t, "amd64", "qemu64", v2), "POPCNT SSE4.1 SSE4.2")
	v3 := compileAlone(t, "amd64", nil, "--cpu", "x86-64-v3", "testdata/link/static.cmm")
	wantResult(t, onCPU(t, "amd64", "max", v3), "no C here\n")
	for model, missing := range map[string]string{
		"max,-popcnt": "POPCNT", "max,-fma": "FMA", "max,-bmi1": "BMI1", "max,-bmi2": "BMI2", "max,-abm": "LZCNT",
		"max,-xsave": "AVX FMA", "max,level=6": "BMI1 BMI2 AVX2", "Nehalem": "AVX FMA BMI1 BMI2 LZCNT AVX2",
	} {
		wantRefusal(t, onCPU(t, "amd64", model, v3), missing)
	}
}

// Of arm64's features only --cpu native asks for any, so an object from such a host stands in for it.
func TestLesserCPUIsRefused(t *testing.T) {
	testenv.EachTarget(t, func(t *testing.T, target string) {
		lesser, missing := "max,-abm", "LZCNT"
		if target == "arm64" {
			lesser, missing = "cortex-a53", "LSE"
		}
		check := func(want, program string, args ...string) {
			t.Helper()
			wantResult(t, onCPU(t, target, "max", program, args...), want)
			wantRefusal(t, onCPU(t, target, lesser, program, args...), missing)
		}
		old, want := format4+target+"/library-native.o", testenv.ReadFile(t, format4+"main.out")
		joined := compileAlone(t, target, nil, "-c", "testdata/link/features.cmm", old)
		check(want, compileAlone(t, target, nil, format4+"main.cmm", joined))
		if target == runtime.GOARCH {
			wantRefusal(t, onCPU(t, target, lesser, self, "run", format4+"main.cmm", joined), missing)
		}
		baseline := compileAlone(t, target, nil, format4+"main.cmm", format4+target+"/library-optimised.o")
		wantResult(t, onCPU(t, target, map[string]string{"amd64": "qemu64", "arm64": lesser}[target], baseline), want)

		gcc, dir := testenv.CrossTool(t, target, "gcc"), t.TempDir()
		testenv.Check(t, os.Symlink(testenv.Tool(t, "ld.lld"), dir+"/ld.lld"))
		wantSilence(t, exec.Command(gcc, "-c", "testdata/link/features.c", "-o", dir+"/main.o"))
		wantSilence(t, exec.Command(gcc, "-shared", joined, "-o", dir+"/library.so"))
		inputs := [][]string{{joined, "-fuse-ld=gold"}, {joined, "-fuse-ld=lld"}, {joined, "-static"}, {dir + "/library.so"}}
		if target == "amd64" {
			listing := succeed(t, "compile", "--target", target, "--cpu", "x86-64-v3", "-S", "-o", "-", "testdata/link/features.cmm")
			inputs = append(inputs, []string{asmtest.Assemble(t, target, listing)})
		}
		for _, input := range inputs {
			wantSilence(t, exec.Command(gcc, append([]string{"-B" + dir, "-o", dir + "/program", dir + "/main.o"}, input...)...))
			check("63\n", dir+"/program")
		}

		// A library's constructor runs before a program starts, and may call it.
		wantSilence(t, exec.Command(gcc, "-shared", "-fPIC", "-Dmain=unused", "testdata/link/features.c", "-o", dir+"/early.so"))
		empty := testenv.WriteFile(t, dir, "empty.cmm", "main() { return (0); }")
		check("63\n", compileAlone(t, target, nil, empty, joined, "-l", dir+"/early.so"))
	})
}

func TestNotesOfProtections(t *testing.T) {
	testenv.AnyHost(t)
	const callsC = "static inner(bits64 n) { foreign \"C\" f(); if (n != 0) { call inner(n - 1); call inner(n / 2); } return (); }\n" +
		"outer(bits64 n) { call inner(n); return (); }"
	hidesCalls := testenv.WriteFile(t, t.TempDir(), "private.cmm", callsC)
	for _, c := range []struct {
		args []string
		want string
	}{
		{[]string{"testdata/link/features.cmm"}, "x86 feature: SHSTK, x86 ISA used: x86-64-baseline"},
		{[]string{hidesCalls, "-O0", "--cpu", "x86-64-v2"}, "x86 feature: SHSTK, x86 ISA used: x86-64-baseline, x86-64-v2"},
		{[]string{hidesCalls, "--cpu", "x86-64-v3"}, "x86 ISA used: x86-64-baseline, x86-64-v2, x86-64-v3"},
	} {
		listing := testenv.ReadFile(t, compileAlone(t, "amd64", nil, append(c.args, "-S")...))
		for _, object := range []string{compileAlone(t, "amd64", nil, append(c.args, "-c")...), asmtest.Assemble(t, "amd64", listing)} {
			notes := testenv.Output(t, exec.Command(testenv.CrossTool(t, "amd64", "readelf"), "-nW", object))
			if !strings.Contains(notes, "Properties: "+c.want+"\n") {
				t.Errorf("%s: want the properties %q in\n%s", c.args, c.want, notes)
			}
		}
	}
}
