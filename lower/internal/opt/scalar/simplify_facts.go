package scalar

import (
	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/ranges"
	"github.com/cmmc/cmmc/lower/ssa"
)

// fact is something that a branch has shown about a value, in the blocks that the edge dominates.
type fact struct {
	subject, other ssa.ID
	width          ir.Type
	relation       ranges.Relation
	previous       int32         // about the same subject
	before         ranges.Bounds // of the subject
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
		s.values[old.subject].Bounds, s.values[old.subject].fact = old.before, old.previous
	}
	s.facts = s.facts[:n]
}

func (s *simplifier) learnFromEdge(from *ssa.Block) {
	if from.Kind == ssa.If {
		s.learn(from.Control, from.Succs[0] == s.block, 2)
	} else if subject, k, ok := equalityOnEdge(s.f, from, s.block); ok {
		s.record(fact{subject: subject}, ranges.Exactly(k))
	}
}

// equalityOnEdge finds a value that has to be k for a branch to go to one of its successors.
func equalityOnEdge(f *ssa.Func, from *ssa.Block, to ssa.BlockID) (subject ssa.ID, k uint64, ok bool) {
	switch test := &f.Values[from.Control]; {
	case from.Kind == ssa.If && (test.Op == ir.Eq && from.Succs[0] == to || test.Op == ir.Ne && from.Succs[1] == to):
		k, ok = f.ConstBits(test.Args[1])
		return test.Args[0], k, ok && test.From == ir.I64
	case from.Kind != ssa.Switch || len(from.Table.Cases) > ssa.MaxJoin || from.Table.Default >= 0 && from.Succs[from.Table.Default] == to:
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
	s.record(fact{subject: cond}, ranges.Exactly(truth))
	switch a, b := v.Args[0], v.Args[1]; {
	case op.IsComparison():
		if !holds {
			op = op.Negated()
		}
		s.learnComparison(op, v.From, a, b)
		s.learnComparison(op.Swapped(), v.From, b, a)
		if x, mask, masked := s.f.ConstOperand(a, ir.And, ir.I64); masked && op == ir.Eq && v.From == ir.I64 {
			if k, ok := s.f.ConstBits(b); ok {
				s.learnBits(x, mask, k&mask)
			}
		}
	case depth > 0 && (op == ir.And && holds || op == ir.Or && !holds):
		s.learn(a, holds, depth-1)
		s.learn(b, holds, depth-1)
	}
}

func (s *simplifier) record(news fact, known ranges.Bounds) {
	if s.f.Values[news.subject].IsConstant() {
		return
	}
	info := &s.values[news.subject]
	added := grow.Extend(&s.facts)
	*added = news
	added.previous, added.before = info.fact, info.Bounds
	info.fact, info.Bounds = int32(len(s.facts)), info.Intersect(known)
}

func (s *simplifier) learnComparison(op ir.Op, t ir.Type, a, b ssa.ID) {
	s.record(fact{subject: a, other: b, width: t, relation: ranges.OfComparison[op]},
		ranges.ImpliedBounds(op, t, s.values[a].Bounds, s.values[b].Bounds))
}

// relate says how a can compare with b at type t.
func (s *simplifier) relate(t ir.Type, a, b ssa.ID) ranges.Relation {
	if a == b {
		return ranges.Equal
	}
	possible := ranges.RelateBounds(t, s.values[a].Bounds, s.values[b].Bounds)
	return possible & s.recall(t, a, b) & s.recallLarger(t, a, b)
}

const maxFactsRecalled = 8

func (s *simplifier) recall(t ir.Type, a, b ssa.ID) ranges.Relation {
	possible := ranges.Unrelated
	for at, n := s.values[a].fact, 0; at != 0 && n < maxFactsRecalled; at, n = s.facts[at-1].previous, n+1 {
		if known := &s.facts[at-1]; known.other == b && known.width == t {
			possible &= known.relation
		}
	}
	return possible
}

// recallLarger finds that an index is within a limit because a larger one was.
func (s *simplifier) recallLarger(t ir.Type, index, limit ssa.ID) ranges.Relation {
	possible := ranges.Unrelated
	for at, n := s.values[limit].fact, 0; at != 0 && n < maxFactsRecalled; at, n = s.facts[at-1].previous, n+1 {
		known := &s.facts[at-1]
		if known.width != t || t != ir.I64 || !s.isJustBelow(index, known.other) {
			continue
		}
		if known.relation&ranges.Below == 0 {
			possible &= ranges.Below
		}
		if known.relation&ranges.Less == 0 {
			possible &= ranges.Less
		}
	}
	return possible
}

// isJustBelow reports whether b is a plus a positive constant, and neither is negative.
func (s *simplifier) isJustBelow(a, b ssa.ID) bool {
	split := func(id ssa.ID) (ssa.ID, uint64) {
		if x, k, ok := s.f.ConstOperand(id, ir.Add, ir.I64); ok {
			return x, k
		}
		return id, 0
	}
	x, first := split(a)
	y, second := split(b)
	return x == y && int64(second-first) > 0 && s.values[a].Low >= 0 && s.values[b].Low >= 0
}
