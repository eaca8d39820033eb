package scev

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/loops"
	"github.com/cmmc/cmmc/lower/ssa"
)

// AddRec is a value that is Start on the first iteration of a loop, and grows by Step on each. The step is 0
// for one that does not move.
type AddRec struct{ Start, Step ssa.ID }

// Expander emits add recurrences in the preheader of a loop.
type Expander struct {
	Func *ssa.Func
	Loop *loops.Loop

	// Hoist, if set, may compute in the preheader a value of the loop that it can keep from changing. It
	// gives 0 for the others.
	Hoist func(ssa.ID) ssa.ID
	// Extend, if set, may give the recurrence of a 32-bit value as a word, and must then see that it
	// does not wrap.
	Extend func(Extension) (AddRec, bool)
}

// invariant gives a value from before the loop that equals one on every iteration, or 0.
func (x *Expander) invariant(id ssa.ID) ssa.ID {
	switch {
	case !x.Loop.Varies(x.Func, id):
		return id
	case x.Hoist != nil:
		return x.Hoist(id)
	}
	return 0
}

// AddRecOf gives two words that describe the bits of type t of a value. For 32 bits, they are computed as if
// the operands were signed and nothing wrapped.
func (x *Expander) AddRecOf(id ssa.ID, t ir.Type) (AddRec, bool) {
	f, preheader := x.Func, x.Loop.Preheader
	sum := x.decompose(id, t)
	if slices.ContainsFunc(sum.Parts(), func(p Part) bool { return p.Role == Unknown || p.Role == Extended && x.Extend == nil }) {
		return AddRec{}, false
	}
	var starts, steps []Term
	for _, part := range sum.Parts() {
		var r AddRec
		switch part.Role {
		case Induction:
			c, _ := InductionOf(f, x.Loop, part.Value)
			r = AddRec{x.Extended(c.Start, t, true), x.Extended(c.Step, t, true)}
		case Extended:
			extension, _ := ExtensionOf(f, x.Loop, part.Value)
			extended, ok := x.Extend(extension)
			if !ok {
				return r, false
			}
			r = extended
		default:
			r.Start = x.Extended(part.Value, t, true)
		}
		factor := x.Extended(part.Factor, t, true)
		starts = append(starts, Term{r.Start, factor, part.Scale})
		if r.Step != 0 {
			steps = append(steps, Term{r.Step, factor, part.Scale})
		}
	}
	r := AddRec{Start: EmitSum(f, preheader, starts, sum.Offset)}
	if len(steps) > 0 {
		r.Step = EmitSum(f, preheader, steps, 0)
	}
	return r, true
}

// Extended is the word that holds the same number as the low bits of a value from before the loop.
func (x *Expander) Extended(id ssa.ID, from ir.Type, signed bool) ssa.ID {
	f := x.Func
	if from == ir.I64 || id == 0 {
		return id
	}
	switch k, isConst := f.ConstBits(id); {
	case isConst && signed:
		return f.Int(uint64(from.Signed(k)))
	case isConst:
		return f.Int(k & from.Mask())
	case signed:
		return f.EmitExtension(x.Loop.Preheader, id)
	}
	return f.Emit(x.Loop.Preheader, ir.And, ir.I64, id, f.Int(from.Mask()))
}

// Iteration is a number of iterations of a loop, and perhaps of one within it.
type Iteration struct {
	Loop  *loops.Loop
	Count ssa.ID
	Inner *Iteration
}

// Emit computes what a pure function of induction variables is after those iterations.
func (at *Iteration) Emit(w ssa.Words, id ssa.ID) ssa.ID {
	f := w.Func
	if !at.Loop.Varies(f, id) {
		return id
	}
	for level := at; level != nil; level = level.Inner {
		c, ok := InductionOf(f, level.Loop, id)
		if !ok {
			continue
		}
		start := at.Emit(w, c.Start)
		if level.Count == f.Int(0) {
			return start
		}
		return f.Emit(w.Block, ir.Add, c.Width, start, f.Emit(w.Block, ir.Mul, c.Width, level.Count, c.Step))
	}
	v := f.Values[id]
	for i, arg := range f.Args(&v) {
		v.Args[i] = at.Emit(w, arg)
	}
	return f.Append(w.Block, v)
}

// EmitValueAfter is [Iteration.Emit] for one loop.
func EmitValueAfter(w ssa.Words, l *loops.Loop, id, iterations ssa.ID) ssa.ID {
	return (&Iteration{Loop: l, Count: iterations}).Emit(w, id)
}

// CanExpand reports whether EmitValueAfter can compute a value.
func CanExpand(f *ssa.Func, l *loops.Loop, id ssa.ID, depth int) bool {
	_, isInduction := InductionOf(f, l, id)
	if isInduction || !l.Varies(f, id) {
		return true
	}
	v := &f.Values[id]
	return depth > 0 && f.IsPure(v) &&
		!slices.ContainsFunc(f.Args(v), func(arg ssa.ID) bool { return !CanExpand(f, l, arg, depth-1) })
}

// EmitLinear computes a word at the end of a block.
func EmitLinear(f *ssa.Func, b ssa.BlockID, s *Linear) ssa.ID {
	var terms []Term
	for _, m := range s.Multiples {
		if m.scale != 0 {
			terms = append(terms, Term{Value: m.Value, Scale: m.scale})
		}
	}
	return EmitSum(f, b, terms, s.Offset)
}

// EmitProduct computes a term at the end of a block.
func EmitProduct(f *ssa.Func, b ssa.BlockID, t Term) ssa.ID {
	if t.Factor != 0 {
		t.Value = f.Emit(b, ir.Mul, ir.I64, t.Value, t.Factor)
	}
	if t.Scale != 1 {
		t.Value = f.Emit(b, ir.Mul, ir.I64, t.Value, f.Int(uint64(t.Scale)))
	}
	return t.Value
}

// EmitSum adds the constants last, so that sums which differ only in them share the rest.
func EmitSum(f *ssa.Func, b ssa.BlockID, terms []Term, offset int64) ssa.ID {
	total := ssa.ID(0)
	for _, t := range terms {
		k, isConst := f.ConstBits(t.Value)
		switch {
		case isConst && (t.Factor == 0 || k == 0):
			offset += t.Scale * int64(k)
		case total == 0:
			total = EmitProduct(f, b, t)
		default:
			total = f.Emit(b, ir.Add, ir.I64, total, EmitProduct(f, b, t))
		}
	}
	switch {
	case total == 0:
		return f.Int(uint64(offset))
	case offset == 0:
		return total
	}
	return f.Emit(b, ir.Add, ir.I64, total, f.Int(uint64(offset)))
}
