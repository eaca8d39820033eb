package scalar

import (
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/memory"
	"github.com/cmmc/cmmc/lower/internal/opt"
	"github.com/cmmc/cmmc/lower/ssa"
)

// slotPromoter makes variables of the places in a `reserve` whose address the procedure has no other use for.
type slotPromoter struct {
	places  []slot
	escaped []ssa.Area
	held    []ssa.ID // for each block in order, the contents of each place at its end
}

type slot struct {
	offset int64
	t      ir.Type
	mixed  bool // it overlaps another, so it stays in memory
}

const (
	maxSlots     = 64
	maxReserves  = 64
	maxSlotEdges = 1 << 14 // slots times blocks
)

// isReserve reports whether v is the address of a `reserve`. One whose frame may move has escaped at once.
func isReserve(f *ssa.Func, v *ssa.Value) bool {
	return v.Op == ssa.BaseAddress && v.Base == ssa.BaseSp && !f.Frame.Explicit
}

// PromoteSlots is scalar replacement of aggregates: it turns the cells of a `reserve` into SSA values.
func PromoteSlots(o *opt.Optimizer) ssa.Change {
	f, s := o.Func, opt.Scratch[slotPromoter](o)
	if n := len(f.Frame.Reserves); n == 0 || n > maxReserves || sharesStack(f) || !s.find(f) {
		return ssa.Unchanged
	}
	count := len(s.places)
	s.held = grow.Cleared(s.held, len(f.Order)*count)
	heldAfter := func(id ssa.BlockID) []ssa.ID { return s.held[int(f.Blocks[id].Index)*count:][:count] }
	for _, id := range f.Order {
		b, held := &f.Blocks[id], heldAfter(id)
		for i, place := range s.places {
			switch len(b.Preds) {
			case 0:
				held[i] = f.Const(place.t, 0)
			case 1:
				held[i] = heldAfter(b.Preds[0])[i]
			default:
				held[i] = f.NewPhi(id, ssa.PhiType(place.t))
			}
		}
		b.Code = slices.DeleteFunc(b.Code, func(value ssa.ID) bool { return s.follow(f, value, held) })
	}
	for _, id := range f.Order {
		if b := &f.Blocks[id]; len(b.Preds) > 1 {
			for i, phi := range b.Phis[len(b.Phis)-count:] {
				for at, pred := range b.Preds {
					f.Args(&f.Values[phi])[at] = heldAfter(pred)[i]
				}
			}
		}
	}
	return ssa.ChangedValues | ssa.ChangedMemory
}

// sharesStack reports whether the memory of a reserve may at other times hold words for a caller or a callee.
func sharesStack(f *ssa.Func) bool {
	return f.Frame.Explicit || f.Frame.ReturnAddress != 0 ||
		slices.ContainsFunc(f.Calls, func(site ssa.CallSite) bool { return site.FrameEnd != 0 || site.NewSp != 0 })
}

// follow carries out an access to a slot on what they hold, and reports whether it can go.
func (s *slotPromoter) follow(f *ssa.Func, id ssa.ID, held []ssa.ID) bool {
	v := &f.Values[id]
	if !isStackAccess(v) {
		return false
	}
	at := slices.Index(s.places, slot{offset: v.Aux, t: v.From})
	switch {
	case at < 0:
	case v.Op == ssa.Store:
		held[at] = v.Args[0]
		return true
	default:
		f.ReplaceLoad(id, held[at])
	}
	return false
}

func isStackAccess(v *ssa.Value) bool {
	return v.Base == ssa.BaseSp && (v.Op == ssa.Load || v.Op == ssa.Store)
}

// find lists the places that can become variables, and reports whether there are any.
func (s *slotPromoter) find(f *ssa.Func) bool {
	s.places, s.escaped = s.places[:0], s.escaped[:0]
	calls, pointers := false, false
	for _, id := range f.Order {
		for _, value := range f.Blocks[id].Code {
			switch v := &f.Values[value]; {
			case isReserve(f, v):
				s.escape(f, v.Aux)
			case isStackAccess(v) && !s.note(f, v), memory.ReturnsTwice(f, v):
				return false
			default:
				calls, pointers = calls || v.Op == ssa.Call, pointers || v.Op == ssa.ToWord
			}
		}
	}
	s.places = slices.DeleteFunc(s.places, func(place slot) bool {
		return place.mixed || slices.ContainsFunc(s.escaped, func(area ssa.Area) bool {
			return place.offset < int64(area.High) && int64(area.Low) < place.offset+int64(place.t.Size())
		})
	})
	// A slot may hold the address in a gcptr across a safepoint, and a variable may not.
	return len(s.places) > 0 && len(s.places)*len(f.Order) <= maxSlotEdges && (!calls || !pointers)
}

func (s *slotPromoter) escape(f *ssa.Func, offset int64) {
	for _, area := range f.Frame.Reserves {
		if int64(area.Low) <= offset && offset < int64(area.High) && !slices.Contains(s.escaped, area) {
			s.escaped = append(s.escaped, area)
		}
	}
}

// note reports whether there was room to take account of an access.
func (s *slotPromoter) note(f *ssa.Func, v *ssa.Value) bool {
	if !slices.ContainsFunc(f.Frame.Reserves, func(area ssa.Area) bool { return int64(area.Low) <= v.Aux && v.Aux < int64(area.High) }) {
		return true
	}
	place := slot{v.Aux, v.From, v.From.Size() > ir.WordSize || !f.HoldsOwnType(v)}
	listed := false
	for i := range s.places {
		switch other := &s.places[i]; {
		case other.offset == place.offset && other.t == place.t:
			listed, other.mixed = true, other.mixed || place.mixed
		case memory.Overlap(other.offset, other.t, place.offset, place.t):
			other.mixed, place.mixed = true, true
		}
	}
	if !listed {
		s.places = append(s.places, place)
	}
	return len(s.places) <= maxSlots
}
