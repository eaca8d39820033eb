package syntax

import (
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/spelling"
)

// emit adds a statement, for the caller to complete.
func (p *parser) emit(kind ir.StmtKind, pos ir.Pos, index int32, x ir.ExprID) *ir.Stmt {
	s := grow.Extend(&p.proc.Stmts)
	s.Kind, s.Pos, s.Index, s.X, s.Scope = kind, pos, index, x, p.sourceScope
	return s
}

func (p *parser) emitGoto(label ir.LabelID, pos ir.Pos) {
	p.emit(ir.StmtGoto, pos, int32(label), 0)
}

// block reads statements in braces, and returns the place of the closing one.
func (p *parser) block() ir.Pos {
	p.nest()
	p.openBrace()
	p.recovering((*parser).statement)
	p.closeBrace()
	p.depth--
	return p.previous.pos
}

func (p *parser) statement() {
	switch tok := p.tok; tok.kind {
	case tokName:
		p.nameStatement()
	case tokSemicolon:
		p.next()
	case tokType, tokRegister:
		p.reservedStatement()
	case tokGoto:
		if p.peek() == tokStar {
			p.gotoAddress()
		} else {
			p.emitGoto(p.gotoTarget(), tok.pos)
		}
		p.semicolon()
	case tokIf:
		p.ifStatement()
	case tokSwitch:
		p.switchStatement()
	case tokLParen, tokCall, tokForeign, tokPrim:
		p.callStatement()
	case tokJump:
		p.jump()
	case tokReturn:
		p.next()
		p.emitCall(ir.StmtReturn, tok.pos, &ir.Call{Args: p.exprList()})
		p.semicolon()
	case tokPush:
		p.next()
		p.emitCall(ir.StmtPush, tok.pos, &ir.Call{Frame: p.exprList()})
		p.scopeBody()
	case tokReserve:
		p.reserve()
	case tokUnwind:
		p.unwindHints()
	case tokImport, tokExport:
		p.importOrExport()
	case tokSection, tokClosure:
		p.misplacedDeclaration(tok)
	default:
		order, ok := p.ordering()
		if !ok {
			p.unexpected("a statement")
		}
		p.orderedStore(order, tok.pos)
	}
}

func (p *parser) misplacedDeclaration(first token) {
	if p.lostBrace {
		p.unwind(toTheEnd)
	}
	p.fatalf(first.pos, "this definition stands inside a procedure; is a '}' missing before it?")
}

func (p *parser) nameStatement() {
	tok := p.tok
	p.next()
	switch {
	case p.tok.kind == tokLBrace && p.isWord(tok, "scope"):
		p.scopeStatement()
		return
	case p.tok.kind == tokName && p.isWord(tok, "describe"):
		p.describeLocal(tok.pos)
		return
	}
	switch p.tok.kind {
	case tokAssign:
		p.assignment(tok)
	case tokColon:
		p.label(tok)
	case tokLParen:
		p.macroStatement(tok)
	case tokLBrace:
		if p.isWord(tok, "try") {
			p.tryStatement(tok.pos)
			return
		}
		p.refuseLoop(tok)
		p.misplacedDeclaration(tok)
	case tokName, tokLBracket:
		p.unknownType(tok)
	default:
		p.unexpected("'=' or ':' after " + p.describe(tok))
	}
}

// label reads the colon after the name of one.
func (p *parser) label(tok token) {
	p.next()
	p.placeLabel(p.namedLabel(tok), tok.pos)
}

// reservedStatement reads one that starts with a type or a register, whose names labels may have too.
func (p *parser) reservedStatement() {
	tok := p.tok
	p.next()
	switch {
	case p.tok.kind == tokColon:
		p.label(tok)
	case tok.kind == tokType && p.tok.kind == tokAssign:
		p.failf(tok.pos, "%s is a type, and cannot be a name", p.describe(tok))
	case tok.kind == tokType:
		p.typeStatement(p.typeOf(tok), tok.pos)
	default:
		reg := p.names[tok.val]
		p.expect(tokAssign)
		p.emit(ir.StmtSetReg, tok.pos, int32(reg.reg), p.expr()).Type = reg.typ
		p.semicolon()
	}
}

func (p *parser) assignment(target token) {
	pos := target.pos
	if p.tok.pos.InMacro() {
		pos = p.tok.pos // the target may be an argument, which would not lead into the macro
	}
	p.next()
	local := p.local(target)
	if order, ok := p.ordering(); ok {
		p.orderedLoad(order, local, pos)
		return
	}
	p.emit(ir.StmtAssign, pos, int32(local), p.expr())
	p.endAssignment()
}

func (p *parser) endAssignment() {
	if p.tok.kind == tokLParen && p.previous.kind == tokName && p.tok.flags&startsLine == 0 {
		p.failf(p.previous.pos, "a call is a statement, not an expression; write (result) = call %s(...);", p.text(p.previous))
	}
	p.semicolon()
}

func (p *parser) refuseLoop(first token) {
	if text := p.text(first); text == "while" || text == "for" || text == "do" {
		if text == "for" {
			p.skipParentheses() // they hold semicolons, at which recovery would stop
		}
		p.failf(first.pos, "Cmm has no '%s'; write a loop with a label, 'if' and 'goto'", text)
	}
}

func (p *parser) skipParentheses() {
	for depth := 0; p.tok.kind != tokEOF && p.tok.kind != tokLBrace && p.tok.kind != tokRBrace; {
		p.next()
		switch p.previous.kind {
		case tokLParen:
			depth++
		case tokRParen:
			depth--
		}
		if depth == 0 {
			return
		}
	}
}

// macroStatement reads the use of a built-in statement macro, after its name.
func (p *parser) macroStatement(tok token) {
	text := p.text(tok)
	if prim, ok := ir.LookupPrim(text); ok && prim.Prim.IsMacro() {
		p.emitPrim(prim, tok.pos, &ir.Call{Args: p.exprList()})
		p.semicolon()
		return
	}
	p.refuseVectorRegisters(tok)
	p.refuseLoop(tok)
	p.skipParentheses()
	if p.tok.kind == tokLBrace || p.tok.kind == tokReturn {
		p.misplacedDeclaration(tok)
	}
	macros := slices.DeleteFunc(ir.PrimNames(), func(primName string) bool {
		prim, _ := ir.LookupPrim(primName)
		return !prim.Prim.IsMacro()
	})
	if keyword := p.didYouMean(text, func(n *name) bool { return n.keyword.isKeyword() }); keyword != "" {
		p.failf(tok.pos, "unknown statement '%s'%s", text, keyword)
	}
	for _, n := range p.names {
		if n.macro != nil && n.macro.params >= 0 {
			macros = append(macros, n.text)
		}
	}
	if nearest := spelling.DidYouMean(text, slices.Values(macros)); nearest != "" {
		p.failf(tok.pos, "unknown macro '%s'%s", text, nearest)
	}
	p.failf(tok.pos, "'%s' is no macro; write 'call' before a procedure, or 'foreign \"C\"' before a C function", text)
}

// typeStatement reads a store or a declaration, after its type.
func (p *parser) typeStatement(t declaredType, pos ir.Pos) {
	if p.tok.kind == tokLBracket {
		address := p.address()
		p.expect(tokAssign)
		value := p.expr()
		s := p.emit(ir.StmtStore, pos, int32(t.signature), address)
		s.Type, s.Y = t.typ, value
		p.endAssignment()
		return
	}
	for more := true; more; more = p.accept(tokComma) {
		p.declareLocal(p.takeName(), t)
	}
	if p.tok.kind == tokAssign {
		p.failf(p.tok.pos, "a declaration cannot give a value; assign it in a statement of its own")
	}
	p.semicolon()
}

func (p *parser) gotoTarget() ir.LabelID {
	p.next()
	return p.namedLabel(p.labelName())
}

func (p *parser) reserve() {
	pos := p.tok.pos
	p.next()
	words := p.expr()
	p.expect(tokAssign)
	address := p.local(p.takeName())
	var align ir.ExprID
	if p.acceptWord("align") {
		align = p.addConst(pos, ir.I64, p.integer("an alignment", ir.MaxAlignment), ir.Typed)
	}
	p.emit(ir.StmtReserve, pos, int32(address), words).Y = align
	p.scopeBody()
}

func (p *parser) scopeBody() {
	end := p.tok.pos
	if !p.accept(tokSemicolon) {
		end = p.block()
	}
	p.emit(ir.StmtEnd, end, 0, 0)
}

// unwindHints reads hints for debuggers, which are dropped: the compiler works out its own.
func (p *parser) unwindHints() {
	exprs, references := len(p.proc.Exprs), len(p.references)
	p.next()
	for more := true; more; more = p.accept(tokComma) {
		if !p.acceptWord("UnwindReturnReg") {
			p.take(tokRegister, "a register")
		}
		p.expect(tokAssign)
		if !p.accept(tokReturn) {
			p.expr()
		}
	}
	p.proc.Exprs, p.references, p.signedLoad = p.proc.Exprs[:exprs], p.references[:references], signedLoad{}
	p.semicolon()
}
