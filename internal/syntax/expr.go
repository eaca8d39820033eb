package syntax

import (
	"maps"
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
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
	op    ir.Op
}{
	tokOrOr: {level: levelOr}, tokAndAnd: {level: levelAnd},
	tokEq: {levelCompare, ir.Eq}, tokNe: {levelCompare, ir.Ne}, tokLess: {levelCompare, ir.LtU},
	tokLe: {levelCompare, ir.LeU}, tokGreater: {levelCompare, ir.GtU}, tokGe: {levelCompare, ir.GeU},
	tokPipe: {levelBitOr, ir.Or}, tokCaret: {levelBitXor, ir.Xor}, tokAmp: {levelBitAnd, ir.And},
	tokShl: {levelShift, ir.Shl}, tokShr: {levelShift, ir.ShrL},
	tokPlus: {levelSum, ir.Add}, tokMinus: {levelSum, ir.Sub},
	tokStar: {levelProduct, ir.Mul}, tokSlash: {levelProduct, ir.DivU}, tokPercent: {levelProduct, ir.ModU},
}

// condition is a `!`, `&&` or `||`. Until it becomes branches, a negative ExprID stands for it: the
// complement of its index in parser.conditions.
type condition struct {
	operator    tokenKind
	pos         ir.Pos
	left, right ir.ExprID
}

// signedLoad is the last load that was written Signature[address].
type signedLoad struct {
	expr      ir.ExprID
	signature ir.SignatureID
}

func (p *parser) addExpr(kind ir.ExprKind, t ir.Type, pos ir.Pos, first, second ir.ExprID) ir.ExprID {
	e := grow.Extend(&p.proc.Exprs)
	e.Kind, e.Type, e.Pos, e.Args[0], e.Args[1] = kind, t, pos, first, second
	return ir.ExprID(len(p.proc.Exprs) - 1)
}

func (p *parser) addOp(op ir.Op, pos ir.Pos, x, y ir.ExprID) ir.ExprID {
	if x|y < 0 {
		p.misplacedCondition(min(x, y))
	}
	id := p.addExpr(ir.ExprOp, ir.Void, pos, x, y)
	p.proc.Exprs[id].Op = op
	return id
}

func (p *parser) addLoad(t ir.Type, pos ir.Pos, address ir.ExprID) ir.ExprID {
	return p.addExpr(ir.ExprLoad, t, pos, address, 0)
}

func (p *parser) addCondition(operator tokenKind, pos ir.Pos, left, right ir.ExprID) ir.ExprID {
	p.conditions = append(p.conditions, condition{operator, pos, left, right})
	return ^ir.ExprID(len(p.conditions) - 1)
}

func (p *parser) misplacedCondition(id ir.ExprID) {
	c := p.conditions[^id]
	p.failf(c.pos, "'%s' gives no value: it can only join the conditions of an 'if'", spellings[c.operator])
}

// expr reads an expression that has a value.
func (p *parser) expr() ir.ExprID {
	id := p.exprOrCondition()
	if id < 0 {
		p.misplacedCondition(id)
	}
	return id
}

func (p *parser) exprOrCondition() ir.ExprID {
	start, pos := len(p.proc.Exprs), p.tok.pos
	id := p.binary(levelOr)
	if len(p.proc.Exprs)-start > ir.MaxExprSize {
		p.fatalf(pos, "this expression has more than %d operators and operands", ir.MaxExprSize)
	}
	return id
}

// binary reads operands joined by operators of at least the given level.
func (p *parser) binary(level uint8) ir.ExprID {
	left := p.unary()
	for {
		kind, pos := p.tok.kind, p.tok.pos
		operator := infixOperators[kind]
		if operator.level < level {
			return left
		}
		p.next()
		right := p.binary(operator.level + 1)
		if operator.op == ir.NoOp {
			left = p.addCondition(kind, pos, left, right)
			continue
		}
		left = p.addOp(operator.op, pos, left, right)
		if operator.level == levelCompare && infixOperators[p.tok.kind].level == levelCompare {
			p.failf(p.tok.pos, "comparisons do not chain; add parentheses, or join them with '&&'")
		}
	}
}

func (p *parser) unary() ir.ExprID {
	var id ir.ExprID
	switch tok := p.tok; tok.kind {
	case tokName:
		p.next()
		id = p.nameExpr(tok, asValue)
	case tokDecimal, tokNumber:
		id = p.number()
	case tokMinus, tokTilde, tokNot:
		if !p.atNegativeFloat() {
			return p.prefixed()
		}
		id = p.atom()
	default:
		id = p.atom()
	}
	if p.tok.kind == tokBackquote {
		return p.backquoted(id)
	}
	return id
}

func (p *parser) prefixed() (id ir.ExprID) {
	tok := p.tok
	p.nest()
	p.next()
	switch tok.kind {
	case tokMinus:
		id = p.addOp(ir.Neg, tok.pos, p.binary(levelProduct), 0)
	case tokTilde:
		id = p.addOp(ir.Com, tok.pos, p.unary(), 0)
	default:
		id = p.addCondition(tokNot, tok.pos, p.binary(levelCompare), 0)
	}
	p.depth--
	return id
}

func (p *parser) backquoted(left ir.ExprID) ir.ExprID {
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
	return p.machop(opName, opName.pos, [3]ir.ExprID{left, right}, 2)
}

func (p *parser) atom() (id ir.ExprID) {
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
	case tokAndAnd:
		id = p.labelAddress()
	case tokDecimal, tokNumber:
		id = p.number()
	case tokString:
		id = p.symbolExpr(p.stringSymbol(tok), tok.pos)
		p.next()
		if p.tok.kind == tokString && hints[p.text(p.tok)] == ir.NoHint {
			p.failf(p.tok.pos, "neighbouring strings are not joined; write one string, or put a comma between them")
		}
	case tokRegister:
		id = p.addExpr(ir.ExprReg, p.names[tok.val].typ, tok.pos, ir.ExprID(p.names[tok.val].reg), 0)
		p.next()
	case tokType:
		t := p.typeName()
		if t.typ.IsVector() && p.tok.kind == tokLParen {
			id = p.makeVector(t.typ, tok.pos)
			break
		}
		// Later GHC marks a load as relaxed with ! or as unaligned with ^. It compiles both as plain loads.
		_ = p.accept(tokNot) || p.accept(tokCaret)
		id = p.addLoad(t.typ, tok.pos, p.address())
		p.signedLoad = signedLoad{id, t.signature}
	case tokPercent:
		id = p.machopCall()
	case tokMinus:
		if !p.atNegativeFloat() {
			p.unexpected("an expression")
		}
		p.next()
		id = p.addOp(ir.Neg, tok.pos, p.number(), 0)
	default:
		p.unexpected("an expression")
	}
	p.depth--
	return id
}

// address reads `[e]`.
func (p *parser) address() ir.ExprID {
	p.expect(tokLBracket)
	id := p.expr()
	p.expect(tokRBracket)
	return id
}

// exprList reads `(e, ...)`.
func (p *parser) exprList() []ir.ExprID {
	p.operands = p.operands[:0]
	p.list(func() { p.operands = append(p.operands, p.expr()) })
	return p.kept.operands.Keep(p.operands...)
}

func (p *parser) machopCall() ir.ExprID {
	pos := p.tok.pos
	p.next()
	opName := p.takeOperation()
	var args [3]ir.ExprID
	count := 0
	p.list(func() {
		args[min(count, len(args)-1)] = p.expr()
		count++
	})
	return p.machop(opName, pos, args, count)
}

func (p *parser) machop(opName token, pos ir.Pos, args [3]ir.ExprID, count int) ir.ExprID {
	text := p.names[opName.val].text
	op, result, ok := ir.LookupOp(text)
	if ok && count == op.Arity() {
		id := p.addOp(op, pos, args[0], args[1])
		p.proc.Exprs[id].Type, p.proc.Exprs[id].Args[2] = result, args[2]
		if text == "mulmayoflo" { // GHC gives it the width of its operands, but its programs take it as a word too
			return p.untypedFlag(id, pos)
		}
		return id
	}
	access, isAccess := infoAccesses[text]
	switch _, isPrim := ir.LookupPrim(text); {
	case isAccess && count == 1:
		return p.accessInfo(access, pos, args[0])
	case isAccess || ok:
		p.errorf(pos, "wrong number of operands for %%%s: it takes %d, and has %d", text, max(op.Arity(), 1), count)
	case isPrim:
		p.errorf(pos, "%%%s is a statement, not an expression; write (result) = prim %%%[1]s(...);", text)
	default:
		known := slices.AppendSeq(ir.OpNames(), maps.Keys(infoAccesses))
		p.errorf(pos, "unknown operation %%%s%s", text, spelling.DidYouMean(text, slices.Values(known)))
	}
	return p.addConst(pos, ir.I64, 0, ir.UntypedInt)
}

// untypedFlag turns a word that is 0 or 1 into an integer whose place decides its width, as a literal's does.
func (p *parser) untypedFlag(flag ir.ExprID, pos ir.Pos) ir.ExprID {
	one, zero := p.addConst(pos, ir.I64, 1, ir.UntypedInt), p.addConst(pos, ir.I64, 0, ir.UntypedInt)
	id := p.addOp(ir.Select, pos, flag, one)
	p.proc.Exprs[id].Args[2] = zero
	return id
}
