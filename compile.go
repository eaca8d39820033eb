package cmmc

import (
	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/internal/driver"
	"github.com/cmmc/cmmc/internal/syntax"
)

// Source is a file of Cmm.
type Source struct {
	Name string // appears in messages, and locates the headers beside the file
	Text string
}

func files(sources []Source) []syntax.File {
	files := make([]syntax.File, len(sources))
	for i, source := range sources {
		files[i] = syntax.File(source)
	}
	return files
}

// Parse reads and checks a program. The error for a wrong one is a [cmm.Diagnostics].
func Parse(options *Options, sources ...Source) (*cmm.Module, error) {
	return driver.Parse(options.forDriver(), files(sources))
}

// Listing compiles m to text for the GNU assembler, with the source lines as comments.
func Listing(m *cmm.Module, options *Options) ([]byte, error) {
	return driver.Listing(m, options.forDriver())
}

// Object compiles m to an ELF object file, for a system linker, [Options.Objects] or [LoadObject].
func Object(m *cmm.Module, options *Options) ([]byte, error) {
	return driver.Object(m, options.forDriver())
}

// Executable compiles m, which defines main, to an ELF program. The program is static if it uses
// no C. If [Options.Objects] holds all of the program, m may be nil.
func Executable(m *cmm.Module, options *Options) ([]byte, error) {
	return driver.Executable(m, options.forDriver())
}

// SharedLibrary compiles m to an ELF shared library that offers its C functions. If m includes Threads.h,
// the library holds the runtime, which starts at the first call.
func SharedLibrary(m *cmm.Module, options *Options) ([]byte, error) {
	return driver.SharedLibrary(m, options.forDriver())
}

// GoPackage compiles the procedures of m that are exported to Go, and returns the files of a Go package by their
// names. It holds assembly for every target and CPU level, and plain Go for other processors.
func GoPackage(m *cmm.Module, name string, options *Options) (map[string][]byte, error) {
	return driver.GoPackage(m, name, options.forDriver())
}

// C compiles m, which defines main, to one file of C that holds the whole program and its runtime.
func C(m *cmm.Module, options *Options) ([]byte, error) {
	return driver.Emit(m, options.forDriver(), driver.C, true)
}

// CPart compiles m to C that is to be linked with other such parts, or with a program in C. The part that
// defines main also holds the start-up code.
func CPart(m *cmm.Module, options *Options) ([]byte, error) {
	return driver.Emit(m, options.forDriver(), driver.C, false)
}

// LLVM is like [C], but gives LLVM IR for Linux on [Options.Target].
func LLVM(m *cmm.Module, options *Options) ([]byte, error) {
	return driver.Emit(m, options.forDriver(), driver.LLVM, true)
}

// LLVMPart is like [CPart], but gives LLVM IR.
func LLVMPart(m *cmm.Module, options *Options) ([]byte, error) {
	return driver.Emit(m, options.forDriver(), driver.LLVM, false)
}

// CHeader returns C declarations of the procedures that m exports to C.
func CHeader(m *cmm.Module) (string, error) {
	return driver.CHeader(m)
}

// Explain compiles a program for every target, and returns an HTML page that shows what becomes of
// each line: in each stage for [Options.Target], and in the code for all. To explain a module that
// was built, give the text that its String method prints.
func Explain(options *Options, sources ...Source) ([]byte, error) {
	return driver.Explain(options.forDriver(), files(sources))
}
