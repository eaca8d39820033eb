package amd64

import (
	"math"
	"math/bits"

	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/mach"
	"github.com/cmmc/cmmc/lower/ssa"
)

func (s selector) integerOp(dst mach.VReg, v *ssa.Value) {
	m, t, size := mnemonics[v.Op], v.Type, sizeOf(v.Type)
	x, y := s.Operands(v)
	switch v.Op {
	case cmm.Add:
		s.sum(t, dst, x, y)
	case cmm.Sub:
		s.difference(t, dst, x, y)
	case cmm.Mul:
		s.product(t, dst, x, y)
	case cmm.And, cmm.Or, cmm.Xor:
		s.logic(m, t, dst, x, y)
	case cmm.Neg, cmm.Com, cmm.Bswap:
		s.inPlace(m, size, dst, s.Reg(x))
	case cmm.Shl, cmm.ShrL, cmm.ShrA, cmm.RotL, cmm.RotR:
		s.shift(m, t, dst, x, y)
	case cmm.MulHi, cmm.MulHiU:
		if s.Value(y).IsConstant() {
			x, y = y, x // a constant can be made in rax, which is lost anyway
		}
		s.from(s.emit(formMulHigh, m, size).Def(dst).In(rdx).Temp(abi.Int).In(rax).Use(s.Reg(x)).In(rax), y, size)
	case cmm.Quot, cmm.Rem, cmm.DivU, cmm.ModU:
		s.division(dst, v)
	case cmm.DivWide:
		s.emit(formDivWide, div, 8).Operand(mach.EarlyDef, dst).In(rax).Temp(abi.Int).In(rdx).
			Use(s.Reg(y)).In(rax).Use(s.Reg(v.Args[2])).Use(s.Reg(x)).In(rdx).Temp(abi.Int)
	case cmm.Popcnt, cmm.Clz, cmm.Ctz:
		if m == popcnt || s.bmi {
			s.from(s.emit(formUnary, m, size).Def(dst), x, size)
		} else {
			s.emit(formBitScan, m-tzcnt+bsf, size).Def(dst).Temp(abi.Int).Use(s.Reg(x))
		}
	case cmm.Pdep, cmm.Pext:
		s.from(s.emit(formTernary, m, size).Def(dst).Use(s.Reg(x)), y, size)
	default:
		panic("amd64: cannot select " + v.Op.String())
	}
}

// immediate returns the value of id if an instruction of type t can hold it.
func (s selector) immediate(id ssa.ID, t cmm.Type) (int64, bool) {
	k, ok := s.Int(id, t)
	return k, ok && fits32(k)
}

func (s selector) sum(t cmm.Type, dst mach.VReg, x, y ssa.ID) {
	if k, ok := s.immediate(y, t); ok {
		s.addImm(t, dst, x, k)
	} else if !s.scaledSum(t, dst, x, y, 0) {
		s.binary(add, sizeOf(t), dst, x, y)
	}
}

func (s selector) addImm(t cmm.Type, dst mach.VReg, x ssa.ID, k int64) {
	if inner := s.Inner(x, cmm.Add, t); inner == nil || !s.scaledSum(t, dst, inner.Args[0], inner.Args[1], k) {
		s.binaryImm(add, sizeOf(t), dst, s.Reg(x), k)
	}
}

// scaledSum selects x+y+disp as one lea, if that saves an instruction.
func (s selector) scaledSum(t cmm.Type, dst mach.VReg, x, y ssa.ID, disp int64) bool {
	index, scale := s.scaled(y, t)
	if scale == 1 {
		if other, otherScale := s.scaled(x, t); otherScale > 1 {
			x, index, scale = y, other, otherScale
		}
	}
	if scale == 1 && (disp == 0 || s.loads(x, sizeOf(t)) || s.loads(y, sizeOf(t))) {
		return false
	}
	s.emit(formUnary, lea, sizeOf(t)).Def(dst).Memory(mach.Memory{Base: s.Reg(x), Index: s.Reg(index), Scale: scale, Disp: int32(disp)})
	return true
}

func (s selector) scaled(id ssa.ID, t cmm.Type) (index ssa.ID, scale uint8) {
	if x, k, ok := s.WithConstant(id, cmm.Shl, t); ok && 1 <= k && k <= 3 {
		return x, 1 << k
	}
	if x, k, ok := s.WithConstant(id, cmm.Mul, t); ok && (k == 2 || k == 4 || k == 8) {
		return x, uint8(k)
	}
	return id, 1
}

func (s selector) difference(t cmm.Type, dst mach.VReg, x, y ssa.ID) {
	size := sizeOf(t)
	if k, ok := s.immediate(y, t); ok && fits32(-k) {
		s.addImm(t, dst, x, -k)
	} else if k, ok := s.Int(x, t); ok && k == 0 {
		s.inPlace(neg, size, dst, s.Reg(y))
	} else {
		s.binary(sub, size, dst, x, y)
	}
}

func (s selector) product(t cmm.Type, dst mach.VReg, x, y ssa.ID) {
	size := sizeOf(t)
	k, constant := s.Int(y, t)
	zeros := int64(bits.TrailingZeros64(uint64(k)))
	switch odd := k >> zeros; {
	case constant && odd == 1:
		s.shiftImm(shl, t, dst, x, zeros)
	case constant && k == -1:
		s.inPlace(neg, size, dst, s.Reg(x))
	case constant && (odd == 3 || odd == 5 || odd == 9):
		multiple := dst
		if zeros > 0 {
			multiple = s.NewReg(abi.Int)
		}
		s.emit(formUnary, lea, size).Def(multiple).Memory(mach.Memory{Base: s.Reg(x), Index: s.Reg(x), Scale: uint8(odd - 1)})
		if zeros > 0 {
			s.binaryImm(shl, size, dst, multiple, zeros)
		}
	case constant && fits32(k):
		s.from(s.emit(formUnaryImm, imul3, size).Def(dst).Imm(k), x, size)
	default:
		s.binary(imul, size, dst, x, y)
	}
}

func (s selector) logic(m mnemonic, t cmm.Type, dst mach.VReg, x, y ssa.ID) {
	if k, ok := s.Int(y, t); ok && s.logicImm(m, t, dst, x, k) {
		return
	}
	if m == and && s.bmi && (s.bitManipulation(t, dst, x, y) || s.bitManipulation(t, dst, y, x)) {
		return
	}
	s.binary(m, sizeOf(t), dst, x, y)
}

func (s selector) logicImm(m mnemonic, t cmm.Type, dst mach.VReg, x ssa.ID, k int64) bool {
	size, mask := sizeOf(t), uint64(k)&t.Mask()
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

// bitManipulation selects x&y if x is ~z or y-1.
func (s selector) bitManipulation(t cmm.Type, dst mach.VReg, x, y ssa.ID) bool {
	size := sizeOf(t)
	if inverted := s.Inner(x, cmm.Com, t); inverted != nil {
		s.from(s.emit(formTernary, andn, size).Def(dst).Use(s.Reg(inverted.Args[0])), y, size)
		return true
	}
	if z, k, ok := s.WithConstant(x, cmm.Add, t); ok && z == y && k == -1 {
		s.emit(formUnary, blsr, size).Def(dst).Use(s.Reg(y))
		return true
	}
	return false
}

func (s selector) shift(m mnemonic, t cmm.Type, dst mach.VReg, x, count ssa.ID) {
	if k, ok := s.Int(count, t); ok {
		s.shiftImm(m, t, dst, x, k)
		return
	}
	size, by := sizeOf(t), s.Reg(s.ShiftCount(count, t))
	if s.bmi && m <= sar {
		s.emit(formTernary, m-shl+shlx, size).Def(dst).Operand(mach.UseOrSlot, s.Reg(x)).Use(by)
	} else {
		s.emit(formBinary, m, size).Operand(mach.DefOver, dst).Use(s.Reg(x)).Use(by).In(rcx)
	}
}

func (s selector) shiftImm(m mnemonic, t cmm.Type, dst mach.VReg, x ssa.ID, count int64) {
	if m == rol {
		m, count = ror, -count
	}
	if count &= int64(t.Bits() - 1); count == 0 {
		s.zeroExtend(sizeOf(t), dst, x)
	} else {
		s.binaryImm(m, sizeOf(t), dst, s.Reg(x), count)
	}
}

func (s selector) division(dst mach.VReg, v *ssa.Value) {
	m, result, other := mnemonics[v.Op], rax, rdx
	if v.Op == cmm.Rem || v.Op == cmm.ModU {
		result, other = rdx, rax
	}
	in := s.emit(formDivide, m, sizeOf(v.Type)).Operand(mach.EarlyDef, dst).In(result).Temp(abi.Int).In(other).
		Use(s.Reg(v.Args[0])).In(rax).Operand(mach.UseOrSlot, s.Reg(v.Args[1]))
	if k, constant := s.Int(v.Args[1], v.Type); m == idiv && (!constant || k == -1) {
		in.Cond(1)
	}
}
