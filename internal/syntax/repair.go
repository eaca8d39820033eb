package syntax

import (
	"errors"
	"slices"

	"github.com/cmmc/cmmc/cmm"
)

// A program with errors of syntax or naming is repaired just enough for the checker, so that one
// run reports its other mistakes too.

// repairProc makes well-formed IR of a procedure that had an error.
func (p *parser) repairProc() {
	proc := &p.proc
	trap := func() { p.emitPrim(cmm.Primitive{Prim: cmm.PrimTrap}, proc.End, &cmm.Call{}) }
	if p.damaged {
		proc.Stmts, proc.Exprs = proc.Stmts[:0], proc.Exprs[:1]
	}
	p.doubtUndeclared()
	all := make([]cmm.LocalID, len(proc.Locals))
	for id := range proc.Locals {
		if all[id] = cmm.LocalID(id); proc.Locals[id].Type == cmm.Void {
			proc.Locals[id].Type = cmm.I64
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
	p.emitCall(cmm.StmtCall, proc.End, &cmm.Call{Target: p.addConst(proc.End, cmm.I64, 0, cmm.Typed), Results: all})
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
	undeclared := func(id cmm.LocalID) bool { return proc.Locals[id].Type == cmm.Void }
	for _, e := range proc.Exprs {
		if e.Kind == cmm.ExprLocal && undeclared(e.Local()) {
			p.doubtful = append(p.doubtful, e.Pos)
		}
	}
	for _, s := range proc.Stmts {
		if s.Kind == cmm.StmtAssign && undeclared(s.Local()) ||
			s.HasCall() && slices.ContainsFunc(proc.Calls[s.Index].Results, undeclared) {
			p.doubtful = append(p.doubtful, s.Pos)
		}
	}
}

// checkWhatWasRead adds the checker's errors, except those that touch a line already in doubt.
func (s *session) checkWhatWasRead() {
	var reported, found cmm.Diagnostics
	if !errors.As(s.errors.Err(), &reported) || !errors.As(cmm.Check(s.module), &found) {
		return
	}
	line := func(at cmm.Position) cmm.Position { return cmm.Position{File: at.File, Line: at.Line} }
	doubtful := map[cmm.Position]bool{}
	for _, d := range reported {
		doubtful[line(d.Position)] = true
	}
	for _, pos := range s.doubtful {
		doubtful[s.lineOf(pos)] = true
	}
	inDoubt := func(d cmm.Diagnostic) bool { return doubtful[line(d.Position)] }
	for _, d := range found {
		if d.Severity == cmm.SeverityError && !inDoubt(d) && !slices.ContainsFunc(d.Notes, inDoubt) {
			s.errors.Add(d)
		}
	}
}
