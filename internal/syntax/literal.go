package syntax

import (
	"errors"
	"strconv"
	"strings"

	"github.com/cmmc/cmmc/internal/ir"
)

func isHex(text string) bool { return len(text) > 1 && text[0] == '0' && text[1]|0x20 == 'x' }

func isFloat(number string) bool { return !isHex(number) && strings.ContainsAny(number, ".eE") }

func parseInteger(text string) (uint64, error) {
	switch {
	case isHex(text):
		return strconv.ParseUint(text[2:], 16, 64)
	case text[0] == '0':
		return strconv.ParseUint(text, 8, 64)
	}
	return strconv.ParseUint(text, 10, 64)
}

// literalText charges for reading a literal, since macros can repeat a long one cheaply.
func (pp *preprocessor) literalText(tok token) string {
	text := pp.text(tok)
	pp.spend(len(text)/literalBytesPerStep, tok.pos)
	return text
}

// atNegativeFloat reports whether a minus sign belongs to a float literal, and so binds tighter than backquotes.
func (p *parser) atNegativeFloat() bool {
	return p.tok.kind == tokMinus && p.peek() == tokNumber && isFloat(p.literalText(p.ahead))
}

// number reads a numeric literal with its optional `::type`.
func (p *parser) number() ir.ExprID {
	tok := p.tok
	p.next()
	t := ir.Void
	if p.tok.kind == tokDoubleColon {
		p.next()
		t = p.typeName().typ
	}
	if t.IsVector() {
		p.failf(tok.pos, "a number is no vector; write %s(%s)", t, p.text(tok))
	}
	value := tok.val
	if tok.kind == tokNumber {
		text := p.literalText(tok)
		if isFloat(text) {
			return p.floatLiteral(tok, t)
		}
		var err error
		if value, err = parseInteger(text); errors.Is(err, strconv.ErrRange) {
			p.errorf(tok.pos, "the number %s does not fit in 64 bits", p.describe(tok))
		} else if err != nil {
			p.errorf(tok.pos, "invalid number %s", p.describe(tok))
		}
	}
	switch {
	case t == ir.Void:
		return p.addConst(tok.pos, ir.I64, value, ir.UntypedInt)
	case t.IsFloat():
		value = integerAsFloat(t, value)
	}
	return p.addConst(tok.pos, t, value, ir.Typed)
}

func integerAsFloat(t ir.Type, value uint64) uint64 {
	if t == ir.F32 {
		return t.FloatBits(float64(float32(value))) // going by float64 would round twice
	}
	return t.FloatBits(float64(value))
}

func (p *parser) floatLiteral(tok token, t ir.Type) ir.ExprID {
	literal := ir.Typed
	switch {
	case t == ir.Void:
		t, literal = ir.F64, ir.UntypedFloat
	case !t.IsFloat():
		p.errorf(tok.pos, "the number %s is a float, and cannot have type %s", p.describe(tok), t)
		t = ir.F64
	}
	// A number that is out of range rounds to infinity.
	value, err := strconv.ParseFloat(p.text(tok), t.Bits())
	if errors.Is(err, strconv.ErrSyntax) || strings.Contains(p.text(tok), "_") {
		p.errorf(tok.pos, "invalid number %s", p.describe(tok))
	}
	return p.addConst(tok.pos, t, t.FloatBits(value), literal)
}

func (p *parser) addConst(pos ir.Pos, t ir.Type, bits uint64, literal ir.Literal) ir.ExprID {
	id := p.addExpr(ir.ExprConst, t, pos, ir.ExprID(bits), ir.ExprID(bits>>32))
	p.proc.Exprs[id].Literal = literal
	return id
}

// stringValue returns the bytes that a tokString stands for.
func (pp *preprocessor) stringValue(tok token) string {
	const letters, meanings = `abfnrt\'"`, "\a\b\f\n\r\t\\'\""
	text := pp.literalText(tok)
	text = text[1 : len(text)-1]
	if !strings.Contains(text, `\`) {
		return text
	}
	var value []byte
	for {
		plain, rest, found := strings.Cut(text, `\`)
		value = append(value, plain...)
		if !found {
			return string(value)
		}
		length := 1
		if i := strings.IndexByte(letters, rest[0]); i >= 0 {
			value = append(value, meanings[i])
		} else {
			var c byte
			c, length = pp.numericEscape(rest, tok.pos)
			value = append(value, c)
		}
		text = rest[length:]
	}
}

// numericEscape reads the escape that text starts with, after its backslash. GHC and C disagree on
// several, which are refused.
func (pp *preprocessor) numericEscape(text string, pos ir.Pos) (c byte, length int) {
	if text[0] == 'x' {
		length = len(text) - len(strings.TrimLeft(text[1:], "0123456789abcdefABCDEF"))
		value, err := strconv.ParseUint(text[1:length], 16, 8)
		switch {
		case length > len("xHH"):
			pp.errorf(pos, `the escape '\%.8s' is ambiguous: it could be one character or '\%s' and more; write the digit after it as an escape too`, text[:length], text[:3])
		case err != nil:
			pp.errorf(pos, `'\x' needs one or two hexadecimal digits`)
		}
		return byte(value), length
	}
	length = len(text) - len(strings.TrimLeft(text, "0123456789"))
	value, err := strconv.ParseUint(text[:length], 10, 3)
	switch {
	case length == 0:
		pp.errorf(pos, `unknown escape '\%.1s' in a string; write '\\' for a backslash, or leave it out`, text)
	case err != nil || length > 3:
		pp.errorf(pos, `the escape '\%.8s' is ambiguous: it is octal in C and decimal in GHC; write it as '\xHH'`, text[:length])
	}
	return byte(value), max(length, 1)
}
