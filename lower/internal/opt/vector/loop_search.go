package vector

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/loops"
	"github.com/cmmc/cmmc/lower/internal/analysis/ranges"
	"github.com/cmmc/cmmc/lower/internal/analysis/scev"
	"github.com/cmmc/cmmc/lower/internal/opt"
	"github.com/cmmc/cmmc/lower/internal/opt/loop"
	"github.com/cmmc/cmmc/lower/lanes"
	"github.com/cmmc/cmmc/lower/ssa"
)

const (
	leastSearched          = 4 // elements at a time
	maxSearchedCost        = 8
	maxSearchedLoads       = 2
	maxSearchSize          = 12
	peeledSearchIterations = 15
)

// skipAhead gives a loop that only looks through arrays a way to pass a vector's worth of iterations that
// would not leave it. Its own code still runs the iteration that does, and those at the end of a page.
// The first iterations are peeled: a short search that the processor predicts is faster without vectors.
//
//	latch -> enter -> top -> look -> onward -> top
//	                   |      `----> found -> header
//	                   `-> header, near the end of a page
func (z *vectoriser) skipAhead(o *opt.Optimizer, l *loops.Loop) bool {
	f, c := o.Func, &z.main
	if size := loop.CopyableSize(f, l); size == 0 || size > maxSearchSize {
		return false
	}
	stop, isCounted := z.describeSearch(o, l)
	if stop == 0 {
		return false
	}
	lane := z.accesses[0].From
	if !slices.ContainsFunc(z.rangesToAssume(lane.Size()), func(assumed ranges.Bounds) bool { return z.trySearch(o, stop, assumed) }) {
		return false
	}
	z.Restore(f)
	o.Did(l, "vectorised", "vectorised the search to pass %d elements at a time", c.count)
	for pred, iteration := l.Preheader, 0; iteration < peeledSearchIterations; iteration++ {
		pred = loop.Peel(o, l, pred)
	}
	enter, top, look, onward, found := z.NewBlock(f), z.NewBlock(f), z.NewBlock(f), z.NewBlock(f), z.NewBlock(f)
	f.AddEdge(enter, top)
	f.AddEdge(onward, top)
	counters := z.restartAt(f, top)

	w, safe := f.WordsAt(top), f.Int(1)
	for _, id := range c.code {
		if v := f.Values[id]; v.Op == ssa.Load {
			first := scev.EmitValueAfter(w, z.Loop, v.Address(), f.Int(0))
			f.SetAddress(id, first)
			// The iteration before has read the element before, so its page is there.
			within := w.OpConst(ir.And, w.OpConst(ir.Add, first, v.Aux-int64(lane.Size())), lanes.PageSize-1)
			safe = w.Op(ir.And, safe, w.OpConst(ir.LeU, within, int64(lanes.PageSize-c.bytes-lane.Size())))
		}
	}
	for _, h := range c.assumptions {
		safe = w.Op(ir.And, safe, emitAssumption(w, h, h.id))
	}
	f.SetBranch(top, safe, look, z.Header)
	f.Blocks[top].Likely = ir.Likely

	w.Block = look
	f.MoveCode(c.setup, enter)
	f.MoveCode(c.code, look)
	stops, atFound := c.code[len(c.code)-1], f.WordsAt(found)
	skipped := atFound.OpConst(ir.DivU, atFound.Op(ir.Ctz, stops, 0), int64(lane.Size()<<o.MaskShift))
	if isCounted { // the last iteration stops too
		z.Induction.Start = f.Args(&f.Values[z.Induction.Phi])[slices.Index(f.Blocks[z.Header].Preds, top)]
		before := scev.EmitLeastIterations(w, &z.Induction, 1)
		stops = w.Op(ir.Or, stops, w.OpConst(ir.LtU, before, int64(c.count)))
		skipped = f.EmitSelect(found, ir.I64, atFound.Op(ir.LtU, skipped, before), skipped, before)
	}
	f.AddPred(look, top)
	f.Branch(look, stops, found, onward)
	back := slices.Index(f.Blocks[z.Header].Preds, z.Latch)
	for _, x := range counters {
		ahead, there := scev.EmitValueAfter(f.WordsAt(onward), z.Loop, x.Phi, f.Int(uint64(c.count))), scev.EmitValueAfter(atFound, z.Loop, x.Phi, skipped)
		f.Args(&f.Values[x.Start])[1], f.Args(&f.Values[x.Phi])[back] = ahead, there
	}
	f.RenameSucc(z.Latch, z.Header, enter)
	f.AddPred(enter, z.Latch)
	f.RenamePred(z.Header, z.Latch, found)
	f.Blocks[found].MakeGoto(z.Header)
	return true
}

// describeSearch gives what holds on an iteration that leaves the loop, or 0 if it is no search. That leaves
// out the test of a counted loop.
func (z *vectoriser) describeSearch(o *opt.Optimizer, l *loops.Loop) (stop ssa.ID, isCounted bool) {
	f := o.Func
	z.begin(l, masksNothing)
	z.Induction, isCounted = scev.CountedLoopOf(f, l)
	isCounted = isCounted && z.Induction.Approaches()
	for _, id := range l.Blocks(f) {
		if !z.flatten(f, id) {
			return 0, false
		}
		if out := l.ExitOf(f, &f.Blocks[id]); out >= 0 && (id != l.Latch || !isCounted) {
			leaves := z.edgeGuard(f, id, f.Blocks[id].Succs[out])
			if stop != 0 {
				leaves = z.sketch(f, ir.Or, stop, leaves, 0)
			}
			stop = leaves
		}
	}
	isVariable := func(phi ssa.ID) bool { _, counts := scev.InductionOf(f, l, phi); return !counts }
	if len(z.Fixed) > 0 || len(z.skippable) > 0 || !z.findAccesses(f) || len(z.accesses) == 0 || len(z.accesses) > maxSearchedLoads ||
		slices.ContainsFunc(f.Blocks[l.Header].Phis, isVariable) || isCounted && o.RunsBriefly(&z.Induction, 4*peeledSearchIterations) ||
		slices.ContainsFunc(z.moving, func(id ssa.ID) bool { return f.Values[id].HasEffect() }) {
		return 0, false
	}
	lane := z.accesses[0].From
	isUnlike := func(x access) bool { return x.From != lane || x.Step != int64(lane.Size()) || x.MayWrap }
	if lane.IsFloat() || lane.Size()*leastSearched > o.VectorBytes || slices.ContainsFunc(z.accesses, isUnlike) {
		return 0, false
	}
	return stop, isCounted
}

// trySearch ends the vector code with a word that has bits for each iteration that stops.
func (z *vectoriser) trySearch(o *opt.Optimizer, stop ssa.ID, assumed ranges.Bounds) bool {
	c, lane := &z.main, z.accesses[0].From
	c.begin(o, &z.arrayLoop, shape{o.VectorBytes, o.VectorBytes / lane.Size()}, assumed)
	for i := range z.accesses {
		c.translateAccess(&z.accesses[i])
	}
	mask, negated := c.mask(stop, lane, 0)
	if negated {
		mask = c.built.Complement(lane, mask)
	}
	bits := ssa.LanesValue(c.call(ir.LaneBits, ir.I8, o.MaskShift), [3]ssa.ID{mask})
	return o.Func.Values[c.add(bits, 1)].Block == c.home && !c.built.Failed && c.cost <= maxSearchedCost && len(c.variables) == 0 &&
		!slices.ContainsFunc(c.assumptions, func(h assumption) bool { return z.Varies(o.Func, h.id) })
}

// restartAt makes a block the preheader, with a phi from which each counter starts again.
func (z *vectoriser) restartAt(f *ssa.Func, top ssa.BlockID) (counters []scev.InductionVariable) {
	for _, phi := range f.Blocks[z.Header].Phis {
		c, _ := scev.InductionOf(f, z.Loop, phi)
		c.Start = f.NewPhi(top, f.Values[phi].Type)
		f.Args(&f.Values[c.Start])[0], counters = c.Next, append(counters, c)
	}
	for _, c := range counters {
		f.AppendArg(&f.Values[c.Phi], c.Start)
	}
	f.AddPred(z.Header, top)
	z.Preheader = top
	return counters
}
