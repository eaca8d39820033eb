package main

import (
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/cmmc/cmmc/bench/internal/measure"
)

// build is one compiler's executable of a real program.
type build struct {
	program         string
	compileSeconds  float64 // NaN if an earlier run made the executable
	size            float64
	seconds, memory float64
}

// realPrograms measures the drivers in real/, translated by ll2cmm, beside their C builds.
func (b *bench) realPrograms() error {
	sets, err := b.programSets("program", "real", ".c")
	if err != nil {
		return err
	}
	cCompilers := b.selected("gcc", "clang")
	if !slices.Contains(cCompilers, "clang") {
		return errors.New("real needs clang among its peers")
	}
	if err := execute("go", "build", "-o", b.temporary("ll2cmm"), "./ll2cmm"); err != nil {
		return err
	}
	columns := []measure.Column{measure.Figure("cmmc", 3)}
	for _, compiler := range cCompilers {
		columns = append(columns, measure.Figure(compiler, 3))
	}
	columns = append(columns, ratioColumns("")...)
	if b.baseline != "" {
		columns = append(columns, ratioColumns(", to baseline")...)
	}
	fmt.Fprintf(b.out, "\nCPU seconds, the least of %d runs. Speed and memory are ratios to the better C build, size and compile speed to clang.\n", b.runs)
	for _, set := range sets {
		table := measure.NewSummary(b.out, set.title, columns...)
		for _, driver := range set.kernels {
			builds, err := b.measureDriver(driver, cCompilers)
			if err != nil {
				b.failures = append(b.failures, fmt.Errorf("%s: %w", driver, err))
				table.Row(driver.name())
				continue
			}
			table.Row(driver.name(), realRow(builds, cCompilers)...)
		}
		table.Finish()
	}
	return nil
}

func ratioColumns(suffix string) []measure.Column {
	return []measure.Column{
		measure.Gain("speed" + suffix), measure.Overhead("memory" + suffix),
		measure.Overhead("size" + suffix), measure.Gain("compile speed" + suffix),
	}
}

// ratiosTo gives the values for ratioColumns.
func (ours *build) ratiosTo(peer *build) []float64 {
	return []float64{peer.seconds / ours.seconds, ours.memory / peer.memory, ours.size / peer.size, peer.compileSeconds / ours.compileSeconds}
}

func realRow(builds map[string]*build, cCompilers []string) []float64 {
	ours, best := builds["cmmc"], *builds["clang"]
	row := []float64{ours.seconds}
	for _, compiler := range cCompilers {
		c := builds[compiler]
		row = append(row, c.seconds)
		best.seconds, best.memory = min(best.seconds, c.seconds), min(best.memory, c.memory)
	}
	row = append(row, ours.ratiosTo(&best)...)
	if baseline := builds[baselineName]; baseline != nil {
		row = append(row, ours.ratiosTo(baseline)...)
	}
	return row
}

// measureDriver builds a driver with each compiler, runs the builds and checks that they agree.
func (b *bench) measureDriver(driver kernel, cCompilers []string) (map[string]*build, error) {
	translation, err := b.translate(driver)
	if err != nil {
		return nil, err
	}
	compilers := slices.Concat(cCompilers, b.withBaseline([]string{"cmmc"}))
	builds := map[string]*build{}
	var programs []string
	for _, compiler := range compilers {
		made, err := b.buildDriver(compiler, driver, translation)
		if err != nil {
			return nil, err
		}
		builds[compiler], programs = made, append(programs, made.program)
	}
	costs, err := b.raceAgreeing(compilers, programs)
	for i, cost := range costs {
		made := builds[compilers[i]]
		made.seconds, made.memory = cost.CPU.Seconds(), float64(cost.Memory)
	}
	return builds, err
}

func (b *bench) translate(driver kernel) (file string, err error) {
	file, _, err = b.kept(driver, ".cmm", func(file string) [][]string {
		return [][]string{{b.temporary("ll2cmm"), driver.file(".c"), file}}
	})
	return file, err
}

// raceAgreeing times the builds of one driver, and checks that they print the same.
func (b *bench) raceAgreeing(names, programs []string) (costs []measure.Cost, err error) {
	var jobs []measure.Job
	var agreed consensus
	for i, program := range programs {
		jobs = append(jobs, func() (measure.Cost, error) {
			output, cost, err := b.runAlone(program)
			if err != nil {
				return cost, err
			}
			return cost, agreed.check(names[i], output)
		})
	}
	for _, result := range measure.Race(b.runs, jobs...) {
		if result.Err != nil {
			return nil, result.Err
		}
		costs = append(costs, result.Cost)
	}
	return costs, nil
}

func (b *bench) buildDriver(compiler string, driver kernel, translation string) (made *build, err error) {
	made = &build{program: b.temporary(driver.name() + "." + compiler)}
	switch compiler {
	case "cmmc":
		made.compileSeconds, err = cpuSeconds(b.compileCommand(translation, "-o", made.program))
	case baselineName:
		made.compileSeconds, err = cpuSeconds([]string{b.baseline, "compile", translation, "-o", made.program})
	default:
		made.program, made.compileSeconds, err = b.kept(driver, "."+compiler, func(file string) [][]string {
			return [][]string{cCommand(compiler, driver, file)}
		})
	}
	if err != nil {
		return nil, err
	}
	made.size, err = loadedSize(made.program)
	return made, err
}

func cpuSeconds(lines ...[]string) (float64, error) {
	cost, err := timed(lines...)()
	return cost.CPU.Seconds(), err
}

// kept returns a file that some commands make from a driver, and their CPU seconds. These are
// NaN if the directory of -keep has the file already, and none of our sources has changed since.
func (b *bench) kept(driver kernel, extension string, lines func(file string) [][]string) (string, float64, error) {
	dir := cmp.Or(b.keep, b.scratch)
	file := filepath.Join(dir, driver.name()+extension)
	sources := []string{driver.file(".c"), "real/driver.h", "loops/driver.h"}
	if extension == ".cmm" {
		translator, _ := filepath.Glob("ll2cmm/*.go") // the pattern is well formed
		sources = append(sources, translator...)
	}
	if newerThanAll(file, sources) {
		return file, math.NaN(), nil
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return "", 0, err
	}
	partial := fmt.Sprintf("%s.%d", file, os.Getpid())
	seconds, err := cpuSeconds(lines(partial)...)
	if err != nil {
		return "", 0, err
	}
	return file, seconds, os.Rename(partial, file)
}

func newerThanAll(file string, sources []string) bool {
	made, err := os.Stat(file)
	return err == nil && !slices.ContainsFunc(sources, func(source string) bool {
		info, err := os.Stat(source)
		return err != nil || info.ModTime().After(made.ModTime())
	})
}

// loadedSize is how many bytes of an executable's file are mapped when it runs.
func loadedSize(program string) (float64, error) {
	file, err := elf.Open(program)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	var size uint64
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_LOAD {
			size += segment.Filesz
		}
	}
	return float64(size), nil
}
