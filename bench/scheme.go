package main

import (
	"fmt"
	"math"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/cmmc/cmmc/bench/internal/measure"
)

// schemeSystem compiles a Scheme program to a file, and runs that file.
type schemeSystem struct {
	name    string
	compile func(source, out string) error
	run     func(out string) []string
}

func (b *bench) schemeSystems(compiler string) []schemeSystem {
	return []schemeSystem{{
		"cmmc",
		func(source, out string) error { return execute(compiler, "-o", out, source) },
		func(out string) []string { return []string{out} },
	}, {
		// As a top-level program, so that Chez too knows which procedure each call reaches.
		"chezscheme",
		func(source, out string) error {
			cmd := command("chezscheme", "-q", "--optimize-level", "2")
			cmd.Stdin = strings.NewReader(fmt.Sprintf(
				`(with-output-to-file %[2]q (lambda () (write '(import (chezscheme))) (display (call-with-input-file %[1]q get-string-all))))
				(compile-program %[2]q %[3]q)`, source, out+".ss", out))
			_, _, err := measure.Run(cmd)
			return err
		},
		func(out string) []string { return []string{"chezscheme", "--program", out} },
	}, {
		"guile",
		func(source, out string) error {
			return execute("guile", "-c", fmt.Sprintf(
				`(use-modules (system base compile)) (compile-file %q #:output-file %q #:optimization-level 3)`, source, out))
		},
		func(out string) []string { return []string{"guile", "-c", fmt.Sprintf("(load-compiled %q)", out)} },
	}}
}

// scheme times the programs in scheme/ under examples/scheme and under its peers. A program that
// does nothing shows how much of each time is start-up.
func (b *bench) scheme() error {
	compiler := b.temporary("scheme")
	if err := execute("go", "build", "-C", "..", "-o", compiler, "./examples/scheme"); err != nil {
		return err
	}
	systems, headings := b.schemeSystems(compiler), []string{"program"}
	for _, s := range systems {
		headings = append(headings, s.name)
	}
	for _, s := range systems[1:] {
		if _, err := exec.LookPath(s.name); err != nil {
			return err
		}
		headings = append(headings, "× "+s.name)
	}
	fmt.Fprintf(b.out, "\nCPU seconds, the least of %d runs, and cmmc's speed as a multiple of each peer's, start-up aside.\n", b.runs)
	table := measure.NewTable(b.out, headings...)
	row := func(name string, seconds []float64) []string {
		cells := []string{name}
		for _, s := range seconds {
			cells = append(cells, measure.Number(s, 3))
		}
		return cells
	}
	startUp := b.timeScheme("scheme/empty/start-up", systems)
	table.Row(row("start-up", startUp)...)
	speeds := make([][]float64, len(systems)-1)
	files, _ := filepath.Glob("scheme/*.scm") // the pattern is well formed
	for _, file := range files {
		if k := kernel(strings.TrimSuffix(file, ".scm")); b.only.MatchString(k.name()) {
			seconds := b.timeScheme(k, systems)
			cells := row(k.name(), seconds)
			for i := range speeds {
				speed := (seconds[i+1] - startUp[i+1]) / (seconds[0] - startUp[0])
				speeds[i], cells = append(speeds[i], speed), append(cells, measure.Number(speed, 2))
			}
			table.Row(cells...)
		}
	}
	means := append([]string{"geometric mean"}, make([]string, len(systems))...)
	for _, column := range speeds {
		means = append(means, measure.Number(measure.GeometricMean(column), 2))
	}
	table.Row(means...)
	return nil
}

// timeScheme returns a program's seconds under each system, or NaN where it fails.
func (b *bench) timeScheme(k kernel, systems []schemeSystem) (seconds []float64) {
	var jobs []measure.Job
	for _, s := range systems {
		out := b.temporary(k.name() + "." + s.name)
		b.succeeded(s.compile(k.file(".scm"), out))
		jobs = append(jobs, func() (measure.Cost, error) { return k.run(s.run(out)...) })
	}
	for _, result := range measure.Race(b.runs, jobs...) {
		if b.succeeded(result.Err) {
			seconds = append(seconds, result.CPU.Seconds())
		} else {
			seconds = append(seconds, math.NaN())
		}
	}
	return seconds
}
