package arm64

import (
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/mach"
	"github.com/cmmc/cmmc/lower/ssa"
)

// prefetchKinds is by locality: pldl1strm, pldl3keep, pldl2keep, pldl1keep.
var prefetchKinds = [...]int64{1, 4, 2, 0}

var orderings = [...]uint8{
	ir.SeqCst: acquire | release, ir.Acquire: acquire, ir.Release: release, ir.AcqRel: acquire | release,
}

func (s selector) SelectMemory(id ssa.ID, v *ssa.Value) {
	switch v.Op {
	case ssa.Load:
		m := loadOf[v.From.Class()]
		if v.From == ir.V128 {
			m = qldr
		}
		s.Emit(formAccess, m, mach.Size(v.From)).Def(mach.VReg(id)).Memory(s.MemoryOf(id))
	case ssa.Store:
		s.store(v.From, s.MemoryOf(id), v.Args[0])
	case ssa.Features:
		s.Emit(formVector, mnemonic(readFeatures), 8).Def(mach.VReg(id))
	case ssa.Fence:
		if order := orderings[v.Aux]; order == acquire {
			s.Emit(formPlain, dmbLoads, 8)
		} else if order != 0 {
			s.Emit(formPlain, dmb, 8)
		}
	case ssa.Prefetch:
		s.Emit(formPrefetch, prfm, 8).Use(s.Reg(v.Args[0])).Imm(prefetchKinds[v.Aux])
	default:
		s.atomic(mach.VReg(id), v)
	}
}

func (s selector) store(t ir.Type, to mach.Memory, value ssa.ID) {
	if t == ir.V128 {
		s.Emit(formAccess, qstr, mach.Size(t)).Use(s.Reg(value)).Memory(to)
		return
	}
	if k, ok := s.Int(value, t); ok && k == 0 {
		s.Emit(formAccess, str, mach.Size(t)).Memory(to)
		return
	}
	value = s.Stored(value, t)
	s.Emit(formAccess, storeOf[s.Value(value).Type.Class()], mach.Size(t)).Use(s.Reg(value)).Memory(to)
}

func (s selector) atomic(dst mach.VReg, v *ssa.Value) {
	m, size, order, address := mnemonics[v.Op], mach.Size(v.From), orderings[v.Aux], v.Args[0]
	switch {
	case v.Op == ssa.AtomicLoad && order == 0:
		s.Emit(formAccess, ldr, size).Def(dst).Memory(s.Match(address, 0, int(size)))
	case v.Op == ssa.AtomicLoad:
		s.plain(ldar, v.From, dst, s.Reg(address))
	case v.Op == ssa.AtomicStore && order == 0:
		s.store(v.From, s.Match(address, 0, int(size)), v.Args[1])
	case v.Op == ssa.AtomicStore:
		s.Emit(formPlain, stlr, size).Use(s.Reg(v.Args[1])).Use(s.Reg(address))
	case v.Op == ssa.CmpXchg:
		f := formCASLoop
		if s.lse {
			f = formCAS
		}
		s.Emit(f, m, size).Operand(mach.EarlyDef, dst).Use(s.Reg(address)).Use(s.Reg(v.Args[1])).Use(s.Reg(v.Args[2])).Cond(order)
	case s.lse:
		value := s.Reg(v.Args[1])
		if m == and {
			value = s.step(mvn, ir.I64, value)
		}
		m = [...]mnemonic{swp: swp, add: ldadd, and: ldclr, orr: ldset, eor: ldeor}[m]
		s.plain(m, v.From, dst, s.Reg(address), value).Cond(order)
	default:
		s.Emit(formLoop, m, size).Operand(mach.EarlyDef, dst).Use(s.Reg(address)).Use(s.Reg(v.Args[1])).Cond(order)
	}
}
