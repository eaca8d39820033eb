package ir

// Op is an operation with one result and no effect, except that a division can trap.
type Op uint8

// Unless a comment says otherwise, the operands and the result have one type. The predicates in this file
// test for ranges of these, so a new one goes among those of its kind. It also needs a row in op_table.go,
// and its meaning in eval.go.
const (
	NoOp Op = iota

	Add
	Sub
	Mul
	MulHi  // upper half of the signed product
	MulHiU // upper half of the unsigned product
	Neg
	And
	Or
	Xor
	Com
	Quot
	Rem
	DivU
	ModU
	DivWide // (high, low, divisor) of I64: the low word of the unsigned quotient

	// The count has any integer type and is taken modulo the width.
	Shl
	ShrL
	ShrA
	RotL
	RotR

	// Conditions give an I64 that is 0 or 1.
	Eq
	Ne
	Lt
	Le
	Gt
	Ge
	LtU
	LeU
	GtU
	GeU
	AddOverflows // signed, as are the next two
	SubOverflows
	MulOverflows
	FEq
	FNe
	FLt
	FLe
	FGt
	FGe

	FAdd
	FSub
	FMul
	FQuot
	FNeg
	FAbs
	FSqrt
	FMA // a*b + c, rounded once
	FFloor
	FCeil
	FTrunc
	FRound // to nearest, ties to even
	FMSub  // a*b - c, rounded once, as are the next two
	FNMAdd // -a*b + c
	FNMSub // -a*b - c
	FMin   // a if it is less than b, and otherwise b
	FMax   // a if it is greater than b, and otherwise b

	// Conversions go from the operand's type to the expression's.
	Lobits
	Zx
	Sx
	F2F
	F2I
	I2F
	Bitcast // between an integer and a float of one width

	// These give an I64 whatever the operand's width. Clz and Ctz of 0 give the width.
	Popcnt
	Clz
	Ctz
	Pdep
	Pext

	Bswap
	Bitrev
	Select // (condition, a, b): a if the condition, an integer of any width, is not 0

	NumOps
)

// IsLanguageOp reports whether op is one of this package, and not one that a later stage adds.
func (op Op) IsLanguageOp() bool { return op < NumOps }

// IsIntegerArithmetic reports whether op is arithmetic, logic or a shift, on integers.
func (op Op) IsIntegerArithmetic() bool { return Add <= op && op <= RotR }

// CountsOrPacksBits reports whether op gives an I64 from the bits of an integer of any width.
func (op Op) CountsOrPacksBits() bool { return Popcnt <= op && op <= Pext }

// IsFloatArithmetic reports whether op gives a float from floats of the same type.
func (op Op) IsFloatArithmetic() bool { return FAdd <= op && op <= FMax }

// IsConversion reports whether op gives its operand's value, or bits, as another type.
func (op Op) IsConversion() bool { return Lobits <= op && op <= Bitcast }

// IsCondition reports whether op gives a truth value.
func (op Op) IsCondition() bool { return Eq <= op && op <= FGe }

// IsComparison reports whether op compares integers.
func (op Op) IsComparison() bool { return Eq <= op && op <= GeU }

// IsDivision reports whether op traps when its last operand is 0.
func (op Op) IsDivision() bool { return Quot <= op && op <= DivWide }

// IsOverflow reports whether op asks if signed arithmetic overflows.
func (op Op) IsOverflow() bool { return AddOverflows <= op && op <= MulOverflows }

// IsSignedComparison reports whether op orders signed integers.
func (op Op) IsSignedComparison() bool { return Lt <= op && op <= Ge }

// IsUnsignedComparison reports whether op orders unsigned integers.
func (op Op) IsUnsignedComparison() bool { return LtU <= op && op <= GeU }

// IsIntegerOrdering reports whether op asks which of two integers is the greater.
func (op Op) IsIntegerOrdering() bool { return op.IsSignedComparison() || op.IsUnsignedComparison() }

// IsOrdering reports whether op asks which of two integers or floats is the greater.
func (op Op) IsOrdering() bool {
	return op.IsIntegerOrdering() || op == FLt || op == FLe || op == FGt || op == FGe
}

// IsShiftOrRotation reports whether op takes a count as its second operand.
func (op Op) IsShiftOrRotation() bool { return Shl <= op && op <= RotR }

// IsBitwise reports whether op is And, Or or Xor.
func (op Op) IsBitwise() bool { return op == And || op == Or || op == Xor }
