package construct

import (
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// widened is the type at which an operation on values of type t is done.
func widened(t ir.Type) ir.Type { return held(t).AtLeast(ir.I32) }

// expr translates an expression. The bits of the result above the expression's width are junk.
func (b *Builder) expr(id ir.ExprID) ssa.ID {
	e := &b.p.Exprs[id]
	switch e.Kind {
	case ir.ExprLocal:
		return b.readLocal(e.Local())
	case ir.ExprConst:
		return b.f.Const(e.Type, e.Bits())
	case ir.ExprOp:
		if e.Op >= ir.FirstLaneOp {
			return b.lanes(e)
		}
		return b.operation(e)
	case ir.ExprSymbol:
		return b.f.SymbolPlus(e.Symbol(), 0)
	case ir.ExprLoad:
		address := b.expr(e.Args[0])
		id, load := b.f.AppendOp(b.block, ssa.Load, widened(e.Type), b.stmt, 0, 0, 0)
		load.From, load.Args[0] = held(e.Type), b.address(load, address)
		return id
	case ir.ExprFrameLow:
		return b.baseAddress(ssa.BaseFrameLow, 0)
	case ir.ExprCScratch:
		return b.baseAddress(ssa.BaseCScratch, 0)
	}
	if base := baseOf(e.Reg()); base != ssa.NoBase {
		return b.baseAddress(base, 0)
	}
	return b.value(b.registerVariable(e.Reg()))
}

// cleanExpr is expr with the bits above the width cleared.
func (b *Builder) cleanExpr(id ir.ExprID) ssa.ID {
	return b.zeroExtend(b.expr(id), b.p.Exprs[id].Type)
}

func (b *Builder) baseAddress(base ssa.Base, offset int64) ssa.ID {
	return b.add(ssa.Value{Op: ssa.BaseAddress, Type: ir.I64, Base: base, Aux: offset})
}

// freshBase returns id's value if it is a BaseAddress whose base cannot have changed since.
func (b *Builder) freshBase(id ssa.ID) *ssa.Value {
	if v := &b.f.Values[id]; v.Op == ssa.BaseAddress && id >= b.stmtStart {
		return v
	}
	return nil
}

// address points a Load or a Store at an address, and returns its address operand.
func (b *Builder) address(access *ssa.Value, address ssa.ID) ssa.ID {
	if v := b.freshBase(address); v != nil {
		access.Base, access.Aux = v.Base, v.Aux
		return 0
	}
	return address
}

func (b *Builder) operation(e *ir.Expr) ssa.ID {
	var args [3]ssa.ID
	var bits [3]uint64
	constant := true
	for i, operand := range &e.Args {
		if operand == 0 {
			break
		}
		args[i] = b.expr(operand)
		v := &b.f.Values[args[i]]
		bits[i], constant = uint64(v.Aux), constant && v.Op == ssa.Const
	}
	operand := b.p.Exprs[e.Args[0]].Type
	if e.Op == ir.Select {
		return b.op(ir.Select, widened(e.Type), b.zeroExtend(args[0], operand), args[1], args[2])
	}
	if constant {
		if value, ok := b.f.Fold(e.Op, e.Type, operand, bits[0], bits[1], bits[2]); ok {
			return b.f.Const(e.Type, value)
		}
	}
	if e.Op.IsConversion() {
		return b.convert(e.Op, e.Type, operand, args[0])
	}
	if operand.IsNarrow() {
		b.widenOperands(e.Op, operand, &args)
	}
	t := widened(operand)
	switch {
	case e.Op.IsCondition():
		return b.compare(e.Op, t, args[0], args[1])
	case e.Op == ir.Add || e.Op == ir.Sub:
		return b.sum(e.Op, t, args[0], args[1])
	}
	return b.op(e.Op, t, args[0], args[1], args[2])
}

func (b *Builder) op(op ir.Op, t ir.Type, x, y, z ssa.ID) ssa.ID {
	id, _ := b.f.AppendOp(b.block, op, t, b.stmt, x, y, z)
	return id
}

func (b *Builder) compare(op ir.Op, t ir.Type, x, y ssa.ID) ssa.ID {
	id, v := b.f.AppendOp(b.block, op, ir.I64, b.stmt, x, y, 0)
	v.From = t
	return id
}

// maxFoldedOffset leaves room to add a frame's size to an offset within 32 bits.
const maxFoldedOffset = 1 << 30

// sum makes an addition or a subtraction in the form that addresses are matched in.
func (b *Builder) sum(op ir.Op, t ir.Type, x, y ssa.ID) ssa.ID {
	f := b.f
	if op == ir.Add && f.Values[x].Op == ssa.Const {
		x, y = y, x
	}
	k, ok := f.ConstBits(y)
	if !ok {
		return b.op(op, t, x, y, 0)
	}
	if op == ir.Sub {
		k = -k
		y = f.Const(t, k)
	}
	if offset := f.Values[x].Aux + int64(k); t == ir.I64 && -maxFoldedOffset < offset && offset < maxFoldedOffset {
		if v := &f.Values[x]; v.Op == ssa.Symbol {
			return f.SymbolPlus(v.Symbol(), int32(offset))
		}
		if v := b.freshBase(x); v != nil {
			return b.baseAddress(v.Base, offset)
		}
	}
	return b.op(ir.Add, t, x, y, 0)
}

// widenOperands prepares the operands of an 8- or 16-bit operation for one of 32 bits.
func (b *Builder) widenOperands(op ir.Op, t ir.Type, args *[3]ssa.ID) {
	switch op {
	case ir.Shl, ir.ShrL, ir.ShrA:
		args[1] = b.mask(args[1], uint64(t.Bits()-1))
		switch op {
		case ir.ShrL:
			args[0] = b.zeroExtend(args[0], t)
		case ir.ShrA:
			args[0] = b.signExtend(args[0], t, ir.I32)
		}
	case ir.Quot, ir.Rem, ir.Lt, ir.Le, ir.Gt, ir.Ge:
		args[0], args[1] = b.signExtend(args[0], t, ir.I32), b.signExtend(args[1], t, ir.I32)
	case ir.DivU, ir.ModU, ir.Eq, ir.Ne, ir.LtU, ir.LeU, ir.GtU, ir.GeU:
		args[0], args[1] = b.zeroExtend(args[0], t), b.zeroExtend(args[1], t)
	}
}

func (b *Builder) convert(op ir.Op, to, from ir.Type, x ssa.ID) ssa.ID {
	switch {
	case op == ir.Lobits || op == ir.F2F && to == from:
		return x
	case op == ir.Zx:
		return b.zeroExtend(x, from)
	case op == ir.Sx:
		return b.signExtend(x, from, widened(to))
	case op == ir.I2F && from.IsNarrow():
		x = b.signExtend(x, from, ir.I32)
	}
	x = b.add(ssa.Value{Op: op, Type: widened(to), From: widened(from), Args: [3]ssa.ID{x}})
	if op == ir.F2I && to.IsNarrow() {
		greatest, least := b.f.Int(to.Mask()>>1), b.f.Const(ir.I32, ^(to.Mask()>>1))
		x = b.op(ir.Select, ir.I32, b.compare(ir.Gt, ir.I32, x, greatest), greatest, x)
		x = b.op(ir.Select, ir.I32, b.compare(ir.Lt, ir.I32, x, least), least, x)
	}
	return x
}

func (b *Builder) zeroExtend(x ssa.ID, from ir.Type) ssa.ID {
	v := &b.f.Values[x]
	if !from.IsSubword() || v.Op == ssa.Load && v.From <= from || v.Type == ir.I32 && from == ir.I32 {
		return x
	}
	return b.mask(x, from.Mask())
}

// mask keeps some of the low 32 bits of x.
func (b *Builder) mask(x ssa.ID, mask uint64) ssa.ID {
	if bits, ok := b.f.ConstBits(x); ok {
		return b.f.Int(bits & mask)
	}
	return b.op(ir.And, ir.I64, x, b.f.Int(mask), 0)
}

func (b *Builder) signExtend(x ssa.ID, from, to ir.Type) ssa.ID {
	if bits, ok := b.f.ConstBits(x); ok {
		return b.f.Const(to, uint64(from.Signed(bits)))
	}
	return b.add(ssa.Value{Op: ir.Sx, Type: to, From: from, Args: [3]ssa.ID{x}})
}
