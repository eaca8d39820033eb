package ir

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/cmmc/cmmc/internal/libc"
	"github.com/cmmc/cmmc/internal/spelling"
)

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
	if s.Kind == StmtCCall {
		c.checkLibraryCall(s, call)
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
				spelling.Count(len(owner.Fields)-1, "field"), len(rest)-1).notef(owner.Pos, "defined here")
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
func (c *checker) procAt(id ExprID) *Proc { return c.m.procNamedBy(c.p, id) }

func (m *Module) procNamedBy(p *Proc, id ExprID) *Proc {
	if e := &p.Exprs[id]; e.Kind == ExprSymbol {
		return m.Proc(e.Symbol())
	}
	return nil
}

// checkIsCode refuses data as the target of a call or jump.
func (c *checker) checkIsCode(id SymbolID, pos Pos) {
	switch s := &c.m.Symbols[id]; {
	case s.Kind == LabelSymbol:
		c.errorf(pos, "a label is not a procedure; only 'goto *' can go to its address")
	case s.Kind == DataSymbol && c.m.Data[s.Index].Section != Text:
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
	case callee != nil && callee.IsCFunction():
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

func (c *checker) checkArguments(s *Stmt, call *Call, callee *Proc) {
	name := c.name(callee)
	if len(call.Args) != len(callee.Params) {
		c.errorf(s.Pos, "'%s' takes %s, but is given %d", name, spelling.Count(len(callee.Params), "argument"), len(call.Args)).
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
	if target := &c.p.Exprs[call.Target]; target.Kind == ExprSymbol {
		symbol := &c.m.Symbols[target.Symbol()]
		call.NeverReturns = call.NeverReturns || symbol.Kind == External && libc.Is(symbol.Name, libc.NeverReturns)
	}
	for i, t := range call.Structs {
		if t != nil {
			c.expectWord(call.Args[i], "the address of a struct")
		}
	}
	if len(call.OwnResults()) > 1 {
		c.errorf(s.Pos, `a C function has at most one result; to get errno too, write (result, "errno" error)`)
	}
	if call.Errno {
		if local := &c.p.Locals[call.Results[len(call.Results)-1]]; local.Type != I32 && local.Type != I64 {
			c.errorf(s.Pos, "errno needs a CInt or a word, and %s is %s", local.describe(), local.Type)
		}
	}
	switch callee := c.procAt(call.Target); {
	case callee == nil:
	case callee.IsCFunction():
		c.checkArguments(s, call, callee)
		if callee.Export != nil && len(call.OwnResults()) <= 1 {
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

// checkResultLocals compares the variables that receive results, if there are any, with types.
func (c *checker) checkResultLocals(s *Stmt, call *Call, giver string, types []Type) *problem {
	results := call.OwnResults()
	if len(results) != 0 && len(results) != len(types) {
		return c.errorf(s.Pos, "%s gives %s, not %d", giver, spelling.Count(len(types), "result"), len(results))
	}
	for i, id := range results {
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
	c.seesStack = c.seesStack || call.Prim.SetsSp()
	if call.Prim.MixesWords() {
		c.admitWords(&signature, s.Type, call)
	}
	c.checkResultLocals(s, call, name, signature.Results)
	given, most := len(call.Args), len(signature.Args)
	if least := most - signature.Optional; given < least {
		c.errorf(s.Pos, "%s needs %s, but is given %d", name, spelling.Count(least, "argument"), given)
		return
	} else if given > most {
		c.errorf(s.Pos, "%s takes %s, but is given %d", name, spelling.Count(most, "argument"), given)
		return
	}
	if call.Prim.StoresLanes() {
		c.checkVectorStore(call, name)
		return
	}
	for i, id := range call.Args {
		if want := signature.Args[i]; want == Void {
			c.expectInteger(id, "this argument")
		} else if !c.fits(id, want) {
			c.mismatch(id, want, "argument %d of %s", i+1, name)
		}
	}
	if call.Prim == PrimCheckNew {
		c.checkNew(call)
	}
	if signature.ConstantLast && given == most {
		last := call.Args[most-1]
		if value, ok := c.constant(last); !ok || value > signature.Max {
			c.errorf(c.p.Exprs[last].Pos, "the last argument of %s must be a constant from 0 to %d", name, signature.Max)
		}
	}
}

// admitWords changes the signature of a primitive that MixesWords to the widths that a call has chosen.
func (c *checker) admitWords(signature *PrimSignature, width Type, call *Call) {
	for i, id := range call.Args[:min(len(call.Args), len(signature.Args))] {
		arg := &c.p.Exprs[id]
		isStored := call.Prim == PrimAtomicStore && i == 1 // like any store, it takes an integer of any width
		if arg.Literal == Typed && (arg.Type == I64 || isStored && slices.Contains(integers, arg.Type)) {
			signature.Args[i] = arg.Type
		}
	}
	if len(call.Results) == 1 && len(signature.Results) == 1 {
		if t := c.p.Locals[call.Results[0]].Type; t == I64 || t == width {
			signature.Results[0] = t
		}
	}
}

func (c *checker) checkReturn(s *Stmt, call *Call) {
	if c.p.Style == CEntry && len(call.Args) > 1 {
		c.errorf(s.Pos, "a C function has at most one result")
	}
}
