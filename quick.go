package cmmc

import "github.com/cmmc/cmmc/cmm"

// quickness finds the procedures that provably end soon, and so can run without telling Go's
// scheduler: they have no loop or recursion, and touch nothing but their arguments and memory.
type quickness struct {
	module *cmm.Module
	sizes  []int // by procedure: its size with all its callees, unknown, or notQuick
	placed []bool
}

const (
	unknown  = 0
	notQuick = maxQuickSize + 1
	// maxQuickSize bounds a quick call's time to a microsecond or so, and its stack to a few pages.
	maxQuickSize = 500
)

func newQuickness(m *cmm.Module) *quickness {
	return &quickness{module: m, sizes: make([]int, len(m.Procs))}
}

// stack bounds the stack that a call of p needs, or is 0 if p is not quick. No expression or local
// needs more than a word, and no call more than a few besides.
func (q *quickness) stack(p *cmm.Proc) int {
	const slack = 128
	if size := q.size(p); size <= maxQuickSize {
		return size*cmm.WordSize + slack
	}
	return 0
}

func (q *quickness) size(p *cmm.Proc) int {
	size := &q.sizes[q.module.Symbols[p.Symbol].Index]
	if *size == unknown {
		*size = notQuick // which a recursive call finds
		*size = min(q.measure(p), notQuick)
	}
	return *size
}

func (q *quickness) measure(p *cmm.Proc) int {
	size := len(p.Exprs) + len(p.Locals) + 2*len(p.Stmts)
	if size > maxQuickSize || p.Style != cmm.HighLevel || p.Export != nil || p.Info != nil || p.Checks != 0 || q.loops(p) {
		return notQuick
	}
	for i := range p.Exprs {
		if p.Exprs[i].Kind == cmm.ExprReg {
			return notQuick
		}
	}
	for i := range p.Stmts {
		switch s := &p.Stmts[i]; s.Kind {
		case cmm.StmtSetReg, cmm.StmtCCall, cmm.StmtRawJump, cmm.StmtPush, cmm.StmtReserve:
			return notQuick
		case cmm.StmtPrim:
			if !isQuickPrim(p.Calls[s.Index].Prim) {
				return notQuick
			}
		case cmm.StmtCall, cmm.StmtJump:
			size += q.calleeSize(p, &p.Calls[s.Index])
		}
	}
	return size
}

func (q *quickness) calleeSize(p *cmm.Proc, call *cmm.Call) int {
	if target := &p.Exprs[call.Target]; target.Kind == cmm.ExprSymbol && len(call.Frame) == 0 {
		if callee := q.module.Proc(target.Symbol()); callee != nil {
			return q.size(callee)
		}
	}
	return notQuick
}

// loops reports whether any branch of p goes backwards.
func (q *quickness) loops(p *cmm.Proc) bool {
	q.placed = append(q.placed[:0], make([]bool, len(p.Labels))...)
	back := func(label cmm.LabelID) bool { return label != cmm.NoLabel && q.placed[label] }
	for i := range p.Stmts {
		switch s := &p.Stmts[i]; s.Kind {
		case cmm.StmtLabel:
			q.placed[s.Label()] = true
		case cmm.StmtGoto, cmm.StmtIf:
			if back(s.Label()) || s.Kind == cmm.StmtIf && back(s.Else) {
				return true
			}
		case cmm.StmtSwitch:
			table := &p.Switches[s.Index]
			for _, c := range table.Cases {
				if back(c.Label) {
					return true
				}
			}
			if back(table.Default) {
				return true
			}
		}
	}
	return false
}

func isQuickPrim(p cmm.Prim) bool {
	switch p {
	case cmm.PrimSyscall, cmm.PrimReturnToC, cmm.PrimMemcpy, cmm.PrimMemmove, cmm.PrimMemset, cmm.PrimMemcmp:
		return false
	}
	return !p.IsMacro()
}
