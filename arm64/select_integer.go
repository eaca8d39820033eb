package arm64

import (
	"math"
	"math/bits"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/mach"
	"github.com/cmmc/cmmc/lower/ssa"
)

func (s selector) SelectInteger(dst mach.VReg, v *ssa.Value) {
	m, t := mnemonics[v.Op], v.Type
	x, y := s.Operands(v)
	switch v.Op {
	case ir.Add, ir.Sub:
		s.sum(m, t, dst, x, y)
	case ir.Mul:
		s.product(t, dst, x, y)
	case ir.And, ir.Or, ir.Xor:
		s.logic(m, t, dst, x, y)
	case ir.Neg, ir.Com, ir.Clz, ir.Bswap, ir.Bitrev:
		s.plain(m, t, dst, s.Reg(x))
	case ir.Shl, ir.ShrL, ir.ShrA, ir.RotL, ir.RotR:
		s.shift(dst, v)
	case ir.MulHi, ir.MulHiU:
		if t == ir.I64 {
			s.plain(m, t, dst, s.Reg(x), s.Reg(y))
		} else {
			long := [...]mnemonic{smulh: smull, umulh: umull}[m]
			s.plain(lsrImm, ir.I64, dst, s.step(long, t, s.Reg(x), s.Reg(y))).Imm(32).Cond(32)
		}
	case ir.Quot, ir.Rem, ir.DivU, ir.ModU:
		s.division(ssa.ID(dst), v)
	case ir.Ctz:
		s.plain(clz, t, dst, s.step(rbit, t, s.Reg(x)))
	case ir.Popcnt:
		vector := s.NewReg(abi.Float)
		s.plain(fmovToFloat, t, vector, s.Reg(x))
		s.plain(fmovToInt, ir.I32, dst, s.step(addv, ir.F64, s.step(cnt, ir.F64, vector)))
	default:
		panic("arm64: cannot select " + v.Op.String())
	}
}

// operand is the last operand of an instruction, which can shift or extend it for nothing.
type operand struct {
	id       ssa.ID
	extended bool
	mod      uint8
	amount   int64
}

func (o operand) isPlain() bool { return !o.extended && o.amount == 0 }

// formOf is the form of an instruction that takes o.
func (o operand) formOf(m mnemonic) mnemonic {
	if o.extended {
		return withExtension[m]
	}
	return m
}

// leftShift matches x<<k, or a product that means it.
func (s selector) leftShift(id ssa.ID, t ir.Type) (x ssa.ID, k int64, ok bool) {
	if x, k, ok := s.WithConstant(id, ir.Mul, t); ok && mach.IsPowerOfTwo(k) {
		return x, mach.Log2(k), true
	}
	x, k, ok = s.WithConstant(id, ir.Shl, t)
	return x, k & int64(t.Bits()-1), ok
}

// shiftedOperand matches a shift by a constant; only logical instructions can rotate.
func (s selector) shiftedOperand(id ssa.ID, t ir.Type, rotates bool) operand {
	if x, k, ok := s.leftShift(id, t); ok {
		return operand{id: x, mod: shiftLeft, amount: k}
	}
	op := s.Value(id).Op
	if op != ir.ShrL && op != ir.ShrA && (!rotates || op != ir.RotL && op != ir.RotR) {
		return operand{id: id}
	}
	x, k, ok := s.WithConstant(id, op, t)
	if op == ir.RotL {
		k = -k
	}
	k &= int64(t.Bits() - 1)
	if !ok || k == 0 {
		return operand{id: id}
	}
	return operand{id: x, mod: shiftKinds[op], amount: k}
}

// arithmeticOperand matches a shift, or an extension and then a short shift to the left.
func (s selector) arithmeticOperand(id ssa.ID, t ir.Type) operand {
	if x, k, ok := s.SmallShift(id, t, 4); ok && !s.Foldable(id) {
		return operand{id: x, amount: k}
	}
	o := s.shiftedOperand(id, t, false)
	if o.mod != shiftLeft || o.amount > 4 {
		return o
	}
	x, width, isSigned := s.extension(o.id, t)
	if width != 8 && width != 16 && width != 32 {
		return o
	}
	o.id, o.extended, o.mod = x, true, unsignedExtension+uint8(width/16)
	if isSigned {
		o.mod += signedExtension
	}
	return o
}

// extension matches the low bits of x, extended to t. Otherwise the width is 0.
func (s selector) extension(id ssa.ID, t ir.Type) (x ssa.ID, width int64, isSigned bool) {
	if v := s.Inner(id, ir.Sx, t); v != nil && v.From.Size() < t.Size() && !s.loads(v.Args[0], v.From) {
		return v.Args[0], int64(v.From.Bits()), true
	}
	if x, mask, ok := s.WithConstant(id, ir.And, t); ok {
		return x, lowMaskWidth(mask), false
	}
	return 0, 0, false
}

// lowMaskWidth is n if mask is 2^n-1, and else 0.
func lowMaskWidth(mask int64) int64 {
	if mask < 0 || mask&(mask+1) != 0 {
		return 0
	}
	return int64(bits.Len64(uint64(mask)))
}

func (s selector) withOperand(m mnemonic, t ir.Type, dst mach.VReg, x ssa.ID, y operand) {
	s.plain(y.formOf(m), t, dst, s.Reg(x), s.Reg(y.id)).Imm(y.amount).Cond(y.mod)
}

func (s selector) sum(m mnemonic, t ir.Type, dst mach.VReg, x, y ssa.ID) {
	if k, ok := s.Int(y, t); ok && isAddend(abs(k)) {
		if k < 0 {
			m = withNegation[m]
		}
		s.plain(withImm[m], t, dst, s.Reg(x)).Imm(abs(k))
		return
	}
	if k, ok := s.Int(x, t); ok && k == 0 && m == sub {
		s.plain(neg, t, dst, s.Reg(y))
		return
	}
	if m == add && (s.increment(t, dst, x, y) || s.increment(t, dst, y, x)) {
		return
	}
	o := s.arithmeticOperand(y, t)
	if m == add && o.isPlain() && s.costlyProduct(y, t) == nil {
		if other := s.arithmeticOperand(x, t); !other.isPlain() || s.costlyProduct(x, t) != nil {
			x, y, o = y, x, other
		}
	}
	if product := s.costlyProduct(y, t); product != nil {
		fused := madd
		if m == sub {
			fused = msub
		}
		s.plain(fused, t, dst, s.Reg(product.Args[0]), s.Reg(product.Args[1]), s.Reg(x))
		return
	}
	s.withOperand(m, t, dst, x, o)
}

// costlyProduct matches a foldable product that takes a multiplication.
func (s selector) costlyProduct(id ssa.ID, t ir.Type) *ssa.Value {
	if _, k, ok := s.WithConstant(id, ir.Mul, t); ok && (mach.IsPowerOfTwo(k) || mach.IsPowerOfTwo(k-1)) {
		return nil
	}
	return s.Inner(id, ir.Mul, t)
}

func (s selector) product(t ir.Type, dst mach.VReg, x, y ssa.ID) {
	k, constant := s.Int(y, t)
	switch odd := k >> mach.Log2(k); {
	case !constant:
		s.plain(mul, t, dst, s.Reg(x), s.Reg(y))
	case odd == 1:
		s.shiftImm(ir.Shl, t, dst, x, mach.Log2(k))
	case mach.IsPowerOfTwo(k - 1):
		s.withOperand(add, t, dst, x, operand{id: x, amount: mach.Log2(k - 1)})
	case mach.IsPowerOfTwo(1-k) && k < 0:
		s.withOperand(sub, t, dst, x, operand{id: x, amount: mach.Log2(1 - k)})
	case mach.IsPowerOfTwo(k+1) && k > 0:
		shifted := s.NewReg(abi.Int)
		s.shiftImm(ir.Shl, t, shifted, x, mach.Log2(k+1))
		s.plain(sub, t, dst, shifted, s.Reg(x))
	case mach.IsPowerOfTwo(odd - 1):
		multiple := s.NewReg(abi.Int)
		s.withOperand(add, t, multiple, x, operand{id: x, amount: mach.Log2(odd - 1)})
		s.plain(lslImm, t, dst, multiple).Imm(mach.Log2(k)).Cond(uint8(int64(t.Bits()) - mach.Log2(k)))
	default:
		s.plain(mul, t, dst, s.Reg(x), s.Reg(y))
	}
}

func (s selector) logic(m mnemonic, t ir.Type, dst mach.VReg, x, y ssa.ID) {
	if k, ok := s.Int(y, t); ok && s.logicImm(m, t, dst, x, k) {
		return
	}
	if s.Inner(x, ir.Com, t) != nil || s.Inner(y, ir.Com, t) == nil && !s.shiftedOperand(x, t, true).isPlain() {
		x, y = y, x
	}
	if inverted := s.Inner(y, ir.Com, t); inverted != nil {
		m, y = withComplement[m], inverted.Args[0]
	}
	s.withOperand(m, t, dst, x, s.shiftedOperand(y, t, true))
}

func (s selector) logicImm(m mnemonic, t ir.Type, dst mach.VReg, x ssa.ID, k int64) bool {
	mask := uint64(k) & t.Mask()
	source, width := s.shiftedOperand(x, t, false), lowMaskWidth(k)
	switch {
	case m == and && width > 0 && source.mod != shiftLeft && source.amount+width <= int64(t.Bits()):
		s.bitfield(ubfx, t, dst, source.id, source.amount, width)
	case m == and && mask == math.MaxUint32:
		s.plain(mov, ir.I32, dst, s.Reg(x))
	case isBitmask(k, mach.Size(t)):
		s.plain(withImm[m], t, dst, s.Reg(x)).Imm(int64(mask))
	case m == and && mask < math.MaxUint32 && isBitmask(k, 4):
		s.plain(andImm, ir.I32, dst, s.Reg(x)).Imm(int64(mask))
	case m == eor && k == -1:
		s.plain(mvn, t, dst, s.Reg(x))
	default:
		return false
	}
	return true
}

func (s selector) bitfield(m mnemonic, t ir.Type, dst mach.VReg, x ssa.ID, position, width int64) {
	s.plain(m, t, dst, s.Reg(x)).Imm(position).Cond(uint8(width))
}

func (s selector) shift(dst mach.VReg, v *ssa.Value) {
	t, x := v.Type, v.Args[0]
	if k, ok := s.Int(v.Args[1], t); ok {
		s.shiftImm(v.Op, t, dst, x, k)
		return
	}
	count := s.Reg(s.ShiftCount(v.Args[1], t))
	if v.Op == ir.RotL {
		count = s.step(neg, t, count)
	}
	s.plain(mnemonics[v.Op], t, dst, s.Reg(x), count)
}

func (s selector) shiftImm(op ir.Op, t ir.Type, dst mach.VReg, x ssa.ID, count int64) {
	if op == ir.RotL {
		count = -count
	}
	count &= int64(t.Bits() - 1)
	rest := int64(t.Bits()) - count
	source, width, isSigned := s.extension(x, t)
	left, leftCount, shiftedLeft := s.leftShift(x, t)
	switch {
	case count == 0:
		s.plain(mov, t, dst, s.Reg(x))
	case op == ir.Shl && isSigned:
		s.bitfield(sbfiz, t, dst, source, count, min(width, rest))
	case op == ir.Shl && width > 0:
		s.bitfield(ubfiz, t, dst, source, count, min(width, rest))
	case op == ir.ShrL && width > count && !isSigned:
		s.bitfield(ubfx, t, dst, source, count, width-count)
	case op == ir.ShrA && width > count && isSigned:
		s.bitfield(sbfx, t, dst, source, count, width-count)
	case op == ir.ShrL && shiftedLeft && leftCount <= count:
		s.bitfield(ubfx, t, dst, left, count-leftCount, rest)
	case op == ir.ShrA && shiftedLeft && leftCount <= count:
		s.bitfield(sbfx, t, dst, left, count-leftCount, rest)
	default:
		s.bitfield(withImm[mnemonics[op]], t, dst, x, count, rest)
	}
}

func (s selector) division(id ssa.ID, v *ssa.Value) {
	quotient, remainder := s.Division(id)
	if quotient == 0 && remainder == 0 {
		return
	}
	f, x, y := formPlain, s.Reg(v.Args[0]), s.Reg(v.Args[1])
	if s.F.MayTrap(v) {
		f = formDivide
	}
	if quotient == 0 {
		quotient = s.NewReg(abi.Int)
	}
	s.Emit(f, mnemonics[v.Op], mach.Size(v.Type)).Def(quotient).Use(x).Use(y)
	if remainder != 0 {
		s.plain(msub, v.Type, remainder, quotient, y, x)
	}
}
