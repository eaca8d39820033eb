package opt

import (
	"math"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Widen makes 64-bit counters of signed 32-bit ones that index arrays.
func (o *Optimizer) Widen() {
	f := o.f
	o.simplifier.boundsCounters = true
	narrow := false
	for l := range o.loops {
		if c, ok := l.counted(f); ok && c.width == ir.I32 {
			narrow = true
			o.widenCounter(l, c)
		}
	}
	if narrow {
		o.cleanUp()
	}
}

// widenCounter gives a signed 32-bit counter that cannot wrap a twin of 64 bits, which then stands for
// its sign extensions and in its test.
func (o *Optimizer) widenCounter(l *loop, c countedLoop) {
	f := o.f
	if l.HasInner || c.lead == 0 || !l.cannotWrap(f, &c) || !l.extends(f, c.phi) {
		return
	}
	wide := l.newCounter(f, o.emitExtension(l.preheader, c.start), f.Int(uint64(c.stride)))
	for _, id := range l.blocks(f) {
		for _, value := range f.Blocks[id].Code {
			if v := &f.Values[value]; isExtensionOf(v, c.phi) {
				replace(f, value, wide.phi)
			} else if isExtensionOf(v, c.next) {
				v.Op, v.From, v.Args = ir.Add, ir.Void, [3]ssa.ID{wide.phi, wide.step}
			}
		}
	}
	latch := &f.Blocks[l.latch]
	if l.exitOf(f, latch) == 0 {
		c.op = c.op.Negated()
	}
	latch.Control = o.emit(l.latch, c.op, ir.I64, wide.next, o.emitExtension(l.preheader, c.limit))
	if o.demand[c.phi] <= 32 {
		replace(f, c.phi, wide.phi)
	}
}

func isExtensionOf(v *ssa.Value, id ssa.ID) bool {
	return v.Op == ir.Sx && v.Args[0] == id && v.From == ir.I32 && v.Type == ir.I64
}

// extends reports whether l sign-extends a value.
func (l *loop) extends(f *ssa.Func, id ssa.ID) bool {
	for _, b := range l.blocks(f) {
		for _, value := range f.Blocks[b].Code {
			if isExtensionOf(&f.Values[value], id) {
				return true
			}
		}
	}
	return false
}

// cannotWrap holds if the counter steps by one, and both the start and each test keep it off the end
// of its range.
func (l *loop) cannotWrap(f *ssa.Func, c *countedLoop) bool {
	strict, loose, end := ir.Lt, ir.Le, int64(math.MaxInt32)
	if c.stride == -1 {
		strict, loose, end = ir.Gt, ir.Ge, math.MinInt32
	} else if c.stride != 1 {
		return false
	}
	staysOff := func(op ir.Op, limit ssa.ID) bool {
		k, known := f.ConstBits(limit)
		return op == strict || op == loose && known && ir.I32.Signed(k) != end
	}
	if !staysOff(c.op, c.limit) {
		return false
	}
	if staysOff(loose, c.start) {
		return true
	}
	// Rotation has left the same test in front of the loop.
	entry := &f.Blocks[l.preheader]
	if len(entry.Preds) != 1 || f.Blocks[entry.Preds[0]].Kind != ssa.If {
		return false
	}
	guard := &f.Blocks[entry.Preds[0]]
	test := &f.Values[guard.Control]
	if !isComparison(test.Op) || test.From != ir.I32 {
		return false
	}
	op := test.Op
	if guard.Succs[1] == l.preheader {
		op = op.Negated()
	}
	return test.Args[0] == c.start && staysOff(op, test.Args[1]) ||
		test.Args[1] == c.start && staysOff(op.Swapped(), test.Args[0])
}
