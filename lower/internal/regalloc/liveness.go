package regalloc

import (
	"math"
	"math/bits"
	"slices"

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
	a.values = ssa.Filled(a.values, len(f.VRegs), value{defBlock: ssa.NoBlock, lastBlock: ssa.NoBlock, reg: abi.NoReg, wish: abi.NoReg})
	a.blocks = slices.Grow(a.blocks[:0], len(f.Blocks))[:len(f.Blocks)]
	for i := range a.blocks {
		a.blocks[i] = block{liveIn: a.blocks[i].liveIn[:0]}
	}
	a.loops = ssa.Cleared(a.loops, len(a.ssa.Loops))
	for i, l := range a.ssa.Loops {
		a.loops[i].start, a.loops[i].end = f.Blocks[l.Header].Start, f.Blocks[a.ssa.Order[l.End-1]].End
	}
	a.listUses()
	if len(a.ssa.Order) > 1 {
		a.findLiveSets()
	}
	for _, id := range slices.Backward(a.ssa.Order) {
		a.scanBackward(id)
	}
	for i := len(a.loops) - 1; i > 0; i-- {
		outer := &a.loops[a.ssa.Loops[i].Parent]
		for class, pressure := range a.loops[i].pressure {
			outer.pressure[class] = max(outer.pressure[class], pressure)
		}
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
	for _, operand := range f.Operands {
		a.values[operand.V].useEnd++ // a definition leaves a gap, which is cheaper than a test
	}
	for _, v := range f.PhiArgs {
		a.values[v].useEnd++
	}
	total := int32(0)
	for v := range a.values {
		state := &a.values[v]
		count := state.useEnd
		state.useStart, state.nextUse, state.useEnd = total, total, total
		state.isConstant = f.VRegs[v].Constant != 0
		total += count
	}
	a.uses = slices.Grow(a.uses[:0], int(total))[:total]
	add := func(v mach.VReg, u use) {
		a.uses[a.values[v].useEnd] = u
		a.values[v].useEnd++
		a.values[v].lastBlock = u.block
	}
	for _, id := range a.ssa.Order {
		b := &f.Blocks[id]
		for _, phi := range f.PhisOf(id) {
			a.values[phi.V].defBlock, a.values[phi.V].isPhi = id, true
		}
		for i := b.Start; i < b.End; i++ {
			for _, operand := range f.OperandsOf(&f.Insts[i]) {
				if operand.Role.IsUse() {
					add(operand.V, use{i, id})
				} else {
					a.values[operand.V].defBlock = id
				}
			}
		}
		a.edgeArgs(id, func(_, arg mach.VReg) { add(arg, use{b.End - 1, id}) })
	}
}

// findLiveSets lists the values that are live on entry to each block.
func (a *Allocator) findLiveSets() {
	a.liveness.Reset(a.ssa)
	var group [ssa.GroupSize]mach.VReg
	size := 0
	for v := range mach.VReg(len(a.values)) {
		state := &a.values[v]
		if state.lastBlock == state.defBlock || state.lastBlock == ssa.NoBlock || state.defBlock == ssa.NoBlock {
			continue
		}
		a.liveness.Assign(state.defBlock, 1<<size)
		for _, u := range a.uses[state.useStart:state.useEnd] {
			if u.block != state.defBlock {
				a.liveness.Read(u.block, 1<<size)
			}
		}
		if group[size], size = v, size+1; size == len(group) {
			a.addLiveSets(&group)
			size = 0
		}
	}
	a.addLiveSets(&group)
}

func (a *Allocator) addLiveSets(group *[ssa.GroupSize]mach.VReg) {
	a.liveness.Solve()
	for id := range a.liveness.Touched {
		liveIn := a.blocks[id].liveIn
		for live := a.liveness.Blocks[id].In; live != 0; live &= live - 1 {
			liveIn = append(liveIn, group[bits.TrailingZeros64(live)])
		}
		a.blocks[id].liveIn = liveIn
	}
	a.liveness.NextGroup()
}

// liveSet is the values that are live at a point of a backward scan.
type liveSet struct {
	a       *Allocator
	stamp   int32
	calls   int32
	scratch int32 // registers that the latest instruction only destroys
	count   [abi.NumClasses]int32
}

func (s *liveSet) add(v mach.VReg) {
	if state := &s.a.values[v]; state.mark != s.stamp {
		state.mark, state.callsAfter = s.stamp, s.calls
		s.count[s.a.f.VRegs[v].Class]++
	}
}

func (s *liveSet) remove(v mach.VReg) {
	if state := &s.a.values[v]; state.mark == s.stamp {
		state.mark, state.crossesCall = 0, state.crossesCall || state.callsAfter != s.calls
		s.count[s.a.f.VRegs[v].Class]--
	}
}

func (a *Allocator) scanBackward(id ssa.BlockID) {
	f, b := a.f, &a.ssa.Blocks[id]
	live := liveSet{a: a, stamp: a.newSet()}
	for _, succ := range b.Succs {
		for _, v := range a.blocks[succ].liveIn {
			live.add(v)
		}
	}
	a.edgeArgs(id, func(phi, arg mach.VReg) {
		if state := &a.values[arg]; state.defBlock != ssa.NoBlock {
			live.add(arg)
			if state.flowsTo == 0 || a.ssa.Blocks[b.Succs[0]].Index <= b.Index && !b.Cold {
				state.flowsTo = phi
			}
		}
	})
	pressure := live.count
	for i := f.Blocks[id].End - 1; i >= f.Blocks[id].Start; i-- {
		in := &f.Insts[i]
		a.scanInst(in, &live, b.Cold)
		pressure[abi.Int] = max(pressure[abi.Int], live.count[abi.Int]+live.scratch)
		pressure[abi.Float] = max(pressure[abi.Float], live.count[abi.Float])
		if (in.Op == mach.OpCall || in.Op == mach.OpCCall) && !b.Cold {
			a.noteCall(id, i)
		}
	}
	if live.calls > 0 {
		for _, v := range a.blocks[id].liveIn {
			live.remove(v)
		}
		for _, phi := range f.PhisOf(id) {
			live.remove(phi.V)
		}
	}
	if l := &a.loops[b.Loop]; !b.Cold {
		l.pressure = [...]int32{max(l.pressure[0], pressure[0]), max(l.pressure[1], pressure[1])}
	}
}

func (a *Allocator) scanInst(in *mach.Inst, live *liveSet, cold bool) {
	operands := a.f.OperandsOf(in)
	var result mach.VReg
	live.scratch = 0
	for i := range operands {
		o := &operands[i]
		o.Last = a.values[o.V].mark != live.stamp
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
		} else if o.Last && state.flowsTo == 0 {
			state.flowsTo = result
		}
		result = 0
	}
}

func (a *Allocator) noteCall(id ssa.BlockID, at int32) {
	b, isC := &a.ssa.Blocks[id], a.f.Insts[at].Op == mach.OpCCall
	l := &a.loops[b.Loop]
	onMostTrips := b.Frequency > a.ssa.Blocks[a.ssa.Loops[b.Loop].Header].Frequency/2
	if isC {
		a.cCalls = append(a.cCalls, at)
		if onMostTrips && l.lastCCall == 0 {
			l.lastCCall = at
		}
	} else {
		a.calls = append(a.calls, at)
		if onMostTrips {
			l.firstCall = at
		}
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
