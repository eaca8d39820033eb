package opt

import (
	"github.com/cmmc/cmmc/lower/cost"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Target is what the passes know of the target.
type Target struct {
	ssa.VectorUnit
	Costs *cost.Model
	Pairs bool // as in mach.Addressing
}
