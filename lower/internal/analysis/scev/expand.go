package scev

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/loops"
	"github.com/cmmc/cmmc/lower/internal/analysis/ranges"
	"github.com/cmmc/cmmc/lower/ssa"
)

// CanExpand reports whether EmitValueAfter can compute a value.
func CanExpand(f *ssa.Func, l *loops.Loop, id ssa.ID, depth int) bool {
	if _, counts := InductionOf(f, l, id); counts || !l.Varies(f, id) {
		return true
	}
	v := &f.Values[id]
	return depth > 0 && f.IsPure(v) &&
		!slices.ContainsFunc(f.Args(v), func(arg ssa.ID) bool { return !CanExpand(f, l, arg, depth-1) })
}

// EmitLeastIterations is the number of iterations of a loop, less `spare`, unless its counter starts past the limit,
// which gives 0, or wraps, which makes more.
func EmitLeastIterations(w ssa.Words, c *CountedLoop, spare int64) ssa.ID {
	f, b := w.Func, w.Block
	from, to := c.Start, c.Limit
	if c.Stride < 0 {
		from, to = to, from
	}
	distance := f.Emit(b, ir.Sub, c.Width, to, from)
	if ranges.OfComparison[c.Op]&ranges.Equal == 0 {
		distance = f.Emit(b, ir.Add, c.Width, distance, f.Const(c.Width, ^uint64(0)))
	}
	if c.Lead == 0 {
		spare--
	}
	iterations := w.OpConst(ir.Add, w.OpConst(ir.DivU, distance, max(c.Stride, -c.Stride)), 1-spare)
	return f.EmitSelect(b, ir.I64, f.Emit(b, c.Op, c.Width, c.Start, c.Limit), iterations, f.Int(0))
}

// EmitValueAfter computes what a function of a loop's counters is after so many iterations.
func EmitValueAfter(w ssa.Words, l *loops.Loop, id, iterations ssa.ID) ssa.ID {
	f := w.Func
	if !l.Varies(f, id) {
		return id
	}
	if c, ok := InductionOf(f, l, id); ok {
		if iterations == f.Int(0) {
			return c.Start
		}
		return f.Emit(w.Block, ir.Add, c.Width, c.Start, f.Emit(w.Block, ir.Mul, c.Width, iterations, c.Step))
	}
	v := f.Values[id]
	for i, arg := range f.Args(&v) {
		v.Args[i] = EmitValueAfter(w, l, arg, iterations)
	}
	return f.Append(w.Block, v)
}

// EmitLinear computes a word at the end of a block.
func EmitLinear(f *ssa.Func, b ssa.BlockID, s *Linear) ssa.ID {
	total := f.Int(uint64(s.Offset))
	for _, m := range s.Multiples {
		if m.scale != 0 {
			total = f.Emit(b, ir.Add, ir.I64, EmitProduct(f, b, Term{Value: m.Value, Scale: m.scale}), total)
		}
	}
	return total
}

// Term is value * factor * scale, where the factor is 0 for none or does not vary in the loop.
type Term struct {
	Value, Factor ssa.ID
	Scale         int64
}

// EmitProduct computes a term at the end of a block.
func EmitProduct(f *ssa.Func, b ssa.BlockID, t Term) ssa.ID {
	if t.Factor != 0 {
		t.Value = f.Emit(b, ir.Mul, ir.I64, t.Value, t.Factor)
	}
	if t.Scale != 1 {
		t.Value = f.Emit(b, ir.Mul, ir.I64, t.Value, f.Int(uint64(t.Scale)))
	}
	return t.Value
}

// EmitSum adds constants last, so that sums which differ only in them share the rest.
func EmitSum(f *ssa.Func, b ssa.BlockID, terms []Term) (total ssa.ID) {
	for _, constants := range [...]bool{false, true} {
		for _, t := range terms {
			if (f.Values[t.Value].Op == ssa.Const && t.Factor == 0) != constants {
				continue
			}
			if part := EmitProduct(f, b, t); total == 0 {
				total = part
			} else {
				total = f.Emit(b, ir.Add, ir.I64, total, part)
			}
		}
	}
	return total
}
