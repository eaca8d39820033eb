package ir

import "github.com/cmmc/cmmc/internal/grow"

type flowScratch struct {
	labels  []placement
	scopes  []scope // the procedure's own comes first
	reached []bool  // by statement
	pending []int32
}

type placement struct {
	placed      bool
	stmt, scope int32
}

// scope is the statements of a push, a reserve or a try.
type scope struct {
	start, end, parent      int32
	pushed, reserved, tried bool // here or further out
	stranded                bool // the innermost pushed frame lies on reserved words
	words                   uint64
}

func (c *checker) checkFlow() {
	c.nestScopes()
	if c.malformed || !c.checkAddressed() {
		return
	}
	sound := true
	for i := range c.p.Stmts {
		s, enough := &c.p.Stmts[i], false
		c.p.EachTarget(s, func(label LabelID) {
			if !enough && !c.checkBranch(int32(i), label) {
				sound, enough = false, c.p.GoesToAddress(s)
			}
		})
	}
	if sound {
		c.checkEnd()
	}
}

// maxAddressEdges bounds the `goto *` statements of a procedure times its addressed labels.
const maxAddressEdges = 1 << 24

// checkAddressed reports whether the addressed labels are fit for following the edges to them.
func (c *checker) checkAddressed() bool {
	p := c.p
	for _, a := range p.Addressed {
		if !c.flow.labels[a.Label].placed {
			c.errorf(c.m.Symbols[a.Symbol].Pos, "this is the address of %s, which is never placed", p.Labels[a.Label].describe())
			return false
		}
	}
	edges := 0
	for i := 0; i < len(p.Stmts) && len(p.Switches) > 0; i++ {
		s := &p.Stmts[i]
		if !p.GoesToAddress(s) {
			continue
		}
		edges += len(p.Addressed)
		switch {
		case edges == 0:
			c.errorf(s.Pos, "'goto *' can only go to a label of '%s', and none has its address taken", c.name(p))
			return false
		case edges > maxAddressEdges:
			c.errorf(s.Pos, "in '%s', the number of 'goto *' times that of labels whose address is taken is more than %d", c.name(p), maxAddressEdges)
			return false
		}
	}
	return true
}

// nestScopes finds the scopes, the places of labels and the exits, and bounds the frame.
func (c *checker) nestScopes() {
	p, f := c.p, &c.flow
	f.labels = grow.Cleared(f.labels, len(p.Labels))
	f.scopes = append(f.scopes[:0], scope{start: -1, end: int32(len(p.Stmts)), words: uint64(len(p.Locals))})
	current, tooBig := int32(0), false
	for i := range p.Stmts {
		s := &p.Stmts[i]
		words := f.scopes[current].words
		if s.HasCall() {
			call := &p.Calls[s.Index]
			words += uint64(len(call.Frame) + len(call.Args))
		}
		if f.scopes[current].tried {
			c.checkInTry(s)
		}
		switch s.Kind {
		case StmtTry:
			inner := f.scopes[current]
			inner.start, inner.parent, inner.tried = int32(i), current, true
			current, f.scopes = int32(len(f.scopes)), append(f.scopes, inner)
		case StmtLabel:
			if at := f.labels[s.Label()]; at.placed {
				c.errorf(s.Pos, "%s is placed twice", p.Labels[s.Label()].describe()).notef(p.Stmts[at.stmt].Pos, "first placed here")
			}
			f.labels[s.Label()] = placement{true, int32(i), current}
		case StmtPush, StmtReserve:
			inner := f.scopes[current]
			if s.Kind == StmtReserve {
				if size := &p.Exprs[s.X]; size.Kind == ExprConst && !size.Type.IsFloat() {
					words += min(size.Bits(), maxFrameSize)
				} else if len(c.problems) == 0 {
					c.checkDynamicReserve(s, inner.pushed)
				}
				inner.reserved = true
			} else {
				inner.pushed, inner.stranded = true, inner.reserved
			}
			if s.Kind == StmtPush && inner.stranded && p.Checks != 0 {
				c.errorf(s.Pos, "a push inside a reserve leaves a stack that the runtime cannot walk").
					notef(p.Stmts[inner.start].Pos, "the enclosing scope begins here")
			}
			inner.start, inner.parent, inner.words = int32(i), current, words
			current, f.scopes = int32(len(f.scopes)), append(f.scopes, inner)
		case StmtEnd:
			c.require(current != 0, s.Pos, "end of scope")
			f.scopes[current].end, current = int32(i), f.scopes[current].parent
		case StmtReturn, StmtJump:
			if f.scopes[current].stranded {
				c.errorf(s.Pos, "this leaves for a frame that was pushed inside a reserve, and so has no caller beneath it")
			}
			if !c.seesStack && !f.scopes[current].pushed && len(p.Calls[s.Index].Frame) == 0 ||
				p.Export != nil && c.leavesExport(s, current) {
				c.exits = append(c.exits, int32(i))
			}
		}
		if words*WordSize > maxFrameSize && !tooBig {
			tooBig = true
			c.errorf(s.Pos, "the frame of '%s' takes more than %d MiB", c.name(p), maxFrameSize>>20)
		}
	}
	c.require(current == 0, p.End, "scope, which has no end")
}

// leavesExport reports whether s gives C its result, whatever the procedure has done with Sp.
func (c *checker) leavesExport(s *Stmt, scope int32) bool {
	return s.Kind == StmtReturn && !c.flow.scopes[scope].pushed
}

func (l *Label) describe() string {
	if l.Name == "" {
		return "a label"
	}
	return "the label '" + l.Name + "'"
}

func (c *checker) checkBranch(from int32, to LabelID) bool {
	at := c.flow.labels[to]
	inner := &c.flow.scopes[at.scope]
	switch label := &c.p.Labels[to]; {
	case !at.placed:
		c.errorf(c.p.Stmts[from].Pos, "branch to %s, which is never placed", label.describe())
	case from <= inner.start || from > inner.end:
		entered := "a push or reserve"
		if c.p.Stmts[inner.start].Kind == StmtTry {
			entered = "a try"
		}
		c.errorf(c.p.Stmts[from].Pos, "branch to %s enters %s", label.describe(), entered).
			notef(c.p.Stmts[inner.start].Pos, "the scope begins here")
	default:
		return true
	}
	return false
}

// leaves reports whether s is a statement after which code generation expects nothing.
func (p *Proc) leaves(s *Stmt) bool {
	return s.IsTransfer() || s.Kind == StmtPrim && p.Calls[s.Index].Prim.NeverReturns()
}

// stops reports whether control is known, or under GHC's runtime presumed, not to pass a call.
func (p *Proc) stops(s *Stmt) bool {
	return s.HasCall() && p.Calls[s.Index].NeverReturns || s.Kind == StmtCCall && p.Layout != nil && p.Layout.GHC
}

// checkEnd refuses a procedure whose end can be reached, and otherwise puts a trap there.
func (c *checker) checkEnd() {
	p := c.p
	if n := len(p.Stmts); n > 0 && p.leaves(&p.Stmts[n-1]) {
		return
	}
	if c.reachesEnd() {
		problem := c.errorf(p.End, "control reaches the end of '%s'; end it with a return or a jump", c.name(p))
		if n := len(p.Stmts); n > 0 && (p.Stmts[n-1].Kind == StmtCall || p.Stmts[n-1].Kind == StmtCCall) {
			problem.notef(p.Stmts[n-1].Pos, "if this call cannot return, put 'never returns' after it")
		}
		return
	}
	kind := ConstExpr(I64, uint64(TrapUnreachable))
	kind.Pos = p.End
	p.Stmts = append(p.Stmts, Stmt{Kind: StmtPrim, Pos: p.End, Index: int32(len(p.Calls))})
	p.Calls = append(p.Calls, Call{Prim: PrimTrap, Args: []ExprID{p.AddExpr(kind)}})
}

// CertainTarget returns where s goes, if it is a test of a constant that holds.
func (p *Proc) CertainTarget(s *Stmt) (label LabelID, certain bool) {
	return s.Label(), s.Kind == StmtIf && p.Exprs[s.X].Kind == ExprConst && p.Exprs[s.X].Bits() != 0
}

func (c *checker) reachesEnd() bool {
	p, f := c.p, &c.flow
	f.reached = grow.Cleared(f.reached, len(p.Stmts))
	branch := func(label LabelID) { f.pending = append(f.pending, f.labels[label].stmt) }
	for f.pending = append(f.pending[:0], 0); len(f.pending) > 0; {
		i := int(f.pending[len(f.pending)-1])
		f.pending = f.pending[:len(f.pending)-1]
		if i == len(p.Stmts) {
			return true
		}
		if f.reached[i] {
			continue
		}
		f.reached[i] = true
		s := &p.Stmts[i]
		switch label, certain := p.CertainTarget(s); {
		case certain:
			branch(label)
		case p.leaves(s):
			p.EachTarget(s, branch)
		case !p.stops(s):
			p.EachTarget(s, branch)
			f.pending = append(f.pending, int32(i+1))
		}
	}
	return false
}
