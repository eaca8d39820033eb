package ssa

import (
	"slices"

	"github.com/cmmc/cmmc/internal/callgraph"
	"github.com/cmmc/cmmc/internal/escape"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/libc"
)

// Program is what a procedure can know of the program around it.
type Program struct {
	Labels []escape.Label // by symbol; only the optimiser needs them
	// Summaries says what calls may do, or is nil. See [Func.SummaryOf].
	Summaries *callgraph.Summaries

	// RoundsToNearest says that nothing can change the rounding mode.
	RoundsToNearest bool
	// RunsAlone says that none of its code can run in a signal handler, or on a second thread.
	RunsAlone bool
}

// DescribeWholeProgram says what follows if m is all of a program but for its start and the C library.
func DescribeWholeProgram(m *ir.Module) Program {
	names := func(traits libc.Traits) bool {
		return slices.ContainsFunc(m.Symbols, func(s ir.Symbol) bool {
			return s.Kind == ir.External && libc.Is(s.Name, traits)
		})
	}
	program := Program{RoundsToNearest: !names(libc.ChangesRounding), RunsAlone: !names(libc.StartsCode)}
	for _, p := range m.Procs {
		program.RunsAlone = program.RunsAlone && p.Style != ir.CEntry
		for i := range p.Stmts {
			switch s := &p.Stmts[i]; {
			case s.Kind == ir.StmtCCall && p.Exprs[p.Calls[s.Index].Target].Kind != ir.ExprSymbol:
				program.RoundsToNearest = false
			case s.Kind == ir.StmtPrim && p.Calls[s.Index].Prim == ir.PrimSyscall:
				program.RunsAlone = false
			}
		}
	}
	return program
}
