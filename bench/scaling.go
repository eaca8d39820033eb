package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"

	"github.com/cmmc/cmmc/bench/internal/measure"
)

// shape is a kind of program that can be written at any size.
type shape struct {
	name  string
	n     int // the smaller of the two sizes measured
	write func(b *bench, file string, n int) error
}

var shapes = []shape{
	{"statements", 10_000, func(b *bench, file string, n int) error { return b.genprog(file, 1, n) }},
	{"chained blocks", 10_000, printed(chainedBlocks)},
	{"nested loops", 300, printed(nestedLoops)},
	{"switch cases", 1000, printed(switchCases)},
	{"live values", 1000, printed(liveValues)},
	{"procedures", 10_000, printed(procedures)},
	{"data words", 100_000, printed(dataWords)},
}

func (b *bench) scaling() error {
	fmt.Fprintf(b.out, "\ncmmc compile -c at sizes n and 10n: CPU time and peak memory, the least of %d runs.\n", b.runs)
	table := measure.NewTable(b.out, "shape", "n", "ms at n", "ms at 10n", "growth", "MiB at n", "MiB at 10n", "growth")
	for _, s := range shapes {
		if !b.only.MatchString(s.name) {
			continue
		}
		var jobs []measure.Job
		for _, n := range [...]int{s.n, 10 * s.n} {
			file := b.temporary(fmt.Sprintf("shape%d.cmm", n))
			if err := s.write(b, file, n); err != nil {
				return err
			}
			jobs = append(jobs, timed(append([]string{"timeout", "120"},
				b.compileCommand("-c", file, "-o", b.temporary("shape.o"))...)))
		}
		results := measure.Race(b.runs, jobs...)
		small, large := results[0], results[1]
		if err := errors.Join(small.Err, large.Err); err != nil {
			b.succeeded(fmt.Errorf("%s: %w", s.name, err))
			table.Row(s.name, strconv.Itoa(s.n))
			continue
		}
		table.Row(s.name, strconv.Itoa(s.n),
			measure.Number(1e3*small.CPU.Seconds(), 0), measure.Number(1e3*large.CPU.Seconds(), 0), measure.Ratio(large.CPU, small.CPU),
			small.Mebibytes(), large.Mebibytes(), measure.Ratio(large.Memory, small.Memory))
	}
	return nil
}

func printed(program func(w io.Writer, n int)) func(*bench, string, int) error {
	return func(_ *bench, file string, n int) error {
		f, err := os.Create(file)
		if err != nil {
			return err
		}
		w := bufio.NewWriter(f)
		fmt.Fprintln(w, `#include "Cmm.h"`)
		program(w, n)
		return errors.Join(w.Flush(), f.Close())
	}
}

func chainedBlocks(w io.Writer, n int) {
	fmt.Fprintln(w, "f(W_ p, W_ x) {")
	for i := range n {
		fmt.Fprintf(w, "if (W_[p + %d] > x) { x = x * 3 + %d; W_[p] = x; }\n", 8*(i%64), i)
	}
	fmt.Fprintln(w, "return (x); }")
}

func nestedLoops(w io.Writer, n int) {
	fmt.Fprintln(w, "f(W_ p, W_ x) {")
	for i := range n {
		fmt.Fprintf(w, "W_ i%d; i%[1]d = 0; loop%[1]d: x = x + W_[p + 8 * i%[1]d];\n", i)
	}
	for i := n - 1; i >= 0; i-- {
		fmt.Fprintf(w, "i%d = i%[1]d + 1; if (i%[1]d < W_[p]) { goto loop%[1]d; }\n", i)
	}
	fmt.Fprintln(w, "return (x); }")
}

func switchCases(w io.Writer, n int) {
	fmt.Fprintf(w, "f(W_ p, W_ x) { again: p = p + 8; switch [0 .. %d] (W_[p]) {\n", n)
	for i := range n {
		fmt.Fprintf(w, "case %d: { x = x * %d + W_[p + 8]; goto again; }\n", i, 2*i+3)
	}
	fmt.Fprintln(w, "default: { return (x); } } }")
}

func liveValues(w io.Writer, n int) {
	fmt.Fprintln(w, "f(W_ p, W_ x) {")
	for i := range n {
		fmt.Fprintf(w, "W_ v%d; v%[1]d = W_[p + %d];\n", i, 8*i)
	}
	fmt.Fprintln(w, "again: (x) = call (W_[p])(x);")
	for i := range n {
		fmt.Fprintf(w, "v%d = v%[1]d + (v%d ^ x);\n", i, (i*7+1)%n)
	}
	fmt.Fprintln(w, "if (x != 0) { goto again; }")
	for i := range n {
		fmt.Fprintf(w, "W_[p + %d] = v%d;\n", 8*i, i)
	}
	fmt.Fprintln(w, "return (x); }")
}

func procedures(w io.Writer, n int) {
	fmt.Fprintln(w, "p0(W_ x) { return (x); }")
	for i := 1; i < n; i++ {
		fmt.Fprintf(w, "p%d(W_ x) { if (x < %[1]d) { return (x + 1); } (x) = call p%d(x - 1); jump p%d(x * 3); }\n", i, i/2, i-1)
	}
}

func dataWords(w io.Writer, n int) {
	fmt.Fprintln(w, `section "data" { table:`)
	for i := 0; i < n; i += 2 {
		fmt.Fprintf(w, "W_ %d; W_ table + %d;\n", i*7919, 8*i)
	}
	fmt.Fprintln(w, "}")
}
