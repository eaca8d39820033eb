package primitive

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
)

// macro expands a built-in statement macro. Those for profiling, and blackholing, which is lazy,
// expand to nothing.
func (b *builder) macro(prim ir.Prim, args []value) {
	switch prim {
	case ir.PrimLoadThreadState:
		b.loadThreadState()
	case ir.PrimSaveThreadState:
		b.saveThreadState()
	case ir.PrimOpenNursery:
		b.openNursery(b.hold(b.reg(ir.CurrentTSO)))
	case ir.PrimCloseNursery:
		b.closeNursery(b.hold(b.reg(ir.CurrentTSO)))
	case ir.PrimCheckSensibleRegs:
		if b.layout.Debug {
			b.checkRegisters()
		}
	case ir.PrimSaveRegs, ir.PrimRestoreRegs:
		b.moveArgRegs(ir.AllArgRegs, prim == ir.PrimSaveRegs)
	case ir.PrimSaveIntegerRegs, ir.PrimRestoreIntegerRegs:
		b.moveArgRegs(ir.IntegerArgRegs, prim == ir.PrimSaveIntegerRegs)
	case ir.PrimPushArgRegs:
		b.pushArgRegs(b.hold(args[0]))
	case ir.PrimPopArgRegs:
		b.popArgRegs(b.hold(args[0]))
	case ir.PrimHeapCheck:
		b.heapCheck(b.hold(args[0]))
	case ir.PrimAllocate:
		b.allocate(b.hold(args[0]))
	case ir.PrimStackCheck:
		b.stackCheck(b.frameLow())
	case ir.PrimStackCheckN:
		b.stackCheck(b.op(ir.Sub, b.reg(ir.Sp), b.hold(args[0])))
	case ir.PrimStackCheckNode:
		b.rarely(b.op(ir.LtU, b.frameLow(), b.reg(ir.SpLim)), func() {
			collector := b.field(b.reg(ir.BaseReg), b.layout.EnterCollector)
			b.emitCall(ir.Stmt{Kind: ir.StmtJump}, ir.Call{Target: collector, Args: args})
		})
	case ir.PrimPushUpdateFrame:
		b.writeUpdateFrame("stg_upd_frame_info", b.hold(args[0]), b.hold(args[1]))
	case ir.PrimPushBlackholedUpdateFrame:
		b.writeUpdateFrame("stg_bh_upd_frame_info", b.hold(args[0]), b.hold(args[1]))
	case ir.PrimSetHeader:
		b.store(args[0], args[1])
	}
}

func (b *builder) writeUpdateFrame(info string, frame, updatee value) {
	b.store(frame, b.named(info))
	b.setField(frame, ir.WordSize, updatee)
}

func (b *builder) field(object value, offset int32) value {
	return b.load(ir.I64, b.offset(object, int(offset)))
}

// countField reads a field of 32 bits that counts units of the given size, and gives bytes.
func (b *builder) countField(object value, offset, unit int32) value {
	count := b.convert(ir.Zx, ir.I64, b.load(ir.I32, b.offset(object, int(offset))))
	return b.op(ir.Mul, count, b.word(int(unit)))
}

func (b *builder) setField(object value, offset int32, v value) {
	b.store(b.offset(object, int(offset)), v)
}

func (b *builder) stackOf(thread value) value {
	if b.layout.ThreadStack == ir.NoField {
		return thread
	}
	return b.hold(b.field(thread, b.layout.ThreadStack))
}

func (b *builder) stackLimit(stack value) value {
	if b.layout.StackLimit != ir.NoField {
		return b.field(stack, b.layout.StackLimit)
	}
	return b.offset(stack, int(b.layout.StackWords)+int(b.layout.ReservedStack))
}

func (b *builder) loadThreadState() {
	thread := b.hold(b.reg(ir.CurrentTSO))
	stack := b.stackOf(thread)
	b.setReg(ir.Sp, b.field(stack, b.layout.StackSp))
	b.setReg(ir.SpLim, b.stackLimit(stack))
	b.setReg(ir.HpAlloc, b.word(0))
	b.openNursery(thread)
	if b.layout.ThreadCostCentre != ir.NoField {
		b.setReg(ir.CCCS, b.field(thread, b.layout.ThreadCostCentre))
	}
}

func (b *builder) saveThreadState() {
	thread := b.hold(b.reg(ir.CurrentTSO))
	b.setField(b.stackOf(thread), b.layout.StackSp, b.reg(ir.Sp))
	b.closeNursery(thread)
	if b.layout.ThreadCostCentre != ir.NoField {
		b.setField(thread, b.layout.ThreadCostCentre, b.reg(ir.CCCS))
	}
}

// openNursery points Hp at the last word in use, and HpLim at the block's last byte.
func (b *builder) openNursery(thread value) {
	block := b.hold(b.reg(ir.CurrentNursery))
	free := b.hold(b.field(block, b.layout.NurseryFree))
	start := b.hold(b.field(block, b.layout.NurseryStart))
	b.setReg(ir.Hp, b.offset(free, -ir.WordSize))
	b.setReg(ir.HpLim, b.heapLimit(block, start))
	b.chargeAllocation(thread, ir.Add, b.op(ir.Sub, free, start))
}

func (b *builder) heapLimit(block, start value) value {
	return b.offset(b.op(ir.Add, start, b.countField(block, b.layout.NurseryBlocks, b.layout.BlockSize)), -1)
}

func (b *builder) closeNursery(thread value) {
	block := b.hold(b.reg(ir.CurrentNursery))
	free := b.offset(b.reg(ir.Hp), ir.WordSize)
	b.setField(block, b.layout.NurseryFree, free)
	b.chargeAllocation(thread, ir.Sub, b.op(ir.Sub, free, b.field(block, b.layout.NurseryStart)))
}

// chargeAllocation credits the thread with the block's used bytes when it opens, and debits them
// when it closes, so that the limit falls by what the thread itself allocated.
func (b *builder) chargeAllocation(thread value, op ir.Op, used value) {
	if limit := b.layout.ThreadAllocLimit; limit != ir.NoField {
		b.setField(thread, limit, b.op(op, b.field(thread, limit), used))
	}
}

// checkRegisters holds Sp and Hp against their limits, and against the other ends of the thread's
// stack and nursery while the limits show that those are in use.
func (b *builder) checkRegisters() {
	l := b.layout
	sp, spLim, hp, hpLim := b.reg(ir.Sp), b.reg(ir.SpLim), b.reg(ir.Hp), b.reg(ir.HpLim)
	refuse := func(bad value) { b.rarely(bad, func() { b.trap(ir.TrapBadRegisters) }) }
	refuse(b.op(ir.LtU, b.offset(sp, int(l.ReservedStack)), spLim))
	if l.StackSize != ir.NoField {
		stack := b.stackOf(b.hold(b.reg(ir.CurrentTSO)))
		end := b.op(ir.Add, b.offset(stack, int(l.StackWords)), b.countField(stack, l.StackSize, ir.WordSize))
		refuse(b.op(ir.And, b.op(ir.Eq, spLim, b.stackLimit(stack)), b.op(ir.GtU, sp, end)))
	}
	// A runtime clears HpLim to ask for a switch of threads.
	refuse(b.op(ir.And, b.opConst(ir.Ne, hpLim, 0), b.op(ir.GtU, hp, hpLim)))
	block := b.hold(b.reg(ir.CurrentNursery))
	start := b.hold(b.field(block, l.NurseryStart))
	refuse(b.op(ir.And, b.op(ir.Eq, hpLim, b.heapLimit(block, start)), b.op(ir.LtU, b.offset(hp, ir.WordSize), start)))
}

// moveArgRegs copies argument registers to or from the register table. Dn covers Fn.
func (b *builder) moveArgRegs(regs ir.RegSet, save bool) {
	for r := range regs.All {
		if save {
			b.store(b.registerSlot(r), b.reg(r))
		} else {
			b.setReg(r, b.load(r.Type(), b.registerSlot(r)))
		}
	}
}

// pushArgRegs pushes the argument registers whose bits are set in mask. That of the lowest bit ends up at Sp.
func (b *builder) pushArgRegs(mask value) {
	for bit, r := range slices.Backward(slices.Collect(ir.AllArgRegs.All)) {
		b.ifBitSet(mask, bit, func() {
			b.setReg(ir.Sp, b.offset(b.reg(ir.Sp), -ir.WordSize))
			b.store(b.reg(ir.Sp), b.reg(r))
		})
	}
}

func (b *builder) popArgRegs(mask value) {
	for bit, r := range slices.Collect(ir.AllArgRegs.All) {
		b.ifBitSet(mask, bit, func() {
			b.setReg(r, b.load(r.Type(), b.reg(ir.Sp)))
			b.setReg(ir.Sp, b.offset(b.reg(ir.Sp), ir.WordSize))
		})
	}
}

func (b *builder) ifBitSet(mask value, bit int, body func()) {
	b.rarely(b.opConst(ir.Ne, b.opConst(ir.And, mask, 1<<bit), 0), body)
}

// collectWhile calls the collector as long as the condition that test gives holds. The first test
// stands outside the loop, so that the usual path is straight code.
func (b *builder) collectWhile(test func() value, prepare func()) {
	b.rarely(test(), func() {
		b.repeat(func() value {
			prepare()
			b.call(b.named(b.layout.Collector), nil, nil)
			return test()
		})
	})
}

func (b *builder) heapCheck(bytes value) {
	if b.inTry() {
		b.allocateInTry(bytes)
		return
	}
	b.collectWhile(func() value {
		b.setHp(b.op(ir.Add, b.reg(ir.Hp), bytes))
		return b.op(ir.GtU, b.reg(ir.Hp), b.reg(ir.HpLim))
	}, func() { b.setReg(ir.HpAlloc, bytes) })
}

// allocate calls the runtime, which the optimiser knows. That would lose the argument registers, and would not
// charge a cost centre.
func (b *builder) allocate(bytes value) {
	if b.layout.Allocator == "" || b.base.Profiled || b.isLowLevel || b.inTry() {
		b.heapCheck(bytes)
		return
	}
	b.call(b.named(b.layout.Allocator), []value{bytes}, nil)
}

func (b *builder) stackCheck(lowest value) {
	b.collectWhile(func() value { return b.op(ir.LtU, lowest, b.reg(ir.SpLim)) }, func() {})
}

func (b *builder) frameLow() value { return b.expr(ir.Expr{Kind: ir.ExprFrameLow, Type: ir.I64}) }
