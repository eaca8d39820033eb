package opt

import (
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// counter is a phi of a loop's header to which each trip adds the same.
type counter struct {
	phi, start, next, step ssa.ID
	width                  ir.Type
}

func (l *loop) counterOf(f *ssa.Func, id ssa.ID) (counter, bool) {
	v := &f.Values[id]
	if v.Op != ssa.Phi || v.Block != l.Header {
		return counter{}, false
	}
	c := counter{phi: id}
	for i, arg := range f.Args(v) {
		switch {
		case f.Blocks[l.Header].Preds[i] == l.preheader:
			c.start = arg
		case !l.Contains(&f.Blocks[f.Blocks[l.Header].Preds[i]]): // a way from a vector loop
		case c.next != 0 && c.next != arg:
			return c, false
		default:
			c.next = arg
		}
	}
	next := &f.Values[c.next]
	if next.Op != ir.Add || next.Args[0] != id && next.Args[1] != id {
		return c, false
	}
	c.step, c.width = next.Args[0]^next.Args[1]^id, next.Type
	return c, !l.varies(f, c.step)
}

// newCounter adds a word to l, which steps at the end of its one latch.
func (l *loop) newCounter(f *ssa.Func, start, step ssa.ID) counter {
	next := f.Append(l.latch, ssa.Value{Op: ir.Add, Type: ir.I64, Stmt: f.Blocks[l.latch].Stmt})
	phi := l.newPhi(f, ir.I64, start, next)
	f.Values[next].Args = [3]ssa.ID{phi, step}
	return counter{phi, start, next, step, ir.I64}
}

// countedLoop goes round again while `counter + lead` compares by op with a limit that does not vary.
type countedLoop struct {
	counter
	op           ir.Op
	limit        ssa.ID
	stride, lead int64
}

func (l *loop) counted(f *ssa.Func) (countedLoop, bool) {
	c, ok := l.counts(f)
	return c, ok && !l.varies(f, c.limit)
}

// counts is counted, but for a limit that the loop may compute.
func (l *loop) counts(f *ssa.Func) (c countedLoop, ok bool) {
	if l.latch == ssa.NoBlock {
		return c, false
	}
	latch := &f.Blocks[l.latch]
	exit, test := l.exitOf(f, latch), &f.Values[latch.Control]
	if exit < 0 || !isComparison(test.Op) {
		return c, false
	}
	op, subject, limit := test.Op, test.Args[0], test.Args[1]
	if exit == 0 {
		op = op.Negated()
	}
	counterIn := func(id ssa.ID) (counter, bool) {
		if v := &f.Values[id]; v.Op == ir.Add {
			id = v.Args[0]
		}
		return l.counterOf(f, id)
	}
	if c.counter, ok = counterIn(subject); !ok {
		op, subject, limit = op.Swapped(), limit, subject
		c.counter, ok = counterIn(subject)
	}
	if !ok || c.width != test.From {
		return c, false
	}
	step, ok := f.ConstBits(c.step)
	c.op, c.limit, c.stride = op, limit, c.width.Signed(step)
	if subject == c.next {
		c.lead = c.stride
	}
	const maxStride = 1 << 20
	return c, ok && (subject == c.next || subject == c.phi) && c.stride != 0 && -maxStride < c.stride && c.stride < maxStride
}

// trips counts the trips of a loop between constants, or gives 0 if there are more than `most`.
func (c *countedLoop) trips(f *ssa.Func, most int) int {
	at, known := f.ConstBits(c.start)
	limit, alsoKnown := f.ConstBits(c.limit)
	for n := 1; known && alsoKnown && n <= most; n++ {
		if again, _ := c.op.Eval(ir.I64, c.width, at+uint64(c.lead), limit, 0); again == 0 {
			return n
		}
		at += uint64(c.stride)
	}
	return 0
}

// makeStrict sets op to a strict comparison that implies it, if the counter moves toward the limit.
func (c *countedLoop) makeStrict() bool {
	switch up := c.stride > 0; {
	case up && (c.op == ir.Lt || c.op == ir.Le):
		c.op = ir.Lt
	case up && (c.op == ir.LtU || c.op == ir.LeU || c.op == ir.Ne):
		c.op = ir.LtU
	case !up && (c.op == ir.Gt || c.op == ir.Ge):
		c.op = ir.Gt
	case !up && (c.op == ir.GtU || c.op == ir.GeU || c.op == ir.Ne):
		c.op = ir.GtU
	default:
		return false
	}
	return true
}

// runsBriefly reports whether the bounds that the simplifier last found allow no more than `most` trips.
func (o *Optimizer) runsBriefly(c *countedLoop, most int64) bool {
	known := o.simplifier.values
	if int(max(c.start, c.limit)) >= len(known) {
		return false
	}
	span := known[c.start].union(known[c.limit].bounds)
	return uint64(span.high-span.low) <= uint64(most*max(c.stride, -c.stride))
}

// startOf gives the first value of a phi that goes on by constant steps, or 0.
func startOf(f *ssa.Func, phi ssa.ID) ssa.ID {
	args := f.Args(&f.Values[phi])
	for i := 0; i < 2 && len(args) == 2; i++ {
		if from, _, ok := constOperand(f, resolve(f, args[i]), ir.Add, ir.I64); ok && resolve(f, from) == phi {
			return args[1-i]
		}
	}
	return 0
}
