package cmm_test

import (
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/syntax"
	"github.com/cmmc/cmmc/internal/testing/testenv"
	"github.com/cmmc/cmmc/internal/testing/testprogram"
	"github.com/cmmc/cmmc/rts"
)

func parse(name, text string) (*ir.Module, error) {
	parsed, err := syntax.Parse([]syntax.File{{Name: name, Text: text}},
		syntax.Config{Headers: rts.Headers(), Target: runtime.GOARCH})
	if err != nil {
		return nil, err
	}
	return parsed.Module, nil
}

func check(name, text string) (*ir.Module, error) {
	m, err := parse(name, text)
	if err != nil {
		return nil, err
	}
	return m, ir.Check(m)
}

func mustCheck(t testing.TB, name, text string) *ir.Module {
	t.Helper()
	m, err := check(name, text)
	testenv.Check(t, err)
	return m
}

// reprint parses the text of m, and shows that checking and printing again change nothing.
func reprint(t *testing.T, m *ir.Module) *ir.Module {
	t.Helper()
	text := m.String()
	if err := ir.Check(m); err != nil || m.String() != text {
		t.Fatalf("checking again changed the module: %v", err)
	}
	again := mustCheck(t, "printed.cmm", text)
	if diff := cmp.Diff(text, again.String()); diff != "" {
		t.Errorf("the text changed when parsed and printed:\n%s", diff)
	}
	return again
}

// marked matches a program that testdata/README.md does not run as it is.
var marked = regexp.MustCompile(`// (FAULT|STDERR|STATUS|ARGS|FLAGS|SKIP):`)

func TestPrintedProgramsParseBackAndDoTheSame(t *testing.T) {
	paths, _ := filepath.Glob("../testdata/run/*.cmm")
	kernels, _ := filepath.Glob("../bench/kernels/*.cmm")
	for i, path := range append(paths, kernels...) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			text := testenv.ReadFile(t, path)
			again := reprint(t, mustCheck(t, path, text))
			if i >= len(paths) || marked.MatchString(text) || testenv.Emulated() {
				return
			}
			want := testenv.ReadFile(t, strings.TrimSuffix(path, ".cmm")+".out")
			if diff := cmp.Diff(want, testprogram.Output(t, again)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

// The file is written as the printer writes, so nothing in it can be lost or changed.
func TestPrintingKeepsEveryForm(t *testing.T) {
	text := testenv.ReadFile(t, "testdata/forms.cmm")
	if diff := cmp.Diff(text, mustCheck(t, "forms.cmm", text).String()); diff != "" {
		t.Error(diff)
	}
}
