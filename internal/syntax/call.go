package syntax

import (
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/spelling"
)

func (p *parser) emitCall(kind ir.StmtKind, pos ir.Pos, call *ir.Call) *ir.Stmt {
	p.proc.Calls = append(p.proc.Calls, *call)
	return p.emit(kind, pos, int32(len(p.proc.Calls)-1), 0)
}

func (p *parser) emitPrim(prim ir.Primitive, pos ir.Pos, call *ir.Call) {
	call.Prim, call.Order = prim.Prim, prim.Order
	p.emitCall(ir.StmtPrim, pos, call).Type = prim.Type
}

// callStatement reads a call of any kind, with its results.
func (p *parser) callStatement() {
	var call ir.Call
	pos := p.tok.pos
	p.operands, p.results = p.operands[:0], p.results[:0]
	if p.tok.kind == tokLParen {
		p.list(func() { p.callResult(&call) })
		p.expect(tokAssign)
		call.Results = p.kept.localIDs.Keep(p.results...)
	}
	if call.StructResult && (p.tok.kind != tokForeign || len(call.OwnResults())+len(p.operands) > 1) {
		p.failf(pos, "a struct can only be the one result of a C call")
	}
	if call.Errno && p.tok.kind != tokForeign {
		p.failf(pos, "only a C call gives errno")
	}
	switch p.tok.kind {
	case tokCall:
		p.callTarget(&call)
		call.Args = p.exprList()
		if p.acceptWord("with") {
			call.Word = p.callWord()
		}
		p.neverReturns(&call)
		p.emitCall(ir.StmtCall, pos, &call)
	case tokForeign:
		p.cCall(&call)
		p.emitCall(ir.StmtCCall, pos, &call)
	case tokPrim:
		p.primCall(pos, &call)
	default:
		p.unexpected(`'call', 'foreign "C"' or 'prim'`)
	}
	p.semicolon()
}

func (p *parser) callResult(call *ir.Call) {
	if call.Errno {
		p.failf(p.tok.pos, "errno must be the last result")
	}
	if p.atStruct() {
		call.StructResult = true
		p.cArgument(call)
		return
	}
	if p.tok.kind == tokString && p.text(p.tok) == `"errno"` {
		p.next()
		call.Errno = true
	} else {
		p.hint() // a result's type says all that its hint could
	}
	p.results = append(p.results, p.resultLocal())
}

// resultLocal reads the name of a local, which may be declared there.
func (p *parser) resultLocal() ir.LocalID {
	if p.tok.kind == tokType || p.tok.kind == tokName && p.peek() == tokName {
		t := p.typeName()
		return p.declareLocal(p.takeName(), t)
	}
	return p.local(p.take(tokName, "a local"))
}

// callTarget reads `call` or `jump`, and what it goes to.
func (p *parser) callTarget(call *ir.Call) {
	p.next()
	call.Target = p.expr()
	if call.Target == p.signedLoad.expr {
		call.Signature = p.signedLoad.signature
	}
}

func (p *parser) callWord() ir.ExprID {
	p.expect(tokLParen)
	word := p.constant()
	p.expect(tokRParen)
	switch {
	case word.symbol == 0:
		return p.addConst(word.pos, ir.I64, p.convert(word, ir.I64, word.pos).bits, ir.Typed)
	case word.bits != 0:
		p.errorf(word.pos, "a call's word is a number or a name, not their sum")
	}
	return p.symbolExpr(word.symbol, word.pos)
}

func (p *parser) neverReturns(call *ir.Call) {
	call.NeverReturns = p.acceptWord("never")
	if call.NeverReturns {
		p.expectWord("returns")
	}
}

func (p *parser) primCall(pos ir.Pos, call *ir.Call) {
	p.next()
	p.expect(tokPercent)
	tok := p.takeOperation()
	if p.isWord(tok, "suspendThread") || p.isWord(tok, "resumeThread") { // C functions of GHC's runtime
		call.Target = p.nameExpr(tok, asAddress)
		call.Args = p.exprList()
		p.emitCall(ir.StmtCCall, pos, call)
		return
	}
	prim := p.primNamed(tok)
	call.Args = p.exprList()
	p.emitPrim(prim, pos, call)
}

func (p *parser) primNamed(tok token) ir.Primitive {
	text := p.text(tok)
	prim, ok := ir.LookupPrim(text)
	if _, _, isOp := ir.LookupOp(text); !ok && isOp {
		p.failf(tok.pos, "%%%s is an expression, not a primitive; write result = %%%[1]s(...);", text)
	} else if !ok {
		p.failf(tok.pos, "unknown primitive %%%s%s", text, spelling.DidYouMean(text, slices.Values(ir.PrimNames())))
	}
	return prim
}

func (p *parser) jump() {
	var call ir.Call
	kind, pos := ir.StmtRawJump, p.tok.pos
	p.callTarget(&call)
	switch {
	case p.tok.kind == tokLParen:
		kind, call.Args = ir.StmtJump, p.exprList()
		if p.tok.kind == tokLParen {
			call.Frame, call.Args = call.Args, p.exprList()
		}
	case p.accept(tokLBracket):
		call.Live = p.liveRegisters()
		p.expect(tokRBracket)
	default:
		p.refuseVectorRegisters(p.tok)
		_ = p.acceptWord("GP_ARG_REGS") || p.acceptWord("SCALAR_ARG_REGS") // later GHC's words for [*]
		call.Live = ir.AllArgRegs
	}
	p.emitCall(kind, pos, &call)
	p.semicolon()
}

func (p *parser) liveRegisters() (live ir.RegSet) {
	if p.accept(tokStar) {
		return ir.AllArgRegs
	}
	for more := p.tok.kind != tokRBracket; more; more = p.accept(tokComma) {
		p.refuseVectorRegisters(p.tok)
		id := p.take(tokRegister, "a register").val
		live = live.With(p.names[id].reg)
	}
	return live
}

const goConvention = "Go"

// convention reads `foreign "C"`, `export "C"` or `export "Go"`.
func (p *parser) convention() string {
	isExport := p.tok.kind == tokExport
	p.next()
	pos := p.tok.pos
	text := p.takeString()
	switch {
	case text == "C", text == "stdcall", text == goConvention && isExport:
		return text
	case isExport:
		p.errorf(pos, `unknown calling convention %q; there are only "C" and "Go"`, text)
	default:
		p.errorf(pos, `unknown calling convention %q; there is only "C"`, text)
	}
	return "C"
}

var (
	hints    = map[string]ir.Hint{`"ptr"`: ir.HintPtr, `"signed"`: ir.HintSigned}
	safeties = map[string]ir.Safety{`"unsafe"`: ir.Unsafe, `"safe"`: ir.Safe, `"interruptible"`: ir.Interruptible}
)

func (p *parser) hint() ir.Hint {
	if !p.accept(tokString) {
		return ir.NoHint
	}
	hint, ok := hints[p.text(p.previous)]
	if !ok {
		p.errorf(p.previous.pos, `expected a comma, or the hint "ptr" or "signed", but found %s`, p.describe(p.previous))
	}
	return hint
}

func (p *parser) cCall(call *ir.Call) {
	p.convention()
	if tok := p.tok; p.accept(tokName) {
		call.Target = p.symbolExpr(0, tok.pos)
		use := asCFunction
		if slices.Contains(call.Results, ir.LocalID(p.names[tok.val].local-1)) {
			use = asGlobal
		}
		p.references = grow.Append(p.references, reference{call.Target, uint32(tok.val), use})
	} else {
		call.Target = p.expr()
	}
	p.list(func() { p.cArgument(call) })
	call.Args = p.kept.operands.Keep(p.operands...)
	if call.Hints != nil {
		call.Hints = grow.Padded(call.Hints, len(call.Args))
	}
	if call.Structs != nil {
		call.Structs = grow.Padded(call.Structs, len(call.Args))
	}
	if p.accept(tokString) {
		var ok bool
		call.Safety, ok = safeties[p.text(p.previous)]
		if !ok {
			p.errorf(p.previous.pos, `expected "safe", "unsafe" or "interruptible", but found %s`, p.describe(p.previous))
		}
	}
	p.neverReturns(call)
}

func (p *parser) cArgument(call *ir.Call) {
	index := len(p.operands)
	if p.atStruct() {
		call.Structs = append(grow.Padded(call.Structs, index), p.structType())
		p.operands = append(p.operands, p.address())
		return
	}
	p.operands = append(p.operands, p.expr())
	if hint := p.hint(); hint != ir.NoHint {
		call.Hints = append(grow.Padded(call.Hints, index), hint)
	}
}

func (p *parser) atStruct() bool {
	return (p.atWord("struct") || p.atWord("union")) && p.peek() == tokLBrace
}

func (p *parser) structType() *ir.CStruct {
	pos := p.tok.pos
	s := p.structMembers()
	if size, _ := s.Extent(); size > ir.MaxStructSize {
		p.failf(pos, "a struct that is passed by value has at most %d bytes", ir.MaxStructSize)
	}
	return s
}

func (p *parser) structMembers() *ir.CStruct {
	s := &ir.CStruct{Union: p.atWord("union")}
	p.nest()
	p.next()
	p.openBrace()
	for more := true; more; more = p.accept(tokComma) {
		var member ir.CMember
		if p.atStruct() {
			member.Struct = p.structMembers()
		} else {
			member.Type = p.typeName().typ
		}
		if p.accept(tokLBracket) {
			member.Count = int(p.integer("the length of a member", ir.MaxStructSize))
			if member.Count == 0 {
				p.failf(p.previous.pos, "a member cannot be an empty array")
			}
			p.expect(tokRBracket)
		}
		if p.accept(tokColon) {
			member.Bits = int(p.integer("the width of a bit-field", 8*ir.WordSize))
			if !member.CanBeBitField() {
				p.failf(p.previous.pos, "a bit-field is one integer, of at least 1 bit and no wider than its type")
			}
		}
		s.Members = append(s.Members, member)
	}
	p.closeBrace()
	p.depth--
	return s
}
