//go:build !amd64 && !arm64

package callsite

import "runtime"

// readChain is slower here, where Go keeps no frame pointers.
func readChain(c *chain) { runtime.Callers(3, c[:]) }
