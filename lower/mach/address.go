package mach

import (
	"math"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// This file matches addressing modes. It takes an address apart into base + index*scale + offset, as far as the
// target's [Addressing] allows, and leaves the rest to be computed in a register:
//
//	load [a + (i << 3) + 16]   =>   amd64: 16(a, i, 8)      arm64: t = a + (i << 3); [t, #16]

// NearSymbol reports whether a symbol plus this offset stays in reach of a PC-relative address.
func NearSymbol(offset int64) bool { return -1<<24 < offset && offset < 1<<24 }

// MemoryOf returns the memory operand of a Load or a Store. The instruction being selected takes
// that value's source line, so that a fault names it.
func (s *Selector) MemoryOf(id ssa.ID) Memory {
	v := &s.F.Values[id]
	s.stmt, s.values[id].accessed = v.Stmt, true
	if v.Base != ssa.NoBase {
		return Memory{Fixed: v.Base, Disp: int32(v.Aux)}
	}
	return s.Match(v.Address(), int32(v.Aux), v.From.Size())
}

// Match finds the best of the target's forms for an access of size bytes at address+offset.
func (s *Selector) Match(address ssa.ID, offset int32, size int) Memory {
	rules := &s.target.Addressing
	address, offset = s.peelOffset(address, offset, 1)
	v := &s.F.Values[address]
	if v.Op == ssa.Symbol && !s.Indirect[v.Symbol()] {
		if total := v.Aux + int64(offset); NearSymbol(total) &&
			(rules.Symbols || size <= ir.WordSize && total%int64(size) == 0 && s.isLoneGlobal(address)) {
			return Memory{Symbol: v.Symbol(), Disp: int32(total)}
		}
	}
	if s.isFrameAddress(v) && isFrameOffset(v.Aux+int64(offset)) {
		return Memory{Fixed: v.Base, Disp: int32(v.Aux) + offset}
	}
	if !s.isLocalSum(v) || s.F.Values[v.Args[1]].Op == ssa.Const || !rules.IndexAndDisp && s.values[address].needed {
		address, offset = s.stepped(address, offset, 1)
		return Memory{Base: s.Reg(address), Disp: offset}
	}
	base := v.Args[0]
	index, scale := s.scaled(v.Args[1], size)
	if scale == 1 {
		if other, otherScale := s.scaled(base, size); otherScale > 1 {
			base, index, scale = index, other, otherScale
		}
	}
	if rules.IndexAndDisp {
		base, offset = s.peelOffset(base, offset, 1)
		index, offset = s.peelOffset(index, offset, int64(scale))
		base, offset = s.stepped(base, offset, 1)
		index, offset = s.stepped(index, offset, int64(scale))
	} else if next, rest := s.stepped(index, offset, int64(scale)); rest == 0 {
		index, offset = next, 0
	} else if offset != 0 {
		return Memory{Base: s.Reg(address), Disp: offset}
	}
	var extension Extension
	if rules.ExtendsIndex {
		index, extension = s.extended(index)
		if other, how := s.extended(base); how != Whole && extension == Whole && scale == 1 {
			base, index, extension = index, other, how
		}
	}
	if scale == 1 && extension == Whole && s.InFrame(index) {
		base, index = index, base
	}
	m := s.Indexed(base, s.Reg(index), scale, offset)
	m.Extension = extension
	return m
}

// InFrame reports whether a value is an address in the frame, which needs no register of its own as a base.
func (s *Selector) InFrame(id ssa.ID) bool { return s.isFrameAddress(s.Value(id)) }

// Indexed returns the address base + index*scale + offset.
func (s *Selector) Indexed(base ssa.ID, index VReg, scale uint8, offset int32) Memory {
	if v := s.Value(base); s.isFrameAddress(v) && s.target.Addressing.IndexAndDisp && isFrameOffset(v.Aux+int64(offset)) {
		return Memory{Fixed: v.Base, Index: index, Scale: scale, Disp: int32(v.Aux) + offset}
	}
	return Memory{Base: s.Reg(base), Index: index, Scale: scale, Disp: offset}
}

// isLoneGlobal reports whether an aligned symbol is used too little here to be worth a register.
func (s *Selector) isLoneGlobal(id ssa.ID) bool {
	if s.block.Loop != 0 && !s.block.Cold || !s.Aligned[s.F.Values[id].Symbol()] {
		return false
	}
	code, accesses := s.block.Code, 0
	for _, other := range code[max(0, s.position-window):min(int32(len(code)), s.position+window)] {
		if v := &s.F.Values[other]; (v.Op == ssa.Load || v.Op == ssa.Store) && v.Address() == id {
			accesses++
		}
	}
	return accesses == 1
}

// extended looks through the extension of an index from 32 bits.
func (s *Selector) extended(id ssa.ID) (ssa.ID, Extension) {
	v := &s.F.Values[id]
	if v.Type != ir.I64 || v.Op != ir.Sx && v.Op != ir.And || s.values[id].needed || !s.IsNear(v) {
		return id, Whole
	}
	if v.Op == ir.Sx && v.From == ir.I32 {
		return v.Args[0], Signed32
	}
	if mask, ok := s.F.ConstBits(v.Args[1]); v.Op == ir.And && ok && mask == math.MaxUint32 {
		return v.Args[0], Unsigned32
	}
	return id, Whole
}

// noteStep remembers id, which a phi or a jump carries on, if it is a variable plus a constant.
func (s *Selector) noteStep(id ssa.ID) {
	if v := &s.F.Values[id]; v.Op == ir.Add && s.F.Values[v.Args[1]].Op == ssa.Const {
		s.values[v.Args[0]].step = id
	}
}

// stepOf returns the new value of a variable that has been stepped by k at type t, if reading that
// instead lets the old one die. The two can then share a register, and the step needs no move.
func (s *Selector) stepOf(id ssa.ID, t ir.Type) (next ssa.ID, k int64) {
	state, home := &s.values[id], s.F.Values[id].Block
	if state.step == 0 || state.needed || home == ssa.NoBlock || s.F.Blocks[home].Loop != s.block.Loop {
		return 0, 0
	}
	step := &s.F.Values[state.step]
	done := s.values[state.step].position < s.position
	if step.Block != s.blockID {
		done = s.F.Dominates(step.Block, s.blockID)
	}
	k, _ = s.Int(step.Args[1], t)
	if !done || step.Type.NarrowerThan(t) || k != int64(int8(k)) {
		return 0, 0
	}
	return state.step, k
}

// stepped makes an address read through stepOf.
func (s *Selector) stepped(id ssa.ID, offset int32, scale int64) (ssa.ID, int32) {
	next, k := s.stepOf(id, ir.I64)
	if rest := int64(offset) - k*scale; next != 0 && rest == int64(int8(rest)) {
		return next, int32(rest)
	}
	return id, offset
}

// isLocalSum reports whether v is a 64-bit sum that is no cheaper to keep than to redo, as one
// from outside the present loop would be.
func (s *Selector) isLocalSum(v *ssa.Value) bool {
	return v.Op == ir.Add && v.Type == ir.I64 && s.F.Blocks[v.Block].Loop == s.block.Loop
}

// peelOffset moves constants, times scale, from the sum id into offset.
func (s *Selector) peelOffset(id ssa.ID, offset int32, scale int64) (ssa.ID, int32) {
	for range 4 {
		v := &s.F.Values[id]
		// Reading through the old value of a stepped variable would keep both alive.
		if !s.isLocalSum(v) || s.values[id].feedsPhi {
			break
		}
		k, ok := s.Int(v.Args[1], ir.I64)
		total := int64(offset) + k*scale
		if !ok || k != int64(int32(k)) || total != int64(int32(total)) {
			break
		}
		id, offset = v.Args[0], int32(total)
	}
	return id, offset
}

// scaled splits id into an index and a scale that the target takes.
func (s *Selector) scaled(id ssa.ID, size int) (ssa.ID, uint8) {
	v := &s.F.Values[id]
	if v.Op != ir.Shl && v.Op != ir.Mul || v.Type != ir.I64 ||
		s.F.Blocks[v.Block].Loop != s.block.Loop && s.values[id].needed {
		return id, 1
	}
	scale, ok := s.F.ConstBits(v.Args[1])
	if v.Op == ir.Shl {
		scale = 1 << (scale & 63)
	}
	if !ok || scale != 2 && scale != 4 && scale != 8 || s.target.Addressing.ScaleIsAccess && int(scale) != size {
		return id, 1
	}
	return v.Args[0], uint8(scale)
}
