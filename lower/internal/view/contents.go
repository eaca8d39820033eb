package view

import (
	"slices"

	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/mach"
	"github.com/cmmc/cmmc/lower/ssa"
)

// contents says which value each register and slot holds, by mach.Loc, or 0. A value stays where it is after its last
// use, until something overwrites it or a call may have.
type contents []mach.VReg

// mostRounds is far more than loops need. The analysis is not monotone, and this ends it.
const mostRounds = 16

// tracker finds the contents at each step of an allocated procedure.
type tracker struct {
	f              *mach.Func
	size           int
	entries, exits []contents // by block; nil before its first visit
}

func newTracker(f *mach.Func) *tracker {
	blocks := len(f.Blocks)
	return &tracker{f: f, size: int(mach.Slot(0, slices.Max(f.Slots[:]))), entries: make([]contents, blocks), exits: make([]contents, blocks)}
}

// solve reports whether it has found the contents at the start of each block.
func (t *tracker) solve() bool {
	for range mostRounds {
		changed := false
		for _, id := range t.f.SSA.Order {
			entry := t.join(id)
			if t.entries[id] != nil && slices.Equal(entry, t.entries[id]) {
				continue
			}
			changed, t.entries[id] = true, entry
			t.exits[id] = t.walk(id, func(int32, contents, contents) {})
		}
		if !changed {
			return true
		}
	}
	return false
}

// identity is the same for all the virtual registers of one constant.
func (t *tracker) identity(v mach.VReg) mach.VReg {
	if constant := t.f.VRegs[v].Constant; constant != 0 {
		return mach.VReg(constant)
	}
	return v
}

func (t *tracker) join(id ssa.BlockID) contents {
	f, entry := t.f, make(contents, t.size)
	preds, phis := f.SSA.Blocks[id].Preds, f.PhisOf(id)
	first := slices.IndexFunc(preds, func(pred ssa.BlockID) bool { return t.exits[pred] != nil })
	if first < 0 {
		return entry
	}
	isPhi, phisFrom := map[mach.VReg]bool{}, map[mach.VReg][]mach.Phi{}
	for _, phi := range phis {
		arg := t.identity(f.PhiArgs[int(phi.Args)+first])
		isPhi[phi.V], phisFrom[arg] = true, append(phisFrom[arg], phi)
	}
	for loc, v := range t.exits[preds[first]] {
		if v == 0 {
			continue
		}
		allHold := func(wanted func(pred int) mach.VReg, instead mach.VReg) bool {
			for i, pred := range preds {
				if exit := t.exits[pred]; exit != nil && exit[loc] != wanted(i) && (instead == 0 || exit[loc] != instead) {
					return false
				}
			}
			return true
		}
		// A phi that was guessed here, and has come round the loop untouched, is really the value from before the loop.
		var guessed mach.VReg
		if old := t.entries[id]; old != nil && isPhi[old[loc]] {
			guessed = old[loc]
		}
		if !isPhi[v] && allHold(func(int) mach.VReg { return v }, guessed) {
			entry[loc] = v
		}
		for _, phi := range phisFrom[v] {
			if allHold(func(pred int) mach.VReg { return t.identity(f.PhiArgs[int(phi.Args)+pred]) }, 0) {
				entry[loc] = phi.V
			}
		}
	}
	return entry
}

// walk visits the steps of a block, numbered as code.Origin.Step is, and returns the contents at its end. For a call,
// it also gives the contents while the callee runs.
func (t *tracker) walk(id ssa.BlockID, visit func(step int32, before, during contents)) contents {
	f, now := t.f, slices.Clone(t.entries[id])
	move, _ := slices.BinarySearchFunc(f.Moves, f.Blocks[id].Start, func(m mach.Move, at int32) int { return int(m.At - at) })
	for i := f.Blocks[id].Start; i < f.Blocks[id].End; i++ {
		for ; move < len(f.Moves) && f.Moves[move].At == i; move++ {
			visit(1+i+int32(move), now, nil)
			if m := &f.Moves[move]; m.From == mach.Nowhere {
				now[m.To] = t.identity(m.V)
			} else {
				now[m.To] = now[m.From]
			}
		}
		in, step := &f.Insts[i], 1+i+int32(move)
		switch in.Op {
		case mach.OpEntry:
			t.define(now, in)
			visit(0, now, nil) // the prologue
			visit(step, now, nil)
		case mach.OpCall, mach.OpCCall, mach.OpSyscall:
			before := slices.Clone(now)
			t.clobber(now, in)
			visit(step, before, now)
			t.define(now, in)
		default:
			visit(step, now, nil)
			t.define(now, in)
		}
	}
	return now
}

func (t *tracker) define(now contents, in *mach.Inst) {
	for _, o := range t.f.OperandsOf(in) {
		switch {
		case o.Role.IsUse() || o.Reg >= abi.NumRegs:
		case o.Role == mach.Temp:
			now[o.Reg] = 0
		default:
			now[o.Reg] = t.identity(o.V)
		}
	}
}

// clobber keeps, across a Cmm call, only the slots that the frame describes. A collector may move what others point to.
func (t *tracker) clobber(now contents, in *mach.Inst) {
	f := t.f
	for regs := f.Clobbers(in); regs != 0; regs = regs.Rest() {
		now[regs.First()] = 0
	}
	if in.Op != mach.OpCall {
		return
	}
	clear(now[abi.NumRegs:])
	for root := range f.RootsOf(int32(in.Imm)) {
		if slot := f.VRegs[root].Slot; slot.InFrame() {
			now[slot] = root
		}
	}
}
