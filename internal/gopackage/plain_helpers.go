package gopackage

import "fmt"

// helper is a declaration that plain Go gets if it uses it.
type helper struct {
	needs string // other helpers, and packages
	text  string
}

// helpers is by name, without the prefix.
var helpers = withAccesses(map[string]helper{
	"Pointer": {"unsafe", `func cmmPointer(address uint64) unsafe.Pointer {
	word := uintptr(address)
	return *(*unsafe.Pointer)(unsafe.Pointer(&word))
}`},
	"Load8":  {"Pointer", `func cmmLoad8(address uint64) uint8 { return *(*uint8)(cmmPointer(address)) }`},
	"Store8": {"Pointer", `func cmmStore8(address uint64, x uint8) { *(*uint8)(cmmPointer(address)) = x }`},
	"Variable": {"", `// cmmVariable lets a constant be cut to a narrower type.
func cmmVariable(x uint64) uint64 { return x }`},
	"Truth": {"", `func cmmTruth(holds bool) uint64 {
	if holds {
		return 1
	}
	return 0
}`},
	"Select": {"", `func cmmSelect[T any](holds bool, x, y T) T {
	if holds {
		return x
	}
	return y
}`},
	"HighU": {"bits", `func cmmHighU(x, y uint64, width uint) uint64 {
	high, low := bits.Mul64(x, y)
	return high | low>>width
}`},
	"High": {"HighU", `func cmmHigh(x, y int64, width uint) int64 {
	if width < 64 {
		return x * y >> width
	}
	return int64(cmmHighU(uint64(x), uint64(y), 64)) - x>>63&y - y>>63&x
}`},
	"AddOverflows": {"", `func cmmAddOverflows[T int32 | int64](x, y T) bool { return x+y < x != (y < 0) }`},
	"SubOverflows": {"", `func cmmSubOverflows[T int32 | int64](x, y T) bool { return x-y < x != (y > 0) }`},
	"MulOverflows": {"High", `func cmmMulOverflows[T int32 | int64](x, y T, width uint) bool {
	return cmmHigh(int64(x), int64(y), width) != int64(x*y)>>63
}`},
	"Abs32": {"math", `func cmmAbs32(x float32) float32 { return math.Float32frombits(math.Float32bits(x) << 1 >> 1) }`},
	"Abs64": {"math", `func cmmAbs64(x float64) float64 { return math.Abs(x) }`},
	"ToInt": {"", `func cmmToInt(x float64, width uint) int64 {
	least := int64(-1) << (width - 1)
	switch {
	case x <= float64(least):
		return least
	case x >= -float64(least):
		return ^least
	case x != x:
		return 0
	}
	return int64(x)
}`},
	"Fence": {"atomic", `var cmmFence atomic.Uint32`},
	"Atomic": {"atomic Pointer Select", `// cmmAtomic replaces so many bits by what update makes of them, x and y. It returns the old ones.
func cmmAtomic(address uint64, width uint, x, y uint64, update func(old, x, y uint64) uint64) uint64 {
	for width == 64 {
		cell := (*uint64)(cmmPointer(address))
		old := atomic.LoadUint64(cell)
		if updated := update(old, x, y); updated == old || atomic.CompareAndSwapUint64(cell, old, updated) {
			return old
		}
	}
	cell, shift, mask := (*uint32)(cmmPointer(address&^3)), address&3*8, uint32(1)<<width-1
	for {
		word := atomic.LoadUint32(cell)
		old := uint64(word >> shift & mask)
		updated := word&^(mask<<shift) | uint32(update(old, x, y))&mask<<shift
		if updated == word || atomic.CompareAndSwapUint32(cell, word, updated) {
			return old
		}
	}
}`},
})

func withAccesses(table map[string]helper) map[string]helper {
	for _, size := range []int{2, 4, 8} {
		memory := fmt.Sprintf("(*[%d]byte)(cmmPointer(address))[:]", size)
		table[fmt.Sprint("Load", 8*size)] = helper{"binary Pointer", fmt.Sprintf(
			"func cmmLoad%d(address uint64) uint%[1]d {\nreturn binary.LittleEndian.Uint%[1]d(%s)\n}", 8*size, memory)}
		table[fmt.Sprint("Store", 8*size)] = helper{"binary Pointer", fmt.Sprintf(
			"func cmmStore%d(address uint64, x uint%[1]d) {\nbinary.LittleEndian.PutUint%[1]d(%s, x)\n}", 8*size, memory)}
	}
	return table
}
