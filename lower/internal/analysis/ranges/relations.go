package ranges

import (
	"math"

	"github.com/cmmc/cmmc/internal/ir"
)

// Relation is a set of the ways in which two integers can compare, as signed and as unsigned.
type Relation uint8

// The outcomes, and the usual sets of them.
const (
	Equal      Relation = 1 << iota
	lessBelow           // less if signed, below if unsigned
	lessAbove           //
	moreBelow           //
	MoreAbove           //
	Unrelated  = Equal | Less | more
	Less, more = lessBelow | lessAbove, moreBelow | MoreAbove
	Below      = lessBelow | moreBelow
	above      = lessAbove | MoreAbove
)

// OfComparison gives the outcomes for which each comparison holds.
var OfComparison = [ir.NumOps]Relation{
	ir.Eq: Equal, ir.Ne: Less | more,
	ir.Lt: Less, ir.Le: Less | Equal, ir.Gt: more, ir.Ge: more | Equal,
	ir.LtU: Below, ir.LeU: Below | Equal, ir.GtU: above, ir.GeU: above | Equal,
}

// OfRelation gives the bounds of a comparison whose operands can compare only in the given ways.
func OfRelation(op ir.Op, possible Relation) Bounds {
	switch {
	case possible&OfComparison[op] == 0:
		return Exactly(0)
	case possible&^OfComparison[op] == 0:
		return Exactly(1)
	}
	return Boolean
}

// ImpliedBounds are those that `a op b` gives a.
func ImpliedBounds(op ir.Op, t ir.Type, a, b Bounds) Bounds {
	switch signed := op.IsSignedComparison(); {
	case signed && a.Fits(t):
		b = b.SignExtended(t)
	case a.May&^t.Mask() != 0:
		return Anything
	case !signed:
		b = b.ZeroExtended(t)
	case (op == ir.Gt || op == ir.Ge) && b.SignExtended(t).Low >= 0:
		return Between(b.SignExtended(t).Low, int64(t.Mask()>>1))
	default:
		return Anything
	}
	switch {
	case op == ir.Eq:
		return b
	case op == ir.Ne && b.Low == b.High && b.Low == a.Low:
		return Between(a.Low+1, a.High)
	case op == ir.Ne && b.Low == b.High && b.Low == a.High:
		return Between(a.Low, a.High-1)
	case op == ir.Lt:
		return Between(math.MinInt64, b.High-1)
	case op == ir.Le:
		return Between(math.MinInt64, b.High)
	case op == ir.LtU && b.Low >= 0:
		return Between(0, b.High-1)
	case op == ir.LeU && b.Low >= 0:
		return Between(0, b.High)
	case op == ir.Gt, op == ir.GtU && a.Low >= 0:
		return Between(b.Low+1, math.MaxInt64)
	case op == ir.Ge, op == ir.GeU && a.Low >= 0:
		return Between(b.Low, math.MaxInt64)
	}
	return Anything
}

// RelateBounds says how two values can compare at type t, by their bounds alone.
func RelateBounds(t ir.Type, a, b Bounds) Relation {
	possible := Unrelated
	if (a.Must&^b.May|b.Must&^a.May)&t.Mask() != 0 {
		possible &^= Equal
	}
	aLow, aHigh := a.ZeroExtended(t).Unsigned()
	bLow, bHigh := b.ZeroExtended(t).Unsigned()
	possible &= ordering(aLow, aHigh, bLow, bHigh, Below, above)
	a, b = a.SignExtended(t), b.SignExtended(t)
	possible &= ordering(a.Low, a.High, b.Low, b.High, Less, more)
	if a.Low >= 0 && b.Low >= 0 {
		possible &^= lessAbove | moreBelow
	}
	return possible
}

func ordering[T int64 | uint64](aLow, aHigh, bLow, bHigh T, under, over Relation) (possible Relation) {
	if aLow < bHigh {
		possible |= under
	}
	if aHigh > bLow {
		possible |= over
	}
	if aLow <= bHigh && aHigh >= bLow {
		possible |= Equal
	}
	return possible
}
