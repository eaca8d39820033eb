package scev

import (
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/loops"
	"github.com/cmmc/cmmc/lower/internal/analysis/ranges"
	"github.com/cmmc/cmmc/lower/ssa"
)

// ConstantInductionOf also gives the counter's step, or 0 if that is no constant of 32 bits.
func ConstantInductionOf(f *ssa.Func, l *loops.Loop, id ssa.ID) (InductionVariable, int64) {
	c, ok := InductionOf(f, l, id)
	if step, known := f.ConstBits(c.Step); ok && known && ranges.FitsInt32(c.Width.Signed(step)) {
		return c, c.Width.Signed(step)
	}
	return c, 0
}

// StepOf is what a value gains on each iteration, or 0 if that is no known constant.
func StepOf(f *ssa.Func, l *loops.Loop, id ssa.ID) int64 {
	step, _ := SlopeOf(f, l, id, 2)
	return step
}

// SlopeOf is what a value gains on each iteration, or 0 if that is not known.
func SlopeOf(f *ssa.Func, l *loops.Loop, id ssa.ID, depth int) (slope int64, mayWrap bool) {
	v := &f.Values[id]
	if c, step := ConstantInductionOf(f, l, id); step != 0 {
		return step, c.Width != ir.I64
	}
	if depth == 0 || v.Op >= ir.NumOps || !l.Varies(f, id) {
		return 0, false
	}
	x, y, sign := v.Args[0], v.Args[1], int64(1)
	if (v.Op == ir.Add || v.Op == ir.Sub) && l.Varies(f, y) {
		if x, y = y, x; v.Op == ir.Sub {
			sign = -1
		}
	}
	slope, mayWrap = SlopeOf(f, l, x, depth-1)
	mayWrap = mayWrap || v.Type != ir.I64
	switch k, isConst := f.ConstBits(y); {
	case y != 0 && l.Varies(f, y):
	case v.Op == ir.Add || v.Op == ir.Sub:
		return sign * slope, mayWrap
	case v.Op == ir.Neg || v.Op == ir.Com:
		return -slope, mayWrap
	case v.Op == ir.Mul && isConst && k <= ssa.VectorSize:
		return slope * int64(k), mayWrap
	case v.Op == ir.Shl && isConst && k <= 4:
		return slope << k, mayWrap
	case v.Op == ir.Sx && v.From == ir.I32, v.Op == ir.And && isConst && k == ir.I32.Mask():
		return slope, true
	}
	return 0, false
}
