package primitive

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
)

// Each mention of a thread-local symbol becomes a C call that finds its address. No pass moves or merges those, and
// a thread cannot change OS threads between one and the access that it serves.

func (x *expander) isThreadLocal(e ir.Expr) bool {
	return e.Kind == ir.ExprSymbol && x.m.Symbols[e.Symbol()].ThreadLocal
}

func (x *expander) expandThreadLocals(old *ir.Proc) *ir.Proc {
	if !slices.ContainsFunc(old.Exprs, x.isThreadLocal) {
		return old
	}
	b := x.restart(old)
	b.p.Exprs = slices.Clone(old.Exprs)
	for _, s := range old.Stmts {
		b.standAt(&s)
		control := s.X
		s.X, s.Y = b.locate(s.X), b.locate(s.Y)
		if s.IsTransfer() && s.X != control {
			s.X = b.hold(s.X) // since a loop's poll comes just before its branch
		}
		if !s.HasCall() {
			b.emit(s)
			continue
		}
		c := old.Calls[s.Index]
		if x.isThreadLocal(old.Exprs[c.Word]) {
			b.errors.Errorf(s.Pos, "the address of thread-local data is no constant")
		}
		c.Target, c.Args, c.Frame = b.locate(c.Target), b.locateAll(c.Args), b.locateAll(c.Frame)
		b.emitCall(s, c)
	}
	for i, e := range b.p.Exprs[:len(old.Exprs)] {
		if x.isThreadLocal(e) {
			b.p.Exprs[i] = ir.ConstExpr(ir.I64, 0) // no statement refers to it now
		}
	}
	return b.p
}

func (b *builder) locateAll(values []value) []value {
	located := slices.Clone(values)
	for i, v := range values {
		located[i] = b.locate(v)
	}
	return located
}

// locate returns v with the result of a call in place of each thread-local symbol.
func (b *builder) locate(v value) value {
	e := b.p.Exprs[v]
	if b.isThreadLocal(e) {
		return b.callC(ir.I64, b.symbol(b.locator(e.Symbol())))
	}
	return b.p.MapOperands(v, b.locate)
}

func (x *expander) locator(variable ir.SymbolID) ir.SymbolID {
	if x.locators == nil {
		x.locators = map[ir.SymbolID]ir.SymbolID{}
	}
	if x.locators[variable] == 0 {
		s := x.m.Symbols[variable]
		x.locators[variable] = x.m.AddSymbol(ir.Symbol{Name: s.Name + ".locate", Static: true, Locates: variable, Pos: s.Pos})
	}
	return x.locators[variable]
}
