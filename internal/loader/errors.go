package loader

import (
	"fmt"
	"strings"

	"github.com/cmmc/cmmc/internal/ir"
)

// Fault is the error of a call that the processor, or a trap, stopped.
type Fault struct {
	Kind   FaultKind
	Reason string  // such as "division by zero", "stack overflow" or "bad address 0x8"
	Frames []Frame // the innermost first, up to 64
	InC    bool    // the fault was in a C function that the first frame called
}

// FaultKind is the kind of a [Fault]. It is an error, which [errors.Is] finds in such a fault.
type FaultKind uint8

// The kinds of fault.
const (
	OtherFault FaultKind = iota
	BadAddress
	DivisionByZero
	IndexOutOfRange
	StackOverflow
	Trapped
	IllegalInstruction
	UncaughtException
)

var faultKindNames = [...]string{
	OtherFault: "fault", BadAddress: "bad address", DivisionByZero: "division by zero", IndexOutOfRange: "index out of range",
	StackOverflow: "stack overflow", Trapped: "trap", IllegalInstruction: "illegal instruction", UncaughtException: "uncaught exception",
}

func (k FaultKind) Error() string {
	if int(k) >= len(faultKindNames) {
		return "unknown fault"
	}
	return faultKindNames[k]
}

// KindOf returns the kind of fault that a trap gives.
func KindOf(trap ir.Trap) FaultKind {
	switch trap {
	case ir.TrapDivideByZero:
		return DivisionByZero
	case ir.TrapIndex:
		return IndexOutOfRange
	}
	return Trapped
}

// Is reports whether target is the kind of f.
func (f *Fault) Is(target error) bool { return target == f.Kind }

// Frame is a place in the backtrace of a [Fault].
type Frame struct {
	Proc string
	File string
	Line int
}

func (f *Fault) Error() string {
	var text strings.Builder
	for i, frame := range f.Frames {
		if i == 0 {
			if f.InC {
				frame.Proc = "a C function called from " + frame.Proc
			}
			fmt.Fprintf(&text, "%s:%d: %s in %s", frame.File, frame.Line, f.Reason, frame.Proc)
		} else {
			fmt.Fprintf(&text, "\n\tcalled from %s at %s:%d", frame.Proc, frame.File, frame.Line)
		}
	}
	if text.Len() == 0 && f.InC {
		return f.Reason + " in a C function"
	}
	if text.Len() == 0 {
		return f.Reason
	}
	return text.String()
}

// ExitError is the error of a call that ended by calling C's exit. Its value is the status.
type ExitError int

func (e ExitError) Error() string { return fmt.Sprintf("exit status %d", int(e)) }
