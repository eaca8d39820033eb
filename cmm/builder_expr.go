package cmm

import (
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/spelling"
)

// node adds an expression and types it. It returns 0 once anything has gone wrong.
func (f *ProcBuilder) node(kind ir.ExprKind, op Op, t Type, x, y, z ir.ExprID) ir.ExprID {
	b := f.b
	if b.err != nil {
		return 0
	}
	id, e := ir.ExprID(len(f.p.Exprs)), grow.Extend(&f.p.Exprs)
	e.Kind, e.Op, e.Type, e.Pos, e.Args[0], e.Args[1], e.Args[2] = kind, op, t, b.pos, x, y, z
	b.typer.Operation(f.p, e)
	if !b.checked() {
		return 0
	}
	return id
}

func (f *ProcBuilder) operand(v *Value) ir.ExprID {
	b := f.b
	if !b.usable(v, f) {
		return 0
	}
	if v.form.kind == ir.ExprOp {
		r := v.result()
		if f.takeFresh(r) {
			f.p.Exprs[r.expr].Pos = b.pos // for an error in its use
			return r.expr
		}
		v = new(f.kept(r))
	} else if v.form.kind == ir.ExprSymbol && v.offset() != 0 {
		return f.offsetAddress(b.address(v.symbol()), v.offset())
	} else if v.form.kind == ir.ExprLocal && !v.form.variable {
		f.noteUseOfLocal(v)
		v = new(f.localValue(v.local()))
	}
	id, e := ir.ExprID(len(f.p.Exprs)), grow.Extend(&f.p.Exprs)
	v.fill(e)
	e.Pos = b.pos
	if e.Kind == ir.ExprConst && e.Literal == ir.Typed {
		b.typer.Constant(e)
		if !b.checked() {
			return 0
		}
	}
	return id
}

func (f *ProcBuilder) operands(values []Value) []ir.ExprID {
	for i := range values {
		if values[i].marked().byValue != nil {
			f.b.failf("only an argument of CCall can be a struct ByValue")
		}
	}
	return f.cOperands(values)
}

// cOperands is operands for a list that may have structs.
func (f *ProcBuilder) cOperands(values []Value) []ir.ExprID {
	ids := f.b.exprLists.Make(len(values))
	for i := range values {
		ids[i] = f.operand(&values[i])
	}
	return ids
}

// compute returns a value that keeps the result which an expression has here.
func (f *ProcBuilder) compute(id ir.ExprID) Value {
	if id == 0 {
		return Value{}
	}
	e := &f.p.Exprs[id]
	if e.Kind == ir.ExprConst {
		return literal(e.Type, e.Bits(), e.Literal)
	}
	t := f.b.typer.Settle(f.p, id)
	if e.Kind == ir.ExprOp && !e.Op.IsDivision() && e.Op.LaneOp().Shape() != ir.Loading {
		return f.postpone(id, t)
	}
	return f.assignNew(t, id)
}

// Copy returns the value that a variable or register has now, which later assignments leave alone.
func (f *ProcBuilder) Copy(v Value) Value {
	f = f.enter()
	if v.form.kind == ir.ExprOp && f.b.usable(&v, f) {
		return v
	}
	return f.compute(f.operand(&v))
}

// Op applies an operation that is not a conversion. A condition gives an I64 that is 0 or 1.
func (f *ProcBuilder) Op(op Op, operands ...Value) Value {
	f = f.enter()
	return f.op(op, Void, operands)
}

// Convert applies Lobits, Zx, Sx, F2F, F2I or I2F, with a result of type to.
func (f *ProcBuilder) Convert(op Op, to Type, x Value) Value {
	f = f.enter()
	f.b.requireType(to)
	return f.op(op, to, []Value{x})
}

func (f *ProcBuilder) op(op Op, result Type, operands []Value) Value {
	b := f.b
	if !b.require(op.IsWritten(), "unknown operation") {
		return Value{}
	}
	var args [3]ir.ExprID
	switch {
	case len(operands) != op.Arity():
		b.failf("%%%s takes %s, but is given %d", op, spelling.Count(op.Arity(), "operand"), len(operands))
	case result == Void && op.ResultTypes() != nil:
		b.failf("%%%s is a conversion; use Convert", op)
	case result != Void && !slices.Contains(op.ResultTypes(), result):
		b.failf("%%%s does not convert to %s", op, result)
	default:
		for i := range operands {
			args[i] = f.operand(&operands[i])
		}
	}
	return f.compute(f.node(ir.ExprOp, op, result, args[0], args[1], args[2]))
}

func (f *ProcBuilder) offsetAddress(base Value, offset int64) ir.ExprID {
	address := f.operand(&base)
	if offset == 0 || base.Type().Plain() != I64 {
		return address
	}
	return f.node(ir.ExprOp, Add, Void, address, f.operand(new(Int(offset))), 0)
}

// Load reads a value of type t at base plus offset bytes.
func (f *ProcBuilder) Load(t Type, base Value, offset int64) Value {
	f = f.enter()
	f.b.requireType(t)
	return f.compute(f.node(ir.ExprLoad, ir.NoOp, t, f.offsetAddress(base, offset), 0, 0))
}
