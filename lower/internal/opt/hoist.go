package opt

import (
	"math"
	"slices"

	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Hoist moves what is the same on every trip of a loop to its preheader.
func (o *Optimizer) Hoist(f *ssa.Func) {
	if o.f = f; len(f.Loops) == 1 {
		return
	}
	o.addPreheaders()
	o.writes = findLoopWrites(f, o.writes)
	for l := range o.loops {
		if !l.callsOften(f) {
			o.hoistFrom(l)
		}
	}
	if o.stale {
		o.removeDead()
	}
	o.promoteGlobals()
}

func (o *Optimizer) hoistFrom(l *loop) {
	f := o.f
	reach := l.Start // how far an edge from the blocks so far can go; one that ends the trip goes all the way
	for _, id := range l.blocks(f) {
		b := &f.Blocks[id]
		if b.Loop == l.id && !b.Cold && b.Frequency >= f.Blocks[l.preheader].Frequency {
			certain := reach <= b.Index
			for _, value := range o.takeCode(id) {
				certain = certain && !f.MayTrap(&f.Values[value])
				if !o.hoistValue(l, value, certain) {
					b.Code = append(b.Code, value)
				}
			}
		}
		for _, succ := range b.Succs {
			if to := f.Blocks[succ].Index; to > b.Index {
				reach = max(reach, to)
			} else {
				reach = math.MaxInt32
			}
		}
	}
}

// hoistValue reports whether id has left its block. It is certain if the first trip gets that far.
func (o *Optimizer) hoistValue(l *loop, id ssa.ID, certain bool) bool {
	f := o.f
	v, writes := &f.Values[id], &o.writes[l.id]
	isCast := v.Op == ssa.ToWord && !writes.hasBarrier
	isLoad := v.Op == ssa.Load && v.Base == ssa.NoBase && writes.isListed()
	if !isPure(f, v) && !isCast && !isLoad {
		return false
	}
	for _, arg := range f.Args(v) {
		if l.varies(f, resolve(f, arg)) {
			return false
		}
	}
	writer := ssa.ID(0)
	if isLoad {
		if !certain && !cannotFault(f, v) {
			return false
		}
		for _, store := range writes.stores[:writes.count] {
			if mayAlias(f, v, &f.Values[store]) && !isReadOnly(f, v) {
				if writer != 0 {
					return false
				}
				writer = store
			}
		}
	}
	if writer != 0 {
		return o.carryInRegister(l, id, writer)
	}
	v.Block, f.Blocks[l.preheader].Code = l.preheader, append(f.Blocks[l.preheader].Code, id)
	return true
}

// carryInRegister makes a phi of a load that reads what one later store wrote on the trip before.
func (o *Optimizer) carryInRegister(l *loop, id, writer ssa.ID) bool {
	f := o.f
	load, store := f.Values[id], &f.Values[writer]
	if l.latch == ssa.NoBlock || store.Address() != load.Address() || store.Aux != load.Aux || store.From != load.From ||
		f.Blocks[store.Block].Loop != l.id || !f.Dominates(store.Block, l.latch) || !o.precedes(id, writer) ||
		slices.ContainsFunc(l.blocks(f), func(b ssa.BlockID) bool { return entersCycle(f, b) }) {
		return false
	}
	stored := store.Args[0]
	carried := l.newPhi(f, phiType(load.Type), f.Append(l.preheader, load), stored)
	if load.From < cmm.I64 {
		carried = o.emit(load.Block, cmm.And, cmm.I64, carried, f.Int(load.From.Mask()))
	}
	replace(f, id, carried)
	o.stale = true
	return true
}

// precedes reports whether a, the value in hand, is ahead of b, which is in no block that it may skip.
func (o *Optimizer) precedes(a, b ssa.ID) bool {
	first, second := &o.f.Blocks[o.f.Values[a].Block], &o.f.Blocks[o.f.Values[b].Block]
	if first != second {
		return first.Index < second.Index
	}
	return !slices.Contains(first.Code, b)
}

// newPhi adds a variable to l.
func (l *loop) newPhi(f *ssa.Func, t cmm.Type, start, next ssa.ID) ssa.ID {
	phi := f.NewPhi(l.Header, t)
	args := f.Args(&f.Values[phi])
	for i, pred := range f.Blocks[l.Header].Preds {
		if args[i] = next; pred == l.preheader {
			args[i] = start
		}
	}
	return phi
}
