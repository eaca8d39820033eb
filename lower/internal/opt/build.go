package opt

import (
	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/lower/ssa"
)

// These make values for the rules, and simplify each in turn.

func (s *simplifier) constant(t cmm.Type, k uint64) ssa.ID {
	id := s.f.Const(t, k)
	s.describeNewValues()
	return id
}

func (s *simplifier) int(k uint64) ssa.ID { return s.constant(cmm.I64, k) }

func (s *simplifier) symbol(symbol cmm.SymbolID, offset int64) ssa.ID {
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

func (s *simplifier) op(op cmm.Op, t cmm.Type, a, b ssa.ID) ssa.ID {
	return s.build(ssa.Value{Op: op, Type: t, Args: [3]ssa.ID{a, b}})
}

func (s *simplifier) withConst(op cmm.Op, t cmm.Type, a ssa.ID, k uint64) ssa.ID {
	return s.op(op, t, a, s.constant(t, k))
}

func (s *simplifier) compare(op cmm.Op, t cmm.Type, a, b ssa.ID) ssa.ID {
	return s.build(ssa.Value{Op: op, Type: cmm.I64, From: t, Args: [3]ssa.ID{a, b}})
}

func (s *simplifier) signExtend(t, from cmm.Type, a ssa.ID) ssa.ID {
	return s.build(ssa.Value{Op: cmm.Sx, Type: t, From: from, Args: [3]ssa.ID{a}})
}

func (s *simplifier) selection(t cmm.Type, cond, a, b ssa.ID) ssa.ID {
	return s.build(ssa.Value{Op: cmm.Select, Type: t, Args: [3]ssa.ID{cond, a, b}})
}

// truncate is a as the result of an operation of type t: with the bits above t cleared.
func (s *simplifier) truncate(t cmm.Type, a ssa.ID) ssa.ID {
	if s.values[a].may&^t.Mask() == 0 {
		return a
	}
	return s.withConst(cmm.And, cmm.I64, a, t.Mask())
}

// truth is 1 if a is not 0.
func (s *simplifier) truth(a ssa.ID) ssa.ID {
	if s.f.Values[a].Op.IsCondition() {
		return a
	}
	return s.compare(cmm.Ne, cmm.I64, a, s.int(0))
}
