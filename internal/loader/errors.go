package loader

import (
	"fmt"
	"strings"
)

// Fault is the error of a call that the processor, or a trap, stopped.
type Fault struct {
	Reason string  // such as "division by zero", "stack overflow" or "bad address 0x8"
	Frames []Frame // the innermost first, up to 64
	InC    bool    // the fault was in a C function that the first frame called
}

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
