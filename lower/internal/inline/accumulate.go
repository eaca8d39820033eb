package inline

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
)

// A procedure accumulates if it only reads memory, and returns the result of a call of itself plus, or
// times, something else. That call becomes a loop, which keeps a total for the returns to include.

// findAccumulation sets f.accumulates. A recursion that only counts is left alone: if it missed its base
// case it would spin for ever, where it should overflow the stack.
func (plan *Plan) findAccumulation(p *ir.Proc, f *facts) {
	if f.fastPaths == nil || p.Checks != 0 || f.weight > recursiveWeight {
		return
	}
	op, result, sites, follows := ir.NoOp, ir.Void, int32(0), false
	for i := range p.Stmts {
		switch s := &p.Stmts[i]; s.Kind {
		case ir.StmtLabel, ir.StmtAssign, ir.StmtGoto, ir.StmtIf, ir.StmtSwitch:
		case ir.StmtReturn:
			args := p.Calls[s.Index].Args
			if len(args) != 1 || result != ir.Void && p.Exprs[args[0]].Type != result {
				return
			}
			result = p.Exprs[args[0]].Type
		case ir.StmtCall, ir.StmtJump:
			call := &p.Calls[s.Index]
			if callee, _ := plan.callee(p, call); callee != p || !passesExactly(p, call, p) {
				return
			}
			if sum := accumulatedTerm(p, i); sum != 0 && (op == ir.NoOp || op == p.Exprs[sum].Op) {
				op, sites = p.Exprs[sum].Op, sites+1
				follows = follows || slices.ContainsFunc(call.Args, func(arg ir.ExprID) bool { return p.Exprs[arg].Kind == ir.ExprLoad })
			}
		default:
			return
		}
	}
	if op != ir.NoOp && !result.IsFloat() && result != ir.GCPtr && (follows || f.selfCalls > sites) {
		f.accumulates, f.result = op, result
		f.selfCalls -= sites
	}
}

// accumulatedTerm finds the sum or product that is returned straight after statement i, if that is a call
// whose result is just one of the terms.
func accumulatedTerm(p *ir.Proc, i int) ir.ExprID {
	if p.Stmts[i].Kind != ir.StmtCall || len(p.Calls[p.Stmts[i].Index].Results) != 1 {
		return 0
	}
	result, rest := p.Calls[p.Stmts[i].Index].Results[0], p.Stmts[i+1:]
	returned := func(at int) ir.ExprID {
		if at < len(rest) && rest[at].Kind == ir.StmtReturn && len(p.Calls[rest[at].Index].Args) == 1 {
			return p.Calls[rest[at].Index].Args[0]
		}
		return 0
	}
	sum := returned(0)
	if x := returned(1); x != 0 && rest[0].Kind == ir.StmtAssign && isLocal(&p.Exprs[x], ir.LocalID(rest[0].Index)) &&
		p.Exprs[x].Type == p.Exprs[rest[0].X].Type {
		sum = rest[0].X
	}
	if sum == 0 {
		return 0
	}
	e := &p.Exprs[sum]
	if e.Kind != ir.ExprOp || e.Op != ir.Add && e.Op != ir.Mul || e.Type != p.Locals[result].Type || countTerms(p, sum, e.Op, result, 6) != 1 {
		return 0
	}
	return sum
}

func isLocal(e *ir.Expr, id ir.LocalID) bool { return e.Kind == ir.ExprLocal && e.Local() == id }

// countTerms counts the times that a local is joined by op in an expression. The count is over 1 if it
// is used in another way, or if the expression should not be computed early.
func countTerms(p *ir.Proc, id ir.ExprID, op ir.Op, local ir.LocalID, depth int) (count int) {
	const unfit = 2
	switch e := &p.Exprs[id]; {
	case isLocal(e, local):
		return 1
	case e.Kind == ir.ExprLocal || e.Kind == ir.ExprConst || e.Kind == ir.ExprSymbol:
		return 0
	case depth == 0 || e.Kind != ir.ExprLoad && (e.Kind != ir.ExprOp || e.Op.IsDivision()):
		return unfit
	default:
		for _, operand := range e.Operands() {
			count += countTerms(p, operand, op, local, depth-1)
		}
		if e.Kind != ir.ExprOp || e.Op != op {
			count *= unfit
		}
		return count
	}
}

// startTotal comes before the entry of an instance, which is where its loop returns to.
func (in *Inliner) startTotal(it *instance, site ir.Stmt) {
	f := it.facts
	if f.accumulates == ir.NoOp {
		return
	}
	out, identity := &in.out, uint64(0)
	if f.accumulates == ir.Mul {
		identity = 1
	}
	it.accumulates, it.total = f.accumulates, ir.LocalID(len(out.Locals))
	out.Locals = append(out.Locals, ir.Local{Type: f.result})
	in.emit(site, ir.StmtAssign, int32(it.total), out.AddExpr(ir.ConstExpr(f.result, identity)))
}

// accumulate adds the total to a return, and reports whether it has made a branch of statement i.
func (in *Inliner) accumulate(it *instance, i int, s ir.Stmt, call *ir.Call) bool {
	out := &in.out
	t := out.Locals[it.total].Type
	total := out.AddExpr(ir.LocalExpr(t, it.total))
	if s.Kind == ir.StmtReturn {
		call.Args[0] = out.AddExpr(ir.Expr{Kind: ir.ExprOp, Op: it.accumulates, Type: t, Args: [3]ir.ExprID{total, call.Args[0]}})
		return false
	}
	sum := accumulatedTerm(it.proc, i)
	if s.Kind == ir.StmtCall && (sum == 0 || it.proc.Exprs[sum].Op != it.accumulates) {
		return false
	}
	args := in.evaluate(s, call.Args)
	if sum != 0 {
		in.emit(s, ir.StmtAssign, int32(call.Results[0]), total)
		in.emit(s, ir.StmtAssign, int32(it.total), it.expr(sum))
	}
	in.assignFrom(s, in.shiftLocals(it, it.proc.Params), args)
	in.emit(s, ir.StmtGoto, int32(it.entry), 0)
	return true
}
