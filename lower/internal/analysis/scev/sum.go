package scev

import (
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/loops"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Term is value * factor * scale, where the factor is 0 for none or does not vary in the loop.
type Term struct {
	Value, Factor ssa.ID
	Scale         int64
}

// linearParts writes an operation as x + y + offset. The value of y is 0 if there is only x. A product of
// two values that are no constants gives them as the value and the factor of x.
func linearParts(f *ssa.Func, v *ssa.Value) (x, y Term, offset int64, ok bool) {
	x = Term{Value: v.Args[0], Scale: 1}
	switch v.Op {
	case ir.Add:
		y = Term{Value: v.Args[1], Scale: 1}
	case ir.Sub:
		y = Term{Value: v.Args[1], Scale: -1}
	case ir.Neg:
		x.Scale = -1
	case ir.Com:
		x.Scale, offset = -1, -1
	case ir.Shl:
		count, isConst := f.ConstBits(v.Args[1])
		x.Scale = 1 << (count % uint64(v.Type.Bits()))
		return x, y, 0, isConst
	case ir.Mul:
		k, isConst := f.ConstBits(v.Args[1])
		if isConst {
			x.Scale = v.Type.Signed(k)
		} else {
			x.Factor = v.Args[1]
		}
	default:
		return x, y, 0, false
	}
	return x, y, offset, true
}

// Extension is a word that holds a 32-bit number. The operand is the word itself if a 32-bit operation
// or induction variable gives it.
type Extension struct {
	Value, Operand ssa.ID
	Signed         bool
}

// ExtensionOf matches a word against an extension of 32 bits.
func ExtensionOf(f *ssa.Func, l *loops.Loop, id ssa.ID) (Extension, bool) {
	v := &f.Values[id]
	_, mask, isMasked := f.ConstOperand(id, ir.And, ir.I64)
	switch {
	case v.Op == ir.Sx && v.From == ir.I32 && v.Type == ir.I64:
		return Extension{id, v.Args[0], true}, true
	case isMasked && mask == ir.I32.Mask():
		return Extension{id, v.Args[0], false}, true
	case v.Op == ssa.Phi:
		c, ok := InductionOf(f, l, id)
		return Extension{id, id, false}, ok && c.Width == ir.I32
	}
	return Extension{id, id, false}, v.Op.IsLanguageOp() && v.Type == ir.I32
}

// Role says how the value of a term moves.
type Role uint8

// The roles.
const (
	Invariant Role = iota
	Induction
	Extended // a varying [Extension]
	Unknown
)

// Part is a term of a [Sum].
type Part struct {
	Term
	Role Role
}

// Sum is a value of a loop, written as a constant plus terms.
type Sum struct {
	Offset int64
	parts  [8]Part
	count  int
}

// Parts gives the terms.
func (s *Sum) Parts() []Part { return s.parts[:s.count] }

// maxDepth is how many operations deep a value is taken apart.
const maxDepth = 7

// Decompose writes a value as a sum that equals it in the bits of type t. It leaves whole each invariant, and
// each sum of varying values that is not affine.
func Decompose(f *ssa.Func, l *loops.Loop, id ssa.ID, t ir.Type) Sum {
	return (&Expander{Func: f, Loop: l}).decompose(id, t)
}

func (x *Expander) decompose(id ssa.ID, t ir.Type) Sum {
	d := decomposer{Expander: x, width: t}
	if !d.add(Term{Value: id, Scale: 1}, maxDepth) {
		return Sum{parts: [8]Part{{Term{Value: id, Scale: 1}, Unknown}}, count: 1}
	}
	return d.sum
}

type decomposer struct {
	*Expander
	width ir.Type
	sum   Sum
}

// add reports whether there was room for a term.
func (d *decomposer) add(t Term, depth int) bool {
	f := d.Func
	t.Value = f.Resolve(t.Value)
	k, isConst := f.ConstBits(t.Value)
	if isConst && t.Factor == 0 {
		d.sum.Offset += t.Scale * d.width.Signed(k)
		return true
	}
	fixed := d.invariant(t.Value)
	if fixed != 0 {
		t.Value = fixed
		return d.keep(t, Invariant)
	}
	c, isInduction := InductionOf(f, d.Loop, t.Value)
	if isInduction && c.Width.Size() >= d.width.Size() {
		return d.keep(t, Induction)
	}
	extension, isExtension := ExtensionOf(f, d.Loop, t.Value)
	switch {
	case isExtension && d.width == ir.I64:
		return d.keep(t, Extended)
	case depth == 0:
		return d.keep(t, Unknown)
	case isExtension && extension.Operand != t.Value: // it changes none of the bits that count
		t.Value = extension.Operand
		return d.add(t, depth-1)
	}
	return d.addOperands(t, depth)
}

func (d *decomposer) addOperands(t Term, depth int) bool {
	f := d.Func
	v := f.Values[t.Value]
	x, y, offset, isLinear := linearParts(f, &v)
	if !isLinear || t.Factor != 0 && (x.Factor != 0 || offset != 0) {
		return d.keep(t, Unknown)
	}
	if x.Factor != 0 {
		t.Factor = d.invariant(f.Resolve(x.Factor))
		if t.Factor == 0 {
			t.Factor, x.Value = d.invariant(f.Resolve(x.Value)), x.Factor
		}
		if t.Factor == 0 {
			return d.keep(t, Unknown)
		}
	}

	count, oldOffset := d.sum.count, d.sum.Offset
	d.sum.Offset += t.Scale * offset
	fits := d.add(Term{x.Value, t.Factor, t.Scale * x.Scale}, depth-1) &&
		(y.Value == 0 || d.add(Term{y.Value, t.Factor, t.Scale * y.Scale}, depth-1))
	varying, unknown := 0, false
	for _, part := range d.sum.parts[count:d.sum.count] {
		if part.Role != Invariant {
			varying++
		}
		unknown = unknown || part.Role == Unknown
	}
	if fits && (varying < 2 || !unknown) {
		return true
	}
	d.sum.count, d.sum.Offset = count, oldOffset
	if x.Factor != 0 {
		t.Factor = 0
	}
	return d.keep(t, Unknown)
}

func (d *decomposer) keep(t Term, role Role) bool {
	if d.sum.count == len(d.sum.parts) {
		return false
	}
	d.sum.parts[d.sum.count] = Part{t, role}
	d.sum.count++
	return true
}
