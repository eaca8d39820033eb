package primitive

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
)

// A multiversion procedure gets a copy for each of the machine's Versions, and itself starts by jumping to the best
// copy that the processor can run. The processor is asked once. A copy calls the copies of its own kind directly.

// addVersions makes the copies.
func (x *expander) addVersions() {
	x.copies = map[ir.SymbolID][]ir.SymbolID{}
	first := len(x.m.Procs)
	for _, p := range x.m.Procs[:first] {
		for i := 0; p.Hints.Has(ir.Multiversion) && i < len(x.base.Versions); i++ {
			version := *p
			version.Version, version.Export = uint8(i+1), nil
			x.addProc(x.m.Symbols[p.Symbol].Name+"."+x.base.Versions[i].Name, &version)
			x.copies[p.Symbol] = append(x.copies[p.Symbol], version.Symbol)
		}
	}
	for _, p := range x.m.Procs[first:] {
		p.Exprs, p.Calls = slices.Clip(p.Exprs), slices.Clone(p.Calls)
		for i := range p.Calls {
			target := p.Exprs[p.Calls[i].Target]
			if target.Kind == ir.ExprSymbol && x.copies[target.Symbol()] != nil && x.m.Proc(target.Symbol()).Export == nil {
				p.Calls[i].Target = p.AddExpr(ir.SymbolExpr(x.copies[target.Symbol()][p.Version-1]))
			}
		}
	}
}

// choosesVersion is false for a procedure that passes vectors of the best width, since only its own kind calls it.
func (x *expander) choosesVersion(p *ir.Proc) bool {
	if !p.Hints.Has(ir.Multiversion) || x.copies[p.Symbol] == nil {
		return false
	}
	hasBestWidth := func(id ir.LocalID) bool { return p.Locals[id].Type.HasBestWidth() }
	return !slices.ContainsFunc(p.Params, hasBestWidth) && !slices.ContainsFunc(p.Results, ir.Type.HasBestWidth)
}

func (b *builder) jumpToVersion() {
	const asked = 1 << 63
	if b.features == 0 {
		b.features = b.addData("cmmc.features", ir.BSS, ir.WordSize, ir.Item{Kind: ir.ItemZeros, Value: ir.WordSize})
	}
	locals, values := b.results(ir.I64)
	features := values[0]
	b.assign(locals[0], b.load(ir.I64, b.symbol(b.features)))
	b.rarely(b.opConst(ir.Eq, features, 0), func() {
		b.emitCall(ir.Stmt{Kind: ir.StmtPrim}, ir.Call{Prim: ir.PrimFeatures, Results: locals})
		b.store(b.symbol(b.features), b.opConst(ir.Or, features, asked))
	})
	for i, version := range slices.Backward(b.copies[b.p.Symbol]) {
		needs, runs, next := b.base.Versions[i].Needs, b.newLabel(), b.newLabel()
		b.branch(b.opConst(ir.Eq, b.opConst(ir.And, features, needs), needs), ir.NoGuess, runs, next)
		b.place(runs)
		b.jumpWithParams(b.symbol(version))
		b.place(next)
	}
}

// jumpWithParams passes the procedure's own arguments on.
func (b *builder) jumpWithParams(target value) {
	var args []value
	for _, param := range b.p.Params {
		args = append(args, b.local(param))
	}
	b.emitCall(ir.Stmt{Kind: ir.StmtJump}, ir.Call{Target: target, Args: args})
}
