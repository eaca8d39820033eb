package ir

import "slices"

// This file refuses procedures that would push frames where there may be no room, or no stack at all,
// and those that hand on words of a frame that is gone.

// checkStacks needs a module that is otherwise right.
func checkStacks(m *Module, report *Reporter) {
	seen := map[*Proc]bool{}
	for _, p := range m.Procs {
		checkJumpsFromReserves(m, p, report)
		switch {
		case p.Style == CEntry:
			checkRawEntry(p, report)
		case usesThreads(p) && !p.MovesSp():
			checkUncheckedCallees(m, p, seen, report)
		}
	}
}

// IsThreads reports whether l describes the runtime of Threads.h.
func (l *Layout) IsThreads() bool { return l != nil && l.Collector == threadsCollector }

// usesThreads reports whether p has the checks of Threads.h, and so runs on a small stack.
func usesThreads(p *Proc) bool { return p.HasChecks() && p.Layout.IsThreads() }

// checkRawEntry refuses a Cmm call from a raw entry whose Sp is whatever C has left in that register.
func checkRawEntry(p *Proc, report *Reporter) {
	call := slices.IndexFunc(p.Stmts, func(s Stmt) bool { return s.Kind == StmtCall })
	if call >= 0 && !p.managesStack() {
		report.Errorf(p.Stmts[call].Pos, `a raw entry has no stack for this call: set Sp first, or write export "C" for foreign "C"`)
	}
}

// checkUncheckedCallees refuses the callees of a thread that have a frame, and no check that it fits.
func checkUncheckedCallees(m *Module, p *Proc, seen map[*Proc]bool, report *Reporter) {
	for i := range p.Stmts {
		s := &p.Stmts[i]
		if s.Kind != StmtCall && s.Kind != StmtJump {
			continue
		}
		target := &p.Exprs[p.Calls[s.Index].Target]
		if target.Kind != ExprSymbol {
			continue
		}
		callee := m.Proc(target.Symbol())
		if callee == nil || callee.Style != HighLevel || callee.Checks != 0 || seen[callee] {
			continue
		}
		seen[callee] = true
		if use := slices.IndexFunc(callee.Stmts, needsFrame); use >= 0 && !callee.managesStack() {
			report.Errorf(callee.Stmts[use].Pos, "this needs room on a thread's stack, which nothing checks: give '%s' checks(stack)",
				m.Symbols[callee.Symbol].Name)
			report.Notef(s.Pos, "a thread gets there from here")
		}
	}
}

func needsFrame(s Stmt) bool {
	return s.Kind == StmtCall || s.Kind == StmtPush || s.Kind == StmtReserve
}

// managesStack reports whether p sets Sp or tests it, by name or by a macro.
func (p *Proc) managesStack() bool {
	namesStack := func(e Expr) bool { return e.Kind == ExprReg && (e.Reg() == Sp || e.Reg() == SpLim) }
	isStackMacro := func(c Call) bool {
		return c.Prim.SetsSp() || c.Prim == PrimStackCheck || c.Prim == PrimStackCheckN || c.Prim == PrimStackCheckNode
	}
	return p.MovesSp() || slices.ContainsFunc(p.Exprs, namesStack) || slices.ContainsFunc(p.Calls, isStackMacro)
}

// checkJumpsFromReserves refuses a jump that passes the address of a reserve, which the jump pops.
func checkJumpsFromReserves(m *Module, p *Proc, report *Reporter) {
	if !slices.ContainsFunc(p.Stmts, func(s Stmt) bool { return s.Kind == StmtReserve }) || p.MovesSp() {
		return
	}
	reserved := p.reservedLocals()
	for i := range p.Stmts {
		s := &p.Stmts[i]
		if s.Kind != StmtJump {
			continue
		}
		call := &p.Calls[s.Index]
		callee := m.procNamedBy(p, call.Target)
		for n, id := range call.Args {
			arg := &p.Exprs[id]
			if arg.Kind == ExprOp && arg.Op == Add && p.Exprs[arg.Args[1]].Kind == ExprConst {
				arg = &p.Exprs[arg.Args[0]]
			}
			if arg.Kind == ExprLocal && reserved[arg.Local()] && callee != nil && callee.usesParam(n) {
				report.Errorf(s.Pos, "a jump ends the reserve, so '%s' cannot be given its address; use 'call' and 'return'",
					m.Symbols[callee.Symbol].Name)
			}
		}
	}
}

// reservedLocals marks the locals that only a reserve sets.
func (p *Proc) reservedLocals() []bool {
	reserved := make([]bool, len(p.Locals))
	for i := range p.Stmts {
		if s := &p.Stmts[i]; s.Kind == StmtReserve {
			reserved[s.Local()] = true
		}
	}
	for _, id := range slices.Concat(p.Params, p.Fields) {
		reserved[id] = false
	}
	for i := range p.Stmts {
		switch s := &p.Stmts[i]; {
		case s.Kind == StmtAssign:
			reserved[s.Local()] = false
		case s.HasCall():
			for _, id := range p.Calls[s.Index].Results {
				reserved[id] = false
			}
		}
	}
	return reserved
}
