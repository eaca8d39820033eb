package cmm

import "github.com/cmmc/cmmc/internal/ir"

// Op is an operation, for [ProcBuilder.Op] and [ProcBuilder.Convert]. docs/operations.md defines each.
type Op = ir.Op

// The operations.
const (
	Add     = ir.Add
	Sub     = ir.Sub
	Mul     = ir.Mul
	MulHi   = ir.MulHi  // upper half of the signed product
	MulHiU  = ir.MulHiU // upper half of the unsigned product
	Neg     = ir.Neg
	And     = ir.And
	Or      = ir.Or
	Xor     = ir.Xor
	Com     = ir.Com
	Quot    = ir.Quot
	Rem     = ir.Rem
	DivU    = ir.DivU
	ModU    = ir.ModU
	DivWide = ir.DivWide // (high, low, divisor) of I64: the low word of the unsigned quotient

	// The count has any integer type and is taken modulo the width.
	Shl  = ir.Shl
	ShrL = ir.ShrL
	ShrA = ir.ShrA
	RotL = ir.RotL
	RotR = ir.RotR

	// Conditions give an I64 that is 0 or 1.
	Eq           = ir.Eq
	Ne           = ir.Ne
	Lt           = ir.Lt
	Le           = ir.Le
	Gt           = ir.Gt
	Ge           = ir.Ge
	LtU          = ir.LtU
	LeU          = ir.LeU
	GtU          = ir.GtU
	GeU          = ir.GeU
	AddOverflows = ir.AddOverflows // signed, as are the next two
	SubOverflows = ir.SubOverflows
	MulOverflows = ir.MulOverflows
	FEq          = ir.FEq
	FNe          = ir.FNe
	FLt          = ir.FLt
	FLe          = ir.FLe
	FGt          = ir.FGt
	FGe          = ir.FGe

	FAdd   = ir.FAdd
	FSub   = ir.FSub
	FMul   = ir.FMul
	FQuot  = ir.FQuot
	FNeg   = ir.FNeg
	FAbs   = ir.FAbs
	FSqrt  = ir.FSqrt
	FMA    = ir.FMA // a*b + c, rounded once
	FFloor = ir.FFloor
	FCeil  = ir.FCeil
	FTrunc = ir.FTrunc
	FRound = ir.FRound // to nearest, ties to even
	FMSub  = ir.FMSub  // a*b - c, rounded once, as are the next two
	FNMAdd = ir.FNMAdd // -a*b + c
	FNMSub = ir.FNMSub // -a*b - c
	FMin   = ir.FMin   // a if it is less than b, and otherwise b
	FMax   = ir.FMax   // a if it is greater than b, and otherwise b

	// Conversions go from the operand's type to the expression's.
	Lobits  = ir.Lobits
	Zx      = ir.Zx
	Sx      = ir.Sx
	F2F     = ir.F2F
	F2I     = ir.F2I
	I2F     = ir.I2F
	Bitcast = ir.Bitcast // between an integer and a float of one width

	// These give an I64 whatever the operand's width. Clz and Ctz of 0 give the width.
	Popcnt = ir.Popcnt
	Clz    = ir.Clz
	Ctz    = ir.Ctz
	Pdep   = ir.Pdep
	Pext   = ir.Pext

	Bswap  = ir.Bswap
	Bitrev = ir.Bitrev
	Select = ir.Select // (condition, a, b): a if the condition, an integer of any width, is not 0
)
