package loop

import (
	"math"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/loops"
	"github.com/cmmc/cmmc/lower/internal/analysis/scev"
	"github.com/cmmc/cmmc/lower/internal/opt"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Widen makes 64-bit counters of signed 32-bit ones that index arrays.
func Widen(o *opt.Optimizer) ssa.Change {
	f := o.Func
	narrow := false
	for l := range o.Loops {
		if c, ok := scev.CountedLoopOf(f, l); ok && c.Width == ir.I32 {
			narrow = true
			widenCounter(o, l, c)
		}
	}
	// Even a counter that stays narrow gains from the bounds that the simplifier now finds.
	return (ssa.ChangedValues | ssa.ChangedBranches).If(narrow)
}

// widenCounter gives a signed 32-bit counter that cannot wrap a twin of 64 bits, which then stands for
// its sign extensions and in its test.
func widenCounter(o *opt.Optimizer, l *loops.Loop, c scev.CountedLoop) {
	f := o.Func
	if l.HasInner || c.Lead == 0 || !cannotWrap(f, l, &c) || !signExtends(f, l, c.Phi) {
		return
	}
	wide := scev.NewInduction(f, l, f.EmitExtension(l.Preheader, c.Start), f.Int(uint64(c.Stride)))
	for _, id := range l.Blocks(f) {
		for _, value := range f.Blocks[id].Code {
			if v := &f.Values[value]; scev.IsExtensionOf(v, c.Phi) {
				f.Replace(value, wide.Phi)
			} else if scev.IsExtensionOf(v, c.Next) {
				v.Op, v.From, v.Args = ir.Add, ir.Void, [3]ssa.ID{wide.Phi, wide.Step}
			}
		}
	}
	latch := &f.Blocks[l.Latch]
	if l.ExitOf(f, latch) == 0 {
		c.Op = c.Op.Negated()
	}
	latch.Control = f.Emit(l.Latch, c.Op, ir.I64, wide.Next, f.EmitExtension(l.Preheader, c.Limit))
	if o.Analyses.Uses().Demand[c.Phi] <= 32 {
		f.Replace(c.Phi, wide.Phi)
	}
}

// signExtends reports whether l sign-extends a value.
func signExtends(f *ssa.Func, l *loops.Loop, id ssa.ID) bool {
	for _, b := range l.Blocks(f) {
		for _, value := range f.Blocks[b].Code {
			if scev.IsExtensionOf(&f.Values[value], id) {
				return true
			}
		}
	}
	return false
}

// cannotWrap holds if the counter steps by one, and both the start and each test keep it off the end
// of its range.
func cannotWrap(f *ssa.Func, l *loops.Loop, c *scev.CountedLoop) bool {
	strict, loose, end := ir.Lt, ir.Le, int64(math.MaxInt32)
	if c.Stride == -1 {
		strict, loose, end = ir.Gt, ir.Ge, math.MinInt32
	} else if c.Stride != 1 {
		return false
	}
	staysOff := func(op ir.Op, limit ssa.ID) bool {
		k, known := f.ConstBits(limit)
		return op == strict || op == loose && known && ir.I32.Signed(k) != end
	}
	if !staysOff(c.Op, c.Limit) {
		return false
	}
	if staysOff(loose, c.Start) {
		return true
	}
	// Rotation has left the same test in front of the loop.
	entry := &f.Blocks[l.Preheader]
	if len(entry.Preds) != 1 || f.Blocks[entry.Preds[0]].Kind != ssa.If {
		return false
	}
	guard := &f.Blocks[entry.Preds[0]]
	test := &f.Values[guard.Control]
	if !test.Op.IsComparison() || test.From != ir.I32 {
		return false
	}
	op := test.Op
	if guard.Succs[1] == l.Preheader {
		op = op.Negated()
	}
	return test.Args[0] == c.Start && staysOff(op, test.Args[1]) ||
		test.Args[1] == c.Start && staysOff(op.Swapped(), test.Args[0])
}
