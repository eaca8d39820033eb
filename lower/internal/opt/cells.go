package opt

import (
	"slices"

	"github.com/cmmc/cmmc/lower/ssa"
)

// A cell is a place that a loop reads on every trip, only because a store to an array might change it:
// a global that holds a length, say. A Vector reads it once, after a test that no store reaches it.

// setAsideCells moves the loads of cells, and what is computed from them alone, from z.code to z.fixed.
// Until restoreCells, they count as being outside the loop.
func (z *vectoriser) setAsideCells() {
	f, l, stored := z.f, z.l, false
	z.code, z.fixed = z.code[:0], z.fixed[:0]
	for _, id := range f.Blocks[l.Header].Code {
		v := &f.Values[id]
		stored = stored || v.Op == ssa.Store
		// After a store, an address that came from a cell may be one that the program never reads.
		isCell := v.Op == ssa.Load && v.Base == ssa.NoBase && (!stored || !slices.Contains(z.fixed, v.Address()))
		if (isCell || isPure(f, v)) && !slices.ContainsFunc(f.Args(v), func(arg ssa.ID) bool { return l.varies(f, arg) }) {
			v.Block, z.fixed = l.preheader, append(z.fixed, id)
		} else {
			z.code = append(z.code, id)
		}
	}
}

// copyCells computes the fixed values in the preheader, and returns the first of the copies.
func (z *vectoriser) copyCells() ssa.ID {
	first := ssa.ID(len(z.f.Values))
	for _, id := range z.fixed {
		z.f.Append(z.l.preheader, z.f.Values[id])
	}
	return first
}

// useCopies makes the copies of the fixed values, and everything newer, refer to the copies.
func (z *vectoriser) useCopies(first ssa.ID) {
	for id := first; int(id) < len(z.f.Values); id++ {
		args := z.f.Args(&z.f.Values[id])
		for i, arg := range args {
			if at := slices.Index(z.fixed, arg); at >= 0 {
				args[i] = first + ssa.ID(at)
			}
		}
	}
}

func (z *vectoriser) restoreCells() {
	for _, id := range z.fixed {
		z.f.Values[id].Block = z.l.Header
	}
}

// threats yields each cell with each store that might change it.
func (z *vectoriser) threats(yield func(cell, store *ssa.Value) bool) {
	for _, fixed := range z.fixed {
		for _, access := range z.accesses {
			cell, store := z.f.Values[fixed], z.f.Values[access]
			if cell.Op == ssa.Load && store.Op == ssa.Store && mayAlias(z.f, &cell, &store) && !yield(&cell, &store) {
				return
			}
		}
	}
}
