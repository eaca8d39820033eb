package gopackage

import (
	"cmp"
	"slices"

	"github.com/cmmc/cmmc/internal/callgraph"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/object"
)

const (
	mostAlignment = 32       // that Go's linker gives data
	mostReserved  = 16 << 20 // bytes, for one function
	mostData      = 1 << 30  // bytes, in one section
)

// surveyor finds what the exports reach, and refuses what cannot run on a goroutine's stack.
type surveyor struct {
	m       *ir.Module
	graph   *callgraph.Graph
	errors  *ir.Reporter
	reached []bool // by symbol
	blocks  []bool // by index in m.Data
	work    []ir.SymbolID
	// The language keeps writable blocks in their order, so all those of such a section become one.
	sections map[object.SectionID]bool
}

// subsetOf returns m with only the procedures and data that the exports reach. Symbols keep their numbers.
func subsetOf(m *ir.Module, exports []*export, errors *ir.Reporter) *ir.Module {
	s := surveyor{m: m, graph: callgraph.New(m), errors: errors, reached: make([]bool, len(m.Symbols)), blocks: make([]bool, len(m.Data))}
	s.sections = map[object.SectionID]bool{}
	for _, x := range exports {
		s.reach(x.proc.Symbol)
	}
	for i := 0; i < len(s.work); i++ {
		symbol := &m.Symbols[s.work[i]]
		if symbol.Kind == ir.ProcSymbol {
			s.surveyProc(m.Procs[symbol.Index])
		} else if !s.blocks[symbol.Index] {
			s.blocks[symbol.Index] = true
			s.surveyData(m.Data[symbol.Index])
		}
	}
	return s.reachedPart()
}

func (s *surveyor) reachedPart() *ir.Module {
	part := &ir.Module{Sources: s.m.Sources, Symbols: make([]ir.Symbol, len(s.m.Symbols)), Signatures: s.m.Signatures}
	for id, symbol := range s.m.Symbols {
		switch {
		case symbol.Kind == ir.External && !symbol.ThreadLocal:
			part.Symbols[id] = symbol
		case symbol.Kind == ir.ProcSymbol && s.reached[id]:
			part.Procs = append(part.Procs, s.m.Procs[symbol.Index])
			symbol.Index = int32(len(part.Procs) - 1)
			part.Symbols[id] = symbol
		}
	}
	joined := map[object.SectionID]*ir.Data{}
	for index, data := range s.m.Data {
		section := object.SectionOf(data)
		if s.sections[section] && joined[section] == nil {
			joined[section] = &ir.Data{Section: data.Section, Pos: data.Pos}
			part.Data = append(part.Data, joined[section])
		}
		if s.sections[section] {
			joined[section].Items = s.appendItems(joined[section].Items, data)
		} else if s.blocks[index] {
			part.Data = append(part.Data, data)
		}
	}
	for index, data := range part.Data {
		s.checkSize(data)
		for _, item := range data.Items {
			if item.Kind == ir.ItemLabel {
				part.Symbols[item.Symbol] = s.m.Symbols[item.Symbol]
				part.Symbols[item.Symbol].Index = int32(index)
			}
		}
	}
	return part
}

// appendItems adds a block to another. It puts zeros for the addresses of code, which no export reaches by name.
func (s *surveyor) appendItems(items []ir.Item, data *ir.Data) []ir.Item {
	items = append(items, ir.Item{Kind: ir.ItemAlign, Value: ir.WordSize})
	for _, item := range data.Items {
		if item.Kind == ir.ItemAddress && s.m.Symbols[item.Symbol].Kind != ir.DataSymbol {
			item = ir.Item{Kind: ir.ItemNumber, Type: ir.I64}
		}
		items = append(items, item)
	}
	return items
}

func (s *surveyor) reach(id ir.SymbolID) {
	if !s.reached[id] {
		s.reached[id], s.work = true, append(s.work, id)
	}
}

func (s *surveyor) refuse(pos ir.Pos, what, why string) {
	s.errors.Errorf(pos, "a Go function cannot %s: %s", what, why)
}

const (
	noRuntime  = "it runs on a goroutine's stack, with none of Cmm's runtime"
	noPointers = "it holds all the code that it runs, and Go's assembler gives a label no address"
)

func (s *surveyor) surveyProc(p *ir.Proc) {
	switch {
	case p.Style != ir.HighLevel || p.Export != nil || p.Info != nil:
		s.refuse(p.Pos, "run a low-level procedure, a C function or one with an info table", noRuntime)
		return
	case p.Checks != 0:
		s.refuse(p.Pos, "run a procedure that has checks, as those under Threads.h do", noRuntime)
		return
	case p.Hints.Has(ir.Replaceable):
		s.refuse(p.Pos, "run a replaceable procedure", noPointers)
		return
	}
	for i := range p.Stmts {
		before := s.errors.Count()
		s.surveyStmt(p, &p.Stmts[i])
		if s.errors.Count() > before {
			return // one error says enough of a procedure
		}
	}
}

func (s *surveyor) surveyStmt(p *ir.Proc, stmt *ir.Stmt) {
	operands := []ir.ExprID{stmt.X, stmt.Y}
	switch {
	case stmt.Kind == ir.StmtSetReg:
		s.refuse(stmt.Pos, "assign "+stmt.Reg().String(), noRuntime)
		return
	case stmt.Kind == ir.StmtRawJump, stmt.Kind == ir.StmtPush, stmt.HasCall() && len(p.Calls[stmt.Index].Frame) > 0:
		s.refuse(stmt.Pos, "build frames, or jump without arguments", noRuntime)
		return
	case p.IsDynamicReserve(stmt):
		s.refuse(stmt.Pos, "reserve a number of words that is not constant", "its frame has a fixed size")
		return
	case p.GoesToAddress(stmt):
		s.refuse(stmt.Pos, "use 'goto *'", noPointers)
		return
	case stmt.OpensScope() && stmt.Kind != ir.StmtReserve:
		s.refuse(stmt.Pos, "catch exceptions", noRuntime)
		return
	case stmt.HasCall():
		call := &p.Calls[stmt.Index]
		s.surveyCall(p, stmt, call)
		operands = call.Args
	}
	for _, id := range operands {
		s.surveyExpr(p, id, stmt.Pos)
	}
}

func (s *surveyor) surveyCall(p *ir.Proc, stmt *ir.Stmt, call *ir.Call) {
	if stmt.Kind == ir.StmtPrim {
		s.surveyPrim(stmt, call)
	}
	if call.Target == 0 {
		return
	}
	target := &p.Exprs[call.Target]
	if target.Kind != ir.ExprSymbol {
		s.refuse(stmt.Pos, "call or jump through a pointer", noPointers)
		return
	}
	switch callee := &s.m.Symbols[target.Symbol()]; {
	case stmt.Kind == ir.StmtCCall && call.Errno:
		s.refuse(stmt.Pos, "get errno", "its package links with no C")
	case stmt.Kind == ir.StmtCCall:
		if !isSupplied(callee, p, call) {
			s.refuse(stmt.Pos, "call the C function '"+callee.Name+"'", "its package links with no C")
		}
	case callee.Kind != ir.ProcSymbol:
		s.refuse(stmt.Pos, "go to '"+callee.Name+"'", "that is no procedure of these files")
	case stmt.Kind == ir.StmtCall && s.graph.Nodes[callee.Index].Component == s.graph.Nodes[s.m.Symbols[p.Symbol].Index].Component:
		s.refuse(stmt.Pos, "make this recursive call of '"+callee.Name+"'", "its frame has a fixed size; use a jump, or a stack of your own")
	default:
		s.reach(target.Symbol())
	}
}

func (s *surveyor) surveyPrim(stmt *ir.Stmt, call *ir.Call) {
	name := ir.Primitive{Prim: call.Prim, Type: stmt.Type, Order: call.Order}.String()
	switch {
	case call.Prim == ir.PrimSyscall:
		s.refuse(stmt.Pos, "use %"+name, "it runs on every operating system")
	case call.Prim.CFunction() != "":
		s.refuse(stmt.Pos, "use %"+name, "that is in the C library")
	case call.Prim.IsMacro():
		s.refuse(stmt.Pos, "use "+name, noRuntime)
	case slices.Contains([]ir.Prim{ir.PrimReturnToC, ir.PrimPushCostCentre, ir.PrimPopCostCentre}, call.Prim):
		s.refuse(stmt.Pos, "use %"+name, noRuntime)
	}
}

func (s *surveyor) surveyExpr(p *ir.Proc, id ir.ExprID, pos ir.Pos) {
	if id == 0 {
		return
	}
	e := &p.Exprs[id]
	if e.Pos != 0 {
		pos = e.Pos
	}
	switch e.Kind {
	case ir.ExprReg:
		s.refuse(pos, "read "+e.Reg().String(), noRuntime)
	case ir.ExprSymbol:
		s.surveyAddress(e.Symbol(), pos)
	}
	for _, operand := range e.Operands() {
		s.surveyExpr(p, operand, pos)
	}
}

func (s *surveyor) surveyAddress(id ir.SymbolID, pos ir.Pos) {
	switch symbol := &s.m.Symbols[id]; symbol.Kind {
	case ir.DataSymbol:
		s.reach(id)
	case ir.External:
		s.refuse(pos, "use '"+symbol.Name+"'", "these files do not define it")
	default:
		s.refuse(pos, "take the address of code", noPointers)
	}
}

func (s *surveyor) surveyData(data *ir.Data) {
	if data.Section == ir.Text {
		s.refuse(data.Pos, `use a "text" section`, noPointers)
	}
	if data.Section == ir.Roots || data.Section == ir.ThreadLocal {
		s.refuse(data.Pos, `use a "roots" or "tls" section`, noRuntime)
	}
	for _, item := range data.Items {
		if item.Kind == ir.ItemAddress {
			s.surveyAddress(item.Symbol, item.Pos)
		}
	}
	if section := object.SectionOf(data); (section == object.Data || section == object.BSS) && !s.sections[section] {
		s.sections[section] = true
		s.reachNeighbours(section)
	}
}

// reachNeighbours follows the addresses in all the blocks of a section.
func (s *surveyor) reachNeighbours(section object.SectionID) {
	for _, data := range s.m.Data {
		if object.SectionOf(data) != section {
			continue
		}
		for _, item := range data.Items {
			if item.Kind == ir.ItemAddress && s.m.Symbols[item.Symbol].Kind == ir.DataSymbol {
				s.reach(item.Symbol)
			}
		}
	}
}

func (s *surveyor) checkSize(data *ir.Data) {
	var size uint64
	for _, item := range data.Items {
		size += min(item.MaxSize(), mostData+1)
		if item.Kind == ir.ItemAlign && item.Value > mostAlignment {
			s.refuse(cmp.Or(item.Pos, data.Pos), "use data with this alignment", "Go's linker gives at most 32 bytes")
		}
	}
	if size > mostData {
		s.refuse(data.Pos, "use more than 1 GiB of data", "Go's linker has no room for it")
	}
}
