// Package kernels shows Go assembly that is made from Cmm: a byte scan, a hash, a dot product and a decoder.
// It needs nothing of cmmc once its files are generated.
package kernels

import (
	"encoding/binary"
	"errors"
)

//go:generate go run github.com/cmmc/cmmc/cmd/cmmc compile --emit go -o . scan.cmm hash.cmm dot.cmm snappy.cmm

// Dot returns the sum of the products of x and y, which must be as long as each other.
func Dot(x, y []float64) float64 {
	if len(x) != len(y) {
		panic("kernels: the lengths differ")
	}
	return dot(x, y)
}

// ErrCorrupt says that some bytes are no Snappy block.
var ErrCorrupt = errors.New("kernels: corrupt input")

// Decode returns the contents of a Snappy block. It uses dst if that has room.
func Decode(dst, block []byte) ([]byte, error) {
	const mostExpansion = 22 // three bytes give at most 64
	size, header := binary.Uvarint(block)
	if header <= 0 || size > mostExpansion*uint64(len(block)) {
		return nil, ErrCorrupt
	}
	if uint64(cap(dst)) < size {
		dst = make([]byte, size)
	}
	if !unpack(dst[:size], block[header:]) {
		return nil, ErrCorrupt
	}
	return dst[:size], nil
}
