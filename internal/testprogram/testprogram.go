// Package testprogram runs whole programs for tests.
package testprogram

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/cmmc/cmmc"
	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/internal/testenv"
)

// Output compiles m to an executable for this machine, runs it, and returns what it printed.
func Output(t testing.TB, m *cmm.Module) string {
	t.Helper()
	return OutputWith(t, m, cmmc.Options{Target: runtime.GOARCH})
}

// OutputWith is Output for the target and the level that options give.
func OutputWith(t testing.TB, m *cmm.Module, options cmmc.Options) string {
	t.Helper()
	options.Verify = true
	image, err := cmmc.Executable(m, &options)
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "program")
	if err := os.WriteFile(path, image, 0o700); err != nil {
		t.Fatal(err)
	}
	return testenv.Output(t, testenv.Command(t, options.Target, path))
}
