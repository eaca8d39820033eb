// Package escape describes the data of a module for the optimiser and the interpreter: how far each
// block reaches, and whether the program ever learns where it lies.
package escape

import (
	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/object"
)

type survey struct {
	module      *cmm.Module
	labels      []Label
	taken       []bool // by block: the program learns its address
	knowsBounds bool   // it uses one of sectionBounds

	proc *cmm.Proc
	uses []int32 // by expression
}

// Survey describes each symbol of m. If m is the whole program, no other code names its labels.
func Survey(m *cmm.Module, whole bool) []Label {
	s := survey{module: m, labels: placeLabels(m), taken: make([]bool, len(m.Data))}
	for _, data := range m.Data {
		for i := range data.Items {
			item := &data.Items[i]
			if item.Kind == cmm.ItemAddress || item.Kind == cmm.ItemLabel && !whole && !m.Symbols[item.Symbol].Static {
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
		if symbol := &m.Symbols[id]; symbol.Kind == cmm.DataSymbol {
			s.labels[id].Unshared = !s.taken[symbol.Index]
			s.labels[id].Hidden = !s.knowsBounds && hidden[sections[symbol.Index]]
		}
	}
	return s.labels
}

// sectionBounds are the names by which a program can learn where its sections lie.
var sectionBounds = map[string]bool{
	"__data_start": true, "data_start": true, "_edata": true, "edata": true, "__bss_start": true, "_end": true, "end": true,
	"dlsym": true,
}

func (s *survey) expose(id cmm.SymbolID) {
	switch symbol := &s.module.Symbols[id]; {
	case symbol.Kind == cmm.DataSymbol:
		s.taken[symbol.Index] = true
	case symbol.Kind == cmm.External && sectionBounds[symbol.Name]:
		s.knowsBounds = true
	}
}

// visit counts the uses of each label, and takes off those that only say where to load or store.
func (s *survey) visit(p *cmm.Proc) {
	s.proc = p
	s.countUses()
	for i := range p.Exprs {
		if e := &p.Exprs[i]; e.Kind == cmm.ExprLoad {
			s.excuse(e.Args[0], e.Type)
		}
	}
	for i := range p.Stmts {
		if store := &p.Stmts[i]; store.Kind == cmm.StmtStore {
			s.excuse(store.X, store.Type)
		}
	}
	for i := range p.Exprs {
		if e := &p.Exprs[i]; e.Kind == cmm.ExprSymbol && s.uses[i] > 0 {
			s.expose(e.Symbol())
		}
	}
}

func (s *survey) countUses() {
	p := s.proc
	s.uses = grow.Cleared(s.uses, max(1, len(p.Exprs)))
	use := func(ids ...cmm.ExprID) {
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
func (s *survey) excuse(address cmm.ExprID, t cmm.Type) {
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
func ConstantAddress(p *cmm.Proc, address cmm.ExprID) (symbol cmm.ExprID, offset int64) {
	const maxOffset, maxDepth = 1 << 24, 4
	e := &p.Exprs[address]
	if e.Kind == cmm.ExprSymbol {
		return address, 0
	}
	if e.Kind != cmm.ExprOp || e.Op != cmm.Add || p.Exprs[e.Args[0]].Kind != cmm.ExprSymbol {
		return 0, 0
	}
	k, ok := constant(p, e.Args[1], maxDepth)
	if !ok || k >= maxOffset {
		return 0, 0
	}
	return e.Args[0], int64(k)
}

// constant computes sums and products of constants, as in `WDS(2) + 8`.
func constant(p *cmm.Proc, id cmm.ExprID, depth int) (value uint64, ok bool) {
	e := &p.Exprs[id]
	if e.Kind != cmm.ExprOp || e.Op != cmm.Add && e.Op != cmm.Mul || depth == 0 {
		return e.Bits(), e.Kind == cmm.ExprConst
	}
	x, firstKnown := constant(p, e.Args[0], depth-1)
	y, secondKnown := constant(p, e.Args[1], depth-1)
	value, _ = e.Op.Eval(e.Type, e.Type, x, y, 0)
	return value, firstKnown && secondKnown
}
