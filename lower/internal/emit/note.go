package emit

import (
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/mach"
)

// A C function may hide Sp and BaseReg anywhere, so a profiler that interrupts one searches the C
// stack for this note of its caller. rts/profile/sampler.cmm reads it.
const (
	noteMark = iota * word
	noteSp
	noteBaseReg
	notePC
	noteScratch
	_
	noteSize
)

const markOfNote = 0x5e70_4e9c_a11c_33c7

func (e *Emitter) callCWithNote(in *mach.Inst) {
	field := func(offset int32) mach.Address { return mach.At(e.regs.MachSp, e.frame.cNote+offset) }
	scratch, back := e.regs.Scratch, e.Buffer.NewLabel()
	e.Backend.Store(field(noteScratch), scratch)
	e.Backend.Store(field(noteSp), e.regs.Sp)
	e.Backend.Store(field(noteBaseReg), e.regs.BaseReg)
	e.Backend.LabelAddress(scratch, back)
	e.Backend.Store(field(notePC), scratch)
	e.Backend.Const(scratch, ir.I64, markOfNote)
	e.Backend.Store(field(noteMark), scratch)
	e.Backend.Load(scratch, field(noteScratch))
	e.callC(in)
	e.Buffer.Bind(back)
	e.Backend.Store(field(noteMark), e.regs.BaseReg)
}
