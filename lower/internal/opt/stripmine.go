package opt

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

const (
	stripIterations = 1 << 12
	maxStrippedSize = 96 // values; in a larger loop a poll costs next to nothing
)

// StripMine takes the saving polls out of small counted inner loops. One that ends soon needs none. Any
// other runs in strips of a bounded length, under a new loop that gets the poll.
func (o *Optimizer) StripMine() {
	f := o.f
	if !f.Frame.SavingPolls {
		return
	}
	blocks := len(f.Blocks)
	for l := range o.loops {
		c, ok := l.counted(f)
		if !ok || l.HasInner || l.hasOtherCycles(f) {
			continue
		}
		if c.trips(f, maxUnpolledTrips) > 0 {
			f.Blocks[l.Header].Brief = true
		} else if c.stopsAtLimit() && !o.isRemainder(l.Header) && l.isSmallAndQuiet(f) {
			o.stripMine(l, &c)
		}
	}
	if len(f.Blocks) > blocks {
		f.Analyze()
	}
}

// stopsAtLimit reports whether the loop ends once its counter comes to a limit that lies on its way.
func (c *countedLoop) stopsAtLimit() bool {
	switch c.op {
	case ir.Lt, ir.LtU:
		return c.stride > 0
	case ir.Gt, ir.GtU:
		return c.stride < 0
	}
	return c.op == ir.Ne && (c.stride == 1 || c.stride == -1)
}

func (l *loop) isSmallAndQuiet(f *ssa.Func) bool {
	size := 0
	for _, id := range l.blocks(f) {
		code := f.Blocks[id].Code
		if slices.ContainsFunc(code, func(value ssa.ID) bool { return f.Values[value].Op >= ssa.Call }) {
			return false
		}
		size += len(code)
	}
	return size <= maxStrippedSize
}

// stripMine makes the loop test the end of a strip in place of its limit.
//
//	preheader -> top -> header ... latch -> done -> exit
//	              ^                          |
//	              `-------- again <----------'
func (o *Optimizer) stripMine(l *loop, c *countedLoop) {
	f := o.f
	top, done, again := f.NewBlock(), f.NewBlock(), f.NewBlock()
	header, latch := &f.Blocks[l.Header], &f.Blocks[l.latch]
	for _, id := range [...]ssa.BlockID{top, done, again} {
		f.Blocks[id].Stmt, f.Blocks[id].Index = latch.Stmt, latch.Index
	}
	out := l.exitOf(f, latch)
	exit, test := latch.Succs[out], f.Values[latch.Control]
	entry := slices.Index(header.Preds, l.preheader)

	f.Blocks[l.preheader].Succs = f.Blocks[l.preheader].Succs[:0]
	f.AddEdge(l.preheader, top)
	f.AddEdge(again, top)
	makeGoto(&f.Blocks[top], l.Header)
	header.Preds[entry], header.Brief = top, true
	for _, phi := range header.Phis {
		outer := f.NewPhi(top, f.Values[phi].Type)
		args := f.Args(&f.Values[phi])
		copy(f.Args(&f.Values[outer]), []ssa.ID{args[entry], args[1-entry]})
		args[entry] = outer
	}

	// If the end of the strip wraps round, the test fails at once, and the strip is one iteration.
	start, length := f.Args(&f.Values[c.phi])[entry], c.stride*stripIterations
	if c.width == ir.I32 && length != int64(int32(length)) {
		length = c.stride
	}
	end := o.emit(top, ir.Add, c.width, start, f.Const(c.width, uint64(length)))
	var isShort ssa.ID
	switch {
	case c.op != ir.Ne:
		isShort = o.emit(top, c.op, c.width, end, c.limit)
	case c.stride > 0:
		isShort = o.emit(top, ir.GtU, c.width, o.emit(top, ir.Sub, c.width, c.limit, start), f.Int(stripIterations))
	default:
		isShort = o.emit(top, ir.GtU, c.width, o.emit(top, ir.Sub, c.width, start, c.limit), f.Int(stripIterations))
	}
	stripTest := test
	stripTest.Args[slices.Index(test.Args[:], c.limit)] = o.emitSelect(top, ir.I64, isShort, end, c.limit)
	latch.Control, latch.Succs[out] = f.Append(l.latch, stripTest), done

	renamePred(f, exit, l.latch, done)
	f.Blocks[done].Preds, f.Blocks[again].Preds = append(f.Blocks[done].Preds, l.latch), append(f.Blocks[again].Preds, done)
	if out == 0 {
		branch(f, done, f.Append(done, test), exit, again)
		f.Blocks[done].Likely = ir.Likely
	} else {
		branch(f, done, f.Append(done, test), again, exit)
		f.Blocks[done].Likely = ir.Unlikely
	}
}
