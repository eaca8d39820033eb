//go:build linux

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/cmmc/cmmc/internal/testing/testenv"
)

// withC links some Cmm files, for which a header of the given name is written, with a program in C.
func withC(t *testing.T, target, program, header string, files ...string) string {
	dir := t.TempDir()
	object := compileAlone(t, target, nil, append([]string{"-c", "--verify", "--header", dir + "/" + header}, files...)...)
	wantSilence(t, exec.Command(testenv.CrossTool(t, target, "gcc"), "-O1", "-Wall", "-I", dir, program, object, "-lm", "-o", dir+"/program"))
	return dir + "/program"
}

func TestVectorsPassToAndFromC(t *testing.T) {
	testenv.EachTarget(t, func(t *testing.T, target string) {
		program := withC(t, target, "testdata/interop/vectors.c", "vectors.h", "testdata/interop/vectors.cmm")
		wantOutput(t, testenv.Command(t, target, program), "110.5 121 131.5 142, 141 232 323 414\n")
	})
}

func onProcessor(t *testing.T, target, model, program string) *exec.Cmd {
	qemu := testenv.Tool(t, "qemu-"+testenv.Machine(target))
	return exec.CommandContext(t.Context(), qemu, "-cpu", model, "-L", testenv.Sysroot(t, target), program)
}

const (
	oldestX86 = "qemu64"
	secondX86 = "Nehalem"
	thirdX86  = "max"
)

func TestVectorExamples(t *testing.T) {
	testenv.EachTarget(t, func(t *testing.T, target string) {
		files, err := filepath.Glob("examples/vectors/*.cmm")
		testenv.Check(t, err)
		program := withC(t, target, "examples/vectors/check.c", "kernels.h", files...)
		wantOutput(t, testenv.Command(t, target, program), "0 wrong\n")
		if target == "amd64" && testenv.InCI() {
			for _, model := range []string{oldestX86, secondX86} {
				wantOutput(t, onProcessor(t, target, model, program), "0 wrong\n")
			}
		}
	})
}

func TestBestVersionIsChosen(t *testing.T) {
	testenv.AnyHost(t)
	source := t.TempDir() + "/width.cmm"
	text := `#include "Cmm.h"
		main() multiversion { ccall printf("%ld\n", VECTOR_BYTES); return (0); }`
	testenv.Check(t, os.WriteFile(source, []byte(text), 0o644))
	program := compileAlone(t, "amd64", nil, source)
	for model, want := range map[string]string{oldestX86: "16\n", secondX86: "16\n", thirdX86: "32\n", thirdX86 + ",-xsave": "16\n"} {
		wantOutput(t, onProcessor(t, "amd64", model, program), want)
	}
}
