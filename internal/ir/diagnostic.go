package ir

import (
	"cmp"
	"strings"
)

// Severity says what a [Diagnostic] is.
type Severity string

// The severities.
const (
	SeverityError Severity = "error"
	SeverityNote  Severity = "note"
)

// Diagnostic is a message about a place in a program.
type Diagnostic struct {
	Severity Severity `json:"severity"`
	Position
	Message      string       `json:"message"`
	SourceLine   string       `json:"-"`
	IncludedFrom []Position   `json:"includedFrom,omitempty"` // the outermost #include first
	Notes        []Diagnostic `json:"notes,omitempty"`

	Place Pos `json:"-"`
}

// String gives the first line of d as it is shown: `file:line:column: error: text`.
func (d Diagnostic) String() string {
	return d.location() + ": " + string(d.Severity) + ": " + d.Message
}

func (d Diagnostic) location() string { return cmp.Or(d.Position.String(), "cmmc") }

// Diagnostics is the error for a wrong program. Get it from an error with errors.As.
type Diagnostics []Diagnostic

// Error gives the diagnostics as [Diagnostics.Text] does, without colour or a final newline.
func (ds Diagnostics) Error() string { return strings.TrimSuffix(ds.Text(false), "\n") }
