package ir

import (
	"cmp"

	"github.com/cmmc/cmmc/internal/spelling"
)

// Results are not declared, so they are checked from the places that expect some: each such demand
// goes to the returns of its procedure, and of all that the procedure jumps to. A procedure is
// visited once. All its returns then agree, so a later demand is compared with just one of them.

// demand says that a procedure is expected to return values of some types.
type demand struct {
	pos    Pos
	callee *Proc
	types  []Type
	by     string // who expects them; empty for a call
}

// exit is a return, or a jump through a pointer with a signature.
type exit struct {
	proc *Proc
	stmt *Stmt
}

type resultChecker struct {
	*checker
	facts   []procFacts
	example []exit // by procedure: one of the exits that it reaches
	visited []bool
	pending []int32
	varying map[*Proc]bool // what varies has found
	calls   map[*Proc][]*demand
}

func (c *checker) checkResults(facts []procFacts) {
	r := resultChecker{checker: c, facts: facts, example: make([]exit, len(facts)), visited: make([]bool, len(facts))}
	r.findExamples()
	for _, p := range c.m.Procs {
		if p.Export != nil {
			r.meet(&demand{pos: p.Pos, callee: p, types: p.Export.results(), by: "its declaration"})
		}
	}
	for i := range facts {
		for j := range facts[i].demands {
			r.meet(&facts[i].demands[j])
		}
	}
	for i := range c.demands {
		r.meet(&c.demands[i])
	}
	for i, p := range c.m.Procs {
		r.settleReturns(p, r.example[i])
	}
	for i, p := range c.m.Procs {
		p.Results = nil
		if r.example[i].proc != nil {
			p.Results = r.types(r.example[i])
		}
	}
}

func (r *resultChecker) index(p *Proc) int32 { return r.m.Symbols[p.Symbol].Index }

// follow returns where an exit statement of p leads: to a procedure, to an exit, or to neither.
func (r *resultChecker) follow(p *Proc, stmt int32) (*Proc, exit) {
	r.p = p
	s := &p.Stmts[stmt]
	call := &p.Calls[s.Index]
	if s.Kind == StmtReturn || r.signatureOf(call) != nil {
		return nil, exit{p, s}
	}
	return r.procAt(call.Target), exit{}
}

// findExamples prefers a return with no untyped literal, since it says the most.
func (r *resultChecker) findExamples() {
	jumpers := make([][]int32, len(r.facts))
	for i, p := range r.m.Procs {
		for _, stmt := range r.facts[i].exits {
			if callee, x := r.follow(p, stmt); callee != nil {
				jumpers[r.index(callee)] = append(jumpers[r.index(callee)], int32(i))
			} else if x.proc != nil && (r.example[i].proc == nil || r.example[i].untyped() && !x.untyped()) {
				r.example[i] = x
			}
		}
		if r.example[i].proc != nil {
			r.pending = append(r.pending, int32(i))
		}
	}
	for next := 0; next < len(r.pending); next++ {
		for _, jumper := range jumpers[r.pending[next]] {
			if r.example[jumper].proc == nil {
				r.example[jumper] = r.example[r.pending[next]]
				r.pending = append(r.pending, jumper)
			}
		}
	}
}

func (x exit) call() *Call { return &x.proc.Calls[x.stmt.Index] }

func (x exit) untyped() bool {
	for _, id := range x.call().Args {
		if x.proc.Exprs[id].Literal != Typed {
			return true
		}
	}
	return false
}

func (r *resultChecker) types(x exit) []Type {
	r.p = x.proc
	if x.stmt.Kind != StmtReturn {
		return r.signatureOf(x.call()).Results
	}
	types := make([]Type, len(x.call().Args))
	for i, id := range x.call().Args {
		types[i] = x.proc.Exprs[id].Type
	}
	return types
}

func (r *resultChecker) meet(d *demand) {
	start := r.index(d.callee)
	example := r.example[start]
	if example.proc == nil || len(r.problems) >= MaxErrors {
		return
	}
	if d.by == "" && len(d.types) == 0 {
		if CmmPlacement.StackWordsOfTypes(r.types(example)) > 0 {
			r.errorf(d.pos, "'%s' returns results on the stack, which a call cannot ignore", r.name(d.callee)).
				notef(example.stmt.Pos, "returned here")
		}
		return
	}
	if !r.agrees(d, example) {
		return
	}
	for r.pending = append(r.pending[:0], start); len(r.pending) > 0; {
		i := r.pending[len(r.pending)-1]
		r.pending = r.pending[:len(r.pending)-1]
		if r.visited[i] {
			if r.example[i].proc != nil && !r.agrees(d, r.example[i]) {
				return
			}
			continue
		}
		r.visited[i] = true
		for _, stmt := range r.facts[i].exits {
			if callee, x := r.follow(r.m.Procs[i], stmt); callee != nil {
				r.pending = append(r.pending, r.index(callee))
			} else if x.proc != nil && !r.agrees(d, x) {
				return
			}
		}
	}
}

// settleExit gives the literals of a return the types want, if the whole return can have them.
func (r *resultChecker) settleExit(x exit, want []Type) bool {
	if x.stmt.Kind != StmtReturn {
		return sameTypes(r.types(x), want)
	}
	r.p = x.proc
	args := x.call().Args
	if len(args) != len(want) {
		return false
	}
	for i, id := range args {
		if !r.canSettle(&x.proc.Exprs[id], want[i]) {
			return false
		}
	}
	for i, id := range args {
		r.settle(id, want[i])
	}
	return true
}

func (r *resultChecker) agrees(d *demand, x exit) bool {
	if r.settleExit(x, d.types) || d.by == "" && r.varies(d.callee) {
		return true
	}
	name, by, got := r.name(d.callee), cmp.Or(d.by, "the call"), r.types(x)
	var p *problem
	if len(got) != len(d.types) {
		p = r.errorf(d.pos, "'%s' returns %s, but %s expects %d", name, spelling.Count(len(got), "result"), by, len(d.types))
	} else {
		p = r.errorf(d.pos, "'%s' returns %s, but %s expects %s", name, typeList(got), by, typeList(d.types))
	}
	if x.proc == d.callee {
		p.notef(x.stmt.Pos, "returned here")
	} else {
		p.notef(x.stmt.Pos, "returned here, after a jump to '%s'", r.name(x.proc))
	}
	return false
}

// settleReturns types the literals that no demand reached, like the example where that can be.
func (r *resultChecker) settleReturns(p *Proc, example exit) {
	var want []Type
	for i := range p.Stmts {
		x := exit{p, &p.Stmts[i]}
		if x.stmt.Kind != StmtReturn || !x.untyped() {
			continue
		}
		if want == nil && example.proc != nil {
			want = r.types(example)
		}
		if !r.settleExit(x, want) {
			for _, id := range x.call().Args {
				r.settle(id, Void)
			}
		}
	}
}
