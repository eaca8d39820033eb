package inline

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
)

// An indirect call that has few likely targets tests for each, and inlines it. A guess is always
// tested, so a wrong one only costs time, and one that is certain loses its test to the optimiser.

const mostGiven = 8 // to all the parameters of one procedure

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

func shapeOf(n int, typeOf func(i int) ir.Type) (s shape) {
	for i := range n {
		s.params = s.params<<4 | uint64(typeOf(i).Plain())
	}
	return s
}

// slotOf is the constant offset, if any, at which a call in p loads its target.
func slotOf(p *ir.Proc, call *ir.Call) int64 {
	if target := &p.Exprs[call.Target]; target.Kind == ir.ExprLoad {
		if sum := &p.Exprs[target.Args[0]]; sum.Kind == ir.ExprOp && sum.Op == ir.Add && p.Exprs[sum.Args[1]].Kind == ir.ExprConst {
			return int64(p.Exprs[sum.Args[1]].Bits())
		}
	}
	return 0
}

// findTargets groups the procedures whose address is taken by shape.
func (plan *Plan) findTargets() {
	m := plan.module
	plan.targets = map[shape][]ir.SymbolID{}
	grouped := make([]bool, len(m.Symbols))
	add := func(p *ir.Proc, slot int64) {
		s := shapeOf(len(p.Params), func(i int) ir.Type { return p.Locals[p.Params[i]].Type })
		s.slot, grouped[p.Symbol] = slot, true
		if list := plan.targets[s]; p.Style == ir.HighLevel && len(list) <= plan.target.MostGuesses && !slices.Contains(list, p.Symbol) {
			plan.targets[s] = append(list, p.Symbol)
		}
	}
	for _, data := range m.Data {
		offset := int64(0)
		for i := range data.Items {
			item := &data.Items[i]
			if item.Kind == ir.ItemAddress && m.Proc(item.Symbol) != nil && plan.slots[offset] {
				add(m.Proc(item.Symbol), offset)
			}
			if offset += ir.WordSize; item.Kind == ir.ItemLabel {
				offset = 0
			}
		}
	}
	for _, p := range m.Procs {
		if plan.graph.AddressTaken(p.Symbol) && !grouped[p.Symbol] {
			add(p, 0)
		}
	}
}

// followArguments finds the procedures that each parameter is given, directly or by way of others.
func (plan *Plan) followArguments() {
	work := slices.Clone(plan.module.Procs)
	for len(work) > 0 {
		p := work[len(work)-1]
		work = work[:len(work)-1]
		given := plan.factsOf(p).given
		for i := range p.Calls {
			call := &p.Calls[i]
			callee, f := plan.callee(p, call)
			if !passesExactly(p, call, callee) {
				continue
			}
			before := len(f.given)
			if f.given = plan.bind(f.given, p, call, given, callee.Params); len(f.given) > before {
				work = append(work, callee)
			}
		}
	}
}

// bind adds to list the procedures that a call in p passes to params, knowing those in p's own locals.
func (plan *Plan) bind(list []binding, p *ir.Proc, call *ir.Call, known []binding, params []ir.LocalID) []binding {
	for i, param := range params {
		add := func(target ir.SymbolID) {
			if b := (binding{param, target}); len(list) < mostGiven && !slices.Contains(list, b) {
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

// guess lists the likely targets of an indirect call in p, or none if there are too many.
func (plan *Plan) guess(p *ir.Proc, call *ir.Call, known []binding) (targets []ir.SymbolID) {
	target := &p.Exprs[call.Target]
	if target.Kind == ir.ExprSymbol {
		return nil
	}
	for _, b := range known {
		if isLocal(target, b.local) {
			targets = append(targets, b.target)
		}
	}
	if targets == nil {
		s := shapeOf(len(call.Args), func(i int) ir.Type { return p.Exprs[call.Args[i]].Type })
		if targets = plan.targets[shape{s.params, slotOf(p, call)}]; targets == nil {
			targets = plan.targets[s]
		}
	}
	if len(targets) > plan.target.MostGuesses {
		return nil
	}
	return targets
}

// inlineGuesses puts the likely targets of an indirect call in front of it, and reports whether any paid.
func (in *Inliner) inlineGuesses(it *instance, s ir.Stmt, call ir.Call, inLoop bool) bool {
	out, m := &in.out, in.plan.module
	guesses := in.plan.guess(out, &call, it.known)
	done, inlined, args := ir.NoLabel, 0, call.Args
	for _, guess := range guesses {
		callee := m.Proc(guess)
		if f := in.plan.factsOf(callee); !passesExactly(out, &call, callee) || !in.guessPays(it, s, callee, f, inLoop) ||
			!returnsFit(callee, out, it.resultsOf(s, &call)) || !agreesOnRoots(callee, out, args, it.resultsOf(s, &call)) {
			continue
		}
		if inlined++; inlined == 1 {
			done = in.newLabel()
			call.Target = in.hold(s, call.Target)
			call.Args = slices.Clone(call.Args)
			for i, arg := range call.Args {
				call.Args[i] = in.hold(s, arg)
			}
		}
		likely := ir.NoGuess
		if inlined == len(guesses) {
			likely = ir.Likely
		}
		next := in.test(s, ir.Eq, call.Target, out.AddExpr(ir.SymbolExpr(guess)), likely)
		body := in.instantiate(callee, in.plan.factsOf(callee))
		body.guessed = true
		in.splice(it, s, &call, body, inLoop)
		if s.Kind == ir.StmtCall {
			in.emit(s, ir.StmtGoto, int32(done), 0)
		}
		in.emit(s, ir.StmtLabel, int32(next), 0)
	}
	if inlined > 0 {
		in.keepCall(it, s, call)
		if s.Kind == ir.StmtCall {
			in.emit(s, ir.StmtLabel, int32(done), 0)
		}
	}
	return inlined > 0
}

// agreesOnRoots reports whether callee takes and gives gcptrs where a call does. Otherwise the guess is
// probably wrong, and its code would hold addresses across safepoints.
func agreesOnRoots(callee, caller *ir.Proc, args []ir.ExprID, results []ir.LocalID) bool {
	agree := func(from *ir.Proc, values []ir.ExprID, to *ir.Proc, locals []ir.LocalID) bool {
		for i, local := range locals {
			e := &from.Exprs[values[i]]
			if e.Type != to.Locals[local].Type && (e.Kind == ir.ExprLocal || e.Type == ir.GCPtr) {
				return false
			}
		}
		return true
	}
	return agree(caller, args, callee, callee.Params) && !slices.ContainsFunc(callee.Stmts, func(s ir.Stmt) bool {
		return s.Kind == ir.StmtReturn && !agree(callee, callee.Calls[s.Index].Args, caller, results)
	})
}

// hold evaluates an expression once, unless it costs nothing to repeat.
func (in *Inliner) hold(at ir.Stmt, id ir.ExprID) ir.ExprID {
	out := &in.out
	if len(out.Exprs[id].Operands()) == 0 {
		return id
	}
	return out.AddExpr(ir.LocalExpr(out.Exprs[id].Type, ir.LocalID(in.evaluate(at, []ir.ExprID{id}))))
}
