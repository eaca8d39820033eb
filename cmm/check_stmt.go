package cmm

import (
	"cmp"
	"reflect"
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
	case StmtReserve:
		c.assigned[s.Local()] = true
		if local := &p.Locals[s.Local()]; local.Type.Plain() != I64 {
			c.errorf(s.Pos, "%s is %s, and cannot hold an address", local.describe(), local.Type)
		}
		if c.expectInteger(s.X, "the size of a reserve") != Void {
			if _, ok := c.constant(s.X); !ok {
				c.errorf(p.Exprs[s.X].Pos, "the size of a reserve must be a constant")
			}
		}
	default:
		if s.HasCall() {
			c.checkCall(s, &p.Calls[s.Index])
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
	if !want.IsFloat() {
		want = Void // a store cuts a word down to its width
		if value.isUntypedInt() {
			value.becomeConst(s.Type.Plain(), value.Bits()&s.Type.Mask(), Typed)
		}
	}
	if got := c.settle(s.Y, want); !compatible(got, s.Type) && (got.IsFloat() || s.Type.IsFloat()) {
		c.errorf(s.Pos, "cannot store %s as %s%s", got, s.Type, conversionHint(got, s.Type))
	}
	c.checkPointer(SignatureID(s.Index), s.Y)
}

func (c *checker) checkSwitch(s *Stmt, table *Switch) {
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

func (c *checker) checkCall(s *Stmt, call *Call) {
	for _, id := range call.Results {
		c.assigned[id] = true
	}
	c.checkFrames(call.Frame)
	if call.Target != 0 {
		c.expectWord(call.Target, "the address of code")
	}
	switch s.Kind {
	case StmtCall, StmtJump, StmtRawJump:
		c.checkTransfer(s, call)
	case StmtCCall:
		c.checkCCall(s, call)
	case StmtPrim:
		c.checkPrim(s, call)
	case StmtReturn:
		c.checkReturn(s, call)
		return // its literals wait for the types that callers expect
	}
	for _, id := range call.Args {
		c.settle(id, Void)
	}
}

// checkFrames compares pushed words with the fields of the high-level frames that they name.
func (c *checker) checkFrames(words []ExprID) {
	for rest := words; len(rest) > 0; {
		owner := c.procAt(rest[0])
		if owner == nil || len(owner.Fields) == 0 {
			break
		}
		if len(rest) < len(owner.Fields) {
			c.errorf(c.p.Exprs[rest[0]].Pos, "the frame of '%s' has %s, but is given %d", c.name(owner),
				count(len(owner.Fields)-1, "field"), len(rest)-1).notef(owner.Pos, "defined here")
			break
		}
		for i, id := range owner.Fields[1:] {
			if field := &owner.Locals[id]; !c.fits(rest[1+i], field.Type) {
				c.mismatch(rest[1+i], field.Type, "field %d of '%s'", i+1, c.name(owner)).notef(field.Pos, "declared here")
			}
		}
		rest = rest[len(owner.Fields):]
	}
	for _, id := range words {
		c.settle(id, Void)
	}
}

// procAt returns the procedure of this module that an expression names, or nil.
func (c *checker) procAt(id ExprID) *Proc {
	if e := &c.p.Exprs[id]; e.Kind == ExprSymbol {
		return c.m.Proc(e.Symbol())
	}
	return nil
}

func (p *Proc) isCFunction() bool { return p.Style == CEntry || p.Export != nil }

// checkIsCode refuses data as the target of a call or jump.
func (c *checker) checkIsCode(id SymbolID, pos Pos) {
	if s := &c.m.Symbols[id]; s.Kind == DataSymbol && c.m.Data[s.Index].Section != Text {
		c.errorf(pos, "'%s' is data, not a procedure", cmp.Or(s.Name, "a string")).notef(s.Pos, "defined here")
	}
}

func (c *checker) checkTarget(call *Call) {
	if target := &c.p.Exprs[call.Target]; target.Kind == ExprSymbol {
		c.checkIsCode(target.Symbol(), target.Pos)
	}
}

func (c *checker) checkTransfer(s *Stmt, call *Call) {
	c.checkTarget(call)
	if call.Word != 0 {
		c.expectWord(call.Word, "the word of a call")
		if _, ok := c.constant(call.Word); !ok && c.p.Exprs[call.Word].Kind != ExprSymbol {
			c.errorf(c.p.Exprs[call.Word].Pos, "the word of a call must be a constant or a symbol")
		}
	}
	callee, signature := c.procAt(call.Target), c.signatureOf(call)
	switch {
	case callee != nil && callee.isCFunction():
		c.errorf(s.Pos, `'%s' is a C function; call it with foreign "C"`, c.name(callee)).notef(callee.Pos, "defined here")
	case s.Kind == StmtRawJump:
	case signature != nil:
		c.checkCallThrough(signature, s, call)
	case callee != nil:
		if callee.Style == HighLevel {
			c.checkArguments(s, call, callee)
		}
		if s.Kind == StmtCall {
			if c.demands == nil {
				c.demands = make([]demand, 0, len(c.p.Calls))
			}
			c.demands = append(c.demands, demand{pos: s.Pos, callee: callee, types: c.p.localTypes(call.Results)})
		}
	}
}

func (p *Proc) localTypes(ids []LocalID) []Type {
	types := make([]Type, len(ids))
	for i, id := range ids {
		types[i] = p.Locals[id].Type
	}
	return types
}

func (c *checker) checkArguments(s *Stmt, call *Call, callee *Proc) {
	name := c.name(callee)
	if len(call.Args) != len(callee.Params) {
		c.errorf(s.Pos, "'%s' takes %s, but is given %d", name, count(len(callee.Params), "argument"), len(call.Args)).
			notef(callee.Pos, "'%s' is defined here", name)
		return
	}
	for i, id := range call.Args {
		param := &callee.Locals[callee.Params[i]]
		if !c.fits(id, param.Type) {
			c.mismatch(id, param.Type, "argument %d of '%s'", i+1, name).notef(param.Pos, "the parameter is declared here")
		}
		c.checkPointer(param.Signature, id)
	}
}

func (c *checker) checkCCall(s *Stmt, call *Call) {
	c.checkTarget(call)
	for i, t := range call.Structs {
		if t != nil {
			c.expectWord(call.Args[i], "the address of a struct")
		}
	}
	if len(call.Results) > 1 {
		c.errorf(s.Pos, "a C function has at most one result")
	}
	switch callee := c.procAt(call.Target); {
	case callee == nil:
	case callee.isCFunction():
		c.checkArguments(s, call, callee)
		if callee.Export != nil && len(call.Results) <= 1 {
			c.checkCallOfExport(s, call, callee).notef(callee.Pos, "defined here")
		}
	default:
		c.errorf(s.Pos, "'%s' is a Cmm procedure, not a C function; use 'call'", c.name(callee)).notef(callee.Pos, "defined here")
	}
}

func (c *checker) checkCallOfExport(s *Stmt, call *Call, callee *Proc) *problem {
	x, name := callee.Export, "'"+c.name(callee)+"'"
	given := make([]*CStruct, len(call.Args))
	copy(given, call.Structs)
	same := func(t CType, s *CStruct) bool { return reflect.DeepEqual(t.Struct, s) }
	if call.StructResult != (x.Result.Struct != nil) || !slices.EqualFunc(x.passed(), given, same) {
		return c.errorf(s.Pos, "the structs of this call are not those of %s", name)
	}
	return c.checkResultLocals(s, call, name, x.results())
}

func (x *Export) results() []Type {
	if x.Result.Type == Void {
		return []Type{}
	}
	return []Type{x.Result.Type}
}

// checkResultLocals compares the variables that receive results, if there are any, with types.
func (c *checker) checkResultLocals(s *Stmt, call *Call, giver string, types []Type) *problem {
	if len(call.Results) != 0 && len(call.Results) != len(types) {
		return c.errorf(s.Pos, "%s gives %s, not %d", giver, count(len(types), "result"), len(call.Results))
	}
	for i, id := range call.Results {
		if local := &c.p.Locals[id]; !compatible(local.Type, types[i]) {
			return c.errorf(s.Pos, "result %d of %s is %s, but %s is %s", i+1, giver, types[i], local.describe(), local.Type)
		}
	}
	return new(problem)
}

func (c *checker) checkPrim(s *Stmt, call *Call) {
	prim := Primitive{call.Prim, s.Type, call.Order}
	name, signature := prim.String(), prim.Signature()
	if !call.Prim.IsMacro() {
		name = "%" + name
	}
	c.seesStack = c.seesStack || call.Prim == PrimLoadThreadState
	c.checkResultLocals(s, call, name, signature.Results)
	given, most := len(call.Args), len(signature.Args)
	if least := most - signature.Optional; given < least {
		c.errorf(s.Pos, "%s needs %s, but is given %d", name, count(least, "argument"), given)
		return
	} else if given > most {
		c.errorf(s.Pos, "%s takes %s, but is given %d", name, count(most, "argument"), given)
		return
	}
	for i, id := range call.Args {
		if want := signature.Args[i]; want == Void {
			c.expectInteger(id, "this argument")
		} else if !c.fits(id, want) {
			c.mismatch(id, want, "argument %d of %s", i+1, name)
		}
	}
	if signature.ConstantLast && given == most {
		last := call.Args[most-1]
		if value, ok := c.constant(last); !ok || value > signature.Max {
			c.errorf(c.p.Exprs[last].Pos, "the last argument of %s must be a constant from 0 to %d", name, signature.Max)
		}
	}
}

func (c *checker) checkReturn(s *Stmt, call *Call) {
	if c.p.Style == CEntry && len(call.Args) > 1 {
		c.errorf(s.Pos, "a C function has at most one result")
	}
}
