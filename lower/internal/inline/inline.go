package inline

import (
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
)

// Inliner holds the procedure that it last made, whose storage it reuses.
type Inliner struct {
	plan   *Plan
	out    ir.Proc
	exprs  []ir.ExprID // holds the lists of out
	locals []ir.LocalID
	active []instance
	budget budget
	spans  []int32
}

// instance is a copy of a procedure's body in the making. Its expressions, locals and labels are
// those of the original, shifted.
type instance struct {
	proc                  *ir.Proc
	facts                 *facts
	known                 []binding
	exprs, locals, labels int32
	entry                 ir.LabelID
	inlined               int32

	// A return assigns the results and goes to `exit`, unless that is NoLabel: then it is a return
	// of the whole procedure. Instances from `group` on have the same exit.
	results   []ir.LocalID
	exit      ir.LabelID
	group     int
	inLoop    bool
	guessed   bool // it is, or is within, a guess at an indirect call
	isPartial bool

	accumulates ir.Op // into total: see accumulate.go
	total       ir.LocalID
}

// Rewrite returns procedure number `index` with its worthwhile calls inlined. The result is good
// until the next Rewrite.
func (in *Inliner) Rewrite(plan *Plan, index int) *ir.Proc {
	p, f := plan.module.Procs[index], &plan.procs[index]
	in.plan, in.budget = plan, plan.budgetOf(f)
	if !f.plain || !f.callsMath && !in.mayChange(p, f) {
		return p
	}
	out := &in.out
	storage := *out
	*out = *p
	out.Locals, out.Labels, out.Exprs = storage.Locals[:0], storage.Labels[:0], storage.Exprs[:0]
	out.Stmts, out.Calls, out.Switches = storage.Stmts[:0], storage.Calls[:0], storage.Switches[:0]
	out.Inlined = storage.Inlined[:0]
	in.exprs, in.locals, in.active, in.spans = in.exprs[:0], in.locals[:0], in.active[:0], in.spans[:0]
	root := in.instantiate(p, f)
	root.exit, root.known = ir.NoLabel, f.given
	in.copyBody(root, ir.Stmt{Pos: p.Pos})
	return out
}

// mayChange spares most large procedures the copying.
func (in *Inliner) mayChange(p *ir.Proc, f *facts) bool {
	if !f.hasCalls && f.indirect == 0 {
		return false
	}
	root := instance{proc: p, facts: f}
	in.active, in.spans = append(in.active[:0], root), in.spans[:0]
	loops := in.findLoops(p)
	for i := range p.Stmts {
		if s := &p.Stmts[i]; s.Kind == ir.StmtCall || s.Kind == ir.StmtJump {
			call := &p.Calls[s.Index]
			callee, its := in.plan.callee(p, call)
			if callee == nil {
				if len(in.plan.likelyTargets(p, call, f.given)) > 0 {
					return true
				}
			} else if callee == p || in.pays(callee, its, loops[i] > 0, constantsIn(p, call)) || in.partialPays(p, call, callee, its) {
				return true
			}
		}
	}
	return false
}

// findLoops counts, for each statement, the backward branches that span it.
func (in *Inliner) findLoops(p *ir.Proc) []int32 {
	start := len(in.spans)
	in.spans = append(in.spans, make([]int32, len(p.Stmts)+1+len(p.Labels))...)
	counts, placed := in.spans[start:][:len(p.Stmts)+1], in.spans[start+len(p.Stmts)+1:]
	branch := func(from int, to ir.LabelID) {
		if placed[to] != 0 {
			counts[placed[to]]++
			counts[from+1]--
		}
	}
	for i := range p.Stmts {
		switch s := &p.Stmts[i]; s.Kind {
		case ir.StmtLabel:
			placed[s.Label()] = int32(i + 1)
		case ir.StmtIf:
			branch(i, s.Else)
			fallthrough
		case ir.StmtGoto:
			branch(i, s.Label())
		case ir.StmtJump:
			if callee, _ := in.plan.callee(p, &p.Calls[s.Index]); callee == p {
				counts[0]++
				counts[i+1]--
			}
		}
	}
	for i := range p.Stmts {
		counts[i+1] += counts[i]
	}
	return counts
}

func (in *Inliner) instantiate(p *ir.Proc, f *facts) instance {
	out := &in.out
	it := instance{
		proc: p, facts: f, exprs: int32(len(out.Exprs)), locals: int32(len(out.Locals)), labels: int32(len(out.Labels)),
	}
	out.Locals, out.Labels = append(out.Locals, p.Locals...), append(out.Labels, p.Labels...)
	out.Exprs = append(out.Exprs, p.Exprs...)
	if it.exprs > 0 {
		for i := range p.Exprs {
			switch e := &out.Exprs[int(it.exprs)+i]; e.Kind {
			case ir.ExprLocal:
				e.Args[0] += ir.ExprID(it.locals)
			case ir.ExprLoad, ir.ExprOp:
				e.Args = [3]ir.ExprID{it.expr(e.Args[0]), it.expr(e.Args[1]), it.expr(e.Args[2])}
			}
		}
	}
	it.entry = in.newLabel()
	return it
}

func (it *instance) expr(id ir.ExprID) ir.ExprID {
	if id == 0 {
		return 0
	}
	return id + ir.ExprID(it.exprs)
}

func (it *instance) label(id ir.LabelID) ir.LabelID {
	if id == ir.NoLabel {
		return id
	}
	return id + ir.LabelID(it.labels)
}

func (in *Inliner) shiftExprs(it *instance, list []ir.ExprID) []ir.ExprID {
	start := len(in.exprs)
	for _, id := range list {
		in.exprs = append(in.exprs, it.expr(id))
	}
	return slices.Clip(in.exprs[start:])
}

func (in *Inliner) shiftLocals(it *instance, list []ir.LocalID) []ir.LocalID {
	start := len(in.locals)
	for _, id := range list {
		in.locals = append(in.locals, id+ir.LocalID(it.locals))
	}
	return slices.Clip(in.locals[start:])
}

func (in *Inliner) newLabel() ir.LabelID {
	in.out.Labels = append(in.out.Labels, ir.Label{})
	return ir.LabelID(len(in.out.Labels) - 1)
}

// emit adds a statement that stands in for part of `at`.
func (in *Inliner) emit(at ir.Stmt, kind ir.StmtKind, index int32, x ir.ExprID) {
	s := grow.Extend(&in.out.Stmts)
	s.Kind, s.Pos, s.Inlined, s.Index, s.X = kind, at.Pos, at.Inlined, index, x
}

func (in *Inliner) emitCall(s ir.Stmt, call ir.Call) {
	s.Index = int32(len(in.out.Calls))
	in.out.Stmts = append(in.out.Stmts, s)
	in.out.Calls = append(in.out.Calls, call)
}

// assignAll assigns all the locals at once. Values beyond them are only evaluated.
func (in *Inliner) assignAll(at ir.Stmt, locals []ir.LocalID, values []ir.ExprID) {
	in.assignFrom(at, locals, in.evaluate(at, values))
}

// touch stands in for the passing of a value, which keeps the objects that it comes from alive.
func (in *Inliner) touch(at ir.Stmt, value ir.ExprID) {
	if in.out.ReadsPointer(value) {
		in.exprs = append(in.exprs, value)
		args := slices.Clip(in.exprs[len(in.exprs)-1:])
		in.emitCall(ir.Stmt{Kind: ir.StmtPrim, Pos: at.Pos, Inlined: at.Inlined}, ir.Call{Prim: ir.PrimTouch, Args: args})
	}
}

// evaluate puts arguments or results in new locals, and returns the number of the first.
func (in *Inliner) evaluate(at ir.Stmt, values []ir.ExprID) (first int) {
	out := &in.out
	first = len(out.Locals)
	for i, value := range values {
		grow.Extend(&out.Locals).Type = out.Exprs[value].Type
		in.touch(at, value)
		in.emit(at, ir.StmtAssign, int32(first+i), value)
	}
	return first
}

func (in *Inliner) assignFrom(at ir.Stmt, locals []ir.LocalID, first int) {
	out := &in.out
	for i, local := range locals {
		value := out.AddExpr(ir.LocalExpr(out.Locals[first+i].Type, ir.LocalID(first+i)))
		in.emit(at, ir.StmtAssign, int32(local), value)
	}
}

func (in *Inliner) copyBody(it instance, site ir.Stmt) {
	out, p := &in.out, it.proc
	in.startTotal(&it, site)
	in.active = append(in.active, it)
	in.emit(site, ir.StmtLabel, int32(it.entry), 0)
	loops, scopes := in.findLoops(p), 0
	for i := range p.Stmts {
		out.Stmts = append(out.Stmts, p.Stmts[i])
		s := &out.Stmts[len(out.Stmts)-1]
		s.X, s.Y, s.Inlined = it.expr(s.X), it.expr(s.Y), it.inlined
		switch s.Kind {
		case ir.StmtLabel, ir.StmtGoto, ir.StmtIf:
			s.Index, s.Else = int32(it.label(s.Label())), it.label(s.Else)
		case ir.StmtAssign:
			s.Index += it.locals
		case ir.StmtReserve:
			s.Index += it.locals
			scopes++
		case ir.StmtPush:
			scopes++
		case ir.StmtEnd:
			scopes--
		case ir.StmtSwitch:
			s.Index = in.copySwitch(&it, p.Switches[s.Index])
		}
		if !s.HasCall() {
			continue
		}
		at, call := *s, p.Calls[s.Index]
		out.Stmts = out.Stmts[:len(out.Stmts)-1]
		call.Target, call.Word = it.expr(call.Target), it.expr(call.Word)
		call.Args, call.Frame = in.shiftExprs(&it, call.Args), in.shiftExprs(&it, call.Frame)
		call.Results = in.shiftLocals(&it, call.Results)
		if it.isPartial && at.Kind == ir.StmtJump {
			at.Pos, at.Inlined = site.Pos, site.Inlined // a backtrace shows the procedure once
		}
		if it.accumulates != ir.NoOp && in.accumulate(&it, i, at, &call) {
			continue
		}
		in.copyCall(&it, at, call, it.inLoop || loops[i] > 0, scopes > 0)
	}
	in.active = in.active[:len(in.active)-1]
}

func (in *Inliner) copySwitch(it *instance, table ir.Switch) int32 {
	if it.labels > 0 {
		table.Default, table.Cases = it.label(table.Default), slices.Clone(table.Cases)
		for i := range table.Cases {
			table.Cases[i].Label = it.label(table.Cases[i].Label)
		}
	}
	in.out.Switches = append(in.out.Switches, table)
	return int32(len(in.out.Switches) - 1)
}

func (in *Inliner) copyCall(it *instance, s ir.Stmt, call ir.Call, inLoop, inScope bool) {
	if !in.replaceCall(it, s, call, inLoop, inScope) {
		in.keepCall(it, s, call)
	}
}

// replaceCall reports whether it has put something better in the place of a statement.
func (in *Inliner) replaceCall(it *instance, s ir.Stmt, call ir.Call, inLoop, inScope bool) bool {
	isJump := s.Kind == ir.StmtJump && !inScope
	if s.Kind == ir.StmtCCall {
		return in.inlineMath(s, call)
	}
	if isJump && in.loopBack(it, s, &call) {
		return true
	}
	if !isJump && s.Kind != ir.StmtCall || it.isPartial {
		return false
	}
	return in.inlineCall(it, s, &call, inLoop) || in.inlineGuesses(it, s, call, inLoop)
}

// keepCall copies a statement that is not inlined. One that leaves goes by the instance's exit.
func (in *Inliner) keepCall(it *instance, s ir.Stmt, call ir.Call) {
	switch {
	case s.Kind != ir.StmtJump && s.Kind != ir.StmtReturn || it.exit == ir.NoLabel:
		in.emitCall(s, call)
		return
	case s.Kind == ir.StmtReturn:
		in.assignAll(s, it.results, call.Args)
	default:
		s.Kind, call.Results = ir.StmtCall, it.results
		in.emitCall(s, call)
	}
	in.emit(s, ir.StmtGoto, int32(it.exit), 0)
}

// passesExactly reports whether a call in p passes just what its callee takes.
func passesExactly(p *ir.Proc, call *ir.Call, callee *ir.Proc) bool {
	return callee != nil && call.Word == 0 && len(call.Frame) == 0 && len(callee.Fields) == 0 && !call.NeverReturns &&
		len(call.Args) == len(callee.Params) && fits(p, call.Args, callee, callee.Params)
}

// loopBack turns a jump into a branch to an enclosing copy of its callee.
func (in *Inliner) loopBack(it *instance, s ir.Stmt, call *ir.Call) bool {
	callee, _ := in.plan.callee(&in.out, call)
	for i := it.group; i < len(in.active); i++ {
		if target := &in.active[i]; target.proc == callee && passesExactly(&in.out, call, callee) {
			in.assignAll(s, in.shiftLocals(target, callee.Params), call.Args)
			in.emit(s, ir.StmtGoto, int32(target.entry), 0)
			return true
		}
	}
	return false
}

// isTailCall reports whether s is still a jump out of the whole procedure.
func (it *instance) isTailCall(s ir.Stmt) bool { return s.Kind == ir.StmtJump && it.exit == ir.NoLabel }

// resultsOf is the locals that take what the callee of a call or a jump returns.
func (it *instance) resultsOf(s ir.Stmt, call *ir.Call) []ir.LocalID {
	if s.Kind == ir.StmtCall {
		return call.Results
	}
	return it.results
}

func (in *Inliner) inlineCall(caller *instance, s ir.Stmt, call *ir.Call, inLoop bool) bool {
	callee, f := in.plan.callee(&in.out, call)
	if !passesExactly(&in.out, call, callee) {
		return false
	}
	whole := in.pays(callee, f, inLoop, constantsIn(&in.out, call))
	if !whole {
		if s.Kind != ir.StmtCall || !in.partialPays(&in.out, call, callee, f) {
			return false
		}
		callee, f = &f.fastPaths.proc, &f.fastPaths.facts
	}
	if !returnsFit(callee, &in.out, caller.resultsOf(s, call)) {
		return false
	}
	body := in.instantiate(callee, f)
	body.isPartial, body.guessed = !whole, caller.guessed
	in.splice(caller, s, call, body, inLoop)
	return true
}

// splice puts a new instance in the place of a call or a jump.
func (in *Inliner) splice(caller *instance, s ir.Stmt, call *ir.Call, it instance, inLoop bool) {
	out := &in.out
	in.budget.left -= it.facts.weight
	out.Inlined = append(out.Inlined, ir.InlinedCall{Callee: it.proc.Symbol, Pos: s.Pos, Parent: s.Inlined})
	it.results, it.exit, it.group = caller.resultsOf(s, call), caller.exit, caller.group
	if s.Kind == ir.StmtCall {
		it.exit, it.group = in.newLabel(), len(in.active)
	}
	params := in.shiftLocals(&it, it.proc.Params)
	it.inLoop = inLoop
	it.inlined = int32(len(out.Inlined))
	it.known = in.plan.bind(nil, out, call, caller.known, params)
	in.assignAll(s, params, call.Args)
	in.copyBody(it, s)
	if s.Kind == ir.StmtCall {
		in.emit(s, ir.StmtLabel, int32(it.exit), 0)
	}
}

// test goes on if x op y holds, and otherwise to the label that it returns.
func (in *Inliner) test(at ir.Stmt, op ir.Op, x, y ir.ExprID, likely ir.Likelihood) (otherwise ir.LabelID) {
	out := &in.out
	then, otherwise := in.newLabel(), in.newLabel()
	in.emit(at, ir.StmtIf, int32(then), out.AddExpr(ir.Expr{Kind: ir.ExprOp, Op: op, Type: ir.I64, Args: [3]ir.ExprID{x, y}}))
	branch := &out.Stmts[len(out.Stmts)-1]
	branch.Else, branch.Likely = otherwise, likely
	in.emit(at, ir.StmtLabel, int32(then), 0)
	return otherwise
}
