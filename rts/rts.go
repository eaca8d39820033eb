// Package rts holds the Cmm source that cmmc adds to programs: the start-up code, the report of a
// fault, threads and the collector, the profiler, the stubs through which Go calls native code, and
// the headers that programs include.
package rts

import (
	"embed"
	"fmt"
	"io/fs"
	"strings"

	"github.com/cmmc/cmmc/internal/ir"
)

//go:embed *.cmm *.h freestanding gc guest host include os profile report sched
var embedded embed.FS

// Sources holds the runtime's own files. They are compiled with [Defines]. Only tests replace it.
var Sources fs.FS = embedded

// Compiled holds start.cmm as an object file for each target, since compiling it would take most of
// the time that a small program does. A test in internal/driver checks the files, and renews them.
//
//go:embed compiled
var Compiled embed.FS

// Headers returns the headers that any program may include: those embedded from include/.
func Headers() fs.FS {
	headers, _ := fs.Sub(Sources, "include") // fails only for a malformed name
	return headers
}

// Entry is the C function int(int argc, char **argv), defined in start.cmm, that runs a program.
const Entry = "cmmc_main"

// Counts is the static data of a module that counts its branches. Its first two words are the start and the
// size of what profile/counts.cmm has mapped for the module, or 0. No source can spell the name.
const Counts = "cmmc counts"

// FilePrefix starts the names of the runtime's files in a row table.
const FilePrefix = "<cmmc>/"

// Prefix starts the names that the runtime has for itself.
const Prefix = "cmmc_"

const (
	// NonsharedPrefix starts the name under which nonshared.cmm defines each of C's.
	NonsharedPrefix = "cmmc_c_"
	// DSOHandle is the address under which nonshared.cmm registers handlers with C.
	DSOHandle = NonsharedPrefix + "__dso_handle"
	// RunDestructors is the C function of destructors.cmm.
	RunDestructors = "cmmc_run_destructors"
)

// The threaded runtime joins a program whose files name ThreadsCheck as their check handler, as its
// header makes them do. ThreadsSource is its source, and start.cmm calls its ThreadsMain(argc, argv)
// in place of main.
const (
	ThreadsCheck  = "cmmc_check_failed"
	ThreadsEnter  = "cmmc_enter_from_c" // the hook that each exported procedure calls
	ThreadsSource = "threads.cmm"
	ThreadsMain   = "cmmc_threads_main"
	UnloadSource  = "unload.cmm"
	Unload        = "cmmc_unload" // its C function
	LibrarySource = "library.cmm" // takes the place of start.cmm in a library
)

// A plain thread is one mapping: the register table and the thread's other objects, the nursery,
// a guard, and the stack. The nursery grows up and the stack down, so one guard serves both.
const (
	NurseryStart = 64 << 10
	GuardStart   = NurseryStart + 4<<20
	StackGuard   = GuardStart + 1<<20 // the half of the guard that the stack runs into
	StackStart   = StackGuard + 1<<20
	ThreadSize   = StackStart + 256<<20
	// StackTop leaves a few words that a program may read above its first frame.
	StackTop = ThreadSize - 64
)

// Defines returns the macros that describe the target, frames and a plain thread to [Sources].
func Defines(target string) []string {
	l := ir.DefaultLayout()
	defines := []string{"TARGET_" + target}
	for _, d := range []struct {
		name  string
		value int32
	}{
		{"NURSERY_START", NurseryStart}, {"GUARD_START", GuardStart}, {"STACK_GUARD", StackGuard},
		{"STACK_START", StackStart}, {"STACK_TOP", StackTop}, {"THREAD_SIZE", ThreadSize},
		{"THREAD_STACK", l.ThreadStack}, {"STACK_SP", l.StackSp}, {"STACK_SIZE", l.StackSize},
		{"STACK_WORDS", l.StackWords}, {"NURSERY_FIRST", l.NurseryStart}, {"NURSERY_FREE", l.NurseryFree},
		{"NURSERY_BLOCKS", l.NurseryBlocks}, {"NURSERY_BLOCK_SIZE", l.BlockSize}, {"CCCS_OFFSET", l.Registers[ir.CCCS]},
	} {
		defines = append(defines, fmt.Sprintf("%s=%d", d.name, d.value))
	}
	for _, c := range frameConstants {
		defines = append(defines, c.name+"="+c.text())
	}
	var messages []string // of each trap but the first, which is none
	for trap := ir.Trap(1); trap < ir.NumTraps; trap++ {
		messages = append(messages, trap.String())
	}
	return append(defines, `TRAP_MESSAGES="`+strings.Join(messages, `\0`)+`"`)
}

// OptionalArguments is how many of its last arguments a call of a procedure of the runtime may leave out.
func OptionalArguments(name string) int {
	if name == "thread_fork" || name == "exception_try" {
		return ir.ArgRegs - 1 // those that it passes on
	}
	return 0
}

const (
	// RootTable lists the "roots" sections for the threaded runtime.
	RootTable = "cmmc_roots"
	// SystemPrefix starts the names of the C functions in os/posix.
	SystemPrefix = "cmmc_os_"
	// SystemMacros makes the headers of a C library declare what those need, even under -std=c11.
	SystemMacros = "#undef _GNU_SOURCE\n#define _GNU_SOURCE 1\n#undef _DARWIN_C_SOURCE\n#define _DARWIN_C_SOURCE 1\n"
)
