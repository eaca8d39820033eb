//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cmmc/cmmc/internal/testing/testenv"
)

// A test is a file, and testdata/README.md says what its comments mean.
type testFile struct {
	path  string
	marks []mark
}

type mark struct {
	word, text string
	line       int
}

var markPattern = regexp.MustCompile(`// (ERROR|FAULT|STDERR|STATUS|ARGS|FLAGS|SKIP|SLOW)(?:: *(.*?))?\s*$`)

func eachFile(t *testing.T, test func(*testing.T, testFile), patterns ...string) {
	t.Parallel()
	for _, path := range testenv.Glob(t, patterns...) {
		f := testFile{path: withoutExtension(path) + ".cmm"}
		t.Run(withoutExtension(filepath.Base(path)), func(t *testing.T) {
			t.Parallel()
			for i, line := range strings.Split(testenv.ReadFile(t, f.path), "\n") {
				if match := markPattern.FindStringSubmatch(line); match != nil {
					f.marks = append(f.marks, mark{match[1], match[2], i + 1})
				}
			}
			test(t, f)
		})
	}
}

func (f testFile) words(name string) []string {
	var words []string
	for _, m := range f.marks {
		if m.word == name {
			words = append(words, strings.Fields(m.text)...)
		}
	}
	return words
}

func (f testFile) command(args ...string) []string {
	return slices.Concat(args, f.words("FLAGS"), []string{f.path})
}

// A mode is a way to run a program.
type mode struct{ way, level, target string }

// allModes leaves executables to the native host, which in CI compiles them for both targets and at both
// levels: that is many times faster than compiling under an emulator.
func allModes() []mode {
	modes := []mode{{"run", "-O0", runtime.GOARCH}, {"run", "-O2", runtime.GOARCH}, {"interpret", "", runtime.GOARCH}}
	switch {
	case testenv.Emulated() && !*full:
		modes = modes[1:2] // the host has tried -O0 in executables, and an emulated interpreter is too slow
	case testenv.Emulated():
	case testenv.InCI() || *full:
		modes = append(modes, mode{"profiled", "-O2", runtime.GOARCH})
		for _, target := range testenv.Targets {
			modes = append(modes, mode{"executable", "-O0", target}, mode{"executable", "-O2", target})
		}
	default:
		modes = append(modes, mode{"executable", "-O2", runtime.GOARCH})
	}
	return modes
}

func (f testFile) runIn(t *testing.T, modes []mode) {
	for _, m := range modes {
		t.Run(m.way+m.level+"-"+m.target, func(t *testing.T) {
			names := []string{m.way, m.level, m.target}
			if m.way == "profiled" {
				names = append(names, "run")
			}
			if testenv.Emulated() || m.target != runtime.GOARCH {
				names = append(names, "emulated", "emulated-"+m.way)
			}
			skips := f.words("SKIP")
			if !testenv.InCI() && !*full {
				skips = append(skips, f.words("SLOW")...)
			}
			for _, skip := range skips {
				if slices.Contains(names, skip) {
					t.Skip("the file says so")
				}
			}
			f.expect(t, f.run(t, m))
		})
	}
}

func (f testFile) run(t *testing.T, m mode) outcome {
	args := append([]string{"--"}, f.words("ARGS")...)
	switch m.way {
	case "run":
		return execute(t, self, append(f.command("run", "--verify", m.level), args...)...)
	case "interpret":
		return execute(t, self, append(f.command("run", "--interpret"), args...)...)
	case "profiled":
		counts := filepath.Join(t.TempDir(), "counts")
		f.expect(t, execute(t, self, append(f.command("run", "--verify", "--profile-generate", counts), args...)...))
		return execute(t, self, append(f.command("run", "--verify", "--profile-use", counts), args...)...)
	}
	program := filepath.Join(t.TempDir(), "program")
	succeed(t, f.command("compile", "--verify", "--target", m.target, m.level, "-o", program)...)
	return executeOn(t, m.target, program, args[1:]...)
}

func (f testFile) expect(t *testing.T, got outcome) {
	status, quiet := 0, true
	for _, m := range f.marks {
		switch m.word {
		case "FAULT", "STDERR":
			status, quiet = max(status, 1), false
			first, _, _ := strings.Cut(got.stderr, "\n")
			if m.word == "FAULT" && !f.matches(m, first) || !strings.Contains(got.stderr, m.text) {
				t.Errorf("standard error lacks %q (line %d):\n%s", m.text, m.line, got.stderr)
			}
		}
	}
	for _, word := range f.words("STATUS") {
		status, _ = strconv.Atoi(word)
	}
	if got.status != status || quiet && got.stderr != "" {
		t.Errorf("status %d, want %d\n%s", got.status, status, got.stderr)
	}
	if diff := cmp.Diff(testenv.ReadFile(t, withoutExtension(f.path)+".out"), got.stdout); diff != "" {
		t.Errorf("output (-want +got):\n%s", diff)
	}
}

// matches reports whether a message has the place and the text of a mark.
func (f testFile) matches(m mark, message string) bool {
	return strings.HasPrefix(message, fmt.Sprintf("%s:%d:", f.path, m.line)) && strings.Contains(message, m.text)
}

func TestRun(t *testing.T) {
	eachFile(t, func(t *testing.T, f testFile) { f.runIn(t, allModes()) },
		"testdata/run/*.cmm", "testdata/run/*/*.out", "examples/*.out")
}

func TestKernels(t *testing.T) {
	modes := []mode{{"run", "-O2", runtime.GOARCH}, {"executable", "-O0", runtime.GOARCH}}
	switch {
	case testing.Short():
		t.Skip("slow")
	case *full:
		modes = allModes()
	case testenv.Emulated() || !testenv.InCI():
		modes = modes[:1]
	}
	eachFile(t, func(t *testing.T, f testFile) { f.runIn(t, modes) }, "bench/kernels/*.cmm", "bench/kernels/*/*.cmm")
}

func TestErrors(t *testing.T) {
	errorLine := regexp.MustCompile(`(?m)^\S.*: error: .*`)
	eachFile(t, func(t *testing.T, f testFile) {
		got := execute(t, self, f.command("compile", "-o", os.DevNull)...)
		errors := errorLine.FindAllString(got.stderr, -1)
		want := slices.DeleteFunc(slices.Clone(f.marks), func(m mark) bool { return m.word != "ERROR" })
		if got.status != statusWrongProgram || !slices.EqualFunc(want, errors, f.matches) {
			t.Errorf("want status 1 and the errors %v, got status %d and:\n%s", want, got.status, got.stderr)
		}
	}, "testdata/errors/*.cmm")
}

func TestListings(t *testing.T) {
	eachFile(t, func(t *testing.T, f testFile) {
		for _, target := range testenv.Targets {
			got := succeed(t, f.command("compile", "-S", "--target", target, "-o", "-")...)
			golden := withoutExtension(f.path) + "." + target + ".golden"
			if *update {
				testenv.WriteFile(t, ".", golden, got)
			}
			if diff := cmp.Diff(testenv.ReadFile(t, golden), got); diff != "" {
				t.Errorf("%s (-want +got; renew it with -update):\n%s", golden, diff)
			}
		}
	}, "testdata/listing/*.cmm")
}
