package alloccheck

import (
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/lower/mach"
)

// claim says that a place must hold a value. With the place Nowhere it says only that the program
// still reads the value, which gives liveness apart from anything that the allocator did.
type claim struct {
	place mach.Loc
	value mach.VReg
}

// claimSet is the claims at one point.
type claimSet struct {
	at     [][]mach.VReg // by place
	places []mach.Loc    // all that have claims, and some that no longer do
	live   []bool
	values []mach.VReg // likewise
	taken  []mach.VReg
}

func (s *claimSet) reset(f *mach.Func) {
	s.at = grow.Cleared(s.at, int(mach.Slot(0, slices.Max(f.Slots[:]))))
	s.live, s.places, s.values = grow.Cleared(s.live, len(f.VRegs)), s.places[:0], s.values[:0]
}

// add reports whether the claim is new.
func (s *claimSet) add(place mach.Loc, v mach.VReg) bool {
	switch {
	case place == mach.Nowhere && !s.live[v]:
		s.live[v], s.values = true, append(s.values, v)
	case place == mach.Nowhere || slices.Contains(s.at[place], v):
		return false
	default:
		s.at[place], s.places = append(s.at[place], v), append(s.places, place)
	}
	return true
}

func (s *claimSet) isLive(v mach.VReg) bool { return s.live[v] }
func (s *claimSet) forget(v mach.VReg)      { s.live[v] = false }

// take removes the claims on a place, and returns their values, which are good until the next take.
func (s *claimSet) take(place mach.Loc) []mach.VReg {
	s.taken, s.at[place] = append(s.taken[:0], s.at[place]...), s.at[place][:0]
	return s.taken
}

// first returns a claim on some place, if there is any.
func (s *claimSet) first() (claim, bool) {
	for _, place := range s.places {
		if len(s.at[place]) > 0 {
			return claim{place, s.at[place][0]}, true
		}
	}
	s.places = s.places[:0]
	return claim{}, false
}

// drain moves all the claims to the end of list.
func (s *claimSet) drain(list []claim) []claim {
	for _, place := range s.places {
		for _, v := range s.take(place) {
			list = append(list, claim{place, v})
		}
	}
	for _, v := range s.values {
		if s.live[v] {
			list, s.live[v] = append(list, claim{mach.Nowhere, v}), false
		}
	}
	s.places, s.values = s.places[:0], s.values[:0]
	return list
}
