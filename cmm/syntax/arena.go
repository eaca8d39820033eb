package syntax

import (
	"slices"
	"unsafe"
)

// maxChunk is the most bytes that an arena allocates ahead of need.
const maxChunk = 128 << 10

// arena hands out exact-size slices from shared chunks, which grow with the program.
type arena[T any] struct {
	free []T
	used int
}

// keep returns a copy of items that has no spare capacity.
func (a *arena[T]) keep(items ...T) []T {
	n := len(items)
	if n == 0 {
		return nil
	}
	a.used += n
	if n > len(a.free) {
		most := maxChunk / int(unsafe.Sizeof(items[0]))
		if n > most/4 {
			return slices.Clip(slices.Clone(items))
		}
		a.free = make([]T, min(a.used, most))
	}
	kept := a.free[:n:n]
	a.free = a.free[n:]
	copy(kept, items)
	return kept
}
