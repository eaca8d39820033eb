package main

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"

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

// runAlone runs a command line, which may start with variables, and returns what it printed. Linux
// counts our own memory in the peak of a child that we start, so GNU time, which is small, starts it.
func (b *bench) runAlone(line ...string) (string, measure.Cost, error) {
	report := b.temporary("peak-memory")
	out, cost, err := measure.Run(command(slices.Concat([]string{"timeout", "300", "time", "-f", "%M", "-o", report, "env"}, line)...))
	if err != nil {
		return "", cost, err
	}
	text, err := os.ReadFile(report)
	if err != nil {
		return "", cost, err
	}
	kibibytes, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64)
	cost.Memory = kibibytes << 10
	return out, cost, err
}

// consensus is what the first of several builds of one program printed.
type consensus struct{ name, output string }

// check returns an error unless the named build printed what the first did.
func (c *consensus) check(name, output string) error {
	if c.name == "" {
		*c = consensus{name, output}
	}
	if output != c.output {
		return fmt.Errorf("%s printed %.200q, but %s printed %.200q", name, output, c.name, c.output)
	}
	return nil
}
