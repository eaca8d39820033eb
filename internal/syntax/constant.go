package syntax

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
)

// constant is a value that is known before the program runs.
type constant struct {
	bits    uint64
	typ     ir.Type
	untyped bool
	negated bool        // written with a minus sign, so that it fits only as a signed number
	symbol  ir.SymbolID // if it is not 0, bits is an offset from its address
	pos     ir.Pos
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
	case c.symbol != 0 && p.module.Symbols[c.symbol].Kind == ir.External:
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

func (p *parser) evaluate(id ir.ExprID) constant {
	e := p.proc.Exprs[id]
	switch e.Kind {
	case ir.ExprConst:
		if e.Bits() > e.Type.Mask() {
			p.failf(e.Pos, "the number %d does not fit in %s", e.Bits(), e.Type)
		}
		return constant{bits: e.Bits(), typ: e.Type, untyped: e.Literal != ir.Typed}
	case ir.ExprSymbol:
		return constant{typ: ir.I64, symbol: e.Symbol()}
	case ir.ExprOp:
		if e.Op.LaneOp() != 0 {
			break
		}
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

var constantFloatOps = []ir.Op{ir.FAdd, ir.FSub, ir.FMul, ir.FQuot, ir.FNeg, ir.FAbs, ir.FSqrt}

func (p *parser) evaluateOp(e *ir.Expr, x, y constant) constant {
	op, isShift := e.Op, e.Op.IsShiftOrRotation()
	if x.untyped && !y.untyped && !isShift {
		x = p.convert(x, y.typ, e.Pos)
	} else if !isShift {
		y = p.convert(y, x.typ, e.Pos)
	}
	if op == ir.Add && x.symbol == 0 {
		x, y = y, x
	}
	if y.symbol != 0 || x.symbol != 0 && op != ir.Add && op != ir.Sub {
		p.failf(e.Pos, "a constant can only add a number to an address, or subtract one from it")
	}
	if op == ir.Neg && x.typ.IsFloat() {
		op = ir.FNeg
	}
	result := constant{typ: x.typ, untyped: x.untyped && (y.untyped || isShift), symbol: x.symbol, negated: op == ir.Neg}
	integers := !x.typ.IsFloat() && !y.typ.IsFloat()
	switch {
	case op == ir.Bitcast && x.typ.Size() >= ir.F32.Size():
		result.typ, result.untyped = sameWidth[x.typ], false
	case integers && (op == ir.Lobits || op == ir.Zx || op == ir.Sx):
		result.typ, result.untyped = e.Type, false
	case integers && (op.IsComparison() || op.IsOverflow()):
		result.typ = ir.I64
	case integers && op.IsIntegerArithmetic() && op != ir.DivWide, x.typ.IsFloat() && slices.Contains(constantFloatOps, op):
	default:
		p.failf(e.Pos, "a constant cannot apply %%%s to %s", op.Name(e.Type), x.typ)
	}
	var ok bool
	result.bits, ok = op.Eval(result.typ, x.typ, x.bits, y.bits, 0)
	if !ok {
		p.failf(e.Pos, "this constant divides by zero")
	}
	return result
}

var sameWidth = [...]ir.Type{ir.I32: ir.F32, ir.F32: ir.I32, ir.I64: ir.F64, ir.GCPtr: ir.F64, ir.F64: ir.I64}

// convert gives c the type t, which it has already unless it was written with none.
func (p *parser) convert(c constant, t ir.Type, pos ir.Pos) constant {
	switch {
	case c.typ.Size() == t.Size() && c.typ.IsFloat() == t.IsFloat():
	case !c.untyped || c.typ.IsFloat() && !t.IsFloat():
		p.failf(pos, "a constant of type %s is needed here, and this is a %s", t, c.typ)
	case c.typ.IsFloat():
		c.bits = t.FloatBits(c.typ.Float(c.bits))
	case t.IsFloat():
		c.bits, _ = ir.I2F.Eval(t, ir.I64, c.bits, 0, 0)
	case c.bits > t.Mask() && t.Signed(c.bits) != int64(c.bits) && (c.negated || ^c.bits > t.Mask()):
		p.failf(pos, "the number %d does not fit in %s", int64(c.bits), t)
	default:
		c.bits &= t.Mask()
	}
	c.untyped, c.typ = c.untyped && c.typ == t, t
	return c
}
