//go:build cgo

package library

// unsigned long mix(unsigned long a, unsigned long b) {
//   for (; a != 0; a--) b = (b * 3 ^ b >> 7) + a;
//   return b;
// }
import "C"

func init() { cMix = func(a, b uint64) uint64 { return uint64(C.mix(C.ulong(a), C.ulong(b))) } }
