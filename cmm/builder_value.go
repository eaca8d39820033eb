package cmm

// Value is an operand: a constant, an address, a variable, a register or the result of an operation.
//
// An operation happens where it is built, and its Value keeps the result. A variable or register is
// read each time it is used. Constants and registers suit any procedure, addresses any procedure of
// their module, and the rest only their own.
type Value struct {
	module   *Builder
	proc     *ProcBuilder
	byValue  *CStruct
	leaf     Expr
	variable bool
	guess    Likelihood
	hint     Hint
}

// Int is an integer that takes its type from where it is used, and is otherwise an I64.
func Int(n int64) Value { return literal(I64, uint64(n), untypedSigned) }

// Float is a number that takes its float type from where it is used, and is otherwise an F64.
func Float(x float64) Value { return literal(F64, F64.FloatBits(x), UntypedFloat) }

// Const is the constant of type t that has the given bits.
func Const(t Type, bits uint64) Value { return literal(t, bits, Typed) }

func literal(t Type, bits uint64, form Literal) (v Value) {
	v.leaf.Kind, v.leaf.Type, v.leaf.Literal, v.leaf.Args[0], v.leaf.Args[1] = ExprConst, t, form, ExprID(bits), ExprID(bits>>32)
	return v
}

// Register is a global register, to read or to [ProcBuilder.Set]. A word register that is copied to
// a GCPtr variable is what text calls Pn.
func Register(r Reg) Value { return Value{leaf: RegExpr(r.Type(), r), variable: true} }

// Type is the type of v.
func (v Value) Type() Type { return v.leaf.Type }

// Guess marks a condition as Likely or Unlikely to hold.
func (v Value) Guess(guess Likelihood) Value {
	v.guess = guess
	return v
}

// Hint marks an argument of a C call as a pointer or as signed.
func (v Value) Hint(hint Hint) Value {
	v.hint = hint
	return v
}

// ByValue marks an argument of a C call as the address of a struct, which is passed by value.
func (v Value) ByValue(s *CStruct) Value {
	v.byValue = s
	return v
}

// usable reports whether v can be an operand in f, or in data if f is nil.
func (b *Builder) usable(v *Value, f *ProcBuilder) bool {
	switch {
	case v.leaf.Kind == 0:
		b.failf("the zero Value is not an operand")
	case v.module != nil && v.module != b:
		b.failf("the value belongs to another Builder")
	case v.proc != nil && v.proc != f:
		b.failf("the value belongs to the procedure '%s'", v.proc.name)
	case v.leaf.Kind == ExprReg && v.leaf.Reg() >= NumRegs:
		b.failf("Reg(%d) is not a register", uint8(v.leaf.Reg()))
	case v.guess < Unlikely || v.guess > Likely || v.hint > HintSigned:
		b.failf("the value has an unknown guess or hint")
	}
	return b.requireType(v.leaf.Type)
}
