package callgraph

import (
	"sync"

	"github.com/cmmc/cmmc/internal/escape"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/libc"
)

// This is an interprocedural mod/ref analysis. It finds the effects of each body, propagates them to its
// callers, and then follows the arguments (see arguments.go). Here bump writes the block of `count` and
// nothing else, so the second load of p is redundant:
//
//	bump() { W_[count] = W_[count] + 1; return (); }
//	f(W_ p) { x = W_[p]; call bump(); y = W_[p]; ... }

// World is what is known of the code around a module.
type World struct {
	// Whole says that the module is linked with nothing but the runtime and the C library, so nothing
	// that can name its data replaces malloc.
	Whole bool
	// Closed also says that only the module's own calls run its procedures: there are no callbacks from
	// C, signal handlers, threads or switches of the stack.
	Closed bool
}

// Summaries describes every callee of a module whose primitives have been expanded. It does its work
// when it is first asked, and serves any number of goroutines.
type Summaries struct {
	graph  *Graph
	labels []escape.Label
	world  World

	once       sync.Once
	procs      []Summary
	viaPointer Summary

	cOnce      sync.Once
	cFunctions []*Summary // by symbol
}

// NewSummaries describes the module of g, whose data has the given labels.
func NewSummaries(g *Graph, labels []escape.Label, world World) *Summaries {
	return &Summaries{graph: g, labels: labels, world: world}
}

// OfCall describes a call or a jump in the Cmm convention, which goes through a pointer if target is 0.
func (t *Summaries) OfCall(target ir.SymbolID) *Summary {
	t.once.Do(t.summarise)
	return t.ofCall(target)
}

func (t *Summaries) ofCall(target ir.SymbolID) *Summary {
	switch symbol := &t.graph.Module.Symbols[target]; {
	case target == 0:
		return &t.viaPointer
	case symbol.Kind == ir.ProcSymbol:
		return &t.procs[symbol.Index]
	}
	return &Unknown
}

// OfCCall describes a call of C, which goes through a pointer if target is 0.
func (t *Summaries) OfCCall(target ir.SymbolID) *Summary {
	t.cOnce.Do(t.summariseC)
	return t.cFunctions[target]
}

// PlaceOf describes the block of data that holds a label, or an unknown place for 0.
func (t *Summaries) PlaceOf(label ir.SymbolID) Place {
	symbol := &t.graph.Module.Symbols[label]
	if symbol.Kind != ir.DataSymbol {
		return Place{}
	}
	hidden := t.labels[label].Hidden
	return Place{block: 1 << (symbol.Index % 64), hidden: hidden, still: hidden && t.world.Closed}
}

var closedC = withAllArguments(cEffects, 0)

func (t *Summaries) summariseC() {
	symbols := t.graph.Module.Symbols
	t.cFunctions = make([]*Summary, len(symbols))
	for id := range symbols {
		name := symbols[id].LibraryName()
		if name == "" {
			t.cFunctions[id] = &Unknown
			continue
		}
		switch function := libc.Lookup(name); {
		case function.Is(libc.Confined) && (t.world.Whole || !function.Is(libc.Allocator)):
			t.cFunctions[id] = new(summariseConfined(function))
		case t.world.Closed && function.Is(libc.PerThread):
			t.cFunctions[id] = &Summary{}
		case t.world.Closed && !function.Is(libc.ReturnsTwice|libc.JumpsBack):
			t.cFunctions[id] = &closedC
		default:
			t.cFunctions[id] = &Unknown
		}
	}
}

func (t *Summaries) summarise() {
	g, count := t.graph, len(t.graph.Nodes)
	t.viaPointer = Unknown
	if t.world.Closed {
		t.viaPointer = withAllArguments(cEffects|callsAddressTaken, 0)
	}
	effects, read, written := make([]Effects, count), make([]DataSet, count), make([]DataSet, count)
	for i := range count {
		own := t.ofBody(i)
		effects[i], read[i], written[i] = own.Effects, own.ReadData, own.WrittenData
	}
	Propagate(g, effects, AnyEdge)
	Propagate(g, read, AnyEdge)
	Propagate(g, written, AnyEdge)
	for i, p := range g.Module.Procs {
		if g.AddressTaken(p.Symbol) {
			t.viaPointer.Effects |= effects[i]
			t.viaPointer.ReadData |= read[i]
			t.viaPointer.WrittenData |= written[i]
		}
	}
	t.procs = make([]Summary, count)
	for i := range t.procs {
		s := &t.procs[i]
		*s = Summary{Effects: effects[i], ReadData: read[i], WrittenData: written[i], Captured: allArgs, Returned: allArgs}
		if s.Has(callsAddressTaken) {
			s.addEffectsOf(&t.viaPointer)
		}
		s.useCapturedArguments()
	}
	t.followArguments()
}

// useCapturedArguments allows for accesses through the copies that a procedure makes of its arguments.
func (s *Summary) useCapturedArguments() {
	if s.Has(ReadsAnywhere) {
		s.Read |= s.Captured
	}
	if s.Has(WritesAnywhere) {
		s.Written |= s.Captured
	}
}

// addEffectsOf adds those of a callee, whose arguments may point anywhere.
func (s *Summary) addEffectsOf(callee *Summary) {
	s.Effects |= callee.Effects
	s.ReadData |= callee.ReadData
	s.WrittenData |= callee.WrittenData
	if callee.Read != 0 {
		s.Effects |= ReadsAnywhere
	}
	if callee.Written != 0 {
		s.Effects |= WritesAnywhere
	}
}

// isOpaque reports whether a procedure works on its stack or the runtime's state, and so may do anything.
func (t *Summaries) isOpaque(proc int) bool {
	const opaque = SeesStack | CallsExternal | CallsData | CallsSetjmp | UsesMacro
	return t.graph.Nodes[proc].Traits.Has(opaque) || t.graph.Module.Procs[proc].Checks != 0
}

// ofBody gives the effects of a procedure, but for those of the procedures that it names.
func (t *Summaries) ofBody(proc int) (s Summary) {
	if t.isOpaque(proc) {
		return Unknown
	}
	p, node := t.graph.Module.Procs[proc], &t.graph.Nodes[proc]
	if node.Traits.Has(Loops) {
		s.Effects |= MayNotReturn
	}
	if node.Recursive {
		s.Effects |= MayNotReturn | MayTrap
	}
	if node.Traits.Has(CallsPointer) {
		s.addEffectsOf(&t.viaPointer)
	}
	for i := range p.Exprs {
		t.addExpr(&s, p, &p.Exprs[i])
	}
	for i := range p.Stmts {
		t.addStmt(&s, p, &p.Stmts[i])
	}
	return s
}

func (t *Summaries) addExpr(s *Summary, p *ir.Proc, e *ir.Expr) {
	switch e.Kind {
	case ir.ExprReg:
		s.Effects |= UsesRegisters
	case ir.ExprLoad:
		t.addLoad(s, t.labelOf(p, e.Args[0], e.Type))
	case ir.ExprOp:
		if e.Type.Lane().IsFloat() {
			s.Effects |= FollowsRounding
		}
		if e.Op.IsDivision() {
			operands := e.Operands()
			divisor := &p.Exprs[operands[len(operands)-1]]
			if divisor.Kind != ir.ExprConst || divisor.Bits() == 0 {
				s.Effects |= MayTrap
			}
		}
	}
}

func (t *Summaries) addStmt(s *Summary, p *ir.Proc, stmt *ir.Stmt) {
	switch stmt.Kind {
	case ir.StmtSetReg:
		s.Effects |= UsesRegisters
	case ir.StmtStore:
		t.addStore(s, t.labelOf(p, stmt.X, stmt.Type))
	case ir.StmtSwitch:
		if p.Switches[stmt.Index].Default == ir.NoLabel {
			s.Effects |= MayTrap
		}
	case ir.StmtCCall:
		s.addEffectsOf(t.OfCCall(Target(p, &p.Calls[stmt.Index])))
	case ir.StmtPrim:
		s.addEffectsOf(t.ofPrim(p.Calls[stmt.Index].Prim))
	}
	if stmt.HasCall() && p.Calls[stmt.Index].NeverReturns {
		s.Effects |= MayTrap | MayNotReturn
	}
}

var (
	noEffect = Summary{}
	trap     = Summary{Effects: MayTrap | MayNotReturn}
)

func (t *Summaries) ofPrim(prim ir.Prim) *Summary {
	switch {
	case prim == ir.PrimTouch, prim == ir.PrimPrefetch:
		return &noEffect
	case prim == ir.PrimTrap:
		return &trap
	case t.world.Closed:
		return &closedC
	}
	return &Unknown
}

// labelOf returns the label in whose block an access is sure to lie, or 0.
func (t *Summaries) labelOf(p *ir.Proc, address ir.ExprID, accessed ir.Type) ir.SymbolID {
	expr, offset := escape.ConstantAddress(p, address)
	if expr == 0 {
		return 0
	}
	label := p.Exprs[expr].Symbol()
	if !t.labels[label].Holds(offset, offset+int64(accessed.Size())) || t.labels[label].Protectable {
		return 0
	}
	return label
}

func (t *Summaries) addLoad(s *Summary, label ir.SymbolID) {
	place := t.PlaceOf(label)
	s.ReadData |= place.block
	if label == 0 {
		s.Effects |= ReadsAnywhere | MayTrap
	} else if !place.hidden {
		s.Effects |= ReadsExposed
	}
}

func (t *Summaries) addStore(s *Summary, label ir.SymbolID) {
	if label == 0 {
		s.Effects |= WritesAnywhere | MayTrap
		return
	}
	m, place := t.graph.Module, t.PlaceOf(label)
	s.WrittenData |= place.block
	if !place.hidden {
		s.Effects |= WritesExposed
	}
	if section := m.Data[m.Symbols[label].Index].Section; !section.IsWritable() {
		s.Effects |= MayTrap
	}
}
