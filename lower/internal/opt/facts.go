package opt

import (
	"math"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// relation is a set of the ways in which two integers can compare, as signed and as unsigned.
type relation uint8

const (
	equal      relation = 1 << iota
	lessBelow           // less if signed, below if unsigned
	lessAbove           //
	moreBelow           //
	moreAbove           //
	unrelated  = equal | less | more
	less, more = lessBelow | lessAbove, moreBelow | moreAbove
	below      = lessBelow | moreBelow
	above      = lessAbove | moreAbove
)

var relations = [ir.NumOps]relation{
	ir.Eq: equal, ir.Ne: less | more,
	ir.Lt: less, ir.Le: less | equal, ir.Gt: more, ir.Ge: more | equal,
	ir.LtU: below, ir.LeU: below | equal, ir.GtU: above, ir.GeU: above | equal,
}

// fact is something that a branch has shown about a value, in the blocks that the edge dominates.
type fact struct {
	subject, other ssa.ID
	width          ir.Type
	relation       relation
	previous       int32  // about the same subject
	before         bounds // of the subject
}

type scope struct {
	block ssa.BlockID
	facts int
}

// openScope forgets what does not hold in the present block.
func (s *simplifier) openScope() {
	for len(s.scopes) > 0 {
		top := s.scopes[len(s.scopes)-1]
		if s.f.Dominates(top.block, s.block) {
			break
		}
		s.keepFacts(top.facts)
		s.scopes = s.scopes[:len(s.scopes)-1]
	}
	s.scopes = append(s.scopes, scope{s.block, len(s.facts)})
}

// keepFacts forgets all but the first n facts.
func (s *simplifier) keepFacts(n int) {
	for i := len(s.facts) - 1; i >= n; i-- {
		old := &s.facts[i]
		s.values[old.subject].bounds, s.values[old.subject].fact = old.before, old.previous
	}
	s.facts = s.facts[:n]
}

func (s *simplifier) learnFromEdge(from *ssa.Block) {
	if from.Kind == ssa.If {
		s.learn(from.Control, from.Succs[0] == s.block, 2)
	} else if subject, k, ok := equalityOnEdge(s.f, from, s.block); ok {
		s.record(fact{subject: subject}, exactly(k))
	}
}

// equalityOnEdge finds a value that has to be k for a branch to go to one of its successors.
func equalityOnEdge(f *ssa.Func, from *ssa.Block, to ssa.BlockID) (subject ssa.ID, k uint64, ok bool) {
	switch test := &f.Values[from.Control]; {
	case from.Kind == ssa.If && (test.Op == ir.Eq && from.Succs[0] == to || test.Op == ir.Ne && from.Succs[1] == to):
		k, ok = f.ConstBits(test.Args[1])
		return test.Args[0], k, ok && test.From == ir.I64
	case from.Kind != ssa.Switch || len(from.Table.Cases) > maxJoin || from.Table.Default >= 0 && from.Succs[from.Table.Default] == to:
		return 0, 0, false
	}
	cases := 0
	for _, c := range from.Table.Cases {
		if from.Succs[c.Succ] == to {
			k, cases = c.Value, cases+1
		}
	}
	return from.Control, k, cases == 1
}

// learn takes note of the truth of a condition.
func (s *simplifier) learn(cond ssa.ID, holds bool, depth int) {
	v := &s.f.Values[cond]
	if !s.isBoolean(cond) {
		return
	}
	op, truth := v.Op, uint64(1)
	if !holds {
		truth = 0
	}
	s.record(fact{subject: cond}, exactly(truth))
	switch a, b := v.Args[0], v.Args[1]; {
	case isComparison(op):
		if !holds {
			op = op.Negated()
		}
		s.learnComparison(op, v.From, a, b)
		s.learnComparison(op.Swapped(), v.From, b, a)
		if x, mask, masked := constOperand(s.f, a, ir.And, ir.I64); masked && op == ir.Eq && v.From == ir.I64 {
			if k, ok := s.f.ConstBits(b); ok {
				s.learnBits(x, mask, k&mask)
			}
		}
	case depth > 0 && (op == ir.And && holds || op == ir.Or && !holds):
		s.learn(a, holds, depth-1)
		s.learn(b, holds, depth-1)
	}
}

func (s *simplifier) record(news fact, known bounds) {
	if s.f.Values[news.subject].IsConstant() {
		return
	}
	info := &s.values[news.subject]
	added := grow.Extend(&s.facts)
	*added = news
	added.previous, added.before = info.fact, info.bounds
	info.fact, info.bounds = int32(len(s.facts)), info.intersect(known)
}

func (s *simplifier) learnComparison(op ir.Op, t ir.Type, a, b ssa.ID) {
	s.record(fact{subject: a, other: b, width: t, relation: relations[op]},
		impliedBounds(op, t, s.values[a].bounds, s.values[b].bounds))
}

// impliedBounds are those that `a op b` gives a.
func impliedBounds(op ir.Op, t ir.Type, a, b bounds) bounds {
	switch signed := ir.Lt <= op && op <= ir.Ge; {
	case signed && a.fits(t):
		b = b.signExtended(t)
	case a.may&^t.Mask() != 0:
		return anything
	case !signed:
		b = b.zeroExtended(t)
	case (op == ir.Gt || op == ir.Ge) && b.signExtended(t).low >= 0:
		return between(b.signExtended(t).low, int64(t.Mask()>>1))
	default:
		return anything
	}
	switch {
	case op == ir.Eq:
		return b
	case op == ir.Ne && b.low == b.high && b.low == a.low:
		return between(a.low+1, a.high)
	case op == ir.Ne && b.low == b.high && b.low == a.high:
		return between(a.low, a.high-1)
	case op == ir.Lt:
		return between(math.MinInt64, b.high-1)
	case op == ir.Le:
		return between(math.MinInt64, b.high)
	case op == ir.LtU && b.low >= 0:
		return between(0, b.high-1)
	case op == ir.LeU && b.low >= 0:
		return between(0, b.high)
	case op == ir.Gt, op == ir.GtU && a.low >= 0:
		return between(b.low+1, math.MaxInt64)
	case op == ir.Ge, op == ir.GeU && a.low >= 0:
		return between(b.low, math.MaxInt64)
	}
	return anything
}

// relate says how a can compare with b at type t.
func (s *simplifier) relate(t ir.Type, a, b ssa.ID) relation {
	if a == b {
		return equal
	}
	possible := relateBounds(t, s.values[a].bounds, s.values[b].bounds)
	return possible & s.recall(t, a, b) & s.recallLarger(t, a, b)
}

const maxFactsRecalled = 8

func (s *simplifier) recall(t ir.Type, a, b ssa.ID) relation {
	possible := unrelated
	for at, n := s.values[a].fact, 0; at != 0 && n < maxFactsRecalled; at, n = s.facts[at-1].previous, n+1 {
		if known := &s.facts[at-1]; known.other == b && known.width == t {
			possible &= known.relation
		}
	}
	return possible
}

// recallLarger finds that an index is within a limit because a larger one was.
func (s *simplifier) recallLarger(t ir.Type, index, limit ssa.ID) relation {
	possible := unrelated
	for at, n := s.values[limit].fact, 0; at != 0 && n < maxFactsRecalled; at, n = s.facts[at-1].previous, n+1 {
		known := &s.facts[at-1]
		if known.width != t || t != ir.I64 || !s.isJustBelow(index, known.other) {
			continue
		}
		if known.relation&below == 0 {
			possible &= below
		}
		if known.relation&less == 0 {
			possible &= less
		}
	}
	return possible
}

// isJustBelow reports whether b is a plus a positive constant, and neither is negative.
func (s *simplifier) isJustBelow(a, b ssa.ID) bool {
	split := func(id ssa.ID) (ssa.ID, uint64) {
		if x, k, ok := constOperand(s.f, id, ir.Add, ir.I64); ok {
			return x, k
		}
		return id, 0
	}
	x, first := split(a)
	y, second := split(b)
	return x == y && int64(second-first) > 0 && s.values[a].low >= 0 && s.values[b].low >= 0
}

func relateBounds(t ir.Type, a, b bounds) relation {
	possible := unrelated
	if (a.must&^b.may|b.must&^a.may)&t.Mask() != 0 {
		possible &^= equal
	}
	aLow, aHigh := a.zeroExtended(t).unsigned()
	bLow, bHigh := b.zeroExtended(t).unsigned()
	possible &= ordering(aLow, aHigh, bLow, bHigh, below, above)
	a, b = a.signExtended(t), b.signExtended(t)
	possible &= ordering(a.low, a.high, b.low, b.high, less, more)
	if a.low >= 0 && b.low >= 0 {
		possible &^= lessAbove | moreBelow
	}
	return possible
}

func ordering[T int64 | uint64](aLow, aHigh, bLow, bHigh T, under, over relation) (possible relation) {
	if aLow < bHigh {
		possible |= under
	}
	if aHigh > bLow {
		possible |= over
	}
	if aLow <= bHigh && aHigh >= bLow {
		possible |= equal
	}
	return possible
}
