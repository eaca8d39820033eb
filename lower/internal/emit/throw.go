package emit

import (
	"github.com/cmmc/cmmc/internal/frame"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/mach"
)

// mayThrowToCaller reports whether a call is a throw that leaves this procedure, straight for its return address.
func (e *Emitter) mayThrowToCaller(in *mach.Inst) bool {
	p, site := e.ssa.Proc, &e.ssa.Calls[in.Imm]
	if !p.MayCatch() || site.Catches || site.FrameEnd != e.ssa.Frame.ReturnAddress || !e.CanBeAbandoned() || in.HasMemory {
		return false
	}
	callee := &e.ssa.Module.Symbols[in.Symbol]
	return !callee.Static && callee.Name == p.Layout.Throw
}

// throwToCaller comes before such a call. It does the runtime's work if the handler is in the caller, and there
// is no trace to record. The inliner leaves many throws so near.
func (e *Emitter) throwToCaller() {
	layout, scratch, elsewhere := e.ssa.Proc.Layout, e.regs.Scratch, e.Buffer.NewLabel()
	exception, caller := e.regs.Cmm.Regs[abi.Int][0], e.regs.Cmm.Regs[abi.Int][1]
	e.Backend.Load(caller, e.belowSp(e.ssa.Frame.ReturnAddress))
	e.Backend.Const(scratch, ir.I64, frame.PlainCatch)
	e.Backend.BranchMemory(ir.Ne, scratch, mach.At(caller, frame.TypeAt), elsewhere)
	e.Backend.Const(scratch, ir.I64, 0)
	e.Backend.BranchMemory(ir.Ne, scratch, mach.At(e.regs.BaseReg, layout.TraceDepth), elsewhere)
	e.Backend.Store(mach.At(e.regs.BaseReg, layout.Thrown), caller) // anything but 0
	e.Backend.Store(mach.At(e.regs.BaseReg, layout.Exception), exception)

	before := e.frameState
	e.setPendingSp(-e.ssa.Frame.ReturnAddress)
	e.Backend.Jump(mach.Destination{Address: mach.At(caller, 0)})
	e.Buffer.Bind(elsewhere)
	e.frameState, e.followsAt = before, -1
	e.markOrigin()
}
