//go:build linux

package loader

// flushCode makes instructions that were just written visible to the instruction cache.
func flushCode(start, size uintptr)
