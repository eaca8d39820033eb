package scev

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Linear is a word written as a constant plus multiples of a few values, which are in order.
type Linear struct {
	Multiples
	Offset int64
}

// Multiples are the terms of a [Linear], those of newer values first.
type Multiples [4]Multiple

// Multiple is unused if its value is 0.
type Multiple struct {
	Value ssa.ID
	scale int64
}

// LinearDepth is how many operations deep an address is taken apart.
const LinearDepth = 5

// Add adds a multiple of a word, taken apart as far as depth allows, and reports whether there was room.
func (s *Linear) Add(f *ssa.Func, id ssa.ID, scale int64, depth int) bool {
	id = f.Resolve(id)
	v := &f.Values[id]
	if v.Op == ssa.Const || id == 0 {
		s.Offset += scale * v.Aux
		return true
	}
	if depth == 0 || v.Type != ir.I64 || !v.Op.IsLanguageOp() {
		return s.insert(id, scale)
	}
	x, y, offset, isLinear := linearParts(f, v)
	if !isLinear || x.Factor != 0 {
		return s.insert(id, scale)
	}
	s.Offset += scale * offset
	return s.Add(f, x.Value, scale*x.Scale, depth-1) && s.Add(f, y.Value, scale*y.Scale, depth-1)
}

func (m *Multiples) insert(id ssa.ID, scale int64) bool {
	at := slices.IndexFunc(m[:], func(other Multiple) bool { return other.Value <= id })
	switch {
	case at >= 0 && m[at].Value == id:
		m[at].scale += scale
	case m[len(m)-1].Value != 0:
		return false
	default:
		copy(m[at+1:], m[at:])
		m[at] = Multiple{id, scale}
	}
	return true
}

// AddressOf takes apart the address of a load or a store, leaving out its base.
func AddressOf(f *ssa.Func, access *ssa.Value) (Linear, bool) {
	address := Linear{Offset: access.Aux}
	return address, address.Add(f, access.Address(), 1, LinearDepth)
}

// OnEdge is the same word at the end of a block's predecessor number `at`, if it exists by then.
func (s *Linear) OnEdge(f *ssa.Func, block ssa.BlockID, at int) (Linear, bool) {
	before := Linear{Offset: s.Offset}
	for _, m := range s.Multiples {
		v, depth := &f.Values[m.Value], 0
		if v.Block == block {
			if v.Op != ssa.Phi {
				return before, false
			}
			m.Value, depth = f.Args(v)[at], LinearDepth
		}
		if !before.Add(f, m.Value, m.scale, depth) {
			return before, false
		}
	}
	return before, true
}
