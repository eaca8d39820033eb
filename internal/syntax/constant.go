package syntax

import "github.com/cmmc/cmmc/cmm"

// constant is a value that is known before the program runs.
type constant struct {
	bits    uint64
	typ     cmm.Type
	untyped bool
	negated bool         // written with a minus sign, so that it fits only as a signed number
	symbol  cmm.SymbolID // if it is not 0, bits is an offset from its address
	pos     cmm.Pos
}

// constant reads and evaluates an expression, and leaves no trace of it in the procedure.
func (p *parser) constant() constant {
	exprs, references, pos := len(p.proc.Exprs), len(p.references), p.tok.pos
	id := p.expr()
	p.resolveReferences(references)
	c := p.evaluate(id)
	p.proc.Exprs, p.signedLoad, c.pos = p.proc.Exprs[:exprs], signedLoad{}, pos
	return c
}

// integer reads a constant integer of at most the given value.
func (p *parser) integer(what string, most uint64) uint64 {
	c := p.constant()
	switch {
	case c.symbol != 0 && p.module.Symbols[c.symbol].Kind == cmm.External:
		text := p.module.Symbols[c.symbol].Name
		p.failf(c.pos, "%s must be a constant integer, and '%s' is no macro%s", what, text,
			p.didYouMean(text, func(n *name) bool { return n.macro != nil }))
	case c.symbol != 0 || c.typ.IsFloat():
		p.failf(c.pos, "%s must be a constant integer", what)
	case c.bits > most:
		p.failf(c.pos, "%s must be from 0 to %d", what, most)
	}
	return c.bits
}

func (p *parser) evaluate(id cmm.ExprID) constant {
	e := p.proc.Exprs[id]
	switch e.Kind {
	case cmm.ExprConst:
		if e.Bits() > e.Type.Mask() {
			p.failf(e.Pos, "the number %d does not fit in %s", e.Bits(), e.Type)
		}
		return constant{bits: e.Bits(), typ: e.Type, untyped: e.Literal != cmm.Typed}
	case cmm.ExprSymbol:
		return constant{typ: cmm.I64, symbol: e.Symbol()}
	case cmm.ExprOp:
		x := p.evaluate(e.Args[0])
		y := constant{typ: x.typ, untyped: true}
		if e.Args[1] != 0 {
			y = p.evaluate(e.Args[1])
		}
		return p.evaluateOp(&e, x, y)
	}
	p.failf(e.Pos, "a constant is needed here")
	return constant{}
}

func (p *parser) evaluateOp(e *cmm.Expr, x, y constant) constant {
	op, isShift := e.Op, cmm.Shl <= e.Op && e.Op <= cmm.RotR
	if x.untyped && !y.untyped && !isShift {
		x = p.convert(x, y.typ, e.Pos)
	} else if !isShift {
		y = p.convert(y, x.typ, e.Pos)
	}
	if op == cmm.Add && x.symbol == 0 {
		x, y = y, x
	}
	if y.symbol != 0 || x.symbol != 0 && op != cmm.Add && op != cmm.Sub {
		p.failf(e.Pos, "a constant can only add a number to an address, or subtract one from it")
	}
	if op == cmm.Neg && x.typ.IsFloat() {
		op = cmm.FNeg
	}
	result := constant{typ: x.typ, untyped: x.untyped && (y.untyped || isShift), symbol: x.symbol, negated: op == cmm.Neg}
	integers := !x.typ.IsFloat() && !y.typ.IsFloat()
	switch {
	case op == cmm.Bitcast && x.typ.Size() >= cmm.F32.Size():
		result.typ, result.untyped = sameWidth[x.typ], false
	case integers && (op == cmm.Lobits || op == cmm.Zx || op == cmm.Sx):
		result.typ, result.untyped = e.Type, false
	case integers && cmm.Eq <= op && op <= cmm.MulOverflows:
		result.typ = cmm.I64
	case integers && op <= cmm.RotR && op != cmm.DivWide, x.typ.IsFloat() && cmm.FAdd <= op && op <= cmm.FSqrt:
	default:
		p.failf(e.Pos, "a constant cannot apply %%%s to %s", op.Name(e.Type), x.typ)
	}
	var ok bool
	if result.bits, ok = op.Eval(result.typ, x.typ, x.bits, y.bits, 0); !ok {
		p.failf(e.Pos, "this constant divides by zero")
	}
	return result
}

var sameWidth = [...]cmm.Type{cmm.I32: cmm.F32, cmm.F32: cmm.I32, cmm.I64: cmm.F64, cmm.GCPtr: cmm.F64, cmm.F64: cmm.I64}

// convert gives c the type t, which it has already unless it was written with none.
func (p *parser) convert(c constant, t cmm.Type, pos cmm.Pos) constant {
	switch {
	case c.typ.Size() == t.Size() && c.typ.IsFloat() == t.IsFloat():
	case !c.untyped || c.typ.IsFloat() && !t.IsFloat():
		p.failf(pos, "a constant of type %s is needed here, and this is a %s", t, c.typ)
	case c.typ.IsFloat():
		c.bits = t.FloatBits(c.typ.Float(c.bits))
	case t.IsFloat():
		c.bits, _ = cmm.I2F.Eval(t, cmm.I64, c.bits, 0, 0)
	case c.bits > t.Mask() && t.Signed(c.bits) != int64(c.bits) && (c.negated || ^c.bits > t.Mask()):
		p.failf(pos, "the number %d does not fit in %s", int64(c.bits), t)
	default:
		c.bits &= t.Mask()
	}
	c.untyped, c.typ = c.untyped && c.typ == t, t
	return c
}
