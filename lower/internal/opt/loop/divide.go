package loop

import (
	"math"
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/loops"
	"github.com/cmmc/cmmc/lower/internal/analysis/scev"
	"github.com/cmmc/cmmc/lower/internal/opt"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Divide turns a division by what a loop does not change into multiplications by its
// reciprocal. A divisor of 0, and a negative operand of a signed division, still go to the instruction.
func Divide(o *opt.Optimizer) ssa.Change {
	f := o.Func
	blocks := len(f.Blocks)
	for l := range o.Loops {
		if !l.HasInner && !l.CallsOften(f) {
			divideIn(o, l)
		}
	}
	return ssa.ChangedAll.If(len(f.Blocks) > blocks)
}

func divideIn(o *opt.Optimizer, l *loops.Loop) {
	const mostBlocks = 16
	f, blocks := o.Func, len(o.Func.Blocks)
	c, counts := scev.CountedUpTo(f, l)
	// A loop that is not counted, such as that which probes a table, may well end at once.
	isLong := counts && !o.RunsBriefly(&c, 4)
	suits := func(id ssa.ID) bool {
		v := &f.Values[id]
		return v.Op.IsDivision() && v.Op != ir.DivWide && f.MayTrap(v) && !l.Varies(f, v.Args[1]) && len(f.Blocks) < blocks+mostBlocks &&
			(isLong || outermostFor(f, l, v.Args[1]) != l.Preheader)
	}
	for _, id := range l.Blocks(f) {
		if b := &f.Blocks[id]; b.Frequency >= f.Blocks[l.Header].Frequency/2 && slices.ContainsFunc(b.Code, suits) {
			o.ExpandIn(id, suits, func(f *ssa.Func, at ssa.BlockID, v ssa.Value) (ssa.BlockID, ssa.ID) {
				return divideByReciprocal(f, at, v, outermostFor(f, l, v.Args[1]))
			})
		}
	}
}

// outermostFor gives the preheader of the largest loop, from l outwards, that does not change a value.
func outermostFor(f *ssa.Func, l *loops.Loop, value ssa.ID) ssa.BlockID {
	preheader, defined := l.Preheader, f.Values[value].Block
	for id, height := l.Parent, 1; id != 0 && height < loops.MaxHeight; id, height = f.Loops[id].Parent, height+1 {
		if defined == ssa.NoBlock || f.Loops[id].Contains(&f.Blocks[defined]) {
			break
		}
		preheader = f.Blocks[f.Loops[id].Header].Idom
	}
	return preheader
}

// divideByReciprocal computes v at the end of a block, and returns the block that goes on.
func divideByReciprocal(f *ssa.Func, at ssa.BlockID, v ssa.Value, home ssa.BlockID) (ssa.BlockID, ssa.ID) {
	once := func(op ir.Op, x, y ssa.ID) ssa.ID { return f.Emit(home, op, ir.I64, x, y) }
	each := func(op ir.Op, x, y ssa.ID) ssa.ID { return f.Emit(at, op, ir.I64, x, y) }
	zero, one, mask := f.Int(0), f.Int(1), f.Int(v.Type.Mask())
	n, d := each(ir.And, v.Args[0], mask), once(ir.And, v.Args[1], mask)
	unfit := each(ir.Eq, d, zero)
	if v.Op == ir.Quot || v.Op == ir.Rem {
		poison := once(ir.Neg, f.Emit(home, ir.Le, v.Type, d, zero), 0)
		unfit = f.Emit(at, ir.Lt, v.Type, f.Emit(at, ir.Or, v.Type, n, poison), zero)
	}
	reciprocal := once(ir.DivU, f.Int(math.MaxUint64), once(ir.Or, d, once(ir.Eq, d, zero)))

	var result ssa.ID
	switch isRemainder := v.Op == ir.Rem || v.Op == ir.ModU; {
	case v.Type == ir.I32 && isRemainder: // the low half of the product is the fraction
		result = each(ir.MulHiU, each(ir.Mul, n, once(ir.Add, reciprocal, one)), d)
	case v.Type == ir.I32:
		result = each(ir.MulHiU, each(ir.Add, n, one), reciprocal)
	default: // the quotient may be short by 1
		quotient := each(ir.MulHiU, n, reciprocal)
		rest := each(ir.Sub, n, each(ir.Mul, quotient, d))
		if short := each(ir.GeU, rest, d); isRemainder {
			result = f.EmitSelect(at, ir.I64, short, each(ir.Sub, rest, d), rest)
		} else {
			result = each(ir.Add, quotient, short)
		}
	}
	return f.Detour(at, unfit, v, result)
}
