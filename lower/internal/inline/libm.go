package inline

import (
	"strings"

	"github.com/cmmc/cmmc/internal/ir"
)

// mathFunctions are those of libm that are exactly one operation.
var mathFunctions = map[string]ir.Op{
	"sqrt": ir.FSqrt, "fabs": ir.FAbs, "floor": ir.FFloor, "ceil": ir.FCeil, "trunc": ir.FTrunc,
}

// mathOp returns the operation that a C call in p stands for, if the target has it.
func (plan *Plan) mathOp(p *ir.Proc, call *ir.Call) ir.Op {
	target := &p.Exprs[call.Target]
	if len(call.Args) != 1 || len(call.Results) != 1 || target.Kind != ir.ExprSymbol || call.NeverReturns {
		return ir.NoOp
	}
	symbol, t := &plan.module.Symbols[target.Symbol()], p.Exprs[call.Args[0]].Type
	name, single := strings.CutSuffix(symbol.LibraryName(), "f")
	if !t.IsFloat() || single != (t == ir.F32) || p.Locals[call.Results[0]].Type != t {
		return ir.NoOp
	}
	op := mathFunctions[name]
	rounds := op == ir.FFloor || op == ir.FCeil || op == ir.FTrunc
	if rounds && plan.target.Machine.Lacks(op, t) {
		return ir.NoOp
	}
	return op
}

// inlineMath replaces a call of libm by its operation. The root of a negative number still goes to
// libm, which sets errno.
func (in *Inliner) inlineMath(s ir.Stmt, call ir.Call) bool {
	out := &in.out
	op := in.plan.mathOp(out, &call)
	if op == ir.NoOp {
		return false
	}
	x, done := call.Args[0], in.newLabel()
	t := out.Exprs[x].Type
	in.touch(s, x)
	if op == ir.FSqrt {
		usual := in.test(s, ir.FLt, x, out.AddExpr(ir.ConstExpr(t, 0)), ir.Unlikely)
		in.emitCall(s, call)
		in.emit(s, ir.StmtGoto, int32(done), 0)
		in.emit(s, ir.StmtLabel, int32(usual), 0)
	}
	result := out.AddExpr(ir.Expr{Kind: ir.ExprOp, Op: op, Type: t, Args: [3]ir.ExprID{x}})
	in.emit(s, ir.StmtAssign, int32(call.Results[0]), result)
	in.emit(s, ir.StmtLabel, int32(done), 0)
	return true
}
