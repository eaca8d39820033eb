package mach

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// A branch on overflow has to do the arithmetic, so it also defines the result, wherever the
// program asks for that.

// checkedResult returns the register that the branch being selected must define, or 0.
func (s *Selector) checkedResult() VReg {
	if id := s.checked[s.blockID]; s.values[id].needed {
		return VReg(id)
	}
	return 0
}

// surveyCheck looks at the branch that ends a block, and for its result shortly before.
func (s *Selector) surveyCheck(id ssa.BlockID) {
	b := &s.F.Blocks[id]
	c := s.Tested(b.Control)
	if !c.Op.IsOverflow() {
		return
	}
	s.values[c.X].checkedIn, s.values[c.Y].checkedIn = id+1, id+1
	for i := len(b.Code) - 1; i >= max(0, len(b.Code)-window); i-- {
		if result := b.Code[i]; s.isResultOf(&c, s.Value(result)) {
			if !slices.ContainsFunc(b.Code[i:], func(user ssa.ID) bool { return slices.Contains(s.F.Args(s.Value(user)), result) }) {
				s.giveToBranch(result, id)
			}
			return
		}
	}
}

// surveyResult looks for a branch above a sum or a product that has checked it.
func (s *Selector) surveyResult(id ssa.ID, v *ssa.Value) {
	above := s.values[v.Args[0]].checkedIn - 1
	if above < 0 || s.checked[above] != 0 || !s.F.Dominates(above, v.Block) {
		return
	}
	if c := s.Tested(s.F.Blocks[above].Control); s.isResultOf(&c, v) {
		s.giveToBranch(id, above)
	}
}

func (s *Selector) giveToBranch(id ssa.ID, block ssa.BlockID) {
	if s.values[id].byBranch { // an earlier test of the same operands has it
		return
	}
	s.checked[block], s.F.Values[id].Block = id, block
	s.values[id].byBranch, s.values[id].position = true, int32(len(s.F.Blocks[block].Code))
}

var checkedOps = [...]ir.Op{ir.AddOverflows: ir.Add, ir.SubOverflows: ir.Sub, ir.MulOverflows: ir.Mul}

func (s *Selector) isResultOf(c *Comparison, v *ssa.Value) bool {
	if v.Type != c.Type {
		return false
	}
	if v.Op == ir.Add && c.Op == ir.SubOverflows {
		k, ok := s.Int(v.Args[1], v.Type)
		return ok && c.Constant && k == -c.K && v.Args[0] == c.X
	}
	return computes(v, checkedOps[c.Op], c.X, c.Y)
}
