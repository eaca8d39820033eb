package primitive

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
)

// A signal handler can leave a procedure that has faulted, but cannot enter one of its handlers, since it does not
// know where the locals are. So a try tests its divisors and addresses itself. If a test fails, the runtime
// throws. If the program has not asked for that, the runtime returns, and the fault happens after all.

func (x *expander) testsAllFaults(p *ir.Proc) bool {
	return x.base.TestsFaults && p.MayCatch() && !p.UsesConvention()
}

// guardStmt emits the tests for a statement that has no Call.
func (b *builder) guardStmt(s *ir.Stmt) {
	s.X = b.guardExpr(s.X)
	if s.Kind == ir.StmtStore {
		s.Y = b.guardExpr(s.Y)
		s.X = b.guardAddress(s.X)
	}
}

// guardCall emits the tests for the operands of a call.
func (b *builder) guardCall(s *ir.Stmt, c *ir.Call) {
	c.Frame, c.Args = slices.Clone(c.Frame), slices.Clone(c.Args)
	for _, list := range [...][]value{c.Args, c.Frame} {
		for i := range list {
			list[i] = b.guardExpr(list[i])
		}
	}
	c.Target = b.guardExpr(c.Target)
	if s.Kind == ir.StmtPrim && c.Prim.IsAtomic() {
		c.Args[0] = b.guardAddress(c.Args[0])
	}
}

// guardExpr emits the tests for an expression, and returns one that can no longer fail them.
func (b *builder) guardExpr(id value) value {
	e := b.p.Exprs[id]
	before, operands := e.Args, e.Operands()
	for i, operand := range operands {
		operands[i] = b.guardExpr(operand)
	}
	switch last := len(operands) - 1; {
	case e.Kind == ir.ExprLoad:
		operands[0] = b.guardAddress(operands[0])
	case e.Kind == ir.ExprOp && e.Op.IsDivision():
		operands[last] = b.guardDivisor(operands[last])
	}
	if e.Args == before {
		return id
	}
	return b.p.AddExpr(e)
}

func (b *builder) guardDivisor(divisor value) value {
	if bits, ok := b.known(divisor); ok && bits != 0 {
		return divisor
	}
	divisor = b.holdGuarded(divisor)
	b.rarely(b.opConst(ir.Eq, divisor, 0), func() {
		b.raiseFault(ir.FaultDivision, b.word(0))
		b.trap(ir.TrapDivideByZero)
	})
	return divisor
}

// guardAddress tests a pointer without the offset of its field, so that one test serves all the fields of an object.
func (b *builder) guardAddress(address value) value {
	base, offset := b.splitOffset(address)
	if b.isNeverNull(base) {
		return address
	}
	base = b.holdGuarded(base)
	address = b.offset(base, offset)
	b.rarely(b.opConst(ir.LtU, b.offset(base, ir.NullPageSize), 3*ir.NullPageSize), func() {
		access := ir.Call{Prim: ir.PrimAtomicLoad, Order: ir.Relaxed, Args: []value{b.raiseFault(ir.FaultNullAccess, address)}}
		b.appendCall(ir.Stmt{Kind: ir.StmtPrim, Type: ir.I8}, access)
		b.trap(ir.TrapUnreachable)
	})
	return address
}

// splitOffset takes small constants out of a sum.
func (b *builder) splitOffset(address value) (base value, offset int) {
	for {
		e := &b.p.Exprs[address]
		if e.Kind != ir.ExprOp || e.Op != ir.Add && e.Op != ir.Sub {
			return address, offset
		}
		bits, ok := b.known(e.Args[1])
		if e.Op == ir.Sub {
			bits = -bits
		}
		if !ok || uint64(offset)+bits+ir.NullPageSize >= 2*ir.NullPageSize {
			return address, offset
		}
		address, offset = e.Args[0], offset+int(bits)
	}
}

// isNeverNull reports whether an address is a label or a register, or an offset from one.
func (b *builder) isNeverNull(address value) bool {
	e := &b.p.Exprs[address]
	if e.Kind == ir.ExprOp && e.Op == ir.Add {
		return b.isNeverNull(e.Args[0]) || b.isNeverNull(e.Args[1])
	}
	return e.Kind == ir.ExprSymbol || e.Kind == ir.ExprReg || e.Kind == ir.ExprCScratch
}

// holdGuarded is hold for a value whose own tests have been emitted.
func (b *builder) holdGuarded(v value) value {
	if len(b.p.Exprs[v].Operands()) == 0 {
		return v
	}
	id := b.newLocal(b.typeOf(v))
	b.append(ir.Stmt{Kind: ir.StmtAssign, Index: int32(id), X: v})
	return b.local(id)
}

// raiseFault calls the runtime, which throws or else gives the word back.
func (b *builder) raiseFault(fault ir.Fault, word value) value {
	locals, values := b.results(ir.I64)
	b.call(b.named(b.layout.RaiseFault), []value{b.word(int(fault)), word}, locals)
	return values[0]
}
