//go:build linux

package rts_test

import (
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/cmmc/cmmc"
	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/internal/testing/testenv"
	"github.com/cmmc/cmmc/internal/testing/testprogram"
)

// hangLimit is how long a program may run before it is taken to have hung.
const hangLimit = time.Minute

type program struct{ target, path string }

func parse(t *testing.T, options *cmmc.Options, path string) *cmm.Module {
	t.Helper()
	m, err := cmmc.Parse(options, cmmc.Source{Name: path, Text: testenv.ReadFile(t, path)})
	testenv.Check(t, err)
	return m
}

func build(t *testing.T, target, source string, unoptimized bool) program {
	t.Helper()
	options := cmmc.Options{Target: target, Sysroot: testenv.Sysroot(t, target), Unoptimized: unoptimized}
	return program{target, testprogram.Build(t, parse(t, &options, source), options)}
}

func (p program) command(t *testing.T, settings []string, args ...string) *exec.Cmd {
	cmd := testenv.Command(t, p.target, p.path, args...)
	// qemu is slow to reserve much address space.
	cmd.Env = append(append(os.Environ(), "CMMC_MEMORY=512M"), settings...)
	return cmd
}

func (p program) run(t *testing.T, settings []string, args ...string) (string, error) {
	cmd := p.command(t, settings, args...)
	defer killAfter(cmd, hangLimit).Stop()
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func killAfter(cmd *exec.Cmd, limit time.Duration) *time.Timer {
	return time.AfterFunc(limit, func() { _ = cmd.Process.Kill() }) // it may just have ended
}
