package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/cmmc/cmmc/bench/internal/measure"
)

// passes measures what each optional pass gains on the programs in the folder passes that are named PASS or PASS-CASE.
func (b *bench) passes() error {
	sets, err := b.programSets("pass", "passes", ".cmm")
	if err != nil {
		return err
	}
	fmt.Fprintf(b.out, "\nCPU seconds, the least of %d runs.\n", b.runs)
	table := measure.NewSummary(b.out, "pass", measure.Figure("with", 3), measure.Figure("without", 3), measure.Gain("gain"))
	for _, program := range sets[0].kernels {
		with, without, err := b.timePass(program)
		if b.succeeded(err) {
			table.Row(program.name(), with, without, without/with)
		}
	}
	table.Finish()
	return nil
}

// timePass runs a program with and without the pass that it is named for, and checks that both print the same.
func (b *bench) timePass(program kernel) (with, without float64, err error) {
	var agreed consensus
	var jobs []measure.Job
	pass, _, _ := strings.Cut(program.name(), "-")
	for _, disabled := range []string{"", pass} {
		executable := b.temporary(program.name() + "-without-" + disabled)
		if err := execute(b.compileCommand("--disable="+disabled, program.file(".cmm"), "-o", executable)...); err != nil {
			return 0, 0, err
		}
		jobs = append(jobs, func() (measure.Cost, error) {
			output, cost, err := measure.Run(command(executable))
			if err != nil {
				return cost, err
			}
			return cost, agreed.check(executable, output)
		})
	}
	results := measure.Race(b.runs, jobs...)
	return results[0].CPU.Seconds(), results[1].CPU.Seconds(), errors.Join(results[0].Err, results[1].Err)
}
