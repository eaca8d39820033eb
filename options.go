package cmmc

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/cmmc/cmmc/internal/driver"
)

// Options says how to read, compile and link a program. Each function uses the fields that concern
// it. The zero value, or a nil pointer, gives optimised code for this machine.
type Options struct {
	IncludeDirs []string // searched for headers, before the built-in ones
	Defines     []string // macros, as NAME or NAME=VALUE
	GHC         bool     // fit GHC's runtime, whose headers IncludeDirs names
	// Included, if set, is told each header that Parse read from disk.
	Included func(path string)

	Target      string // "amd64" or "arm64"; by default this machine's
	CPU         CPU
	Unoptimized bool // leave out the optional passes
	// Disable names some of the [OptionalPasses], to leave out only those.
	Disable []string
	Debug   bool // describe the code to debuggers and profilers
	Verify  bool // check the compiler's work after each pass
	// Dump, if set, is asked after each of the [Stages] where to print the program. It returns nil
	// for a stage that is of no interest.
	Dump func(stage string) io.Writer
	// Remark, if set, is told what the optimiser did at each loop and call, or why not. It is called on
	// the goroutine that compiles, in the order of the source.
	Remark func(Remark)

	// Profile names a file to which a whole program writes a pprof profile as it runs. It also makes
	// Parse define PROFILING, and the compiler keep cost centres.
	Profile string
	// A program with threads writes a timeline for Perfetto to the file that Timeline names. With
	// Statistics it prints those of the runtime to standard error when it ends.
	Timeline   string
	Statistics bool

	// CacheDir, if set, is a directory in which to keep the compiled threaded runtime from one run to the next.
	CacheDir string
	// WithRuntime makes an [Object] complete, for any C linker: it holds the runtime, and shows only its C
	// functions. If the module defines main, the object is a whole program.
	WithRuntime bool

	// ProfileGenerate names a file in which the code counts its branches and calls as it runs, adding to
	// what is there. ProfileUse names such a file, and the optimiser then goes by its counts. Loaded code can
	// have both, in two calls of [Load]: the file is up to date at all times.
	ProfileGenerate, ProfileUse string

	Objects     []string // files made by [Object], to link with the program
	Libraries   []string // shared libraries besides libc and libm: "z", "libz.so.1" or a path
	LibraryDirs []string // searched for Libraries first
	Sysroot     string   // where the target's libraries are, when compiling for another machine

	// Funcs are Go functions that loaded code can call, by name, as it would a Cmm procedure. They
	// have the signatures that [Lookup] allows. One that takes a context gets that of the call, and
	// one that returns an error other than nil ends the call with it. Memory that one returns stays valid
	// until the call ends.
	Funcs map[string]any
	// Errors are what loaded code can fail with. Calling or jumping to such a name, with no arguments, ends the
	// call from Go with that error.
	Errors map[string]error
	// Imports are modules whose procedures and data loaded code can name.
	Imports []*Module
	// Engine says whether [Load] may, must or must not use the interpreter.
	Engine Engine
	// StackSize is how many bytes of stack each call of loaded code has: by default 256 MiB. It is
	// rounded up to a power of two, of at least 64 KiB. Only what is touched takes memory.
	StackSize int
}

// CPU says which instructions code may use. Compiled code records that, and refuses a lesser machine.
type CPU uint8

// The choices of instructions.
const (
	DefaultCPU  = CPU(driver.DefaultCPU)  // NativeCPU for code that runs in this process, and otherwise BaselineCPU
	BaselineCPU = CPU(driver.BaselineCPU) // those of any x86-64 or ARMv8.0 processor
	NativeCPU   = CPU(driver.NativeCPU)   // those of this machine
	X86V2CPU    = CPU(driver.X86V2CPU)    // those of the level x86-64-v2
	X86V3CPU    = CPU(driver.X86V3CPU)    // those of the level x86-64-v3
)

// Engine says what runs a loaded module.
type Engine uint8

// The choices of engine.
const (
	// AnyEngine is native code where that can run, and otherwise the interpreter: see [Module.Interpreted].
	AnyEngine         = Engine(driver.AnyEngine)
	NativeEngine      = Engine(driver.NativeEngine)      // or else an error
	InterpreterEngine = Engine(driver.InterpreterEngine) // as on a system where native code cannot run
)

// Targets lists the values of [Options.Target].
func Targets() []string {
	return driver.Targets()
}

// Stages lists the stages after which [Options.Dump] can print a program, in order.
func Stages() []string {
	return driver.Stages()
}

// OptionalPasses lists the passes that [Options.Disable] can leave out, in order.
func OptionalPasses() []string {
	return driver.OptionalPasses()
}

func (o *Options) forDriver() *driver.Options {
	if o == nil {
		return nil
	}
	d := &driver.Options{
		IncludeDirs: o.IncludeDirs, Defines: o.Defines, GHC: o.GHC, Included: o.Included,
		Target: o.Target, CPU: driver.CPU(o.CPU), Unoptimized: o.Unoptimized, Disable: o.Disable,
		Debug: o.Debug, Verify: o.Verify, Dump: o.Dump,
		Profile: o.Profile, Timeline: o.Timeline, Statistics: o.Statistics,
		CacheDir: o.CacheDir, WithRuntime: o.WithRuntime, Objects: o.Objects, Libraries: o.Libraries, LibraryDirs: o.LibraryDirs, Sysroot: o.Sysroot,
		ProfileGenerate: o.ProfileGenerate, ProfileUse: o.ProfileUse,
		Engine: driver.Engine(o.Engine), Funcs: o.Funcs, StackSize: o.StackSize,
	}
	if o.Remark != nil {
		d.Remark = func(r driver.Remark) { o.Remark(Remark(r)) }
	}
	for _, imported := range o.Imports {
		if imported.Interpreted() {
			d.InterpretedImports = append(d.InterpretedImports, imported.loaded.Interpreted)
		} else {
			d.Imports = append(d.Imports, imported.native())
		}
	}
	return d
}

// forLoading also makes a Go function of each error, among the options and among those that a builder was given.
func (o *Options) forLoading(built map[string]error) (*driver.Options, error) {
	o = cmp.Or(o, new(Options))
	d := o.forDriver()
	if len(o.Errors)+len(built) == 0 {
		return d, nil
	}
	d.Funcs = make(map[string]any)
	maps.Copy(d.Funcs, o.Funcs)
	for _, failures := range []map[string]error{o.Errors, built} {
		for _, name := range slices.Sorted(maps.Keys(failures)) {
			failure := failures[name]
			if _, isTaken := d.Funcs[name]; isTaken {
				return nil, fmt.Errorf("cannot bind %s to both an error and a Go function", name)
			}
			if failure == nil {
				return nil, fmt.Errorf("cannot bind %s to a nil error", name)
			}
			d.Funcs[name] = func() error { return failure }
		}
	}
	return d, nil
}
