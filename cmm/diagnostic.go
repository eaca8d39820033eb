package cmm

import "github.com/cmmc/cmmc/internal/ir"

// Position is a place in a source file. Its fields are:
//
//	File   string
//	Line   int // from 1
//	Column int // in bytes, from 1
type Position = ir.Position

// Diagnostics is the error for a wrong program, a slice of [Diagnostic]. Get it from an error with
// errors.As. Its method Text(colour bool) shows each with its line and a caret.
type Diagnostics = ir.Diagnostics

// Diagnostic is a message about a place in a program. Its String method gives
// `file:line:column: error: text`. Its fields are:
//
//	Severity Severity
//	Position
//	Message      string
//	SourceLine   string
//	IncludedFrom []Position // the outermost #include first
//	Notes        []Diagnostic
type Diagnostic = ir.Diagnostic

// Severity says what a [Diagnostic] is.
type Severity = ir.Severity

// The severities.
const (
	SeverityError = ir.SeverityError
	SeverityNote  = ir.SeverityNote
)
