package syntax

import "slices"

// maxChunk is the most elements that an arena allocates ahead of need.
const maxChunk = 1 << 14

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
		if n > maxChunk/4 {
			return slices.Clip(slices.Clone(items))
		}
		a.free = make([]T, min(a.used, maxChunk))
	}
	kept := a.free[:n:n]
	a.free = a.free[n:]
	copy(kept, items)
	return kept
}

// appendDoubling is append for a slice that may become huge, which append would copy many times.
func appendDoubling[T any](s []T, item T) []T {
	*extend(&s) = item
	return s
}

// extend adds an element, which may hold anything, for the caller to fill in place: copying a struct
// that was just built stalls the processor.
func extend[T any](s *[]T) *T {
	n := len(*s)
	if n == cap(*s) {
		*s = append(make([]T, 0, 2*n+16), *s...)
	}
	*s = (*s)[:n+1]
	return &(*s)[n]
}
