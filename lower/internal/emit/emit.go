// Package emit writes the code of an allocated procedure: it lays out the frames and the blocks,
// and builds calls, exits and switches from a target's basic instructions.
//
// The Sp register is adjusted only when something can see it. After a call it stays where the
// callee left it, and the difference goes into each offset: see frameState.
package emit

import (
	"slices"

	"github.com/cmmc/cmmc/internal/frame"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/code"
	"github.com/cmmc/cmmc/lower/mach"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Emitter holds scratch space that is reused from one procedure to the next.
type Emitter struct {
	Target  *mach.Target
	Backend mach.Backend
	Buffer  *code.Buffer

	// CheckHandler is the symbol that the procedure's Layout names, if the procedure has Checks.
	CheckHandler ir.SymbolID
	// SavingPollHandler is likewise, if the procedure may have saving polls.
	SavingPollHandler ir.SymbolID
	Entry             mach.Entry
	// Unseals puts a standard entry before a private procedure, and outside it, so that backtraces end there.
	Unseals bool
	// Optimize orders the blocks by their frequencies, and aligns loops.
	Optimize bool
	// NoteCCalls leaves a note on the C stack during each C call, for a profiler.
	NoteCCalls bool
	// MarksSteps gives each instruction and each move an origin of its own.
	MarksSteps bool
	// Go is set if the procedure becomes a function of Go assembly.
	Go *GoFunction

	f         *mach.Func
	ssa       *ssa.Func
	regs      *abi.Registers
	frame     frameLayout
	blocks    []block // by ssa.BlockID, which is also each block's label
	layout    []ssa.BlockID
	placement placement

	frameState
	cStack         object.CStack // as if no return address were on it
	stmt, step     int32
	placed         mach.Placed
	followsAt      int // the length of the code after the target's latest instruction, or -1
	pointers       []bool
	table          []byte
	clusters       []cluster
	frameNeeds     []frameNeed // by block
	loopCalls      []bool      // by loop: it has a call that needs the frame, and is not cold
	loops          []code.Loop // that are being emitted
	savingPollStub code.Label  // of the code that all saving polls share
	addressed      []code.Label
	mustTrap       []bool // by block
	endsWide       []bool // by instruction, or empty: see findWideEnds
}

// Emit writes f into the buffer, which has been reset, and returns the label of its entry.
func (e *Emitter) Emit(f *mach.Func) code.Label {
	e.f, e.ssa, e.regs = f, f.SSA, f.SSA.Registers
	for range e.ssa.Blocks {
		e.Buffer.NewLabel()
	}
	e.loops = e.loops[:0]
	e.Backend.BeginProcedure(int(f.VectorBytes))
	e.findWideEnds()
	e.layOutFrame()
	e.layOutBlocks()
	if e.frame.hasSavingPolls {
		e.savingPollStub = e.Buffer.NewLabel()
	}

	e.frameState = frameState{}
	e.stmt, e.step = ssa.NoStmt, 0
	e.cStack = e.cStackOnEntry()
	e.markOrigin()
	align := e.Target.ProcAlign
	if e.Entry.Enclosed && e.isCold() {
		align = coldAlign
	}
	e.Buffer.Align(align, align)
	if e.Unseals {
		e.standardEntry()
	}
	if e.Entry.Private && e.Entry.Offset == 0 && !e.isCold() && e.callsItself() {
		e.Buffer.Align(e.Target.FetchLine, e.Target.FetchLine)
	}
	if info := e.ssa.Proc.Info; info != nil {
		table := frame.InfoTable(info)
		e.Buffer.Data(make([]byte, -len(table)&(e.Target.ProcAlign-1)))
		e.Buffer.Data(table)
	}
	entry := e.Buffer.NewLabel()
	e.Buffer.Bind(entry)
	if e.Entry.Offset != 0 {
		e.standardEntry()
	}
	e.returnUnsaved = e.Entry.Private
	e.markOrigin()
	e.prologue()
	for i, id := range e.layout {
		next := ssa.NoBlock
		if i+1 < len(e.layout) {
			next = e.layout[i+1]
		}
		e.emitBlock(id, next)
	}
	if e.frame.hasSavingPolls && e.Go != nil {
		e.detach()
	} else if e.frame.hasSavingPolls {
		e.saveAndPoll()
	}
	e.placeAddressed()
	return entry
}

// coldAlign suits the instructions of every target.
const coldAlign = 4

// isCold reports whether the procedure is seldom called, and so is not worth padding.
func (e *Emitter) isCold() bool { return e.ssa.Proc.Hints.Has(ir.Cold) }

// callsItself reports whether the procedure's entry is in effect the head of a loop.
func (e *Emitter) callsItself() bool {
	return slices.ContainsFunc(e.f.Insts, func(in mach.Inst) bool { return in.Op == mach.OpCall && in.Symbol == e.ssa.Proc.Symbol })
}

// markOrigin records the statement and the frame of the instructions that follow.
func (e *Emitter) markOrigin() { e.Buffer.SetOrigin(e.origin()) }

// markStep is given the instruction and the moves that are yet to come.
func (e *Emitter) markStep(inst int32, moves []mach.Move) {
	if e.MarksSteps {
		e.step = 1 + inst + int32(len(e.f.Moves)-len(moves))
		e.markOrigin()
	}
}

func (e *Emitter) origin() code.Origin {
	size := e.ssa.Frame.ReturnAddress + e.pendingSp
	if e.ssa.Frame.MovesSp && !e.ssa.Proc.LinksFrames || e.ssa.Proc.Style == ir.CEntry {
		size = frame.Unknown
	} else if e.returnUnsaved {
		size |= frame.Unsaved
	}
	return code.Origin{Stmt: e.stmt, Step: e.step, Frame: size, CStack: e.actualCStack()}
}

func (e *Emitter) emitBlock(id, next ssa.BlockID) {
	b := &e.blocks[id]
	for range b.startsLoops {
		e.loops = append(e.loops, e.Buffer.BeginLoop())
	}
	if b.targeted {
		e.Buffer.Bind(code.Label(id))
		e.followsAt = -1
	}
	if e.frameState != b.entry {
		e.frameState = b.entry
		e.markOrigin()
	}
	e.emitCode(id, next)
	for range b.endsLoops {
		e.Buffer.EndLoop(e.loops[len(e.loops)-1], e.Backend, e.Target.FetchLine)
		e.loops = e.loops[:len(e.loops)-1]
	}
}

func (e *Emitter) emitCode(id, next ssa.BlockID) {
	f, b := e.f, &e.blocks[id]
	e.markStep(f.Blocks[id].Start, f.Moves[b.firstMove:])
	if e.frameNeeds[id].atStart {
		if first := f.Insts[f.Blocks[id].Start].Stmt; id != 0 && first != ssa.NoStmt {
			e.stmt = first // and not that of the block laid out before
			e.markOrigin()
		}
		e.setFrameState(e.withFrame(e.frameState))
	}
	moves := f.Moves[b.firstMove:]
	for i := f.Blocks[id].Start; i < f.Blocks[id].End; i++ {
		in := &f.Insts[i]
		if in.Stmt != e.stmt && in.Stmt != ssa.NoStmt {
			e.stmt = in.Stmt
			e.markOrigin()
		}
		for ; len(moves) > 0 && moves[0].At == i; moves = moves[1:] {
			e.markStep(i, moves)
			e.move(&moves[0])
		}
		if len(e.endsWide) > 0 && e.endsWide[i] {
			e.Backend.EndWideVectors()
		}
		e.markStep(i, moves)
		switch {
		case in.Op.IsShared():
			e.emitShared(in, id, next)
		case i+1 < f.Blocks[id].End:
			e.Backend.Emit(e.place(in))
			e.followsAt = len(e.Buffer.Bytes)
		default:
			e.branch(in, id, next)
		}
	}
}

func (e *Emitter) move(m *mach.Move) {
	switch bytes := e.f.MovedVector(m); {
	case bytes != 0:
		e.moveVector(m, bytes)
	case m.From == mach.Nowhere:
		e.rematerialise(m)
	case !m.From.IsReg():
		e.Backend.Load(abi.Reg(m.To), e.slotAddress(m.From))
	case !m.To.IsReg():
		e.Backend.Store(e.slotAddress(m.To), abi.Reg(m.From))
	default:
		e.Backend.Move(abi.Reg(m.To), abi.Reg(m.From))
	}
}

func (e *Emitter) rematerialise(m *mach.Move) {
	dst, v := abi.Reg(m.To), &e.ssa.Values[e.f.VRegs[m.V].Constant]
	switch {
	case v.Op == ssa.Symbol:
		e.Backend.LoadAddress(dst, mach.SymbolAt(v.Symbol(), int32(v.Aux)))
	case v.Op == ssa.BaseAddress:
		e.Backend.LoadAddress(dst, e.baseAddress(v.Base, int32(v.Aux)))
	case e.f.Insts[m.At].ReadsFlags:
		e.Backend.ConstKeepingFlags(dst, v.Type, uint64(v.Aux))
	default:
		e.Backend.Const(dst, v.Type, uint64(v.Aux))
	}
}

// place resolves the memory operand of an instruction.
func (e *Emitter) place(in *mach.Inst) *mach.Placed {
	p := &e.placed
	p.Inst = in
	p.Operands = e.f.OperandsOf(in)
	p.Follows = e.followsAt == len(e.Buffer.Bytes)
	p.Pooled = 0
	if !in.HasMemory {
		for i := range p.Operands {
			if o := &p.Operands[i]; o.Reg == mach.InSlot {
				if bits, ok := e.f.Pooled(o.V); ok {
					p.Pooled = bits
				} else {
					p.Memory = e.slotAddress(e.f.VRegs[o.V].Slot)
				}
			}
		}
		return p
	}
	if in.Base != ssa.NoBase {
		p.Memory = e.baseAddress(in.Base, in.Disp)
	} else {
		p.Memory = mach.SymbolAt(in.Symbol, in.Disp)
	}
	last := len(p.Operands) - 1
	if in.Scale != 0 {
		p.Memory.Index, p.Memory.Scale, p.Memory.Extension = p.Reg(last), in.Scale, in.Extension
		last--
	}
	if in.HasBase {
		p.Memory.Base = p.Reg(last)
	}
	return p
}

func (e *Emitter) emitShared(in *mach.Inst, id, next ssa.BlockID) {
	if e.Go != nil && e.emitForGo(in, id, next) {
		return
	}
	operands := e.f.OperandsOf(in)
	switch in.Op {
	case mach.OpCopy:
		e.copy(operands[0].Reg, operands[1].Reg)
	case mach.OpAddress:
		e.Backend.LoadAddress(operands[0].Reg, e.baseAddress(in.Base, in.Disp))
	case mach.OpSetBase:
		if in.Base == ssa.BaseSp {
			e.pendingSp = 0
		}
		e.Backend.Move(e.baseAddress(in.Base, 0).Base, operands[0].Reg)
		e.markOrigin()
	case mach.OpAdjustSp:
		e.adjustSp(in)
	case mach.OpTable:
		e.tableAddress(operands[0].Reg, e.ssa.Tables[in.Imm])
	case mach.OpCall:
		e.call(in)
	case mach.OpCCall:
		e.saveReturnAddress()
		if e.NoteCCalls {
			e.callCWithNote(in)
		} else {
			e.callC(in)
		}
	case mach.OpSyscall:
		e.saveReturnAddress()
		e.Backend.Syscall()
	case mach.OpJump, mach.OpReturn:
		e.leave(in)
	case mach.OpReturnToC:
		e.returnToC()
	case mach.OpTrap:
		e.Buffer.MarkTrap(ir.Trap(in.Imm))
		e.Backend.Trap()
		e.markOrigin()
	case mach.OpGoto:
		succ := e.ssa.Blocks[id].Succs[0]
		if to := e.blocks[succ].forward; to != next && e.isShortExit(to) {
			e.followsAt = -1
			e.emitCode(to, next) // it can leave from any frame state
			return
		}
		e.setFrameState(e.blocks[succ].entry)
		e.goToOrDuplicate(id, succ, next)
	case mach.OpSavingPoll:
		e.savingPoll()
	case mach.OpPollDue:
		e.poll(id, next)
	case mach.OpSwitch:
		e.emitSwitch(id, operands, next)
	}
}

func (e *Emitter) copy(dst, src abi.Reg) {
	if dst != src {
		e.Backend.Move(dst, src)
	}
}

func (e *Emitter) label(id ssa.BlockID) code.Label { return code.Label(e.blocks[id].forward) }

func (e *Emitter) goTo(id, next ssa.BlockID) {
	if e.blocks[id].forward != next {
		e.Backend.Goto(e.label(id))
	}
}

func (e *Emitter) poll(id, next ssa.BlockID) {
	succs, limit := e.ssa.Blocks[id].Succs, mach.At(e.regs.BaseReg, e.ssa.Proc.Layout.CheckLimit)
	if onward := e.blocks[succs[1]].forward; onward == next || e.isShortDispatch(onward) {
		e.Backend.BranchMemory(ir.LtU, e.regs.Sp, limit, e.label(succs[0]))
		e.goToOrDuplicate(id, succs[1], next)
	} else {
		e.Backend.BranchMemory(ir.GeU, e.regs.Sp, limit, e.label(succs[1]))
		e.goTo(succs[0], next)
	}
}

func (e *Emitter) branch(in *mach.Inst, id, next ssa.BlockID) {
	b := &e.ssa.Blocks[id]
	// The conditional jump takes the side that does not fall through, or else the hotter one.
	taken, other := b.Succs[0], b.Succs[1]
	otherIsHotter := e.ssa.Blocks[other].Frequency > e.ssa.Blocks[taken].Frequency
	if e.blocks[taken].forward == next || e.blocks[other].forward != next && otherIsHotter {
		taken, other = other, taken
	}
	e.Backend.Branch(e.place(in), taken == b.Succs[0], e.label(taken))
	e.followsAt = -1
	e.goToOrDuplicate(id, other, next)
}
