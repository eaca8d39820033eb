//go:build linux

package loader

// flushCode does nothing: amd64 keeps its instruction cache coherent.
func flushCode(start, size uintptr) {}
