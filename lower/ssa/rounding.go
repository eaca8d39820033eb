package ssa

import (
	"math"
	"math/big"
	"slices"

	"github.com/cmmc/cmmc/cmm"
)

// Rounds reports whether the result of v can depend on the rounding mode.
func (v *Value) Rounds() bool { return rounds(v.Op, v.Type, v.From) }

func rounds(op cmm.Op, result, operand cmm.Type) bool {
	switch op {
	case cmm.FAdd, cmm.FSub, cmm.FMul, cmm.FQuot, cmm.FSqrt, cmm.FMA, cmm.FMSub, cmm.FNMAdd, cmm.FNMSub:
		return true
	case cmm.F2F, cmm.I2F:
		return result == cmm.F32 || operand.Size() == cmm.WordSize
	}
	return false
}

// Fold is [cmm.Op.Eval] for a compiler. It also fails if the result depends on a rounding mode that
// the program may have changed.
func (f *Func) Fold(op cmm.Op, result, operand cmm.Type, a, b, c uint64) (uint64, bool) {
	value, ok := op.Eval(result, operand, a, b, c)
	if f.RoundsToNearest || !rounds(op, result, operand) {
		return value, ok
	}
	if op == cmm.I2F {
		return value, new(big.Float).SetInt64(operand.Signed(a)).Cmp(big.NewFloat(result.Float(value))) == 0
	}
	operands := []float64{operand.Float(a), operand.Float(b), operand.Float(c)}
	return value, isExact(op, result.Float(value), operands[:op.Arity()])
}

// isExact reports whether an operation gives the same result in every rounding mode.
func isExact(op cmm.Op, result float64, operands []float64) bool {
	isSpecial := func(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) }
	if math.IsNaN(result) || slices.ContainsFunc(operands, isSpecial) || op == cmm.FQuot && operands[1] == 0 {
		return true
	}
	if math.IsInf(result, 0) {
		return false
	}
	var x [3]big.Rat
	for i, operand := range operands {
		x[i].SetFloat64(operand)
	}
	got, exact := new(big.Rat).SetFloat64(result), &x[0]
	switch op {
	case cmm.FMul:
		return got.Cmp(exact.Mul(exact, &x[1])) == 0
	case cmm.FQuot:
		return got.Cmp(exact.Quo(exact, &x[1])) == 0
	case cmm.FSqrt:
		return got.Mul(got, got).Cmp(exact) == 0
	case cmm.F2F:
		return got.Cmp(exact) == 0
	case cmm.FAdd:
		exact.Add(exact, &x[1])
	case cmm.FSub:
		exact.Sub(exact, &x[1])
	default:
		exact.Mul(exact, &x[1])
		if op == cmm.FNMAdd || op == cmm.FNMSub {
			exact.Neg(exact)
		}
		if op == cmm.FMSub || op == cmm.FNMSub {
			x[2].Neg(&x[2])
		}
		exact.Add(exact, &x[2])
	}
	return result != 0 && got.Cmp(exact) == 0 // the sign of a sum that cancels follows the mode
}
