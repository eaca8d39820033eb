package kernels

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"testing"
)

func TestIndexByte(t *testing.T) {
	for n := range 400 {
		for at := range n + 1 {
			b := append(make([]byte, at), bytes.Repeat([]byte{7}, n+1-at)...)[:n]
			if got, want := IndexByte(b, 7), bytes.IndexByte(b, 7); got != want {
				t.Fatalf("in %d bytes: got %d, want %d", n, got, want)
			}
		}
	}
}

func TestHash(t *testing.T) {
	for text, want := range map[string]uint64{
		"":    0xef46db3751d8e999,
		"abc": 0x44bc2cf5ad770999,
		"The quick brown fox jumps over the lazy dog": 0x0b242d361fda71bc,
	} {
		if got := Hash([]byte(text)); got != want {
			t.Errorf("%q: got %#x, want %#x", text, got, want)
		}
	}
}

func TestDot(t *testing.T) {
	var x, y []float64
	var want float64
	for i := range 100 {
		if got := Dot(x, y); got != want {
			t.Fatalf("of %d numbers: got %g, want %g", i, got, want)
		}
		x, y = append(x, float64(i+1)), append(y, float64(i%7-3))
		want += x[i] * y[i]
	}
}

// randomBlock has elements of every kind.
func randomBlock(r *rand.Rand) (block, contents []byte) {
	for range r.IntN(30) {
		kind, length := r.IntN(4), 1+r.IntN(1<<r.IntN(7))
		if kind == 0 || len(contents) == 0 {
			if length > 60 {
				length += r.IntN(500)
				block = binary.LittleEndian.AppendUint16(append(block, 61<<2), uint16(length-1))
			} else {
				block = append(block, byte(length-1)<<2)
			}
			for range length {
				contents = append(contents, byte(r.Uint32()))
			}
			block = append(block, contents[len(contents)-length:]...)
			continue
		}
		distance := 1 + r.IntN(min(len(contents), 1<<r.IntN(11)))
		switch kind {
		case 1:
			length = 4 + length%8
			block = append(block, byte(distance>>8<<5|(length-4)<<2|kind), byte(distance))
		case 2:
			block = binary.LittleEndian.AppendUint16(append(block, byte((length-1)<<2|kind)), uint16(distance))
		default:
			block = binary.LittleEndian.AppendUint32(append(block, byte((length-1)<<2|kind)), uint32(distance))
		}
		for range length {
			contents = append(contents, contents[len(contents)-distance])
		}
	}
	return append(binary.AppendUvarint(nil, uint64(len(contents))), block...), contents
}

func TestDecode(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		block, want := randomBlock(r)
		room := make([]byte, len(want)+32)
		if got, err := Decode(room[:0:len(want)], block); err != nil || !bytes.Equal(got, want) {
			t.Fatalf("%x: got %x and %v, want %x", block, got, err, want)
		}
		if _, err := Decode(room[:0:len(want)], block[:r.IntN(len(block))]); err == nil {
			t.Fatalf("%x: a part of it was decoded", block)
		}
		block[r.IntN(len(block))] = byte(r.Uint32())
		_, _ = Decode(room[:0:len(want)], block) // which may still be valid
		if !bytes.Equal(room[len(want):], make([]byte, 32)) {
			t.Fatalf("%x: it wrote beyond the end", block)
		}
	}
}
