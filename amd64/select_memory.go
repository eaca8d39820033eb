package amd64

import (
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/mach"
	"github.com/cmmc/cmmc/lower/ssa"
)

func (s selector) SelectMemory(id ssa.ID, v *ssa.Value) {
	switch v.Op {
	case ssa.Load:
		s.load(mach.VReg(id), v.From, s.MemoryOf(id))
	case ssa.Store:
		if v.From.IsVector() {
			s.storeVector(v.From, s.MemoryOf(id), v.Args[0])
		} else if !s.modifyInPlace(id, v) {
			s.store(formStore, mov, v.From, s.MemoryOf(id), v.Args[0])
		}
	case ssa.MaskedLoad:
		from, mask := s.Match(v.Args[0], 0, int(v.Aux)), s.Reg(v.Args[1])
		s.Emit(formVector, mnemonic(pmaskmov), mach.Size(v.From)).Cond(uint8(v.Aux)).Def(mach.VReg(id)).Use(mask).Memory(from)
	case ssa.MaskedStore:
		to, mask, value := s.Match(v.Args[0], 0, int(v.Aux)), s.Reg(v.Args[1]), s.Reg(v.Args[2])
		s.Emit(formVector, mnemonic(pmaskmovStore), mach.Size(v.From)).Cond(uint8(v.Aux)).Use(value).Use(mask).Memory(to)
	case ssa.FillWords, ssa.CopyWords:
		m, source := stosq, rax
		if v.Op == ssa.CopyWords {
			m, source = movsq, rsi
		}
		in := s.Emit(formRepeat, m, 8)
		for i, r := range [...]abi.Reg{rdi, source, rcx} {
			in.Use(s.Passed(v.Args[i])).In(r).Temp(abi.Int).In(r)
		}
	case ssa.Features:
		in := s.Emit(formFeatures, cpuid, 8).Def(mach.VReg(id)).In(r8)
		for _, r := range [...]abi.Reg{rax, rbx, rcx, rdx, rsi, rdi} {
			in.Temp(abi.Int).In(r)
		}
	case ssa.Fence:
		if ir.Ordering(v.Aux) == ir.SeqCst {
			s.Emit(formFence, lock, 8)
		}
	case ssa.Prefetch:
		byLocality := [...]mnemonic{prefetchnta, prefetcht2, prefetcht1, prefetcht0}
		s.Emit(formTouch, byLocality[v.Aux], 8).Memory(s.Match(v.Args[0], 0, 1))
	default:
		s.atomic(id, v)
	}
}

func (s selector) load(dst mach.VReg, t ir.Type, from mach.Memory) {
	if t.IsVector() {
		s.Emit(formVector, mnemonic(movups), 8).Cond(mach.Size(t)).Def(dst).Memory(from)
		return
	}
	m, size := zeroExtension(mach.Size(t))
	if t.IsFloat() {
		m = fmov
	}
	s.Emit(formUnary, m, size).Def(dst).Memory(from)
}

// storeVector takes a half of a wide vector straight from its register.
func (s selector) storeVector(t ir.Type, to mach.Memory, value ssa.ID) {
	i, width, half := movupsStore, mach.Size(t), int64(0)
	if v := s.Value(value); v.IsLanes(ir.LaneHalf) && s.Foldable(value) {
		_, half = v.LaneOp()
		value = v.Args[0]
	}
	if half != 0 {
		i, width = extracti128, ymmSize
	}
	source := s.Reg(value)
	s.Emit(formVector, mnemonic(i), 8).Cond(width).Imm(half).Use(source).Memory(to)
}

// store selects an instruction that changes memory of type t by a value.
func (s selector) store(f form, m mnemonic, t ir.Type, to mach.Memory, value ssa.ID) {
	size := mach.Size(t)
	if k, ok := s.immediate(value, t); ok {
		s.Emit(f, m, size).Imm(k).Memory(to)
		return
	}
	if m == mov {
		value = s.Stored(value, t)
	}
	if s.Value(value).Type.IsFloatOrVector() {
		m = fmov
	}
	s.Emit(f, m, size).Use(s.Reg(value)).Memory(to)
}

// modifyInPlace selects a store of what was loaded from the same place, combined with a value.
func (s selector) modifyInPlace(id ssa.ID, store *ssa.Value) bool {
	stored, size := store.Args[0], mach.Size(store.From)
	if size < 8 && s.Foldable(stored) {
		stored = s.LowBits(stored, store.From.Bits())
	}
	v := s.Value(stored)
	m := mnemonics[v.Op]
	hasMemoryForm := v.Op == ir.Add || v.Op == ir.Sub || v.Op.IsBitwise()
	if !hasMemoryForm || mach.Size(v.Type) < size || !s.Foldable(stored) {
		return false
	}
	isOld := func(id ssa.ID) bool {
		load := s.Value(id)
		return s.loads(id, size) && load.Address() == store.Address() && load.Base == store.Base && load.Aux == store.Aux
	}
	x, y := v.Args[0], v.Args[1]
	if m.has(commutes) && isOld(y) {
		x, y = y, x
	}
	if !isOld(x) {
		return false
	}
	s.store(formStore, m, store.From, s.MemoryOf(id), y)
	return true
}

func (s selector) atomic(id ssa.ID, v *ssa.Value) {
	dst, size, place, value := mach.VReg(id), mach.Size(v.From), s.Match(v.Args[0], 0, v.From.Size()), v.Args[1]
	exchange := func(m mnemonic, old mach.VReg) {
		s.Emit(formExchange, m, size).Operand(mach.DefOver, old).Use(s.Reg(value)).Memory(place)
	}
	switch {
	case v.Op == ssa.AtomicLoad:
		s.load(dst, v.From, place)
	case v.Op == ssa.AtomicStore && ir.Ordering(v.Aux) == ir.SeqCst:
		exchange(xchg, s.NewReg(abi.Int))
	case v.Op == ssa.AtomicStore:
		s.store(formStore, mov, v.From, place, value)
	case v.Op == ssa.Xchg:
		exchange(xchg, dst)
	case v.Op == ssa.CmpXchg:
		s.Emit(formCmpXchg, cmpxchg, size).Def(dst).In(rax).Use(s.Reg(value)).In(rax).Use(s.Reg(v.Args[2])).Memory(place)
	case s.Uses(id) == 0:
		s.store(formLocked, mnemonics[v.Op], v.From, place, value)
	case v.Op == ssa.FetchAdd:
		exchange(xadd, dst)
	default:
		s.Emit(formCASLoop, mnemonics[v.Op], size).Operand(mach.EarlyDef, dst).In(rax).Temp(abi.Int).Use(s.Reg(value)).Memory(place)
	}
}
