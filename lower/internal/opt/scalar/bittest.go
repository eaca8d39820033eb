package scalar

import (
	"math/bits"
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/ranges"
	"github.com/cmmc/cmmc/lower/internal/opt"
	"github.com/cmmc/cmmc/lower/ssa"
)

// fewestSetTests is the number of comparisons from which the test of a bit is cheaper.
const fewestSetTests = 2

// LowerBitTests replaces the tests of one value for the members of a small set by the test of one bit:
//
//	c == 32 | c == 9 | c == 13    becomes    0x800011 >> min(c - 9, 63) & 1
//
// It follows the vectoriser, for which the comparisons are the better form.
func LowerBitTests(o *opt.Optimizer) ssa.Change {
	f := o.Func
	uses := o.Analyses.Uses().Count
	change := ssa.Unchanged
	for _, block := range f.Order {
		if branchOnSet(f, block, uses) {
			change = ssa.ChangedAll
			continue
		}
		code := f.Blocks[block].Code
		for i := len(code) - 1; i >= 0; i-- { // from the end, so that the whole of a tree is met first
			id := code[i]
			if f.Values[id].Op != ir.Or {
				continue
			}
			m := membership{f: f, uses: uses}
			if m.addBoth(id) && m.tests >= fewestSetTests {
				m.replace(block, i)
				code = f.Blocks[block].Code
				change |= ssa.ChangedValues
			}
		}
	}
	return change
}

// branchOnSet lowers a set that a block only branches on. A branch on the range then spares most values the test of a bit.
func branchOnSet(f *ssa.Func, id ssa.BlockID, uses []int32) bool {
	b, m := &f.Blocks[id], membership{f: f, uses: uses}
	if b.Kind != ssa.If || f.Values[b.Control].Op != ir.Or || uses[b.Control] != 1 || len(f.Blocks[b.Succs[1]].Preds) > ssa.MaxJoin ||
		!m.addBoth(b.Control) || m.tests < fewestSetTests {
		return false
	}
	m.retire(f.Int(0))
	if m.set.low+uint64(bits.Len64(m.set.members)) <= 64 && m.set.low <= uint64(bits.Len64(m.set.members))/2 {
		m.set = smallSet{members: m.set.members << m.set.low}
	}
	outside := b.Succs[1]
	inRange := f.SplitEnd(id)
	index := f.Emit(id, ir.Add, m.width, m.subject, f.Const(m.width, -m.set.low))
	f.SetBranch(id, f.Emit(id, ir.LtU, m.width, index, f.Int(uint64(bits.Len64(m.set.members)))), inRange, outside)
	f.AddPredLike(outside, id, inRange)
	f.Blocks[id].Bias, f.Blocks[inRange].Bias = f.Blocks[inRange].Bias, ssa.Bias{Probability: membersInRange}
	f.Blocks[inRange].Control = m.emitBit(inRange, index)
	return true
}

// membersInRange is a guess at the share of members among the values that lie between the least and the greatest.
const membersInRange = 0.9

// membership gathers the tests in a tree of Ors.
type membership struct {
	f       *ssa.Func
	uses    []int32
	subject ssa.ID
	width   ir.Type
	set     smallSet
	tests   int
	ors     []ssa.ID
}

func (m *membership) addBoth(or ssa.ID) bool {
	const mostOrs = 32
	args := m.f.Values[or].Args
	if !m.isTruth(args[0]) || !m.isTruth(args[1]) || len(m.ors) == mostOrs {
		return false
	}
	m.ors = append(m.ors, or)
	return m.add(args[0]) && m.add(args[1])
}

func (m *membership) isTruth(id ssa.ID) bool {
	op := m.f.Values[id].Op
	return op.IsComparison() || op == ir.Or && m.uses[id] == 1
}

func (m *membership) add(id ssa.ID) bool {
	if m.f.Values[id].Op == ir.Or {
		return m.addBoth(id)
	}
	r, ok := ranges.IntervalOf(m.f, id, true)
	if !ok || m.tests > 0 && (r.Subject != m.subject || r.Width != m.width) {
		return false
	}
	m.subject, m.width = r.Subject, r.Width
	m.tests++
	m.set, ok = m.set.with(r)
	return ok
}

// replace computes the test in front of the tree's root, which is at a place in a block.
func (m *membership) replace(block ssa.BlockID, at int) {
	f, b := m.f, &m.f.Blocks[block]
	rest := slices.Clone(b.Code[at:])
	b.Code = b.Code[:at]
	beyond := f.Int(63)
	index := f.Emit(block, ir.Add, m.width, m.subject, f.Const(m.width, -m.set.low))
	index = f.EmitSelect(block, ir.I64, f.Emit(block, ir.LtU, m.width, index, beyond), index, beyond)
	bit := m.emitBit(block, index)
	b.Code = append(b.Code, rest...)
	m.retire(bit)
}

func (m *membership) emitBit(block ssa.BlockID, index ssa.ID) ssa.ID {
	w := m.f.WordsAt(block)
	return w.OpConst(ir.And, w.Op(ir.ShrL, m.f.Int(m.set.members), index), 1)
}

// retire replaces the root of the tree.
func (m *membership) retire(by ssa.ID) {
	for _, or := range m.ors[1:] {
		m.f.Replace(or, m.f.Int(0)) // they are dead, and must not be lowered in turn
	}
	m.f.Replace(m.ors[0], by)
}

// smallSet has the members from `low` up that its bits say. The top bit stands for all other values.
type smallSet struct{ low, members uint64 }

func (s smallSet) with(r ranges.Interval) (smallSet, bool) {
	const most, greatest = 62, 1 << 30
	if s.members == 0 {
		s.low = r.Low
	}
	low := min(s.low, r.Low)
	if r.Low > greatest || r.Span > most || r.Low+r.Span-low > most || s.low+uint64(bits.Len64(s.members))-low > most+1 {
		return s, false
	}
	return smallSet{low, s.members<<(s.low-low) | (2<<r.Span-1)<<(r.Low-low)}, true
}

// runs yields the first of each run of members, and how many follow it.
func (s smallSet) runs(yield func(low, span uint64) bool) {
	for rest := s.members; rest != 0; {
		start := bits.TrailingZeros64(rest)
		length := bits.TrailingZeros64(^(rest >> start))
		if !yield(s.low+uint64(start), uint64(length-1)) {
			return
		}
		rest &^= 1<<(start+length) - 1
	}
}
