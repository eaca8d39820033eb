package syntax

import (
	"maps"
	"slices"

	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/spelling"
)

// The levels of precedence, from the loosest.
const (
	levelOr = iota + 1
	levelAnd
	levelCompare
	levelBitOr
	levelBitXor
	levelBitAnd
	levelShift
	levelSum
	levelProduct
)

var infixOperators = [numTokenKinds]struct {
	level uint8
	op    cmm.Op
}{
	tokOrOr: {level: levelOr}, tokAndAnd: {level: levelAnd},
	tokEq: {levelCompare, cmm.Eq}, tokNe: {levelCompare, cmm.Ne}, tokLess: {levelCompare, cmm.LtU},
	tokLe: {levelCompare, cmm.LeU}, tokGreater: {levelCompare, cmm.GtU}, tokGe: {levelCompare, cmm.GeU},
	tokPipe: {levelBitOr, cmm.Or}, tokCaret: {levelBitXor, cmm.Xor}, tokAmp: {levelBitAnd, cmm.And},
	tokShl: {levelShift, cmm.Shl}, tokShr: {levelShift, cmm.ShrL},
	tokPlus: {levelSum, cmm.Add}, tokMinus: {levelSum, cmm.Sub},
	tokStar: {levelProduct, cmm.Mul}, tokSlash: {levelProduct, cmm.DivU}, tokPercent: {levelProduct, cmm.ModU},
}

// condition is a `!`, `&&` or `||`. Until it becomes branches, a negative ExprID stands for it: the
// complement of its index in parser.conditions.
type condition struct {
	operator    tokenKind
	pos         cmm.Pos
	left, right cmm.ExprID
}

// signedLoad is the last load that was written Signature[address].
type signedLoad struct {
	expr      cmm.ExprID
	signature cmm.SignatureID
}

func (p *parser) addExpr(kind cmm.ExprKind, t cmm.Type, pos cmm.Pos, first, second cmm.ExprID) cmm.ExprID {
	e := grow.Extend(&p.proc.Exprs)
	e.Kind, e.Type, e.Pos, e.Args[0], e.Args[1] = kind, t, pos, first, second
	return cmm.ExprID(len(p.proc.Exprs) - 1)
}

func (p *parser) addOp(op cmm.Op, pos cmm.Pos, x, y cmm.ExprID) cmm.ExprID {
	if x|y < 0 {
		p.misplacedCondition(min(x, y))
	}
	id := p.addExpr(cmm.ExprOp, cmm.Void, pos, x, y)
	p.proc.Exprs[id].Op = op
	return id
}

func (p *parser) addLoad(t cmm.Type, pos cmm.Pos, address cmm.ExprID) cmm.ExprID {
	return p.addExpr(cmm.ExprLoad, t, pos, address, 0)
}

func (p *parser) addCondition(operator tokenKind, pos cmm.Pos, left, right cmm.ExprID) cmm.ExprID {
	p.conditions = append(p.conditions, condition{operator, pos, left, right})
	return ^cmm.ExprID(len(p.conditions) - 1)
}

func (p *parser) misplacedCondition(id cmm.ExprID) {
	c := p.conditions[^id]
	p.failf(c.pos, "'%s' gives no value: it can only join the conditions of an 'if'", spellings[c.operator])
}

// expr reads an expression that has a value.
func (p *parser) expr() cmm.ExprID {
	id := p.exprOrCondition()
	if id < 0 {
		p.misplacedCondition(id)
	}
	return id
}

func (p *parser) exprOrCondition() cmm.ExprID {
	start, pos := len(p.proc.Exprs), p.tok.pos
	id := p.binary(levelOr)
	if len(p.proc.Exprs)-start > cmm.MaxExprSize {
		p.fatalf(pos, "this expression has more than %d operators and operands", cmm.MaxExprSize)
	}
	return id
}

// binary reads operands joined by operators of at least the given level.
func (p *parser) binary(level uint8) cmm.ExprID {
	left := p.unary()
	for {
		kind, pos := p.tok.kind, p.tok.pos
		operator := infixOperators[kind]
		if operator.level < level {
			return left
		}
		p.next()
		right := p.binary(operator.level + 1)
		if operator.op == cmm.NoOp {
			left = p.addCondition(kind, pos, left, right)
			continue
		}
		left = p.addOp(operator.op, pos, left, right)
		if operator.level == levelCompare && infixOperators[p.tok.kind].level == levelCompare {
			p.failf(p.tok.pos, "comparisons do not chain; add parentheses, or join them with '&&'")
		}
	}
}

func (p *parser) unary() cmm.ExprID {
	var id cmm.ExprID
	switch tok := p.tok; tok.kind {
	case tokName:
		p.next()
		id = p.nameExpr(tok, asValue)
	case tokDecimal, tokNumber:
		id = p.number()
	case tokMinus, tokTilde, tokNot:
		return p.prefixed()
	default:
		id = p.atom()
	}
	if p.tok.kind == tokBackquote {
		return p.backquoted(id)
	}
	return id
}

func (p *parser) prefixed() (id cmm.ExprID) {
	tok := p.tok
	p.nest()
	p.next()
	switch tok.kind {
	case tokMinus:
		id = p.addOp(cmm.Neg, tok.pos, p.binary(levelProduct), 0)
	case tokTilde:
		id = p.addOp(cmm.Com, tok.pos, p.unary(), 0)
	default:
		id = p.addCondition(tokNot, tok.pos, p.binary(levelCompare), 0)
	}
	p.depth--
	return id
}

func (p *parser) backquoted(left cmm.ExprID) cmm.ExprID {
	p.next()
	opName := p.takeOperation()
	p.expect(tokBackquote)
	right := p.atom()
	if left|right < 0 {
		p.misplacedCondition(min(left, right))
	}
	if p.tok.kind == tokBackquote {
		p.failf(p.tok.pos, "operators in backquotes do not chain; add parentheses")
	}
	return p.machop(opName, opName.pos, [3]cmm.ExprID{left, right}, 2)
}

func (p *parser) atom() (id cmm.ExprID) {
	tok := p.tok
	p.nest()
	switch tok.kind {
	case tokLParen:
		p.next()
		id = p.binary(levelOr)
		p.expect(tokRParen)
	case tokName:
		id = p.nameExpr(p.takeName(), asValue)
	case tokAmp:
		p.next()
		id = p.nameExpr(p.takeName(), asAddress)
	case tokDecimal, tokNumber:
		id = p.number()
	case tokString:
		id = p.symbolExpr(p.stringSymbol(tok), tok.pos)
		if p.next(); p.tok.kind == tokString && hints[p.text(p.tok)] == cmm.NoHint {
			p.failf(p.tok.pos, "neighbouring strings are not joined; write one string, or put a comma between them")
		}
	case tokRegister:
		id = p.addExpr(cmm.ExprReg, p.names[tok.val].typ, tok.pos, cmm.ExprID(p.names[tok.val].reg), 0)
		p.next()
	case tokType:
		t := p.typeName()
		id = p.addLoad(t.typ, tok.pos, p.address())
		p.signedLoad = signedLoad{id, t.signature}
	case tokPercent:
		id = p.machopCall()
	default:
		p.unexpected("an expression")
	}
	p.depth--
	return id
}

// address reads `[e]`.
func (p *parser) address() cmm.ExprID {
	p.expect(tokLBracket)
	id := p.expr()
	p.expect(tokRBracket)
	return id
}

// exprList reads `(e, ...)`.
func (p *parser) exprList() []cmm.ExprID {
	p.operands = p.operands[:0]
	p.list(func() { p.operands = append(p.operands, p.expr()) })
	return p.kept.operands.Keep(p.operands...)
}

func (p *parser) machopCall() cmm.ExprID {
	pos := p.tok.pos
	p.next()
	opName := p.takeOperation()
	var args [3]cmm.ExprID
	count := 0
	p.list(func() {
		args[min(count, len(args)-1)] = p.expr()
		count++
	})
	return p.machop(opName, pos, args, count)
}

func (p *parser) machop(opName token, pos cmm.Pos, args [3]cmm.ExprID, count int) cmm.ExprID {
	text := p.names[opName.val].text
	op, result, ok := cmm.LookupOp(text)
	if ok && count == op.Arity() {
		id := p.addOp(op, pos, args[0], args[1])
		p.proc.Exprs[id].Type, p.proc.Exprs[id].Args[2] = result, args[2]
		return id
	}
	access, isAccess := infoAccesses[text]
	switch _, isPrim := cmm.LookupPrim(text); {
	case isAccess && count == 1:
		return p.accessInfo(access, pos, args[0])
	case isAccess || ok:
		p.errorf(pos, "wrong number of operands for %%%s: it takes %d, and has %d", text, max(op.Arity(), 1), count)
	case isPrim:
		p.errorf(pos, "%%%s is a statement, not an expression; write (result) = prim %%%[1]s(...);", text)
	default:
		known := slices.AppendSeq(cmm.OpNames(), maps.Keys(infoAccesses))
		p.errorf(pos, "unknown operation %%%s%s", text, spelling.DidYouMean(text, slices.Values(known)))
	}
	return p.addConst(pos, cmm.I64, 0, cmm.UntypedInt)
}
