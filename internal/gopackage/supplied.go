package gopackage

import (
	_ "embed" // for suppliedText
	"slices"
	"sync"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/syntax"
)

//go:embed supplied.cmm
var suppliedText string

// supplied has the procedures that stand for the C functions on which primitives rely.
var supplied = sync.OnceValue(func() *ir.Module {
	parsed, err := syntax.Parse([]syntax.File{{Name: "supplied.cmm", Text: suppliedText}}, syntax.Config{})
	if err == nil {
		err = ir.Check(parsed.Module)
	}
	if err != nil {
		panic(err)
	}
	return parsed.Module
})

// suppliedProc returns nil if there is none for the function.
func suppliedProc(m *ir.Module, function *ir.Symbol) *ir.Proc {
	for _, p := range m.Procs {
		if symbol := &m.Symbols[p.Symbol]; function.Kind == ir.External && symbol.Name == function.Name && !symbol.Static {
			return p
		}
	}
	return nil
}

// isSupplied reports whether a supplied procedure can take a C call.
func isSupplied(function *ir.Symbol, caller *ir.Proc, call *ir.Call) bool {
	p := suppliedProc(supplied(), function)
	if p == nil || call.Safety != ir.Unsafe || len(call.Structs) > 0 {
		return false
	}
	isAlike := func(t, u ir.Type) bool { return t == u || !t.IsFloatOrVector() && !u.IsFloatOrVector() }
	return slices.EqualFunc(call.Args, p.Params, func(arg ir.ExprID, param ir.LocalID) bool {
		return isAlike(caller.Exprs[arg].Type, p.Locals[param].Type)
	}) && (len(call.Results) == 0 || isAlike(caller.Locals[call.Results[0]].Type, p.Results[0]))
}
