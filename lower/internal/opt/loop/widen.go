package loop

import (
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
	if l.HasInner || !c.CannotWrap(f, l) || !signExtends(f, l, c.Phi) {
		return
	}
	wide := scev.NewInduction(f, l, f.EmitExtension(l.Preheader, c.Start), f.Int(uint64(c.Stride)))
	for _, id := range l.Blocks(f) {
		for _, value := range f.Blocks[id].Code {
			if v := &f.Values[value]; isExtensionOf(v, c.Phi) {
				f.Replace(value, wide.Phi)
			} else if isExtensionOf(v, c.Next) {
				v.Op, v.From, v.Args = ir.Add, ir.Void, [3]ssa.ID{wide.Phi, wide.Step}
			}
		}
	}
	latch := &f.Blocks[l.Latch]
	if l.ExitOf(f, latch) == 0 {
		c.Op = c.Op.Negated()
	}
	latch.Control = f.Emit(l.Latch, c.Op, ir.I64, wide.Next, f.EmitExtension(l.Preheader, c.Limit))
	retire(o, c.InductionVariable, wide)
}

// retire lets a wide counter stand for its narrow twin, wherever only the low half of that is read.
func retire(o *opt.Optimizer, narrow, wide scev.InductionVariable) {
	f, demand := o.Func, o.Analyses.Uses().Demand
	if f.Values[narrow.Phi].Op == ssa.Phi && demand[narrow.Phi] <= 32 {
		f.Replace(narrow.Phi, wide.Phi)
	}
	if next := &f.Values[narrow.Next]; next.Op == ir.Add && demand[narrow.Next] <= 32 {
		next.Type, next.Args = ir.I64, [3]ssa.ID{wide.Phi, wide.Step}
	}
}

// signExtends reports whether l sign-extends a value.
func signExtends(f *ssa.Func, l *loops.Loop, id ssa.ID) bool {
	for _, b := range l.Blocks(f) {
		for _, value := range f.Blocks[b].Code {
			if isExtensionOf(&f.Values[value], id) {
				return true
			}
		}
	}
	return false
}

func isExtensionOf(v *ssa.Value, id ssa.ID) bool {
	return v.Op == ir.Sx && v.Args[0] == id && v.From == ir.I32 && v.Type == ir.I64
}
