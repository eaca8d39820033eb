package opt

import (
	"math"
	"math/bits"
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// skipToLastTrip starts at its last trip a loop that only counts: up to a limit, or the bits of a word.
func (o *Optimizer) skipToLastTrip(l *loop) bool {
	f := o.f
	b := &f.Blocks[l.Header]
	if l.latch != l.Header || l.exitOf(f, b) < 0 || slices.ContainsFunc(b.Code, func(id ssa.ID) bool { return !isPure(f, &f.Values[id]) }) {
		return false
	}
	word := ssa.ID(0) // the one variable that is no counter
	for _, phi := range b.Phis {
		if _, counts := l.counterOf(f, phi); !counts && word != 0 {
			return false
		} else if !counts {
			word = phi
		}
	}
	entry := slices.Index(b.Preds, l.preheader)
	var skipped ssa.ID
	ends := true
	if word == 0 {
		skipped = o.tripsToLimit(l)
	} else {
		skipped, ends = o.skipBits(l, word, entry)
	}
	if skipped == 0 {
		return false
	}
	for _, phi := range b.Phis {
		if c, counts := l.counterOf(f, phi); counts {
			start := o.emit(l.preheader, ir.Add, c.width, c.start, o.emit(l.preheader, ir.Mul, c.width, skipped, c.step))
			f.Args(&f.Values[phi])[entry] = o.unlessZero(l, skipped, c.width, start, c.start)
		}
	}
	if o.stale = true; ends {
		b.Control = f.Int(uint64(1 - l.exitOf(f, b)))
	}
	return true
}

// unlessZero keeps the upper half of a 32-bit variable's first value, if no trip is skipped.
func (o *Optimizer) unlessZero(l *loop, skipped ssa.ID, t ir.Type, later, first ssa.ID) ssa.ID {
	if t == ir.I64 {
		return later
	}
	return o.emitSelect(l.preheader, ir.I64, skipped, later, first)
}

// tripsToLimit is the number of trips before the last of a loop that counts by ones, or 0.
func (o *Optimizer) tripsToLimit(l *loop) ssa.ID {
	f := o.f
	c, ok := l.counted(f)
	if strict := c; !ok || c.stride*c.stride != 1 || !strict.makeStrict() || relations[c.op]&equal != 0 {
		return 0
	}
	first := o.emit(l.preheader, ir.Add, c.width, c.start, f.Const(c.width, uint64(c.lead)))
	distance := o.emit(l.preheader, ir.Mul, c.width, o.emit(l.preheader, ir.Sub, c.width, c.limit, first), c.step)
	return o.emitSelect(l.preheader, ir.I64, o.emit(l.preheader, c.op, c.width, first, c.limit), distance, f.Int(0))
}

// skipBits advances a word that loses a bit on each trip. It returns the trips skipped, or 0, and
// whether the next is sure to be the last.
func (o *Optimizer) skipBits(l *loop, word ssa.ID, entry int) (skipped ssa.ID, ends bool) {
	f := o.f
	b, args := &f.Blocks[l.Header], f.Args(&f.Values[word])
	start, next := args[entry], args[1-entry]
	step := f.Values[next]
	goesOn, ok := intervalOf(f, b.Control, l.exitOf(f, b) == 1)
	t := step.Type
	if !ok || goesOn.width < t || step.Op != ir.ShrL && step.Op != ir.And {
		return 0, false
	}
	op := func(op ir.Op, x, y ssa.ID) ssa.ID { return o.emit(l.preheader, op, t, x, y) }
	one := f.Int(1)
	topBitOf := func(x ssa.ID) ssa.ID {
		return op(ir.Xor, op(ir.Clz, op(ir.Or, x, one), 0), f.Int(uint64(t.Bits()-1)))
	}
	halves := step.Op == ir.ShrL && step.Args == [3]ssa.ID{word, one}
	whileLarge := goesOn.subject == next && goesOn.low+goesOn.span == goesOn.width.Mask() && isPowerOfTwo(goesOn.low)
	tested := &f.Values[goesOn.subject]

	var last ssa.ID
	switch {
	case halves && whileLarge && goesOn.low <= t.Mask():
		skipped, ends = topBitOf(op(ir.ShrL, start, f.Int(uint64(bits.TrailingZeros64(goesOn.low))))), true
		last = op(ir.ShrL, start, skipped)
	case halves && tested.Op == ir.And && tested.Args == [3]ssa.ID{next, one} && goesOn.low|goesOn.span == 0:
		skipped = op(ir.Ctz, op(ir.ShrL, start, one), 0)
		last = op(ir.ShrL, start, skipped)
	case whileLarge && goesOn.low == 1 && clearsLowestBit(f, &step, word):
		skipped, ends = o.countBits(l.preheader, op(ir.And, start, op(ir.Sub, start, one))), true
		last = op(ir.And, start, op(ir.Shl, one, topBitOf(start)))
	default:
		return 0, false
	}
	f.Args(&f.Values[word])[entry] = o.unlessZero(l, skipped, t, last, start)
	return skipped, ends
}

func clearsLowestBit(f *ssa.Func, v *ssa.Value, x ssa.ID) bool {
	if v.Op != ir.And || !slices.Contains(v.Args[:2], x) {
		return false
	}
	from, k, ok := constOperand(f, v.Args[0]^v.Args[1]^x, ir.Add, v.Type)
	return ok && from == x && k&v.Type.Mask() == v.Type.Mask()
}

// countBits adds up fields of growing width, since not every target has an instruction for it.
func (o *Optimizer) countBits(b ssa.BlockID, x ssa.ID) ssa.ID {
	with := func(op ir.Op, x ssa.ID, k uint64) ssa.ID { return o.emit(b, op, ir.I64, x, o.f.Int(k)) }
	for width := uint64(1); width < 8; width *= 2 {
		mask := math.MaxUint64 / uint64(1<<width+1)
		x = o.emit(b, ir.Add, ir.I64, with(ir.And, x, mask), with(ir.And, with(ir.ShrL, x, width), mask))
	}
	return with(ir.ShrL, with(ir.Mul, x, math.MaxUint64/255), 56)
}
