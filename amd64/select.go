package amd64

import (
	"math"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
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
		if s.loads(x, size) || s.IsConstant(x) {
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
		if v.Type.IsFloat() && s.isFloatLogic(x, v.Type, mostLogicDepth) {
			s.floatLogic(dst, x, v.Type)
			return
		}
		if s.loads(x, size) {
			s.Emit(formUnary, transport[v.Type.Class()], size).Def(dst).Memory(s.MemoryOf(x))
			return
		}
		s.Emit(formUnary, byWidth(v.Type, movd, movq), size).Def(dst).Use(s.Reg(x))
	}
}

func byWidth[T form | mnemonic](t ir.Type, if32, if64 T) T {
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
		s.floatBits(xorps, dst, s.Reg(x), mach.UseOrSlot, s.ConstReg(v.Type, signBit))
	case ir.FAbs:
		s.floatBits(andps, dst, s.Reg(x), mach.UseOrSlot, s.ConstReg(v.Type, signBit-1))
	case ir.FSqrt:
		s.from(s.Emit(formUnary, fsqrt, size).Def(dst), x, size)
	case ir.FMA:
		if s.loads(x, size) {
			x, y = y, x
		}
		s.from(s.Emit(formFMA, vfmadd231, size).Operand(mach.DefOver, dst).Use(s.Reg(v.Args[2])).Use(s.Reg(x)), y, size)
	default:
		in := s.Emit(formUnaryImm, fround, size).Def(dst).Imm(roundingModes[v.Op])
		if s.IsConstant(x) { // an instruction that reads the constant pool can have no immediate
			in.Use(s.Reg(x))
		} else {
			s.from(in, x, size)
		}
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
	s.from(s.Emit(formTernary, threeAddress[m], size).Def(dst).Use(s.Reg(x)), y, size)
}

// threeAddress gives the AVX form of an instruction on floats.
var threeAddress = [numMnemonics]mnemonic{
	fadd: vfadd, fsub: vfsub, fmul: vfmul, fdiv: vfdiv, fmin: vfmin, fmax: vfmax, andps: vandps, xorps: vxorps,
}

// wholeRegisterRole is that of a float in an instruction that would read 16 bytes of memory. The constant
// pool has them, and a slot does not.
func (s selector) wholeRegisterRole(id ssa.ID) mach.Role {
	if s.IsConstant(id) {
		return mach.UseOrSlot
	}
	return mach.Use
}

// floatBits selects dst = x m y, where m works on all the bits of two registers.
func (s selector) floatBits(m mnemonic, dst, x mach.VReg, role mach.Role, y mach.VReg) {
	f := formBinary
	if s.avx && threeAddress[m] != 0 {
		f, m = formTernary, threeAddress[m]
	}
	s.Emit(f, m, 8).Def(dst).Use(x).Operand(role, y)
}

// mostLogicDepth is enough to copy a sign.
const mostLogicDepth = 2

var floatLogicOf = [ssa.NumOps]mnemonic{ir.And: andps, ir.Or: orps, ir.Xor: xorps}

// isFloatLogic reports whether id is made by And, Or and Xor from constants and the bits of floats of
// type t. Doing that in float registers saves two slow moves.
func (s selector) isFloatLogic(id ssa.ID, t ir.Type, depth int) bool {
	v := s.Value(id)
	if depth == 0 || floatLogicOf[v.Op] == 0 || v.Type.Size() < t.Size() || !s.IsNear(v) {
		return false
	}
	for _, arg := range v.Args[:2] {
		operand := s.Value(arg)
		isFloat := operand.Op == ir.Bitcast && operand.From == t
		if !isFloat && operand.Op != ssa.Const && !s.isFloatLogic(arg, t, depth-1) {
			return false
		}
	}
	return true
}

func (s selector) floatLogic(dst mach.VReg, id ssa.ID, t ir.Type) {
	m := floatLogicOf[s.Value(id).Op]
	x, y := s.Operands(s.Value(id))
	role := s.wholeRegisterRole(y)
	s.floatBits(m, dst, s.asFloat(x, t), role, s.asFloat(y, t))
}

// asFloat returns a float register with the bits of an operand of float logic.
func (s selector) asFloat(id ssa.ID, t ir.Type) mach.VReg {
	switch v := s.Value(id); v.Op {
	case ssa.Const:
		return s.ConstReg(t, uint64(v.Aux)&(math.MaxUint64>>(64-t.Bits())))
	case ir.Bitcast:
		return s.Reg(v.Args[0])
	}
	dst := s.NewReg(abi.Float)
	s.floatLogic(dst, id, t)
	return dst
}
