//go:build linux

package rts_test

import (
	"fmt"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/cmmc/cmmc/internal/testing/testenv"
)

const mib = 1 << 20

func needOwnProcess(t *testing.T) {
	t.Helper()
	if testenv.Emulated() {
		t.Skip("the emulator's memory would count as the program's")
	}
}

// ulimit -d counts what strict overcommit does: private memory that can be written, touched or not.
func TestStartsWithLittleAddressSpace(t *testing.T) {
	needOwnProcess(t)
	p := build(t, runtime.GOARCH, "testdata/churn.cmm", false)
	for _, limit := range []string{"-v 1000000", "-d 400000"} {
		script := fmt.Sprintf("ulimit %s && CMMC_CAPABILITIES=2 exec %s %d", limit, p.path, 4*mib)
		peakOf(t, exec.CommandContext(t.Context(), "sh", "-c", script))
	}
}

// The runtime's calls get the effect that they have on such a system: a start must be aligned, and an end is rounded up.
func TestLargeSystemPages(t *testing.T) {
	const file, stretch = "os/linux/memory.h", "(start) + ((start) % 65536 != 0), ((bytes) + 65535) & -65536,"
	changeRuntime(t, file, "sysconf(SC_PAGESIZE)", "labs(65536)")
	changeRuntime(t, file, "start, bytes, PROT_READ | PROT_WRITE)", stretch+" PROT_READ | PROT_WRITE)")
	changeRuntime(t, file, "start, bytes, MADV_DONTNEED", stretch+" MADV_DONTNEED")
	if out, err := build(t, runtime.GOARCH, "testdata/random.cmm", false).run(t, nil, "1", "5000"); err != nil || out != "ok\n" {
		t.Errorf("%v\n%s", err, out)
	}
}

// peakOf runs a program that prints its peak of resident memory.
func peakOf(t *testing.T, cmd *exec.Cmd) int {
	t.Helper()
	peak, err := strconv.Atoi(strings.TrimSpace(testenv.Output(t, cmd)))
	testenv.Check(t, err)
	return peak
}

func TestHeapLimitBoundsResidentMemory(t *testing.T) {
	needOwnProcess(t)
	const alive, limit = 24 * mib, 32 * mib
	const bound = limit + limit/4 + 8*mib // the documented one, and the program itself
	p := build(t, runtime.GOARCH, "testdata/churn.cmm", false)
	if peak := peakOf(t, p.command(t, []string{fmt.Sprint("CMMC_HEAP_LIMIT=", limit)}, strconv.Itoa(alive))); peak > bound {
		t.Errorf("%d bytes were resident, want at most %d", peak, bound)
	}
}

// Many young objects survive here, so a larger young budget would always seem to pay.
func TestYoungBudgetFollowsLiveData(t *testing.T) {
	needOwnProcess(t)
	const bound = 19 * mib
	p := build(t, runtime.GOARCH, "testdata/lifetimes.cmm", false)
	if peak := peakOf(t, p.command(t, nil)); peak > bound {
		t.Errorf("%d bytes were resident, want at most %d", peak, bound)
	}
}

// What is pinned for one preemption must not stay so because it lies next to what the next one pins.
func TestPinnedMemoryDoesNotPileUp(t *testing.T) {
	needOwnProcess(t)
	const bound = 10 * mib
	p := build(t, runtime.GOARCH, "testdata/rooms.cmm", false)
	if peak := peakOf(t, p.command(t, []string{"CMMC_TIME_SLICE=100"})); peak > bound {
		t.Errorf("%d bytes were resident, want at most %d", peak, bound)
	}
}

func TestTracesOfEndedThreadsAreFreed(t *testing.T) {
	needOwnProcess(t)
	const bound = 16 * mib
	p := build(t, runtime.GOARCH, "testdata/logs.cmm", false)
	if peak := peakOf(t, p.command(t, nil)); peak > bound {
		t.Errorf("%d bytes were resident, want at most %d", peak, bound)
	}
}

// The limit is the least of a group and those above it, and the heap gets three quarters of it.
func TestHeapLimitFollowsTheContainer(t *testing.T) {
	needOwnProcess(t)
	dir := t.TempDir()
	changeRuntime(t, "os/linux/limits.h", "/proc/self/cgroup", dir+"/list")
	changeRuntime(t, "os/linux/limits.h", "/sys/fs/cgroup", dir)
	p := build(t, runtime.GOARCH, "testdata/churn.cmm", false)
	for _, version := range []struct{ list, root, file, unlimited string }{
		{"0::/a/b\n", "", "memory.max", "max\n"},
		{"5:cpu:/c\n4:memory:/a/b\n0::/\n", "memory/", "memory.limit_in_bytes", "9223372036854771712\n"},
	} {
		testenv.WriteFile(t, dir, "list", version.list)
		testenv.WriteFile(t, dir, version.root+"a/b/"+version.file, version.unlimited)
		testenv.WriteFile(t, dir, version.root+"a/"+version.file, fmt.Sprintln(8*mib))
		out, _ := exec.CommandContext(t.Context(), p.path, strconv.Itoa(16*mib)).CombinedOutput()
		if want := fmt.Sprintf("the limit of %d bytes", 6*mib); !strings.Contains(string(out), want) {
			t.Errorf("with %q got %q, want %q", version.list, out, want)
		}
	}
}
