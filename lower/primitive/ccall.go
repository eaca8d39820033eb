package primitive

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/libc"
	"github.com/cmmc/cmmc/internal/round"
)

func isCoreCCall(p *ir.Proc, c *ir.Call) bool {
	return c.Safety == ir.Unsafe && len(c.Structs) == 0 && !c.Errno &&
		!slices.ContainsFunc(c.Args, func(arg value) bool { return p.Exprs[arg].Type.Size() < ir.I32.Size() })
}

func (b *builder) foreignCall(c ir.Call) {
	if b.smallBlockCall(&c) {
		return
	}
	for i, arg := range c.Args {
		hint := ir.NoHint
		if len(c.Hints) != 0 {
			hint = c.Hints[i]
		}
		c.Args[i] = b.promote(arg, hint)
	}
	// An exported procedure that the runtime did not start is no thread of its, to be suspended.
	outsider := b.p.Export != nil && b.layout.Enter == ""
	if c.Safety != ir.Unsafe && b.layout.Suspend != "" && !outsider || b.savesBeforeExit(b.p, &c) {
		b.safeCall(c)
		return
	}
	errno := splitErrno(&c)
	call, finish := b.marshal(c)
	b.emitCCall(call, errno)
	finish()
}

// savesBeforeExit reports whether c is a plain call of exit by a thread. Its handlers may be exported procedures, so
// it starts as a safe call does, but keeps its capability until one is called.
func (x *expander) savesBeforeExit(p *ir.Proc, c *ir.Call) bool {
	target := &p.Exprs[c.Target]
	return p.MayCatch() && p.Layout.Exiting != 0 && target.Kind == ir.ExprSymbol &&
		libc.Is(x.m.Symbols[target.Symbol()].LibraryName(), libc.RunsExitHandlers)
}

// marshal turns c into an unsafe call of scalars. After that call, finish stores a struct result.
func (b *builder) marshal(c ir.Call) (call ir.Call, finish func()) {
	c.Safety, finish = ir.Unsafe, func() {}
	if len(c.Structs) == 0 {
		return c, finish
	}
	call = ir.Call{Target: b.hold(c.Target), Results: c.Results, NeverReturns: c.NeverReturns, ReturnsTwice: c.ReturnsTwice}
	pass := func(place ir.Place, values ...value) {
		for _, v := range values {
			call.Args, call.Places = append(call.Args, v), append(call.Places, place)
		}
	}
	used := 0
	scratch := func(size int) value {
		address := b.offset(b.expr(ir.Expr{Kind: ir.ExprCScratch, Type: ir.I64}), used)
		used += round.Up(size, 16)
		b.p.CScratch = max(b.p.CScratch, used)
		return address
	}
	convention := newClassifier(b.base.C)
	for i, arg := range b.holdAll(c.Args) {
		switch s := c.Structs[i]; {
		case s == nil:
			pass(convention.scalar(b.typeOf(arg)), arg)
		case i == 0 && c.StructResult:
			p := convention.result(s)
			if p.byAddress() {
				// C assumes that nothing else refers to its result, so it gets memory of its own.
				result := scratch(p.size)
				pass(p.place, result)
				finish = func() { b.copyMemory("memcpy", arg, result, b.word(p.size)) }
			} else {
				var pieces []value
				call.Results, pieces = b.results(p.types()...)
				finish = func() { b.storePieces(arg, p, pieces) }
			}
		default:
			if p := convention.argument(s); p.byAddress() {
				copied := scratch(p.size)
				b.copyMemory("memcpy", copied, arg, b.word(p.size))
				pass(p.place, copied)
			} else {
				pass(p.place, b.loadPieces(arg, p)...)
			}
		}
	}
	if c.NeverReturns {
		finish = func() {}
	}
	return call, finish
}

// safeCall makes c from a procedure of its own. Calling that leaves the caller's live locals in a
// frame that a collector can walk.
func (b *builder) safeCall(c ir.Call) {
	stub := b.helper(b.name()+".safe_call", ir.HighLevel)
	var args []value
	forward := func(v value) value {
		if e := b.p.Exprs[v]; e.Kind == ir.ExprConst || e.Kind == ir.ExprSymbol {
			return stub.p.AddExpr(e)
		}
		args = append(args, v)
		return stub.param(b.typeOf(v).Plain())
	}
	inner := c
	inner.Target, inner.Args = forward(c.Target), make([]value, len(c.Args))
	for i, arg := range c.Args {
		inner.Args[i] = forward(arg)
	}
	var types []ir.Type
	for _, id := range c.Results {
		types = append(types, b.p.Locals[id].Type.Plain())
	}
	var results []value
	inner.Results, results = stub.results(types...)
	stub.suspendedCall(inner, results)

	var objects []value
	for _, arg := range args {
		objects = b.holdPointers(objects, arg)
	}
	b.call(b.symbol(stub.p.Symbol), args, c.Results)
	for _, object := range objects { // a pinned one must outlive the collections that run while C uses it
		b.prim(ir.PrimTouch, object)
	}
	if c.NeverReturns {
		b.trap(ir.TrapUnreachable)
	}
}

// holdPointers appends a copy of each gcptr from which v is computed, other than by loading through it.
func (b *builder) holdPointers(list []value, v value) []value {
	e := b.p.Exprs[v]
	if e.Type == ir.GCPtr && e.Kind != ir.ExprReg {
		return append(list, b.hold(v))
	}
	if e.Kind == ir.ExprOp {
		for _, operand := range e.Operands() {
			list = b.holdPointers(list, operand)
		}
	}
	return list
}

// suspendedCall is the body of a safe call's procedure.
func (b *builder) suspendedCall(c ir.Call, results []value) {
	interruptible := b.word(0)
	if c.Safety == ir.Interruptible {
		interruptible = b.word(1)
	}
	errno := splitErrno(&c)
	call, finish := b.marshal(c)
	call.Args = b.holdAll(call.Args)

	// The saved stack must start with the caller's frame, not with arguments that have no table.
	stackArgs := ir.CmmPlacement.StackWordsOfLocals(b.p, b.p.Params) * ir.WordSize
	b.setReg(ir.Sp, b.offset(b.reg(ir.Sp), stackArgs))
	b.saveThreadState()
	if c.Safety == ir.Unsafe {
		b.store(b.tableWord(b.layout.Exiting), b.word(1))
		b.emitCCall(call, errno)
		b.trap(ir.TrapUnreachable)
		return
	}
	token := b.callC(ir.I64, b.hook(b.layout.Suspend), b.reg(ir.BaseReg), interruptible)
	b.emitCCall(call, errno)
	if c.NeverReturns {
		return
	}
	b.setReg(ir.BaseReg, b.callC(ir.I64, b.hook(b.layout.Resume), token))
	b.loadThreadState()
	finish()
	b.setReg(ir.Sp, b.offset(b.reg(ir.Sp), -stackArgs))
	b.ret(results...)
}
