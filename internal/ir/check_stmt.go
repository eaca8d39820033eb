package ir

import (
	"cmp"
	"slices"
)

func (c *checker) checkStmt(s *Stmt) {
	p := c.p
	switch s.Kind {
	case StmtAssign:
		local := &p.Locals[s.Local()]
		c.assigned[s.Local()], s.Type = true, local.Type
		if !c.fits(s.X, local.Type) {
			c.cannotAssign(s, local.describe()).notef(local.Pos, "declared here")
		}
		c.checkPointer(local.Signature, s.X)
	case StmtSetReg:
		c.checkSetReg(s)
	case StmtStore:
		c.checkStore(s)
	case StmtIf:
		c.expectInteger(s.X, "a condition")
	case StmtSwitch:
		c.checkSwitch(s, &p.Switches[s.Index])
	case StmtTry:
		c.checkTry(s)
	case StmtReserve:
		c.checkReserve(s)
	default:
		if s.HasCall() {
			c.checkCall(s, &p.Calls[s.Index])
		}
		if s.HasCall() && c.hasVectors {
			c.checkVectorsPassed(s, &p.Calls[s.Index])
		}
	}
}

func (c *checker) cannotAssign(s *Stmt, target string) *problem {
	got := c.p.Exprs[s.X].Type
	return c.errorf(s.Pos, "cannot assign %s to %s, which is %s%s", got, target, s.Type, conversionHint(got, s.Type))
}

func (c *checker) checkSetReg(s *Stmt) {
	r := s.Reg()
	if s.Type != GCPtr || r.Type() != I64 {
		s.Type = r.Type()
	}
	c.seesStack = c.seesStack || r == Sp
	if !c.fits(s.X, s.Type) {
		c.cannotAssign(s, r.Name(s.Type))
	} else if r == MachSp {
		c.errorf(s.Pos, "MachSp cannot be assigned")
	}
}

func (c *checker) checkStore(s *Stmt) {
	c.expectWord(s.X, "an address")
	value := &c.p.Exprs[s.Y]
	want := s.Type
	if !want.IsFloatOrVector() {
		want = Void // a store cuts a word down to its width
		if value.isUntypedInt() {
			value.becomeConst(s.Type.Plain(), value.Bits()&s.Type.Mask(), Typed)
		}
	}
	if got := c.settle(s.Y, want); !compatible(got, s.Type) && (got.IsFloatOrVector() || s.Type.IsFloatOrVector()) {
		c.errorf(s.Pos, "cannot store %s as %s%s", got, s.Type, conversionHint(got, s.Type))
	}
	c.checkPointer(SignatureID(s.Index), s.Y)
}

func (c *checker) checkSwitch(s *Stmt, table *Switch) {
	if table.OnAddress {
		c.expectWord(s.X, "the address of a label")
		return
	}
	t := c.expectInteger(s.X, "the value of a switch")
	if table.HasRange && table.Low > table.High {
		c.errorf(s.Pos, "the range of the switch is empty: %d is above %d", table.Low, table.High)
	}
	for i := range table.Cases {
		if k := &table.Cases[i]; t != Void && t.Signed(k.Value) == int64(k.Value) {
			k.Value &= t.Mask() // a negative case
		}
	}
	byValue := func(a, b Case) int { return cmp.Compare(a.Value, b.Value) }
	if c.p.Layout != nil && c.p.Layout.GHC { // whose runtime lists a value twice in one arm
		slices.SortStableFunc(table.Cases, byValue)
		table.Cases = slices.CompactFunc(table.Cases, func(a, b Case) bool { return a.Value == b.Value && a.Label == b.Label })
	}
	cases := table.Cases
	if !slices.IsSortedFunc(cases, byValue) {
		cases = slices.SortedStableFunc(slices.Values(cases), byValue)
	}
	for i, k := range cases {
		if i > 0 && k.Value == cases[i-1].Value {
			c.errorf(k.Pos, "duplicate case %d", k.Value).notef(cases[i-1].Pos, "the earlier case is here")
		} else if t != Void && k.Value > t.Mask() {
			c.errorf(k.Pos, "case %d does not fit in %s", k.Value, t)
		}
	}
}
