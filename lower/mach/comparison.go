package mach

import (
	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Comparison is a condition in the form in which targets match it.
type Comparison struct {
	Op   cmm.Op
	Type cmm.Type
	X, Y ssa.ID // Y may be 0 if Constant is set

	Constant bool  // the right side is the integer K
	K        int64 // sign-extended from Type
	Negated  bool  // only for an Op that has no negated form
	Sole     bool  // nothing else computes the condition, so Foldable holds for its operands too
}

// IsZeroTest reports whether c asks only whether X is 0.
func (c *Comparison) IsZeroTest() bool {
	return c.Constant && c.K == 0 && (c.Op == cmm.Eq || c.Op == cmm.Ne)
}

// Swap exchanges the two sides, neither of which is Constant.
func (c *Comparison) Swap() { c.Op, c.X, c.Y = c.Op.Swapped(), c.Y, c.X }

// Tested describes the test of a word against 0 by a branch or a Select.
func (s *Selector) Tested(word ssa.ID) Comparison {
	return s.unwrap(Comparison{Op: cmm.Ne, Type: cmm.I64, X: word, Constant: true, Sole: true})
}

// Compared describes the condition that is being selected as a value.
func (s *Selector) Compared(id ssa.ID) Comparison { return s.unwrap(s.comparison(id, true)) }

// unwrap looks through tests of conditions against 0.
func (s *Selector) unwrap(c Comparison) Comparison {
	for depth := 0; depth < 4 && c.IsZeroTest() && s.Value(c.X).Op.IsCondition(); depth++ {
		negate := c.Op == cmm.Eq
		c = s.comparison(c.X, c.Sole && s.Foldable(c.X))
		if opposite := c.Op.Negated(); negate && opposite != cmm.NoOp {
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
	if s.Value(c.X).Op == ssa.Const && c.Op.Swapped() != cmm.NoOp {
		c.Swap()
	}
	c.K, c.Constant = s.Int(c.Y, c.Type)
	if c.Constant && c.K == 0 && c.Op == cmm.GtU {
		c.Op = cmm.Ne
	} else if c.Constant && c.K == 0 && c.Op == cmm.LeU {
		c.Op = cmm.Eq
	}
	return c
}

// Operands returns the first two operands of v, with a constant on the right if v commutes.
func (s *Selector) Operands(v *ssa.Value) (x, y ssa.ID) {
	if v.Op.Commutes() && s.Value(v.Args[0]).Op == ssa.Const {
		return v.Args[1], v.Args[0]
	}
	return v.Args[0], v.Args[1]
}

// Inner returns the value id if it is a foldable op of type t, and otherwise nil.
func (s *Selector) Inner(id ssa.ID, op cmm.Op, t cmm.Type) *ssa.Value {
	if v := s.Value(id); v.Op == op && v.Type == t && s.Foldable(id) {
		return v
	}
	return nil
}

// WithConstant matches a foldable op of type t whose second operand is the constant k.
func (s *Selector) WithConstant(id ssa.ID, op cmm.Op, t cmm.Type) (x ssa.ID, k int64, ok bool) {
	v := s.Inner(id, op, t)
	if v == nil {
		return 0, 0, false
	}
	x, y := s.Operands(v)
	k, ok = s.Int(y, t)
	return x, k, ok
}

// LowBits returns the simplest value that has the same low n bits as id, where n is below 64.
func (s *Selector) LowBits(id ssa.ID, n int) ssa.ID {
	v := s.Value(id)
	if v.Op == cmm.Sx && v.From.Bits() >= n && s.Uses(id) == 1 {
		return v.Args[0]
	}
	if v.Op == cmm.And && s.Uses(id) == 1 {
		if mask, ok := s.F.ConstBits(v.Args[1]); ok && ^mask<<(64-n) == 0 {
			return v.Args[0]
		}
	}
	return id
}

// ShiftCount is LowBits for the count of a shift of type t.
func (s *Selector) ShiftCount(id ssa.ID, t cmm.Type) ssa.ID {
	if t == cmm.I64 {
		return s.LowBits(id, 6)
	}
	return s.LowBits(id, 5)
}

// Registers counts the operands of in, less the registers of its memory operand.
func (in *Inst) Registers() int {
	n := int(in.Count)
	if in.HasBase {
		n--
	}
	if in.Scale != 0 {
		n--
	}
	return n
}
