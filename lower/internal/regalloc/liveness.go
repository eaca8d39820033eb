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

// analyze finds each value's uses and the blocks in which it is live, marks last uses, and gathers hints.
func (a *Allocator) analyze() {
	f := a.f
	a.values = grow.Filled(a.values, len(f.VRegs), value{defBlock: ssa.NoBlock, reg: abi.NoReg, hint: abi.NoReg, phiReg: abi.NoReg})
	a.blocks = slices.Grow(a.blocks[:0], len(f.Blocks))[:len(f.Blocks)]
	for i := range a.blocks {
		old := a.blocks[i].liveIn
		a.blocks[i] = block{liveIn: valueSet{old.pages[:0], old.last[:0]}, firstClobber: [...]int32{never, never}}
	}
	a.loops = grow.Cleared(a.loops, len(a.ssa.Loops))
	for i, l := range a.ssa.Loops {
		a.loops[i].start = f.Blocks[l.Header].Start
		a.loops[i].end = f.Blocks[a.ssa.Order[l.End-1]].End
	}
	a.live.marked, a.live.count = &noValues, [abi.NumClasses]int32{}
	a.scan = backwardScan{values: a.values, undefined: a.scan.undefined}
	a.reserveUses()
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

// reserveUses gives each value an empty part of Allocator.uses with room for all its uses.
func (a *Allocator) reserveUses() {
	f, values := a.f, a.values
	for i := range f.Operands {
		values[f.Operands[i].V].useEnd++ // a definition leaves a gap, which is cheaper than a test
	}
	for _, v := range f.PhiArgs {
		values[v].useEnd++
	}
	total := int32(0)
	for v := range values {
		state := &values[v]
		count := state.useEnd
		state.useStart, state.nextUse, state.useEnd = total, total, total
		state.isConstant = f.VRegs[v].Constant != 0
		state.class = f.VRegs[v].Class
		total += count
	}
	a.uses = slices.Grow(a.uses[:0], int(total))[:total]
}

func (a *Allocator) listUses() {
	f, values, uses := a.f, a.values, a.uses
	var keeps []use
	addUse := func(v mach.VReg, u use) {
		state := &values[v]
		uses[state.useEnd] = u
		state.useEnd++
		state.outlivesBlock = state.defBlock != u.block // the uses in its own block come first
	}
	for _, id := range a.ssa.Order {
		b := &f.Blocks[id]
		for _, phi := range f.PhisOf(id) {
			values[phi.V].defBlock, values[phi.V].defAt, values[phi.V].isPhi = id, b.Start-1, true
		}
		for i := b.Start; i < b.End; i++ {
			if f.Insts[i].Op == mach.OpKeep {
				keeps = append(keeps, use{i, id})
				continue
			}
			for _, o := range f.OperandsOf(&f.Insts[i]) {
				if o.Role.IsUse() {
					addUse(o.V, use{i, id})
				} else {
					values[o.V].defBlock, values[o.V].defAt = id, i
				}
			}
		}
		a.edgeArgs(id, func(_, arg mach.VReg) { addUse(arg, use{b.End - 1, id}) })
	}
	for _, keep := range keeps {
		state := &values[f.OperandsOf(&f.Insts[keep.at])[0].V]
		uses[state.useEnd+state.keeps] = keep
		state.keeps++
		state.outlivesBlock = state.outlivesBlock || keep.block != state.defBlock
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
	if state.live {
		return
	}
	state.live, state.callsAfter = true, s.calls
	s.count[state.class]++
	if state.defBlock == ssa.NoBlock {
		s.undefined = append(s.undefined, v)
	}
}

func (s *backwardScan) remove(v mach.VReg) {
	if state := &s.values[v]; state.live {
		state.live = false
		state.crossesCall = state.crossesCall || state.callsAfter != s.calls
		s.count[state.class]--
	}
}

// addLiveOut goes from the start of the block scanned last to the end of b.
func (a *Allocator) addLiveOut(b *ssa.Block) {
	l, first := &a.live, &noValues
	if len(b.Succs) > 0 {
		first = &a.blocks[b.Succs[0]].liveIn
	}
	l.without(l.marked, first, a.scan.remove)
	for _, succ := range b.Succs {
		l.without(&a.blocks[succ].liveIn, l.marked, a.scan.add)
		l.marked = first
	}
}

func (a *Allocator) scanBackward(id ssa.BlockID) {
	f, b, live := a.f, &a.ssa.Blocks[id], &a.scan
	a.addLiveOut(b)
	a.edgeArgs(id, func(phi, arg mach.VReg) {
		if a.values[arg].defBlock != ssa.NoBlock {
			live.add(arg)
			a.hintPhiOperand(b, phi, arg)
		}
	})
	pressure := live.count
	var lost abi.RegSet
	for i := f.Blocks[id].End - 1; i >= f.Blocks[id].Start; i-- {
		in := &f.Insts[i]
		a.scanInst(in, b.Cold)
		pressure[abi.Int] = max(pressure[abi.Int], live.count[abi.Int]+live.scratch)
		pressure[abi.Float] = max(pressure[abi.Float], live.count[abi.Float])
		if !b.Cold && a.isCallLike(in) {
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
	live.undefined = live.undefined[:0]
	a.live.marked = &a.blocks[id].liveIn
	if !b.Cold {
		a.loops[b.Loop].addPressure(pressure)
	}
}

func (a *Allocator) scanInst(in *mach.Inst, cold bool) {
	live, operands := &a.scan, a.f.OperandsOf(in)
	var result mach.VReg // that may take the register of a use
	live.scratch = 0
	for i := range operands {
		o := &operands[i]
		o.Last = !a.values[o.V].live
		if o.Role.IsUse() {
			continue
		}
		if o.Last && !in.Op.IsShared() {
			live.scratch++
		}
		live.remove(o.V)
		if !o.Fixed && !o.Role.IsEarly() {
			result = o.V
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
			state.hint = o.Reg
		} else if o.Last && state.flowsTo == 0 {
			state.flowsTo = result
		}
		result = 0
	}
	if in.Op.HasDestination() && len(operands) > 0 && !operands[0].Fixed && !cold {
		a.hintDestination(operands)
	}
}
