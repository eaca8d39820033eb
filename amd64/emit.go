package amd64

import (
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/code"
	"github.com/cmmc/cmmc/lower/mach"
)

// begin gives the encoder an instruction's memory operand and immediate.
func (b *backend) begin(in *mach.Placed) {
	if in.Pooled != 0 {
		b.pooled(in.Pooled)
	} else {
		b.at(in.Memory)
	}
	b.imm(in.Imm)
	if !in.Follows {
		b.flags = flagState{}
	}
}

// source is the source of a form, which would be register operand i.
func source(in *mach.Placed, i int) abi.Reg {
	switch {
	case i < in.Registers():
		return in.Reg(i)
	case in.HasMemory:
		return memory
	}
	return immediate
}

// reads reports whether r is one of an instruction's inputs.
func reads(in *mach.Placed, r abi.Reg) bool {
	for _, operand := range in.Operands {
		if operand.Reg == r && operand.Role.IsUse() {
			return true
		}
	}
	return false
}

func (b *backend) Emit(in *mach.Placed) {
	b.begin(in)
	f, m, size := form(in.Op.Form()), mnemonic(in.Op.Mnemonic()), in.Size
	if f == formVector {
		b.flags = flagState{}
		b.emitVector(in)
		return
	}
	if f.isConditional() {
		b.emitConditional(in)
		return
	}
	if m != mov && m != lea {
		b.flags = flagState{}
	}
	if m.has(merges) && f != formBitScan && !reads(in, in.Reg(0)) {
		b.zero(in.Reg(0))
	}
	switch f {
	case formUnary:
		b.op2(m, size, in.Reg(0), source(in, 1))
	case formUnaryImm:
		b.op3(m, size, in.Reg(0), source(in, 1), immediate)
	case formInPlace:
		b.move(size, in.Reg(0), in.Reg(1))
		b.op1(m, size, in.Reg(0))
	case formBinary:
		m = b.binary(m, size, in.Reg(0), in.Reg(1), source(in, 2))
	case formChecked:
		x, y := in.Reg(1), source(in, 2)
		if in.Reg(0) == y && m.has(commutes) {
			x, y = y, x
		}
		b.move(size, in.Reg(0), x)
		b.op2(m, size, in.Reg(0), y)
	case formTernary:
		b.op3(m, size, in.Reg(0), in.Reg(1), source(in, 2))
	case formFMA:
		b.move(size, in.Reg(0), in.Reg(1))
		b.op3(m, size, in.Reg(0), in.Reg(2), source(in, 3))
	case formStore:
		b.store(in)
	case formTouch:
		b.op1(m, size, memory)
	case formMulHigh:
		b.op1(m, size, source(in, 3))
	case formMulx:
		b.op3(m, size, in.Reg(0), in.Reg(0), source(in, 2)) // the high half is written last
	case formMulxBoth:
		b.op3(m, size, in.Reg(0), in.Reg(1), source(in, 3))
	case formDivide:
		b.divide(m, size, in.Reg(3), in.Cond != 0)
	case formDivWide:
		b.divideWide(in.Reg(3), in.Reg(5))
	case formBitScan:
		b.bitScan(m, size, in.Reg(0), in.Reg(1))
	case formRepeat:
		b.op0(rep)
		b.op0(m)
	case formFeatures:
		b.gatherFeatures(in.Reg(0))
	case formToInt:
		b.toInt(m, size, in.Reg(0), in.Reg(1))
	default:
		b.emitAtomic(in)
	}
	if f.isOneOperation() && m.has(arithmetic|logical) {
		b.flags.setResult(in, m)
	}
}

// binary computes dst = x m y, and returns the mnemonic that it used.
func (b *backend) binary(m mnemonic, size uint8, dst, x, y abi.Reg) mnemonic {
	if dst == y && m.has(commutes) {
		x, y = y, x
	}
	if m == shl && y == immediate && b.value == 1 {
		m, y = add, x
	}
	switch {
	case dst == x:
	case m == add && y == immediate:
		b.op2(lea, size, dst, b.at(mach.At(x, int32(b.value))))
		return lea
	case m == add && y != memory:
		b.op2(lea, size, dst, b.at(mach.Address{Base: x, Index: y, Scale: 1}))
		return lea
	case m == shl && y == immediate && b.value <= 3:
		b.op2(lea, size, dst, b.at(mach.Address{Base: none, Index: x, Scale: 1 << b.value}))
		return lea
	case m == ror && y == immediate && b.bmi:
		b.op3(rorx, size, dst, x, y)
		return rorx
	default:
		b.move(size, dst, x)
	}
	b.op2(m, size, dst, y)
	return m
}

func (b *backend) store(in *mach.Placed) {
	value := immediate
	if in.Registers() > 0 {
		value = in.Reg(0)
	}
	b.op2(mnemonic(in.Op.Mnemonic()), in.Size, memory, value)
}

// trappingDivide divides rdx:rax. A zero divisor raises SIGFPE, which the row table explains.
func (b *backend) trappingDivide(m mnemonic, size uint8, divisor abi.Reg) {
	origin := b.buf.Origin()
	b.buf.MarkTrap(ir.TrapDivideByZero)
	b.op1(m, size, divisor)
	b.buf.SetOrigin(origin)
}

func (b *backend) divide(m mnemonic, size uint8, divisor abi.Reg, mayBeMinusOne bool) {
	if mayBeMinusOne {
		// The machine would trap on the least number.
		b.op2(cmp, size, divisor, b.imm(-1))
		defer b.buf.Bind(b.slowPathIf(equal, func(code.Label) {
			b.op1(neg, size, rax)
			b.zero(rdx)
		}))
	}
	switch {
	case m == div:
		b.zero(rdx)
	case size == 4:
		b.op0(cltd)
	default:
		b.op0(cqto)
	}
	b.trappingDivide(m, size, divisor)
}

// divideWide first reduces a high word that would make the quotient overflow.
func (b *backend) divideWide(divisor, temp abi.Reg) {
	b.op2(cmp, 8, rdx, divisor)
	b.buf.Bind(b.slowPathIf(aboveOrEqual, func(code.Label) {
		b.Move(temp, rax)
		b.Move(rax, rdx)
		b.divide(div, 8, divisor, false)
		b.Move(rax, temp)
	}))
	b.op1(div, 8, divisor)
}

// bitScan counts zeros with bsf or bsr, which leave their result as it was if x is 0. A processor
// that lacks tzcnt runs that as bsf, and one that has it is faster so.
func (b *backend) bitScan(m mnemonic, size uint8, dst, x abi.Reg) {
	width := 8 * int64(size)
	if m == tzcnt {
		b.op2(mov, 4, dst, b.imm(width))
		b.op2(m, size, dst, x)
		return
	}
	b.op2(mov, 4, dst, b.imm(width^(width-1)))
	b.op2(bsr, size, dst, x)
	b.op2(xor, 4, dst, b.imm(width-1))
}

// toInt mends the least integer, which the machine gives for NaN and for all that is out of range.
func (b *backend) toInt(m mnemonic, size uint8, dst, x abi.Reg) {
	b.op2(m, size, dst, x)
	b.op2(cmp, size, dst, b.imm(1))
	b.buf.Bind(b.slowPathIf(overflow, func(back code.Label) {
		floatSize := uint8(8)
		b.op2(movq, 8, dst, x)
		if m == cvttss2si {
			floatSize = 4
			b.op2(shl, 8, dst, b.imm(32))
		}
		b.op2(sar, 8, dst, b.imm(63))
		b.op1(not, size, dst)
		b.op2(btc, size, dst, b.imm(8*int64(size)-1))
		b.op2(ucomi, floatSize, x, x)
		b.branchIf(noParity, back)
		b.zero(dst)
	}))
}

func (b *backend) emitAtomic(in *mach.Placed) {
	m, size := mnemonic(in.Op.Mnemonic()), in.Size
	switch form(in.Op.Form()) {
	case formFence:
		// Any locked instruction orders memory, and this one is faster than mfence.
		b.op0(lock)
		b.op2(or, 4, b.at(mach.At(rsp, 0)), b.imm(0))
		return
	case formLocked:
		b.op0(lock)
		b.store(in)
		return
	case formExchange:
		b.Move(in.Reg(0), in.Reg(1))
		if m != xchg {
			b.op0(lock)
		}
		b.op2(m, size, memory, in.Reg(0))
	case formCmpXchg:
		b.op0(lock)
		b.op2(cmpxchg, size, memory, in.Reg(2))
	default:
		temp, retry := in.Reg(1), b.buf.NewLabel()
		load, loadSize := zeroExtension(size)
		b.op2(load, loadSize, rax, memory)
		b.buf.Bind(retry)
		b.Move(temp, rax)
		b.op2(m, 8, temp, in.Reg(2))
		b.op0(lock)
		b.op2(cmpxchg, size, memory, temp)
		b.branchIf(notEqual, retry)
		return
	}
	if extend, extendSize := zeroExtension(size); size < 8 {
		b.op2(extend, extendSize, in.Reg(0), in.Reg(0))
	}
}

// zeroExtension gives the instruction that reads size bytes into a whole register.
func zeroExtension(size uint8) (mnemonic, uint8) {
	switch size {
	case 1:
		return movzb, 4
	case 2:
		return movzw, 4
	}
	return mov, size
}
