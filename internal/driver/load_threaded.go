package driver

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/cmmc/cmmc/internal/libc"
	"github.com/cmmc/cmmc/internal/loader"
	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/rts"
)

// This file loads threaded code into Go. The runtime is a module of its own, which the others import.

// sharedRuntime returns the runtime of the imports, or nil.
func (o *Options) sharedRuntime(u *unit) (*loader.Handle, error) {
	var shared *loader.Handle
	for i, imported := range o.Imports {
		runtime := imported.Runtime()
		switch {
		case runtime != nil && u.manifest.Threaded == "" && u.manifest.Plain != "":
			return nil, fmt.Errorf("%s has no stack checks, but imports a module that uses threads: include Threads.h", u.manifest.Plain)
		case runtime == nil && u.manifest.Threaded != "":
			return nil, fmt.Errorf("%s uses threads, but imports a module that does not, or that is closed", u.manifest.Threaded)
		case i > 0 && runtime != shared:
			return nil, errors.New("the imports belong to different threaded programs: each must import the one that came before")
		}
		shared = runtime
	}
	return shared, nil
}

// loadThreaded loads a unit into a running program, or else as the first module of a new one.
func (o *Options) loadThreaded(u *unit, running *loader.Handle) (*loader.Handle, error) {
	if err := u.checkThreads(); err != nil {
		return nil, err
	}
	if err := u.locateUse(checkRuntimeResults(u.manifest.Uses)); err != nil {
		return nil, err
	}
	if running == nil {
		if err := u.checkStaticRoots(u.manifest.Uses); err != nil {
			return nil, err
		}
	}
	imports := u.imports()
	for name := range imports {
		if libc.Is(name, libc.NeverShared) {
			return nil, u.module.Sources.Errorf(u.module.Symbols[u.symbol(name)].Pos,
				"threaded code that Go loads cannot use %s, whose handler could outlive its runtime", name)
		}
	}
	runtime := running
	var err error
	if running == nil {
		runtime, err = o.loadRuntime(imports)
	} else {
		err = checkAddedCode(running, imports)
	}
	if err != nil {
		return nil, err
	}
	u.listVariables()
	o.Imports = append(slices.Clip(o.Imports), runtime)
	loaded, err := o.loadUnit(u)
	if err == nil {
		err = loaded.DeclareRoots()
	}
	if err != nil && running == nil {
		_ = runtime.Close() // it never fails
	}
	return loaded, err
}

// checkAddedCode refuses code that needs a feature which the running program has left out.
func checkAddedCode(runtime *loader.Handle, imports map[string]bool) error {
	lacks := func(f rts.Feature, name string) bool {
		_, has := runtime.Definition(name)
		return !has && f.NeededBy(imports)
	}
	switch {
	case lacks(rts.FloatEnvironment, rts.KeepsFloatEnvironment):
		return errors.New("added code may change the floating-point environment only if the program's first module names fesetround or its kin")
	case lacks(rts.YoungOnlyBarrier, rts.Remember):
		return errors.New("an object of format 4 that uses GC_WRITE can join only a program that began with one: compile it again")
	}
	return nil
}

// guestVariant is what the code of a runtime for Go depends on.
type guestVariant struct {
	cpu                   CPU
	forDebugger, debug    bool
	keepsFloatEnvironment bool
	hasYoungOnlyBarrier   bool
}

// guestRuntimes holds a func() (runtimePart, error) for each guestVariant, which compiles it once.
var guestRuntimes sync.Map

func (o *Options) loadRuntime(imports map[string]bool) (*loader.Handle, error) {
	variant := guestVariant{
		cpu: o.CPU, forDebugger: o.Debug && o.Unoptimized, debug: o.Debug,
		keepsFloatEnvironment: rts.FloatEnvironment.NeededBy(imports) || len(o.Libraries) != 0,
		hasYoungOnlyBarrier:   rts.YoungOnlyBarrier.NeededBy(imports),
	}
	compile, _ := guestRuntimes.LoadOrStore(variant, sync.OnceValues(func() (runtimePart, error) { return variant.compile(o.Target, o.CacheDir) }))
	part, err := compile.(func() (runtimePart, error))()
	if err != nil {
		return nil, err
	}
	copied := *part.object // which loading takes over
	copied.Symbols = slices.Clone(copied.Symbols)
	return loader.Load(&copied, loader.Config{IsRuntime: true, Procs: part.procs, CompileStubs: compileStubs})
}

// compile gives the runtime every feature that costs nothing while it is unused, since any code may be added later.
func (v guestVariant) compile(target, cacheDir string) (runtimePart, error) {
	text := loader.GuestHeader() + "#define IN_GO\n#define LIBRARY\n"
	leftOut := map[string]bool{rts.FloatEnvironment.Macro: !v.keepsFloatEnvironment, rts.YoungOnlyBarrier.Macro: !v.hasYoungOnlyBarrier}
	for _, f := range rts.Features {
		if !leftOut[f.Macro] {
			text += "#define " + f.Macro + "\n"
		}
	}
	options := &Options{Target: target, CPU: v.cpu, Debug: v.debug, Unoptimized: v.forDebugger, CacheDir: cacheDir}
	part, err := options.compileThreadsFrom(text + include(rts.ThreadsSource))
	if err != nil {
		return runtimePart{}, err
	}
	start, err := (&Options{Target: target}).compileRuntime("#define IN_GO\n" + include(rts.LibrarySource))
	if err != nil {
		return runtimePart{}, err
	}
	part.object, err = object.Link(part.object, start)
	return part, err
}
