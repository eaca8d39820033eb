//go:build linux

package differ_test

import (
	"flag"
	"strings"
	"testing"
	"time"

	"github.com/cmmc/cmmc/internal/testing/differ"
	"github.com/cmmc/cmmc/internal/testing/randprog"
	"github.com/cmmc/cmmc/internal/testing/testenv"
)

var full = flag.Bool("full", false, "use every edge value as a constant, and more seeds")

func thorough() bool { return *full && !testenv.Emulated() }

// effort chooses how much of something to try.
func effort(quick, usual, most int) int {
	switch {
	case *full:
		return most
	case testing.Short() || testenv.Emulated():
		return quick
	}
	return usual
}

func checkSeed(t *testing.T, seed uint64) {
	t.Helper()
	check := differ.Checker(differ.InProcess)
	if failure := check.Seed(seed); failure != nil {
		t.Fatal("\n" + check.Shrink(seed, failure))
	}
}

func TestRandomPrograms(t *testing.T) {
	t.Parallel()
	for seed := range uint64(effort(30, testenv.MoreInCI(150, 500), 5000)) {
		checkSeed(t, seed+1)
	}
}

// These programs have a collector that finds its roots by the frame tables, moves every object,
// and spoils the old space.
func TestRootsSurviveAMovingCollector(t *testing.T) {
	t.Parallel()
	for seed, left := uint64(1<<32), effort(10, testenv.MoreInCI(30, 150), 2000); left > 0; seed++ {
		if strings.Count(randprog.Generate(seed).Source(), "call collect();") >= 2 {
			checkSeed(t, seed)
			left--
		}
	}
}

func TestShrinkingKeepsOnlyWhatFails(t *testing.T) {
	t.Parallel()
	// A stand-in for a compiler that gets every signed division wrong.
	check := differ.Checker(func(source string, _ time.Duration) *differ.Failure {
		if _, err := differ.Parse(source); err != nil || !strings.Contains(source, "%quot(") {
			return nil
		}
		return &differ.Failure{Flags: "-O2", Problem: "gives 0x1, not 0x2"}
	})
	seed := uint64(1)
	for check.Seed(seed) == nil {
		seed++
	}
	large, small := randprog.Generate(seed).Source(), check.Shrink(seed, check.Seed(seed))
	if check(small, 0) == nil || len(small) > 1200 {
		t.Errorf("%d bytes shrank to:\n%s", len(large), small)
	}
}

func TestWorkerCrashesAreAttributed(t *testing.T) {
	t.Parallel()
	worker := &differ.Worker{Command: []string{"sh", "-c", "echo broken >&2"}}
	for range 2 {
		failure := differ.Isolated("amd64", worker, nil).Seed(1)
		if failure == nil || !strings.Contains(failure.Problem, "crashes: broken") {
			t.Errorf("got %v", failure)
		}
	}
}
