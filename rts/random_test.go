package rts_test

import (
	"flag"
	"fmt"
	"strconv"
	"testing"

	"github.com/cmmc/cmmc/internal/testing/testenv"
)

var runs = flag.Int("runs", testenv.MoreInCI(40, 120), "how many random programs to run on this machine; other targets get a tenth")

// Each seed runs on 1, 2 or 8 capabilities, and three in four under the collector's stress mode.
func TestRandomPrograms(t *testing.T) {
	testenv.EachTarget(t, func(t *testing.T, target string) {
		programs := []program{build(t, target, "testdata/random.cmm", false), build(t, target, "testdata/random.cmm", true)}
		count := *runs
		if testenv.Sysroot(t, target) != "/" {
			count /= 10
		}
		for seed := range count {
			settings := []string{
				fmt.Sprint("CMMC_CAPABILITIES=", []int{1, 2, 8}[seed%3]),
				fmt.Sprint("CMMC_GC_STRESS=", min(seed%4, 1)),
				"CMMC_TIME_SLICE=100",
			}
			if out, err := programs[seed%5/4].run(t, settings, strconv.Itoa(seed)); err != nil || out != "ok\n" {
				t.Fatalf("seed %d with %s: %v\n%s", seed, settings, err, out)
			}
		}
	})
}
