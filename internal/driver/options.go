package driver

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/cmmc/cmmc/internal/interp"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/loader"
	"github.com/cmmc/cmmc/lower"
)

// Options holds the fields of cmmc.Options, which describes them, and what a job finds out.
type Options struct {
	IncludeDirs        []string
	Defines            []string
	GHC                bool
	Included           func(path string)
	Target             string
	CPU                CPU
	Unoptimized        bool
	Disable            []string
	Debug              bool
	Verify             bool
	Dump               func(stage string) io.Writer
	Remark             func(Remark)
	Profile            string
	Timeline           string
	Statistics         bool
	CacheDir           string
	WithRuntime        bool
	Objects            []string
	Libraries          []string
	LibraryDirs        []string
	Sysroot            string
	Funcs              map[string]any
	Imports            []*loader.Handle
	InterpretedImports []*interp.Module
	Engine             Engine
	StackSize          int

	ProfileGenerate, ProfileUse string

	interposable bool        // the output may go into a shared library
	withoutLibc  bool        // the code runs here, and cannot use a C library
	besideGo     bool        // the code is for the target's besideGo
	forCLinker   bool        // the output holds its runtime, and is yet to be linked with C
	whole        bool        // the module is all of a program
	onlyEntry    ir.SymbolID // as lower.Options.Main
}

// Remark is cmmc.Remark.
type Remark = lower.Remark

// CPU is cmmc.CPU.
type CPU uint8

// The choices of instructions.
const (
	DefaultCPU CPU = iota
	BaselineCPU
	NativeCPU
	X86V2CPU
	X86V3CPU
)

// complete returns a copy of o with the defaults filled in.
func (o *Options) complete(cpu CPU) (*Options, error) {
	var c Options
	if o != nil {
		c = *o
	}
	c.Target, c.CPU = cmp.Or(c.Target, defaultTarget()), cmp.Or(c.CPU, cpu)
	if err := c.checkTarget(); err != nil {
		return nil, err
	}
	if c.ProfileGenerate != "" && c.ProfileUse != "" {
		return nil, errors.New("one build cannot both generate a profile and use one")
	}
	for _, pass := range c.Disable {
		if !slices.Contains(OptionalPasses(), pass) {
			return nil, fmt.Errorf("unknown optional pass %q: want %s", pass, strings.Join(OptionalPasses(), ", "))
		}
	}
	return &c, nil
}

// runningHere is guarded for a job that runs code in this process.
func runningHere[T any](options *Options, job func(*Options) (T, error)) (result T, err error) {
	if err := loader.CheckHost(); err != nil {
		return result, err
	}
	return guarded(options, NativeCPU, job)
}

// guarded runs one of the package's jobs, and turns a fault of the compiler's into an error.
func guarded[T any](options *Options, cpu CPU, job func(*Options) (T, error)) (result T, err error) {
	o, err := options.complete(cpu)
	if err != nil {
		return result, err
	}
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("internal error: %v", fault)
		}
	}()
	return job(o)
}
