// Package wire appends numbers and strings to the contents of binary files. All targets are little-endian.
package wire

import "encoding/binary"

// AppendString appends s and a NUL.
func AppendString(b []byte, s string) []byte { return append(append(b, s...), 0) }

// Append16 appends 16-bit numbers.
func Append16(b []byte, values ...uint16) []byte {
	for _, v := range values {
		b = binary.LittleEndian.AppendUint16(b, v)
	}
	return b
}

// Append32 appends 32-bit numbers.
func Append32(b []byte, values ...uint32) []byte {
	for _, v := range values {
		b = binary.LittleEndian.AppendUint32(b, v)
	}
	return b
}

// Append64 appends 64-bit numbers.
func Append64(b []byte, values ...int64) []byte {
	for _, v := range values {
		b = binary.LittleEndian.AppendUint64(b, uint64(v))
	}
	return b
}

// AppendSigned appends each value in signed LEB128.
func AppendSigned(b []byte, values ...int64) []byte {
	for _, v := range values {
		for !FitsSigned(v, 7) {
			b = append(b, byte(v)|0x80)
			v >>= 7
		}
		b = append(b, byte(v)&0x7f)
	}
	return b
}

// FitsSigned reports whether n is in the range of a signed number of that many bits.
func FitsSigned(n int64, bits int) bool { return n>>(bits-1) == n>>63 }
