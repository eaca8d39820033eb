package opt

import (
	"math/bits"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// removeDead drops copies, values that nothing needs, and extensions of which only the low bits are
// read. It counts the uses of the rest.
func (o *Optimizer) removeDead() {
	f := o.f
	removeIdlePhis(f)
	o.markDemanded()
	o.uses, o.miscounted = grow.Cleared(o.uses, len(f.Values)), false
	for _, id := range f.Order {
		b := &f.Blocks[id]
		b.Code = o.keepLive(b.Code)
	}
	// Phis come last, since they alone can name an extension that the sweep has yet to drop.
	for _, id := range f.Order {
		b := &f.Blocks[id]
		b.Phis = o.keepLive(b.Phis)
		b.Control = resolve(f, b.Control)
		o.uses[b.Control]++
	}
}

// countUses is the quick part of removeDead, for code that has few dead values.
func (o *Optimizer) countUses() {
	f := o.f
	o.uses = grow.Cleared(o.uses, len(f.Values))
	for i := range f.Values {
		for _, arg := range f.Args(&f.Values[i]) {
			o.uses[arg]++
		}
	}
	for _, id := range f.Order {
		o.uses[f.Blocks[id].Control]++
	}
}

// removeIdlePhis replaces the variables that a loop does not change, which simplifying cannot tell
// until it has passed the header.
func removeIdlePhis(f *ssa.Func) {
	for i := len(f.Loops) - 1; i > 0; i-- {
		for _, id := range f.Blocks[f.Loops[i].Header].Phis {
			only, several := ssa.ID(0), f.Values[id].Op != ssa.Phi
			for _, arg := range f.Args(&f.Values[id]) {
				if arg = resolve(f, arg); arg != id && arg != only {
					only, several = arg, several || only != 0
				}
			}
			if !several {
				replace(f, id, only)
			}
		}
	}
}

func (o *Optimizer) keepLive(list []ssa.ID) []ssa.ID {
	f, kept := o.f, list[:0]
	values, demand, uses := f.Values, o.demand, o.uses
	for _, id := range list {
		v := &values[id]
		if demand[id] == 0 || v.Op == ssa.Copy {
			continue
		}
		if demand[id] < 64 && keepsLowBits(f, v) >= demand[id] {
			replace(f, id, v.Args[0])
			continue
		}
		kept = append(kept, id)
		if x, y := v.Args[0], v.Args[1]; hasTwoOperands(v) && values[x].Op != ssa.Copy && values[y].Op != ssa.Copy {
			uses[x]++
			uses[y]++
			continue
		}
		args := f.Args(v)
		for i, arg := range args {
			args[i] = resolve(f, arg)
			uses[args[i]]++
		}
	}
	return kept
}

// hasTwoOperands takes a missing operand for value 0, which is cheaper to visit than to test for.
func hasTwoOperands(v *ssa.Value) bool { return v.Op < ssa.Phi && v.Args[2] == 0 }

// keepsLowBits is the number of low bits in which an extension agrees with its operand.
func keepsLowBits(f *ssa.Func, v *ssa.Value) uint8 {
	if v.Op == ir.Sx {
		return uint8(v.From.Bits())
	}
	if v.Op != ir.And {
		return 0
	}
	if mask, ok := f.ConstBits(v.Args[1]); ok {
		return uint8(bits.TrailingZeros64(^(mask & v.Type.Mask())))
	}
	return 0
}

// markDemanded sweeps backwards, so that only what a loop carries is visited again.
func (o *Optimizer) markDemanded() {
	f := o.f
	o.demand = grow.Cleared(o.demand, len(f.Values))
	o.work = o.work[:0]
	for i := len(f.Order) - 1; i >= 0; i-- {
		b := &f.Blocks[f.Order[i]]
		o.demand[resolve(f, b.Control)] = 64
		o.demandInBlock(b.Code)
		carries := false
		for _, pred := range b.Preds {
			carries = carries || f.Blocks[pred].Index >= b.Index
		}
		for _, id := range b.Phis {
			if o.demand[id] != 0 {
				o.demandOperands(id, carries)
			}
		}
	}
	for len(o.work) > 0 {
		id := o.work[len(o.work)-1]
		o.work = o.work[:len(o.work)-1]
		o.demandOperands(id, true)
	}
}

func (o *Optimizer) demandInBlock(code []ssa.ID) {
	f, values, demand := o.f, o.f.Values, o.demand
	for j := len(code) - 1; j >= 0; j-- {
		id := code[j]
		v := &values[id]
		if read := &arithmeticReads[v.Op]; read.mostOfSecond != 0 { // the commonest case, in short
			if width := demand[id]; width != 0 {
				x, y := resolve(f, v.Args[0]), resolve(f, v.Args[1])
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
			o.demandOperands(id, false)
		}
	}
}

func (o *Optimizer) demandOperands(id ssa.ID, revisit bool) {
	f := o.f
	v := &f.Values[id]
	first, rest := widthsRead(f, v, o.demand[id])
	for _, arg := range f.Args(v) {
		if arg = resolve(f, arg); o.demand[arg] < first {
			o.demand[arg] = first
			if revisit {
				o.work = append(o.work, arg)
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
	width = min(max(width, r.leastOfFirst), uint8(v.Type.Bits()))
	return width, min(width, r.mostOfSecond)
}

// widthsRead says how many low bits of its first operand, and of the rest, v needs to get the low
// `width` bits of its result right. Widths are whole bytes, which bounds how often one can grow.
func widthsRead(f *ssa.Func, v *ssa.Value, width uint8) (first, rest uint8) {
	if read := &arithmeticReads[v.Op]; read.mostOfSecond != 0 {
		return read.widths(v, width)
	}
	own := uint8(v.Type.Bits())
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
		return uint8(v.From.Bits()), 64
	}
	if v.Op < ir.NumOps {
		read := uint8(operandType(v).Bits())
		return read, read
	}
	return 64, 64
}
