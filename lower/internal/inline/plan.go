// Package inline replaces calls by their callees' statements, and jumps among them by branches.
//
// It works on the cmm form, which nothing changes, so that procedures are rewritten in parallel
// and in any order. Each may grow only by a budget in proportion to its own size.
package inline

import "github.com/cmmc/cmmc/cmm"

// Sizes are counted in statements plus expressions.
const (
	alwaysSize     = 48  // no larger than the code of a call, once optimised
	inLoopSize     = 260 // where the call runs often
	calledOnceSize = 700
	recursiveSize  = 420 // what a procedure may reach by taking in copies of itself

	// A procedure may grow by its own size, plus its share of what a module may, within limits.
	moduleBudget = 300_000
	mostShare    = 900
	// Of that, calls that are in no loop may use no more than this beyond its own size.
	straightShare = 120
	deepest       = 12
)

// Plan is what every rewrite needs to know about the whole module.
type Plan struct {
	module  *cmm.Module
	procs   []facts
	edges   []edge
	escapes []bool // by symbol
	lacks   func(cmm.Op, cmm.Type) bool
}

type facts struct {
	size      int32
	callers   int32 // call sites in other procedures
	selfCalls int32
	guard     int      // see guardLength
	gathers   cmm.Op   // see accumulate.go
	result    cmm.Type // if it gathers
	callsMath bool
	open      bool // it calls what is not known, or puts a word on a frame
	usesStack bool // for its parameters, its results or the arguments of a jump
	hasCalls  bool // or jumps, to a known procedure
	// A plain procedure has no view of its stack or its argument registers, so its frame is free to
	// change. A movable one can also do without a frame of its own.
	plain, movable bool
}

// NewPlan surveys m, for a target that lacks the given operations.
func NewPlan(m *cmm.Module, lacks func(cmm.Op, cmm.Type) bool) *Plan {
	plan := &Plan{module: m, lacks: lacks, procs: make([]facts, len(m.Procs))}
	mentions := make([]int32, len(m.Symbols))
	for i := range m.Procs {
		plan.survey(int32(i), mentions)
	}
	plan.findEscapes(mentions)
	return plan
}

func seesFrame(r cmm.Reg) bool { return r == cmm.Sp || r == cmm.MachSp || r >= cmm.R1 }

// survey also counts the mentions of each symbol that are not the target of a call.
func (plan *Plan) survey(index int32, mentions []int32) {
	p, f := plan.module.Procs[index], &plan.procs[index]
	f.usesStack = overflows(len(p.Params), func(i int) cmm.Type { return p.Locals[p.Params[i]].Type })
	passesOnStack := func(call *cmm.Call) bool {
		return overflows(len(call.Args), func(i int) cmm.Type { return p.Exprs[call.Args[i]].Type })
	}
	f.size = int32(len(p.Stmts) + len(p.Exprs))
	discount := int32(0)
	f.plain = p.Style == cmm.HighLevel
	f.movable = len(p.Fields) == 0 && p.CScratch == 0
	for i := range p.Exprs {
		switch e := &p.Exprs[i]; e.Kind {
		case cmm.ExprSymbol:
			mentions[e.Symbol()]++
		case cmm.ExprReg:
			f.plain = f.plain && !seesFrame(e.Reg())
		case cmm.ExprFrameLow:
			f.movable = false
		}
	}
	for i := range p.Stmts {
		discount += fillerSize(p, i)
		switch s := &p.Stmts[i]; s.Kind {
		case cmm.StmtRawJump:
			f.plain = false
		case cmm.StmtSetReg:
			f.plain = f.plain && !seesFrame(s.Reg())
		case cmm.StmtCCall:
			f.callsMath = f.callsMath || plan.mathOp(p, &p.Calls[s.Index]) != cmm.NoOp
		case cmm.StmtPush, cmm.StmtReserve:
			f.movable = false
		case cmm.StmtReturn:
			f.usesStack = f.usesStack || passesOnStack(&p.Calls[s.Index])
		case cmm.StmtCall, cmm.StmtJump:
			call := &p.Calls[s.Index]
			f.movable = f.movable && len(call.Frame) == 0
			f.usesStack = f.usesStack || s.Kind == cmm.StmtJump && passesOnStack(call)
			callee, calleeFacts := plan.callee(p, call)
			if f.open = f.open || callee == nil || call.Word != 0; callee == nil {
				continue
			}
			if f.hasCalls = true; callee != p {
				calleeFacts.callers++
			} else if s.Kind == cmm.StmtCall {
				f.selfCalls++
			}
			mentions[callee.Symbol]--
			plan.edges = append(plan.edges, edge{index, plan.module.Symbols[callee.Symbol].Index, s.Kind == cmm.StmtJump})
		}
	}
	f.size -= min(discount, f.size*3/4) // filler still has to be copied
	if f.movable = f.movable && f.plain; f.selfCalls > 0 {
		f.guard = guardLength(p)
		plan.findAccumulation(p, f)
	}
}

// fillerSize is the size of statement i if it adds nothing to the code that runs, and otherwise 0.
// Front ends make much of that: a temporary for each operation, and a way out for each check.
func fillerSize(p *cmm.Proc, i int) int32 {
	switch s := &p.Stmts[i]; s.Kind {
	case cmm.StmtAssign:
		if p.Locals[s.Index].Name == "" {
			return 2 // and one use
		}
	case cmm.StmtGoto:
		if i+1 < len(p.Stmts) && p.Stmts[i+1].Kind == cmm.StmtLabel && p.Stmts[i+1].Label() == s.Label() {
			return 2
		}
	case cmm.StmtCall:
		if call := &p.Calls[s.Index]; call.NeverReturns {
			return int32(4 + len(call.Args)) // with its target, and the labels around it
		}
	}
	return 0
}

// guardLength counts the statements with which p starts, if they change nothing and may return: the
// base case of a recursion. It is 0 if there are none, or too many.
func guardLength(p *cmm.Proc) (length int) {
	const longest = 12
	for i, counted := 0, 0; i < len(p.Stmts) && counted < longest; i++ {
		if fillerSize(p, i) > 0 {
			continue
		}
		switch s := &p.Stmts[i]; s.Kind {
		case cmm.StmtReturn:
			length = i + 1
		case cmm.StmtLabel:
		case cmm.StmtAssign, cmm.StmtGoto, cmm.StmtIf:
			counted++
		default:
			return length
		}
	}
	return length
}

// callee returns the procedure that a call in p names, or nil.
func (plan *Plan) callee(p *cmm.Proc, call *cmm.Call) (*cmm.Proc, *facts) {
	if target := &p.Exprs[call.Target]; target.Kind == cmm.ExprSymbol {
		if symbol := &plan.module.Symbols[target.Symbol()]; symbol.Kind == cmm.ProcSymbol {
			return plan.module.Procs[symbol.Index], &plan.procs[symbol.Index]
		}
	}
	return nil, nil
}

func (plan *Plan) factsOf(p *cmm.Proc) *facts {
	return &plan.procs[plan.module.Symbols[p.Symbol].Index]
}

// recursionDepth is how many levels of itself a procedure takes in.
func (f *facts) recursionDepth() (depth int) {
	total, level := f.size, f.size
	for ; depth < 3; depth++ {
		level *= min(f.selfCalls, recursiveSize)
		if total += level; total > recursiveSize {
			break
		}
	}
	return depth
}

// fits reports whether values can be assigned to the locals of another procedure as they are.
func fits(from *cmm.Proc, values []cmm.ExprID, to *cmm.Proc, locals []cmm.LocalID) bool {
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
func returnsFit(callee, caller *cmm.Proc, results []cmm.LocalID) bool {
	for i := range callee.Stmts {
		if s := &callee.Stmts[i]; s.Kind == cmm.StmtReturn && !fits(callee, callee.Calls[s.Index].Args, caller, results) {
			return false
		}
	}
	return true
}
