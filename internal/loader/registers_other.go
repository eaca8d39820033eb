//go:build !amd64

package loader

// How many registers Go passes arguments and results in, on arm64. Other processors keep to the same limits.
const (
	goIntRegisters   = 16
	goFloatRegisters = 16
)
