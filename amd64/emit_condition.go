package amd64

import "github.com/cmmc/cmmc/lower/mach"

// flagState says what the flags describe: an operation on x and y or imm, and its result if it is
// no comparison. The zero value says nothing.
type flagState struct {
	setBy        mnemonic
	size         uint8
	result, x, y mach.VReg
	imm          int64
}

// setComparison describes the comparison whose operands start at first, if it can be recognised
// again. It fills f in place, since a copy of it would stall.
func (f *flagState) setComparison(in *mach.Placed, first int) *flagState {
	*f = flagState{}
	if in.HasMemory || in.Operands[first].Role == mach.Temp {
		return f
	}
	f.setBy, f.size, f.x, f.imm = mnemonic(in.Op.Mnemonic()), in.Size, in.Operands[first].V, in.Imm
	if first+1 < len(in.Operands) {
		f.y = in.Operands[first+1].V
	}
	return f
}

// setResult describes the flags after m has computed the result of in.
func (f *flagState) setResult(in *mach.Placed, m mnemonic) {
	*f = flagState{}
	if in.Op == mach.TargetOp(formBinary, add) {
		f.setComparison(in, 1)
	}
	f.setBy, f.size, f.result = m, in.Size, in.Operands[0].V
}

// answers reports whether the flags already say what condition c would after the wanted comparison.
func (f *flagState) answers(wanted *flagState, c condition) bool {
	switch {
	case f.setBy == 0:
		return false
	case *f == *wanted:
		return true
	case f.setBy == add && wanted.setBy == cmp:
		// Taking an addend from the sum overflows, or borrows, just when the addition did.
		isAddend := wanted.y == f.y && wanted.imm == f.imm || wanted.y == f.x
		return c.isOverflowOrCarry() && f.x != 0 && f.size == wanted.size && wanted.x == f.result && isAddend
	case wanted.setBy != test || wanted.x != f.result || wanted.y != f.result:
		return false
	case c == equal || c == notEqual:
		return f.size <= wanted.size
	}
	return f.size == wanted.size && (c == sign || c == noSign || f.setBy.has(logical))
}

// compare sets the flags from the operands that start at first.
func (b *backend) compare(in *mach.Placed, first int) {
	wanted := new(flagState).setComparison(in, first)
	if b.flags.answers(wanted, condition(in.Cond)) {
		return
	}
	b.flags = *wanted
	switch m := mnemonic(in.Op.Mnemonic()); {
	case first == in.Registers():
		b.op2(m, in.Size, memory, immediate)
	case m == imul3:
		b.op3(m, in.Size, in.Reg(first), in.Reg(first+1), immediate)
	case m == add || m == imul:
		b.move(in.Size, in.Reg(first), in.Reg(first+1))
		b.op2(m, in.Size, in.Reg(first), source(in, first+2))
	default:
		b.op2(m, in.Size, in.Reg(first), source(in, first+1))
	}
}

func (b *backend) emitConditional(in *mach.Placed) {
	switch form(in.Op.Form()) {
	case formMove32:
		b.choose(in, 4)
	case formMove64:
		b.choose(in, 8)
	case formAdd32:
		b.carry(in, adc, 4)
	case formAdd64:
		b.carry(in, adc, 8)
	case formSub32:
		b.carry(in, sbb, 4)
	case formSub64:
		b.carry(in, sbb, 8)
	default:
		b.set(in)
	}
}

// set makes 1 or 0 of a condition.
func (b *backend) set(in *mach.Placed) {
	c, dst := condition(in.Cond), in.Reg(0)
	switch {
	case c.readsParity():
		first, second, combine := equal, noParity, and
		if c == floatNotEqual {
			first, second, combine = notEqual, parity, or
		}
		b.compare(in, 2)
		b.op1(first.set(), 1, dst)
		b.op1(second.set(), 1, in.Reg(1))
		b.op2(combine, 1, dst, in.Reg(1))
		b.op2(movzb, 4, dst, dst)
		b.flags = flagState{}
	case reads(in, dst) || b.flags.answers(new(flagState).setComparison(in, 1), c):
		b.compare(in, 1)
		b.op1(c.set(), 1, dst)
		b.op2(movzb, 4, dst, dst)
	default:
		b.zero(dst)
		b.compare(in, 1)
		b.op1(c.set(), 1, dst)
	}
}

// carry adds a condition, if m is adc, or subtracts it, if m is sbb.
func (b *backend) carry(in *mach.Placed, m mnemonic, size uint8) {
	k := int64(0)
	if condition(in.Cond) == aboveOrEqual { // x + (1 - carry) is x - (-1) - carry
		k, m = -1, [...]mnemonic{adc: sbb, sbb: adc}[m]
	}
	b.compare(in, 2)
	b.move(size, in.Reg(0), in.Reg(1))
	b.op2(m, size, in.Reg(0), b.imm(k))
	b.flags = flagState{}
}

func (b *backend) choose(in *mach.Placed, size uint8) {
	c, dst, x, y := condition(in.Cond), in.Reg(0), in.Reg(1), in.Reg(2)
	if !in.ReadsFlags {
		b.compare(in, 3)
	}
	switch {
	case c == floatEqual:
		b.move(size, dst, x)
		b.op2(notEqual.cmov(), size, dst, y)
		b.op2(parity.cmov(), size, dst, y)
	case dst == x:
		b.op2(c.negated().cmov(), size, dst, y)
	default:
		b.move(size, dst, y)
		b.op2(c.cmov(), size, dst, x)
	}
}
