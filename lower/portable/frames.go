package portable

import (
	"slices"

	"github.com/cmmc/cmmc/internal/frame"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/ssa"
)

// frames describes how a standard procedure uses the Cmm stack. Each call saves what lives across it, just under
// the scopes that are open, and its return point loads that again. Offsets are from the variable sp.
type frames struct {
	stackParams  int64 // bytes that lie below sp
	low          int64 // the lowest word of all
	returnPoints int
	resumes      []Label // of the return points so far
	dispatch     Label
	// See setjmp.go.
	callsSetjmp bool
	copies      []copiedPointer
}

// needsFrame reports whether v is a call whose return address goes on the Cmm stack.
func (l *lowerer) needsFrame(v *ssa.Value) bool {
	return l.style == standard && (v.Op == ssa.SavingPoll || v.Op == ssa.Call && !l.CallsC(v) && !l.callsDirect(v))
}

func (l *lowerer) siteOf(v *ssa.Value) *ssa.CallSite {
	if v.Op == ssa.SavingPoll {
		return &ssa.CallSite{FrameEnd: l.Frame.ReturnAddress, ScopeLow: l.Frame.Low, Poll: true, Pinned: true}
	}
	return &l.Calls[v.Aux]
}

func (l *lowerer) layOutFrames() {
	fr, p := &l.frames, l.source()
	l.findCopies()
	if l.style != standard {
		return
	}
	if !l.Frame.Explicit {
		fr.stackParams = stackBytes(paramPorts(p))
	}
	fr.low = min(l.copyAt(len(fr.copies)-1), -fr.stackParams)
	for _, block := range l.Order {
		for _, id := range l.Blocks[block].Code {
			switch v := &l.Values[id]; {
			case l.needsFrame(v):
				site := l.siteOf(v)
				fr.returnPoints++
				fr.low = min(fr.low, l.returnAddressOf(id)-max(stackBytes(site.Ports), stackBytes(site.Results)))
			case v.Op == ssa.Jump || v.Op == ssa.Return:
				fr.low = min(fr.low, int64(l.Calls[v.Aux].NewSp)-stackBytes(l.Calls[v.Aux].Ports))
			}
		}
	}
	l.usesBaseReg = l.usesBaseReg || l.needsCheck()
}

func (l *lowerer) returnAddressOf(call ssa.ID) int64 {
	top := int64(l.siteOf(&l.Values[call]).ScopeLow)
	if l.Frame.Explicit || len(l.frames.copies) > 0 {
		top = l.copyAt(len(l.frames.copies) - 1)
	}
	return top - int64(len(l.saved[call])+1)*ir.WordSize
}

// enterFrame is the start of a standard procedure.
func (l *lowerer) enterFrame() {
	fr := &l.frames
	switch depth := -fr.low - fr.stackParams; {
	case l.needsCheck():
		l.check(depth)
	case l.source().Style != ir.CEntry && (!l.Frame.MovesSp || l.source().LinksFrames):
		l.probe(depth)
	}
	if fr.stackParams != 0 {
		l.assign(l.sp, plus(read(l.sp), fr.stackParams))
	}
	l.clearCopies()
}

// probe reads below sp at intervals, so that a large frame cannot step over a guard.
func (l *lowerer) probe(depth int64) {
	const leastGuard = 32 << 10
	for at := int64(leastGuard); at <= depth; at += leastGuard {
		l.hold(operate(VolatileLoad, ir.I64, plus(read(l.sp), -at)))
	}
}

// needsCheck reports whether the procedure uses the stack, or could be part of a cycle that must be preempted.
func (l *lowerer) needsCheck() bool {
	if l.CheckHandler == 0 {
		return false
	}
	mayCycle := false
	l.eachTransfer(func(v *ssa.Value) { mayCycle = mayCycle || v.Op == ssa.Call || v.Op == ssa.Jump })
	return l.frames.low < -l.frames.stackParams || mayCycle && l.source().Checks&ir.Preemption != 0
}

func (l *lowerer) checkLimit() *Expr {
	return operate(VolatileLoad, ir.I64, plus(read(l.baseReg), int64(l.source().Layout.CheckLimit)))
}

// check is the one with which a procedure starts, as ir.Layout describes it.
func (l *lowerer) check(depth int64) {
	p := l.source()
	lowest := plus(read(l.sp), -depth-int64(l.RoomForCallees()))
	l.leaveIf(compare(ir.LtU, lowest, l.checkLimit()), ir.Unlikely, func() {
		request := plus(read(l.baseReg), int64(p.Layout.CheckRequest))
		l.store(plus(request, frame.RequestLowestAt), lowest)
		l.store(plus(request, frame.RequestProcedureAt), addressOf(l.unit.symbols[p.Symbol]))
		l.store(plus(request, frame.RequestArgumentsAt), constant(ir.I64, frame.DescribeArguments(p)))
		// A runtime that pins must not take stale registers for addresses.
		ports := paramPorts(p)
		for i := range ir.ArgRegs {
			port := abi.NumberedPort(abi.Int, i)
			switch {
			case slices.Contains(ports, port) || l.Globals.Named.Has(ir.ArgReg(abi.Int, i)):
			case port == r1Port:
				l.assign(l.r1, word(0))
			default:
				l.store(l.register(registerAt(port)), word(0))
			}
		}
		l.jump(addressOf(l.unit.symbols[l.CheckHandler]), read(l.sp), read(l.r1))
	})
}

// leaveFrame lowers a jump or a return of a standard procedure.
func (l *lowerer) leaveFrame(v *ssa.Value) {
	site := &l.Calls[v.Aux]
	var to *Expr
	if v.Op == ssa.Jump {
		to = l.target(v)
	} else {
		to = l.hold(load(ir.I64, plus(read(l.sp), int64(site.NewSp))))
	}
	sp := plus(read(l.sp), int64(site.NewSp)-stackBytes(site.Ports))
	l.jump(to, sp, l.pass(v, sp))
}

func (l *lowerer) callWithFrame(id ssa.ID, results []ssa.ID) {
	v := &l.Values[id]
	site, returnAddress := &l.Calls[v.Aux], l.returnAddressOf(id)
	point := l.pushFrame(id)
	sp := plus(read(l.sp), returnAddress-stackBytes(site.Ports))
	l.goAndReturn(id, point, l.target(v), sp, l.pass(v, sp))
	l.receive(results, &stackList{site.Results, plus(read(l.sp), returnAddress-stackBytes(site.Results))}, l.givenToStep)
}

// savingPoll calls the runtime as ir.Layout describes. All that lives is in the frame, so no bytes are in the register table.
func (l *lowerer) savingPoll(id ssa.ID) {
	l.Frame.HoldsRoom = l.Frame.HoldsRoom || l.Frame.NamesHp && l.Frame.UnplannedPolls
	point := l.pushFrame(id)
	l.goAndReturn(id, point, addressOf(l.unit.symbols[l.SavingPollHandler]), plus(read(l.sp), l.returnAddressOf(id)), word(0))
}

// pushFrame stores the frame of a call, and returns the address of its return point.
func (l *lowerer) pushFrame(call ssa.ID) *Expr {
	v := &l.Values[call]
	site, returnAddress := l.siteOf(v), l.returnAddressOf(call)
	pointers := make([]bool, (int64(site.FrameEnd)-returnAddress)/ir.WordSize-1)
	for i, id := range l.saved[call] {
		pointers[i] = l.Values[id].Type == ir.GCPtr && v.Op != ssa.SavingPoll
		l.storeWord(plus(read(l.sp), returnAddress+int64(i+1)*ir.WordSize), l.get(id))
	}
	for i := range l.frames.copies {
		pointers[(l.copyAt(i)-returnAddress)/ir.WordSize-1] = true
	}

	var attached []byte
	if site.Word != 0 {
		attached = make([]byte, ir.WordSize)
	}
	flags := l.TableFlags(site, int(stackBytes(site.Results)/ir.WordSize))
	table, o := frame.AppendTable(nil, pointers, flags, attached), l.descriptors
	if site.Word != 0 { // C has no constant for a distance, so an address is kept whole
		at := len(table) + frame.WordAt
		o.addBytes(table[:at])
		if x := l.get(site.Word); x.Op == Address {
			o.addAddress(x.Symbol, int64(x.Bits))
		} else {
			o.addNumber(x.Bits, ir.WordSize)
		}
		table = table[at+ir.WordSize:]
	}
	point := addressOf(addDescriptor(o, table, l.builder.out, len(l.frames.resumes)+1))
	l.store(plus(read(l.sp), returnAddress), point)
	return point
}

// goAndReturn goes to a callee, and places the return point of the frame that has just been pushed.
func (l *lowerer) goAndReturn(call ssa.ID, point, to, sp, r1 *Expr) {
	resume, returnAddress := l.newLabel(), l.returnAddressOf(call)
	resultBytes := stackBytes(l.siteOf(&l.Values[call]).Results)
	l.frames.resumes = append(l.frames.resumes, resume)
	if l.frames.callsSetjmp {
		l.runNested(resume, point, plus(read(l.sp), returnAddress-resultBytes), to, sp, r1)
	} else {
		l.jump(to, sp, r1)
		l.place(resume)
	}
	l.assign(l.sp, plus(read(l.sp), resultBytes-returnAddress))
	for i, id := range l.saved[call] {
		l.set(id, load(wordType(l.Values[id].Type), plus(read(l.sp), returnAddress+int64(i+1)*ir.WordSize)))
	}
	l.loadBaseReg()
}

// dispatch sends a return to its return point.
func (l *lowerer) dispatch() {
	fr := &l.frames
	if len(fr.resumes) == 0 {
		return
	}
	l.standAt(ssa.NoStmt)
	l.place(fr.dispatch)
	s := Stmt{Kind: Switch, Args: []*Expr{load(ir.I64, plus(read(l.builder.out.Params[1]), pointNumberAt))}, Labels: fr.resumes}
	for i := range len(fr.resumes) - 1 {
		s.Cases = append(s.Cases, uint64(i+1))
	}
	l.emit(s)
}
