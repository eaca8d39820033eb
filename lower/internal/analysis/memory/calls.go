package memory

import (
	"slices"

	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/ssa"
)

// CFunction is the name of the C library's function that a value calls, if it does.
func CFunction(f *ssa.Func, call *ssa.Value) string {
	if call.Op != ssa.CCall {
		return ""
	}
	target := &f.Values[f.Args(call)[0]]
	if target.Op != ssa.Symbol {
		return ""
	}
	return f.Module.Symbols[target.Symbol()].LibraryName()
}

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
