//go:build linux

package differ_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/cmmc/cmmc"
	"github.com/cmmc/cmmc/internal/testing/testenv"
)

// each writes format n times, with # standing for the count so far and @ for the next.
func each(n int, format string) string {
	var text strings.Builder
	for i := range n {
		text.WriteString(strings.ReplaceAll(strings.ReplaceAll(format, "#", strconv.Itoa(i)), "@", strconv.Itoa(i+1)))
	}
	return text.String()
}

func procedure(body string) string {
	return "f(bits64 x, bits64 p) { bits64 y; y = 0;\n" + body + "\nreturn (x + y); }"
}

var shapes = map[string]func(n int) string{
	"straight": func(n int) string { return procedure(each(n, "x = x * 3 + bits64[p + #]; bits64[p + 8 * @] = x;\n")) },
	"chain": func(n int) string {
		return procedure(each(n, "if x & @ == 0 { y = y + x; bits64[p] = y; } x = x + y;\n"))
	},
	"exits": func(n int) string { return procedure(each(n, "y = y + x; if y == # goto out;\n") + "out:") },
	"switch": func(n int) string {
		return procedure("switch x {" + each(n, "case #: { y = x * @ + bits64[p]; }\n") + "default: { } }")
	},
	"loops": func(n int) string {
		return procedure(each(n, "x = y; l#: y = y + bits64[p + x * 8]; x = x + 1; if x < p goto l#;\n"))
	},
	"nest": func(n int) string {
		var ends string
		for i := n/4 - 1; i >= 0; i-- {
			ends += fmt.Sprintf("x = x + 1; if x < bits64[p + %d] goto l%d;\n", i, i)
		}
		return procedure(each(n/4, "l#: y = y + x;\n") + ends)
	},
	"tangle": func(n int) string {
		return procedure(each(n, "a#: x = x + y; if x & 1 == 0 goto c@; c#: y = y ^ x; if y > p goto a#;\n") +
			fmt.Sprintf("c%d:", n))
	},
	"live": func(n int) string {
		return procedure(each(n, "bits64 v#; v# = bits64[p + # * 8];\n") + "call g();" + each(n, "y = y * 3 + v#;\n"))
	},
	"calls":      func(n int) string { return procedure(each(n, "(x) = call g(x, y); y = y + x;\n")) },
	"procedures": func(n int) string { return each(n, "g#(bits64 x) { (x) = call g@(x + #); return (x * 3); }\n") },
	"doubling": func(n int) string {
		return each(n, "g#(bits64 x) { l: (x) = call g@(x); (x) = call g@(x); if x > 9 goto l; return (x); }\n")
	},
	"inlined": func(n int) string {
		return "g(float64 d) { return (%fmul(d, d)); }" + procedure("float64 d; d = float64[p];"+each(n, "(d) = call g(d);\n")+"float64[p] = d;")
	},
	"data": func(n int) string { return each(n, `section "data" { d#: bits64 d@; bits8[] "#"; }`+"\n") },
}

// The compiler's work is counted, not timed: a build of cmmc with coverage counters tells how many
// statements ran in each file, and a file has one job.
func TestCompileWorkGrowsLinearly(t *testing.T) {
	testenv.Rebuilds(t)
	const (
		small, factor = 500, 4
		allowed       = 1.75 * factor // room for n log n, and far below n squared
		noticeable    = 500           // statements for each unit of the larger input
	)
	counting := filepath.Join(t.TempDir(), "cmmc")
	testenv.Output(t, exec.Command("go", "build", "-covermode=count",
		"-coverpkg=github.com/cmmc/cmmc/...,slices", "-o", counting, "../../../cmd/cmmc"))
	report := strings.TrimSpace(testenv.Output(t, exec.Command("go", "tool", "-n", "covdata")))
	for name, shape := range shapes {
		// Nearly all of the work is shared, so only the shape with the most branches serves both.
		targets := testenv.Targets
		if name != "exits" && !*full {
			targets = targets[:1]
		}
		for _, target := range targets {
			t.Run(name+"/"+target, func(t *testing.T) {
				less, more := work(t, counting, report, target, shape(small)), work(t, counting, report, target, shape(small*factor))
				for file, count := range more {
					if count > noticeable*small*factor && count > allowed*less[file] {
						t.Errorf("%s ran %.0f statements, and %.0f for %d times the input", file, less[file], count, factor)
					}
				}
			})
		}
	}
}

// work compiles source, and counts the statements that ran in each file of the compiler.
func work(t *testing.T, compiler, report, target, source string) map[string]float64 {
	t.Helper()
	dir := t.TempDir()
	input, counts := testenv.WriteFile(t, dir, "input.cmm", source), filepath.Join(dir, "counts")
	compile := exec.Command(compiler, "compile", "-c", "--target", target, "-o", filepath.Join(dir, "input.o"), input)
	compile.Env = append(os.Environ(), "GOCOVERDIR="+dir, "GOMAXPROCS=1")
	testenv.Output(t, compile)
	testenv.Output(t, exec.Command(report, "textfmt", "-i", dir, "-o", counts))
	text := testenv.ReadFile(t, counts)
	byFile := map[string]float64{}
	for line := range strings.Lines(text) {
		if fields := strings.Fields(line); len(fields) == 3 { // file:range, statements, count
			file, _, _ := strings.Cut(fields[0], ":")
			statements, _ := strconv.ParseFloat(fields[1], 64)
			count, _ := strconv.ParseFloat(fields[2], 64)
			byFile[file] += statements * count
		}
	}
	if len(byFile) == 0 {
		t.Fatalf("no counts in %s", text)
	}
	return byFile
}

// The optimiser treats a procedure of very many values more lightly, and no random program is one.
func TestAHugeProcedure(t *testing.T) {
	testenv.AnyHost(t)
	const step = "i = 0; l#: if i < 3 + (x & 1) { y = y * 5 + (x ^ @); bits64[cell] = bits64[cell] + y; i = i + 1; goto l#; }" +
		"if y & 4 == 0 { x = x + bits64[cell]; } else { x = x - #; }\n"
	program, err := cmmc.Parse(nil, cmmc.Source{
		Text: `section "data" { cell: bits64 0; }` + procedure("bits64 i;"+each(8000, step)),
	})
	testenv.Check(t, err)
	run := func(options *cmmc.Options) uint64 {
		m, err := cmmc.Load(program, options)
		testenv.Check(t, err)
		defer m.Close()
		f, err := cmmc.Lookup[func(x, p uint64) uint64](m, "f")
		testenv.Check(t, err)
		return f(7, 0)
	}
	if got, want := run(&cmmc.Options{Verify: true}), run(&cmmc.Options{Unoptimized: true}); got != want {
		t.Errorf("got %d, and %d unoptimised", got, want)
	}
}
