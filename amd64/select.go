package amd64

import (
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/mach"
	"github.com/cmmc/cmmc/lower/ssa"
)

// selector chooses the instructions of each value.
type selector struct {
	mach.TargetSelector[form, mnemonic]
	features
}

// mnemonics has the instruction that each operation becomes, if there is an obvious one.
var mnemonics = [ssa.NumOps]mnemonic{
	ir.Add: add, ir.Sub: sub, ir.And: and, ir.Or: or, ir.Xor: xor, ir.Neg: neg, ir.Com: not,
	ir.MulHi: imulWide, ir.MulHiU: mulWide, ir.Quot: idiv, ir.Rem: idiv, ir.DivU: div, ir.ModU: div,
	ir.Shl: shl, ir.ShrL: shr, ir.ShrA: sar, ir.RotL: rol, ir.RotR: ror,
	ir.Popcnt: popcnt, ir.Clz: lzcnt, ir.Ctz: tzcnt, ir.Pdep: pdep, ir.Pext: pext, ir.Bswap: bswap,
	ir.FAdd: fadd, ir.FSub: fsub, ir.FMul: fmul, ir.FQuot: fdiv,
	ssa.FetchAdd: add, ssa.FetchAnd: and, ssa.FetchOr: or, ssa.FetchXor: xor,
}

// loads reports whether an instruction that reads size bytes of id can take them from memory.
func (s selector) loads(id ssa.ID, size uint8) bool {
	v := s.Value(id)
	return v.Op == ssa.Load && mach.Size(v.From) >= size && s.Foldable(id)
}

// from finishes an instruction with a source of size bytes that is a register, a slot or memory.
func (s selector) from(in mach.Building, id ssa.ID, size uint8) mach.Building {
	if s.loads(id, size) {
		return in.Memory(s.MemoryOf(id))
	}
	return in.Operand(mach.UseOrSlot, s.Reg(id))
}

// binary selects the two-address instruction dst = x m y, where y is no immediate.
func (s selector) binary(m mnemonic, size uint8, dst mach.VReg, x, y ssa.ID) {
	role := mach.DefOver
	if m.has(commutes) {
		if s.loads(x, size) || s.Value(x).IsConstant() {
			x, y = y, x
		}
		if !s.loads(y, size) {
			role = mach.Def
		}
	}
	s.from(s.Emit(formBinary, m, size).Operand(role, dst).Use(s.overwritten(x)), y, size)
}

// overwritten is Reg for the first operand of a two-address instruction. A number is no dearer to make
// there than to copy.
func (s selector) overwritten(id ssa.ID) mach.VReg {
	if v := s.Value(id); v.Op == ssa.Const && !v.Type.IsFloatOrVector() {
		return s.Passed(id)
	}
	return s.Reg(id)
}

func (s selector) binaryImm(m mnemonic, size uint8, dst, x mach.VReg, k int64) {
	s.Emit(formBinary, m, size).Operand(mach.DefOver, dst).Use(x).Imm(k)
}

func (s selector) inPlace(m mnemonic, size uint8, dst, x mach.VReg) {
	s.Emit(formInPlace, m, size).Operand(mach.DefOver, dst).Use(x)
}

// zeroExtend selects the low size bytes of x.
func (s selector) zeroExtend(size uint8, dst mach.VReg, x ssa.ID) {
	m, resultSize := zeroExtension(size)
	s.from(s.Emit(formUnary, m, resultSize).Def(dst), x, size)
}

func (s selector) SelectConversion(dst mach.VReg, v *ssa.Value) {
	x, size, fromSize := v.Args[0], mach.Size(v.Type), mach.Size(v.From)
	switch v.Op {
	case ir.Sx:
		if fromSize >= size {
			s.zeroExtend(size, dst, x)
			return
		}
		m := [...]mnemonic{1: movsb, 2: movsw, 4: movsl}[fromSize]
		if !s.loads(x, fromSize) {
			x = s.LowBits(x, v.From.Bits())
			s.Emit(formUnary, m, size).Def(dst).Operand(mach.UseOrSlot, s.Reg(x))
			return
		}
		s.from(s.Emit(formUnary, m, size).Def(dst), x, fromSize)
	case ir.F2F:
		s.from(s.Emit(formUnary, byWidth(v.From, cvtss2sd, cvtsd2ss), size).Def(dst), x, fromSize)
	case ir.F2I:
		s.Emit(formToInt, byWidth(v.From, cvttss2si, cvttsd2si), size).Def(dst).Use(s.Reg(x))
	case ir.I2F:
		s.from(s.Emit(formUnary, byWidth(v.Type, cvtsi2ss, cvtsi2sd), fromSize).Def(dst), x, fromSize)
	default:
		if s.loads(x, size) {
			s.Emit(formUnary, transport[v.Type.Class()], size).Def(dst).Memory(s.MemoryOf(x))
			return
		}
		s.Emit(formUnary, byWidth(v.Type, movd, movq), size).Def(dst).Use(s.Reg(x))
	}
}

func byWidth(t ir.Type, if32, if64 mnemonic) mnemonic {
	if t.Size() == 4 {
		return if32
	}
	return if64
}

// roundingModes are the immediates of fround, which also keep it from raising the inexact flag.
var roundingModes = [...]int64{ir.FRound: 8, ir.FFloor: 9, ir.FCeil: 10, ir.FTrunc: 11}

func (s selector) SelectFloat(dst mach.VReg, v *ssa.Value) {
	x, y, size := v.Args[0], v.Args[1], mach.Size(v.Type)
	signBit := uint64(1) << (v.Type.Bits() - 1)
	switch v.Op {
	case ir.FAdd, ir.FSub, ir.FMul, ir.FQuot:
		s.floatBinary(mnemonics[v.Op], size, dst, x, y)
	case ir.FNeg:
		s.floatMask(xorps, dst, x, s.ConstReg(v.Type, signBit))
	case ir.FAbs:
		s.floatMask(andps, dst, x, s.ConstReg(v.Type, signBit-1))
	case ir.FSqrt:
		s.from(s.Emit(formUnary, fsqrt, size).Def(dst), x, size)
	case ir.FMA:
		if s.loads(x, size) {
			x, y = y, x
		}
		s.from(s.Emit(formFMA, vfmadd231, size).Operand(mach.DefOver, dst).Use(s.Reg(v.Args[2])).Use(s.Reg(x)), y, size)
	default:
		s.from(s.Emit(formUnaryImm, fround, size).Def(dst).Imm(roundingModes[v.Op]), x, size)
	}
}

func (s selector) floatBinary(m mnemonic, size uint8, dst mach.VReg, x, y ssa.ID) {
	if !s.avx {
		s.binary(m, size, dst, x, y)
		return
	}
	if m.has(commutes) && s.loads(x, size) {
		x, y = y, x
	}
	s.from(s.Emit(formTernary, m-fadd+vfadd, size).Def(dst).Use(s.Reg(x)), y, size)
}

// floatMask keeps both operands in registers, since the instruction would read 16 bytes of memory.
func (s selector) floatMask(m mnemonic, dst mach.VReg, x ssa.ID, mask mach.VReg) {
	f := formBinary
	if s.avx {
		f, m = formTernary, m-fadd+vfadd
	}
	s.Emit(f, m, 8).Def(dst).Use(s.Reg(x)).Use(mask)
}
