package emit

import (
	"slices"

	"github.com/cmmc/cmmc/internal/frame"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/mach"
)

// needsCheck reports whether the procedure starts with a check: it uses the stack, or it could be part
// of a cycle of calls and jumps that must be preempted.
func (e *Emitter) needsCheck() bool {
	fr := &e.frame
	if e.CheckHandler == 0 {
		return false
	}
	mayCycle := len(fr.calls) > 0 || fr.hasJumps
	return fr.low < 0 || mayCycle && e.ssa.Proc.Checks&ir.Preemption != 0
}

// checkLimit emits the check with which a procedure starts, as ir.Layout describes it.
func (e *Emitter) checkLimit() {
	layout, scratch, low := e.ssa.Proc.Layout, e.regs.Scratch, e.frame.low-e.ssa.RoomForCallees()
	tested, failed := e.regs.Sp, e.Buffer.NewLabel()
	if low < 0 {
		tested = scratch
		e.Backend.LoadAddress(scratch, e.belowSp(low))
	}
	e.Backend.BranchMemory(ir.LtU, tested, mach.At(e.regs.BaseReg, layout.CheckLimit), failed)
	e.Buffer.Later(func() {
		request := func(offset int32) mach.Address { return mach.At(e.regs.BaseReg, layout.CheckRequest+offset) }
		e.Buffer.Bind(failed)
		e.Backend.Store(request(frame.RequestLowestAt), tested)
		e.Backend.LoadAddress(scratch, mach.SymbolAt(e.ssa.Proc.Symbol, 0))
		e.Backend.Store(request(frame.RequestProcedureAt), scratch)
		e.Backend.Const(scratch, ir.I64, frame.DescribeArguments(e.ssa.Proc))
		e.Backend.Store(request(frame.RequestArgumentsAt), scratch)
		if layout.SavingPollHandler != "" {
			e.clearUnusedArguments()
		}
		e.Backend.Jump(mach.Destination{Address: mach.SymbolAt(e.CheckHandler, 0)})
	})
}

// clearUnusedArguments keeps a runtime that pins from taking stale registers for addresses.
func (e *Emitter) clearUnusedArguments() {
	entry := slices.IndexFunc(e.f.Insts, func(in mach.Inst) bool { return in.Op == mach.OpEntry })
	_, used := e.f.RegistersOf(&e.f.Insts[entry])
	params := e.regs.Cmm.Assign()
	for _, param := range e.ssa.Proc.Params {
		params.Next(e.ssa.Proc.Locals[param].Type)
	}
	for i, r := range e.regs.Cmm.Regs[abi.Int] {
		if i >= params.RegistersUsed(abi.Int) && !used.Has(r) {
			e.Backend.Const(r, ir.I64, 0)
		}
	}
}
