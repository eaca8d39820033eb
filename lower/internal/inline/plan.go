// Package inline replaces calls by copies of their callees, and jumps among those by branches.
//
// It works on simplified SSA, in two rounds over the module.
//
// The early round goes bottom up over the call graph. A procedure is simplified, takes in those callees
// that pay where they are called, is simplified again, and is saved as a *body*. So a callee is weighed at
// what it really comes to, and is simplified once however often it is copied.
//
// When all bodies are known, [Plan.Settle] counts the calls that are left and estimates how often each
// procedure runs. The late round then does what needs that knowledge, or bodies from anywhere in the graph:
// it absorbs procedures that have one caller, binds the constants that all calls pass, guesses the targets of
// indirect calls, inlines fast paths, and unrolls recursions. Before both rounds comes [Specialise].
//
// A decision depends only on bodies that are sure to be complete, so procedures compile in parallel and
// give the same code in any order. Each may grow by a budget that depends on its own size alone.
package inline

import (
	"slices"
	"sync"

	"github.com/cmmc/cmmc/internal/callgraph"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/mach"
)

// Plan is what is known of the whole module. Procedures are named by their index in it.
type Plan struct {
	module *ir.Module
	graph  *callgraph.Graph
	target *mach.Target
	procs  []procedure

	hasCold bool    // some procedure is marked so
	cycles  []int32 // by component of the graph: the statements and expressions of its procedures

	// For indirect calls: see targets.go.
	targets map[shape][]candidate
	uses    []float64      // by symbol: the weighted uses of its address
	slots   map[int64]bool // see slotOf
}

type procedure struct {
	published sync.WaitGroup
	body      *Body // nil if the procedure takes no part

	// Settle fills the rest.
	needed    bool
	removable bool       // only the calls that name it can reach it
	sites     int32      // those calls
	heat      float32    // how often it runs: 0 if hardly ever, 1 if as often as its entry points, and so on
	absorbed  bool       // its one caller is to take it in
	arguments []argument // by Result of its Entry, if it is removable
	given     []binding
}

// NewPlan prepares for the early round, in which each procedure must be published, after all of less height
// have been begun.
func NewPlan(g *callgraph.Graph, target *mach.Target) *Plan {
	plan := &Plan{module: g.Module, graph: g, target: target, procs: make([]procedure, len(g.Nodes))}
	plan.cycles = make([]int32, len(g.Nodes))
	for i := range plan.procs {
		plan.procs[i].published.Add(1)
		plan.hasCold = plan.hasCold || g.Module.Procs[i].Hints.Has(ir.Cold)
		plan.cycles[g.Nodes[i].Component] += int32(g.Module.Procs[i].Size())
	}
	return plan
}

// Publish gives callers the body of a procedure, or nil if it has none.
func (plan *Plan) Publish(index int32, body *Body) {
	plan.procs[index].body = body
	plan.procs[index].published.Done()
}

// Concerns reports whether a procedure is to take part in the rounds: it may be inlined, or have anything inlined.
func (plan *Plan) Concerns(index int32) bool {
	g := plan.graph
	makesCalls := len(g.Callees(index)) > 0 || g.Nodes[index].Traits.Has(callgraph.CallsPointer)
	return makesCalls || plan.mayChange(index) && plan.mayBeCalled(index)
}

func (plan *Plan) mayBeCalled(index int32) bool {
	return plan.graph.IsCalled(index) || plan.graph.AddressTaken(plan.module.Procs[index].Symbol)
}

// mayChange reports whether anything can be inlined into a procedure. It must have no view of its stack
// or its argument registers, so that its frame is free to change.
func (plan *Plan) mayChange(index int32) bool {
	return !plan.graph.Nodes[index].Traits.Has(callgraph.SeesConvention)
}

// HasLateRound reports whether there may be anything to do for a procedure in that round.
func (plan *Plan) HasLateRound(index int32) bool {
	proc := &plan.procs[index]
	return proc.needed && plan.mayChange(index) && (len(proc.body.sites) > 0 || proc.hasConstants())
}

// IsAbsorbed reports whether the late round is expected to leave no call of a procedure.
func (plan *Plan) IsAbsorbed(index int32) bool { return plan.procs[index].absorbed }

// indexOf gives the procedure that a symbol names, if it names one.
func (plan *Plan) indexOf(symbol ir.SymbolID) (index int32, ok bool) {
	s := &plan.module.Symbols[symbol]
	return s.Index, s.Kind == ir.ProcSymbol
}

// Settle comes between the rounds. It is told which symbols the bodies can still reach, and which can be
// reached from elsewhere.
func (plan *Plan) Settle(needed []bool, isRoot func(ir.SymbolID) bool) {
	plan.slots = map[int64]bool{}
	for i, p := range plan.module.Procs {
		proc := &plan.procs[i]
		proc.needed = needed[p.Symbol] && proc.body != nil
		proc.removable = !isRoot(p.Symbol) && plan.graph.AddressUses(p.Symbol) == 0
		if proc.needed {
			plan.countSites(proc.body)
		}
	}
	if len(plan.slots) > 0 {
		plan.weighUses()
		plan.findTargets()
		plan.followArguments()
	}
	plan.estimateHeat()
	plan.findAbsorbed()
	plan.findConstants()
}

func (plan *Plan) countSites(body *Body) {
	for _, s := range body.sites {
		call := &body.Values[s.call]
		symbol := body.Callee(call)
		if callee, ok := plan.indexOf(symbol); ok {
			plan.procs[callee].sites++
		} else if symbol == 0 {
			plan.slots[slotOf(body.Func, call)] = true
		}
	}
}

// eachCallee visits the calls and jumps of a needed procedure that name another.
func (plan *Plan) eachCallee(caller int32, visit func(s site, callee int32)) {
	proc := &plan.procs[caller]
	if !proc.needed {
		return
	}
	for _, s := range proc.body.sites {
		callee, ok := plan.indexOf(proc.body.Callee(&proc.body.Values[s.call]))
		if ok && callee != caller {
			visit(s, callee)
		}
	}
}

// estimateHeat goes top down. A procedure is as hot as its hottest call, and a recursion multiplies that of
// the hottest way into it.
func (plan *Plan) estimateHeat() {
	nodes := plan.graph.Nodes
	entries := make([]float32, len(nodes)) // by component
	for _, index := range slices.Backward(plan.graph.BottomUp) {
		proc, entered := &plan.procs[index], min(max(entries[nodes[index].Component], 1), mostEntries)
		proc.heat = max(proc.heat, plan.leastHeat(index), entered*plan.heatOfRecursion(index))
		if plan.module.Procs[index].Hints.Has(ir.Cold) {
			proc.heat = 0
		}
		plan.eachCallee(index, func(s site, callee int32) {
			heat, component := proc.heat*s.frequency, nodes[callee].Component
			plan.procs[callee].heat = max(plan.procs[callee].heat, min(heat, mostHeat))
			if component != nodes[index].Component {
				entries[component] = max(entries[component], heat)
			}
		})
	}
}

// leastHeat is what can be said of a procedure without looking at its callers.
func (plan *Plan) leastHeat(index int32) float32 {
	switch {
	case plan.mayCallItself(index):
		return pointerHeat
	case !plan.procs[index].removable:
		return 1
	}
	return 0
}

// heatOfRecursion is 0 for a procedure on no cycle. The less code a cycle has, the more of its time
// goes on calls, and the likelier each of them is to run on the way round.
func (plan *Plan) heatOfRecursion(index int32) float32 {
	return recursionHeat * plan.tightnessOf(index)
}

func (plan *Plan) tightnessOf(index int32) float32 {
	node := &plan.graph.Nodes[index]
	if !node.Recursive {
		return 0
	}
	ratio := min(1, tightCycle/float32(plan.cycles[node.Component]))
	return float32(ratio * ratio) // not fused, so that every host computes the same
}

// mayCallItself reports whether a procedure seems to lie on a cycle through pointers. It may be a likely target
// of one of its own indirect calls, or be like a continuation, which is reached by its address and never returns.
func (plan *Plan) mayCallItself(index int32) bool {
	proc := &plan.procs[index]
	if !proc.needed || proc.removable {
		return false
	}
	body := proc.body
	if len(body.returns) == 0 && body.jumps > 0 && plan.graph.AddressTaken(body.Proc.Symbol) {
		return true
	}
	isSelf := func(c candidate) bool { return c.target == body.Proc.Symbol }
	return slices.ContainsFunc(body.sites, func(s site) bool {
		call := &body.Values[s.call]
		p, source, ok := sourceOf(body.Func, call)
		return ok && body.Callee(call) == 0 && slices.ContainsFunc(plan.likelyTargets(p, source, slotOf(body.Func, call)), isSelf)
	})
}

// findAbsorbed goes bottom up, and lets each procedure absorb its callees for as long as it stays of a
// moderate size. That copies nothing, since they are then left out.
func (plan *Plan) findAbsorbed() {
	sizes := make([]int32, len(plan.procs))
	depths := make([]int32, len(plan.procs))
	for _, index := range plan.graph.BottomUp {
		caller := plan.procs[index].body
		if !plan.procs[index].needed || !plan.mayChange(index) {
			continue
		}
		sizes[index], depths[index] = caller.size, caller.depth
		plan.eachCallee(index, func(s site, at int32) {
			callee, call := &plan.procs[at], &caller.Values[s.call]
			depth := depthOf(caller.Proc, call.Stmt) + 1 + depths[at]
			isOnlyUse := callee.removable && callee.sites == 1 && sizes[at] != 0
			if !isOnlyUse || depth > deepest || callee.body.Proc.Hints.Has(ir.Cold) || !absorbingPays(sizes[index], sizes[at], s.frequency) {
				return
			}
			if plan.obstacle(index, caller.Func, s, callee.body) == "" {
				callee.absorbed = true
				sizes[index] += sizes[at]
				depths[index] = max(depths[index], depth)
			}
		})
	}
}
