package differ

import (
	"context"
	"fmt"
	"hash/crc32"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/cmmc/cmmc"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/testing/testenv"
)

// Emitted is the Checker that compares the interpreter with C or LLVM IR, as a toolchain builds it. The text of a
// program chooses whether cmmc optimises it.
func Emitted(chain testenv.Toolchain) Checker {
	return func(source string, limit time.Duration) *Failure {
		m, err := Parse(source)
		if err != nil {
			return &Failure{"check", err.Error()}
		}
		options, level := &cmmc.Options{Verify: true}, "-O2"
		if crc32.ChecksumIEEE([]byte(source))%4 == 0 {
			options.Unoptimized, level = true, "-O0"
		}
		want, got := outcome{Flags: "--interpret"}, outcome{Flags: level + " --emit " + chain.Language}
		want.record(interpret(m, limit))
		if want.Err == "" {
			got.record(runEmitted(m, options, chain, limit))
		}
		return compare([]outcome{want, got})
	}
}

// runEmitted returns the checksum that main prints.
func runEmitted(m *ir.Module, options *cmmc.Options, chain testenv.Toolchain, limit time.Duration) (uint64, error) {
	emit := cmmc.C
	if chain.Language == "llvm" {
		emit = cmmc.LLVM
	}
	text, err := emit(m, options)
	if err != nil {
		return 0, err
	}
	dir, err := os.MkdirTemp("", "differ")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(dir)
	source := filepath.Join(dir, "program"+chain.Extension())
	if err := os.WriteFile(source, text, 0o600); err != nil {
		return 0, err
	}
	build, run := chain.Commands(source, filepath.Join(dir, "program.exe"))
	if printed, err := exec.Command(build[0], build[1:]...).CombinedOutput(); err != nil {
		return 0, fmt.Errorf("%w: %s", err, printed)
	}
	return printedChecksum(run, limit)
}

// printedChecksum runs a command that prints one.
func printedChecksum(command []string, limit time.Duration) (uint64, error) {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	printed, err := exec.CommandContext(ctx, command[0], command[1:]...).CombinedOutput()
	if err != nil {
		return 0, fmt.Errorf("%w: %s", err, printed)
	}
	return strconv.ParseUint(strings.TrimSpace(string(printed)), 16, 64)
}
