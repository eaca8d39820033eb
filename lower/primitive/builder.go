package primitive

import "github.com/cmmc/cmmc/internal/ir"

// A value is an expression, which is evaluated anew by each statement that uses it.
type value = ir.ExprID

// A builder appends core statements to a procedure.
type builder struct {
	*expander
	p       *ir.Proc
	layout  *ir.Layout
	pos     ir.Pos
	inlined int32
	scope   ir.ScopeID

	isLowLevel  bool                // see ir.Proc.UsesConvention
	stepsFromHp map[ir.LocalID]bool // in a profiled program
	tries       tries
	testsAll    bool // of its divisors and addresses, and not only those in a try
}

func (x *expander) builder(p *ir.Proc) *builder {
	b := &builder{expander: x, p: p, layout: p.Layout, pos: p.Pos}
	if b.layout == nil {
		b.layout = defaultLayout()
	}
	return b
}

// restart returns a builder for a copy of a procedure, which has its locals, labels and expressions, and no statements.
func (x *expander) restart(old *ir.Proc) *builder {
	p := old.Extended()
	p.Stmts, p.Calls = make([]ir.Stmt, 0, len(old.Stmts)+16), make([]ir.Call, 0, len(old.Calls))
	return x.builder(p)
}

// helper starts a static procedure that serves the current statement.
func (b *builder) helper(name string, style ir.Style) *builder {
	p := &ir.Proc{Pos: b.pos, End: b.pos, Style: style, Layout: b.p.Layout}
	b.addProc(name, p)
	return b.builder(p)
}

// standAt gives what is emitted from now on the place of a statement.
func (b *builder) standAt(s *ir.Stmt) { b.pos, b.inlined, b.scope = s.Pos, s.Inlined, s.Scope }

func (b *builder) name() string { return b.m.Symbols[b.p.Symbol].Name }

func (b *builder) typeOf(v value) ir.Type { return b.p.Exprs[v].Type }

func (b *builder) expr(e ir.Expr) value {
	e.Pos = b.pos
	return b.p.AddExpr(e)
}

func (b *builder) constant(t ir.Type, bits uint64) value {
	return b.expr(ir.ConstExpr(t.Plain(), bits&t.Mask()))
}

func (b *builder) word(n int) value { return b.constant(ir.I64, uint64(n)) }

func (b *builder) symbol(id ir.SymbolID) value { return b.expr(ir.SymbolExpr(id)) }

func (b *builder) named(name string) value { return b.symbol(b.global(name, b.pos)) }

func (b *builder) load(t ir.Type, address value) value {
	return b.expr(ir.Expr{Kind: ir.ExprLoad, Type: t, Args: [3]value{address}})
}

// op applies an op that is no conversion.
func (b *builder) op(op ir.Op, operands ...value) value {
	e := ir.Expr{Kind: ir.ExprOp, Op: op, Type: b.typeOf(operands[0]).Plain()}
	if !b.supports(op, e.Type) {
		return b.emulate(op, operands)
	}
	switch {
	case op.IsCondition(), op.CountsOrPacksBits():
		e.Type = ir.I64
	case op == ir.Select:
		e.Type = b.typeOf(operands[1])
		if e.Type != b.typeOf(operands[2]) {
			e.Type = ir.I64
		}
	}
	copy(e.Args[:], operands)
	return b.expr(e)
}

// opConst applies op to v and a constant of v's type.
func (b *builder) opConst(op ir.Op, v value, bits uint64) value {
	return b.op(op, v, b.constant(b.typeOf(v), bits))
}

func (b *builder) offset(address value, n int) value {
	if n == 0 {
		return address
	}
	return b.op(ir.Add, address, b.word(n))
}

func (b *builder) convert(op ir.Op, t ir.Type, v value) value {
	return b.expr(ir.Expr{Kind: ir.ExprOp, Op: op, Type: t, Args: [3]value{v}})
}

// resize cuts the integer v to the width of t, or widens it by extend, which is Zx or Sx.
func (b *builder) resize(extend ir.Op, t ir.Type, v value) value {
	switch from := b.typeOf(v); {
	case from.Size() < t.Size():
		return b.convert(extend, t, v)
	case from.Size() > t.Size():
		return b.convert(ir.Lobits, t, v)
	}
	return v
}

func (b *builder) known(v value) (bits uint64, ok bool) { return b.p.ConstantValue(v) }

func (b *builder) newLocal(t ir.Type) ir.LocalID { return b.p.AddLocal(t, b.pos) }

func (b *builder) local(id ir.LocalID) value { return b.expr(ir.LocalExpr(b.p.Locals[id].Type, id)) }

func (b *builder) param(t ir.Type) value {
	id := b.newLocal(t)
	b.p.Params = append(b.p.Params, id)
	return b.local(id)
}

// results makes a local of each type, and returns them with the values that read them.
func (b *builder) results(types ...ir.Type) ([]ir.LocalID, []value) {
	locals, values := make([]ir.LocalID, len(types)), make([]value, len(types))
	for i, t := range types {
		locals[i] = b.newLocal(t)
		values[i] = b.local(locals[i])
	}
	return locals, values
}

// hold evaluates v now, and returns a value that later statements cannot change.
func (b *builder) hold(v value) value {
	if kind := b.p.Exprs[v].Kind; kind == ir.ExprConst || kind == ir.ExprSymbol {
		return v
	}
	id := b.newLocal(b.typeOf(v))
	b.assign(id, v)
	return b.local(id)
}

func (b *builder) holdAll(values []value) []value {
	held := make([]value, len(values))
	for i, v := range values {
		held[i] = b.hold(v)
	}
	return held
}

func (b *builder) emit(s ir.Stmt) {
	if b.inTry() || b.testsAll {
		b.guardStmt(&s)
	}
	b.append(s)
}

// append is emit without the tests that a try adds.
func (b *builder) append(s ir.Stmt) {
	s.Pos, s.Inlined, s.Scope, s.InTry = b.pos, b.inlined, b.scope, s.InTry || b.inTry()
	b.p.Stmts = append(b.p.Stmts, s)
}

func (b *builder) emitCall(s ir.Stmt, c ir.Call) {
	if b.inTry() || b.testsAll {
		b.guardCall(&s, &c)
	}
	if b.inTry() && s.Kind == ir.StmtCall {
		b.callInTry(c)
	} else {
		b.appendCall(s, c)
	}
}

func (b *builder) appendCall(s ir.Stmt, c ir.Call) {
	s.Index = b.p.AddCall(c)
	b.append(s)
}

func (b *builder) assign(id ir.LocalID, v value) {
	b.emit(ir.Stmt{Kind: ir.StmtAssign, Index: int32(id), X: v})
}

// deliver assigns values to a statement's results, if it names them.
func (b *builder) deliver(results []ir.LocalID, values ...value) {
	for i, id := range results {
		b.assign(id, values[i])
	}
}

func (b *builder) store(address, v value) {
	b.emit(ir.Stmt{Kind: ir.StmtStore, Type: b.typeOf(v), X: address, Y: v})
}

func (b *builder) registerSlot(r ir.Reg) value {
	return b.offset(b.reg(ir.BaseReg), int(b.layout.Registers[r]))
}

func (b *builder) reg(r ir.Reg) value {
	if r.InMemory() {
		return b.load(r.Type().Plain(), b.registerSlot(r))
	}
	return b.expr(ir.RegExpr(r.Type(), r))
}

func (b *builder) setReg(r ir.Reg, v value) {
	if r.InMemory() {
		b.store(b.registerSlot(r), v)
		return
	}
	b.emit(ir.Stmt{Kind: ir.StmtSetReg, Type: r.Type(), Index: int32(r), X: v})
}

func (b *builder) newLabel() ir.LabelID { return b.p.AddLabel(b.pos) }

func (b *builder) place(l ir.LabelID) { b.emit(ir.Stmt{Kind: ir.StmtLabel, Index: int32(l)}) }

func (b *builder) goTo(l ir.LabelID) { b.emit(ir.Stmt{Kind: ir.StmtGoto, Index: int32(l)}) }

func (b *builder) branch(condition value, likely ir.Likelihood, then, otherwise ir.LabelID) {
	b.emit(ir.Stmt{Kind: ir.StmtIf, X: condition, Likely: likely, Index: int32(then), Else: otherwise})
}

// rarely runs the statements that body emits if condition holds.
func (b *builder) rarely(condition value, body func()) {
	then, done := b.newLabel(), b.newLabel()
	b.branch(condition, ir.Unlikely, then, done)
	b.place(then)
	body()
	b.place(done)
}

// repeat runs the statements that body emits, and again while the value that it returns holds.
func (b *builder) repeat(body func() (again value)) {
	top, done := b.newLabel(), b.newLabel()
	b.place(top)
	b.branch(body(), ir.Unlikely, top, done)
	b.place(done)
}

func (b *builder) call(target value, args []value, results []ir.LocalID) {
	b.emitCall(ir.Stmt{Kind: ir.StmtCall}, ir.Call{Target: target, Args: args, Results: results})
}

// ret returns from a procedure that this package made.
func (b *builder) ret(values ...value) {
	b.p.Results = make([]ir.Type, len(values))
	for i, v := range values {
		b.p.Results[i] = b.typeOf(v)
	}
	b.emitCall(ir.Stmt{Kind: ir.StmtReturn}, ir.Call{Args: values})
}

// callC calls a C function, and returns its result unless that is Void.
func (b *builder) callC(result ir.Type, target value, args ...value) value {
	c, values := ir.Call{Target: target, Args: args}, []value{0}
	if result != ir.Void {
		c.Results, values = b.results(result)
	}
	b.emitCall(ir.Stmt{Kind: ir.StmtCCall}, c)
	return values[0]
}

// cFunction is the address of a function of the C library that the current statement needs. Only a
// C function of the program's takes its place.
func (b *builder) cFunction(name string) value {
	if id := b.global(name, b.pos); b.mayBeC(id) {
		return b.symbol(id)
	}
	return b.libraryFunction(name)
}

// libraryFunction is cFunction, except that nothing in the module takes its place.
func (b *builder) libraryFunction(name string) value {
	if id := b.global(name, b.pos); b.m.Symbols[id].Kind == ir.External {
		return b.symbol(id)
	}
	if b.inLibrary[name] == 0 {
		b.inLibrary[name] = b.m.AddSymbol(ir.Symbol{Name: name, Static: true, Pos: b.pos})
	}
	return b.symbol(b.inLibrary[name])
}

// hook is the address of a C function of a runtime's.
func (b *builder) hook(name string) value {
	id := b.global(name, b.pos)
	if !b.mayBeC(id) {
		b.errors.Errorf(b.pos, "this calls the C function %s, but the program gives that name to something else", name)
		b.errors.Notef(b.m.Symbols[id].Pos, "%s is defined here; rename it, or make it static", name)
	}
	return b.symbol(id)
}

func (b *builder) mayBeC(id ir.SymbolID) bool {
	p := b.m.Proc(id)
	return b.m.Symbols[id].Kind == ir.External || p != nil && p.IsCFunction()
}

func (b *builder) prim(prim ir.Prim, args ...value) {
	b.emitCall(ir.Stmt{Kind: ir.StmtPrim}, ir.Call{Prim: prim, Args: args})
}

func (b *builder) atomic(prim ir.Prim, t ir.Type, order ir.Ordering, args ...value) (old value) {
	results, values := b.results(t)
	b.emitCall(ir.Stmt{Kind: ir.StmtPrim, Type: t}, ir.Call{Prim: prim, Order: order, Args: args, Results: results})
	return values[0]
}

func (b *builder) trap(kind ir.Trap) { b.prim(ir.PrimTrap, b.word(int(kind))) }

func (b *builder) cString(text string) value {
	return b.symbol(b.addData("", ir.ROData, ir.WordSize, ir.Item{Kind: ir.ItemBytes, Bytes: text + "\x00"}))
}
