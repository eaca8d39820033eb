package cmmc

import "github.com/cmmc/cmmc/cmm"

// quickness finds the contained procedures that provably end soon, having no loop or recursion.
// They can run on a goroutine's own stack.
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
	if size > maxQuickSize || q.loops(p) {
		return notQuick
	}
	for i := range p.Stmts {
		switch s := &p.Stmts[i]; s.Kind {
		case cmm.StmtReserve:
			size += int(p.Exprs[s.X].Bits())
		case cmm.StmtCall, cmm.StmtJump:
			size += q.size(callee(q.module, p, s))
		}
	}
	return size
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
