package loop

import (
	"math/bits"
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/loops"
	"github.com/cmmc/cmmc/lower/internal/analysis/ranges"
	"github.com/cmmc/cmmc/lower/internal/analysis/scev"
	"github.com/cmmc/cmmc/lower/ssa"
)

// skipToLastIteration starts at its last iteration a loop that only counts: up to a limit, or the bits of a word.
func skipToLastIteration(f *ssa.Func, l *loops.Loop) bool {
	b := &f.Blocks[l.Header]
	if l.Latch != l.Header || l.ExitOf(f, b) < 0 || slices.ContainsFunc(b.Code, func(id ssa.ID) bool { return !f.IsPure(&f.Values[id]) }) {
		return false
	}
	word := ssa.ID(0) // the one variable that is no counter
	for _, phi := range b.Phis {
		if _, counts := scev.InductionOf(f, l, phi); !counts && word != 0 {
			return false
		} else if !counts {
			word = phi
		}
	}
	entry := slices.Index(b.Preds, l.Preheader)
	var skipped ssa.ID
	ends := true
	if word == 0 {
		skipped = iterationsToLimit(f, l)
	} else {
		skipped, ends = skipBits(f, l, word, entry)
	}
	if skipped == 0 {
		return false
	}
	for _, phi := range b.Phis {
		if c, counts := scev.InductionOf(f, l, phi); counts {
			start := f.Emit(l.Preheader, ir.Add, c.Width, c.Start, f.Emit(l.Preheader, ir.Mul, c.Width, skipped, c.Step))
			f.Args(&f.Values[phi])[entry] = unlessZero(f, l, skipped, c.Width, start, c.Start)
		}
	}
	if ends {
		b.Control = f.Int(uint64(1 - l.ExitOf(f, b)))
	}
	return true
}

// unlessZero keeps the upper half of a 32-bit variable's first value, if no iteration is skipped.
func unlessZero(f *ssa.Func, l *loops.Loop, skipped ssa.ID, t ir.Type, later, first ssa.ID) ssa.ID {
	if t == ir.I64 {
		return later
	}
	return f.EmitSelect(l.Preheader, ir.I64, skipped, later, first)
}

// iterationsToLimit is the number of iterations before the last of a loop that counts by ones, or 0.
func iterationsToLimit(f *ssa.Func, l *loops.Loop) ssa.ID {
	c, ok := scev.CountedLoopOf(f, l)
	if !ok || !c.CannotSkipLimit() {
		return 0
	}
	repeats, _ := scev.EmitRepeats(f.WordsAt(l.Preheader), c)
	return repeats
}

// skipBits advances a word that loses a bit on each iteration. It returns the iterations skipped, or 0, and
// whether the next is sure to be the last.
func skipBits(f *ssa.Func, l *loops.Loop, word ssa.ID, entry int) (skipped ssa.ID, ends bool) {
	b, args := &f.Blocks[l.Header], f.Args(&f.Values[word])
	start, next := args[entry], args[1-entry]
	step := f.Values[next]
	goesOn, ok := ranges.IntervalOf(f, b.Control, l.ExitOf(f, b) == 1)
	t := step.Type
	if !ok || goesOn.Width.NarrowerThan(t) || step.Op != ir.ShrL && step.Op != ir.And {
		return 0, false
	}
	op := func(op ir.Op, x, y ssa.ID) ssa.ID { return f.Emit(l.Preheader, op, t, x, y) }
	one := f.Int(1)
	topBitOf := func(x ssa.ID) ssa.ID {
		return op(ir.Xor, op(ir.Clz, op(ir.Or, x, one), 0), f.Int(uint64(t.Bits()-1)))
	}
	halves := step.Op == ir.ShrL && step.Args == [3]ssa.ID{word, one}
	whileLarge := goesOn.Subject == next && goesOn.Low+goesOn.Span == goesOn.Width.Mask() && ranges.IsPowerOfTwo(goesOn.Low)
	tested := &f.Values[goesOn.Subject]

	var last ssa.ID
	switch {
	case halves && whileLarge && goesOn.Low <= t.Mask():
		skipped, ends = topBitOf(op(ir.ShrL, start, f.Int(uint64(bits.TrailingZeros64(goesOn.Low))))), true
		last = op(ir.ShrL, start, skipped)
	case halves && tested.Op == ir.And && tested.Args == [3]ssa.ID{next, one} && goesOn.Low|goesOn.Span == 0:
		skipped = op(ir.Ctz, op(ir.ShrL, start, one), 0)
		last = op(ir.ShrL, start, skipped)
	case whileLarge && goesOn.Low == 1 && clearsLowestBit(f, &step, word):
		skipped, ends = countBits(f, l.Preheader, op(ir.And, start, op(ir.Sub, start, one))), true
		last = op(ir.And, start, op(ir.Shl, one, topBitOf(start)))
	default:
		return 0, false
	}
	f.Args(&f.Values[word])[entry] = unlessZero(f, l, skipped, t, last, start)
	return skipped, ends
}

func clearsLowestBit(f *ssa.Func, v *ssa.Value, x ssa.ID) bool {
	if v.Op != ir.And || !slices.Contains(v.Args[:2], x) {
		return false
	}
	from, k, ok := f.ConstOperand(ssa.OtherOf(v.Args[0], v.Args[1], x), ir.Add, v.Type)
	return ok && from == x && k&v.Type.Mask() == v.Type.Mask()
}

// countBits does without an instruction for that, which not every target has.
func countBits(f *ssa.Func, b ssa.BlockID, x ssa.ID) ssa.ID {
	apply := func(op ir.Op, x, y ssa.ID) ssa.ID { return f.Emit(b, op, ir.I64, x, y) }
	return ir.CountBits(x, ir.I64, apply, func(op ir.Op, x ssa.ID, k uint64) ssa.ID { return apply(op, x, f.Int(k)) })
}
