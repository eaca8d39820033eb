package ssa

import (
	"math"
	"math/big"
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
)

// Rounds reports whether the result of v can depend on the rounding mode.
func (v *Value) Rounds() bool {
	if op, _ := v.LaneOp(); v.Op == Lanes {
		return op.Rounds(v.From)
	}
	return rounds(v.Op, v.Type, v.From)
}

func rounds(op ir.Op, result, operand ir.Type) bool {
	switch op {
	case ir.FAdd, ir.FSub, ir.FMul, ir.FQuot, ir.FSqrt, ir.FMA, ir.FMSub, ir.FNMAdd, ir.FNMSub:
		return true
	case ir.F2F, ir.I2F:
		return result == ir.F32 || operand.Size() == ir.WordSize
	}
	return false
}

// Fold is [ir.Op.Eval] for a compiler. It also fails if the result depends on a rounding mode that
// the program may have changed.
func (f *Func) Fold(op ir.Op, result, operand ir.Type, a, b, c uint64) (uint64, bool) {
	value, ok := op.Eval(result, operand, a, b, c)
	if f.RoundsToNearest || !rounds(op, result, operand) {
		return value, ok
	}
	if op == ir.I2F {
		return value, new(big.Float).SetInt64(operand.Signed(a)).Cmp(big.NewFloat(result.Float(value))) == 0
	}
	operands := []float64{operand.Float(a), operand.Float(b), operand.Float(c)}
	return value, isExact(op, result.Float(value), operands[:op.Arity()])
}

// isExact reports whether an operation gives the same result in every rounding mode.
func isExact(op ir.Op, result float64, operands []float64) bool {
	isSpecial := func(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) }
	if math.IsNaN(result) || slices.ContainsFunc(operands, isSpecial) || op == ir.FQuot && operands[1] == 0 {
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
	case ir.FMul:
		return got.Cmp(exact.Mul(exact, &x[1])) == 0
	case ir.FQuot:
		return got.Cmp(exact.Quo(exact, &x[1])) == 0
	case ir.FSqrt:
		return got.Mul(got, got).Cmp(exact) == 0
	case ir.F2F:
		return got.Cmp(exact) == 0
	case ir.FAdd:
		exact.Add(exact, &x[1])
	case ir.FSub:
		exact.Sub(exact, &x[1])
	default:
		exact.Mul(exact, &x[1])
		if op == ir.FNMAdd || op == ir.FNMSub {
			exact.Neg(exact)
		}
		if op == ir.FMSub || op == ir.FNMSub {
			x[2].Neg(&x[2])
		}
		exact.Add(exact, &x[2])
	}
	return result != 0 && got.Cmp(exact) == 0 // the sign of a sum that cancels follows the mode
}
