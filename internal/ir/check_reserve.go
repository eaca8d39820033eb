package ir

import "slices"

func (c *checker) checkReserve(s *Stmt) {
	p := c.p
	c.assigned[s.Local()] = true
	local := &p.Locals[s.Local()]
	if local.Type.Plain() != I64 {
		c.errorf(s.Pos, "%s is %s, and cannot hold an address", local.describe(), local.Type)
	}
	if s.Y != 0 {
		c.expectInteger(s.Y, "an alignment")
		align, known := c.constant(s.Y)
		if !known || align == 0 || align&(align-1) != 0 || align > MaxAlignment {
			c.errorf(s.Pos, "alignment must be a power of two from 1 to %d", MaxAlignment)
		}
	}
	size := c.expectInteger(s.X, "the size of a reserve")
	if _, known := c.constant(s.X); known || size == Void {
		return
	}
	const dynamic = "a reserve whose size is not a constant"
	switch {
	case size.Plain() != I64:
		c.errorf(s.Pos, "%s needs a word for that size, and this is a %s", dynamic, size)
	case local.Type == GCPtr:
		c.errorf(s.Pos, "%s needs a plain word for its address, and %s is a gcptr", dynamic, local.describe())
	case p.Layout.IsThreads() && p.Checks&StackCheck == 0:
		c.errorf(s.Pos, "%s needs a procedure with checks(stack)", dynamic)
	case !p.Layout.IsThreads() && (p.Checks != 0 || p.Layout != nil && p.Layout.GHC):
		c.errorf(s.Pos, "%s needs the stack of a plain program or of Threads.h", dynamic)
	}
}

// checkDynamicReserve is for one that stands in a procedure whose statements are well formed.
func (c *checker) checkDynamicReserve(s *Stmt, inPush bool) {
	p := c.p
	jumpsRaw := func(s Stmt) bool { return s.Kind == StmtRawJump }
	if inPush || p.Style != HighLevel || len(p.Fields) > 0 || c.seesStack || slices.ContainsFunc(p.Stmts, jumpsRaw) {
		c.errorf(s.Pos, "a reserve whose size is not a constant cannot stand in a push, or in a procedure that sees its stack")
	}
}
