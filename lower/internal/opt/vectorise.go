package opt

import (
	"math"
	"slices"

	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/lower/ssa"
)

const (
	maxOverlapTests = 12
	fewVectorTrips  = 8   // a loop known to make no more is left to Unroll and Pack
	leastWordsMoved = 256 // by FillWords or CopyWords, which are slow to start
)

// vectoriser puts a vector loop in front of one loop.
type vectoriser struct {
	arrayLoop
	lanes   laneCoder
	leaving []ssa.ID // the values that are used after the loop
	offset  ssa.ID   // the phi that counts the bytes of the narrowest array
	unit    int64    // the size of its elements
}

// Vectorise puts a vector loop in front of each loop that gains by one. The loop itself runs the trips
// that are left, and all of them if the arrays turn out to overlap.
func (o *Optimizer) Vectorise() {
	f := o.f
	o.remainders = o.remainders[:0]
	z := &o.vectoriser
	for l := range o.loops {
		if !l.mayVectorise(f) {
			continue
		}
		if z.describe(o, l) && !o.runsBriefly(&z.trips, fewVectorTrips) && z.translate(o) {
			z.addLoop(o)
			o.remainders = grow.Padded(o.remainders, int(l.Header)+1)
			o.remainders[l.Header] = true
		}
		z.restore(f)
	}
	if len(o.remainders) > 0 {
		o.copier.repair(f)
		o.cleanUp()
	}
}

// translate makes the body of the vector loop, and reports whether it is worth having.
func (z *vectoriser) translate(o *Optimizer) bool {
	f, c := o.f, &z.lanes
	narrowest, widest := ssa.VectorSize, 1
	for _, x := range z.accesses {
		narrowest, widest = min(narrowest, x.From.Size()), max(widest, int(max(x.slope, -x.slope)))
	}
	c.count, z.unit = min(ssa.VectorSize/narrowest, 2*ssa.VectorSize/widest), int64(narrowest)
	if c.count*narrowest < 4 || z.countTests(f) > maxOverlapTests {
		return false
	}
	// A word that is compared with small elements, or scales them, is likely to be small too.
	small := between(math.MinInt16, math.MaxInt16)
	if narrowest >= 4 {
		small = between(0, math.MaxInt32)
	}
	return z.tryLanes(o, anything) || narrowest < cmm.WordSize && z.tryLanes(o, small)
}

func (z *vectoriser) tryLanes(o *Optimizer, hope bounds) bool {
	f, c := o.f, &z.lanes
	c.begin(o, &z.arrayLoop, c.count, hope)
	z.offset = c.newVariable(f.Int(0)).phi
	for i := range z.accesses {
		z.translateAccess(&z.accesses[i])
	}
	for i := range z.reductions {
		c.accumulate(o, &z.reductions[i])
	}
	saved := 0
	for id := range c.replaced {
		if v := &f.Values[id]; v.Op != ssa.Phi && (v.Op != cmm.Sx || f.Values[v.Args[0]].Op != ssa.Load) {
			saved += scalarCost(v)
		}
	}
	return !c.failed && 5*c.cost <= 4*saved*c.count
}

// translateAccess leaves the address to addLoop, in the form of the access's own id.
func (z *vectoriser) translateAccess(x *access) {
	c, v, lane := &z.lanes, x.Value, x.From
	if x.isSpaced() {
		z.translateSpaced(x)
		return
	}
	bytes, backward := c.count*lane.Size(), x.slope*int64(z.direction) < 0
	if backward && bytes < ssa.VectorSize {
		c.fail()
	}
	c.stmt, c.replaced[x.id] = v.Stmt, true
	for part := range c.parts(lane) {
		v.From, v.Aux = transportOf(bytes), x.Aux+int64(part*ssa.VectorSize)+min(0, x.slope)*int64(c.count-1)
		turn, own := func(id ssa.ID) ssa.ID { return id }, part
		if backward {
			turn, own = func(id ssa.ID) ssa.ID { return c.unary(ssa.LaneReverse, lane, id, 0) }, c.parts(lane)-1-part
		}
		if v.Op == ssa.Store {
			v.Args[0] = turn(c.vector(x.Args[0], lane, own))
			c.store(v)
		} else {
			v.Type = v.From
			c.vectors[lanePart{x.id, lane, own}] = turn(c.add(v, 1))
		}
	}
}

// translateSpaced loads each element together with the gap after it, and drops that.
func (z *vectoriser) translateSpaced(x *access) {
	c, v, lane := &z.lanes, x.Value, x.From
	if z.direction < 0 {
		c.fail()
	}
	c.stmt, c.replaced[x.id] = v.Stmt, true
	var loads [2]ssa.ID
	bytes := c.count * int(x.slope)
	for part := range max(1, bytes/ssa.VectorSize) {
		v.From, v.Type, v.Aux = transportOf(bytes), transportOf(bytes), x.Aux+int64(part*ssa.VectorSize)
		loads[part] = c.add(v, 1)
	}
	if lane.Size() == cmm.WordSize {
		c.vectors[lanePart{x.id, lane, 0}] = c.binary(ssa.LaneZip, lane, loads[0], loads[1])
		return
	}
	parts := func(part int) ssa.ID { return loads[part] }
	c.vectors[lanePart{x.id, lane, 0}] = c.resized(parts, laneFor(8*int(x.slope)), integerLike(lane), 0, 0, anything)
}

// clashes reports whether an access is so far ahead of an earlier one that vectors would reorder them.
func (z *vectoriser) clashes(early *access, distance int64) bool {
	return distance*early.slope > 0 && distance/early.slope < int64(z.lanes.count)
}

// countTests is over the limit if some test is sure to fail.
func (z *vectoriser) countTests(f *ssa.Func) (tests int) {
	z.threats(f, func(*ssa.Value, *access) { tests++ })
	z.conflicts(f, func(early, late *access) {
		if early.Address() != late.Address() {
			tests++
		} else if early.isSpaced() || late.isSpaced() || z.clashes(early, late.Aux-early.Aux) {
			tests += maxOverlapTests + 1
		}
	})
	return tests
}

// addLoop makes the preheader ask if there are trips enough, and the next block if the arrays are apart.
func (z *vectoriser) addLoop(o *Optimizer) {
	f, c := o.f, &z.lanes
	latch := &f.Blocks[z.latch]
	exit := latch.Succs[z.exitOf(f, latch)]
	mayFinish := len(f.Blocks[exit].Preds) <= maxJoin && z.findLeaving(o) &&
		!slices.ContainsFunc(z.accesses, access.isSpaced) // the last gap may not be there to read
	copies := ssa.ID(len(f.Values))
	for _, id := range z.fixed {
		f.Append(z.preheader, f.Values[id])
	}
	newBlock := func() ssa.BlockID {
		id := f.NewBlock()
		f.Blocks[id].Stmt = z.accesses[0].Stmt
		return id
	}
	test, setup, body, done, join := newBlock(), newBlock(), newBlock(), newBlock(), newBlock()

	trips := z.leastTrips(o, !mayFinish)
	z.branchOrStay(o, z.preheader, o.emit(z.preheader, cmm.GeU, cmm.I64, trips, f.Int(uint64(max(c.count, 4)))), test)
	trips = o.emit(test, cmm.And, cmm.I64, trips, f.Int(uint64(-c.count)))
	z.branchOrStay(o, test, z.testArrays(o, test, trips), setup)
	z.enterFrom(o, test, f.Int(0), nil)
	setup = z.tryMovingWords(o, setup, join, trips, newBlock)
	z.fillBody(o, setup, body, done, trips)

	totals := make([]ssa.ID, len(z.reductions))
	for i := range z.reductions {
		totals[i] = c.finish(o, done, &z.reductions[i])
	}
	f.AddEdge(done, join)
	z.enterFrom(o, join, trips, totals)
	if makeGoto(&f.Blocks[join], z.Header); mayFinish {
		z.leaveFrom(o, join, exit, trips, totals)
	}
	z.useCopies(f, slices.Concat(c.setup, f.Blocks[body].Code), copies)
}

// branchOrStay ends a block with a branch to `next`, or else to the original loop.
func (z *vectoriser) branchOrStay(o *Optimizer, b ssa.BlockID, cond ssa.ID, next ssa.BlockID) {
	branch(o.f, b, cond, next, z.Header)
	o.f.Blocks[next].Preds = append(o.f.Blocks[next].Preds, b)
}

// useCopies makes the vector code, and all from the first copy of a fixed value on, refer to the copies.
func (z *vectoriser) useCopies(f *ssa.Func, code []ssa.ID, first ssa.ID) {
	for id := first; int(id) < len(f.Values); id++ {
		code = append(code, id)
	}
	for _, id := range code {
		args := f.Args(&f.Values[id])
		for i, arg := range args {
			if at := slices.Index(z.fixed, arg); at >= 0 {
				args[i] = first + ssa.ID(at)
			}
		}
	}
}

// findLeaving reports whether all that is used after the loop can be had without running a last trip.
func (z *vectoriser) findLeaving(o *Optimizer) bool {
	f := o.f
	var values, operands []ssa.ID
	for _, id := range z.blocks(f) {
		b := &f.Blocks[id]
		values, operands = append(append(values, b.Phis...), b.Code...), append(operands, b.Control)
	}
	for _, id := range values {
		v := &f.Values[id]
		if at := slices.IndexFunc(z.saved, func(old savedValue) bool { return old.id == id }); at >= 0 {
			v = &z.saved[at].Value
		}
		operands = append(operands, f.Args(v)...)
	}
	z.leaving = slices.DeleteFunc(values, func(id ssa.ID) bool {
		outside := o.uses[id]
		for _, operand := range operands {
			if operand == id {
				outside--
			}
		}
		return outside == 0
	})
	return !slices.ContainsFunc(z.leaving, func(id ssa.ID) bool {
		return !z.followsCounters(f, id, 4) && !slices.ContainsFunc(z.reductions, func(r reduction) bool { return r.next == id })
	})
}

// leastTrips is a number of trips that the loop is sure to make, less one if the last is to be spared.
func (z *vectoriser) leastTrips(o *Optimizer, spareLast bool) ssa.ID {
	f, b, c := o.f, z.preheader, &z.trips
	from, to := c.start, c.limit
	if c.stride < 0 {
		from, to = to, from
	}
	trips := o.emit(b, cmm.Add, c.width, o.emit(b, cmm.Sub, c.width, to, from), f.Const(c.width, ^uint64(0)))
	if trips = o.emit(b, cmm.DivU, cmm.I64, trips, f.Int(uint64(max(c.stride, -c.stride)))); !spareLast {
		trips = o.emit(b, cmm.Add, cmm.I64, trips, f.Int(1))
	}
	return o.emitSelect(b, cmm.I64, o.emit(b, c.op, c.width, c.start, c.limit), trips, f.Int(0))
}

// words emits arithmetic on words in one block.
type words struct {
	*Optimizer
	block ssa.BlockID
}

func (w words) op(op cmm.Op, x, y ssa.ID) ssa.ID       { return w.emit(w.block, op, cmm.I64, x, y) }
func (w words) by(op cmm.Op, x ssa.ID, k int64) ssa.ID { return w.op(op, x, w.f.Int(uint64(k))) }

// span gives the bytes that an access covers in so many trips: the lowest, less Aux, and how many.
func (w words) span(x *access, trips ssa.ID) (low, length ssa.ID) {
	if low, length = x.first, w.by(cmm.Mul, trips, max(x.slope, -x.slope)); x.slope < 0 {
		low = w.by(cmm.Add, w.op(cmm.Sub, low, length), -x.slope)
	}
	return low, length
}

// apart computes whether two accesses have no byte in common.
func (w words) apart(x, y *access, trips ssa.ID) ssa.ID {
	low, length := w.span(x, trips)
	otherLow, otherLength := w.span(y, trips)
	distance := w.by(cmm.Add, w.op(cmm.Add, w.op(cmm.Sub, otherLow, low), otherLength), y.Aux-x.Aux-1)
	return w.op(cmm.GeU, distance, w.by(cmm.Add, w.op(cmm.Add, length, otherLength), -1))
}

// testArrays computes whether the arrays are apart and unbroken, and the hopes hold, for so many trips.
func (z *vectoriser) testArrays(o *Optimizer, b ssa.BlockID, trips ssa.ID) ssa.ID {
	f, w, safe := o.f, words{o, b}, o.f.Int(1)
	require := func(cond ssa.ID) { safe = w.op(cmm.And, safe, cond) }
	for i := range z.accesses {
		x := &z.accesses[i]
		if x.first = z.valueAfter(o, b, x.Address(), f.Int(0)); x.mayWrap {
			last := w.by(cmm.Add, trips, -1)
			require(w.op(cmm.Eq, z.valueAfter(o, b, x.Address(), last), w.op(cmm.Add, x.first, w.by(cmm.Mul, last, x.slope))))
		}
	}
	for _, h := range z.lanes.hopes {
		for _, trip := range [...]ssa.ID{f.Int(0), w.by(cmm.Add, trips, -1)} {
			require(w.by(cmm.LeU, w.by(cmm.Sub, z.valueAfter(o, b, h.id, trip), h.low), h.high-h.low))
		}
	}
	z.conflicts(f, func(early, late *access) {
		switch {
		case early.Address() == late.Address():
		case early.slope != late.slope || early.isSpaced() || late.isSpaced():
			require(w.apart(early, late, trips))
		default: // arrays that advance together clash only if the later access is just ahead of the earlier
			if early.slope < 0 {
				early, late = late, early
			}
			distance := w.by(cmm.Add, w.op(cmm.Sub, late.first, early.first), late.Aux-early.Aux-1)
			require(w.by(cmm.GeU, distance, int64(z.lanes.count*early.From.Size()-1)))
		}
	})
	z.threats(f, func(cell *ssa.Value, store *access) {
		low, length := w.span(store, trips)
		require(w.by(cmm.Eq, o.overlaps(b, cell, &store.Value, low, length), 0))
	})
	return safe
}

// tryMovingWords gives a loop that only fills or copies a way round the vector loop, for long arrays.
// It returns the block that goes on to the vector loop.
func (z *vectoriser) tryMovingWords(o *Optimizer, b, join ssa.BlockID, trips ssa.ID, newBlock func() ssa.BlockID) ssa.BlockID {
	f, from, to := o.f, &z.accesses[0], &z.accesses[len(z.accesses)-1]
	fills := len(z.accesses) == 1 && !z.varies(f, to.Args[0])
	copies := len(z.accesses) == 2 && to.Args[0] == from.id && to.slope == from.slope && !from.isSpaced()
	least := int64(leastWordsMoved * cmm.WordSize / to.From.Size())
	if !o.MovesWords || to.Op != ssa.Store || !fills && !copies || len(z.reductions) > 0 || o.runsBriefly(&z.trips, least) {
		return b
	}
	long, short := newBlock(), newBlock()
	cond := words{o, b}.by(cmm.GeU, trips, least)
	w := words{o, long}
	start := func(x *access) ssa.ID {
		low, _ := w.span(x, trips)
		return w.by(cmm.Add, low, x.Aux)
	}
	v := ssa.Value{Op: ssa.FillWords, Stmt: to.Stmt, Args: [3]ssa.ID{start(to), to.Args[0], w.by(cmm.DivU, trips, int64(cmm.WordSize/to.From.Size()))}}
	if copies {
		v.Op, v.Args[1], cond = ssa.CopyWords, start(from), words{o, b}.op(cmm.And, cond, words{o, b}.apart(from, to, trips))
	} else {
		if to.From.IsFloat() {
			v.Args[1] = f.Append(long, ssa.Value{Op: cmm.Bitcast, Type: integerLike(to.From), From: to.From, Stmt: to.Stmt, Args: [3]ssa.ID{v.Args[1]}})
		}
		v.Args[1] = w.by(cmm.Mul, w.by(cmm.And, v.Args[1], int64(to.From.Mask())), int64(ssa.Repeated(to.From, 1)[0]))
	}
	f.Append(long, v)
	f.AddEdge(b, long)
	f.AddEdge(b, short)
	f.AddEdge(long, join)
	f.Blocks[b].Kind, f.Blocks[b].Control, f.Blocks[b].Likely = ssa.If, cond, cmm.Unlikely
	return short
}

// fillBody puts the vector code in its blocks.
func (z *vectoriser) fillBody(o *Optimizer, setup, body, done ssa.BlockID, trips ssa.ID) {
	f, c, w := o.f, &z.lanes, words{o, body}
	moveCode(f, c.setup, setup)
	for _, id := range c.code {
		if v := &f.Values[id]; v.Op != ssa.Lanes {
			x := &z.accesses[slices.IndexFunc(z.accesses, func(x access) bool { return x.Address() == v.Address() })]
			setAddress(f, id, w.op(cmm.Add, x.first, w.by(cmm.Mul, z.offset, x.slope/z.unit)))
		}
		moveCode(f, []ssa.ID{id}, body)
	}
	next := w.by(cmm.Add, z.offset, z.unit*int64(c.count))
	c.variables[0].next, f.Values[z.offset].Type = next, cmm.I64
	for _, x := range c.variables {
		if step := &f.Values[x.next]; step.Block != body {
			step.Stmt = f.Blocks[body].Stmt
			moveCode(f, []ssa.ID{x.next}, body)
		}
		phi := &f.Values[x.phi]
		copy(f.NewList(phi, 2), []ssa.ID{x.start, x.next})
		phi.Block, f.Blocks[body].Phis = body, append(f.Blocks[body].Phis, x.phi)
	}
	f.AddEdge(setup, body)
	f.AddEdge(body, body)
	f.AddEdge(body, done)
	branch(f, body, w.op(cmm.LtU, next, words{o, setup}.by(cmm.Mul, trips, z.unit)), body, done)
}

// enterFrom makes b a way into the original loop, after so many trips with these results of the reductions.
func (z *vectoriser) enterFrom(o *Optimizer, b ssa.BlockID, trips ssa.ID, totals []ssa.ID) {
	f := o.f
	header := &f.Blocks[z.Header]
	var entering []ssa.ID
	for _, phi := range header.Phis {
		value := f.Args(&f.Values[phi])[slices.Index(header.Preds, z.preheader)]
		if at := slices.IndexFunc(z.reductions, func(r reduction) bool { return r.phi == phi }); at >= 0 && totals != nil {
			value = totals[at]
		} else if _, counts := z.counterOf(f, phi); counts {
			value = z.valueAfter(o, b, phi, trips)
		}
		entering = append(entering, value)
	}
	for i, phi := range header.Phis {
		f.AppendArg(&f.Values[phi], entering[i])
	}
	header.Preds = append(header.Preds, b)
}

// leaveFrom ends block b with the loop's own test, as it stands after so many trips.
func (z *vectoriser) leaveFrom(o *Optimizer, b, exit ssa.BlockID, trips ssa.ID, totals []ssa.ID) {
	f := o.f
	last := words{o, b}.by(cmm.Add, trips, -1)
	for _, id := range z.leaving {
		twin := ssa.Value{Op: ssa.Copy, Type: f.Values[id].Type}
		if at := slices.IndexFunc(z.reductions, func(r reduction) bool { return r.next == id }); at >= 0 {
			twin.Args[0] = totals[at]
		} else {
			twin.Args[0] = z.valueAfter(o, b, id, last)
		}
		o.copier.register(id, f.Append(b, twin))
	}
	latch := &f.Blocks[z.latch]
	branch(f, b, z.valueAfter(o, b, latch.Control, last), latch.Succs[0], latch.Succs[1])
	addPredLike(f, exit, b, z.latch)
}
