// Package preempt finishes the preemption points of loops.
//
// Construction ends each trip of a loop with a Call whose site is a Poll, so that the optimiser
// sees an ordinary safepoint in straight-line code. [Pruner] removes those at which the collector
// must not run and those of sweeps, and [Guard] makes the rest conditional.
package preempt

import (
	"cmp"
	"slices"

	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/ssa"
)

// hazard is why a value may not live across a collection.
type hazard uint8

const (
	harmless hazard = iota
	interior        // a word made from a pointer; or a pointer to an object that may be half built
	fresh           // a word made from Hp
)

// Pruner holds scratch space that is reused from one procedure to the next.
type Pruner struct {
	f       *ssa.Func
	hazards []hazard
	polls   []ssa.ID // by block
	reached []ssa.ID // by block: the latest value found live on entry
	uses    []use
	work    []ssa.BlockID
}

type use struct {
	value ssa.ID
	block ssa.BlockID
}

// Prune removes each poll across which the program holds an address that the collector could not
// update. It relies on the numbering of fresh SSA: within a block, values count upwards.
func (p *Pruner) Prune(f *ssa.Func) {
	p.f, p.polls, p.uses = f, grow.Cleared(p.polls, len(f.Blocks)), p.uses[:0]
	found := false
	for _, b := range f.Order {
		for _, id := range f.Blocks[b].Code {
			if f.IsPoll(&f.Values[id]) {
				p.polls[b], found = id, true
			}
		}
	}
	if !found {
		return
	}
	p.pruneSweeps()
	p.findHazards()
	for _, b := range f.Order {
		p.findUses(b)
	}
	slices.SortFunc(p.uses, func(x, y use) int { return cmp.Compare(x.value, y.value) })
	p.reached = grow.Cleared(p.reached, len(f.Blocks))
	for _, u := range p.uses {
		p.walkBack(u)
	}
}

func (p *Pruner) pruneSweeps() {
	f := p.f
	for i := 1; i < len(f.Loops); i++ {
		if loop := &f.Loops[i]; isSweep(f, loop) {
			for _, b := range f.Order[loop.Start:loop.End] {
				p.remove(b)
			}
		}
	}
}

func (p *Pruner) remove(b ssa.BlockID) {
	if poll := p.polls[b]; poll != 0 {
		p.polls[b] = 0
		p.f.RemovePoll(poll)
	}
}

func (p *Pruner) findHazards() {
	f := p.f
	p.hazards = grow.Cleared(p.hazards, len(f.Values))
	for changed := true; changed; {
		changed = false
		for _, b := range f.Order {
			for _, values := range [...][]ssa.ID{f.Blocks[b].Phis, f.Blocks[b].Code} {
				for i, id := range values {
					if h := p.hazardOf(&f.Values[id], values[:i], values[i:]); h > p.hazards[id] {
						p.hazards[id], changed = h, true
					}
				}
			}
		}
	}
}

func (p *Pruner) hazardOf(v *ssa.Value, before, after []ssa.ID) hazard {
	const tagBits = 0xfff
	switch v.Op {
	case ssa.ToWord:
		return interior
	case ssa.ToPtr:
		if p.hazards[v.Args[0]] == fresh && !p.isBuilt(v.Args[0], before, after) {
			return interior
		}
		return harmless
	case ssa.Result:
		if v.Aux == int64(abi.HpPort) && p.f.Values[v.Args[0]].Op != ssa.CCall {
			return fresh
		}
		return harmless
	case cmm.Sub:
		if p.hazards[v.Args[1]] != harmless {
			return harmless
		}
	case cmm.And:
		if mask, ok := p.f.ConstBits(v.Args[1]); ok && mask <= tagBits {
			return harmless
		}
	case cmm.Add, cmm.Or, cmm.Xor, cmm.Select, ssa.Phi, ssa.Copy:
	default:
		return harmless
	}
	worst := harmless
	for _, arg := range p.f.Args(v) {
		worst = max(worst, p.hazards[arg])
	}
	return worst
}

// isBuilt reports whether the code around an allocation stores as many bytes into the heap as lie
// from the object's address up to Hp.
func (p *Pruner) isBuilt(address ssa.ID, before, after []ssa.ID) bool {
	const window = 256
	f, missing := p.f, int64(cmm.WordSize)
	for v := &f.Values[address]; v.Op == cmm.Add; v = &f.Values[v.Args[0]] {
		offset, ok := f.ConstBits(v.Args[1])
		if !ok {
			return false
		}
		missing -= int64(offset)
		if v.Block != f.Values[v.Args[0]].Block {
			break
		}
	}
	if f.Values[address].Op == cmm.Sub {
		return false
	}
	for _, values := range [...][]ssa.ID{before[max(0, len(before)-window):], after[:min(len(after), window)]} {
		for _, id := range values {
			if v := &f.Values[id]; v.Op == ssa.Store && p.inHeap(v.Address()) {
				missing -= int64(v.From.Size())
			}
		}
	}
	return missing <= 0
}

// inHeap reports whether an address is a pointer or Hp plus constants, even if it is not yet marked.
func (p *Pruner) inHeap(address ssa.ID) bool {
	v := &p.f.Values[address]
	for ; v.Op == cmm.Add && p.f.Values[v.Args[1]].Op == ssa.Const; v = &p.f.Values[address] {
		address = v.Args[0]
	}
	return v.Op == ssa.ToWord || p.hazards[address] != harmless
}

func (p *Pruner) findUses(b ssa.BlockID) {
	f := p.f
	block := &f.Blocks[b]
	for _, phi := range block.Phis {
		for i, arg := range f.Args(&f.Values[phi]) {
			p.use(arg, block.Preds[i], true)
		}
	}
	poll := p.polls[b]
	for _, id := range block.Code {
		for _, arg := range f.Args(&f.Values[id]) {
			p.use(arg, b, id > poll)
		}
	}
	p.use(block.Control, b, true)
}

func (p *Pruner) use(value ssa.ID, b ssa.BlockID, afterPoll bool) {
	if p.hazards[value] == harmless {
		return
	}
	if afterPoll {
		p.liveAtEnd(value, b)
	}
	if p.f.Values[value].Block != b {
		p.uses = append(p.uses, use{value, b})
	}
}

func (p *Pruner) walkBack(u use) {
	for p.work = append(p.work[:0], u.block); len(p.work) > 0; {
		b := p.work[len(p.work)-1]
		p.work = p.work[:len(p.work)-1]
		if p.reached[b] == u.value || p.f.Values[u.value].Block == b {
			continue
		}
		p.reached[b] = u.value
		for _, pred := range p.f.Blocks[b].Preds {
			p.liveAtEnd(u.value, pred)
			p.work = append(p.work, pred)
		}
	}
}

func (p *Pruner) liveAtEnd(value ssa.ID, b ssa.BlockID) {
	if p.f.Values[value].Block != b || value < p.polls[b] {
		p.remove(b)
	}
}
