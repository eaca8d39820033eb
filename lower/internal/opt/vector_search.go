package opt

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

const (
	pageSize          = 4096 // or a divisor of it
	maxSearchedCost   = 8
	maxSearchedLoads  = 2
	maxSearchSize     = 12
	peeledSearchTrips = 15
)

// skipAhead gives a loop that only looks through arrays a way to pass a vector's worth of trips that
// would not leave it. Its own code still runs the trip that does, and those at the end of a page.
// The first trips are peeled: a short search that the processor predicts is faster without vectors.
//
//	latch -> enter -> top -> look -> onward -> top
//	                   |      `----> found -> header
//	                   `-> header, near the end of a page
func (z *vectoriser) skipAhead(o *Optimizer, l *loop) bool {
	f, c := o.f, &z.lanes
	if size := l.copyableSize(f); size == 0 || size > maxSearchSize {
		return false
	}
	stop, isCounted := z.describeSearch(o, l)
	if stop == 0 {
		return false
	}
	lane := z.accesses[0].From
	c.count = ssa.VectorSize / lane.Size()
	if !slices.ContainsFunc(z.hopesFor(lane.Size()), func(hope bounds) bool { return z.trySearch(o, stop, hope) }) {
		return false
	}
	z.restore(f)
	for way, trip := l.preheader, 0; trip < peeledSearchTrips; trip++ {
		way = o.peel(l, way)
	}
	enter, top, look, onward, found := z.newBlock(f), z.newBlock(f), z.newBlock(f), z.newBlock(f), z.newBlock(f)
	f.AddEdge(enter, top)
	f.AddEdge(onward, top)
	counters := z.restartAt(f, top)

	w, safe := words{o, top}, f.Int(1)
	for _, id := range c.code {
		if v := f.Values[id]; v.Op == ssa.Load {
			first := w.valueAfter(z.loop, v.Address(), f.Int(0))
			setAddress(f, id, first)
			// The trip before has read the element before, so its page is there.
			within := w.by(ir.And, w.by(ir.Add, first, v.Aux-int64(lane.Size())), pageSize-1)
			safe = w.op(ir.And, safe, w.by(ir.LeU, within, int64(pageSize-ssa.VectorSize-lane.Size())))
		}
	}
	for _, h := range c.hopes {
		safe = w.op(ir.And, safe, w.holds(h, h.id))
	}
	branch(f, top, safe, look, z.Header)
	f.Blocks[top].Likely = ir.Likely

	w.block = look
	moveCode(f, c.setup, enter)
	moveCode(f, c.code, look)
	stops, atFound := c.code[len(c.code)-1], words{o, found}
	skipped := atFound.by(ir.DivU, atFound.op(ir.Ctz, stops, 0), int64(o.MaskBits*lane.Size()))
	if isCounted { // the last trip stops too
		z.trips.start = f.Args(&f.Values[z.trips.phi])[slices.Index(f.Blocks[z.Header].Preds, top)]
		before := w.leastTrips(&z.trips, 1)
		stops = w.op(ir.Or, stops, w.by(ir.LtU, before, int64(c.count)))
		skipped = o.emitSelect(found, ir.I64, atFound.op(ir.LtU, skipped, before), skipped, before)
	}
	branch(f, look, stops, found, onward)
	for _, edge := range [...][2]ssa.BlockID{{top, look}, {look, found}, {look, onward}} {
		f.Blocks[edge[1]].Preds = append(f.Blocks[edge[1]].Preds, edge[0])
	}
	back := slices.Index(f.Blocks[z.Header].Preds, z.latch)
	for _, x := range counters {
		ahead, there := words{o, onward}.valueAfter(z.loop, x.phi, f.Int(uint64(c.count))), atFound.valueAfter(z.loop, x.phi, skipped)
		f.Args(&f.Values[x.start])[1], f.Args(&f.Values[x.phi])[back] = ahead, there
	}
	succs := f.Blocks[z.latch].Succs
	succs[slices.Index(succs, z.Header)], f.Blocks[enter].Preds = enter, append(f.Blocks[enter].Preds, z.latch)
	f.Blocks[z.Header].Preds[back] = found
	makeGoto(&f.Blocks[found], z.Header)
	return true
}

// describeSearch gives what holds on a trip that leaves the loop, or 0 if it is no search. That leaves
// out the test of a counted loop.
func (z *vectoriser) describeSearch(o *Optimizer, l *loop) (stop ssa.ID, isCounted bool) {
	f := o.f
	z.begin(l)
	z.trips, isCounted = l.counted(f)
	isCounted = isCounted && z.trips.approaches()
	for _, id := range l.blocks(f) {
		if !z.flatten(f, id) {
			return 0, false
		}
		if out := l.exitOf(f, &f.Blocks[id]); out >= 0 && (id != l.latch || !isCounted) {
			leaves := z.edgeGuard(f, id, f.Blocks[id].Succs[out])
			if stop != 0 {
				leaves = z.sketch(f, ir.Or, stop, leaves, 0)
			}
			stop = leaves
		}
	}
	isVariable := func(phi ssa.ID) bool { _, counts := l.counterOf(f, phi); return !counts }
	if len(z.fixed) > 0 || len(z.skippable) > 0 || !z.findAccesses(f) || len(z.accesses) == 0 || len(z.accesses) > maxSearchedLoads ||
		slices.ContainsFunc(f.Blocks[l.Header].Phis, isVariable) || isCounted && o.runsBriefly(&z.trips, 4*peeledSearchTrips) ||
		slices.ContainsFunc(z.moving, func(id ssa.ID) bool { return f.Values[id].HasEffect() }) {
		return 0, false
	}
	lane := z.accesses[0].From
	isUnlike := func(x access) bool { return x.From != lane || x.slope != int64(lane.Size()) || x.mayWrap }
	if lane > ir.I32 || slices.ContainsFunc(z.accesses, isUnlike) {
		return 0, false
	}
	return stop, isCounted
}

// trySearch ends the vector code with a word that has bits for each trip that stops.
func (z *vectoriser) trySearch(o *Optimizer, stop ssa.ID, hoped bounds) bool {
	c, lane := &z.lanes, z.accesses[0].From
	c.begin(o, &z.arrayLoop, c.count, hoped)
	for i := range z.accesses {
		z.translateAccess(&z.accesses[i])
	}
	mask, negated := c.mask(stop, lane, 0)
	if negated {
		mask = c.complement(lane, mask)
	}
	bits := ssa.LanesValue(ssa.LaneBits, ir.I8, 0, [3]ssa.ID{mask})
	bits.Type = ir.I64
	return o.f.Values[c.add(bits, 1)].Block == c.home && !c.failed && c.cost <= maxSearchedCost && len(c.variables) == 0 &&
		!slices.ContainsFunc(c.hopes, func(h hope) bool { return z.varies(o.f, h.id) })
}

// restartAt makes a block the preheader, with a phi from which each counter starts again.
func (z *vectoriser) restartAt(f *ssa.Func, top ssa.BlockID) (counters []counter) {
	for _, phi := range f.Blocks[z.Header].Phis {
		c, _ := z.counterOf(f, phi)
		c.start = f.NewPhi(top, f.Values[phi].Type)
		f.Args(&f.Values[c.start])[0], counters = c.next, append(counters, c)
	}
	for _, c := range counters {
		f.AppendArg(&f.Values[c.phi], c.start)
	}
	f.Blocks[z.Header].Preds, z.preheader = append(f.Blocks[z.Header].Preds, top), top
	return counters
}
