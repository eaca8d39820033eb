package cmm

import "github.com/cmmc/cmmc/internal/ir"

// Type is the type of a value. Its methods Size and Bits give its width, and IsFloat its kind.
type Type = ir.Type

// The types.
const (
	Void  = ir.Void // no value
	I8    = ir.I8
	I16   = ir.I16
	I32   = ir.I32
	I64   = ir.I64   // a word
	GCPtr = ir.GCPtr // a word that the collector traces and may change
	F32   = ir.F32
	F64   = ir.F64
)

// WordSize is the size of a word in bytes.
const WordSize = ir.WordSize

// SignatureID names a type of code pointers that [Builder.Signature] has declared.
type SignatureID = ir.SignatureID

// Likelihood is the program's guess at whether a condition holds, for [Value.Guess].
type Likelihood = ir.Likelihood

// The guesses.
const (
	Unlikely = ir.Unlikely
	NoGuess  = ir.NoGuess
	Likely   = ir.Likely
)

func isInteger(t Type) bool { return t == I8 || t == I16 || t == I32 || t == I64 }
