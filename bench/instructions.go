package main

import (
	"errors"
	"fmt"
	"os"
	"strconv"

	"github.com/cmmc/cmmc/bench/internal/measure"
)

func (b *bench) instructions() error {
	sets, err := b.kernelSets()
	if err != nil {
		return err
	}
	plugin := b.temporary("count.so")
	if err := execute("gcc", "-O2", "-shared", "-fPIC", "qemu/count.c", "-o", plugin); err != nil {
		return err
	}
	fmt.Fprintln(b.out, "\nMillions of arm64 instructions executed, libc's included.")
	for _, set := range sets {
		table := measure.NewTable(b.out, set.title, "cmmc", "gcc -O2", "cmmc / gcc")
		var ratios []float64
		for _, k := range set.kernels {
			ours, theirs, err := b.countBoth(k, plugin)
			if !b.succeeded(err) {
				table.Row(k.name())
				continue
			}
			ratios = append(ratios, ours/theirs)
			table.Row(k.name(), measure.Number(ours/1e6, 0), measure.Number(theirs/1e6, 0), measure.Number(ours/theirs, 2))
		}
		table.Row("geometric mean", "", "", measure.Number(measure.GeometricMean(ratios), 2))
	}
	return nil
}

func (b *bench) countBoth(k kernel, plugin string) (ours, theirs float64, err error) {
	program := b.temporary(k.name())
	peer, err := b.peerProgram("aarch64-linux-gnu-gcc", k)
	if err := errors.Join(err, execute(b.compileCommand("--target", "arm64", k.file(".cmm"), "-o", program)...)); err != nil {
		return 0, 0, err
	}
	if ours, err = count(k, program, plugin, program+".count"); err != nil {
		return 0, 0, err
	}
	theirs, err = count(k, peer, plugin, peer+".count")
	return ours, theirs, err
}

// count runs a program under qemu, unless the file of its count, which never varies, exists already.
func count(k kernel, program, plugin, file string) (float64, error) {
	text, _ := os.ReadFile(file)
	if len(text) == 0 {
		_, err := k.run("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "-plugin", plugin+",out="+file, program)
		if err != nil {
			return 0, errors.Join(err, os.RemoveAll(file))
		}
		if text, err = os.ReadFile(file); err != nil {
			return 0, err
		}
	}
	return strconv.ParseFloat(string(text), 64)
}
