package frame

import (
	"encoding/binary"

	"github.com/cmmc/cmmc/internal/ir"
)

// The fields of the table in front of a return point, as offsets from that point. The layout is GHC's.
const (
	FlagsAt  = -4  // 32 bits
	TypeAt   = -8  // 32 bits: a closure type
	LayoutAt = -16 // a small bitmap or, for ir.RetBig, the distance to a word of size and then its bitmap
	WordAt   = -24 // only with HasWord
)

// BitmapShift is where the bits of a small bitmap start. Below them is the number of words after the
// return address. A bit is set for each of those that is no pointer.
const BitmapShift = 6

const maxSmallFrame = 64 - BitmapShift

// The flags of a call's table, except under GHC's runtime, where there are none.
const (
	Pinned         = 1 << iota // the call is inside a reserve or a push, so its frame must not move
	HasWord                    // the call has a word of its own
	WordIsDistance             // that word is an address, kept as a signed 32-bit distance from the return address
	Copyable                   // a pinned frame may go on as a copy, if the original is left as it is
	HoldsRoom                  // the frame of a poll may point into room that a heap check gave, and that has no objects yet
	Catches                    // the call is inside a try, so a throw returns to it
)

// StackResultsShift is where the flags of a call that Catches have the number of its results that lie on the stack.
const StackResultsShift = 8

// PlainCatch is the word at TypeAt for most such calls.
const PlainCatch = ir.RetSmall | Catches<<32

// CatchFlags are the flags of such a call.
func CatchFlags(stackResults int) uint32 { return Catches | uint32(stackResults)<<StackResultsShift }

var le = binary.LittleEndian

// AppendTable appends the table of a call. There is an element of pointers for each word of the frame
// after the return address. The word, if it is not nil, is the 8 bytes at WordAt.
func AppendTable(dst []byte, pointers []bool, flags uint32, word []byte) []byte {
	return appendTable(dst, pointers, ir.RetSmall, flags, word)
}

func appendTable(dst []byte, pointers []bool, closureType, flags uint32, word []byte) []byte {
	var layout uint64
	if len(pointers) <= maxSmallFrame {
		layout = uint64(len(pointers)) | nonPointers(pointers)<<BitmapShift
	} else {
		start := len(dst)
		dst = le.AppendUint64(dst, uint64(len(pointers)))
		for i := 0; i < len(pointers); i += 64 {
			dst = le.AppendUint64(dst, nonPointers(pointers[i:min(i+64, len(pointers))]))
		}
		layout = offsetBack(len(dst) - start + len(word) + standardTableSize)
		if closureType == ir.RetSmall {
			closureType = ir.RetBig
		}
	}
	dst = append(dst, word...)
	return le.AppendUint64(le.AppendUint64(dst, layout), halves(closureType, flags))
}

func nonPointers(pointers []bool) (bitmap uint64) {
	for i, isPointer := range pointers {
		if !isPointer {
			bitmap |= 1 << i
		}
	}
	return bitmap
}
