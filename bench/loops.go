package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/cmmc/cmmc/bench/internal/measure"
)

// loopTimes has the least microseconds that each compiler's build of a loop took.
type loopTimes struct {
	name     string
	checksum consensus
	by       map[string]float64
}

// loops measures the plain loops in loops/, with each compiler free to use all of this processor.
func (b *bench) loops() error {
	sets, err := b.programSets("loop", "loops", ".c")
	if err != nil {
		return err
	}
	peers := b.selected("gcc", "clang")
	if !slices.Contains(peers, "clang") {
		return errors.New("loops needs clang among its peers")
	}
	if err := execute("go", "build", "-o", b.temporary("ll2cmm"), "./ll2cmm"); err != nil {
		return err
	}
	compilers := append([]string{"cmmc"}, peers...)
	var columns []measure.Column
	for _, compiler := range compilers {
		columns = append(columns, measure.Figure(compiler, 1))
	}
	fmt.Fprintf(b.out, "\nCPU microseconds, the least of %d runs. Speed is a ratio to the better C build.\n", b.runs)
	for _, set := range sets {
		table := measure.NewSummary(b.out, set.title, append(columns, measure.Gain("speed"))...)
		for _, file := range set.kernels {
			loops, err := b.timeLoops(file, compilers)
			if !b.succeeded(err) {
				continue
			}
			for _, loop := range loops {
				var row []float64
				for _, compiler := range compilers {
					row = append(row, loop.by[compiler])
				}
				table.Row(loop.name, append(row, slices.Min(row[1:])/row[0])...)
			}
		}
		table.Finish()
	}
	return nil
}

// timeLoops runs the builds of one file in turn, and checks that they agree.
func (b *bench) timeLoops(file kernel, compilers []string) (loops []*loopTimes, err error) {
	programs := map[string]string{}
	for _, compiler := range compilers {
		if programs[compiler], err = b.buildLoops(compiler, file); err != nil {
			return nil, err
		}
	}
	for _, compiler := range slices.Repeat(compilers, b.runs) {
		output, _, err := b.runAlone(programs[compiler])
		if err != nil {
			return nil, err
		}
		for i, line := range strings.Split(strings.TrimSpace(output), "\n") {
			fields := strings.Fields(line)
			if len(fields) != 3 {
				return nil, fmt.Errorf("%s: %s printed %q", file, compiler, line)
			}
			if i == len(loops) {
				loops = append(loops, &loopTimes{name: fields[0], by: map[string]float64{}})
			}
			nanoseconds, err := strconv.ParseFloat(fields[2], 64)
			if err := errors.Join(err, loops[i].checksum.check(compiler, fields[1])); err != nil {
				return nil, fmt.Errorf("%s: %w", fields[0], err)
			}
			if old, ok := loops[i].by[compiler]; !ok || nanoseconds/1000 < old {
				loops[i].by[compiler] = nanoseconds / 1000
			}
		}
	}
	return loops, nil
}

func (b *bench) buildLoops(compiler string, file kernel) (program string, err error) {
	if compiler != "cmmc" {
		program, _, err = b.kept(file, "."+compiler, func(program string) [][]string {
			return [][]string{append(cCommand(compiler, file, program), "-O3", "-march=native")}
		})
		return program, err
	}
	translation, err := b.translate(file)
	if err != nil {
		return "", err
	}
	program = b.temporary(file.name() + ".cmmc")
	_, err = cpuSeconds(b.compileCommand("--cpu", "native", translation, "-o", program))
	return program, err
}
