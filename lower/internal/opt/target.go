package opt

import "github.com/cmmc/cmmc/lower/ssa"

// Target is what the vector passes know of the target.
type Target struct {
	ssa.VectorUnit
	Pairs bool // as in mach.Addressing
}
