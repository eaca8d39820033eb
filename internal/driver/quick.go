package driver

import (
	"cmp"
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/object"
)

// quickness finds the procedures that provably end soon, having no loop, recursion or outside call.
// They can run on a goroutine's own stack. Their time is judged from the source, and their stack
// from the compiled code.
type quickness struct {
	module   *ir.Module
	compiled *object.Object
	sizes    []int // by procedure: its size with all its callees, unknown, or notQuick
	stacks   []int // likewise its stack
	placed   []bool
}

const (
	unknown = 0
	// These bound a quick call's time to a microsecond or so, and its stack to a few pages.
	maxQuickSize  = 500
	maxQuickStack = 4096
	notQuick      = maxQuickStack + 1
)

func newQuickness(m *ir.Module, compiled *object.Object) *quickness {
	return &quickness{module: m, compiled: compiled, sizes: make([]int, len(m.Procs)), stacks: make([]int, len(m.Procs))}
}

// quickStack bounds the stack that a call of a procedure needs, or is 0 if that is not quick. The
// procedure must have no reach.
func (q *quickness) quickStack(proc int32) int {
	if q.size(proc) > maxQuickSize || q.stack(proc) > maxQuickStack {
		return 0
	}
	return q.stack(proc)
}

// remembered returns what measure gave for an entry of a table, at most notQuick.
func remembered(entry *int, measure func() int) int {
	if *entry == unknown {
		*entry = notQuick // which a recursive call finds
		*entry = min(measure(), notQuick)
	}
	return *entry
}

func (q *quickness) size(proc int32) int {
	return remembered(&q.sizes[proc], func() int {
		p := q.module.Procs[proc]
		size := len(p.Exprs) + 2*len(p.Stmts)
		if size > maxQuickSize || q.loops(p) {
			return notQuick
		}
		for i := range p.Stmts {
			if s := &p.Stmts[i]; (s.Kind == ir.StmtCall || s.Kind == ir.StmtJump) && size <= maxQuickSize {
				size += q.size(calleeOf(q.module, p, s).Index)
			}
		}
		return size
	})
}

// stack follows the references in a procedure's code, since the compiler inlines some calls and adds
// others: an operation may become a call of C.
func (q *quickness) stack(proc int32) int {
	return remembered(&q.stacks[proc], func() int {
		o, self := q.compiled, q.compiled.Procs[proc].Symbol
		code, relocs := &o.Symbols[self], o.Sections[object.Text].Relocs
		first, _ := slices.BinarySearchFunc(relocs, code.Offset, func(r object.Reloc, at int64) int {
			return cmp.Compare(r.Offset, at)
		})
		deepest := 0
		for _, r := range relocs[first:] {
			if r.Offset >= code.Offset+code.Size {
				break
			}
			switch known := int(r.Symbol) < len(q.module.Symbols); {
			case r.Symbol == self:
			case o.Symbols[r.Symbol].Section == object.Undefined || !known && o.Symbols[r.Symbol].Code:
				return notQuick
			case known && q.module.Symbols[r.Symbol].Kind == ir.ProcSymbol:
				deepest = max(deepest, q.stack(q.module.Symbols[r.Symbol].Index))
			}
		}
		return int(o.Procs[proc].Stack) + deepest
	})
}

// loops reports whether any branch of p goes backwards.
func (q *quickness) loops(p *ir.Proc) (found bool) {
	q.placed = append(q.placed[:0], make([]bool, len(p.Labels))...)
	for i := range p.Stmts {
		s := &p.Stmts[i]
		if s.Kind == ir.StmtLabel {
			q.placed[s.Label()] = true
		}
		p.EachTarget(s, func(label ir.LabelID) { found = found || q.placed[label] })
	}
	return found
}
