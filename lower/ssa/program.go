package ssa

import (
	"slices"

	"github.com/cmmc/cmmc/internal/escape"
	"github.com/cmmc/cmmc/internal/ir"
)

// Program is what a procedure can know of the program around it.
type Program struct {
	Labels []escape.Label // by symbol; only the optimiser needs them

	// RoundsToNearest says that nothing can change the rounding mode.
	RoundsToNearest bool
	// RunsAlone says that none of its code can run in a signal handler, or on a second thread.
	RunsAlone bool
}

// These C functions change the rounding mode, or give machine code that may.
var changesRounding = []string{"fesetround", "fesetenv", "fesetmode", "feupdateenv", "dlopen", "dlsym", "dlvsym"}

// These can run any address as a thread or as a signal handler.
var startsCode = []string{"clone", "syscall", "dlopen", "dlsym", "dlvsym"}

// DescribeWholeProgram says what follows if m is all of a program but for its start and the C library.
func DescribeWholeProgram(m *ir.Module) Program {
	names := func(functions []string) bool {
		return slices.ContainsFunc(m.Symbols, func(s ir.Symbol) bool {
			return s.Kind == ir.External && slices.Contains(functions, s.Name)
		})
	}
	program := Program{RoundsToNearest: !names(changesRounding), RunsAlone: !names(startsCode)}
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
