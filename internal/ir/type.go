package ir

import (
	"math/bits"
	"slices"
	"strconv"
)

// Type is the type of a value: a number of lanes, all of one kind and width. A scalar has one lane.
// Integers have no sign; operators do.
type Type uint8

// The scalar types, which are those of Cmm. GCPtr is a word that a collector may read and update.
const (
	Void Type = iota
	I8
	I16
	I32
	I64
	GCPtr
	F32
	F64
	NumScalars
)

// A Type has that of its lanes in its low bits, and above them the logarithm of their number.
const (
	laneBits = 4
	laneMask = 1<<laneBits - 1

	// BestWidth, added to the type of a lane, is the vector that fills the widest register of a machine. Until lowering
	// knows which that is, it counts as one block.
	BestWidth Type = laneMask << laneBits
)

// These, added to the type of a lane, make a vector.
const (
	Lanes2 Type = (iota + 1) << laneBits
	Lanes4
	Lanes8
	Lanes16
	Lanes32
)

// The vectors of bytes. In SSA they stand for all vectors, since each operation there says as which lanes it reads them.
const (
	V128 = I8 | Lanes16
	V256 = I8 | Lanes32
)

// The sizes of vectors in bytes.
const (
	BlockSize     = 16 // the least, within which some operations keep
	MaxVectorSize = 32
)

// WordSize is the size in bytes of an address and of a stack slot.
const WordSize = 8

// LaneKind says what the bits of a lane mean.
type LaneKind uint8

// The kinds of lane.
const (
	NoLanes LaneKind = iota
	IntegerLanes
	PointerLanes
	FloatLanes
)

var scalars = [laneMask + 1]struct {
	name string
	kind LaneKind
	size int
}{
	Void:  {"void", NoLanes, 0},
	I8:    {"bits8", IntegerLanes, 1},
	I16:   {"bits16", IntegerLanes, 2},
	I32:   {"bits32", IntegerLanes, 4},
	I64:   {"bits64", IntegerLanes, 8},
	GCPtr: {"gcptr", PointerLanes, 8},
	F32:   {"float32", FloatLanes, 4},
	F64:   {"float64", FloatLanes, 8},
}

// ValueTypes lists the scalars that a program can have.
var ValueTypes = [...]Type{I8, I16, I32, I64, GCPtr, F32, F64}

// VectorOf is the type with so many lanes of a scalar type. The count is a power of two.
func VectorOf(lane Type, count int) Type {
	return lane | Type(bits.TrailingZeros(uint(count)))<<laneBits
}

// VectorOfSize is the type that fills so many bytes with lanes of a scalar type.
func VectorOfSize(lane Type, bytes int) Type { return VectorOf(lane, bytes/lane.Size()) }

// WithLanes is the vector as large as t that has the given lanes.
func (t Type) WithLanes(lane Type) Type {
	if t.HasBestWidth() {
		return lane | BestWidth
	}
	return VectorOfSize(lane, t.Size())
}

// MaskType is the vector t, with integers for lanes.
func (t Type) MaskType() Type { return t.WithLanes(IntegerOfSize(t.Lane().Size())) }

// HasBestWidth reports whether t is a vector whose size depends on the machine.
func (t Type) HasBestWidth() bool { return t&BestWidth == BestWidth }

// VectorTypes lists the vectors that a program can have.
func VectorTypes() (types []Type) {
	for _, lane := range anyLanes {
		types = append(types, VectorOfSize(lane, BlockSize), VectorOfSize(lane, MaxVectorSize), lane|BestWidth)
	}
	return types
}

// IntegerOfSize is the narrowest integer type with at least so many bytes, or else I64.
func IntegerOfSize(bytes int) Type {
	switch {
	case bytes <= 1:
		return I8
	case bytes <= 2:
		return I16
	case bytes <= 4:
		return I32
	}
	return I64
}

// Lane is the type of each of t's lanes.
func (t Type) Lane() Type { return t & laneMask }

// Lanes counts the lanes of t.
func (t Type) Lanes() int {
	if t.HasBestWidth() {
		return BlockSize / t.Lane().Size()
	}
	return 1 << (t >> laneBits)
}

// Kind is that of t's lanes.
func (t Type) Kind() LaneKind { return scalars[t.Lane()].kind }

func (t Type) String() string {
	switch {
	case t.HasBestWidth():
		return t.Lane().String() + "xN"
	case t.IsVector():
		return t.Lane().String() + "x" + strconv.Itoa(t.Lanes())
	}
	return scalars[t].name
}

// Size is the width of t in bytes.
func (t Type) Size() int { return int(sizes[t]) }

var sizes = func() (table [1 << 8]uint8) {
	for i := range table {
		table[i] = uint8(scalars[i&laneMask].size << (i >> laneBits))
		if Type(i).HasBestWidth() {
			table[i] = BlockSize
		}
	}
	return table
}()

// Bits is the width of t in bits.
func (t Type) Bits() int { return 8 * t.Size() }

// Valid reports whether t is one of the [ValueTypes].
func (t Type) Valid() bool { return t != Void && t < NumScalars }

// CanBeHeld reports whether t is one of those or of the [VectorTypes].
func (t Type) CanBeHeld() bool { return t.Valid() || slices.Contains(vectorTypes, t) }

var vectorTypes = VectorTypes()

// IsVector reports whether t has more than one lane.
func (t Type) IsVector() bool { return t > laneMask }

// IsFloat reports whether t is F32 or F64.
func (t Type) IsFloat() bool { return t == F32 || t == F64 }

// IsFloatOrVector reports whether values of type t live in the registers of [FloatClass].
func (t Type) IsFloatOrVector() bool { return t.IsFloat() || t.IsVector() }

// IsNarrow reports whether t is I8 or I16, on which machines have few operations.
func (t Type) IsNarrow() bool { return t == I8 || t == I16 }

// IsSubword reports whether t is an integer type that is narrower than a word.
func (t Type) IsSubword() bool { return t.IsNarrow() || t == I32 }

// NarrowerThan reports whether t has fewer bytes than u.
func (t Type) NarrowerThan(u Type) bool { return t.Size() < u.Size() }

// WiderThan reports whether t has more bytes than u.
func (t Type) WiderThan(u Type) bool { return t.Size() > u.Size() }

// Narrower is the one of two types that has fewer bytes, or else t.
func Narrower(t, u Type) Type {
	if u.NarrowerThan(t) {
		return u
	}
	return t
}

// Wider is the one of two types that has more bytes, or else t.
func Wider(t, u Type) Type {
	if u.WiderThan(t) {
		return u
	}
	return t
}

// Doubled is the scalar type of the same kind as t and twice its width, or Void if there is none.
func (t Type) Doubled() Type { return [NumScalars]Type{I8: I16, I16: I32, I32: I64, F32: F64}[t] }

// Halved is the scalar type of the same kind as t and half its width, or Void if there is none.
func (t Type) Halved() Type { return [NumScalars]Type{I16: I8, I32: I16, I64: I32, F64: F32}[t] }

// AtLeast is the integer type least if t is a narrower one, and otherwise t.
func (t Type) AtLeast(least Type) Type {
	if t.Kind() == FloatLanes || t.Size() >= least.Size() {
		return t
	}
	return least
}

// Plain is t without the collector's interest in it: I64 for a GCPtr, and otherwise t.
func (t Type) Plain() Type {
	if t == GCPtr {
		return I64
	}
	return t
}

// Mask has a one for each bit of t.
func (t Type) Mask() uint64 { return 1<<uint(t.Bits()) - 1 }

// Signed reads the low bits of x as a signed integer of t's width.
func (t Type) Signed(x uint64) int64 {
	unused := 64 - t.Bits()
	return int64(x) << unused >> unused
}
