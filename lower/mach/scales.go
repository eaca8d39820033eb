package mach

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// splitScales makes a product by a size such as 24 into a cheaper one and a shift, which an address
// can then do for nothing.
func (s *Selector) splitScales() {
	f := s.F
	splits := func(id ssa.ID) bool {
		v := &f.Values[id]
		if v.Op != ir.Mul || v.Type != ir.I64 {
			return false
		}
		k, ok := s.Int(v.Args[1], v.Type)
		odd := k >> Log2(k)
		return ok && 1 <= Log2(k) && Log2(k) <= 3 && 3 <= odd && odd <= 9
	}
	for _, block := range f.Order {
		b := &f.Blocks[block]
		first := slices.IndexFunc(b.Code, splits)
		if first < 0 {
			continue
		}
		s.code, b.Code = append(s.code[:0], b.Code[first:]...), b.Code[:first]
		for _, id := range s.code {
			if splits(id) {
				product := f.Values[id]
				k := f.Values[product.Args[1]].Aux
				product.Args[1] = f.Int(uint64(k >> Log2(k)))
				args := [3]ssa.ID{f.Append(block, product), f.Int(uint64(Log2(k)))}
				f.Values[id].Op, f.Values[id].Args = ir.Shl, args
			}
			b.Code = append(b.Code, id)
		}
	}
}
