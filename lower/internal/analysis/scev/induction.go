// Package scev (scalar evolution) says how values change from one iteration of a loop to the next: it finds
// induction variables, iteration counts and linear forms of addresses, and emits code that computes them.
package scev

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/loops"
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
	next := &f.Values[c.Next]
	if next.Op != ir.Add || next.Args[0] != id && next.Args[1] != id {
		return c, false
	}
	c.Step, c.Width = next.Args[0]^next.Args[1]^id, next.Type
	return c, !l.Varies(f, c.Step)
}

// NewInduction adds a word to l, which steps at the end of its one latch.
func NewInduction(f *ssa.Func, l *loops.Loop, start, step ssa.ID) InductionVariable {
	next := f.Append(l.Latch, ssa.Value{Op: ir.Add, Type: ir.I64, Stmt: f.Blocks[l.Latch].Stmt})
	phi := l.NewPhi(f, ir.I64, start, next)
	f.Values[next].Args = [3]ssa.ID{phi, step}
	return InductionVariable{phi, start, next, step, ir.I64}
}

// CountedLoop goes round again while `counter + lead` compares by op with a limit that does not vary.
type CountedLoop struct {
	InductionVariable
	Op           ir.Op
	Limit        ssa.ID
	Stride, Lead int64
	Measured     float32 // the mean number of iterations in a profile, or 0
}

// CountedLoopOf reports whether the latch of l tests an induction variable against an invariant limit.
func CountedLoopOf(f *ssa.Func, l *loops.Loop) (CountedLoop, bool) {
	c, ok := CountedUpTo(f, l)
	return c, ok && !l.Varies(f, c.Limit)
}

// CountedUpTo is counted, but for a limit that the loop may compute.
func CountedUpTo(f *ssa.Func, l *loops.Loop) (c CountedLoop, ok bool) {
	if l.Latch == ssa.NoBlock {
		return c, false
	}
	latch := &f.Blocks[l.Latch]
	exit, test := l.ExitOf(f, latch), &f.Values[latch.Control]
	if exit < 0 || !test.Op.IsComparison() {
		return c, false
	}
	op, subject, limit := test.Op, test.Args[0], test.Args[1]
	if exit == 0 {
		op = op.Negated()
	}
	counterIn := func(id ssa.ID) (InductionVariable, bool) {
		if v := &f.Values[id]; v.Op == ir.Add {
			id = v.Args[0]
		}
		return InductionOf(f, l, id)
	}
	if c.InductionVariable, ok = counterIn(subject); !ok {
		op, subject, limit = op.Swapped(), limit, subject
		c.InductionVariable, ok = counterIn(subject)
	}
	if !ok || c.Width != test.From {
		return c, false
	}
	step, ok := f.ConstBits(c.Step)
	c.Op, c.Limit, c.Stride = op, limit, c.Width.Signed(step)
	if latch.Measured {
		c.Measured = 1 / f.Probability(latch, exit)
	}
	if subject == c.Next {
		c.Lead = c.Stride
	}
	const maxStride = 1 << 20
	return c, ok && (subject == c.Next || subject == c.Phi) && c.Stride != 0 && -maxStride < c.Stride && c.Stride < maxStride
}

// IterationCount counts the iterations of a loop between constants, or gives 0 if there are more than `most`.
func (c *CountedLoop) IterationCount(f *ssa.Func, most int) int {
	at, known := f.ConstBits(c.Start)
	limit, alsoKnown := f.ConstBits(c.Limit)
	for n := 1; known && alsoKnown && n <= most; n++ {
		if again, _ := c.Op.Eval(ir.I64, c.Width, at+uint64(c.Lead), limit, 0); again == 0 {
			return n
		}
		at += uint64(c.Stride)
	}
	return 0
}

// MakeStrict sets op to a strict comparison that implies it, if the counter moves toward the limit.
func (c *CountedLoop) MakeStrict() bool {
	switch up := c.Stride > 0; {
	case up && (c.Op == ir.Lt || c.Op == ir.Le):
		c.Op = ir.Lt
	case up && (c.Op == ir.LtU || c.Op == ir.LeU || c.Op == ir.Ne):
		c.Op = ir.LtU
	case !up && (c.Op == ir.Gt || c.Op == ir.Ge):
		c.Op = ir.Gt
	case !up && (c.Op == ir.GtU || c.Op == ir.GeU || c.Op == ir.Ne):
		c.Op = ir.GtU
	default:
		return false
	}
	return true
}

// StartOf gives the first value of a phi that goes on by constant steps, or 0.
func StartOf(f *ssa.Func, phi ssa.ID) ssa.ID {
	args := f.Args(&f.Values[phi])
	for i := 0; i < 2 && len(args) == 2; i++ {
		if from, _, ok := f.ConstOperand(f.Resolve(args[i]), ir.Add, ir.I64); ok && f.Resolve(from) == phi {
			return args[1-i]
		}
	}
	return 0
}

// Approaches reports whether the counter moves toward the limit.
func (c CountedLoop) Approaches() bool { return c.MakeStrict() }

// StopsAtLimit reports whether the loop ends once its counter comes to a limit that lies on its way.
func (c *CountedLoop) StopsAtLimit() bool {
	switch c.Op {
	case ir.Lt, ir.LtU:
		return c.Stride > 0
	case ir.Gt, ir.GtU:
		return c.Stride < 0
	}
	return c.Op == ir.Ne && (c.Stride == 1 || c.Stride == -1)
}

// IsPassedOn reports whether a variable only takes over the value that another had an iteration earlier.
func IsPassedOn(f *ssa.Func, l *loops.Loop, phi ssa.ID) bool {
	return slices.ContainsFunc(f.Args(&f.Values[phi]), func(arg ssa.ID) bool {
		return f.Values[arg].Op == ssa.Phi && f.Values[arg].Block == l.Header
	})
}

// IsExtensionOf reports whether v extends the sign of a 32-bit value to a word.
func IsExtensionOf(v *ssa.Value, id ssa.ID) bool {
	return v.Op == ir.Sx && v.Args[0] == id && v.From == ir.I32 && v.Type == ir.I64
}
