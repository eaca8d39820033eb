package syntax

import (
	"cmp"
	"strings"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
)

// parser reads one file by recursive descent, straight into the module.
type parser struct {
	*preprocessor
	tok      token
	previous token
	ahead    token
	hasAhead bool
	depth    int // of nesting
	braces   int // that are open
	layout   *ir.Layout
	imported map[string]bool
	refused  map[string]bool // variables that were declared outside any procedure

	readAhead readAhead

	// proc is the procedure being read. Its slices are scratch space, which data uses too.
	proc        ir.Proc
	localNames  []uint64
	labels      []labelUse
	procName    string
	sourceScope ir.ScopeID
	takenLabels []takenLabel // in the whole file
	references  []reference
	conditions  []condition
	damaged     bool // an error has left the procedure's names or their types in doubt
	lostBrace   bool // an unclosed string has swallowed one
	signedLoad  signedLoad

	// Stacks for lists that are being read.
	operands []ir.ExprID
	results  []ir.LocalID
	cases    []ir.Case
	items    []ir.Item

	kept struct {
		procs    grow.Arena[ir.Proc]
		locals   grow.Arena[ir.Local]
		labels   grow.Arena[ir.Label]
		exprs    grow.Arena[ir.Expr]
		stmts    grow.Arena[ir.Stmt]
		calls    grow.Arena[ir.Call]
		switches grow.Arena[ir.Switch]
		cases    grow.Arena[ir.Case]
		operands grow.Arena[ir.ExprID]
		localIDs grow.Arena[ir.LocalID]
		items    grow.Arena[ir.Item]
		data     grow.Arena[ir.Data]
	}
}

func newParser(pp *preprocessor) *parser {
	return &parser{
		preprocessor: pp, layout: new(ir.Layout), proc: ir.Proc{Exprs: make([]ir.Expr, 1, 16)},
		imported: map[string]bool{}, refused: map[string]bool{},
	}
}

func (p *parser) parseFile() {
	start := fileStart{symbols: len(p.module.Symbols), procs: len(p.module.Procs), data: len(p.module.Data)}
	defer p.readAhead.stop()
	p.next()
	for !p.declarations() {
		p.skipDeclaration()
	}
	p.resolveTakenLabels()
	macros := fileMacros{pp: p.preprocessor}
	if layout, err := ir.ReadLayout(&macros, p.config.GHC); err != nil {
		p.errorf(cmp.Or(macros.last, p.tok.pos), "%v", err)
	} else {
		*p.layout = *layout
	}
	if m := p.module; m.Layout == nil {
		m.Layout, m.Checks = p.layout, p.checks
	}
	if p.globals != nil {
		p.mergeSymbols(start)
	}
}

func (p *parser) next() {
	p.previous.kind, p.previous.pos, p.previous.val = p.tok.kind, p.tok.pos, p.tok.val // a whole copy would stall
	switch {
	case p.hasAhead:
		p.tok, p.hasAhead = p.ahead, false
		return
	case len(p.replays) > 0:
		p.read(&p.tok)
	default:
		// Most tokens need nothing from the preprocessor.
		p.lexer.scan(&p.tok)
		if kind := p.tok.kind; kind == tokEOF || kind == tokHash || p.isMacro(p.tok) {
			p.obeyDirectives(&p.tok)
			p.expandFrom(&p.tok)
		}
	}
	if p.tok.kind == tokName {
		p.tok.kind = p.names[p.tok.val].keyword
	}
}

// peek returns the kind of the token after the current one.
func (p *parser) peek() tokenKind {
	if !p.hasAhead {
		previous, current := p.previous, p.tok
		p.next()
		p.previous, p.tok, p.ahead, p.hasAhead = previous, current, p.tok, true
	}
	return p.ahead.kind
}

func (p *parser) accept(kind tokenKind) bool {
	if p.tok.kind != kind {
		return false
	}
	p.next()
	return true
}

func (p *parser) atWord(word string) bool { return p.isWord(p.tok, word) }

func (p *parser) acceptWord(word string) bool { return p.atWord(word) && p.accept(tokName) }

func (p *parser) expect(kind tokenKind) {
	if p.tok.kind != kind {
		p.unexpected("'" + spellings[kind] + "'")
	}
	p.next()
}

func (p *parser) expectWord(word string) {
	if !p.acceptWord(word) {
		p.unexpected("'" + word + "'")
	}
}

// take returns the current token, which must be of the kind that wanted describes.
func (p *parser) take(kind tokenKind, wanted string) token {
	if p.tok.kind != kind {
		p.unexpected(wanted)
	}
	p.next()
	return p.previous
}

func (p *parser) takeName() token { return p.take(tokName, aName) }

// takeOperation returns the name after a %, which a signature may have too.
func (p *parser) takeOperation() token {
	if p.tok.kind == tokType {
		p.tok.kind = tokName
	}
	return p.takeName()
}

func (p *parser) takeString() string { return p.stringValue(p.take(tokString, "a string")) }

// semicolon ends a statement. If the line ends without one, the next line is still read.
func (p *parser) semicolon() {
	if p.accept(tokSemicolon) {
		return
	}
	before, text := p.sources.Position(p.previous.pos), p.text(p.previous)
	if p.tok.kind != tokRBrace && before.Line == p.sources.Position(p.tok.pos).Line {
		p.unexpected("';'")
	}
	pos := p.previous.pos
	if line := p.sources.LineText(pos); before.Column <= len(line) && strings.HasPrefix(line[before.Column-1:], text) {
		pos += ir.Pos(len(text))
	}
	p.errorf(pos, "expected ';' after %s", p.describe(p.previous))
}

func (p *parser) openBrace() {
	p.expect(tokLBrace)
	p.braces++
}

func (p *parser) closeBrace() {
	p.expect(tokRBrace)
	p.braces--
}

// list reads `(item, ...)`, which may be empty or end in a comma.
func (p *parser) list(item func()) {
	p.expect(tokLParen)
	for p.tok.kind != tokRParen {
		item()
		if !p.accept(tokComma) && p.tok.kind != tokRParen {
			p.unexpected("',' or ')'")
		}
	}
	p.next()
}

// nest counts a level of recursion, which the caller takes off p.depth again.
func (p *parser) nest() {
	p.depth++
	if p.depth > maxNesting {
		p.tooDeep(p.tok.pos)
	}
}

func (p *parser) declarations() (ok bool) {
	defer p.catch(toRecoveryPoint)
	for p.tok.kind != tokEOF {
		p.damaged = false
		if !p.takePart() {
			p.declaration()
		}
	}
	return true
}

// declaredType is a type as it was written.
type declaredType struct {
	typ       ir.Type
	signature ir.SignatureID
}

func (p *parser) typeName() declaredType {
	if p.tok.kind == tokName {
		p.unknownType(p.tok)
	}
	return p.typeOf(p.take(tokType, "a type"))
}

func (p *parser) typeOf(tok token) declaredType {
	n := &p.names[tok.val]
	if n.typ == ir.Void {
		p.failf(tok.pos, "'%s' is not supported; a vector has 128 or 256 bits", n.text)
	}
	return declaredType{n.typ, n.signature}
}
