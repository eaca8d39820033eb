package mach

import "github.com/cmmc/cmmc/lower/ssa"

// gatherPairs brings loads, or stores, of neighbouring cells together, for a target that can then
// make one instruction of the two. A load moves up to its partner, and a store down.
func gatherPairs(f *ssa.Func, code []ssa.ID) {
	for i := 0; i < len(code); i++ {
		first := &f.Values[code[i]]
		if first.Op != ssa.Load && first.Op != ssa.Store || first.From.Size() < 4 {
			continue
		}
		switch n := findPartner(f, first, code[i+1:min(len(code), i+1+window)]) + 1; {
		case n == 0:
		case n == 1:
			i++
		case first.Op == ssa.Load:
			partner := code[i+n]
			copy(code[i+2:], code[i+1:i+n])
			code[i+1] = partner
			i++
		default:
			store := code[i]
			copy(code[i:], code[i+1:i+n])
			code[i+n-1] = store
			i--
		}
	}
}

// findPartner returns the index of an access that can be made to follow first directly, or -1.
func findPartner(f *ssa.Func, first *ssa.Value, following []ssa.ID) int {
	size := int64(first.From.Size())
	low, high := first.Aux, first.Aux // the span of the stores passed, if it is not empty
	for i, id := range following {
		v := &f.Values[id]
		if v.Op != ssa.Load && v.Op != ssa.Store {
			if v.HasEffect() || v.Op.IsDivision() {
				break
			}
			continue
		}
		sameBase, end := v.Address() == first.Address() && v.Base == first.Base, v.Aux+int64(v.From.Size())
		switch {
		case sameBase && v.Op == first.Op && v.From == first.From && (v.Aux == first.Aux+size || end == first.Aux):
			if v.Op == ssa.Load && v.Aux < high && low < end {
				return -1
			}
			return i
		case first.Op == ssa.Load && v.Op == ssa.Load:
		case !sameBase, v.Base == ssa.NoBase && !v.IsNeighbour(first), first.Op == ssa.Store && (v.Op == ssa.Store || v.Aux < first.Aux+size && first.Aux < end):
			return -1
		default:
			low, high = min(low, v.Aux), max(high, end)
		}
	}
	return -1
}
