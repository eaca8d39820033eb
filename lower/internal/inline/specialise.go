package inline

import (
	"encoding/binary"
	"slices"

	"github.com/cmmc/cmmc/internal/callgraph"
	"github.com/cmmc/cmmc/internal/ir"
)

// This is procedure cloning. A loop or a recursion that calls a parameter, or divides by one, runs much faster
// once that is known, but it is often too large to inline. So a call that passes a constant there goes to a
// copy that has the constant in place of the parameter:
//
//	sort(a, n, less) { ... call less(x, y); ... call sort(a, k, less); }      call sort(p, n, byName);
//	sort'(a, n, _) { ... call byName(x, y); ... call sort'(a, k, byName); }   call sort'(p, n, byName);
//
// It runs on the IR before anything else is known of the module, so a copy is a procedure like any other.

const (
	mostCopied = 4000 // statements and expressions, in all the copies of one procedure
	mostCopies = 8
)

// paramSet has a bit for each of the first 64 parameters.
type paramSet uint64

func (s paramSet) has(i int) bool { return s>>i&1 != 0 }

type specialiser struct {
	graph  *callgraph.Graph
	module ir.Module
	wanted []paramSet // by procedure: those whose values would be worth a copy
	copied []int      // by procedure
	copies map[string]ir.SymbolID
}

// Specialise returns the graph of a module with such copies, or g if it makes none.
func Specialise(g *callgraph.Graph) *callgraph.Graph {
	s := specialiser{graph: g, module: *g.Module}
	if !g.HasEdges() || !s.findWanted() {
		return g
	}
	m := &s.module
	m.Procs, m.Symbols = slices.Clone(m.Procs), slices.Clip(m.Symbols)
	s.copied, s.copies = make([]int, len(m.Procs)), map[string]ir.SymbolID{}
	for i := 0; i < len(m.Procs); i++ { // which grows
		p := m.Procs[i]
		redirected := p.WithCallees(func(call *ir.Call) ir.SymbolID { return s.copyFor(p, call) })
		m.Procs[i] = redirected
	}
	if len(s.copies) == 0 {
		return g
	}
	return callgraph.New(m)
}

func (s *specialiser) mayCopy(index int32) bool {
	p := s.module.Procs[index]
	return len(p.Params) > 0 && p.Size() <= mostCopied && p.Info == nil && len(p.Addressed) == 0 &&
		!p.Hints.Has(ir.NoInline|ir.Cold) && !s.graph.Nodes[index].Traits.Has(callgraph.SeesConvention|callgraph.ShapesFrame)
}

// findWanted starts from the uses, follows parameters that are passed on, and reports whether it has found any.
func (s *specialiser) findWanted() (found bool) {
	g := s.graph
	s.wanted = make([]paramSet, len(g.Nodes))
	fixed := make([]paramSet, len(g.Nodes))
	var work []int32
	want := func(index int32, params paramSet) {
		if params != 0 && fixed[index] == 0 && s.mayCopy(index) {
			fixed[index] = fixedParams(g.Module.Procs[index])
		}
		if added := params & fixed[index] &^ s.wanted[index]; added != 0 {
			s.wanted[index] |= added
			work, found = append(work, index), true
		}
	}
	for i, p := range g.Module.Procs {
		repeats := g.Nodes[i].Recursive || g.Nodes[i].Traits.Has(callgraph.Loops)
		if repeats && g.IsCalled(int32(i)) && s.mayCopy(int32(i)) {
			want(int32(i), costlyParams(p))
		}
	}
	for len(work) > 0 {
		callee := work[len(work)-1]
		work = work[:len(work)-1]
		for e := range g.Callers(callee) {
			p := g.Module.Procs[e.From]
			for i, arg := range p.Calls[p.Stmts[e.Stmt].Index].Args {
				if s.wanted[callee].has(i) {
					want(e.From, paramOf(p, arg))
				}
			}
		}
	}
	return found
}

// paramOf is the parameter that an expression reads, if it does nothing else.
func paramOf(p *ir.Proc, id ir.ExprID) paramSet {
	if e := &p.Exprs[id]; e.Kind == ir.ExprLocal && e.Type != ir.GCPtr {
		return paramNamed(p, e.Local())
	}
	return 0
}

func paramNamed(p *ir.Proc, local ir.LocalID) paramSet {
	if i := slices.Index(p.Params[:min(len(p.Params), 64)], local); i >= 0 {
		return 1 << i
	}
	return 0
}

// costlyParams are those that p calls or divides by.
func costlyParams(p *ir.Proc) (params paramSet) {
	for i := range p.Exprs {
		if e := &p.Exprs[i]; e.Kind == ir.ExprOp && e.Op.IsDivision() {
			operands := e.Operands()
			params |= paramOf(p, operands[len(operands)-1])
		}
	}
	for i := range p.Stmts {
		if s := &p.Stmts[i]; s.Kind == ir.StmtCall {
			params |= paramOf(p, p.Calls[s.Index].Target)
		}
	}
	return params
}

// fixedParams are those that p never assigns.
func fixedParams(p *ir.Proc) paramSet {
	var assigned paramSet
	for i := range p.Stmts {
		switch s := &p.Stmts[i]; {
		case s.Kind == ir.StmtAssign || s.Kind == ir.StmtReserve:
			assigned |= paramNamed(p, s.Local())
		case s.HasCall():
			for _, result := range p.Calls[s.Index].Results {
				assigned |= paramNamed(p, result)
			}
		}
	}
	return ^assigned
}

// copyFor gives the copy of its callee that suits a call in p, or 0.
func (s *specialiser) copyFor(p *ir.Proc, call *ir.Call) ir.SymbolID {
	m := &s.module
	symbol := m.Symbols[callgraph.Target(p, call)]
	if symbol.Kind != ir.ProcSymbol || int(symbol.Index) >= len(s.wanted) || s.wanted[symbol.Index] == 0 {
		return 0
	}
	callee := s.graph.Module.Procs[symbol.Index]
	if len(call.Args) != len(callee.Params) {
		return 0
	}
	key, values := binary.AppendUvarint(nil, uint64(symbol.Index)), map[ir.LocalID]ir.Expr{}
	for i, param := range callee.Params {
		e := p.Exprs[call.Args[i]]
		isConstant := e.Kind == ir.ExprConst || e.Kind == ir.ExprSymbol
		if isConstant && s.wanted[symbol.Index].has(i) && e.Type == callee.Locals[param].Type {
			key, values[param] = binary.AppendUvarint(append(key, byte(i), byte(e.Kind)), e.Bits()), e
		}
	}
	hasRoom := s.copied[symbol.Index] < min(mostCopies, mostCopied/callee.Size())
	if known := s.copies[string(key)]; known != 0 || len(values) == 0 || !hasRoom {
		return known
	}
	s.copied[symbol.Index]++
	s.copies[string(key)] = s.addCopy(callee, values)
	return s.copies[string(key)]
}

// addCopy gives a copy the name of its original, for backtraces.
func (s *specialiser) addCopy(original *ir.Proc, values map[ir.LocalID]ir.Expr) ir.SymbolID {
	m, p := &s.module, new(*original)
	p.Exprs = slices.Clone(p.Exprs)
	for i := range p.Exprs {
		if e := &p.Exprs[i]; e.Kind == ir.ExprLocal && values[e.Local()].Kind != 0 {
			*e = values[e.Local()]
		}
	}
	symbol := m.Symbols[original.Symbol]
	symbol.Static, symbol.Index = true, int32(len(m.Procs))
	p.Symbol, p.IsSpecialised = m.AddSymbol(symbol), true
	m.Procs = append(m.Procs, p)
	return p.Symbol
}
