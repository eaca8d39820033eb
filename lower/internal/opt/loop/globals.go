package loop

import (
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/dependence"
	"github.com/cmmc/cmmc/lower/internal/analysis/loops"
	"github.com/cmmc/cmmc/lower/internal/analysis/memory"
	"github.com/cmmc/cmmc/lower/internal/opt"
	"github.com/cmmc/cmmc/lower/ssa"
)

// globalPromoter keeps a copy of a cell in a register while a loop updates it, so that no iteration waits for
// the store of the one before. The cell is a global, or a field behind a pointer that does not change. The stores stay,
// so memory is always right. The copy is read afresh after a call that may write it, and after a store through
// a pointer that turns out to reach the cell.
type globalPromoter struct {
	*opt.Optimizer

	memory *memory.SSA
	cell   ssa.Value // a load of the global
	atExit []ssa.ID  // by block
	phis   []ssa.ID
}

const (
	maxPromotions     = 3 // in one loop
	maxPromotedBlocks = 256
)

// PromoteGlobals is scalar promotion: it keeps in registers the globals that loops update.
func PromoteGlobals(o *opt.Optimizer) ssa.Change {
	f, p := o.Func, opt.Scratch[globalPromoter](o)
	p.Optimizer = o
	for range maxPromotions {
		promoted := false
		o.PrepareLoops()
		p.memory = o.Analyses.Memory()
		for l := range o.Loops {
			if l.End-l.Start > maxPromotedBlocks || l.HasInner && (promoted || !doesOwnWork(f, l)) || !p.chooseGlobal(l) {
				continue
			}
			o.Did(l, "promoted", "kept a global that the loop updates in a register")
			p.promote(l)
			promoted = true
		}
		if !promoted {
			break
		}
		o.Invalidate(ssa.ChangedGraph)
		o.Commit(ssa.ChangedUses)
		f.RemoveIdlePhis() // most of the new ones are, and blocks that lose theirs can be merged
		o.Commit(ssa.ChangedAll &^ ssa.ChangedGraph)
	}
	return ssa.Unchanged
}

// doesOwnWork reports whether most iterations of l enter no inner loop, from which a copy would take a register.
func doesOwnWork(f *ssa.Func, l *loops.Loop) bool {
	var entries float32
	for _, id := range l.Blocks(f) {
		if b := &f.Blocks[id]; f.IsHeader(id) && f.Loops[b.Loop].Parent == l.ID {
			entries += f.Blocks[b.Idom].Frequency
		}
	}
	return entries < f.Blocks[l.Header].Frequency/2
}

// chooseGlobal sets the cell to the global that l gains most by, and reports whether there is one.
func (p *globalPromoter) chooseGlobal(l *loops.Loop) bool {
	const maxCandidates = 8
	f := p.Func
	var candidates [maxCandidates]ssa.ID
	count, least := 0, f.Blocks[l.Header].Frequency/8
	best := least
	for _, id := range l.Blocks(f) {
		for _, value := range f.Blocks[id].Code {
			v := &f.Values[value]
			if v.Op != ssa.Load || v.From.IsVector() || v.Base != ssa.NoBase || l.Varies(f, v.Address()) || count == maxCandidates ||
				slices.ContainsFunc(candidates[:count], func(seen ssa.ID) bool { return v.SamePlace(&f.Values[seen]) }) {
				continue
			}
			candidates[count] = value
			count++
			if gain := p.gainFrom(l, v); gain > best && p.canReadEarly(l, value) && !p.mayWaitOn(l, v) {
				best, p.cell = gain, *v
			}
		}
	}
	return best > least
}

// canReadEarly reports whether a load can run before l, and again anywhere within it, and not fault first.
func (p *globalPromoter) canReadEarly(l *loops.Loop, load ssa.ID) bool {
	f, v := p.Func, &p.Func.Values[load]
	if memory.CannotFault(f, v) {
		return true
	}
	if p.memory.Loop(l.ID).HasBarrier { // it may free the cell, or move it
		return false
	}
	obstacle := memory.FirstObstacle(f, l)
	for id, certain := range l.OwnBlocks(f) {
		if b := &f.Blocks[id]; id == v.Block && certain && b.Index <= obstacle {
			before := b.Code[:slices.Index(b.Code, load)]
			return !slices.ContainsFunc(before, func(id ssa.ID) bool { return memory.KeepsLoadsBehind(f, &f.Values[id]) }) ||
				memory.IsSafeBefore(f, l, v)
		}
	}
	return memory.IsSafeBefore(f, l, v)
}

// mayWaitOn reports whether l, or a loop within it, may be waiting for a cell to change.
func (p *globalPromoter) mayWaitOn(l *loops.Loop, cell *ssa.Value) bool {
	f := p.Func
	last, overwrites, awaits := l.LastCertainBlock(f), false, false
	for _, id := range l.Blocks(f) {
		if f.IsHeader(id) {
			p.Waits.Survey(f, loops.At(f, id))
		}
		for _, value := range f.Blocks[id].Code {
			switch p.effectOn(cell, &f.Values[value]) {
			case writes:
				overwrites = overwrites || f.Dominates(id, last)
			case reads:
				wait := p.Waits.On(f, value)
				if wait.IsTested || wait.Loop != 0 && wait.Loop != l.ID {
					return true
				}
				awaits = awaits || wait.Loop != 0
			}
		}
	}
	return awaits && !overwrites
}

// effect is what a value means for the copy of a global.
type effect uint8

const (
	ignores effect = iota
	reads
	writes
	mayHit
	clobbers
	numEffects
)

func (p *globalPromoter) effectOn(cell, v *ssa.Value) effect {
	switch {
	case v.Op == ssa.Load && v.SamePlace(cell):
		return reads
	case v.Op != ssa.Store && !v.IsBarrier():
		return ignores
	}

	at := p.memory.Locate(cell)
	switch {
	case !p.memory.MayWrite(v, &at):
		return ignores
	case v.Op != ssa.Store:
		return clobbers
	case v.SamePlace(cell) && p.Func.HoldsOwnType(v):
		return writes
	case v.Base != ssa.NoBase || v.Address() == cell.Address():
		return clobbers
	case p.Func.Values[v.Address()].IsConstant() && p.Func.Values[cell.Address()].IsConstant():
		return clobbers
	}
	return mayHit
}

// gainFrom weighs the waits that a copy of a cell would save against the tests and loads that it needs.
func (p *globalPromoter) gainFrom(l *loops.Loop, cell *ssa.Value) float32 {
	f := p.Func
	var often [numEffects]float32
	for _, id := range l.Blocks(f) {
		b := &f.Blocks[id]
		for _, value := range b.Code {
			often[p.effectOn(cell, &f.Values[value])] += b.Frequency
		}
	}
	saved := min(often[reads], often[writes])
	if cell.From.IsFloat() { // processors forward these more slowly
		saved *= 2
	}
	const testCost = 0.75 // three instructions or so, beside the wait that is saved
	return saved - float32(testCost*often[mayHit]) - 2*often[clobbers]
}

func (p *globalPromoter) promote(l *loops.Loop) {
	f := p.Func
	p.atExit, p.phis = grow.Padded(p.atExit, len(f.Blocks)), p.phis[:0]
	p.atExit[l.Preheader] = f.Append(l.Preheader, p.cell)
	for _, id := range l.Blocks(f) {
		b := &f.Blocks[id]
		held := p.atExit[b.Preds[0]]
		if len(b.Preds) > 1 {
			held = f.NewPhi(id, ssa.PhiType(p.cell.Type))
			p.phis = append(p.phis, held)
		}
		p.promoteIn(id, held)
	}
	for _, phi := range p.phis {
		for i, pred := range f.Blocks[f.Values[phi].Block].Preds {
			f.Args(&f.Values[phi])[i] = p.atExit[pred]
		}
	}
}

// promoteIn follows the copy through a block, which it may split. The copy is 0 while it is out of date.
func (p *globalPromoter) promoteIn(at ssa.BlockID, held ssa.ID) {
	f := p.Func
	for _, id := range p.TakeCode(at) {
		f.Values[id].Block, f.Blocks[at].Code = at, append(f.Blocks[at].Code, id)
		switch does := p.effectOn(&p.cell, &f.Values[id]); {
		case does == reads && held == 0:
			held = id
		case does == reads:
			f.Replace(id, held)
		case does == writes && p.cell.From.IsFloat():
			held = f.Values[id].Args[0]
		case does == writes:
			held = f.Emit(at, ir.And, ir.I64, f.Values[id].Args[0], f.Int(p.cell.From.Mask()))
		case does == clobbers:
			held = 0
		case does == mayHit && held != 0:
			at, held = p.reloadIfHit(at, f.Values[id], held)
		}
	}
	if held == 0 {
		held = f.Append(at, p.cell)
	}
	p.atExit = grow.Padded(p.atExit, len(f.Blocks))
	p.atExit[at] = held
}

// reloadIfHit ends a block with a test of where a store went. It returns the block that goes on, and the copy there.
func (p *globalPromoter) reloadIfHit(id ssa.BlockID, store ssa.Value, held ssa.ID) (ssa.BlockID, ssa.ID) {
	f, cell := p.Func, &p.cell
	w := f.WordsAt(id)
	hit := w.OpConst(ir.Eq, dependence.EmitMisses(w, store, *cell, store.Address(), f.Int(0)), 0)
	return f.Detour(id, hit, *cell, held)
}
