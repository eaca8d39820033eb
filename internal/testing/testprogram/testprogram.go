// Package testprogram builds and runs whole programs for tests.
package testprogram

import (
	"runtime"
	"testing"

	"github.com/cmmc/cmmc"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/testing/testenv"
	_ "github.com/cmmc/cmmc/libc" // the programs call C
)

// Build compiles m, with the verifier on, and returns the executable's path.
func Build(t testing.TB, m *ir.Module, options cmmc.Options) string {
	t.Helper()
	options.Verify = true
	image, err := cmmc.Executable(m, &options)
	testenv.Check(t, err)
	return testenv.WriteFile(t, t.TempDir(), "program", image)
}

// Output compiles m to an executable for this machine, runs it, and returns what it printed.
func Output(t testing.TB, m *ir.Module) string {
	t.Helper()
	return testenv.Output(t, testenv.Command(t, runtime.GOARCH, Build(t, m, cmmc.Options{})))
}

// Expect runs m as an executable for a target, at both levels. It must print want.
func Expect(t testing.TB, m *ir.Module, target, want string) {
	t.Helper()
	for _, unoptimized := range []bool{true, false} {
		program := Build(t, m, cmmc.Options{Target: target, Unoptimized: unoptimized})
		if got := testenv.Output(t, testenv.Command(t, target, program)); got != want {
			t.Errorf("%s, unoptimised %t: got %q, want %q", target, unoptimized, got, want)
		}
	}
}
