package main

import (
	"os"
	"strconv"

	"github.com/cmmc/cmmc/bench/internal/measure"
)

// handlerLoops are the workloads that exceptions/README.md defines. Each sums the numbers from 1 to n, and
// 1 for each iteration that does not throw.
var handlerLoops = []struct {
	name       string
	n, returns int64
}{{"enter", 2e8, 2e8}, {"throw", 2e8, 0}, {"local", 2e8, 1e8}, {"chain", 5e7, 0}, {"deep", 2e7, 0}}

func (b *bench) exceptions() error {
	peer, err := os.ReadFile("exceptions/peer.ml")
	if err != nil {
		return err
	}
	if err := os.WriteFile(b.temporary("peer.ml"), peer, 0o666); err != nil {
		return err
	}
	if err := execute(b.words("ocamlopt -O3 -unsafe -inline 200 @/peer.ml -o @/ocaml")...); err != nil {
		return err
	}
	if err := execute(b.compileCommand("exceptions/exceptions.cmm", "-o", b.temporary("ours"))...); err != nil {
		return err
	}
	table := measure.NewTable(b.out, "ns per iteration", "cmmc", "OCaml", "speed-up")
	for _, loop := range handlerLoops {
		if !b.only.MatchString(loop.name) {
			continue
		}
		job := func(program string) measure.Job {
			sum := strconv.FormatInt(loop.n*(loop.n+1)/2+loop.returns, 10)
			return func() (measure.Cost, error) {
				return runPrinting(sum+"\n", b.temporary(program), loop.name, strconv.FormatInt(loop.n, 10))
			}
		}
		results := measure.Race(b.runs, job("ours"), job("ocaml"))
		if b.succeeded(results[0].Err) && b.succeeded(results[1].Err) {
			times := []float64{float64(results[0].CPU) / float64(loop.n), float64(results[1].CPU) / float64(loop.n)}
			table.Row(comparison(loop.name, times, []bool{false, true}, 2)...)
		}
	}
	return nil
}
