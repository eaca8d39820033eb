package inline

import (
	"slices"

	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/internal/grow"
)

// head is the quick ways through a procedure, such as the base case of a recursion or an allocation
// that finds room. It is a small procedure that either returns, or changes nothing and jumps to the
// whole one.
type head struct {
	facts
	proc cmm.Proc
}

const (
	headTests  = 3  // on any one way through
	headStmts  = 24 // likewise
	headWeight = 30
)

// headMaker lays out the quick ways as a tree, so a head has no loop.
type headMaker struct {
	from   *cmm.Proc
	placed []int32 // by label, its statement
	out    cmm.Proc
	locals []cmm.LocalID // of from, each at the index of its copy
}

// way is the state of a walk from the start of a procedure.
type way struct {
	at           int32
	tests, stmts int
}

// findHead returns the head of p, or nil if no quick way returns.
func (plan *Plan) findHead(p *cmm.Proc) *head {
	plan.placed = grow.Cleared(plan.placed, len(p.Labels))
	for i := range p.Stmts {
		if s := &p.Stmts[i]; s.Kind == cmm.StmtLabel {
			plan.placed[s.Label()] = int32(i)
		}
	}
	h := headMaker{from: p, placed: plan.placed}
	if !h.returns(way{}) {
		return nil
	}
	h.out = cmm.Proc{Symbol: p.Symbol, Pos: p.Pos, Checks: p.Checks}
	for _, param := range p.Params {
		h.out.Params = append(h.out.Params, h.local(param))
	}
	h.copyWay(way{})
	found := &head{proc: h.out}
	if weigh(&found.proc, &found.facts); found.weight > headWeight {
		return nil
	}
	return found
}

// straight follows w through statements that do not test or return, and shows each to visit. It
// returns the statement that it stops at, or nil if the way is too long or too slow. Once the way has
// changed anything, the procedure cannot start again, so it must return without another test.
func (h *headMaker) straight(w *way, visit func(s *cmm.Stmt)) *cmm.Stmt {
	p, changed := h.from, false
	for ; w.stmts < headStmts; w.at++ {
		w.stmts++
		switch s := &p.Stmts[w.at]; s.Kind {
		case cmm.StmtLabel:
		case cmm.StmtGoto:
			if h.placed[s.Label()] < w.at {
				return nil
			}
			w.at = h.placed[s.Label()]
		case cmm.StmtAssign, cmm.StmtStore, cmm.StmtSetReg:
			changed = changed || s.Kind != cmm.StmtAssign || slices.Contains(p.Params, s.Local())
			visit(s)
		case cmm.StmtIf:
			if w.tests++; changed || w.tests > headTests {
				return nil
			}
			return s
		case cmm.StmtReturn:
			return s
		default:
			return nil
		}
	}
	return nil
}

// arms returns the ways on from a test. One that goes back is part of a loop, and is given up.
func (h *headMaker) arms(w way, test *cmm.Stmt) (arms [2]way) {
	for i, label := range [2]cmm.LabelID{test.Label(), test.Else} {
		if arms[i] = (way{h.placed[label], w.tests, w.stmts}); arms[i].at < w.at {
			arms[i].stmts = headStmts
		}
	}
	return arms
}

// returns reports whether any quick way on from w returns.
func (h *headMaker) returns(w way) bool {
	last := h.straight(&w, func(*cmm.Stmt) {})
	if last == nil || last.Kind == cmm.StmtReturn {
		return last != nil
	}
	arms := h.arms(w, last)
	return h.returns(arms[0]) || h.returns(arms[1])
}

func (h *headMaker) copyWay(w way) {
	p, out := h.from, &h.out
	if !h.returns(w) {
		call := cmm.Call{Target: out.AddExpr(cmm.SymbolExpr(p.Symbol))}
		for _, param := range out.Params {
			call.Args = append(call.Args, out.AddExpr(cmm.LocalExpr(out.Locals[param].Type, param)))
		}
		h.addCall(cmm.Stmt{Kind: cmm.StmtJump, Pos: p.Pos}, call)
		return
	}
	last := *h.straight(&w, func(s *cmm.Stmt) {
		copied := *s
		if copied.X, copied.Y = h.expr(s.X), h.expr(s.Y); s.Kind == cmm.StmtAssign {
			copied.Index = int32(h.local(s.Local()))
		}
		out.Stmts = append(out.Stmts, copied)
	})
	if last.Kind == cmm.StmtReturn {
		var call cmm.Call
		for _, arg := range p.Calls[last.Index].Args {
			call.Args = append(call.Args, h.expr(arg))
		}
		h.addCall(last, call)
		return
	}
	arms, label := h.arms(w, &last), int32(len(out.Labels))
	last.X, last.Index, last.Else = h.expr(last.X), label, cmm.LabelID(label+1)
	out.Labels, out.Stmts = append(out.Labels, cmm.Label{}, cmm.Label{}), append(out.Stmts, last)
	for i, arm := range arms {
		out.Stmts = append(out.Stmts, cmm.Stmt{Kind: cmm.StmtLabel, Pos: last.Pos, Index: label + int32(i)})
		h.copyWay(arm)
	}
}

func (h *headMaker) addCall(s cmm.Stmt, call cmm.Call) {
	s.Index = int32(len(h.out.Calls))
	h.out.Stmts, h.out.Calls = append(h.out.Stmts, s), append(h.out.Calls, call)
}

func (h *headMaker) local(id cmm.LocalID) cmm.LocalID {
	i := slices.Index(h.locals, id)
	if i < 0 {
		i, h.locals, h.out.Locals = len(h.locals), append(h.locals, id), append(h.out.Locals, h.from.Locals[id])
	}
	return cmm.LocalID(i)
}

func (h *headMaker) expr(id cmm.ExprID) cmm.ExprID {
	if id == 0 {
		return 0
	}
	e := h.from.Exprs[id]
	if e.Kind == cmm.ExprLocal {
		e.Args[0] = cmm.ExprID(h.local(e.Local()))
	}
	for i, operand := range e.Operands() {
		e.Args[i] = h.expr(operand)
	}
	return h.out.AddExpr(e)
}
