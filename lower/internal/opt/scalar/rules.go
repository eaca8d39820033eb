package scalar

import (
	"math"
	"math/bits"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/ranges"
	"github.com/cmmc/cmmc/lower/internal/analysis/uses"
	"github.com/cmmc/cmmc/lower/internal/opt"
	"github.com/cmmc/cmmc/lower/ssa"
)

// The algebraic rules are in the files rules*.go, and rewrite chooses among them by the operation. A rule gets
// operands that are already simplified, with any constant on the right. It returns a value to use instead, or 0:
//
//	if x, _, ok := s.operands(b, ir.Neg, t); ok {   // a - (-x)
//		return s.op(ir.Add, t, a, x)                 // a + x
//	}
//
// Each value that it makes is simplified in turn. An operand that it returns as it is must go through truncate,
// since a 32-bit operation also clears the upper half.

// normalise puts a constant operand on the right, and drops what v does not read of its operands.
func (s *simplifier) normalise(v *ssa.Value) {
	f := s.f
	if first := &f.Values[v.Args[0]]; first.IsConstant() && v.Op.Swapped() != ir.NoOp {
		if second := &f.Values[v.Args[1]]; second.Op != ssa.Const && (first.Op == ssa.Const || !second.IsConstant()) {
			v.Op, v.Args[0], v.Args[1] = v.Op.Swapped(), v.Args[1], v.Args[0]
		}
	}
	t := v.OperandType()
	switch {
	case v.Op.IsShiftOrRotation():
		v.Args[0], v.Args[1] = s.lowBits(v.Args[0], t.Bits()), s.lowBits(v.Args[1], bits.Len(uint(t.Bits()-1)))
	case !t.IsFloat() && t.Size() < ir.WordSize && v.Op != ir.Select:
		for i, arg := range f.Args(v) {
			v.Args[i] = s.lowBits(arg, t.Bits())
		}
	}
}

// lowBits returns the simplest value that agrees with id in its low n bits.
func (s *simplifier) lowBits(id ssa.ID, n int) ssa.ID {
	for v := &s.f.Values[id]; (v.Op == ir.And || v.Op == ir.Sx) && int(uses.KeepsLowBits(s.f, v)) >= n; v = &s.f.Values[id] {
		id = v.Args[0]
	}
	return id
}

// rewrite returns a better way to compute v, or 0.
func (s *simplifier) rewrite(v *ssa.Value) ssa.ID {
	t, a, b := v.Type, v.Args[0], v.Args[1]
	if v.Op.IsBitwise() && s.isChoiceOfTwo(a) && (s.f.Values[b].Op == ssa.Const || s.isChoiceOfTwo(b)) {
		op, choice := v.Op, s.f.Values[a] // as between the tagged forms of true and false
		arm := func(i int) ssa.ID { return s.op(op, t, b, s.truncate(choice.Type, choice.Args[i])) }
		return s.selection(t, choice.Args[0], arm(1), arm(2))
	}
	switch v.Op {
	case ir.Add:
		return s.add(t, a, b)
	case ir.Sub:
		return s.subtract(t, a, b)
	case ir.Mul:
		return s.multiply(t, a, b)
	case ir.Neg, ir.Com, ir.Bswap, ir.Bitrev:
		return s.involution(v.Op, t, a)
	case ir.And:
		return s.and(t, a, b)
	case ir.Or:
		return s.or(t, a, b)
	case ir.Xor:
		return s.xor(t, a, b)
	case ir.Quot, ir.Rem, ir.DivU, ir.ModU:
		return s.divide(*v)
	case ir.Shl, ir.ShrL, ir.ShrA, ir.RotL, ir.RotR:
		return s.shift(v.Op, t, a, b)
	case ir.Sx:
		return s.extend(t, v.From, a)
	case ir.AddOverflows, ir.SubOverflows, ir.MulOverflows:
		return s.overflows(v.Op, v.From, a, b)
	case ir.Select:
		return s.choose(t, a, b, v.Args[2])
	case ir.FMul, ir.FQuot, ir.FNeg, ir.Bitcast:
		return s.float(v)
	case ir.F2F:
		return s.narrowFloat(t, a)
	case ir.FAdd, ir.FSub:
		if x, _, ok := s.operands(b, ir.FNeg, t); ok {
			if v.Op == ir.FAdd {
				return s.op(ir.FSub, t, a, x)
			}
			return s.op(ir.FAdd, t, a, x)
		}
		if x, _, ok := s.operands(a, ir.FNeg, t); ok && v.Op == ir.FAdd {
			return s.op(ir.FSub, t, b, x)
		}
	case ir.FLt:
		if k, ok := s.f.ConstBits(b); ok && k == 0 && s.isNeverNegative(a, v.From, deepestSign) {
			return s.int(0)
		}
	}
	if v.Op.IsComparison() {
		return s.comparison(v.Op, v.From, a, b)
	}
	return 0
}

// operands matches id against an operation of type t.
func (s *simplifier) operands(id ssa.ID, op ir.Op, t ir.Type) (a, b ssa.ID, ok bool) {
	v := &s.f.Values[id]
	return v.Args[0], v.Args[1], v.Op == op && v.Type == t
}

// otherOperand matches id against a commutative operation on `known` and something else.
func (s *simplifier) otherOperand(id ssa.ID, op ir.Op, t ir.Type, known ssa.ID) (ssa.ID, bool) {
	a, b, ok := s.operands(id, op, t)
	if a == known {
		return b, ok
	}
	return a, ok && b == known
}

// inEitherOrder tries a rule on the operands of a commutative operation in both orders.
func (s *simplifier) inEitherOrder(rule func(*simplifier, ir.Type, ssa.ID, ssa.ID) ssa.ID, t ir.Type, a, b ssa.ID) ssa.ID {
	if better := rule(s, t, a, b); better != 0 {
		return better
	}
	return rule(s, t, b, a)
}

func (s *simplifier) add(t ir.Type, a, b ssa.ID) ssa.ID {
	if k, ok := s.f.ConstBits(b); ok {
		return s.addConst(t, a, k&t.Mask())
	}
	if a == b {
		return s.withConst(ir.Shl, t, a, 1)
	}
	if better := s.inEitherOrder((*simplifier).addOrdered, t, a, b); better != 0 {
		return better
	}
	return s.joinBytes(t, a, b)
}

func (s *simplifier) addConst(t ir.Type, a ssa.ID, k uint64) ssa.ID {
	v := &s.f.Values[a]
	switch {
	case k == 0:
		return s.truncate(t, a)
	case v.Op == ssa.Symbol && t == ir.I64 && k+opt.MaxSymbolOffset < 2*opt.MaxSymbolOffset && ranges.FitsInt32(2*(v.Aux+int64(k))):
		return s.symbol(v.Symbol(), v.Aux+int64(k))
	case v.Type != t:
	case v.Op == ir.Add:
		if inner, ok := s.f.ConstBits(v.Args[1]); ok {
			return s.withConst(ir.Add, t, v.Args[0], inner+k)
		}
	case v.Op == ir.Sub:
		if inner, ok := s.f.ConstBits(v.Args[0]); ok {
			return s.op(ir.Sub, t, s.constant(t, inner+k), v.Args[1])
		}
	case v.Op == ir.Com && k == 1:
		return s.op(ir.Neg, t, v.Args[0], 0)
	}
	return 0
}

func (s *simplifier) addOrdered(t ir.Type, a, b ssa.ID) ssa.ID {
	v := &s.f.Values[a]
	switch x, y := v.Args[0], v.Args[1]; {
	case v.Type != t:
	case v.Op == ir.Neg:
		return s.op(ir.Sub, t, b, x)
	case v.Op == ir.Sub && y == b:
		return s.truncate(t, x)
	case v.Op == ir.Add && s.f.Values[y].Op == ssa.Const && s.usedOnce(a):
		if z, k, ok := s.f.ConstOperand(b, ir.Add, t); ok && s.usedOnce(b) {
			return s.withConst(ir.Add, t, s.op(ir.Add, t, x, z), k+uint64(s.f.Values[y].Aux))
		}
	case v.Op == ir.Shl:
		return s.rotation(t, a, b)
	case v.Op == ir.Mul && x == b && s.usedOnce(a):
		if k, ok := s.f.ConstBits(y); ok {
			return s.withConst(ir.Mul, t, x, k+1)
		}
	}
	return 0
}

func (s *simplifier) subtract(t ir.Type, a, b ssa.ID) ssa.ID {
	f := s.f
	if k, ok := f.ConstBits(b); ok {
		return s.withConst(ir.Add, t, a, -k)
	}
	if k, ok := f.ConstBits(a); ok && k&t.Mask() == 0 {
		return s.op(ir.Neg, t, b, 0)
	}
	if a == b {
		return s.int(0)
	}
	if x, ok := s.otherOperand(a, ir.Add, t, b); ok {
		return s.truncate(t, x)
	}
	if x, ok := s.otherOperand(b, ir.Add, t, a); ok {
		return s.op(ir.Neg, t, x, 0)
	}
	if x, y, ok := s.operands(b, ir.Sub, t); ok && x == a {
		return s.truncate(t, y)
	}
	if x, _, ok := s.operands(b, ir.Neg, t); ok {
		return s.op(ir.Add, t, a, x)
	}
	if x, mask, ok := f.ConstOperand(b, ir.And, t); ok && x == a {
		return s.withConst(ir.And, t, a, ^mask)
	}
	if y, second, ok := f.ConstOperand(b, ir.Add, t); ok {
		if x, first, ok := f.ConstOperand(a, ir.Add, t); ok && (x == y || s.usedOnce(a) && s.usedOnce(b)) {
			return s.withConst(ir.Add, t, s.op(ir.Sub, t, x, y), first-second)
		}
	}
	return 0
}

func (s *simplifier) multiply(t ir.Type, a, b ssa.ID) ssa.ID {
	k, ok := s.f.ConstBits(b)
	if !ok {
		return 0
	}
	if x, inner, ok := s.f.ConstOperand(a, ir.Mul, t); ok && s.usedOnce(a) {
		return s.withConst(ir.Mul, t, x, inner*k)
	}
	k &= t.Mask()
	switch {
	case ranges.IsPowerOfTwo(k):
		return s.withConst(ir.Shl, t, a, uint64(bits.TrailingZeros64(k)))
	case k == t.Mask():
		return s.op(ir.Neg, t, a, 0)
	}
	return 0
}

func (s *simplifier) involution(op ir.Op, t ir.Type, a ssa.ID) ssa.ID {
	if x, _, ok := s.operands(a, op, t); ok {
		return s.truncate(t, x)
	}
	if x, y, ok := s.operands(a, ir.Sub, t); ok && op == ir.Neg && s.usedOnce(a) {
		return s.op(ir.Sub, t, y, x)
	}
	return 0
}

func (s *simplifier) overflows(op ir.Op, t ir.Type, a, b ssa.ID) ssa.ID {
	x, y := s.values[a].SignExtended(t).MagnitudeBits(), s.values[b].SignExtended(t).MagnitudeBits()
	needed := max(x, y) + 1
	if op == ir.MulOverflows {
		needed = x + y + 1
	}
	if needed < t.Bits() {
		return s.int(0)
	}
	return 0
}

// float has the few rules that hold for every float, signed zeros and infinities included.
func (s *simplifier) float(v *ssa.Value) ssa.ID {
	t, a := v.Type, &s.f.Values[v.Args[0]]
	if v.Op == ir.Bitcast && t == ir.F64 && a.Op == ssa.Phi {
		return s.floatPhi(v.Args[0])
	}
	if v.Op == ir.FNeg || v.Op == ir.Bitcast {
		if a.Op != v.Op || a.Type.Size() != t.Size() {
			return 0
		}
		if !t.IsFloatOrVector() {
			return s.truncate(t, a.Args[0])
		}
		if s.f.Values[a.Args[0]].Type == t {
			return a.Args[0]
		}
		return 0
	}
	k, ok := s.f.ConstBits(v.Args[1])
	if !ok {
		return 0
	}
	x := t.Float(k)
	if v.Op == ir.FMul && x == 2 {
		return s.op(ir.FAdd, t, v.Args[0], v.Args[0])
	}
	if fraction, exponent := math.Frexp(x); v.Op == ir.FQuot && math.Abs(fraction) == 0.5 && -100 < exponent && exponent < 100 {
		return s.op(ir.FMul, t, v.Args[0], s.constant(t, t.FloatBits(1/x)))
	}
	return 0
}

// narrowFloat drops the conversions round an operation that gives the same result in single precision.
func (s *simplifier) narrowFloat(t ir.Type, wide ssa.ID) ssa.ID {
	v := s.f.Values[wide]
	if t != ir.F32 || v.Type != ir.F64 {
		return 0
	}
	switch v.Op {
	case ir.FAbs, ir.FNeg, ir.FSqrt, ir.FFloor, ir.FCeil, ir.FTrunc:
		from := &s.f.Values[v.Args[0]]
		isRoundedHere := v.Op != ir.FSqrt || s.values[wide].epoch == s.memory.epoch
		if from.Op == ir.F2F && from.From == ir.F32 && isRoundedHere {
			return s.op(v.Op, t, from.Args[0], 0)
		}
	}
	return 0
}

const deepestSign = 4

// isNeverNegative reports whether a float cannot be less than 0, as a sum of squares cannot. It may be NaN.
func (s *simplifier) isNeverNegative(id ssa.ID, t ir.Type, depth int) bool {
	switch v := &s.f.Values[id]; {
	case v.Type != t:
		return false
	case v.Op == ssa.Const:
		return t.Float(uint64(v.Aux)) >= 0
	case v.Op == ir.FAbs || v.Op == ir.FSqrt || v.Op == ir.FMul && v.Args[0] == v.Args[1]:
		return true
	case v.Op == ir.FAdd || v.Op == ir.FMul:
		return depth > 0 && s.isNeverNegative(v.Args[0], t, depth-1) && s.isNeverNegative(v.Args[1], t, depth-1)
	}
	return false
}
