//go:build linux

package rts_test

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/cmmc/cmmc/internal/testing/testenv"
)

// spin explores every interleaving of each model. A macro named FAULT_ breaks a model, and spin must notice.
func TestModels(t *testing.T) {
	if !testenv.InCI() && !*plantFaults {
		t.Skip("runs in CI, or with -faults")
	}
	testenv.AnyHost(t)
	spin := testenv.Tool(t, "spin")
	testenv.Tool(t, "gcc")
	for _, path := range testenv.Glob(t, "testdata/models/*.pml") {
		model := testenv.ReadFile(t, path)
		faults := regexp.MustCompile(`FAULT_\w+`).FindAllString(model, -1)
		slices.Sort(faults)
		for _, macro := range append([]string{"SOUND"}, slices.Compact(faults)...) {
			t.Run(filepath.Base(path)+"/"+macro, func(t *testing.T) {
				t.Parallel()
				dir := t.TempDir()
				testenv.WriteFile(t, dir, "model.pml", "#define "+macro+"\n"+model)
				cmd := exec.CommandContext(t.Context(), spin, "-run", "-O0", "-w20", "-m1000000", "model.pml")
				cmd.Dir = dir
				report := testenv.Output(t, cmd)
				want := "errors: 1"
				if macro == "SOUND" {
					want = "errors: 0"
				}
				if !strings.Contains(report, want) || strings.Contains(report, "depth too small") {
					t.Errorf("want a complete search with %q, got:\n%s", want, report)
				}
			})
		}
	}
}
