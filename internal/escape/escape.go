// Package escape describes the data of a module for the optimiser and the interpreter: how far each
// block reaches, and whether the program ever learns where it lies.
package escape

import (
	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/libc"
	"github.com/cmmc/cmmc/internal/object"
)

type survey struct {
	module      *ir.Module
	labels      []Label
	taken       []bool // by block: the program learns its address
	knowsBounds bool   // it can learn where its sections lie

	proc *ir.Proc
	uses []int32 // by expression
}

// Survey describes each symbol of m. If m is the whole program, no other code names its labels.
func Survey(m *ir.Module, whole bool) []Label {
	s := survey{module: m, labels: placeLabels(m), taken: make([]bool, len(m.Data))}
	for _, data := range m.Data {
		for i := range data.Items {
			item := &data.Items[i]
			isVisible := item.Kind == ir.ItemLabel && !whole && !m.Symbols[item.Symbol].Static
			if item.Kind == ir.ItemAddress || isVisible || data.Section == ir.Roots {
				s.expose(item.Symbol)
			}
		}
	}
	for _, p := range m.Procs {
		s.visit(p)
	}
	// The blocks of a section lie side by side, so the address of one gives away all the others.
	hidden := map[object.SectionID]bool{object.Data: true, object.BSS: true}
	sections := make([]object.SectionID, len(m.Data))
	for i, data := range m.Data {
		sections[i] = object.SectionOf(data)
		if s.taken[i] {
			delete(hidden, sections[i])
		}
	}
	for id := range m.Symbols {
		if symbol := &m.Symbols[id]; symbol.Kind == ir.DataSymbol {
			s.labels[id].Unshared = !s.taken[symbol.Index]
			s.labels[id].Hidden = !s.knowsBounds && hidden[sections[symbol.Index]]
		}
	}
	return s.labels
}

func (s *survey) expose(id ir.SymbolID) {
	switch symbol := &s.module.Symbols[id]; {
	case symbol.Kind == ir.DataSymbol:
		s.taken[symbol.Index] = true
	case symbol.Kind == ir.External && libc.Is(symbol.Name, libc.RevealsSections):
		s.knowsBounds = true
	}
}

// visit counts the uses of each label, and takes off those that only say where to load or store.
func (s *survey) visit(p *ir.Proc) {
	s.proc = p
	s.countUses()
	for i := range p.Exprs {
		if e := &p.Exprs[i]; e.Kind == ir.ExprLoad {
			s.excuse(e.Args[0], e.Type)
		}
	}
	for i := range p.Stmts {
		if store := &p.Stmts[i]; store.Kind == ir.StmtStore {
			s.excuse(store.X, store.Type)
		}
	}
	for i := range p.Exprs {
		if e := &p.Exprs[i]; e.Kind == ir.ExprSymbol && s.uses[i] > 0 {
			s.expose(e.Symbol())
		}
	}
}

func (s *survey) countUses() {
	p := s.proc
	s.uses = grow.Cleared(s.uses, max(1, len(p.Exprs)))
	use := func(ids ...ir.ExprID) {
		for _, id := range ids {
			s.uses[id]++
		}
	}
	for i := range p.Exprs {
		use(p.Exprs[i].Operands()...)
	}
	for i := range p.Stmts {
		use(p.Stmts[i].X, p.Stmts[i].Y)
	}
	for i := range p.Calls {
		call := &p.Calls[i]
		use(call.Target, call.Word)
		use(call.Args...)
		use(call.Frame...)
	}
}

// excuse takes off the use of a label by an access at a constant address within its block.
func (s *survey) excuse(address ir.ExprID, t ir.Type) {
	label, offset := ConstantAddress(s.proc, address)
	if label == 0 || label != address && s.uses[address] != 1 {
		return
	}
	if s.labels[s.proc.Exprs[label].Symbol()].Holds(offset, offset+int64(t.Size())) {
		s.uses[label]--
	}
}

// ConstantAddress matches an address against a symbol plus a small constant. It returns the
// expression of the symbol, or 0.
func ConstantAddress(p *ir.Proc, address ir.ExprID) (symbol ir.ExprID, offset int64) {
	const maxOffset, maxDepth = 1 << 24, 4
	e := &p.Exprs[address]
	if e.Kind == ir.ExprSymbol {
		return address, 0
	}
	if e.Kind != ir.ExprOp || e.Op != ir.Add || p.Exprs[e.Args[0]].Kind != ir.ExprSymbol {
		return 0, 0
	}
	k, ok := constant(p, e.Args[1], maxDepth)
	if !ok || k >= maxOffset {
		return 0, 0
	}
	return e.Args[0], int64(k)
}

// constant computes sums and products of constants, as in `WDS(2) + 8`.
func constant(p *ir.Proc, id ir.ExprID, depth int) (value uint64, ok bool) {
	e := &p.Exprs[id]
	if e.Kind != ir.ExprOp || e.Op != ir.Add && e.Op != ir.Mul || depth == 0 {
		return e.Bits(), e.Kind == ir.ExprConst
	}
	x, firstKnown := constant(p, e.Args[0], depth-1)
	y, secondKnown := constant(p, e.Args[1], depth-1)
	value, _ = e.Op.Eval(e.Type, e.Type, x, y, 0)
	return value, firstKnown && secondKnown
}
