// Package measure times commands against each other and prints tables of the results.
package measure

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"os/exec"
	"strings"
	"syscall"
	"time"
	"unicode/utf8"
)

// Cost is what one run of a command took.
type Cost struct {
	Wall, CPU time.Duration
	Memory    int64 // peak resident bytes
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
					cost = Cost{min(cost.Wall, best.Wall), min(cost.CPU, best.CPU), min(cost.Memory, best.Memory)}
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

// Number formats a figure for a table, or a dash if it is NaN.
func Number(value float64, decimals int) string {
	if math.IsNaN(value) {
		return "-"
	}
	return fmt.Sprintf("%.*f", decimals, value)
}

// Table prints Markdown, a row at a time, with the first column to the left and others to the right.
type Table struct {
	out    io.Writer
	widths []int
}

// NewTable prints the headings.
func NewTable(out io.Writer, headings ...string) *Table {
	t := &Table{out: out}
	rules := make([]string, len(headings))
	for i, heading := range headings {
		width, end := max(utf8.RuneCountInString(heading), 7), ":"
		if i == 0 {
			width, end = max(width, 22), "-"
		}
		t.widths = append(t.widths, width)
		rules[i] = strings.Repeat("-", width-1) + end
	}
	fmt.Fprintln(out)
	t.Row(headings...)
	t.Row(rules...)
	return t
}

// Row prints a row; cells left out at its end are empty.
func (t *Table) Row(cells ...string) {
	cells = append(cells, make([]string, len(t.widths)-len(cells))...)
	fmt.Fprintf(t.out, "| %-*s |", t.widths[0], cells[0])
	for i := 1; i < len(cells); i++ {
		fmt.Fprintf(t.out, " %*s |", t.widths[i], cells[i])
	}
	fmt.Fprintln(t.out)
}
