package opt

import (
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// waits finds the loads that a loop may be waiting on. A signal handler, another thread or another
// process may change what they read, so they must run on every iteration: no pass may take their
// values from before the loop, or from an earlier iteration.
//
// A loop that is not shown to end may wait on whatever decides any of its branches. Taking all the
// branches, and not only the exits, covers control dependence. A loop that ends may still watch a
// flag that ends it early.
type waits struct {
	marks   []awaited // by value
	work    []ssa.ID
	further []ssa.ID // what the tested values depend on through memory
	stores  []ssa.ID // of the loop, that nothing awaited is yet known to read
	sweeps  bool     // the loop has an access whose address moves
}

type awaited struct {
	loop ssa.LoopID // the last to be surveyed that depends on the value, or 0
	// isTested says that the value itself decides a branch, and not just what it points at. One that is
	// not tested, and that every iteration overwrites, is the loop's own cursor: no other writer can
	// count on being seen there.
	isTested bool
}

func (w *waits) reset() { w.marks = w.marks[:0] }

// on says how a loop was last found to wait on a load.
func (w *waits) on(f *ssa.Func, load ssa.ID) awaited {
	if int(load) >= len(w.marks) || w.marks[load].loop == 0 || !hasOtherWriters(f, &f.Values[load]) {
		return awaited{}
	}
	return w.marks[load]
}

// hasOtherWriters reports whether a value is a load of memory that may change while the procedure runs.
func hasOtherWriters(f *ssa.Func, v *ssa.Value) bool {
	if v.Op != ssa.Load {
		return false
	}
	label := labelOf(f, v)
	return label == 0 || !isConstantData(f, label) && (!f.RunsAlone || !f.Labels[label].Unshared || f.Labels[label].Protectable)
}

// survey marks the values that l may wait on, in its inner loops too.
func (w *waits) survey(f *ssa.Func, l *loop) {
	w.marks, w.stores = grow.Padded(w.marks, len(f.Values)), w.stores[:0]
	loads := false
	for _, id := range l.blocks(f) {
		for _, value := range f.Blocks[id].Code {
			v := &f.Values[value]
			loads = loads || v.Op == ssa.Load
			if v.Op == ssa.Store {
				w.stores = append(w.stores, value)
			}
		}
	}
	if !loads {
		return
	}
	w.sweeps = l.sweepsMemory(f)
	if end := w.findCountedExit(f, l); end != ssa.NoBlock {
		w.addFlags(f, l, end)
	} else {
		w.addDecisions(f, l)
	}
	for isTested := true; len(w.work) > 0; isTested = false {
		w.mark(f, l, isTested)
		w.work, w.further = w.further, w.work
	}
}

// mark follows the work list as far as the loads.
func (w *waits) mark(f *ssa.Func, l *loop, isTested bool) {
	for len(w.work) > 0 {
		id := resolve(f, w.work[len(w.work)-1])
		w.work = w.work[:len(w.work)-1]
		if id == 0 || !l.varies(f, id) || w.marks[id].loop == l.id {
			continue
		}
		w.marks[id] = awaited{l.id, isTested}
		if v := &f.Values[id]; v.Op == ssa.Load {
			w.further = append(w.further, v.Address())
			w.addStoresReadBy(f, v)
		} else {
			w.work = append(w.work, f.Args(v)...)
		}
	}
}

// addFlags starts from the other exits of a loop that counts up to one. If it sweeps no memory it may be
// a wait with a timeout, and they all count. Otherwise only those do that nothing but a change in
// memory can open, and that are not cold, as checks are.
func (w *waits) addFlags(f *ssa.Func, l *loop, end ssa.BlockID) {
	blocks := l.blocks(f)
	if !slices.ContainsFunc(blocks, func(id ssa.BlockID) bool { return id != end && l.isLeftFrom(f, id) }) {
		return
	}
	for _, id := range blocks {
		b := &f.Blocks[id]
		exit := l.exitOf(f, b)
		isFlag := exit >= 0 && !f.Blocks[b.Succs[exit]].Cold && l.isSteady(f, b.Control, steadyDepth)
		if id != end && (isFlag || !w.sweeps) {
			w.work = append(w.work, b.Control)
		}
	}
}

func (l *loop) isLeftFrom(f *ssa.Func, id ssa.BlockID) bool {
	return slices.ContainsFunc(f.Blocks[id].Succs, func(succ ssa.BlockID) bool { return !l.Contains(&f.Blocks[succ]) })
}

// addDecisions starts from all that may take control out of a loop. One that has no exit can show
// what it has read only by its stores.
func (w *waits) addDecisions(f *ssa.Func, l *loop) {
	hasExit := false
	for _, id := range l.blocks(f) {
		b := &f.Blocks[id]
		hasExit = hasExit || l.isLeftFrom(f, id)
		w.work = append(w.work, b.Control)
		for _, value := range b.Code {
			if v := &f.Values[value]; isBarrier(v) || f.MayTrap(v) {
				w.work = append(w.work, value)
			}
		}
	}
	if !hasExit {
		w.work, w.stores = append(w.work, w.stores...), w.stores[:0]
	}
}

// maxComparedStores keeps the survey linear. Beyond it, any store may reach any load.
const maxComparedStores = 64

// addStoresReadBy follows a dependence through memory.
func (w *waits) addStoresReadBy(f *ssa.Func, load *ssa.Value) {
	tooMany := len(w.stores) > maxComparedStores
	w.stores = slices.DeleteFunc(w.stores, func(store ssa.ID) bool {
		isRead := tooMany || mayAlias(f, load, &f.Values[store])
		if isRead {
			w.further = append(w.further, store)
		}
		return isRead
	})
}

// findCountedExit shows that l ends, by a block in which every iteration tests a counter that it takes
// nearer to a limit. It returns NoBlock if it cannot. A cycle within l that is no loop may go on for
// ever, and has no survey of its own.
func (w *waits) findCountedExit(f *ssa.Func, l *loop) ssa.BlockID {
	if l.hasOtherCycles(f) {
		return ssa.NoBlock
	}
	for id := l.lastCertainBlock(f); id != ssa.NoBlock && l.Contains(&f.Blocks[id]); id = f.Blocks[id].Idom {
		if w.testsCounter(f, l, &f.Blocks[id]) {
			return id
		}
	}
	return ssa.NoBlock
}

// testsCounter reports whether a block leaves l once a counter has reached a limit.
func (w *waits) testsCounter(f *ssa.Func, l *loop, b *ssa.Block) bool {
	exit, test := l.exitOf(f, b), &f.Values[resolve(f, b.Control)]
	if exit < 0 || !isComparison(test.Op) {
		return false
	}
	op, subject, limit := test.Op, resolve(f, test.Args[0]), resolve(f, test.Args[1])
	if exit == 0 {
		op = op.Negated()
	}
	c, counts := l.counterUnder(f, subject, test.From)
	if !counts {
		op, limit = op.Swapped(), subject
		c, counts = l.counterUnder(f, resolve(f, test.Args[1]), test.From)
	}
	if !counts || !l.isSteady(f, limit, steadyDepth) || l.isMovingLimit(f, limit, w.stores) {
		return false
	}
	step, isConst := f.ConstBits(c.step)
	if !isConst { // it could be 0
		return op != ir.Eq && op != ir.Ne && w.sweeps
	}
	count := countedLoop{counter: c, op: op, stride: c.width.Signed(step)}
	if count.stride == 0 || !count.approaches() {
		return false
	}
	// A counter may pass a limit that it must equal, or never pass one at the end of its range.
	isStrict := op != ir.Ne && relations[op]&equal == 0
	return isStrict || w.sweeps
}

// counterUnder finds the counter that a value is, give or take a constant, when read at type t.
func (l *loop) counterUnder(f *ssa.Func, id ssa.ID, t ir.Type) (counter, bool) {
	if v := &f.Values[id]; v.Op == ir.Add && !l.varies(f, resolve(f, v.Args[1])) {
		id = resolve(f, v.Args[0])
	}
	c, ok := l.counterOf(f, id)
	return c, ok && c.width == t
}

// isMovingLimit reports whether a limit is one that is meant to move: a word of the register table,
// such as HpLim, or a place that the loop itself writes.
func (l *loop) isMovingLimit(f *ssa.Func, limit ssa.ID, stores []ssa.ID) bool {
	v := &f.Values[limit]
	return v.Op == ssa.Load && l.varies(f, limit) && (v.Base == ssa.BaseRegTable || len(stores) > maxComparedStores ||
		slices.ContainsFunc(stores, func(store ssa.ID) bool { return samePlace(v, &f.Values[store]) }))
}

// sweepsMemory reports whether l has an access whose address moves.
func (l *loop) sweepsMemory(f *ssa.Func) bool {
	return slices.ContainsFunc(l.blocks(f), func(id ssa.BlockID) bool {
		return slices.ContainsFunc(f.Blocks[id].Code, func(value ssa.ID) bool {
			v := &f.Values[value]
			return (v.Op == ssa.Load || v.Op == ssa.Store) && !l.isSteady(f, v.Address(), steadyDepth)
		})
	})
}

const steadyDepth = 6

// isSteady reports whether a value is the same on every iteration, as long as memory is.
func (l *loop) isSteady(f *ssa.Func, id ssa.ID, depth int) bool {
	id = resolve(f, id)
	if !l.varies(f, id) {
		return true
	}
	v := &f.Values[id]
	return depth > 0 && (v.Op < ir.NumOps || v.Op == ssa.Load || v.Op == ssa.ToWord) &&
		!slices.ContainsFunc(f.Args(v), func(arg ssa.ID) bool { return !l.isSteady(f, arg, depth-1) })
}
