package opt

import (
	"cmp"
	"slices"

	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/lower/ssa"
)

// An object is hidden if the program only adds to its address, to load and to store. It then never
// learns where the object lies, so no other address can lead there. Package escape finds hidden data.

// isOutOfReach reports whether an address lies in data that has not escaped, and another cannot.
func isOutOfReach(f *ssa.Func, address, other ssa.ID) bool {
	in, _ := hiddenObjectOf(f, address, sumPatience)
	if in == unknownObject {
		return false
	}
	otherIn, sure := hiddenObjectOf(f, other, sumPatience)
	return otherIn != in && (sure || in > 0 && f.Exposure[in-1] == ssa.Named)
}

// isNamed reports whether an access is to data that the program reaches only at constant addresses.
// A pass must leave such an address constant.
func isNamed(f *ssa.Func, access *ssa.Value) bool {
	if f.Exposure == nil {
		return false
	}
	in, _ := hiddenObjectOf(f, access.Address(), 1)
	return in > 0 && f.Exposure[in-1] == ssa.Named
}

// hiddenObjectOf finds the hidden object that an address adds to. It is not sure that there is none
// if it meets a value behind which a pass may have put such a sum.
func hiddenObjectOf(f *ssa.Func, address ssa.ID, patience int) (in object, sure bool) {
	address = resolve(f, address)
	switch v := &f.Values[address]; {
	case v.Op == ssa.Symbol:
		if in = objectAt(f, v); in != unknownObject && f.Exposure != nil && f.Exposure[in-1] != ssa.Escaped {
			return in, true
		}
	case v.Op == ssa.Result && slices.Contains(f.Hidden, address):
		return object(-address), true
	case v.Op == cmm.Select || patience == 0:
		return unknownObject, v.Op == ssa.Const
	case v.Op == ssa.Phi:
		if start := startOf(f, address); start != 0 {
			return hiddenObjectOf(f, start, patience-1)
		}
		return unknownObject, false
	case v.Op == cmm.Add || v.Op == cmm.Sub:
		in, sure = hiddenObjectOf(f, v.Args[0], patience-1)
		second, alsoSure := hiddenObjectOf(f, v.Args[1], patience-1)
		if second != unknownObject && (in != unknownObject || v.Op == cmm.Sub) { // a distance between two
			return unknownObject, false
		}
		in = cmp.Or(in, second)
		return in, in != unknownObject || sure && alsoSure
	}
	return unknownObject, true
}

// findHiddenAllocations sets f.Hidden.
func (o *Optimizer) findHiddenAllocations() {
	const most = 16
	f := o.f
	if !o.simplifier.allocates {
		return
	}
	o.origins = grow.Cleared(o.origins, len(f.Values))
	for _, id := range f.Order {
		for _, phi := range f.Blocks[id].Phis {
			o.origins[phi] = o.origins[startOf(f, phi)]
		}
		for _, value := range f.Blocks[id].Code {
			switch v := &f.Values[value]; {
			case v.Op == ssa.Result && allocates(f, &f.Values[v.Args[0]]) && len(f.Hidden) < most:
				o.origins[value], f.Hidden = value, append(f.Hidden, value)
			case v.Op == cmm.Add && v.Type == cmm.I64:
				o.origins[value] = cmp.Or(o.origins[v.Args[0]], o.origins[v.Args[1]])
			}
		}
	}
	for _, id := range f.Order {
		for _, values := range [...][]ssa.ID{f.Blocks[id].Phis, f.Blocks[id].Code} {
			for _, value := range values {
				o.revealOperands(value)
			}
		}
	}
}

// revealOperands takes out of f.Hidden what a value may give away.
func (o *Optimizer) revealOperands(id ssa.ID) {
	f := o.f
	v := &f.Values[id]
	for i, arg := range f.Args(v) {
		origin := o.origins[arg]
		switch {
		case origin == 0, v.Op == ssa.Load, v.Op == ssa.Store && i == 1:
		// A loop that compares two addresses may come to be counted by their distance, which can join any sum.
		case isComparison(v.Op) && f.Values[v.Args[1-i]].Op == ssa.Const:
		case origin == o.origins[id] && (v.Op == ssa.Phi || o.origins[v.Args[1-i]] == 0):
		case v.Op == ssa.CCall && keepsNoAddress(f, v, o.uses[id] > 0):
		default:
			f.Hidden = slices.DeleteFunc(f.Hidden, func(hidden ssa.ID) bool { return hidden == origin })
		}
	}
}
