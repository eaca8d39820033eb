package cmm

import (
	"slices"

	"github.com/cmmc/cmmc/internal/round"
)

// MaxStructSize is the size in bytes of the largest struct that can be passed by value.
const MaxStructSize = 4096

// CStruct is a C struct, written `struct{T, T[n], struct{...}}` and laid out as C does.
type CStruct struct {
	Members []CMember
}

// CMember is a member of a [CStruct].
type CMember struct {
	Type   Type     // Void if Struct is set
	Struct *CStruct // a nested struct
	Count  int      // the length of an array, or 0 if it is none
}

// Extent returns the size and alignment of s. A size past MaxStructSize is not exact.
func (s *CStruct) Extent() (size, align int) {
	align = 1
	for _, m := range s.Members {
		each, a := m.Extent()
		size = round.Up(size, a) + each*min(max(m.Count, 1), MaxStructSize+1)
		size, align = min(size, MaxStructSize+1), max(align, a)
	}
	return round.Up(size, align), align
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
