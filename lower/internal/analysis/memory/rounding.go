package memory

import (
	"github.com/cmmc/cmmc/internal/libc"
	"github.com/cmmc/cmmc/lower/ssa"
)

// MayChangeRounding reports whether v is a call that may lead to a change of the rounding mode.
// No operation that follows the mode may move across one.
func MayChangeRounding(f *ssa.Func, v *ssa.Value) bool {
	if f.RoundsToNearest || v.Op != ssa.Call && v.Op != ssa.CCall || f.IsPoll(v) {
		return false
	}
	return !f.CFunction(v).Is(libc.Brief)
}

// FollowsRounding reports whether v may give another result after such a call.
func FollowsRounding(f *ssa.Func, v *ssa.Value) bool {
	return !f.RoundsToNearest && v.Rounds()
}
