package main

import (
	"fmt"
	"os/exec"
	"slices"

	"github.com/cmmc/cmmc/bench/internal/measure"
)

func command(args ...string) *exec.Cmd { return exec.Command(args[0], args[1:]...) }

func execute(args ...string) error {
	_, _, err := measure.Run(command(args...))
	return err
}

// timed is a job that runs the command lines one after another.
func timed(lines ...[]string) measure.Job {
	return func() (total measure.Cost, err error) {
		for _, line := range lines {
			_, cost, err := measure.Run(command(line...))
			if err != nil {
				return total, err
			}
			total = measure.Cost{Wall: total.Wall + cost.Wall, CPU: total.CPU + cost.CPU, Memory: max(total.Memory, cost.Memory)}
		}
		return total, nil
	}
}

// runPrinting runs a command line, which may start with variables, and checks that it prints want.
func runPrinting(want string, line ...string) (measure.Cost, error) {
	got, cost, err := measure.Run(command(slices.Concat([]string{"timeout", "300", "env"}, line)...))
	if err == nil && got != want {
		err = fmt.Errorf("%s printed %.200q, not %.200q", line, got, want)
	}
	return cost, err
}
