//go:build linux

package differ_test

import (
	"encoding/binary"
	"hash/crc32"
	"math/big"
	"math/bits"
	"slices"
	"sync"

	"github.com/cmmc/cmmc/internal/ir"
)

// This file says what the operations on vectors give, and shares nothing with the compiler's table of them.

// laneRow is the operands of one run: three vectors, a word, and the constant n.
type laneRow struct {
	lane    ir.Type
	a, b, c []uint64
	w       uint64
	n       int
}

func (r laneRow) count() int              { return len(r.a) }
func (r laneRow) signed(x uint64) int64   { return r.lane.Signed(x) }
func (r laneRow) joined(index int) uint64 { return slices.Concat(r.a, r.b, r.c)[index] }
func (r laneRow) inHalf(i int) uint64     { return r.a[r.n*r.count()/2+i] }

func (r laneRow) scalar(op ir.Op, result ir.Type, operands ...uint64) uint64 {
	var x [3]uint64
	copy(x[:], operands)
	return meaning(op, result, r.lane, x)
}

// lesser is x if it comes before y, and otherwise y.
func (r laneRow) lesser(x, y uint64) uint64 {
	if r.lane.IsFloat() && r.lane.Float(x) < r.lane.Float(y) || !r.lane.IsFloat() && r.signed(x) < r.signed(y) {
		return x
	}
	return y
}

func (r laneRow) greater(x, y uint64) uint64 {
	if r.lane.IsFloat() && r.lane.Float(x) > r.lane.Float(y) || !r.lane.IsFloat() && r.signed(x) > r.signed(y) {
		return x
	}
	return y
}

func (r laneRow) halving(combine func(x, y uint64) uint64) uint64 {
	left := slices.Clone(r.a)
	for n := len(left) / 2; n > 0; n /= 2 {
		for i := range n {
			left[i] = combine(left[i], left[n+i])
		}
	}
	return left[0]
}

func nearestSigned(t ir.Type, x *big.Int) uint64 {
	switch most := int64(t.Mask() >> 1); {
	case x.Cmp(big.NewInt(most)) > 0:
		return uint64(most)
	case x.Cmp(big.NewInt(-most-1)) < 0:
		return uint64(-most - 1)
	}
	return uint64(x.Int64())
}

func when(holds bool, x, otherwise uint64) uint64 {
	if holds {
		return x
	}
	return otherwise
}

type laneMeaning func(r laneRow, i int) uint64

// laneMeanings is by expression, in which # is a constant.
var laneMeanings = map[string]laneMeaning{
	"%abs(a)": func(r laneRow, i int) uint64 {
		return when(r.lane.IsFloat(), r.a[i]&(r.lane.Mask()>>1), when(r.signed(r.a[i]) < 0, -r.a[i], r.a[i]))
	},
	"%min(a, b)":  func(r laneRow, i int) uint64 { return r.lesser(r.a[i], r.b[i]) },
	"%max(a, b)":  func(r laneRow, i int) uint64 { return r.greater(r.a[i], r.b[i]) },
	"%minu(a, b)": func(r laneRow, i int) uint64 { return min(r.a[i], r.b[i]) },
	"%maxu(a, b)": func(r laneRow, i int) uint64 { return max(r.a[i], r.b[i]) },
	"%addsat(a, b)": func(r laneRow, i int) uint64 {
		return nearestSigned(r.lane, new(big.Int).Add(big.NewInt(r.signed(r.a[i])), big.NewInt(r.signed(r.b[i]))))
	},
	"%subsat(a, b)": func(r laneRow, i int) uint64 {
		return nearestSigned(r.lane, new(big.Int).Sub(big.NewInt(r.signed(r.a[i])), big.NewInt(r.signed(r.b[i]))))
	},
	"%addsatu(a, b)": func(r laneRow, i int) uint64 {
		return when(r.b[i] > r.lane.Mask()-r.a[i], r.lane.Mask(), r.a[i]+r.b[i])
	},
	"%subsatu(a, b)": func(r laneRow, i int) uint64 { return when(r.b[i] > r.a[i], 0, r.a[i]-r.b[i]) },
	"%averageu(a, b)": func(r laneRow, i int) uint64 {
		sum, carry := bits.Add64(r.a[i], r.b[i], 1)
		return sum>>1 | carry<<63
	},
	"%mullow(a, b)": func(r laneRow, i int) uint64 {
		return uint64(r.lane.Halved().Signed(r.a[i]) * r.lane.Halved().Signed(r.b[i]))
	},
	"%mullowu(a, b)": func(r laneRow, i int) uint64 {
		return r.a[i] & r.lane.Halved().Mask() * (r.b[i] & r.lane.Halved().Mask())
	},
	"%dot(a, b)": func(r laneRow, i int) uint64 {
		return uint64(r.signed(r.a[2*i])*r.signed(r.b[2*i]) + r.signed(r.a[2*i+1])*r.signed(r.b[2*i+1]))
	},
	"%dotbytes(a, b)": func(r laneRow, i int) uint64 {
		return nearestSigned(ir.I16, big.NewInt(int64(r.a[2*i])*r.signed(r.b[2*i])+int64(r.a[2*i+1])*r.signed(r.b[2*i+1])))
	},
	"%sumbytes(a)": func(r laneRow, i int) (sum uint64) {
		for _, x := range r.a[8*i : 8*i+8] {
			sum += x
		}
		return sum
	},

	"%blend(MASK(c), a, b)":   func(r laneRow, i int) uint64 { return r.a[i]&r.c[i] | r.b[i]&^r.c[i] },
	"%blend(%lt(c, 0), a, b)": func(r laneRow, i int) uint64 { return when(r.signed(r.c[i]) < 0, r.a[i], r.b[i]) },
	"%select(w & 4, a, b)":    func(r laneRow, i int) uint64 { return when(r.w&4 != 0, r.a[i], r.b[i]) },
	"a & ~b":                  func(r laneRow, i int) uint64 { return r.a[i] &^ r.b[i] },
	"%keep(a, w)":             func(r laneRow, i int) uint64 { return r.a[i] * (r.w >> i & 1) },
	"%any(a & b & c)":         func(r laneRow, _ int) uint64 { return when(slices.Max(r.common()) != 0, 1, 0) },
	"%any(%keep(a, w & -w))": func(r laneRow, _ int) uint64 {
		return when(slices.Concat(r.a, make([]uint64, 64))[bits.TrailingZeros64(r.w)] != 0, 1, 0)
	},
	"%lanes(a)":                func(r laneRow, _ int) uint64 { return uint64(r.count()) },
	"%indexes(a)":              func(_ laneRow, i int) uint64 { return uint64(i) },
	"%least(a)":                func(r laneRow, _ int) uint64 { return r.halving(r.lesser) },
	"%greatest(a)":             func(r laneRow, _ int) uint64 { return r.halving(r.greater) },
	"%leastu(a)":               func(r laneRow, _ int) uint64 { return slices.Min(r.a) },
	"%greatestu(a)":            func(r laneRow, _ int) uint64 { return slices.Max(r.a) },
	"%extract(a, #)":           func(r laneRow, _ int) uint64 { return r.a[r.n] },
	"%insert(a, LANE[p], #)":   func(r laneRow, i int) uint64 { return when(i == r.n, r.b[0], r.a[i]) },
	"%spread(a, #)":            func(r laneRow, _ int) uint64 { return r.a[r.n] },
	"%half(a, #)":              laneRow.inHalf,
	"%join(a, b)":              laneRow.joined,
	"%reverse(a)":              func(r laneRow, i int) uint64 { return r.a[r.count()-1-i] },
	"%slide(a, b, #)":          func(r laneRow, i int) uint64 { return r.joined(r.n + i) },
	"%slide(a, b, -1)":         func(r laneRow, i int) uint64 { return r.joined(r.count() - 1 + i) },
	"%zip(a, b, #)":            func(r laneRow, i int) uint64 { return r.joined(i%2*r.count() + r.n*r.count()/2 + i/2) },
	"%even(a, b)":              func(r laneRow, i int) uint64 { return r.joined(2 * i) },
	"%odd(a, b)":               func(r laneRow, i int) uint64 { return r.joined(2*i + 1) },
	"%third0(a, b, c)":         func(r laneRow, i int) uint64 { return r.joined(3 * i) },
	"%third1(a, b, c)":         func(r laneRow, i int) uint64 { return r.joined(3*i + 1) },
	"%third2(a, b, c)":         func(r laneRow, i int) uint64 { return r.joined(3*i + 2) },
	"%weave0(a, b, c)":         func(r laneRow, i int) uint64 { return r.woven()[i] },
	"%weave1(a, b, c)":         func(r laneRow, i int) uint64 { return r.woven()[r.count()+i] },
	"%weave2(a, b, c)":         func(r laneRow, i int) uint64 { return r.woven()[2*r.count()+i] },
	"%shuffle(a, b, PATTERN#)": func(r laneRow, i int) uint64 { return r.joined(shufflePattern(r.n, r.count())[i]) },
	"%lookup(a, b)":            func(r laneRow, i int) uint64 { return when(r.b[i] < 16, r.a[i&16+int(r.b[i]%16)], 0) },
	"%lookup(a, b >> 4)":       func(r laneRow, i int) uint64 { return r.a[i&16+int(r.b[i]>>4)] },
	"TYPE(LANE[p])":            func(r laneRow, _ int) uint64 { return r.b[0] },
	"TYPE(LANE[p], 1)": func(r laneRow, i int) uint64 {
		return when(i%2 == 0, r.b[0], when(r.lane.IsFloat(), r.lane.FloatBits(1), 1))
	},
	"%sum(a)": func(r laneRow, _ int) uint64 {
		return r.halving(func(x, y uint64) uint64 {
			return r.scalar(ir.Op(when(r.lane.IsFloat(), uint64(ir.FAdd), uint64(ir.Add))), r.lane, x, y)
		})
	},
	"%signs(a)": func(r laneRow, _ int) (word uint64) {
		for i, x := range r.a {
			word |= x >> (r.lane.Bits() - 1) << i
		}
		return word
	},
	"%compress(a, w)": func(r laneRow, i int) uint64 {
		var kept []uint64
		for k, x := range r.a {
			if r.w>>k&1 != 0 {
				kept = append(kept, x)
			}
		}
		return append(kept, make([]uint64, r.count())...)[i]
	},

	"%widen(a, #)": func(r laneRow, i int) uint64 {
		if r.lane.IsFloat() {
			return r.scalar(ir.F2F, ir.F64, r.inHalf(i))
		}
		return uint64(r.signed(r.inHalf(i)))
	},
	"%narrow(a, b)": func(r laneRow, i int) uint64 {
		if r.lane.IsFloat() {
			return r.scalar(ir.F2F, ir.F32, r.joined(i))
		}
		return r.joined(i)
	},
	"%widenu(a, #)":      laneRow.inHalf,
	"%widefloat(a, #)":   func(r laneRow, i int) uint64 { return r.scalar(ir.I2F, ir.F64, r.inHalf(i)) },
	"%narrowtoint(a, b)": func(r laneRow, i int) uint64 { return r.scalar(ir.F2I, ir.I32, r.joined(i)) },
	"%saturate(a, b)": func(r laneRow, i int) uint64 {
		return nearestSigned(r.lane.Halved(), big.NewInt(r.signed(r.joined(i))))
	},
	"%saturateu(a, b)": func(r laneRow, i int) uint64 {
		return min(uint64(max(r.signed(r.joined(i)), 0)), r.lane.Halved().Mask())
	},

	"%gather(p + SIZE, (a & 1) - 1)": func(r laneRow, i int) uint64 { return r.b[r.a[i]&1] },
	"%load_masked(p, MASK(c), a)":    func(r laneRow, i int) uint64 { return when(r.signed(r.c[i]) < 0, r.b[i], r.a[i]) },
	"%load_first(p, w & 63, a)":      func(r laneRow, i int) uint64 { return when(uint64(i) < r.w&63, r.b[i], r.a[i]) },
	"%store_masked(out, MASK(c), b)": func(r laneRow, i int) uint64 { return when(r.signed(r.c[i]) < 0, r.b[i], r.a[i]) },
	"%store_first(out, w & 63, b)":   func(r laneRow, i int) uint64 { return when(uint64(i) < r.w&63, r.b[i], r.a[i]) },

	"%crc32c(%lobits32(w), LANE[p])": func(r laneRow, _ int) uint64 {
		data := binary.LittleEndian.AppendUint64(nil, r.b[0])[:r.lane.Size()]
		return uint64(^crc32.Update(^uint32(r.w), crc32.MakeTable(crc32.Castagnoli), data))
	},
	"%clmul(a, b, #)": func(r laneRow, i int) uint64 {
		x, y, product := new(big.Int).SetUint64(r.a[i&2+r.n%2]), r.b[i&2+r.n/2], new(big.Int)
		for ; y != 0; y &= y - 1 {
			product.Xor(product, new(big.Int).Lsh(x, uint(bits.TrailingZeros64(y))))
		}
		return product.Rsh(product, uint(i%2*64)).Uint64()
	},
	"%aesenc(a, b)":     cipherRound(false, [4]byte{2, 3, 1, 1}),
	"%aesenclast(a, b)": cipherRound(false, [4]byte{1}),
	"%aesdec(a, b)":     cipherRound(true, [4]byte{14, 11, 13, 9}),
	"%aesdeclast(a, b)": cipherRound(true, [4]byte{1}),
}

func (r laneRow) common() (both []uint64) {
	for i := range r.a {
		both = append(both, r.a[i]&r.b[i]&r.c[i])
	}
	return both
}

func (r laneRow) woven() (all []uint64) {
	for i := range r.a {
		all = append(all, r.a[i], r.b[i], r.c[i])
	}
	return all
}

// shufflePattern gives lists of several kinds: within a block, within one operand, in place, and anywhere.
func shufflePattern(n, count int) (pattern []int) {
	for i := range count {
		scattered := (i*i*(n+2) + i*(2*n+1) + n) * 40503 >> 5
		pattern = append(pattern, [...]int{i ^ 1, scattered % (2 * count), scattered % count, i + scattered%2*count, i ^ count/2, i &^ 1}[n%6])
	}
	return pattern
}

func timesInField(x, y byte) byte {
	var product uint
	for bit := range 8 {
		product ^= uint(x) << bit * uint(y>>bit&1)
	}
	for bit := 14; bit >= 8; bit-- {
		product ^= 0x11b << (bit - 8) * (product >> bit & 1)
	}
	return byte(product)
}

var substitution = sync.OnceValue(func() (box []byte) {
	for x := range 256 {
		inverse := byte(0)
		for y := range 256 {
			if timesInField(byte(x), byte(y)) == 1 {
				inverse = byte(y)
			}
		}
		spread := uint(inverse) ^ uint(inverse)<<1 ^ uint(inverse)<<2 ^ uint(inverse)<<3 ^ uint(inverse)<<4
		box = append(box, byte(spread^spread>>8)^0x63)
	}
	return box
})

func cipherRound(decrypts bool, factors [4]byte) laneMeaning {
	return func(r laneRow, i int) uint64 {
		sum := byte(r.b[i])
		for row := range 4 {
			x := substitution()[r.a[i&16+(i&12+5*row)%16]]
			if decrypts {
				x = byte(slices.Index(substitution(), byte(r.a[i&16+(i&12+13*row)%16])))
			}
			sum ^= timesInField(x, factors[(row-i)&3])
		}
		return uint64(sum)
	}
}
