package main

import (
	"fmt"

	"github.com/cmmc/cmmc/bench/internal/measure"
)

const clang19 = "clang-19"

// emitted measures the drivers in real/ as our machine code, and as our C and LLVM IR built by clang.
func (b *bench) emitted() error {
	sets, err := b.programSets("program", "real", ".c")
	if err != nil {
		return err
	}
	if err := execute("go", "build", "-o", b.temporary("ll2cmm"), "./ll2cmm"); err != nil {
		return err
	}
	fmt.Fprintf(b.out, "\nCPU seconds, the least of %d runs. Speed is a ratio to the machine code.\n", b.runs)
	for _, set := range sets {
		table := measure.NewSummary(b.out, set.title, measure.Figure("machine code", 3), measure.Figure("C", 3),
			measure.Figure("LLVM IR", 3), measure.Gain("speed of C"), measure.Gain("speed of LLVM IR"))
		for _, driver := range set.kernels {
			costs, err := b.measureEmitted(driver)
			if err != nil {
				b.failures = append(b.failures, fmt.Errorf("%s: %w", driver, err))
				table.Row(driver.name())
				continue
			}
			native, c, llvm := costs[0].CPU.Seconds(), costs[1].CPU.Seconds(), costs[2].CPU.Seconds()
			table.Row(driver.name(), native, c, llvm, native/c, native/llvm)
		}
		table.Finish()
	}
	return nil
}

func (b *bench) measureEmitted(driver kernel) ([]measure.Cost, error) {
	translation, err := b.translate(driver)
	if err != nil {
		return nil, err
	}
	native, c, llvm := b.temporary("native"), b.temporary("c"), b.temporary("llvm")
	_, err = timed(
		b.compileCommand(translation, "-o", native),
		b.compileCommand("--emit", "c", translation, "-o", c+".c"), []string{clang19, "-O2", c + ".c", "-lm", "-o", c},
		b.compileCommand("--emit", "llvm", translation, "-o", llvm+".ll"), []string{clang19, "-O2", llvm + ".ll", "-lm", "-o", llvm},
	)()
	if err != nil {
		return nil, err
	}
	return b.raceAgreeing([]string{"machine code", "C", "LLVM IR"}, []string{native, c, llvm})
}
