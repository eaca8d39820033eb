package main

import (
	"encoding/xml"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestBench(t *testing.T) {
	dir := t.TempDir()
	cmmc, chart := filepath.Join(dir, "cmmc"), filepath.Join(dir, "chart.svg")
	if out, err := exec.Command("go", "build", "-C", "..", "-o", cmmc, "./cmd/cmmc").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	var out strings.Builder
	err := run([]string{"-cmmc", cmmc, "-runs", "1", "-peers", "", "-only", "kernels/sieve|ten lines|switch cases",
		"-chart", chart, "kernels", "compile", "scaling"}, &out)
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range []string{`sieve +\| +\d\.\d+ `, `cmmc +\| +\d+\.\d `, `switch cases +\| +1000 \| +\d`} {
		if !regexp.MustCompile(`(?m)^\| ` + row).MatchString(out.String()) {
			t.Errorf("no row matches %s:\n%s", row, &out)
		}
	}
	if svg, err := os.ReadFile(chart); err != nil || xml.Unmarshal(svg, new(struct{})) != nil ||
		!strings.Contains(string(svg), ">sieve<") {
		t.Errorf("the chart is not well formed: %v\n%s", err, svg)
	}
}

func TestWrongOutputFails(t *testing.T) {
	if _, err := kernel("kernels/sieve").run("echo", "1"); err == nil || !strings.Contains(err.Error(), `printed "1\n"`) {
		t.Errorf("got %v", err)
	}
}
