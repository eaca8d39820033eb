//go:build linux

package main

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/pprof/profile"

	"github.com/cmmc/cmmc"
	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/internal/testing/testenv"
	"github.com/cmmc/cmmc/internal/testing/testprogram"
)

// The types of sample.
const (
	cpuTime = iota + 1
	allocation
)

type recording struct {
	*profile.Profile
	t *testing.T
}

func readProfile(t *testing.T, path string) recording {
	t.Helper()
	p, err := profile.ParseData([]byte(testenv.ReadFile(t, path)))
	testenv.Check(t, err)
	return recording{p, t}
}

// total adds up the samples whose stacks, written "inner:line outer:line ... [centre]:0", match.
func (r recording) total(kind int, pattern string) (sum int64) {
	stacks := regexp.MustCompile("^" + pattern + "$")
	for _, sample := range r.Sample {
		var frames []string
		for _, location := range sample.Location {
			for _, line := range location.Line {
				frames = append(frames, fmt.Sprintf("%s:%d", line.Function.Name, line.Line))
			}
		}
		if stacks.MatchString(strings.Join(frames, " ")) {
			sum += sample.Value[kind]
		}
	}
	return sum
}

// wantTime asks for a third of what the programs spend on each part.
func (r recording) wantTime(pattern string) {
	r.t.Helper()
	if got := time.Duration(r.total(cpuTime, pattern)); got < 50*time.Millisecond {
		r.t.Errorf("%v under %s in\n%.6000s", got, pattern, r)
	}
}

func (r recording) wantAllocation(pattern string, want int64) {
	r.t.Helper()
	if got := r.total(allocation, pattern); got != want {
		r.t.Errorf("%d bytes under %s, want %d", got, pattern, want)
	}
}

func checkPlainProfile(t *testing.T, path string) {
	const source = "testdata/profile/plain.cmm"
	text := testenv.ReadFile(t, source)
	line := func(comment string) int {
		before, _, _ := strings.Cut(text, "// "+comment+"\n")
		return 1 + strings.Count(before, "\n")
	}
	r := readProfile(t, path)
	r.wantTime(fmt.Sprintf(`mix:%d spin:%d compute:%d main:\d+ \[arithmetic\]:0`,
		line("hot"), line("calls mix"), line("calls spin")))
	r.wantTime(fmt.Sprintf(`format:%d main:\d+`, line("calls C")))
	r.wantTime(`mix:\d+ spin:\d+ (compare\S+ )+sort:\d+ main:\d+`)
	r.wantAllocation(`\[arithmetic\]:0`, 40)
	r.wantAllocation(`\[nest\]:0 \[arithmetic\]:0`, 1600)
	for _, f := range r.Function {
		if f.Name == "mix" && f.Filename != source {
			t.Errorf("mix is in %q", f.Filename)
		}
	}
}

func TestProfileOfRun(t *testing.T) {
	t.Parallel()
	for _, args := range [][]string{{"-O2"}, {"-O0", "--", "ends by exit"}} {
		path := filepath.Join(t.TempDir(), `a "prófile"\1`)
		succeed(t, append([]string{"run", "--verify", "--profile", path, "testdata/profile/plain.cmm"}, args...)...)
		checkPlainProfile(t, path)
	}
}

func TestProfileOfExecutable(t *testing.T) {
	testenv.EachTarget(t, func(t *testing.T, target string) {
		path := filepath.Join(t.TempDir(), "profile")
		executable := compileAlone(t, target, nil, "--profile", path, "testdata/profile/plain.cmm")
		wantSilence(t, testenv.Command(t, target, executable, "ends by exit"))
		checkPlainProfile(t, path)
		if !slices.ContainsFunc(readProfile(t, path).Location, func(l *profile.Location) bool {
			return len(l.Line) > 1 && l.Line[0].Function.Name == "mix"
		}) {
			t.Error("mix is nowhere shown as inlined")
		}
	})
}

func TestBuiltCostCentres(t *testing.T) {
	testenv.EachTarget(t, func(t *testing.T, target string) {
		b := cmm.NewBuilder()
		f, hp := b.Proc("main"), cmm.Register(cmm.Hp)
		outer := f.Prim("push_cost_centre", b.CString("λ at 3:1"))[0]
		f.Prim("HP_CHK_GEN", cmm.Int(24))
		f.Set(hp, f.Op(cmm.Add, hp, cmm.Int(16)))
		f.Prim("pop_cost_centre", outer)
		f.Prim("HP_CHK_GEN", cmm.Int(800))
		f.Return(cmm.Int(0))
		b.Proc("stg_gc_noregs").Prim("trap")

		m, err := b.Finish()
		testenv.Check(t, err)
		profile := filepath.Join(t.TempDir(), "profile")
		program := testprogram.Build(t, m, cmmc.Options{Target: target, Profile: profile})
		testenv.Output(t, testenv.Command(t, target, program))
		readProfile(t, profile).wantAllocation(`\[λ at 3:1\]:0`, 40)
	})
}
