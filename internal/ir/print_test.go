package ir_test

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cmmc/cmmc/internal/testing/testenv"
	"github.com/cmmc/cmmc/internal/testing/testprogram"
)

// marked matches a program that testdata/README.md does not run as it is.
var marked = regexp.MustCompile(`// (FAULT|STDERR|STATUS|ARGS|FLAGS|SKIP):`)

func TestPrintedProgramsParseBackAndDoTheSame(t *testing.T) {
	paths := testenv.Glob(t, "../../testdata/run/*.cmm")
	kernels := testenv.Glob(t, "../../bench/kernels/*.cmm")
	for i, path := range append(paths, kernels...) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			text := testenv.ReadFile(t, path)
			again := testprogram.Reprint(t, testprogram.Parse(t, path, text))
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
	if diff := cmp.Diff(text, testprogram.Parse(t, "forms.cmm", text).String()); diff != "" {
		t.Error(diff)
	}
}
