// Package round aligns sizes and offsets.
package round

// Up rounds n up to a multiple of a power of two. A multiple of 0 counts as 1.
func Up[T ~int | ~int32 | ~int64 | ~uintptr](n, multiple T) T {
	mask := max(multiple, 1) - 1
	return (n + mask) &^ mask
}
