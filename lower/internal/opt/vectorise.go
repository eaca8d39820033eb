package opt

import (
	"slices"

	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/lower/ssa"
)

// These keep a vector loop within the registers of any target.
const (
	maxVectorCode      = 48
	maxVectorWords     = 11
	maxVectorRegisters = 14
	maxOverlapTests    = 10
)

// vectoriser describes a loop of one block that walks up arrays.
type vectoriser struct {
	f     *ssa.Func
	l     *loop
	count countedLoop
	code  []ssa.ID
	fixed []ssa.ID // see setAsideCells

	accesses  []ssa.ID
	arrays    []array
	sum       ssa.ID     // the phi that a reduction carries, or 0
	additions []addition // that lead from it to its next value
	lanes     laneCoder
}

type addition struct{ id, term ssa.ID }

// termAdded gives what a value adds to the sum, or 0 if it is not one of the additions.
func (z *vectoriser) termAdded(id ssa.ID) ssa.ID {
	if at := slices.IndexFunc(z.additions, func(a addition) bool { return a.id == id }); at >= 0 {
		return z.additions[at].term
	}
	return 0
}

// array is an address that advances by one element on each trip.
type array struct {
	address ssa.ID
	size    int
	mayWrap bool // it passes through 32 bits
	first   ssa.ID
}

// Vectorise puts a Vector in front of each loop that allows one. The loop itself runs the trips that
// are left, and all of them if the arrays turn out to overlap.
func (o *Optimizer) Vectorise(f *ssa.Func) {
	if o.f, o.remainders = f, o.remainders[:0]; len(f.Loops) == 1 {
		return
	}
	z := &o.vectoriser
	for l := range o.loops {
		if l.latch != l.Header || len(f.Blocks[l.Header].Code) > maxVectorCode {
			continue
		}
		z.f, z.l = f, l
		z.setAsideCells()
		o.vectoriseLoop(l)
		z.restoreCells()
	}
	if len(o.remainders) > 0 {
		f.Analyze()
		o.cleanUp()
	}
}

func (o *Optimizer) vectoriseLoop(l *loop) {
	z := &o.vectoriser
	var ok bool
	if z.count, ok = l.counted(o.f); !ok || !z.findArrays() || !o.findSum() {
		return
	}
	if strict := z.count; strict.makeStrict() && !o.runsBriefly(&strict, 8) &&
		o.codeLanes() && z.countOverlapTests() <= maxOverlapTests {
		copies := z.copyCells()
		o.addVector(&strict)
		z.useCopies(copies)
		o.remainders = grow.Padded(o.remainders, int(l.Header)+1)
		o.remainders[l.Header] = true
	}
}

func (z *vectoriser) findArrays() bool {
	z.accesses, z.arrays = z.accesses[:0], z.arrays[:0]
	for _, id := range z.code {
		v := &z.f.Values[id]
		if isPure(z.f, v) || z.f.IsPoll(v) || v.Op == ssa.Result { // like memcpy, a Vector is not preempted
			continue
		}
		if v.Op != ssa.Load && v.Op != ssa.Store || v.Base != ssa.NoBase || v.Aux <= -maxSymbolOffset || v.Aux >= maxSymbolOffset {
			return false
		}
		slope, wraps := z.slope(v.Address(), 6)
		if slope != int64(v.From.Size()) {
			return false
		}
		if z.accesses = append(z.accesses, id); z.arrayOf(v) < 0 {
			z.arrays = append(z.arrays, array{address: v.Address(), size: v.From.Size(), mayWrap: wraps})
		}
	}
	return len(z.accesses) > 0
}

func (z *vectoriser) arrayOf(access *ssa.Value) int {
	return slices.IndexFunc(z.arrays, func(a array) bool { return a.address == access.Address() })
}

// slope is what a value gains on each trip, or 0 if that is not known.
func (z *vectoriser) slope(id ssa.ID, depth int) (slope int64, mayWrap bool) {
	f := z.f
	v := &f.Values[id]
	if c, ok := z.l.counterOf(f, id); ok {
		if step, known := f.ConstBits(c.step); known && fitsInt32(c.width.Signed(step)) {
			return c.width.Signed(step), c.width != cmm.I64
		}
	}
	if depth == 0 || v.Op >= cmm.NumOps || !z.l.varies(f, id) {
		return 0, false
	}
	x, y := v.Args[0], v.Args[1]
	if v.Op == cmm.Add && z.l.varies(f, y) {
		x, y = y, x
	}
	slope, mayWrap = z.slope(x, depth-1)
	mayWrap = mayWrap || v.Type != cmm.I64
	switch k, isConst := f.ConstBits(y); {
	case z.l.varies(f, y):
	case v.Op == cmm.Add || v.Op == cmm.Sub:
		return slope, mayWrap
	case v.Op == cmm.Shl && isConst && k <= 3:
		return slope << k, mayWrap
	case v.Op == cmm.Sx && v.From == cmm.I32, v.Op == cmm.And && isConst && k == cmm.I32.Mask():
		return slope, true
	}
	return 0, false
}

// findSum allows one variable besides counters: an integer that the loop only adds to.
func (o *Optimizer) findSum() bool {
	z, f := &o.vectoriser, o.f
	z.sum, z.additions = 0, z.additions[:0]
	header := &f.Blocks[z.l.Header]
	for _, phi := range header.Phis {
		if _, counts := z.l.counterOf(f, phi); counts {
			continue
		}
		next := f.Args(&f.Values[phi])[slices.Index(header.Preds, z.l.latch)]
		if v := &f.Values[next]; v.Op == ssa.Result && v.Block == z.l.Header && f.PassedIn(v) == phi {
			continue
		}
		if z.sum != 0 || !o.findAdditions(phi, next) {
			return false
		}
		z.sum = phi
	}
	return true
}

// findAdditions follows a variable through additions, each its only use, to its next value.
func (o *Optimizer) findAdditions(sum, next ssa.ID) bool {
	z := &o.vectoriser
	for _, id := range z.code {
		if v := &o.f.Values[id]; v.Op == cmm.Add && o.uses[sum] == 1 && (v.Args[0] == sum || v.Args[1] == sum) {
			if z.additions, sum = append(z.additions, addition{id, v.Args[0] ^ v.Args[1] ^ sum}), id; id == next {
				return true
			}
		}
	}
	return false
}

// codeLanes finds the narrowest lanes in which the loop gets the same results.
func (o *Optimizer) codeLanes() bool {
	z := &o.vectoriser
	narrowest, widest, sumBits := cmm.F64, cmm.Void, 0
	for _, id := range z.accesses {
		narrowest, widest = min(narrowest, z.f.Values[id].From), max(widest, z.f.Values[id].From)
	}
	lane := widest
	if z.sum != 0 {
		if sumBits = int(o.demand[z.sum]); sumBits > 32 {
			lane = max(lane, cmm.I64)
		}
		lane = max(lane, cmm.I32)
	}
	if lane >= cmm.I64 { // two lanes would not repay widening
		return narrowest == lane && z.lanes.try(z, o.HasVector, lane, sumBits)
	}
	for ; lane <= cmm.I32; lane++ {
		if z.lanes.try(z, o.HasVector, lane, sumBits) {
			return true
		}
	}
	return false
}

// conflicts yields the pairs of accesses, in program order, that vectors must not reorder.
func (z *vectoriser) conflicts(yield func(early, late *ssa.Value) bool) {
	for i, first := range z.accesses {
		for _, second := range z.accesses[i+1:] {
			a, b := z.f.Values[first], z.f.Values[second]
			if (a.Op == ssa.Store || b.Op == ssa.Store) && (a.Address() == b.Address() || mayAlias(z.f, &a, &b)) && !yield(&a, &b) {
				return
			}
		}
	}
}

// countOverlapTests is over the limit if some test is sure to fail.
func (z *vectoriser) countOverlapTests() (tests int) {
	for range z.threats {
		tests++
	}
	for early, late := range z.conflicts {
		if distance := late.Aux - early.Aux; early.Address() != late.Address() {
			tests++
		} else if distance > 0 && distance < int64(z.lanes.loop.Lanes()*early.From.Size()) {
			return maxOverlapTests + 1
		}
	}
	return tests
}

// addVector makes three blocks: the preheader asks if there are trips enough, the next if the arrays
// are apart, and the last runs the Vector.
func (o *Optimizer) addVector(strict *countedLoop) {
	z, f := &o.vectoriser, o.f
	l, plan := z.l, z.lanes.finish()
	exit := f.Blocks[l.Header].Succs[l.exitOf(f, &f.Blocks[l.Header])]
	mayFinish := z.sum == 0 && len(f.Blocks[exit].Preds) <= maxJoin && !o.leavesValues(l)
	test, run := f.NewBlock(), f.NewBlock()
	f.Blocks[test].Stmt, f.Blocks[run].Stmt = f.Blocks[l.Header].Stmt, f.Values[z.accesses[0]].Stmt

	trips := o.leastTrips(l.preheader, strict, !mayFinish)
	trips = o.emit(l.preheader, cmm.And, cmm.I64, trips, f.Int(uint64(-plan.Lanes()*plan.Repeats)))
	branch(f, l.preheader, trips, test, l.Header)
	f.Blocks[test].Preds = append(f.Blocks[test].Preds, l.preheader)

	for i := range z.arrays {
		z.arrays[i].first = o.valueAfter(test, z.arrays[i].address, f.Int(0))
	}
	branch(f, test, o.testArrays(test, trips, plan), run, l.Header)
	f.Blocks[run].Preds = append(f.Blocks[run].Preds, test)
	o.enterFrom(test, f.Int(0), 0)

	total := o.emitVector(run, trips, plan)
	o.enterFrom(run, trips, total)
	if makeGoto(&f.Blocks[run], l.Header); mayFinish {
		last := o.emit(run, cmm.Add, cmm.I64, trips, f.Int(^uint64(0)))
		header := &f.Blocks[l.Header]
		succs := slices.Clone(header.Succs)
		branch(f, run, o.valueAfter(run, header.Control, last), succs[0], succs[1])
		addPredLike(f, exit, run, l.Header)
	}
}

func branch(f *ssa.Func, id ssa.BlockID, cond ssa.ID, yes, no ssa.BlockID) {
	b := &f.Blocks[id]
	b.Kind, b.Control, b.Succs = ssa.If, cond, append(b.Succs[:0], yes, no)
}

// leavesValues reports whether anything after a loop of one block uses a value from it.
func (o *Optimizer) leavesValues(l *loop) bool {
	f := o.f
	b := &f.Blocks[l.Header]
	outside := int32(-1) // the control
	for _, id := range slices.Concat(b.Phis, b.Code) {
		outside += o.uses[id]
		for _, arg := range f.Args(&f.Values[id]) {
			if l.varies(f, arg) || slices.Contains(o.vectoriser.fixed, arg) {
				outside--
			}
		}
	}
	return outside != 0
}

// leastTrips is a number of trips that a loop is sure to make, less one if the last is to be spared.
func (o *Optimizer) leastTrips(b ssa.BlockID, c *countedLoop, spareLast bool) ssa.ID {
	f := o.f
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

// valueAfter computes, in block b, what a function of the counters is after so many trips.
func (o *Optimizer) valueAfter(b ssa.BlockID, id, trips ssa.ID) ssa.ID {
	f, l := o.f, o.vectoriser.l
	if !l.varies(f, id) {
		return id
	}
	if c, ok := l.counterOf(f, id); ok {
		if trips == f.Int(0) {
			return c.start
		}
		return o.emit(b, cmm.Add, c.width, c.start, o.emit(b, cmm.Mul, c.width, trips, c.step))
	}
	v := f.Values[id]
	for i, arg := range v.Args {
		v.Args[i] = o.valueAfter(b, arg, trips)
	}
	return f.Append(b, v)
}

// testArrays computes whether the arrays are apart and unbroken for so many trips.
func (o *Optimizer) testArrays(b ssa.BlockID, trips ssa.ID, plan *ssa.VectorLoop) ssa.ID {
	z, f := &o.vectoriser, o.f
	op := func(op cmm.Op, x, y ssa.ID) ssa.ID { return o.emit(b, op, cmm.I64, x, y) }
	number := func(n int64) ssa.ID { return f.Int(uint64(n)) }
	length := func(size int) ssa.ID { return op(cmm.Mul, trips, number(int64(size))) }
	safe := number(1)
	for _, a := range z.arrays {
		if a.mayWrap {
			safe = op(cmm.And, safe, op(cmm.Eq, o.valueAfter(b, a.address, trips), op(cmm.Add, a.first, length(a.size))))
		}
	}
	for early, late := range z.conflicts {
		x, y := z.arrays[z.arrayOf(early)], z.arrays[z.arrayOf(late)]
		distance := op(cmm.Add, op(cmm.Sub, y.first, x.first), number(late.Aux-early.Aux-1))
		// Arrays that advance together clash only if the later access is just ahead of the earlier.
		window := number(int64(plan.Lanes()*x.size - 1))
		if x.size != y.size {
			distance, window = op(cmm.Add, distance, length(y.size)), op(cmm.Add, length(x.size+y.size), number(-1))
		}
		safe = op(cmm.And, safe, op(cmm.GeU, distance, window))
	}
	for cell, store := range z.threats {
		a := z.arrays[z.arrayOf(store)]
		safe = op(cmm.And, safe, op(cmm.Eq, o.overlaps(b, cell, store, a.first, length(a.size)), number(0)))
	}
	return safe
}

func (o *Optimizer) emitVector(b ssa.BlockID, trips ssa.ID, plan *ssa.VectorLoop) ssa.ID {
	z, f := &o.vectoriser, o.f
	var operands []ssa.ID
	for _, size := range plan.Sizes {
		operands = append(operands, o.emit(b, cmm.Mul, cmm.I64, trips, f.Int(uint64(-size))))
	}
	for _, a := range z.arrays {
		operands = append(operands, o.emit(b, cmm.Add, cmm.I64, a.first, o.emit(b, cmm.Mul, cmm.I64, trips, f.Int(uint64(a.size)))))
	}
	operands = append(operands, z.lanes.scalars...)
	v := ssa.Value{Op: ssa.Vector, Stmt: f.Blocks[b].Stmt, Aux: int64(len(f.Vectors))}
	if f.Vectors = append(f.Vectors, plan); z.sum != 0 {
		v.Type = cmm.I64
	}
	copy(f.NewList(&v, len(operands)), operands)
	return f.Append(b, v)
}

// enterFrom makes b a way into the loop, after so many trips that have added `total` to the sum.
func (o *Optimizer) enterFrom(b ssa.BlockID, trips, total ssa.ID) {
	z, f := &o.vectoriser, o.f
	header := &f.Blocks[z.l.Header]
	var entering []ssa.ID
	for _, phi := range header.Phis {
		value := f.Args(&f.Values[phi])[slices.Index(header.Preds, z.l.preheader)]
		if _, counts := z.l.counterOf(f, phi); counts {
			value = o.valueAfter(b, phi, trips)
		} else if phi == z.sum && total != 0 {
			value = o.emit(b, cmm.Add, cmm.I64, value, total)
		}
		entering = append(entering, value)
	}
	for i, phi := range header.Phis {
		f.AppendArg(&f.Values[phi], entering[i])
	}
	header.Preds = append(header.Preds, b)
}
