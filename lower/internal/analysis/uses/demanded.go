package uses

import (
	"math/bits"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// MarkDemanded walks backwards, so that only what a loop carries is visited again.
func (u *Info) MarkDemanded(f *ssa.Func) {
	u.Demand = grow.Cleared(u.Demand, len(f.Values))
	u.work = u.work[:0]
	for i := len(f.Order) - 1; i >= 0; i-- {
		b := &f.Blocks[f.Order[i]]
		u.Demand[f.Resolve(b.Control)] = 64
		u.demandInBlock(f, b.Code)
		carries := false
		for _, pred := range b.Preds {
			carries = carries || f.Blocks[pred].Index >= b.Index
		}
		for _, id := range b.Phis {
			if u.Demand[id] != 0 {
				u.demandOperands(f, id, carries)
			}
		}
	}
	for len(u.work) > 0 {
		id := u.work[len(u.work)-1]
		u.work = u.work[:len(u.work)-1]
		u.demandOperands(f, id, true)
	}
}

func (u *Info) demandInBlock(f *ssa.Func, code []ssa.ID) {
	values, demand := f.Values, u.Demand
	for j := len(code) - 1; j >= 0; j-- {
		id := code[j]
		v := &values[id]
		if read := &arithmeticReads[v.Op]; read.mostOfSecond != 0 { // the commonest case, in short
			if width := demand[id]; width != 0 {
				x, y := f.Resolve(v.Args[0]), f.Resolve(v.Args[1])
				first, second := read.widths(v, width)
				demand[x] = max(demand[x], first)
				demand[y] = max(demand[y], second)
			}
			continue
		}
		if v.HasEffect() || v.Op.IsDivision() && f.MayTrap(v) {
			demand[id] = 64
		}
		if demand[id] != 0 {
			u.demandOperands(f, id, false)
		}
	}
}

func (u *Info) demandOperands(f *ssa.Func, id ssa.ID, revisit bool) {
	v := &f.Values[id]
	first, rest := widthsRead(f, v, u.Demand[id])
	for _, arg := range f.Args(v) {
		arg = f.Resolve(arg)
		if u.Demand[arg] < first {
			u.Demand[arg] = first
			if revisit {
				u.work = append(u.work, arg)
			}
		}
		first = rest
	}
}

// arithmeticRead bounds the widths that an operation reads, which otherwise are that of its result.
type arithmeticRead struct{ leastOfFirst, mostOfSecond uint8 }

var arithmeticReads = [1 << 8]arithmeticRead{
	ir.Add: {0, 64}, ir.Sub: {0, 64}, ir.Mul: {0, 64}, ir.Neg: {0, 64}, ir.Or: {0, 64}, ir.Xor: {0, 64}, ir.Com: {0, 64},
	ir.Shl: {0, 8}, ir.ShrL: {64, 8}, ir.ShrA: {64, 8}, ir.RotL: {64, 8}, ir.RotR: {64, 8},
}

func (r *arithmeticRead) widths(v *ssa.Value, width uint8) (first, second uint8) {
	width = min(max(width, r.leastOfFirst), uint8(min(v.Type.Bits(), 64)))
	return width, min(width, r.mostOfSecond)
}

// widthsRead says how many low bits of its first operand, and of the rest, v needs to get the low
// `width` bits of its result right. Widths are whole bytes, which bounds how often one can grow.
func widthsRead(f *ssa.Func, v *ssa.Value, width uint8) (first, rest uint8) {
	if read := &arithmeticReads[v.Op]; read.mostOfSecond != 0 {
		return read.widths(v, width)
	}
	own := uint8(min(v.Type.Bits(), 64))
	switch v.Op {
	case ssa.Phi, ssa.Copy:
		return width, width
	case ir.And:
		if mask, ok := f.ConstBits(v.Args[1]); ok {
			width = min(width, uint8(bits.Len64(mask|1)+7)&^7)
		}
		return min(width, own), min(width, own)
	case ir.Select:
		return 64, min(width, own)
	case ssa.Store:
		return uint8(min(v.From.Bits(), 64)), 64
	}
	if v.Op.IsLanguageOp() {
		read := uint8(v.OperandType().Bits())
		return read, read
	}
	return 64, 64
}

// KeepsLowBits is the number of low bits in which an extension agrees with its operand.
func KeepsLowBits(f *ssa.Func, v *ssa.Value) uint8 {
	if v.Op == ir.Sx {
		return uint8(min(v.From.Bits(), 64))
	}
	if v.Op != ir.And {
		return 0
	}
	if mask, ok := f.ConstBits(v.Args[1]); ok {
		return uint8(bits.TrailingZeros64(^(mask & v.Type.Mask())))
	}
	return 0
}
