package opt

import (
	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/lower/ssa"
)

// mayAlias reports whether two loads or stores can touch the same byte. Operands that they share
// must have the same value for both.
func mayAlias(f *ssa.Func, a, b *ssa.Value) bool {
	x, y := resolve(f, a.Address()), resolve(f, b.Address())
	if x == y && a.Base == b.Base {
		return overlap(a.Aux, a.From, b.Aux, b.From)
	}
	return mayShareObject(f, x, y)
}

// overlap reports whether values of two types share a byte, at two offsets from one address.
func overlap(a int64, aType cmm.Type, b int64, bType cmm.Type) bool {
	return uint64(a-b) < uint64(bType.Size()) || uint64(b-a) < uint64(aType.Size())
}

// mayShareObject takes two addresses, or 0 for one that is a base.
func mayShareObject(f *ssa.Func, x, y ssa.ID) bool {
	if (f.Exposure != nil || len(f.Hidden) > 0) && (isOutOfReach(f, x, y) || isOutOfReach(f, y, x)) {
		return false
	}
	if x == 0 || y == 0 {
		return true
	}
	first := objectOf(f, x)
	if first == unknownObject {
		return true
	}
	second := objectOf(f, y)
	return second == unknownObject || first == second
}

// object names a section of data, by one more than its index, or a block from C's allocator, by its
// negated value.
type object int32

const unknownObject object = 0

func objectAt(f *ssa.Func, label *ssa.Value) object {
	if symbol := &f.Module.Symbols[label.Symbol()]; symbol.Kind == cmm.DataSymbol {
		return object(symbol.Index + 1)
	}
	return unknownObject
}

const (
	sumPatience   = 6
	indexPatience = 4
	maxSmallIndex = 1 << 16
)

// objectOf finds what an address points into. Adding an index stays within an object.
// Any other term may be the distance to another.
func objectOf(f *ssa.Func, address ssa.ID) object {
	for range sumPatience {
		switch v := &f.Values[address]; {
		case v.Op == ssa.Symbol:
			return objectAt(f, v)
		case v.Op == ssa.Result && allocates(f, &f.Values[v.Args[0]]):
			return object(-address)
		case v.Op != cmm.Add || v.Type != cmm.I64:
			return unknownObject
		case isIndex(f, v.Args[1], indexPatience):
			address = v.Args[0]
		case isIndex(f, v.Args[0], indexPatience):
			address = v.Args[1]
		default:
			return unknownObject
		}
	}
	return unknownObject
}

// isIndex reports whether id is made of constants, small numbers and counters alone, and so cannot
// know how far it is to another object.
func isIndex(f *ssa.Func, id ssa.ID, patience int) bool {
	v := &f.Values[resolve(f, id)]
	if v.Op == ssa.Const || patience == 0 {
		return v.Op == ssa.Const
	}
	switch v.Op {
	case ssa.Load:
		return v.From < cmm.I32
	case cmm.And, cmm.ModU:
		k, ok := f.ConstBits(v.Args[1])
		return ok && k < maxSmallIndex
	case cmm.Add, cmm.Sub, cmm.Mul, cmm.Shl, cmm.ShrL:
		return isIndex(f, v.Args[1], patience-1) && isIndex(f, v.Args[0], patience-1)
	case ssa.Phi:
		start := startOf(f, resolve(f, id))
		return start != 0 && isIndex(f, start, patience-1)
	}
	return false
}
