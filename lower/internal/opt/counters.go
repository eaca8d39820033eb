package opt

import (
	"slices"

	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/lower/ssa"
)

// testedBounds are those of a variable of a loop that rises from 0 or more, and that the test at the
// loop's end stops before it can wrap.
func (s *simplifier) testedBounds(phi ssa.ID) bounds {
	f := s.f
	preds, args := f.Blocks[s.block].Preds, f.Args(&f.Values[phi])
	if !s.boundsCounters || len(preds) != 2 {
		return anything
	}
	back := slices.IndexFunc(preds, func(pred ssa.BlockID) bool { return f.Dominates(s.block, pred) })
	if back < 0 || f.Blocks[preds[back]].Kind != ssa.If || !s.blocks[preds[1-back]].visited {
		return anything
	}
	latch, next, start := &f.Blocks[preds[back]], args[back], s.values[args[1-back]].bounds
	test := &f.Values[latch.Control]
	if !isComparison(test.Op) {
		return anything
	}
	op, t, subject, limit := test.Op, test.From, test.Args[0], test.Args[1]
	if latch.Succs[0] != s.block {
		op = op.Negated()
	}
	if limit == next {
		op, subject, limit = op.Swapped(), limit, subject
	}
	from, step, stepped := constOperand(f, next, cmm.Add, t)
	if !stepped || from != phi || subject != next || t.Signed(step) <= 0 {
		return anything
	}
	// A limit that is yet to be visited may be anything.
	ends := s.values[resolve(f, limit)].signExtended(t)
	if op == cmm.Eq || op == cmm.Ne || relations[op]&moreAbove != 0 || op >= cmm.LtU && ends.low < 0 || ends.high <= 0 {
		return anything
	}
	if relations[op]&equal == 0 {
		ends.high--
	}
	if high := max(start.high, ends.high); start.low >= 0 && high <= int64(t.Mask()>>1)-t.Signed(step) {
		return between(start.low, high)
	}
	return anything
}
