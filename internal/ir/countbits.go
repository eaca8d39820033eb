package ir

// LowHalves has ones in the lower half of each field of 2*n bits.
func LowHalves(n int) uint64 { return ^uint64(0) / (1<<n + 1) }

// CountBits builds Popcnt from plainer operations, in any form of code. It adds up fields of growing width, and then
// the bytes. The results of apply are used twice.
func CountBits[V any](x V, t Type, apply func(op Op, x, y V) V, withConstant func(op Op, x V, k uint64) V) V {
	lower := func(n int) V { return withConstant(And, x, LowHalves(n)) }
	upper := func(n int) V { return withConstant(And, withConstant(ShrL, x, uint64(n)), LowHalves(n)) }
	x = apply(Sub, x, upper(1))
	x = apply(Add, lower(2), upper(2))
	x = apply(Add, x, withConstant(ShrL, x, 4))
	return withConstant(ShrL, withConstant(Mul, lower(4), 0x0101010101010101), uint64(t.Bits()-8))
}
