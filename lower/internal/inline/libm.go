package inline

import (
	"strings"

	"github.com/cmmc/cmmc/cmm"
)

// mathFunctions are those of libm that are exactly one operation.
var mathFunctions = map[string]cmm.Op{
	"sqrt": cmm.FSqrt, "fabs": cmm.FAbs, "floor": cmm.FFloor, "ceil": cmm.FCeil, "trunc": cmm.FTrunc,
}

// mathOp returns the operation that a C call in p stands for, if the target has it.
func (plan *Plan) mathOp(p *cmm.Proc, call *cmm.Call) cmm.Op {
	target := &p.Exprs[call.Target]
	if len(call.Args) != 1 || len(call.Results) != 1 || target.Kind != cmm.ExprSymbol || call.NeverReturns {
		return cmm.NoOp
	}
	symbol, t := &plan.module.Symbols[target.Symbol()], p.Exprs[call.Args[0]].Type
	name, single := strings.CutSuffix(symbol.LibraryName(), "f")
	if !t.IsFloat() || single != (t == cmm.F32) || p.Locals[call.Results[0]].Type != t {
		return cmm.NoOp
	}
	op := mathFunctions[name]
	if op >= cmm.FFloor && plan.target.Machine.Lacks(op, t) {
		return cmm.NoOp
	}
	return op
}

// inlineMath replaces a call of libm by its operation. The root of a negative number still goes to
// libm, which sets errno.
func (in *Inliner) inlineMath(s cmm.Stmt, call cmm.Call) bool {
	out := &in.out
	op := in.plan.mathOp(out, &call)
	if op == cmm.NoOp {
		return false
	}
	x, done := call.Args[0], in.newLabel()
	t := out.Exprs[x].Type
	in.touch(s, x)
	if op == cmm.FSqrt {
		usual := in.test(s, cmm.FLt, x, out.AddExpr(cmm.ConstExpr(t, 0)), cmm.Unlikely)
		in.emitCall(s, call)
		in.emit(s, cmm.StmtGoto, int32(done), 0)
		in.emit(s, cmm.StmtLabel, int32(usual), 0)
	}
	result := out.AddExpr(cmm.Expr{Kind: cmm.ExprOp, Op: op, Type: t, Args: [3]cmm.ExprID{x}})
	in.emit(s, cmm.StmtAssign, int32(call.Results[0]), result)
	in.emit(s, cmm.StmtLabel, int32(done), 0)
	return true
}
