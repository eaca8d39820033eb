// Package uses counts the uses of each value, and finds how many of its bits they demand.
package uses

import (
	"fmt"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Info says, by value, how it is used.
type Info struct {
	Count  []int32 // as an operand, or as the control of a block
	Demand []uint8 // how many of its low bits matter; 0 if it is dead

	work []ssa.ID
}

// Compute fills both tables.
func (u *Info) Compute(f *ssa.Func) {
	u.MarkDemanded(f)
	u.Count = countUses(f, u.Count)
}

func countUses(f *ssa.Func, count []int32) []int32 {
	count = grow.Cleared(count, len(f.Values))
	for _, id := range f.Order {
		b := &f.Blocks[id]
		count[b.Control]++
		for _, values := range [...][]ssa.ID{b.Phis, b.Code} {
			for _, value := range values {
				for _, arg := range f.Args(&f.Values[value]) {
					count[arg]++
				}
			}
		}
	}

	return count
}

// Estimate fills only the counts, and quickly. It takes in the uses by values that are in no block.
func (u *Info) Estimate(f *ssa.Func) {
	u.Count = grow.Cleared(u.Count, len(f.Values))
	for i := range f.Values {
		for _, arg := range f.Args(&f.Values[i]) {
			u.Count[arg]++
		}
	}

	for _, id := range f.Order {
		u.Count[f.Blocks[id].Control]++
	}
}

// Check reports a count that is wrong.
func (u *Info) Check(f *ssa.Func) error {
	for id, count := range countUses(f, nil) {
		if id != 0 && count != u.Count[id] {
			return fmt.Errorf("%s has %d uses, but %d are counted", f.Name(ssa.ID(id)), count, u.Count[id])
		}
	}

	return nil
}
