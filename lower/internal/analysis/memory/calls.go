package memory

import (
	"slices"

	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/ssa"
)

// CArgument is what a call passes as its integer argument number i, or 0.
func CArgument(f *ssa.Func, call *ssa.Value, i int) ssa.ID {
	if at := slices.Index(f.Calls[call.Aux].Ports, abi.NumberedPort(abi.Int, i)); at >= 0 {
		return f.Args(call)[at]
	}
	return 0
}
