package cmmc_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/cmmc/cmmc"
	"github.com/cmmc/cmmc/internal/testing/testenv"
)

func remarksOn(t *testing.T, target string, source cmmc.Source) (remarks []cmmc.Remark) {
	t.Helper()
	options := &cmmc.Options{Target: target, Remark: func(r cmmc.Remark) { remarks = append(remarks, r) }}
	m, err := cmmc.Parse(options, source)
	testenv.Check(t, err)
	remarked, err := cmmc.Object(m, options)
	testenv.Check(t, err)
	plain, err := cmmc.Object(m, &cmmc.Options{Target: target})
	testenv.Check(t, err)
	if !slices.Equal(remarked, plain) {
		t.Errorf("asking for remarks changes the code of %s", source.Name)
	}
	return remarks
}

func TestRemarks(t *testing.T) {
	testenv.AnyHost(t)
	expectation := regexp.MustCompile(`// (remark|never): ([^/]+)`)
	files, err := filepath.Glob("testdata/remarks/*.cmm")
	testenv.Check(t, err)
	for _, file := range files {
		text, err := os.ReadFile(file)
		testenv.Check(t, err)
		for _, target := range cmmc.Targets() {
			remarks := remarksOn(t, target, cmmc.Source{Name: file, Text: string(text)})
			for i, line := range strings.Split(string(text), "\n") {
				here := slices.DeleteFunc(slices.Clone(remarks), func(r cmmc.Remark) bool { return r.Position.Line != i+1 })
				for _, want := range expectation.FindAllStringSubmatch(line, -1) {
					found := slices.ContainsFunc(here, func(r cmmc.Remark) bool { return strings.HasPrefix(r.Text, strings.TrimSpace(want[2])) })
					if found != (want[1] == "remark") {
						t.Errorf("%s:%d, on %s: want %s, got %v", file, i+1, target, want[0], here)
					}
				}
			}
		}
	}
}

func TestRemarksComeInTheOrderOfTheSource(t *testing.T) {
	testenv.AnyHost(t)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	const procs = 300
	var text strings.Builder
	for i := range procs {
		fmt.Fprintf(&text, "walk%d(bits64 p) { l: if (p != 0) { p = bits64[p]; goto l; } return (); }\n", i)
	}
	var lines []int
	for _, r := range remarksOn(t, "amd64", cmmc.Source{Name: "many.cmm", Text: text.String()}) {
		lines = append(lines, r.Position.Line)
	}
	if !slices.IsSorted(lines) || len(slices.Compact(lines)) != procs {
		t.Errorf("the remarks are on lines %v", lines)
	}
}
