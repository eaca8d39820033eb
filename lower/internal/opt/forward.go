package opt

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// forwarder looks back from a load, along every way to it, for the last access to the same place.
// The simplifier does so only where one access dominates.
type forwarder struct {
	load       ssa.Value
	address    linear // as the load has it
	certain    bool   // the first trip of the loop runs the load
	onlyStores bool   // the loop may wait on the load, unless every iteration overwrites its place
	building   bool   // the search has been seen to succeed, and now makes its phis
	budget     int    // of blocks and accesses
	joins      []searchedJoin
}

type searchedJoin struct {
	block   ssa.BlockID
	address linear
	phi     ssa.ID
}

const (
	forwardBudget      = 40
	maxForwardedLoads  = 32 // that are tried in one loop
	maxForwardedBlocks = 64
	maxForwardedCode   = 256
)

// Forward replaces the loads in loops that read what each way to them has just read or written, on
// the trip before if not on this one.
func (o *Optimizer) Forward() {
	changed := false
	for l := range o.loops {
		changed = l.End-l.Start <= maxForwardedBlocks && o.forwardIn(l) || changed
	}
	if changed {
		o.removeDead()
		o.simplify()
	}
}

func (o *Optimizer) forwardIn(l *loop) (changed bool) {
	f, w, tries := o.f, &o.forwarder, 0
	o.waits.survey(f, l)
	obstacle := l.firstObstacle(f)
	for id, certain := range l.ownBlocks(f) {
		code, unhindered := f.Blocks[id].Code, f.Blocks[id].Index <= obstacle
		for i, value := range code[:min(len(code), maxForwardedCode)] {
			v := &f.Values[value]
			unhindered = unhindered && !keepsLoadsBehind(f, v)
			if v.Op != ssa.Load || v.From.Size() > ir.WordSize || tries == maxForwardedLoads {
				continue
			}
			wait := o.waitInPlace(l, value)
			if wait.isTested {
				continue
			}
			w.onlyStores = wait.loop != 0
			w.load, w.certain, tries = *v, certain && (unhindered || cannotFault(f, v)), tries+1
			changed = o.forward(l, value, code[:i]) || changed
		}
	}
	return changed
}

// waitInPlace says how l may wait on a load. One that moves on at each iteration waits for nothing.
func (o *Optimizer) waitInPlace(l *loop, load ssa.ID) awaited {
	wait := o.waits.on(o.f, load)
	if wait.loop != l.id {
		return awaited{}
	}
	if slope, _ := l.slope(o.f, o.f.Values[load].Address(), 6); slope != 0 {
		return awaited{}
	}
	return wait
}

func (o *Optimizer) forward(l *loop, id ssa.ID, before []ssa.ID) bool {
	f, w := o.f, &o.forwarder
	address, ok := addressOf(f, &w.load)
	w.address = address
	search := func(building bool) ssa.ID {
		w.building, w.budget, w.joins = building, forwardBudget, w.joins[:0]
		return o.contentsAfter(l, w.load.Block, before, &address)
	}
	if !ok || search(false) == 0 {
		return false
	}
	replaceLoad(f, id, search(true))
	return true
}

// contentsAfter finds what is at an address after the given start of a block's code, or returns 0.
func (o *Optimizer) contentsAfter(l *loop, id ssa.BlockID, code []ssa.ID, address *linear) ssa.ID {
	f, w := o.f, &o.forwarder
	if w.budget--; w.budget < 0 || len(code) > maxForwardedCode {
		return 0
	}
	for _, value := range slices.Backward(code) {
		v := &f.Values[value]
		if v.Op != ssa.Load && v.Op != ssa.Store {
			if isBarrier(v) {
				return 0
			}
			continue
		}
		other, ok := addressOf(f, v)
		alike := ok && v.Base == w.load.Base && other.multiples == address.multiples
		switch {
		case v.Op == ssa.Load && w.onlyStores && l.varies(f, value):
		case alike && other.offset == address.offset && v.From == w.load.From && holdsOwnType(f, v):
			return contents(f, value)
		case v.Op == ssa.Load:
		case alike && overlap(other.offset, v.From, address.offset, w.load.From),
			!alike && mayShareObject(f, v, &w.load):
			return 0
		}
		w.budget--
	}
	if len(f.Blocks[id].Preds) == 1 {
		return o.contentsOnEdge(l, id, 0, address)
	}
	return o.contentsAtJoin(l, id, address)
}

func (o *Optimizer) contentsAtJoin(l *loop, id ssa.BlockID, address *linear) ssa.ID {
	f, w := o.f, &o.forwarder
	if at := slices.IndexFunc(w.joins, func(j searchedJoin) bool { return j.block == id }); at >= 0 {
		if w.joins[at].address != *address || w.onlyStores && id == l.Header {
			return 0
		}
		return w.joins[at].phi
	}
	if f.Blocks[id].Loop != l.id {
		return 0
	}
	phi := ssa.ID(1) // any value will do for a trial
	if w.building {
		phi = f.NewPhi(id, phiType(w.load.Type))
	}
	w.joins = append(w.joins, searchedJoin{id, *address, phi})
	for at := range slices.Backward(f.Blocks[id].Preds) {
		held := o.contentsOnEdge(l, id, at, address)
		if held == 0 {
			return 0
		}
		if w.building {
			f.Args(&f.Values[phi])[at] = held
		}
	}
	return phi
}

func (o *Optimizer) contentsOnEdge(l *loop, id ssa.BlockID, at int, address *linear) ssa.ID {
	f, w := o.f, &o.forwarder
	pred := f.Blocks[id].Preds[at]
	before, ok := address.onEdge(f, id, at)
	switch {
	case !ok:
		return 0
	// An address that a join has chosen may be one that the first trip does not read.
	case pred != l.preheader || !w.certain || w.load.Base != ssa.NoBase || *address != w.address:
		return o.contentsAfter(l, pred, f.Blocks[pred].Code, &before)
	case !w.building:
		return 1
	}
	first := w.load
	if !isHidden(f, &first) {
		first.Args[0], first.Aux = o.emitLinear(pred, &before), 0
	}
	return f.Append(pred, first)
}
