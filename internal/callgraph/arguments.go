package callgraph

import (
	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
)

// This file finds what each procedure does with the addresses in its arguments, by a flow-insensitive
// escape analysis: each local gets the set of the arguments that it may be computed from. Callees come
// first, and one in a recursion that has not had its turn is taken to capture everything. Here p is read,
// out is written, and neither is captured:
//
//	next(W_ p, W_ out) { W_[out] = W_[p + 8]; return (); }

// origins is what a value may be computed from. Its low half is an ArgSet.
type origins uint64

const (
	ownFrame  origins = 1 << (32 + iota) // a reserve, or scratch space
	elsewhere                            // a load, a symbol, a register or a result
)

func (o origins) arguments() ArgSet { return ArgSet(o) }

// mayLeadAnywhere reports whether an address is not known to come from arguments or the frame alone.
func (o origins) mayLeadAnywhere() bool { return o == 0 || o&elsewhere != 0 }

// mostRounds keeps the analysis linear. Each round follows values once more round the loops.
const mostRounds = 8

type argumentFlow struct {
	*Summaries
	proc   *ir.Proc
	found  Summary // its arguments, ReadsAnywhere and WritesAnywhere
	locals []origins
	used   []bool // by local, in this round
	stale  bool   // a local has gained an origin after it was used
}

func (t *Summaries) followArguments() {
	const anywhere = ReadsAnywhere | WritesAnywhere
	flow := argumentFlow{Summaries: t}
	for _, proc := range t.graph.BottomUp {
		if !t.graph.IsCalled(proc) || t.isOpaque(int(proc)) || !flow.solve(t.graph.Module.Procs[proc]) {
			continue
		}
		s, found := &t.procs[proc], flow.found
		found.Effects = s.Effects&^anywhere | found.Effects&anywhere
		found.ReadData, found.WrittenData = s.ReadData, s.WrittenData
		found.useCapturedArguments()
		*s = found
	}
}

// solve reports whether it reached a fixed point.
func (f *argumentFlow) solve(p *ir.Proc) bool {
	f.proc, f.found = p, Summary{}
	f.locals = grow.Cleared(f.locals, len(p.Locals))
	number := 0
	for _, param := range p.Params {
		if !p.Locals[param].Type.IsFloatOrVector() {
			f.locals[param] = origins(argument(number))
			number++
		}
	}
	for range mostRounds {
		f.used, f.stale = grow.Cleared(f.used, len(p.Locals)), false
		for i := range p.Stmts {
			f.visit(&p.Stmts[i])
		}
		if !f.stale {
			return true
		}
	}
	return false
}

func (f *argumentFlow) visit(s *ir.Stmt) {
	p := f.proc
	switch s.Kind {
	case ir.StmtAssign:
		f.assign(s.Local(), f.evaluate(s.X))
	case ir.StmtReserve:
		f.assign(s.Local(), ownFrame)
	case ir.StmtSetReg:
		f.found.Captured |= f.evaluate(s.X).arguments()
	case ir.StmtStore:
		if f.labelOf(p, s.X, s.Type) == 0 {
			f.write(f.evaluate(s.X))
		}
		f.found.Captured |= f.evaluate(s.Y).arguments()
	case ir.StmtIf, ir.StmtSwitch:
		f.evaluate(s.X)
	case ir.StmtReturn:
		for _, result := range p.Calls[s.Index].Args {
			f.found.Returned |= f.evaluate(result).arguments()
		}
	case ir.StmtJump:
		call := &p.Calls[s.Index]
		f.found.Returned |= f.call(call, f.ofCall(Target(p, call))).arguments()
	case ir.StmtCall:
		call := &p.Calls[s.Index]
		f.call(call, f.ofCall(Target(p, call)))
	case ir.StmtCCall:
		call := &p.Calls[s.Index]
		f.call(call, f.OfCCall(Target(p, call)))
	case ir.StmtPrim:
		call := &p.Calls[s.Index]
		f.call(call, f.ofPrim(call.Prim))
	}
}

// call returns the origins of the results.
func (f *argumentFlow) call(call *ir.Call, callee *Summary) origins {
	f.found.Effects |= callee.Effects
	f.found.Captured |= f.evaluate(call.Target).arguments()
	results, number := elsewhere, 0
	for _, arg := range call.Args {
		passed := f.evaluate(arg)
		if f.proc.Exprs[arg].Type.IsFloatOrVector() { // which is not followed, and may hold the bits of an address
			f.found.Captured |= passed.arguments()
			continue
		}
		if callee.Read.Has(number) {
			f.read(passed)
		}
		if callee.Written.Has(number) {
			f.write(passed)
		}
		if callee.Captured.Has(number) {
			f.found.Captured |= passed.arguments()
		}
		if callee.Returned.Has(number) {
			results |= passed
		}
		number++
	}
	for _, result := range call.Results {
		f.assign(result, results)
	}
	return results
}

func (f *argumentFlow) assign(local ir.LocalID, from origins) {
	if from&^f.locals[local] != 0 {
		f.locals[local] |= from
		f.stale = f.stale || f.used[local]
	}
}

// evaluate notes the loads in an expression, and returns its origins.
func (f *argumentFlow) evaluate(id ir.ExprID) (from origins) {
	if id == 0 {
		return 0
	}
	switch e := &f.proc.Exprs[id]; e.Kind {
	case ir.ExprConst:
		return 0
	case ir.ExprCScratch:
		return ownFrame
	case ir.ExprLocal:
		f.used[e.Local()] = true
		if e.Type.IsFloatOrVector() { // a float argument is not followed
			return f.locals[e.Local()] | elsewhere
		}
		return f.locals[e.Local()]
	case ir.ExprLoad:
		if f.labelOf(f.proc, e.Args[0], e.Type) == 0 {
			f.read(f.evaluate(e.Args[0]))
		}
	case ir.ExprOp:
		for _, operand := range e.Operands() {
			from |= f.evaluate(operand)
		}
		if e.Op.IsCondition() {
			return 0
		}
		return from
	}
	return elsewhere
}

func (f *argumentFlow) read(address origins) {
	f.found.Read |= address.arguments()
	if address.mayLeadAnywhere() {
		f.found.Effects |= ReadsAnywhere
	}
}

func (f *argumentFlow) write(address origins) {
	f.found.Written |= address.arguments()
	if address.mayLeadAnywhere() {
		f.found.Effects |= WritesAnywhere
	}
}
