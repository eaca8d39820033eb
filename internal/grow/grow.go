// Package grow lengthens and reuses the slices on the compiler's hot paths. They may become huge, and
// append would then copy them many times.
package grow

// Extend adds a zero element for the caller to fill in place: the processor stalls on copying a
// struct that has just been built field by field.
func Extend[T any](s *[]T) *T {
	n := len(*s)
	if n == cap(*s) {
		*s = append(make([]T, 0, 2*n+16), *s...)
	}
	*s = (*s)[:n+1]
	(*s)[n] = *new(T)
	return &(*s)[n]
}

// Append is append that doubles the capacity.
func Append[T any](s []T, item T) []T {
	*Extend(&s) = item
	return s
}

// Emptied returns s with no elements and room for n, in the same storage if that has it.
func Emptied[T any](s []T, n int) []T {
	if n > cap(s) {
		return make([]T, 0, n+n/4)
	}
	return s[:0]
}

// Cleared is like Emptied, with n zero elements.
func Cleared[T any](s []T, n int) []T {
	if n > cap(s) {
		return Emptied(s, n)[:n]
	}
	s = s[:n]
	clear(s)
	return s
}

// Filled is like Cleared, with every element set to x.
func Filled[T any](s []T, n int, x T) []T {
	s = Emptied(s, n)[:n]
	for i := range s {
		s[i] = x
	}
	return s
}

// Padded returns s with at least n elements, of which the new ones are zero.
func Padded[T any](s []T, n int) []T {
	if n > len(s) {
		s = append(s, make([]T, n-len(s))...)
	}
	return s
}
