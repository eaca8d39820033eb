// Package inline replaces calls by their callees' statements, and jumps among them by branches.
//
// It works on the cmm form, which nothing changes, so that procedures are rewritten in parallel
// and in any order. Each may grow only by a budget in proportion to its own size.
package inline

import (
	"github.com/cmmc/cmmc/internal/callgraph"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/mach"
)

// Plan is what every rewrite needs to know about the whole module.
type Plan struct {
	module  *ir.Module
	procs   []facts
	graph   *callgraph.Graph
	target  *mach.Target
	targets map[shape][]candidate // of indirect calls
	uses    []float64             // by symbol: the weighted uses of its address
	slots   map[int64]bool        // see slotOf

	// Scratch space.
	placed []int32
	spare  ir.Proc
}

type facts struct {
	weight      int32
	reserved    int32 // words
	indirect    int32 // calls and jumps
	given       []binding
	callers     int32 // call sites in other procedures
	selfCalls   int32
	fastPaths   *fastPaths
	accumulates ir.Op   // see accumulate.go
	result      ir.Type // if it accumulates
	callsMath   bool
	hasCalls    bool // or jumps, to a known procedure
	// A plain procedure has no view of its stack or its argument registers, so its frame is free to
	// change. A movable one can also do without a frame of its own: it shows none to setjmp, and
	// marks none for a stack walker.
	plain, movable bool
}

// NewPlan surveys the module of g.
func NewPlan(g *callgraph.Graph, target *mach.Target) *Plan {
	m := g.Module
	plan := &Plan{module: m, graph: g, target: target, procs: make([]facts, len(m.Procs)), slots: map[int64]bool{}}
	for i := range m.Procs {
		plan.survey(int32(i))
	}
	for i, p := range m.Procs {
		if f := &plan.procs[i]; f.callers+f.selfCalls > 0 || g.AddressTaken(p.Symbol) {
			plan.prepareForCallers(p, f)
		}
	}
	if len(plan.slots) > 0 {
		plan.weighUses()
		plan.findTargets()
		plan.followArguments()
	}
	return plan
}

func (plan *Plan) survey(index int32) {
	p, f := plan.module.Procs[index], &plan.procs[index]
	traits := plan.graph.Nodes[index].Traits
	f.plain = !traits.Has(callgraph.SeesConvention)
	f.movable = !traits.Has(callgraph.SeesStack|callgraph.CallsSetjmp) && p.CScratch == 0 && len(p.Addressed) == 0
	for _, e := range plan.graph.Callees(index) {
		f.hasCalls = true
		if e.To != index {
			plan.procs[e.To].callers++
		} else if e.Kind == callgraph.Call {
			f.selfCalls++
		}
	}
	for i := range p.Stmts {
		switch s := &p.Stmts[i]; s.Kind {
		case ir.StmtCCall:
			f.callsMath = f.callsMath || plan.mathOp(p, &p.Calls[s.Index]) != ir.NoOp
		case ir.StmtReserve:
			f.reserved += int32(min(max(1, p.Exprs[s.X].Bits()), mostReserved+1))
		case ir.StmtCall, ir.StmtJump:
			call := &p.Calls[s.Index]
			if callee, _ := plan.callee(p, call); callee == nil {
				f.indirect++
				plan.slots[slotOf(p, call)] = true
			}
		}
	}
	weigh(p, f)
}

// prepareForCallers makes what only a procedure that may be inlined needs.
func (plan *Plan) prepareForCallers(p *ir.Proc, f *facts) {
	// In a huge module the fast paths would take more memory than its budget lets callers use.
	mayBeLeft := f.hasCalls || f.indirect > 0 || f.weight > straightWeight
	if f.movable && (f.selfCalls > 0 || mayBeLeft && plan.share() > leastShare) {
		f.fastPaths = plan.findFastPaths(p, f.selfCalls > 0)
	}
	if f.selfCalls > 0 {
		plan.findAccumulation(p, f)
	}
}

// callee returns the procedure that a call in p names, or nil.
func (plan *Plan) callee(p *ir.Proc, call *ir.Call) (*ir.Proc, *facts) {
	if symbol := &plan.module.Symbols[callgraph.Target(p, call)]; symbol.Kind == ir.ProcSymbol {
		return plan.module.Procs[symbol.Index], &plan.procs[symbol.Index]
	}
	return nil, nil
}

func (plan *Plan) factsOf(p *ir.Proc) *facts {
	return &plan.procs[plan.module.Symbols[p.Symbol].Index]
}

// fits reports whether values can be assigned to the locals of another procedure as they are.
func fits(from *ir.Proc, values []ir.ExprID, to *ir.Proc, locals []ir.LocalID) bool {
	if len(values) < len(locals) {
		return false
	}
	for i, local := range locals {
		if from.Exprs[values[i]].Type.Plain() != to.Locals[local].Type.Plain() {
			return false
		}
	}
	return true
}

// returnsFit reports whether every return of callee gives what the results take.
func returnsFit(callee, caller *ir.Proc, results []ir.LocalID) bool {
	for i := range callee.Stmts {
		if s := &callee.Stmts[i]; s.Kind == ir.StmtReturn && !fits(callee, callee.Calls[s.Index].Args, caller, results) {
			return false
		}
	}
	return true
}
