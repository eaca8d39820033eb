package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/cmmc/cmmc/bench/internal/measure"
)

// vectorKernels are those of vectors/driver.c, each with the rounds that take about a fifth of a second.
var vectorKernels = []struct {
	name   string
	rounds int
}{
	{"csv", 60_000}, {"json", 50_000}, {"utf8", 200_000}, {"base64", 300_000}, {"crc32c", 60_000},
	{"dot-floats", 2_500_000}, {"dot-shorts", 2_500_000}, {"matrix", 50_000},
}

// vectors compares examples/vectors with the same kernels in intrinsics: by time on amd64, and by instructions on arm64.
func (b *bench) vectors() error {
	const cross = "aarch64-linux-gnu-gcc"
	ours, err := b.vectorProgram("amd64", "gcc")
	oursOnArm, armErr := b.vectorProgram("arm64", cross)
	programs, plugin, neon := []string{ours}, b.temporary("count.so"), b.temporary("neon")
	err = errors.Join(err, armErr, execute("gcc", "-O2", "-shared", "-fPIC", "qemu/count.c", "-o", plugin),
		b.withVectorDriver(cross, neon, "-march=armv8.1-a+crypto", "vectors/neon.c"))
	for _, peer := range b.selected("gcc", "clang") {
		programs = append(programs, b.temporary("avx2-"+peer))
		err = errors.Join(err, b.withVectorDriver(peer, programs[len(programs)-1], "-march=x86-64-v3", "-mpclmul", "vectors/avx2.c"))
	}
	if err != nil {
		return err
	}
	fmt.Fprintf(b.out, "\nCPU seconds, the least of %d runs, beside the better peer; and arm64 instructions, as a multiple of gcc's.\n", b.runs)
	table := measure.NewSummary(b.out, "kernel", measure.Figure("cmmc", 3), measure.Figure("intrinsics", 3), measure.Gain("speed"),
		measure.Overhead("arm64 instructions"))
	for _, k := range vectorKernels {
		if !b.only.MatchString(k.name) {
			continue
		}
		own, peer, err := b.raceVectors(programs, k.name, k.rounds)
		var agreed consensus
		ownCount, ownErr := countRounds(oursOnArm, plugin, k.name, &agreed)
		peerCount, peerErr := countRounds(neon, plugin, k.name, &agreed)
		if b.succeeded(errors.Join(err, ownErr, peerErr)) {
			table.Row(k.name, own, peer, peer/own, ownCount/peerCount)
		}
	}
	table.Finish()
	return nil
}

func (b *bench) vectorProgram(target, compiler string) (string, error) {
	sources, err := filepath.Glob("../examples/vectors/*.cmm")
	program := b.temporary("vectors-" + target)
	flags := []string{"-c", "--target", target, "--header", b.temporary("kernels.h"), "-o", program + ".o"}
	if err := errors.Join(err, execute(b.compileCommand(append(flags, sources...)...)...)); err != nil {
		return "", err
	}
	return program, b.withVectorDriver(compiler, program, program+".o")
}

func (b *bench) withVectorDriver(compiler, program string, args ...string) error {
	return execute(slices.Concat([]string{compiler, "-O3", "-I", b.scratch, "-o", program, "vectors/driver.c"}, args, []string{"-lm"})...)
}

// raceVectors gives the time of the first program, and the least of the others'.
func (b *bench) raceVectors(programs []string, name string, rounds int) (own, peer float64, err error) {
	var agreed consensus
	var jobs []measure.Job
	for _, program := range programs {
		jobs = append(jobs, func() (measure.Cost, error) {
			output, cost, err := measure.Run(command(program, name, strconv.Itoa(rounds)))
			return cost, errors.Join(err, agreed.check(program, output))
		})
	}
	results := measure.Race(b.runs, jobs...)
	peer, err = math.Inf(1), results[0].Err
	for _, result := range results[1:] {
		peer, err = min(peer, result.CPU.Seconds()), errors.Join(err, result.Err)
	}
	return results[0].CPU.Seconds(), peer, err
}

// countRounds gives the instructions of some rounds of a kernel under qemu, without those of the driver.
func countRounds(program, plugin, name string, agreed *consensus) (float64, error) {
	var counts [2]float64
	var output string
	for i, rounds := range [...]string{"1", "11"} {
		file := program + ".count"
		var err error
		output, _, err = measure.Run(command("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "-plugin", plugin+",out="+file, program, name, rounds))
		text, readErr := os.ReadFile(file)
		if err := errors.Join(err, readErr); err != nil {
			return 0, err
		}
		if counts[i], err = strconv.ParseFloat(string(text), 64); err != nil {
			return 0, err
		}
	}
	return counts[1] - counts[0], agreed.check(program, output)
}
