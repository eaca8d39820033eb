//go:build linux

package loader

// How many registers Go passes arguments and results in.
const (
	goIntRegisters   = 9
	goFloatRegisters = 15
)

// flushCode does nothing: amd64 keeps its instruction cache coherent.
func flushCode(start, size uintptr) {}
