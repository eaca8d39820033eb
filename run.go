package cmmc

import (
	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/internal/driver"
)

// Exec compiles m, which defines main, and hands this process over to it, much as [syscall.Exec]
// does: the program gets args as its argv, a fault ends it with a report on standard error, and
// main's result is the exit status. All goroutines end. Exec returns only if the program cannot start.
// Where native code cannot run, the error is [errors.ErrUnsupported].
func Exec(m *cmm.Module, options *Options, args []string) error {
	return driver.Exec(m, options.forDriver(), args)
}

// Interpret runs m, which defines main, without generating code, and returns its exit status. The
// program gets args as its argv. One that goes wrong, or reads a local that it has not assigned,
// gives a [*Fault].
//
// Where the process has no C library, or with [InterpreterEngine], the interpreter supplies the commonest
// C functions itself.
//
// A program that starts OS threads, as one that includes Threads.h does, keeps them and its memory
// until the process ends.
func Interpret(m *cmm.Module, options *Options, args []string) (int, error) {
	return driver.Interpret(m, options.forDriver(), args)
}
