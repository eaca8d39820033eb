package regalloc

import (
	"math"
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/mach"
	"github.com/cmmc/cmmc/lower/ssa"
)

// use is a read of a value. The operand of a phi is read at the end of its predecessor.
type use struct {
	at    int32
	block ssa.BlockID
}

const never = math.MaxInt32

// analyze finds each value's uses and the blocks in which it is live, marks last uses, and gathers
// the wishes for registers.
func (a *Allocator) analyze() {
	f := a.f
	a.values = grow.Filled(a.values, len(f.VRegs), value{defBlock: ssa.NoBlock, reg: abi.NoReg, wish: abi.NoReg, seat: abi.NoReg})
	a.blocks = slices.Grow(a.blocks[:0], len(f.Blocks))[:len(f.Blocks)]
	for i := range a.blocks {
		a.blocks[i] = block{liveIn: a.blocks[i].liveIn[:0]}
	}
	a.loops = grow.Cleared(a.loops, len(a.ssa.Loops))
	for i, l := range a.ssa.Loops {
		a.loops[i].start, a.loops[i].end = f.Blocks[l.Header].Start, f.Blocks[a.ssa.Order[l.End-1]].End
	}
	a.grouped, a.marked = a.grouped[:0], nil
	a.scan = backwardScan{values: a.values, undefined: a.scan.undefined}
	a.listUses()
	if len(a.ssa.Order) > 1 {
		a.findLiveSets()
	}
	for _, id := range slices.Backward(a.ssa.Order) {
		a.scanBackward(id)
	}
	for i := len(a.loops) - 1; i > 0; i-- {
		a.loops[a.ssa.Loops[i].Parent].include(&a.loops[i])
	}
}

// edgeArgs calls visit with each phi of the block's only successor, and its operand from the block.
func (a *Allocator) edgeArgs(id ssa.BlockID, visit func(phi, arg mach.VReg)) {
	if b := &a.ssa.Blocks[id]; b.Kind == ssa.Goto {
		for _, phi := range a.f.PhisOf(b.Succs[0]) {
			visit(phi.V, a.f.PhiArgs[phi.Args+a.f.Blocks[id].PredIndex])
		}
	}
}

func (a *Allocator) listUses() {
	f := a.f
	values := a.values
	for i := range f.Operands {
		values[f.Operands[i].V].useEnd++ // a definition leaves a gap, which is cheaper than a test
	}
	for _, v := range f.PhiArgs {
		a.values[v].useEnd++
	}
	total := int32(0)
	for v := range a.values {
		state := &a.values[v]
		count := state.useEnd
		state.useStart, state.nextUse, state.useEnd = total, total, total
		state.isConstant, state.class = f.VRegs[v].Constant != 0, f.VRegs[v].Class
		total += count
	}
	a.uses = slices.Grow(a.uses[:0], int(total))[:total]
	uses := a.uses
	var keeps []use
	note := func(v mach.VReg, at int32, id ssa.BlockID, isUse bool) {
		state := &values[v]
		read, home := one(isUse), state.defBlock
		if uses[state.useEnd] = (use{at, id}); !isUse {
			home = id
		}
		state.useEnd, state.defBlock, state.outlivesBlock = state.useEnd+int32(read), home, one(home != id)
	}
	for _, id := range a.ssa.Order {
		b := &f.Blocks[id]
		for _, phi := range f.PhisOf(id) {
			a.values[phi.V].defBlock, a.values[phi.V].isPhi = id, true
		}
		for i := b.Start; i < b.End; i++ {
			if f.Insts[i].Op == mach.OpKeep {
				keeps = append(keeps, use{i, id})
				continue
			}
			operands := f.OperandsOf(&f.Insts[i])
			for j := range operands {
				note(operands[j].V, i, id, operands[j].Role.IsUse())
			}
		}
		a.edgeArgs(id, func(_, arg mach.VReg) { note(arg, b.End-1, id, true) })
	}
	for _, keep := range keeps {
		state := &values[f.OperandsOf(&f.Insts[keep.at])[0].V]
		uses[state.useEnd+state.keeps] = keep
		state.keeps, state.outlivesBlock = state.keeps+1, state.outlivesBlock|one(keep.block != state.defBlock)
	}
}

// backwardScan counts the values that are marked as live at a point of a scan from the end.
type backwardScan struct {
	values    []value
	calls     int32
	scratch   int32 // registers that the latest instruction only destroys
	count     [abi.NumClasses]int32
	undefined []mach.VReg // the constants that the block reads
}

func (s *backwardScan) add(v mach.VReg) {
	state := &s.values[v]
	wasLive, since := state.live, state.callsAfter
	if !wasLive {
		since = s.calls
	}
	state.live, state.callsAfter = true, since
	if s.count[state.class] += int32(one(!wasLive)); state.defBlock == ssa.NoBlock {
		s.undefined = append(s.undefined, v)
	}
}

func (s *backwardScan) remove(v mach.VReg) {
	if state := &s.values[v]; state.live {
		state.live, state.crossesCall = false, state.crossesCall || state.callsAfter != s.calls
		s.count[state.class]--
	}
}

// addLiveOut goes from the start of the block scanned last to the end of b.
func (a *Allocator) addLiveOut(b *ssa.Block) {
	var first valueSet
	if len(b.Succs) > 0 {
		first = a.blocks[b.Succs[0]].liveIn
	}
	a.without(a.marked, first, a.scan.remove)
	for _, succ := range b.Succs {
		a.without(a.blocks[succ].liveIn, a.marked, a.scan.add)
		a.marked = first
	}
}

func (a *Allocator) scanBackward(id ssa.BlockID) {
	f, b := a.f, &a.ssa.Blocks[id]
	live := &a.scan
	a.addLiveOut(b)
	a.edgeArgs(id, func(phi, arg mach.VReg) {
		if state := &a.values[arg]; state.defBlock != ssa.NoBlock {
			live.add(arg)
			if state.flowsTo == 0 || a.ssa.Blocks[b.Succs[0]].Index <= b.Index && !b.Cold {
				state.flowsTo = phi
			}
		}
	})
	pressure, lost := live.count, abi.RegSet(0)
	for i := f.Blocks[id].End - 1; i >= f.Blocks[id].Start; i-- {
		in := &f.Insts[i]
		a.scanInst(in, live, b.Cold)
		pressure[abi.Int] = max(pressure[abi.Int], live.count[abi.Int]+live.scratch)
		pressure[abi.Float] = max(pressure[abi.Float], live.count[abi.Float])
		if (in.Op == mach.OpCall || in.Op == mach.OpCCall || in.Constrained && a.Thorough && in.Op >= mach.FirstTargetOp) && !b.Cold {
			a.noteCall(id, i, &lost)
		}
	}
	for _, phi := range f.PhisOf(id) {
		live.remove(phi.V)
	}
	for _, v := range live.undefined {
		a.values[v].callsAfter = live.calls // it is made anew after each
		live.remove(v)
	}
	a.marked, live.undefined = a.blocks[id].liveIn, live.undefined[:0]
	if l := &a.loops[b.Loop]; !b.Cold {
		l.pressure = [...]int32{max(l.pressure[0], pressure[0]), max(l.pressure[1], pressure[1])}
	}
}

func (a *Allocator) scanInst(in *mach.Inst, live *backwardScan, cold bool) {
	operands := a.f.OperandsOf(in)
	var result mach.VReg
	live.scratch = 0
	for i := range operands {
		o := &operands[i]
		o.Last = !a.values[o.V].live
		if !o.Role.IsUse() {
			if o.Last && in.Op >= mach.FirstTargetOp {
				live.scratch++
			}
			live.remove(o.V)
			if !o.Fixed && (o.Role == mach.Def || o.Role == mach.DefOver) {
				result = o.V
			}
		}
	}
	if in.Op == mach.OpCall {
		live.calls++
	}
	for i := range operands {
		o := &operands[i]
		if !o.Role.IsUse() {
			continue
		}
		live.add(o.V)
		if state := &a.values[o.V]; o.Fixed && !cold {
			state.wish = o.Reg
		} else {
			state.flowsTo |= result * mach.VReg(one(o.Last)&one(state.flowsTo == 0))
		}
		result = 0
	}
	if mach.OpCall <= in.Op && in.Op <= mach.OpJump && len(operands) > 0 && !operands[0].Fixed && !cold {
		a.wishAside(operands)
	}
}

// wishAside keeps the destination of a call, its first operand, out of the way of the others.
func (a *Allocator) wishAside(operands []mach.Operand) {
	free := a.allocatable & a.ssa.Registers.Classes[abi.Int] &^ a.ssa.Registers.C.Preserved
	for _, o := range operands[1:] {
		free &^= o.Reg.Set()
	}
	if state := &a.values[operands[0].V]; operands[0].Last && free != 0 && state.wish == abi.NoReg {
		state.wish = free.Last() // other values take the first
	}
}

// lookahead bounds how many uses a question about a value may read.
const lookahead = 16

// comingUses returns the first few uses of v from the present instruction on.
func (a *Allocator) comingUses(v mach.VReg) []use {
	state := &a.values[v]
	for state.nextUse < state.useEnd && a.uses[state.nextUse].at < a.at {
		state.nextUse++
	}
	return a.uses[state.nextUse:min(state.useEnd, state.nextUse+lookahead)]
}

// nextUse is the next instruction, in order, that reads v and is not cold.
func (a *Allocator) nextUse(v mach.VReg) int32 {
	for _, u := range a.comingUses(v) {
		if a.block.Cold || !a.ssa.Blocks[u.block].Cold {
			return u.at
		}
	}
	return never
}

// distance estimates how long it is until v is read again. The operands of the present instruction
// are the nearest.
func (a *Allocator) distance(v mach.VReg) int64 {
	const beyondLoop = 1 << 24
	next, l := a.nextUse(v), &a.loops[a.block.Loop]
	if next < l.end {
		return int64(next - a.at)
	}
	if state := &a.values[v]; a.block.Loop != 0 && state.nextUse > state.useStart {
		if previous := a.uses[state.nextUse-1]; previous.at >= l.start && !a.ssa.Blocks[previous.block].Cold {
			return int64(l.end - a.at + previous.at - l.start)
		}
	}
	return int64(next-a.at) + beyondLoop
}
