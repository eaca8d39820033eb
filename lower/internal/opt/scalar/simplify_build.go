package scalar

import (
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// These make values for the rules, and simplify each in turn.

func (s *simplifier) constant(t ir.Type, k uint64) ssa.ID {
	id := s.f.Const(t, k)
	s.describeNewValues()
	return id
}

func (s *simplifier) int(k uint64) ssa.ID { return s.constant(ir.I64, k) }

func (s *simplifier) symbol(symbol ir.SymbolID, offset int64) ssa.ID {
	id := s.f.SymbolPlus(symbol, int32(offset))
	s.describeNewValues()
	return id
}

// build returns a value that computes v here.
func (s *simplifier) build(v ssa.Value) ssa.ID {
	v.Block, v.Stmt = s.block, s.stmt
	id := s.f.NewValue(v)
	s.describeNewValues()
	return s.visit(id)
}

func (s *simplifier) op(op ir.Op, t ir.Type, a, b ssa.ID) ssa.ID {
	return s.build(ssa.Value{Op: op, Type: t, Args: [3]ssa.ID{a, b}})
}

func (s *simplifier) withConst(op ir.Op, t ir.Type, a ssa.ID, k uint64) ssa.ID {
	return s.op(op, t, a, s.constant(t, k))
}

func (s *simplifier) compare(op ir.Op, t ir.Type, a, b ssa.ID) ssa.ID {
	return s.build(ssa.Value{Op: op, Type: ir.I64, From: t, Args: [3]ssa.ID{a, b}})
}

func (s *simplifier) signExtend(t, from ir.Type, a ssa.ID) ssa.ID {
	return s.build(ssa.Value{Op: ir.Sx, Type: t, From: from, Args: [3]ssa.ID{a}})
}

func (s *simplifier) selection(t ir.Type, cond, a, b ssa.ID) ssa.ID {
	return s.build(ssa.Value{Op: ir.Select, Type: t, Args: [3]ssa.ID{cond, a, b}})
}

// truncate is a as the result of an operation of type t: with the bits above t cleared.
func (s *simplifier) truncate(t ir.Type, a ssa.ID) ssa.ID {
	if s.values[a].May&^t.Mask() == 0 {
		return a
	}
	return s.withConst(ir.And, ir.I64, a, t.Mask())
}

// truth is 1 if a is not 0.
func (s *simplifier) truth(a ssa.ID) ssa.ID {
	if s.f.Values[a].Op.IsCondition() {
		return a
	}
	return s.compare(ir.Ne, ir.I64, a, s.int(0))
}
