package scalar

import (
	"math"
	"math/bits"
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/loops"
	"github.com/cmmc/cmmc/lower/internal/analysis/ranges"
	"github.com/cmmc/cmmc/lower/internal/analysis/scev"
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
		args[i] = f.Resolve(args[i])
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
		s.values[id].Bounds = s.phiBounds(id)
		if tested := s.testedBounds(id); tested != ranges.Anything {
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
		if arg == f.Resolve(theirs[i]) {
			continue
		}
		a, b := &f.Values[arg], &f.Values[theirs[i]]
		if a.Op != ir.Add || b.Op != ir.Add || a.Type != b.Type || a.Args[0] != id ||
			b.Args[0] != other || f.Resolve(a.Args[1]) != f.Resolve(b.Args[1]) {
			return false
		}
	}
	return true
}

func (s *simplifier) phiBounds(id ssa.ID) ranges.Bounds {
	f := s.f
	preds := f.Blocks[s.block].Preds
	known := ranges.Nothing
	steps := uint64(0)
	for i, arg := range f.Args(&f.Values[id]) {
		switch x, step, stepped := f.ConstOperand(arg, ir.Add, ir.I64); {
		case arg == id || !s.mayComeFrom(preds[i]):
		case s.blocks[preds[i]].visited:
			known = known.Union(s.values[arg].Bounds)
		case stepped && x == id:
			steps |= step
		default:
			known = known.Union(ranges.EvidentInto(f, arg, id, 2))
		}
	}
	if steps == 0 {
		return known.Tightened()
	}
	aligned := uint64(1)<<bits.TrailingZeros64(steps) - 1
	return ranges.Bounds{May: known.May | ^aligned, Must: known.Must & aligned, Low: math.MinInt64, High: math.MaxInt64}.Tightened()
}

// testedBounds are those of a variable of a loop that the test at the loop's end stops before it can wrap.
func (s *simplifier) testedBounds(phi ssa.ID) ranges.Bounds {
	f := s.f
	preds, args := f.Blocks[s.block].Preds, f.Args(&f.Values[phi])
	if !s.phase.HasWidened() || len(preds) != 2 {
		return ranges.Anything
	}
	back := slices.IndexFunc(preds, func(pred ssa.BlockID) bool { return f.Dominates(s.block, pred) })
	if back < 0 || f.Blocks[preds[back]].Kind != ssa.If || !s.blocks[preds[1-back]].visited {
		return ranges.Anything
	}
	l := loops.Around(f, &f.Blocks[s.block])
	l.Preheader = preds[1-back]
	c, counts := scev.ExitTestOf(f, &l, &f.Blocks[preds[back]])
	if !counts || c.Phi != phi {
		return ranges.Anything
	}
	// A limit that is yet to be visited may be anything.
	return c.Bounds(s.values[args[1-back]].Bounds, s.values[c.Limit].Bounds)
}

// floatPhi gives a twin of floats to a variable of a loop that only holds the bits of one, or returns 0.
func (s *simplifier) floatPhi(phi ssa.ID) ssa.ID {
	f, header := s.f, s.f.Values[phi].Block
	preds := f.Blocks[header].Preds
	if !f.IsHeader(header) || len(preds) > ssa.MaxJoin {
		return 0
	}
	for i, pred := range preds {
		v := &f.Values[f.Resolve(f.Args(&f.Values[phi])[i])]
		isBits := v.Op == ir.Bitcast && f.Values[f.Resolve(v.Args[0])].Type == ir.F64 && v.From == ir.F64
		if repeats := f.Dominates(header, pred); repeats && !isBits || !repeats && !s.blocks[pred].reached {
			return 0
		}
	}
	twin := f.NewPhi(header, ir.F64)
	for i, pred := range preds {
		arg := f.Resolve(f.Args(&f.Values[phi])[i])
		float := f.Values[arg].Args[0]
		if !f.Dominates(header, pred) {
			float = f.Append(pred, ssa.Value{Op: ir.Bitcast, Type: ir.F64, From: ir.I64, Stmt: s.stmt, Args: [3]ssa.ID{arg}})
		}
		f.Args(&f.Values[twin])[i] = float
	}
	s.describeNewValues()
	return twin
}
