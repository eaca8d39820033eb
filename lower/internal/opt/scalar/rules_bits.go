package scalar

import (
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/ranges"
	"github.com/cmmc/cmmc/lower/ssa"
)

func (s *simplifier) and(t ir.Type, a, b ssa.ID) ssa.ID {
	if a == b {
		return s.truncate(t, a)
	}
	mask, ok := s.f.ConstBits(b)
	if !ok {
		return s.inEitherOrder((*simplifier).andOrdered, t, a, b)
	}
	mask &= t.Mask()
	if s.values[a].May&^mask == 0 {
		return a
	}
	v := &s.f.Values[a]
	switch v.Op {
	case ir.And, ir.Or, ir.Xor:
		k, ok := s.f.ConstBits(v.Args[1])
		if ok && v.Op == ir.And {
			return s.withConst(ir.And, t, v.Args[0], mask&k&v.Type.Mask())
		}
		if ok && k&mask == 0 {
			return s.withConst(ir.And, t, v.Args[0], mask&v.Type.Mask())
		}
	case ir.Sx:
		if mask&^v.From.Mask() == 0 {
			return s.withConst(ir.And, t, v.Args[0], mask)
		}
	case ir.ShrA:
		if n, ok := s.f.ConstBits(v.Args[1]); ok && mask&^(v.Type.Mask()>>n) == 0 && s.usedOnce(a) {
			return s.op(ir.And, t, s.op(ir.ShrL, v.Type, v.Args[0], v.Args[1]), b)
		}
	}
	if mask == ir.I32.Mask() && v.Type == ir.I64 && s.usedOnce(a) && s.worksAt32Bits(v) {
		return s.op(v.Op, ir.I32, v.Args[0], v.Args[1])
	}
	return 0
}

// worksAt32Bits reports whether the low half of v depends only on the low halves of its operands.
func (s *simplifier) worksAt32Bits(v *ssa.Value) bool {
	switch v.Op {
	case ir.Add, ir.Sub, ir.Mul, ir.Neg, ir.Or, ir.Xor, ir.Com:
		return true
	case ir.Shl:
		return s.values[v.Args[1]].May < 32
	}
	return false
}

func (s *simplifier) andOrdered(t ir.Type, a, b ssa.ID) ssa.ID {
	if _, ok := s.otherOperand(a, ir.Or, t, b); ok {
		return s.truncate(t, b)
	}
	if _, ok := s.otherOperand(a, ir.And, t, b); ok {
		return a
	}
	return s.withinRange(ir.And, a, b)
}

func (s *simplifier) or(t ir.Type, a, b ssa.ID) ssa.ID {
	if a == b || s.values[b].May&^s.values[a].Must&t.Mask() == 0 {
		return s.truncate(t, a)
	}
	if k, ok := s.f.ConstBits(b); ok {
		if x, inner, ok := s.f.ConstOperand(a, ir.Or, t); ok {
			return s.withConst(ir.Or, t, x, inner|k)
		}
		// As a sum, a tag can cancel or join an address.
		if s.values[a].May&k == 0 && k < 8 {
			return s.op(ir.Add, t, a, b)
		}
		return 0
	}
	if better := s.inEitherOrder((*simplifier).orOrdered, t, a, b); better != 0 {
		return better
	}
	if joined := s.joinBytes(t, a, b); joined != 0 {
		return joined
	}
	return s.factor(ir.Or, t, a, b)
}

func (s *simplifier) orOrdered(t ir.Type, a, b ssa.ID) ssa.ID {
	if _, ok := s.otherOperand(a, ir.And, t, b); ok {
		return s.truncate(t, b)
	}
	if merged := s.withinRange(ir.Or, a, b); merged != 0 {
		return merged
	}
	if x, y := s.f.Values[a], s.f.Values[b]; x.Op == ir.Ne && y.Op == ir.Ne && x.From == y.From && s.usedOnce(a) && s.usedOnce(b) {
		differences := s.op(ir.Or, x.From, s.op(ir.Xor, x.From, x.Args[0], x.Args[1]), s.op(ir.Xor, x.From, y.Args[0], y.Args[1]))
		return s.compare(ir.Ne, x.From, differences, s.int(0))
	}
	if rotated := s.variableRotation(t, a, b); rotated != 0 {
		return rotated
	}
	return s.disjoint(t, a, b)
}

func (s *simplifier) xor(t ir.Type, a, b ssa.ID) ssa.ID {
	if a == b {
		return s.int(0)
	}
	k, ok := s.f.ConstBits(b)
	if !ok {
		if better := s.inEitherOrder((*simplifier).xorOrdered, t, a, b); better != 0 {
			return better
		}
		if joined := s.joinBytes(t, a, b); joined != 0 {
			return joined
		}
		return s.factor(ir.Xor, t, a, b)
	}
	if x, inner, ok := s.f.ConstOperand(a, ir.Xor, t); ok {
		return s.withConst(ir.Xor, t, x, inner^k)
	}
	switch v := &s.f.Values[a]; {
	case k&t.Mask() == 0:
		return s.truncate(t, a)
	case k&t.Mask() == t.Mask():
		return s.op(ir.Com, t, a, 0)
	case k == 1 && v.Op.IsComparison():
		return s.compare(v.Op.Negated(), v.From, v.Args[0], v.Args[1])
	}
	return 0
}

func (s *simplifier) xorOrdered(t ir.Type, a, b ssa.ID) ssa.ID {
	if x, ok := s.otherOperand(a, ir.Xor, t, b); ok {
		return s.truncate(t, x)
	}
	return s.disjoint(t, a, b)
}

// disjoint joins two halves that share no bit, so that Or and Xor are alike.
func (s *simplifier) disjoint(t ir.Type, a, b ssa.ID) ssa.ID {
	v := &s.f.Values[a]
	if v.Op == ir.Shl {
		return s.rotation(t, a, b)
	}
	if v.Op != ir.And || v.Type != t || !s.usedOnce(a) || !s.usedOnce(b) {
		return 0
	}
	// ~m & z with m & y takes one operation fewer as ((y ^ z) & m) ^ z.
	for i := range 2 {
		m, _, complemented := s.operands(v.Args[i], ir.Com, t)
		if y, ok := s.otherOperand(b, ir.And, t, m); ok && complemented {
			z := v.Args[1-i]
			return s.op(ir.Xor, t, s.op(ir.And, t, s.op(ir.Xor, t, y, z), m), z)
		}
	}
	return 0
}

// factor turns (m & x) op (m & y) into m & (x op y).
func (s *simplifier) factor(op ir.Op, t ir.Type, a, b ssa.ID) ssa.ID {
	v := &s.f.Values[a]
	if v.Op != ir.And || v.Type != t || !s.usedOnce(a) || !s.usedOnce(b) {
		return 0
	}
	for i := range 2 {
		if y, ok := s.otherOperand(b, ir.And, t, v.Args[i]); ok {
			return s.op(ir.And, t, s.op(op, t, v.Args[1-i], y), v.Args[i])
		}
	}
	return 0
}

// rotation joins x << n, which is `left`, and x >> (width - n). Programs that keep 32 bits in a word
// have some of the three operations at 64.
func (s *simplifier) rotation(t ir.Type, left, right ssa.ID) ssa.ID {
	leftType, rightType := s.f.Values[left].Type, s.f.Values[right].Type
	x, n, ok := s.f.ConstOperand(left, ir.Shl, leftType)
	y, m, alsoOK := s.f.ConstOperand(right, ir.ShrL, rightType)
	t = ir.Narrower(t, leftType)
	if !ok || !alsoOK || n+m != uint64(t.Bits()) || n*m == 0 || s.lowBits(x, t.Bits()) != s.lowBits(y, t.Bits()) ||
		rightType.NarrowerThan(t) || rightType.WiderThan(t) && s.values[y].May > t.Mask() {
		return 0
	}
	return s.withConst(ir.RotR, t, x, m)
}

// variableRotation is the same for a count that may be 0, so it holds only for Or.
func (s *simplifier) variableRotation(t ir.Type, left, right ssa.ID) ssa.ID {
	x, n, ok := s.operands(left, ir.Shl, t)
	switch y, m, alsoOK := s.operands(right, ir.ShrL, t); {
	case !ok || !alsoOK || x != y:
	case s.negatesCount(t, m, n):
		return s.op(ir.RotL, t, x, n)
	case s.negatesCount(t, n, m):
		return s.op(ir.RotR, t, x, m)
	}
	return 0
}

func (s *simplifier) negatesCount(t ir.Type, negated, count ssa.ID) bool {
	const countBits = 5
	v, width := &s.f.Values[negated], countBits+t.Size()/ir.WordSize
	if v.Op == ir.Sub {
		k, ok := s.f.ConstBits(v.Args[0])
		return ok && k%uint64(t.Bits()) == 0 && s.lowBits(v.Args[1], width) == count
	}
	return v.Op == ir.Neg && s.lowBits(v.Args[0], width) == count
}

func (s *simplifier) shift(op ir.Op, t ir.Type, a, count ssa.ID) ssa.ID {
	if op == ir.ShrA && s.values[a].May>>(t.Bits()-1)&1 == 0 {
		return s.op(ir.ShrL, t, a, count)
	}
	n, ok := s.f.ConstBits(count)
	width := uint64(t.Bits())
	switch {
	case !ok:
		return 0
	case n >= width:
		return s.withConst(op, t, a, n%width)
	case n == 0:
		return s.truncate(t, a)
	case op == ir.RotL:
		return s.withConst(ir.RotR, t, a, width-n)
	}
	v := &s.f.Values[a]
	if v.Type != t || !v.Op.IsLanguageOp() {
		return 0
	}
	x := v.Args[0]
	if op == ir.Shl && v.Op == ir.Add && n <= maxTagBits && s.usedOnce(a) { // a tagged number is untagged, added to and tagged again
		if inner := &s.f.Values[x]; (inner.Op == ir.ShrA || inner.Op == ir.ShrL) && inner.Type == t && inner.Args[1] == count {
			addend := v.Args[1]
			return s.op(ir.Add, t, s.op(ir.Shl, t, x, count), s.op(ir.Shl, t, addend, count))
		}
	}
	m, ok := s.f.ConstBits(v.Args[1])
	switch {
	case !ok:
	case v.Op == ir.Mul && op == ir.Shl && n > 3 && s.usedOnce(a):
		return s.withConst(ir.Mul, t, x, m<<n)
	case v.Op == ir.Add && op != ir.Shl && op != ir.RotR && m>>n == 0 && s.values[x].May&m == 0:
		return s.op(op, t, x, count) // a tag is shifted out
	case m >= width:
	case v.Op == op && (n+m < width || op == ir.RotR):
		return s.withConst(op, t, x, n+m)
	case v.Op == ir.ShrA && op == ir.ShrA:
		return s.withConst(op, t, x, width-1)
	case m == n:
		return s.shiftBack(v.Op, op, t, x, n)
	}
	return 0
}

// shiftBack simplifies (x first n) second n.
func (s *simplifier) shiftBack(first, second ir.Op, t ir.Type, x ssa.ID, n uint64) ssa.ID {
	switch {
	case first == ir.Shl && second == ir.ShrL && (n >= 32 || t == ir.I32 || s.values[x].May>>(64-n) == 0):
		return s.withConst(ir.And, t, x, t.Mask()>>n)
	case (first == ir.ShrL || first == ir.ShrA) && second == ir.Shl && n < 32:
		return s.withConst(ir.And, t, x, t.Mask()<<n)
	case first != ir.Shl || second != ir.ShrA:
		return 0
	case s.values[x].MagnitudeBits()+int(n) < t.Bits():
		return s.truncate(t, x)
	}
	for from := ir.I8; from.NarrowerThan(t); from = from.Doubled() {
		if from.Bits() == t.Bits()-int(n) {
			return s.signExtend(t, from, x)
		}
	}
	return 0
}

func (s *simplifier) extend(t, from ir.Type, a ssa.ID) ssa.ID {
	switch v := &s.f.Values[a]; {
	case s.values[a].Fits(from) || !from.NarrowerThan(t):
		return s.truncate(t, a)
	case s.values[a].May>>(from.Bits()-1)&1 == 0:
		return s.truncate(from, a)
	case v.Op == ir.Sx && v.From.NarrowerThan(from) && !v.Type.NarrowerThan(from):
		return s.signExtend(t, v.From, v.Args[0])
	case v.Type == ir.I32 && v.Op.IsLanguageOp() && from != ir.I32 && s.signedBounds(v).Fits(from):
		return s.signExtend(t, ir.I32, a)
	}
	return 0
}

// signedBounds are those of a 32-bit operation before its upper half is cleared, which hides how small a negative result is.
func (s *simplifier) signedBounds(v *ssa.Value) ranges.Bounds {
	var operands [3]ranges.Bounds
	for i, arg := range v.Args {
		operands[i] = s.values[arg].Bounds
		if x := &s.f.Values[arg]; x.Op == ir.Sx && x.Type == ir.I32 {
			operands[i] = ranges.Anything.SignExtended(x.From)
		}
	}
	return ranges.OfLowBits(v, &operands[0], &operands[1], &operands[2])
}
