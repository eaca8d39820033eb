package scalar

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/ranges"
	"github.com/cmmc/cmmc/lower/internal/opt"
	"github.com/cmmc/cmmc/lower/ssa"
)

// SCCP is sparse conditional constant propagation. It replaces the values that [ranges.Info] finds to be
// constant, and drops the masks that it finds to clear nothing. Only loops hide those from the simplifier.
func SCCP(o *opt.Optimizer) ssa.Change {
	f := o.Func
	if !inspectsLoopVariable(f) {
		return ssa.Unchanged
	}
	known := o.Analyses.Ranges()
	changed := false
	for _, block := range f.Order {
		b := &f.Blocks[block]
		for _, values := range [...][]ssa.ID{b.Phis, b.Code} {
			for _, id := range values {
				if same := simplerByBounds(f, known, id); same != 0 {
					f.Replace(id, same)
					changed = true
				}
			}
		}
	}
	return (ssa.ChangedValues | ssa.ChangedBranches).If(changed)
}

func simplerByBounds(f *ssa.Func, known *ranges.Info, id ssa.ID) ssa.ID {
	v := &f.Values[id]
	bounds := known.Of(id)
	if v.Op != ssa.Phi && !f.IsPure(v) || bounds == ranges.Nothing {
		return 0
	}
	if bounds.IsExact() {
		return f.Const(v.Type, bounds.May)
	}
	if x, mask, ok := f.ConstOperand(id, ir.And, v.Type); ok && known.Of(x).May&^(mask&v.Type.Mask()) == 0 {
		return x
	}
	return 0
}

// inspectsLoopVariable reports whether a phi of a loop is switched on, masked, or tested for equality with
// a constant. Most procedures have none, and are spared the analysis.
func inspectsLoopVariable(f *ssa.Func) bool {
	isVariable := func(id ssa.ID) bool { return f.Values[id].Op == ssa.Phi && f.IsHeader(f.Values[id].Block) }
	inspects := func(id ssa.ID) bool {
		v := &f.Values[id]
		switch v.Op {
		case ir.Eq, ir.Ne, ir.And, ir.Or:
			return isVariable(v.Args[0]) && (v.Op == ir.Or || f.Values[v.Args[1]].Op == ssa.Const)
		}
		return false
	}
	return slices.ContainsFunc(f.Order, func(id ssa.BlockID) bool {
		b := &f.Blocks[id]
		return isVariable(b.Control) || slices.ContainsFunc(b.Code, inspects)
	})
}
