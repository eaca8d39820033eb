package syntax

import (
	"math"
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
)

// This file reads what a program tells debuggers.

// sourceType reads `describe "name" kind ...`.
func (p *parser) sourceType() {
	p.noteChange()
	t := ir.SourceType{Pos: p.tok.pos}
	p.next()
	t.Name = p.takeString()
	if kind := slices.Index(ir.SourceKindNames[:], p.text(p.tok)); p.tok.kind == tokName && kind > 0 {
		t.Kind = ir.SourceKind(kind)
	} else {
		p.unexpected("signed, unsigned, boolean, character, float, record or tagged")
	}
	p.next()
	if t.Kind.HasFields() {
		p.openBrace()
		p.recovering(func(p *parser) {
			name, typeName := p.takeString(), p.takeString()
			t.Fields = append(t.Fields, ir.SourceField{Name: name, Type: typeName, At: int(p.integer("an offset or a tag", math.MaxInt32))})
			p.semicolon()
		})
		p.closeBrace()
	} else {
		t.Type = p.typeName().typ
		if p.accept(tokShr) {
			t.Shift = int(p.integer("a shift", math.MaxInt32))
		}
		p.semicolon()
	}
	p.module.SourceTypes = append(p.module.SourceTypes, t)
}

// describeLocal reads the rest of `describe local "name" "type";`.
func (p *parser) describeLocal(pos ir.Pos) {
	local := p.local(p.takeName())
	view := &ir.View{Name: p.takeString(), Scope: p.sourceScope, Pos: pos}
	if p.tok.kind == tokString {
		view.Type = p.takeString()
	}
	p.proc.Locals[local].Described = view
	p.semicolon()
}

// scopeStatement reads the braces after `scope`.
func (p *parser) scopeStatement() {
	outer := p.sourceScope
	defer func() { p.sourceScope = outer }()
	p.proc.Scopes = append(p.proc.Scopes, outer)
	p.sourceScope = ir.ScopeID(len(p.proc.Scopes))
	p.block()
}
