package arm64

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

// plain selects dst = m(sources) at type t.
func (s selector) plain(m mnemonic, t ir.Type, dst mach.VReg, sources ...mach.VReg) mach.Building {
	f := formPlain
	if m == mov || m == neg || m == mvn {
		f = formFromM
	}
	in := s.Emit(f, m, mach.Size(t)).Def(dst)
	for _, source := range sources {
		in.Use(source)
	}
	return in
}

// step is plain for an intermediate result, which it returns.
func (s selector) step(m mnemonic, t ir.Type, sources ...mach.VReg) mach.VReg {
	dst := s.NewReg(t.Class())
	s.plain(m, t, dst, sources...)
	return dst
}

// mnemonics has the instruction that each operation becomes, if there is an obvious one.
var mnemonics = [ssa.NumOps]mnemonic{
	ir.Add: add, ir.Sub: sub, ir.And: and, ir.Or: orr, ir.Xor: eor, ir.Neg: neg, ir.Com: mvn,
	ir.MulHi: smulh, ir.MulHiU: umulh, ir.Quot: sdiv, ir.Rem: sdiv, ir.DivU: udiv, ir.ModU: udiv,
	ir.Shl: lsl, ir.ShrL: lsr, ir.ShrA: asr, ir.RotL: ror, ir.RotR: ror,
	ir.Clz: clz, ir.Bswap: rev, ir.Bitrev: rbit,
	ir.FAdd: fadd, ir.FSub: fsub, ir.FMul: fmul, ir.FQuot: fdiv, ir.FNeg: fneg, ir.FAbs: fabs, ir.FSqrt: fsqrt,
	ir.FMA: fmadd, ir.FFloor: frintm, ir.FCeil: frintp, ir.FTrunc: frintz, ir.FRound: frintn,
	ssa.Xchg: swp, ssa.CmpXchg: cas, ssa.FetchAdd: add, ssa.FetchAnd: and, ssa.FetchOr: orr, ssa.FetchXor: eor,
}

func (s selector) SelectFloat(dst mach.VReg, v *ssa.Value) {
	if negated := s.Inner(v.Args[0], ir.FNeg, v.Type); negated != nil && v.Op == ir.FMA {
		s.plain(fmsub, v.Type, dst, s.Reg(negated.Args[0]), s.Reg(v.Args[1]), s.Reg(v.Args[2]))
		return
	}
	in := s.plain(mnemonics[v.Op], v.Type, dst)
	for _, arg := range s.F.Args(v) {
		in.Use(s.Reg(arg))
	}
}

func (s selector) SelectConversion(dst mach.VReg, v *ssa.Value) {
	x, m := v.Args[0], fmovToInt
	byWidth := func(from32, from64 mnemonic) mnemonic {
		if v.From.Size() == 8 {
			return from64
		}
		return from32
	}
	switch {
	case v.Op == ir.Sx:
		s.signExtend(dst, v)
		return
	case v.Op == ir.F2F:
		m = byWidth(fcvtFrom32, fcvtFrom64)
	case v.Op == ir.F2I:
		m = byWidth(fcvtzsFrom32, fcvtzsFrom64)
	case v.Op == ir.I2F:
		m = byWidth(scvtfFrom32, scvtfFrom64)
	case s.loads(x, v.Type):
		s.Emit(formAccess, loadOf[v.Type.Class()], mach.Size(v.Type)).Def(dst).Memory(s.MemoryOf(x))
		return
	case v.Type.IsFloatOrVector():
		m = fmovToFloat
	}
	s.plain(m, v.Type, dst, s.Reg(x))
}

// loads reports whether id is a load, as wide as t, that its user can do itself.
func (s selector) loads(id ssa.ID, t ir.Type) bool {
	v := s.Value(id)
	return v.Op == ssa.Load && v.From.Size() == t.Size() && s.Foldable(id)
}

func (s selector) signExtend(dst mach.VReg, v *ssa.Value) {
	x, width := v.Args[0], int64(v.From.Bits())
	switch {
	case v.From.Size() >= v.Type.Size():
		s.plain(mov, v.Type, dst, s.Reg(x))
	case s.loads(x, v.From):
		m := ldrs64
		if v.Type == ir.I32 {
			m = ldrs32
		}
		s.Emit(formAccess, m, mach.Size(v.From)).Def(dst).Memory(s.MemoryOf(x))
	default:
		m := [...]mnemonic{ir.I8: sxtb, ir.I16: sxth, ir.I32: sxtw}[v.From]
		s.bitfield(m, v.Type, dst, s.LowBits(x, int(width)), 0, width)
	}
}
