package cmm

import (
	"cmp"
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
)

// An operation that can neither fault nor trap needs no statement of its own. If its result is used
// before the next statement, as most are, it becomes part of the expression that uses it. Only a
// later or a second use gives it a local, which Finish assigns at the place where it was built.

// result is the payload of the Value of such an operation. That of any other result has its local in
// place of expr.
type result struct {
	expr ir.ExprID
	stmt int32 // the one that was next when it was built
}

func (r result) payload() uint64 { return uint64(r.expr) | uint64(r.stmt)<<32 }
func (v Value) result() result   { return result{ir.ExprID(v.payload), int32(v.payload >> 32)} }

// freshResults is the results that nothing has used yet, and that no statement has followed. They lie
// within 64 expressions of each other, which bounds the size of a tree.
type freshResults struct {
	set   uint64
	first ir.ExprID // the one that bit 0 stands for
	stmt  int32     // as in each of them
	line  int       // as Builder.lines when they were built, so that each line of source has its code
}

// lateAssignment keeps a result in a local.
type lateAssignment struct {
	result
	assignment ir.Stmt
}

// postpone returns the Value of the newest expression, without evaluating it.
func (f *ProcBuilder) postpone(id ir.ExprID, t Type) Value {
	fresh, r := &f.fresh, result{id, int32(len(f.p.Stmts))}
	if fresh.stmt != r.stmt || fresh.line != f.b.lines {
		fresh.set, fresh.first, fresh.stmt, fresh.line = 0, id, r.stmt, f.b.lines
	}
	if id-fresh.first < 64 {
		fresh.set |= 1 << (id - fresh.first)
	} else {
		fresh.set, fresh.first = 0, id
	}
	return Value{owner: &f.owner, payload: r.payload(), form: form{kind: ir.ExprOp, typ: t}}
}

// takeFresh reports whether a result can be computed by the expression that is about to use it.
func (f *ProcBuilder) takeFresh(r result) bool {
	bit := uint64(1) << uint32(r.expr-f.fresh.first) & f.fresh.set
	f.fresh.set &^= bit
	return bit != 0 && f.fresh.line == f.b.lines && int(r.stmt) == len(f.p.Stmts)
}

// kept returns the local that holds a result, and that any earlier use of it reads from now on.
func (f *ProcBuilder) kept(r result) Value {
	p := f.p
	if e := p.Exprs[r.expr]; e.Kind != ir.ExprLocal {
		local := f.local(e.Type, "").local()
		p.Locals[local].Pos = e.Pos
		f.late = grow.Append(f.late, lateAssignment{r, ir.Stmt{Kind: ir.StmtAssign, Pos: e.Pos, Index: int32(local), X: p.AddExpr(e)}})
		p.Exprs[r.expr] = ir.LocalExpr(e.Type, local)
		p.Exprs[r.expr].Pos = e.Pos
	}
	f.noteUse(r.stmt, p.Locals[p.Exprs[r.expr].Local()].Pos)
	return f.localValue(p.Exprs[r.expr].Local())
}

func (f *ProcBuilder) insertLateAssignments() {
	f.built = f.p.Stmts
	if len(f.late) == 0 {
		return
	}
	slices.SortFunc(f.late, func(a, b lateAssignment) int { return cmp.Compare(a.expr, b.expr) })
	stmts, copied := make([]ir.Stmt, 0, len(f.p.Stmts)+len(f.late)), int32(0)
	for _, late := range f.late {
		if int(late.stmt) < len(f.p.Stmts) {
			late.assignment.Scope = f.p.Stmts[late.stmt].Scope
		}
		stmts, copied = append(append(stmts, f.p.Stmts[copied:late.stmt]...), late.assignment), late.stmt
	}
	f.p.Stmts = append(stmts, f.p.Stmts[copied:]...)
}
