package opt

import (
	"math"
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

const (
	maxOverlapTests = 12
	maxVectorGrowth = 1 << 14 // values that a pass adds to one procedure
	fewVectorTrips  = 8       // a loop known to make no more is left to Unroll and Pack
	leastWordsMoved = 256     // by FillWords or CopyWords, which are slow to start
)

// vectoriser puts a vector loop in front of one loop.
type vectoriser struct {
	arrayLoop
	lanes  laneCoder
	tested []access // the cells and the accesses, as the tests see them
	offset ssa.ID   // the phi that counts the bytes of the narrowest array
	unit   int64    // the size of its elements
}

// Vectorise puts a vector loop in front of each loop that gains by one.
func (o *Optimizer) Vectorise() {
	f := o.f
	o.remainders = o.remainders[:0]
	z, changed, most := &o.vectoriser, false, len(f.Values)+maxVectorGrowth
	for l := range o.loops {
		if len(f.Values) > most || !l.mayVectorise(f) {
			continue
		}
		o.waits.survey(f, l)
		gains := z.describe(o, l) && !z.fixesAwaited(o) && !z.isBetterUnrolled(o) && z.translate(o)
		if gains {
			z.addLoop(o)
		}
		z.restore(f)
		changed = gains || z.skipAhead(o, l) || changed
		z.restore(f)
	}
	if changed {
		o.finishFronts()
	}
}

// isBetterUnrolled reports whether the loop is very short, or may let a small array of the frame become
// variables once it is laid out in full.
func (z *vectoriser) isBetterUnrolled(o *Optimizer) bool {
	f := o.f
	return o.runsBriefly(&z.trips, fewVectorTrips) || z.trips.trips(f, maxStraightTrips) > 0 &&
		slices.ContainsFunc(z.accesses, func(x access) bool {
			address, _ := addressOf(f, &x.Value)
			return slices.ContainsFunc(address.multiples[:], func(m multiple) bool { return f.Values[m.value].Op == ssa.BaseAddress })
		})
}

// translate makes the body of the vector loop, and reports whether it is worth having.
func (z *vectoriser) translate(o *Optimizer) bool {
	f, c := o.f, &z.lanes
	narrowest, widest := ssa.VectorSize, 1
	for _, x := range z.accesses {
		narrowest, widest = min(narrowest, x.From.Size()), max(widest, int(max(x.slope, -x.slope)))
	}
	if len(z.accesses) == 0 {
		narrowest, widest = 4, 4
	}
	c.count, z.unit = min(ssa.VectorSize/narrowest, 2*ssa.VectorSize/widest), int64(narrowest)
	if c.count*narrowest < 4 || z.countTests(f) > maxOverlapTests {
		return false
	}
	return slices.ContainsFunc(z.hopesFor(narrowest), func(hope bounds) bool { return z.tryLanes(o, hope) })
}

// hopesFor lists the ranges to try for an unknown word. One that is compared with elements of some size,
// or scales them, is likely to be small too.
func (z *vectoriser) hopesFor(size int) []bounds {
	if size >= 4 {
		return []bounds{anything, between(0, math.MaxInt32)}
	}
	return []bounds{anything, between(math.MinInt16, math.MaxInt16), between(0, math.MaxInt16)}
}

func (z *vectoriser) tryLanes(o *Optimizer, hope bounds) bool {
	f, c := o.f, &z.lanes
	c.begin(o, &z.arrayLoop, c.count, hope)
	z.offset = c.newVariable(f.Int(0)).phi
	for i := range z.accesses {
		z.accesses[i].records = [2]ssa.ID{}
	}
	for i := range z.accesses {
		z.translateAccess(&z.accesses[i])
	}
	for i := range z.reductions {
		c.accumulate(o, &z.reductions[i])
	}
	saved := 0
	for id := range c.replaced {
		if v := &f.Values[id]; v.Op != ir.Sx || f.Values[v.Args[0]].Op != ssa.Load {
			saved += scalarCost(v)
		}
	}
	return !c.failed && 5*c.cost <= 4*saved*c.count
}

func (z *vectoriser) addLoop(o *Optimizer) {
	f, c := o.f, &z.lanes
	// The gap after the last of some spaced elements may not be there to read.
	readsGaps := slices.ContainsFunc(z.accesses, func(x access) bool { return x.Op == ssa.Load && x.isSpaced() })
	w, trips := z.open(o, max(c.count, fewVectorTrips), c.count, !readsGaps)
	z.testArrays(&w, trips)
	body, done, join := z.newBlock(f), z.newBlock(f), z.newBlock(f)
	z.fillBody(z.tryMovingWords(w, join, trips), body, done, trips)
	for i := range z.reductions {
		z.results[i].last = c.finish(o, done, &z.reductions[i])
	}
	f.AddEdge(done, join)
	z.close(words{o, join}, trips, slices.Concat(c.setup, f.Blocks[body].Code))
}

// tryMovingWords gives a loop that only fills or copies a way round the vector loop, for long arrays.
// It returns the block that goes on to the vector loop.
func (z *vectoriser) tryMovingWords(w words, join ssa.BlockID, trips ssa.ID) words {
	if len(z.accesses) == 0 {
		return w
	}
	f, from, to := w.f, &z.accesses[0], &z.accesses[len(z.accesses)-1]
	fills := len(z.accesses) == 1 && !z.varies(f, to.Args[0])
	copies := len(z.accesses) == 2 && to.Args[0] == from.id && to.slope == from.slope && !from.isSpaced()
	perWord := int64(ir.WordSize / to.From.Size())
	if !w.MovesWords || to.Op != ssa.Store || !fills && !copies || len(z.reductions) > 0 ||
		w.runsBriefly(&z.trips, leastWordsMoved*perWord) {
		return w
	}
	long, short := words{w.Optimizer, z.newBlock(f)}, words{w.Optimizer, z.newBlock(f)}
	choose := func(w words, cond ssa.ID, yes ssa.BlockID) {
		f.AddEdge(w.block, yes)
		f.AddEdge(w.block, short.block)
		f.Blocks[w.block].Kind, f.Blocks[w.block].Control = ssa.If, cond
	}
	choose(w, w.by(ir.GeU, trips, leastWordsMoved*perWord), long.block)
	f.Blocks[w.block].Likely = ir.Unlikely
	target := to.extent(long, trips)
	v := ssa.Value{Op: ssa.FillWords, Stmt: to.Stmt, Args: [3]ssa.ID{target.low, to.Args[0], long.by(ir.DivU, trips, perWord)}}
	if copies {
		source, apart := from.extent(long, trips), z.newBlock(f)
		choose(long, long.apart(source, target), apart)
		v.Op, v.Args[1], long.block = ssa.CopyWords, source.low, apart
	} else {
		if to.From.IsFloat() {
			bits := ssa.Value{Op: ir.Bitcast, Type: integerLike(to.From), From: to.From, Stmt: to.Stmt, Args: [3]ssa.ID{v.Args[1]}}
			v.Args[1] = f.Append(long.block, bits)
		}
		v.Args[1] = long.by(ir.Mul, long.by(ir.And, v.Args[1], int64(to.From.Mask())), int64(ssa.Repeated(to.From, 1)[0]))
	}
	f.Append(long.block, v)
	f.AddEdge(long.block, join)
	return short
}

// fillBody puts the vector code in its blocks.
func (z *vectoriser) fillBody(setup words, body, done ssa.BlockID, trips ssa.ID) {
	f, c, w := setup.f, &z.lanes, words{setup.Optimizer, body}
	moveCode(f, c.setup, setup.block)
	for _, id := range c.code {
		if v := &f.Values[id]; v.Op != ssa.Lanes {
			x := &z.accesses[slices.IndexFunc(z.accesses, func(x access) bool { return x.Address() == v.Address() })]
			setAddress(f, id, w.op(ir.Add, x.first, w.by(ir.Mul, z.offset, x.slope/z.unit)))
		}
		moveCode(f, []ssa.ID{id}, body)
	}
	next := w.by(ir.Add, z.offset, z.unit*int64(c.count))
	c.variables[0].next, f.Values[z.offset].Type = next, ir.I64
	for _, x := range c.variables {
		if step := &f.Values[x.next]; step.Block != body {
			step.Stmt = f.Blocks[body].Stmt
			moveCode(f, []ssa.ID{x.next}, body)
		}
		phi := &f.Values[x.phi]
		copy(f.NewList(phi, 2), []ssa.ID{x.start, x.next})
		phi.Block, f.Blocks[body].Phis = body, append(f.Blocks[body].Phis, x.phi)
	}
	f.AddEdge(setup.block, body)
	f.AddEdge(body, body)
	f.AddEdge(body, done)
	branch(f, body, w.op(ir.LtU, next, setup.by(ir.Mul, trips, z.unit)), body, done)
}
