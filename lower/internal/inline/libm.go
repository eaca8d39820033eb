package inline

import (
	"slices"
	"strings"

	"github.com/cmmc/cmmc/internal/callgraph"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/ssa"
)

// mathFunctions are those of libm that are exactly one operation.
var mathFunctions = map[string]ir.Op{
	"sqrt": ir.FSqrt, "fabs": ir.FAbs, "floor": ir.FFloor, "ceil": ir.FCeil, "trunc": ir.FTrunc,
}

var firstFloat = abi.NumberedPort(abi.Float, 0)

// mathOp returns the operation that a value stands for, if it is such a call and the target has it.
func (in *Inliner) mathOp(call *ssa.Value) ir.Op {
	f := in.f
	if call.Op != ssa.CCall || countArguments(f, call) != 1 || !slices.Equal(f.Calls[call.Aux].Results, []abi.Port{firstFloat}) {
		return ir.NoOp
	}
	name, single := strings.CutSuffix(f.CFunctionName(call), "f")
	op, t := mathFunctions[name], f.Values[f.Operand(call, firstFloat)].Type
	rounds := op == ir.FFloor || op == ir.FCeil || op == ir.FTrunc
	if op == ir.NoOp || !t.IsFloat() || single != (t == ir.F32) || rounds && in.plan.target.Machine.Lacks(op, t) {
		return ir.NoOp
	}
	if slices.ContainsFunc(resultsOf(f, call), func(id ssa.ID) bool { return f.Values[id].Type != t }) {
		return ir.NoOp
	}
	return op
}

// replaceMath replaces the calls of libm by their operations, and reports whether there were any.
func (in *Inliner) replaceMath() (changed bool) {
	f := in.f
	if !in.plan.graph.Nodes[in.index].Traits.Has(callgraph.CallsC) {
		return false
	}
	for _, b := range f.Order {
		for i := len(f.Blocks[b].Code) - 1; i >= 0; i-- {
			id := f.Blocks[b].Code[i]
			if op := in.mathOp(&f.Values[id]); op != ir.NoOp {
				in.replaceMathCall(id, op)
				changed = true
			}
		}
	}
	return changed
}

// replaceMathCall leaves the root of a negative number to libm, which sets errno.
func (in *Inliner) replaceMathCall(id ssa.ID, op ir.Op) {
	f, sp := in.f, &in.splicing
	usual := in.detach(site{call: id})
	x := sp.operand(firstFloat)
	t := f.Values[x].Type
	if op == ir.FSqrt {
		head, negative := usual, f.NewBlock()
		usual = f.NewBlock()
		f.Blocks[usual].Stmt, f.Blocks[negative].Stmt = sp.value.Stmt, sp.value.Stmt
		f.Branch(head, f.Emit(head, ir.FLt, t, x, f.Const(t, 0)), negative, usual)
		f.Blocks[head].Likely = ir.Unlikely
		in.keepCall(negative)
	}
	if len(sp.results) > 0 {
		sp.returned = append(sp.returned, f.Emit(usual, op, t, x, 0))
	}
	in.goToRest(usual)
	in.joinResults()
}
