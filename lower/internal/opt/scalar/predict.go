package scalar

import (
	"github.com/cmmc/cmmc/lower/internal/analysis/branches"
	"github.com/cmmc/cmmc/lower/internal/opt"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Predict estimates the probabilities of branches, which then stay with them through the other passes.
func Predict(o *opt.Optimizer) ssa.Change {
	branches.Predict(o.Func)
	return ssa.Unchanged
}
