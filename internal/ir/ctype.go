package ir

import (
	"slices"

	"github.com/cmmc/cmmc/internal/round"
)

// MaxStructSize is the size in bytes of the largest struct that can be passed by value.
const MaxStructSize = 4096

// CStruct is a C struct or union, written `struct{T, T[n], T: bits, union{...}}` and laid out as C does.
type CStruct struct {
	Members []CMember
	Union   bool // every member starts at offset 0
}

// CMember is a member of a [CStruct].
type CMember struct {
	Type   Type     // Void if Struct is set
	Struct *CStruct // a nested struct or union
	Count  int      // the length of an array, or 0 if it is none
	Bits   int      // the width of a bit-field, whose Type is an integer, or 0 if it is none
}

// Keyword returns "struct" or "union".
func (s *CStruct) Keyword() string {
	if s.Union {
		return "union"
	}
	return "struct"
}

// Extent returns the size and alignment of s. A size past MaxStructSize is not exact.
func (s *CStruct) Extent() (size, align int) { return s.LayOut(func(CMember, int) {}) }

// LayOut is [CStruct.Extent], and also tells place the offset of each member's first byte.
func (s *CStruct) LayOut(place func(m CMember, offset int)) (size, align int) {
	const tooLarge = MaxStructSize + 1
	align = 1
	end := 0 // in bits, as are start and width
	for _, m := range s.Members {
		elementSize, elementAlign := m.Extent()
		start, unit := end, 8*elementAlign
		if s.Union {
			start = 0
		}
		width := m.Bits
		if width == 0 {
			width = 8 * elementSize * min(max(m.Count, 1), tooLarge)
		}
		// A bit-field follows at once, unless it would cross a boundary of its type.
		if m.Bits == 0 || start%unit+width > unit {
			start = round.Up(start, unit)
		}
		place(m, start/8)
		end, align = min(max(end, start+width), 8*tooLarge), max(align, elementAlign)
	}
	return round.Up(end, 8*align) / 8, align
}

// CanBeBitField reports whether m's type allows a bit-field of its width.
func (m CMember) CanBeBitField() bool {
	isInteger := m.Type.Valid() && !m.Type.IsFloat() && m.Type != GCPtr
	return isInteger && m.Count == 0 && 0 < m.Bits && m.Bits <= m.Type.Bits()
}

// Extent returns the size and alignment of one element of m.
func (m CMember) Extent() (size, align int) {
	if m.Struct != nil {
		return m.Struct.Extent()
	}
	return m.Type.Size(), m.Type.Size()
}

// CType is the type of a parameter or result as C sees it.
type CType struct {
	Type   Type // Void for a struct, and for no result
	Hint   Hint
	Struct *CStruct
}

// Export is the C signature of a high-level procedure that is written
//
//	export "C" f(CInt n "signed", struct{D_, D_} p) returns (W_ "ptr") { ... }
//
// Its symbol is a C function, which Cmm can call only as one. A struct parameter is a word that
// points at a copy. With `returns (struct{...} out)` the procedure returns no values: it stores its
// result at out, which is Proc.Params[0] and has no entry in Params.
type Export struct {
	Params []CType
	Result CType
}

// passed lists the C types of Proc.Params, which start with a struct result if there is one.
func (x *Export) passed() []CType {
	if x.Result.Struct != nil {
		return slices.Concat([]CType{x.Result}, x.Params)
	}
	return x.Params
}

func (x *Export) results() []Type {
	if x.Result.Type == Void {
		return []Type{}
	}
	return []Type{x.Result.Type}
}
