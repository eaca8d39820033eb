package scalar

import (
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/ranges"
	"github.com/cmmc/cmmc/lower/ssa"
)

// pieces are loads from one address, shifted into place in a wider number.
type pieces struct {
	list [ir.WordSize]struct {
		offset     int64
		size, byte int64
	}
	count int
	first ssa.Value // the load at the lowest address
	size  int64
}

// widerLoad reads in one go a number that a and b put together from adjacent loads, in either order
// of bytes.
func (s *simplifier) widerLoad(t ir.Type, a, b ssa.ID) ssa.ID {
	var p pieces
	if !s.gather(&p, t, b, 0) || !s.gather(&p, t, a, 0) || !ranges.IsPowerOfTwo(uint64(p.size)) || p.size > int64(t.Size()) {
		return 0
	}
	little, big, covered := true, p.size >= 4, 0
	for _, piece := range p.list[:p.count] {
		at := piece.offset - p.first.Aux
		little = little && piece.byte == at
		big = big && piece.size == 1 && piece.byte == p.size-1-at
		covered |= (1<<piece.size - 1) << at
	}
	if covered != 1<<p.size-1 || !little && !big {
		return 0
	}
	load := p.first
	load.From = integerOfSize(p.size)
	load.Type = load.From.AtLeast(ir.I32)
	if little {
		return s.build(load)
	}
	return s.op(ir.Bswap, load.Type, s.build(load), 0)
}

func (s *simplifier) gather(p *pieces, t ir.Type, id ssa.ID, depth int) bool {
	v, shift := &s.f.Values[id], uint64(0)
	if v.Op == ir.Or && depth < len(p.list) {
		t = ir.Narrower(t, v.Type)
		return s.gather(p, t, v.Args[1], depth+1) && s.gather(p, t, v.Args[0], depth+1)
	}
	if x, n, ok := s.f.ConstOperand(id, ir.Shl, v.Type); ok {
		t, id, v, shift = ir.Narrower(t, v.Type), x, &s.f.Values[x], n
	}
	if v.Op != ssa.Load || int(shift)+v.From.Bits() > t.Bits() || shift%8 != 0 || p.count == len(p.list) || s.values[id].state != s.memory.state || !s.usedOnce(id) ||
		p.count > 0 && (v.Address() != p.first.Address() || v.Base != p.first.Base) {
		return false
	}
	if p.count == 0 || v.Aux < p.first.Aux {
		p.first = *v
	}
	piece := &p.list[p.count]
	piece.offset, piece.size, piece.byte = v.Aux, int64(v.From.Size()), int64(shift/8)
	p.count, p.size = p.count+1, p.size+piece.size
	return true
}
