//go:build linux

package loader

// How many registers Go passes arguments and results in.
const (
	goIntRegisters   = 16
	goFloatRegisters = 16
)

// flushCode makes instructions that were just written visible to the instruction cache.
func flushCode(start, size uintptr)
