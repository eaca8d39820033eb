package opt

import (
	"math/bits"
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// takeCode empties a block, for the caller to fill again, and returns what it held.
func (o *Optimizer) takeCode(id ssa.BlockID) []ssa.ID {
	b := &o.f.Blocks[id]
	o.code, b.Code = append(o.code[:0], b.Code...), b.Code[:0]
	return o.code
}

// emit adds an operation at the end of a block.
func (o *Optimizer) emit(b ssa.BlockID, op ir.Op, t ir.Type, x, y ssa.ID) ssa.ID {
	v := ssa.Value{Op: op, Type: t, Stmt: o.f.Blocks[b].Stmt, Args: [3]ssa.ID{x, y}}
	if op.IsCondition() {
		v.Type, v.From = ir.I64, t
	}
	return o.f.Append(b, v)
}

func (o *Optimizer) emitSelect(b ssa.BlockID, t ir.Type, cond, x, y ssa.ID) ssa.ID {
	return o.f.Append(b, ssa.Value{Op: ir.Select, Type: t, Stmt: o.f.Blocks[b].Stmt, Args: [3]ssa.ID{cond, x, y}})
}

// emitExtension extends the sign of a 32-bit value.
func (o *Optimizer) emitExtension(b ssa.BlockID, x ssa.ID) ssa.ID {
	return o.f.Append(b, ssa.Value{Op: ir.Sx, Type: ir.I64, From: ir.I32, Stmt: o.f.Blocks[b].Stmt, Args: [3]ssa.ID{x}})
}

func moveCode(f *ssa.Func, code []ssa.ID, to ssa.BlockID) {
	for _, id := range code {
		f.Values[id].Block = to
	}
	f.Blocks[to].Code = append(f.Blocks[to].Code, code...)
}

// integerOfSize is the widest integer type of at most so many bytes.
func integerOfSize(bytes int64) ir.Type {
	return min(ir.I8+ir.Type(bits.Len64(uint64(bytes))-1), ir.I64)
}

// phiType is the type of a phi that takes values of type t.
func phiType(t ir.Type) ir.Type { return max(t, ir.I64) }

// replace makes every use of id mean `by`.
func replace(f *ssa.Func, id, by ssa.ID) {
	v := &f.Values[id]
	v.Op, v.Base, v.Args = ssa.Copy, ssa.NoBase, [3]ssa.ID{by}
}

// resolve reads through copies.
func resolve(f *ssa.Func, id ssa.ID) ssa.ID {
	if f.Values[id].Op != ssa.Copy {
		return id
	}
	return resolveChain(f, id)
}

func resolveChain(f *ssa.Func, id ssa.ID) ssa.ID {
	root := id
	for f.Values[root].Op == ssa.Copy {
		root = f.Values[root].Args[0]
	}
	for id != root {
		link := &f.Values[id].Args[0]
		id, *link = *link, root
	}
	return root
}

// isBarrier reports whether v may touch any memory, move a base or let the collector run.
func isBarrier(v *ssa.Value) bool {
	return v.HasEffect() && v.Op != ssa.Store && v.Op != ssa.Prefetch && v.Op != ssa.Keep
}

// isPure reports whether v may be computed anywhere that its operands are, if the rounding mode is the same.
func isPure(f *ssa.Func, v *ssa.Value) bool {
	return v.Op < ir.NumOps && !f.MayTrap(v) || v.Op == ssa.TableAddress
}

func isComparison(op ir.Op) bool { return ir.Eq <= op && op <= ir.GeU }

// operandType is the type at which an operation of package cmm reads its first operand.
func operandType(v *ssa.Value) ir.Type {
	if v.Op.IsCondition() || v.Op.IsConversion() {
		return v.From
	}
	return v.Type
}

// constOperand matches id against `x op constant` at type t.
func constOperand(f *ssa.Func, id ssa.ID, op ir.Op, t ir.Type) (x ssa.ID, k uint64, ok bool) {
	v := &f.Values[id]
	if v.Op != op || v.Type != t {
		return 0, 0, false
	}
	k, ok = f.ConstBits(v.Args[1])
	return v.Args[0], k, ok
}

// setAddress changes the address operand of a load or a store.
func setAddress(f *ssa.Func, access, address ssa.ID) {
	args := f.Args(&f.Values[access])
	args[len(args)-1] = address
}

// replaceLoad makes a load into what it would read after a store of a value.
func replaceLoad(f *ssa.Func, id, stored ssa.ID) {
	replace(f, id, stored)
	if t := f.Values[id].From; t < ir.I64 {
		mask := f.Int(t.Mask())
		v := &f.Values[id]
		v.Op, v.Type, v.From, v.Args[1], v.Aux = ir.And, ir.I64, ir.Void, mask, 0
	}
}

// contents is the value that an access has read or written.
func contents(f *ssa.Func, access ssa.ID) ssa.ID {
	if v := &f.Values[access]; v.Op == ssa.Store {
		return v.Args[0]
	}
	return access
}

// holdsOwnType reports whether an access is anything but a store of a float that has another width.
func holdsOwnType(f *ssa.Func, access *ssa.Value) bool {
	return access.Op == ssa.Load || !access.From.IsFloat() || f.Values[access.Args[0]].Type == access.From
}

// isReadFrom reports whether a value is computed from another by a few loads and operations.
func isReadFrom(f *ssa.Func, id, source ssa.ID, depth int) bool {
	v := &f.Values[id]
	return id == source || depth > 0 && (v.Op < ir.NumOps || v.Op == ssa.Load) &&
		slices.ContainsFunc(f.Args(v), func(arg ssa.ID) bool { return isReadFrom(f, arg, source, depth-1) })
}

// precedes reports whether a value comes before another in the order of the code.
func precedes(f *ssa.Func, a, b ssa.ID) bool {
	first, second := &f.Blocks[f.Values[a].Block], &f.Blocks[f.Values[b].Block]
	if first != second {
		return first.Index < second.Index
	}
	return slices.Index(first.Code, a) < slices.Index(first.Code, b)
}

func fitsInt32(x int64) bool { return x == int64(int32(x)) }

func isPowerOfTwo(x uint64) bool { return x != 0 && x&(x-1) == 0 }
