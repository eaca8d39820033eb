package loop

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/loops"
	"github.com/cmmc/cmmc/lower/internal/analysis/memory"
	"github.com/cmmc/cmmc/lower/internal/analysis/scev"
	"github.com/cmmc/cmmc/lower/internal/opt"
	"github.com/cmmc/cmmc/lower/ssa"
)

// forwarder looks back from a load, along every path to it, for the last access to the same place.
// The simplifier does so only where one access dominates.
type forwarder struct {
	*opt.Optimizer

	memory     *memory.SSA
	load       ssa.Value
	location   memory.Location // of the load
	address    scev.Linear     // as the load has it
	certain    bool            // the first iteration of the loop runs the load
	onlyStores bool            // the loop may wait on the load, unless every iteration overwrites its place
	building   bool            // the search has been seen to succeed, and now makes its phis
	budget     int             // of blocks and accesses
	joins      []searchedJoin
}

type searchedJoin struct {
	block   ssa.BlockID
	address scev.Linear
	phi     ssa.ID
}

const (
	forwardBudget      = 40
	maxForwardedLoads  = 32 // that are tried in one loop
	maxForwardedBlocks = 64
	maxForwardedCode   = 256
)

// Forward replaces the loads in loops that read what each path to them has just read or written, on
// the iteration before if not on this one.
func Forward(o *opt.Optimizer) ssa.Change {
	w := opt.Scratch[forwarder](o)
	w.Optimizer = o
	o.PrepareLoops()
	w.memory = o.Analyses.Memory()
	changed := false
	for l := range o.Loops {
		changed = l.End-l.Start <= maxForwardedBlocks && w.forwardIn(l) || changed
	}
	return (ssa.ChangedValues | ssa.ChangedMemory).If(changed)
}

func (w *forwarder) forwardIn(l *loops.Loop) (changed bool) {
	f, tries := w.Func, 0
	w.Waits.Survey(f, l)
	obstacle := memory.FirstObstacle(f, l)
	for id, certain := range l.OwnBlocks(f) {
		code, unhindered := f.Blocks[id].Code, f.Blocks[id].Index <= obstacle
		for i, value := range code[:min(len(code), maxForwardedCode)] {
			v := &f.Values[value]
			unhindered = unhindered && !memory.KeepsLoadsBehind(f, v)
			if v.Op != ssa.Load || v.From.Size() > ir.WordSize || tries == maxForwardedLoads {
				continue
			}
			wait := w.waitInPlace(l, value)
			if wait.IsTested {
				continue
			}
			w.onlyStores = wait.Loop != 0
			w.load, w.certain, tries = *v, certain && (unhindered || memory.CannotFault(f, v)), tries+1
			changed = w.forward(l, value, code[:i]) || changed
		}
	}
	return changed
}

// waitInPlace says how l may wait on a load. One that moves on at each iteration waits for nothing.
func (w *forwarder) waitInPlace(l *loops.Loop, load ssa.ID) memory.Awaited {
	wait := w.Waits.On(w.Func, load)
	if wait.Loop != l.ID {
		return memory.Awaited{}
	}
	if scev.StepOf(w.Func, l, w.Func.Values[load].Address()) != 0 {
		return memory.Awaited{}
	}
	return wait
}

func (w *forwarder) forward(l *loops.Loop, id ssa.ID, before []ssa.ID) bool {
	f := w.Func
	address, ok := scev.AddressOf(f, &w.load)
	w.address, w.location = address, w.memory.Locate(&w.load)
	search := func(building bool) ssa.ID {
		w.building, w.budget, w.joins = building, forwardBudget, w.joins[:0]
		return w.contentsAfter(l, w.load.Block, before, &address)
	}
	if !ok || search(false) == 0 {
		return false
	}
	f.ReplaceLoad(id, search(true))
	return true
}

// contentsAfter finds what is at an address after the given start of a block's code, or returns 0.
func (w *forwarder) contentsAfter(l *loops.Loop, id ssa.BlockID, code []ssa.ID, address *scev.Linear) ssa.ID {
	f := w.Func
	w.budget--
	if w.budget < 0 || len(code) > maxForwardedCode {
		return 0
	}
	for _, value := range slices.Backward(code) {
		v := &f.Values[value]
		if v.Op != ssa.Load && v.Op != ssa.Store {
			if v.IsBarrier() && w.memory.MayWrite(v, &w.location) {
				return 0
			}
			continue
		}
		other, ok := scev.AddressOf(f, v)
		alike := ok && v.Base == w.load.Base && other.Multiples == address.Multiples
		switch {
		case v.Op == ssa.Load && w.onlyStores && l.Varies(f, value):
		case alike && other.Offset == address.Offset && v.From == w.load.From && f.HoldsOwnType(v):
			return f.Contents(value)
		case v.Op == ssa.Load:
		case alike && memory.Overlap(other.Offset, v.From, address.Offset, w.load.From),
			!alike && w.mayShareObject(v):
			return 0
		}
		w.budget--
	}
	if len(f.Blocks[id].Preds) == 1 {
		return w.contentsOnEdge(l, id, 0, address)
	}
	return w.contentsAtJoin(l, id, address)
}

func (w *forwarder) mayShareObject(store *ssa.Value) bool {
	written := w.memory.Locate(store)
	return written.MayShareObject(w.Func, &w.location)
}

func (w *forwarder) contentsAtJoin(l *loops.Loop, id ssa.BlockID, address *scev.Linear) ssa.ID {
	f := w.Func
	if at := slices.IndexFunc(w.joins, func(j searchedJoin) bool { return j.block == id }); at >= 0 {
		if w.joins[at].address != *address || w.onlyStores && id == l.Header {
			return 0
		}
		return w.joins[at].phi
	}
	if f.Blocks[id].Loop != l.ID {
		return 0
	}
	phi := ssa.ID(1) // any value will do for a trial
	if w.building {
		phi = f.NewPhi(id, ssa.PhiType(w.load.Type))
	}
	w.joins = append(w.joins, searchedJoin{id, *address, phi})
	for at := range slices.Backward(f.Blocks[id].Preds) {
		held := w.contentsOnEdge(l, id, at, address)
		if held == 0 {
			return 0
		}
		if w.building {
			f.Args(&f.Values[phi])[at] = held
		}
	}
	return phi
}

func (w *forwarder) contentsOnEdge(l *loops.Loop, id ssa.BlockID, at int, address *scev.Linear) ssa.ID {
	f := w.Func
	pred := f.Blocks[id].Preds[at]
	before, ok := address.OnEdge(f, id, at)
	switch {
	case !ok:
		return 0
	// An address that a join has chosen may be one that the first iteration does not read.
	case pred != l.Preheader || !w.certain || w.load.Base != ssa.NoBase || *address != w.address:
		return w.contentsAfter(l, pred, f.Blocks[pred].Code, &before)
	case !w.building:
		return 1
	}
	first := w.load
	if !memory.IsHidden(f, &first) {
		first.Args[0], first.Aux = scev.EmitLinear(f, pred, &before), 0
	}
	return f.Append(pred, first)
}
