// Package memory says which accesses may alias or fault, what loops write, and which loads a loop may be
// waiting on. These are the limits on moving, merging and deleting loads and stores.
package memory

import (
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// MayAlias reports whether two loads or stores can touch the same byte. Operands that they share
// must have the same value for both.
func MayAlias(f *ssa.Func, a, b *ssa.Value) bool {
	x, y := f.Resolve(a.Address()), f.Resolve(b.Address())
	if x == y && a.Base == b.Base {
		return Overlap(a.Aux, a.From, b.Aux, b.From)
	}
	return MayShareObject(f, a, b)
}

// Overlap reports whether values of two types share a byte, at two offsets from one address.
func Overlap(a int64, aType ir.Type, b int64, bType ir.Type) bool {
	return uint64(a-b) < uint64(bType.Size()) || uint64(b-a) < uint64(aType.Size())
}

// MayShareObject reports whether two accesses at unrelated addresses can touch the same byte. Blocks
// of data may lie side by side, so a label shows nothing of an address that may have left its block.
func MayShareObject(f *ssa.Func, a, b *ssa.Value) bool {
	if IsHidden(f, a) != IsHidden(f, b) {
		return false
	}
	first := labelOf(f, a)
	if first == 0 {
		return true
	}
	second := labelOf(f, b)
	return second == 0 || blockOf(f, first) == blockOf(f, second)
}

// IsHidden reports whether an access is to data that the program reaches only at constant addresses.
// A pass must leave such an address constant.
func IsHidden(f *ssa.Func, access *ssa.Value) bool {
	address := &f.Values[f.Resolve(access.Address())]
	return address.Op == ssa.Symbol && f.Labels[address.Symbol()].Hidden
}

// labelOf finds a label in whose block of data an access is sure to lie, or returns 0.
func labelOf(f *ssa.Func, access *ssa.Value) ir.SymbolID {
	const maxTerms = 3
	address, reach := &f.Values[f.Resolve(access.Address())], int64(0)
	for terms := 0; address.Op == ir.Add && address.Type == ir.I64 && terms < maxTerms; terms++ {
		base, index := f.Resolve(address.Args[0]), f.Resolve(address.Args[1])
		if f.Values[index].Op == ssa.Symbol {
			base, index = index, base
		}
		address, reach = &f.Values[base], reach+greatestIndex(f, index, maxTerms)
	}
	if address.Op != ssa.Symbol {
		return 0
	}
	first := address.Aux + access.Aux
	if !f.Labels[address.Symbol()].Holds(first, first+reach+int64(access.From.Size())) {
		return 0
	}
	return address.Symbol()
}

// unboundedIndex is larger than any block of data, and far from overflowing.
const unboundedIndex = 1 << 48

// greatestIndex bounds a word by its form alone.
func greatestIndex(f *ssa.Func, id ssa.ID, depth int) int64 {
	v := &f.Values[f.Resolve(id)]
	greatest := uint64(unboundedIndex)
	switch {
	case v.Op == ssa.Const:
		greatest = uint64(v.Aux)
	case v.Op == ssa.Load:
		greatest = v.From.Mask()
	case v.Op.IsCondition():
		greatest = 1
	case v.Op < ir.NumOps && depth > 0:
		k, isConst := f.ConstBits(f.Resolve(v.Args[1]))
		switch k &= v.Type.Mask(); {
		case !isConst:
		case v.Op == ir.And:
			greatest = k
		case v.Op == ir.ModU:
			greatest = k - 1
		case v.Op == ir.ShrL:
			greatest = v.Type.Mask() >> (k % uint64(v.Type.Bits()))
		case v.Op == ir.Shl && k < 15:
			greatest = uint64(greatestIndex(f, v.Args[0], depth-1)) << k
		case v.Op == ir.Mul && k < 1<<15:
			greatest = uint64(greatestIndex(f, v.Args[0], depth-1)) * k
		}
	}
	return int64(min(greatest, unboundedIndex))
}
