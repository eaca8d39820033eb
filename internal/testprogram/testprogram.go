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
	image, err := cmmc.Executable(m, &cmmc.Options{Verify: true})
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "program")
	if err := os.WriteFile(path, image, 0o700); err != nil {
		t.Fatal(err)
	}
	return testenv.Output(t, testenv.Command(t, runtime.GOARCH, path))
}
