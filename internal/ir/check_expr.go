package ir

import (
	"fmt"
	"math"
	"strconv"
)

// Expressions are typed from the leaves up. A literal without `::` stays untyped until it meets
// something that has a type, and so does an operation whose type only such literals decide, like
// 1 << n. Operations on integer literals alone are computed as words, as GHC computes them.
//
// An expression that is wrong gets the type Void, which fits anywhere, so that one mistake makes
// one error.

// compatible reports whether a value of one type may stand for the other.
func compatible(a, b Type) bool { return a.Plain() == b.Plain() || a == Void || b == Void }

// checkFit is for a Typed constant.
func (c *checker) checkFit(e *Expr) {
	if e.Bits() > e.Type.Mask() {
		c.errorf(e.Pos, "%d does not fit in %s", e.Bits(), e.Type)
	}
}

// typeOperation is for an ExprOp or an ExprLoad.
func (c *checker) typeOperation(e *Expr) {
	if e.Kind == ExprLoad {
		c.expectWord(e.Args[0], "an address")
		c.hasVectors = c.hasVectors || e.Type.IsVector()
		return
	}
	e.Literal = Typed
	x, y, rule := &c.p.Exprs[e.Args[0]], &c.p.Exprs[e.Args[1]], ops[e.Op].typing
	if (rule == intArith || rule == intShift) && x.Type == I64 && y.Type == I64 && x.Literal == Typed &&
		(y.Literal == Typed || y.isUntypedInt()) {
		e.Type, y.Literal = I64, Typed // the commonest case, in short
	} else if c.isOnVectors(e) {
		e.Type, c.hasVectors = c.typeVectorOp(e), true
	} else if !c.foldLiterals(e) {
		e.Type = c.typeOp(e)
	}
}

func (e *Expr) isUntypedInt() bool {
	return e.Kind == ExprConst && (e.Literal == UntypedInt || e.Literal.hasSign())
}

func (e *Expr) becomeConst(t Type, bits uint64, literal Literal) {
	pos := e.Pos
	*e = ConstExpr(t, bits)
	e.Pos, e.Literal = pos, literal
}

// foldLiterals computes an operation on untyped integers, or the minus sign of a float literal.
func (c *checker) foldLiterals(e *Expr) bool {
	if x := &c.p.Exprs[e.Args[0]]; x.Kind != ExprConst {
		return false
	} else if e.Op == Neg && x.Type.IsFloat() {
		negated, _ := FNeg.Eval(x.Type, x.Type, x.Bits(), 0, 0)
		e.becomeConst(x.Type, negated, x.Literal)
		return true
	}
	if rule := ops[e.Op].typing; rule != intArith && rule != intShift && rule != intToWord {
		return false
	}
	var values [2]uint64
	for i, id := range e.Operands() {
		if !c.p.Exprs[id].isUntypedInt() {
			return false
		}
		values[i] = c.p.Exprs[id].Bits()
	}
	value, ok := e.Op.Eval(I64, I64, values[0], values[1], 0)
	if ok && e.Op == Neg {
		e.becomeConst(I64, value, untypedNegated)
	} else if ok {
		e.becomeConst(I64, value, UntypedSigned)
	}
	return ok
}

// typedOperands are the operands of e that have the type of its result.
func typedOperands(e *Expr) []ExprID {
	switch ops[e.Op].typing {
	case intShift:
		return e.Args[:1]
	case choice:
		return e.Args[1:]
	}
	return e.Operands()
}

func (c *checker) typeOp(e *Expr) Type {
	switch rule := ops[e.Op].typing; rule {
	case intShift:
		c.expectInteger(e.Args[1], "a shift count")
		fallthrough
	case intArith, floatArith:
		return c.unify(e, rule == floatArith).Plain()
	case choice:
		c.expectInteger(e.Args[0], "a condition")
		return c.unify(e, c.p.Exprs[e.Args[1]].Type.IsFloat() || c.p.Exprs[e.Args[2]].Type.IsFloat())
	case intToWord, floatToWord:
		c.settleOperands(e, rule == floatToWord)
		return I64
	case wordArith:
		for _, id := range e.Operands() {
			c.expectWord(id, "an operand of %divwide")
		}
		return I64
	case sameBits:
		return c.typeBitcast(e)
	default:
		from := c.settleOperands(e, rule == floatToFloat || rule == floatToInt)
		if rule == intToInt && from.Size() >= e.Type.Size() {
			e.Op = Lobits
		} else if e.Op == Lobits {
			e.Op = Zx
		}
		return e.Type
	}
}

// settleOperands types the operands of an operation whose result says nothing about them.
func (c *checker) settleOperands(e *Expr, float bool) Type {
	t := c.unify(e, float)
	if e.Literal != Typed {
		e.Literal = Typed
		for _, id := range e.Operands() {
			c.settle(id, t)
		}
	}
	return t
}

// unify returns the one type of e's operands. If none has a type yet, e is left untyped too.
func (c *checker) unify(e *Expr, float bool) Type {
	operands := typedOperands(e)
	common, untyped := Void, false
	for _, id := range operands {
		switch x := &c.p.Exprs[id]; {
		case x.Type == Void:
			return Void
		case x.Type.IsFloat() != float && (!float || !c.canBeFloat(x)):
			c.wrongClass(e, x.Type)
			return Void
		case x.Literal != Typed:
			untyped = true
		case common == Void:
			common = x.Type
		case !compatible(common, x.Type):
			c.errorf(e.Pos, "the operands of %s have different types, %s and %s%s", e.operator(), common, x.Type,
				conversionHint(promotion(common, x.Type)))
			return Void
		case common != x.Type:
			common = I64
		}
	}
	switch {
	case common == Void && float:
		e.Literal = UntypedFloat
		return F64
	case common == Void:
		e.Literal = UntypedInt
		return I64
	case untyped:
		for _, id := range operands {
			c.settle(id, common)
		}
	}
	return common
}

// canBeFloat reports whether an untyped expression can take a float type.
func (c *checker) canBeFloat(e *Expr) bool {
	if e.Literal == UntypedInt && e.Op == Select {
		return c.p.Exprs[e.Args[1]].isUntypedInt() && c.p.Exprs[e.Args[2]].isUntypedInt()
	}
	return e.Literal == UntypedFloat || e.isUntypedInt()
}

// floatTwins pairs integer operations with those that a program may have meant for floats.
var floatTwins = map[Op]Op{
	Add: FAdd, Sub: FSub, Mul: FMul, Neg: FNeg, Quot: FQuot, DivU: FQuot, Eq: FEq, Ne: FNe,
	Lt: FLt, Le: FLe, Gt: FGt, Ge: FGe, LtU: FLt, LeU: FLe, GtU: FGt, GeU: FGe,
}

func (c *checker) wrongClass(e *Expr, got Type) {
	switch twin, ok := floatTwins[e.Op]; {
	case ok && got.Lane().IsFloat():
		c.errorf(e.Pos, "%s takes integers, not %s; use %%%s", e.operator(), got, twin)
	case got.Lane().IsFloat():
		c.errorf(e.Pos, "%s takes integers, not %s", e.operator(), got)
	case e.Op == Select:
		c.errorf(e.Pos, "%%select cannot choose between a float and %s", got)
	default:
		c.errorf(e.Pos, "%s takes floats, not %s", e.operator(), got)
	}
}

func (e *Expr) operator() string {
	if infix := ops[e.Op].infix; infix != "" {
		return "'" + infix + "'"
	}
	return "%" + e.Op.Name(e.Type)
}

// conversionHint ends a message about a value of type from where to is needed.
// promotion says which of two types is better converted to the other: an integer to a float, or else
// the narrower to the wider.
func promotion(t, u Type) (from, to Type) {
	if t.IsFloat() && !u.IsFloat() || t.IsFloat() == u.IsFloat() && t.WiderThan(u) {
		return u, t
	}
	return t, u
}

func conversionHint(from, to Type) string {
	op := Lobits
	switch {
	case to.IsVector():
		return fmt.Sprintf("; convert with %s(...)", to)
	case from.IsVector():
		return ""
	case from.IsFloat() && to.IsFloat():
		op = F2F
	case from.IsFloat():
		op = F2I
	case to.IsFloat():
		op = I2F
	case from.Size() < to.Size():
		return fmt.Sprintf("; widen with %%%s or %%%s", Zx.Name(to), Sx.Name(to))
	}
	return "; convert with %" + op.Name(to)
}

func (c *checker) typeBitcast(e *Expr) Type {
	switch t := c.settle(e.Args[0], Void); t {
	case I32:
		return F32
	case I64, GCPtr:
		return F64
	case F32:
		return I32
	case F64:
		return I64
	case I8, I16:
		c.errorf(e.Pos, "%%bitcast takes 32 or 64 bits, not %s", t)
	}
	return Void
}

// canSettle reports whether settle would give e the type want without an error of class.
func (c *checker) canSettle(e *Expr, want Type) bool {
	switch {
	case e.Literal == Typed:
		return compatible(e.Type, want)
	case want.IsVector():
		return false
	case want.IsFloat():
		return c.canBeFloat(e)
	}
	return e.Literal != UntypedFloat
}

// settle gives an untyped expression the type want if it can have it, and otherwise, or if want is
// Void, a word or a float64. It returns the expression's type.
func (c *checker) settle(id ExprID, want Type) Type {
	e := &c.p.Exprs[id]
	if e.Literal == Typed {
		return e.Type
	}
	if want == Void || !c.canSettle(e, want) {
		want = e.Type
	}
	want = want.Plain()
	if e.Kind == ExprConst {
		e.becomeConst(want, c.literalBits(e, want), Typed)
		return want
	}
	e.Type, e.Literal = want, Typed
	for _, operand := range typedOperands(e) {
		c.settle(operand, want)
	}
	return want
}

func (c *checker) literalBits(e *Expr, t Type) uint64 {
	bits := e.Bits()
	negative := e.Literal.hasSign() && int64(bits) < 0
	switch {
	case e.Literal == UntypedFloat:
		x := math.Float64frombits(bits)
		bits = t.FloatBits(x)
		if math.IsInf(t.Float(bits), 0) && !math.IsInf(x, 0) {
			c.errorf(e.Pos, "%g does not fit in %s", x, t)
		}
		return bits
	case t.IsFloat() && negative:
		bits, _ = I2F.Eval(t, I64, bits, 0, 0)
		return bits
	case t == F32:
		return uint64(math.Float32bits(float32(bits)))
	case t == F64:
		return math.Float64bits(float64(bits))
	}
	// The bits that are dropped must be all zeros or all ones, so that ~0x80 is a byte.
	dropped := bits &^ t.Mask()
	if dropped != 0 && (!negative || dropped != ^t.Mask() || e.Literal == untypedNegated && t.Signed(bits) != int64(bits)) {
		text := strconv.FormatUint(bits, 10)
		if negative {
			text = strconv.FormatInt(int64(bits), 10)
		}
		c.errorf(e.Pos, "%s does not fit in %s", text, t)
	}
	return bits & t.Mask()
}

// fits settles an expression to want, and reports whether it then has that type.
func (c *checker) fits(id ExprID, want Type) bool { return compatible(c.settle(id, want), want) }

// mismatch reports that an expression, which what describes, does not have the type want.
func (c *checker) mismatch(id ExprID, want Type, what string, args ...any) *problem {
	e := &c.p.Exprs[id]
	return c.errorf(e.Pos, "%s must be %s, not %s%s", fmt.Sprintf(what, args...), want, e.Type, conversionHint(e.Type, want))
}

func (c *checker) expectWord(id ExprID, what string) {
	if !c.fits(id, I64) {
		c.mismatch(id, I64, "%s", what)
	}
}

func (c *checker) expectInteger(id ExprID, what string) Type {
	t := c.settle(id, Void)
	if t.IsFloatOrVector() {
		c.errorf(c.p.Exprs[id].Pos, "%s must be an integer, not %s", what, t)
		return Void
	}
	return t
}

// constant turns a typed expression into the constant that it always gives, if there is one.
func (c *checker) constant(id ExprID) (value uint64, ok bool) {
	e := &c.p.Exprs[id]
	if e.Kind != ExprOp {
		return e.Bits(), e.Kind == ExprConst
	} else if len(c.problems) > 0 {
		return 0, true // it may be ill-typed, and the module is refused anyway
	} else if c.isOnVectors(e) {
		return 0, false
	}
	var values [3]uint64
	for i, operand := range e.Operands() {
		values[i], ok = c.constant(operand)
		if !ok {
			return 0, false
		}
	}
	value, ok = e.Op.Eval(e.Type, c.p.Exprs[typedOperands(e)[0]].Type, values[0], values[1], values[2])
	if ok {
		e.becomeConst(e.Type, value, Typed)
	}
	return value, ok
}
