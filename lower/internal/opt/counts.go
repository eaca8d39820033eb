package opt

import (
	"fmt"

	"github.com/cmmc/cmmc/lower/ssa"
)

// The counts of uses, and the bits demanded, are those that removeDead last found. They go stale when
// a value is added, which shows in their length, or when a pass says so in o.miscounted. Every walk
// over the loops starts with fresh ones, and CheckCounts finds a pass that has not owned up.

func (o *Optimizer) hasFreshCounts() bool { return !o.miscounted && len(o.uses) == len(o.f.Values) }

func (o *Optimizer) refreshCounts() {
	if !o.hasFreshCounts() {
		o.removeDead()
	}
}

// CheckCounts reports a count of uses that the next pass would trust, and that is wrong.
func (o *Optimizer) CheckCounts() error {
	if o.f == nil || !o.hasFreshCounts() {
		return nil
	}
	f := o.f
	uses := make([]int32, len(f.Values))
	for _, id := range f.Order {
		b := &f.Blocks[id]
		uses[b.Control]++
		for _, values := range [...][]ssa.ID{b.Phis, b.Code} {
			for _, value := range values {
				for _, arg := range f.Args(&f.Values[value]) {
					uses[arg]++
				}
			}
		}
	}
	for id := 1; id < len(uses); id++ {
		if uses[id] != o.uses[id] {
			return fmt.Errorf("%s has %d uses, but %d are counted", f.Name(ssa.ID(id)), uses[id], o.uses[id])
		}
	}
	return nil
}
