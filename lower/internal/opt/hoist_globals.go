package opt

import (
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// promoter keeps a copy of a global in a register while a loop updates it, so that no trip waits for
// the store of the one before. The stores stay, so memory is always right. The copy is read afresh
// after a barrier, and after a store through a pointer that turns out to reach the global.
type promoter struct {
	cell   ssa.Value // a load of the global
	atExit []ssa.ID  // by block
	phis   []ssa.ID
}

const (
	maxPromotions     = 3 // in one loop
	maxPromotedBlocks = 256
)

func (o *Optimizer) promoteGlobals() {
	f := o.f
	for range maxPromotions {
		promoted := false
		for l := range o.loops {
			// Of loops with inner ones, only an interpreter's is likely to be the hottest.
			if l.End-l.Start > maxPromotedBlocks || l.HasInner && (promoted || !l.dispatches(f)) || !o.chooseGlobal(l) {
				continue
			}
			o.promote(l)
			promoted = true
		}
		if !promoted {
			return
		}
		f.Analyze()
		o.removeDead()
		removeIdlePhis(f)
		o.cleanUp()
	}
}

func (l *loop) dispatches(f *ssa.Func) bool {
	return slices.ContainsFunc(l.blocks(f), func(id ssa.BlockID) bool { return f.Blocks[id].Kind == ssa.Switch && f.Blocks[id].Loop == l.id })
}

// chooseGlobal sets the cell to the global that l gains most by, and reports whether there is one.
func (o *Optimizer) chooseGlobal(l *loop) bool {
	const maxCandidates = 8
	f := o.f
	var candidates [maxCandidates]ssa.ID
	count, least := 0, f.Blocks[l.Header].Frequency/8
	best := least
	for _, id := range l.blocks(f) {
		for _, value := range f.Blocks[id].Code {
			v := &f.Values[value]
			if v.Op != ssa.Load || v.From.IsFloat() || f.Values[v.Address()].Op != ssa.Symbol || count == maxCandidates ||
				slices.ContainsFunc(candidates[:count], func(seen ssa.ID) bool { return samePlace(v, &f.Values[seen]) }) {
				continue
			}
			candidates[count] = value
			count++
			if gain := l.gainFrom(f, v); gain > best && cannotFault(f, v) && !o.mayWaitOn(l, v) {
				best, o.promoter.cell = gain, *v
			}
		}
	}
	return best > least
}

// mayWaitOn reports whether l, or a loop within it, may be waiting for a cell to change.
func (o *Optimizer) mayWaitOn(l *loop, cell *ssa.Value) bool {
	f := o.f
	last, overwrites, awaits := l.lastCertainBlock(f), false, false
	for _, id := range l.blocks(f) {
		if f.IsHeader(id) {
			o.waits.survey(f, loopAt(f, id))
		}
		for _, value := range f.Blocks[id].Code {
			switch effectOn(f, cell, &f.Values[value]) {
			case writes:
				overwrites = overwrites || f.Dominates(id, last)
			case reads:
				wait := o.waits.on(f, value)
				if wait.isTested || wait.loop != 0 && wait.loop != l.id {
					return true
				}
				awaits = awaits || wait.loop != 0
			}
		}
	}
	return awaits && !overwrites
}

func samePlace(a, b *ssa.Value) bool {
	return a.Address() == b.Address() && a.Aux == b.Aux && a.From == b.From && a.Base == b.Base
}

// effect is what a value means for the copy of a global.
type effect uint8

const (
	ignores effect = iota
	reads
	writes
	mayHit
	clobbers
)

func effectOn(f *ssa.Func, cell, v *ssa.Value) effect {
	switch {
	case v.Op == ssa.Load && samePlace(v, cell):
		return reads
	case isBarrier(v):
		return clobbers
	case v.Op != ssa.Store || !mayAlias(f, v, cell):
		return ignores
	case samePlace(v, cell):
		return writes
	case v.Base != ssa.NoBase || f.Values[v.Address()].IsConstant():
		return clobbers
	}
	return mayHit
}

// gainFrom weighs the waits that a copy of a cell would save against the tests and loads that it needs.
func (l *loop) gainFrom(f *ssa.Func, cell *ssa.Value) float32 {
	var often [clobbers + 1]float32
	for _, id := range l.blocks(f) {
		b := &f.Blocks[id]
		for _, value := range b.Code {
			often[effectOn(f, cell, &f.Values[value])] += b.Frequency
		}
	}
	return min(often[reads], often[writes]) - often[mayHit]/2 - 2*often[clobbers]
}

func (o *Optimizer) promote(l *loop) {
	f, p := o.f, &o.promoter
	p.atExit, p.phis = grow.Padded(p.atExit, len(f.Blocks)), p.phis[:0]
	p.atExit[l.preheader] = f.Append(l.preheader, p.cell)
	for _, id := range l.blocks(f) {
		b := &f.Blocks[id]
		held := p.atExit[b.Preds[0]]
		if len(b.Preds) > 1 {
			held = f.NewPhi(id, ir.I64)
			p.phis = append(p.phis, held)
		}
		o.promoteIn(id, held)
	}
	for _, phi := range p.phis {
		for i, pred := range f.Blocks[f.Values[phi].Block].Preds {
			f.Args(&f.Values[phi])[i] = p.atExit[pred]
		}
	}
}

// promoteIn follows the copy through a block, which it may split. The copy is 0 while it is out of date.
func (o *Optimizer) promoteIn(at ssa.BlockID, held ssa.ID) {
	f, p := o.f, &o.promoter
	for _, id := range o.takeCode(at) {
		f.Values[id].Block, f.Blocks[at].Code = at, append(f.Blocks[at].Code, id)
		switch does := effectOn(f, &p.cell, &f.Values[id]); {
		case does == reads && held == 0:
			held = id
		case does == reads:
			replace(f, id, held)
		case does == writes:
			held = o.emit(at, ir.And, ir.I64, f.Values[id].Args[0], f.Int(p.cell.From.Mask()))
		case does == clobbers:
			held = 0
		case does == mayHit && held != 0:
			at, held = o.reloadIfHit(at, f.Values[id], held)
		}
	}
	if held == 0 {
		held = f.Append(at, p.cell)
	}
	p.atExit = grow.Padded(p.atExit, len(f.Blocks))
	p.atExit[at] = held
}

// reloadIfHit ends a block with a test of where a store went. It returns the block that goes on, and the copy there.
func (o *Optimizer) reloadIfHit(id ssa.BlockID, store ssa.Value, held ssa.ID) (ssa.BlockID, ssa.ID) {
	f, cell := o.f, &o.promoter.cell
	hit := o.overlaps(id, cell, &store, store.Address(), f.Int(uint64(store.From.Size())))
	return detour(f, id, hit, *cell, held)
}

// overlaps computes whether a cell lies in the bytes that a store covers from its offset past `first`.
func (o *Optimizer) overlaps(b ssa.BlockID, cell, store *ssa.Value, first, length ssa.ID) ssa.ID {
	op := func(op ir.Op, x, y ssa.ID) ssa.ID { return o.emit(b, op, ir.I64, x, y) }
	tail := int64(cell.From.Size() - 1)
	end := op(ir.Add, cell.Address(), o.f.Int(uint64(cell.Aux-store.Aux+tail)))
	return op(ir.LtU, op(ir.Sub, end, first), op(ir.Add, length, o.f.Int(uint64(tail))))
}
