package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/cmmc/cmmc/bench/internal/measure"
)

// loopBuild is a compiler, and the processor that it compiles for.
type loopBuild struct{ compiler, cpu string }

// loopCosts has what one loop cost in each build: its least microseconds, or on arm64 its instructions.
type loopCosts struct {
	name     string
	checksum consensus
	by       map[loopBuild]float64
}

const (
	thisCPU  = "native"
	avx2CPU  = "x86-64-v3"
	arm64CPU = "armv8-a"
)

// least is the cost in the best of some compilers' builds, or NaN if there was none.
func (l *loopCosts) least(cpu string, compilers ...string) float64 {
	least := math.NaN()
	for _, compiler := range compilers {
		if cost, ok := l.by[loopBuild{compiler, cpu}]; ok && (math.IsNaN(least) || cost < least) {
			least = cost
		}
	}
	return least
}

// loops measures the plain loops in loops/, with each compiler free to use all of this processor. For comparison it
// also holds the peers to AVX2, as cmmc is, and counts the instructions of cmmc and gcc on arm64.
func (b *bench) loops() error {
	sets, err := b.programSets("loop", "loops", ".c")
	if err != nil {
		return err
	}
	peers := b.selected("gcc", "clang")
	if !slices.Contains(peers, "clang") {
		return errors.New("loops needs clang among its peers")
	}
	counts := slices.Contains(peers, "gcc")
	err = execute("go", "build", "-o", b.temporary("ll2cmm"), "./ll2cmm")
	if err == nil && counts {
		err = execute("gcc", "-O2", "-shared", "-fPIC", "qemu/count.c", "-o", b.temporary("count.so"))
	}
	if err != nil {
		return err
	}
	compilers := append([]string{"cmmc"}, peers...)
	var columns []measure.Column
	for _, compiler := range compilers {
		columns = append(columns, measure.Figure(compiler, 1))
	}
	columns = append(columns, measure.Gain("speed"), measure.Gain("speed, all with AVX2"), measure.Overhead("arm64 instructions"))
	fmt.Fprintf(b.out, "\nCPU microseconds, the least of %d runs. Speed is a ratio to the better C build, and instructions to gcc's.\n", b.runs)
	for _, set := range sets {
		table := measure.NewSummary(b.out, set.title, columns...)
		for _, file := range set.kernels {
			loops, err := b.timeLoops(file, peers)
			if err == nil && counts {
				err = errors.Join(b.countLoops(file, "cmmc", loops), b.countLoops(file, "gcc", loops))
			}
			if !b.succeeded(err) {
				continue
			}
			for _, loop := range loops {
				var row []float64
				for _, compiler := range compilers {
					row = append(row, loop.least(thisCPU, compiler))
				}
				table.Row(loop.name, append(row, loop.least(thisCPU, peers...)/row[0], loop.least(avx2CPU, peers...)/row[0],
					loop.least(arm64CPU, "cmmc")/loop.least(arm64CPU, "gcc"))...)
			}
		}
		table.Finish()
	}
	return nil
}

// timeLoops runs the builds of one file in turn, and checks that they agree.
func (b *bench) timeLoops(file kernel, peers []string) (loops []*loopCosts, err error) {
	builds := []loopBuild{{"cmmc", thisCPU}}
	for _, peer := range peers {
		builds = append(builds, loopBuild{peer, thisCPU}, loopBuild{peer, avx2CPU})
	}
	programs := map[loopBuild]string{}
	for _, build := range builds {
		if programs[build], err = b.buildLoops(build, file); err != nil {
			return nil, err
		}
	}
	for _, build := range slices.Repeat(builds, b.runs) {
		output, _, err := b.runAlone(programs[build])
		if err != nil {
			return nil, err
		}
		for i, line := range strings.Split(strings.TrimSpace(output), "\n") {
			if i == len(loops) {
				loops = append(loops, &loopCosts{by: map[loopBuild]float64{}})
			}
			microseconds, err := loops[i].read(build, line)
			if err != nil {
				return nil, err
			}
			if old, ok := loops[i].by[build]; !ok || microseconds < old {
				loops[i].by[build] = microseconds
			}
		}
	}
	return loops, nil
}

// read checks the line that a build has printed for the loop, and returns its time.
func (l *loopCosts) read(build loopBuild, line string) (microseconds float64, err error) {
	var checksum string
	var nanoseconds float64
	if _, err := fmt.Sscan(line, &l.name, &checksum, &nanoseconds); err != nil {
		return 0, fmt.Errorf("%v printed %q: %w", build, line, err)
	}
	return nanoseconds / 1000, l.checksum.check(fmt.Sprint(l.name, " by ", build), checksum)
}

// countLoops runs a compiler's build for arm64 under qemu, and notes the instructions of each loop.
func (b *bench) countLoops(file kernel, compiler string, loops []*loopCosts) error {
	build, counts := loopBuild{compiler, arm64CPU}, b.temporary("loops.count")
	program, err := b.buildLoops(build, file)
	if err != nil {
		return err
	}
	plugin := b.temporary("count.so") + ",out=" + counts + ",marks=on"
	output, _, err := measure.Run(command("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "-plugin", plugin, program))
	text, readErr := os.ReadFile(counts)
	if err := errors.Join(err, readErr); err != nil {
		return err
	}
	lines, marks := strings.Split(strings.TrimSpace(output), "\n"), strings.Fields(string(text))
	if len(lines) != len(loops) || len(marks) != 2*len(loops)+1 {
		return fmt.Errorf("%s: %v did not run each loop once", file, build)
	}
	for i, loop := range loops {
		_, err := loop.read(build, lines[i])
		before, beforeErr := strconv.ParseFloat(marks[2*i], 64)
		after, afterErr := strconv.ParseFloat(marks[2*i+1], 64)
		if err := errors.Join(err, beforeErr, afterErr); err != nil {
			return err
		}
		loop.by[build] = after - before
	}
	return nil
}

func (b *bench) buildLoops(build loopBuild, file kernel) (program string, err error) {
	compiler, flags := build.compiler, []string{"--cpu", build.cpu}
	if build.cpu == arm64CPU {
		compiler, flags = "aarch64-linux-gnu-gcc", []string{"--target", "arm64"}
	}
	if build.compiler != "cmmc" {
		program, _, err = b.kept(file, "."+build.compiler+"."+build.cpu, func(program string) [][]string {
			return [][]string{append(cCommand(compiler, file, program), "-O3", "-march="+build.cpu)}
		})
		return program, err
	}
	translation, err := b.translate(file)
	if err != nil {
		return "", err
	}
	program = b.temporary(file.name() + ".cmmc")
	_, err = cpuSeconds(b.compileCommand(append(flags, translation, "-o", program)...))
	return program, err
}
