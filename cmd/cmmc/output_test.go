//go:build linux

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/cmmc/cmmc/internal/testing/testenv"
)

func wantOnly(t *testing.T, dir string, names ...string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	testenv.Check(t, err)
	for _, entry := range entries {
		if !slices.Contains(names, entry.Name()) {
			t.Errorf("%s was left behind", entry.Name())
		}
	}
}

// The signal is sent at the first sign of the output, which takes a while to write.
func TestInterruptedCompileLeavesNothing(t *testing.T) {
	testenv.AnyHost(t)
	const size = 16 << 20
	source := testenv.WriteFile(t, t.TempDir(), "big.cmm", `section "data" { big: bits8[16777216]; bits8 1; }`)
	for _, signal := range []unix.Signal{unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGKILL} {
		dir := t.TempDir()
		output := filepath.Join(dir, "big.o")
		if signal != unix.SIGKILL {
			testenv.WriteFile(t, dir, "big.o", "old")
		} else if probe, err := unix.Open(dir, unix.O_TMPFILE|unix.O_WRONLY, 0); err != nil || unix.Close(probe) != nil {
			continue // the file system has no unnamed files
		}
		watcher, err := unix.InotifyInit1(unix.IN_CLOEXEC)
		testenv.Check(t, err)
		_, err = unix.InotifyAddWatch(watcher, dir, unix.IN_CREATE|unix.IN_OPEN)
		testenv.Check(t, err)
		events := os.NewFile(uintptr(watcher), "events")
		cmd := exec.Command(self, "compile", "-c", source, "-o", output)
		cmd.Env = append(os.Environ(), asCommand+"=1")
		testenv.Check(t, cmd.Start())
		_, err = events.Read(make([]byte, 4096))
		testenv.Check(t, err)
		testenv.Check(t, cmd.Process.Signal(signal))
		_ = cmd.Wait() // it may have finished first
		testenv.Check(t, events.Close())
		wantOnly(t, dir, "big.o")
		if file, err := os.ReadFile(output); err == nil && string(file) != "old" && len(file) < size {
			t.Errorf("%v left an output of %d bytes", signal, len(file))
		}
	}
}

// A limit on the size of files stands in for a full disk.
func TestFailedWriteLeavesTheOldFile(t *testing.T) {
	testenv.AnyHost(t)
	const source = `export   "C" f() { return (); }`
	for _, args := range []string{
		"compile -c a.cmm -o old", "compile -c a.cmm --header old", "compile -c a.cmm -MD -o old", "explain a.cmm -o old", "fmt -w a.cmm",
	} {
		dir := t.TempDir()
		files := map[string]string{"a.cmm": source, "old": "old", "old.d": "old"}
		for name, text := range files {
			testenv.WriteFile(t, dir, name, text)
		}
		cmd := exec.Command("sh", "-c", `ulimit -f 0; exec "$0" `+args, self)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), asCommand+"=1")
		if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != 1 || !strings.Contains(string(out), "file too large") {
			t.Errorf("%s: %v\n%s", args, cmd.ProcessState, out)
		}
		wantOnly(t, dir, "a.cmm", "old", "old.d")
		for name, text := range files {
			if testenv.ReadFile(t, filepath.Join(dir, name)) != text {
				t.Errorf("%s changed %s", args, name)
			}
		}
	}
}

func TestOutputsSpareIncludedHeaders(t *testing.T) {
	testenv.AnyHost(t)
	dir := t.TempDir()
	header, source := testenv.WriteFile(t, dir, "a.h", "// mine"), testenv.WriteFile(t, dir, "a.cmm", `#include "a.h"`)
	for _, args := range [][]string{{"compile", "-c", "-o", os.DevNull, "--header"}, {"explain", "-o"}} {
		if got := execute(t, self, append(args, header, source)...); got.status != 1 || testenv.ReadFile(t, header) != "// mine" {
			t.Errorf("%s: got %+v", args, got)
		}
	}
}
