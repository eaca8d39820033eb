package callgraph

import (
	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/libc"
)

// Traits is a set of things that the statements of a procedure do.
type Traits uint32

// The traits.
const (
	// SeesConvention procedures can tell how they were called: they name Sp or an argument register,
	// make a raw jump, or are not of the high-level style.
	SeesConvention Traits = 1 << iota
	ShapesFrame           // it has fields, pushes words, passes a frame or asks how low its frames reach
	MarksFrame            // it attaches a word to a call
	ReadsMachSp
	SetsRegister
	JumpsRaw
	Jumps // in any way
	Loops // some branch goes backwards

	CallsPointer  // a call or a jump has no symbol as its target
	CallsExternal // or one that the module does not define
	CallsData     // or a label of data

	CallsC
	CallsSlowC    // that is not [libc.Brief]
	CallsUnknownC // that may depend on its OS thread, or keep a pointer
	CallsBack     // it calls procedures by way of C's convention
	CallsSetjmp   // or its like; only expansion finds these
	Suspends      // the runtime's other threads run during one of its C calls
	MakesSyscall
	MapsCode  // it may ask for executable memory
	UsesMacro // a statement macro, or %return_to_c, which work on the runtime's state

	// SeesStack procedures need the standard frame.
	SeesStack = SeesConvention | ShapesFrame | MarksFrame
)

// Has reports whether t holds any of the others.
func (t Traits) Has(others Traits) bool { return t&others != 0 }

// scanner reads each procedure once, for its edges and its traits.
type scanner struct {
	*Graph
	index  int32
	proc   *ir.Proc
	traits Traits
	placed []bool // by label
}

func (s *scanner) scan(index int32) {
	p, node := s.Module.Procs[index], &s.Nodes[index]
	s.index, s.proc, s.traits = index, p, 0
	s.placed = grow.Cleared(s.placed, len(p.Labels))
	s.note(SeesConvention, p.Style != ir.HighLevel)
	s.note(ShapesFrame, len(p.Fields) > 0)
	node.firstEdge = int32(len(s.edges))
	s.scanExprs()
	for i := range p.Stmts {
		s.scanStmt(int32(i))
	}
	node.endEdge = int32(len(s.edges))
	node.Traits = s.traits
}

func (s *scanner) note(traits Traits, holds bool) {
	if holds {
		s.traits |= traits
	}
}

func (s *scanner) scanExprs() {
	exprs := s.proc.Exprs
	for i := range exprs {
		switch e := &exprs[i]; e.Kind {
		case ir.ExprSymbol:
			s.addressUses[e.Symbol()]++
			s.note(CallsC|CallsSlowC|CallsUnknownC, s.Module.Symbols[e.Symbol()].ThreadLocal)
		case ir.ExprReg:
			s.ReadRegisters = s.ReadRegisters.With(e.Reg())
			s.note(SeesConvention, e.Reg().ShowsFrame())
			s.note(ReadsMachSp, e.Reg() == ir.MachSp)
		case ir.ExprFrameLow:
			s.traits |= ShapesFrame
		}
	}
}

func (s *scanner) scanStmt(index int32) {
	p := s.proc
	switch stmt := &p.Stmts[index]; stmt.Kind {
	case ir.StmtLabel:
		s.placed[stmt.Label()] = true
	case ir.StmtGoto, ir.StmtIf, ir.StmtSwitch:
		p.EachTarget(stmt, func(label ir.LabelID) { s.note(Loops, s.placed[label]) })
	case ir.StmtSetReg:
		s.traits |= SetsRegister
		s.SetRegisters = s.SetRegisters.With(stmt.Reg())
		s.note(SeesConvention, stmt.Reg().ShowsFrame())
	case ir.StmtRawJump:
		s.traits |= SeesConvention | JumpsRaw | Jumps
	case ir.StmtReserve:
		s.note(SeesConvention, p.IsDynamicReserve(stmt))
	case ir.StmtPush:
		s.traits |= ShapesFrame
	case ir.StmtCall:
		s.scanCall(index, &p.Calls[stmt.Index], Call)
	case ir.StmtJump:
		s.traits |= Jumps
		s.scanCall(index, &p.Calls[stmt.Index], Jump)
	case ir.StmtCCall:
		s.scanCCall(&p.Calls[stmt.Index])
	case ir.StmtPrim:
		call := &p.Calls[stmt.Index]
		s.note(UsesMacro, call.Prim.IsMacro() || call.Prim == ir.PrimReturnToC)
		if call.Prim == ir.PrimSyscall {
			s.traits |= MakesSyscall
			s.note(MapsCode, s.asksForCode(call, libc.Lookup("syscall")))
		}
	}
}

// takeTarget returns the target of a call, whose mention there does not take its address.
func (s *scanner) takeTarget(call *ir.Call) ir.SymbolID {
	target := Target(s.proc, call)
	if target != 0 {
		s.addressUses[target]--
	}
	return target
}

func (s *scanner) scanCall(stmt int32, call *ir.Call, kind EdgeKind) {
	s.note(ShapesFrame, len(call.Frame) > 0)
	s.note(MarksFrame, call.Word != 0)
	target := s.takeTarget(call)
	switch symbol := &s.Module.Symbols[target]; {
	case target == 0:
		s.traits |= CallsPointer
	case symbol.Kind == ir.External:
		s.traits |= CallsExternal
	case symbol.Kind == ir.DataSymbol:
		s.traits |= CallsData
	default:
		callee := &s.Nodes[symbol.Index]
		s.edges = append(s.edges, Edge{From: s.index, To: symbol.Index, Stmt: stmt, Kind: kind, nextCaller: callee.lastCaller})
		callee.lastCaller = int32(len(s.edges))
	}
}

func (s *scanner) scanCCall(call *ir.Call) {
	symbol := &s.Module.Symbols[s.takeTarget(call)]
	function := libc.Lookup(symbol.LibraryName())
	callsBack := symbol.Kind == ir.ProcSymbol || function.Is(libc.CallsBack)
	s.traits |= CallsC
	s.note(CallsSlowC, !function.Is(libc.Brief))
	s.note(CallsBack, callsBack)
	s.note(CallsUnknownC, !callsBack && !function.Is(libc.AnyThread))
	s.note(CallsSetjmp, call.ReturnsTwice)
	s.note(Suspends, call.Safety != ir.Unsafe && s.proc.Layout != nil && s.proc.Layout.Suspend != "")
	s.note(MapsCode, symbol.Kind == ir.External && s.asksForCode(call, libc.LookupAlias(symbol.Name)))
}

// asksForCode reports whether a call could make memory executable.
func (s *scanner) asksForCode(call *ir.Call, function libc.Function) bool {
	asks := function.Protection
	if !function.MapsCode() || asks.Argument >= len(call.Args) {
		return false
	}
	e := &s.proc.Exprs[call.Args[asks.Argument]]
	return e.Kind != ir.ExprConst || e.Bits()&asks.Execute != 0
}
