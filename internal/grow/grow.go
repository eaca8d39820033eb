// Package grow lengthens the slices on the compiler's hot paths. They may become huge, and append
// would then copy them many times.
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
