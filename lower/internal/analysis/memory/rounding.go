package memory

import (
	"strings"

	"github.com/cmmc/cmmc/lower/ssa"
)

// keepsRoundingMode lists common functions of libm, which leave the mode as it was.
var keepsRoundingMode = map[string]bool{
	"sqrt": true, "pow": true, "exp": true, "log": true, "sin": true, "cos": true, "tan": true, "fma": true,
}

// MayChangeRounding reports whether v is a call that may lead to a change of the rounding mode.
// No operation that follows the mode may move across one.
func MayChangeRounding(f *ssa.Func, v *ssa.Value) bool {
	if f.RoundsToNearest || v.Op != ssa.Call && v.Op != ssa.CCall || f.IsPoll(v) {
		return false
	}
	return !keepsRoundingMode[strings.TrimSuffix(CFunction(f, v), "f")]
}

// FollowsRounding reports whether v may give another result after such a call.
func FollowsRounding(f *ssa.Func, v *ssa.Value) bool {
	return !f.RoundsToNearest && v.Rounds()
}
