package opt

import (
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// front puts a faster loop in front of a counted one. The original runs the trips that are left, and
// all of them if a test before the two fails.
//
// A cell is a place that the loop reads on every trip only because a store might change it: a global
// that holds a length, say. Until restore, cells and all that is computed from them alone are fixed:
// they count as being in the preheader. The test must make sure that no store reaches one.
type front struct {
	*loop
	trips countedLoop

	fixed   []ssa.ID
	saved   []savedValue
	results []result
	leaving []ssa.ID // the values that are used after the loop

	exit      ssa.BlockID
	mayFinish bool   // the new loop may run the last trip
	copies    ssa.ID // the first of those of the fixed values
}

type savedValue struct {
	id ssa.ID
	ssa.Value
}

// result is a variable, other than a counter, and its value after the new loop.
type result struct{ phi, start, next, last ssa.ID }

func (r *front) reset(l *loop) {
	r.loop, r.fixed, r.saved, r.results = l, r.fixed[:0], r.saved[:0], r.results[:0]
}

// change lets a value tell another story until restore.
func (r *front) change(f *ssa.Func, id ssa.ID) *ssa.Value {
	r.saved = append(r.saved, savedValue{id, f.Values[id]})
	return &f.Values[id]
}

func (r *front) restore(f *ssa.Func) {
	for _, old := range slices.Backward(r.saved) {
		f.Values[old.id] = old.Value
	}
	r.saved = r.saved[:0]
}

// fix reports whether a value is the same on every trip, and if so makes it fixed. A load must be one
// that the first trip is sure to run, with this address.
func (r *front) fix(f *ssa.Func, id ssa.ID) bool {
	v := &f.Values[id]
	if v.Op != ssa.Load && !isPure(f, v) || slices.ContainsFunc(f.Args(v), func(arg ssa.ID) bool { return r.varies(f, arg) }) {
		return false
	}
	r.change(f, id).Block, r.fixed = r.preheader, append(r.fixed, id)
	return true
}

// fixesAwaited reports whether the loop may be waiting on one of its cells.
func (r *front) fixesAwaited(o *Optimizer) bool {
	return slices.ContainsFunc(r.fixed, func(id ssa.ID) bool { return o.waits.on(o.f, id).loop == r.id })
}

// findVariables reports whether the loop is counted, and lists its other variables.
func (r *front) findVariables(f *ssa.Func) (ok bool) {
	if r.trips, ok = r.counted(f); !ok || !r.trips.approaches() {
		return false
	}
	header := &f.Blocks[r.Header]
	back := slices.Index(header.Preds, r.latch)
	for _, phi := range header.Phis {
		args := f.Args(&f.Values[phi])
		if _, counts := r.counterOf(f, phi); !counts {
			r.results = append(r.results, result{phi: phi, start: args[1-back], next: args[back]})
		}
	}
	return true
}

func (r *front) newBlock(f *ssa.Func) ssa.BlockID {
	id := f.NewBlock()
	f.Blocks[id].Stmt = f.Blocks[r.latch].Stmt
	return id
}

// open asks if there are at least so many trips, and returns the block that runs if so, and the number
// for the new loop, which is a multiple of `group`.
func (r *front) open(o *Optimizer, least, group int, mayFinish bool) (words, ssa.ID) {
	f := o.f
	latch := &f.Blocks[r.latch]
	r.exit = latch.Succs[r.exitOf(f, latch)]
	r.mayFinish = mayFinish && len(f.Blocks[r.exit].Preds) <= maxJoin && r.findLeaving(o)
	r.copies = ssa.ID(len(f.Values))
	for _, id := range r.fixed {
		f.Append(r.preheader, f.Values[id])
	}
	w, spare := words{o, r.preheader}, int64(1)
	if r.mayFinish {
		spare = 0
	}
	trips := w.leastTrips(&r.trips, spare)
	r.preheader = r.newBlock(f) // to which each test that fails leads
	makeGoto(&f.Blocks[r.preheader], r.Header)
	renamePred(f, r.Header, w.block, r.preheader)
	r.require(&w, w.by(ir.GeU, trips, int64(least)))
	return w, w.by(ir.And, trips, int64(-group))
}

// require ends a block with a test, and goes on in the one that runs if it passes.
func (r *front) require(w *words, cond ssa.ID) {
	f, next := w.f, r.newBlock(w.f)
	branch(f, w.block, cond, next, r.preheader)
	for _, succ := range f.Blocks[w.block].Succs {
		f.Blocks[succ].Preds = append(f.Blocks[succ].Preds, w.block)
	}
	w.block = next
}

// close ends the block that follows the new loop, once the results are known. The new code is all that
// was made since open, and the values given.
func (r *front) close(w words, trips ssa.ID, older []ssa.ID) {
	f := w.f
	r.enterFrom(w, trips)
	if makeGoto(&f.Blocks[w.block], r.Header); r.mayFinish {
		r.leaveFrom(w, trips)
	}
	for id := r.copies; int(id) < len(f.Values); id++ {
		older = append(older, id)
	}
	for _, id := range older {
		args := f.Args(&f.Values[id])
		for i, arg := range args {
			if at := slices.Index(r.fixed, arg); at >= 0 {
				args[i] = r.copies + ssa.ID(at)
			}
		}
	}
	w.markRemainder(r.Header)
}

func (o *Optimizer) markRemainder(header ssa.BlockID) {
	o.remainders = grow.Padded(o.remainders, int(header)+1)
	o.remainders[header] = true
}

func (o *Optimizer) isRemainder(header ssa.BlockID) bool {
	return int(header) < len(o.remainders) && o.remainders[header]
}

// finishFronts ends a pass that has added some. Simplifying may leave parts of addresses in the new loops.
func (o *Optimizer) finishFronts() {
	o.copier.repair(o.f)
	o.cleanUp()
	o.hoistAll()
}

// findLeaving reports whether all that is used after the loop can be had without running a last trip.
func (r *front) findLeaving(o *Optimizer) bool {
	f := o.f
	var values, operands []ssa.ID
	for _, id := range r.blocks(f) {
		b := &f.Blocks[id]
		values, operands = append(append(values, b.Phis...), b.Code...), append(operands, b.Control)
	}
	for _, id := range values {
		v := &f.Values[id]
		if at := slices.IndexFunc(r.saved, func(old savedValue) bool { return old.id == id }); at >= 0 {
			v = &r.saved[at].Value
		}
		operands = append(operands, f.Args(v)...)
	}
	r.leaving = slices.DeleteFunc(values, func(id ssa.ID) bool {
		outside := o.uses[id]
		for _, operand := range operands {
			if operand == id {
				outside--
			}
		}
		return outside == 0
	})
	return !slices.ContainsFunc(r.leaving, func(id ssa.ID) bool { return !r.followsCounters(f, id, 4) && r.resultOf(id) == nil })
}

func (r *front) resultOf(next ssa.ID) *result {
	if at := slices.IndexFunc(r.results, func(x result) bool { return x.next == next }); at >= 0 {
		return &r.results[at]
	}
	return nil
}

// enterFrom makes a block a way into the original loop, after so many trips of the new one.
func (r *front) enterFrom(w words, trips ssa.ID) {
	f := w.f
	header := &f.Blocks[r.Header]
	var entering []ssa.ID
	for _, phi := range header.Phis {
		value := f.Args(&f.Values[phi])[slices.Index(header.Preds, r.preheader)]
		if at := slices.IndexFunc(r.results, func(x result) bool { return x.phi == phi }); at >= 0 {
			value = f.Append(w.block, ssa.Value{Op: ssa.Copy, Type: f.Values[phi].Type, Args: [3]ssa.ID{r.results[at].last}}) // it may be fixed
		} else if _, counts := r.counterOf(f, phi); counts {
			value = w.valueAfter(r.loop, phi, trips)
		}
		entering = append(entering, value)
	}
	for i, phi := range header.Phis {
		f.AppendArg(&f.Values[phi], entering[i])
	}
	header.Preds = append(header.Preds, w.block)
}

// leaveFrom ends a block with the loop's own test, as it stands after so many trips.
func (r *front) leaveFrom(w words, trips ssa.ID) {
	f, last := w.f, w.by(ir.Add, trips, -1)
	for _, id := range r.leaving {
		twin := ssa.Value{Op: ssa.Copy, Type: f.Values[id].Type}
		if x := r.resultOf(id); x != nil {
			twin.Args[0] = x.last
		} else {
			twin.Args[0] = w.valueAfter(r.loop, id, last)
		}
		w.copier.register(id, f.Append(w.block, twin))
	}
	latch := &f.Blocks[r.latch]
	branch(f, w.block, w.valueAfter(r.loop, latch.Control, last), latch.Succs[0], latch.Succs[1])
	addPredLike(f, r.exit, w.block, r.latch)
}

// followsCounters reports whether valueAfter can compute a value.
func (l *loop) followsCounters(f *ssa.Func, id ssa.ID, depth int) bool {
	if _, counts := l.counterOf(f, id); counts || !l.varies(f, id) {
		return true
	}
	v := &f.Values[id]
	return depth > 0 && isPure(f, v) &&
		!slices.ContainsFunc(f.Args(v), func(arg ssa.ID) bool { return !l.followsCounters(f, arg, depth-1) })
}

// words emits arithmetic on words at the end of a block.
type words struct {
	*Optimizer
	block ssa.BlockID
}

func (w words) op(op ir.Op, x, y ssa.ID) ssa.ID       { return w.emit(w.block, op, ir.I64, x, y) }
func (w words) by(op ir.Op, x ssa.ID, k int64) ssa.ID { return w.op(op, x, w.f.Int(uint64(k))) }

// approaches reports whether the counter moves toward the limit.
func (c countedLoop) approaches() bool { return c.makeStrict() }

// leastTrips is the number of trips of a loop, less `spare`, unless its counter starts past the limit,
// which gives 0, or wraps, which makes more.
func (w words) leastTrips(c *countedLoop, spare int64) ssa.ID {
	f, b := w.f, w.block
	from, to := c.start, c.limit
	if c.stride < 0 {
		from, to = to, from
	}
	distance := w.emit(b, ir.Sub, c.width, to, from)
	if relations[c.op]&equal == 0 {
		distance = w.emit(b, ir.Add, c.width, distance, f.Const(c.width, ^uint64(0)))
	}
	if c.lead == 0 {
		spare--
	}
	trips := w.by(ir.Add, w.by(ir.DivU, distance, max(c.stride, -c.stride)), 1-spare)
	return w.emitSelect(b, ir.I64, w.emit(b, c.op, c.width, c.start, c.limit), trips, f.Int(0))
}

// valueAfter computes what a function of a loop's counters is after so many trips.
func (w words) valueAfter(l *loop, id, trips ssa.ID) ssa.ID {
	f := w.f
	if !l.varies(f, id) {
		return id
	}
	if c, ok := l.counterOf(f, id); ok {
		if trips == f.Int(0) {
			return c.start
		}
		return w.emit(w.block, ir.Add, c.width, c.start, w.emit(w.block, ir.Mul, c.width, trips, c.step))
	}
	v := f.Values[id]
	for i, arg := range f.Args(&v) {
		v.Args[i] = w.valueAfter(l, arg, trips)
	}
	return f.Append(w.block, v)
}

// extent is a run of bytes.
type extent struct{ low, length ssa.ID }

// apart computes whether two extents, which are not empty, have no byte in common.
func (w words) apart(x, y extent) ssa.ID {
	distance := w.by(ir.Add, w.op(ir.Add, w.op(ir.Sub, y.low, x.low), y.length), -1)
	return w.op(ir.GeU, distance, w.by(ir.Add, w.op(ir.Add, x.length, y.length), -1))
}
