package emit

import (
	"slices"

	"github.com/cmmc/cmmc/internal/frame"
	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/round"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/mach"
	"github.com/cmmc/cmmc/lower/ssa"
)

const (
	word             = ir.WordSize
	cStackAlign      = 16
	probeSpacing     = 4096 - 64 // a line short of a page, or all probes would compete for one set of the cache
	manyCalls        = 4
	mostUniformSlots = 24
)

// frameLayout is where a procedure keeps things on its two stacks, from high addresses to low:
//
//	Sp      scopes, and the stack words of exits           the registers that a CEntry keeps for C
//	        copies of locals for a debugger                C stack slots
//	        copies of values for setjmp                    copies for setjmp, and of locals
//	        frame slots                                    scratch bytes, and the profiler's note
//	        a call's return address                MachSp  the stack arguments of C calls
//	        its stack arguments and results
//
// A call without stack arguments may put its return address just under the last slot that it needs.
type frameLayout struct {
	// These count from Sp.
	locals   int32
	slots    int32 // the end of slot 0
	callArea int32 // the return address of a call that needs the whole frame
	low      int32 // the lowest word of all

	// These count from MachSp.
	cNote, cScratch, cLocals, cSlots int32

	spAboveMachSp int32 // in a function of Go assembly, where the two share a register

	cSize  int32 // all of those
	cExtra int32 // what the procedure adds to the reserved C stack while it runs
	cArea  int32 // what the innermost CEntry reserves
	saved  abi.RegSet

	// See setjmp.go. The copies lie just above the frame slots, or else at cCopies.
	copies                         []savedValue
	copyWords, cCopyWords, cCopies int32

	// In a uniform frame every call has its return address at callArea, so that Sp moves once.
	uniform bool

	callsOut       bool // it has a call of any kind
	hasJumps       bool
	hasSavingPolls bool
	pollReturn     int32   // their return address, under copies of the C stack slots
	hotCalls       int     // the Cmm calls that are not cold
	calls          []int32 // the sites of the Cmm calls
	returnAddress  []int32 // from Sp, by call site
}

func (e *Emitter) layOutFrame() {
	fr := &e.frame
	*fr = frameLayout{
		copies:        fr.copies[:0],
		calls:         fr.calls[:0],
		returnAddress: grow.Cleared(fr.returnAddress, len(e.ssa.Calls)),
	}
	e.surveyCalls()
	e.findSavedValues()
	e.layOutCmmStack()
	e.layOutCStack()
	if e.Go != nil {
		e.layOutGoFrame()
	}
	e.shrinkWrap()
}

func (e *Emitter) layOutCmmStack() {
	f, fr, source := e.f, &e.frame, &e.ssa.Frame
	fr.locals = source.Low
	if !source.Explicit {
		fr.locals -= source.LocalWords * word
	}
	fr.slots = fr.locals - fr.copyWords*word

	fr.low = fr.slots - f.SlotBytes(mach.FrameWord) - f.SlotBytes(mach.FrameVector)
	if source.Explicit {
		for _, site := range fr.calls {
			fr.low = min(fr.low, e.lowestRoot(site))
		}
	}
	fr.callArea = fr.low - word
	fr.uniform = e.wantsUniformFrame((fr.slots - fr.low) / word)
	for _, index := range fr.calls {
		site := &e.ssa.Calls[index]
		fr.returnAddress[index] = e.placeReturnAddress(index)
		fr.low = min(fr.low, fr.returnAddress[index]-max(site.StackArgs, site.StackResults)*word)
	}
	if fr.hasSavingPolls {
		fr.pollReturn = fr.callArea - e.cSlotWords()*word
		fr.low = min(fr.low, fr.pollReturn)
	}
}

// wantsUniformFrame weighs the moves of Sp that a uniform frame saves against the stack that it wastes.
func (e *Emitter) wantsUniformFrame(slots int32) bool {
	p := e.ssa.Proc
	callsOften := e.frame.hotCalls >= manyCalls
	switch {
	case e.ssa.Frame.Explicit, p.Layout != nil && p.Layout.GHC:
		return false
	case p.Checks != 0 && !callsOften: // the stacks of threads are small
		return false
	}
	return slots <= mostUniformSlots || e.Entry.Private && callsOften
}

func (e *Emitter) layOutCStack() {
	fr, source := &e.frame, &e.ssa.Frame
	fr.cNote = e.regs.CStackBias() + round.Up(source.CArgWords*word, cStackAlign)
	fr.cScratch = fr.cNote
	if e.NoteCCalls {
		fr.cScratch += frame.NoteSize
	}
	fr.cLocals = fr.cScratch + round.Up(int32(e.ssa.Proc.CScratch), word)
	fr.cCopies = fr.cLocals
	if source.Explicit {
		fr.cCopies += source.LocalWords * word
	}
	fr.cSlots = fr.cCopies + fr.cCopyWords*word
	fr.cSize = round.Up(fr.cSlots+e.cSlotBytes(), cStackAlign)

	fr.saved = e.regs.EntrySaved()
	runsNoOtherCmm := e.ssa.Proc.Style == ir.CEntry && len(fr.calls) == 0 && !fr.hasJumps
	if runsNoOtherCmm {
		fr.saved &= e.Clobbers() | e.basesSet()
		if e.usesCStack() {
			fr.cArea = fr.cSize
		}
		return
	}
	fr.cArea = abi.ReservedCStack
	fr.cExtra = max(0, fr.cSize-abi.ReservedCStack)
}

// basesSet is the registers of Sp and BaseReg, if the procedure changes either.
func (e *Emitter) basesSet() abi.RegSet {
	if slices.ContainsFunc(e.f.Insts, func(in mach.Inst) bool { return in.Op == mach.OpSetBase || in.Op == mach.OpAdjustSp }) {
		return abi.SetOf(e.regs.Sp, e.regs.BaseReg)
	}
	return 0
}

func (e *Emitter) usesCStack() bool {
	spills := slices.ContainsFunc(e.f.Moves, func(m mach.Move) bool { return !m.To.IsReg() })
	return spills || e.frame.callsOut || e.frame.cSlots > e.frame.cScratch
}

func (e *Emitter) placeReturnAddress(index int32) int32 {
	fr, source, site := &e.frame, &e.ssa.Frame, &e.ssa.Calls[index]
	if fr.uniform || site.StackArgs > 0 || site.StackResults > 0 {
		return fr.callArea
	}
	lowest := e.lowestRoot(index)
	if needsOnlyScopes := lowest == source.Low && !source.Explicit; needsOnlyScopes {
		return site.ScopeLow - word
	}
	return lowest - word
}

func (e *Emitter) belowSp(offset int32) mach.Address {
	return mach.At(e.regs.Sp, e.frame.spAboveMachSp+e.pendingSp+offset)
}

// onCStack is an offset from where MachSp stands when no return address is on the C stack.
func (e *Emitter) onCStack(offset int32) mach.Address {
	if e.returnUnsaved {
		offset += e.regs.CStackBias()
	}
	return mach.At(e.regs.MachSp, offset)
}

// LocalsPlace says where the copies of locals start in the procedure just emitted: at an offset
// from the C stack pointer, or else from the return address.
func (e *Emitter) LocalsPlace() (offset int32, onCStack bool) {
	if e.ssa.Frame.Explicit {
		return e.frame.cLocals, true
	}
	return e.frame.locals - e.ssa.Frame.ReturnAddress, false
}

// Stack bounds the bytes that the procedure just emitted uses of either stack. A private entry pushes
// a word on each, and a C stack moves by 16 bytes.
func (e *Emitter) Stack() int32 { return max(-e.frame.low, e.frame.cSize) + cStackAlign }

func (e *Emitter) baseAddress(base ssa.Base, offset int32) mach.Address {
	fr := &e.frame
	switch base {
	case ssa.BaseSp:
		return e.belowSp(offset)
	case ssa.BaseRegTable:
		return mach.At(e.regs.BaseReg, offset)
	case ssa.BaseCallArea:
		return e.belowSp(fr.callArea + offset)
	case ssa.BaseFrameLow:
		return e.belowSp(fr.low + offset)
	case ssa.BaseLocals:
		if !e.ssa.Frame.Explicit {
			return e.belowSp(fr.locals + offset)
		}
		offset += fr.cLocals
	case ssa.BaseCArgs:
		offset += e.regs.CStackBias()
	case ssa.BaseCScratch:
		offset += fr.cScratch
	case ssa.BaseCParams:
		offset += fr.cExtra + cEntrySize(fr.cArea, fr.saved) + e.regs.CStackBias()
	}
	return e.onCStack(offset)
}

func cEntrySize(area int32, saved abi.RegSet) int32 {
	return round.Up(area+int32(saved.Len())*word, cStackAlign)
}

// probe touches each page below Sp, so that a large frame cannot step over a guard.
func (e *Emitter) probe(size int32) {
	for depth := int32(probeSpacing); depth <= size; depth += probeSpacing {
		e.Backend.Load(e.regs.Scratch, mach.At(e.regs.Sp, -depth))
	}
}

// growCStack moves to each page before it touches that. The C ABIs give a program nothing so far below the stack
// pointer, and Valgrind ends one that reads there.
func (e *Emitter) growCStack(size int32) {
	for ; size >= probeSpacing; size -= probeSpacing {
		e.moveMachSp(-probeSpacing)
		e.Backend.Load(e.regs.Scratch, mach.At(e.regs.MachSp, 0))
	}
	e.moveMachSp(-size)
}

func (e *Emitter) prologue() {
	fr, p := &e.frame, e.ssa.Proc
	switch {
	case e.Go != nil:
		e.goPrologue()
	case p.Style == ir.CEntry:
		e.growCStack(cEntrySize(fr.cArea, fr.saved))
		eachSaved(fr.saved, fr.cArea, func(r abi.Reg, at int32) { e.Backend.Store(mach.At(e.regs.MachSp, at), r) })
		e.setSaved(true)
	case e.needsCheck():
		e.checkLimit()
	case !e.ssa.Frame.MovesSp || p.LinksFrames:
		e.probe(-fr.low)
	}
	e.clearSavedPointers()
	if fr.cExtra > 0 {
		e.saveReturnAddress()
		e.growCStack(fr.cExtra)
	}
	e.followsAt = -1
}

func eachSaved(saved abi.RegSet, at int32, visit func(r abi.Reg, at int32)) {
	for ; saved != 0; saved = saved.Rest() {
		visit(saved.First(), at)
		at += word
	}
}

func (e *Emitter) returnToC() {
	e.saveReturnAddress()
	defer e.setCStack(e.cStack) // for the code that follows
	saved, area := e.frame.saved, e.frame.cArea
	if e.ssa.Proc.Style == ir.CEntry && e.frame.callsOut && e.regs.CStackBias() != 0 {
		// The report of a fault in C searches the C stack for a return address, and must not find an old one.
		// Other procedures leave that word alone: %return_to_c may be pausing a C function that will return.
		e.Backend.Store(mach.At(e.regs.MachSp, 0), e.regs.MachSp)
	}
	eachSaved(saved, e.frame.cExtra+area, func(r abi.Reg, at int32) { e.Backend.Load(r, mach.At(e.regs.MachSp, at)) })
	e.setSaved(false)
	e.moveMachSp(e.frame.cExtra + cEntrySize(area, saved))
	e.Backend.Return()
}
