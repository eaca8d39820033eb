package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/cmmc/cmmc/bench/internal/measure"
)

// profiled measures the drivers in real/ as realPrograms does, with each compiler guided by its own profile.
func (b *bench) profiled() error {
	sets, err := b.programSets("program", "real", ".c")
	if err != nil {
		return err
	}
	cCompilers := b.selected("gcc", "clang")
	if len(cCompilers) == 0 {
		return errors.New("profiled needs gcc or clang among its peers")
	}
	if err := execute("go", "build", "-o", b.temporary("ll2cmm"), "./ll2cmm"); err != nil {
		return err
	}
	columns := []measure.Column{measure.Figure("cmmc, no profile", 3), measure.Figure("cmmc", 3)}
	for _, compiler := range cCompilers {
		columns = append(columns, measure.Figure(compiler, 3))
	}
	columns = append(columns, measure.Gain("gain from the profile"), measure.Gain("speed"))
	fmt.Fprintf(b.out, "\nCPU seconds, the least of %d runs. Each compiler has a profile of the run that is timed. Speed is a ratio to the better C build.\n", b.runs)
	for _, set := range sets {
		table := measure.NewSummary(b.out, set.title, columns...)
		for _, driver := range set.kernels {
			seconds, err := b.measureProfiled(driver, cCompilers)
			if err != nil {
				b.failures = append(b.failures, fmt.Errorf("%s: %w", driver, err))
				table.Row(driver.name())
				continue
			}
			plain, ours, best := seconds[0], seconds[1], slices.Min(seconds[2:])
			table.Row(driver.name(), append(seconds, plain/ours, best/ours)...)
		}
		table.Finish()
	}
	return nil
}

// measureProfiled returns the seconds of our build without a profile, of that with one, and of the C builds.
func (b *bench) measureProfiled(driver kernel, cCompilers []string) ([]float64, error) {
	translation, err := b.translate(driver)
	if err != nil {
		return nil, err
	}
	plain, guided, counts := b.temporary("plain"), b.temporary("guided"), b.temporary(driver.name()+".counts")
	_, err = timed(
		b.compileCommand(translation, "-o", plain),
		b.compileCommand("--profile-generate", counts, translation, "-o", guided), []string{guided},
		b.compileCommand("--profile-use", counts, translation, "-o", guided),
	)()
	if err != nil {
		return nil, err
	}
	programs := []string{plain, guided}
	for _, compiler := range cCompilers {
		program, _, err := b.kept(driver, "."+compiler+"-profiled", func(file string) [][]string {
			return b.guidedCCommands(compiler, driver, file)
		})
		if err != nil {
			return nil, err
		}
		programs = append(programs, program)
	}
	results, err := b.raceAgreeing(slices.Concat([]string{"cmmc without a profile", "cmmc"}, cCompilers), programs)
	var seconds []float64
	for _, result := range results {
		seconds = append(seconds, result.CPU.Seconds())
	}
	return seconds, err
}

// guidedCCommands builds a driver to count, runs it, and builds it again. A missing profile is an error.
func (b *bench) guidedCCommands(compiler string, driver kernel, program string) [][]string {
	build := func(flags ...string) []string { return append(cCommand(compiler, driver, program), flags...) }
	counts := b.temporary(driver.name() + "." + compiler + "-counts")
	if compiler == "gcc" {
		return [][]string{build("-fprofile-generate=" + counts), {program}, build("-fprofile-use="+counts, "-Werror=missing-profile")}
	}
	merged := counts + ".profdata"
	return [][]string{
		build("-fprofile-generate=" + counts), {program}, {"llvm-profdata", "merge", "-o", merged, counts}, build("-fprofile-use=" + merged),
	}
}
