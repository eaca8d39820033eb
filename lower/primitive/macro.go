package primitive

import "github.com/cmmc/cmmc/cmm"

// macro expands a built-in statement macro. Those for profiling, and blackholing, which is lazy,
// expand to nothing.
func (b *builder) macro(prim cmm.Prim, args []value) {
	switch prim {
	case cmm.PrimLoadThreadState:
		b.loadThreadState()
	case cmm.PrimSaveThreadState:
		b.saveThreadState()
	case cmm.PrimOpenNursery:
		b.openNursery(b.hold(b.reg(cmm.CurrentTSO)))
	case cmm.PrimCloseNursery:
		b.closeNursery(b.hold(b.reg(cmm.CurrentTSO)))
	case cmm.PrimCheckSensibleRegs:
		if b.layout.Debug {
			b.checkRegisters()
		}
	case cmm.PrimSaveRegs, cmm.PrimRestoreRegs:
		b.moveArgRegs(prim == cmm.PrimSaveRegs)
	case cmm.PrimHeapCheck:
		b.heapCheck(b.hold(args[0]))
	case cmm.PrimStackCheck:
		b.stackCheck(b.frameLow())
	case cmm.PrimStackCheckN:
		b.stackCheck(b.op(cmm.Sub, b.reg(cmm.Sp), b.hold(args[0])))
	case cmm.PrimStackCheckNode:
		b.rarely(b.op(cmm.LtU, b.frameLow(), b.reg(cmm.SpLim)), func() {
			collector := b.field(b.reg(cmm.BaseReg), b.layout.EnterCollector)
			b.emitCall(cmm.Stmt{Kind: cmm.StmtJump}, cmm.Call{Target: collector, Args: args})
		})
	case cmm.PrimPushUpdateFrame:
		frame, updatee := b.hold(args[0]), b.hold(args[1])
		b.store(frame, b.named("stg_upd_frame_info"))
		b.setField(frame, cmm.WordSize, updatee)
	case cmm.PrimSetHeader:
		b.store(args[0], args[1])
	}
}

func (b *builder) field(object value, offset int32) value {
	return b.load(cmm.I64, b.offset(object, int(offset)))
}

// countField reads a field of 32 bits that counts units of the given size, and gives bytes.
func (b *builder) countField(object value, offset, unit int32) value {
	count := b.convert(cmm.Zx, cmm.I64, b.load(cmm.I32, b.offset(object, int(offset))))
	return b.op(cmm.Mul, count, b.word(int(unit)))
}

func (b *builder) setField(object value, offset int32, v value) {
	b.store(b.offset(object, int(offset)), v)
}

func (b *builder) stackOf(thread value) value {
	if b.layout.ThreadStack == cmm.NoField {
		return thread
	}
	return b.hold(b.field(thread, b.layout.ThreadStack))
}

func (b *builder) stackLimit(stack value) value {
	if b.layout.StackLimit != cmm.NoField {
		return b.field(stack, b.layout.StackLimit)
	}
	return b.offset(stack, int(b.layout.StackWords)+int(b.layout.ReservedStack))
}

func (b *builder) loadThreadState() {
	thread := b.hold(b.reg(cmm.CurrentTSO))
	stack := b.stackOf(thread)
	b.setReg(cmm.Sp, b.field(stack, b.layout.StackSp))
	b.setReg(cmm.SpLim, b.stackLimit(stack))
	b.setReg(cmm.HpAlloc, b.word(0))
	b.openNursery(thread)
	if b.layout.ThreadCostCentre != cmm.NoField {
		b.setReg(cmm.CCCS, b.field(thread, b.layout.ThreadCostCentre))
	}
}

func (b *builder) saveThreadState() {
	thread := b.hold(b.reg(cmm.CurrentTSO))
	b.setField(b.stackOf(thread), b.layout.StackSp, b.reg(cmm.Sp))
	b.closeNursery(thread)
	if b.layout.ThreadCostCentre != cmm.NoField {
		b.setField(thread, b.layout.ThreadCostCentre, b.reg(cmm.CCCS))
	}
}

// openNursery points Hp at the last word in use, and HpLim at the block's last byte.
func (b *builder) openNursery(thread value) {
	block := b.hold(b.reg(cmm.CurrentNursery))
	free := b.hold(b.field(block, b.layout.NurseryFree))
	start := b.hold(b.field(block, b.layout.NurseryStart))
	b.setReg(cmm.Hp, b.offset(free, -cmm.WordSize))
	b.setReg(cmm.HpLim, b.heapLimit(block, start))
	b.chargeAllocation(thread, cmm.Add, b.op(cmm.Sub, free, start))
}

func (b *builder) heapLimit(block, start value) value {
	return b.offset(b.op(cmm.Add, start, b.countField(block, b.layout.NurseryBlocks, b.layout.BlockSize)), -1)
}

func (b *builder) closeNursery(thread value) {
	block := b.hold(b.reg(cmm.CurrentNursery))
	free := b.offset(b.reg(cmm.Hp), cmm.WordSize)
	b.setField(block, b.layout.NurseryFree, free)
	b.chargeAllocation(thread, cmm.Sub, b.op(cmm.Sub, free, b.field(block, b.layout.NurseryStart)))
}

// chargeAllocation credits the thread with the block's used bytes when it opens, and debits them
// when it closes, so that the limit falls by what the thread itself allocated.
func (b *builder) chargeAllocation(thread value, op cmm.Op, used value) {
	if limit := b.layout.ThreadAllocLimit; limit != cmm.NoField {
		b.setField(thread, limit, b.op(op, b.field(thread, limit), used))
	}
}

// checkRegisters holds Sp and Hp against their limits, and against the other ends of the thread's
// stack and nursery while the limits show that those are in use.
func (b *builder) checkRegisters() {
	l := b.layout
	sp, spLim, hp, hpLim := b.reg(cmm.Sp), b.reg(cmm.SpLim), b.reg(cmm.Hp), b.reg(cmm.HpLim)
	refuse := func(bad value) { b.rarely(bad, func() { b.trap(cmm.TrapBadRegisters) }) }
	refuse(b.op(cmm.LtU, b.offset(sp, int(l.ReservedStack)), spLim))
	if l.StackSize != cmm.NoField {
		stack := b.stackOf(b.hold(b.reg(cmm.CurrentTSO)))
		end := b.op(cmm.Add, b.offset(stack, int(l.StackWords)), b.countField(stack, l.StackSize, cmm.WordSize))
		refuse(b.op(cmm.And, b.op(cmm.Eq, spLim, b.stackLimit(stack)), b.op(cmm.GtU, sp, end)))
	}
	// A runtime clears HpLim to ask for a switch of threads.
	refuse(b.op(cmm.And, b.opConst(cmm.Ne, hpLim, 0), b.op(cmm.GtU, hp, hpLim)))
	block := b.hold(b.reg(cmm.CurrentNursery))
	start := b.hold(b.field(block, l.NurseryStart))
	refuse(b.op(cmm.And, b.op(cmm.Eq, hpLim, b.heapLimit(block, start)), b.op(cmm.LtU, b.offset(hp, cmm.WordSize), start)))
}

// moveArgRegs copies the argument registers to or from the register table. Dn covers Fn.
func (b *builder) moveArgRegs(save bool) {
	for r := range cmm.NumRegs {
		switch {
		case !cmm.AllArgRegs.Has(r):
		case save:
			b.store(b.registerSlot(r), b.reg(r))
		default:
			b.setReg(r, b.load(r.Type(), b.registerSlot(r)))
		}
	}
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
	b.collectWhile(func() value {
		b.setHp(b.op(cmm.Add, b.reg(cmm.Hp), bytes))
		return b.op(cmm.GtU, b.reg(cmm.Hp), b.reg(cmm.HpLim))
	}, func() { b.setReg(cmm.HpAlloc, bytes) })
}

func (b *builder) stackCheck(lowest value) {
	b.collectWhile(func() value { return b.op(cmm.LtU, lowest, b.reg(cmm.SpLim)) }, func() {})
}

func (b *builder) frameLow() value { return b.expr(cmm.Expr{Kind: cmm.ExprFrameLow, Type: cmm.I64}) }
