package primitive

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
)

// shareDispatch sends every `goto *` of a procedure to one, whose cases number the addressed labels. The
// graph then has an edge for each goto and for each label, not for each pair, and a label has one edge that
// reaches it by address. The emitter gives each goto its own jump again.
func (x *expander) shareDispatch(old *ir.Proc) *ir.Proc {
	first := slices.IndexFunc(old.Stmts, func(s ir.Stmt) bool { return old.GoesToAddress(&s) })
	if first < 0 {
		return old
	}
	p := old.Extended()
	p.Stmts = nil
	table := ir.Switch{Default: ir.NoLabel, OnAddress: true, HasRange: true, High: uint64(len(p.Addressed) - 1)}
	table.Shares = old.Switches[old.Stmts[first].Index].Shares
	for i, a := range p.Addressed {
		table.Cases = append(table.Cases, ir.Case{Value: uint64(i), Label: a.Label})
	}

	b := x.builder(p)
	address, dispatch, innermost := b.newLocal(ir.I64), b.newLabel(), innermostAddressed(old)
	for i, s := range old.Stmts {
		if i == innermost {
			b.pos = old.Stmts[first].Pos
			b.goTo(s.Label())
			b.place(dispatch)
			b.emit(ir.Stmt{Kind: ir.StmtSwitch, Index: p.AddSwitch(table), X: b.local(address)})
		}
		b.standAt(&s)
		if old.GoesToAddress(&s) {
			b.assign(address, s.X)
			b.goTo(dispatch)
		} else {
			b.emit(s)
		}
	}
	return p
}

// innermostAddressed returns the statement that places an addressed label in the deepest scope. The checker has
// seen that this scope holds every `goto *`, and lies within those of the other such labels.
func innermostAddressed(p *ir.Proc) (stmt int) {
	isAddressed := p.AddressedLabels()
	depth, deepest := 0, -1
	for i := range p.Stmts {
		switch s := &p.Stmts[i]; {
		case s.Kind == ir.StmtPush || s.Kind == ir.StmtReserve:
			depth++
		case s.Kind == ir.StmtEnd:
			depth--
		case s.Kind == ir.StmtLabel && isAddressed[s.Label()] && depth > deepest:
			stmt, deepest = i, depth
		}
	}
	return stmt
}
