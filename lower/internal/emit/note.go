package emit

import (
	"github.com/cmmc/cmmc/internal/frame"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/mach"
)

// callCWithNote leaves the note that package frame describes, for a profiler.
func (e *Emitter) callCWithNote(in *mach.Inst) {
	field := func(offset int32) mach.Address { return mach.At(e.regs.MachSp, e.frame.cNote+offset) }
	scratch, back := e.regs.Scratch, e.Buffer.NewLabel()
	e.Backend.Store(field(frame.NoteScratchAt), scratch)
	e.Backend.Store(field(frame.NoteSpAt), e.regs.Sp)
	e.Backend.Store(field(frame.NoteBaseRegAt), e.regs.BaseReg)
	e.Backend.LabelAddress(scratch, back)
	e.Backend.Store(field(frame.NotePCAt), scratch)
	e.Backend.Const(scratch, ir.I64, frame.NoteMark)
	e.Backend.Store(field(frame.NoteMarkAt), scratch)
	e.Backend.Load(scratch, field(frame.NoteScratchAt))
	e.callC(in)
	e.Buffer.Bind(back)
	e.Backend.Store(field(frame.NoteMarkAt), e.regs.BaseReg)
}
