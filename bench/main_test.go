package main

import (
	"encoding/xml"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/cmmc/cmmc/internal/testing/testenv"
	"github.com/cmmc/cmmc/lower"
)

func TestBench(t *testing.T) {
	dir := t.TempDir()
	cmmc := filepath.Join(dir, "cmmc")
	testenv.Output(t, exec.Command("go", "build", "-C", "..", "-o", cmmc, "./cmd/cmmc"))
	expectRows := func(t *testing.T, args []string, rows ...string) {
		t.Helper()
		var out strings.Builder
		testenv.Check(t, run(append([]string{"-cmmc", cmmc, "-runs", "1"}, args...), &out))
		text := regexp.MustCompile(` +`).ReplaceAllString(out.String(), " ")
		for _, row := range rows {
			if !regexp.MustCompile(`(?m)^\| ` + row).MatchString(text) {
				t.Errorf("no row matches %s:\n%s", row, &out)
			}
		}
	}
	const number = ` \d+(\.\d+)? \|`

	t.Run("kernels and compile time", func(t *testing.T) {
		t.Parallel()
		chart := filepath.Join(dir, "chart.svg")
		expectRows(t, []string{"-peers", "", "-baseline", cmmc, "-only", "kernels/sieve|ten lines|threaded line|switch cases",
			"-chart", chart, "kernels", "compile", "scaling"},
			`sieve \|(`+number+`){3}`, `cmmc \|`+number, `cmmc, cold cache \|`+number, `switch cases \| 1000 \|`+number)
		if svg, err := os.ReadFile(chart); err != nil || xml.Unmarshal(svg, new(struct{})) != nil ||
			!strings.Contains(string(svg), ">sieve<") {
			t.Errorf("the chart is not well formed: %v\n%s", err, svg)
		}
	})

	t.Run("vectors", func(t *testing.T) {
		t.Parallel()
		if runtime.GOARCH != "amd64" {
			t.Skip("its peers use AVX2")
		}
		testenv.CrossTool(t, "arm64", "gcc")
		testenv.Tool(t, "qemu-aarch64")
		expectRows(t, []string{"-peers", "gcc", "-only", "csv", "vectors"}, `csv \|(`+number+`){4}`)
	})

	t.Run("passes", func(t *testing.T) {
		t.Parallel()
		var rows []string
		for _, pass := range lower.OptionalPasses() {
			rows = append(rows, pass+` \|(`+number+`){3}$`)
		}
		expectRows(t, []string{"passes"}, rows...)
	})

	t.Run("exceptions", func(t *testing.T) {
		t.Parallel()
		testenv.Tool(t, "ocamlopt")
		expectRows(t, []string{"-only", "local", "exceptions"}, `local \|(`+number+`){3}$`)
	})

	t.Run("real", func(t *testing.T) {
		t.Parallel()
		for _, tool := range []string{"clang", "opt", "time"} {
			testenv.Tool(t, tool)
		}
		if _, err := os.Stat("/usr/include/jsmn.h"); err != nil {
			testenv.Missing(t, "libjsmn-dev")
		}
		expectRows(t, []string{"-peers", "clang", "-baseline", cmmc, "-only", "real/jsmn", "real"},
			`jsmn \|(`+number+`){10}$`, `worst \| \| \|(`+number+`){8}$`)
		if testenv.InCI() { // a program that counts is slow
			testenv.Tool(t, "llvm-profdata")
			expectRows(t, []string{"-peers", "gcc,clang", "-only", "real/jsmn", "profiled"}, `jsmn \|(`+number+`){6}$`)
			testenv.Tool(t, clang19)
			expectRows(t, []string{"-only", "real/jsmn", "emitted"}, `jsmn \|(`+number+`){5}$`)
		}
	})

	t.Run("loops", func(t *testing.T) {
		t.Parallel()
		for _, tool := range []string{"clang", "opt", "time"} {
			testenv.Tool(t, tool)
		}
		expectRows(t, []string{"-peers", "clang", "-only", "loops/text", "loops"}, `zigzag \|(`+number+`){4} - \|$`)
	})

	t.Run("csmith", func(t *testing.T) {
		t.Parallel()
		for _, tool := range []string{"csmith", "gcc", "clang", "opt"} {
			testenv.Tool(t, tool)
		}
		var out strings.Builder
		testenv.Check(t, run([]string{"-cmmc", cmmc, "-programs", "1", "-seed", "2", "csmith"}, &out))
		if !strings.Contains(out.String(), " 1 agree with gcc, 0 fail") {
			t.Errorf("got %s", &out)
		}
	})

	t.Run("services", func(t *testing.T) {
		t.Parallel()
		testenv.Tool(t, "time")
		var rows []string
		for name := range serviceSizes {
			rows = append(rows, name+` \|(`+number+`){9}$`)
		}
		expectRows(t, []string{"-scale", "0.005", "services"}, rows...)
	})
}

func TestKeptFileIsMadeAgainOnlyWhenStale(t *testing.T) {
	b := &bench{keep: t.TempDir()}
	made := func() bool {
		_, seconds, err := b.kept("real/jsmn", ".gcc", func(file string) [][]string { return [][]string{{"touch", file}} })
		testenv.Check(t, err)
		return !math.IsNaN(seconds)
	}
	first, second := made(), made()
	testenv.Check(t, os.Chtimes(filepath.Join(b.keep, "jsmn.gcc"), time.Time{}, time.Unix(-1, 0)))
	if stale := made(); !first || second || !stale {
		t.Errorf("made at first: %t, again: %t, when stale: %t", first, second, stale)
	}
}

func TestDisagreementFails(t *testing.T) {
	var agreed consensus
	testenv.Check(t, agreed.check("gcc", "1"))
	testenv.Check(t, agreed.check("clang", "1"))
	if err := agreed.check("cmmc", "2"); err == nil || err.Error() != `cmmc printed "2", but gcc printed "1"` {
		t.Errorf("got %v", err)
	}
}

func TestWrongOutputFails(t *testing.T) {
	if _, err := kernel("kernels/sieve").run("echo", "1"); err == nil || !strings.Contains(err.Error(), `printed "1\n"`) {
		t.Errorf("got %v", err)
	}
}
