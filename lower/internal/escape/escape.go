// Package escape finds the data whose address a program never learns, and which no pointer can
// therefore reach.
package escape

import (
	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/lower/ssa"
)

type survey struct {
	module   *cmm.Module
	exposure []ssa.Exposure
	hidden   int // blocks that have not escaped

	proc *cmm.Proc
	uses []int32 // by expression
}

// Survey says how the writable blocks of m's data are reached, or returns nil if all have escaped.
// If m is the whole program, no other code names its labels.
func Survey(m *cmm.Module, whole bool) []ssa.Exposure {
	s := survey{module: m, exposure: make([]ssa.Exposure, len(m.Data))}
	for i, data := range m.Data {
		if data.Section == cmm.DataSection || data.Section == cmm.BSS {
			s.exposure[i] = ssa.Named
			s.hidden++
		}
	}
	for _, data := range m.Data {
		for i := range data.Items {
			item := &data.Items[i]
			if item.Kind == cmm.ItemAddress || item.Kind == cmm.ItemLabel && !whole && !m.Symbols[item.Symbol].Static {
				s.expose(item.Symbol, ssa.Escaped)
			}
		}
	}
	for _, p := range m.Procs {
		if s.hidden > 0 {
			s.visit(p)
		}
	}
	if s.hidden == 0 {
		return nil
	}
	return s.exposure
}

func (s *survey) expose(id cmm.SymbolID, level ssa.Exposure) {
	symbol := &s.module.Symbols[id]
	if symbol.Kind != cmm.DataSymbol || s.exposure[symbol.Index] <= level {
		return
	}
	if s.exposure[symbol.Index] = level; level == ssa.Escaped {
		s.hidden--
	}
}

// visit counts the uses of each label, and takes off those that are the base of a load or a store.
func (s *survey) visit(p *cmm.Proc) {
	s.proc = p
	s.countUses()
	for i := range p.Exprs {
		if e := &p.Exprs[i]; e.Kind == cmm.ExprLoad {
			s.excuseBase(e.Args[0], ssa.Named, 0)
		}
	}
	for i := range p.Stmts {
		if store := &p.Stmts[i]; store.Kind == cmm.StmtStore {
			s.excuseBase(store.X, ssa.Named, 0)
		}
	}
	for i := range p.Exprs {
		if e := &p.Exprs[i]; e.Kind == cmm.ExprSymbol && s.uses[i] > 0 {
			s.expose(e.Symbol(), ssa.Escaped)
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

const maxDepth = 4

// excuseBase finds a label that an address adds to, by sums that serve nothing else.
func (s *survey) excuseBase(address cmm.ExprID, level ssa.Exposure, depth int) (found bool) {
	e := &s.proc.Exprs[address]
	if e.Kind == cmm.ExprSymbol {
		s.uses[address]--
		s.expose(e.Symbol(), level)
		return true
	}
	if e.Kind != cmm.ExprOp || e.Op != cmm.Add && e.Op != cmm.Sub || s.uses[address] != 1 || depth == maxDepth {
		return false
	}
	if depth > 0 || !s.isConstant(e.Args[1], 0) {
		level = ssa.Indexed
	}
	return s.excuseBase(e.Args[0], level, depth+1) || e.Op == cmm.Add && s.excuseBase(e.Args[1], ssa.Indexed, depth+1)
}

func (s *survey) isConstant(id cmm.ExprID, depth int) bool {
	e := &s.proc.Exprs[id]
	if e.Kind == cmm.ExprOp && (e.Op == cmm.Add || e.Op == cmm.Mul) && depth < maxDepth {
		return s.isConstant(e.Args[0], depth+1) && s.isConstant(e.Args[1], depth+1)
	}
	return e.Kind == cmm.ExprConst
}
