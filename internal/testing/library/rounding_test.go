//go:build linux

package library_test

import (
	"math"
	"runtime"
	"testing"

	"github.com/cmmc/cmmc"
	"github.com/cmmc/cmmc/internal/testing/testenv"
)

//go:noinline
func divideInGo(a, b float64) float64 { return a / b }

func TestARoundingModeBelongsToItsCall(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	nearest := divideInGo(1, 3)
	upward := math.Nextafter(nearest, 1)
	var seenByGo []float64
	m := load(t, &cmmc.Options{Funcs: map[string]any{"look": func() { seenByGo = append(seenByGo, divideInGo(1, 3)) }}}, `
		#ifdef x86_64_HOST_ARCH
		#define FE_UPWARD 0x800
		#else
		#define FE_UPWARD 0x400000
		#endif
		export "C" beneath_c() { call look(); return (); }
		upward(D_ a, D_ b, W_ divisor) {
			ccall fesetround(FE_UPWARD);
			call look();
			ccall beneath_c();
			return (%fquot(a, b), 1 / divisor);
		}
		unchanged(D_ a, D_ b) { (CInt mode) = ccall fegetround(); return (%fquot(a, b), mode); }`)
	round := lookup[func(a, b float64, divisor int) (float64, int, error)](t, m, "upward")
	unchanged := lookup[func(a, b float64) (float64, int32)](t, m, "unchanged")
	for _, divisor := range []int{1, 0} {
		third, _, err := round(1, 3, divisor)
		testenv.Equal(t, err != nil, divisor == 0)
		if err == nil {
			testenv.Equal(t, third, upward)
		}
		testenv.Equal(t, divideInGo(1, 3), nearest)
		third, mode := unchanged(1, 3)
		testenv.Equal(t, third, nearest)
		testenv.Equal(t, mode, 0)
	}
	testenv.Equal(t, seenByGo, []float64{nearest, nearest, nearest, nearest})
}
