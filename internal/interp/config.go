// Package interp runs Cmm without generating code, and is the executable definition of the language.
//
// A program runs on this process's own memory, so that it can call C and be called by it. Its calls
// keep GHC's convention on the real Sp stack, with a frame table in front of each return point:
// stacks can be switched, cut, copied and walked, and a collector can move what gcptrs point at.
package interp

import (
	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/lower/mach"
)

// Config says how to start a program.
type Config struct {
	Target *mach.Target // this machine, for its platform and its C convention
	// Entry names a `foreign "C"` procedure. It gets argc, argv, and the address of a new thread's
	// memory, laid out as package rts describes.
	Entry     string
	Args      []string
	Libraries []string // searched before the C library
	// Standalone keeps the program from the process's C library, and from executable memory.
	Standalone bool
	Whole      bool // no other code names the data of the first module
	// Offered, if set, chooses the program's symbols that libraries may use.
	Offered func(*object.Object) ([]object.SymbolID, error)
}
