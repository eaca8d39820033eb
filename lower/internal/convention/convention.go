// Package convention lowers calling conventions, after the optimiser and before instruction selection.
//
// Until then a call has a plain list of arguments and one of results, however long they are. This pass
// gives each of them its place. A value that finds a register keeps a port, which now names that
// register of its convention. Any other becomes a store before the call, or a load after it. With two
// registers, for example:
//
//	entry                             entry
//	a = result R1                     a = result R1
//	c = result R3                     c = load [Sp]
//	call &f R1=c R2=c R3=a     =>     store a [callarea - 8]
//	                                  call &f R1=c R2=c {StackArgs=1}
//
// Unless the procedure names Sp, its offsets from Sp have so far left out the parameters on the stack.
// They all grow by the size of those.
package convention

import (
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/libc"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Lowerer holds scratch space that is reused from one procedure to the next.
type Lowerer struct {
	f *ssa.Func

	blocks    []ssa.BlockID // that have the entry, a call or an exit
	siteTaken []bool
	code      []ssa.ID // of the block that is being rewritten
	args      []ssa.ID
	params    []abi.Port

	overwritten []bool // by block, or empty: see findOverwrites
	work        []ssa.BlockID

	// These describe the results of the latest call, or the parameters.
	received abi.PortMap
	area     stackArea
	loads    []ssa.ID // results from the stack, which wait until those in registers have been listed
}

// stackArea is where the first word of a list lies.
type stackArea struct {
	base   ssa.Base
	offset int32
}

func (a stackArea) offsetOf(at ir.Location) int64 {
	return int64(a.offset) + int64(at.Index)*ir.WordSize
}

// Lower rewrites the entry, the calls and the exits of f.
func (l *Lowerer) Lower(f *ssa.Func) {
	l.f = f
	l.findTransfers()
	l.placeParameters()
	for _, id := range l.blocks {
		l.lowerBlock(id)
	}
}

// findTransfers also gives each call a site of its own, since a pass may have copied a call.
func (l *Lowerer) findTransfers() {
	f := l.f
	l.blocks = l.blocks[:0]
	l.siteTaken = grow.Cleared(l.siteTaken, len(f.Calls))
	for _, id := range f.Order {
		found := id == 0
		for _, value := range f.Blocks[id].Code {
			v := &f.Values[value]
			if !v.HasCallSite() {
				continue
			}
			found = true
			if l.siteTaken[v.Aux] {
				v.Aux = f.CopyCall(v.Aux)
			} else {
				l.siteTaken[v.Aux] = true
			}
		}
		if found {
			l.blocks = append(l.blocks, id)
		}
	}
}

func (l *Lowerer) placeParameters() {
	f, p := l.f, l.f.Proc
	l.overwritten = l.overwritten[:0]
	l.params = abi.AppendPorts(l.params[:0], p, p.Params, p.ParamPlaces)
	list := f.ParameterConvention().Assign()
	l.received.Fill(l.params, &list)
	if p.Style == ir.CEntry {
		l.area = stackArea{base: ssa.BaseCParams}
		return
	}
	l.area = stackArea{base: ssa.BaseSp}
	if list.StackWords() > 0 && !f.Frame.Explicit {
		l.shiftFrame(bytesOf(list.StackWords()))
		l.findOverwrites()
	}
}

// shiftFrame adds to every offset from Sp.
func (l *Lowerer) shiftFrame(by int32) {
	f, frame := l.f, &l.f.Frame
	frame.ReturnAddress += by
	frame.Low = min(0, frame.Low+by)
	for i := range frame.Reserves {
		frame.Reserves[i].Low += by
		frame.Reserves[i].High += by
	}
	for _, id := range f.Order {
		for _, value := range f.Blocks[id].Code {
			switch v := &f.Values[value]; {
			case v.Base == ssa.BaseSp:
				v.Aux += int64(by)
			case v.Op == ssa.Call:
				f.Calls[v.Aux].FrameEnd += by
				f.Calls[v.Aux].ScopeLow += by
			case v.Op == ssa.Jump, v.Op == ssa.Return:
				f.Calls[v.Aux].NewSp += by
			}
		}
	}
}

func (l *Lowerer) lowerBlock(id ssa.BlockID) {
	f, b := l.f, &l.f.Blocks[id]
	l.code = append(l.code[:0], b.Code...)
	b.Code = b.Code[:0]
	for _, value := range l.code {
		v := &f.Values[value]
		if v.Op == ssa.Result {
			l.lowerResult(b, value)
			continue
		}
		l.listLoads(b)
		if v.HasCallSite() {
			l.passArguments(value)
			l.placeResults(&f.Values[value])
		}
		b.Code = append(b.Code, value)
	}
	l.listLoads(b)
}

func (l *Lowerer) lowerResult(b *ssa.Block, id ssa.ID) {
	v := &l.f.Values[id]
	at, declared := l.received.Find(abi.Port(v.Aux))
	if at.OnStack {
		*v = ssa.Value{
			Op: ssa.Load, Type: v.Type, From: v.Type, Block: v.Block, Stmt: v.Stmt,
			Base: l.area.base, Aux: l.area.offsetOf(at),
		}
		l.loads = append(l.loads, id)
		return
	}
	if declared { // and otherwise it is a global register
		v.Aux = int64(abi.NumberedPort(at.Class, at.Index))
	}
	b.Code = append(b.Code, id)
}

func (l *Lowerer) listLoads(b *ssa.Block) {
	if len(l.loads) > 0 {
		b.Code = append(b.Code, l.loads...)
		l.loads = l.loads[:0]
	}
}

// placeResults prepares for the results that follow a call.
func (l *Lowerer) placeResults(call *ssa.Value) {
	_, convention := l.f.ConventionsOf(call)
	site, list := &l.f.Calls[call.Aux], convention.Assign()
	l.received.Fill(site.Results, &list)
	if call.Op == ssa.Call {
		site.StackResults = int32(list.StackWords())
		l.area = stackArea{base: ssa.BaseCallArea, offset: -bytesOf(list.StackWords())}
	}
}

// passArguments appends the stores that a call or an exit needs, and leaves it the other operands.
func (l *Lowerer) passArguments(id ssa.ID) {
	f := l.f
	call := f.Values[id] // a copy, since the stores may move it
	site := &f.Calls[call.Aux]
	convention, _ := f.ConventionsOf(&call)
	area := l.reserveStack(&call, stackWords(convention, site.Ports))

	list, ports := convention.Assign(), site.Ports[:0]
	l.args = l.args[:0]
	for i, arg := range f.Args(&call) {
		port := site.Ports[i]
		if port.IsNumbered() {
			at := port.Place(&list)
			if at.OnStack {
				l.store(&call, arg, area, at)
				continue
			}
			port = abi.NumberedPort(at.Class, at.Index)
		}
		ports = append(ports, port)
		l.args = append(l.args, arg)
	}
	if f.CallsC(&call) && f.Registers.C.FloatCount != abi.NoReg && mayBeVariadic(f.CFunction(&call)) {
		at := slices.Index(ports, abi.KeepPort)
		if at < 0 {
			at = len(ports)
		}
		ports = slices.Insert(ports, at, abi.FloatCountPort)
		l.args = slices.Insert(l.args, at, f.Int(uint64(list.RegistersUsed(abi.Float))))
	}
	site.Ports = ports
	copy(f.NewList(&f.Values[id], len(l.args)), l.args)
}

func mayBeVariadic(function libc.Function) bool {
	return !function.Is(libc.Confined|libc.PerThread) || function.Is(libc.PrintsFloats)
}

func stackWords(convention *abi.Convention, ports []abi.Port) int {
	list := convention.Assign()
	for _, port := range ports {
		if port.IsNumbered() {
			port.Place(&list)
		}
	}
	return list.StackWords()
}

// reserveStack makes room for the arguments of a call or an exit, and says where they go.
func (l *Lowerer) reserveStack(call *ssa.Value, words int) stackArea {
	frame, site := &l.f.Frame, &l.f.Calls[call.Aux]
	switch {
	case l.f.CallsC(call):
		frame.CArgWords = max(frame.CArgWords, int32(words))
		return stackArea{base: ssa.BaseCArgs}
	case call.Op == ssa.Call:
		site.StackArgs = int32(words)
		return stackArea{base: ssa.BaseCallArea, offset: -bytesOf(words)}
	case call.Op == ssa.Jump, call.Op == ssa.Return:
		site.StackResults = int32(words)
		site.NewSp -= bytesOf(words)
		frame.Low = min(frame.Low, site.NewSp)
		return stackArea{base: ssa.BaseSp, offset: site.NewSp}
	}
	return stackArea{} // a system call and a return to C use only registers
}

func (l *Lowerer) store(call *ssa.Value, arg ssa.ID, area stackArea, at ir.Location) {
	t := l.f.Values[arg].Type
	if t.Class() == abi.Int {
		t = ir.I64
	}
	store := ssa.Value{
		Op: ssa.Store, From: t, Block: call.Block, Stmt: call.Stmt, Base: area.base, Aux: area.offsetOf(at), Args: [3]ssa.ID{arg},
	}
	if !l.isRedundant(&store) {
		l.f.Append(call.Block, store)
	}
}

func bytesOf(words int) int32 { return int32(words) * ir.WordSize }
