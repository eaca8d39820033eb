//go:build linux

package library_test

import (
	"bytes"
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"
	"strings"
	"testing"
	"time"

	"github.com/google/pprof/profile"
	"golang.org/x/sys/unix"

	"github.com/cmmc/cmmc"
	"github.com/cmmc/cmmc/internal/testing/testenv"
)

func processorTime() time.Duration {
	var used unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &used)
	return time.Duration(used.Nano())
}

//go:noinline
func profiledQuery(scan func(int) int) {
	for start := processorTime(); processorTime()-start < 100*time.Millisecond; {
		for range 1000 {
			scan(1000)
		}
	}
}

// profileQuery counts the samples under profiledQuery, those of them that are at a place, and those that Go could not place.
// The module is closed before the profile ends.
func profileQuery(t *testing.T, m *cmmc.Module, name, place string) (underQuery, atPlace, lost int64) {
	var written bytes.Buffer
	testenv.Check(t, pprof.StartCPUProfile(&written))
	profiledQuery(lookup[func(int) int](t, m, name))
	testenv.Check(t, m.Close())
	pprof.StopCPUProfile()
	for _, sample := range must(profile.Parse(&written)).Sample {
		var places []string
		for _, location := range sample.Location {
			for _, at := range location.Line {
				places = append(places, fmt.Sprintf("%s %s:%d", at.Function.Name, at.Function.Filename, at.Line))
			}
		}
		switch stack := strings.Join(places, "\n"); {
		case strings.Contains(stack, "runtime._ExternalCode"):
			lost += sample.Value[0]
		case strings.Contains(stack, ".profiledQuery "):
			underQuery += sample.Value[0]
			if places[0] == place {
				atPlace += sample.Value[0]
			}
		}
	}
	return underQuery, atPlace, lost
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

// expectProfile takes profiles until one has its samples under the Go caller, and with debug, more than one in so many at a place.
func expectProfile(t *testing.T, debug bool, name, place string, oneIn int64) {
	const attempts = 100
	var underQuery, atPlace, lost int64
	for range attempts {
		underQuery, atPlace, lost = profileQuery(t, load(t, &cmmc.Options{Debug: debug}, profiled), name, place)
		if underQuery >= 5 && 4*lost < underQuery && (!debug || oneIn*atPlace > underQuery) {
			return
		}
	}
	t.Errorf("%s: %d samples were lost, %d were under the Go caller, and %d of those at %s", name, lost, underQuery, atPlace, place)
}
