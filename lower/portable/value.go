package portable

import (
	"math"
	"math/bits"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

var atomics = map[ir.Op]StmtKind{
	ssa.AtomicLoad: AtomicLoad, ssa.AtomicStore: AtomicStore, ssa.Xchg: Xchg, ssa.CmpXchg: CmpXchg,
	ssa.FetchAdd: FetchAdd, ssa.FetchAnd: FetchAnd, ssa.FetchOr: FetchOr, ssa.FetchXor: FetchXor,
}

// value lowers one that is no phi, with the results that follow it.
func (l *lowerer) value(id ssa.ID, results []ssa.ID) {
	v := &l.Values[id]
	switch {
	case v.Op == ssa.Entry:
		l.receiveParams(results)
	case v.Op == ssa.SavingPoll:
		l.savingPoll(id)
	case v.HasCallSite():
		l.transfer(id, results)
	case v.IsAtomic():
		l.atomic(id)
	case v.HasEffect():
		l.effect(v)
	case v.Op.IsLanguageOp():
		l.set(id, l.operation(v))
	default:
		l.set(id, l.pure(v))
	}
}

func (l *lowerer) pure(v *ssa.Value) *Expr {
	switch v.Op {
	case ssa.Copy, ssa.ToPtr, ssa.ToWord:
		return l.get(v.Args[0])
	case ssa.LabelNumber:
		offset := operate(ir.Sub, ir.I64, l.getAs(ir.I64, v.Args[0]), addressOf(l.unit.symbols[l.source().Addressed[0].Symbol]))
		return operate(ir.ShrL, ir.I64, offset, word(int64(bits.TrailingZeros(ssa.LabelSpacing))))
	case ssa.Load:
		return load(v.From.Plain(), l.address(v))
	case ssa.TableAddress:
		table := &Object{Name: "table", Align: ir.WordSize}
		table.addBytes(l.Tables[v.Aux])
		return addressOf(&Symbol{Object: table})
	case ssa.BaseAddress:
		return l.base(v)
	case ssa.PollDue:
		return compare(ir.LtU, plus(read(l.sp), -l.frames.stackParams), l.checkLimit())
	}
	panic("portable: unknown operation")
}

func (l *lowerer) effect(v *ssa.Value) {
	switch v.Op {
	case ssa.Store:
		l.store(l.address(v), l.getAs(v.From.Plain(), v.Args[0]))
	case ssa.SetBase:
		if v.Base == ssa.BaseSp {
			l.assign(l.sp, l.get(v.Args[0]))
		} else {
			l.assign(l.baseReg, l.get(v.Args[0]))
			l.store(l.register(baseRegAt), read(l.baseReg))
		}
	case ssa.AdjustSp:
		l.assign(l.sp, plus(read(l.sp), v.Aux))
	case ssa.Fence:
		l.emit(Stmt{Kind: Fence, Order: ir.Ordering(v.Aux)})
	case ssa.Prefetch:
		l.emit(Stmt{Kind: Prefetch, Args: []*Expr{l.getAs(ir.I64, v.Args[0]), constant(ir.I32, uint64(v.Aux))}})
	case ssa.Trap:
		l.trap(ir.Trap(v.Aux))
	case ssa.Keep:
	default:
		panic("portable: unknown effect")
	}
}

func (l *lowerer) base(v *ssa.Value) *Expr {
	switch v.Base {
	case ssa.BaseSp:
		return plus(read(l.sp), v.Aux)
	case ssa.BaseRegTable:
		return plus(read(l.baseReg), v.Aux)
	case ssa.BaseMachSp:
		return plus(load(ir.I64, l.register(machSpAt)), v.Aux)
	case ssa.BaseFrameLow:
		return plus(read(l.sp), l.frames.low+v.Aux)
	}
	panic("portable: unknown base")
}

// address is that of a load or a store. A compiler that saw a null pointer would delete the code around the fault.
func (l *lowerer) address(v *ssa.Value) *Expr {
	if v.Base != ssa.NoBase {
		return l.base(v)
	}
	address := plus(l.getAs(ir.I64, v.Address()), v.Aux)
	if address.Op == Const {
		return l.holdVolatile(address)
	}
	return address
}

func (l *lowerer) atomic(id ssa.ID) {
	v := &l.Values[id]
	s := Stmt{Kind: atomics[v.Op], Type: v.From.Plain(), Order: ir.Ordering(v.Aux), Args: []*Expr{l.getAs(ir.I64, v.Args[0])}}
	for _, arg := range l.Args(v)[1:] {
		s.Args = append(s.Args, l.getAs(s.Type, arg))
	}
	if v.Op != ssa.AtomicStore {
		s.Var = l.varOf(id)
	}
	// No access may pass an atomic one, whatever its ordering.
	l.emit(Stmt{Kind: Fence, Order: ir.Relaxed})
	l.emit(s)
	l.emit(Stmt{Kind: Fence, Order: ir.Relaxed})
}

func (l *lowerer) operation(v *ssa.Value) *Expr {
	t, operand := v.Type, v.Type
	if v.Op.IsCondition() || v.Op.IsConversion() {
		operand = v.From
	}
	// Compilers take the rounding mode to be fixed, and would fold or move such an operation.
	isPinned := l.unit.changesMode && v.Rounds()
	var args []*Expr
	for i, id := range l.Args(v) {
		switch {
		case v.Op == ir.Select && i == 0:
			args = append(args, l.getAs(ir.I64, id))
		case isPinned:
			args = append(args, l.holdVolatile(l.getAs(operand, id)))
		default:
			args = append(args, l.getAs(operand, id))
		}
	}

	switch op := v.Op; {
	case isPinned:
		return l.holdVolatile(operate(op, t, args...))
	case op.IsCondition():
		return compare(op, args[0], args[1])
	case op.IsDivision():
		return l.divide(v, args[0], args[1])
	case op.IsShiftOrRotation() && args[1].Op == Const:
		args[1] = constant(t, args[1].Bits%uint64(t.Bits()))
	case op.IsShiftOrRotation():
		args[1] = operate(ir.And, t, args[1], constant(t, uint64(t.Bits()-1)))
	case op == ir.Sx && !operand.NarrowerThan(t), op == ir.Bitcast:
		return as(t, args[0])
	case op == ir.F2I:
		return l.saturate(t, args[0])
	case op == ir.FMin:
		return choose(compare(ir.FLt, args[0], args[1]), args[0], args[1])
	case op == ir.FMax:
		return choose(compare(ir.FGt, args[0], args[1]), args[0], args[1])
	}
	return operate(v.Op, t, args...)
}

func (l *lowerer) divide(v *ssa.Value, x, divisor *Expr) *Expr {
	t := v.Type
	if l.MayTrap(v) {
		divisor = l.hold(divisor)
		l.leaveIf(compare(ir.Eq, divisor, constant(t, 0)), ir.Unlikely, func() { l.trap(ir.TrapDivideByZero) })
	}
	if v.Op == ir.DivU || v.Op == ir.ModU || divisor.Op == Const && divisor.Bits != t.Mask() {
		return operate(v.Op, t, x, divisor)
	}
	// The most negative number must not be divided by -1.
	negates := compare(ir.Eq, divisor, constant(t, t.Mask()))
	result := operate(v.Op, t, x, choose(negates, constant(t, 1), divisor))
	if v.Op == ir.Quot {
		return choose(negates, operate(ir.Neg, t, x), result)
	}
	return result
}

// saturate converts a float to an integer, and leaves F2I only those that fit.
func (l *lowerer) saturate(t ir.Type, x *Expr) *Expr {
	result, done := l.newVar(t), l.newLabel()
	limit, zero := constant(x.Type, x.Type.FloatBits(math.Ldexp(1, t.Bits()-1))), constant(x.Type, 0)
	l.leaveIf(compare(ir.FLt, operate(ir.FAbs, x.Type, x), limit), ir.Likely, func() {
		l.assign(result, operate(ir.F2I, t, x))
		l.goTo(done)
	})
	greatest, least := constant(t, t.Mask()>>1), constant(t, t.Mask()>>1+1)
	l.assign(result, choose(compare(ir.FGt, x, zero), greatest, choose(compare(ir.FLt, x, zero), least, constant(t, 0))))
	l.place(done)
	return read(result)
}
