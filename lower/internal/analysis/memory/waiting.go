package memory

import (
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/loops"
	"github.com/cmmc/cmmc/lower/internal/analysis/scev"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Waits finds the loads that a loop may be waiting on. A signal handler, another thread or another
// process may change what they read, so they must run on every iteration: no pass may take their
// values from before the loop, or from an earlier iteration.
//
// A loop that is not shown to end may wait on whatever decides any of its branches. Taking all the
// branches, and not only the exits, covers control dependence. A loop that ends may still watch a
// flag that ends it early.
type Waits struct {
	marks   []Awaited // by value
	work    []ssa.ID
	further []ssa.ID // what the tested values depend on through memory
	stores  []ssa.ID // of the loop, that nothing awaited is yet known to read
	scans   bool     // the loop has an access whose address moves
}

// Awaited says how a loop may wait on a value.
type Awaited struct {
	Loop ssa.LoopID // the last to be surveyed that depends on the value, or 0
	// isTested says that the value itself decides a branch, and not just what it points at. One that is
	// not tested, and that every iteration overwrites, is the loop's own cursor: no other writer can
	// count on being seen there.
	IsTested bool
}

// Reset forgets every survey.
func (w *Waits) Reset() { w.marks = w.marks[:0] }

// On says how a loop was last found to wait on a load or a call.
func (w *Waits) On(f *ssa.Func, load ssa.ID) Awaited {
	if int(load) >= len(w.marks) || w.marks[load].Loop == 0 || !hasOtherWriters(f, &f.Values[load]) {
		return Awaited{}
	}
	return w.marks[load]
}

// hasOtherWriters reports whether a value is a load, or a call, that reads memory that may change while the procedure runs.
func hasOtherWriters(f *ssa.Func, v *ssa.Value) bool {
	if v.Op != ssa.Load {
		return v.IsBarrier() && f.SummaryOf(v).ReadsMemory()
	}
	label := labelOf(f, v)
	return label == 0 || !IsConstantData(f, label) && (!f.RunsAlone || !f.Labels[label].Unshared || f.Labels[label].Protectable)
}

// Survey marks the values that l may wait on, in its inner loops too.
func (w *Waits) Survey(f *ssa.Func, l *loops.Loop) {
	w.marks, w.stores = grow.Padded(w.marks, len(f.Values)), w.stores[:0]
	loads := false
	for _, id := range l.Blocks(f) {
		for _, value := range f.Blocks[id].Code {
			v := &f.Values[value]
			loads = loads || v.Op == ssa.Load || v.IsBarrier()
			if v.Op == ssa.Store {
				w.stores = append(w.stores, value)
			}
		}
	}
	if !loads {
		return
	}
	w.scans = scansMemory(f, l)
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
func (w *Waits) mark(f *ssa.Func, l *loops.Loop, isTested bool) {
	for len(w.work) > 0 {
		id := f.Resolve(w.work[len(w.work)-1])
		w.work = w.work[:len(w.work)-1]
		if id == 0 || !l.Varies(f, id) || w.marks[id].Loop == l.ID {
			continue
		}
		w.marks[id] = Awaited{l.ID, isTested}
		v := &f.Values[id]
		if v.Op == ssa.Load {
			w.further = append(w.further, v.Address())
			w.addStoresReadBy(f, v)
			continue
		}
		w.work = append(w.work, f.Args(v)...)
		if v.IsBarrier() { // it may read any of them
			w.further, w.stores = append(w.further, w.stores...), w.stores[:0]
		}
	}
}

// addFlags starts from the other exits of a loop that counts up to one. If it scans no memory it may be
// a wait with a timeout, and they all count. Otherwise only those do that nothing but a change in
// memory can open, and that are not cold, as checks are.
func (w *Waits) addFlags(f *ssa.Func, l *loops.Loop, end ssa.BlockID) {
	blocks := l.Blocks(f)
	hasOtherExit := false
	for id := range l.ExitingBlocks(f) {
		hasOtherExit = hasOtherExit || id != end
	}
	if !hasOtherExit {
		return
	}
	for _, id := range blocks {
		b := &f.Blocks[id]
		exit := l.ExitOf(f, b)
		isFlag := exit >= 0 && !f.Blocks[b.Succs[exit]].Cold && scev.IsSteady(f, l, b.Control)
		if id != end && (isFlag || !w.scans) {
			w.work = append(w.work, b.Control)
		}
	}
}

// addDecisions starts from all that may take control out of a loop. One that has no exit can show
// what it has read only by its stores.
func (w *Waits) addDecisions(f *ssa.Func, l *loops.Loop) {
	hasExit := false
	for _, id := range l.Blocks(f) {
		b := &f.Blocks[id]
		hasExit = hasExit || l.IsLeftFrom(f, id)
		w.work = append(w.work, b.Control)
		for _, value := range b.Code {
			if v := &f.Values[value]; v.IsBarrier() || f.MayTrap(v) {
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
func (w *Waits) addStoresReadBy(f *ssa.Func, load *ssa.Value) {
	tooMany := len(w.stores) > maxComparedStores
	w.stores = slices.DeleteFunc(w.stores, func(store ssa.ID) bool {
		isRead := tooMany || MayAlias(f, load, &f.Values[store])
		if isRead {
			w.further = append(w.further, store)
		}
		return isRead
	})
}

// findCountedExit shows that l ends, by a block in which every iteration tests a counter that it takes
// nearer to a limit. It returns NoBlock if it cannot. A cycle within l that is no loop may go on for
// ever, and has no survey of its own.
func (w *Waits) findCountedExit(f *ssa.Func, l *loops.Loop) ssa.BlockID {
	if l.HasOtherCycles(f) {
		return ssa.NoBlock
	}
	for id := l.LastCertainBlock(f); id != ssa.NoBlock && l.Contains(&f.Blocks[id]); id = f.Blocks[id].Idom {
		if w.testsCounter(f, l, &f.Blocks[id]) {
			return id
		}
	}
	return ssa.NoBlock
}

// testsCounter reports whether a block leaves l once a counter has reached a limit.
func (w *Waits) testsCounter(f *ssa.Func, l *loops.Loop, b *ssa.Block) bool {
	c, counts := scev.ExitTestOf(f, l, b)
	if !counts || !scev.IsSteady(f, l, c.Limit) || isMovingLimit(f, l, c.Limit, w.stores) {
		return false
	}
	if f.Values[c.Step].Op != ssa.Const { // it could be 0
		return c.Op != ir.Eq && c.Op != ir.Ne && w.scans
	}
	if c.Stride == 0 || !c.Approaches() {
		return false
	}
	// A counter may pass a limit that it must equal, or never pass one at the end of its range.
	return c.Op != ir.Ne && !c.IncludesLimit() || w.scans
}

// isMovingLimit reports whether a limit is one that is meant to move: a word of the register table,
// such as HpLim, or a place that the loop itself writes.
func isMovingLimit(f *ssa.Func, l *loops.Loop, limit ssa.ID, stores []ssa.ID) bool {
	v := &f.Values[limit]
	return v.Op == ssa.Load && l.Varies(f, limit) && (v.Base == ssa.BaseRegTable || len(stores) > maxComparedStores ||
		slices.ContainsFunc(stores, func(store ssa.ID) bool { return v.SamePlace(&f.Values[store]) }))
}

// scansMemory reports whether l has an access whose address moves.
func scansMemory(f *ssa.Func, l *loops.Loop) bool {
	return slices.ContainsFunc(l.Blocks(f), func(id ssa.BlockID) bool {
		return slices.ContainsFunc(f.Blocks[id].Code, func(value ssa.ID) bool {
			v := &f.Values[value]
			return (v.Op == ssa.Load || v.Op == ssa.Store) && !scev.IsSteady(f, l, v.Address())
		})
	})
}
