package object

import "github.com/cmmc/cmmc/internal/ir"

const (
	standardTableSize = 16 // the layout word, the closure type and the tag
	bitmapSizeBits    = 6  // a small bitmap keeps the frame's size below its bits
	maxSmallFrame     = 64 - bitmapSizeBits
)

// InfoTable returns all that lies in front of a procedure's entry, in GHC's layout. It refers to
// nothing outside itself, and its length is a multiple of 8.
func InfoTable(t *ir.InfoTable) []byte {
	var table []byte
	layout, tag := halves(t.Ptrs, t.NPtrs), uint32(0)
	switch t.Kind {
	case ir.InfoRet:
		pointers := make([]bool, len(t.Frame))
		for i, field := range t.Frame {
			pointers[i] = field == ir.GCPtr
		}
		return appendFrame(nil, pointers, t.ClosureType, 0, nil)
	case ir.InfoConstr:
		table = append([]byte(t.Description), make([]byte, ir.WordSize-len(t.Description)%ir.WordSize)...)
		table = le.AppendUint64(table, offsetBack(len(table)+ir.WordSize+standardTableSize))
		tag = t.Tag
	case ir.InfoFun:
		table = le.AppendUint64(table, halves(t.FunType, t.Arity))
	case ir.InfoSelector:
		layout = t.Offset
	}
	return le.AppendUint64(le.AppendUint64(table, layout), halves(t.ClosureType, tag))
}

// The flags of a call's frame table, except under GHC's runtime, where there are none.
const (
	FramePinned         = 1 << iota // the call is inside a reserve or a push, so its frame must not move
	FrameHasWord                    // the call's own word is at -24
	FrameWordIsDistance             // that word is an address, kept as a signed 32-bit distance from the return address
	FrameCopyable                   // a pinned frame may go on as a copy, if the original is left as it is
	FrameHoldsRoom                  // the frame of a poll may point into room that a heap check gave, and that has no objects yet
)

// AppendFrameTable appends the table that lies in front of a call's return point. There is an
// element of pointers for each word of the frame after the return address. The 32 bits at -4 hold
// flags, and word, if it is not nil, is the 8 bytes at -24.
func AppendFrameTable(dst []byte, pointers []bool, flags uint32, word []byte) []byte {
	return appendFrame(dst, pointers, ir.RetSmall, flags, word)
}

func appendFrame(dst []byte, pointers []bool, closureType, flags uint32, word []byte) []byte {
	var layout uint64
	if len(pointers) <= maxSmallFrame {
		layout = uint64(len(pointers)) | nonPointers(pointers)<<bitmapSizeBits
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

// offsetBack is a field that points n bytes before the entry, whether read as 32 bits or as 64.
func offsetBack(n int) uint64 { return uint64(-n) }

func halves(low, high uint32) uint64 { return uint64(low) | uint64(high)<<32 }
