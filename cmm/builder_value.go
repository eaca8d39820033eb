package cmm

import (
	"cmp"
	"reflect"

	"github.com/cmmc/cmmc/internal/ir"
)

// Value is an operand: a constant, an address, a variable, a register or the result of an operation.
//
// An operation happens where it is built, and its Value keeps the result. A variable or register is
// read each time it is used. Constants and registers suit any procedure, addresses any procedure of
// their module, and the rest only their own.
type Value struct { // with no more than four fields at each level, which Go keeps in registers
	owner   *owner
	marks   *marks
	payload uint64 // as in an Expr; a result for an ExprOp or for a local that is no variable, and for an ExprSymbol an offset in its top half
	form    form
}

type form struct {
	kind     ir.ExprKind
	typ      Type
	literal  ir.Literal
	variable bool
}

// owner is where a Value may be used: in a module, and if proc is set, only there.
type owner struct {
	module *Builder
	proc   *ProcBuilder
}

// marks are what few values have. They never change.
type marks struct {
	guess    Likelihood
	hint     Hint
	byValue  *CStruct
	isLength bool         // of a slice, and so not negative
	element  reflect.Type // of the slice whose two words share these marks
	misuse   string       // why the value is none
}

// Int is an integer that takes its type from where it is used, and is otherwise an I64.
func Int(n int64) Value { return literal(I64, uint64(n), ir.UntypedSigned) }

// Float is a number that takes its float type from where it is used, and is otherwise an F64.
func Float(x float64) Value { return literal(F64, F64.FloatBits(x), ir.UntypedFloat) }

// Const is the constant of type t that has the given bits.
func Const(t Type, bits uint64) Value { return literal(t, bits, ir.Typed) }

func literal(t Type, bits uint64, written ir.Literal) Value {
	return Value{payload: bits, form: form{kind: ir.ExprConst, typ: t, literal: written}}
}

// Register is a global register, to read or to [ProcBuilder.Set]. A word register that is copied to
// a GCPtr variable is what text calls Pn.
func Register(r Reg) Value {
	return Value{payload: uint64(r), form: form{kind: ir.ExprReg, typ: r.Type(), variable: true}}
}

// Type is the type of v.
func (v Value) Type() Type { return v.form.typ }

// Plus is the address of a symbol plus some bytes. Like the symbol, it suits data and any procedure.
// For any other v, or past the range of an int32 in all, it is refused where it is used.
func (v Value) Plus(offset int32) Value {
	total := v.offset() + int64(offset)
	switch {
	case v.form.kind == 0:
		return v
	case v.form.kind != ir.ExprSymbol:
		return Value{marks: &marks{misuse: "Plus needs the address of a symbol; add to any other value with Op(Add, ...)"}}
	case total != int64(int32(total)):
		return Value{marks: &marks{misuse: "the offsets of Plus do not fit in 32 bits"}}
	}
	v.payload += uint64(offset) << 32
	return v
}

func (v Value) isUntyped() bool     { return v.form.kind == ir.ExprConst && v.form.literal != ir.Typed }
func (v Value) offset() int64       { return int64(v.payload) >> 32 }
func (v Value) local() ir.LocalID   { return ir.LocalID(v.payload) }
func (v Value) symbol() ir.SymbolID { return ir.SymbolID(v.payload) }

// builtAt makes a local the result that has a value from a place on.
func (v Value) builtAt(place int32) Value {
	v.payload = result{ir.ExprID(v.local()), place}.payload()
	return v
}

// fill makes e read v, which is no result.
func (v *Value) fill(e *ir.Expr) {
	e.Kind, e.Type, e.Literal, e.Args[0], e.Args[1] = v.form.kind, v.form.typ, v.form.literal, ir.ExprID(v.payload), ir.ExprID(v.payload>>32)
}

func (v Value) marked() marks {
	if v.marks == nil {
		return marks{}
	}
	return *v.marks
}

// Guess marks a condition as Likely or Unlikely to hold.
func (v Value) Guess(guess Likelihood) Value {
	v.marks = new(v.marked())
	v.marks.guess = guess
	return v
}

// Hint marks an argument of a C call as a pointer or as signed.
func (v Value) Hint(hint Hint) Value {
	v.marks = new(v.marked())
	v.marks.hint = hint
	return v
}

// ByValue marks an argument of a C call as the address of a struct or union, which is passed by value.
func (v Value) ByValue(s *CStruct) Value {
	v.marks = new(v.marked())
	v.marks.byValue = s
	return v
}

// usable reports whether v can be an operand in f, or in data if f is nil.
func (b *Builder) usable(v *Value, f *ProcBuilder) bool {
	switch owner, marks := v.owner, v.marks; {
	case v.form.kind == 0:
		b.failf("%s", cmp.Or(v.marked().misuse, "the zero Value is not an operand"))
	case owner != nil && owner.module != b:
		b.failf("the value belongs to another Builder")
	case owner != nil && owner.proc != nil && owner.proc != f:
		b.failf("the value belongs to the procedure '%s'", owner.proc.name)
	case v.form.kind == ir.ExprReg && Reg(v.payload) >= ir.NumRegs:
		b.failf("Reg(%d) is not a register", v.payload)
	case marks != nil && (marks.guess < Unlikely || marks.guess > Likely || marks.hint > HintSigned):
		b.failf("the value has an unknown guess or hint")
	case v.form.kind == ir.ExprConst && v.form.typ.IsVector() && v.form.typ.CanBeHeld():
		b.failf("Const makes a scalar; make a vector with Vector")
	case !v.form.typ.Valid():
		b.requireType(v.form.typ)
	}
	return b.err == nil
}
