package ir

import (
	"fmt"
	"slices"
	"strings"
)

// CopyProc adds to m a static copy of p, which is a procedure of another module, under a symbol that m has set
// aside. It translates each symbol and each position. The copy declares no signatures, and p may have no
// addressed labels.
func (m *Module) CopyProc(p *Proc, as SymbolID, symbol func(SymbolID) SymbolID, pos func(Pos) Pos) *Proc {
	own := *p
	own.Symbol, own.Pos, own.End = as, pos(p.Pos), pos(p.End)
	own.Locals, own.Labels, own.Exprs = slices.Clone(p.Locals), slices.Clone(p.Labels), slices.Clone(p.Exprs)
	own.Stmts, own.Calls = slices.Clone(p.Stmts), slices.Clone(p.Calls)
	for i := range own.Locals {
		own.Locals[i].Pos, own.Locals[i].Signature, own.Locals[i].Described = 0, 0, nil
	}
	for i := range own.Labels {
		own.Labels[i].Pos = 0
	}
	for i := range own.Exprs {
		e := &own.Exprs[i]
		if e.Kind == ExprSymbol {
			*e = SymbolExpr(symbol(e.Symbol()))
		}
		e.Pos = 0
	}
	for i := range own.Stmts {
		s := &own.Stmts[i]
		s.Pos, s.Scope = pos(s.Pos), 0
		if s.Kind == StmtStore {
			s.Index = 0
		}
	}
	for i := range own.Calls {
		own.Calls[i].Signature, own.Calls[i].Measured = 0, nil
	}
	s := &m.Symbols[as]
	s.Kind, s.Static, s.Index, s.Pos = ProcSymbol, true, int32(len(m.Procs)), own.Pos
	m.Procs = append(m.Procs, &own)
	return &own
}

// StringWithLines is String for a module with no data or signatures, with a #line before each line that
// has a position.
func (m *Module) StringWithLines() string {
	w := printer{m: m}
	w.layout()
	printProc := m.ProcPrinter()
	quoteFile := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", " ", "\r", " ")
	for _, p := range m.Procs {
		printProc(p, func(stmt int32, text string) {
			pos := p.Pos
			if stmt >= 0 && p.Stmts[stmt].Pos != 0 {
				pos = p.Stmts[stmt].Pos
			}
			if at := m.Sources.Position(pos); at.Line > 0 {
				fmt.Fprintf(&w.text, "#line %d \"%s\"\n", at.Line, quoteFile.Replace(at.File))
			}
			w.put(text, "\n")
		})
	}
	return w.text.String()
}

// Extended returns sources to which positions can be added without changing s.
func (s *Sources) Extended() *Sources {
	if s == nil {
		return new(Sources)
	}
	extended := *s
	extended.Supplied = slices.Clip(s.Supplied)
	return &extended
}
