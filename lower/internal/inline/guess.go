package inline

import (
	"slices"

	"github.com/cmmc/cmmc/cmm"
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
	local  cmm.LocalID
	target cmm.SymbolID
}

func shapeOf(n int, typeOf func(i int) cmm.Type) (s shape) {
	for i := range n {
		s.params = s.params<<4 | uint64(typeOf(i).Plain())
	}
	return s
}

// slotOf is the constant offset, if any, at which a call in p loads its target.
func slotOf(p *cmm.Proc, call *cmm.Call) int64 {
	if target := &p.Exprs[call.Target]; target.Kind == cmm.ExprLoad {
		if sum := &p.Exprs[target.Args[0]]; sum.Kind == cmm.ExprOp && sum.Op == cmm.Add && p.Exprs[sum.Args[1]].Kind == cmm.ExprConst {
			return int64(p.Exprs[sum.Args[1]].Bits())
		}
	}
	return 0
}

// findTargets groups the procedures whose address is taken by shape.
func (plan *Plan) findTargets() {
	m := plan.module
	plan.targets = map[shape][]cmm.SymbolID{}
	grouped := make([]bool, len(m.Symbols))
	add := func(p *cmm.Proc, slot int64) {
		s := shapeOf(len(p.Params), func(i int) cmm.Type { return p.Locals[p.Params[i]].Type })
		s.slot, grouped[p.Symbol] = slot, true
		if list := plan.targets[s]; p.Style == cmm.HighLevel && len(list) <= plan.target.MostGuesses && !slices.Contains(list, p.Symbol) {
			plan.targets[s] = append(list, p.Symbol)
		}
	}
	for _, data := range m.Data {
		offset := int64(0)
		for i := range data.Items {
			item := &data.Items[i]
			if item.Kind == cmm.ItemAddress && m.Proc(item.Symbol) != nil && plan.slots[offset] {
				add(m.Proc(item.Symbol), offset)
			}
			if offset += cmm.WordSize; item.Kind == cmm.ItemLabel {
				offset = 0
			}
		}
	}
	for _, p := range m.Procs {
		if plan.escapes(p.Symbol) && !grouped[p.Symbol] {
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
func (plan *Plan) bind(list []binding, p *cmm.Proc, call *cmm.Call, known []binding, params []cmm.LocalID) []binding {
	for i, param := range params {
		add := func(target cmm.SymbolID) {
			if b := (binding{param, target}); len(list) < mostGiven && !slices.Contains(list, b) {
				list = append(list, b)
			}
		}
		arg := &p.Exprs[call.Args[i]]
		if arg.Kind == cmm.ExprSymbol && plan.module.Proc(arg.Symbol()) != nil {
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
func (plan *Plan) guess(p *cmm.Proc, call *cmm.Call, known []binding) (targets []cmm.SymbolID) {
	target := &p.Exprs[call.Target]
	if target.Kind == cmm.ExprSymbol {
		return nil
	}
	for _, b := range known {
		if isLocal(target, b.local) {
			targets = append(targets, b.target)
		}
	}
	if targets == nil {
		s := shapeOf(len(call.Args), func(i int) cmm.Type { return p.Exprs[call.Args[i]].Type })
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
func (in *Inliner) inlineGuesses(it *instance, s cmm.Stmt, call cmm.Call, inLoop bool) bool {
	out, m := &in.out, in.plan.module
	guesses := in.plan.guess(out, &call, it.known)
	done, inlined, args := cmm.NoLabel, 0, call.Args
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
		likely := cmm.NoGuess
		if inlined == len(guesses) {
			likely = cmm.Likely
		}
		next := in.test(s, cmm.Eq, call.Target, out.AddExpr(cmm.SymbolExpr(guess)), likely)
		body := in.instantiate(callee, in.plan.factsOf(callee))
		body.guessed = true
		in.splice(it, s, &call, body, inLoop)
		if s.Kind == cmm.StmtCall {
			in.emit(s, cmm.StmtGoto, int32(done), 0)
		}
		in.emit(s, cmm.StmtLabel, int32(next), 0)
	}
	if inlined > 0 {
		in.keepCall(it, s, call)
		if s.Kind == cmm.StmtCall {
			in.emit(s, cmm.StmtLabel, int32(done), 0)
		}
	}
	return inlined > 0
}

// agreesOnRoots reports whether callee takes and gives gcptrs where a call does. Otherwise the guess is
// probably wrong, and its code would hold addresses across safepoints.
func agreesOnRoots(callee, caller *cmm.Proc, args []cmm.ExprID, results []cmm.LocalID) bool {
	agree := func(from *cmm.Proc, values []cmm.ExprID, to *cmm.Proc, locals []cmm.LocalID) bool {
		for i, local := range locals {
			e := &from.Exprs[values[i]]
			if e.Type != to.Locals[local].Type && (e.Kind == cmm.ExprLocal || e.Type == cmm.GCPtr) {
				return false
			}
		}
		return true
	}
	return agree(caller, args, callee, callee.Params) && !slices.ContainsFunc(callee.Stmts, func(s cmm.Stmt) bool {
		return s.Kind == cmm.StmtReturn && !agree(callee, callee.Calls[s.Index].Args, caller, results)
	})
}

// hold evaluates an expression once, unless it costs nothing to repeat.
func (in *Inliner) hold(at cmm.Stmt, id cmm.ExprID) cmm.ExprID {
	out := &in.out
	if len(out.Exprs[id].Operands()) == 0 {
		return id
	}
	return out.AddExpr(cmm.LocalExpr(out.Exprs[id].Type, cmm.LocalID(in.evaluate(at, []cmm.ExprID{id}))))
}
