package preempt

import (
	"slices"

	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/lower/ssa"
)

// A sweep is a small inner loop that calls nothing, and on every trip touches memory a little way
// on from the last. Like memcpy it ends with its array, so it needs no poll.
const (
	mostSweepValues = 200
	longestStride   = 4096
	deepestAddress  = 12
)

// sweep finds how far values move on each trip of a loop.
type sweep struct {
	f     *ssa.Func
	loop  *ssa.Loop
	latch ssa.BlockID
}

// isSweep reports whether a loop is one.
func isSweep(f *ssa.Func, loop *ssa.Loop) bool {
	if loop.HasInner {
		return false
	}
	s := sweep{f: f, loop: loop, latch: ssa.NoBlock}
	for _, pred := range f.Blocks[loop.Header].Preds {
		if loop.Contains(&f.Blocks[pred]) {
			if s.latch != ssa.NoBlock {
				return false
			}
			s.latch = pred
		}
	}
	size, moves := 0, false
	cursor, hasCursor := s.risingCell()
	for _, b := range f.Order[loop.Start:loop.End] {
		if size += len(f.Blocks[b].Code); size > mostSweepValues {
			return false
		}
		for _, id := range f.Blocks[b].Code {
			switch v := &f.Values[id]; {
			case v.Op >= ssa.Call && !f.IsOwnPoll(v):
				return false
			case !moves && (v.Op == ssa.Load || v.Op == ssa.Store) && v.Base == ssa.NoBase && f.Dominates(b, s.latch):
				stride, ok := s.stride(v.Address(), deepestAddress)
				moves = ok && stride != 0 && -longestStride <= stride && stride <= longestStride ||
					hasCursor && s.followsCursor(v.Address(), cursor)
			}
		}
	}
	return moves
}

// stride is the constant that each trip adds to a word, if there is one.
func (s *sweep) stride(id ssa.ID, depth int) (int64, bool) {
	f := s.f
	v := &f.Values[id]
	if s.isFixed(id) {
		return 0, true
	}
	if depth == 0 || v.Type.Plain() != cmm.I64 {
		return 0, false
	}
	switch v.Op {
	case ssa.Phi:
		return s.step(id)
	case ssa.Copy, ssa.ToPtr, ssa.ToWord:
		return s.stride(v.Args[0], depth-1)
	case cmm.Add, cmm.Sub:
		x, ok := s.stride(v.Args[0], depth/2)
		y, alsoOK := s.stride(v.Args[1], depth/2)
		if v.Op == cmm.Sub {
			y = -y
		}
		return x + y, ok && alsoOK
	case cmm.Mul, cmm.Shl:
		operand, other := v.Args[0], v.Args[1]
		if v.Op == cmm.Mul && f.Values[operand].Op == ssa.Const {
			operand, other = other, operand
		}
		factor, isConstant := f.ConstBits(other)
		if v.Op == cmm.Shl {
			factor = 1 << (factor % 64)
		}
		x, ok := s.stride(operand, depth-1)
		return x * int64(factor), ok && (isConstant || x == 0 && s.isFixed(other))
	}
	return 0, false
}

func (s *sweep) isFixed(id ssa.ID) bool {
	v := &s.f.Values[id]
	return v.IsConstant() || !s.loop.Contains(&s.f.Blocks[v.Block])
}

// step is the constant that each trip adds to a phi of the header, if there is one.
func (s *sweep) step(phi ssa.ID) (sum int64, ok bool) {
	f := s.f
	if f.Values[phi].Block != s.loop.Header {
		return 0, false
	}
	id := f.Args(&f.Values[phi])[slices.Index(f.Blocks[s.loop.Header].Preds, s.latch)]
	for range deepestAddress {
		if id == phi {
			return sum, true
		}
		v := &f.Values[id]
		switch v.Op {
		case ssa.Copy, ssa.ToPtr, ssa.ToWord:
		case cmm.Add, cmm.Sub:
			constant, isConstant := f.ConstBits(v.Args[1])
			if !isConstant || v.Type != cmm.I64 {
				return 0, false
			}
			if v.Op == cmm.Sub {
				constant = -constant
			}
			sum += int64(constant)
		default:
			return 0, false
		}
		id = v.Args[0]
	}
	return 0, false
}
