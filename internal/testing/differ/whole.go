package differ

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/cmmc/cmmc"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/testing/testenv"
)

// gainsWhenWhole reports whether a program has a main, and calls that could be sealed.
func gainsWhenWhole(m *ir.Module, source string) bool {
	const withoutCalls = 3 // main, checksum and what that calls
	return len(m.Procs) > withoutCalls && !strings.Contains(source, "Sp") &&
		slices.ContainsFunc(m.Symbols, func(s ir.Symbol) bool { return s.Name == "main" })
}

// runWhole returns the checksum that main prints, in an executable.
func runWhole(m *ir.Module, target string, limit time.Duration) (uint64, error) {
	file, err := cmmc.Executable(m, &cmmc.Options{Target: target, Verify: true})
	if err != nil {
		return 0, err
	}
	dir, err := os.MkdirTemp("", "differ")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(dir)
	command := []string{filepath.Join(dir, "program")}
	if err := os.WriteFile(command[0], file, 0o700); err != nil {
		return 0, err
	}
	if target != runtime.GOARCH {
		command = append(testenv.Emulator(target), command...)
	}
	return printedChecksum(command, limit)
}
