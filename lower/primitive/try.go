package primitive

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
)

// A try leaves no code at its start. Its statements are marked InTry, and so are the frame tables of its calls. A
// throw returns to the newest such call with the thrown word set, so each call is followed by a test:
//
//	try {                          (t) = call f();
//	  (x) = call f();              if (W_[BaseReg + Thrown] != 0) goto landing;
//	} catch (e) { ... }     =>     x = t;
//	                               goto after;
//	                             landing:
//	                               e = W_[BaseReg + Exception]; W_[BaseReg + Thrown] = 0;
//	                               goto handler;
//
// So the later stages see only ordinary branches. Whatever else may throw becomes such a call too: a failed heap
// check, the poll of a loop, and a failed test of a divisor or an address (see try_faults.go).

// try is one that is open.
type try struct {
	exception                ir.LocalID
	landing, caught, handler ir.LabelID
	depth                    int // of the scopes around it
}

// tries is what the builder knows of those of a procedure.
type tries struct {
	open  []try
	depth int // of the open scopes, of any kind

	source *ir.Proc
	placed []int // by label of the source: its statement
	at     int   // the statement in hand
	// The outermost open try has these statements of the source, and these exits.
	start, end int
	exits      []exit
}

// exit is a block outside a try that only goes to a label. Construction may put a poll there.
type exit struct{ from, to ir.LabelID }

func (b *builder) inTry() bool { return len(b.tries.open) > 0 }

func (b *builder) innermostTry() *try { return &b.tries.open[len(b.tries.open)-1] }

func (b *builder) openTry(s *ir.Stmt) {
	t := &b.tries
	if t.placed == nil {
		t.placed = t.source.LabelPlaces()
		b.p.Switches = slices.Clone(b.p.Switches)
	}
	if !b.inTry() {
		t.start, t.end = t.at, ir.EndOfScope(t.source.Stmts, t.at)
	}
	t.open = append(t.open, try{s.Local(), b.newLabel(), b.newLabel(), s.Else, t.depth - 1})
}

// closeScope ends a push, a reserve or a try.
func (b *builder) closeScope(s ir.Stmt) {
	t := &b.tries
	t.depth--
	if !b.inTry() || b.innermostTry().depth != t.depth {
		b.emit(s)
		return
	}
	closed, after := *b.innermostTry(), b.newLabel()
	t.open = t.open[:len(t.open)-1]
	b.goTo(after)

	b.place(closed.landing)
	t.open = append(t.open, closed) // no poll may come while the exception is in the register table
	b.assign(closed.exception, b.load(b.p.Locals[closed.exception].Type, b.tableWord(b.layout.Exception)))
	b.store(b.tableWord(b.layout.Thrown), b.word(0))
	t.open = t.open[:len(t.open)-1]
	b.place(closed.caught)
	b.goTo(closed.handler)

	if !b.inTry() {
		for _, exit := range t.exits {
			b.place(exit.from)
			b.goTo(exit.to)
		}
		t.exits = t.exits[:0]
	}
	b.place(after)
}

func (b *builder) tableWord(offset int32) value { return b.offset(b.reg(ir.BaseReg), int(offset)) }

// branchInTry emits a goto, an if or a switch. Construction adds no polls inside a try, where each needs a test.
// A cycle there has a branch that goes backwards, and any other cycle passes one of the exits.
func (b *builder) branchInTry(s ir.Stmt) {
	t, goesBack := &b.tries, false
	redirect := func(label ir.LabelID) ir.LabelID {
		if label == ir.NoLabel {
			return label
		}
		at := t.placed[label]
		if t.start < at && at < t.end {
			goesBack = goesBack || at < t.at
			return label
		}
		t.exits = append(t.exits, exit{b.newLabel(), label})
		return t.exits[len(t.exits)-1].from
	}
	switch s.Kind {
	case ir.StmtGoto:
		s.Index = int32(redirect(s.Label()))
	case ir.StmtIf:
		s.Index, s.Else = int32(redirect(s.Label())), redirect(s.Else)
	default:
		redirectSwitch(&b.p.Switches[s.Index], redirect)
	}
	if goesBack && b.p.Checks&ir.Preemption != 0 {
		b.emit(ir.Stmt{Kind: ir.StmtPoll})
		b.testThrown()
	}
	b.emit(s)
}

func redirectSwitch(table *ir.Switch, redirect func(ir.LabelID) ir.LabelID) {
	redirected := map[ir.LabelID]ir.LabelID{}
	change := func(label *ir.LabelID) {
		if _, ok := redirected[*label]; !ok {
			redirected[*label] = redirect(*label)
		}
		*label = redirected[*label]
	}
	table.Cases, table.Shares = slices.Clone(table.Cases), slices.Clone(table.Shares)
	for i := range table.Cases {
		change(&table.Cases[i].Label)
	}
	for i := range table.Shares {
		change(&table.Shares[i].Label)
	}
	change(&table.Default)
}

func (b *builder) testThrown() {
	returned := b.newLabel()
	b.branch(b.load(ir.I64, b.tableWord(b.layout.Thrown)), ir.Unlikely, b.innermostTry().landing, returned)
	b.place(returned)
}

// callInTry emits a Cmm call, whose results are assigned only if it returns.
func (b *builder) callInTry(c ir.Call) {
	if b.isThrow(&c) {
		b.throwInPlace(&c)
	}
	types := make([]ir.Type, len(c.Results))
	for i, id := range c.Results {
		types[i] = b.p.Locals[id].Type
	}
	locals, values := b.results(types...)
	results, neverReturns := c.Results, c.NeverReturns
	c.Results, c.NeverReturns = locals, false
	b.appendCall(ir.Stmt{Kind: ir.StmtCall}, c)
	b.testThrown()
	if neverReturns {
		b.trap(ir.TrapUnreachable)
	}
	b.deliver(results, values...)
}

func (b *builder) isThrow(c *ir.Call) bool {
	target := &b.p.Exprs[c.Target]
	if target.Kind != ir.ExprSymbol || len(c.Args) != 1 || b.typeOf(c.Args[0]).Plain() != ir.I64 {
		return false
	}
	symbol := &b.m.Symbols[target.Symbol()]
	return !symbol.Static && symbol.Name == b.layout.Throw
}

// throwInPlace goes straight to the handler, unless the runtime has a trace to record.
func (b *builder) throwInPlace(c *ir.Call) {
	c.Args, c.NeverReturns = b.holdAll(c.Args), true
	traced, untraced := b.newLabel(), b.newLabel()
	b.branch(b.load(ir.I64, b.tableWord(b.layout.TraceDepth)), ir.Unlikely, traced, untraced)
	b.place(untraced)
	b.assign(b.innermostTry().exception, c.Args[0])
	b.goTo(b.innermostTry().caught)
	b.place(traced)
}

// allocateInTry is a heap check that has no loop, and so needs no poll.
func (b *builder) allocateInTry(bytes value) {
	b.setHp(b.op(ir.Add, b.reg(ir.Hp), bytes))
	b.rarely(b.op(ir.GtU, b.reg(ir.Hp), b.reg(ir.HpLim)), func() {
		b.setReg(ir.Hp, b.op(ir.Sub, b.reg(ir.Hp), bytes))
		b.call(b.named(b.layout.Allocator), []value{bytes}, nil)
	})
}
