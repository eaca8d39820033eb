package syntax

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/cmmc/cmmc/internal/ir"
)

// cInteger is a value in the arithmetic of #if, which is C's on 64 bits.
type cInteger struct {
	bits     uint64
	unsigned bool
}

func cTruth(holds bool) cInteger {
	if holds {
		return cInteger{bits: 1}
	}
	return cInteger{}
}

// cOperators has C's precedence, and the operations on signed and on unsigned operands.
var cOperators = [numTokenKinds]struct {
	precedence       int
	signed, unsigned ir.Op
}{
	tokQuestion: {precedence: 1}, tokOrOr: {precedence: 2}, tokAndAnd: {precedence: 3},
	tokPipe: {4, ir.Or, ir.Or}, tokCaret: {5, ir.Xor, ir.Xor}, tokAmp: {6, ir.And, ir.And},
	tokEq: {7, ir.Eq, ir.Eq}, tokNe: {7, ir.Ne, ir.Ne},
	tokLess: {8, ir.Lt, ir.LtU}, tokLe: {8, ir.Le, ir.LeU}, tokGreater: {8, ir.Gt, ir.GtU}, tokGe: {8, ir.Ge, ir.GeU},
	tokShl: {9, ir.Shl, ir.Shl}, tokShr: {9, ir.ShrA, ir.ShrL},
	tokPlus: {10, ir.Add, ir.Add}, tokMinus: {10, ir.Sub, ir.Sub},
	tokStar: {11, ir.Mul, ir.Mul}, tokSlash: {11, ir.Quot, ir.DivU}, tokPercent: {11, ir.Rem, ir.ModU},
}

// cEvaluator evaluates the tokens of an #if. After its first problem it sees only tokEOF.
type cEvaluator struct {
	pp         *preprocessor
	tok        token
	depth      int
	strict     bool // a name that is no macro is a problem, not 0
	problem    string
	problemPos ir.Pos
}

func (pp *preprocessor) condition(word token, args []token) bool {
	e := cEvaluator{pp: pp}
	value := e.evaluate(args, word.pos)
	if e.problem != "" {
		pp.errorf(e.problemPos, "%s in #%s", e.problem, pp.text(word))
		return false
	}
	return value != 0
}

func (e *cEvaluator) evaluate(tokens []token, pos ir.Pos) uint64 {
	pp := e.pp
	pp.pushReplay(replay{tokens: tokens, sealed: true}, pos)
	e.tok.pos = pos
	e.next()
	value := e.binary(1, true)
	if e.tok.kind != tokEOF {
		e.fail("unexpected " + pp.describe(e.tok))
	}
	for pp.readUnexpanded(&e.tok); e.tok.kind != tokEOF; {
		pp.readUnexpanded(&e.tok)
	}
	pp.replays = pp.replays[:len(pp.replays)-1]
	return value.bits
}

func (e *cEvaluator) fail(problem string) {
	e.problem, e.problemPos = cmp.Or(e.problem, problem), cmp.Or(e.problemPos, e.tok.pos)
	e.tok.kind = tokEOF
}

func (e *cEvaluator) next() {
	if e.problem == "" {
		e.pp.read(&e.tok)
	}
}

func (e *cEvaluator) expect(kind tokenKind) {
	if e.tok.kind != kind {
		e.fail("expected '" + spellings[kind] + "'")
	}
	e.next()
}

// binary evaluates operators of at least the given precedence. Live is false in an operand that
// short-circuiting leaves out.
func (e *cEvaluator) binary(precedence int, live bool) cInteger {
	e.depth++
	if e.depth > maxNesting {
		e.fail("too much nesting")
	}
	left := e.unary(live)
	for cOperators[e.tok.kind].precedence >= precedence {
		kind, holds := e.tok.kind, left.bits != 0
		tighter := cOperators[kind].precedence + 1
		e.next()
		switch kind {
		case tokQuestion:
			yes := e.binary(1, live && holds)
			e.expect(tokColon)
			left = e.binary(1, live && !holds)
			if holds {
				left.bits = yes.bits
			}
			left.unsigned = left.unsigned || yes.unsigned
		case tokOrOr:
			left = cTruth(e.binary(tighter, live && !holds).bits != 0 || holds)
		case tokAndAnd:
			left = cTruth(e.binary(tighter, live && holds).bits != 0 && holds)
		default:
			left = e.apply(kind, left, e.binary(tighter, live), live)
		}
	}
	e.depth--
	return left
}

func (e *cEvaluator) apply(kind tokenKind, left, right cInteger, live bool) cInteger {
	unsigned := left.unsigned || right.unsigned && kind != tokShl && kind != tokShr
	op := cOperators[kind].signed
	if unsigned {
		op = cOperators[kind].unsigned
	}
	bits, ok := op.Eval(ir.I64, ir.I64, left.bits, right.bits, 0)
	if !ok && live {
		e.fail("division by zero")
	}
	return cInteger{bits, unsigned && !op.IsCondition()}
}

func (e *cEvaluator) unary(live bool) (value cInteger) {
	switch tok := e.tok; tok.kind {
	case tokLParen:
		e.next()
		value = e.binary(1, live)
		e.expect(tokRParen)
		return value
	case tokPlus, tokMinus, tokTilde, tokNot:
		e.next()
		value = e.binary(cOperators[tokStar].precedence+1, live)
		switch tok.kind {
		case tokMinus:
			value.bits = -value.bits
		case tokTilde:
			value.bits = ^value.bits
		case tokNot:
			value = cTruth(value.bits == 0)
		}
		return value
	case tokDecimal, tokNumber:
		text := e.pp.literalText(tok)
		bits, err := parseInteger(strings.TrimRight(text, "uUlL"))
		if err != nil {
			e.fail("invalid integer " + e.pp.describe(tok))
		}
		value = cInteger{bits, int64(bits) < 0 || strings.ContainsAny(text, "uU")}
	case tokIllegal:
		value = e.character()
	case tokName:
		if e.pp.isWord(tok, "defined") {
			return e.defined()
		}
		if e.pp.isWord(tok, "__has_include") {
			return e.hasInclude()
		}
		if e.strict {
			e.fail("unknown name")
		}
	default:
		e.fail("expected a value")
	}
	e.next()
	return value
}

func (pp *preprocessor) isDefined(tok token) bool {
	return pp.isMacro(tok) || pp.isWord(tok, "__has_include")
}

func (e *cEvaluator) defined() cInteger {
	e.pp.readUnexpanded(&e.tok)
	parenthesised := e.tok.kind == tokLParen
	if parenthesised {
		e.pp.readUnexpanded(&e.tok)
	}
	if e.tok.kind != tokName {
		e.fail("expected a name after 'defined'")
	}
	value := cTruth(e.pp.isDefined(e.tok))
	e.next()
	if parenthesised {
		e.expect(tokRParen)
	}
	return value
}

func (e *cEvaluator) character() cInteger {
	text := e.pp.text(e.tok)
	if text == `'\0'` {
		return cInteger{}
	}
	if len(text) > 2 && text[0] == '\'' {
		if c, _, rest, err := strconv.UnquoteChar(text[1:], '\''); err == nil && rest == "'" {
			return cInteger{bits: uint64(c)}
		}
	}
	e.fail("expected a value")
	return cInteger{}
}

func (e *cEvaluator) hasInclude() cInteger {
	e.next()
	var operand []token
	if e.tok.kind == tokLParen {
		for e.pp.readUnexpanded(&e.tok); e.tok.kind != tokRParen && e.tok.kind != tokEOF; e.pp.readUnexpanded(&e.tok) {
			operand = append(operand, e.tok)
		}
	}
	header, nearby := e.pp.headerName("__has_include", operand, e.tok.pos)
	_, _, found := e.pp.findHeader(header, nearby, e.tok.pos)
	e.expect(tokRParen)
	return cTruth(found)
}
