package opt

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

const (
	maxJamFactor   = 4
	maxJammedBlock = 40
	maxJammedPath  = 8
)

// jammer describes a nest of two counted loops, with one way through the outer and one block in the inner.
type jammer struct {
	front
	inner      loop
	innerTrips countedLoop

	guards           []ssa.BlockID // each must go on towards the inner loop
	head, body, tail []ssa.ID
	accesses         []ssa.ID
	versions         map[ssa.ID][maxJamFactor]ssa.ID // by trip of the outer loop
	joined           map[ssa.ID]ssa.ID               // what the phis on the way stand for
}

// Jam runs a few trips of an outer loop together, where the inner one would wait for a float from its
// last trip or walk down a column, as in a product of matrices. Pack can then make vectors of them.
func (o *Optimizer) Jam() {
	f, j, jammed, most := o.f, &o.jammer, false, len(o.f.Values)+maxVectorGrowth
	for l := range o.loops {
		if len(f.Values) > most || o.heights[l.id] != 1 || l.latch == ssa.NoBlock || l.End-l.Start > maxJammedPath {
			continue
		}
		if j.reset(l); j.findPath(f) && j.findVariables(f) && j.countInner(o) && j.keepsOrder(f) && !j.marksProgress(f) {
			if factor := j.factor(f); factor > 1 {
				j.addNest(o, factor)
				jammed = true
			}
		}
		j.restore(f)
	}
	if jammed {
		o.finishFronts()
	}
}

// findPath lists the values on the way through the outer loop.
func (j *jammer) findPath(f *ssa.Func) bool {
	blocks := j.blocks(f)
	at := slices.IndexFunc(blocks, func(id ssa.BlockID) bool { return f.Blocks[id].Loop != j.id })
	inner := &f.Blocks[blocks[at]]
	j.inner = loop{Loop: f.Loops[inner.Loop], id: inner.Loop, preheader: inner.Idom, latch: blocks[at]}
	if j.inner.End-j.inner.Start > 1 || len(inner.Preds) != 2 || inner.Kind != ssa.If || !mayGainByJamming(f, inner) {
		return false
	}
	j.guards, j.head, j.body, j.tail, j.accesses = j.guards[:0], j.head[:0], j.body[:0], j.tail[:0], j.accesses[:0]
	j.versions, j.joined = map[ssa.ID][maxJamFactor]ssa.ID{}, map[ssa.ID]ssa.ID{}
	for id, list := j.Header, &j.head; ; {
		b := &f.Blocks[id]
		if b == inner {
			list = &j.body
		}
		if !j.addCode(f, b, list) {
			return false
		}
		next := b.Succs[0]
		switch {
		case id == j.latch:
			return list == &j.tail
		case b == inner:
			next, list = next^b.Succs[1]^id, &j.tail
		case b.Kind == ssa.If && list == &j.head && !j.varies(f, b.Control):
			if j.guards = append(j.guards, id); !f.Dominates(next, j.inner.Header) || len(f.Blocks[next].Preds) > 1 {
				next = b.Succs[1]
			}
			j.guards = append(j.guards, next)
		case b.Kind != ssa.Goto:
			return false
		}
		to := &f.Blocks[next]
		if to.Index <= b.Index || to != inner && (to.Loop != j.id || to.Kind == ssa.Exit) {
			return false
		}
		for i := 0; to != inner && i < len(to.Phis); i++ {
			j.joined[to.Phis[i]] = f.Args(&f.Values[to.Phis[i]])[slices.Index(to.Preds, id)]
		}
		id = next
	}
}

func mayGainByJamming(f *ssa.Func, inner *ssa.Block) bool {
	return slices.ContainsFunc(inner.Code, func(id ssa.ID) bool {
		v := &f.Values[id]
		return v.Type.IsFloat() || v.Op == ir.Mul
	})
}

func (j *jammer) addCode(f *ssa.Func, b *ssa.Block, list *[]ssa.ID) bool {
	for _, id := range b.Code {
		v := &f.Values[id]
		isAccess := (v.Op == ssa.Load || v.Op == ssa.Store) && v.Base == ssa.NoBase && v.From != ir.V128
		if !isAccess && !isPure(f, v) || len(*list) == maxJammedBlock {
			return false
		}
		isCertain := v.Block == j.Header && !slices.ContainsFunc(j.accesses, func(id ssa.ID) bool { return f.Values[id].Op == ssa.Store })
		if isAccess {
			j.accesses = append(j.accesses, id)
		}
		if v.Op == ssa.Load && !isCertain && !cannotFault(f, v) || !j.fix(f, id) {
			*list = append(*list, id)
		}
	}
	return true
}

// countInner reports whether the inner loop makes the same trips each time, and their number can be known.
func (j *jammer) countInner(o *Optimizer) bool {
	f := o.f
	c, ok := j.inner.counted(f)
	j.innerTrips = c
	return ok && c.approaches() && c.stride > 0 && (c.stride == 1 || c.op != ir.Ne) && !j.varies(f, c.start) && !j.varies(f, c.limit) &&
		!o.runsBriefly(&c, fewVectorTrips) && !o.runsBriefly(&j.trips, maxJamFactor-1)
}

// keepsOrder reports whether only the tail needs what the last trip of the outer loop has left, in a
// variable or, as far as a test can show, in memory.
func (j *jammer) keepsOrder(f *ssa.Func) bool {
	isLate := func(id ssa.ID) bool {
		return slices.ContainsFunc(j.results, func(r result) bool { return r.phi == j.through(id) })
	}
	for _, id := range slices.Concat(j.head, f.Blocks[j.inner.Header].Phis, j.body) {
		if slices.ContainsFunc(f.Args(&f.Values[id]), isLate) {
			return false
		}
	}
	tests := 0
	j.conflicts(f, func(x, y *ssa.Value) {
		if tests++; x.Address() == y.Address() || j.degree(f, x.Address(), 8) > 1 || j.degree(f, y.Address(), 8) > 1 {
			tests += maxOverlapTests
		}
	})
	return tests <= maxOverlapTests && !slices.ContainsFunc(j.results, func(r result) bool { return f.Values[r.phi].Type == ir.GCPtr })
}

// marksProgress reports whether each iteration of the outer loop stores to one and the same place.
// After a fault, that must tell how far the nest has come.
func (j *jammer) marksProgress(f *ssa.Func) bool {
	return slices.ContainsFunc(j.accesses, func(id ssa.ID) bool {
		v := &f.Values[id]
		return v.Op == ssa.Store && !j.varies(f, v.Address())
	})
}

// through reads through the phis that have only one operand on the way.
func (j *jammer) through(id ssa.ID) ssa.ID {
	for j.joined[id] != 0 {
		id = j.joined[id]
	}
	return id
}

// conflicts yields the pairs of accesses that different trips must not have in common.
func (j *jammer) conflicts(f *ssa.Func, yield func(x, y *ssa.Value)) {
	for i, first := range j.accesses {
		for _, second := range j.accesses[i:] {
			x, y := f.Values[first], f.Values[second]
			if x.Op != ssa.Store && y.Op != ssa.Store || slices.Contains(j.tail, first) && slices.Contains(j.tail, second) {
				continue
			}
			if x.Address() != y.Address() {
				if mayAlias(f, &x, &y) {
					yield(&x, &y)
				}
				continue
			}
			// Each trip may have fields of its own.
			slope, mayWrap := j.slope(f, x.Address(), 6)
			if mayWrap || max(slope, -slope) < max(x.Aux+int64(x.From.Size()), y.Aux+int64(y.From.Size()))-min(x.Aux, y.Aux) {
				yield(&x, &y)
			}
		}
	}
}

// degree is that of a word as a polynomial in the trips of the two loops, or more than 1 if it is none.
func (j *jammer) degree(f *ssa.Func, id ssa.ID, depth int) int {
	const unknown = 2
	v := &f.Values[id]
	if !j.varies(f, id) {
		return 0
	}
	if c, ok := j.counterOf(f, id); ok && c.width == ir.I64 {
		return 1
	}
	if depth == 0 || v.Type != ir.I64 {
		return unknown
	}
	if c, ok := j.inner.counterOf(f, id); ok && c.width == ir.I64 && !j.varies(f, c.step) {
		return max(1, j.degree(f, c.start, depth-1))
	}
	switch {
	case v.Op == ir.Add || v.Op == ir.Sub:
		return max(j.degree(f, v.Args[0], depth-1), j.degree(f, v.Args[1], depth-1))
	case v.Op == ir.Mul || v.Op == ir.Shl && !j.varies(f, v.Args[1]):
		return j.degree(f, v.Args[0], depth-1) + j.degree(f, v.Args[1], depth-1)
	}
	return unknown
}

// factor is how many trips to run together.
func (j *jammer) factor(f *ssa.Func) int {
	variables, waits := 0, false
	for _, phi := range f.Blocks[j.inner.Header].Phis {
		if _, counts := j.inner.counterOf(f, phi); !counts {
			variables, waits = variables+1, waits || f.Values[phi].Type.IsFloat()
		}
	}
	for _, id := range j.body {
		switch v := &f.Values[id]; {
		case v.Op == ssa.Store:
			waits = true // it is to one place throughout
		case v.Op == ssa.Load && j.inner.varies(f, v.Address()) && j.degree(f, v.Address(), 8) == 1:
			slope, _ := j.inner.slope(f, v.Address(), 6)
			waits = waits || slope == 0 || slope > ssa.VectorSize
		}
	}
	switch {
	case !waits || variables > 4:
		return 1
	case variables > 2 || len(j.body) > maxJammedBlock/2:
		return 2
	}
	return maxJamFactor
}

// corner computes an address of degree 1 after so many trips of each loop.
func (j *jammer) corner(w words, id, outer, inner ssa.ID) ssa.ID {
	f := w.f
	if _, ok := j.counterOf(f, id); ok || !j.varies(f, id) {
		return w.valueAfter(j.loop, id, outer)
	}
	if c, ok := j.inner.counterOf(f, id); ok {
		return w.op(ir.Add, j.corner(w, c.start, outer, inner), w.op(ir.Mul, inner, c.step))
	}
	v := f.Values[id]
	return w.op(v.Op, j.corner(w, v.Args[0], outer, inner), j.corner(w, v.Args[1], outer, inner))
}

// test requires that so many trips would all take the path, and keep their memory apart.
func (j *jammer) test(w *words, trips ssa.ID) {
	const addressBits = 48
	f, zero := w.f, w.f.Int(0)
	lastInner, lastOuter := w.leastTrips(&j.innerTrips, 1), w.by(ir.Add, trips, -1)
	require := func(cond ssa.ID) { j.require(w, cond) }
	require(w.by(ir.Ne, lastInner, 0))
	for pair := range slices.Chunk(j.guards, 2) {
		b, op := &f.Blocks[pair[0]], ir.Eq
		if b.Succs[0] == pair[1] {
			op = ir.Ne
		}
		require(w.by(op, b.Control, 0))
	}
	extentOf := func(x *ssa.Value) extent {
		first := j.corner(*w, x.Address(), zero, zero)
		across := w.op(ir.Sub, j.corner(*w, x.Address(), lastOuter, zero), first)
		down := w.op(ir.Sub, j.corner(*w, x.Address(), zero, lastInner), first)
		require(w.by(ir.LtU, w.op(ir.Or, across, down), 1<<addressBits))
		return extent{w.by(ir.Add, first, x.Aux), w.by(ir.Add, w.op(ir.Add, across, down), int64(x.From.Size()))}
	}
	j.conflicts(f, func(x, y *ssa.Value) {
		first, second := extentOf(x), extentOf(y)
		require(w.apart(first, second))
	})
}

func (j *jammer) version(id ssa.ID, trip int) ssa.ID {
	if id = j.through(id); j.versions[id][trip] != 0 {
		return j.versions[id][trip]
	}
	return id
}

func (j *jammer) define(id ssa.ID, trip int, as ssa.ID) {
	all := j.versions[id]
	all[trip] = as
	j.versions[id] = all
}

// copyCode leaves it to the simplifier to merge the copies that are the same.
func (j *jammer) copyCode(f *ssa.Func, b ssa.BlockID, code []ssa.ID, from, to int) {
	for _, id := range code {
		for trip := from; trip < to; trip++ {
			v := f.Values[id]
			for i, arg := range f.Args(&v) {
				v.Args[i] = j.version(arg, trip)
			}
			j.define(id, trip, f.Append(b, v))
		}
	}
}

// addNest makes a nest of three blocks, whose variables each take their start and then their next value.
func (j *jammer) addNest(o *Optimizer, factor int) {
	f := o.f
	w, trips := j.open(o, factor, factor, true)
	j.test(&w, trips)
	head, body, tail, done := j.newBlock(f), j.newBlock(f), j.newBlock(f), j.newBlock(f)
	for _, edge := range [...][2]ssa.BlockID{{w.block, head}, {head, body}, {body, body}, {body, tail}, {tail, head}, {tail, done}} {
		f.AddEdge(edge[0], edge[1])
	}
	newVariable := func(b ssa.BlockID, t ir.Type, start ssa.ID) ssa.ID {
		phi := f.NewPhi(b, t)
		f.Args(&f.Values[phi])[0] = start
		return phi
	}
	setNext := func(phi, next ssa.ID) { f.Args(&f.Values[phi])[1] = next }

	count := newVariable(head, ir.I64, f.Int(0))
	for _, phi := range f.Blocks[j.Header].Phis {
		if c, counts := j.counterOf(f, phi); counts {
			j.define(phi, 0, newVariable(head, f.Values[phi].Type, c.start))
			for trip := 1; trip < factor; trip++ {
				j.define(phi, trip, o.emit(head, ir.Add, c.width, j.version(phi, trip-1), c.step))
			}
			setNext(j.version(phi, 0), o.emit(head, ir.Add, c.width, j.version(phi, factor-1), c.step))
		}
	}
	j.copyCode(f, head, j.head, 0, factor)

	inner := &f.Blocks[j.inner.Header]
	back, isShared := slices.Index(inner.Preds, j.inner.Header), map[ssa.ID]bool{}
	for _, phi := range inner.Phis {
		start := f.Args(&f.Values[phi])[1-back]
		c, counts := j.inner.counterOf(f, phi)
		slope, mayWrap := j.slope(f, start, 6)
		isShared[phi] = counts && !j.varies(f, c.step) && (!j.varies(f, start) || slope != 0 && !mayWrap && c.width == ir.I64)
		for trip := range factor {
			if trip == 0 || !isShared[phi] {
				j.define(phi, trip, newVariable(body, f.Values[phi].Type, j.version(start, trip)))
			} else {
				j.define(phi, trip, words{o, body}.by(ir.Add, j.version(phi, 0), int64(trip)*slope))
			}
		}
	}
	j.copyCode(f, body, j.body, 0, factor)
	for _, phi := range inner.Phis {
		for trip := 0; trip < factor && (trip == 0 || !isShared[phi]); trip++ {
			setNext(j.version(phi, trip), j.version(f.Args(&f.Values[phi])[back], trip))
		}
	}
	again := j.version(inner.Control, 0)
	if inner.Succs[0] != j.inner.Header {
		again = words{o, body}.by(ir.Eq, again, 0)
	}
	branch(f, body, again, body, tail)

	for _, r := range j.results {
		j.define(r.phi, 0, newVariable(head, f.Values[r.phi].Type, r.start))
	}
	for trip := range factor {
		j.copyCode(f, tail, j.tail, trip, trip+1)
		for i, r := range j.results {
			if j.results[i].last = j.version(r.next, trip); trip+1 < factor {
				j.define(r.phi, trip+1, j.results[i].last)
			} else {
				setNext(j.version(r.phi, 0), j.results[i].last)
			}
		}
	}
	w = words{o, tail}
	next := w.by(ir.Add, count, int64(factor))
	setNext(count, next)
	branch(f, tail, w.op(ir.LtU, next, trips), head, done)
	j.close(words{o, done}, trips, nil)
}
