package inline

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Each value names a statement of its procedure, for backtraces, listings and remarks. So a procedure that
// inlines gets a copy of its ir.Proc, with a *stub* for each statement of a callee that has left any code.
// A stub has the statement's position, the inlined call that it came through, and as its Index the number
// that the statement has in its own procedure.

// origins makes the stubs for one callee after another.
type origins struct {
	f     *ssa.Func
	owned *ir.Proc // the copy, once there is one

	callee  *ir.Proc
	call    int32   // counted from 1 in Inlined: the one that is being inlined
	stubs   []int32 // by statement of the callee, from NoStmt on; or 0
	inlined []int32 // by inlined call of the callee, from 1; or 0
	// A callee may have many statements and little code, so only the entries of those two that are set get cleared.
	set []*int32
}

// begin turns to a callee that is inlined at a statement.
func (o *origins) begin(f *ssa.Func, callee *ir.Proc, stmt int32) {
	if f.Proc != o.owned {
		own := *f.Proc
		own.Stmts, own.Inlined = slices.Clip(own.Stmts), slices.Clip(own.Inlined)
		f.Proc, o.owned = &own, &own
	}
	p, call := o.owned, ir.InlinedCall{Callee: callee.Symbol, Pos: f.Proc.Pos, Stmt: stmt}
	if stmt != ssa.NoStmt {
		call.Pos, call.Parent = p.Stmts[stmt].Pos, p.Stmts[stmt].Inlined
	}
	if call.Parent != 0 {
		call.Stmt = p.Stmts[stmt].Index
	}
	p.Inlined = append(p.Inlined, call)
	o.f, o.callee, o.call = f, callee, int32(len(p.Inlined))
	for _, entry := range o.set {
		*entry = 0
	}
	o.set = o.set[:0]
	o.stubs, o.inlined = atLeast(o.stubs, len(callee.Stmts)+1), atLeast(o.inlined, len(callee.Inlined)+1)
}

func atLeast(zeros []int32, n int) []int32 {
	return append(zeros, make([]int32, max(0, n-len(zeros)))...)
}

// stubOf gives the stub for a statement of the callee.
func (o *origins) stubOf(stmt int32) int32 {
	known := &o.stubs[stmt-ssa.NoStmt]
	if *known != 0 {
		return *known
	}
	stub := ir.Stmt{Pos: o.callee.Pos, Index: stmt, Inlined: o.call}
	if stmt != ssa.NoStmt {
		s := &o.callee.Stmts[stmt]
		stub.Pos, stub.Inlined, stub.InTry = s.Pos, o.copyCall(s.Inlined), s.InTry
		if s.Inlined != 0 {
			stub.Index = s.Index
		}
	}
	*known, o.set = int32(len(o.owned.Stmts)), append(o.set, known)
	o.owned.Stmts = append(o.owned.Stmts, stub)
	return *known
}

func (o *origins) copyCall(inlined int32) int32 {
	if inlined == 0 {
		return o.call
	}
	if o.inlined[inlined] == 0 {
		call := o.callee.Inlined[inlined-1]
		call.Parent = o.copyCall(call.Parent)
		o.owned.Inlined = append(o.owned.Inlined, call)
		o.inlined[inlined], o.set = int32(len(o.owned.Inlined)), append(o.set, &o.inlined[inlined])
	}
	return o.inlined[inlined]
}

// depthOf counts the inlined calls that a statement came through.
func depthOf(p *ir.Proc, stmt int32) int32 {
	if stmt == ssa.NoStmt {
		return 0
	}
	return depthOfCall(p, p.Stmts[stmt].Inlined)
}

func depthOfCall(p *ir.Proc, inlined int32) (depth int32) {
	for ; inlined != 0; inlined = p.Inlined[inlined-1].Parent {
		depth++
	}
	return depth
}

// copiesAround counts those of them that are of one callee.
func copiesAround(p *ir.Proc, stmt int32, callee ir.SymbolID) (copies int) {
	if stmt == ssa.NoStmt {
		return 0
	}
	for inlined := p.Stmts[stmt].Inlined; inlined != 0; inlined = p.Inlined[inlined-1].Parent {
		if p.Inlined[inlined-1].Callee == callee {
			copies++
		}
	}
	return copies
}

// sourceOf finds the call or the jump that a value of f was made from, and its procedure.
func sourceOf(f *ssa.Func, v *ssa.Value) (p *ir.Proc, call *ir.Call, ok bool) {
	p, stmt := f.Proc, v.Stmt
	if stmt != ssa.NoStmt && p.Stmts[stmt].Inlined != 0 {
		stub := &p.Stmts[stmt]
		p, stmt = f.Module.Proc(p.Inlined[stub.Inlined-1].Callee), stub.Index
	}
	if stmt == ssa.NoStmt || p.Stmts[stmt].Kind != ir.StmtCall && p.Stmts[stmt].Kind != ir.StmtJump {
		return nil, nil, false
	}
	return p, &p.Calls[p.Stmts[stmt].Index], true
}
