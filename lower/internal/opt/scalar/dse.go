package scalar

import (
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/lower/internal/analysis/memory"
	"github.com/cmmc/cmmc/lower/internal/opt"
	"github.com/cmmc/cmmc/lower/ssa"
)

// This is global dead-store elimination. It searches forward from a store, and deletes it if every path
// overwrites its bytes, or ends their frame, before anything can see them:
//
//	store 0 [&state]
//	if c { store 1 [&state] }        =>      if c { store 1 [&state] }
//	else { store 2 [&state] }                else { store 2 [&state] }
//
// Except in a private reserve, a fault handler may see a store, and so may a signal handler while a loop waits.
// So there the search also fails at anything that may fault, and at a back edge.

type deadStoreFinder struct {
	f      *ssa.Func
	memory *memory.SSA

	store    ssa.ID
	at       memory.Location
	mayFault bool
	budget   int
	visited  []ssa.ID // by block: the store whose search last reached it
	work     []ssa.BlockID
}

// deadStoreBudget is how many values and blocks one search may visit.
const deadStoreBudget = 400

// fate is what a stretch of code does with the bytes of a store.
type fate uint8

const (
	untouched fate = iota
	mayBeSeen
	destroyed
)

// EliminateDeadStores deletes the stores that nothing can see.
func EliminateDeadStores(o *opt.Optimizer) ssa.Change {
	f, d := o.Func, opt.Scratch[deadStoreFinder](o)
	d.f, d.memory, d.visited = f, o.Analyses.Memory(), grow.Cleared(d.visited, len(f.Blocks))
	changed := false
	for _, id := range f.Order {
		b := &f.Blocks[id]
		kept := len(b.Code) // the code from here on is final
		for i := len(b.Code) - 1; i >= 0; i-- {
			value := b.Code[i]
			if f.Values[value].Op == ssa.Store && d.isDead(value, b.Code[kept:]) {
				changed = true
				continue
			}
			kept--
			b.Code[kept] = value
		}
		b.Code = slices.Delete(b.Code, 0, kept)
	}
	return (ssa.ChangedUses | ssa.ChangedMemory).If(changed)
}

// isDead takes a store, and the code that follows it in its block.
func (d *deadStoreFinder) isDead(store ssa.ID, rest []ssa.ID) bool {
	f, v := d.f, &d.f.Values[store]
	d.store, d.at, d.budget = store, d.memory.Locate(v), deadStoreBudget
	d.mayFault = !d.at.IsPrivate() && memory.MayFault(f, v)
	if v.Base != ssa.NoBase && !d.at.IsInFrame() {
		return false
	}
	if d.at.IsPrivate() { // its address may be another on the next iteration
		d.at = d.at.Widened()
	}

	d.work = d.work[:0]
	for id, code := v.Block, rest; ; code = f.Blocks[id].Code {
		switch d.fateIn(code) {
		case mayBeSeen:
			return false
		case untouched:
			if !d.goOn(&f.Blocks[id]) {
				return false
			}
		}
		if len(d.work) == 0 {
			return true
		}
		id, d.work = d.work[len(d.work)-1], d.work[:len(d.work)-1]
	}
}

// goOn adds the successors of a block to the search, and reports whether it could.
func (d *deadStoreFinder) goOn(b *ssa.Block) bool {
	d.budget -= len(b.Succs)
	if d.budget < 0 {
		return false
	}
	for _, succ := range b.Succs {
		if !d.at.IsPrivate() && d.f.Blocks[succ].Index <= b.Index {
			return false
		}
		if d.visited[succ] != d.store {
			d.visited[succ], d.work = d.store, append(d.work, succ)
		}
	}
	return true
}

func (d *deadStoreFinder) fateIn(code []ssa.ID) fate {
	f := d.f
	for _, id := range code {
		v := &f.Values[id]
		d.budget--
		switch {
		case d.budget < 0:
			return mayBeSeen
		case v.Op == ssa.Store && d.overwrites(v):
			return destroyed
		case v.Op == ssa.Return && d.memory.IsReserved(&d.at):
			return destroyed
		case d.memory.MayObserve(v, &d.at):
			return mayBeSeen
		case v.Op == ssa.Store && d.mayFault: // it would run ahead of the fault
			return mayBeSeen
		}
	}
	return untouched
}

// overwrites also requires that the later store cannot fault where the earlier would not.
func (d *deadStoreFinder) overwrites(later *ssa.Value) bool {
	written := d.memory.Locate(later)
	return written.Covers(&d.at) && (d.at.Covers(&written) || !memory.MayFault(d.f, later))
}
