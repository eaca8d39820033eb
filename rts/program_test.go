package rts_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/cmmc/cmmc"
	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/internal/testenv"
)

// hangLimit is how long a program may run before it is taken to have hung.
const hangLimit = time.Minute

type program struct{ target, path string }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eachTarget(t *testing.T, test func(t *testing.T, target string)) {
	if testenv.Emulated() {
		t.Skip("it runs both targets when it is not emulated")
	}
	t.Parallel()
	for _, target := range testenv.Targets {
		t.Run(target, func(t *testing.T) {
			t.Parallel()
			test(t, target)
		})
	}
}

func parse(t *testing.T, options *cmmc.Options, path string) *cmm.Module {
	t.Helper()
	text, err := os.ReadFile(path)
	check(t, err)
	m, err := cmmc.Parse(options, cmmc.Source{Name: path, Text: string(text)})
	check(t, err)
	return m
}

func build(t *testing.T, target, source string, unoptimized bool) program {
	t.Helper()
	options := &cmmc.Options{Target: target, Sysroot: testenv.Sysroot(t, target), Unoptimized: unoptimized, Verify: true}
	image, err := cmmc.Executable(parse(t, options, source), options)
	check(t, err)
	p := program{target, filepath.Join(t.TempDir(), "program")}
	check(t, os.WriteFile(p.path, image, 0o700))
	return p
}

func (p program) command(t *testing.T, settings []string, args ...string) *exec.Cmd {
	cmd := testenv.Command(t, p.target, p.path, args...)
	// qemu is slow to reserve much address space.
	cmd.Env = append(append(os.Environ(), "CMMC_MEMORY=512M"), settings...)
	return cmd
}

func (p program) run(t *testing.T, settings []string, args ...string) (string, error) {
	cmd := p.command(t, settings, args...)
	watchdog := time.AfterFunc(hangLimit, func() { _ = cmd.Process.Kill() }) // it may just have ended
	defer watchdog.Stop()
	out, err := cmd.CombinedOutput()
	return string(out), err
}
