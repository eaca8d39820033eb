// Package measure times commands against each other and prints tables of the results.
package measure

import (
	"bytes"
	"fmt"
	"math"
	"os/exec"
	"syscall"
	"time"
)

// Cost is what one run of a command took.
type Cost struct {
	Wall, CPU time.Duration
	Memory    int64         // peak resident bytes
	Pause     time.Duration // the longest, for a program that reports it
}

// Run runs cmd, which must succeed, and returns its standard output and its cost.
func Run(cmd *exec.Cmd) (string, Cost, error) {
	var stdout, stderr bytes.Buffer
	if cmd.Stdout == nil {
		cmd.Stdout = &stdout
	}
	cmd.Stderr = &stderr
	start := time.Now()
	if err := cmd.Run(); err != nil {
		return "", Cost{}, fmt.Errorf("%s: %w\n%.2000s", cmd, err, &stderr)
	}
	state := cmd.ProcessState
	return stdout.String(), Cost{
		Wall:   time.Since(start),
		CPU:    state.UserTime() + state.SystemTime(),
		Memory: state.SysUsage().(*syscall.Rusage).Maxrss << 10,
	}, nil
}

// Job is something to time. It is run several times, and may fail.
type Job func() (Cost, error)

// Result is the least of each cost that a job had, or the first error that it gave.
type Result struct {
	Cost
	Err error
}

// Race runs the jobs in turn, that many times, so that all meet the same noise.
func Race(runs int, jobs ...Job) []Result {
	results := make([]Result, len(jobs))
	for run := range runs {
		for i, job := range jobs {
			if best := results[i]; best.Err == nil {
				cost, err := job()
				if run > 0 {
					cost = Cost{min(cost.Wall, best.Wall), min(cost.CPU, best.CPU), min(cost.Memory, best.Memory), min(cost.Pause, best.Pause)}
				}
				results[i] = Result{cost, err}
			}
		}
	}
	return results
}

// GeometricMean is NaN for no values.
func GeometricMean(values []float64) float64 {
	var sum float64
	for _, v := range values {
		sum += math.Log(v)
	}
	return math.Exp(sum / float64(len(values)))
}
