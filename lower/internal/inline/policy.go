package inline

import "github.com/cmmc/cmmc/internal/ir"

// A procedure's weight is roughly the number of its instructions.
const (
	straightWeight   = 40 // the most that is inlined at a call in no loop
	inLoopWeight     = 100
	calledOnceWeight = 400
	constantBonus    = 40
	thunkWeight      = 6
	recursiveWeight  = 200 // what a procedure may reach by taking in copies of itself

	// A procedure may grow by its own weight, plus its share of what a module may.
	moduleBudget = 100_000
	mostShare    = 1200
	leastShare   = 20
	// Calls that are in no loop may use only one part in this many of the share.
	straightParts = 6

	deepest      = 12
	mostReserved = 64 // words that an inlined procedure may add to a frame
	fewReserved  = 12 // likewise, if the frame could be one of a recursion through others
)

// budget is the weight that a procedure may yet take in.
type budget struct {
	left     int32
	forLoops int32 // the part that only calls in loops may use
}

func (plan *Plan) share() int32 {
	return max(leastShare, min(mostShare, moduleBudget/int32(len(plan.procs))))
}

func (plan *Plan) budgetOf(f *facts) budget {
	share := plan.share()
	return budget{left: f.weight + share, forLoops: share - max(leastShare, share/straightParts)}
}

// weigh sets f.weight. Variables, labels and exits on failure count for nothing, since front ends
// make many and no instructions that run come of them.
func weigh(p *ir.Proc, f *facts) {
	weight := 0
	for i := range p.Exprs {
		e := &p.Exprs[i]
		if e.Kind == ir.ExprLoad || e.Kind == ir.ExprOp && (e.Op != ir.Add || p.Exprs[e.Args[1]].Kind != ir.ExprConst) {
			weight++
		}
	}
	for i := range p.Stmts {
		switch s := &p.Stmts[i]; s.Kind {
		case ir.StmtStore, ir.StmtIf:
			weight++
		case ir.StmtPrim:
			if p.Calls[s.Index].Prim != ir.PrimTouch {
				weight++
			}
		case ir.StmtSwitch:
			weight += 3 + len(p.Switches[s.Index].Cases)
		case ir.StmtCall, ir.StmtCCall, ir.StmtJump:
			if call := &p.Calls[s.Index]; !call.NeverReturns {
				weight += 3 + len(call.Args)
			}
		}
	}
	const nodesPerInstruction = 12 // whatever it comes to, all of it has to be copied
	f.weight = int32(1 + max(weight, (len(p.Stmts)+len(p.Exprs))/nodesPerInstruction))
}

// allows reports whether callee's statements can stand in the procedure in hand.
func (in *Inliner) allows(callee *ir.Proc, f *facts) bool {
	root := &in.active[0]
	if !f.movable || callee.Checks != root.proc.Checks || callee.Layout != root.proc.Layout && callee.Checks != 0 {
		return false
	}
	// A reserve would make each frame of a recursion larger, and pin the frames of a stack that grows.
	if f.reserved == 0 || root.facts.selfCalls > 0 || callee.Checks != 0 {
		return f.reserved == 0
	}
	return f.reserved <= fewReserved || f.reserved <= mostReserved && root.facts.callers == 0 && !in.plan.graph.AddressTaken(root.proc.Symbol)
}

// constantsIn counts the arguments of a call in p that the callee could be simplified by.
func constantsIn(p *ir.Proc, call *ir.Call) (count int32) {
	for _, arg := range call.Args {
		if kind := p.Exprs[arg].Kind; kind == ir.ExprConst || kind == ir.ExprSymbol {
			count++
		}
	}
	return count
}

// pays reports whether to inline all of callee at a call that passes it so many constants.
func (in *Inliner) pays(callee *ir.Proc, f *facts, inLoop bool, constants int32) bool {
	root := &in.active[0]
	if f.weight > in.budget.left || len(in.active) > deepest || !in.allows(callee, f) {
		return false
	}
	copies := 0
	for i := range in.active {
		if in.active[i].proc == callee {
			copies++
		}
	}
	if copies > 0 || f.selfCalls > 0 {
		return callee == root.proc && copies <= f.recursionDepth() && f.selfCalls > 0
	}
	often := inLoop || root.facts.selfCalls > 0
	switch {
	case f.callers == 1 && (inLoop || in.plan.module.Symbols[callee.Symbol].Static):
		return f.weight <= calledOnceWeight
	case often:
		return f.weight <= inLoopWeight+constants*constantBonus
	}
	return f.weight <= min(straightWeight, in.budget.left-in.budget.forLoops)
}

// partialPays reports whether to inline the fast paths of a callee that is not inlined whole. A recursion takes
// its own base case whatever the budget, since that saves the larger part of its calls.
func (in *Inliner) partialPays(caller *ir.Proc, call *ir.Call, callee *ir.Proc, f *facts) bool {
	if f.fastPaths == nil || callee.Checks != in.active[0].proc.Checks || f.fastPaths.leadsToWhole(caller, call) {
		return false
	}
	return callee == in.active[0].proc && f.weight <= recursiveWeight || f.fastPaths.weight <= in.budget.left-in.budget.forLoops
}

// recursionDepth is how many levels of itself a procedure takes in.
func (f *facts) recursionDepth() (depth int) {
	total, level := f.weight, f.weight
	for ; depth < 3; depth++ {
		level *= min(f.selfCalls, recursiveWeight)
		total += level
		if total > recursiveWeight {
			break
		}
	}
	return depth
}

// guessPays reports whether to test for callee at an indirect call or jump, and inline it. One that
// makes indirect calls of its own would be followed by as many tests again, so it has to be tiny.
func (in *Inliner) guessPays(caller *instance, s ir.Stmt, callee *ir.Proc, f *facts, inLoop bool) bool {
	if f.indirect > 0 && (caller.isTailCall(s) || caller.guessed && f.weight > thunkWeight) {
		return false
	}
	return in.pays(callee, f, inLoop, 0)
}
