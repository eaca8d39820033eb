package inline

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
)

// This is indirect call promotion. An indirect call tests for its likeliest targets (see targets.go) and
// inlines them. A wrong guess only costs time, and one that is certain loses its test to the optimiser.
//
//	call (f)(x);   becomes   if (f == g) { the body of g } else { call (f)(x); }

// nearlyCertain is the probability from which the code after a test is laid out as cold.
const nearlyCertain = 0.95

// jumpShare is the part of the cost of an indirect call that an indirect jump has. It saves no values,
// builds no frame and needs no return.
const jumpShare = 0.25

// testPays reports whether a test is worth making that saves, on average, the given part of an indirect
// call. Every call pays for the test, and the copy of the body crowds the caches.
func (plan *Plan) testPays(saved float64, weight int32) bool {
	return saved*float64(plan.target.Costs.IndirectCall) >= 1+float64(weight)/inLoopWeight
}

// canGuess reports whether a candidate fits an indirect call, and is worth inlining there.
func (in *Inliner) canGuess(it *instance, s ir.Stmt, call *ir.Call, guess candidate, inLoop bool) bool {
	out, callee := &in.out, in.plan.module.Proc(guess.target)
	f, results := in.plan.factsOf(callee), it.resultsOf(s, call)
	saved := guess.probability
	if it.isTailCall(s) {
		saved *= jumpShare
	}
	return passesExactly(out, call, callee) && in.plan.testPays(saved, f.weight) &&
		in.guessPays(it, s, callee, f, inLoop) &&
		returnsFit(callee, out, results) && agreesOnRoots(callee, out, call.Args, results)
}

// inlineGuesses puts the likely targets of an indirect call in front of it, and reports whether any paid.
func (in *Inliner) inlineGuesses(it *instance, s ir.Stmt, original ir.Call, inLoop bool) bool {
	out, call := &in.out, original
	done := ir.NoLabel
	untested := 1.0 // the probability of passing all the tests so far
	for _, guess := range in.plan.likelyTargets(out, &original, it.known) {
		if !in.canGuess(it, s, &original, guess, inLoop) {
			continue
		}
		if done == ir.NoLabel {
			done = in.newLabel()
			in.holdOperands(s, &call)
		}
		likely := ir.NoGuess
		if guess.probability >= nearlyCertain*untested {
			likely = ir.Likely
		}
		untested -= guess.probability
		next := in.test(s, ir.Eq, call.Target, out.AddExpr(ir.SymbolExpr(guess.target)), likely)
		callee := in.plan.module.Proc(guess.target)
		body := in.instantiate(callee, in.plan.factsOf(callee))
		body.guessed = true
		in.splice(it, s, &call, body, inLoop)
		if s.Kind == ir.StmtCall {
			in.emit(s, ir.StmtGoto, int32(done), 0)
		}
		in.emit(s, ir.StmtLabel, int32(next), 0)
	}
	if done == ir.NoLabel {
		return false
	}
	in.keepCall(it, s, call)
	if s.Kind == ir.StmtCall {
		in.emit(s, ir.StmtLabel, int32(done), 0)
	}
	return true
}

// holdOperands evaluates the target and the arguments of a call once, for all its guesses.
func (in *Inliner) holdOperands(at ir.Stmt, call *ir.Call) {
	call.Target = in.hold(at, call.Target)
	call.Args = slices.Clone(call.Args)
	for i, arg := range call.Args {
		call.Args[i] = in.hold(at, arg)
	}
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
