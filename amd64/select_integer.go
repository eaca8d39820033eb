package amd64

import (
	"math"
	"math/bits"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/mach"
	"github.com/cmmc/cmmc/lower/ssa"
)

func (s selector) SelectInteger(dst mach.VReg, v *ssa.Value) {
	m, t, size := mnemonics[v.Op], v.Type, mach.Size(v.Type)
	x, y := s.Operands(v)
	switch v.Op {
	case ir.Add:
		s.sum(t, dst, x, y)
	case ir.Sub:
		s.difference(t, dst, x, y)
	case ir.Mul:
		if t != ir.I64 || s.IsConstant(y) || !s.wholeProduct(ssa.ID(dst), v) {
			s.product(t, dst, x, y)
		}
	case ir.And, ir.Or, ir.Xor:
		s.logic(m, t, dst, x, y)
	case ir.Neg, ir.Com, ir.Bswap:
		s.inPlace(m, size, dst, s.Reg(x))
	case ir.Shl, ir.ShrL, ir.ShrA, ir.RotL, ir.RotR:
		s.shift(m, t, dst, x, y)
	case ir.MulHi, ir.MulHiU:
		if t != ir.I64 || s.IsConstant(y) || !s.wholeProduct(ssa.ID(dst), v) {
			s.wideProduct(m, size, dst, 0, x, y)
		}
	case ir.Quot, ir.Rem, ir.DivU, ir.ModU:
		s.division(ssa.ID(dst), v)
	case ir.DivWide:
		s.Emit(formDivWide, div, 8).Operand(mach.EarlyDef, dst).In(rax).Temp(abi.Int).In(rdx).
			Use(s.Reg(y)).In(rax).Use(s.Reg(v.Args[2])).Use(s.Reg(x)).In(rdx).Temp(abi.Int)
	case ir.Popcnt, ir.Clz, ir.Ctz:
		if m == popcnt || s.bmi {
			s.from(s.Emit(formUnary, m, size).Def(dst), x, size)
		} else {
			s.Emit(formBitScan, m, size).Operand(mach.EarlyDef, dst).Use(s.Reg(x))
		}
	case ir.Pdep, ir.Pext:
		s.from(s.Emit(formTernary, m, size).Def(dst).Use(s.Reg(x)), y, size)
	default:
		panic("amd64: cannot select " + v.Op.String())
	}
}

// immediate returns the value of id if an instruction of type t can hold it.
func (s selector) immediate(id ssa.ID, t ir.Type) (int64, bool) {
	k, ok := s.Int(id, t)
	return k, ok && fits32(k)
}

func (s selector) sum(t ir.Type, dst mach.VReg, x, y ssa.ID) {
	if k, ok := s.immediate(y, t); ok {
		s.addImm(t, dst, x, k)
	} else if !s.carry(adc, t, dst, x, y) && !s.carry(adc, t, dst, y, x) && !s.scaledSum(t, dst, x, y, 0) {
		s.binary(add, mach.Size(t), dst, x, y)
	}
}

func (s selector) addImm(t ir.Type, dst mach.VReg, x ssa.ID, k int64) {
	if inner := s.Inner(x, ir.Add, t); inner == nil || !s.scaledSum(t, dst, inner.Args[0], inner.Args[1], k) {
		s.binaryImm(add, mach.Size(t), dst, s.Reg(x), k)
	}
}

// scaledSum selects x+y+disp as one lea, if that saves an instruction.
func (s selector) scaledSum(t ir.Type, dst mach.VReg, x, y ssa.ID, disp int64) bool {
	if s.InFrame(y) {
		x, y = y, x
	}
	index, factor := s.scaled(y, t)
	if factor == 1 {
		if other, otherFactor := s.scaled(x, t); otherFactor > 1 {
			x, index, factor = y, other, otherFactor
		}
	}
	if factor == 1 && !s.InFrame(x) && (disp == 0 || s.loads(x, mach.Size(t)) || s.loads(y, mach.Size(t))) {
		return false
	}
	scale := factor & -factor
	sum := s.Indexed(x, s.multiple(t, s.Reg(index), factor/scale), uint8(scale), int32(disp))
	s.Emit(formUnary, lea, mach.Size(t)).Def(dst).Memory(sum)
	return true
}

// scaled splits id into an index and a factor: 2, 4 or 8, perhaps times 3, 5 or 9; or else 1.
func (s selector) scaled(id ssa.ID, t ir.Type) (index ssa.ID, factor int64) {
	if x, k, ok := s.SmallShift(id, t, 3); ok {
		return x, 1 << k
	}
	x, k, ok := s.WithConstant(id, ir.Mul, t)
	if scale := k & -k; ok && 2 <= scale && scale <= 8 && (k == scale || isLeaFactor(k/scale)) {
		return x, k
	}
	return id, 1
}

func isLeaFactor(k int64) bool { return k == 3 || k == 5 || k == 9 }

// multiple returns a register that holds x times 1, 3, 5 or 9.
func (s selector) multiple(t ir.Type, x mach.VReg, factor int64) mach.VReg {
	if factor == 1 {
		return x
	}
	dst := s.NewReg(abi.Int)
	s.leaProduct(t, dst, x, factor)
	return dst
}

func (s selector) leaProduct(t ir.Type, dst, x mach.VReg, factor int64) {
	s.Emit(formUnary, lea, mach.Size(t)).Def(dst).Memory(mach.Memory{Base: x, Index: x, Scale: uint8(factor - 1)})
}

func (s selector) difference(t ir.Type, dst mach.VReg, x, y ssa.ID) {
	size := mach.Size(t)
	if k, ok := s.immediate(y, t); ok && fits32(-k) {
		s.addImm(t, dst, x, -k)
	} else if k, ok := s.Int(x, t); ok && k == 0 {
		s.inPlace(neg, size, dst, s.Reg(y))
	} else if !s.carry(sbb, t, dst, x, y) {
		s.binary(sub, size, dst, x, y)
	}
}

func (s selector) product(t ir.Type, dst mach.VReg, x, y ssa.ID) {
	switch k, constant := s.Int(y, t); {
	case constant && s.cheapProduct(t, dst, x, k):
	case constant && fits32(k):
		s.from(s.Emit(formUnaryImm, imul3, mach.Size(t)).Def(dst).Imm(k), x, mach.Size(t))
	default:
		s.binary(imul, mach.Size(t), dst, x, y)
	}
}

// cheapProduct selects x*k if it takes at most two cycles, where imul takes three.
func (s selector) cheapProduct(t ir.Type, dst mach.VReg, x ssa.ID, k int64) bool {
	shiftThen := func(m mnemonic, role mach.Role, power int64) {
		shifted := s.NewReg(abi.Int)
		s.shiftImm(shl, t, shifted, x, mach.Log2(power))
		s.Emit(formBinary, m, mach.Size(t)).Operand(role, dst).Use(shifted).Use(s.Reg(x))
	}
	switch odd := k >> mach.Log2(k); {
	case odd == 1:
		s.shiftImm(shl, t, dst, x, mach.Log2(k))
	case k == -1:
		s.inPlace(neg, mach.Size(t), dst, s.Reg(x))
	case isLeaFactor(k):
		s.leaProduct(t, dst, s.Reg(x), k)
	case isLeaFactor(odd):
		s.binaryImm(shl, mach.Size(t), dst, s.multiple(t, s.Reg(x), odd), mach.Log2(k))
	case k%3 == 0 && isLeaFactor(k/3):
		s.leaProduct(t, dst, s.multiple(t, s.Reg(x), 3), k/3)
	case k%5 == 0 && isLeaFactor(k/5):
		s.leaProduct(t, dst, s.multiple(t, s.Reg(x), 5), k/5)
	case mach.IsPowerOfTwo(k - 1):
		shiftThen(add, mach.Def, k-1)
	case k > 0 && mach.IsPowerOfTwo(k+1):
		shiftThen(sub, mach.DefOver, k+1)
	default:
		return false
	}
	return true
}

func (s selector) logic(m mnemonic, t ir.Type, dst mach.VReg, x, y ssa.ID) {
	if k, ok := s.Int(y, t); ok && s.logicImm(m, t, dst, x, k) {
		return
	}
	if s.bmi && (s.bitManipulation(m, t, dst, x, y) || s.bitManipulation(m, t, dst, y, x)) {
		return
	}
	s.binary(m, mach.Size(t), dst, x, y)
}

func (s selector) logicImm(m mnemonic, t ir.Type, dst mach.VReg, x ssa.ID, k int64) bool {
	size, mask := mach.Size(t), uint64(k)&t.Mask()
	switch {
	case m == and && (mask == math.MaxUint8 || mask == math.MaxUint16 || mask == math.MaxUint32):
		s.zeroExtend(uint8(bits.Len64(mask)/8), dst, x)
	case m == and && mask <= math.MaxUint32:
		s.binaryImm(and, 4, dst, s.Reg(x), signed(k, 4))
	case fits32(k):
		s.binaryImm(m, size, dst, s.Reg(x), k)
	case m == and && bits.OnesCount64(^mask) == 1:
		s.binaryImm(btr, size, dst, s.Reg(x), int64(bits.TrailingZeros64(^mask)))
	case m == or && bits.OnesCount64(mask) == 1:
		s.binaryImm(bts, size, dst, s.Reg(x), int64(bits.TrailingZeros64(mask)))
	case m == xor && bits.OnesCount64(mask) == 1:
		s.binaryImm(btc, size, dst, s.Reg(x), int64(bits.TrailingZeros64(mask)))
	default:
		return false
	}
	return true
}

// bitManipulation selects x m y as one instruction of BMI1 or BMI2, if x has the shape for one.
func (s selector) bitManipulation(m mnemonic, t ir.Type, dst mach.VReg, x, y ssa.ID) bool {
	size := mach.Size(t)
	decremented, k, isSum := s.WithConstant(x, ir.Add, t)
	isOneLess := isSum && k == -1 && decremented == y
	inverted, negated, width := s.Inner(x, ir.Com, t), s.Inner(x, ir.Neg, t), s.widthOfMask(x, t)
	switch {
	case m == xor && isOneLess:
		s.Emit(formUnary, blsmsk, size).Def(dst).Use(s.Reg(y))
	case m != and:
		return false
	case width != 0:
		count := s.boundedCount(width, t)
		s.Emit(formTernary, bzhi, size).Def(dst).Use(s.Reg(y)).Use(count)
	case inverted != nil:
		s.from(s.Emit(formTernary, andn, size).Def(dst).Use(s.Reg(inverted.Args[0])), y, size)
	case isOneLess:
		s.Emit(formUnary, blsr, size).Def(dst).Use(s.Reg(y))
	case negated != nil && negated.Args[0] == y:
		s.Emit(formUnary, blsi, size).Def(dst).Use(s.Reg(y))
	default:
		return false
	}
	return true
}

// widthOfMask returns n if id is (1<<n)-1 or ~(-1<<n), and otherwise 0.
func (s selector) widthOfMask(id ssa.ID, t ir.Type) ssa.ID {
	shifted, k, isSum := s.WithConstant(id, ir.Add, t)
	wanted := int64(1)
	if inverted := s.Inner(id, ir.Com, t); inverted != nil {
		shifted, wanted = inverted.Args[0], -1
	} else if !isSum || k != -1 {
		return 0
	}
	shift := s.Inner(shifted, ir.Shl, t)
	if shift == nil {
		return 0
	}
	if bits, ok := s.Int(shift.Args[0], t); !ok || bits != wanted {
		return 0
	}
	return shift.Args[1]
}

// boundedCount returns a register with a shift's count modulo the width of t, which bzhi does not take by itself.
func (s selector) boundedCount(count ssa.ID, t ir.Type) mach.VReg {
	bounded := s.NewReg(abi.Int)
	s.binaryImm(and, 4, bounded, s.Reg(s.ShiftCount(count, t)), int64(t.Bits()-1))
	return bounded
}

// anyCountShifts take their count in any register.
var anyCountShifts = [numMnemonics]mnemonic{shl: shlx, shr: shrx, sar: sarx}

func (s selector) shift(m mnemonic, t ir.Type, dst mach.VReg, x, count ssa.ID) {
	if k, ok := s.Int(count, t); ok {
		s.shiftImm(m, t, dst, x, k)
		return
	}
	size, by := mach.Size(t), s.Reg(s.ShiftCount(count, t))
	if s.bmi && anyCountShifts[m] != 0 {
		s.Emit(formTernary, anyCountShifts[m], size).Def(dst).Operand(mach.UseOrSlot, s.Reg(x)).Use(by)
	} else {
		s.Emit(formBinary, m, size).Operand(mach.DefOver, dst).Use(s.overwritten(x)).Use(by).In(rcx)
	}
}

func (s selector) shiftImm(m mnemonic, t ir.Type, dst mach.VReg, x ssa.ID, count int64) {
	if m == rol {
		m, count = ror, -count
	}
	count &= int64(t.Bits() - 1)
	if count == 0 {
		s.zeroExtend(mach.Size(t), dst, x)
	} else {
		s.binaryImm(m, mach.Size(t), dst, s.Reg(x), count)
	}
}

func (s selector) division(id ssa.ID, v *ssa.Value) {
	quotient, remainder := s.Division(id)
	if quotient == 0 && remainder == 0 {
		return
	}
	m := mnemonics[v.Op]
	in := s.Emit(formDivide, m, mach.Size(v.Type))
	for i, result := range [...]mach.VReg{quotient, remainder} {
		if result == 0 {
			in.Temp(abi.Int)
		} else {
			in.Operand(mach.EarlyDef, result)
		}
		in.In([...]abi.Reg{rax, rdx}[i])
	}
	in.Use(s.Passed(v.Args[0])).In(rax).Operand(mach.UseOrSlot, s.Reg(v.Args[1]))
	if k, constant := s.Int(v.Args[1], v.Type); m == idiv && (!constant || k == -1) {
		in.Cond(1)
	}
}

// wholeProduct selects both halves of a product by one instruction, if the program wants both.
func (s selector) wholeProduct(id ssa.ID, v *ssa.Value) bool {
	counterparts := []ir.Op{ir.Mul}
	if v.Op == ir.Mul {
		counterparts = []ir.Op{ir.MulHiU, ir.MulHi}
	}
	twin, covered := s.Twin(id, counterparts...)
	if twin == 0 {
		return covered
	}
	high, low := id, twin
	if v.Op == ir.Mul {
		high, low = twin, id
	}
	s.wideProduct(mnemonics[s.Value(high).Op], 8, mach.VReg(high), mach.VReg(low), v.Args[0], v.Args[1])
	return true
}

// wideProduct selects the high half of a product, and the low half unless that is 0.
func (s selector) wideProduct(m mnemonic, size uint8, high, low mach.VReg, x, y ssa.ID) {
	if s.IsConstant(y) {
		x, y = y, x // a constant is best made in the fixed register
	}
	var in mach.Building
	switch hasMulx := m == mulWide && s.bmi; {
	case hasMulx && low == 0:
		in = s.Emit(formMulx, mulx, size).Def(high).Use(s.Passed(x)).In(rdx)
	case hasMulx:
		in = s.Emit(formMulxBoth, mulx, size).Def(high).Def(low).Use(s.Passed(x)).In(rdx)
	case low == 0:
		in = s.Emit(formMulHigh, m, size).Def(high).In(rdx).Temp(abi.Int).In(rax).Use(s.Passed(x)).In(rax)
	default:
		in = s.Emit(formMulHigh, m, size).Def(high).In(rdx).Def(low).In(rax).Use(s.Passed(x)).In(rax)
	}
	s.from(in, y, size)
}
