// Package scev (scalar evolution) says how values change from one iteration of a loop to the next.
//
// An induction variable is a phi to which each iteration adds the same. A value is affine in a loop if it is
// a sum of multiples of those and of invariants, and it then follows an add recurrence: start + step * iteration.
// In `for i := 0; i < n; i++`, the address a + 8*i + 16 starts at a + 16 and steps by 8.
//
// [Decompose] takes a value apart, [EvolutionOf] classifies it, and an [Expander] emits its start and step.
// [CountedLoopOf] finds the test that ends a loop, from which its iterations can be counted.
package scev

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/loops"
	"github.com/cmmc/cmmc/lower/internal/analysis/ranges"
	"github.com/cmmc/cmmc/lower/ssa"
)

// InductionVariable is a phi of a loop's header to which each iteration adds the same.
type InductionVariable struct {
	Phi, Start, Next, Step ssa.ID
	Width                  ir.Type
}

// InductionOf reports whether a value is an induction variable of l.
func InductionOf(f *ssa.Func, l *loops.Loop, id ssa.ID) (InductionVariable, bool) {
	v := &f.Values[id]
	if v.Op != ssa.Phi || v.Block != l.Header {
		return InductionVariable{}, false
	}
	c := InductionVariable{Phi: id}
	for i, arg := range f.Args(v) {
		switch {
		case f.Blocks[l.Header].Preds[i] == l.Preheader:
			c.Start = arg
		case !l.Contains(&f.Blocks[f.Blocks[l.Header].Preds[i]]): // an edge from a vector loop
		case c.Next != 0 && c.Next != arg:
			return c, false
		default:
			c.Next = arg
		}
	}
	switch next := &f.Values[c.Next]; {
	case next.Op == ir.Add && next.Args[0] == id:
		c.Step, c.Width = next.Args[1], next.Type
	case next.Op == ir.Add && next.Args[1] == id:
		c.Step, c.Width = next.Args[0], next.Type
	default:
		return c, false
	}
	return c, !l.Varies(f, c.Step)
}

// ConstantStep is the step, or 0 if that is no constant of 32 bits.
func (c *InductionVariable) ConstantStep(f *ssa.Func) int64 {
	step, isConst := f.ConstBits(c.Step)
	if !isConst || !ranges.FitsInt32(c.Width.Signed(step)) {
		return 0
	}
	return c.Width.Signed(step)
}

// ConstantInductionOf is InductionOf with its constant step, which is 0 for any other value.
func ConstantInductionOf(f *ssa.Func, l *loops.Loop, id ssa.ID) (InductionVariable, int64) {
	c, ok := InductionOf(f, l, id)
	if !ok {
		return c, 0
	}
	return c, c.ConstantStep(f)
}

// NewInduction adds a word to l, which steps at the end of its one latch.
func NewInduction(f *ssa.Func, l *loops.Loop, start, step ssa.ID) InductionVariable {
	next := f.Append(l.Latch, ssa.Value{Op: ir.Add, Type: ir.I64, Stmt: f.Blocks[l.Latch].Stmt})
	phi := l.NewPhi(f, ir.I64, start, next)
	f.Values[next].Args = [3]ssa.ID{phi, step}
	return InductionVariable{phi, start, next, step, ir.I64}
}

// IsPassedOn reports whether a variable only takes over the value that another had an iteration earlier.
func IsPassedOn(f *ssa.Func, l *loops.Loop, phi ssa.ID) bool {
	return slices.ContainsFunc(f.Args(&f.Values[phi]), func(arg ssa.ID) bool {
		return f.Values[arg].Op == ssa.Phi && f.Values[arg].Block == l.Header
	})
}

// IsSteady reports whether a value is the same on every iteration, as long as memory is.
func IsSteady(f *ssa.Func, l *loops.Loop, id ssa.ID) bool { return isSteady(f, l, id, maxDepth) }

func isSteady(f *ssa.Func, l *loops.Loop, id ssa.ID, depth int) bool {
	id = f.Resolve(id)
	if !l.Varies(f, id) {
		return true
	}
	v := &f.Values[id]
	return depth > 0 && (v.Op.IsLanguageOp() || v.Op == ssa.Load || v.Op == ssa.ToWord) &&
		!slices.ContainsFunc(f.Args(v), func(arg ssa.ID) bool { return !isSteady(f, l, arg, depth-1) })
}
