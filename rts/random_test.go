//go:build linux

package rts_test

import (
	"flag"
	"fmt"
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/cmmc/cmmc/internal/testing/testenv"
)

var runs = flag.Int("runs", testenv.MoreInCI(40, 120), "how many random programs to run on this machine; an emulated target gets a tenth")

func TestRandomPrograms(t *testing.T) {
	testenv.EachTarget(t, func(t *testing.T, target string) {
		programs := []program{build(t, target, "testdata/random.cmm", false), build(t, target, "testdata/random.cmm", true)}
		count := *runs
		if testenv.Sysroot(t, target) != "/" {
			count /= 10
		}
		for seed := range count {
			testenv.Check(t, programs[seed%5/4].runRandom(t, seed, hangLimit))
		}
	})
}

// The stress mode keeps the heap tiny. Here it is large enough for the pacer, and for workers to meet.
func TestLargeRandomHeaps(t *testing.T) {
	p := build(t, runtime.GOARCH, "testdata/random.cmm", false)
	for seed := range min(*runs/40, 30) {
		settings := []string{fmt.Sprint("CMMC_CAPABILITIES=", []int{2, 8, 1}[seed%3])}
		if out, err := p.run(t, settings, strconv.Itoa(seed), "15000"); err != nil || out != "ok\n" {
			t.Fatalf("seed %d with %s: %v\n%s", seed, settings, err, out)
		}
	}
}

// runRandom runs a seed on 1, 2 or 8 capabilities, and three in four under the stress mode.
func (p program) runRandom(t *testing.T, seed int, limit time.Duration) error {
	settings := []string{
		fmt.Sprint("CMMC_CAPABILITIES=", []int{1, 2, 8}[seed%3]),
		fmt.Sprint("CMMC_GC_STRESS=", min(seed%4, 1)),
		"CMMC_TIME_SLICE=100",
	}
	cmd := p.command(t, settings, strconv.Itoa(seed))
	defer killAfter(cmd, limit).Stop()
	if out, err := cmd.CombinedOutput(); err != nil || string(out) != "ok\n" {
		return fmt.Errorf("seed %d with %s ended with %s:\n%s", seed, settings, cmd.ProcessState, out)
	}
	return nil
}
