package vector

import (
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// In a vector of two blocks, a machine zips and narrows each block apart, and needs a slow permutation to bring the
// lanes into order. The builder puts that off for as long as it can, so that several become one, or cancel:
//
//	narrow(a, b) + narrow(c, d)   =>   permute(narrow'(a, b) + narrow'(c, d))      where ' is ir.ByBlocks
//	zip(permute(x), permute(y))   =>   zip'(x, y)

// order says which lane of 32 bits each lane of a permutation is.
type order [ir.MaxVectorSize / 4]int

var (
	inOrder = order{0, 1, 2, 3, 4, 5, 6, 7}
	crossed = order{0, 1, 4, 5, 2, 3, 6, 7}
)

// keeps reports whether o moves lanes of a type whole.
func (o order) keeps(lane ir.Type) bool {
	for i := 0; i < len(o) && lane.Size() == ir.WordSize; i += 2 {
		if o[i]%2 != 0 || o[i+1] != o[i]+1 {
			return false
		}
	}
	return true
}

// unpermuted writes a vector as another in some order that keeps its lanes whole.
func (b *vectorBuilder) unpermuted(id ssa.ID, lane ir.Type) (ssa.ID, order) {
	v := &b.f.Values[id]
	if !v.IsLanes(ir.LanePermute) || b.f.Values[v.Args[0]].Type != ir.V256 {
		return id, inOrder
	}
	var o order
	indexes, isConst := b.f.VectorBits(v.Args[1])
	for i := range o {
		o[i] = int(indexes.Get(ir.I32, i))
	}
	if !isConst || !o.keeps(lane) {
		return id, inOrder
	}
	return v.Args[0], o
}

// permuted costs nothing, since the price of the operation that needs it includes it.
func (b *vectorBuilder) permuted(x ssa.ID, o order) ssa.ID {
	x, before := b.unpermuted(x, ir.I32)
	for i, from := range o {
		o[i] = before[from]
	}
	if o == inOrder {
		return x
	}
	indexes := b.Constant(ir.MaxVectorSize, ir.VectorFrom(ir.I32, func(i int) uint64 { return uint64(o[i]) }))
	return b.add(ssa.LanesValue(ir.LaneCall{Op: ir.LanePermute, Lane: ir.I32, Bytes: ir.MaxVectorSize}, [3]ssa.ID{x, indexes}), 0)
}

// emitWide is Emit for two blocks.
func (b *vectorBuilder) emitWide(c ir.LaneCall, args [3]ssa.ID) ssa.ID {
	switch {
	case c.Op == ir.LaneZip:
		c.N |= ir.ByBlocks
		return b.emit(c, [3]ssa.ID{b.permuted(args[0], crossed), b.permuted(args[1], crossed)})
	case c.Op.Shape() == ir.Narrowing && !c.Lane.IsFloat():
		var after order
		for side := range 2 {
			var before order
			args[side], before = b.unpermuted(args[side], ir.I64)
			for word := range 4 {
				after[4*side+word] = crossed[4*side+before[2*word]/2]
			}
		}
		c.N |= ir.ByBlocks
		return b.permuted(b.emit(c, args), after)
	case c.Op.IsElementwise():
		if plain, o := b.inCommonOrder(c.Lane, args); o != inOrder {
			return b.permuted(b.emit(c, plain), o)
		}
	}
	return b.emit(c, args)
}

// inCommonOrder is unpermuted for operands that all have one order, or the same in every lane.
func (b *vectorBuilder) inCommonOrder(lane ir.Type, args [3]ssa.ID) (plain [3]ssa.ID, common order) {
	plain, common = args, inOrder
	for i, arg := range args {
		if arg == 0 || b.isUniform(arg, lane) {
			continue
		}
		var o order
		plain[i], o = b.unpermuted(arg, lane)
		if o == inOrder || common != inOrder && o != common {
			return args, inOrder
		}
		common = o
	}
	return plain, common
}

// isUniform reports whether no order that keeps such lanes whole would change a vector.
func (b *vectorBuilder) isUniform(id ssa.ID, lane ir.Type) bool {
	v, moved := &b.f.Values[id], integerLike(lane).AtLeast(ir.I32)
	if bits, ok := b.f.VectorBits(id); ok {
		return bits == ir.Repeated(moved, bits[0])
	}
	return (v.IsLanes(ir.LaneSplat) || v.IsLanes(ir.LaneSpread)) && v.Type == ir.V256 && v.From.Size() <= moved.Size()
}
