package ssa

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
)

// PhiType is the type of a phi that takes values of type t.
func PhiType(t ir.Type) ir.Type { return t.AtLeast(ir.I64) }

// IsBarrier reports whether v may touch any memory, move a base or let the collector run.
func (v *Value) IsBarrier() bool {
	return v.HasEffect() && v.Op != Store && v.Op != Prefetch && v.Op != Keep
}

// IsPure reports whether v may be computed anywhere that its operands are, if the rounding mode is the same.
func (f *Func) IsPure(v *Value) bool {
	return v.Op.IsLanguageOp() && !f.MayTrap(v) || v.Op == TableAddress
}

// OperandType is the type at which an operation of package ir reads its first operand.
func (v *Value) OperandType() ir.Type {
	if v.Op.IsCondition() || v.Op.IsConversion() {
		return v.From
	}
	return v.Type
}

// ConstOperand matches id against `x op constant` at type t.
func (f *Func) ConstOperand(id ID, op ir.Op, t ir.Type) (x ID, k uint64, ok bool) {
	v := &f.Values[id]
	if v.Op != op || v.Type != t {
		return 0, 0, false
	}
	k, ok = f.ConstBits(v.Args[1])
	return v.Args[0], k, ok
}

// IsSameOperation reports whether two values apply one operation of the language, and differ at most in their first two operands.
func (v *Value) IsSameOperation(other *Value) bool {
	return v.Op.IsLanguageOp() && v.Op == other.Op && v.Type == other.Type && v.From == other.From && v.Args[2] == other.Args[2]
}

// OrderedChoice is a selection `X if X Op Y, else Other`, on integers of a width. It is a minimum or a maximum if Y is Other.
type OrderedChoice struct {
	Op          ir.Op
	Width       ir.Type
	X, Y, Other ID
}

// AsOrderedChoice matches a selection of the first operand of its own comparison.
func (f *Func) AsOrderedChoice(v *Value) (c OrderedChoice, ok bool) {
	if v.Op != ir.Select || !f.Values[v.Args[0]].Op.IsIntegerOrdering() {
		return c, false
	}
	test, yes, no := &f.Values[v.Args[0]], v.Args[1], v.Args[2]
	if test.Args[0] == no {
		return OrderedChoice{test.Op.Negated(), test.From, no, test.Args[1], yes}, true
	}
	return OrderedChoice{test.Op, test.From, yes, test.Args[1], no}, test.Args[0] == yes
}

// OtherOf is the one of x and y that is not `known`, or 0 if neither is that.
func OtherOf(x, y, known ID) ID {
	switch known {
	case x:
		return y
	case y:
		return x
	}
	return 0
}

// SamePlace reports whether two accesses have the same address operand, offset and type.
func (v *Value) SamePlace(other *Value) bool {
	return v.Address() == other.Address() && v.Aux == other.Aux && v.From == other.From && v.Base == other.Base
}

// Contents is the value that an access has read or written.
func (f *Func) Contents(access ID) ID {
	if v := &f.Values[access]; v.Op == Store {
		return v.Args[0]
	}
	return access
}

// HoldsOwnType reports whether an access is anything but a store of a float that has another width.
func (f *Func) HoldsOwnType(access *Value) bool {
	return access.Op == Load || !access.From.IsFloatOrVector() || f.Values[access.Args[0]].Type == access.From
}

// IsReadFrom reports whether a value is computed from another by a few loads and operations.
func (f *Func) IsReadFrom(id, source ID, depth int) bool {
	v := &f.Values[id]
	return id == source || depth > 0 && (v.Op.IsLanguageOp() || v.Op == Load) &&
		slices.ContainsFunc(f.Args(v), func(arg ID) bool { return f.IsReadFrom(arg, source, depth-1) })
}
