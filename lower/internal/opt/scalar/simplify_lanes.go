package scalar

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// visitLanes folds an operation on vectors, and numbers it.
func (s *simplifier) visitLanes(id ssa.ID) ssa.ID {
	v := &s.f.Values[id]
	if folded := s.evaluateLanes(v); folded != 0 {
		return folded
	}
	if same := s.rejoined(v); same != 0 {
		return same
	}
	switch op, _ := v.LaneOp(); op {
	case ir.LaneAnd, ir.LaneOr, ir.LaneXor:
		s.normaliseLogic(v)
	case ir.LaneGreater: // a mask is set where it is negative
		bits, ok := s.f.VectorBits(v.Args[0])
		if ok && bits == (ir.VectorBits{}) && !v.From.IsFloat() && s.f.Values[v.Args[1]].Type == v.Type && s.f.IsMask(v.Args[1], v.From) {
			return v.Args[1]
		}
	case ir.LaneBits:
		if flipped := s.bitsOfZeros(*v); flipped != 0 {
			return flipped
		}
	case ir.LaneSigns:
		s.values[id].Bounds = s.values[id].ZeroExtended(ir.IntegerOfSize((s.f.LaneCall(v).Count() + 7) / 8))
	}
	return s.number(id)
}

func (s *simplifier) evaluateLanes(v *ssa.Value) ssa.ID {
	f := s.f
	if slices.ContainsFunc(f.Args(v), func(arg ssa.ID) bool { _, ok := f.VectorBits(arg); return !ok }) || v.Rounds() && !f.RoundsToNearest {
		return 0
	}
	var operands []ir.VectorBits
	for _, arg := range f.Args(v) {
		bits, _ := f.VectorBits(arg)
		operands = append(operands, bits)
	}
	t, bits := v.Type, f.LaneCall(v).Eval(operands...)
	if !t.IsVector() {
		return s.constant(t, bits[0])
	}
	folded := f.VectorConst(t.Size(), bits)
	s.describeNewValues()
	return folded
}

// bitsOfZeros takes the bits of a mask itself, and flips them, in place of those of its comparison with zero. That is
// how %any is built. It returns 0 for any other LaneBits.
func (s *simplifier) bitsOfZeros(v ssa.Value) ssa.ID {
	f, test := s.f, s.f.Values[v.Args[0]]
	if !test.IsLanes(ir.LaneEqual) || test.From != ir.I8 || f.Values[test.Args[0]].Type != test.Type {
		return 0
	}
	if bits, ok := f.VectorBits(test.Args[1]); !ok || bits != (ir.VectorBits{}) || !f.IsMask(test.Args[0], ir.I8) {
		return 0
	}
	c := f.LaneCall(&v)
	v.Args[0] = test.Args[0]
	return s.withConst(ir.Xor, ir.I64, s.build(v), 1<<(c.Bytes<<c.N)-1)
}

// rejoined gives the vector that v puts together from its own halves, as inlining leaves an argument, or 0.
func (s *simplifier) rejoined(v *ssa.Value) ssa.ID {
	under := func(id ssa.ID, op ir.LaneOp, n int64) ssa.ID {
		x := &s.f.Values[id]
		if _, own := x.LaneOp(); x.IsLanes(op) && own == n && (op != ir.LaneFirst || x.Type == ir.F64) {
			return x.Args[0]
		}
		return 0
	}
	var low, high ssa.ID
	switch op, n := v.LaneOp(); {
	case op == ir.LaneJoin:
		low, high = under(v.Args[0], ir.LaneHalf, 0), under(v.Args[1], ir.LaneHalf, 1)
	case op == ir.LaneZip && n == 0 && v.From == ir.F64 && v.Type == ir.V128:
		low, high = under(v.Args[0], ir.LaneFirst, 0), under(under(v.Args[1], ir.LaneFirst, 0), ir.LaneDown, ir.WordSize)
	case op == ir.LaneHalf && s.f.Values[v.Args[0]].IsLanes(ir.LaneJoin):
		low = s.f.Values[v.Args[0]].Args[n]
		high = low
	}
	if low != high || s.f.Values[low].Type != v.Type {
		return 0
	}
	return low
}

// normaliseLogic puts a constant last, and makes a LaneAndNot where it can.
func (s *simplifier) normaliseLogic(v *ssa.Value) {
	f := s.f
	isComplement := func(id ssa.ID) bool {
		x := &f.Values[id]
		if !x.IsLanes(ir.LaneXor) {
			return false
		}
		bits, _ := f.VectorBits(x.Args[1])
		return x.Type == v.Type && bits == ir.Repeated(ir.I8, 0xff).Part(0, v.Type.Size())
	}
	call := f.LaneCall(v)
	if f.Values[v.Args[0]].IsConstant() || call.Op == ir.LaneAnd && isComplement(v.Args[1]) {
		v.Args[0], v.Args[1] = v.Args[1], v.Args[0]
	}
	if call.Op == ir.LaneAnd && isComplement(v.Args[0]) {
		call.Op = ir.LaneAndNot
		v.Aux, v.Args[0] = ssa.LanesValue(call, v.Args).Aux, f.Values[v.Args[0]].Args[0]
	}
}
