package emit

import (
	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/mach"
)

// checkLimit emits the check with which a procedure starts, as cmm.Layout describes it.
func (e *Emitter) checkLimit() {
	layout, scratch, low := e.ssa.Proc.Layout, e.regs.Scratch, e.frame.low
	tested, failed := e.regs.Sp, e.Buffer.NewLabel()
	if low < 0 {
		tested = scratch
		e.Backend.LoadAddress(scratch, e.belowSp(low))
	}
	e.Backend.BranchBelow(tested, mach.At(e.regs.BaseReg, layout.CheckLimit), failed)
	e.Buffer.Later(func() {
		request := func(n int32) mach.Address { return mach.At(e.regs.BaseReg, layout.CheckRequest+n*word) }
		e.Buffer.Bind(failed)
		e.Backend.Store(request(0), tested)
		e.Backend.LoadAddress(scratch, mach.SymbolAt(e.ssa.Proc.Symbol, 0))
		e.Backend.Store(request(1), scratch)
		e.Backend.Const(scratch, cmm.I64, e.describeArguments())
		e.Backend.Store(request(2), scratch)
		e.Backend.Jump(mach.Destination{Address: mach.SymbolAt(e.CheckHandler, 0)})
	})
}

func (e *Emitter) describeArguments() uint64 {
	const unstoppable, countShift, stackShift = 1 << 6, 8, 24
	p := e.ssa.Proc
	description := uint64(e.ssa.Frame.ReturnAddress/word) << countShift
	if p.Checks&cmm.Preemption == 0 {
		description |= unstoppable
	}
	markStackPointer := func(index int32) {
		if stackShift+index < 64 {
			description |= 1 << (stackShift + index)
		} else {
			description |= unstoppable
		}
	}
	places := abi.Assigner{Convention: &e.regs.Cmm}
	for _, param := range p.Params {
		t := p.Locals[param].Type
		if r := places.Next(t); t == cmm.GCPtr && r != abi.NoReg {
			description |= 1 << (places.Used[abi.Int] - 1)
		} else if t == cmm.GCPtr {
			markStackPointer(places.StackWords - 1)
		}
	}
	for i, field := range p.Fields {
		if p.Locals[field].Type == cmm.GCPtr {
			markStackPointer(places.StackWords + int32(i))
		}
	}
	return description
}
