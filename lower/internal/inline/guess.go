package inline

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// This is indirect call promotion. An indirect call tests for its likeliest targets (see targets.go) and
// inlines them. A wrong guess only costs time, and one that is certain loses its test to the optimiser.
//
//	call (f)(x);   becomes   if (f == g) { the body of g } else { call (f)(x); }

// guess is a target to test for.
type guess struct {
	body        *Body
	probability float32
	bias        ssa.Bias // of its test
}

const (
	// nearlyCertain is the probability from which the code after a test is laid out as cold.
	nearlyCertain = 0.95
	// jumpShare is the part of the cost of an indirect call that an indirect jump has. It saves no values,
	// builds no frame and needs no return.
	jumpShare = 1.0 / 16
	// sizePerTest is the size of a copy that crowds the caches as much as one test costs.
	sizePerTest = 100
	thunkSize   = 8
	testSize    = 3
)

// testPays reports whether a test is worth making that saves, on average, the given part of an indirect
// call. Every call pays for the test, and for the copy of the body.
func (plan *Plan) testPays(saved float64, size int32) bool {
	return saved*float64(plan.target.Costs.IndirectCall) >= 1+float64(size)/sizePerTest
}

// guess chooses the targets that an indirect call tests for.
func (in *Inliner) guess(s site) []guess {
	f := in.f
	call := &f.Values[s.call]
	if !in.late || f.Calls[call.Aux].Fallback {
		return nil
	}
	p, source, ok := sourceOf(f, call)
	if !ok {
		return nil
	}
	first := len(in.guesses)
	untested := 1.0 // the probability of passing all the tests so far
	for _, c := range in.plan.likelyTargets(p, source, slotOf(f, call)) {
		chosen := in.weighGuess(s, c)
		if chosen.body == nil || !agreesOnRoots(f.Module.Proc(c.target), p, source) {
			continue
		}
		in.budget -= chosen.growth
		g := guess{body: chosen.body, probability: float32(c.probability), bias: biasOfTest(source, c.probability, untested)}
		untested -= c.probability
		in.guesses = append(in.guesses, g)
		if f.Remarks != nil {
			f.Remarks.Done(call.Stmt, Topic, "inlined "+f.Module.Symbols[c.target].Name+", behind a test that the call goes there")
		}
	}
	if len(in.guesses) == first {
		f.Remarks.Missed(call.Stmt, Topic, "no target of this indirect call is likely and small enough")
	}
	return slices.Clip(in.guesses[first:])
}

func (in *Inliner) weighGuess(s site, c candidate) choice {
	f := in.f
	call := &f.Values[s.call]
	index, _ := in.plan.indexOf(c.target)
	callee := in.plan.procs[index].body
	if !in.plan.procs[index].needed || index == in.index || callee.selfCalls > 0 || copiesAround(f.Proc, call.Stmt, c.target) > 0 {
		return choice{}
	}
	saved := c.probability
	if call.Op == ssa.Jump {
		saved *= jumpShare
	}
	if !in.plan.testPays(saved, callee.size) || in.plan.obstacle(in.index, f, s, callee) != "" {
		return choice{}
	}
	// One that makes indirect calls of its own would be followed by as many tests again.
	if callee.callsPointer() && (call.Op == ssa.Jump || s.guessed && callee.size > thunkSize) {
		return choice{}
	}
	return in.weigh(s, callee, savingOf(f, call, callee.jumps)+float32(in.plan.target.Costs.IndirectCall)/2, -testSize)
}

func (body *Body) callsPointer() bool {
	return slices.ContainsFunc(body.sites, func(s site) bool { return body.Callee(&body.Values[s.call]) == 0 })
}

// agreesOnRoots reports whether callee takes and gives gcptrs where a call does. Otherwise the guess is
// probably wrong, and its code would hold addresses across safepoints.
func agreesOnRoots(callee, caller *ir.Proc, call *ir.Call) bool {
	agree := func(from *ir.Proc, values []ir.ExprID, to *ir.Proc, locals []ir.LocalID) bool {
		for i, local := range locals[:min(len(locals), len(values))] {
			e := &from.Exprs[values[i]]
			if e.Type != to.Locals[local].Type && (e.Kind == ir.ExprLocal || e.Type == ir.GCPtr) {
				return false
			}
		}
		return true
	}
	return agree(caller, call.Args, callee, callee.Params) && !slices.ContainsFunc(callee.Stmts, func(s ir.Stmt) bool {
		return s.Kind == ir.StmtReturn && !agree(callee, callee.Calls[s.Index].Args, caller, call.Results)
	})
}
