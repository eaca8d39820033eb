package ssa

import "github.com/cmmc/cmmc/internal/ir"

// Emit adds an operation at the end of a block.
func (f *Func) Emit(b BlockID, op ir.Op, t ir.Type, x, y ID) ID {
	v := Value{Op: op, Type: t, Stmt: f.Blocks[b].Stmt, Args: [3]ID{x, y}}
	if op.IsCondition() {
		v.Type, v.From = ir.I64, t
	}
	return f.Append(b, v)
}

// EmitSelect adds a Select at the end of a block.
func (f *Func) EmitSelect(b BlockID, t ir.Type, cond, x, y ID) ID {
	return f.Append(b, Value{Op: ir.Select, Type: t, Stmt: f.Blocks[b].Stmt, Args: [3]ID{cond, x, y}})
}

// EmitExtension extends the sign of a 32-bit value.
func (f *Func) EmitExtension(b BlockID, x ID) ID {
	return f.Append(b, Value{Op: ir.Sx, Type: ir.I64, From: ir.I32, Stmt: f.Blocks[b].Stmt, Args: [3]ID{x}})
}

// MoveCode lists values at the end of a block. The caller takes them out of their old one.
func (f *Func) MoveCode(code []ID, to BlockID) {
	for _, id := range code {
		f.Values[id].Block = to
	}
	f.Blocks[to].Code = append(f.Blocks[to].Code, code...)
}

// Words emits arithmetic on words at the end of a block.
type Words struct {
	Func  *Func
	Block BlockID
}

// WordsAt emits at the end of block b.
func (f *Func) WordsAt(b BlockID) Words { return Words{f, b} }

// Op adds an operation.
func (w Words) Op(op ir.Op, x, y ID) ID { return w.Func.Emit(w.Block, op, ir.I64, x, y) }

// OpConst adds an operation whose second operand is a constant.
func (w Words) OpConst(op ir.Op, x ID, k int64) ID { return w.Op(op, x, w.Func.Int(uint64(k))) }
