package syntax

import (
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
)

func (p *parser) declaration() {
	static := p.acceptStatic()
	switch kind := p.tok.kind; {
	case kind == tokSection:
		p.section(static)
	case kind == tokClosure:
		p.closure(static)
	case p.atWord("signature") && (p.peek() == tokName || p.peek() == tokType):
		p.signature()
	case p.atWord("describe") && p.peek() == tokString:
		p.sourceType()
	case kind == tokName, kind == tokForeign, kind == tokExport && p.peek() == tokString:
		p.procedure(static)
	case kind == tokImport, kind == tokExport:
		p.importOrExport()
	case kind == tokType:
		pos := p.tok.pos
		if p.peek() == tokLParen {
			p.unexpected(aName)
		}
		p.next()
		if p.tok.kind == tokName && p.peek() == tokLParen {
			p.failf(pos, "a procedure does not declare the types of its results; start with its name")
		}
		for p.tok.kind == tokName {
			p.refused[p.text(p.takeName())] = true
			p.accept(tokComma)
		}
		p.failf(pos, `a variable cannot be global; put it in memory, as in section "data" { name: W_ 0; }`)
	case kind == tokRegister && p.peek() == tokLParen:
		p.unexpected(aName)
	case !p.accept(tokSemicolon):
		p.unexpected("a procedure or a section")
	}
}

// acceptStatic reads the word `static`, unless it is the name of what is being defined.
func (p *parser) acceptStatic() bool {
	if !p.atWord("static") {
		return false
	}
	switch p.peek() {
	case tokName, tokSection, tokClosure, tokForeign, tokExport:
		return p.accept(tokName)
	}
	return false
}

// importOrExport only notes the names: an unknown one is external anyway, and a definition global.
func (p *parser) importOrExport() {
	p.next()
	for more := true; more; more = p.accept(tokComma) {
		if p.atWord("tls") && p.peek() == tokName {
			p.importThreadLocal()
			continue
		}
		if !p.accept(tokClosure) {
			p.accept(tokString) // the package
		}
		p.addImport(p.text(p.takeName()))
	}
	p.semicolon()
}

func (p *parser) importThreadLocal() {
	p.noteChange()
	p.next()
	tok := p.takeName()
	p.addImport(p.text(tok))
	p.markThreadLocal(p.symbol(&p.names[tok.val], tok.pos), tok.pos)
}

func (p *parser) addImport(text string) {
	p.imported[text] = true
	if p.part != nil {
		p.part.imports = append(p.part.imports, text)
	}
}

// signature reads `signature Name(types) return (types);`, which makes Name a type.
func (p *parser) signature() {
	p.noteChange()
	p.next()
	tok := p.tok
	if tok.kind == tokType && p.names[tok.val].signature == 0 {
		p.unexpected(aName)
	}
	p.next()
	declared := ir.Signature{Name: p.text(tok), Pos: tok.pos, Params: p.typeList()}
	if p.accept(tokReturn) {
		declared.Results = p.typeList()
	}
	same := func(s ir.Signature) bool {
		return s.Name == declared.Name && slices.Equal(s.Params, declared.Params) && slices.Equal(s.Results, declared.Results)
	}
	m, n := p.module, &p.names[tok.val]
	switch shared := p.signatures[declared.Name]; {
	case n.signature != 0:
		if first := m.Signatures[n.signature-1]; !same(first) {
			p.errorf(tok.pos, "the signature '%s' is declared again with other types", declared.Name)
			p.errors.Notef(first.Pos, "the first declaration is here")
		}
	case shared != 0 && same(m.Signatures[shared-1]):
		n.signature = shared
	default:
		m.Signatures = append(m.Signatures, declared)
		n.signature = ir.SignatureID(len(m.Signatures))
		p.signatures[declared.Name] = n.signature
	}
	n.keyword, n.typ = tokType, ir.I64
	p.semicolon()
}

func (p *parser) typeList() (types []ir.Type) {
	p.list(func() {
		types = append(types, p.typeName().typ)
		p.accept(tokName)
	})
	return types
}

func (p *parser) procedure(static bool) {
	proc, errorsBefore := &p.proc, p.errors.Count()
	proc.Pos, proc.Checks, proc.Layout = p.tok.pos, p.checks, p.layout
	p.latestProc = proc.Pos
	symbol := ir.Symbol{Kind: ir.ProcSymbol, Static: static, Index: int32(len(p.module.Procs))}
	first := p.tok.kind
	if first != tokName && p.convention() == goConvention {
		first = tokName
		p.goDeclaration()
	}
	tok := p.takeName()
	symbol.Name, symbol.Pos = p.text(tok), tok.pos
	switch first {
	case tokExport:
		p.exportedSignature()
	case tokForeign:
		proc.Style, proc.Checks, proc.Params = ir.CEntry, 0, p.params()
	default:
		if infoKind, ok := infoKinds[symbol.Name]; ok {
			tok = p.infoTable(infoKind)
			symbol.Name, symbol.Pos = p.text(tok)+"_info", tok.pos
		} else if p.tok.kind == tokName && !isAttribute(p.text(p.tok)) {
			p.failf(tok.pos, "expected a procedure or a section, but found %s%s", p.describe(tok),
				p.didYouMean(symbol.Name, func(n *name) bool { return n.keyword.isKeyword() }))
		}
		p.accept(tokReturn)
		if p.tok.kind == tokLParen {
			proc.Params = p.params()
		} else {
			proc.Style, proc.Fields = ir.LowLevel, nil
		}
	}
	p.attributes()
	if p.tok.kind == tokSemicolon {
		p.failf(p.tok.pos, "a procedure needs a body; it can be used before its definition without being declared")
	}
	p.procName = symbol.Name
	proc.End = p.block()
	proc.Symbol = p.defineSymbol(symbol)
	if !p.damaged {
		p.reportMissingNames()
		p.resolveReferences(0)
	}
	if p.damaged || p.errors.Count() > errorsBefore {
		p.repairProc()
	}
	p.keepProc()
}

func (p *parser) keepProc() {
	proc, kept := &p.kept.procs.Keep(p.proc)[0], &p.kept
	proc.Locals, proc.Labels = kept.locals.Keep(proc.Locals...), kept.labels.Keep(proc.Labels...)
	proc.Exprs, proc.Stmts = kept.exprs.Take(&p.proc.Exprs), kept.stmts.Take(&p.proc.Stmts)
	proc.Calls, proc.Switches = kept.calls.Keep(proc.Calls...), kept.switches.Keep(proc.Switches...)
	p.module.Procs = grow.Append(p.module.Procs, proc)
	p.resetProc()
}

func (p *parser) param() {
	t := p.typeName()
	p.results = append(p.results, p.declareParam(p.takeName(), t))
}

func (p *parser) params() []ir.LocalID {
	p.results = p.results[:0]
	p.list(p.param)
	return p.kept.localIDs.Keep(p.results...)
}

// isAttribute reports whether a word may stand between the heading of a procedure and its body.
func isAttribute(word string) bool {
	return word == "checks" || word == "display" || ir.HintNamed(word) != 0
}

func (p *parser) attributes() {
	for p.tok.kind == tokName && isAttribute(p.text(p.tok)) {
		switch {
		case p.acceptWord("checks"):
			p.checksAttribute()
		case p.acceptWord("display"):
			p.expect(tokLParen)
			p.proc.Display = p.displayName()
			p.expect(tokRParen)
		default:
			p.proc.Hints |= ir.HintNamed(p.text(p.tok))
			p.next()
		}
	}
}

func (p *parser) displayName() string {
	text := p.takeString()
	if !ir.IsDisplayName(text) {
		p.errorf(p.previous.pos, ir.BadDisplayName)
	}
	return text
}

func (p *parser) checksAttribute() {
	p.proc.Checks = 0
	p.list(func() {
		check := checkNames[p.text(p.tok)]
		if check == 0 {
			p.unexpected("'stack' or 'preempt'")
		}
		p.proc.Checks |= check
		p.next()
	})
}

// goDeclaration reads what follows `export "Go"`, up to the name of the procedure.
func (p *parser) goDeclaration() {
	const want = `the Go function's declaration in quotes, such as "func Sum(xs []int64) int64"`
	tok := p.take(tokString, want)
	p.proc.Go = p.stringValue(tok)
	if p.proc.Go == "" {
		p.errorf(tok.pos, "expected %s", want)
	}
}

// exportedSignature reads what follows `export "C" name`.
func (p *parser) exportedSignature() {
	export := new(ir.Export)
	p.list(func() {
		ctype, t := p.cType()
		p.proc.Params = append(p.proc.Params, p.declareParam(p.takeName(), t))
		ctype.Hint = p.hint()
		export.Params = append(export.Params, ctype)
	})
	if p.acceptWord("returns") {
		p.expect(tokLParen)
		var t declaredType
		export.Result, t = p.cType()
		if export.Result.Struct != nil {
			p.proc.Params = slices.Insert(p.proc.Params, 0, p.declareParam(p.takeName(), t))
		}
		export.Result.Hint = p.hint()
		p.expect(tokRParen)
	}
	p.proc.Export = export
}

// cType reads a type as C sees it, and also returns that of the local that stands for it.
func (p *parser) cType() (ir.CType, declaredType) {
	if p.atStruct() {
		return ir.CType{Struct: p.structType()}, declaredType{typ: ir.I64}
	}
	t := p.typeName()
	return ir.CType{Type: t.typ}, t
}
