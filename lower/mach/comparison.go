package mach

import (
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Comparison is a condition in the form in which targets match it.
type Comparison struct {
	Op   ir.Op
	Type ir.Type
	X, Y ssa.ID // Y may be 0 if Constant is set

	Constant bool  // the right side is the integer K
	K        int64 // sign-extended from Type
	Negated  bool  // only for an Op that has no negated form
	Sole     bool  // nothing else computes the condition, so Foldable holds for its operands too
}

// IsZeroTest reports whether c asks only whether X is 0.
func (c *Comparison) IsZeroTest() bool {
	return c.Constant && c.K == 0 && (c.Op == ir.Eq || c.Op == ir.Ne)
}

// Swap exchanges the two sides, neither of which is Constant.
func (c *Comparison) Swap() { c.Op, c.X, c.Y = c.Op.Swapped(), c.Y, c.X }

// Tested describes the test of a word against 0 by a branch or a Select.
func (s *Selector) Tested(word ssa.ID) Comparison {
	return s.unwrap(Comparison{Op: ir.Ne, Type: ir.I64, X: word, Constant: true, Sole: true})
}

// branched is Tested for the branch being selected, which reads a stepped counter's new value if it can.
func (s *Selector) branched(word ssa.ID) Comparison {
	c := s.Tested(word)
	if c.Constant && (c.Op == ir.Eq || c.Op == ir.Ne) && c.K == int64(int8(c.K)) {
		if next, k := s.stepOf(c.X, c.Type); next != 0 {
			c.X, c.Y, c.K = next, 0, c.K+k
		}
	}
	return c
}

// Compared describes the condition that is being selected as a value.
func (s *Selector) Compared(id ssa.ID) Comparison { return s.unwrap(s.comparison(id, true)) }

// unwrap looks through tests of conditions against 0.
func (s *Selector) unwrap(c Comparison) Comparison {
	for depth := 0; depth < 4 && c.IsZeroTest() && s.Value(c.X).Op.IsCondition(); depth++ {
		negate := c.Op == ir.Eq
		c = s.comparison(c.X, c.Sole && s.Foldable(c.X))
		if opposite := c.Op.Negated(); negate && opposite != ir.NoOp {
			c.Op = opposite
		} else {
			c.Negated = negate
		}
	}
	return c
}

func (s *Selector) comparison(id ssa.ID, sole bool) Comparison {
	v := s.Value(id)
	c := Comparison{Op: v.Op, Type: v.From, X: v.Args[0], Y: v.Args[1], Sole: sole}
	if c.Type.IsFloat() {
		return c
	}
	if s.Value(c.X).Op == ssa.Const && c.Op.Swapped() != ir.NoOp {
		c.Swap()
	}
	c.K, c.Constant = s.Int(c.Y, c.Type)
	if c.Constant && c.K == 0 && c.Op == ir.GtU {
		c.Op = ir.Ne
	} else if c.Constant && c.K == 0 && c.Op == ir.LeU {
		c.Op = ir.Eq
	}
	return c
}
