//go:build linux && (amd64 || arm64)

package loader

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// Go dies when it cannot map memory. So the loader refuses to take the last eighth of the mappings
// that Linux allows a process. To count them is slow, so it takes half of those left between counts.
var budget = struct {
	mu        sync.Mutex
	allowance int
	refusedAt time.Duration
}{allowance: 512}

const recountDelay = time.Second

var errNoMappings = errors.New("the process is running out of memory mappings (see vm.max_map_count)")

func takeMappings(n int) error {
	b := &budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.allowance < n {
		now := readClock(unix.CLOCK_MONOTONIC)
		if b.refusedAt != 0 && now-b.refusedAt < recountDelay {
			return errNoMappings
		}
		b.allowance = spareMappings() / 2
		if b.allowance < n {
			b.refusedAt = now
			return errNoMappings
		}
	}
	b.allowance -= n
	return nil
}

func returnMappings(n int) {
	budget.mu.Lock()
	defer budget.mu.Unlock()
	budget.allowance += n
}

// spareMappings assumes Linux's default limit, and none in use, where there is no /proc.
func spareMappings() int {
	limit := 65530
	setting, _ := os.ReadFile("/proc/sys/vm/max_map_count")
	_, _ = fmt.Sscan(string(setting), &limit)
	maps, _ := os.ReadFile("/proc/self/maps")
	return max(0, limit-limit/8-bytes.Count(maps, []byte("\n")))
}
