package opt

import (
	"math"
	"math/bits"
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

func (s *simplifier) visitPhi(id ssa.ID, earlier []ssa.ID) {
	f := s.f
	v := &f.Values[id]
	if v.Op != ssa.Phi {
		return
	}
	args, preds := f.Args(v), f.Blocks[s.block].Preds
	only, several := ssa.ID(0), false
	for i := range args {
		args[i] = resolve(f, args[i])
		if args[i] != id && args[i] != only && s.mayComeFrom(preds[i]) {
			only, several = args[i], only != 0
		}
	}
	if only != 0 && !several {
		s.replace(id, only)
		return
	}
	const neighbours = 8
	for _, other := range earlier[max(0, len(earlier)-neighbours):] {
		if s.samePhi(id, other) {
			s.replace(id, other)
			return
		}
	}
	if v.Type == ir.I32 || v.Type == ir.I64 {
		s.values[id].bounds = s.phiBounds(id)
		if tested := s.testedBounds(id); tested != anything {
			s.narrow(id, tested)
		}
	}
	if s.tags.mask != 0 && (v.Type == ir.I64 || v.Type == ir.GCPtr) {
		s.receiveTag(id)
	}
}

// samePhi also recognises two counters that start and step alike.
func (s *simplifier) samePhi(id, other ssa.ID) bool {
	f := s.f
	v, w := &f.Values[id], &f.Values[other]
	if w.Op != ssa.Phi || v.Type != w.Type {
		return false
	}
	theirs := f.Args(w)
	for i, arg := range f.Args(v) {
		if arg == resolve(f, theirs[i]) {
			continue
		}
		a, b := &f.Values[arg], &f.Values[theirs[i]]
		if a.Op != ir.Add || b.Op != ir.Add || a.Type != b.Type || a.Args[0] != id ||
			b.Args[0] != other || resolve(f, a.Args[1]) != resolve(f, b.Args[1]) {
			return false
		}
	}
	return true
}

func (s *simplifier) phiBounds(id ssa.ID) bounds {
	f := s.f
	preds := f.Blocks[s.block].Preds
	known := nothing
	steps := uint64(0)
	for i, arg := range f.Args(&f.Values[id]) {
		switch x, step, stepped := constOperand(f, arg, ir.Add, ir.I64); {
		case arg == id || !s.mayComeFrom(preds[i]):
		case s.blocks[preds[i]].visited:
			known = known.union(s.values[arg].bounds)
		case stepped && x == id:
			steps |= step
		default:
			known = known.union(evidentBounds(f, arg, id, 2))
		}
	}
	if steps == 0 {
		return known.tightened()
	}
	aligned := uint64(1)<<bits.TrailingZeros64(steps) - 1
	return bounds{known.may | ^aligned, known.must & aligned, math.MinInt64, math.MaxInt64}.tightened()
}

// evidentBounds are those that show in the form of a value that is yet to be visited, and that flows
// into the given phi.
func evidentBounds(f *ssa.Func, id, phi ssa.ID, depth int) bounds {
	id = resolve(f, id)
	v := &f.Values[id]
	if v.Op == ssa.Phi {
		if args := f.Args(v); depth > 0 && len(args) <= 4 {
			return evidentUnion(f, args, phi, depth-1)
		}
		return anything
	}
	switch mask, masked := f.ConstBits(v.Args[1]); {
	case v.Op == ssa.Const:
		return exactly(uint64(v.Aux))
	case v.Op == ssa.Load:
		return anything.zeroExtended(v.From)
	case v.Op == ir.And && masked:
		return withBits(mask&v.Type.Mask(), 0)
	case v.Op == ir.Sx:
		return anything.signExtended(v.From).zeroExtended(v.Type)
	case v.Op.IsCondition():
		return withBits(1, 0)
	case v.Op == ir.Select && depth > 0 && v.Type == ir.I64:
		return evidentUnion(f, v.Args[1:], phi, depth-1)
	case v.Op < ir.NumOps:
		return anything.zeroExtended(v.Type)
	}
	return anything
}

func evidentUnion(f *ssa.Func, ids []ssa.ID, phi ssa.ID, depth int) bounds {
	known := nothing
	for _, id := range ids {
		if id != phi {
			known = known.union(evidentBounds(f, id, phi, depth))
		}
	}
	return known
}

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
	from, step, stepped := constOperand(f, next, ir.Add, t)
	if !stepped || from != phi || subject != next || t.Signed(step) <= 0 {
		return anything
	}
	// A limit that is yet to be visited may be anything.
	ends := s.values[resolve(f, limit)].signExtended(t)
	if op == ir.Eq || op == ir.Ne || relations[op]&moreAbove != 0 || op >= ir.LtU && ends.low < 0 || ends.high <= 0 {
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

// floatPhi gives a twin of floats to a variable of a loop that only holds the bits of one, or returns 0.
func (s *simplifier) floatPhi(phi ssa.ID) ssa.ID {
	f, header := s.f, s.f.Values[phi].Block
	preds := f.Blocks[header].Preds
	if !f.IsHeader(header) || len(preds) > maxJoin {
		return 0
	}
	for i, pred := range preds {
		v := &f.Values[resolve(f, f.Args(&f.Values[phi])[i])]
		isBits := v.Op == ir.Bitcast && f.Values[resolve(f, v.Args[0])].Type == ir.F64 && v.From == ir.F64
		if repeats := f.Dominates(header, pred); repeats && !isBits || !repeats && !s.blocks[pred].reached {
			return 0
		}
	}
	twin := f.NewPhi(header, ir.F64)
	for i, pred := range preds {
		arg := resolve(f, f.Args(&f.Values[phi])[i])
		float := f.Values[arg].Args[0]
		if !f.Dominates(header, pred) {
			float = f.Append(pred, ssa.Value{Op: ir.Bitcast, Type: ir.F64, From: ir.I64, Stmt: s.stmt, Args: [3]ssa.ID{arg}})
		}
		f.Args(&f.Values[twin])[i] = float
	}
	s.describeNewValues()
	return twin
}
