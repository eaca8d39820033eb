//go:build linux

package library_test

import (
	"bytes"
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/pprof/profile"

	"github.com/cmmc/cmmc"
	"github.com/cmmc/cmmc/internal/testing/testenv"
)

//go:noinline
func profiledQuery(scan func(int) int) {
	for start := time.Now(); time.Since(start) < 50*time.Millisecond; {
		for range 100 {
			scan(1000)
		}
	}
}

// profileQuery counts the samples under profiledQuery by their innermost place, and returns the total of all.
// The module is closed before the profile ends.
func profileQuery(t *testing.T, m *cmmc.Module, name string) (places map[string]int64, all int64) {
	var written bytes.Buffer
	testenv.Check(t, pprof.StartCPUProfile(&written))
	profiledQuery(lookup[func(int) int](t, m, name))
	testenv.Check(t, m.Close())
	pprof.StopCPUProfile()
	places = map[string]int64{}
	for _, sample := range must(profile.Parse(&written)).Sample {
		all += sample.Value[0]
		if slices.ContainsFunc(sample.Location, func(at *profile.Location) bool {
			return len(at.Line) > 0 && strings.HasSuffix(at.Line[len(at.Line)-1].Function.Name, ".profiledQuery")
		}) {
			at := sample.Location[0].Line[0]
			places[fmt.Sprintf("%s %s:%d", at.Function.Name, at.Function.Filename, at.Line)] += sample.Value[0]
		}
	}
	return places, all
}

var profiled = `static divide(W_ x, W_ n) {
		` + strings.Repeat("x = (x + 0x7654321076543210) / n; ", 20) + `return (x); }
	quick(W_ n) { jump divide(1, n); }
	scan(W_ n) { W_ x; x = 1;
		next: if (n != 0) { x = x * 31 + (x >> 17); n = n - 1; goto next; } return (x); }`

func TestProfileShowsGoCallersAndProcedures(t *testing.T) {
	// Later releases of Go must be added to package gosymbols before their profiles have names.
	hasNames := runtime.Version() < "go1.28"
	inChild(t, func() {
		defer os.Remove(fmt.Sprintf("/tmp/perf-%d.map", os.Getpid()))
		for _, debug := range []bool{false, hasNames} {
			expectProfile(t, debug, "scan", "scan test.cmm:5", 2)
			expectProfile(t, debug, "quick", "divide test.cmm:2", 20) // the call itself may take most of its time
		}
	})
}

// expectProfile takes samples until most are under the Go caller, and with debug, until more than one in so many are at a place.
func expectProfile(t *testing.T, debug bool, name, place string, oneIn int64) {
	var all, underQuery, atPlace int64
	for deadline := time.Now().Add(time.Minute); all < 5 || 2*underQuery <= all || debug && oneIn*atPlace <= all; {
		if time.Now().After(deadline) {
			t.Fatalf("%s: of %d samples, %d were under the Go caller, and %d at %s", name, all, underQuery, atPlace, place)
		}
		places, count := profileQuery(t, load(t, &cmmc.Options{Debug: debug}, profiled), name)
		all, atPlace = all+count, atPlace+places[place]
		for _, count := range places {
			underQuery += count
		}
	}
}
