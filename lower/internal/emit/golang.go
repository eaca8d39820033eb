package emit

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/round"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/code"
	"github.com/cmmc/cmmc/lower/mach"
	"github.com/cmmc/cmmc/lower/ssa"
)

// A procedure that becomes a function of Go assembly calls no other. Go's assembler makes its one frame, which
// holds both of our stacks:
//
//	        parameters that found no register
//	Sp      reserves
//	        spill slots
//	MachSp  the arguments of a panic
//
// Go cannot preempt assembly, and an ordinary yield may move the stack, into which plain words point. So when a
// poll finds that the runtime wants the goroutine to stop, the function *detaches*: it tells the runtime that it
// is in a system call, as cgo does, and runs on. The collector then scans the stack without waiting, and never
// moves it. The function comes back from that state when it returns.
//
// While the runtime is told, the registers lie in a static save area, so that most functions need no frame. One that
// finds the area locked tries again at its next poll.
//
// Polls read the goroutine's stack guard through BaseReg. Detaching makes that an odd address in the save area, from
// which they read zeros.

const (
	goGuardAt  = 2 * word // in the runtime's g; it is negative when the goroutine is to stop
	goSavedAt  = goGuardAt + 2*word
	goLowWords = 3
)

// The Go package must define these functions.
const (
	GoPanic = "cmmPanic" // takes the message of a trap, a string
	GoYield = "cmmYield" // gives the scheduler the turn that it asked for
)

// GoFunction is what the emitter needs to make a function of Go assembly, and what it finds out.
type GoFunction struct {
	mach.GoSignature
	TrapMessage func(trap ir.Trap, stmt int32) string
	FrameSize   int32

	backend   mach.GoBackend
	resumes   []code.Label // by poll
	reattach  code.Label   // or 0, as is the next
	panicStub code.Label
}

func (e *Emitter) layOutGoFrame() {
	g, fr := e.Go, &e.frame
	g.backend = e.Backend.(mach.GoBackend)
	e.ssa.Frame.CArgWords = goLowWords
	e.layOutCStack()
	fr.cExtra = 0
	if fr.hasSavingPolls {
		fr.low = fr.callArea + word // the spill slots stay where they are
	}
	fr.spAboveMachSp = round.Up(fr.cSize-fr.low, cStackAlign)
	g.FrameSize = round.Up(fr.spAboveMachSp+e.ssa.Frame.ReturnAddress, cStackAlign)
}

// eachGoField gives each field its place in the convention. One on the stack goes through the scratch register.
func (e *Emitter) eachGoField(fields []mach.GoField, stack int32, inRegister func(mach.GoField, abi.Reg), onStack func(mach.GoField, mach.Address)) {
	list := e.regs.Cmm.Assign()
	for _, field := range fields {
		at := list.Next(field.Type)
		if at.OnStack {
			onStack(field, e.belowSp(stack+int32(at.Index)*word))
		} else {
			inRegister(field, e.regs.Cmm.Regs[at.Class][at.Index])
		}
	}
}

func (e *Emitter) goPrologue() {
	g := e.Go
	entry := slices.IndexFunc(e.f.Insts, func(in mach.Inst) bool { return in.Op == mach.OpEntry })
	var wanted abi.RegSet
	if entry >= 0 {
		_, wanted = e.f.RegistersOf(&e.f.Insts[entry])
	}
	e.eachGoField(g.Params, 0, func(field mach.GoField, r abi.Reg) {
		if wanted.Has(r) {
			g.backend.LoadField(r, field)
		}
	}, func(field mach.GoField, home mach.Address) {
		g.backend.LoadField(e.regs.Scratch, field)
		e.Backend.Store(home, e.regs.Scratch)
	})
	if e.frame.hasSavingPolls {
		g.backend.LoadGoroutine()
	}
}

// emitForGo reports whether the instruction is one that differs in Go, and it has emitted it.
func (e *Emitter) emitForGo(in *mach.Inst, id, next ssa.BlockID) bool {
	switch in.Op {
	case mach.OpReturn:
		e.returnToGo(in)
	case mach.OpTrap:
		e.goTrap(ir.Trap(in.Imm))
	case mach.OpPollDue:
		e.goPoll(id, next)
	case mach.OpSavingPoll:
		e.goSavingPoll()
	default:
		return false
	}
	return true
}

func (e *Emitter) returnToGo(in *mach.Inst) {
	g := e.Go
	e.eachGoField(g.Results, e.ssa.Calls[in.Imm].NewSp, g.backend.StoreField, func(field mach.GoField, home mach.Address) {
		e.Backend.Load(e.regs.Scratch, home)
		g.backend.StoreField(field, e.regs.Scratch)
	})
	if e.frame.hasSavingPolls {
		g.backend.BranchIfOdd(e.regs.BaseReg, e.sharedStub(&g.reattach, func() {
			e.Buffer.AddText("CALL runtime·exitsyscall(SB)")
			e.Buffer.AddText("RET ·" + GoYield + "(SB)")
		}))
	}
	e.Backend.Return()
}

// sharedStub returns the label of code that comes after the body, and is emitted once.
func (e *Emitter) sharedStub(label *code.Label, emit func()) code.Label {
	if *label == 0 {
		*label = e.Buffer.NewLabel()
		e.Buffer.Later(func() {
			e.Buffer.SetOrigin(code.Origin{Stmt: ssa.NoStmt})
			e.Buffer.Bind(*label)
			emit()
		})
	}
	return *label
}

func (e *Emitter) goPoll(id, next ssa.BlockID) {
	succs, guard := e.ssa.Blocks[id].Succs, mach.At(e.regs.BaseReg, goGuardAt)
	if e.blocks[succs[1]].forward == next {
		e.Go.backend.BranchOnSign(guard, true, e.label(succs[0]))
	} else {
		e.Go.backend.BranchOnSign(guard, false, e.label(succs[1]))
		e.goTo(succs[0], next)
	}
	e.followsAt = -1
}

// goSavingPoll passes its number to the code of detach, since Go's assembler gives a label no address.
func (e *Emitter) goSavingPoll() {
	resume := e.Buffer.NewLabel()
	e.Backend.Const(e.regs.Scratch, ir.I64, uint64(len(e.Go.resumes)))
	e.Backend.Goto(e.savingPollStub)
	e.Buffer.Bind(resume)
	e.Go.resumes = append(e.Go.resumes, resume)
	e.followsAt = -1
}

func (e *Emitter) detach() {
	g, scratch, base, back := e.Go, e.regs.Scratch, e.regs.BaseReg, e.Buffer.NewLabel()
	inArea := func(inTable mach.Address) mach.Address {
		return mach.At(base, goSavedAt+inTable.Disp-e.ssa.Proc.Layout.SavedRegisters)
	}
	e.stmt = ssa.NoStmt
	e.markOrigin()
	e.Buffer.Bind(e.savingPollStub)
	e.Buffer.AddText("// The runtime wants to stop this goroutine. Run on as a system call, whose stack stays in place.")
	g.backend.LockSaveArea(back)
	g.backend.LoadSaveArea()
	size := e.moveSavedRegisters(
		func(to mach.Address, r abi.Reg) { e.Backend.Store(inArea(to), r) },
		func(to mach.Address, r abi.Reg, bytes int) { e.Backend.StoreVector(inArea(to), r, bytes) })
	if goSavedAt+size > mach.GoSaveAreaBytes {
		panic("emit: the registers do not fit in the save area")
	}
	e.endWideVectors()
	e.Buffer.AddText("CALL runtime·entersyscall(SB)")
	g.backend.LoadSaveArea()
	e.moveSavedRegisters(
		func(from mach.Address, r abi.Reg) { e.Backend.Load(r, inArea(from)) },
		func(from mach.Address, r abi.Reg, bytes int) { e.Backend.LoadVector(r, inArea(from), bytes) })
	g.backend.UnlockSaveArea()
	e.Backend.LoadAddress(base, mach.At(base, 1))
	e.Buffer.Bind(back)
	for number, resume := range slices.Backward(g.resumes[1:]) {
		e.Backend.BranchConst(ir.Eq, scratch, uint64(number+1), abi.NoReg, resume)
	}
	e.Backend.Goto(g.resumes[0])
}

func (e *Emitter) endWideVectors() {
	if e.f.VectorBytes > ir.BlockSize {
		e.Backend.EndWideVectors()
	}
}

func (e *Emitter) goTrap(trap ir.Trap) {
	g, scratch := e.Go, e.regs.Scratch
	message, arguments := g.TrapMessage(trap, e.stmt), word-e.regs.CStackBias()
	e.tableAddress(scratch, []byte(message))
	e.Backend.Store(e.onCStack(arguments), scratch)
	e.Backend.Const(scratch, ir.I64, uint64(len(message)))
	e.Backend.Store(e.onCStack(arguments+word), scratch)
	e.Backend.Goto(e.sharedStub(&g.panicStub, func() {
		e.endWideVectors()
		if e.frame.hasSavingPolls {
			detached, attached := e.Buffer.NewLabel(), e.Buffer.NewLabel()
			g.backend.BranchIfOdd(e.regs.BaseReg, detached)
			e.Backend.Goto(attached)
			e.Buffer.Bind(detached)
			e.Buffer.AddText("CALL runtime·exitsyscall(SB)")
			e.Buffer.Bind(attached)
		}
		e.Buffer.AddText("CALL ·" + GoPanic + "(SB)")
		e.Backend.Trap()
	}))
}
