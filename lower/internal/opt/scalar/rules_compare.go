package scalar

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/ranges"
	"github.com/cmmc/cmmc/lower/ssa"
)

func (s *simplifier) comparison(op ir.Op, t ir.Type, a, b ssa.ID) ssa.ID {
	if outcome := ranges.OfRelation(op, s.relate(t, a, b)); outcome.IsExact() {
		return s.int(outcome.May)
	}
	if k, ok := s.f.ConstBits(b); ok {
		if better := s.compareWithConst(op, t, a, k&t.Mask()); better != 0 {
			return better
		}
	}
	if op == ir.Eq || op == ir.Ne {
		if better := s.equality(op, t, s.f.Values[a], b); better != 0 {
			return better
		}
	}
	if t == ir.I64 {
		// Extension keeps both orders, if both sides are extended alike.
		if x, y := s.unextended(a), s.unextended(b); x != 0 && y != 0 {
			return s.compare(op, ir.I32, x, y)
		}
	}
	return 0
}

// equality undoes what an ordering of bytes has put around an Eq or a Ne.
func (s *simplifier) equality(op ir.Op, t ir.Type, a ssa.Value, b ssa.ID) ssa.ID {
	other := &s.f.Values[b]
	switch {
	case a.Op == ir.Bswap && a.Type == t && (other.Op == ir.Bswap && other.Type == t || other.Op == ssa.Const):
		return s.compare(op, t, a.Args[0], s.op(ir.Bswap, t, b, 0))
	case (a.Op == ir.GtU && other.Op == ir.LtU || a.Op == ir.Gt && other.Op == ir.Lt) && a.From == other.From && a.Args == other.Args:
		return s.compare(op, a.From, a.Args[0], a.Args[1])
	}
	return 0
}

// unextended returns the 32-bit value of which id is the sign extension, or 0.
func (s *simplifier) unextended(id ssa.ID) ssa.ID {
	switch v := &s.f.Values[id]; {
	case v.Op == ssa.Const && ranges.FitsInt32(v.Aux):
		return id
	case v.Op == ir.Sx && v.From == ir.I32 && v.Type == ir.I64 && s.usedOnce(id):
		return v.Args[0]
	}
	return 0
}

func (s *simplifier) compareWithConst(op ir.Op, t ir.Type, a ssa.ID, k uint64) ssa.ID {
	switch {
	case op == ir.LtU && k == 1, op == ir.LeU && k == 0:
		return s.compare(ir.Eq, t, a, s.int(0))
	case op == ir.GeU && k == 1, op == ir.GtU && k == 0:
		return s.compare(ir.Ne, t, a, s.int(0))
	}
	v := &s.f.Values[a]
	if !v.Type.NarrowerThan(t) && s.choosesConstants(a, 2) {
		cond, yes, no, bound := v.Args[0], v.Args[1], v.Args[2], s.int(k)
		if v.Op == ir.Add {
			yes, no = s.constant(v.Type, uint64(s.f.Values[yes].Aux)+1), yes
		}
		return s.selection(ir.I64, cond, s.compare(op, t, yes, bound), s.compare(op, t, no, bound))
	}
	if s.isBoolean(a) && op != ir.Eq && op != ir.Ne {
		return s.selection(ir.I64, a, s.compare(op, t, s.int(1), s.int(k)), s.compare(op, t, s.int(0), s.int(k)))
	}
	if op != ir.Eq && op != ir.Ne {
		return 0
	}
	if s.isBoolean(a) && v.Op != ir.And && v.Op != ssa.Load {
		if (op == ir.Ne) == (k == 0) {
			return a
		}
		return s.withConst(ir.Xor, ir.I64, a, 1)
	}
	if k != 0 && ranges.IsPowerOfTwo(k) && s.values[a].May == k {
		return s.compare(op.Negated(), t, a, s.int(0))
	}
	if v.Type.NarrowerThan(t) || !v.Op.IsLanguageOp() || !s.usedOnce(a) {
		return 0
	}
	inner, isConst := s.f.ConstBits(v.Args[1])
	switch x := v.Args[0]; {
	case v.Op == ir.Add && isConst:
		return s.compare(op, t, x, s.constant(t, k-inner))
	case v.Op == ir.Xor && isConst:
		return s.compare(op, t, x, s.constant(t, k^inner))
	case (v.Op == ir.Sub || v.Op == ir.Xor) && k == 0:
		return s.compare(op, t, x, v.Args[1])
	case v.Op == ir.Neg:
		return s.compare(op, t, x, s.constant(t, -k))
	case (v.Op == ir.ModU || v.Op == ir.Rem) && v.Type == t && isConst && k == 0:
		return s.divisible(op, *v, inner&t.Mask())
	case v.Op == ir.And && isConst && k == 0:
		if y, n, ok := s.f.ConstOperand(x, ir.ShrL, t); ok && n < 31 && inner < 1<<(31-n) && s.usedOnce(x) {
			return s.compare(op, t, s.withConst(ir.And, t, y, inner<<n), s.int(0))
		}
	}
	return 0
}

// isChoiceOfTwo reports whether a value selects between constants, for one use.
func (s *simplifier) isChoiceOfTwo(id ssa.ID) bool {
	v := &s.f.Values[id]
	return v.Op == ir.Select && s.f.Values[v.Args[1]].Op == ssa.Const && s.f.Values[v.Args[2]].Op == ssa.Const && s.usedOnce(id)
}

// choosesConstants reports whether a value is one of a few, by selections or by adding a truth.
func (s *simplifier) choosesConstants(id ssa.ID, depth int) bool {
	v := &s.f.Values[id]
	isLeaf := func(arm ssa.ID) bool {
		return s.f.Values[arm].Op == ssa.Const || s.f.Values[arm].Op.IsCondition() || depth > 1 && s.choosesConstants(arm, depth-1)
	}
	return v.Op == ir.Select && isLeaf(v.Args[1]) && isLeaf(v.Args[2]) ||
		v.Op == ir.Add && s.isBoolean(v.Args[0]) && s.f.Values[v.Args[1]].Op == ssa.Const
}

// withinRange turns the And or the Or of two tests of one value into one test.
func (s *simplifier) withinRange(op ir.Op, a, b ssa.ID) ssa.ID {
	if merged := s.mergeComparisons(op, s.f.Values[a], s.f.Values[b]); merged != 0 {
		return merged
	}
	both, ok := ranges.BothHold(s.f, a, op == ir.And, b, op == ir.And)
	if !ok {
		return 0
	}
	test, offset, span := both.Test()
	if op == ir.Or {
		test = test.Negated()
	}
	return s.compare(test, both.Width, s.withConst(ir.Add, both.Width, both.Subject, offset), s.int(span))
}

// mergeComparisons does the same for two comparisons of the same pair.
func (s *simplifier) mergeComparisons(op ir.Op, x, y ssa.Value) ssa.ID {
	if !x.Op.IsComparison() || !y.Op.IsComparison() || x.From != y.From {
		return 0
	}
	if x.Args != y.Args {
		y.Op, y.Args[0], y.Args[1] = y.Op.Swapped(), y.Args[1], y.Args[0]
	}
	both := ranges.OfComparison[x.Op] & ranges.OfComparison[y.Op]
	if op == ir.Or {
		both = ranges.OfComparison[x.Op] | ranges.OfComparison[y.Op]
	}
	if merged := slices.Index(ranges.OfComparison[:], both); x.Args == y.Args && merged > 0 {
		return s.compare(ir.Op(merged), x.From, x.Args[0], x.Args[1])
	}
	return 0
}

func (s *simplifier) choose(t ir.Type, cond, a, b ssa.ID) ssa.ID {
	f := s.f
	if k, ok := f.ConstBits(cond); ok || a == b {
		if k == 0 {
			a = b
		}
		if t.IsFloatOrVector() {
			return a
		}
		return s.truncate(t, a)
	}
	if truth := s.truth(cond); truth != cond && (f.Values[truth].Op.IsCondition() || !s.isBoolean(cond)) {
		return s.selection(t, truth, a, b)
	}
	if t.IsFloat() {
		return s.magnitude(t, cond, a, b)
	}
	if t.IsVector() || !s.isBoolean(cond) {
		return 0
	}
	x, constA := f.ConstBits(a)
	y, constB := f.ConstBits(b)
	switch {
	case constA && constB && (x-y)&t.Mask() == 1:
		return s.op(ir.Add, t, cond, b)
	case constA && constB && (y-x)&t.Mask() == 1:
		return s.op(ir.Add, t, s.withConst(ir.Xor, ir.I64, cond, 1), a)
	case constA && x == 0 && s.isBoolean(b):
		return s.op(ir.And, ir.I64, s.withConst(ir.Xor, ir.I64, cond, 1), b)
	case constB && y == 1 && s.isBoolean(a):
		return s.op(ir.Or, ir.I64, s.withConst(ir.Xor, ir.I64, cond, 1), a)
	case constB && y == 0 && s.isBoolean(a):
		return s.op(ir.And, ir.I64, cond, a)
	case constA && x == 1 && s.isBoolean(b):
		return s.op(ir.Or, ir.I64, cond, b)
	}
	// A count of the times that a condition holds needs no choice.
	if base, step, ok := f.ConstOperand(a, ir.Add, t); ok && base == b && step == 1 && s.usedOnce(a) {
		return s.op(ir.Add, t, b, cond)
	}
	return 0
}

// magnitude turns a choice between x and -x by the sign of x into a maximum or a minimum of the two, which is one
// instruction. Comparing x with -x gives what comparing it with 0 does, for zeros and NaN too.
func (s *simplifier) magnitude(t ir.Type, cond, a, b ssa.ID) ssa.ID {
	test := s.f.Values[cond]
	k, isConst := s.f.ConstBits(test.Args[1])
	if test.Op != ir.FLt && test.Op != ir.FGt || test.From != t || !isConst || k != 0 {
		return 0
	}
	x := test.Args[0]
	other := ssa.OtherOf(a, b, x)
	if negated, _, ok := s.operands(other, ir.FNeg, t); !ok || negated != x {
		return 0
	}
	return s.selection(t, s.compare(test.Op, t, x, other), a, b)
}
