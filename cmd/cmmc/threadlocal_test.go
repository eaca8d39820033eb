//go:build linux

package main

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/cmmc/cmmc/internal/testing/testenv"
)

func TestThreadLocalDataWithC(t *testing.T) {
	testenv.EachTarget(t, func(t *testing.T, target string) {
		const source = "testdata/link/tls.cmm"
		gcc, dir := testenv.CrossTool(t, target, "gcc"), t.TempDir()
		object, library := compileAlone(t, target, nil, "-c", source), filepath.Join(dir, "libtls.so")
		wantSilence(t, exec.Command(gcc, "-shared", object, "-o", library))
		for name, inputs := range map[string][]string{
			"object":      {object},
			"static":      {object, "-static"},
			"listing":     {"-x", "assembler", compileAlone(t, target, nil, "-S", source)},
			"C's library": {library},
			"our library": {"-DOWN_LIBRARY", compileAlone(t, target, nil, "--shared", source)},
		} {
			program := filepath.Join(dir, "program")
			wantSilence(t, exec.Command(gcc, append([]string{"-pthread", "-o", program, "testdata/link/tls.c"}, inputs...)...))
			if got, want := testenv.Output(t, testenv.Command(t, target, program)), "1402 1402 2004 "; got != want {
				t.Errorf("%s: got %q, want %q", name, got, want)
			}
		}
	})
}
