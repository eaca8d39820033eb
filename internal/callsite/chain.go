//go:build amd64 || arm64

package callsite

// readChain starts at its caller's frame, and leaves zeros past the end of the stack.
//
//go:noescape
func readChain(c *chain)
