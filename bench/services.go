package main

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/cmmc/cmmc/bench/internal/measure"
)

// serviceSizes gives the N of each service. services/README.md says what it means.
var serviceSizes = map[string]int{
	"cache":    300_000,
	"array":    1_000_000,
	"buffers":  50_000,
	"events":   700_000,
	"devices":  500,
	"pipeline": 3_000_000,
	"lock":     100_000,
	"timeouts": 2_000,
	"loopback": 2_000,
	"foreign":  5_000,

	"persistent": 500_000,
	"sessions":   750_000,
	"fanout":     5_000,
	"broadcast":  150_000,
}

// serviceCores is how many cores each runtime is given. Nothing else is set.
const serviceCores = "2"

func (b *bench) services() error {
	fmt.Fprintf(b.out, "\nWall seconds, peak MiB and the longest pause in ms on %s cores, each the least of %d runs, and ratios to Go.\n",
		serviceCores, b.runs)
	sets, err := b.programSets("service", "services", ".cmm")
	if err != nil {
		return err
	}
	for _, set := range sets {
		table := measure.NewSummary(b.out, set.title,
			measure.Figure("cmmc s", 2), measure.Figure("Go s", 2), measure.Gain("speed"),
			measure.Figure("cmmc MiB", 0), measure.Figure("Go MiB", 0), measure.Overhead("memory"),
			measure.Figure("cmmc ms", 1), measure.Figure("Go ms", 1), measure.Overhead("pause"))
		for _, service := range set.kernels {
			row, err := b.raceService(service)
			b.succeeded(err)
			table.Row(service.name(), row...)
		}
		table.Finish()
	}
	return nil
}

func (b *bench) raceService(service kernel) ([]float64, error) {
	name := service.name()
	program, peer := b.temporary(name), b.temporary("services-go")
	cgo := "CGO_ENABLED=0" // which takes less memory
	if name == "foreign" {
		cgo = "CGO_ENABLED=1"
	}
	if err := execute("env", cgo, "go", "build", "-o", peer, "./services/peer"); err != nil {
		return nil, err
	}
	if err := execute(b.compileCommand(service.file(".cmm"), "-o", program)...); err != nil {
		return nil, err
	}
	n := strconv.Itoa(int(math.Ceil(float64(serviceSizes[name]) * b.scale)))
	var agreed consensus
	job := func(title string, line ...string) measure.Job {
		return func() (measure.Cost, error) {
			output, cost, err := b.runAlone(line...)
			if err != nil {
				return cost, err
			}
			var checksum string
			if _, err := fmt.Sscan(output, &checksum, &cost.Pause); err != nil {
				return cost, fmt.Errorf("%s printed %.200q: %w", title, output, err)
			}
			return cost, agreed.check(title, checksum)
		}
	}
	results := measure.Race(b.runs,
		job(name+" in Go", "GOMAXPROCS="+serviceCores, peer, name, n),
		job(name+" in Cmm", "CMMC_CAPABILITIES="+serviceCores, program, n))
	for _, result := range results {
		if result.Err != nil {
			return nil, result.Err
		}
	}
	theirs, ours := results[0], results[1]
	mebibytes := func(r measure.Result) float64 { return float64(r.Memory) / (1 << 20) }
	pause := func(r measure.Result) float64 { return float64(r.Pause) / float64(time.Millisecond) }
	return []float64{
		ours.Wall.Seconds(), theirs.Wall.Seconds(), theirs.Wall.Seconds() / ours.Wall.Seconds(),
		mebibytes(ours), mebibytes(theirs), mebibytes(ours) / mebibytes(theirs),
		pause(ours), pause(theirs), pause(ours) / pause(theirs),
	}, nil
}
