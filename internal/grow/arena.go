package grow

import "unsafe"

// maxChunk is the most bytes that an arena allocates ahead of need.
const maxChunk = 128 << 10

// Arena hands out slices with no spare capacity from shared chunks, which grow with its use.
type Arena[T any] struct {
	free []T
	used int
}

// Make returns n zero elements, or nil for none.
func (a *Arena[T]) Make(n int) []T {
	if n == 0 {
		return nil
	}
	a.used += n
	if n > len(a.free) {
		most := maxChunk / int(unsafe.Sizeof(a.free[0]))
		if n > most/4 {
			return make([]T, n)
		}
		a.free = make([]T, min(a.used, most))
	}
	made := a.free[:n:n]
	a.free = a.free[n:]
	return made
}

// Keep returns a copy of items.
func (a *Arena[T]) Keep(items ...T) []T {
	kept := a.Make(len(items))
	copy(kept, items)
	return kept
}

// Take is Keep for scratch space. If that is long, Take does not copy it, but leaves nil in its place.
func (a *Arena[T]) Take(scratch *[]T) []T {
	items := *scratch
	if len(items)*int(unsafe.Sizeof(items[0])) < 2*maxChunk {
		return a.Keep(items...)
	}
	*scratch = nil
	return items[:len(items):len(items)]
}
