package ir

// Type is the type of a value. Integers have no sign; operators do.
type Type uint8

// The types of Cmm. GCPtr is a word that a collector may read and update.
const (
	Void Type = iota
	I8
	I16
	I32
	I64
	GCPtr
	F32
	F64
	V128 // no program has one: the optimiser makes them
)

// WordSize is the size in bytes of an address and of a stack slot.
const WordSize = 8

var types = [...]struct {
	name string
	size int
}{
	Void: {"void", 0}, I8: {"bits8", 1}, I16: {"bits16", 2}, I32: {"bits32", 4}, I64: {"bits64", 8},
	GCPtr: {"gcptr", 8}, F32: {"float32", 4}, F64: {"float64", 8}, V128: {"v128", 16},
}

func (t Type) String() string { return types[t].name }

// Size is the width of t in bytes.
func (t Type) Size() int { return types[t].size }

// Bits is the width of t in bits.
func (t Type) Bits() int { return 8 * t.Size() }

// IsFloat reports whether t is F32 or F64, or a V128, which shares their registers.
func (t Type) IsFloat() bool { return t >= F32 }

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
