// Package cmmc compiles Cmm, the portable assembly language of GHC's runtime, to amd64 and arm64
// machine code, and calls that code from Go. It needs no assembler, linker or cgo.
//
// # Making a program
//
// [Parse] reads Cmm text, and a [cmm.Builder] makes the same without text. Either gives a checked
// [cmm.Module], which can be compiled any number of times.
//
// # Calling it
//
// [Load] compiles a module into this process, and [Lookup] returns one of its procedures as a Go
// function:
//
//	program, err := cmmc.Parse(nil, cmmc.Source{Name: "add.cmm", Text: `
//		add(bits64 a, bits64 b) { return (a + b); }`})
//	module, err := cmmc.Load(program, nil)
//	add, err := cmmc.Lookup[func(a, b int) int](module, "add")
//	sum := add(2, 3)
//
// Loaded code can call Go functions, C functions and modules loaded earlier: see [Options]. It
// never holds up Go's scheduler or collector. A fault is a [Fault] error with a backtrace, and a
// context stops a call even in an endless loop.
//
// This is no sandbox. Loaded code can read and write all of the process's memory and make any
// system call, so load only code that you trust as you would a C library.
//
// # Writing files
//
// [Listing], [Object] and [Executable] compile for either target. [LoadObject] loads an object
// that was compiled ahead of time. [Exec] and [Interpret] run a whole program, as `cmmc run` does.
//
// # Other packages
//
// A program needs only this package and [cmm]. The module's other packages are the stages of the
// compiler, and may change in any release.
package cmmc
