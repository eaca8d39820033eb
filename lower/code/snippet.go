package code

import (
	"slices"
	"sync"

	"github.com/cmmc/cmmc/internal/object"
)

// Snippet returns a function that gives a few instructions for the linker, which write adds through a
// new backend. They are encoded once, when they are first wanted.
func Snippet[Backend Resolver](newBackend func(*Buffer) Backend, write func(Backend)) func() object.Snippet {
	return sync.OnceValue(func() object.Snippet {
		var buffer Buffer
		buffer.Reset()
		backend := newBackend(&buffer)
		write(backend)
		var c Code
		buffer.Finish(backend, &c)
		return object.Snippet{Code: slices.Clip(c.Bytes), Relocs: slices.Clip(c.Relocs)}
	})
}
