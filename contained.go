package cmmc

import (
	"slices"

	"github.com/cmmc/cmmc/cmm"
)

// findContained marks the procedures that run only this module's code and name no global register.
// Such a procedure never waits, and uses nothing of its thread but the stack.
func findContained(m *cmm.Module) []bool {
	type call struct{ caller, next int32 } // next counts from 1, in a list of calls of one callee
	var (
		contained = make([]bool, len(m.Procs))
		lastCall  = make([]int32, len(m.Procs))
		calls     []call
		escaping  []int32
	)
	for i, p := range m.Procs {
		if contained[i] = isContainedItself(m, p); !contained[i] {
			escaping = append(escaping, int32(i))
			continue
		}
		for k := range p.Stmts {
			if s := &p.Stmts[k]; s.Kind == cmm.StmtCall || s.Kind == cmm.StmtJump {
				last := &lastCall[m.Symbols[callee(m, p, s).Symbol].Index]
				calls = append(calls, call{int32(i), *last})
				*last = int32(len(calls))
			}
		}
	}
	for ; len(escaping) > 0; escaping = escaping[1:] {
		for at := lastCall[escaping[0]]; at != 0; at = calls[at-1].next {
			if caller := calls[at-1].caller; contained[caller] {
				contained[caller], escaping = false, append(escaping, caller)
			}
		}
	}
	return contained
}

func isContainedItself(m *cmm.Module, p *cmm.Proc) bool {
	if p.Style != cmm.HighLevel || p.Export != nil || p.Info != nil || p.Checks != 0 {
		return false
	}
	for i := range p.Stmts {
		switch s := &p.Stmts[i]; s.Kind {
		case cmm.StmtSetReg, cmm.StmtCCall, cmm.StmtRawJump, cmm.StmtPush:
			return false
		case cmm.StmtPrim:
			if !isContainedPrim(p.Calls[s.Index].Prim) {
				return false
			}
		case cmm.StmtCall, cmm.StmtJump:
			if callee(m, p, s) == nil || len(p.Calls[s.Index].Frame) != 0 {
				return false
			}
		}
	}
	return !slices.ContainsFunc(p.Exprs, func(e cmm.Expr) bool { return e.Kind == cmm.ExprReg })
}

// callee returns the procedure of m that a call or jump names, or nil.
func callee(m *cmm.Module, p *cmm.Proc, s *cmm.Stmt) *cmm.Proc {
	if target := &p.Exprs[p.Calls[s.Index].Target]; target.Kind == cmm.ExprSymbol {
		return m.Proc(target.Symbol())
	}
	return nil
}

func isContainedPrim(p cmm.Prim) bool {
	switch p {
	case cmm.PrimSyscall, cmm.PrimReturnToC, cmm.PrimMemcpy, cmm.PrimMemmove, cmm.PrimMemset, cmm.PrimMemcmp:
		return false
	}
	return !p.IsMacro()
}
