package verify

import (
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// staleAddress returns a load, a store or a ToPtr whose address was derived from a pointer before a
// safepoint that may have run since, or 0.
func staleAddress(f *ssa.Func) ssa.ID {
	derived, stale := make([]bool, len(f.Values)), make([]bool, len(f.Values))
	points := findSafepoints(f)
	for changed := true; changed; {
		changed = false
		inherit := func(id, from ssa.ID, in ssa.BlockID, calls int32) {
			if derived[from] && !stale[id] {
				stale[id] = stale[from] || points.liesBetween(from, in, calls)
				changed, derived[id] = changed || stale[id] || !derived[id], true
			}
		}
		for _, id := range f.Order {
			b := &f.Blocks[id]
			for _, phi := range b.Phis {
				for i, arg := range f.Args(&f.Values[phi]) {
					inherit(phi, arg, b.Preds[i], points.inBlock[b.Preds[i]])
				}
			}
			for _, value := range b.Code {
				switch v := &f.Values[value]; v.Op {
				case ssa.ToWord:
					derived[value] = true
				case ir.Add, ir.Sub, ir.And:
					for _, from := range carriedOperands(f, v, derived) {
						inherit(value, from, id, points.before[value])
					}
				case ssa.Load, ssa.Store, ssa.MaskedLoad, ssa.MaskedStore, ssa.ToPtr:
					if used := v.Address(); stale[used] || derived[used] && points.liesBetween(used, id, points.before[value]) {
						return value
					}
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
	case v.Type != ir.I64, v.Op == ir.Sub && derived[v.Args[1]], v.Op == ir.And && int64(mask) >= 0:
		return nil
	case v.Op == ir.Add:
		return v.Args[:2]
	}
	return v.Args[:1]
}

type safepoints struct {
	f       *ssa.Func
	before  []int32 // by value: how many precede it in its block
	inBlock []int32
	seen    []ssa.ID // by block: a value that is known to reach its end past none
}

func findSafepoints(f *ssa.Func) *safepoints {
	s := &safepoints{f, make([]int32, len(f.Values)), make([]int32, len(f.Blocks)), make([]ssa.ID, len(f.Blocks))}
	for _, id := range f.Order {
		for _, value := range f.Blocks[id].Code {
			s.before[value] = s.inBlock[id]
			if v := &f.Values[value]; v.Op == ssa.Call && !standsForSavingPoll(f, v) {
				s.inBlock[id]++
			}
		}
	}
	return s
}

// standsForSavingPoll reports whether v is the poll of a loop in a try, which moves nothing that a word points into.
func standsForSavingPoll(f *ssa.Func, v *ssa.Value) bool {
	return f.Frame.SavingPolls && f.IsPoll(v) && f.Calls[v.Aux].Catches
}

// liesBetween reports whether a safepoint can run between a value and a use that follows so many
// in its own block.
func (s *safepoints) liesBetween(id ssa.ID, use ssa.BlockID, calls int32) bool {
	home := s.f.Values[id].Block
	if use == home {
		return calls > s.before[id]
	}
	found, walked := calls > 0, []ssa.BlockID{use}
	for i := 0; i < len(walked) && !found; i++ {
		for _, pred := range s.f.Blocks[walked[i]].Preds {
			if pred == home {
				found = found || s.inBlock[home] > s.before[id]
			} else if s.seen[pred] != id {
				found, s.seen[pred], walked = found || s.inBlock[pred] > 0, id, append(walked, pred)
			}
		}
	}
	if found {
		for _, b := range walked {
			s.seen[b] = 0
		}
	}
	return found
}
