// Package libc is the one table of what the C library's functions do. The checker, the optimiser, the
// linker, the loader and the interpreter all ask it.
package libc

import "strings"

// Traits is a set of properties of a function.
type Traits uint64

// The promises. A name that the table lacks makes none, and neither does one that the program replaces.
const (
	// Brief functions take no lock, make no system call, call nothing of the program's, need little
	// stack and leave the rounding mode as it was.
	Brief Traits = 1 << iota
	// AnyThread functions neither depend on their OS thread, errno aside, nor keep a pointer.
	AnyThread
	// Confined functions touch no memory of the program's but what [Function.Args] says, and leave the
	// rounding mode as it was.
	Confined
	// CallsBack functions are like AnyThread ones, but for the function that they are given and call.
	CallsBack
	// PerThread functions only return an address, which is always the same on one OS thread.
	PerThread
	NeverReturns
)

// The things that a function may do. They also hold for a replacement, which has to do the same job.
const (
	SetsErrno Traits = NeverReturns << (1 + iota)
	GivesErrno
	FollowsRounding
	ChangesRounding
	UsesFloatEnvironment
	PrintsFloats // it is variadic, and takes doubles
	GivesFloat

	Exits            // with a status
	RunsExitHandlers // and never returns
	ReturnsTwice     // as setjmp does
	JumpsBack        // to a call that returns twice
	UsesJumpBuffer   // it is a form of setjmp or longjmp
	Unwinds

	LoadsCode  // it loads code or looks it up, or makes all memory executable
	StartsCode // it can run any address as a thread or a signal handler
	StartsThread
	Forks         // or may give a function that does
	CopiesProcess // it is a form of fork
	Execs         // it replaces the program of the process
	SetsSignalHandler
	SetsSignalMask

	Allocator       // it is part of malloc, whose blocks pass between all the code of a process
	CoreAllocator   // it is one of the four that a program may replace in glibc, all together
	BoundVariable   // glibc leaves it to ld.so to bind, even for its own use
	RevealsSections // it can tell a program where its sections lie
	NeverShared     // glibc keeps it out of libc.so.6
	LateShared      // glibc did so before version 2.33

	hasFloatForm // the same name with an f at its end works on float
)

// Function is a row of the table.
type Function struct {
	Traits Traits
	// Args has a letter for each argument that is not a float. A Confined function reads the memory at
	// an r, and reads and writes that at a w. A capital says that the result may point there too. Any
	// function may have a c for a C function that it will call, and a p for a format like printf's.
	Args string
	// Floats is the number of float arguments of a mathematical function.
	Floats int
	// Single says that its floats are float rather than double.
	Single     bool
	Protection Protection
}

// Protection says which argument of a function can ask for executable memory, and by which bits. It is
// zero if none can.
type Protection struct {
	Argument int
	Execute  uint64
}

// Lookup returns the row of a name, which is zero if nothing is known of it.
func Lookup(name string) Function {
	if row, ok := table[name]; ok {
		return row
	}
	if double, ok := strings.CutSuffix(name, "f"); ok && table[double].Is(hasFloatForm) {
		row := table[double]
		row.Single = true
		return row
	}
	return Function{}
}

// LookupAlias is Lookup that also knows glibc's internal names, such as __mmap for mmap.
func LookupAlias(name string) Function {
	if row, ok := table[name]; ok {
		return row
	}
	return Lookup(strings.TrimLeft(name, "_"))
}

// Is reports whether the name has any of the traits.
func Is(name string, traits Traits) bool { return Lookup(name).Is(traits) }

// Is reports whether f has any of the traits.
func (f Function) Is(traits Traits) bool { return f.Traits&traits != 0 }

// MapsCode reports whether f can be asked for executable memory.
func (f Function) MapsCode() bool { return f.Protection.Execute != 0 }

// Reads reports whether a Confined function may read through its argument number i, floats not counted.
func (f Function) Reads(i int) bool { return f.argumentIs(i, "rRwW") }

// Writes is like Reads, for writing.
func (f Function) Writes(i int) bool { return f.argumentIs(i, "wW") }

// Returns is like Reads, for a result that is computed from the argument.
func (f Function) Returns(i int) bool { return f.argumentIs(i, "RW") }

// Calls reports whether f's argument number i is a C function that it will call.
func (f Function) Calls(i int) bool { return f.argumentIs(i, "c") }

// FormatsBy reports whether f's argument number i is a format like printf's.
func (f Function) FormatsBy(i int) bool { return f.argumentIs(i, "p") }

func (f Function) argumentIs(i int, letters string) bool {
	return i < len(f.Args) && strings.IndexByte(letters, f.Args[i]) >= 0
}
