package opt

import (
	"github.com/cmmc/cmmc/lower/cost"
	"github.com/cmmc/cmmc/lower/lanes"
)

// Target is what the passes know of the target.
type Target struct {
	lanes.Unit
	Costs *cost.Model
	Pairs bool // as in mach.Addressing
}
