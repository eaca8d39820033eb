package primitive

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/round"
)

// C calls an exported procedure with no Cmm stack or register table. So the procedure is split in two: a CEntry
// that obtains those, from the runtime or from a stackPool, and the body, which it calls as Cmm. If there are
// structs, a third procedure between the two puts them together from the scalars in which C passes them.

// BodySuffix ends the name of the body of an exported procedure.
const BodySuffix = ".body"

// export gives body a static name, and returns the C function that takes over its symbol.
func (x *expander) export(body *ir.Proc) *ir.Proc {
	if x.needsNoThread(body) {
		return x.exportDirectly(body)
	}
	signature := body.Export
	b := x.builder(&ir.Proc{Symbol: body.Symbol, Pos: body.Pos, End: body.End, Style: ir.CEntry, Layout: body.Layout})
	body.Export = nil
	if body.Display != "" {
		b.p.Display, body.Display = body.Display, body.Display+BodySuffix
	}
	x.addProc(b.name()+BodySuffix, body)

	convention := newClassifier(x.base.C)
	var args []value
	receive := func(place ir.Place, types ...ir.Type) {
		for _, t := range types {
			args, b.p.ParamPlaces = append(args, b.param(t)), append(b.p.ParamPlaces, place)
		}
	}
	var structs []*passing // for each parameter of body; nil for a scalar
	receiveStruct := func(p passing, types []ir.Type) {
		if p.byAddress() {
			types = []ir.Type{ir.I64}
		}
		receive(p.place, types...)
		structs = append(structs, &p)
	}
	var resultTypes []ir.Type
	if s := signature.Result.Struct; s != nil {
		receiveStruct(convention.result(s), nil)
	} else if signature.Result.Type != ir.Void {
		resultTypes = []ir.Type{signature.Result.Type}
	}
	for _, param := range signature.Params {
		if param.Struct != nil {
			p := convention.argument(param.Struct)
			receiveStruct(p, p.types())
		} else {
			receive(convention.scalar(param.Type), param.Type)
			structs = append(structs, nil)
		}
	}

	callee := body.Symbol
	if hasStruct(signature) {
		adaptor := b.helper(b.name()+".structs", ir.HighLevel)
		adaptor.p.Checks = body.Checks
		var params []value
		for _, arg := range args {
			params = append(params, adaptor.param(b.typeOf(arg)))
		}
		adaptor.assembleStructs(body.Symbol, structs, signature.Result, params)
		callee, resultTypes = adaptor.p.Symbol, adaptor.p.Results
	}
	locals, results := b.results(resultTypes...)
	entry, receipt := b.p, value(0)
	if x.base.Unwinds && b.layout.Enter == "" {
		entry, receipt = b.guardEntry(resultTypes)
	}
	b.asThread(receipt, func() { b.call(b.symbol(callee), args, locals) })
	for i, result := range results {
		results[i] = b.promote(result, signature.Result.Hint)
	}
	b.ret(results...)
	return entry
}

// needsNoThread reports whether an exported procedure only computes, loads and stores. It then has no use for
// a stack or a register table of its own.
func (x *expander) needsNoThread(p *ir.Proc) bool {
	if hasStruct(p.Export) || p.Checks != 0 || x.base.Profiled || x.builder(p).layout.Enter != "" {
		return false
	}
	needsThread := func(s ir.Stmt) bool {
		switch s.Kind {
		case ir.StmtLabel, ir.StmtAssign, ir.StmtStore, ir.StmtGoto, ir.StmtIf, ir.StmtSwitch, ir.StmtPrim, ir.StmtReturn:
			return false
		}
		return true
	}
	showsThread := func(e ir.Expr) bool { return e.Kind == ir.ExprReg || e.Kind == ir.ExprFrameLow }
	return !slices.ContainsFunc(p.Stmts, needsThread) && !slices.ContainsFunc(p.Exprs, showsThread)
}

// exportDirectly makes a raw entry of such a procedure, which is a copy that it may change.
func (x *expander) exportDirectly(p *ir.Proc) *ir.Proc {
	b, signature, convention := x.builder(p), p.Export, newClassifier(x.base.C)
	p.Style, p.Export, p.ParamPlaces = ir.CEntry, nil, nil
	for _, param := range signature.Params {
		p.ParamPlaces = append(p.ParamPlaces, convention.scalar(param.Type))
	}
	for _, s := range p.Stmts {
		if s.Kind == ir.StmtReturn && signature.Result.Type != ir.Void {
			result := b.promote(p.Calls[s.Index].Args[0], signature.Result.Hint)
			p.Calls[s.Index].Args, p.Results = []value{result}, []ir.Type{b.typeOf(result)}
		}
	}
	return p
}

func hasStruct(signature *ir.Export) bool {
	return signature.Result.Struct != nil || slices.ContainsFunc(signature.Params, func(t ir.CType) bool { return t.Struct != nil })
}

// assembleStructs emits a procedure that takes and returns the scalars that C does, and calls body
// with the structs put together on the stack.
func (b *builder) assembleStructs(body ir.SymbolID, structs []*passing, result ir.CType, params []value) {
	size := ir.WordSize // a reserve cannot be empty
	offsets := make([]int, len(structs))
	for i, p := range structs {
		if p != nil && !p.byAddress() {
			offsets[i] = size
			size += round.Up(p.size, ir.WordSize)
		}
	}
	area := b.newLocal(ir.I64)
	b.emit(ir.Stmt{Kind: ir.StmtReserve, Index: int32(area), X: b.word(size / ir.WordSize)})
	args := make([]value, len(structs))
	for i, p := range structs {
		if p == nil || p.byAddress() {
			args[i], params = params[0], params[1:]
			continue
		}
		args[i] = b.offset(b.local(area), offsets[i])
		if i > 0 || result.Struct == nil {
			b.storePieces(args[i], *p, params)
			params = params[len(p.pieces):]
		}
	}
	var locals []ir.LocalID
	var results []value
	if result.Type != ir.Void {
		locals, results = b.results(result.Type)
	}
	b.call(b.symbol(body), args, locals)
	switch {
	case result.Struct == nil:
	case structs[0].byAddress():
		results = args[:1] // SysV returns the address that it was given
	default:
		results = b.holdAll(b.loadPieces(args[0], *structs[0]))
	}
	b.emit(ir.Stmt{Kind: ir.StmtEnd})
	b.ret(results...)
}

// asThread runs the statements that body emits, in a CEntry procedure, as a Cmm thread. No local
// may live across body: the stack is another thread's by the time that this returns. The receipt,
// if there is one, names the stack meanwhile.
func (b *builder) asThread(receipt value, body func()) {
	if b.layout.Enter != "" {
		b.setReg(ir.BaseReg, b.callC(ir.I64, b.hook(b.layout.Enter)))
		b.loadThreadState()
		body()
		b.saveThreadState()
		b.callC(ir.Void, b.hook(b.layout.Leave), b.reg(ir.BaseReg))
		return
	}
	pool := b.stackPool()
	mapping := b.takeStack(pool)
	b.startThread(pool, mapping)
	b.callHook(pool, AdoptHookOffset, b.reg(ir.BaseReg), mapping, b.word(pool.size()), b.reg(ir.MachSp))
	if receipt != 0 {
		b.signReceipt(receipt, mapping)
		b.noteTakeovers(pool, mapping, receipt)
		b.setOwner(pool, mapping, b.reg(ir.MachSp))
	}
	body()
	mapping = b.offset(b.reg(ir.BaseReg), -pool.registerTable())
	if receipt != 0 {
		b.checkTakeovers(pool, mapping, receipt)
		b.voidReceipt(receipt)
		b.setOwner(pool, mapping, b.word(0))
	}
	b.callHook(pool, DisownHookOffset, b.reg(ir.BaseReg))
	b.giveStack(pool, mapping)
}
