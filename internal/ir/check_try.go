package ir

import "slices"

// checkTry checks the statement that opens one.
func (c *checker) checkTry(s *Stmt) {
	p := c.p
	c.assigned[s.Local()] = true
	switch local := &p.Locals[s.Local()]; {
	case !p.MayCatch():
		c.errorf(s.Pos, "a try needs a procedure that has parameters and the stack checks of Threads.h")
	case p.UsesConvention():
		c.errorf(s.Pos, "a procedure with a try cannot name Sp or an argument register, nor jump without arguments")
	case local.Type.Plain() != I64:
		c.errorf(s.Pos, "an exception is a gcptr or a word, and %s is %s", local.describe(), local.Type)
	}
}

// checkInTry refuses the statements that a try cannot guard.
func (c *checker) checkInTry(s *Stmt) {
	switch {
	case s.Kind == StmtJump:
		c.errorf(s.Pos, "a jump would leave the handler of this try behind; write a call")
	case s.Kind == StmtSetReg && s.Reg() == Hp:
		c.errorf(s.Pos, "Hp cannot be assigned inside a try; allocate with GC_NEW or HP_CHK_GEN")
	case c.p.GoesToAddress(s):
		c.errorf(s.Pos, "'goto *' cannot stand inside a try; give its loop a procedure of its own")
	}
}

// MayCatch reports whether p runs on a stack that a throw can walk.
func (p *Proc) MayCatch() bool {
	return p.HasChecks() && p.Checks&StackCheck != 0 && p.Layout.Throw != ""
}

// UsesConvention reports whether p can tell where its arguments and its frame are.
func (p *Proc) UsesConvention() bool {
	isConventional := func(r Reg) bool { return r == Sp || r.IsArg() }
	return p.Style != HighLevel ||
		slices.ContainsFunc(p.Exprs, func(e Expr) bool { return e.Kind == ExprReg && isConventional(e.Reg()) }) ||
		slices.ContainsFunc(p.Stmts, func(s Stmt) bool {
			return s.Kind == StmtRawJump || s.Kind == StmtSetReg && isConventional(s.Reg())
		})
}
