package ir

import (
	"fmt"
	"math/bits"
	"sync"
)

// This file has the meanings of the operations for checksums and ciphers.

func carrylessProduct(m meaning) Term {
	x, y := m.at(0, m.blockStart()+m.N&1), m.at(1, m.blockStart()+m.N>>1)
	isUpper := m.i%2 == 1
	return m.total(Xor, 64, func(bit int) Term {
		moved := m.opConst(Shl, x, uint64(bit))
		if isUpper {
			moved = m.opConst(ShrL, m.opConst(ShrL, x, 1), uint64(63-bit))
		}
		return m.op(And, moved, m.opConst(ShrA, m.opConst(Shl, y, uint64(63-bit)), 63))
	})
}

// castagnoli is the polynomial of CRC-32C, with its bits reversed.
const castagnoli = 0x82f63b78

// crcTables give the remainder of a byte that so many others follow.
var crcTables = func() (tables [WordSize]Table) {
	for following := range tables {
		tables[following] = Table{fmt.Sprint("crc32c.", following), I32, func(index uint8) uint64 {
			remainder := uint64(index)
			for range 8 * (following + 1) {
				remainder = remainder>>1 ^ remainder&1*castagnoli
			}
			return remainder
		}}
	}
	return tables
}()

func crc(m meaning) Term {
	size := m.Lane.Size()
	mixed := m.op(Xor, m.resize(Zx, I64, m.s.Lane(0, I32, 0)), m.resize(Zx, I64, m.at(1, 0)))
	sum := m.total(Xor, size, func(k int) Term {
		return m.s.LookUp(&crcTables[size-1-k], m.resize(Zx, I8, m.opConst(ShrL, mixed, uint64(8*k))))
	})
	if m.Lane.IsNarrow() {
		return m.op(Xor, sum, m.resize(Zx, I32, m.opConst(ShrL, mixed, uint64(8*size))))
	}
	return sum
}

// The directions of AES, as the columns by which each row of the state turns more than the one before.
const (
	forwards  = 1
	backwards = 3
)

// aesRound follows FIPS 197. It turns the rows, substitutes each byte, mixes each column by the given factors,
// and adds the key.
func aesRound(direction int, factors ...uint8) func(meaning) Term {
	tables := make([]Table, len(factors))
	for k, factor := range factors {
		tables[k] = Table{fmt.Sprintf("aes.%d.%d", direction, factor), I8, func(index uint8) uint64 {
			return uint64(fieldProduct(factor, substitutions()[direction][index]))
		}}
	}
	return func(m meaning) Term {
		return m.op(Xor, m.b(), m.total(Xor, len(tables), func(k int) Term {
			row := (m.i + k) % 4
			column := (m.i/4 + direction*row) % 4
			return m.s.LookUp(&tables[k], m.at(0, m.blockStart()+4*column+row))
		}))
	}
}

// substitutions has the S-box of each direction.
var substitutions = sync.OnceValue(func() *[backwards + 1][256]uint8 {
	var boxes [backwards + 1][256]uint8
	set := func(x, inverse uint8) {
		y := uint8(0x63)
		for turn := range 5 {
			y ^= bits.RotateLeft8(inverse, turn)
		}
		boxes[forwards][x], boxes[backwards][y] = y, x
	}
	const generator, itsInverse = 3, 0xf6
	set(0, 0)
	x, inverse := uint8(1), uint8(1)
	for range 255 {
		set(x, inverse)
		x, inverse = fieldProduct(x, generator), fieldProduct(inverse, itsInverse)
	}
	return &boxes
})

// fieldProduct multiplies in the field of AES.
func fieldProduct(x, y uint8) (product uint8) {
	for ; x != 0; x >>= 1 {
		product ^= x & 1 * y
		y = y<<1 ^ y>>7*0x1b
	}
	return product
}
