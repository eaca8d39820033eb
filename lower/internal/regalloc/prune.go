package regalloc

import (
	"slices"

	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/mach"
	"github.com/cmmc/cmmc/lower/ssa"
)

// A join asks for values in registers before it knows which of them will be evicted unread.
// pruneEdges finds the registers that are live at last, and drops the moves into the others.

// registerFlow is what a block does to registers, up to the moves before its last instruction.
type registerFlow struct {
	read, written abi.RegSet // the first before any write
	lastRead      abi.RegSet // by its last instruction
	moves         span       // in Func.Moves: those before that
	live          abi.RegSet // on entry
}

func (a *Allocator) pruneEdges() {
	next := int32(0)
	for _, id := range a.ssa.Order {
		next = a.summarise(id, next)
	}
	if !a.findLiveRegisters() {
		return
	}
	for _, id := range a.ssa.Order {
		a.passMoves(id, true)
	}
	a.f.Moves = slices.DeleteFunc(a.f.Moves, func(m mach.Move) bool { return m.To == mach.Nowhere })
}

// findLiveRegisters reports whether it reached a fixed point, which takes a round for each level of loops.
func (a *Allocator) findLiveRegisters() bool {
	const mostRounds = 8
	for range mostRounds {
		changed := false
		for _, id := range slices.Backward(a.ssa.Order) {
			flow := &a.blocks[id].flow
			live := flow.read | a.passMoves(id, false)&^flow.written
			changed = changed || live != flow.live
			flow.live = live
		}
		if !changed {
			return true
		}
	}
	return false
}

// summarise takes the index of the block's first move, and returns that of the next block's.
func (a *Allocator) summarise(id ssa.BlockID, next int32) int32 {
	f, flow := a.f, &a.blocks[id].flow
	var read, written abi.RegSet
	last := f.Blocks[id].End - 1
	for i := f.Blocks[id].Start; i < last; i++ {
		for ; int(next) < len(f.Moves) && f.Moves[next].At == i; next++ {
			read |= f.Moves[next].From.Set() &^ written
			written |= f.Moves[next].To.Set()
		}
		in := &f.Insts[i]
		uses, defs := f.RegistersOf(in)
		read |= uses &^ written
		written |= defs | f.Clobbers(in)
	}
	flow.read, flow.written, flow.moves.start = read, written, next
	flow.lastRead, _ = f.RegistersOf(&f.Insts[last])
	for int(next) < len(f.Moves) && f.Moves[next].At == last {
		next++
	}
	flow.moves.end = next
	return next
}

// passMoves returns the registers that are live before a block's last moves, and may mark the dead moves.
func (a *Allocator) passMoves(id ssa.BlockID, mark bool) abi.RegSet {
	flow := &a.blocks[id].flow
	live := flow.lastRead
	for _, succ := range a.ssa.Blocks[id].Succs {
		live |= a.blocks[succ].flow.live
	}
	for i := flow.moves.end - 1; i >= flow.moves.start; i-- {
		if m := &a.f.Moves[i]; !m.To.IsReg() || live&m.To.Set() != 0 {
			live = live&^m.To.Set() | m.From.Set()
		} else if mark {
			m.To = mach.Nowhere
		}
	}
	return live
}
