package memory

import (
	"slices"

	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/ssa"
)

// ReturnsTwice reports whether control may come back to a call later, by an edge that the graph lacks.
func ReturnsTwice(f *ssa.Func, call *ssa.Value) bool {
	return call.Op == ssa.Call && f.Calls[call.Aux].ReturnsTwice
}

// CArgument is what a call passes as its integer argument number i, or 0.
func CArgument(f *ssa.Func, call *ssa.Value, i int) ssa.ID {
	if at := slices.Index(f.Calls[call.Aux].Ports, abi.NumberedPort(abi.Int, i)); at >= 0 {
		return f.Args(call)[at]
	}
	return 0
}
