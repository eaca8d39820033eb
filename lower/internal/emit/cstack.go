package emit

import (
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/mach"
)

// Saved returns the registers that the innermost raw entry keeps for C, while the procedure just
// emitted runs.
func (e *Emitter) Saved() abi.RegSet { return e.frame.saved }

// CanBeAbandoned reports whether the procedure just emitted can be left at any instruction, by setting Sp alone.
func (e *Emitter) CanBeAbandoned() bool { return e.frame.cExtra == 0 && !e.ssa.Frame.Explicit }

func (e *Emitter) cStackOnEntry() object.CStack {
	if e.ssa.Proc.Style == ir.CEntry {
		return object.CStack{Depth: e.regs.CStackBias()}
	}
	return object.CStack{Depth: e.regs.CStackBias() + cEntrySize(e.frame.cArea, e.frame.saved), Saved: true}
}

func (e *Emitter) actualCStack() object.CStack {
	state := e.cStack
	if e.returnUnsaved {
		state.Depth += e.regs.CStackBias()
	}
	return state
}

// setCStack records the state for the instructions that follow. A signal may unwind from any of them.
func (e *Emitter) setCStack(state object.CStack) {
	e.cStack = state
	origin := e.Buffer.Origin()
	origin.CStack = e.actualCStack()
	e.Buffer.SetOrigin(origin)
}

func (e *Emitter) setSaved(saved bool) {
	e.setCStack(object.CStack{Depth: e.cStack.Depth, Saved: saved})
}

func (e *Emitter) moveMachSp(by int32) {
	var rest int32
	if split := e.Target.AddendSplit; split != 0 {
		rest = by % split
	}
	for _, step := range [...]int32{by - rest, rest} {
		if step != 0 {
			e.Backend.LoadAddress(e.regs.MachSp, mach.At(e.regs.MachSp, step))
			e.setCStack(object.CStack{Depth: e.cStack.Depth - step, Saved: e.cStack.Saved})
		}
	}
}
