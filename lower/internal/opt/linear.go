package opt

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// linear is a word written as a constant plus multiples of a few values, which are in order.
type linear struct {
	multiples
	offset int64
}

type multiples [4]multiple

// multiple is unused if its value is 0.
type multiple struct {
	value ssa.ID
	scale int64
}

const linearDepth = 5

// add adds a multiple of a word, taken apart as far as depth allows, and reports whether there was room.
func (s *linear) add(f *ssa.Func, id ssa.ID, scale int64, depth int) bool {
	id = resolve(f, id)
	v := &f.Values[id]
	if v.Op == ssa.Const || id == 0 {
		s.offset += scale * v.Aux
		return true
	}
	if depth == 0 || v.Type != ir.I64 || v.Op >= ir.NumOps {
		return s.insert(id, scale)
	}
	switch k, isConst := f.ConstBits(v.Args[1]); {
	case v.Op == ir.Add:
		return s.add(f, v.Args[0], scale, depth-1) && s.add(f, v.Args[1], scale, depth-1)
	case v.Op == ir.Sub:
		return s.add(f, v.Args[0], scale, depth-1) && s.add(f, v.Args[1], -scale, depth-1)
	case v.Op == ir.Shl && isConst:
		return s.add(f, v.Args[0], scale<<(k&63), depth-1)
	case v.Op == ir.Mul && isConst:
		return s.add(f, v.Args[0], scale*int64(k), depth-1)
	}
	return s.insert(id, scale)
}

func (m *multiples) insert(id ssa.ID, scale int64) bool {
	at := slices.IndexFunc(m[:], func(other multiple) bool { return other.value <= id })
	switch {
	case at >= 0 && m[at].value == id:
		m[at].scale += scale
	case m[len(m)-1].value != 0:
		return false
	default:
		copy(m[at+1:], m[at:])
		m[at] = multiple{id, scale}
	}
	return true
}

// addressOf takes apart the address of a load or a store, leaving out its base.
func addressOf(f *ssa.Func, access *ssa.Value) (linear, bool) {
	address := linear{offset: access.Aux}
	return address, address.add(f, access.Address(), 1, linearDepth)
}

// onEdge is the same word at the end of a block's predecessor number `at`, if it exists by then.
func (s *linear) onEdge(f *ssa.Func, block ssa.BlockID, at int) (linear, bool) {
	before := linear{offset: s.offset}
	for _, m := range s.multiples {
		v, depth := &f.Values[m.value], 0
		if v.Block == block {
			if v.Op != ssa.Phi {
				return before, false
			}
			m.value, depth = f.Args(v)[at], linearDepth
		}
		if !before.add(f, m.value, m.scale, depth) {
			return before, false
		}
	}
	return before, true
}

// emitLinear computes a word at the end of a block.
func (o *Optimizer) emitLinear(b ssa.BlockID, s *linear) ssa.ID {
	total := o.f.Int(uint64(s.offset))
	for _, m := range s.multiples {
		if m.scale != 0 {
			total = o.emit(b, ir.Add, ir.I64, o.product(b, term{value: m.value, scale: m.scale}), total)
		}
	}
	return total
}
