package loop

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/loops"
	"github.com/cmmc/cmmc/lower/internal/analysis/scev"
	"github.com/cmmc/cmmc/lower/internal/opt"
	"github.com/cmmc/cmmc/lower/ssa"
)

const (
	stripIterations = 1 << 12
	maxStrippedSize = 96 // values; in a larger loop a poll costs next to nothing
)

// StripMine takes the saving polls out of small counted inner loops. One that ends soon needs none. Any
// other runs in strips of a bounded length, under a new loop that gets the poll.
func StripMine(o *opt.Optimizer) ssa.Change {
	f := o.Func
	if !f.Frame.SavingPolls {
		return ssa.Unchanged
	}
	blocks := len(f.Blocks)
	for l := range o.Loops {
		c, ok := scev.CountedLoopOf(f, l)
		if !ok || l.HasInner || l.HasOtherCycles(f) {
			continue
		}
		if c.IterationCount(f, maxUnpolledIterations) > 0 {
			f.Blocks[l.Header].Brief = true
		} else if c.StopsAtLimit() && !f.Blocks[l.Header].Remainder && isSmallAndQuiet(f, l) {
			stripMine(f, l, &c)
		}
	}
	return ssa.ChangedAll.If(len(f.Blocks) > blocks)
}

func isSmallAndQuiet(f *ssa.Func, l *loops.Loop) bool {
	size := 0
	for _, id := range l.Blocks(f) {
		code := f.Blocks[id].Code
		if slices.ContainsFunc(code, func(value ssa.ID) bool { return f.Values[value].HasCallSite() }) {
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
func stripMine(f *ssa.Func, l *loops.Loop, c *scev.CountedLoop) {
	top, done, again := f.NewBlock(), f.NewBlock(), f.NewBlock()
	header, latch := &f.Blocks[l.Header], &f.Blocks[l.Latch]
	for _, id := range [...]ssa.BlockID{top, done, again} {
		f.Blocks[id].Stmt, f.Blocks[id].Index = latch.Stmt, latch.Index
	}
	out := l.ExitOf(f, latch)
	exit, test := latch.Succs[out], f.Values[latch.Control]
	entry := slices.Index(header.Preds, l.Preheader)

	f.InsertOnEdge(l.Preheader, l.Header, top)
	f.AddEdge(again, top)
	header.Brief = true
	for _, phi := range header.Phis {
		outer := f.NewPhi(top, f.Values[phi].Type)
		args := f.Args(&f.Values[phi])
		copy(f.Args(&f.Values[outer]), []ssa.ID{args[entry], args[1-entry]})
		args[entry] = outer
	}

	// If the end of the strip wraps round, the test fails at once, and the strip is one iteration.
	start, length := f.Args(&f.Values[c.Phi])[entry], c.Stride*stripIterations
	if c.Width == ir.I32 && length != int64(int32(length)) {
		length = c.Stride
	}
	end := f.Emit(top, ir.Add, c.Width, start, f.Const(c.Width, uint64(length)))
	var isShort ssa.ID
	switch {
	case c.Op != ir.Ne:
		isShort = f.Emit(top, c.Op, c.Width, end, c.Limit)
	case c.Stride > 0:
		isShort = f.Emit(top, ir.GtU, c.Width, f.Emit(top, ir.Sub, c.Width, c.Limit, start), f.Int(stripIterations))
	default:
		isShort = f.Emit(top, ir.GtU, c.Width, f.Emit(top, ir.Sub, c.Width, start, c.Limit), f.Int(stripIterations))
	}
	stripTest := test
	stripTest.Args[slices.Index(test.Args[:], c.Limit)] = f.EmitSelect(top, ir.I64, isShort, end, c.Limit)
	latch.Control = f.Append(l.Latch, stripTest)
	f.InsertOnEdge(l.Latch, exit, done)
	f.AddPred(again, done)
	if out == 0 {
		f.SetBranch(done, f.Append(done, test), exit, again)
		f.Blocks[done].Likely = ir.Likely
	} else {
		f.SetBranch(done, f.Append(done, test), again, exit)
		f.Blocks[done].Likely = ir.Unlikely
	}
}
