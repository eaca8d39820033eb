package inline

import (
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
)

// This is partial inlining. A callee that is too large to inline often has fast paths, such as the base
// case of a recursion or an allocation that finds room. They are copied into a small procedure that
// either returns, or changes nothing and jumps to the whole one, and callers inline that:
//
//	f(n) { if (n < 2) { return (n); } ... }   gives   f'(n) { if (n < 2) { return (n); } jump f(n); }

// fastPaths is that small procedure.
type fastPaths struct {
	facts
	proc ir.Proc
}

const (
	fastTests  = 3  // on any one path through
	fastCases  = 2  // of a switch
	fastStmts  = 24 // likewise
	fastSteps  = 96 // those and the labels, gotos and copies, of which a plain front end writes many
	fastWeight = 30 // and half as much again for the base case of a recursion, with its type checks
)

// pathCopier lays out the fast paths as a tree, so they have no loop.
type pathCopier struct {
	from   *ir.Proc
	placed []int32 // by label, its statement
	out    ir.Proc
	locals []ir.LocalID // of from, each at the index of its copy
}

// path is the state of a walk from the start of a procedure.
type path struct {
	at                  int32
	tests, stmts, steps int
}

// findFastPaths returns the fast paths of p, or nil if none returns.
func (plan *Plan) findFastPaths(p *ir.Proc, recursive bool) *fastPaths {
	plan.placed = grow.Cleared(plan.placed, len(p.Labels))
	for i := range p.Stmts {
		if s := &p.Stmts[i]; s.Kind == ir.StmtLabel {
			plan.placed[s.Label()] = int32(i)
		}
	}
	h := pathCopier{from: p, placed: plan.placed}
	if !h.returns(path{}) {
		return nil
	}
	spare := &plan.spare
	h.out = ir.Proc{
		Symbol: p.Symbol, Pos: p.Pos, Checks: p.Checks, Exprs: spare.Exprs[:0], Stmts: spare.Stmts[:0], Calls: spare.Calls[:0],
	}
	for _, param := range p.Params {
		h.out.Params = append(h.out.Params, h.local(param))
	}
	h.copyPath(path{})
	*spare = h.out
	found := &fastPaths{proc: h.out}
	weigh(&found.proc, &found.facts)
	if found.weight > fastWeight && (!recursive || found.weight > fastWeight*3/2) {
		return nil
	}
	own := &found.proc
	own.Exprs, own.Stmts, own.Calls = slices.Clone(own.Exprs), slices.Clone(own.Stmts), slices.Clone(own.Calls)
	return found
}

// straight follows w through statements that do not test or return, and shows each to visit. It
// returns the statement that it stops at, or nil if the path is too long or too slow. Once the path has
// changed anything, the procedure cannot start again, so it must return without another test.
func (h *pathCopier) straight(w *path, visit func(s *ir.Stmt)) *ir.Stmt {
	p, changed := h.from, false
	for ; w.stmts < fastStmts && w.steps < fastSteps; w.at++ {
		w.steps++
		switch s := &p.Stmts[w.at]; s.Kind {
		case ir.StmtLabel:
		case ir.StmtGoto:
			if h.placed[s.Label()] < w.at {
				return nil
			}
			w.at = h.placed[s.Label()]
		case ir.StmtAssign, ir.StmtStore, ir.StmtSetReg:
			changed = changed || s.Kind != ir.StmtAssign || slices.Contains(p.Params, s.Local())
			if s.Kind != ir.StmtAssign || len(p.Exprs[s.X].Operands()) > 0 {
				w.stmts++
			}
			visit(s)
		case ir.StmtIf, ir.StmtSwitch:
			w.tests++
			if changed || w.tests > fastTests {
				return nil
			}
			return s
		case ir.StmtReturn:
			return s
		default:
			return nil
		}
	}
	return nil
}

// follow returns the path on to a label. One that goes back is part of a loop, and is given up.
func (h *pathCopier) follow(w path, label ir.LabelID) path {
	if h.placed[label] < w.at {
		w.stmts = fastStmts
	}
	w.at = h.placed[label]
	return w
}

// fastCasesOf returns the cases of a switch that return with no more tests, unless there are many.
func (h *pathCopier) fastCasesOf(w path, s *ir.Stmt) (fast []ir.Case) {
	w.tests = fastTests
	for _, c := range h.from.Switches[s.Index].Cases {
		if h.returns(h.follow(w, c.Label)) {
			fast = append(fast, c)
			if len(fast) > fastCases {
				return nil
			}
		}
	}
	return fast
}

// returns reports whether any fast path on from w returns.
func (h *pathCopier) returns(w path) bool {
	switch last := h.straight(&w, func(*ir.Stmt) {}); {
	case last == nil:
		return false
	case last.Kind == ir.StmtIf:
		return h.returns(h.follow(w, last.Label())) || h.returns(h.follow(w, last.Else))
	case last.Kind == ir.StmtSwitch:
		return h.fastCasesOf(w, last) != nil
	}
	return true
}

func (h *pathCopier) copyPath(w path) {
	p, out := h.from, &h.out
	if !h.returns(w) {
		h.jumpToWhole()
		return
	}
	last := h.straight(&w, func(s *ir.Stmt) {
		copied := *s
		copied.X = h.expr(s.X)
		copied.Y = h.expr(s.Y)
		if s.Kind == ir.StmtAssign {
			copied.Index = int32(h.local(s.Local()))
		}
		out.Stmts = append(out.Stmts, copied)
	})
	switch last.Kind {
	case ir.StmtIf:
		h.branch(*last, h.expr(last.X), h.follow(w, last.Label()))
		h.copyPath(h.follow(w, last.Else))
	case ir.StmtSwitch:
		for _, c := range h.fastCasesOf(w, last) {
			operands := [3]ir.ExprID{h.expr(last.X), out.AddExpr(ir.ConstExpr(p.Exprs[last.X].Type.Plain(), c.Value))}
			h.branch(*last, out.AddExpr(ir.Expr{Kind: ir.ExprOp, Op: ir.Eq, Type: ir.I64, Args: operands}), h.follow(w, c.Label))
		}
		h.jumpToWhole()
	default:
		var call ir.Call
		for _, arg := range p.Calls[last.Index].Args {
			call.Args = append(call.Args, h.expr(arg))
		}
		h.addCall(*last, call)
	}
}

// branch copies a path that is taken if the condition holds. What follows is for when it does not.
func (h *pathCopier) branch(at ir.Stmt, condition ir.ExprID, taken path) {
	out := &h.out
	then := int32(len(out.Labels))
	at.Kind, at.X, at.Index, at.Else = ir.StmtIf, condition, then, ir.LabelID(then+1)
	out.Labels = append(out.Labels, ir.Label{}, ir.Label{})
	out.Stmts = append(out.Stmts, at, ir.Stmt{Kind: ir.StmtLabel, Pos: at.Pos, Index: then})
	h.copyPath(taken)
	out.Stmts = append(out.Stmts, ir.Stmt{Kind: ir.StmtLabel, Pos: at.Pos, Index: then + 1})
}

func (h *pathCopier) jumpToWhole() {
	out := &h.out
	call := ir.Call{Target: out.AddExpr(ir.SymbolExpr(out.Symbol))}
	for _, param := range out.Params {
		call.Args = append(call.Args, out.AddExpr(ir.LocalExpr(out.Locals[param].Type, param)))
	}
	h.addCall(ir.Stmt{Kind: ir.StmtJump, Pos: out.Pos}, call)
}

func (h *pathCopier) addCall(s ir.Stmt, call ir.Call) {
	s.Index = int32(len(h.out.Calls))
	h.out.Stmts = append(h.out.Stmts, s)
	h.out.Calls = append(h.out.Calls, call)
}

func (h *pathCopier) local(id ir.LocalID) ir.LocalID {
	i := slices.Index(h.locals, id)
	if i < 0 {
		i = len(h.locals)
		h.locals = append(h.locals, id)
		h.out.Locals = append(h.out.Locals, h.from.Locals[id])
	}
	return ir.LocalID(i)
}

func (h *pathCopier) expr(id ir.ExprID) ir.ExprID {
	if id == 0 {
		return 0
	}
	e := h.from.Exprs[id]
	if e.Kind == ir.ExprLocal {
		e.Args[0] = ir.ExprID(h.local(e.Local()))
	}
	for i, operand := range e.Operands() {
		e.Args[i] = h.expr(operand)
	}
	return h.out.AddExpr(e)
}

// leadsToWhole reports whether the constants that a call in p passes lead straight to the whole procedure.
func (h *fastPaths) leadsToWhole(p *ir.Proc, call *ir.Call) bool {
	stmts := h.proc.Stmts
	for at := 0; ; at++ {
		s := &stmts[at]
		if s.Kind != ir.StmtIf {
			return s.Kind == ir.StmtJump
		}
		holds, known := h.evaluate(s.X, p, call)
		if !known {
			return false
		}
		label := s.Label()
		if holds == 0 {
			label = s.Else
		}
		at = slices.IndexFunc(stmts, func(s ir.Stmt) bool { return s.Kind == ir.StmtLabel && s.Label() == label })
	}
}

// evaluate computes an expression of the fast paths, which have assigned nothing yet, for a call in p.
func (h *fastPaths) evaluate(id ir.ExprID, p *ir.Proc, call *ir.Call) (value uint64, known bool) {
	e := &h.proc.Exprs[id]
	if e.Kind == ir.ExprLocal {
		if i := slices.Index(h.proc.Params, e.Local()); i >= 0 && i < len(call.Args) {
			e = &p.Exprs[call.Args[i]]
		}
	} else if e.Kind == ir.ExprOp && e.Op != ir.Select {
		var operands [3]uint64
		for i, operand := range e.Operands() {
			operands[i], known = h.evaluate(operand, p, call)
			if !known {
				return 0, false
			}
		}
		return e.Op.Eval(e.Type, h.proc.Exprs[e.Args[0]].Type, operands[0], operands[1], operands[2])
	}
	return e.Bits(), e.Kind == ir.ExprConst
}
