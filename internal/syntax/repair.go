package syntax

import (
	"errors"
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
)

// A program with errors of syntax or naming is repaired just enough for the checker, so that one
// run reports its other mistakes too.

// repairProc makes well-formed IR of a procedure that had an error.
func (p *parser) repairProc() {
	proc := &p.proc
	trap := func() { p.emitPrim(ir.Primitive{Prim: ir.PrimTrap}, proc.End, &ir.Call{}) }
	if p.damaged {
		proc.Stmts, proc.Exprs = proc.Stmts[:0], proc.Exprs[:1]
	}
	p.doubtUndeclared()
	all := make([]ir.LocalID, len(proc.Locals))
	for id := range proc.Locals {
		all[id] = ir.LocalID(id)
		if proc.Locals[id].Type == ir.Void {
			proc.Locals[id].Type = ir.I64
		}
	}
	if p.damaged {
		trap()
		return
	}
	// Unreachable code places each missing label, and assigns each local, since a misspelt
	// assignment may have been its only one.
	end := p.newLabel(proc.End)
	p.emitGoto(end, proc.End)
	p.emitCall(ir.StmtCall, proc.End, &ir.Call{Target: p.addConst(proc.End, ir.I64, 0, ir.Typed), Results: all})
	for id := range end {
		if !p.labels[id].placed {
			p.placeLabel(id, proc.End)
		}
	}
	trap()
	p.placeLabel(end, proc.End)
}

// doubtUndeclared notes each use of a local that has no type.
func (p *parser) doubtUndeclared() {
	proc := &p.proc
	undeclared := func(id ir.LocalID) bool { return proc.Locals[id].Type == ir.Void }
	for _, e := range proc.Exprs {
		if e.Kind == ir.ExprLocal && undeclared(e.Local()) {
			p.doubtful = append(p.doubtful, e.Pos)
		}
	}
	for _, s := range proc.Stmts {
		if s.Kind == ir.StmtAssign && undeclared(s.Local()) ||
			s.HasCall() && slices.ContainsFunc(proc.Calls[s.Index].Results, undeclared) {
			p.doubtful = append(p.doubtful, s.Pos)
		}
	}
}

// checkWhatWasRead adds the checker's errors, except those that touch a line already in doubt.
func (s *session) checkWhatWasRead() {
	var reported, found ir.Diagnostics
	if !errors.As(s.errors.Err(), &reported) || !errors.As(ir.Check(s.module), &found) {
		return
	}
	line := func(at ir.Position) ir.Position { return ir.Position{File: at.File, Line: at.Line} }
	doubtful := map[ir.Position]bool{}
	for _, d := range reported {
		doubtful[line(d.Position)] = true
	}
	for _, pos := range s.doubtful {
		doubtful[s.lineOf(pos)] = true
	}
	inDoubt := func(d ir.Diagnostic) bool { return doubtful[line(d.Position)] }
	for _, d := range found {
		if d.Severity == ir.SeverityError && !inDoubt(d) && !slices.ContainsFunc(d.Notes, inDoubt) {
			s.errors.Add(d)
		}
	}
}
