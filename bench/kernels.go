package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cmmc/cmmc/bench/internal/measure"
)

// kernel is the path, without its extension, of a program in Cmm and in C, and of its output.
type kernel string

func (k kernel) name() string { return filepath.Base(string(k)) }

func (k kernel) file(extension string) string { return string(k) + extension }

// run runs a build of the kernel, and checks what it prints.
func (k kernel) run(line ...string) (measure.Cost, error) {
	want, err := os.ReadFile(k.file(".out"))
	if err != nil {
		return measure.Cost{}, err
	}
	return runPrinting(string(want), line...)
}

// kernelSet is a group of programs that has a table of its own.
type kernelSet struct {
	title   string
	kernels []kernel
}

func (b *bench) kernelSets() ([]kernelSet, error) { return b.programSets("kernel", "kernels", ".cmm") }

// programSets finds the programs in dir that were asked for, those that are held out of tuning first.
func (b *bench) programSets(noun, dir, extension string) ([]kernelSet, error) {
	var sets []kernelSet
	for _, s := range [...]struct{ title, dir string }{{"held-out " + noun, dir + "/heldout"}, {"tuning " + noun, dir}} {
		set := kernelSet{title: s.title}
		files, _ := filepath.Glob(s.dir + "/*" + extension) // the pattern is well formed
		for _, file := range files {
			if k := strings.TrimSuffix(file, extension); b.only.MatchString(k) {
				set.kernels = append(set.kernels, kernel(k))
			}
		}
		if set.kernels != nil {
			sets = append(sets, set)
		}
	}
	if sets == nil {
		return nil, fmt.Errorf("no %s matches", noun)
	}
	return sets, nil
}

// timing holds a kernel's seconds with each compiler, or NaN.
type timing struct {
	kernel  kernel
	seconds map[string]float64
}

const bestC = "best C"

// speed is how many times as fast as the peer's code a compiler's is.
func (t timing) speed(compiler, peer string) float64 { return t.seconds[peer] / t.seconds[compiler] }

// meanSpeed leaves out the kernels for which either has no time.
func meanSpeed(timings []timing, compiler, peer string) float64 {
	var speeds []float64
	for _, t := range timings {
		speeds = append(speeds, t.speed(compiler, peer))
	}
	return measure.GeometricMean(slices.DeleteFunc(speeds, math.IsNaN))
}

func (b *bench) kernels() error {
	sets, err := b.kernelSets()
	if err != nil {
		return err
	}
	peers := b.withBaseline(b.selected("ghc", "gcc", "clang"))
	compilers, rivals := append([]string{"cmmc"}, peers...), append(slices.Clone(peers), bestC)
	fmt.Fprintf(b.out, "\nCPU seconds, the least of %d runs, and cmmc's speed as a multiple of each peer's.\n", b.runs)
	var groups []chartGroup
	for _, set := range sets {
		var columns []measure.Column
		for _, compiler := range compilers {
			columns = append(columns, measure.Figure(compiler, 3))
		}
		for _, rival := range rivals {
			columns = append(columns, measure.Gain("× "+rival))
		}
		table := measure.NewSummary(b.out, set.title, columns...)
		var timings []timing
		for _, k := range set.kernels {
			t := b.timeKernel(k, peers)
			timings = append(timings, t)
			var row []float64
			for _, compiler := range compilers {
				row = append(row, t.seconds[compiler])
			}
			for _, rival := range rivals {
				row = append(row, t.speed("cmmc", rival))
			}
			table.Row(k.name(), row...)
		}
		table.Finish()
		groups = append(groups, chartGroup{set.title + "s", timings})
	}
	if b.chart == "" {
		return nil
	}
	return os.WriteFile(b.chart, chart(compilers, groups), 0o666)
}

func (b *bench) timeKernel(k kernel, peers []string) timing {
	job := func(program string, buildError error) measure.Job {
		return func() (measure.Cost, error) {
			if buildError != nil {
				return measure.Cost{}, buildError
			}
			return k.run(program)
		}
	}
	ours := b.temporary(k.name())
	jobs := []measure.Job{job(ours, execute(b.compileCommand(k.file(".cmm"), "-o", ours)...))}
	for _, peer := range peers {
		jobs = append(jobs, job(b.peerProgram(peer, k)))
	}
	t := timing{k, map[string]float64{bestC: math.NaN()}}
	compilers := append([]string{"cmmc"}, peers...)
	for i, result := range measure.Race(b.runs, jobs...) {
		compiler, seconds := compilers[i], result.CPU.Seconds()
		if result.Err != nil {
			seconds = math.NaN()
			// GHC lacks our additions to Cmm and miscompiles some programs, which a dash shows.
			if compiler != "ghc" {
				b.succeeded(result.Err)
			}
		}
		t.seconds[compiler] = seconds
		if best := t.seconds[bestC]; (compiler == "gcc" || compiler == "clang") && (math.IsNaN(best) || seconds < best) {
			t.seconds[bestC] = seconds
		}
	}
	return t
}
