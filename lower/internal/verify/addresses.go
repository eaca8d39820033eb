package verify

import (
	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/lower/ssa"
)

// staleAddress returns a load, a store or a ToPtr whose address was derived from a pointer before a
// safepoint that may have run since, or 0.
func staleAddress(f *ssa.Func) ssa.ID {
	derived, stale := make([]bool, len(f.Values)), make([]bool, len(f.Values))
	born := make([]int32, len(f.Values))
	entry, exit := epochs(f)
	for changed := true; changed; {
		changed = false
		inherit := func(id, from ssa.ID, epoch int32) {
			isStale := stale[from] || born[from] != epoch
			if derived[from] && (!derived[id] || isStale && !stale[id]) {
				derived[id], stale[id], changed = true, isStale, true
			}
		}
		for _, id := range f.Order {
			b, epoch := &f.Blocks[id], entry[id]
			for _, phi := range b.Phis {
				born[phi] = epoch
				for i, arg := range f.Args(&f.Values[phi]) {
					inherit(phi, arg, exit[b.Preds[i]])
				}
			}
			for _, value := range b.Code {
				v, used := &f.Values[value], ssa.ID(0)
				born[value] = epoch
				switch v.Op {
				case ssa.Call:
					epoch = int32(value)
				case ssa.ToWord:
					changed, derived[value] = changed || !derived[value], true
				case cmm.Add, cmm.Sub, cmm.And:
					for _, from := range carriedOperands(f, v, derived) {
						inherit(value, from, epoch)
					}
				case ssa.Load, ssa.Store, ssa.ToPtr:
					used = v.Address()
				}
				if derived[used] && (stale[used] || born[used] != epoch) {
					return value
				}
			}
		}
	}
	return 0
}

// carriedOperands are those of which v is an address if they are. A tag or a distance is not one.
func carriedOperands(f *ssa.Func, v *ssa.Value, derived []bool) []ssa.ID {
	mask, _ := f.ConstBits(v.Args[1])
	switch {
	case v.Type != cmm.I64, v.Op == cmm.Sub && derived[v.Args[1]], v.Op == cmm.And && int64(mask) >= 0:
		return nil
	case v.Op == cmm.Add:
		return v.Args[:2]
	}
	return v.Args[:1]
}

// epochs names the latest safepoint at each end of each block: by its call or, where paths disagree,
// by the join at which they do, negated.
func epochs(f *ssa.Func) (entry, exit []int32) {
	entry, exit = make([]int32, len(f.Blocks)), make([]int32, len(f.Blocks))
	for changed := true; changed; {
		changed = false
		for _, id := range f.Order {
			b, own := &f.Blocks[id], -int32(id)-1
			epoch := int32(0)
			for _, pred := range b.Preds {
				if epoch == 0 {
					epoch = exit[pred]
				} else if exit[pred] != 0 && exit[pred] != epoch {
					epoch = own
				}
			}
			if epoch == 0 || entry[id] == own {
				epoch = own
			}
			changed, entry[id] = changed || entry[id] != epoch, epoch
			for _, value := range b.Code {
				if f.Values[value].Op == ssa.Call {
					epoch = int32(value)
				}
			}
			exit[id] = epoch
		}
	}
	return entry, exit
}
