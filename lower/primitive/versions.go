package primitive

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
)

// A multiversion procedure is copied for the machine and for each of its Versions. What is left under its own name
// only goes on to the best copy that the processor can run. The processor is asked once, and a copy calls the copies
// for the same machine directly.

// addVersions makes the copies.
func (x *expander) addVersions() {
	if len(x.base.Versions) == 0 {
		return
	}
	x.copies = map[ir.SymbolID][]ir.SymbolID{}
	for i, p := range x.m.Procs {
		if p.Hints.Has(ir.Multiversion) {
			x.m.Procs[i] = x.copyForVersions(p)
		}
	}
	for _, p := range x.m.Procs {
		if p.Hints.Has(ir.Multiversion) {
			x.callSameVersion(p)
		}
	}
}

// copyForVersions returns what takes the place of p. That is the first copy if p passes vectors of the best
// width, since only copies for the same machine can call it, and otherwise a procedure for addDispatchers to fill.
func (x *expander) copyForVersions(p *ir.Proc) *ir.Proc {
	add := func(version int, name string) {
		own := *p
		own.Version = uint8(version)
		x.addProc(x.m.Symbols[p.Symbol].Name+"."+name, &own)
		x.copies[p.Symbol] = append(x.copies[p.Symbol], own.Symbol)
	}
	replacement := &ir.Proc{Symbol: p.Symbol, Pos: p.Pos, End: p.End, Checks: p.Checks, Layout: p.Layout, Display: p.Display}
	hasBestWidth := func(id ir.LocalID) bool { return p.Locals[id].Type.HasBestWidth() }
	if slices.ContainsFunc(p.Params, hasBestWidth) || slices.ContainsFunc(p.Results, ir.Type.HasBestWidth) {
		replacement, x.copies[p.Symbol] = new(*p), []ir.SymbolID{p.Symbol}
	} else {
		add(0, "base")
		x.dispatchers = append(x.dispatchers, replacement)
	}
	for i, version := range x.base.Versions {
		add(i+1, version.Name)
	}
	return replacement
}

func (x *expander) callSameVersion(p *ir.Proc) {
	p.Exprs, p.Calls = slices.Clip(p.Exprs), slices.Clone(p.Calls)
	for i := range p.Calls {
		if call := &p.Calls[i]; call.Target != 0 && p.Exprs[call.Target].Kind == ir.ExprSymbol {
			if copies := x.copies[p.Exprs[call.Target].Symbol()]; copies != nil {
				call.Target = p.AddExpr(ir.SymbolExpr(copies[p.Version]))
			}
		}
	}
}

// addDispatchers follows the rewriting of the copies, which may have made C functions of them.
func (x *expander) addDispatchers() {
	if len(x.dispatchers) == 0 {
		return
	}
	known := x.addData("cmmc.features", ir.BSS, ir.WordSize, ir.Item{Kind: ir.ItemZeros, Value: ir.WordSize})
	for _, p := range x.dispatchers {
		x.selectMachine(p)
		x.builder(p).dispatch(known, x.copies[p.Symbol])
	}
}

// dispatch takes the symbol of a word that is 0 until the processor has been asked.
func (b *builder) dispatch(known ir.SymbolID, copies []ir.SymbolID) {
	const asked = 1 << 63
	first := b.m.Proc(copies[0])
	b.p.Style, b.p.ParamPlaces, b.p.Results = first.Style, first.ParamPlaces, first.Results
	var args []value
	for _, param := range first.Params {
		args = append(args, b.param(first.Locals[param].Type))
	}
	transfer := func(to ir.SymbolID) {
		if first.Style != ir.CEntry {
			b.emitCall(ir.Stmt{Kind: ir.StmtJump}, ir.Call{Target: b.symbol(to), Args: args})
			return
		}
		locals, results := b.results(first.Results...)
		b.emitCall(ir.Stmt{Kind: ir.StmtCCall}, ir.Call{Target: b.symbol(to), Args: args, Places: first.ParamPlaces, Results: locals})
		b.ret(results...)
	}

	locals, values := b.results(ir.I64)
	features := values[0]
	b.assign(locals[0], b.load(ir.I64, b.symbol(known)))
	b.rarely(b.opConst(ir.Eq, features, 0), func() {
		b.emitCall(ir.Stmt{Kind: ir.StmtPrim}, ir.Call{Prim: ir.PrimFeatures, Results: locals})
		b.store(b.symbol(known), b.opConst(ir.Or, features, asked))
	})
	for i, version := range slices.Backward(b.base.Versions) {
		runs, next := b.newLabel(), b.newLabel()
		b.branch(b.opConst(ir.Eq, b.opConst(ir.And, features, version.Needs), version.Needs), ir.Likely, runs, next)
		b.place(runs)
		transfer(copies[i+1])
		b.place(next)
	}
	transfer(copies[0])
}
