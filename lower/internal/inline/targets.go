package inline

import (
	"cmp"
	"math"
	"slices"

	"github.com/cmmc/cmmc/internal/callgraph"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// This file estimates where an indirect call goes. Its candidates are the procedures that callers pass
// to the parameter that it calls, or else those of its shape whose address is taken. They are ranked
// by how the program uses their addresses.

// candidate is a procedure that an indirect call may reach.
type candidate struct {
	target      ir.SymbolID
	probability float64
}

// What one use of a procedure's address counts for.
const (
	plainUse    = 1
	repeatedUse = 2     // in a procedure that loops or recurses, and so may make many closures
	unreadUse   = 0.125 // in a table that the module never names
)

// shape is what an indirect call and the procedures that it is likely to reach have in common.
type shape struct {
	params uint64 // their types, four bits each
	slot   int64  // the offset of a method in its table, or 0
}

// binding says that a local probably points to a procedure.
type binding struct {
	local  ir.LocalID
	target ir.SymbolID
}

// mostBindings keeps followArguments linear. It is for all the parameters of one procedure.
const mostBindings = 8

func shapeOf(n int, typeOf func(i int) ir.Type) (s shape) {
	for i := range n {
		s.params = s.params<<4 | uint64(typeOf(i).Plain())
	}
	return s
}

// slotOf is the constant offset, if any, at which a call in f loads its target.
func slotOf(f *ssa.Func, call *ssa.Value) int64 {
	if target := &f.Values[f.Args(call)[0]]; target.Op == ssa.Load {
		return target.Aux
	}
	return 0
}

func isLocal(e *ir.Expr, id ir.LocalID) bool { return e.Kind == ir.ExprLocal && e.Local() == id }

func (plan *Plan) procedureOf(p *ir.Proc) *procedure {
	return &plan.procs[plan.module.Symbols[p.Symbol].Index]
}

// likelyTargets lists the candidates of an indirect call in p that may be worth a test, the likeliest
// first. It is the inliner's only source of probabilities.
func (plan *Plan) likelyTargets(p *ir.Proc, call *ir.Call, slot int64) []candidate {
	if call.Measured != nil {
		return plan.measuredTargets(call.Measured)
	}
	target := &p.Exprs[call.Target]
	var passed []candidate
	for _, b := range plan.procedureOf(p).given {
		if isLocal(target, b.local) {
			passed = append(passed, candidate{target: b.target})
		}
	}
	if passed != nil {
		return plan.rank(passed)
	}
	s := shapeOf(len(call.Args), func(i int) ir.Type { return p.Exprs[call.Args[i]].Type })
	if methods, ok := plan.targets[shape{s.params, slot}]; ok {
		return methods
	}
	return plan.targets[s]
}

// rank sorts candidates, gives them probabilities, and leaves out those that could never pay for a test.
//
// Calls favour a few of their targets, roughly by Zipf's law, but the source is only a weak guide to
// which. So a weight falls with the square root of its rank, halfway between that law and an even
// spread. One more candidate then makes the others only a little less likely, however many there are.
func (plan *Plan) rank(list []candidate) []candidate {
	slices.SortStableFunc(list, func(a, b candidate) int { return cmp.Compare(plan.uses[b.target], plan.uses[a.target]) })
	total := 0.0
	for i := range list {
		list[i].probability = plan.uses[list[i].target] / math.Sqrt(float64(i+1))
		total += list[i].probability
	}
	for i := range list {
		list[i].probability /= total
		if !plan.testPays(list[i].probability, 0) {
			return list[:i]
		}
	}
	return list
}

// weighUses sets plan.uses.
func (plan *Plan) weighUses() {
	m, g := plan.module, plan.graph
	plan.uses = make([]float64, len(m.Symbols))
	for i, p := range m.Procs {
		weight := float64(plainUse)
		if g.Nodes[i].Recursive || g.Nodes[i].Traits.Has(callgraph.Loops) {
			weight = repeatedUse
		}
		for k := range p.Exprs {
			if e := &p.Exprs[k]; e.Kind == ir.ExprSymbol {
				plan.uses[e.Symbol()] += weight
			}
		}
		for _, e := range g.Callees(int32(i)) {
			plan.uses[m.Procs[e.To].Symbol] -= weight
		}
	}
	isUsedLabel := func(item ir.Item) bool { return item.Kind == ir.ItemLabel && g.AddressTaken(item.Symbol) }
	for _, data := range m.Data {
		weight := unreadUse
		if slices.ContainsFunc(data.Items, isUsedLabel) {
			weight = plainUse
		}
		for i := range data.Items {
			if item := &data.Items[i]; item.Kind == ir.ItemAddress {
				plan.uses[item.Symbol] += weight
			}
		}
	}
	for i, weight := range plan.uses {
		plan.uses[i] = max(weight, unreadUse)
	}
}

// findTargets groups the procedures whose address is taken by shape, and ranks each group.
func (plan *Plan) findTargets() {
	type member struct {
		target ir.SymbolID
		slot   int64
	}
	m := plan.module
	plan.targets = map[shape][]candidate{}
	listed, inTable := map[member]bool{}, make([]bool, len(m.Symbols))
	add := func(p *ir.Proc, slot int64) {
		if p.Style != ir.HighLevel || !plan.procedureOf(p).needed || listed[member{p.Symbol, slot}] {
			return
		}
		listed[member{p.Symbol, slot}] = true
		s := shapeOf(len(p.Params), func(i int) ir.Type { return p.Locals[p.Params[i]].Type })
		s.slot = slot
		plan.targets[s] = append(plan.targets[s], candidate{target: p.Symbol})
	}
	for _, data := range m.Data {
		offset := int64(0)
		for i := range data.Items {
			item := &data.Items[i]
			if item.Kind == ir.ItemAddress && m.Proc(item.Symbol) != nil && plan.slots[offset] {
				inTable[item.Symbol] = true
				add(m.Proc(item.Symbol), offset)
			}
			offset += ir.WordSize
			if item.Kind == ir.ItemLabel {
				offset = 0
			}
		}
	}
	for _, p := range m.Procs {
		if plan.graph.AddressTaken(p.Symbol) && !inTable[p.Symbol] {
			add(p, 0)
		}
	}
	for s, list := range plan.targets {
		plan.targets[s] = plan.rank(list)
	}
}

// followArguments finds the procedures that each parameter is given, directly or by way of others.
func (plan *Plan) followArguments() {
	work := slices.Clone(plan.module.Procs)
	for len(work) > 0 {
		p := work[len(work)-1]
		work = work[:len(work)-1]
		given := plan.procedureOf(p).given
		for i := range p.Calls {
			call := &p.Calls[i]
			callee := plan.module.Proc(callgraph.Target(p, call))
			if callee == nil || len(call.Args) != len(callee.Params) {
				continue
			}
			f := plan.procedureOf(callee)
			before := len(f.given)
			f.given = plan.bind(f.given, p, call, given, callee.Params)
			if len(f.given) > before {
				work = append(work, callee)
			}
		}
	}
}

// bind adds to list the procedures that a call in p passes to params, knowing those in p's own locals.
func (plan *Plan) bind(list []binding, p *ir.Proc, call *ir.Call, known []binding, params []ir.LocalID) []binding {
	for i, param := range params {
		add := func(target ir.SymbolID) {
			if b := (binding{param, target}); len(list) < mostBindings && !slices.Contains(list, b) {
				list = append(list, b)
			}
		}
		arg := &p.Exprs[call.Args[i]]
		if arg.Kind == ir.ExprSymbol && plan.module.Proc(arg.Symbol()) != nil {
			add(arg.Symbol())
		}
		for _, b := range known {
			if isLocal(arg, b.local) {
				add(b.target)
			}
		}
	}
	return list
}
