//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/cmmc/cmmc/internal/testing/testenv"
)

const threadsToObserve = "testdata/profile/threads.cmm"

func TestObservingThreads(t *testing.T) {
	testenv.EachTarget(t, func(t *testing.T, target string) {
		profile, timeline := filepath.Join(t.TempDir(), "profile"), filepath.Join(t.TempDir(), "timeline")
		executable := compileAlone(t, target, nil, "--verify", "--profile", profile,
			"--timeline", timeline, "--stats", threadsToObserve)
		for _, capabilities := range []string{"1", "2"} {
			cmd := testenv.Command(t, target, executable)
			cmd.Env = []string{"CMMC_CAPABILITIES=" + capabilities, "CMMC_MEMORY=512M"} // qemu is slow with more
			statistics := testenv.Output(t, cmd)
			checkThreadsProfile(t, profile)
			slices := checkTimeline(t, timeline)
			for _, want := range []string{
				capabilities + "  capabilities", "3  threads", `[1-9]\d*  switches`, `[1-9]\d*  safe calls`, `(8|9|1\d)\d{6}  bytes allocated`,
				fmt.Sprint(slices["minor collection"], "  minor pauses, .*"), fmt.Sprint(slices["major collection"],
					"  major pauses, .*"),
			} {
				if !regexp.MustCompile("(?m)^ +" + want + "$").MatchString(statistics) {
					t.Errorf("no line %q in\n%s", want, statistics)
				}
			}
		}
	})
}

// Each of the three works without the others, and under run.
func TestObservingThreadsOneWay(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "record")
	succeed(t, "run", "--profile", path, threadsToObserve)
	checkThreadsProfile(t, path)
	succeed(t, "run", "--timeline", path, threadsToObserve)
	checkTimeline(t, path)
	if got := execute(t, self, "run", "--stats", threadsToObserve); got.status != 0 ||
		!strings.Contains(got.stderr, " 3  threads\n") {
		t.Errorf("--stats gave %+v", got)
	}
}

func checkThreadsProfile(t *testing.T, path string) {
	t.Helper()
	r := readProfile(t, path)
	for _, name := range []string{"left", "right"} {
		r.wantTime(fmt.Sprintf(`spin:\d+ (descend:\d+ ){101}%s:\d+ \[%[1]s\]:0 \[all\]:0`, name))
	}
	if wrong := r.total(cpuTime, `spin.* (left:\d+ \[right\]|right:\d+ \[left\]).*`); wrong != 0 {
		t.Errorf("%d ns went to the other thread's cost centre", wrong)
	}
	r.wantTime(`(.* )?gc_collect:\d+ churn:\d+ main:\d+ \[heap\]:0 \[all\]:0`)
	r.wantTime(`(format\S+ )+main:\d+ \[all\]:0`)
	r.wantAllocation(`\[heap\]:0 \[all\]:0`, 500000*16+100000)
}

// checkTimeline returns how many slices have each name.
func checkTimeline(t *testing.T, path string) map[string]int {
	t.Helper()
	var events []struct {
		Ph, Name string
		Tid      int
		Ts, Dur  float64
	}
	testenv.Check(t, json.Unmarshal([]byte(testenv.ReadFile(t, path)), &events))
	const rounding = 0.0005
	slices, busyUntil := map[string]int{}, map[int]float64{}
	for _, e := range events {
		if e.Ph != "X" {
			continue
		}
		if e.Ts < busyUntil[e.Tid]-rounding {
			t.Fatalf("%+v overlaps the slice before it", e)
		}
		slices[e.Name]++
		busyUntil[e.Tid] = e.Ts + e.Dur
	}
	for _, name := range []string{"thread 1", "thread 2", "thread 3", "minor collection", "major collection"} {
		if slices[name] == 0 {
			t.Errorf("no slice %q among %v", name, slices)
		}
	}
	return slices
}
