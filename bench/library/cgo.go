//go:build cgo

package library

// #include <pthread.h>
// unsigned long sum(unsigned long a, unsigned long b);
// static unsigned long mix(unsigned long a, unsigned long b) {
//   for (; a != 0; a--) b = (b * 3 ^ b >> 7) + a;
//   return b;
// }
// static unsigned long calls_c(unsigned long a, unsigned long b) { return pthread_self() + b; }
// static unsigned long calls_go(unsigned long a, unsigned long b) { return sum(a, b) + b; }
import "C"

//export sum
func sum(a, b C.ulong) C.ulong { return a + b }

func init() {
	cMix = func(a, b uint64) uint64 { return uint64(C.mix(C.ulong(a), C.ulong(b))) }
	cCallsC = func(a, b uint64) uint64 { return uint64(C.calls_c(C.ulong(a), C.ulong(b))) }
	cCallsGo = func(a, b uint64) uint64 { return uint64(C.calls_go(C.ulong(a), C.ulong(b))) }
}
