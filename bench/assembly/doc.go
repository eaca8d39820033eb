// Package assembly compares examples/kernels with Go assembly that was written by hand.
package assembly
