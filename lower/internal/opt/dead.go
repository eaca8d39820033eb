package opt

import (
	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/lower/internal/analysis/uses"
	"github.com/cmmc/cmmc/lower/ssa"
)

// removeDead drops copies, values that nothing needs, and extensions of which only the low bits are
// read. It counts the uses of the rest as it goes, for the cache.
func (o *Optimizer) removeDead() {
	f := o.Func
	f.RemoveIdlePhis()
	o.Analyses.Invalidate(ssa.ChangedUses | ssa.ChangedMemory)
	info := o.Analyses.RefillUses()
	info.MarkDemanded(f)
	info.Count = grow.Cleared(info.Count, len(f.Values))
	for _, id := range f.Order {
		b := &f.Blocks[id]
		b.Code = keepLive(f, info, b.Code)
	}
	// Phis come last, since they alone can name an extension that this has yet to drop.
	for _, id := range f.Order {
		b := &f.Blocks[id]
		b.Phis = keepLive(f, info, b.Phis)
		b.Control = f.Resolve(b.Control)
		info.Count[b.Control]++
	}
}

func keepLive(f *ssa.Func, info *uses.Info, list []ssa.ID) []ssa.ID {
	kept := list[:0]
	values, demand, count := f.Values, info.Demand, info.Count
	for _, id := range list {
		v := &values[id]
		if demand[id] == 0 || v.Op == ssa.Copy {
			continue
		}
		if demand[id] < 64 && uses.KeepsLowBits(f, v) >= demand[id] {
			f.Replace(id, v.Args[0])
			continue
		}
		kept = append(kept, id)
		if x, y := v.Args[0], v.Args[1]; hasTwoOperands(v) && values[x].Op != ssa.Copy && values[y].Op != ssa.Copy {
			count[x]++
			count[y]++
			continue
		}
		args := f.Args(v)
		for i, arg := range args {
			args[i] = f.Resolve(arg)
			count[args[i]]++
		}
	}
	return kept
}

// hasTwoOperands takes a missing operand for value 0, which is cheaper to visit than to test for.
func hasTwoOperands(v *ssa.Value) bool { return !v.HasList() && v.Args[2] == 0 }
