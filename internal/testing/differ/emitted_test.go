//go:build linux

package differ_test

import (
	"testing"

	"github.com/cmmc/cmmc/internal/testing/differ"
	"github.com/cmmc/cmmc/internal/testing/testenv"
)

func TestRandomProgramsAgreeWhenEmitted(t *testing.T) {
	testenv.AnyHost(t)
	for _, chain := range testenv.MoreInCI(testenv.Toolchains[:1], testenv.Toolchains) {
		if chain.IsWindows { // the programs call functions of POSIX
			continue
		}
		t.Run(chain.Name, func(t *testing.T) {
			t.Parallel()
			chain.Require(t)
			for seed := range testenv.MoreInCI[uint64](5, 10) {
				if failure := differ.Emitted(chain).Seed(seed); failure != nil {
					t.Fatalf("seed %d: %s", seed, failure)
				}
			}
		})
	}
}
