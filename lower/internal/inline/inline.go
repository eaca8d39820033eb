package inline

import (
	"slices"

	"github.com/cmmc/cmmc/cmm"
)

// Inliner holds the procedure that it last made, whose storage it reuses.
type Inliner struct {
	plan        *Plan
	out         cmm.Proc
	exprs       []cmm.ExprID // holds the lists of out
	locals      []cmm.LocalID
	active      []instance
	budget      int32
	loopReserve int32 // the part of the budget that only calls in loops may use
	spans       []int32
}

// instance is a copy of a procedure's body in the making. Its expressions, locals and labels are
// those of the original, shifted.
type instance struct {
	proc                  *cmm.Proc
	exprs, locals, labels int32
	entry                 cmm.LabelID
	inlined               int32

	// A return assigns the results and goes to `exit`, unless that is NoLabel: then it is a return
	// of the whole procedure. Instances from `group` on have the same way out.
	results []cmm.LocalID
	exit    cmm.LabelID
	group   int
	inLoop  bool
	length  int // how many statements to copy

	gathers cmm.Op // into total: see accumulate.go
	total   cmm.LocalID
}

// Rewrite returns procedure number `index` with its worthwhile calls inlined. The result is good
// until the next Rewrite.
func (in *Inliner) Rewrite(plan *Plan, index int) *cmm.Proc {
	p, f := plan.module.Procs[index], &plan.procs[index]
	in.plan, in.budget = plan, f.size+min(mostShare, moduleBudget/int32(len(plan.procs)))
	in.loopReserve = max(0, in.budget-f.size-straightShare)
	if !f.plain || !f.callsMath && (!f.hasCalls || !in.mayChange(p)) {
		return p
	}
	out := &in.out
	storage := *out
	*out = *p
	out.Locals, out.Labels, out.Exprs = storage.Locals[:0], storage.Labels[:0], storage.Exprs[:0]
	out.Stmts, out.Calls, out.Switches = storage.Stmts[:0], storage.Calls[:0], storage.Switches[:0]
	out.Inlined = storage.Inlined[:0]
	in.exprs, in.locals, in.active, in.spans = in.exprs[:0], in.locals[:0], in.active[:0], in.spans[:0]
	root := in.instantiate(p)
	root.exit = cmm.NoLabel
	in.copyBody(root, cmm.Stmt{Pos: p.Pos})
	return out
}

// mayChange spares most large procedures the copying.
func (in *Inliner) mayChange(p *cmm.Proc) bool {
	root := instance{proc: p}
	in.active, in.spans = append(in.active[:0], root), in.spans[:0]
	loops := in.findLoops(p)
	for i := range p.Stmts {
		if s := &p.Stmts[i]; s.Kind == cmm.StmtCall || s.Kind == cmm.StmtJump {
			callee, f := in.plan.callee(p, &p.Calls[s.Index])
			if callee == p || callee != nil && in.pays(callee, f, loops[i] > 0) {
				return true
			}
		}
	}
	return false
}

// findLoops counts, for each statement, the backward branches that span it.
func (in *Inliner) findLoops(p *cmm.Proc) []int32 {
	start := len(in.spans)
	in.spans = append(in.spans, make([]int32, len(p.Stmts)+1+len(p.Labels))...)
	counts, placed := in.spans[start:][:len(p.Stmts)+1], in.spans[start+len(p.Stmts)+1:]
	branch := func(from int, to cmm.LabelID) {
		if placed[to] != 0 {
			counts[placed[to]]++
			counts[from+1]--
		}
	}
	for i := range p.Stmts {
		switch s := &p.Stmts[i]; s.Kind {
		case cmm.StmtLabel:
			placed[s.Label()] = int32(i + 1)
		case cmm.StmtIf:
			branch(i, s.Else)
			fallthrough
		case cmm.StmtGoto:
			branch(i, s.Label())
		case cmm.StmtJump:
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

func (in *Inliner) pays(callee *cmm.Proc, f *facts, inLoop bool) bool {
	root := in.active[0].proc
	if !f.movable || f.size > in.budget || len(in.active) > deepest || callee.Checks != root.Checks ||
		callee.Layout != root.Layout && callee.Checks != 0 {
		return false
	}
	copies := 0
	for i := range in.active {
		if in.active[i].proc == callee {
			copies++
		}
	}
	switch {
	case copies > 0 || f.selfCalls > 0:
		return callee == root && copies <= f.recursionDepth() && f.selfCalls > 0
	case f.callers == 1 && (inLoop || in.plan.module.Symbols[callee.Symbol].Static):
		return f.size <= calledOnceSize
	case inLoop || in.isRecursive(root):
		return f.size <= inLoopSize
	}
	return f.size <= min(alwaysSize, in.budget-in.loopReserve)
}

func (in *Inliner) isRecursive(p *cmm.Proc) bool {
	return in.plan.factsOf(p).selfCalls > 0
}

func (in *Inliner) instantiate(p *cmm.Proc) instance {
	out := &in.out
	it := instance{
		proc: p, length: len(p.Stmts), exprs: int32(len(out.Exprs)), locals: int32(len(out.Locals)), labels: int32(len(out.Labels)),
	}
	out.Locals, out.Labels = append(out.Locals, p.Locals...), append(out.Labels, p.Labels...)
	out.Exprs = append(out.Exprs, p.Exprs...)
	if it.exprs > 0 {
		for i := range p.Exprs {
			switch e := &out.Exprs[int(it.exprs)+i]; e.Kind {
			case cmm.ExprLocal:
				e.Args[0] += cmm.ExprID(it.locals)
			case cmm.ExprLoad, cmm.ExprOp:
				e.Args = [3]cmm.ExprID{it.expr(e.Args[0]), it.expr(e.Args[1]), it.expr(e.Args[2])}
			}
		}
	}
	it.entry = in.newLabel()
	return it
}

func (it *instance) expr(id cmm.ExprID) cmm.ExprID {
	if id == 0 {
		return 0
	}
	return id + cmm.ExprID(it.exprs)
}

func (it *instance) label(id cmm.LabelID) cmm.LabelID {
	if id == cmm.NoLabel {
		return id
	}
	return id + cmm.LabelID(it.labels)
}

func (in *Inliner) shiftExprs(it *instance, list []cmm.ExprID) []cmm.ExprID {
	start := len(in.exprs)
	for _, id := range list {
		in.exprs = append(in.exprs, it.expr(id))
	}
	return slices.Clip(in.exprs[start:])
}

func (in *Inliner) shiftLocals(it *instance, list []cmm.LocalID) []cmm.LocalID {
	start := len(in.locals)
	for _, id := range list {
		in.locals = append(in.locals, id+cmm.LocalID(it.locals))
	}
	return slices.Clip(in.locals[start:])
}

func (in *Inliner) newLabel() cmm.LabelID {
	in.out.Labels = append(in.out.Labels, cmm.Label{})
	return cmm.LabelID(len(in.out.Labels) - 1)
}

// emit adds a statement that stands in for part of `at`.
func (in *Inliner) emit(at cmm.Stmt, kind cmm.StmtKind, index int32, x cmm.ExprID) {
	in.out.Stmts = append(in.out.Stmts, cmm.Stmt{Kind: kind, Pos: at.Pos, Inlined: at.Inlined, Index: index, X: x})
}

func (in *Inliner) emitCall(s cmm.Stmt, call cmm.Call) {
	s.Index = int32(len(in.out.Calls))
	in.out.Stmts, in.out.Calls = append(in.out.Stmts, s), append(in.out.Calls, call)
}

// assignAll assigns all the locals at once. Values beyond them are only evaluated.
func (in *Inliner) assignAll(at cmm.Stmt, locals []cmm.LocalID, values []cmm.ExprID) {
	in.assignFrom(at, locals, in.evaluate(at, values))
}

// evaluate puts values in new locals, and returns the number of the first.
func (in *Inliner) evaluate(at cmm.Stmt, values []cmm.ExprID) (first int) {
	out := &in.out
	first = len(out.Locals)
	for i, value := range values {
		out.Locals = append(out.Locals, cmm.Local{Type: out.Exprs[value].Type})
		in.emit(at, cmm.StmtAssign, int32(first+i), value)
	}
	return first
}

func (in *Inliner) assignFrom(at cmm.Stmt, locals []cmm.LocalID, first int) {
	out := &in.out
	for i, local := range locals {
		value := out.AddExpr(cmm.LocalExpr(out.Locals[first+i].Type, cmm.LocalID(first+i)))
		in.emit(at, cmm.StmtAssign, int32(local), value)
	}
}

func (in *Inliner) copyBody(it instance, site cmm.Stmt) {
	out, p := &in.out, it.proc
	in.startTotal(&it, site)
	in.active = append(in.active, it)
	in.emit(site, cmm.StmtLabel, int32(it.entry), 0)
	loops, scopes := in.findLoops(p), 0
	for i, s := range p.Stmts[:it.length] {
		s.X, s.Y, s.Inlined = it.expr(s.X), it.expr(s.Y), it.inlined
		switch s.Kind {
		case cmm.StmtLabel, cmm.StmtGoto, cmm.StmtIf:
			s.Index, s.Else = int32(it.label(s.Label())), it.label(s.Else)
		case cmm.StmtAssign:
			s.Index += it.locals
		case cmm.StmtReserve:
			s.Index, scopes = s.Index+it.locals, scopes+1
		case cmm.StmtPush:
			scopes++
		case cmm.StmtEnd:
			scopes--
		case cmm.StmtSwitch:
			s.Index = in.copySwitch(&it, p.Switches[s.Index])
		}
		if !s.HasCall() {
			out.Stmts = append(out.Stmts, s)
			continue
		}
		call := p.Calls[s.Index]
		call.Target, call.Word = it.expr(call.Target), it.expr(call.Word)
		call.Args, call.Frame = in.shiftExprs(&it, call.Args), in.shiftExprs(&it, call.Frame)
		call.Results = in.shiftLocals(&it, call.Results)
		if it.gathers != cmm.NoOp && in.accumulate(&it, i, s, &call) {
			continue
		}
		in.copyCall(&it, s, call, it.inLoop || loops[i] > 0, scopes > 0)
	}
	in.active = in.active[:len(in.active)-1]
}

func (in *Inliner) copySwitch(it *instance, table cmm.Switch) int32 {
	if it.labels > 0 {
		table.Default, table.Cases = it.label(table.Default), slices.Clone(table.Cases)
		for i := range table.Cases {
			table.Cases[i].Label = it.label(table.Cases[i].Label)
		}
	}
	in.out.Switches = append(in.out.Switches, table)
	return int32(len(in.out.Switches) - 1)
}

func (in *Inliner) copyCall(it *instance, s cmm.Stmt, call cmm.Call, inLoop, inScope bool) {
	leaves := s.Kind == cmm.StmtJump || s.Kind == cmm.StmtReturn
	switch {
	case s.Kind == cmm.StmtCCall && in.inlineMath(s, call):
	case s.Kind == cmm.StmtCall && in.inlineCall(it, s, &call, inLoop):
	case s.Kind == cmm.StmtJump && !inScope && (in.loopBack(it, s, &call) || in.inlineCall(it, s, &call, inLoop)):
	case !leaves || it.exit == cmm.NoLabel:
		in.emitCall(s, call)
	case s.Kind == cmm.StmtReturn:
		in.assignAll(s, it.results, call.Args)
		in.emit(s, cmm.StmtGoto, int32(it.exit), 0)
	default:
		s.Kind, call.Results = cmm.StmtCall, it.results
		in.emitCall(s, call)
		in.emit(s, cmm.StmtGoto, int32(it.exit), 0)
	}
}

// passesExactly reports whether a call in p passes just what its callee takes.
func passesExactly(p *cmm.Proc, call *cmm.Call, callee *cmm.Proc) bool {
	return callee != nil && call.Word == 0 && len(call.Frame) == 0 && len(callee.Fields) == 0 && !call.NeverReturns &&
		len(call.Args) == len(callee.Params) && fits(p, call.Args, callee, callee.Params)
}

// loopBack turns a jump into a branch to an enclosing copy of its callee.
func (in *Inliner) loopBack(it *instance, s cmm.Stmt, call *cmm.Call) bool {
	callee, _ := in.plan.callee(&in.out, call)
	for i := it.group; i < len(in.active); i++ {
		if target := &in.active[i]; target.proc == callee && passesExactly(&in.out, call, callee) {
			in.assignAll(s, in.shiftLocals(target, callee.Params), call.Args)
			in.emit(s, cmm.StmtGoto, int32(target.entry), 0)
			return true
		}
	}
	return false
}

func (in *Inliner) inlineCall(caller *instance, s cmm.Stmt, call *cmm.Call, inLoop bool) bool {
	out := &in.out
	callee, f := in.plan.callee(out, call)
	results, exit, group := caller.results, caller.exit, caller.group
	if s.Kind == cmm.StmtCall {
		results, group = call.Results, len(in.active)
	}
	if !passesExactly(out, call, callee) {
		return false
	}
	whole := in.pays(callee, f, inLoop)
	guardOnly := !whole && s.Kind == cmm.StmtCall && f.guard > 0 && f.movable &&
		callee == in.active[0].proc && f.size <= recursiveSize
	if !whole && !guardOnly || !returnsFit(callee, out, results) {
		return false
	}
	if s.Kind == cmm.StmtCall {
		exit = in.newLabel()
	}
	it := in.instantiate(callee)
	if whole {
		in.budget -= f.size
	} else {
		it.length = f.guard
	}
	out.Inlined = append(out.Inlined, cmm.InlinedCall{Callee: callee.Symbol, Pos: s.Pos, Parent: s.Inlined})
	it.results, it.exit, it.group, it.inLoop, it.inlined = results, exit, group, inLoop, int32(len(out.Inlined))
	in.assignAll(s, in.shiftLocals(&it, callee.Params), call.Args)
	in.copyBody(it, s)
	if guardOnly {
		// The guard changed nothing of the caller's, so where it does not return, the call can be made.
		for _, rest := range callee.Stmts[f.guard:] {
			if rest.Kind == cmm.StmtLabel {
				in.emit(s, cmm.StmtLabel, int32(it.label(rest.Label())), 0)
			}
		}
		in.emitCall(s, *call)
	}
	if s.Kind == cmm.StmtCall {
		in.emit(s, cmm.StmtLabel, int32(exit), 0)
	}
	return true
}
