package opt

import (
	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/lower/ssa"
)

func (s *simplifier) and(t cmm.Type, a, b ssa.ID) ssa.ID {
	if a == b {
		return s.truncate(t, a)
	}
	mask, ok := s.f.ConstBits(b)
	if !ok {
		return s.eitherWay((*simplifier).andOrdered, t, a, b)
	}
	mask &= t.Mask()
	if s.values[a].may&^mask == 0 {
		return a
	}
	v := &s.f.Values[a]
	switch v.Op {
	case cmm.And, cmm.Or, cmm.Xor:
		k, ok := s.f.ConstBits(v.Args[1])
		if ok && v.Op == cmm.And {
			return s.withConst(cmm.And, t, v.Args[0], mask&k&v.Type.Mask())
		}
		if ok && k&mask == 0 {
			return s.withConst(cmm.And, t, v.Args[0], mask&v.Type.Mask())
		}
	case cmm.Sx:
		if mask&^v.From.Mask() == 0 {
			return s.withConst(cmm.And, t, v.Args[0], mask)
		}
	case cmm.ShrA:
		if n, ok := s.f.ConstBits(v.Args[1]); ok && mask&^(v.Type.Mask()>>n) == 0 && s.usedOnce(a) {
			return s.op(cmm.And, t, s.op(cmm.ShrL, v.Type, v.Args[0], v.Args[1]), b)
		}
	}
	if mask == cmm.I32.Mask() && v.Type == cmm.I64 && s.usedOnce(a) && s.worksAt32Bits(v) {
		return s.op(v.Op, cmm.I32, v.Args[0], v.Args[1])
	}
	return 0
}

// worksAt32Bits reports whether the low half of v depends only on the low halves of its operands.
func (s *simplifier) worksAt32Bits(v *ssa.Value) bool {
	switch v.Op {
	case cmm.Add, cmm.Sub, cmm.Mul, cmm.Neg, cmm.Or, cmm.Xor, cmm.Com:
		return true
	case cmm.Shl:
		return s.values[v.Args[1]].may < 32
	}
	return false
}

func (s *simplifier) andOrdered(t cmm.Type, a, b ssa.ID) ssa.ID {
	if _, ok := s.otherOperand(a, cmm.Or, t, b); ok {
		return s.truncate(t, b)
	}
	if _, ok := s.otherOperand(a, cmm.And, t, b); ok {
		return a
	}
	return s.withinRange(cmm.And, a, b)
}

func (s *simplifier) or(t cmm.Type, a, b ssa.ID) ssa.ID {
	if a == b || s.values[b].may&^s.values[a].must&t.Mask() == 0 {
		return s.truncate(t, a)
	}
	if k, ok := s.f.ConstBits(b); ok {
		if x, inner, ok := constOperand(s.f, a, cmm.Or, t); ok {
			return s.withConst(cmm.Or, t, x, inner|k)
		}
		// As a sum, a tag can cancel or join an address.
		if s.values[a].may&k == 0 && k < 8 {
			return s.op(cmm.Add, t, a, b)
		}
		return 0
	}
	if better := s.eitherWay((*simplifier).orOrdered, t, a, b); better != 0 {
		return better
	}
	if wider := s.widerLoad(t, a, b); wider != 0 {
		return wider
	}
	return s.factor(cmm.Or, t, a, b)
}

func (s *simplifier) orOrdered(t cmm.Type, a, b ssa.ID) ssa.ID {
	if _, ok := s.otherOperand(a, cmm.And, t, b); ok {
		return s.truncate(t, b)
	}
	if merged := s.withinRange(cmm.Or, a, b); merged != 0 {
		return merged
	}
	if x, y := s.f.Values[a], s.f.Values[b]; x.Op == cmm.Ne && y.Op == cmm.Ne && x.From == y.From && s.usedOnce(a) && s.usedOnce(b) {
		differences := s.op(cmm.Or, x.From, s.op(cmm.Xor, x.From, x.Args[0], x.Args[1]), s.op(cmm.Xor, x.From, y.Args[0], y.Args[1]))
		return s.compare(cmm.Ne, x.From, differences, s.int(0))
	}
	if rotated := s.variableRotation(t, a, b); rotated != 0 {
		return rotated
	}
	return s.disjoint(t, a, b)
}

func (s *simplifier) xor(t cmm.Type, a, b ssa.ID) ssa.ID {
	if a == b {
		return s.int(0)
	}
	k, ok := s.f.ConstBits(b)
	if !ok {
		if better := s.eitherWay((*simplifier).xorOrdered, t, a, b); better != 0 {
			return better
		}
		return s.factor(cmm.Xor, t, a, b)
	}
	if x, inner, ok := constOperand(s.f, a, cmm.Xor, t); ok {
		return s.withConst(cmm.Xor, t, x, inner^k)
	}
	switch v := &s.f.Values[a]; {
	case k&t.Mask() == 0:
		return s.truncate(t, a)
	case k&t.Mask() == t.Mask():
		return s.op(cmm.Com, t, a, 0)
	case k == 1 && isComparison(v.Op):
		return s.compare(v.Op.Negated(), v.From, v.Args[0], v.Args[1])
	}
	return 0
}

func (s *simplifier) xorOrdered(t cmm.Type, a, b ssa.ID) ssa.ID {
	if x, ok := s.otherOperand(a, cmm.Xor, t, b); ok {
		return s.truncate(t, x)
	}
	return s.disjoint(t, a, b)
}

// disjoint joins two halves that share no bit, so that Or and Xor are alike.
func (s *simplifier) disjoint(t cmm.Type, a, b ssa.ID) ssa.ID {
	v := &s.f.Values[a]
	if v.Op == cmm.Shl {
		return s.rotation(t, a, b)
	}
	if v.Op != cmm.And || v.Type != t || !s.usedOnce(a) || !s.usedOnce(b) {
		return 0
	}
	// ~m & z with m & y takes one operation fewer as ((y ^ z) & m) ^ z.
	for i := range 2 {
		m, _, complemented := s.operands(v.Args[i], cmm.Com, t)
		if y, ok := s.otherOperand(b, cmm.And, t, m); ok && complemented {
			z := v.Args[1-i]
			return s.op(cmm.Xor, t, s.op(cmm.And, t, s.op(cmm.Xor, t, y, z), m), z)
		}
	}
	return 0
}

// factor turns (m & x) op (m & y) into m & (x op y).
func (s *simplifier) factor(op cmm.Op, t cmm.Type, a, b ssa.ID) ssa.ID {
	v := &s.f.Values[a]
	if v.Op != cmm.And || v.Type != t || !s.usedOnce(a) || !s.usedOnce(b) {
		return 0
	}
	for i := range 2 {
		if y, ok := s.otherOperand(b, cmm.And, t, v.Args[i]); ok {
			return s.op(cmm.And, t, s.op(op, t, v.Args[1-i], y), v.Args[i])
		}
	}
	return 0
}

// rotation joins x << n, which is `left`, and x >> (width - n). Programs that keep 32 bits in a word
// have some of the three operations at 64.
func (s *simplifier) rotation(t cmm.Type, left, right ssa.ID) ssa.ID {
	leftType, rightType := s.f.Values[left].Type, s.f.Values[right].Type
	x, n, ok := constOperand(s.f, left, cmm.Shl, leftType)
	y, m, alsoOK := constOperand(s.f, right, cmm.ShrL, rightType)
	t = min(t, leftType)
	if !ok || !alsoOK || n+m != uint64(t.Bits()) || n*m == 0 || s.lowBits(x, t.Bits()) != s.lowBits(y, t.Bits()) ||
		rightType < t || rightType > t && s.values[y].may > t.Mask() {
		return 0
	}
	return s.withConst(cmm.RotR, t, x, m)
}

// variableRotation is the same for a count that may be 0, so it holds only for Or.
func (s *simplifier) variableRotation(t cmm.Type, left, right ssa.ID) ssa.ID {
	x, n, ok := s.operands(left, cmm.Shl, t)
	switch y, m, alsoOK := s.operands(right, cmm.ShrL, t); {
	case !ok || !alsoOK || x != y:
	case s.negatesCount(t, m, n):
		return s.op(cmm.RotL, t, x, n)
	case s.negatesCount(t, n, m):
		return s.op(cmm.RotR, t, x, m)
	}
	return 0
}

func (s *simplifier) negatesCount(t cmm.Type, negated, count ssa.ID) bool {
	const countBits = 5
	v, width := &s.f.Values[negated], countBits+t.Size()/cmm.WordSize
	if v.Op == cmm.Sub {
		k, ok := s.f.ConstBits(v.Args[0])
		return ok && k%uint64(t.Bits()) == 0 && s.lowBits(v.Args[1], width) == count
	}
	return v.Op == cmm.Neg && s.lowBits(v.Args[0], width) == count
}

func (s *simplifier) shift(op cmm.Op, t cmm.Type, a, count ssa.ID) ssa.ID {
	if op == cmm.ShrA && s.values[a].may>>(t.Bits()-1)&1 == 0 {
		return s.op(cmm.ShrL, t, a, count)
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
	case op == cmm.RotL:
		return s.withConst(cmm.RotR, t, a, width-n)
	}
	v := &s.f.Values[a]
	if v.Type != t || v.Op >= cmm.NumOps {
		return 0
	}
	x := v.Args[0]
	if op == cmm.Shl && v.Op == cmm.Add && n <= maxTagBits && s.usedOnce(a) { // a tagged number is untagged, added to and tagged again
		if inner := &s.f.Values[x]; (inner.Op == cmm.ShrA || inner.Op == cmm.ShrL) && inner.Type == t && inner.Args[1] == count {
			addend := v.Args[1]
			return s.op(cmm.Add, t, s.op(cmm.Shl, t, x, count), s.op(cmm.Shl, t, addend, count))
		}
	}
	m, ok := s.f.ConstBits(v.Args[1])
	switch {
	case !ok:
	case v.Op == cmm.Mul && op == cmm.Shl && n > 3 && s.usedOnce(a):
		return s.withConst(cmm.Mul, t, x, m<<n)
	case v.Op == cmm.Add && op != cmm.Shl && op != cmm.RotR && m>>n == 0 && s.values[x].may&m == 0:
		return s.op(op, t, x, count) // a tag is shifted out
	case m >= width:
	case v.Op == op && (n+m < width || op == cmm.RotR):
		return s.withConst(op, t, x, n+m)
	case v.Op == cmm.ShrA && op == cmm.ShrA:
		return s.withConst(op, t, x, width-1)
	case m == n:
		return s.shiftBack(v.Op, op, t, x, n)
	}
	return 0
}

// shiftBack simplifies (x first n) second n.
func (s *simplifier) shiftBack(first, second cmm.Op, t cmm.Type, x ssa.ID, n uint64) ssa.ID {
	switch {
	case first == cmm.Shl && second == cmm.ShrL && (n >= 32 || t == cmm.I32 || s.values[x].may>>(64-n) == 0):
		return s.withConst(cmm.And, t, x, t.Mask()>>n)
	case (first == cmm.ShrL || first == cmm.ShrA) && second == cmm.Shl && n < 32:
		return s.withConst(cmm.And, t, x, t.Mask()<<n)
	case first != cmm.Shl || second != cmm.ShrA:
		return 0
	case s.values[x].magnitudeBits()+int(n) < t.Bits():
		return s.truncate(t, x)
	}
	for from := cmm.I8; from < t; from++ {
		if from.Bits() == t.Bits()-int(n) {
			return s.signExtend(t, from, x)
		}
	}
	return 0
}

func (s *simplifier) extend(t, from cmm.Type, a ssa.ID) ssa.ID {
	switch v := &s.f.Values[a]; {
	case s.values[a].fits(from) || from >= t:
		return s.truncate(t, a)
	case s.values[a].may>>(from.Bits()-1)&1 == 0:
		return s.truncate(from, a)
	case v.Op == cmm.Sx && v.From < from && v.Type >= from:
		return s.signExtend(t, v.From, v.Args[0])
	}
	return 0
}
