//go:build linux

package main

import (
	"os/exec"
	"runtime"
	"testing"

	"github.com/cmmc/cmmc/internal/testing/testenv"
)

// Valgrind refuses what the kernel lets pass, such as a read far below the C stack pointer.
func TestValgrindFindsNothing(t *testing.T) {
	testenv.AnyHost(t)
	if !testenv.InCI() {
		t.Skip("slow; set CI to run it")
	}
	const source = "testdata/run/threads/exceptions.cmm"
	cmd := exec.Command(testenv.Tool(t, "valgrind"), "--quiet", "--error-exitcode=99", compileAlone(t, runtime.GOARCH, nil, source))
	if got, want := testenv.Output(t, cmd), testenv.ReadFile(t, withoutExtension(source)+".out"); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
