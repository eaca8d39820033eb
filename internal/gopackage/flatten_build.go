package gopackage

import "github.com/cmmc/cmmc/internal/ir"

func (f *flattener) newLocal(t ir.Type) ir.LocalID { return f.out.AddLocal(t, 0) }

func (f *flattener) newLabel() ir.LabelID { return f.out.AddLabel(0) }

func (f *flattener) read(id ir.LocalID) ir.ExprID {
	return f.out.AddExpr(ir.LocalExpr(f.out.Locals[id].Type, id))
}

func (f *flattener) constant(t ir.Type, bits uint64) ir.ExprID {
	return f.out.AddExpr(ir.ConstExpr(t, bits))
}

func (f *flattener) operation(op ir.Op, t ir.Type, x, y ir.ExprID) ir.ExprID {
	return f.out.AddExpr(ir.Expr{Kind: ir.ExprOp, Op: op, Type: t, Pos: f.pos, Args: [3]ir.ExprID{x, y}})
}

func (f *flattener) resize(x ir.ExprID, t ir.Type, isSigned bool) ir.ExprID {
	switch from := f.out.Exprs[x].Type; {
	case from == t, t.IsFloatOrVector():
		return x
	case from.WiderThan(t):
		return f.operation(ir.Lobits, t, x, 0)
	case isSigned:
		return f.operation(ir.Sx, t, x, 0)
	}
	return f.operation(ir.Zx, t, x, 0)
}

// hold evaluates x now, and returns a value that later statements cannot change.
func (f *flattener) hold(x ir.ExprID) ir.ExprID {
	local := f.newLocal(f.out.Exprs[x].Type)
	f.assign(local, x)
	return f.read(local)
}

func (f *flattener) emit(s ir.Stmt) {
	s.Pos = f.pos
	f.out.Stmts = append(f.out.Stmts, s)
}

// assign resizes an integer, as a call of C may need.
func (f *flattener) assign(id ir.LocalID, x ir.ExprID) {
	f.emit(ir.Stmt{Kind: ir.StmtAssign, Index: int32(id), X: f.resize(x, f.out.Locals[id].Type, false)})
}

func (f *flattener) place(l ir.LabelID) { f.emit(ir.Stmt{Kind: ir.StmtLabel, Index: int32(l)}) }

func (f *flattener) goTo(l ir.LabelID) { f.emit(ir.Stmt{Kind: ir.StmtGoto, Index: int32(l)}) }

func (f *flattener) emitCall(s ir.Stmt, call ir.Call) {
	s.Index = f.out.AddCall(call)
	f.emit(s)
}

func (f *flattener) trap(kind ir.Trap) {
	f.emitCall(ir.Stmt{Kind: ir.StmtPrim}, ir.Call{Prim: ir.PrimTrap, NeverReturns: true, Args: []ir.ExprID{f.constant(ir.I64, uint64(kind))}})
}
