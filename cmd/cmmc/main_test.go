//go:build linux

package main

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/cmmc/cmmc/internal/testing/testenv"
)

var (
	update = flag.Bool("update", false, "rewrite the golden listings, and the expected text in scripts")
	full   = flag.Bool("full", false, "run the programs and the kernels in every mode")
)

// The test binary is also the command, so that it serves under an emulator too.
const asCommand = "CMMC_TEST_AS_COMMAND"

var self, cache string

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		main()
	}
	var err error
	if self, err = os.Executable(); err == nil {
		err = os.Chdir("../..")
	}
	if err == nil {
		cache, err = os.MkdirTemp("", "cmmc-cache")
	}
	if err = errors.Join(err, os.Setenv("CMMC_CACHE", cache)); err != nil {
		panic(err)
	}
	defer os.RemoveAll(cache)
	m.Run()
}

type outcome struct {
	stdout, stderr string
	status         int
}

// execute runs a program for this test's architecture.
func execute(t *testing.T, program string, args ...string) outcome {
	t.Helper()
	return executeOn(t, runtime.GOARCH, program, args...)
}

func executeOn(t *testing.T, target, program string, args ...string) outcome {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 4*time.Minute)
	defer cancel()
	line := testenv.Command(t, target, program, args...)
	cmd := exec.CommandContext(ctx, line.Path, line.Args[1:]...)
	cmd.Env = append(line.Environ(), asCommand+"=1")
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err, exit := cmd.Run(), (*exec.ExitError)(nil); err != nil && (!errors.As(err, &exit) || !exit.Exited()) {
		t.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	return outcome{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// succeed runs cmmc, which must not complain, and returns its output.
func succeed(t *testing.T, args ...string) string {
	t.Helper()
	got := execute(t, self, args...)
	if got.status != 0 || got.stderr != "" {
		t.Fatalf("cmmc %s: status %d\n%s", strings.Join(args, " "), got.status, got.stderr)
	}
	return got.stdout
}

// TestScripts runs testdata/script. Besides cmmc, a script has the command `native`, which runs a
// program for this architecture, `status N COMMAND...`, which checks an exit status, the condition
// [emulated], and $ROOT, the top of the repository.
func TestScripts(t *testing.T) {
	t.Parallel()
	bin := t.TempDir()
	quoted := func(args []string) (line string) {
		for _, arg := range args {
			line += " '" + arg + "'"
		}
		return line
	}
	emulator := testenv.Command(t, runtime.GOARCH, "program").Args
	for name, body := range map[string]string{
		"cmmc":   fmt.Sprintf(`%s=1 exec %s "$@"`, asCommand, quoted(testenv.Command(t, runtime.GOARCH, self).Args)),
		"native": fmt.Sprintf(`exec %s "$@"`, quoted(emulator[:len(emulator)-1])),
		"status": `want=$1; shift; "$@"; got=$?; [ $got = $want ] || { echo "status $got, want $want" >&2; exit 1; }`,
	} {
		testenv.WriteFile(t, bin, name, "#!/bin/sh\n"+body+"\n")
	}
	root, err := os.Getwd()
	testenv.Check(t, err)
	testscript.Run(t, testscript.Params{
		Dir:           "testdata/script",
		UpdateScripts: *update,
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", bin+":"+env.Getenv("PATH"))
			env.Setenv("ROOT", root)
			env.Setenv("CMMC_CACHE", cache)
			env.Setenv("GOARCH", runtime.GOARCH)
			env.Setenv("QEMU_LD_PREFIX", os.Getenv("QEMU_LD_PREFIX"))
			return nil
		},
		Condition: func(name string) (bool, error) {
			if name != "emulated" {
				return false, fmt.Errorf("unknown condition %q", name)
			}
			return testenv.Emulated(), nil
		},
	})
}
