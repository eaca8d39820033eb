//go:build linux

package distribution_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/cmmc/cmmc/internal/testing/testenv"
)

func TestRelease(t *testing.T) {
	testenv.Rebuilds(t)
	here, elsewhere := t.TempDir(), t.TempDir()
	run(t, root, nil, "go", "run", "./internal/cmd/release", "v1.2.3", here)
	run(t, here, nil, "sha256sum", "--check", "SHA256SUMS")
	for _, arch := range testenv.Targets {
		command := filepath.Join(here, "cmmc-v1.2.3-linux-"+arch)
		testenv.Equal(t, testenv.Output(t, testenv.Command(t, arch, command, "--version")), "cmmc version v1.2.3\n")
		testenv.Equal(t, testenv.Output(t, testenv.Command(t, arch, command, "run", root+"/examples/threads.cmm")),
			testenv.ReadFile(t, root+"/examples/threads.out"))
		if !strings.Contains(testenv.ReadFile(t, command), "\x00__jit_debug_descriptor\x00") {
			t.Errorf("%s lacks the symbol by which gdb finds loaded code", command)
		}
	}
	run(t, copyModule(t), nil, "go", "run", "-trimpath", "./internal/cmd/release", "v1.2.3", elsewhere)
	testenv.Equal(t, testenv.ReadFile(t, elsewhere+"/SHA256SUMS"), testenv.ReadFile(t, here+"/SHA256SUMS"))
}
