package cmm

import "github.com/cmmc/cmmc/internal/ir"

// Safety says whether other threads and the collector may run during a C call.
type Safety = ir.Safety

// The kinds of C call.
const (
	Unsafe        = ir.Unsafe
	Safe          = ir.Safe
	Interruptible = ir.Interruptible
)

// Hint describes an argument of a C call.
type Hint = ir.Hint

// The hints. A narrow argument is sign-extended with HintSigned, and otherwise zero-extended.
const (
	NoHint     = ir.NoHint
	HintPtr    = ir.HintPtr
	HintSigned = ir.HintSigned
)

// CStruct is a C struct or union, laid out as C does. Its method Extent gives its size and alignment.
// Its fields are:
//
//	Members []CMember
//	Union   bool // every member starts at offset 0
type CStruct = ir.CStruct

// MaxStructSize is the size in bytes of the largest struct that can be passed by value.
const MaxStructSize = ir.MaxStructSize

// CMember is a member of a [CStruct]. Its fields are:
//
//	Type   Type     // Void if Struct is set
//	Struct *CStruct // a nested struct or union
//	Count  int      // the length of an array, or 0 if it is none
//	Bits   int      // the width of a bit-field, or 0 if it is none
type CMember = ir.CMember

// CType is the type of a parameter or result as C sees it. Its fields are:
//
//	Type   Type // Void for a struct, and for no result
//	Hint   Hint
//	Struct *CStruct
type CType = ir.CType

// Export is the C signature of a procedure that C calls. Its fields are:
//
//	Params []CType
//	Result CType
//
// A struct parameter is a word that points at a copy. A procedure whose result is a struct returns no
// values. It stores the result at its first parameter, which has no entry in Params.
type Export = ir.Export
