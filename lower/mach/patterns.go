package mach

import (
	"math/bits"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Operands returns the first two operands of v, with a constant on the right if v commutes.
func (s *Selector) Operands(v *ssa.Value) (x, y ssa.ID) {
	if v.Op.Commutes() && s.Value(v.Args[0]).Op == ssa.Const {
		return v.Args[1], v.Args[0]
	}
	return v.Args[0], v.Args[1]
}

// Inner returns the value id if it is a foldable op of type t, and otherwise nil.
func (s *Selector) Inner(id ssa.ID, op ir.Op, t ir.Type) *ssa.Value {
	if v := s.Value(id); v.Op == op && v.Type == t && s.Foldable(id) {
		return v
	}
	return nil
}

// WithConstant matches a foldable op of type t whose second operand is the constant k.
func (s *Selector) WithConstant(id ssa.ID, op ir.Op, t ir.Type) (x ssa.ID, k int64, ok bool) {
	v := s.Inner(id, op, t)
	if v == nil {
		return 0, 0, false
	}
	x, y := s.Operands(v)
	k, ok = s.Int(y, t)
	return x, k, ok
}

// LowBits returns the simplest value that has the same low n bits as id, where n is below 64.
func (s *Selector) LowBits(id ssa.ID, n int) ssa.ID {
	v := s.Value(id)
	if v.Op == ir.Sx && v.From.Bits() >= n && s.Uses(id) == 1 {
		return v.Args[0]
	}
	if v.Op == ir.And && s.Uses(id) == 1 {
		if mask, ok := s.F.ConstBits(v.Args[1]); ok && ^mask<<(64-n) == 0 {
			return v.Args[0]
		}
	}
	return id
}

// Stored returns the simplest value, of either class, whose store at type t has the effect of id's.
func (s *Selector) Stored(id ssa.ID, t ir.Type) ssa.ID {
	if v := s.Value(id); v.Op == ir.Bitcast && v.Type.Size() == t.Size() && s.Foldable(id) {
		return v.Args[0]
	}
	if t.Size() < ir.WordSize {
		return s.LowBits(id, t.Bits())
	}
	return id
}

// ShiftCount is LowBits for the count of a shift of type t.
func (s *Selector) ShiftCount(id ssa.ID, t ir.Type) ssa.ID {
	if t == ir.I64 {
		return s.LowBits(id, 6)
	}
	return s.LowBits(id, 5)
}

// window is how many values back a pattern may look.
const window = 16

func computes(v *ssa.Value, op ir.Op, x, y ssa.ID) bool {
	return v.Op == op && (v.Args == [3]ssa.ID{x, y} || op.Commutes() && v.Args == [3]ssa.ID{y, x})
}

// Earlier finds x op y shortly before this point in the block, among the values that get a
// register in any case. It returns 0 if there is none.
func (s *Selector) Earlier(op ir.Op, t ir.Type, x, y ssa.ID) ssa.ID {
	for _, id := range s.block.Code[max(0, s.position-window):s.position] {
		if v, state := s.Value(id), &s.values[id]; computes(v, op, x, y) && v.Type == t && state.needed && !state.byBranch {
			return id
		}
	}
	return 0
}

// Twin pairs two operations on the same operands that one instruction computes, such as a quotient and
// a remainder. The earlier gives both results: for the later, Twin returns `covered`, and for the
// earlier it returns the later.
func (s *Selector) Twin(id ssa.ID, counterparts ...ir.Op) (later ssa.ID, covered bool) {
	if twin := s.values[id].twin; twin != 0 {
		return twin, false
	}
	v := s.Value(id)
	for _, op := range counterparts {
		if earlier := s.Earlier(op, v.Type, v.Args[0], v.Args[1]); earlier != 0 && s.values[earlier].twin == 0 {
			s.values[earlier].twin = id
			return 0, true
		}
	}
	return 0, false
}

// Division says which results the division being selected must give; a register is 0 if it is not wanted.
func (s *Selector) Division(id ssa.ID) (quotient, remainder VReg) {
	op := s.Value(id).Op
	twin, covered := s.Twin(id, [...]ir.Op{ir.Quot: ir.Rem, ir.Rem: ir.Quot, ir.DivU: ir.ModU, ir.ModU: ir.DivU}[op])
	switch {
	case covered:
		return 0, 0
	case op == ir.Quot || op == ir.DivU:
		return VReg(id), VReg(twin)
	}
	return VReg(twin), VReg(id)
}

// FollowsChoice reports whether the Select being selected comes directly after one on the same condition,
// whose comparison is then still in the flags.
func (s *Selector) FollowsChoice(v *ssa.Value) bool {
	if s.position == 0 {
		return false
	}
	previous := s.block.Code[s.position-1]
	if !sharesCondition(s.Value(previous), v) {
		return false
	}
	s.values[previous].needed = true
	return true
}

// SmallShift matches x<<k for k from 1 to limit, in this loop, however many uses it has: a sum
// can redo it for nothing.
func (s *Selector) SmallShift(id ssa.ID, t ir.Type, limit int64) (x ssa.ID, k int64, ok bool) {
	if v := s.Value(id); v.Op == ir.Shl && v.Type == t && s.IsNear(v) {
		k, ok = s.Int(v.Args[1], t)
		return v.Args[0], k, ok && 1 <= k && k <= limit
	}
	return 0, 0, false
}

// IsPowerOfTwo reports whether k is one of 1, 2, 4 and so on.
func IsPowerOfTwo(k int64) bool { return k > 0 && k&(k-1) == 0 }

// Log2 is the exponent of the greatest power of two that divides k.
func Log2(k int64) int64 { return int64(bits.TrailingZeros64(uint64(k))) }

// IsNear reports whether v is in this block or this loop, so that redoing it keeps nothing alive for long.
func (s *Selector) IsNear(v *ssa.Value) bool {
	return v.Block == s.blockID || s.block.Loop != 0 && s.F.Blocks[v.Block].Loop == s.block.Loop
}
