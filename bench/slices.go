package main

import (
	"fmt"
	"os"

	"github.com/cmmc/cmmc/bench/internal/measure"
)

// slices measures what the kernels pay for stack checks, and then for time slices.
func (b *bench) slices() error {
	sets, err := b.kernelSets()
	if err != nil {
		return err
	}
	const threaded = "#include \"Threads.h\"\n"
	preludes := []string{"", threaded + "#pragma cmmc checks(stack)\n", threaded}
	table := measure.NewTable(b.out, "time, over that before", "stack checks", "time slices")
	var ratios [2][]float64
	for _, set := range sets {
		for _, k := range set.kernels {
			jobs := make([]measure.Job, len(preludes))
			for i, prelude := range preludes {
				program := b.temporary(fmt.Sprint(k.name(), i))
				if err := os.WriteFile(program+".cmm", fmt.Appendf(nil, "%s#include %q\n", prelude, k.file(".cmm")), 0o666); err != nil {
					return err
				}
				if err := execute(b.compileCommand("-I.", program+".cmm", "-o", program)...); err != nil {
					return err
				}
				jobs[i] = func() (measure.Cost, error) { return k.run(program) }
			}
			row, results := []string{k.name()}, measure.Race(b.runs, jobs...)
			for i := range ratios {
				if b.succeeded(results[i].Err) && b.succeeded(results[i+1].Err) {
					ratio := float64(results[i+1].CPU) / float64(results[i].CPU)
					ratios[i], row = append(ratios[i], ratio), append(row, measure.Number(ratio, 3))
				}
			}
			table.Row(row...)
		}
	}
	table.Row("geometric mean", measure.Number(measure.GeometricMean(ratios[0]), 3),
		measure.Number(measure.GeometricMean(ratios[1]), 3))
	return nil
}
